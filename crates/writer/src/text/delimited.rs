//! CSV, TSV and other delimited text.

use wide::u8x16;

use crate::buffer::Buffer;
use crate::error::{Encoded, Refusal};
use crate::row::{CellSink, Cells};
use crate::{Format, Problem, WriteSettings};

#[derive(Debug)]
pub(super) struct Dialect {
    delimiter: String,
    quote: Option<String>,
    end_of_line: String,
    /// The first bytes of those three. A cell with none of them, and no line end, is plain.
    leads: [u8x16; 3],
    /// The bytes that may start a formula; none if formulas are not escaped.
    starts_formula: [bool; 256],
}

impl Dialect {
    pub(super) fn new(format: Format, settings: &WriteSettings) -> Dialect {
        let (delimiter, end_of_line) = (settings.delimiter(format), settings.end_of_line());
        let quote = settings.quote().map(String::from);
        let lead = |mark: &str| u8x16::splat(mark.bytes().next().unwrap_or(b'\n'));
        let escapes = settings.escape_formulas.unwrap_or(true);
        Dialect {
            leads: [lead(delimiter), lead(quote.as_deref().unwrap_or("")), lead(end_of_line)],
            starts_formula: std::array::from_fn(|byte| {
                escapes && b"=+-@\t\r".contains(&(byte as u8))
            }),
            delimiter: delimiter.to_owned(),
            quote,
            end_of_line: end_of_line.to_owned(),
        }
    }

    #[inline]
    pub(super) fn encode(
        &self,
        cells: impl Cells,
        width: usize,
        out: &mut Buffer,
        escaped_columns: &mut Vec<usize>,
    ) -> Encoded {
        let start = out.len();
        let mut line = Line { dialect: self, out: std::mem::take(out), column: 0, escaped_columns };
        let fed = cells.feed(width, &mut line);
        line.move_to(width.saturating_sub(1));
        *out = line.out;
        fed?;
        if out.len() == start {
            // Readers skip an empty line, so one empty cell is quoted.
            self.quote.iter().for_each(|quote| out.push(quote.repeat(2).as_bytes()));
        }
        match self.end_of_line.as_bytes() {
            &[byte] => out.push(&[byte]),
            end => out.push(end),
        }
        Ok(())
    }

    #[inline(always)]
    fn special(&self, bytes: u8x16) -> u8x16 {
        let [delimiter, quote, end] = self.leads;
        let line_end = bytes.simd_eq(u8x16::splat(b'\n')) | bytes.simd_eq(u8x16::splat(b'\r'));
        bytes.simd_eq(delimiter) | bytes.simd_eq(quote) | bytes.simd_eq(end) | line_end
    }

    #[inline(always)]
    fn may_be_formula(&self, text: &str) -> bool {
        text.as_bytes().first().is_some_and(|&first| self.starts_formula[usize::from(first)])
    }

    /// Writes a cell that may need an apostrophe or quotes.
    #[inline(never)]
    fn push_with_care(
        &self,
        column: usize,
        text: &str,
        out: &mut Buffer,
        escaped_columns: &mut Vec<usize>,
    ) -> Encoded {
        if self.may_be_formula(text) && !is_plain_number(text) {
            escaped_columns.push(column);
            return self.push_with_care(column, &format!("'{text}"), out, escaped_columns);
        }
        let breaks_row = breaks(text, &self.delimiter)
            || breaks(text, &self.end_of_line)
            || text.bytes().any(|byte| matches!(byte, b'\n' | b'\r'));
        match self.quote.as_deref() {
            Some(quote) if breaks(text, quote) => push_quoted(text.split(quote), quote, out),
            Some(quote) if breaks_row => push_quoted([text], quote, out),
            None if breaks_row => {
                return Err(Refusal::new(Some(column), text, Problem::NeedsQuote));
            }
            _ => out.push(text.as_bytes()),
        }
        Ok(())
    }
}

/// Writes the pieces between a cell's quotes, with the quotes doubled.
fn push_quoted<'a>(pieces: impl IntoIterator<Item = &'a str>, quote: &str, out: &mut Buffer) {
    for piece in pieces {
        [quote, piece, quote].iter().for_each(|text| out.push(text.as_bytes()));
    }
}

/// Whether a reader would find `mark` too early in `text` followed by `mark`.
#[inline]
fn breaks(text: &str, mark: &str) -> bool {
    let (text, mark) = (text.as_bytes(), mark.as_bytes());
    if let &[byte] = mark {
        return memchr::memchr(byte, text).is_some();
    }
    (0..text.len()).any(|at| text[at..].iter().chain(mark).take(mark.len()).eq(mark))
}

/// Whether `text` is digits with at most a sign, a point and an exponent.
fn is_plain_number(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E'))
        && text.parse::<f64>().is_ok()
}

struct Line<'a> {
    dialect: &'a Dialect,
    out: Buffer,
    /// The column in which the line ends so far.
    column: usize,
    escaped_columns: &'a mut Vec<usize>,
}

impl Line<'_> {
    #[inline(always)]
    fn move_to(&mut self, column: usize) {
        let count = column - std::mem::replace(&mut self.column, column);
        match self.dialect.delimiter.as_bytes() {
            &[byte] => self.out.repeat(byte, count),
            delimiter => (0..count).for_each(|_| self.out.push(delimiter)),
        }
    }
}

impl CellSink for Line<'_> {
    #[inline(always)]
    fn text(&mut self, column: usize, text: &str) -> Encoded {
        let dialect = self.dialect;
        let delimiters = (dialect.leads[0], column - self.column);
        if dialect.delimiter.len() == 1
            && !dialect.may_be_formula(text)
            && self.out.push_plain_after(delimiters, text.as_bytes(), |it| dialect.special(it))
        {
            self.column = column;
            return Ok(());
        }
        self.move_to(column);
        let escaped_columns = &mut *self.escaped_columns;
        self.out.lend(|out| dialect.push_with_care(column, text, out, escaped_columns))
    }
}
