//! What a job stores about its files between runs.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::series::sort_by_name;
use crate::Fingerprint;

/// Identifies a [`FileRecord`] within its history.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct FileId(pub(super) u64);

/// One position in the order of a job's files. A file that is overwritten and moves to a new
/// position gets a new record, and the old one stays for the rows that came from it.
///
/// State format 1 has only the first five fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileRecord {
    pub(super) name: String,
    /// The content that was last captured at this position.
    pub(super) captured: Option<Fingerprint>,
    /// No row of that content was rejected.
    #[serde(rename = "is_whole")]
    pub(super) is_complete: bool,
    /// Other content was captured under this name before.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) was_overwritten: bool,
    #[serde(rename = "was_handed_in", skip_serializing_if = "is_default")]
    pub(super) is_upload: bool,

    /// 0 until [`FileHistory::upgrade`] assigns one.
    pub(super) id: FileId,
    /// The sequence number of the arrival of its latest content.
    pub(super) arrival: u64,
    /// Equal for the files that took their positions in one run.
    pub(super) arrival_group: u64,
    /// The sequence number of the delivery that last captured it.
    pub(super) capture_sequence: u64,
    /// How many files before it in the listing have the same name.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) occurrence: u32,
    /// In nanoseconds since 1970.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) modified: Option<i64>,
    /// For derived rows, the digest of the input that they were derived from.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) input_digest: Option<String>,
    /// Content that was found under this name and not captured.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) uncaptured: Option<Fingerprint>,
    /// The uncaptured content was rejected.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) was_rejected: bool,
    /// The file whose content it repeats. If `captured` is unset, it was skipped for that reason.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) copy_of: Option<String>,
    /// Content that was captured at this position before `captured`.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) earlier_contents: Vec<Fingerprint>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) has_unstored_rows: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) has_unkeyed_rows: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) is_indexed: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) is_unverified: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) excess_omissions: Option<OmissionCounts>,
    /// Content that was captured at this position before the job dropped its rows.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) forgotten_contents: Vec<Fingerprint>,
    /// The name under which a moved file first had this position. It decides the file's series.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) former_name: Option<String>,
}

/// How many of a job's records a Full delivery leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OmissionCounts {
    /// The records that it leaves out.
    pub omitted: u64,
    /// The records that it was compared with.
    pub stored: u64,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl FileRecord {
    /// Its ID, which a job stores with the rows that came from it.
    pub fn id(&self) -> FileId {
        self.id
    }

    /// The file's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many files before it in the listing have the same name.
    pub fn occurrence(&self) -> u32 {
        self.occurrence
    }

    /// The content that was last captured, or `None` if it was always rejected or skipped.
    pub fn captured(&self) -> Option<&Fingerprint> {
        self.captured.as_ref()
    }

    /// Whether no row of the captured content was rejected.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// Whether other content was captured under this name before.
    pub fn was_overwritten(&self) -> bool {
        self.was_overwritten
    }

    /// Whether the host delivered it, so that no listing contains it.
    pub fn is_upload(&self) -> bool {
        self.is_upload
    }

    /// See [`CaptureResult::is_indexed`].
    pub fn is_indexed(&self) -> bool {
        self.is_indexed
    }

    /// Whether state format 1 captured it, which did not record whether every row was stored, and
    /// it has not been read since.
    pub fn is_unverified(&self) -> bool {
        self.is_unverified || self.id == FileId(0) && self.captured.is_some()
    }

    /// The counts for which its uncaptured content was rejected, if they were counted from the
    /// start of that run. A later run cannot count them again.
    pub fn get_excess_omissions(&self) -> Option<OmissionCounts> {
        self.excess_omissions
    }

    /// The file's content, if every row of it was stored or was filtered by an explicit setting.
    /// Only then may the file be deleted or moved.
    pub fn get_stored_content(&self) -> Option<&Fingerprint> {
        self.captured.as_ref().filter(|_| self.is_fully_stored() && !self.is_unverified())
    }

    pub(super) fn is_fully_stored(&self) -> bool {
        self.captured.is_some()
            && self.is_complete
            && !self.has_unstored_rows
            && !self.has_unkeyed_rows
    }

    pub(super) fn is_skipped_copy(&self) -> bool {
        self.captured.is_none() && self.copy_of.is_some()
    }
}

/// What became of the rows of a captured file.
#[derive(Clone, Debug)]
pub struct CaptureResult {
    /// The content that was read.
    pub fingerprint: Fingerprint,
    /// No row was rejected.
    pub is_complete: bool,
    /// Some rows were neither stored, nor rejected, nor filtered by an explicit setting.
    pub has_unstored_rows: bool,
    /// Some rows were left out because they have no key, and no setting permits that.
    pub has_unkeyed_rows: bool,
    /// The job can tell which records the file set, even those that it deleted or repeated
    /// unchanged, without reading it again.
    pub is_indexed: bool,
}

