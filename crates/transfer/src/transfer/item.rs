//! One input of a transfer, which is committed wholly or not at all.

use regather_connector_rules::MemoryTables;
use regather_database::{Connection, DatabaseError};
use regather_record::{Code, Finding, RowCounts};
use regather_source::order::FileStatus;
use regather_source::{Mark, SourceError};

use super::attempt::{Attempt, Purpose, Verdict};
use super::overlaps::describe_overlap;
use super::repeats::{Repeats, TableRepeats};
use super::sequence::{FileOutputs, InputOrder};
use super::status::update_identity;
use super::{Taken, Transfer};
use crate::error::Result;
use crate::inputs::Item;
use crate::outputs::FileLoad;
use crate::pass::{Counters, Tally};
use crate::{Report, TransferError};

/// The state in memory that an input changes along with the tables.
struct Checkpoint {
    counters: Counters,
    validating_files: Option<MemoryTables>,
}

impl<'a> Transfer<'a> {
    /// Starts a transaction in each database, and waits for any other transfer by this connector.
    pub(super) fn begin_transactions(&mut self, inlet: usize) -> Result<()> {
        self.job.workers.cancel().check()?;
        for destination in &mut self.destinations {
            let ledger = destination.get_ledger(inlet, self.job);
            destination.with(Connection::begin)?;
            destination.with(|connection| ledger.lock_connector(connection))?;
        }
        Ok(())
    }

    pub(super) fn for_each_database(
        &mut self,
        action: impl Fn(&mut Connection) -> Result<(), DatabaseError>,
    ) -> Result<()> {
        self.destinations.iter_mut().try_for_each(|destination| destination.with(&action))
    }

    /// Loads `item`, and ends the open transaction of each database. `sort_key` is its position in
    /// the files that are written.
    pub(super) fn load_item(
        &mut self,
        item: &'a Item,
        sort_key: usize,
        mut order: Option<&mut InputOrder<'a>>,
        outputs: &mut FileOutputs<'a>,
        report: &mut Report,
    ) -> Result<()> {
        report.findings.begin_input()?;
        let checkpoint = Checkpoint {
            counters: self.counters.clone(),
            validating_files: (!self.populated.is_empty()).then(|| self.file_tables.memory.clone()),
        };
        let mut tally = Tally::reporting_to(&mut report.findings);
        let verdict = self.attempt_load(item, order.as_deref_mut(), &outputs.drafts, &mut tally);
        let Tally { rows, mut rejected, has_no_records, sync_results, .. } = tally;
        let excess_omissions = sync_results.iter().find_map(|(_, result)| result.excess_omissions);
        self.sync.add_results(sync_results, verdict.is_ok(), &mut report.summary);
        let rejection = match verdict {
            // The selector may be wrong, so the file must be there to be read once it is corrected.
            Ok(_) if has_no_records => None,
            Ok(Verdict::Commit(attempt)) => {
                rejected.sort_unstable();
                let load = self.create_load(item, &attempt, rejected);
                self.commit_item(item, order, &attempt, &load, report)?;
                self.report_load(item, &attempt, &load, rows, report);
                if attempt.status.get_due_outlets() != 0 {
                    self.add_recent_file(item, &load);
                }
                self.keep_for_files(item, sort_key, *attempt, load, outputs);
                return Ok(());
            }
            Ok(Verdict::Skip(warning)) => {
                report.findings.retract_input();
                report.findings.push(&self.locate_finding(item, *warning))?;
                report.summary.files.unchanged += 1;
                return self.roll_back(checkpoint, rows, outputs);
            }
            Err(TransferError::Source(error @ SourceError::File(_))) => Some(error.to_finding()),
            Err(error) => return Err(error),
        };
        if let Some(finding) = rejection {
            // Rows that only lacked the column say nothing more.
            if finding.code == Code::MissingColumn {
                report.findings.retract_input();
            }
            report.findings.push(&self.locate_finding(item, finding))?;
        }
        if let Some(order) = order {
            order.queue.mark_rejected(order.current);
            if let Some(counts) = excess_omissions {
                order.queue.set_excess_omissions(order.current, counts);
            }
        }
        self.marks.hold(item.inlet);
        report.summary.files.rejected += 1;
        report.summary.rows += rows.all_rejected();
        self.roll_back(checkpoint, rows, outputs)
    }

    pub(super) fn locate_finding(&self, item: &Item, finding: Finding) -> Finding {
        let mut finding = finding.in_file(item.file.name());
        finding.connector = Some(self.plan.name.clone());
        finding
    }

