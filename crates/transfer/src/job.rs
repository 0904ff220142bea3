//! What one transfer is given, and what it reports.

use std::collections::HashSet;
use std::fmt;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use jiff::ZonedDateTime;
use regather_record::{Batch, BoxError, Category, FindingTally, RowCounts, Severity, Workers};
use regather_source::{Feed, Fingerprint, InputFile};
use regather_store::Store;
use serde::Serialize;

use crate::{Consumed, Findings, MissingRow};

/// The consolidated objects, for the connectors that read them.
pub trait Objects: Send + Sync {
    /// Gives `each` the objects of a category as a table, in order, until it breaks. The first
    /// batch, which may be empty, has the columns.
    fn scan(
        &self,
        category: Category,
        workers: &Workers,
        each: &mut (dyn FnMut(Batch) -> ControlFlow<()> + Send),
    ) -> Result<(), BoxError>;
}

/// Is told an input's name, how many of its bytes are done, and how many it has.
pub type Progress = dyn Fn(&str, u64, u64) + Send + Sync;

/// Which files a project's jobs delete or move once all of them have stored their rows.
#[derive(Clone, Debug, Default)]
pub struct Disposal {
    /// The feeds that do.
    pub feeds: Vec<Feed>,
    /// The location and digest of each file that stayed because some job had not stored it.
    pub retained_files: HashSet<(String, String)>,
}

impl Disposal {
    pub(crate) fn covers(&self, file: &InputFile) -> bool {
        self.feeds.iter().any(|feed| feed.matches(Path::new(&file.location())))
    }

    pub(crate) fn is_retained(&self, file: &InputFile, content: &Fingerprint) -> bool {
        self.retained_files.contains(&(file.location(), content.digest()))
    }
}

/// The circumstances of one transfer.
#[derive(Clone)]
pub struct Job {
    /// The threads, and the token that cancels them.
    pub workers: Workers,
    /// The run's clock.
    pub now: ZonedDateTime,
    /// Does everything, then undoes it.
    pub dry_run: bool,
    /// Loads files that have been loaded before.
    pub again: bool,
    /// Lifts the guards against a sync that would delete or change rows by mistake.
    pub allow_deletes: bool,
    /// Loads the rows that were rejected from files that have not changed since.
    pub retry: bool,
    /// Which files the project's jobs delete or move.
    pub disposal: Disposal,
    /// Keeps findings until they are reported, and the incremental marks of connectors that write
    /// no table. Except in a dry run, the caller holds its writer's lock.
    pub store: Store,
    /// The consolidated objects.
    pub objects: Option<Arc<dyn Objects>>,
    /// Is told how far each input has come.
    pub progress: Option<Arc<Progress>>,
}

impl fmt::Debug for Job {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut job = formatter.debug_struct("Job");
        job.field("dry_run", &self.dry_run).field("again", &self.again).finish_non_exhaustive()
    }
}

/// What became of a transfer's inputs. A table or a category counts as a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct InputCounts {
    /// Those whose rows were written.
    pub loaded: u64,
    /// Those that had been loaded before.
    pub unchanged: u64,
    /// Those of which nothing was written.
    pub rejected: u64,
}

impl InputCounts {
    /// Whether any was loaded or rejected.
    pub fn were_read(&self) -> bool {
        self.loaded + self.rejected > 0
    }
}

/// All that a transfer leaves to its caller.
#[derive(Debug)]
pub struct Report {
    /// Its counts. The caller tallies the findings as it keeps them.
    pub summary: TransferSummary,
    /// All that was noticed.
    pub findings: Findings,
    /// The files that are safely committed with nothing rejected or unread, and so may be cleared away.
    pub consumed: Vec<Consumed>,
}

/// What a transfer did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct TransferSummary {
    /// The connector's name.
    pub connector: String,
    /// Whether everything was undone.
    pub dry_run: bool,
    /// What became of the inputs.
    pub files: InputCounts,
    /// What became of their rows. A row is accepted if any output took it.
    pub rows: RowCounts,
    /// How many rows a sync deleted or changed because its input lacked them. `None` if no output
    /// has the mode `sync`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<u64>,
    /// In a dry run, those rows, and the missing rows of any input that a guard rejected.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing_rows: Vec<MissingRow>,
    /// The unchanged files that were loaded with other settings than the connector now has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outdated: Vec<String>,
    /// The unchanged files of which rows were rejected when they were loaded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub incomplete: Vec<String>,
    /// The files that were not deleted or moved, because they may have data that was neither
    /// loaded, rejected nor filtered by a setting.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<String>,
    /// What was noticed, by kind, the gravest first.
    pub findings: Vec<FindingTally>,
}

impl TransferSummary {
    /// Whether a row or a file was rejected.
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|tally| tally.severity == Severity::Error)
    }
}
