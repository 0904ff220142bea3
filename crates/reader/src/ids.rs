//! What the caller tells the reader about the IDs of its records.

use std::fmt;
use std::sync::Arc;

use regather_record::Row;

/// Tests whether the caller has stored a record with the ID of a row, which is on the named sheet.
pub type StoredIdTest = Arc<dyn Fn(Row<'_>, Option<&str>) -> bool + Send + Sync>;

/// How the caller identifies records. The reader uses it to tell a row of totals from a record, and
/// to find the sheets that hold records.
#[derive(Clone, Default)]
pub struct RecordIds {
    /// The columns that make up an ID.
    pub columns: Vec<String>,
    /// Whether any one of `columns` is enough to make an ID.
    pub has_alternatives: bool,
    /// Is called only for a last row that looks like totals, which is data if this returns `true`.
    pub is_stored: Option<StoredIdTest>,
}

impl RecordIds {
    /// Whether a table that has `column_count` of the ID columns can identify its rows.
    pub(crate) fn are_complete(&self, column_count: usize) -> bool {
        column_count == self.columns.len() || (self.has_alternatives && column_count > 0)
    }
}

impl fmt::Debug for RecordIds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RecordIds").field("columns", &self.columns).finish_non_exhaustive()
    }
}
