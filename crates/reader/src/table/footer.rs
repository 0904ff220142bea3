//! The rows that `first_data_row` and `footer_rows` leave out.

use regather_record::Batch;

use super::holdback::Holdback;
use super::is_blank;
use crate::decoder::Stretch;

/// Buffers the rows that would be the footer if the table ended here.
pub(super) struct Footer {
    row_count: usize,
    holdback: Holdback,
}

impl Footer {
    /// `sample` has the rows that were read in the search for the header.
    pub(super) fn new(row_count: usize, sample: Batch) -> Footer {
        Footer { row_count, holdback: Holdback(sample) }
    }

    /// Leaves in the chunk the rows, from `first_data` on, that are known not to be the footer.
    pub(super) fn trim_rows(&mut self, stretch: &mut Stretch, first_data: u64) {
        let batch = &mut stretch.batch;
        self.holdback.release(batch);
        batch.rows.drain(..batch.rows.partition_point(|row| row.record < first_data));

        let filled = (0..batch.len()).rev().filter(|index| !is_blank(batch, &batch.rows[*index]));
        let Some(start) = filled.take(self.row_count).last() else { return };
        match stretch.end {
            None => self.holdback.buffer_from(batch, start),
            Some(_) => batch.rows.truncate(start),
        }
    }
}
