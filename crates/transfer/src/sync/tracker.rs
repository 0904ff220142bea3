//! Finds the stored rows whose keys an input lacks.

use std::ops::ControlFlow;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use regather_database::{Connection, ConversionOptions, Converted, DatabaseError, KeyForm, Step};
use regather_expr::Scratch;
use regather_record::text::is_rounded_number;
use regather_record::{Batch, Cell, CellKind, Code, Finding, Row};
use regather_source::{RecordIds, SourceError, is_totals_label};

use super::SyncTable;
use super::key_list::KeyList;
use crate::error::Result;
use crate::outputs::Destination;
use crate::pass::KeyHasher;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum KeyStatus {
    /// It is stored, and is missing unless the input has it.
    Candidate,
    /// It is stored with the values of `on_missing.set`.
    MarkedMissing,
    OutOfScope,
    Delivered,
}

/// What became of a row of the input, as far as one table is concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RowOutcome {
    Written,
    Filtered,
    Rejected,
}

/// Compares one input with the rows that its table had before the input was loaded.
pub(crate) struct MissingRowTracker<'a> {
    pub(super) table: &'a SyncTable,
    options: &'a ConversionOptions,
    /// The cell of the input's rows for each column of the key.
    key_cells: Vec<usize>,
    statuses: HashMap<u64, KeyStatus>,
    pub(super) candidate_keys: KeyList,
    pub(super) candidate_digests: Vec<u64>,
    /// The delivered keys that equal no stored one here, although they may in the database.
    unmatched_keys: KeyList,
    /// The indexes in `unmatched_keys` of the rejected rows, in order.
    rejected_key_indexes: Vec<usize>,
    /// The digests of the keys of rejected rows, in lower case. A trigger that normalizes keys
    /// makes a row that is already stored fail as a duplicate.
    rejected_digests: HashSet<u64>,
    /// How many rows were rejected before their keys were known.
    pub(super) unknown_key_count: u64,
    /// Whether the input writes a column of `on_missing.set`, and so can undo it.
    resets_marks: bool,
    /// The delivered keys whose rows keep the values of `on_missing.set`, with their lines.
    pub(super) marked_rows: Vec<(String, u64)>,
    /// The parts of stored keys that a reader could take for the label of a totals row.
    totals_labels: Vec<String>,
    /// The key of the current row.
    key: Vec<String>,
    hasher: KeyHasher,
}

