//! The files of one run, in order, and the results that the job records for them.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use regather_record::Finding;

use super::history::{
    CaptureResult, FileHistory, FileId, FileRecord, OmissionCounts, find_last_captured,
};
use super::series::{SeriesPosition, find_series_positions};
use super::setting::CompiledOrder;
use crate::{Fingerprint, InputFile};

/// The state of a file in this run.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum FileStatus {
    /// The listing does not contain it.
    #[default]
    Absent,
    /// It has the content that was captured.
    Unchanged,
    /// It is new, has changed, or has not been captured so far.
    Pending,
    /// Its rows were captured and must be applied again: a new `file_order` has moved it after a
    /// file that was applied later, or its rows are derived from the same input by other rules.
    Outdated,
    /// It was skipped as the copy of a superseded file.
    SkippedCopy,
    /// It is pending, but `file_order` gives it no sort key. The finding rejects it.
    Unsortable(Box<Finding>),
}

#[derive(Debug, Default)]
pub(super) struct Entry {
    pub(super) record: FileRecord,
    pub(super) file: Option<InputFile>,
    pub(super) status: FileStatus,
    /// The file's fingerprint, if it was computed before reading.
    pub(super) fingerprint: Option<Fingerprint>,
    /// The captured record that has the same name and an earlier version of the file.
    pub(super) predecessor: Option<FileId>,
    /// The listing contains this version of the file or a later one.
    pub(super) is_name_listed: bool,
    /// It is unchanged, and pending only because the job has dropped its rows.
    pub(super) is_recaptured: bool,
    /// The other file whose content this one may repeat.
    pub(super) original: Option<FileId>,
    pub(super) series: OnceLock<Vec<SeriesPosition>>,
}

impl Entry {
    pub(super) fn get_series_positions(&self) -> &[SeriesPosition] {
        let name = self.record.former_name.as_ref().unwrap_or(&self.record.name);
        self.series.get_or_init(|| find_series_positions(name))
    }

    pub(super) fn is_listed_or_captured(&self) -> bool {
        self.file.is_some() || self.record.captured.is_some()
    }

    pub(super) fn has_new_name(&self) -> bool {
        self.record.captured.is_none() && self.predecessor.is_none()
    }
}

/// For each series, the captured file that is last in it.
#[derive(Debug, Default)]
pub(super) struct SeriesIndex(HashMap<String, (SeriesPosition, FileId)>);

impl SeriesIndex {
    pub(super) fn from_entries(entries: &[Entry]) -> SeriesIndex {
        let mut index = SeriesIndex::default();
        for entry in entries.iter().filter(|entry| entry.record.captured.is_some()) {
            index.insert(entry);
        }
        index
    }

    fn insert(&mut self, entry: &Entry) {
        if entry.record.is_upload {
            return;
        }
        for position in entry.get_series_positions() {
            // Where the counters are ambiguous, the file that was captured later is the later one.
            let last = self.0.get(&position.series);
            if last.is_none_or(|(last, _)| position.compare(last) != Some(Ordering::Less)) {
                self.0.insert(position.series.clone(), (position.clone(), entry.record.id));
            }
        }
    }

    /// A captured file that is later than `entry` in one of its series.
    pub(super) fn find_later(&self, entry: &Entry) -> Option<FileId> {
        entry.get_series_positions().iter().find_map(|position| {
            let (last, id) = self.0.get(&position.series)?;
            (last.compare(position) == Some(Ordering::Greater)).then_some(*id)
        })
    }
}

/// A job's files from earliest to latest, including those that are gone. Methods take and return
/// indexes in this order, which stay valid as long as the queue exists.
#[derive(Debug)]
pub struct DeliveryQueue {
    pub(super) entries: Vec<Entry>,
    /// `file_order` is unset.
    pub(super) is_order_inferred: bool,
    /// The job has dropped its rows and reads its files again.
    pub(super) is_recapturing: bool,
    pub(super) last_captured: Option<usize>,
    /// The greatest index of a captured file.
    pub(super) latest_captured: Option<usize>,
    indexes: HashMap<FileId, usize>,
    series_index: OnceLock<SeriesIndex>,
}

impl DeliveryQueue {
    /// The queue of a run that lists no files, to which only an upload can be added.
    pub fn without_listing(mut history: FileHistory) -> DeliveryQueue {
        history.upgrade();
        let entries = history.0.into_iter().map(|record| Entry { record, ..Entry::default() });
        DeliveryQueue::new(entries.collect(), false)
    }

    pub(super) fn new(entries: Vec<Entry>, is_order_inferred: bool) -> DeliveryQueue {
        let records = || entries.iter().map(|entry| &entry.record);
        DeliveryQueue {
            is_order_inferred,
            is_recapturing: false,
            last_captured: find_last_captured(records()),
            latest_captured: records().rposition(|record| record.captured.is_some()),
            indexes: records().map(|record| record.id).zip(0..).collect(),
            series_index: OnceLock::new(),
            entries,
        }
    }

