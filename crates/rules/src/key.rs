//! The keys by which objects are matched and listed.

use std::borrow::Cow;
use std::cmp::Ordering;

use regather_record::{Semantics, text};
use serde::{Deserialize, Serialize};
use wide::u8x16;

/// How IDs and contexts are matched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum IdMatching {
    /// Ignoring case and Unicode composition.
    #[default]
    IgnoreCase,
    /// To the letter.
    Exact,
}

impl IdMatching {
    /// Replaces `key` with the key of an ID in a context, which may be empty. Keys sort by context
    /// and then by case-folded ID.
    #[inline(always)]
    pub(crate) fn write_key(self, context: &str, id: &str, key: &mut Vec<u8>) {
        key.clear();
        if !context.is_empty() {
            self.append(context, key);
            escape(key, 0);
        }
        key.push(0);
        self.append(id, key);
    }

    /// As [`IdMatching::write_key`] with no context, but gives up unless case is ignored and
    /// the ID is ASCII.
    #[inline(always)]
    pub(crate) fn write_ascii_key(self, id: &str, key: &mut Vec<u8>) -> bool {
        key.clear();
        key.push(0);
        self == IdMatching::IgnoreCase && append_ascii_folded(id.as_bytes(), key)
    }

    /// The key of an ID as a user typed it.
    pub(crate) fn key(self, context: &str, id: &str, semantics: Semantics) -> Vec<u8> {
        let mut key = Vec::new();
        self.write_key(&clean_id(context, semantics), &clean_id(id, semantics), &mut key);
        key
    }

    /// Appends the form under which one text is matched.
    #[inline(always)]
    pub(crate) fn append(self, text: &str, key: &mut Vec<u8>) {
        let start = key.len();
        if !append_ascii_folded(text.as_bytes(), key) {
            key.truncate(start);
            append_folded(text, key);
        }
        if self == IdMatching::Exact {
            append_spelling(text, key, start);
        }
    }

    /// Orders texts as their keys would be.
    #[inline]
    pub(crate) fn compare(self, left: &str, right: &str) -> Ordering {
        let mut pairs = left.bytes().zip(right.bytes());
        match pairs.find(|(left, right)| left != right && !left.eq_ignore_ascii_case(right)) {
            // An accent that follows could still change either character.
            Some((first, second)) if left.is_ascii() && right.is_ascii() => {
                first.to_ascii_lowercase().cmp(&second.to_ascii_lowercase())
            }
            _ if left == right => Ordering::Equal,
            _ => {
                let [left, right] = [left, right].map(|id| {
                    let mut key = Vec::new();
                    self.append(&text::trim(id), &mut key);
                    key
                });
                left.cmp(&right)
            }
        }
    }
}

/// An ID or context as a run under `semantics` stores it.
fn clean_id(id: &str, semantics: Semantics) -> Cow<'_, str> {
    match semantics {
        Semantics::Format1 => text::trim(id),
        Semantics::Current => text::clean_id(id),
    }
}

/// Appends bytes with their ASCII letters in lower case. Gives whether all were ASCII.
#[inline(always)]
fn append_ascii_folded(text: &[u8], key: &mut Vec<u8>) -> bool {
    let (end, mut all) = (key.len() + text.len(), u8x16::ZERO);
    let mut lower = |bytes: u8x16| {
        all |= bytes;
        let place = bytes - u8x16::splat(b'A');
        let is_capital = place.min(u8x16::splat(b'Z' - b'A')).simd_eq(place);
        (bytes | (is_capital & u8x16::splat(b'a' - b'A'))).to_array()
    };
    // The last piece overlaps the one before it.
    if let Some(last) = text.last_chunk() {
        for piece in text.as_chunks().0 {
            key.extend_from_slice(&lower(u8x16::from_array(*piece)));
        }
        key.truncate(end - 16);
        key.extend_from_slice(&lower(u8x16::from_array(*last)));
    } else if let (Some(first), Some(last)) = (text.first_chunk::<8>(), text.last_chunk::<8>()) {
        let both = lower(bytemuck::cast([*first, *last]));
        key.extend_from_slice(&both[..8]);
        key.truncate(end - 8);
        key.extend_from_slice(&both[8..]);
    } else {
        key.extend(text.iter().map(u8::to_ascii_lowercase));
        return text.is_ascii();
    }
    all.to_bitmask() == 0
}

#[inline(never)]
fn append_folded(text: &str, key: &mut Vec<u8>) {
    let mut folded = String::with_capacity(text.len());
    text::identity_into(text, &mut folded);
    key.extend_from_slice(folded.as_bytes());
}

/// Tells apart the texts whose folded form is at `start`.
fn append_spelling(text: &str, key: &mut Vec<u8>, start: usize) {
    escape(key, start);
    key.push(0);
    key.extend_from_slice(text.as_bytes());
}

/// Rids the end of a key of zero bytes, so that one can follow as a separator, and keeps its order.
#[inline]
fn escape(key: &mut Vec<u8>, start: usize) {
    if key[start..].iter().any(|byte| *byte <= 1) {
        for byte in key.split_off(start) {
            key.extend((byte <= 1).then_some(1));
            key.push(byte + u8::from(byte <= 1));
        }
    }
}

/// Splits a target written `CONTEXT|ID`; the context of any other is empty.
#[inline]
pub(crate) fn split_target(target: &str) -> (&str, &str) {
    target.rsplit_once('|').unwrap_or(("", target))
}