impl CaptureResult {
    /// The result for a file all of whose rows were stored.
    pub fn complete(fingerprint: Fingerprint) -> CaptureResult {
        CaptureResult {
            fingerprint,
            is_complete: true,
            has_unstored_rows: false,
            has_unkeyed_rows: false,
            is_indexed: true,
        }
    }
}

/// The files that a job has seen, from earliest to latest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FileHistory(pub(super) Vec<FileRecord>);

impl FromIterator<FileRecord> for FileHistory {
    fn from_iter<I: IntoIterator<Item = FileRecord>>(records: I) -> FileHistory {
        FileHistory(records.into_iter().collect())
    }
}

impl FileHistory {
    /// Adds the files that one run captured, by name, when the job kept no history.
    pub fn push_unordered_run(&mut self, captures: Vec<(String, CaptureResult)>) {
        for (name, result) in sort_by_name(captures, |(name, _)| name) {
            self.0.push(FileRecord {
                name,
                captured: Some(result.fingerprint),
                is_complete: result.is_complete,
                has_unstored_rows: result.has_unstored_rows,
                ..FileRecord::default()
            });
        }
    }

    /// The records, from earliest to latest.
    pub fn records(&self) -> &[FileRecord] {
        &self.0
    }

    /// The index of the file that was captured last. A Full delivery has replaced all others.
    pub fn find_last_captured(&self) -> Option<usize> {
        find_last_captured(self.0.iter())
    }

    /// The record of the latest version of each file, by name. Uploads are left out.
    pub fn get_latest_versions(&self) -> HashMap<&str, &FileRecord> {
        let mut versions = HashMap::new();
        for record in self.0.iter().filter(|record| !record.is_upload) {
            let latest = versions.entry(record.name()).or_insert(record);
            if record.id > latest.id {
                *latest = record;
            }
        }
        versions
    }

    /// Whether the latest version of some file has rejected rows, or was rejected.
    pub fn has_incomplete_file(&self) -> bool {
        let versions = self.get_latest_versions();
        versions.values().any(|record| !record.is_complete && !record.is_skipped_copy())
    }

    /// Counts rows without a key as filtered by an explicit setting, in every file so far.
    pub fn permit_unkeyed_rows(&mut self) {
        for record in &mut self.0 {
            record.has_unkeyed_rows = false;
        }
    }

    /// Clears [`FileRecord::is_indexed`] on every file, as the job's keys may have changed.
    pub fn invalidate_index(&mut self) {
        for record in &mut self.0 {
            record.is_indexed = false;
        }
    }

    /// The history for a job that has dropped its rows. Nothing is captured, and the files that
    /// are still present keep their order.
    #[must_use]
    pub fn without_captures(mut self) -> FileHistory {
        self.upgrade();
        let reset = |record: FileRecord| FileRecord {
            forgotten_contents: (record.forgotten_contents.into_iter())
                .chain(record.earlier_contents)
                .chain(record.captured.clone())
                .collect(),
            uncaptured: record.uncaptured.or(record.captured),
            excess_omissions: record.excess_omissions,
            former_name: record.former_name,
            name: record.name,
            id: record.id,
            arrival: record.arrival,
            arrival_group: record.arrival_group,
            occurrence: record.occurrence,
            modified: record.modified,
            ..FileRecord::default()
        };
        FileHistory(self.0.into_iter().filter(|record| !record.is_upload).map(reset).collect())
    }

    /// Fills in what state format 1 did not store. Its files were applied in the stored order, so
    /// each counts as the arrival of a separate run.
    pub(super) fn upgrade(&mut self) {
        for (sequence, record) in (1..).zip(&mut self.0) {
            if record.id == FileId(0) {
                record.id = FileId(sequence);
                record.arrival = sequence;
                record.arrival_group = sequence;
                record.modified = record.captured.as_ref().and_then(Fingerprint::get_modified_time);
                record.was_rejected = record.captured.is_none();
                record.is_unverified = record.captured.is_some();
            }
        }
    }
}

pub(super) fn find_last_captured<'r>(
    records: impl Iterator<Item = &'r FileRecord>,
) -> Option<usize> {
    let captured = records.enumerate().filter(|(_, record)| record.captured.is_some());
    captured.max_by_key(|(_, record)| record.capture_sequence).map(|(index, _)| index)
}
