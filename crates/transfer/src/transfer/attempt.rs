//! Decides which rows of one input each table takes, and writes them. Nothing is committed.

use std::collections::{BTreeMap, HashSet};

use regather_record::{Batch, Code, Finding, Severity};
use regather_source::order::{FileStatus, Obstacle};
use regather_source::{Fingerprint, Finished, SourceError};

use super::Transfer;
use super::precedence::{Restoration, describe_obstacle};
use super::repeats::Repeats;
use super::sequence::InputOrder;
use super::status::InputStatus;
use super::writes::{KeyCollector, WriteSource};
use super::writing::PassRequest;
use crate::error::Result;
use crate::inputs::Item;
use crate::mapping::Mapping;
use crate::outputs::{Draft, TableUsage};
use crate::pass::{RowSelection, Tally};
use crate::row_set::RowSet;
use crate::{RepeatedFiles, TransferError};

/// Why a file is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Purpose {
    /// Some output has yet to take it.
    #[default]
    Load,
    /// `--retry` asks for its rejected rows.
    Retry,
    /// A new `file_order` has moved it after a file that was applied later.
    Reorder,
}

/// What the tables took of an input.
#[derive(Default)]
pub(super) struct Attempt {
    pub(super) status: InputStatus,
    pub(super) purpose: Purpose,
    pub(super) repeats: Option<Repeats>,
    /// Whether other rows were withheld because a recent file of the input has them too.
    pub(super) has_overlap: bool,
    /// `None` if no output needed its rows.
    pub(super) finished: Option<Finished>,
    /// For each table of `repeats`, the rows that it took.
    pub(super) taken_rows: Vec<RowSet>,
    /// The outputs that took any row, as bits.
    pub(super) filled_outlets: u64,
    /// The keys that it wrote, if they are to be stored.
    pub(super) keys: Option<String>,
    /// Whether rows were written after their batch, too late for the files.
    pub(super) has_deferred_rows: bool,
}

impl Attempt {
    /// [`FileLoad::skipped_rows`](crate::outputs::FileLoad::skipped_rows) for the destination at `index`.
    pub(super) fn collect_skipped_rows(&self, index: usize) -> BTreeMap<String, RowSet> {
        let current = self.status.databases[index].get_current_load();
        let mut skipped_rows = current.map_or_default(|load| load.skipped_rows.clone());
        let tables = self.repeats.iter().flat_map(|repeats| &repeats.tables);
        for table in tables.filter(|table| table.usage.destination == index) {
            skipped_rows.insert(table.usage.get_table_name().to_owned(), table.skipped.clone());
        }
        skipped_rows.retain(|_, rows| !rows.is_empty());
        skipped_rows
    }
}

/// The result of an attempt, unless the file is rejected.
pub(super) enum Verdict {
    Commit(Box<Attempt>),
    /// Its position among the files keeps it out of every output. The warning says why.
    Skip(Box<Finding>),
}

