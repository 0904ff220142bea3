//! The plain way to split a row, for every dialect.

use std::ops::Range;

use regather_record::{Code, Finding, Span};

use super::formula::{self, parse_text_formula};
use super::{Dialect, Splitting};
use crate::ReadError;
use crate::decoder::Progress;

/// What follows a field.
#[derive(Clone, Copy)]
enum After {
    Delimiter { next: usize },
    LineEnd { next: usize },
    EndOfText,
}

struct Field {
    content: Range<usize>,
    is_quoted: bool,
    escapes: Escapes,
    after: After,
}

/// What must be decoded in a field's content.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Escapes {
    None,
    /// Doubled quotes, or the dialect's escape character.
    Dialect,
    /// `\"` and `\\`, in a dialect without an escape character.
    Backslash,
}

/// Why a quote at the start of a field does not make a quoted field.
enum Unclosed {
    /// Text follows the closing quote.
    Malformed,
    /// There is no closing quote within the limit on a record.
    TooLong,
    /// There is no closing quote in the text.
    EndOfText,
}

/// The first field of a row whose opening quote is taken as text.
struct StrayQuote {
    span_index: usize,
    /// Whether text that is appended to the file could still close it.
    is_open: bool,
}

impl Dialect {
    /// Adds the next row. Gives `false` if the text holds no more whole rows.
    pub(super) fn split_row(&self, out: &mut Splitting) -> Result<bool, ReadError> {
        let (first_span, first_finding) = (out.spans.len(), out.findings.len());
        let added = self.add_row(out);
        if added != Ok(true) {
            out.spans.truncate(first_span);
            out.findings.truncate(first_finding);
        }
        added
    }

    fn add_row(&self, out: &mut Splitting) -> Result<bool, ReadError> {
        let (bytes, start, first) = (out.text.as_bytes(), out.tally.bytes, out.spans.len());
        if start == bytes.len() {
            return Ok(false);
        }
        let (mut at, mut lines, mut suspect, mut stray) = (start, 1, None, None);
        let mut has_backslash_quotes = false;
        let end = loop {
            let Some(field) = self.field(at, out, &mut stray)? else { return Ok(false) };
            let span = self.cell(&field, out);
            out.spans.push(span);
            self.limits.check_columns(out.spans.len() - first)?;
            has_backslash_quotes |= field.escapes == Escapes::Backslash;
            if field.is_quoted || field.escapes != Escapes::None {
                let content = &bytes[field.content];
                let breaks = self.line_end.count(content);
                lines += breaks;
                suspect = suspect.or((breaks > 0 && field.is_quoted).then_some(content));
            }
            match field.after {
                After::Delimiter { next } => at = next,
                After::LineEnd { next } => break next,
                After::EndOfText if out.progress == Progress::More => return Ok(false),
                After::EndOfText => {
                    out.tally.is_unterminated = true;
                    break bytes.len();
                }
            }
            self.limits.check_record(at - start)?;
        };
        self.limits.check_record(end - start)?;
        let row = out.tally.row(first, out.spans.len(), lines, end);
        out.rows.push(row);
        let row_bytes = &bytes[start..end];
        let has_swallowed_rows = suspect.is_some_and(|content| self.seems_rows(content, row_bytes));
        out.tally.has_swallowed_rows |= has_swallowed_rows;
        let warning = if let Some(StrayQuote { span_index, is_open }) = stray {
            if is_open
                && out.tally.open_quote_line.is_none()
                && !self.seems_rows(&[], &bytes[start..])
            {
                out.tally.open_quote_line = Some(row.line);
            }
            let (number, advice) = (span_index - first + 1, self.suggest_escape(row_bytes));
            format!("field {number} {UNCLOSED}, so its quote was read as text{advice}")
        } else if has_backslash_quotes {
            "a quoted field has backslashes before its quotes, which were read as escapes; \
             `text_escape` sets the escape character of every field"
                .to_owned()
        } else if has_swallowed_rows && !self.is_strict {
            format!(
                "a quoted field joins {lines} lines that each look like a row; \
                 if its quotes are inch or ditto marks, set `text_quote` to \"\""
            )
        } else {
            return Ok(true);
        };
        out.findings.push(Finding::warning(Code::BadQuote, warning).at_line(row.line));
        Ok(true)
    }

