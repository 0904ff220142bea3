//! Rows that are buffered until later rows show what they are.

use regather_record::{Batch, Finding};

use super::{append, copy_rows};

/// The last rows of earlier batches, with their findings.
#[derive(Default)]
pub(super) struct Holdback(pub(super) Batch);

impl Holdback {
    /// Moves the buffered rows to the start of `batch`.
    pub(super) fn release(&mut self, batch: &mut Batch) {
        append(&mut self.0, batch);
        std::mem::swap(&mut self.0, batch);
    }

    /// Moves the rows of `batch` from `start` on into the buffer.
    pub(super) fn buffer_from(&mut self, batch: &mut Batch, start: usize) {
        let Some(line) = batch.rows.get(start).map(|row| row.line) else { return };
        copy_rows(batch, &batch.rows[start..], &mut self.0);
        let is_later = |finding: &mut Finding| finding.line >= Some(line);
        self.0.findings.extend(batch.findings.extract_if(.., is_later));
        batch.rows.truncate(start);
    }
}