impl<'a> Transfer<'a> {
    pub(super) fn attempt_load(
        &mut self,
        item: &Item,
        mut order: Option<&mut InputOrder<'a>>,
        drafts: &[Draft<'_>],
        tally: &mut Tally<'_>,
    ) -> Result<Verdict> {
        let mut attempt = Attempt { status: self.read_status(item)?, ..Attempt::default() };
        self.choose_purpose(order.as_deref(), &mut attempt);
        if let Some(order) = order.as_deref_mut()
            && let Some(warning) = self.check_position(item, order, &mut attempt)?
        {
            return Ok(Verdict::Skip(Box::new(warning)));
        }
        let has_files = self.plan.files().next().is_some();
        if attempt.status.get_due_outlets() == 0 {
            self.upgrade_legacy_loads(item, &mut attempt.status)?;
            if !has_files {
                return Ok(Verdict::Commit(Box::new(attempt)));
            }
        }
        let mapping = self.find_mapping(item)?;
        let usages = self.list_usages(item, &mapping);
        let mut selection = match attempt.purpose {
            Purpose::Load => self.select_new_rows(item, &usages, &mut attempt)?,
            Purpose::Retry => {
                self.select_rejected_rows(item, &mapping, &usages, &attempt.status)?
            }
            Purpose::Reorder => self.select_accepted_rows(&usages, &mut attempt.status),
        };
        selection.used_columns = self.find_used_columns(item, &mapping);
        let outlets = attempt.status.get_due_outlets();
        if outlets == 0 && !has_files {
            return Ok(Verdict::Commit(Box::new(attempt)));
        }

        let is_load = attempt.purpose == Purpose::Load;
        let ignores_mark = self.job.again || attempt.purpose == Purpose::Reorder;
        let mark = attempt.status.mark.clone().filter(|_| !ignores_mark);
        let barred = if is_load { attempt.status.get_rejected_rows() } else { Vec::new() };
        let request = PassRequest {
            mark: mark.as_ref(),
            drafts: if is_load { drafts } else { &[] },
            outlets,
            barred: &barred,
            previous_has_final_line_end: self.has_last_list_line_end(item, order.as_deref())?,
            ..PassRequest::new(item, &mapping, &selection)
        };
        match order.filter(|order| order.is_tracked() && !self.plan.has_sync()) {
            Some(order) => self.write_in_order(order, request, &usages, attempt, tally),
            None => {
                self.write_rows(request, None, &mut attempt, tally)?;
                Ok(Verdict::Commit(Box::new(attempt)))
            }
        }
    }

    /// Makes the tables due again for a file that they hold, if there is a reason to.
    fn choose_purpose(&self, order: Option<&InputOrder<'_>>, attempt: &mut Attempt) {
        if attempt.status.get_due_outlets() != 0 {
            return;
        }
        if self.job.retry && !attempt.status.get_rejected_rows().is_empty() {
            attempt.purpose = Purpose::Retry;
        } else if order
            .is_some_and(|order| *order.queue.get_status(order.current) == FileStatus::Outdated)
        {
            attempt.purpose = Purpose::Reorder;
        } else {
            return;
        }
        for (database, destination) in attempt.status.databases.iter_mut().zip(&self.destinations) {
            database.due = destination.outlets_without(&[]);
        }
    }

    /// Returns the warning that skips the current file of `order`, if that needs no reading.
    fn check_position(
        &self,
        item: &Item,
        order: &mut InputOrder<'_>,
        attempt: &mut Attempt,
    ) -> Result<Option<Finding>> {
        let (queue, index) = (&mut order.queue, order.current);
        if let FileStatus::Unsortable(finding) = queue.get_status(index) {
            return Err(SourceError::from(Finding::clone(finding)).into());
        }
        if self.plan.inlets[item.inlet].repeated_files != RepeatedFiles::Load
            && let Some(warning) = queue.describe_skipped_copy(index)
        {
            return Ok(Some(warning));
        }
        if !self.plan.has_sync() || attempt.status.get_due_outlets() == 0 {
            return Ok(None);
        }
        let Some(obstacle) = queue.find_full_obstacle(index, queue.get_last_captured()) else {
            // A later transfer cannot count them again from the start of the one that found them.
            let counts =
                queue.get_record(index).get_excess_omissions().filter(|_| !self.job.allow_deletes);
            let violation = counts.and_then(|counts| self.sync.check_run_omissions(counts));
            return violation.map_or(Ok(None), |finding| Err(SourceError::from(finding).into()));
        };
        let finding = queue.describe_obstacle(index, obstacle);
        match obstacle {
            Obstacle::Conflict(..) => return Err(SourceError::from(finding).into()),
            Obstacle::CopyOf(original) => queue.mark_skipped_copy(index, original),
            Obstacle::Superseded(_) if queue.is_content_captured(index) => {
                attempt.purpose = Purpose::Load;
                attempt.status.cancel_loads();
                return Ok(None);
            }
            Obstacle::Superseded(_) => queue.mark_superseded(index),
        }
        Ok(Some(finding))
    }

    /// Whether the file that a sync applied last ended with a line end.
    fn has_last_list_line_end(
        &mut self,
        item: &Item,
        order: Option<&InputOrder<'_>>,
    ) -> Result<bool> {
        let Some(InputOrder { queue, .. }) = order.filter(|_| self.plan.has_sync()) else {
            return Ok(false);
        };
        let Some(index) = queue.get_last_captured() else { return Ok(false) };
        let load = self.find_recorded_load(item.inlet, queue.get_record(index))?;
        Ok(load.is_some_and(|load| load.has_final_line_end))
    }

    /// Completes the records of an unchanged file that release 0.1.0 loaded.
    fn upgrade_legacy_loads(&mut self, item: &Item, status: &mut InputStatus) -> Result<()> {
        for (index, database) in status.databases.iter_mut().enumerate() {
            let Some(load) = database.previous.as_mut() else { continue };
            if !database.is_unchanged || load.filled_tables.is_some() {
                continue;
            }
            if load.settings == self.settings[item.inlet] {
                let result = if self.plan.inlets[item.inlet].is_incremental {
                    self.upgrade_legacy_mark(item, index)
                } else {
                    self.upgrade_legacy_load(item, index, load)
                };
                match result {
                    Ok(()) | Err(TransferError::Source(SourceError::File(_))) => {}
                    Err(error) => return Err(error),
                }
            }
            load.filled_tables = Some(Vec::new());
            database.needs_record = true;
        }
        Ok(())
    }

    /// Withholds from each table the rows that it has already added or appended.
    fn select_new_rows(
        &mut self,
        item: &Item,
        usages: &[TableUsage],
        attempt: &mut Attempt,
    ) -> Result<RowSelection> {
        let mut selection = RowSelection::default();
        let due = attempt.status.get_due_outlets();
        let cumulative = Vec::from_iter(
            usages.iter().filter(|usage| usage.is_among(due) && usage.cumulative.is_some()),
        );
        if item.original.is_none() || cumulative.is_empty() {
            return Ok(selection);
        }
        attempt.repeats = self.find_repeats(item, &attempt.status, &cumulative)?;
        let inlet = &self.plan.inlets[item.inlet];
        let mut overlap = RowSet::default();
        if inlet.is_incremental && self.checks_repeats(item) {
            overlap = self.find_overlapping_rows(item)?;
        }
        // Only a pass moves the mark, or finds the rows that a sync lacks.
        let needs_pass = inlet.is_incremental || self.plan.has_sync();
        for usage in cumulative {
            let mut withheld = RowSet::default();
            if let Some(Repeats { content, tables }) = &attempt.repeats
                && let Some(table) = tables.iter().find(|table| table.usage.outlet == usage.outlet)
            {
                withheld = table.withheld.clone();
                if !needs_pass && content.is_all_read && table.is_loaded(content) {
                    attempt.status.databases[usage.destination].due &= !(1 << usage.outlet);
                }
            }
            let with_overlap = withheld.union(&overlap);
            attempt.has_overlap |= with_overlap != withheld;
            if !with_overlap.is_empty() {
                selection.withheld.push((usage.outlet, with_overlap));
            }
        }
        if selection.withheld.len() == self.plan.outlets.len() {
            let withheld = selection.withheld.iter().map(|(_, rows)| rows.clone());
            selection.unneeded =
                withheld.reduce(|left, right| left.intersection(&right)).unwrap_or_default();
        }
        Ok(selection)
    }

    /// Selects the rejected rows of a file, and its later rows with their keys, which they would
    /// otherwise revert.
    fn select_rejected_rows(
        &mut self,
        item: &Item,
        mapping: &Mapping,
        usages: &[TableUsage],
        status: &InputStatus,
    ) -> Result<RowSelection> {
        let rejected = RowSet::from_iter(status.get_rejected_rows());
        let mut rows = Vec::from_iter(usages.iter().map(|usage| (usage.outlet, rejected.clone())));
        let used_columns = self.find_used_columns(item, mapping);
        let selection = &RowSelection { used_columns, ..RowSelection::default() };
        let mut retried_keys = HashSet::new();
        let mut later_rows = Vec::new();
        self.scan_writes(WriteSource { item, mark: status.mark.as_ref(), selection }, |write| {
            if rejected.contains(write.record) {
                retried_keys.insert(write.key);
            } else if retried_keys.contains(&write.key) {
                later_rows.push((write.outlet, write.record));
            }
        })?;
        for (usage, (outlet, rows)) in usages.iter().zip(&mut rows) {
            if usage.cumulative.is_none() {
                let outlet_rows = later_rows.iter().filter(|(other, _)| other == outlet);
                *rows = rows.union(&outlet_rows.map(|(_, record)| *record).collect());
            }
        }
        Ok(RowSelection::only(&rows, self.plan.outlets.len()))
    }

    /// Selects the rows of a file that were accepted, for the tables that can take them twice.
    fn select_accepted_rows(
        &self,
        usages: &[TableUsage],
        status: &mut InputStatus,
    ) -> RowSelection {
        let accepted = RowSet::from_iter(status.get_rejected_rows()).complement();
        let mut rows = Vec::new();
        for usage in usages {
            if usage.cumulative.is_none() && (usage.overwrites() || self.plan.has_sync()) {
                rows.push((usage.outlet, accepted.clone()));
            } else {
                status.databases[usage.destination].due &= !(1 << usage.outlet);
            }
        }
        RowSelection::only(&rows, self.plan.outlets.len())
    }

    /// Writes the current file of `order` so that it reverts no other.
    fn write_in_order(
        &mut self,
        order: &mut InputOrder<'a>,
        request: PassRequest<'_, '_>,
        usages: &[TableUsage],
        mut attempt: Attempt,
        tally: &mut Tally<'_>,
    ) -> Result<Verdict> {
        let PassRequest { item, mark, selection, outlets, .. } = request;
        let inlet = &self.plan.inlets[item.inlet];
        let overwritten = Vec::from_iter(
            usages.iter().filter(|usage| usage.is_among(outlets) && usage.overwrites()),
        );
        // `--again` and a new table take every file in turn.
        let is_replayed =
            attempt.purpose == Purpose::Load && order.queue.is_content_captured(order.current);
        let mut restoration = Restoration::default();
        if !overwritten.is_empty() && !is_replayed {
            if !order.queue.is_copy(order.current) {
                // The rows after a mark that nothing holds are newer than all that are loaded.
                let is_newest =
                    mark.is_some_and(|mark| !mark.is_held()) && attempt.status.has_previous_load();
                let source = WriteSource { item, mark, selection };
                restoration = self.plan_restoration(order, source, &overwritten, is_newest)?;
            } else if inlet.repeated_files != RepeatedFiles::Load {
                let InputOrder { queue, current, .. } = &*order;
                restoration.obstacle = match queue.get_last_captured() {
                    // Later files may have overruled the last one, so even its copy can revert them.
                    Some(last) if queue.is_late(last) => {
                        queue.get_conflict_obstacle(*current, last)
                    }
                    last => queue.find_full_obstacle(*current, last),
                };
            }
        }
        let stored_before =
            restoration.obstacle.map(|_| self.hash_stored_rows(&overwritten)).transpose()?;
        let stores_keys = self.is_disposable(item)
            && selection.withheld.is_empty()
            && !attempt.status.has_previous_load();
        let keys = stores_keys.then(|| KeyCollector::new(usages.to_vec(), item));
        self.write_rows(request, keys, &mut attempt, tally)?;
        self.restore_later_rows(item, &restoration, tally)?;

        if let Some((obstacle, before)) = restoration.obstacle.zip(stored_before) {
            let after = self.hash_stored_rows(&overwritten)?;
            if before.iter().any(|hash| after.binary_search(hash).is_err()) {
                let finding = describe_obstacle(order, obstacle);
                if let Obstacle::CopyOf(original) = obstacle {
                    order.queue.mark_skipped_copy(order.current, original);
                }
                if finding.severity == Severity::Error {
                    return Err(SourceError::from(finding).into());
                }
                return Ok(Verdict::Skip(Box::new(finding)));
            }
        }
        Ok(Verdict::Commit(Box::new(attempt)))
    }

    fn write_rows(
        &mut self,
        request: PassRequest<'_, '_>,
        mut keys: Option<KeyCollector>,
        attempt: &mut Attempt,
        tally: &mut Tally<'_>,
    ) -> Result<()> {
        let Attempt { status, repeats, taken_rows, filled_outlets, .. } = attempt;
        let tables = repeats.as_ref().map_or(&[][..], |repeats| &repeats.tables);
        taken_rows.resize(tables.len(), RowSet::default());
        let mut observe = |rows: &Batch, routes: &[u64]| {
            *filled_outlets |= routes.iter().fold(0, |outlets, route| outlets | route);
            for (table, taken) in tables.iter().zip(&mut *taken_rows) {
                let routed =
                    rows.rows.iter().zip(routes).filter(|(_, route)| table.usage.is_among(**route));
                taken.append(routed.map(|(row, _)| row.record).collect());
            }
            if let Some(keys) = &mut keys {
                keys.add_batch(rows, routes);
            }
        };
        let finished = self.run_pass(request, tally, &mut observe)?;

        // What was decided from an earlier reading holds only for the same bytes.
        let compared = status.loads.iter().map(|load| &load.fingerprint);
        let mut compared =
            compared.chain(repeats.as_ref().map(|repeats| &repeats.content.fingerprint));
        let differs = |fingerprint: &Fingerprint| !fingerprint.same_content(&finished.fingerprint);
        if !self.plan.inlets[request.item.inlet].is_incremental && compared.any(differs) {
            let message = "the file changed while it was read; it may still be arriving";
            return Err(SourceError::from(Finding::error(Code::TruncatedFile, message)).into());
        }
        for (table, taken) in tables.iter().zip(&*taken_rows) {
            table.check_taken_rows(taken, finished.reading.has_final_line_end)?;
        }
        attempt.keys = keys.and_then(|keys| keys.encode_keys());
        attempt.has_deferred_rows = tally.has_deferred_rows;
        attempt.finished = Some(finished);
        Ok(())
    }
}
