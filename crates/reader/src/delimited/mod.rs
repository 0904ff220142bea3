//! Delimited text.
//!
//! `general` reads every dialect and defines what a row is. `vector` reads the ordinary rows of
//! ordinary dialects several times faster, and hands it any row that it is unsure of.

mod diagnose;
mod dialect;
mod formula;
mod general;
mod marks;
mod sample;
mod sniff;
mod vector;

use dialect::Dialect;
use regather_record::{Batch, Finding, RowEntry, Span};
use vector::Vector;

use crate::decoder::{Context, Progress};
use crate::input::Text;
use crate::lines::{self, LineEnd, Split, Tally};
use crate::table::{Grid, Layout, Table};
use crate::{ContentType, ReadError};

/// Opens delimited text. `is_tsv_by_name` breaks the tie for a file that shows no delimiter.
pub(crate) fn open<'a>(
    mut text: Text<'a>,
    is_tsv_by_name: bool,
    context: &Context,
) -> Result<Table<'a>, ReadError> {
    let hint = sniff::take_hint(&mut text.input)?;
    let skipped_lines = hint.is_some().into();
    let given = context.settings.text_delimiter.as_deref().map(crate::settings::unspell);
    let is_tsv =
        matches!(context.settings.content_type, Some(ContentType::Tsv | ContentType::TsvRelaxed));
    let sample = sample::read_sample(&mut text.input, context)?;
    let delimiter = given.or(hint.as_deref()).or(is_tsv.then_some("\t"));
    let delimiter =
        delimiter.unwrap_or_else(|| sniff::detect_delimiter(&sample, is_tsv_by_name, context));
    let mut dialect = Dialect::new(delimiter, context);
    let has_single_quotes =
        context.settings.text_quote.is_none() && sniff::has_single_quotes(&sample, &dialect);
    if has_single_quotes {
        dialect.quote = Some("'".to_owned());
    }
    let mut warnings = diagnose::diagnose_dialect(&sample, &dialect, context);
    for line in warnings.iter_mut().filter_map(|warning| warning.line.as_mut()) {
        *line += skipped_lines;
    }

    let decoder = lines::decoder(text, dialect, skipped_lines, context);
    let decoder = decoder.then(move |stretch| {
        let last_line = stretch.batch.rows.last().map(|row| row.line);
        let is_due = |warning: &mut Finding| warning.line <= last_line;
        stretch.batch.findings.extend(warnings.extract_if(.., is_due));
    });
    let grid = Grid { decoder, layout: Layout::Ragged, merges: Vec::new() };
    let relaxed = if delimiter == "\t" { ContentType::TsvRelaxed } else { ContentType::CsvRelaxed };
    let mut table =
        Table::from_grid(grid, context)?.of_type(context.settings.content_type.unwrap_or(relaxed));
    table.found.text_delimiter = Some(delimiter.to_owned());
    table.found.text_quote = has_single_quotes.then(|| "'".to_owned());
    Ok(table)
}

/// What a thread reuses.
#[derive(Default)]
struct Scratch {
    unescaped: String,
    unquoter: Option<vector::Unquoter>,
}

/// A chunk's text, and where its rows go.
struct Splitting<'b> {
    text: &'b str,
    progress: Progress,
    spans: &'b mut Vec<Span>,
    rows: &'b mut Vec<RowEntry>,
    findings: &'b mut Vec<Finding>,
    tally: &'b mut Tally,
    /// The cells that differ from their bytes. They will be put after `text`.
    unescaped: &'b mut String,
}

impl<'b> Splitting<'b> {
    fn new(
        batch: &'b mut Batch,
        progress: Progress,
        tally: &'b mut Tally,
        unescaped: &'b mut String,
    ) -> Self {
        let Batch { text, spans, rows, findings, .. } = batch;
        unescaped.clear();
        Splitting { text, progress, spans, rows, findings, tally, unescaped }
    }

    /// The text of a cell, which may be among the unescaped ones.
    fn get_cell(&self, span: Span) -> &str {
        let bounds = span.bounds();
        match bounds.start.checked_sub(self.text.len()) {
            Some(start) => &self.unescaped[start..start + bounds.len()],
            None => &self.text[bounds],
        }
    }

    /// The span of the cell that `write` appends.
    fn rewritten(&mut self, write: impl FnOnce(&mut String)) -> Span {
        let start = self.unescaped.len();
        write(self.unescaped);
        Span::text(self.text.len() + start, self.text.len() + self.unescaped.len())
    }
}

impl Split for Dialect {
    type Scratch = Scratch;

    fn line_end(&self) -> &LineEnd {
        &self.line_end
    }

    /// Steps back over lines on which a quoted field seems to be open.
    fn whole_rows(&self, lines: &[u8]) -> usize {
        const NEAR: usize = 4 << 10;
        let Some(&[quote]) = self.quote.as_deref().map(str::as_bytes) else { return lines.len() };
        let (floor, mut end) = (lines.len().saturating_sub(NEAR), lines.len());
        while let Some(last) = memchr::memrchr(quote, &lines[floor..end]).map(|at| floor + at) {
            let before = &lines[floor..last];
            let opens = before.ends_with(self.delimiter.as_bytes()) || before.ends_with(b"\n");
            match self.line_end.after_last(before).filter(|_| opens) {
                Some(line) => end = floor + line,
                None => break,
            }
        }
        end
    }

    fn split(
        &self,
        batch: &mut Batch,
        scratch: &mut Scratch,
        progress: Progress,
        tally: &mut Tally,
    ) -> Result<(), ReadError> {
        let vector = Vector::new(self, &batch.text);
        let mut out = Splitting::new(batch, progress, tally, &mut scratch.unescaped);
        let outcome = loop {
            if let Some(vector) = &vector {
                vector.split(&mut out, &mut scratch.unquoter);
            }
            match self.split_row(&mut out) {
                Ok(true) => {}
                ended => break ended.map(drop),
            }
        };
        batch.text.push_str(&scratch.unescaped);
        outcome
    }
}
