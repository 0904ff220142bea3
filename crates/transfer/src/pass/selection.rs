//! The rows that a pass withholds from some outputs, and a record of the rows that they took.

use std::ops::Range;

use regather_record::{Batch, Finding, RowCounts, Severity};

use crate::row_set::RowSet;

/// Which rows of an input go to which outputs. The default withholds nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct RowSelection {
    /// The index of an output, and the rows that it must not take.
    pub(crate) withheld: Vec<(usize, RowSet)>,
    /// Rows that count as filtered even if their rules fail, since no output needs them.
    pub(crate) unneeded: RowSet,
    /// The input's columns that the connector uses, for an incremental scan.
    pub(crate) used_columns: Option<Vec<String>>,
}

impl RowSelection {
    /// Gives some outputs their `rows`, and nothing to the rest of `outlet_count` outputs.
    pub(crate) fn only(rows: &[(usize, RowSet)], outlet_count: usize) -> RowSelection {
        let mut withheld = Vec::from_iter(
            (0..outlet_count).map(|outlet| (outlet, RowSet::default().complement())),
        );
        let mut needed = RowSet::default();
        for (outlet, rows) in rows {
            withheld[*outlet].1 = rows.complement();
            needed = needed.union(rows);
        }
        RowSelection { withheld, unneeded: needed.complement(), used_columns: None }
    }

    /// Clears the bits of `routes` for the withheld rows among `indexes` of `made`.
    pub(super) fn restrict_routes(&self, made: &Batch, routes: &mut [u64], indexes: Range<usize>) {
        for (outlet, rows) in &self.withheld {
            for index in indexes.clone().filter(|index| rows.contains(made.rows[*index].record)) {
                routes[index] &= !(1 << outlet);
            }
        }
    }

    /// Drops the findings of unneeded rows, and counts the rejected ones as filtered.
    pub(super) fn drop_unneeded_findings(
        &self,
        findings: &mut Vec<Finding>,
        counts: &mut RowCounts,
    ) {
        let is_unneeded = |finding: &mut Finding| {
            finding.record.is_some_and(|record| self.unneeded.contains(record))
        };
        let dropped = findings.extract_if(.., is_unneeded);
        let errors = dropped.filter(|finding| finding.severity == Severity::Error);
        let mut records = Vec::from_iter(errors.map(|finding| finding.record));
        records.dedup();
        let row_count = counts.rejected.min(records.len() as u64);
        counts.rejected -= row_count;
        counts.filtered += row_count;
    }
}

/// Is shown each batch in order: the rows that passed their rules, and for each the outputs that
/// took it, as bits.
pub(crate) type RowObserver<'a> = dyn FnMut(&Batch, &[u64]) + Send + 'a;