    /// Undoes an input of which `rows` were read.
    fn roll_back(
        &mut self,
        checkpoint: Checkpoint,
        rows: RowCounts,
        outputs: &mut FileOutputs<'_>,
    ) -> Result<()> {
        self.for_each_database(Connection::rollback)?;
        self.counters = checkpoint.counters;
        if let Some(tables) = checkpoint.validating_files {
            self.file_tables.memory = tables;
        }
        if rows.accepted > 0 {
            outputs.discard_drafts();
        }
        if rows.read > 0 { self.reload_tables() } else { Ok(()) }
    }

    /// The record of `item` after `attempt`, apart from the tables that hold it.
    fn create_load(&self, item: &Item, attempt: &Attempt, rejected: Vec<u64>) -> FileLoad {
        let Attempt { status, repeats, finished, .. } = attempt;
        let mut load = status.loads.first().cloned().unwrap_or_default();
        load.has_unloaded_content = status.loads.iter().any(|load| load.has_unloaded_content);
        load.rejected = status.get_rejected_rows();
        load.skipped_rows = (0..status.databases.len())
            .flat_map(|index| attempt.collect_skipped_rows(index))
            .collect();
        update_identity(&mut load, item);
        if let Some(Repeats { content, tables }) = repeats {
            load.fingerprint = content.fingerprint.clone();
            // What an earlier version left out is not read again.
            let mut previous_loads =
                status.databases.iter().filter_map(|database| database.previous.as_ref());
            load.has_unloaded_content |= !self.plan.inlets[item.inlet].is_incremental
                && tables.iter().any(TableRepeats::holds_rows)
                && previous_loads.any(|previous| previous.has_unloaded_content);
            load.content = Some(content.all_rows.clone());
            let is_loaded = tables.iter().all(|table| table.is_loaded(content));
            load.copy_of =
                tables.iter().find_map(|table| table.original.clone()).filter(|_| is_loaded);
        }
        if let Some(finished) = finished.as_ref().filter(|_| attempt.purpose != Purpose::Reorder) {
            load.fingerprint = finished.fingerprint.clone();
            load.rejected = rejected;
            load.has_final_line_end = finished.reading.has_final_line_end == Some(true);
            load.keys.clone_from(&attempt.keys);
            load.has_unloaded_content |= finished.behind_watermark_count > 0
                || finished.reading.has_unread_content
                || finished.reading.has_swallowed_rows;
        }
        if attempt.purpose == Purpose::Load {
            load.settings.clone_from(&self.settings[item.inlet]);
        }
        load
    }

    /// The mark that the rows of `attempt` have reached.
    fn compute_mark(&self, attempt: &Attempt, load: &FileLoad) -> Option<Mark> {
        let finished = attempt.finished.as_ref().filter(|_| attempt.purpose != Purpose::Reorder)?;
        let mark = finished.mark(load.rejected.iter().copied())?;
        Some(match &attempt.status.mark {
            Some(earlier) if self.job.again => mark.after(earlier.clone()),
            _ => mark,
        })
    }

    /// Records the load in each database, and commits.
    fn commit_item(
        &mut self,
        item: &Item,
        order: Option<&mut InputOrder<'_>>,
        attempt: &Attempt,
        load: &FileLoad,
        report: &mut Report,
    ) -> Result<()> {
        for finding in self.describe_skipped_rows(attempt) {
            report.findings.push(&self.locate_finding(item, finding))?;
        }
        let is_new = attempt.finished.is_some() || attempt.repeats.is_some();
        // Any other input is read again, and so are its rejected rows.
        if is_new && item.original.is_some() && !self.destinations.is_empty() {
            let key = format!("{} {} {}", item.inlet, load.fingerprint.digest(), item.key);
            report.findings.seal_input(&key)?;
        }
        if let Some(Repeats { content, tables }) = &attempt.repeats {
            for (index, table) in tables.iter().enumerate() {
                let taken = attempt.taken_rows.get(index).cloned().unwrap_or_default();
                if !table.is_loaded(content) || !taken.is_empty() {
                    self.record_content(item, content, table, &taken)?;
                }
            }
        }
        let mark = self.compute_mark(attempt, load);
        for index in 0..self.destinations.len() {
            self.record_load(item, index, attempt, load, mark.as_ref())?;
        }
        self.marks.reach(item.inlet, mark);
        if let Some(order) = order {
            let has_written = attempt.status.get_due_outlets() != 0;
            if has_written
                || *order.queue.get_status(order.current) == FileStatus::Pending
                || attempt.purpose == Purpose::Reorder
            {
                order.mark_loaded(load);
            }
            self.save_order(item.inlet, order)?;
        }
        self.for_each_database(Connection::commit)
    }

