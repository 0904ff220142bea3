//! One row of a sheet at a time, and the decoder that gathers such rows into batches.

use std::ops::Range;

use regather_record::text::{column_letters, excerpt};
use regather_record::{Batch, CellKind, Code, Finding, RowEntry, Span};

use crate::ReadError;
use crate::decoder::{Context, Decoder, Progress};
use crate::limits::Limits;

/// A row being filled, in any order of columns.
pub(super) struct Row {
    /// The row numbers, from 1, that have these cells. A file may say that a row repeats.
    pub(super) numbers: Range<u64>,
    text: String,
    spans: Vec<Span>,
    /// The size of its values, each counted once for every cell that has it.
    size: usize,
    /// The columns whose cells hold errors.
    errors: Vec<usize>,
    limits: Limits,
}

impl Row {
    pub(super) fn new(limits: Limits) -> Row {
        let (text, spans, errors) = Default::default();
        Row { numbers: 0..0, text, spans, size: 0, errors, limits }
    }

    pub(super) fn start(&mut self, number: u64) {
        self.numbers = number..number.saturating_add(1);
        self.text.clear();
        self.spans.clear();
        self.errors.clear();
        self.size = 0;
    }

    /// Sets the cells of `columns`. An empty value is not stored, unless it is an `Error`: a
    /// formula without a cached result.
    #[inline]
    pub(super) fn put(
        &mut self,
        columns: Range<usize>,
        value: &str,
        kind: CellKind,
    ) -> Result<(), ReadError> {
        if kind == CellKind::Error && !columns.is_empty() {
            self.errors.push(columns.start);
        } else if value.is_empty() {
            return Ok(());
        }
        self.put_even_blank(columns, value, kind)
    }

    #[inline]
    pub(super) fn put_even_blank(
        &mut self,
        columns: Range<usize>,
        value: &str,
        kind: CellKind,
    ) -> Result<(), ReadError> {
        self.size = self.size.saturating_add(value.len().saturating_mul(columns.len()));
        let checked =
            self.limits.check_columns(columns.end).and(self.limits.check_record(self.size));
        checked.map_err(|error| error.at_line(self.numbers.start))?;
        let span = Span::typed(self.text.len(), self.text.len() + value.len(), kind);
        self.text.push_str(value);
        // Cells one byte apart, as in delimited text, can be copied on as a whole row.
        self.text.push(',');
        if self.spans.len() < columns.end {
            self.spans.resize(columns.end, Span::ABSENT);
        }
        self.spans[columns].fill(span);
        Ok(())
    }

    fn append_to(&self, batch: &mut Batch, number: u64) {
        let (base, first) = (batch.text.len(), batch.spans.len() as u32);
        batch.text.push_str(&self.text);
        batch.spans.extend(self.spans.iter().map(|span| span.shifted(base)));
        batch.rows.push(RowEntry {
            first,
            count: self.spans.len() as u32,
            line: number,
            record: number,
        });
        for &column in &self.errors {
            let Some(value) = self.spans.get(column).map(|span| span.cell(&self.text).joined())
            else {
                continue;
            };
            let cell = format!("{}{number}", column_letters(column));
            let message = if value.is_empty() {
                format!(
                    "cell {cell} has a formula without a cached result; \
                     recalculate and save the workbook in a spreadsheet application"
                )
            } else {
                format!("cell {cell} holds the error {}", excerpt(&value))
            };
            batch.findings.push(Finding::warning(Code::ErrorCell, message).at_line(number));
        }
    }
}

/// Makes a decoder of `next`, which fills a row and says whether there was one. Repeats and spans
/// are a kind of packing, so the rows are held to the limit on unpacking a file of this size.
pub(super) fn decoder(
    mut next: impl FnMut(&mut Row) -> Result<bool, ReadError> + Send + 'static,
    file_size: u64,
    context: &Context,
) -> Decoder<'static> {
    let (limits, batch_size) = (context.limits, context.batch_size);
    let (mut row, mut unpacked) = (Row::new(limits), 0_u64);
    Decoder::sequential(move |batch| {
        while !batch_size.is_reached(batch) {
            if let Some(number) = row.numbers.next().filter(|_| !row.spans.is_empty()) {
                row.append_to(batch, number);
            } else if next(&mut row)? {
                let size = (row.size + row.spans.len()) as u64;
                unpacked = unpacked
                    .saturating_add(size.saturating_mul(row.numbers.end - row.numbers.start));
                limits
                    .check_unpacked(file_size, unpacked)
                    .map_err(|error| error.at_line(row.numbers.start))?;
            } else {
                return Ok(Progress::Last);
            }
        }
        Ok(Progress::More)
    })
}