impl<'a> MissingRowTracker<'a> {
    /// Reads the stored keys. `step` writes the table, and has a cell for each column of its key.
    pub(crate) fn start(
        table: &'a SyncTable,
        step: &Step,
        options: &'a ConversionOptions,
        destination: &mut Destination,
    ) -> Result<MissingRowTracker<'a>> {
        let key_columns = &table.relation.table().key;
        let find_cell = |&column: &usize| {
            Some(step.key.iter().find(|assignment| assignment.column == column)?.source)
        };
        let is_set = |column: usize| table.set_values.iter().any(|set| set.column == column);
        let mut tracker = MissingRowTracker {
            table,
            options,
            key_cells: key_columns.iter().filter_map(find_cell).collect(),
            statuses: HashMap::new(),
            candidate_keys: KeyList::new(key_columns.len()),
            candidate_digests: Vec::new(),
            unmatched_keys: KeyList::new(key_columns.len()),
            rejected_key_indexes: Vec::new(),
            rejected_digests: HashSet::new(),
            unknown_key_count: 0,
            resets_marks: step.values.iter().any(|assignment| is_set(assignment.column)),
            marked_rows: Vec::new(),
            totals_labels: Vec::new(),
            key: vec![String::new(); key_columns.len()],
            hasher: KeyHasher::default(),
        };
        let mut scratch = Scratch::default();
        let mut outcome = Ok(());
        destination.with(|connection| {
            connection.scan(&table.relation, &table.scanned_columns, |batch| {
                outcome = tracker.add_stored_rows(batch, &mut scratch);
                if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })
        })?;
        outcome?;
        Ok(tracker)
    }

    fn add_stored_rows(&mut self, batch: &Batch, scratch: &mut Scratch) -> Result<(), SourceError> {
        let mut buffer = String::new();
        for row in batch.iter() {
            // SQLite allows null in a key. No input can name such a row, so it is left alone.
            if !self.read_stored_key(row) {
                continue;
            }
            let is_in_scope = self.table.is_in_scope(row, scratch).map_err(|error| {
                let key = self.key.join(", ");
                let message = format!("`scope` fails on the stored row `{key}`: {error}");
                Finding::error(Code::ExpressionError, message).about(key)
            })?;
            let parts = self.key.iter().map(String::as_str);
            let digest = self.table.compute_stored_key_digest(parts, &mut self.hasher);
            let status = if !is_in_scope {
                KeyStatus::OutOfScope
            } else if self.table.is_marked_missing(row, &mut buffer) {
                KeyStatus::MarkedMissing
            } else {
                self.candidate_keys.push(&self.key);
                self.candidate_digests.push(digest);
                KeyStatus::Candidate
            };
            self.statuses.insert(digest, status);
            for part in self.key.iter().filter(|part| is_totals_label(part)) {
                if !self.totals_labels.contains(part) {
                    self.totals_labels.push(part.clone());
                }
            }
        }
        Ok(())
    }

    /// Returns whether no part of the key is null.
    fn read_stored_key(&mut self, row: Row<'_>) -> bool {
        for (part, cell) in self.key.iter_mut().zip(row.cells()) {
            let Cell::Text(text) = cell else { return false };
            text.clone_into(part);
        }
        true
    }

    /// Returns whether each part of the key is a valid value of its column.
    fn convert_delivered_key(&mut self, row: Row<'_>) -> bool {
        let columns = self.key_cells.iter().zip(&self.table.key_converters);
        for (part, (&cell, converter)) in self.key.iter_mut().zip(columns) {
            let Cell::Text(text) = row.cell(cell) else { return false };
            let kind = row.kind(cell);
            if kind == CellKind::Error || kind == CellKind::Text && is_rounded_number(text) {
                return false;
            }
            part.clear();
            match converter.convert(text, kind, self.options, part) {
                Ok(Converted::Unchanged) => part.push_str(text),
                Ok(_) => {}
                Err(_) => return false,
            }
        }
        true
    }

    fn compute_key_digest(&mut self) -> u64 {
        let parts = self.key.iter().map(String::as_str);
        self.hasher.compute_key_digest(self.table.key_converters.iter().zip(parts))
    }

    fn compute_lowercase_digest(&mut self, key: &[impl AsRef<str>]) -> u64 {
        let parts = Vec::from_iter(key.iter().map(|part| part.as_ref().to_lowercase()));
        self.table.compute_stored_key_digest(parts.iter().map(String::as_str), &mut self.hasher)
    }

    /// Notes a row of the input, whose fields have been computed.
    pub(crate) fn add_delivered_row(&mut self, row: Row<'_>, outcome: RowOutcome) {
        if !self.convert_delivered_key(row) {
            // A filtered row without a valid key, such as a subtotal, stands for no stored row.
            self.unknown_key_count += u64::from(outcome == RowOutcome::Rejected);
            return;
        }
        let digest = self.compute_key_digest();
        match self.statuses.insert(digest, KeyStatus::Delivered) {
            None => {
                self.unmatched_keys.push(&self.key);
                if outcome == RowOutcome::Rejected {
                    self.rejected_key_indexes.push(self.unmatched_keys.len() - 1);
                    let digest = self.compute_lowercase_digest(&self.key.clone());
                    self.rejected_digests.insert(digest);
                }
            }
            Some(KeyStatus::MarkedMissing)
                if outcome == RowOutcome::Written && !self.resets_marks =>
            {
                self.marked_rows.push((self.key.join(", "), row.line));
            }
            Some(_) => {}
        }
    }

    /// Makes a reader take a last row such as `Total,12` as data if the table has that key.
    pub(crate) fn protect_stored_keys(&self, record_ids: &mut RecordIds) {
        if self.totals_labels.is_empty() {
            return;
        }
        let labels = self.totals_labels.clone();
        record_ids.is_stored = Some(Arc::new(move |row: Row<'_>, _: Option<&str>| {
            let is_stored =
                |value: &str| labels.iter().any(|label| label.eq_ignore_ascii_case(value.trim()));
            row.cells().flat_map(|cell| cell.values()).any(is_stored)
        }));
    }

    /// Notes rows that were rejected before their cells were known.
    pub(crate) fn add_unreadable_rows(&mut self, row_count: u64) {
        self.unknown_key_count += row_count;
    }

    pub(crate) fn get_outlet(&self) -> usize {
        self.table.outlet
    }

    pub(super) fn is_delivered(&self, digest: u64) -> bool {
        self.statuses.get(&digest) == Some(&KeyStatus::Delivered)
    }

    /// Returns the indexes in `candidate_keys` of the rows that the input lacks.
    pub(super) fn find_missing_rows(
        &mut self,
        connection: &mut Connection,
    ) -> Result<Vec<usize>, DatabaseError> {
        if self.candidate_digests.iter().all(|&digest| self.is_delivered(digest)) {
            return Ok(Vec::new());
        }
        // The database has the last word on equality, as under a collation or an extension's type.
        let unmatched = (0..self.unmatched_keys.len()).map(|index| self.unmatched_keys.get(index));
        let found = connection.find_keys(
            &self.table.relation,
            &Vec::from_iter(unmatched),
            KeyForm::Converted,
        )?;
        // Only the database can tell that a key of a type such as `inet` or `ltree` is invalid.
        for (index, _) in &found.rejections {
            self.unknown_key_count +=
                u64::from(self.rejected_key_indexes.binary_search(index).is_ok());
        }
        for key in found.keys {
            let parts = key.iter().flatten().map(String::as_str);
            let digest = self.table.compute_stored_key_digest(parts, &mut self.hasher);
            self.statuses.insert(digest, KeyStatus::Delivered);
        }
        let mut missing = Vec::new();
        for index in 0..self.candidate_digests.len() {
            if self.is_delivered(self.candidate_digests[index]) {
                continue;
            }
            let key = Vec::from_iter(self.candidate_keys.get(index).into_iter().map(str::to_owned));
            let digest = self.compute_lowercase_digest(&key);
            if !self.rejected_digests.contains(&digest) {
                missing.push(index);
            }
        }
        Ok(missing)
    }
}
