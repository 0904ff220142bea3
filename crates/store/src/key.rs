//! Comparing keys. They are short, so a few words in line beat a call to `memcmp`.

use std::cmp::Ordering;

/// Orders two keys as byte strings.
#[inline(always)]
pub fn compare(left: &[u8], right: &[u8]) -> Ordering {
    let shared = left.len().min(right.len());
    let (ours, theirs) = (&left[..shared], &right[..shared]);
    let (Some(our_last), Some(their_last)) = (ours.last_chunk(), theirs.last_chunk()) else {
        return left.iter().cmp(right);
    };
    let word = |bytes: &[u8; 8]| u64::from_be_bytes(*bytes);
    for (ours, theirs) in ours.as_chunks().0.iter().zip(theirs.as_chunks().0) {
        if ours != theirs {
            return word(ours).cmp(&word(theirs));
        }
    }
    // The last word overlaps bytes that are known to be equal.
    (word(our_last), left.len()).cmp(&(word(their_last), right.len()))
}

/// The lesser of two keys, either of which may be missing.
#[inline(always)]
pub fn least<'a>(left: Option<&'a [u8]>, right: Option<&'a [u8]>) -> Option<&'a [u8]> {
    match (left, right) {
        (Some(first), Some(second)) if compare(second, first).is_lt() => right,
        _ => left.or(right),
    }
}

/// Whether two byte strings are equal. Some `memcmp`s take a slow fault on an empty one, whose
/// address is not mapped.
#[inline(always)]
pub fn same(left: &[u8], right: &[u8]) -> bool {
    left.len() == right.len() && (left.is_empty() || left == right)
}
