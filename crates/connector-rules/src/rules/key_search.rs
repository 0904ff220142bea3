//! The search of LOOKUP VALUE on import: by a label, narrowed by the key parts that a row gives.

use regather_record::table::Table;
use regather_record::{BoxError, Cell};
use smallvec::SmallVec;

use super::look_up::describe_mismatch;
use crate::validating::Search;
use crate::{MemoryTable, Record, Setup};

/// A column of the validating table and a field, by position.
type ColumnAndField = (usize, usize);

pub(super) struct KeySearch {
    label: ColumnAndField,
    /// The column of the key that replaces the label.
    key_column: usize,
    /// The key's other columns.
    parts: Vec<ColumnAndField>,
    by_label: Search,
    /// By the label and all of `parts`, if there are several.
    by_all_parts: Option<Search>,
    /// By the label and one of `parts` each. An index for every subset would grow exponentially.
    by_each_part: Vec<Search>,
}

impl KeySearch {
    pub(super) fn prepare(
        setup: &mut Setup<'_>,
        table: &Table,
        label: ColumnAndField,
        key_column: usize,
        parts: Vec<ColumnAndField>,
    ) -> KeySearch {
        let mut search = |parts: &[ColumnAndField]| {
            setup.search(table, &[&[label], parts].concat(), &[key_column])
        };
        KeySearch {
            label,
            key_column,
            by_label: search(&[]),
            by_all_parts: (parts.len() > 1).then(|| search(&parts)),
            by_each_part: parts.chunks(1).map(search).collect(),
            parts,
        }
    }

    /// Replaces the label by the key of the only matching row, and fills the parts that are null.
    #[inline]
    pub(super) fn resolve_label(&self, record: &mut Record<'_>) -> Result<(), BoxError> {
        let mut intersection = Vec::new();
        let (table, rows) = self.find_rows(record, &mut intersection);
        let &[row] = rows else {
            let is_given = |(_, field): &&ColumnAndField| record.get(*field).is_some();
            let mut criteria = vec![self.label];
            criteria.extend(self.parts.iter().filter(is_given));
            return Err(describe_mismatch(table.shape(), &criteria, rows.len(), record).into());
        };
        let copy_value = |record: &mut Record<'_>, (column, field): ColumnAndField| {
            record.set_typed(field, table.value(row, column), table.get_kind(row, column));
        };
        for &(column, field) in &self.parts {
            if record.get(field).is_some() {
                continue;
            }
            if is_omitted_by_rule(record, field) {
                let label = record.program.fields[field].label();
                return Err(format!("another rule dropped `{label}`, a part of the key").into());
            }
            copy_value(record, (column, field));
        }
        copy_value(record, (self.key_column, self.label.1));
        Ok(())
    }

    #[inline]
    fn find_rows<'table: 'rows, 'rows>(
        &self,
        record: &mut Record<'table>,
        intersection: &'rows mut Vec<u32>,
    ) -> (&'table MemoryTable, &'rows [u32]) {
        if let Some(search) = &self.by_all_parts
            && self.parts.iter().all(|&(_, field)| record.get(field).is_some())
        {
            return search.run_in_any_form(record);
        }
        let mut matches: SmallVec<(&MemoryTable, &[u32]), 4> = SmallVec::new();
        for (&(_, field), search) in self.parts.iter().zip(&self.by_each_part) {
            if record.get(field).is_some() {
                matches.push(search.run_in_any_form(record));
            }
        }
        matches.sort_by_key(|(_, rows)| rows.len());
        match &matches[..] {
            [] => self.by_label.run_in_any_form(record),
            &[only] => only,
            [(table, candidates), others @ ..] => {
                let is_common = |row: &&u32| others.iter().all(|(_, rows)| rows.contains(row));
                intersection.extend(candidates.iter().filter(is_common));
                (table, intersection)
            }
        }
    }
}

/// Whether a null field had a value that a rule such as VALIDATE - SKIP dropped.
fn is_omitted_by_rule(record: &Record<'_>, field: usize) -> bool {
    let source = record.program.fields[field].source.as_ref();
    record.state.omitted[field] && source.is_none_or(|name| record.source.get(name) != Cell::Absent)
}
