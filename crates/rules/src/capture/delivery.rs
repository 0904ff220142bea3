//! One delivery, all or nothing.

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::HashSet;
use regather_record::{Code, Finding, RowCounts};
use regather_source::order::{CaptureResult, DeliveryQueue, FileStatus, Obstacle};
use regather_source::{Finished, InputFile, Mark, Opening, SheetInfo};
use regather_store::Sorter;

use super::Capture;
use super::apply::{Application, Applied, Counts, DeliveryContext, Effect};
use super::arbiter::{Conflict, WriteOrder};
use super::columns::{find_lost_filter_column, has_input_column, list_filter_columns};
use super::guards::{Baseline, FullDelivery, check_file_count};
use super::intake::{Intake, Stop, Taken};
use super::record_ids::StoredIds;
use super::register::Outcome;
use super::sheet_columns::{collect_sheet_columns, find_lost_sheet_column};
use crate::catalogue::{Captured, Delivery, LastDelivery, LineEndCounts};
use crate::engine::Capturer;
use crate::record::LayoutId;
use crate::{CaptureMethod, Error, Progress, Stage};

/// The most attribute names or association types that a register may have, as each is a column.
const MAX_NAMES: usize = 16_384;

/// A file that has been read into the sorter.
pub(super) struct Read {
    /// Its index in the queue.
    pub(super) index: usize,
    number: u32,
    pub(super) taken: Taken,
    pub(super) finished: Finished,
    /// It has a header or a record, so its columns are known.
    pub(super) has_columns: bool,
    pub(super) sheets: Vec<SheetInfo>,
}

pub(super) enum Failure {
    Rejected(Box<Finding>),
    /// The file at `index` would undo what was delivered after the file at `original_index`.
    Copy {
        index: usize,
        original_index: usize,
    },
    Fatal(Error),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Failure {
        Failure::Fatal(error.into())
    }
}

pub(super) fn rejection(finding: Finding) -> Failure {
    Failure::Rejected(Box::new(finding))
}

/// A register, while it takes one delivery.
pub(super) struct Taking<'t, 'a> {
    pub(super) capture: &'t mut Capture<'a>,
    pub(super) capturer: &'t Capturer,
    pub(super) register: &'t mut Captured,
    pub(super) queue: DeliveryQueue,
    pub(super) deliveries: &'t mut Vec<Delivery>,
    /// The incremental mark from before this run.
    pub(super) mark: Option<&'t Mark>,
    /// How far this run's files have taken it.
    pub(super) next_mark: Option<Mark>,
    pub(super) baseline: Baseline,
    /// Under Full, the index of the file whose rows the register holds.
    pub(super) current_full_file: Option<usize>,
    /// The files that have been counted as captured or rejected.
    pub(super) read_indexes: HashSet<usize>,
    pub(super) outcome: Outcome,
}

impl Taking<'_, '_> {
    /// Captures the files at `indexes` as one delivery. Returns whether it was accepted.
    pub(super) fn take(&mut self, indexes: &[usize]) -> Result<bool, Error> {
        let (bookmark, known) = (self.capture.log.bookmark(), self.deliveries.len());
        let mut rows = RowCounts::default();
        match self.try_take(indexes, &mut rows) {
            Ok(()) => {
                self.read_indexes.extend(indexes);
                self.capture.files.captured += indexes.len() as u64;
                self.capture.rows += rows;
                return Ok(true);
            }
            Err(Failure::Fatal(error)) => return Err(error),
            Err(Failure::Copy { index, original_index }) => {
                self.capture.log.retract(bookmark);
                self.deliveries.truncate(known);
                self.note(&self.queue.describe_obstacle(index, Obstacle::CopyOf(original_index)))?;
                self.queue.mark_skipped_copy(index, original_index);
            }
            Err(Failure::Rejected(mut finding)) => {
                // Findings about single rows stay only where they are the reason.
                if !matches!(finding.code, Code::TooManyErrors | Code::TooManyDuplicates) {
                    self.capture.log.retract(bookmark);
                }
                let mut added = self.deliveries.split_off(known);
                // One of several sheets is not to blame for the whole file.
                let blamed = added.pop().filter(|last| added.last() != Some(last));
                finding.sheet = finding.sheet.or(blamed.and_then(|delivery| delivery.sheet));
                self.capture.rows += rows.all_rejected();
                self.reject(indexes, *finding)?;
            }
        }
        Ok(false)
    }

    /// Rejects the delivery of the files at `indexes`.
    pub(super) fn reject(&mut self, indexes: &[usize], mut finding: Finding) -> Result<(), Error> {
        let last_file = indexes.last().and_then(|index| self.queue.get_file(*index));
        finding.file = finding.file.or(last_file.map(|file| file.name().to_owned()));
        self.note(&finding)?;
        self.outcome.rejections.push(finding);
        self.capture.files.rejected += indexes.len() as u64;
        self.read_indexes.extend(indexes);
        for index in indexes {
            self.queue.mark_rejected(*index);
        }
        Ok(())
    }

