//! A segment's sparse index: the first key, end and checksum of each block.
//!
//! It is searched as it is stored, so opening one costs a read and a checksum. The bytes are a row
//! of three numbers for each block, then the keys, then the number of blocks.

use std::ops::Range;

use crate::Blocks;
use crate::entry::key_at;

const ROW: usize = 3 * size_of::<u64>();

#[derive(Clone, Copy)]
enum Field {
    BlockEnd,
    Checksum,
    KeyEnd,
}

#[derive(Debug, Default)]
pub(crate) struct IndexBuilder {
    rows: Vec<u8>,
    keys: Vec<u8>,
    data_length: u64,
}

impl IndexBuilder {
    /// Adds blocks that are all closed.
    pub(crate) fn add(&mut self, blocks: &Blocks) {
        let mut start = 0;
        for &(end, checksum) in &blocks.closed {
            self.keys.extend(key_at(&blocks.bytes, start));
            for number in [self.data_length + end as u64, checksum, self.keys.len() as u64] {
                self.rows.extend(number.to_le_bytes());
            }
            start = end;
        }
        self.data_length += blocks.bytes.len() as u64;
    }

    pub(crate) fn finish(mut self) -> Index {
        let blocks = self.rows.len() / ROW;
        self.rows.extend(self.keys);
        self.rows.extend((blocks as u64).to_le_bytes());
        Index { bytes: self.rows, blocks }
    }
}

#[derive(Debug)]
pub(crate) struct Index {
    bytes: Vec<u8>,
    blocks: usize,
}

impl Index {
    /// Takes stored bytes, if they describe `data_length` bytes of blocks.
    pub(crate) fn parse(bytes: Vec<u8>, data_length: u64) -> Option<Index> {
        let blocks = usize::try_from(u64::from_le_bytes(*bytes.last_chunk()?)).ok()?;
        let keys_length = (bytes.len() - size_of::<u64>()).checked_sub(blocks.checked_mul(ROW)?)?;
        let index = Index { bytes, blocks };
        let rises_to = |field: Field, last: u64| {
            (0..blocks).map(|block| index.field(block, field)).is_sorted()
                && index.before(blocks, field) == last
        };
        (rises_to(Field::BlockEnd, data_length) && rises_to(Field::KeyEnd, keys_length as u64))
            .then_some(index)
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn blocks(&self) -> usize {
        self.blocks
    }

    #[inline]
    fn field(&self, block: usize, field: Field) -> u64 {
        let at = block * ROW + field as usize * size_of::<u64>();
        self.bytes[at..].first_chunk().copied().map_or(0, u64::from_le_bytes)
    }

    #[inline]
    fn before(&self, block: usize, field: Field) -> u64 {
        block.checked_sub(1).map_or(0, |previous| self.field(previous, field))
    }

    #[inline]
    pub(crate) fn first_key(&self, block: usize) -> &[u8] {
        let (start, end) = (self.before(block, Field::KeyEnd), self.field(block, Field::KeyEnd));
        &self.bytes[self.blocks * ROW..][start as usize..end as usize]
    }

    pub(crate) fn checksum(&self, block: usize) -> u64 {
        self.field(block, Field::Checksum)
    }

    /// Where some blocks lie in the segment.
    pub(crate) fn extent(&self, blocks: Range<usize>) -> Range<u64> {
        self.before(blocks.start, Field::BlockEnd)..self.before(blocks.end, Field::BlockEnd)
    }

    /// The first block from `from` on whose first key is not `early`.
    pub(crate) fn partition(&self, from: usize, early: impl Fn(&[u8]) -> bool) -> usize {
        // Ascending probes are usually close together, so look near before bisecting.
        let (mut low, mut high) = (from, self.blocks);
        for step in [0, 8, 128] {
            if from + step < high && !early(self.first_key(from + step)) {
                high = from + step;
            }
        }
        while low < high {
            let middle = low.midpoint(high);
            if early(self.first_key(middle)) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }
}
