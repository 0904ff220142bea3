//! The first lines of a file, split in a trial dialect.

use std::io;

use hashbrown::HashSet;
use regather_record::{Batch, Code, text};

use super::sniff::CANDIDATES;
use super::{Dialect, Splitting};
use crate::decoder::{Context, Progress};
use crate::input::Input;
use crate::lines::{LineEnd, Tally};
use crate::table::is_decoration;

const SAMPLE_ROWS: usize = 50;

/// A row that is neither blank nor a ruled line.
#[derive(Default)]
pub(super) struct SampleRow {
    pub(super) line: u64,
    /// The row as written.
    pub(super) text: String,
    pub(super) cells: Vec<String>,
    /// `usize::MAX`, with no `cells`, for a row that exceeds a limit.
    pub(super) field_count: usize,
    pub(super) quoted_count: usize,
    pub(super) has_bad_quote: bool,
    /// Whether an unquoted field has `\"`.
    pub(super) has_unquoted_escape: bool,
}

impl SampleRow {
    /// Counts the `names` that are among the cells.
    pub(super) fn count_names(&self, names: &[String]) -> usize {
        let keys: HashSet<_> = self.cells.iter().map(|cell| text::name_key(cell)).collect();
        names.iter().filter(|name| keys.contains(&text::name_key(name))).count()
    }
}

/// Peeks at the first lines: more bytes of them when they are long.
pub(super) fn read_sample(input: &mut Input, context: &Context) -> io::Result<String> {
    let line_end = LineEnd::new(&context.settings);
    let mut size = 8 << 10;
    loop {
        let head = input.peek(size)?;
        if head.len() < size {
            return Ok(String::from_utf8_lossy(head).into_owned());
        }
        if size >= 512 << 10 || line_end.count(head) >= SAMPLE_ROWS as u64 / 2 {
            let lines = line_end.after_last(head).unwrap_or(size);
            return Ok(String::from_utf8_lossy(&head[..lines]).into_owned());
        }
        size *= 4;
    }
}

/// Splits the first rows of `sample`, taking malformed quotes as text.
pub(super) fn split_sample(sample: &str, dialect: &Dialect) -> Vec<SampleRow> {
    let dialect = Dialect { is_strict: false, ..dialect.clone() };
    let mut batch = Batch { text: sample.to_owned(), ..Batch::default() };
    let mut tally = Tally::default();
    let mut unescaped = String::new();
    let mut out = Splitting::new(&mut batch, Progress::Last, &mut tally, &mut unescaped);
    let mut rows = Vec::new();
    while rows.len() < SAMPLE_ROWS {
        let Tally { bytes: start, lines, .. } = *out.tally;
        out.spans.clear();
        out.findings.clear();
        match dialect.split_row(&mut out) {
            Ok(true) => {}
            // The real reading must meet the same limit, and report it.
            Err(error) if error.code() == Code::LimitExceeded => {
                rows.push(SampleRow { field_count: usize::MAX, ..SampleRow::default() });
                break;
            }
            _ => break,
        }
        let mut row = SampleRow {
            line: lines + 1,
            text: sample[start..out.tally.bytes].to_owned(),
            field_count: out.spans.len(),
            has_bad_quote: !out.findings.is_empty(),
            ..SampleRow::default()
        };
        for span in out.spans.iter() {
            let cell = out.get_cell(*span);
            let before =
                sample.get(..span.bounds().start).filter(|_| span.bounds().end <= sample.len());
            let is_quoted = dialect.quote.as_ref().is_some_and(|quote| {
                before.map_or_else(|| cell.contains(quote), |before| before.ends_with(quote))
            });
            row.quoted_count += usize::from(is_quoted);
            row.has_unquoted_escape |= !is_quoted && cell.contains("\\\"");
            row.cells.push(cell.to_owned());
        }
        let parts = row.text.split([',', ';', '\t']).filter(|part| !part.trim().is_empty());
        if !row.text.trim().is_empty() && !is_decoration(parts) {
            rows.push(row);
        }
    }
    rows
}

/// Replaces the delimiters and line ends inside quoted fields, so that no candidate splits them.
/// A field counts as quoted between any two candidates, as the real one is not known yet.
pub(super) fn mask_quoted_fields(sample: &str, context: &Context) -> String {
    let Some(quote) = context.settings.text_quote.as_deref().unwrap_or("\"").chars().next() else {
        return sample.to_owned();
    };
    let is_separator = |character: char| {
        matches!(character, '\r' | '\n')
            || CANDIDATES.iter().any(|text| text.starts_with(character))
    };
    let mut masked = String::with_capacity(sample.len());
    let mut rest = sample;
    while let Some((before, after)) = rest.split_once(quote) {
        masked.push_str(before);
        // Trimming `masked` is linear in total, as a quote ends each run of spaces.
        let is_at_start = masked.trim_end_matches(' ').chars().next_back().is_none_or(is_separator);
        masked.push(quote);
        rest = after;
        if is_at_start && let Some(length) = find_closing_quote(after, quote) {
            let (content, after) = after.split_at(length);
            if after.trim_start_matches(' ').chars().next().is_none_or(is_separator) {
                let mask = |character| {
                    if character != quote && is_separator(character) { 'x' } else { character }
                };
                masked.extend(content.chars().map(mask));
                rest = after;
            }
        }
    }
    masked + rest
}

/// The offset after the first `quote` that is not doubled.
fn find_closing_quote(text: &str, quote: char) -> Option<usize> {
    let mut offset = 0;
    loop {
        offset += text[offset..].find(quote)? + quote.len_utf8();
        if !text[offset..].starts_with(quote) {
            return Some(offset);
        }
        offset += quote.len_utf8();
    }
}