    pub(super) fn note(&mut self, finding: &Finding) -> Result<(), Error> {
        self.capture.note(&self.capturer.path, finding)
    }

    fn try_take(&mut self, indexes: &[usize], rows: &mut RowCounts) -> Result<(), Failure> {
        let rules = &self.capturer.rules;
        let is_guarded = rules.method == CaptureMethod::Full && !self.capture.options.allow_deletes;
        if is_guarded
            && rules.combines_files
            && let Some(finding) =
                check_file_count(self.register.last_delivery.as_ref(), indexes.len())
        {
            return Err(rejection(finding));
        }
        let earlier_count = self.deliveries.len();
        let (read, sorter) = self.read_files(indexes, rows)?;
        let applied = self.apply_rows(&read, sorter)?;
        if let Some(conflict) = &applied.arbitration.conflict {
            return Err(self.describe_conflict(conflict));
        }
        self.check_limits(&applied)?;
        if applied.counts.has_deletions
            && let Some(finding) = read.iter().find_map(|file| self.find_lost_deletion_column(file))
        {
            return Err(rejection(finding));
        }
        if is_guarded {
            let files = read.iter().map(|file| (self.get_file_name(file), file.finished.reading));
            let delivery = FullDelivery {
                limit: rules.delete_limit,
                register: self.register,
                baseline: &self.baseline,
                earlier_deliveries: &self.deliveries[..earlier_count],
                files: files.collect(),
                applied: &applied,
            };
            if let Some(finding) = delivery.find_violation() {
                if let (Some(counts), [index]) = (delivery.count_excess_omissions(), indexes) {
                    self.queue.set_excess_omissions(*index, counts);
                }
                return Err(rejection(finding));
            }
        }
        self.warn_of_dropped_values(&applied)?;
        let late = applied.rejected.len() as u64;
        *rows = RowCounts::new(rows.accepted - late, rows.filtered, rows.rejected + late);
        self.accept(read, applied)
    }

    pub(super) fn read_files(
        &mut self,
        indexes: &[usize],
        rows: &mut RowCounts,
    ) -> Result<(Vec<Read>, Sorter), Failure> {
        let (mut sorter, mut read) = (self.capture.transaction.new_sorter(), Vec::new());
        for &index in indexes {
            let Some(file) = self.queue.get_file(index).cloned() else { continue };
            read.push(self.read(index, &file, &mut sorter, rows).map_err(
                |failure| match failure {
                    Failure::Rejected(finding) => rejection(finding.in_file(file.name())),
                    other => other,
                },
            )?);
        }
        Ok((read, sorter))
    }

    pub(super) fn get_file_name(&self, file: &Read) -> &str {
        self.queue.get_file(file.index).map_or("", InputFile::name)
    }

    pub(super) fn apply_rows(&mut self, read: &[Read], sorter: Sorter) -> Result<Applied, Error> {
        let rules = &self.capturer.rules;
        let mut census = self.register.census.clone();
        let layouts: BTreeMap<_, _> = read
            .iter()
            .map(|it| (LayoutId(it.number), census.layout_of(&it.taken.columns, it.number)))
            .collect();
        // A row whose ID is unknown might be any of the records that seem to have been left out.
        let method = match rules.method {
            CaptureMethod::Full if read.iter().any(|file| file.taken.has_unknown_id) => {
                CaptureMethod::Delta
            }
            method => method,
        };
        let is_sole_file = match read {
            _ if self.queue.get_last_captured().is_none() => true,
            [only] => !self.queue.has_other_captured_file(only.index),
            _ => false,
        };
        let needs_write_order = match rules.method {
            CaptureMethod::Full => rules.combines_files && !is_sole_file,
            _ => !is_sole_file || rules.delete_where.is_some(),
        };
        let write_order = WriteOrder {
            queue: &self.queue,
            last_writes: self.register.last_writes,
            method: rules.method,
            combines_files: rules.combines_files,
            is_sole_file,
            reports_overruled_rows: read
                .iter()
                .any(|file| *self.queue.get_status(file.index) == FileStatus::Pending),
        };
        let needs_baseline = method == CaptureMethod::Full && self.baseline.is_outdated();
        let application = Application {
            register: &self.capturer.path,
            identifier: self.capturer.feed.identifier(),
            deliveries: self.deliveries,
            identity: &rules.identity,
            duplicates: &rules.duplicates,
            delete_where: rules.delete_where.as_ref(),
            effect: Effect::Capture(method),
            context: DeliveryContext {
                write_order: needs_write_order.then_some(write_order),
                baseline: needs_baseline.then_some(&self.baseline),
                delivery_ranks: Vec::new(),
            },
            incoming: sorter.finish(),
            layouts,
            decimal_commas: read
                .iter()
                .filter(|file| !file.taken.decimal_commas.is_empty())
                .map(|file| (LayoutId(file.number), file.taken.decimal_commas.clone()))
                .collect(),
        };
        let Capture { transaction, workers, log, .. } = self.capture;
        application.apply(self.register.table, census, transaction, workers, log)
    }

