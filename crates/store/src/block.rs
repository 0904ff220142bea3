//! The blocks that hold entries in key order.

use twox_hash::XxHash3_64;

use crate::Version;
use crate::entry::{key_at, write_entry};

/// A block ends at the first new key past this size. It is the least that a look-up reads.
const BLOCK_SIZE: usize = 4 << 10;
/// A worker holds a few blocks of each of a sorter's runs at once, and there may be thousands.
const PROVISIONAL_BLOCK_SIZE: usize = 2 << 10;

/// Consecutive blocks of a segment, which a worker fills on its own.
#[derive(Debug, Default)]
pub struct Blocks {
    pub(crate) bytes: Vec<u8>,
    /// Where each closed block ends, and its checksum.
    pub(crate) closed: Vec<(usize, u64)>,
    pub(crate) newest: Version,
    /// They will not outlive the process, and so need no checksums.
    pub(crate) are_provisional: bool,
    open_start: usize,
    last_entry: usize,
}

impl Blocks {
    /// Appends an entry. Keys must not descend.
    #[inline]
    pub fn push(&mut self, key: &[u8], version: Version, value: &[u8]) {
        self.push_with(key, version, |out| out.extend_from_slice(value));
    }

    /// Appends an entry whose value `write` appends to the buffer that it is given.
    #[inline(always)]
    pub fn push_with(&mut self, key: &[u8], version: Version, write: impl FnOnce(&mut Vec<u8>)) {
        self.newest = self.newest.max(version);
        write_entry(self.start_entry(|| key), key, version, write);
    }

    /// Gives the buffer to which the entry of this key is to be appended.
    #[inline(always)]
    pub(crate) fn start_entry<'k>(&mut self, key: impl FnOnce() -> &'k [u8]) -> &mut Vec<u8> {
        let size = if self.are_provisional { PROVISIONAL_BLOCK_SIZE } else { BLOCK_SIZE };
        // All versions of a key share a block, so that one probe finds them.
        if self.bytes.len() - self.open_start >= size && self.last_key() != key() {
            self.close();
        }
        self.last_entry = self.bytes.len();
        &mut self.bytes
    }

    fn last_key(&self) -> &[u8] {
        key_at(&self.bytes, self.last_entry)
    }

    pub(crate) fn close(&mut self) {
        let block = &self.bytes[self.open_start..];
        if !block.is_empty() {
            self.closed.push((
                self.bytes.len(),
                if self.are_provisional { 0 } else { XxHash3_64::oneshot(block) },
            ));
            self.open_start = self.bytes.len();
        }
    }

    /// Empties it, keeping its memory.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.closed.clear();
        (self.newest, self.open_start, self.last_entry) = (Version(0), 0, 0);
    }
}
