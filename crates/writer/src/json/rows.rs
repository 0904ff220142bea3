//! A table's rows as JSON objects.

use regather_record::{Cell, ValueType};
use serde_json::value::RawValue;

use super::{push_array, push_record, push_string};
use crate::buffer::Buffer;
use crate::error::Encoded;
use crate::row::{CellSink, Cells};
use crate::{Column, Format};

#[derive(Debug)]
pub(crate) struct RowKeys {
    format: Format,
    /// Each column's `,"name":`, and its type.
    keys: Vec<(String, ValueType)>,
}

impl RowKeys {
    pub(crate) fn new(format: Format, columns: &[Column]) -> RowKeys {
        let key = |Column { name, value_type }: &Column| {
            (format!(",{}:", serde_json::Value::from(name.as_str())), *value_type)
        };
        RowKeys { format, keys: columns.iter().map(key).collect() }
    }

    pub(crate) fn encode(&self, cells: impl Cells, out: &mut Buffer) -> Encoded {
        push_record(self.format, out, |out| {
            out.push(b"{");
            cells.feed(self.keys.len(), &mut Members { keys: &self.keys, out, first: true })?;
            out.push(b"}");
            Ok(())
        })
    }
}

struct Members<'a> {
    keys: &'a [(String, ValueType)],
    out: &'a mut Buffer,
    first: bool,
}

impl Members<'_> {
    #[inline(always)]
    fn push_key(&mut self, column: usize) -> ValueType {
        let (key, value_type) = &self.keys[column];
        let key = &key.as_bytes()[usize::from(std::mem::take(&mut self.first))..];
        self.out.push_short(key);
        *value_type
    }
}

impl CellSink for Members<'_> {
    #[inline(always)]
    fn text(&mut self, column: usize, text: &str) -> Encoded {
        match self.push_key(column) {
            ValueType::Text => push_string(text, self.out),
            value_type => push_typed(value_type, text, self.out),
        }
        Ok(())
    }

    fn other(&mut self, column: usize, cell: Cell<'_>) -> Encoded {
        self.push_key(column);
        push_array(cell, self.out);
        Ok(())
    }
}

/// A number keeps its digits as written, and a value that does not fit its type stays text.
fn push_typed(value_type: ValueType, text: &str, out: &mut Buffer) {
    match value_type {
        _ if text.is_empty() => out.push(b"null"),
        ValueType::Number | ValueType::Integer if is_number(text) => out.push(text.as_bytes()),
        ValueType::Boolean if text.eq_ignore_ascii_case("true") => out.push(b"true"),
        ValueType::Boolean if text.eq_ignore_ascii_case("false") => out.push(b"false"),
        _ => push_string(text, out),
    }
}

fn is_number(text: &str) -> bool {
    text.starts_with(|first: char| first == '-' || first.is_ascii_digit())
        && serde_json::from_str::<&RawValue>(text).is_ok_and(|raw| raw.get() == text)
}
