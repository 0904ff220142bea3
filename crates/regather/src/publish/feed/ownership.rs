//! Finding out which state wrote the files of a feed.
//!
//! The files carry no marker. A state that takes over a feed replaces or removes all of them, so
//! one file that this state wrote shows that the feed is still its own.

use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use regather_record::BoxError;
use regather_rules::Error;
use regather_store::DiskFile;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::note::{FeedFile, FeedNote, read_creation_time};
use super::{DigestWriter, FeedTarget, compute_first_run, write_changes};
use crate::publish::Job;
use crate::publish::file::{FileMark, open_existing};
use crate::publish::ownership::{Owner, SnapshotLoader};

impl FeedTarget {
    pub(in crate::publish) fn find_owner(
        &self,
        job: &Job<'_>,
        load_snapshot: SnapshotLoader<'_>,
    ) -> Result<Owner, BoxError> {
        let note = FeedNote::load(job)?;
        if note.pending_pattern.as_ref() == Some(&self.pattern) {
            return Ok(Owner::ThisState);
        }
        for (run, recorded) in note.files.iter().rev() {
            if let Some(recorded) = recorded
                && is_recorded_file(job, &self.path(*run), recorded)?
            {
                return Ok(Owner::ThisState);
            }
        }
        let existing_runs = self.list_runs(job)?;
        if existing_runs.is_empty() {
            return Ok(Owner::ThisState);
        }
        let snapshot = load_snapshot()?;
        let mut owner = Owner::ThisState;
        for run in existing_runs.range(compute_first_run(&snapshot)..).rev().copied() {
            let Some(file) = FileReader::open(job, &self.path(run))? else { continue };
            if run > snapshot.run() {
                owner = Owner::OtherState;
            } else if file.size > 0 {
                match write_changes(job, &snapshot, run, io::sink()) {
                    Ok(expected) if expected == file.clone().compute_digest()? => {
                        return Ok(Owner::ThisState);
                    }
                    Ok(_) | Err(Error::Mistakes(_)) => {}
                    Err(error) => return Err(error.into()),
                }
                // A recorded file that no longer parses is corrupt, not another state's.
                if !note.files.contains_key(&run) || file.parses_as_changes()? {
                    owner = Owner::OtherState;
                }
            }
        }
        Ok(owner)
    }
}

fn is_recorded_file(job: &Job<'_>, path: &Path, recorded: &FeedFile) -> io::Result<bool> {
    let Some(file) = FileReader::open(job, path)? else { return Ok(false) };
    let mark = FileMark::new(file.size, path);
    if (mark.modified.is_some() && mark == recorded.mark)
        || (recorded.created.is_some() && recorded.created == read_creation_time(path))
    {
        return Ok(true);
    }
    // Copying a project changes the times. Any state writes the same empty file.
    if file.size == 0 || file.size != recorded.mark.size {
        return Ok(false);
    }
    match &recorded.digest {
        Some(digest) => Ok(*digest == file.compute_digest()?),
        // Under other settings the content cannot be computed again, so the size has to do.
        None => Ok(recorded.is_outdated),
    }
}

/// Reads a file of a [`Disk`](regather_store::Disk) from its start.
#[derive(Clone)]
pub(super) struct FileReader {
    file: Arc<dyn DiskFile>,
    size: u64,
    offset: u64,
}

impl FileReader {
    pub(super) fn open(job: &Job<'_>, path: &Path) -> io::Result<Option<FileReader>> {
        let Some(file) = open_existing(&**job.disk, path)? else { return Ok(None) };
        Ok(Some(FileReader { size: file.size()?, file, offset: 0 }))
    }

    fn compute_digest(mut self) -> io::Result<String> {
        let mut writer = DigestWriter::new(io::sink());
        io::copy(&mut self, &mut writer)?;
        Ok(writer.finish())
    }

    /// Whether it holds nothing but changes.
    pub(super) fn parses_as_changes(self) -> io::Result<bool> {
        #[derive(Deserialize)]
        struct Change {
            #[serde(rename = "change")]
            _kind: IgnoredAny,
            #[serde(rename = "id")]
            _id: IgnoredAny,
        }
        let changes = serde_json::Deserializer::from_reader(BufReader::new(self));
        match changes.into_iter::<Change>().find_map(Result::err) {
            Some(error) if error.is_io() => Err(error.into()),
            error => Ok(error.is_none()),
        }
    }
}

impl Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = (self.size - self.offset).min(buffer.len() as u64) as usize;
        self.file.read_at(&mut buffer[..length], self.offset)?;
        self.offset += length as u64;
        Ok(length)
    }
}
