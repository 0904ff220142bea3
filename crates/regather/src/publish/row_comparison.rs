//! Comparing the rows of the reporting tables with the objects of a run.

use std::hash::{BuildHasher, RandomState};
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};

use hashbrown::HashSet;
use regather_database::Connection;
use regather_record::{Batch, BoxError};
use regather_rules::Snapshot;

use super::tables::{Edits, EditsSink};

/// Whether `snapshot` gives every row of the tables, down to each value's file and line. It keeps
/// eight bytes for each row in memory.
pub(super) fn contains_all_rows(
    snapshot: &Snapshot,
    connection: &mut Connection,
) -> Result<bool, BoxError> {
    let hasher = RandomState::new();
    let mut unmatched = HashSet::new();
    for (table, layout) in Edits::new().added_rows() {
        let Some(relation) = connection.relation(table)? else { continue };
        let find_column =
            |name: &String| relation.table().columns.iter().position(|column| column.name == *name);
        let columns: Option<Vec<_>> = layout.columns.names().iter().map(find_column).collect();
        let Some(columns) = columns else { return Ok(false) };
        connection.scan(&relation, &columns, |rows| {
            unmatched.extend(hash_rows(&hasher, table, rows));
            ControlFlow::Continue(())
        })?;
    }
    let unmatched = Mutex::new(unmatched);
    let remove_matches = EditsSink(|edits: &mut Edits| {
        let mut unmatched = unmatched.lock().unwrap_or_else(PoisonError::into_inner);
        for (table, rows) in edits.added_rows() {
            for hash in hash_rows(&hasher, table, rows) {
                unmatched.remove(&hash);
            }
        }
        *edits = Edits::new();
        Ok(())
    });
    snapshot.scan(None, &remove_matches)?;
    Ok(unmatched.into_inner().unwrap_or_else(PoisonError::into_inner).is_empty())
}

fn hash_rows(hasher: &RandomState, table: &str, rows: &Batch) -> impl Iterator<Item = u64> {
    rows.iter().map(move |row| {
        let cells: Vec<_> = row.cells().map(|cell| cell.joined()).collect();
        hasher.hash_one((table, cells))
    })
}
