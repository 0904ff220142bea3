//! Marks a number such as `1.250` as ambiguous where other cells of its column have decimal commas.
//!
//! The mark is part of the stored record, so that a re-issue which adds or removes the commas
//! changes the record, as a first load of the same file would.

use std::collections::BTreeSet;

use bumpalo::Bump;
use regather_record::pattern::{starts_with_ambiguous_number, starts_with_decimal_comma};
use regather_record::{Batch, Cell, CellKind};

use crate::record::{Body, Record};

/// How many rows of a file show which columns have decimal commas.
const SAMPLE_ROW_COUNT: u64 = 1_000;

/// The positions of the columns of one file in which text has decimal commas.
#[derive(Clone, Debug, Default)]
pub(super) struct DecimalCommaColumns(BTreeSet<usize>);

impl DecimalCommaColumns {
    /// The columns that the rows of `batch` show, as far as they are among the file's first rows.
    pub(super) fn from_batch(batch: &Batch) -> DecimalCommaColumns {
        let mut columns = DecimalCommaColumns::default();
        for row in batch.iter().take_while(|row| row.record <= SAMPLE_ROW_COUNT) {
            columns.add_row(row.record, row.typed_cells());
        }
        columns
    }

    /// Adds the columns that a row shows, if its `ordinal` is among the first of its file.
    #[inline]
    pub(super) fn add_row<'a>(
        &mut self,
        ordinal: u64,
        cells: impl Iterator<Item = (Cell<'a>, CellKind)>,
    ) {
        if ordinal > SAMPLE_ROW_COUNT {
            return;
        }
        for (position, cell) in cells.enumerate() {
            if matches!(cell, (Cell::Text(text), CellKind::Text) if starts_with_decimal_comma(text))
            {
                self.0.insert(position);
            }
        }
    }

    pub(super) fn contains(&self, position: usize) -> bool {
        self.0.contains(&position)
    }

    pub(super) fn merge(&mut self, other: DecimalCommaColumns) {
        self.0.extend(other.0);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns `record`, with the kind `AmbiguousNumber` in each cell that needs it.
    pub(super) fn mark_ambiguous_cells<'a>(
        &self,
        record: Record<'a>,
        arena: &'a Bump,
    ) -> Record<'a> {
        let body = record.body();
        let is_ambiguous = |position: usize| starts_with_ambiguous_number(body.bytes_of(position));
        if !self.0.iter().any(|position| is_ambiguous(*position)) {
            return record;
        }
        let cells = body.typed_cells().enumerate().map(|(position, cell)| match cell {
            (Cell::Text(text), CellKind::Text)
                if self.0.contains(&position) && starts_with_ambiguous_number(text.as_bytes()) =>
            {
                (Cell::Text(text), CellKind::AmbiguousNumber)
            }
            other => other,
        });
        record.head().into_record(arena, &mut Vec::new(), |out| Body::write(cells, out))
    }
}
