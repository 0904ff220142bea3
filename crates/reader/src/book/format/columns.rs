//! The default number formats of a sheet's columns.

use super::Format;
use crate::limits::Limits;

/// A format or none for each column from the first, up to `max_columns`.
#[derive(Default)]
pub(in crate::book) struct ColumnFormats(Vec<Option<Format>>);

impl ColumnFormats {
    /// Appends `column_count` columns that have `format`.
    pub(in crate::book) fn push(
        &mut self,
        column_count: usize,
        format: Option<Format>,
        limits: Limits,
    ) {
        let length = self.0.len().saturating_add(column_count).min(limits.columns);
        self.0.resize(length, format);
    }

    /// Appends columns without a format, so that the next has the index `column`.
    pub(in crate::book) fn skip_to(&mut self, column: usize, limits: Limits) {
        self.push(column.saturating_sub(self.0.len()), None, limits);
    }

    pub(in crate::book) fn get(&self, column: usize) -> Option<&Format> {
        self.0.get(column)?.as_ref()
    }
}
