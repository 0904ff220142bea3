//! The formats that have a line for each row.

mod charset;
mod delimited;
mod fixed;

pub(crate) use charset::Charset;
use delimited::Dialect;
use fixed::Widths;
use regather_record::{Mistake, Mistakes, Place};

use crate::buffer::Buffer;
use crate::error::Encoded;
use crate::json::RowKeys;
use crate::row::{self, Cells};
use crate::{Column, Format, WriteError, WriteSettings};

#[derive(Debug)]
enum Style {
    Delimited(Box<Dialect>),
    Fixed(Widths),
    Json(RowKeys),
}

/// The start of a file, up to its first row.
#[derive(Debug, Default)]
pub(crate) struct Opening {
    pub(crate) bytes: Buffer,
    /// The indexes of the header cells that were escaped as formulas.
    pub(crate) escaped_columns: Vec<usize>,
}

/// Turns rows into lines.
#[derive(Debug)]
pub(crate) struct LineEncoder {
    style: Style,
    charset: Charset,
    width: usize,
}

impl LineEncoder {
    /// The settings have been checked for the format.
    pub(crate) fn new(
        format: Format,
        columns: &[Column],
        settings: &WriteSettings,
    ) -> Result<LineEncoder, Mistakes> {
        let charset = Charset::of(settings).unwrap_or(Charset::Utf8);
        let style = match (format, &settings.field_widths) {
            (Format::Json | Format::Jsonl, _) => Style::Json(RowKeys::new(format, columns)),
            (_, None) => Style::Delimited(Box::new(Dialect::new(format, settings))),
            (_, Some(widths)) if widths.len() == columns.len() => {
                Style::Fixed(Widths::new(widths, charset, settings))
            }
            (_, Some(widths)) => {
                let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
                let message = format!("{} widths for {} columns", widths.len(), columns.len());
                let mistake = Mistake::new(Place::new(["field_widths"]), message);
                let help = format!("the columns are {}", names.join(", "));
                return Err(mistake.with_help(help).into());
            }
        };
        Ok(LineEncoder { style, charset, width: columns.len() })
    }

    /// What comes before the first row: a byte-order mark and the header.
    pub(crate) fn opening(
        &self,
        columns: &[Column],
        settings: &WriteSettings,
    ) -> Result<Opening, WriteError> {
        let mut opening = Opening::default();
        let Opening { bytes, escaped_columns } = &mut opening;
        bytes.push(self.charset.byte_order_mark(settings));
        if settings.has_header() && !columns.is_empty() && !matches!(self.style, Style::Json(_)) {
            self.encode_with_escapes(row::header(columns), bytes, escaped_columns).map_err(
                |refusal| {
                    let message =
                        format!("the header cannot be written: {}", refusal.among(columns));
                    let mistake = Mistake::new(Place::new(["header_row"]), message);
                    Mistakes::from(mistake.with_help("`header_row = 0` leaves it out"))
                },
            )?;
        }
        Ok(opening)
    }

    /// Some marks in the file's encoding.
    pub(crate) fn encoded(&self, text: &str) -> Result<Buffer, WriteError> {
        let mut bytes = Buffer::default();
        self.charset.push(text, &mut bytes).map_err(|refusal| refusal.among(&[]))?;
        Ok(bytes)
    }

    /// Appends the row's line, or nothing if a value is refused.
    #[inline]
    pub(crate) fn encode(&self, cells: impl Cells, out: &mut Buffer) -> Encoded {
        self.encode_with_escapes(cells, out, &mut Vec::new())
    }

    /// Like [`LineEncoder::encode`]. It also appends to `escaped_columns` the index of each cell
    /// that it escapes as a formula.
    #[inline]
    pub(crate) fn encode_with_escapes(
        &self,
        cells: impl Cells,
        out: &mut Buffer,
        escaped_columns: &mut Vec<usize>,
    ) -> Encoded {
        let start = out.len();
        let encoded = match &self.style {
            Style::Delimited(dialect) => dialect.encode(cells, self.width, out, escaped_columns),
            Style::Fixed(widths) => widths.encode(cells, out),
            Style::Json(keys) => keys.encode(cells, out),
        };
        encoded.and_then(|()| self.charset.convert(out, start)).inspect_err(|_| out.truncate(start))
    }
}
