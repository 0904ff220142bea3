//! What a state records about the files of a feed.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use regather_record::BoxError;
use regather_rules::Snapshot;
use serde::{Deserialize, Serialize};

use crate::publish::file::FileMark;
use crate::publish::{Job, format_1};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct FeedNote {
    state: u64,
    /// The digest of the settings under which the current files were written.
    basis: String,
    /// The number and identity of the latest run at that time. Format 1 recorded none.
    latest_run: Option<(u64, String)>,
    /// The path pattern, while files are being written that `files` would not vouch for.
    pub(super) pending_pattern: Option<String>,
    /// By run; `None` if the run's changes can no longer be computed.
    pub(super) files: BTreeMap<u64, Option<FeedFile>>,
}

/// A file as this state wrote it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct FeedFile {
    pub(super) mark: FileMark,
    /// An edit in place keeps it, whereas another state's file replaces it.
    pub(super) created: Option<SystemTime>,
    /// Of the content. Format 1 recorded none.
    pub(super) digest: Option<String>,
    /// Whether it reflects other settings, or a run that a restored backup has discarded.
    pub(super) is_outdated: bool,
}

impl FeedNote {
    /// The stored note of this state, which is empty if there is none.
    pub(super) fn load(job: &Job<'_>) -> Result<FeedNote, BoxError> {
        let bytes = job.read_note()?.unwrap_or_default();
        let mut note = match serde_json::from_slice::<format_1::FeedNote>(&bytes) {
            Ok(note) => FeedNote::convert_format_1(note, job),
            Err(_) => serde_json::from_slice(&bytes).unwrap_or_default(),
        };
        if note.state != job.state {
            note = FeedNote { state: job.state, ..FeedNote::default() };
        }
        if note.basis != job.basis() {
            note.basis = job.basis();
            note.invalidate_files();
        }
        Ok(note)
    }

    fn convert_format_1((basis, marks): format_1::FeedNote, job: &Job<'_>) -> FeedNote {
        let convert = |mark| FeedFile { mark, created: None, digest: None, is_outdated: false };
        let has_same_settings = basis == format_1::compute_basis(job);
        FeedNote {
            state: job.state,
            basis: if has_same_settings { job.basis() } else { basis },
            files: marks.into_iter().map(|(run, mark)| (run, mark.map(convert))).collect(),
            ..FeedNote::default()
        }
    }

    /// Makes the note describe the history that ends in `snapshot`.
    pub(super) fn advance_to(&mut self, snapshot: &Snapshot) -> Result<(), regather_rules::Error> {
        let oldest_run = snapshot.oldest_run();
        if let Some((run, identity)) = &self.latest_run
            && *run >= oldest_run
            && snapshot.get_run_identity(*run)?.as_ref() != Some(identity)
        {
            self.invalidate_files();
        }
        let identity = snapshot.get_run_identity(snapshot.run())?;
        self.latest_run = identity.map(|identity| (snapshot.run(), identity));
        // The oldest run's file is never written again, but still shows who owns the feed.
        self.files.retain(|run, _| (oldest_run..=snapshot.run()).contains(run));
        Ok(())
    }

    fn invalidate_files(&mut self) {
        self.files.retain(|_, file| file.is_some());
        for file in self.files.values_mut().flatten() {
            file.is_outdated = true;
        }
    }

    /// Whether the file of `run`, which is at `path`, needs no writing.
    pub(super) fn is_current(&self, job: &Job<'_>, run: u64, path: &Path) -> bool {
        match self.files.get(&run) {
            None => false,
            Some(None) => true,
            Some(Some(file)) => {
                !file.is_outdated && Some(file.mark) == FileMark::of(&**job.disk, path)
            }
        }
    }
}

pub(super) fn read_creation_time(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.created()).ok()
}
