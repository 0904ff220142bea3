//! Text whose rows end at line ends, split in parallel chunks.
//!
//! A chunk is cut at a line end, on the guess that a row starts there. If the chunk before it
//! turns out to end inside a row, the guess was wrong: its rows are thrown away and it is split
//! again from where that row starts. So the rows never depend on where chunks are cut.

mod cutter;
mod line_end;

use std::sync::Arc;

use cutter::Cutter;
pub(crate) use line_end::LineEnd;
use regather_record::{Batch, RowEntry};

use crate::ReadError;
use crate::decoder::{Context, Decoder, End, Progress, Stretch};
use crate::input::{Text, bad_encoding, into_string};

/// A format that splits lines into rows.
pub(crate) trait Split: Send + Sync {
    /// What a thread reuses from chunk to chunk.
    type Scratch: Default + Send + 'static;

    fn line_end(&self) -> &LineEnd;

    /// How much of `lines` is likely to be whole rows. Any answer after a line end is safe.
    fn whole_rows(&self, lines: &[u8]) -> usize {
        lines.len()
    }

    /// Adds the whole rows of the batch's text, which starts with a row. An error is placed on the
    /// row that `tally` has reached.
    fn split(
        &self,
        batch: &mut Batch,
        scratch: &mut Self::Scratch,
        progress: Progress,
        tally: &mut Tally,
    ) -> Result<(), ReadError>;
}

/// How far a chunk has been split.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) bytes: usize,
    pub(crate) lines: u64,
    pub(crate) rows: u64,
    /// Whether the last row ran into the end of the file.
    pub(crate) is_unterminated: bool,
    /// Whether a quoted field spans lines that look like rows.
    pub(crate) has_swallowed_rows: bool,
    /// The line of the first row with a quote that is still open at the end of the file.
    pub(crate) open_quote_line: Option<u64>,
}

impl Tally {
    /// Counts a row of `lines` lines that ends at byte `end` and has the spans `first..last`.
    #[inline]
    pub(crate) fn row(&mut self, first: usize, last: usize, lines: u64, end: usize) -> RowEntry {
        let line = self.lines + 1;
        (self.bytes, self.lines, self.rows) = (end, self.lines + lines, self.rows + 1);
        RowEntry { first: first as u32, count: (last - first) as u32, line, record: self.rows }
    }
}

/// A chunk on its way through the stages.
#[derive(Default)]
struct Chunk<Scratch> {
    bytes: Vec<u8>,
    /// How much of the batch's text is input. Unescaped cells follow it.
    length: usize,
    tally: Tally,
    /// A fault in the row that `tally` has reached.
    bad_row: Option<ReadError>,
    /// A fault in the line that follows the chunk.
    bad_line: Option<ReadError>,
    scratch: Scratch,
}

/// Decodes `text`, which starts after `skipped_lines` lines, into raw rows.
pub(crate) fn decoder<'a, S: Split + 'a>(
    text: Text<'a>,
    format: S,
    skipped_lines: u64,
    context: &Context,
) -> Decoder<'a> {
    let encoding = text.encoding;
    let format = Arc::new(format);
    let mut cutter = Cutter::new(text.input, Arc::clone(&format), context);
    let done = Tally { lines: skipped_lines, ..Tally::default() };
    let mut joiner = Joiner { format: Arc::clone(&format), done, open: String::new(), tried: 0 };
    Decoder::new(
        move |Stretch { batch, end, scratch, .. }| {
            scratch.with(|chunk: &mut Chunk<S::Scratch>| {
                chunk.bytes = std::mem::take(&mut batch.text).into_bytes();
                let cut = cutter.cut(&mut chunk.bytes);
                *end = (cut != Ok(Progress::More)).then_some(End::Clean);
                chunk.bad_line = cut.err();
            });
        },
        move |Stretch { batch, end, scratch, .. }| {
            scratch.with(|chunk: &mut Chunk<S::Scratch>| {
                batch.clear();
                batch.text =
                    into_string(std::mem::take(&mut chunk.bytes)).unwrap_or_else(|mut good| {
                        good.truncate(format.line_end().after_last(good.as_bytes()).unwrap_or(0));
                        chunk.bad_line = Some(bad_encoding(encoding));
                        good
                    });
                chunk.split(&*format, batch, end.is_some());
            });
        },
        move |Stretch { batch, end, facts, scratch, .. }| {
            scratch.with(|chunk| joiner.join(chunk, batch, end));
            facts.has_swallowed_rows = joiner.done.has_swallowed_rows;
            facts.open_quote_line = joiner.done.open_quote_line;
            facts.has_final_line_end = match end {
                Some(End::Clean) => Some(true),
                Some(End::Unterminated { .. }) => Some(false),
                Some(End::Fault(_)) | None => None,
            };
        },
    )
}

impl<Scratch> Chunk<Scratch> {
    fn split(&mut self, format: &impl Split<Scratch = Scratch>, batch: &mut Batch, is_last: bool) {
        let progress =
            if is_last && self.bad_line.is_none() { Progress::Last } else { Progress::More };
        (self.length, self.tally) = (batch.text.len(), Tally::default());
        self.bad_row = format.split(batch, &mut self.scratch, progress, &mut self.tally).err();
    }
}

/// The most text that is gathered before a row that has not ended is tried again.
const LONGEST_WAIT: usize = 4 << 20;

/// Confirms where each chunk starts, and gives its rows their true numbers.
struct Joiner<S> {
    format: Arc<S>,
    /// The lines and rows before `open`.
    done: Tally,
    /// The start of a row that has not ended yet.
    open: String,
    /// How long `open` was when it was last split.
    tried: usize,
}

impl<S: Split> Joiner<S> {
    fn join(&mut self, chunk: &mut Chunk<S::Scratch>, batch: &mut Batch, end: &mut Option<End>) {
        if !self.open.is_empty() {
            self.open.push_str(&batch.text[..chunk.length]);
            batch.clear();
            // Waiting until the text has grown spares a row of many chunks a try for each.
            let is_early = self.open.len() < self.tried + self.tried.min(LONGEST_WAIT);
            if is_early && end.is_none() && chunk.bad_line.is_none() {
                return;
            }
            std::mem::swap(&mut self.open, &mut batch.text);
            chunk.split(&*self.format, batch, end.is_some());
        }
        for row in &mut batch.rows {
            row.line += self.done.lines;
            row.record += self.done.rows;
        }
        for line in batch.findings.iter_mut().filter_map(|finding| finding.line.as_mut()) {
            *line += self.done.lines;
        }
        self.done.open_quote_line = chunk.tally.open_quote_line.map(|line| line + self.done.lines);
        self.done.lines += chunk.tally.lines;
        self.done.rows += chunk.tally.rows;
        self.done.has_swallowed_rows |= chunk.tally.has_swallowed_rows;
        self.open.push_str(&batch.text[chunk.tally.bytes..chunk.length]);
        self.tried = self.open.len();

        let next_line = self.done.lines + 1;
        if let Some(error) = chunk.bad_row.take() {
            *end = Some(End::Fault(error.at_line(next_line)));
        } else if let Some(error) = chunk.bad_line.take() {
            let open_lines = self.format.line_end().count(self.open.as_bytes());
            *end = Some(End::Fault(error.at_line(next_line + open_lines)));
        } else if let Some(last) = batch.rows.last().filter(|_| chunk.tally.is_unterminated) {
            *end = Some(End::Unterminated { line: last.line });
        }
    }
}
