//! The last-write table: which deliveries set a record without leaving their origin on it.
//!
//! A stored cell's origin is the delivery that last *changed* it. A delivery that repeats a value or
//! deletes a record has set it too, and a late file must not undo that. This table has the keys of
//! the register's table, and under each key one entry for each part, in the order of the parts.

use regather_store::{Blocks, Version, varint};

/// The deliveries that last set one record, where its origins do not show them.
#[derive(Debug, Default, PartialEq)]
pub(super) struct LastWrites {
    pub(super) deleted_by: Option<u32>,
    /// The delivery that repeated the whole record.
    pub(super) repeated_by: Option<u32>,
    /// Under Partial, the delivery that repeated each cell. A patch only appends columns to a
    /// record's layout, so the positions stay valid.
    pub(super) cells_repeated_by: Vec<Option<u32>>,
}

fn encode_delivery(delivery: Option<u32>, out: &mut Vec<u8>) {
    varint::put(out, delivery.map_or(0, |delivery| u64::from(delivery) + 1));
}

fn decode_delivery(bytes: &mut &[u8]) -> Option<u32> {
    varint::take(bytes)?.checked_sub(1)?.try_into().ok()
}

impl LastWrites {
    pub(super) fn clear(&mut self) {
        self.deleted_by = None;
        self.repeated_by = None;
        self.cells_repeated_by.clear();
    }

    pub(super) fn get_cell(&self, position: usize) -> Option<u32> {
        self.cells_repeated_by.get(position).copied().flatten()
    }

    pub(super) fn set_cell(&mut self, position: usize, delivery: Option<u32>) {
        if delivery.is_some() && position >= self.cells_repeated_by.len() {
            self.cells_repeated_by.resize(position + 1, None);
        }
        if let Some(cell) = self.cells_repeated_by.get_mut(position) {
            *cell = delivery;
        }
    }

    fn is_empty(&self) -> bool {
        self.deleted_by.is_none()
            && self.repeated_by.is_none()
            && self.cells_repeated_by.iter().all(Option::is_none)
    }

    fn encode(&self, out: &mut Vec<u8>) {
        encode_delivery(self.deleted_by, out);
        encode_delivery(self.repeated_by, out);
        for delivery in &self.cells_repeated_by {
            encode_delivery(*delivery, out);
        }
    }

    fn decode(&mut self, mut bytes: &[u8]) {
        self.deleted_by = decode_delivery(&mut bytes);
        self.repeated_by = decode_delivery(&mut bytes);
        while !bytes.is_empty() {
            self.cells_repeated_by.push(decode_delivery(&mut bytes));
        }
    }
}

/// Rewrites the value of one key, whose parts are visited in ascending order.
#[derive(Debug, Default)]
pub(super) struct KeyRewriter<'a> {
    stored: &'a [u8],
    unvisited: &'a [u8],
    rewritten: Vec<u8>,
}

impl<'a> KeyRewriter<'a> {
    pub(super) fn begin_key(&mut self, stored: &'a [u8]) {
        self.stored = stored;
        self.unvisited = stored;
        self.rewritten.clear();
    }

    /// Moves the entry of `part` into `writes`. It is deleted unless it is written back.
    pub(super) fn take_entry(&mut self, part: &[u8], writes: &mut LastWrites) {
        writes.clear();
        let mut rest = self.unvisited;
        while let Some(stored_part) = varint::take_bytes(&mut rest).filter(|stored| *stored <= part)
            && let Some(entry) = varint::take_bytes(&mut rest)
        {
            if stored_part == part {
                writes.decode(entry);
            } else {
                self.rewritten
                    .extend_from_slice(&self.unvisited[..self.unvisited.len() - rest.len()]);
            }
            self.unvisited = rest;
        }
    }

    pub(super) fn write_entry(&mut self, part: &[u8], writes: &LastWrites) {
        if !writes.is_empty() {
            varint::put_bytes(&mut self.rewritten, part);
            varint::put_with(&mut self.rewritten, |out| writes.encode(out));
        }
    }

    /// Adds the new value to `blocks` if it differs from the stored one.
    pub(super) fn finish_key(&mut self, key: &[u8], version: Version, blocks: &mut Blocks) {
        self.rewritten.extend_from_slice(self.unvisited);
        if self.rewritten != self.stored {
            blocks.push(key, version, &self.rewritten);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rewriting_one_part_keeps_the_others() {
        let get_writes = |delivery| LastWrites {
            deleted_by: Some(delivery),
            repeated_by: None,
            cells_repeated_by: vec![None, Some(300)],
        };
        let mut first = KeyRewriter::default();
        for (delivery, part) in (0..).zip([b"a", b"b", b"c"]) {
            first.write_entry(part, &get_writes(delivery));
        }
        let mut writes = LastWrites::default();
        let mut second = KeyRewriter::default();
        second.begin_key(&first.rewritten);
        second.take_entry(b"b", &mut writes);
        assert_eq!(writes, get_writes(1));
        second.finish_key(b"key", Version(1), &mut Blocks::default());

        let mut third = KeyRewriter::default();
        third.begin_key(&second.rewritten);
        for (part, expected) in
            [(b"a", get_writes(0)), (b"b", LastWrites::default()), (b"c", get_writes(2))]
        {
            third.take_entry(part, &mut writes);
            assert_eq!(writes, expected);
        }
    }
}
