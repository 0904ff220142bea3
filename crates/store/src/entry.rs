//! How one version of a key's value is laid out.
//!
//! An entry starts with four bytes: one for the length of its key and three for that of its value.
//! Where either does not fit, the first is [`LONG`] and both lengths follow as numbers.

use serde::{Deserialize, Serialize};

use crate::varint;

const HEAD: usize = 4;
const LONG: usize = 0xff;

/// When something was written. Each segment that is added to a store has a later version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version(pub u64);

/// One version of a key's value. An empty value says that the key was deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    /// The key.
    pub key: &'a [u8],
    /// When it was written.
    pub version: Version,
    /// The value.
    pub value: &'a [u8],
}

/// Appends an entry whose value `write` appends.
#[inline(always)]
pub(crate) fn write_entry(
    out: &mut Vec<u8>,
    key: &[u8],
    version: Version,
    write: impl FnOnce(&mut Vec<u8>),
) {
    let start = out.len();
    out.extend_from_slice(&[0; HEAD]);
    out.extend_from_slice(key);
    varint::put(out, version.0);
    let value_start = out.len();
    write(out);
    let length = out.len() - value_start;
    if key.len() < LONG && length < 1 << 24 {
        out[start..][..HEAD].copy_from_slice(&((length << 8 | key.len()) as u32).to_le_bytes());
    } else {
        write_long_head(out, start, [key.len(), length]);
    }
}

#[cold]
fn write_long_head(out: &mut Vec<u8>, start: usize, lengths: [usize; 2]) {
    let mut head = (LONG as u32).to_le_bytes().to_vec();
    lengths.into_iter().for_each(|length| varint::put(&mut head, length as u64));
    out.splice(start..start + HEAD, head);
}

/// Takes an entry's key off the front of `bytes`, and gives it with the length of the value.
#[inline(always)]
fn take_key<'a>(bytes: &mut &'a [u8]) -> Option<(&'a [u8], usize)> {
    let (head, mut rest) = bytes.split_first_chunk::<HEAD>()?;
    let head = u32::from_le_bytes(*head) as usize;
    let (mut key_length, mut value_length) = (head & 0xff, head >> 8);
    if key_length == LONG {
        std::hint::cold_path();
        key_length = varint::take(&mut rest)? as usize;
        value_length = varint::take(&mut rest)? as usize;
    }
    let key;
    (key, *bytes) = rest.split_at_checked(key_length)?;
    Some((key, value_length))
}

/// The key of the entry that starts at `at`.
#[inline(always)]
pub(crate) fn key_at(bytes: &[u8], at: usize) -> &[u8] {
    take_key(&mut &bytes[at..]).map_or(&[], |(key, _)| key)
}

/// The entries in some whole blocks.
#[derive(Clone, Debug)]
pub(crate) struct Entries<'a>(pub(crate) &'a [u8]);

impl Entries<'_> {
    /// Whether the bytes are whole entries, with nothing left over.
    #[inline]
    pub(crate) fn is_decodable(&self) -> bool {
        let mut entries = self.clone();
        while entries.next().is_some() {}
        entries.0.is_empty()
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = Entry<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry<'a>> {
        let mut rest = self.0;
        let (key, length) = take_key(&mut rest)?;
        let version = Version(varint::take(&mut rest)?);
        let value;
        (value, self.0) = rest.split_at_checked(length)?;
        Some(Entry { key, version, value })
    }
}
