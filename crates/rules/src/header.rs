//! The numbers with which a stored record starts.
//!
//! Nearly always they fit fixed places in 16 bytes, which are read and written with no branch a
//! number. Otherwise they follow the flags one by one.

use regather_store::varint;
use serde::{Deserialize, Serialize};

/// Names a list of columns within a register.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(crate) struct LayoutId(pub(crate) u32);

/// Where a row was delivered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    /// The position in the register's list of deliveries.
    pub(crate) delivery: u32,
    pub(crate) line: u64,
    pub(crate) ordinal: u64,
}

impl Origin {
    pub(crate) fn write(self, out: &mut Vec<u8>) {
        varint::put(out, self.delivery.into());
        varint::put(out, self.line);
        varint::put(out, self.ordinal);
    }

    #[inline(always)]
    pub(crate) fn take(bytes: &mut &[u8]) -> Option<Origin> {
        let delivery = varint::take(bytes)? as u32;
        Some(Origin { delivery, line: varint::take(bytes)?, ordinal: varint::take(bytes)? })
    }
}

const FIXED: usize = 16;
const CANDIDATE: u8 = 1;
const HAS_EXTRAS: u8 = 2;
const NOT_FIXED: u8 = 4;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Header {
    pub(crate) layout: LayoutId,
    pub(crate) origin: Origin,
    pub(crate) traits: Traits,
}

/// What is needed to make sense of a record's content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Traits {
    flags: u8,
    /// One more than the position of the cell that holds exactly its ID; 0 if none does.
    id_cell: u32,
}

impl Traits {
    #[inline(always)]
    pub(crate) fn new(id_cell: Option<usize>, has_extras: bool) -> Traits {
        let id_cell = id_cell.map_or(0, |position| position as u32 + 1);
        Traits { flags: if has_extras { HAS_EXTRAS } else { 0 }, id_cell }
    }

    #[inline(always)]
    pub(crate) fn id_cell(self) -> Option<usize> {
        (self.id_cell as usize).checked_sub(1)
    }

    #[inline(always)]
    pub(crate) fn has_extras(self) -> bool {
        self.flags & HAS_EXTRAS != 0
    }

    /// In a view, marks a record that is kept only so that duplicates can be settled again.
    #[inline(always)]
    pub(crate) fn is_candidate(self) -> bool {
        self.flags & CANDIDATE != 0
    }
}

impl Header {
    /// Appends a record whose content `content` appends.
    #[inline(always)]
    pub(crate) fn write(self, out: &mut Vec<u8>, content: impl FnOnce(&mut Vec<u8>)) {
        let start = out.len();
        out.extend_from_slice(&[0; FIXED]);
        content(out);
        let length = (out.len() - start - FIXED) as u64;
        let Header { layout, origin: Origin { delivery, line, ordinal }, traits } = self;
        let [id_cell, layout, delivery] = [traits.id_cell, layout.0, delivery].map(u64::from);
        if id_cell >> 8 | (layout | delivery | length) >> 16 | (line | ordinal) >> 32 != 0 {
            return self.write_long(out, start, length);
        }
        let low =
            u64::from(traits.flags) | id_cell << 8 | layout << 16 | delivery << 32 | length << 48;
        let fixed = u128::from(low) | u128::from(line | ordinal << 32) << 64;
        out[start..][..FIXED].copy_from_slice(&fixed.to_le_bytes());
    }

    #[cold]
    fn write_long(self, out: &mut Vec<u8>, start: usize, length: u64) {
        let mut long = vec![self.traits.flags | NOT_FIXED];
        varint::put(&mut long, self.traits.id_cell.into());
        varint::put(&mut long, self.layout.0.into());
        self.origin.write(&mut long);
        varint::put(&mut long, length);
        out.splice(start..start + FIXED, long);
    }

    /// The header at the front of `bytes`, the length of its content, and the bytes that follow it.
    #[inline(always)]
    pub(crate) fn split(bytes: &[u8]) -> Option<(Header, usize, &[u8])> {
        let Some((fixed, rest)) = split_fixed(bytes) else { return Header::split_long(bytes) };
        let fixed = u128::from_le_bytes(*fixed);
        let field = |at: u32, bits: u32| (fixed >> at) as u64 & ((1 << bits) - 1);
        let header = Header {
            traits: Traits { flags: field(0, 8) as u8, id_cell: field(8, 8) as u32 },
            layout: LayoutId(field(16, 16) as u32),
            origin: Origin {
                delivery: field(32, 16) as u32,
                line: field(64, 32),
                ordinal: field(96, 32),
            },
        };
        Some((header, field(48, 16) as usize, rest))
    }

    #[cold]
    fn split_long(mut bytes: &[u8]) -> Option<(Header, usize, &[u8])> {
        let flags = bytes.split_off_first()? & !NOT_FIXED;
        let header = Header {
            traits: Traits { flags, id_cell: varint::take(&mut bytes)? as u32 },
            layout: LayoutId(varint::take(&mut bytes)? as u32),
            origin: Origin::take(&mut bytes)?,
        };
        Some((header, varint::take(&mut bytes)? as usize, bytes))
    }
}

#[inline(always)]
fn split_fixed(bytes: &[u8]) -> Option<(&[u8; FIXED], &[u8])> {
    bytes.split_first_chunk().filter(|(fixed, _)| fixed[0] & NOT_FIXED == 0)
}

/// Appends a whole record under another layout.
#[inline(always)]
pub(crate) fn copy_record(record: &[u8], layout: LayoutId, out: &mut Vec<u8>) {
    let (Some(_), Ok(layout)) = (split_fixed(record), u16::try_from(layout.0)) else {
        return rewrite_record(record, layout, out);
    };
    let start = out.len();
    out.extend_from_slice(record);
    out[start + 2..][..2].copy_from_slice(&layout.to_le_bytes());
}

#[cold]
fn rewrite_record(record: &[u8], layout: LayoutId, out: &mut Vec<u8>) {
    let (header, _, content) = Header::split(record).unwrap_or_default();
    Header { layout, ..header }.write(out, |out| out.extend_from_slice(content));
}

/// Makes a whole record a candidate, or none.
pub(crate) fn mark_record(record: &mut [u8], is_candidate: bool) {
    if let Some(flags) = record.first_mut() {
        *flags = *flags & !CANDIDATE | if is_candidate { CANDIDATE } else { 0 };
    }
}
