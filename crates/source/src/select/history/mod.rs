//! What a mark remembers of earlier rows, to tell a late row from one that has been loaded.
//!
//! Its size is bounded. The latest rows of an input are listed one by one. Older rows are only in
//! the [`Digest`] of their file, which shows that an interval has changed but not which row did.

mod auditor;
mod digest;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(super) use auditor::{Auditor, LateRows};
use digest::Digest;

use super::mark::{Taken, Time, merge_multisets};

const MAX_RECENT_ROWS: usize = 1000;
const MAX_FILES: usize = 1000;
/// The digests of all other files are reduced to a single checksum.
const MAX_DETAILED_FILES: usize = 8;

/// The time of a row and a short hash of its cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "(Time, u32)", into = "(Time, u32)")]
struct RowId {
    time: Time,
    hash: u32,
}

impl RowId {
    fn new((time, hash): Taken) -> RowId {
        RowId { time, hash: hash as u32 }
    }
}

impl From<(Time, u32)> for RowId {
    fn from((time, hash): (Time, u32)) -> RowId {
        RowId { time, hash }
    }
}

impl From<RowId> for (Time, u32) {
    fn from(row: RowId) -> (Time, u32) {
        (row.time, row.hash)
    }
}

/// The rows that the scans of one input have seen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct History {
    /// The latest rows that were loaded, sorted. Equal rows repeat.
    recent_rows: Vec<RowId>,
    /// `recent_rows` has every loaded row after this time.
    #[serde(skip_serializing_if = "Option::is_none")]
    complete_after: Option<Time>,
    /// Rows up to this time may have been loaded under a mark that had no history.
    #[serde(skip_serializing_if = "Option::is_none")]
    unrecorded_until: Option<Time>,
    /// By file name.
    files: BTreeMap<String, FileHistory>,
}

/// A file as it was last read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
struct FileHistory {
    digest: Digest,
    /// How many of its rows were behind the watermark and have never been loaded.
    late_row_count: u64,
    /// The first of those rows, where they could be identified.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    late_rows: Vec<RowId>,
    /// Its last line, if that had no line end and so was not loaded.
    #[serde(skip_serializing_if = "Option::is_none")]
    deferred_line: Option<DeferredLine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct DeferredLine {
    /// The row, if its time could be read.
    row: Option<RowId>,
}

impl History {
    /// The history of a mark at `watermark` that was stored without one.
    pub(super) fn unrecorded_until(watermark: Time) -> History {
        let until = Some(watermark);
        History { complete_after: until, unrecorded_until: until, ..History::default() }
    }

    /// The union of both. For a file that is in both, the entry of `later` is kept.
    pub(super) fn merge(mut self, later: History) -> History {
        self.recent_rows = merge_multisets(&self.recent_rows, &later.recent_rows);
        self.complete_after = self.complete_after.max(later.complete_after);
        self.unrecorded_until = self.unrecorded_until.max(later.unrecorded_until);
        self.files.extend(later.files);
        self.limit_size();
        self
    }

    fn limit_size(&mut self) {
        let excess = self.recent_rows.len().saturating_sub(MAX_RECENT_ROWS);
        let latest_dropped = self.recent_rows.drain(..excess).next_back().map(|row| row.time);
        self.complete_after = self.complete_after.max(latest_dropped);

        let mut files = Vec::from_iter(std::mem::take(&mut self.files));
        files.sort_by_key(|(_, file)| Reverse((file.deferred_line.is_some(), file.digest.latest)));
        files.truncate(MAX_FILES);
        for (_, file) in files.iter_mut().skip(MAX_DETAILED_FILES) {
            file.digest.limit_buckets(2);
            file.late_rows.clear();
        }
        self.files = files.into_iter().collect();
    }
}
