//! Tells a sync the key of every row, including those that are filtered or rejected.

use hashbrown::HashSet;
use regather_connector_rules::{Origin, Program};
use regather_record::{ExcludedRow, Severity};

use super::work::Work;
use crate::sync::{MissingRowTracker, RowOutcome};

impl Work {
    /// Adds to `made.excluded_rows` each row whose cells are known and which has not passed the
    /// input's filter or the rules.
    pub(super) fn run_rules_on_excluded_rows(&mut self, program: &Program, origin: Origin<'_>) {
        let mut excluded_rows = std::mem::take(&mut self.source.excluded_rows);
        let made_records = self.made.rows.iter().map(|entry| entry.record);
        let mut made_records = made_records.peekable();
        let rejected_records = self.collect_rejected_records();
        for &entry in &self.source.rows {
            if made_records.next_if_eq(&entry.record).is_none() {
                let is_rejected = rejected_records.contains(&entry.record);
                excluded_rows.push(ExcludedRow { entry, is_rejected });
            }
        }
        if !excluded_rows.is_empty() {
            self.runner.bind(program, &self.source.columns);
        }
        for ExcludedRow { entry, is_rejected } in excluded_rows {
            let row = self.source.get_row(entry);
            self.runner.run_excluded(program, row, is_rejected, origin, &mut self.made);
        }
    }

    /// Gives `tracker` each row of the batch, with what became of it.
    pub(super) fn add_rows_to(&self, tracker: &mut MissingRowTracker<'_>) {
        let rejected_records = self.collect_rejected_records();
        for (row, route) in self.made.iter().zip(&self.routes) {
            let outcome = if route >> tracker.get_outlet() & 1 == 1 {
                RowOutcome::Written
            } else if rejected_records.contains(&row.record) {
                RowOutcome::Rejected
            } else {
                RowOutcome::Filtered
            };
            tracker.add_delivered_row(row, outcome);
        }
        let mut unreadable_count = self.source.rejected + self.made.rejected;
        for &ExcludedRow { entry, is_rejected } in &self.made.excluded_rows {
            unreadable_count = unreadable_count.saturating_sub(is_rejected.into());
            let outcome = if is_rejected { RowOutcome::Rejected } else { RowOutcome::Filtered };
            tracker.add_delivered_row(self.made.get_row(entry), outcome);
        }
        tracker.add_unreadable_rows(unreadable_count);
    }

    fn collect_rejected_records(&self) -> HashSet<u64> {
        let errors =
            self.made.findings.iter().filter(|finding| finding.severity == Severity::Error);
        errors.filter_map(|finding| finding.record).collect()
    }
}
