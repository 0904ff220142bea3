//! Translates a job's ID columns, which a query may have renamed, for the reader.

use std::sync::Arc;

use regather_reader::{RecordIds, StoredIdTest};
use regather_record::{Batch, Row};

use super::Selection;
use super::projection::{Layout, Projection};

impl Selection {
    /// Returns `ids` in terms of the input's own columns.
    pub(crate) fn translate_record_ids(&self, ids: &RecordIds) -> RecordIds {
        RecordIds {
            columns: ids.columns.iter().map(|name| self.source_of(name).to_owned()).collect(),
            has_alternatives: ids.has_alternatives,
            is_stored: ids.is_stored.clone().map(|test| self.project_before(test)),
        }
    }

    fn project_before(&self, test: StoredIdTest) -> StoredIdTest {
        if self.items.is_empty() {
            return test;
        }
        let items = self.items.clone();
        Arc::new(move |row: Row<'_>, sheet: Option<&str>| {
            let mut batch = Batch::new(row.columns.clone());
            batch.push_typed_row(row.line, row.record, row.typed_cells());
            Projection::new(&items, Some(row.columns)).apply(&mut batch, &mut Layout::default());
            test(batch.row(0), sheet)
        })
    }
}