    /// The advice for a malformed quote on the first line of `bytes`.
    fn suggest_escape(&self, bytes: &[u8]) -> &'static str {
        let has_escape = memchr::memmem::find(self.get_first_line(bytes), b"\\\"").is_some();
        if has_escape && self.accepts_backslash_quotes {
            "; if a backslash escapes its quotes, set `text_escape`"
        } else {
            ""
        }
    }

    fn get_first_line<'b>(&self, bytes: &'b [u8]) -> &'b [u8] {
        self.line_end.find(bytes).map_or(bytes, |(end, _)| &bytes[..end])
    }

    /// The field at `start`, or `None` if later text must decide. `stray` gets the first field
    /// whose quote is taken as text.
    fn field(
        &self,
        start: usize,
        out: &Splitting,
        stray: &mut Option<StrayQuote>,
    ) -> Result<Option<Field>, ReadError> {
        let bytes = out.text.as_bytes();
        let opening = self.skip_spaces(bytes, start);
        let quote = self.quote.as_deref().map(str::as_bytes);
        let Some(quote) = quote.filter(|quote| starts_with(&bytes[opening..], quote)) else {
            let field = self.parse_formula(bytes, start);
            return Ok(Some(field.unwrap_or_else(|| self.unquoted(bytes, start))));
        };
        let content_start = opening + quote.len();
        let cause = match self.quoted(bytes, content_start, quote) {
            Ok(field) => return Ok(Some(field)),
            Err(Unclosed::EndOfText) if out.progress == Progress::More => return Ok(None),
            Err(cause) => cause,
        };
        if let Some(field) = self.parse_backslash_quoted(bytes, content_start, quote) {
            return Ok(Some(field));
        }
        match cause {
            Unclosed::EndOfText if self.is_cut_off(&bytes[opening..]) => {
                let message = "the file ends inside a quoted field, so it seems cut off";
                return Err(ReadError::new(Code::TruncatedFile, message));
            }
            Unclosed::TooLong if self.is_strict => self.limits.check_record(usize::MAX)?,
            _ if self.is_strict => {
                let help = "`content_type` \"csv relaxed\" or \"tsv relaxed\" reads it as text";
                let advice = self.suggest_escape(&bytes[start..]);
                let message = format!("a field {UNCLOSED}; {help}{advice}");
                return Err(ReadError::new(Code::BadQuote, message));
            }
            _ => {}
        }
        let is_open = matches!(cause, Unclosed::EndOfText);
        stray.get_or_insert(StrayQuote { span_index: out.spans.len(), is_open });
        Ok(Some(self.unquoted(bytes, start)))
    }

    /// The field at `start`, if it is a formula such as `="007"` on one line.
    #[inline]
    fn parse_formula(&self, bytes: &[u8], start: usize) -> Option<Field> {
        if !starts_with(&bytes[start..], formula::PREFIX.as_bytes()) || !self.has_double_quote() {
            return None;
        }
        let field = self.quoted(bytes, start + formula::PREFIX.len(), b"\"").ok()?;
        self.line_end.find(&bytes[field.content.clone()]).is_none().then_some(field)
    }

    fn has_double_quote(&self) -> bool {
        self.quote.as_deref() == Some("\"")
    }

    /// The field whose content starts at `start`, if it is on one line and well formed once a
    /// backslash escapes a quote.
    fn parse_backslash_quoted(&self, bytes: &[u8], start: usize, quote: &[u8]) -> Option<Field> {
        let &[quote] = quote else { return None };
        if self.is_strict || !self.accepts_backslash_quotes {
            return None;
        }
        let mut offset = start;
        loop {
            match &bytes[offset..] {
                [b'\\', next, ..] if [quote, b'\\'].contains(next) => offset += 2,
                [first, ..] if *first == quote => break,
                rest if rest.is_empty() || self.line_end.length_at(rest).is_some() => return None,
                _ => offset += 1,
            }
        }
        let after = self.after(bytes, self.skip_spaces(bytes, offset + 1))?;
        Some(Field { content: start..offset, is_quoted: true, escapes: Escapes::Backslash, after })
    }

    /// Whether a quote that is open from the start of `rest` shows that the file was cut off. In
    /// relaxed text a quote on an earlier line is taken for a stray one.
    fn is_cut_off(&self, rest: &[u8]) -> bool {
        match self.line_end.after_last(rest) {
            Some(last_line) => self.is_strict && last_line < rest.len(),
            None => true,
        }
    }

    fn unquoted(&self, bytes: &[u8], start: usize) -> Field {
        let (mut at, mut escapes) = (start, Escapes::None);
        loop {
            let stop = bytes[at..].iter().position(|byte| self.stops[usize::from(*byte)]);
            at = stop.map_or(bytes.len(), |stop| at + stop);
            if let Some(after) = self.after(bytes, at) {
                return Field { content: start..at, is_quoted: false, escapes, after };
            }
            let escaped = self.escaped_length(&bytes[at..]);
            if escaped.is_some() {
                escapes = Escapes::Dialect;
            }
            at += escaped.unwrap_or(1);
        }
    }

    /// The field whose content starts at `start`. The search ends at the first quote that is not
    /// doubled, so a stray quote on every line costs linear time.
    fn quoted(&self, bytes: &[u8], start: usize, quote: &[u8]) -> Result<Field, Unclosed> {
        let escape = self.escape.as_ref().map_or(quote[0], |escape| escape.as_bytes()[0]);
        let end = bytes.len().min(start + self.limits.record_bytes);
        let (mut at, mut escapes) = (start, Escapes::None);
        while let Some(found) = memchr::memchr2(quote[0], escape, &bytes[at.min(end)..end]) {
            at += found;
            if let Some(length) = self.escaped_length(&bytes[at..]) {
                at += length;
                escapes = Escapes::Dialect;
            } else if !starts_with(&bytes[at..], quote) {
                at += 1;
            } else if starts_with(&bytes[at + quote.len()..], quote) {
                at += 2 * quote.len();
                escapes = Escapes::Dialect;
            } else {
                let after = self.after(bytes, self.skip_spaces(bytes, at + quote.len()));
                let after = after.ok_or(Unclosed::Malformed)?;
                return Ok(Field { content: start..at, is_quoted: true, escapes, after });
            }
        }
        Err(if end < bytes.len() { Unclosed::TooLong } else { Unclosed::EndOfText })
    }

    /// The mark that ends a field at `at`, if there is one.
    #[inline]
    fn after(&self, bytes: &[u8], at: usize) -> Option<After> {
        let rest = &bytes[at..];
        if rest.is_empty() {
            Some(After::EndOfText)
        } else if let Some(length) = self.line_end.length_at(rest) {
            Some(After::LineEnd { next: at + length })
        } else {
            let next = at + self.delimiter.len();
            starts_with(rest, self.delimiter.as_bytes()).then_some(After::Delimiter { next })
        }
    }

    #[inline]
    fn skip_spaces(&self, bytes: &[u8], mut at: usize) -> usize {
        while bytes.get(at) == Some(&b' ') && self.after(bytes, at).is_none() {
            at += 1;
        }
        at
    }

    /// If `bytes` starts with an escape: how far it and what it makes literal must be skipped.
    fn escaped_length(&self, bytes: &[u8]) -> Option<usize> {
        let escape = self.escape.as_ref()?;
        let rest = bytes.strip_prefix(escape.as_bytes()).filter(|rest| !rest.is_empty())?;
        Some(escape.len() + self.line_end.length_at(rest).unwrap_or(1))
    }

    fn cell(&self, field: &Field, out: &mut Splitting) -> Span {
        if field.escapes == Escapes::None {
            return Span::text(field.content.start, field.content.end);
        }
        let first = |mark: &Option<String>| mark.as_ref().and_then(|mark| mark.chars().next());
        let (escape, quote) = (first(&self.escape), first(&self.quote).filter(|_| field.is_quoted));
        let mut characters = out.text[field.content.clone()].chars().peekable();
        out.rewritten(|cells| {
            let start = cells.len();
            while let Some(character) = characters.next() {
                let escaped = characters.next_if(|next| match field.escapes {
                    Escapes::Backslash => {
                        character == '\\' && [quote, Some('\\')].contains(&Some(*next))
                    }
                    _ => [escape, quote].contains(&Some(character)),
                });
                cells.push(escaped.unwrap_or(character));
            }
            if self.has_double_quote()
                && let Some(text) = parse_text_formula(&cells[start..])
            {
                cells.replace_range(start.., &text);
            }
        })
    }

    /// Whether a well-formed field of several lines looks like rows between two stray quotes: most
    /// lines of its `row` have as many delimiters as the first, and if there are only two, the field
    /// ends like `6"` or a lone `"`.
    fn seems_rows(&self, content: &[u8], row: &[u8]) -> bool {
        let delimiter = self.delimiter.as_bytes();
        let last_line = &row[self.line_end.after_last(row).unwrap_or(0)..];
        let lines = self.line_end.lines(row).chain([last_line]).filter(|line| !line.is_empty());
        let mut counts = lines.map(|line| memchr::memmem::find_iter(line, delimiter).count());
        let Some(first_count @ 1..) = counts.next() else { return false };
        let (mut later_count, mut matching_count) = (0, 0);
        for count in counts {
            later_count += 1;
            matching_count += usize::from(count == first_count);
        }
        let ends_like_value =
            content.last().is_some_and(u8::is_ascii_digit) || content.ends_with(delimiter);
        2 * matching_count > later_count && (later_count > 1 || ends_like_value)
    }
}

const UNCLOSED: &str = "starts with a quote that does not close where the field ends";

/// Marks are mostly one byte, for which a call to `memcmp` would be most of the work.
#[inline]
fn starts_with(bytes: &[u8], mark: &[u8]) -> bool {
    bytes.first() == mark.first() && (mark.len() == 1 || bytes.starts_with(mark))
}