    /// The history to store with the rows of this run.
    pub fn into_history(self) -> FileHistory {
        FileHistory(self.entries.into_iter().map(|entry| entry.record).collect())
    }

    /// The indexes of all files.
    pub fn indexes(&self) -> std::ops::Range<usize> {
        0..self.entries.len()
    }

    /// The stored record of a file.
    pub fn get_record(&self, index: usize) -> &FileRecord {
        &self.entries[index].record
    }

    /// The file itself, unless it is [absent](FileStatus::Absent).
    pub fn get_file(&self, index: usize) -> Option<&InputFile> {
        self.entries[index].file.as_ref()
    }

    /// The state of a file.
    pub fn get_status(&self, index: usize) -> &FileStatus {
        &self.entries[index].status
    }

    /// Whether the listing contains this version of the file or a later one.
    pub fn is_name_listed(&self, index: usize) -> bool {
        self.entries[index].is_name_listed
    }

    /// Whether the file has not changed since it was captured, even if it is due to be read again.
    pub fn is_content_captured(&self, index: usize) -> bool {
        self.entries[index].is_recaptured
            || matches!(self.get_status(index), FileStatus::Unchanged | FileStatus::Outdated)
    }

    /// The index of the record with this ID.
    pub fn find_index(&self, id: FileId) -> Option<usize> {
        self.indexes.get(&id).copied()
    }

    /// The index of the file that was captured last.
    pub fn get_last_captured(&self) -> Option<usize> {
        self.last_captured
    }

    /// Whether a file other than that at `index` has been captured.
    pub fn has_other_captured_file(&self, index: usize) -> bool {
        let is_other =
            |(other, entry): (usize, &Entry)| other != index && entry.record.captured.is_some();
        self.last_captured.is_some_and(|last| last != index)
            || self.last_captured.is_some() && self.entries.iter().enumerate().rev().any(is_other)
    }

    /// A captured file that is later in a series of the file at `index`, if `file_order` is unset.
    pub(super) fn find_later_in_series(&self, index: usize) -> Option<usize> {
        if !self.is_order_inferred || self.entries[index].record.is_upload {
            return None;
        }
        let series_index =
            self.series_index.get_or_init(|| SeriesIndex::from_entries(&self.entries));
        self.find_index(series_index.find_later(&self.entries[index])?)
    }

    /// Sorts the files of a combined delivery, so that a late file takes its position in its series.
    pub fn sort_parts(&self, parts: &mut [usize]) {
        if !self.is_order_inferred {
            return;
        }
        let mut members_by_series: BTreeMap<&str, Vec<(&SeriesPosition, usize)>> = BTreeMap::new();
        for &index in parts.iter().filter(|index| !self.get_record(**index).is_upload) {
            for position in self.entries[index].get_series_positions() {
                let members = members_by_series.entry(&position.series).or_default();
                members.push((position, index));
            }
        }
        let mut slots: HashMap<usize, usize> = parts.iter().copied().zip(0..).collect();
        for mut members in members_by_series.into_values() {
            members.sort_unstable_by_key(|(position, index)| (&position.ordinal, *index));
            let first_and_last = members.first().zip(members.last());
            let neighbors = members.iter().zip(members.iter().skip(1));
            let mut pairs = neighbors.chain(first_and_last);
            if pairs.any(|((left, _), (right, _))| left.compare(right).is_none()) {
                continue;
            }
            let mut member_slots: Vec<_> = members.iter().map(|(_, index)| slots[index]).collect();
            member_slots.sort_unstable();
            for ((_, index), slot) in members.into_iter().zip(member_slots) {
                parts[slot] = index;
                slots.insert(index, slot);
            }
        }
    }

    pub(crate) fn rank_files(
        history: &FileHistory,
        order: &CompiledOrder,
    ) -> HashMap<FileId, usize> {
        let mut queue = DeliveryQueue::without_listing(history.clone());
        queue.is_order_inferred = matches!(order, CompiledOrder::Inferred);
        let mut captured: Vec<_> =
            queue.indexes().filter(|index| queue.get_record(*index).captured.is_some()).collect();
        queue.sort_parts(&mut captured);
        captured.into_iter().map(|index| queue.get_record(index).id).zip(0..).collect()
    }

    /// Makes unchanged files pending, for a job that has dropped its rows: all of them, or with
    /// `is_last_sufficient` only the one that was captured last.
    pub fn begin_recapture(&mut self, is_last_sufficient: bool) {
        self.is_recapturing = true;
        for (index, entry) in self.entries.iter_mut().enumerate() {
            if matches!(entry.status, FileStatus::Unchanged | FileStatus::Outdated)
                && (!is_last_sufficient || self.last_captured == Some(index))
            {
                entry.status = FileStatus::Pending;
                entry.is_recaptured = true;
            }
        }
    }

