//! Finds the rows for which a statement of many rows would hide a foreign key violation.
//!
//! Foreign keys are checked at the end of a statement, by when a later row may have supplied the
//! parent or replaced the reference. The result would then depend on where statements end.

use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::{DefaultHashBuilder, HashMap};
use regather_record::{Batch, Row};

use super::{Assignment, Step};
use crate::driver::{Dialect, value};

impl Step {
    /// The assignments of a foreign key to the step's own key, in the order of that key. `None`
    /// if it refers to other columns, or the step does not write all of it.
    pub(super) fn find_reference(&self, foreign_key: usize) -> Option<Vec<&Assignment>> {
        let table = &self.relation.table;
        let foreign_key = &table.foreign_keys[foreign_key];
        if foreign_key.columns.len() != self.key.len() {
            return None;
        }
        let find_assignment = |key: &Assignment| {
            let name = &table.columns[key.column].name;
            let mut referenced = foreign_key.referenced.iter();
            let index = referenced.position(|other| other.eq_ignore_ascii_case(name))?;
            self.find_assignment(foreign_key.columns[index])
        };
        self.key.iter().map(find_assignment).collect()
    }

    /// The indexes of the rows that need a statement of their own.
    pub(super) fn find_order_dependent_rows(&self, rows: &Batch) -> Vec<usize> {
        let relation = &self.relation;
        let own_keys = relation.properties.own_foreign_keys.iter();
        let references: Vec<_> = own_keys.filter_map(|&index| self.find_reference(index)).collect();
        // PostgreSQL refuses a statement that writes one key twice.
        let mut replaceable: Vec<&Assignment> = Vec::new();
        if relation.dialect == Dialect::Sqlite && self.updates() {
            let columns = relation.table.foreign_keys.iter().flat_map(|key| &key.columns);
            replaceable.extend(columns.filter_map(|&column| self.find_assignment(column)));
        }
        if references.is_empty() && replaceable.is_empty() {
            return Vec::new();
        }

        let key: Vec<_> = self.key.iter().collect();
        let mut hasher = KeyHasher { step: self, state: Default::default(), text: String::new() };
        let mut later_rows = HashMap::with_capacity(rows.len());
        let mut dependent_rows = Vec::new();
        for index in (0..rows.len()).rev() {
            let row = rows.row(index);
            let refers_forward = references.iter().any(|reference| {
                hasher.hash_key(&row, reference).is_some_and(|hash| later_rows.contains_key(&hash))
            });
            let repeat =
                hasher.hash_key(&row, &key).and_then(|hash| later_rows.insert(hash, index));
            let is_replaced = repeat.is_some_and(|later| {
                let later = rows.row(later);
                replaceable.iter().any(|part| value(&row, part.cell) != value(&later, part.cell))
            });
            if refers_forward || is_replaced {
                dependent_rows.push(index);
            }
        }
        dependent_rows
    }
}

/// Hashes values as the step's key compares them. A collision only costs a statement.
struct KeyHasher<'a> {
    step: &'a Step,
    state: DefaultHashBuilder,
    text: String,
}

impl KeyHasher<'_> {
    /// `None` if one of `parts` is null.
    #[inline]
    fn hash_key(&mut self, row: &Row<'_>, parts: &[&Assignment]) -> Option<u64> {
        let mut hasher = self.state.build_hasher();
        for (key, part) in self.step.key.iter().zip(parts) {
            let column = &self.step.relation.table.columns[key.column];
            self.text.clear();
            column.append_identity(value(row, part.cell)?, &mut self.text);
            self.text.hash(&mut hasher);
        }
        Some(hasher.finish())
    }
}
