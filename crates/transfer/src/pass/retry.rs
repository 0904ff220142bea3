//! Tries the deferred rows again, in rounds, at the end of an input.

use std::ops::Range;

use hashbrown::HashSet;
use regather_record::Finding;

use super::Desk;
use super::deferred::{DeferredRows, SelfReferences};
use super::keys::KeyHasher;
use super::work::Work;
use crate::error::Result;
use crate::outputs::Loading;

/// How many deferred rows a database gets at a time.
const ROWS_PER_LOAD: usize = 8192;

#[derive(Default)]
pub(super) struct RetryState {
    tables: Vec<SelfReferences>,
    deferred: DeferredRows,
    /// How many rows the previous round tried.
    previous_row_count: Option<usize>,
    /// Whether a row without a parent is now rejected.
    is_last_round: bool,
}

impl RetryState {
    pub(super) fn may_defer(&self) -> bool {
        !self.is_last_round && !self.deferred.is_full()
    }

    pub(super) fn defer(&mut self, work: &mut Work, index: usize, route: u64) {
        self.deferred.push(work, index, route, &self.tables);
    }
}

impl Desk<'_> {
    pub(super) fn find_self_references(&mut self) {
        let writes = self.loadings.iter().flat_map(Loading::iter_writes);
        self.retry.tables =
            writes.filter_map(|(outlet, step)| SelfReferences::new(outlet, step)).collect();
    }

    /// Defers each of `rows` whose key a deferred row has. Returns the end of those that can be
    /// loaded together: a row that repeats a key must wait for the result of the earlier one.
    pub(super) fn defer_repeated_keys(&mut self, work: &mut Work, rows: Range<usize>) -> usize {
        let retry = &mut self.retry;
        if retry.tables.is_empty() {
            return rows.end;
        }
        let mut hasher = KeyHasher::default();
        let mut seen_keys = HashSet::new();
        for index in rows.clone() {
            let row = work.made.row(index);
            let route = work.routes[index];
            let mut has_deferred_key = false;
            for table in &retry.tables {
                let Some(key) = table.compute_key_digest(&row, route, &mut hasher) else {
                    continue;
                };
                if retry.deferred.key_digests.contains(&key) {
                    has_deferred_key = true;
                } else if !seen_keys.insert(key) {
                    return index;
                }
            }
            if has_deferred_key {
                retry.defer(work, index, route);
            }
        }
        rows.end
    }

    /// Runs one round, and returns its rows. `None` if no row is deferred.
    pub(super) fn retry_deferred_rows(&mut self) -> Result<Option<Work>> {
        let row_count = self.retry.deferred.len();
        if row_count == 0 {
            return Ok(None);
        }
        let is_stalled = self.retry.previous_row_count.replace(row_count) == Some(row_count);
        let (mut work, dependencies) = self.retry.deferred.take_sorted(&self.retry.tables);
        let mut written_count = 0;
        if is_stalled {
            written_count = self.write_cycles(&mut work, &dependencies)?;
            self.retry.is_last_round = written_count == 0;
        }
        self.write_deferred_rows(&mut work, written_count..row_count)?;
        Ok(Some(work))
    }

    pub(super) fn write_deferred_rows(
        &mut self,
        work: &mut Work,
        rows: Range<usize>,
    ) -> Result<()> {
        let is_live = self.is_live();
        let chunk_size = if is_live { 1 } else { ROWS_PER_LOAD };
        for start in rows.clone().step_by(chunk_size) {
            self.write_rows(work, start..rows.end.min(start + chunk_size), is_live)?;
        }
        Ok(())
    }

    /// Takes the findings of a round, whose rows may be of several sheets.
    pub(super) fn take_retry_findings(&self, work: &mut Work) -> Vec<Finding> {
        let mut findings = work.findings();
        for finding in &mut findings {
            let sheet = finding.record.and_then(|record| self.retry.deferred.sheets.get(&record));
            finding.sheet = sheet.map(|sheet| sheet.name.to_string());
        }
        findings
    }
}