    /// Adds a host's upload as the latest file, and returns its index.
    pub fn push_upload(&mut self, file: &InputFile) -> usize {
        let arrival = self.entries.iter().map(|entry| entry.record.arrival).max().unwrap_or(0) + 1;
        // Consecutive uploads share one record, so that a service's history does not grow.
        if !self.entries.last().is_some_and(|entry| entry.record.is_upload) {
            let record = FileRecord {
                is_upload: true,
                id: FileId(arrival),
                arrival,
                arrival_group: arrival,
                ..FileRecord::default()
            };
            self.indexes.insert(record.id, self.entries.len());
            self.entries.push(Entry { record, ..Entry::default() });
        }
        let index = self.entries.len() - 1;
        self.entries[index].file = Some(file.clone());
        self.entries[index].status = FileStatus::Pending;
        index
    }

    /// Records that these files were captured as one delivery.
    pub fn mark_captured(&mut self, results: impl IntoIterator<Item = (usize, CaptureResult)>) {
        let sequence =
            self.last_captured.map_or(0, |last| self.get_record(last).capture_sequence) + 1;
        let mut last_part = None;
        for (index, result) in results {
            let original =
                self.find_original(index).map(|original| self.get_record(original).name.clone());
            let Entry { record, file, status, predecessor, .. } = &mut self.entries[index];
            let previous = record.captured.take();
            if let Some(previous) =
                previous.filter(|previous| !previous.same_content(&result.fingerprint))
            {
                record.was_overwritten = true;
                if !record.is_upload && previous.size > 0 {
                    record.earlier_contents.push(previous.without_stamp());
                }
            }
            if let Some(file) = file {
                if record.is_upload {
                    record.name = file.name().to_owned();
                    record.was_overwritten = false;
                }
                record.input_digest = file.input_digest().map(str::to_owned);
            }
            record.was_overwritten |= predecessor.is_some();
            record.captured = Some(result.fingerprint);
            record.is_complete = result.is_complete;
            record.has_unstored_rows = result.has_unstored_rows;
            record.has_unkeyed_rows = result.has_unkeyed_rows;
            record.is_indexed = result.is_indexed;
            record.capture_sequence = sequence;
            record.uncaptured = None;
            record.was_rejected = false;
            record.excess_omissions = None;
            record.forgotten_contents.clear();
            record.is_unverified = false;
            record.copy_of = original;
            *status = FileStatus::Unchanged;
            if let Some(series_index) = self.series_index.get_mut() {
                series_index.insert(&self.entries[index]);
            }
            last_part = last_part.max(Some(index));
        }
        self.last_captured = last_part.or(self.last_captured);
        self.latest_captured = self.latest_captured.max(last_part);
    }

    /// Records what became of the rows of an [unverified](FileRecord::is_unverified) file when it
    /// was read again. Its position and its arrival stay as they are.
    pub fn mark_verified(&mut self, index: usize, result: &CaptureResult) {
        let record = &mut self.entries[index].record;
        if record.captured().is_some_and(|captured| captured.same_content(&result.fingerprint)) {
            record.is_unverified = false;
            record.has_unstored_rows = result.has_unstored_rows || !result.is_complete;
            record.has_unkeyed_rows = result.has_unkeyed_rows;
        }
    }

    /// Sets [`FileRecord::get_excess_omissions`] of a file that is being rejected.
    pub fn set_excess_omissions(&mut self, index: usize, counts: OmissionCounts) {
        let record = &mut self.entries[index].record;
        record.excess_omissions = (!record.is_upload).then_some(counts);
    }

    /// Records that a file was rejected. It keeps its position as long as its content is unchanged.
    pub fn mark_rejected(&mut self, index: usize) {
        let entry = &mut self.entries[index];
        if entry.record.is_upload {
            if entry.record.captured.is_none() {
                self.indexes.remove(&entry.record.id);
                self.entries.pop();
            }
        } else if entry.status != FileStatus::Unchanged {
            entry.record.was_rejected = true;
            self.mark_superseded(index);
        }
    }

    /// Records that a file was not applied because a later Full delivery has replaced it.
    pub fn mark_superseded(&mut self, index: usize) {
        let Entry { record, file, fingerprint, .. } = &mut self.entries[index];
        if record.uncaptured.is_none() {
            // If it cannot be read, it keeps its position whatever its content turns out to be.
            record.uncaptured = fingerprint.take().or_else(|| file.as_ref()?.fingerprint().ok());
        }
    }

    /// Records that a file was skipped as a copy of the file at `original_index`.
    pub fn mark_skipped_copy(&mut self, index: usize, original_index: usize) {
        self.mark_superseded(index);
        let original = self.get_record(original_index);
        // Its fate is open as long as that of the original is.
        if original.captured.is_none() {
            return;
        }
        let original_name = original.name.clone();
        let entry = &mut self.entries[index];
        entry.record.copy_of = Some(original_name);
        entry.status = FileStatus::SkippedCopy;
    }
}
