//! What a run did, in numbers.

use std::ops::AddAssign;

use regather_record::{ChangeKind, FindingTally, RowCounts, Severity};
use serde::{Deserialize, Serialize};

/// What a run did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The run's number. A run that captured no file and has no new settings repeats the last.
    pub run: u64,
    /// What became of the files.
    pub files: FileCounts,
    /// What became of their rows.
    pub rows: RowCounts,
    /// How the objects differ from those of the run before.
    pub objects: ObjectCounts,
    /// The findings by code, the gravest first.
    pub findings: Vec<FindingTally>,
}

impl Summary {
    /// Whether a row or a file was rejected.
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|tally| tally.severity == Severity::Error)
    }
}

/// What became of a run's files. A file counts once for each register that reads it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileCounts {
    /// Files whose rows were taken.
    pub captured: u64,
    /// Files that there was no need to read.
    pub unchanged: u64,
    /// Files refused whole.
    pub rejected: u64,
}

/// How many objects differ between two runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ObjectCounts {
    /// New objects.
    pub added: u64,
    /// Objects of which something differs.
    pub changed: u64,
    /// Objects that are gone.
    pub deleted: u64,
}

impl ObjectCounts {
    pub(crate) fn count(&mut self, kind: ChangeKind) {
        match kind {
            ChangeKind::Added => self.added += 1,
            ChangeKind::Changed => self.changed += 1,
            ChangeKind::Deleted => self.deleted += 1,
        }
    }
}

impl AddAssign for ObjectCounts {
    fn add_assign(&mut self, other: ObjectCounts) {
        self.added += other.added;
        self.changed += other.changed;
        self.deleted += other.deleted;
    }
}

/// One line of the history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PastRun {
    /// Its number.
    pub run: u64,
    /// When it started, in ISO 8601 with its offset.
    pub time: String,
    /// What became of its files.
    pub files: FileCounts,
    /// What became of their rows.
    pub rows: RowCounts,
    /// How it changed the objects.
    pub objects: ObjectCounts,
}
