//! A file of all the objects.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use regather_record::{BoxError, Schema};
use regather_rules::Snapshot;
use regather_store::{AtomicFile, Disk, DiskFile};
use regather_writer::{Format, ObjectWriter, WriteError, WriteSettings};
use serde::{Deserialize, Serialize};

use super::Job;
use super::rider::Rider;
use crate::export::write_objects;
use crate::selection::Sifted;

/// A file that is being written as the run makes the objects.
pub(super) type Draft<'a> = Rider<Sifted<'a, ObjectWriter<AtomicFile>>>;

/// What changes when a file is edited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct FileMark {
    pub(super) size: u64,
    /// A host's own disk has no times.
    pub(super) modified: Option<SystemTime>,
}

impl FileMark {
    /// The mark of the file at `path`, if there is one.
    pub(super) fn of(disk: &dyn Disk, path: &Path) -> Option<FileMark> {
        let size = disk.open(path).and_then(|file| file.size()).ok()?;
        Some(FileMark::new(size, path))
    }

    pub(super) fn new(size: u64, path: &Path) -> FileMark {
        FileMark { size, modified: path.metadata().and_then(|file| file.modified()).ok() }
    }
}

/// What a state records about the file that it published.
#[derive(PartialEq, Serialize, Deserialize)]
struct FileNote {
    basis: String,
    run_identity: String,
    mark: FileMark,
}

pub(super) fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Opens the file at `path`, if there is one.
pub(super) fn open_existing(disk: &dyn Disk, path: &Path) -> io::Result<Option<Arc<dyn DiskFile>>> {
    if path.is_dir() {
        return Ok(None);
    }
    match disk.open(path) {
        Err(error) if is_missing(&error) => Ok(None),
        file => file.map(Some),
    }
}

#[derive(Debug)]
pub(super) struct FileTarget {
    pub(super) path: PathBuf,
    pub(super) format: Format,
    pub(super) settings: WriteSettings,
}

impl FileTarget {
    pub(super) fn has_content(&self, job: &Job<'_>) -> io::Result<bool> {
        match open_existing(&**job.disk, &self.path)? {
            Some(file) => Ok(file.size()? > 0),
            None => Ok(false),
        }
    }

    fn build_note(&self, job: &Job<'_>) -> Option<FileNote> {
        let mark = FileMark::of(&**job.disk, &self.path)?;
        Some(FileNote { basis: job.basis(), run_identity: job.run_identity.clone(), mark })
    }

    /// A note of format 1, or one that cannot be read, only causes the file to be written again.
    pub(super) fn is_current(&self, job: &Job<'_>) -> bool {
        let Ok(Some(bytes)) = job.read_note() else { return false };
        serde_json::from_slice(&bytes).is_ok_and(|note| Some(note) == self.build_note(job))
    }

    pub(super) fn draft<'a>(
        &self,
        job: &Job<'a>,
        schema: &Schema,
    ) -> Result<Draft<'a>, WriteError> {
        let (file, selection) =
            (AtomicFile::create(job.disk.clone(), &self.path)?, job.selection());
        let sink =
            ObjectWriter::new(self.format, schema, selection.category, &self.settings, file)?;
        Ok(Rider::new(Sifted { sieve: selection.sieve(schema), sink }))
    }

    pub(super) fn publish(
        &self,
        job: &Job<'_>,
        draft: Option<Draft<'_>>,
        snapshot: &Snapshot,
    ) -> Result<(), BoxError> {
        let file = match draft.map(Rider::alight) {
            Some(Ok(written)) => written.sink.finish()?,
            Some(Err(error)) if !is_type_mismatch(&error) => return Err(error),
            None if self.is_current(job) => return Ok(()),
            _ => {
                let file = AtomicFile::create(job.disk.clone(), &self.path)?;
                write_objects(snapshot, job.selection(), self.format, &self.settings, file)?
            }
        };
        file.commit()?;
        job.write_note(&self.build_note(job))
    }
}

/// A draft hopes that every value fits its column's type. If one does not, the types are fitted
/// to the values and the file is written again.
fn is_type_mismatch(error: &BoxError) -> bool {
    error.downcast_ref().is_some_and(WriteError::is_type_mismatch)
}
