//! Looking text up whatever its case and spacing, without allocating.

use regather_record::TextMap;
use regather_record::text::name_key;

/// A map whose keys match as names do: ignoring case, composition and runs of white space.
#[derive(Clone, Debug)]
pub(crate) struct FoldedMap<T> {
    /// It holds each name as it was given too, which spares folding the usual spelling.
    positions: TextMap<usize>,
    values: Vec<T>,
}

impl<T> Default for FoldedMap<T> {
    fn default() -> Self {
        FoldedMap { positions: TextMap::default(), values: Vec::new() }
    }
}

impl<T> FoldedMap<T> {
    /// The entry of this name, which `make` gives if it is new.
    pub(crate) fn entry(&mut self, name: &str, make: impl FnOnce() -> T) -> &mut T {
        let position = *self.positions.entry(name_key(name), || {
            self.values.push(make());
            self.values.len() - 1
        });
        self.positions.entry(name, || position);
        &mut self.values[position]
    }

    #[inline]
    pub(crate) fn get(&self, name: &str) -> Option<&T> {
        match self.positions.get(name) {
            Some(position) => Some(&self.values[*position]),
            None => self.get_folded(name),
        }
    }

    #[inline(never)]
    fn get_folded(&self, name: &str) -> Option<&T> {
        let position = match fold_tidy_ascii(name, &mut [0; 96]) {
            Some(key) => self.positions.get(key),
            None => self.positions.get(name_key(name)),
        };
        Some(&self.values[*position?])
    }
}

/// The key of a short ASCII name with single spaces between its words, as nearly all are.
#[inline]
fn fold_tidy_ascii<'a>(name: &str, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let key = buffer.get_mut(..name.len())?;
    let (mut after_space, mut untidy) = (true, false);
    for (folded, byte) in key.iter_mut().zip(name.bytes()) {
        let is_space = byte == b' ';
        untidy |= (is_space & after_space) | !(b' '..=b'~').contains(&byte);
        after_space = is_space;
        *folded = byte.to_ascii_lowercase();
    }
    (!untidy && !after_space).then_some(key)
}

/// Finds a position by a spelling: exactly first, and then ignoring case if only one fits.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spellings {
    exact: TextMap<usize>,
    folded: FoldedMap<Option<usize>>,
}

impl Spellings {
    /// Adds a spelling, and gives the position that it stands for: an earlier one if it is taken.
    pub(crate) fn add(&mut self, spelling: &str, position: usize) -> usize {
        let position = *self.exact.entry(spelling, || position);
        self.folded.entry(spelling, || Some(position)).take_if(|only| *only != position);
        position
    }

    #[inline(always)]
    pub(crate) fn find(&self, text: &str) -> Option<usize> {
        self.find_exact(text).or_else(|| self.find_ignoring_case(text))
    }

    #[inline(always)]
    pub(crate) fn find_exact(&self, text: &str) -> Option<usize> {
        self.exact.get(text).copied()
    }

    #[inline(always)]
    pub(crate) fn find_ignoring_case(&self, text: &str) -> Option<usize> {
        *self.folded.get_folded(text)?
    }
}
