//! Groups calamine's cells into rows.

use calamine::DataRef;
use regather_record::CellKind;

use crate::ReadError;
use crate::book::format::Format;
use crate::book::row::Row;
use crate::book::value::{self, Epoch};

/// Fills the next row, and returns whether there was one.
pub(super) type Rows<'a> = Box<dyn FnMut(&mut Row) -> Result<bool, ReadError> + Send + 'a>;

pub(super) enum Content<'a> {
    /// Not yet interpreted as a date: calamine takes some number formats for date formats.
    Number(f64, Format),
    Other(DataRef<'a>),
    /// A formula without a cached result.
    Uncomputed,
}

/// A cell's row and column from 0, and its content.
pub(super) type PositionedCell<'a> = ((u32, u32), Content<'a>);

impl<'a> Content<'a> {
    /// Calls `get_format` only if `data` is numeric.
    pub(super) fn new(
        data: DataRef<'a>,
        get_format: impl FnOnce() -> Result<Format, ReadError>,
    ) -> Result<Content<'a>, ReadError> {
        Ok(match data {
            DataRef::Int(number) => Content::Number(number as f64, get_format()?),
            DataRef::Float(number) => Content::Number(number, get_format()?),
            DataRef::DateTime(serial) => Content::Number(serial.as_f64(), get_format()?),
            other => Content::Other(other),
        })
    }
}

/// `next_cell` returns the cells in row order.
pub(super) fn group_rows<'a>(
    is_1904: bool,
    mut next_cell: impl FnMut() -> Result<Option<PositionedCell<'a>>, ReadError> + Send + 'a,
) -> Rows<'a> {
    let epoch = if is_1904 { Epoch::Of1904 } else { Epoch::Of1900 };
    let mut lookahead = None;
    let mut has_begun = false;
    let mut buffer = String::new();
    Box::new(move |row| {
        if !std::mem::replace(&mut has_begun, true) {
            lookahead = next_cell()?;
        }
        let Some(((row_index, _), _)) = lookahead else { return Ok(false) };
        row.start(u64::from(row_index) + 1);
        while let Some(((_, column), content)) = lookahead.take_if(|cell| cell.0.0 == row_index) {
            let (text, kind) = decode(&content, epoch, &mut buffer);
            row.put(column as usize..column as usize + 1, text, kind)?;
            lookahead = next_cell().map_err(|error| error.at_line(row.numbers.start))?;
        }
        Ok(true)
    })
}

#[inline]
fn decode<'a>(content: &'a Content, epoch: Epoch, out: &'a mut String) -> (&'a str, CellKind) {
    out.clear();
    match content {
        Content::Number(number, format) => {
            let kind = format.write_number(out, *number, epoch);
            (out, kind)
        }
        Content::Uncomputed => ("", CellKind::Error),
        Content::Other(DataRef::SharedString(text)) => (text, CellKind::Text),
        Content::Other(DataRef::String(text)) => (text, CellKind::Text),
        Content::Other(DataRef::Bool(flag)) => value::decode_boolean(if *flag { "1" } else { "0" }),
        Content::Other(DataRef::Error(error)) => {
            out.push_str(&error.to_string());
            (out, CellKind::Error)
        }
        // The ISO variants occur only in the XML formats.
        Content::Other(_) => ("", CellKind::Text),
    }
}
