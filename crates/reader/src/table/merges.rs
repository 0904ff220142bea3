//! Merged ranges, filled in as the rows stream by.

use std::ops::RangeInclusive;

use regather_record::{Batch, Cell, CellKind, Span};

use super::{is_blank, spans_of, text_of};
use crate::limits::Limits;
use crate::{ReadError, ReadSettings};

/// A merged range, whose value is in its first cell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Merge {
    /// Row numbers, from 1.
    pub(crate) rows: RangeInclusive<u64>,
    /// Column positions, from 0.
    pub(crate) columns: RangeInclusive<usize>,
}

/// Whether merged ranges change the result. A format may skip the search for them otherwise.
pub(crate) fn needs_merges(settings: &ReadSettings) -> bool {
    settings.fill_merged == Some(true)
        || settings.header_row.is_some_and(|rows| rows.first < rows.last)
}

/// Gives each cell of a merged range its value.
#[derive(Debug)]
pub(super) struct Filler {
    /// Ranges that have not begun, the earliest last.
    waiting: Vec<Merge>,
    /// Ranges that have, from left to right.
    open: Vec<Open>,
    limits: Limits,
}

#[derive(Debug)]
struct Open {
    merge: Merge,
    value: String,
    /// Where the current batch holds the value.
    span: Span,
}

impl Filler {
    pub(super) fn new(mut merges: Vec<Merge>, limits: Limits) -> Filler {
        merges.retain(|merge| !merge.rows.is_empty() && !merge.columns.is_empty());
        merges.sort_by_key(|merge| std::cmp::Reverse(*merge.rows.start()));
        Filler { waiting: merges, open: Vec::new(), limits }
    }

    /// Fills the first `count` rows of a batch, which follow those of the last call. An error
    /// drops the rows from the one at fault.
    pub(super) fn fill(&mut self, batch: &mut Batch, count: usize) -> Result<(), ReadError> {
        for open in &mut self.open {
            open.span = batch.hold(Cell::Text(&open.value)).with_kind(open.span.kind());
        }
        for index in 0..count {
            if is_blank(batch, &batch.rows[index]) {
                continue;
            }
            self.move_to(batch, index);
            if let Err(error) = self.fill_row(batch, index) {
                let line = batch.rows[index].line;
                batch.rows.truncate(index);
                return Err(error.at_line(line));
            }
        }
        Ok(())
    }

    fn move_to(&mut self, batch: &Batch, index: usize) {
        let row = &batch.rows[index];
        self.open.retain(|open| open.merge.rows.contains(&row.record));
        let before = self.open.len();
        while let Some(merge) = self.waiting.pop_if(|merge| *merge.rows.start() <= row.record) {
            let first = spans_of(batch, row).get(*merge.columns.start());
            if let Some(&span) = first.filter(|_| *merge.rows.start() == row.record) {
                self.open.push(Open { merge, value: text_of(span, &batch.text).to_owned(), span });
            }
        }
        if self.open.len() > before {
            // Ranges that overlap are damage, and would make each row cost more than its width.
            self.open.retain(|open| !open.value.is_empty() || open.span.kind() == CellKind::Error);
            self.open.sort_by_key(|open| *open.merge.columns.start());
            self.open.dedup_by(|next, kept| next.merge.columns.start() <= kept.merge.columns.end());
        }
    }

    fn fill_row(&self, batch: &mut Batch, index: usize) -> Result<(), ReadError> {
        let Some(last) = self.open.last() else { return Ok(()) };
        let width = last.merge.columns.end().saturating_add(1);
        self.limits.check_columns(width)?;
        let bytes =
            |open: &Open| open.value.len().saturating_mul(open.merge.columns.clone().count());
        self.limits.check_record(self.open.iter().map(bytes).fold(0, usize::saturating_add))?;
        let row = &mut batch.rows[index];
        super::widths::pad(row, &mut batch.spans, width);
        for open in &self.open {
            batch.spans[row.first as usize..][open.merge.columns.clone()].fill(open.span);
        }
        Ok(())
    }
}
