//! Checks the guards of a sync, and deletes or changes the missing rows.

use hashbrown::HashSet;
use regather_database::{Connection, DatabaseError, Key, KeyForm, RowChange, Values};
use regather_record::{Code, Finding};
use regather_source::ReadingFacts;
use regather_source::delete_guards::{describe_swallowed_rows, describe_truncation};
use regather_source::order::OmissionCounts;

use super::{MissingRow, MissingRowTracker, SyncTable};
use crate::pass::KeyHasher;

/// What the guards know of an input besides its keys.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SyncGuards {
    pub(crate) allow_deletes: bool,
    pub(crate) reading: ReadingFacts,
    /// Whether the last line of the previous input had a line end.
    pub(crate) previous_has_final_line_end: bool,
}

/// What a sync did with the rows that one input lacks.
#[derive(Debug, Default)]
pub(crate) struct SyncResult {
    /// The rows that were changed, or that would have been but for `violation`.
    pub(crate) missing_rows: Vec<MissingRow>,
    pub(crate) findings: Vec<Finding>,
    /// The finding that rejects the input.
    pub(crate) violation: Option<Finding>,
    /// The omissions since the start of the transfer, if they exceed the limit.
    pub(crate) excess_omissions: Option<OmissionCounts>,
    /// The digests of the keys that were in scope before the input.
    stored_digests: Vec<u64>,
}

impl SyncTable {
    /// Notes an input that is committed. The limit on deletions counts from the first.
    pub(crate) fn add_result(&mut self, result: &SyncResult) {
        self.baseline.get_or_insert_with(|| result.stored_digests.iter().copied().collect());
    }
}

