//! A map for the short texts, such as units and attribute names, that are looked up on every row.

use hashbrown::HashMap;

/// A map from exact bytes. A short key is hashed and compared as one number.
///
/// ```
/// use regather_record::TextMap;
///
/// let units: TextMap<usize> = [("kPa", 0), ("bar g", 1)].into_iter().collect();
/// assert_eq!((units.get("bar g"), units.get("KPA")), (Some(&1), None));
/// ```
#[derive(Clone, Debug)]
pub struct TextMap<V> {
    short: HashMap<u128, usize>,
    long: HashMap<Box<[u8]>, usize>,
    entries: Vec<(Box<[u8]>, V)>,
}

impl<V> Default for TextMap<V> {
    fn default() -> Self {
        TextMap { short: HashMap::new(), long: HashMap::new(), entries: Vec::new() }
    }
}

impl<V> TextMap<V> {
    #[inline(always)]
    fn position(&self, key: &[u8]) -> Option<usize> {
        match pack(key) {
            Some(packed) => self.short.get(&packed).copied(),
            None => self.long_position(key),
        }
    }

    #[inline(never)]
    fn long_position(&self, key: &[u8]) -> Option<usize> {
        self.long.get(key).copied()
    }

    /// The value of a key.
    #[inline(always)]
    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<&V> {
        Some(&self.entries[self.position(key.as_ref())?].1)
    }

    /// The value of a key, which `make` gives if it is new.
    #[inline(always)]
    pub fn entry(&mut self, key: impl AsRef<[u8]>, make: impl FnOnce() -> V) -> &mut V {
        let key = key.as_ref();
        let position = self.position(key).unwrap_or_else(|| self.add(key, make()));
        &mut self.entries[position].1
    }

    #[cold]
    fn add(&mut self, key: &[u8], value: V) -> usize {
        let position = self.entries.len();
        match pack(key) {
            Some(packed) => self.short.insert(packed, position),
            None => self.long.insert(key.into(), position),
        };
        self.entries.push((key.into(), value));
        position
    }

    /// Its keys and values, in the order in which they were added.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&[u8], &mut V)> {
        self.entries.iter_mut().map(|(key, value)| (&**key, value))
    }
}

/// The first of equal keys counts.
impl<K: AsRef<[u8]>, V> FromIterator<(K, V)> for TextMap<V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = TextMap::default();
        for (key, value) in entries {
            map.entry(key, || value);
        }
        map
    }
}

/// A number that only these bytes have, if they are fewer than 16: their length, and pieces from
/// both ends that overlap.
#[inline(always)]
fn pack(key: &[u8]) -> Option<u128> {
    let (low, high) = match *key {
        _ if key.len() >= 16 => return None,
        _ if let (Some(first), Some(last)) = (key.first_chunk(), key.last_chunk()) => {
            (u64::from_le_bytes(*first), u64::from_le_bytes(*last) >> 8)
        }
        _ if let (Some(first), Some(last)) = (key.first_chunk(), key.last_chunk()) => {
            (u32::from_le_bytes(*first).into(), u32::from_le_bytes(*last).into())
        }
        [] => (0, 0),
        [first, ..] => {
            let [middle, last] = [key[key.len() / 2], key[key.len() - 1]];
            (u64::from(first) | u64::from(middle) << 8, last.into())
        }
    };
    Some(u128::from(low) | u128::from(high | (key.len() as u64) << 56) << 64)
}