    fn describe_conflict(&self, conflict: &Conflict) -> Failure {
        let find_index =
            |delivery: u32| self.deliveries.get(delivery as usize)?.find_file_index(&self.queue);
        let obstacle = find_index(conflict.origin.delivery)
            .zip(find_index(conflict.other_delivery))
            .and_then(|(index, other_index)| {
                Some((index, self.queue.get_conflict_obstacle(index, other_index)?))
            });
        match obstacle {
            Some((index, Obstacle::CopyOf(original_index))) => {
                Failure::Copy { index, original_index }
            }
            Some((index, obstacle)) => {
                let mut finding = self.queue.describe_obstacle(index, obstacle).about(&conflict.id);
                finding.sheet.clone_from(&self.deliveries[conflict.origin.delivery as usize].sheet);
                rejection(finding.at_line(conflict.origin.line))
            }
            None => self.capture.transaction.state().unreadable().into(),
        }
    }

    fn accept(&mut self, read: Vec<Read>, applied: Applied) -> Result<(), Failure> {
        self.baseline.add_delivery(&applied);
        self.capture.transaction.add(self.register.table, applied.segment)?;
        if let Some(segment) = applied.last_writes.filter(|segment| !segment.is_empty()) {
            let table = *self
                .register
                .last_writes
                .get_or_insert_with(|| self.capture.catalogue.new_table());
            self.capture.transaction.add(table, segment)?;
        }
        self.register.census = applied.census;
        self.register.last_delivery = Some(self.describe_delivery(&read));
        let get_file_id = |delivery: u32| self.deliveries.get(delivery as usize)?.file_id;
        let overruled_files: HashSet<_> = applied
            .arbitration
            .overruled_deliveries
            .iter()
            .filter_map(|number| get_file_id(*number))
            .collect();
        let mut rejected_by_file: BTreeMap<_, Vec<u64>> = BTreeMap::new();
        for row in &applied.rejected {
            rejected_by_file.entry(get_file_id(row.delivery)).or_default().push(row.ordinal);
        }
        let mut results = Vec::new();
        for mut file in read {
            let file_id = self.queue.get_record(file.index).id();
            file.taken.rejected.extend(rejected_by_file.remove(&Some(file_id)).unwrap_or_default());
            if let Some(mark) = file.finished.mark(file.taken.rejected.iter().copied()) {
                self.next_mark = Some(self.next_mark.take().into_iter().fold(mark, Mark::merge));
            }
            let mut result = self.build_capture_result(&file, applied.counts);
            result.has_unstored_rows |= overruled_files.contains(&file_id);
            results.push((file.index, result));
        }
        self.queue.mark_captured(results);
        Ok(())
    }

    pub(super) fn build_capture_result(&self, file: &Read, counts: Counts) -> CaptureResult {
        let rules = &self.capturer.rules;
        let Read { taken, finished, .. } = file;
        CaptureResult {
            is_complete: taken.rejected.is_empty()
                && taken.rows.rejected == 0
                && !taken.has_missed_records,
            has_unstored_rows: finished.reading.has_unread_content
                || finished.reading.has_swallowed_rows
                || finished.behind_watermark_count > 0
                || self.has_rows_dropped_by_missing_column(file, counts),
            has_unkeyed_rows: taken.missing_id_count > 0 && !rules.permits_missing_ids,
            is_indexed: rules.method != CaptureMethod::Full,
            fingerprint: finished.fingerprint.clone(),
        }
    }

    fn describe_delivery(&self, read: &[Read]) -> LastDelivery {
        let feed = &self.capturer.feed;
        let with_columns: Vec<_> = read.iter().filter(|file| file.has_columns).collect();
        let (columns, filter_columns) = match (with_columns.first(), &self.register.last_delivery) {
            (Some(first), _) => {
                let columns = first.taken.columns.names().iter().filter(|name| {
                    with_columns.iter().all(|file| file.taken.columns.position(name).is_some())
                });
                let filter_columns = list_filter_columns(feed).filter(|name| {
                    with_columns.iter().all(|file| has_input_column(&file.finished, name))
                });
                (Arc::new(columns.collect()), filter_columns.cloned().collect())
            }
            // A JSON or XML file without records says nothing about columns.
            (None, Some(last)) => (last.columns.clone(), last.filter_columns.clone()),
            (None, None) => Default::default(),
        };
        LastDelivery {
            files: read.len(),
            columns,
            was_full: self.capturer.rules.method == CaptureMethod::Full,
            filter_columns,
            sheet_columns: collect_sheet_columns(
                self.capturer,
                read.iter().flat_map(|file| &file.sheets),
            ),
            line_ends: Some(LineEndCounts::from_facts(
                read.iter().map(|file| file.finished.reading),
            )),
        }
    }