impl MissingRowTracker<'_> {
    /// Handles the missing rows, once all of the input has been loaded.
    pub(crate) fn finish(
        mut self,
        connection: &mut Connection,
        guards: SyncGuards,
    ) -> Result<SyncResult, DatabaseError> {
        let mut result = SyncResult::default();
        self.report_marked_rows(&mut result);
        let indexes = self.find_missing_rows(connection)?;
        let keys = Vec::from_iter(indexes.iter().map(|&index| self.candidate_keys.get(index)));
        if !keys.is_empty() && self.unknown_key_count > 0 {
            result.findings.push(self.describe_unknown_keys(keys.len()));
        } else if !keys.is_empty() {
            if !guards.allow_deletes {
                result.excess_omissions = self.count_excess_omissions();
                result.violation = self.find_violation(keys.len() as u64, guards);
            }
            if result.violation.is_some() {
                result.missing_rows = keys.iter().map(|key| self.to_missing_row(key)).collect();
            } else {
                self.change_rows(connection, &keys, &mut result)?;
            }
        }
        result.stored_digests = self.candidate_digests;
        Ok(result)
    }

    fn get_table_name(&self) -> &str {
        &self.table.relation.table().name
    }

    fn to_missing_row(&self, key: &Key<'_>) -> MissingRow {
        let key = key.iter().map(|&part| part.to_owned()).collect();
        MissingRow { table: self.get_table_name().to_owned(), key }
    }

    fn report_marked_rows(&self, result: &mut SyncResult) {
        for (key, line) in &self.marked_rows {
            let message = format!(
                "`{key}` is in the input again, but keeps the values of `on_missing.set`, since no \
                 field writes those columns; add a field with the rule SET VALUE"
            );
            let finding = Finding::warning(Code::SyncIncomplete, message);
            result.findings.push(finding.at_line(*line).about(key));
        }
    }

    fn describe_unknown_keys(&self, missing_count: usize) -> Finding {
        let message = format!(
            "`on_missing` was not applied to {missing_count} of the rows of `{}`, since the key of \
             {} of the rejected rows is unknown and may be one of them; correct the rejected rows",
            self.get_table_name(),
            self.unknown_key_count
        );
        Finding::warning(Code::SyncIncomplete, message)
    }

    fn find_violation(&self, missing_count: u64, guards: SyncGuards) -> Option<Finding> {
        if guards.reading.has_swallowed_rows {
            return Some(describe_swallowed_rows(missing_count));
        }
        if guards.previous_has_final_line_end && guards.reading.has_final_line_end == Some(false) {
            return Some(describe_truncation(missing_count));
        }
        let stored = self.candidate_digests.len() as u64;
        let limit = self.table.limit;
        limit
            .check_file_omissions(OmissionCounts { omitted: missing_count, stored })
            .or_else(|| limit.check_run_omissions(self.count_excess_omissions()?))
    }

    fn count_excess_omissions(&self) -> Option<OmissionCounts> {
        let baseline = self.table.baseline.as_ref()?;
        let omitted = baseline.iter().filter(|&&digest| !self.is_delivered(digest)).count() as u64;
        let stored = baseline.len() as u64;
        self.table.limit.is_exceeded(omitted, stored).then_some(OmissionCounts { omitted, stored })
    }

    fn change_rows(
        &self,
        connection: &mut Connection,
        keys: &[Key<'_>],
        result: &mut SyncResult,
    ) -> Result<(), DatabaseError> {
        let SyncTable { relation, change, .. } = self.table;
        // Another session's deletions change the count too, so it is compared only where needed.
        let old_row_count =
            if relation.may_cascade() { connection.count_rows(relation)? } else { 0 };
        let changed = connection.change_rows(relation, change, keys)?;
        let remaining_keys = connection.find_keys(relation, keys, KeyForm::Stored)?.keys;
        let deleted_count = keys.len().saturating_sub(remaining_keys.len()) as u64;
        let new_row_count =
            if relation.may_cascade() { connection.count_rows(relation)? } else { 0 };
        let lost_count = old_row_count.saturating_sub(deleted_count + new_row_count);
        if lost_count > 0 {
            result.violation = Some(self.describe_cascade(lost_count));
            return Ok(());
        }
        let changed_digests = self.collect_digests(&changed.keys);
        let remaining_digests = self.collect_digests(&remaining_keys);

        let table = self.get_table_name();
        let action = if *change == RowChange::Delete { "deleted" } else { "changed" };
        let mut rejections = changed.rejections.into_iter().peekable();
        let mut hasher = KeyHasher::default();
        for (index, key) in keys.iter().enumerate() {
            let digest = self.table.compute_stored_key_digest(key.iter().copied(), &mut hasher);
            let is_changed =
                changed_digests.contains(&digest) || !remaining_digests.contains(&digest);
            let rejection = rejections.next_if(|(other, _)| *other == index);
            let id = key.join(", ");
            let subject = format!("the input lacks the row `{id}` of `{table}`");
            let finding = if is_changed {
                result.missing_rows.push(self.to_missing_row(key));
                Finding::info(Code::MissingRow, format!("{subject}, so it is {action}"))
            } else if let Some((_, reason)) = rejection {
                let message = format!("{subject}, which cannot be {action}: {reason}");
                Finding::error(Code::DatabaseError, message)
            } else {
                let message = format!("{subject}, but the database has not {action} it");
                Finding::warning(Code::RowIgnored, message)
            };
            result.findings.push(finding.about(id));
        }
        Ok(())
    }

    fn collect_digests(&self, keys: &[Values]) -> HashSet<u64> {
        let mut hasher = KeyHasher::default();
        let compute_digest = |key: &Values| {
            self.table
                .compute_stored_key_digest(key.iter().flatten().map(String::as_str), &mut hasher)
        };
        keys.iter().map(compute_digest).collect()
    }

    fn describe_cascade(&self, lost_count: u64) -> Finding {
        let message = format!(
            "`on_missing` would also delete {lost_count} of the rows of `{}` that are not missing, \
             through a foreign key or a trigger, so the input was rejected; correct the rows that \
             refer to the missing ones",
            self.get_table_name()
        );
        Finding::error(Code::MassDelete, message)
    }
}
