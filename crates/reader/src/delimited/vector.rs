//! The fast way to split rows that keep to one line and whose quotes are in the usual places.

use regather_record::Span;

use super::marks::Marks;
use super::{Dialect, Splitting};
use crate::limits::Limits;
use crate::lines::LineEnd;

/// A dialect whose marks are single bytes.
pub(super) struct Vector {
    delimiter: u8,
    /// Where there is no quote this is a byte that UTF-8 never has.
    quote: u8,
    limits: Limits,
}

impl Vector {
    /// `None` if `text` in this dialect needs the general path throughout.
    pub(super) fn new(dialect: &Dialect, text: &str) -> Option<Vector> {
        let quote = dialect.quote.as_ref().map_or(&[0xff][..], String::as_bytes);
        let (&[delimiter], &[quote]) = (dialect.delimiter.as_bytes(), quote) else {
            return None;
        };
        let has_escape = dialect.escape.as_ref().is_some_and(|escape| text.contains(escape));
        (dialect.line_end == LineEnd::Any && !has_escape && quote != b' ' && quote != delimiter)
            .then_some(Vector { delimiter, quote, limits: dialect.limits })
    }

    /// Adds rows up to the first that needs the general path.
    pub(super) fn split(&self, out: &mut Splitting, unquoter: &mut Option<Unquoter>) {
        let mut marks =
            Marks::new(out.text.as_bytes(), out.tally.bytes, self.delimiter, self.quote);
        let mut spans = std::mem::take(out.spans);
        loop {
            let (start, first) = (out.tally.bytes, spans.len());
            let end = self.split_row(start, &mut marks, &mut spans, out, unquoter);
            let Some(end) = end.filter(|end| {
                end - start <= self.limits.record_bytes
                    && spans.len() - first <= self.limits.columns
            }) else {
                spans.truncate(first);
                *out.spans = spans;
                return;
            };
            out.rows.push(out.tally.row(first, spans.len(), 1, end));
        }
    }

    /// Adds the spans of the row at `start`, and gives the start of the next.
    #[inline(always)]
    fn split_row(
        &self,
        mut start: usize,
        marks: &mut Marks,
        spans: &mut Vec<Span>,
        out: &mut Splitting,
        unquoter: &mut Option<Unquoter>,
    ) -> Option<usize> {
        let bytes = out.text.as_bytes();
        let line_end = loop {
            let mut at = marks.next_stop(|delimiter| {
                spans.push(Span::text(start, delimiter));
                start = delimiter + 1;
            })?;
            if bytes[at] != self.quote {
                spans.push(Span::text(start, at));
                break at;
            } else if at == start {
                let (closing, last_pair) = self.closing_quote(bytes, marks)?;
                spans.push(match last_pair {
                    // `"=""007"""` is a formula, which the general path reads.
                    Some(_) if bytes[start + 1] == b'=' => return None,
                    Some(pair) => self.rewrite(start, pair + 2, closing, out, unquoter)?,
                    None => Span::text(start + 1, closing),
                });
                at = marks.next_mark().filter(|at| *at == closing + 1)?;
                if bytes[at] != self.delimiter {
                    break at;
                }
                start = at + 1;
            } else if bytes[at - 1] == b' ' && bytes[start] == b' ' {
                // Spaces may come before an opening quote.
                return None;
            } else if at == start + 1 && bytes[start] == b'=' {
                at = self.split_formula(at, bytes, marks, spans)?;
                if bytes[at] != self.delimiter {
                    break at;
                }
                start = at + 1;
            }
        };
        if bytes[line_end] == b'\r' && bytes.get(line_end + 1) == Some(&b'\n') {
            return Some(marks.next_mark()? + 1);
        }
        Some(line_end + 1)
    }

    /// Adds the span of a field `="007"` whose first quote is at `opening`, and returns the offset
    /// of the delimiter or line end after it.
    #[inline(always)]
    fn split_formula(
        &self,
        opening: usize,
        bytes: &[u8],
        marks: &mut Marks,
        spans: &mut Vec<Span>,
    ) -> Option<usize> {
        let (closing, None) = self.closing_quote(bytes, marks)? else { return None };
        spans.push(Span::text(opening + 1, closing));
        marks.next_mark().filter(|end| *end == closing + 1 && self.quote == b'"')
    }

    /// Unquotes the field at `start`, whose text is as written from `plain` to `closing`.
    #[inline(never)]
    fn rewrite(
        &self,
        start: usize,
        plain: usize,
        closing: usize,
        out: &mut Splitting,
        unquoter: &mut Option<Unquoter>,
    ) -> Option<Span> {
        let text = out.text;
        let head =
            unquoter.get_or_insert_with(|| Unquoter::new(self)).unquote(&text[start..plain])?;
        Some(out.rewritten(|cell| cell.extend([head, &text[plain..closing]])))
    }

    /// Finds the closing quote on this line, and the last doubled quote before it.
    #[inline(always)]
    fn closing_quote(&self, bytes: &[u8], marks: &mut Marks) -> Option<(usize, Option<usize>)> {
        let mut last_pair = None;
        loop {
            let at = marks.next_stop(|_| ()).filter(|at| bytes[*at] == self.quote)?;
            if bytes.get(at + 1) != Some(&self.quote) {
                return Some((at, last_pair));
            }
            last_pair = Some(at);
            marks.next_mark();
        }
    }
}

/// csv-core, for the fields whose text is not a plain part of the input.
pub(super) struct Unquoter {
    reader: Box<csv_core::Reader>,
    cell: Vec<u8>,
}

impl Unquoter {
    #[cold]
    fn new(dialect: &Vector) -> Unquoter {
        let mut builder = csv_core::ReaderBuilder::new();
        builder.delimiter(dialect.delimiter).quote(dialect.quote);
        Unquoter { reader: Box::new(builder.build()), cell: Vec::new() }
    }

    /// The text of a well-formed quoted field, or of the start of one.
    fn unquote(&mut self, field: &str) -> Option<&str> {
        self.cell.resize(self.cell.len().max(field.len()), 0);
        self.reader.reset();
        let (_, _, written) = self.reader.read_field(field.as_bytes(), &mut self.cell);
        str::from_utf8(&self.cell[..written]).ok()
    }
}