    fn read(
        &mut self,
        index: usize,
        file: &InputFile,
        sorter: &mut Sorter,
        counts: &mut RowCounts,
    ) -> Result<Read, Failure> {
        let Capturer { path, feed, rules, .. } = self.capturer;
        let (now, report) = (self.capture.now.clone(), self.capture.options.progress);
        let stage = Stage::Capturing { register: path, file: file.name() };
        let progress = |done| {
            report
                .into_iter()
                .for_each(|report| report(Progress { stage, done, total: file.size() }))
        };
        let wanted = rules.identity.telltale_columns();
        let mut delivery = Delivery::new(file.name(), self.capture.number, &now);
        let stored_ids = StoredIds {
            identity: rules.identity.clone(),
            identifier: feed.identifier().map(str::to_owned),
            delivery: delivery.clone(),
            table: self.capture.transaction.state().table(self.register.table).clone(),
        };
        let opening = Opening {
            keeps_excluded_rows: false,
            wanted_columns: &wanted,
            record_ids: Some(&stored_ids.into_record_ids()),
            mark: self.mark,
            used_columns: None,
            now: &now,
            progress: Some(&progress),
        };
        let rows = feed.open(file, opening).map_err(|error| rejection(error.to_finding()))?;

        let number = self.deliveries.len() as u32;
        delivery.file_id = Some(self.queue.get_record(index).id());
        delivery.sheet = rows.sheet().map(str::to_owned);
        let sheets = delivery.split_by_sheet(rows.sheets());
        self.deliveries.extend(sheets.iter().cloned());
        if let Some(columns) = rows.columns() {
            self.check_columns(columns, &delivery)?;
        }
        if let Some(last) = &self.register.last_delivery
            && let Some(finding) =
                find_lost_sheet_column(self.capturer, &last.sheet_columns, rows.sheets())
        {
            return Err(rejection(finding));
        }
        let sheet_infos = rows.sheets().to_vec();
        let has_header = rows.columns().is_some();
        let intake = Intake {
            register: path,
            identifier: feed.identifier(),
            rules,
            delivery: &delivery,
            sheets: &sheets,
            number,
        };
        let (taken, finished) = intake
            .read(rows, self.capture.workers, sorter, &mut self.capture.log)
            .map_err(|stop| match stop {
                Stop::File(error) => rejection(error.to_finding()),
                Stop::Run(error) => Failure::Fatal(error),
            })?;
        *counts += taken.rows;
        // XML and JSON have only the columns that their records show.
        if !has_header && taken.rows.read > 0 {
            self.check_columns(&taken.columns, &delivery)?;
        }
        if let Some(finding) =
            find_lost_filter_column(feed, self.register, &finished, &taken.columns)
        {
            return Err(rejection(finding));
        }
        for (required, count) in rules.required.iter().zip(&taken.unset) {
            if (1..=*count).contains(&required.limit) {
                let message = format!(
                    "{count} rows lack `{}`, and `max_required_field_errors` is {}, so the file was rejected",
                    required.column, required.limit
                );
                return Err(rejection(
                    Finding::error(Code::TooManyErrors, message).in_column(&required.column),
                ));
            }
        }
        finished
            .findings
            .iter()
            .try_for_each(|finding| self.note(&finding.clone().in_file(file.name())))?;
        let has_columns = has_header || taken.rows.read > 0;
        if has_columns {
            self.warn_of_columns(&taken.columns, file.name())?;
        }
        Ok(Read { index, number, taken, finished, has_columns, sheets: sheet_infos })
    }

    fn check_limits(&self, applied: &Applied) -> Result<(), Failure> {
        let rules = &self.capturer.rules;
        let settings = ["duplicate_sequential_max", "duplicate_non_sequential_max"];
        for ((count, limit), setting) in
            applied.repeats.into_iter().zip(rules.max_duplicates).zip(settings)
        {
            if (1..=count).contains(&limit) {
                let message = format!(
                    "the repeated rows number {count}, and `{setting}` is {limit}, so the file was rejected"
                );
                return Err(rejection(Finding::error(Code::TooManyDuplicates, message)));
            }
        }
        if applied.census.names.len() > MAX_NAMES {
            let message = format!(
                "the register would have more than {MAX_NAMES} attribute names or association types; \
                 check that the right column is set to hold them"
            );
            return Err(rejection(Finding::error(Code::LimitExceeded, message)));
        }
        Ok(())
    }
}