    /// Writes the row of `item` in the destination at `index`, if it has changed.
    fn record_load(
        &mut self,
        item: &Item,
        index: usize,
        attempt: &Attempt,
        load: &FileLoad,
        mark: Option<&Mark>,
    ) -> Result<()> {
        let status = &attempt.status.databases[index];
        let destination = &mut self.destinations[index];
        let ledger = destination.get_ledger(item.inlet, self.job);
        let mut tables = destination.table_names();
        if item.original.is_none() {
            let Some(mark) = mark else { return Ok(()) };
            return destination
                .with(|connection| ledger.record_mark(connection, &item.key, &tables, mark));
        }
        if !status.is_new && attempt.purpose != Purpose::Retry {
            let Some(current) = status.get_current_load().filter(|_| status.needs_record) else {
                return Ok(());
            };
            return destination
                .with(|connection| ledger.record_load(connection, &item.key, current, None));
        }
        tables.extend(
            status.get_current_load().into_iter().flat_map(|current| current.tables.clone()),
        );
        let previous = status.previous.as_ref();
        let mut filled_tables =
            previous.and_then(|previous| previous.filled_tables.clone()).unwrap_or_default();
        let mut newly_filled = Vec::new();
        for written in &destination.tables {
            if (attempt.filled_outlets & status.due) >> written.outlet & 1 == 1 {
                newly_filled.push(written.relation.table().name.clone());
            }
        }
        for table in newly_filled {
            destination.with(|connection| ledger.record_filled(connection, &table))?;
            filled_tables.push(table);
        }
        for names in [&mut tables, &mut filled_tables] {
            names.sort();
            names.dedup();
        }
        let load = FileLoad {
            tables,
            filled_tables: Some(filled_tables),
            skipped_rows: attempt.collect_skipped_rows(index),
            ..load.clone()
        };
        destination.with(|connection| ledger.record_load(connection, &item.key, &load, mark))
    }

    /// Warns of rows that were skipped as another file's, and once of each table that was empty
    /// although rows were skipped as loaded into it.
    fn describe_skipped_rows(&mut self, attempt: &Attempt) -> Vec<Finding> {
        let mut findings = Vec::new();
        if attempt.has_overlap {
            findings.push(describe_overlap());
        }
        let mut skipped_tables = Vec::new();
        for (index, status) in attempt.status.databases.iter().enumerate() {
            let filled_tables =
                status.get_current_load().and_then(|load| load.filled_tables.as_ref());
            skipped_tables
                .extend(filled_tables.into_iter().flatten().map(|table| (index, table.clone())));
        }
        if let Some(Repeats { content, tables }) = &attempt.repeats {
            for table in tables {
                findings.extend(table.describe_skipped_rows(content));
                if table.holds_rows() {
                    skipped_tables
                        .push((table.usage.destination, table.usage.get_table_name().to_owned()));
                }
            }
        }
        for table in skipped_tables.iter().filter(|table| self.empty_tables.remove(*table)) {
            let message = format!(
                "`{}` was empty, but `regather_loads` says that it has taken rows of this file, so \
                 they were skipped; `--again` loads every file anew",
                table.1
            );
            findings.push(Finding::warning(Code::AlreadyLoaded, message));
        }
        findings
    }

    fn report_load(
        &self,
        item: &Item,
        attempt: &Attempt,
        load: &FileLoad,
        rows: RowCounts,
        report: &mut Report,
    ) {
        let Report { summary, consumed, .. } = report;
        let name = item.file.name();
        if attempt.status.loads.iter().any(|load| load.settings != self.settings[item.inlet]) {
            summary.outdated.push(name.to_owned());
        }
        if attempt.finished.is_some() {
            summary.files.loaded += 1;
            summary.rows += rows;
        } else {
            summary.files.unchanged += 1;
            if !load.rejected.is_empty() {
                summary.incomplete.push(name.to_owned());
                return;
            }
        }
        if load.is_complete() {
            consumed.extend(item.consumed(load.fingerprint.clone()));
        } else if self.disposes_files && item.original.is_some() && load.has_skipped_content() {
            summary.kept.push(name.to_owned());
        }
    }

    /// Keeps what it would take to write `item` to the files again.
    fn keep_for_files(
        &self,
        item: &'a Item,
        sort_key: usize,
        attempt: Attempt,
        load: FileLoad,
        outputs: &mut FileOutputs<'a>,
    ) {
        let Attempt { status, purpose, finished: Some(_), has_deferred_rows, .. } = attempt else {
            return;
        };
        if purpose != Purpose::Load
            || has_deferred_rows
            || !self.job.again && status.mark != status.mark_of_files
        {
            outputs.discard_drafts();
        }
        let mark = status.mark_of_files.filter(|_| !self.job.again);
        outputs.taken.push((sort_key, Taken { item, mark, rejected: load.rejected }));
    }
}
