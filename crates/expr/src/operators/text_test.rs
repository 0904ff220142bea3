//! Comparing a text with constants, quickly.

use hashbrown::HashSet;
use regather_record::pattern::as_number;
use regather_record::text::fold;
use rust_decimal::Decimal;
use smallvec::SmallVec;

use super::{Comparison, Quantifier, Relation};
use crate::program::Constant;

/// A set of keys, one bit each. With more keys than bits, each bit stands for several.
type Keys = u16;

/// A condition on one text that cannot fail, such as `$[attr.value] in ['unknown', 'tbd']`. Most
/// texts are turned away by a look at their first and last bytes.
///
/// ```
/// use regather_expr::{Environment, Variable};
///
/// let mut environment = Environment::default();
/// environment.allow(Variable::AttrValue);
/// let condition = environment.compile_condition("<< $[attr.value] in ['unknown', 'tbd'] >>")?;
/// let test = condition.text_test(Variable::AttrValue).unwrap();
/// assert!(test.matches("TBD") && !test.matches("Titanium"));
/// # Ok::<(), regather_expr::CompileError>(())
/// ```
#[derive(Clone, Debug)]
pub struct TextTest {
    /// For each first byte, and each last byte, the keys that a text with it might fit.
    ends: Box<[[Keys; 256]; 2]>,
    fits_empty: bool,
    negated: bool,
    relation: Relation,
    /// The texts to compare with, case folded.
    keys: Vec<String>,
    /// The same, where there are too many to try for equality in turn.
    many: HashSet<Vec<u8>>,
    numbers: HashSet<Decimal>,
}

impl TextTest {
    /// Whether it compares with a number.
    pub(crate) fn has_numbers(&self) -> bool {
        !self.numbers.is_empty()
    }

    /// The quick form of comparing with `right`, if there is one.
    pub(crate) fn new(comparison: Comparison, right: &Constant) -> Option<TextTest> {
        use Relation::{Contains, Ends, Equal, In, Starts};
        let Comparison { relation, quantifier, negated } = comparison;
        let candidates = match right {
            Constant::List(items) if relation != Equal && quantifier == Quantifier::Any => items,
            single => std::slice::from_ref(single),
        };
        let is_equality = matches!(relation, Equal | In);
        let (mut keys, mut numbers) = (Vec::new(), HashSet::new());
        for candidate in candidates {
            match candidate {
                Constant::Null => keys.push(String::new()),
                Constant::Text(text) => keys.push(fold(text)),
                Constant::Number(number) if relation == In => drop(numbers.insert(*number)),
                _ => return None,
            }
        }
        let mut ends = Box::new([[0; 256]; 2]);
        let is_tied = [is_equality || relation == Starts, is_equality || relation == Ends];
        for (index, key) in keys.iter().enumerate() {
            let bytes = [key.bytes().next(), key.bytes().last()];
            for ((table, byte), is_tied) in ends.iter_mut().zip(bytes).zip(is_tied) {
                mark(table, byte.filter(|_| is_tied), 1 << (index as u32 % Keys::BITS));
            }
        }
        if !numbers.is_empty() {
            ends.iter_mut().for_each(|table| mark(table, None, 1));
        }
        let has_many = is_equality && keys.len() > Keys::BITS as usize;
        let many = keys.iter().filter(|_| has_many).map(|key| key.clone().into_bytes()).collect();
        let fits_empty = keys.iter().any(String::is_empty);
        matches!(relation, Equal | In | Starts | Ends | Contains).then_some(TextTest {
            ends,
            fits_empty,
            negated,
            relation,
            keys,
            many,
            numbers,
        })
    }

    /// Whether the condition holds for this text.
    #[inline]
    pub fn matches(&self, text: &str) -> bool {
        let fits = match (text.as_bytes().first(), text.as_bytes().last()) {
            (Some(&first), Some(&last)) => {
                let candidates = self.ends[0][usize::from(first)] & self.ends[1][usize::from(last)];
                candidates != 0 && self.fits(text, candidates)
            }
            _ => self.fits_empty,
        };
        fits != self.negated
    }

    fn fits(&self, text: &str, candidates: Keys) -> bool {
        let fits_text = if !text.is_ascii() {
            self.fits_folded(&fold(text))
        } else if !self.many.is_empty() {
            let mut folded = SmallVec::<u8, 64>::from(text.as_bytes());
            folded.make_ascii_lowercase();
            self.many.contains(folded.as_slice())
        } else if self.relation == Relation::Contains {
            self.keys.iter().any(|key| self.relation.fits_text(text, key))
        } else {
            self.fits_candidates(text.as_bytes(), candidates)
        };
        fits_text
            || !self.numbers.is_empty()
                && as_number(text).is_some_and(|number| self.numbers.contains(&number))
    }

    fn fits_candidates(&self, ascii: &[u8], mut candidates: Keys) -> bool {
        while let Some(bit) = candidates.lowest_one() {
            let mut index = bit as usize;
            while let Some(key) = self.keys.get(index) {
                if self.relation.fits_ascii(ascii, key.as_bytes()) {
                    return true;
                }
                index += Keys::BITS as usize;
            }
            candidates &= candidates - 1;
        }
        false
    }

    fn fits_folded(&self, folded: &str) -> bool {
        if self.many.is_empty() {
            self.keys.iter().any(|key| self.relation.fits_folded(folded, key))
        } else {
            self.many.contains(folded.as_bytes())
        }
    }
}

/// Notes that `key` may be fitted by a text that has `byte` at this end, or any byte if `None`.
/// A character outside ASCII may fold to anything, as `ß` does to `ss`.
fn mark(table: &mut [Keys; 256], byte: Option<u8>, key: Keys) {
    let unknown = if byte.is_some() { 128 } else { 0 };
    table[unknown..].iter_mut().for_each(|keys| *keys |= key);
    for spelling in byte.into_iter().flat_map(|byte| [byte, byte.to_ascii_uppercase()]) {
        table[usize::from(spelling)] |= key;
    }
}
