//! The values of one column, before they are compressed.

use std::ops::Range;

use regather_record::ValueType;

use crate::Typed;
use crate::buffer::Buffer;

/// The values that are not null, in Parquet's plain encoding except that a boolean takes a byte.
#[derive(Clone, Default)]
pub(super) struct Values {
    plain: Buffer,
    /// The row of each.
    rows: Vec<u32>,
    last_start: usize,
}

impl Values {
    /// Adds a value, or gives `false` if the type cannot hold it. A typed blank is null.
    #[inline(always)]
    pub(super) fn push(&mut self, row: u32, value_type: ValueType, text: &str) -> bool {
        let start = self.plain.len();
        if value_type == ValueType::Text {
            self.plain.push(&(text.len() as u32).to_le_bytes());
            self.plain.push_short(text.as_bytes());
        } else {
            match Typed::read(value_type, text) {
                Some(Typed::Number(number)) => self.plain.push(&number.to_le_bytes()),
                Some(Typed::Integer(it) | Typed::DateTime(it)) => {
                    self.plain.push(&it.to_le_bytes())
                }
                Some(Typed::Date(days)) => self.plain.push(&days.to_le_bytes()),
                Some(Typed::Boolean(flag)) => self.plain.push(&[u8::from(flag)]),
                None => return text.is_empty(),
            }
        }
        self.rows.push(row);
        self.last_start = start;
        true
    }

    /// Removes the value of the row that was being pushed, if there is one.
    pub(super) fn take_back(&mut self, row: u32) {
        if self.rows.pop_if(|last| *last == row).is_some() {
            self.plain.truncate(self.last_start);
        }
    }

    pub(super) fn clear(&mut self) {
        self.plain.clear();
        self.rows.clear();
    }

    pub(super) fn rest(&self, value_type: ValueType) -> Rest<'_> {
        let size = match value_type {
            ValueType::Text => None,
            ValueType::Boolean => Some(1),
            ValueType::Date => Some(4),
            ValueType::Number | ValueType::Integer | ValueType::DateTime => Some(8),
        };
        Rest { plain: Plain { bytes: self.plain.as_bytes(), size }, rows: &self.rows }
    }

    /// Moves over the values of the next `rows` of `rest`, which become the rows from `first`.
    pub(super) fn append(&mut self, rest: &mut Rest<'_>, rows: Range<u32>, first: u32) {
        let (moving, staying) =
            rest.rows.split_at(rest.rows.partition_point(|&row| row < rows.end));
        let size = match staying {
            [] => rest.plain.bytes.len(),
            _ => rest.plain.take(moving.len()).map(<[u8]>::len).sum(),
        };
        self.plain.push(&rest.plain.bytes[..size]);
        self.rows.extend(moving.iter().map(|row| row - rows.start + first));
        (rest.plain.bytes, rest.rows) = (&rest.plain.bytes[size..], staying);
    }
}

/// Values that are still to be read.
pub(super) struct Rest<'a> {
    pub(super) plain: Plain<'a>,
    pub(super) rows: &'a [u32],
}

/// Iterates over the bytes of each value, with the length that comes before a text.
#[derive(Clone, Copy)]
pub(super) struct Plain<'a> {
    pub(super) bytes: &'a [u8],
    /// Of every value, unless they are text.
    size: Option<usize>,
}

impl<'a> Iterator for Plain<'a> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        let size = match self.size {
            Some(size) => size,
            None => size_of::<u32>() + u32::from_le_bytes(*self.bytes.first_chunk()?) as usize,
        };
        self.bytes.split_off(..size)
    }
}
