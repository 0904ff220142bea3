//! A file of changes for each run.

mod note;
mod ownership;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use regather_expr::Scratch;
use regather_record::BoxError;
use regather_rules::{Differences, Error, Snapshot};
use regather_source::resolve_path;
use regather_store::AtomicFile;
use regather_writer::JsonLines;
use twox_hash::XxHash3_128;

use self::note::{FeedFile, FeedNote, read_creation_time};
use self::ownership::FileReader;
use super::file::{FileMark, is_missing};
use super::{Job, WritePermission};

/// What a run's number replaces in a feed's path.
pub(super) const RUN: &str = "{run}";

#[derive(Debug)]
pub(super) struct FeedTarget {
    pub(super) base: PathBuf,
    pub(super) pattern: String,
}

impl FeedTarget {
    pub(super) fn path(&self, run: u64) -> PathBuf {
        self.base.join(self.pattern.replace(RUN, &run.to_string()))
    }

    /// Whether a resolved path is that of some run's file.
    pub(super) fn writes(&self, path: &Path) -> bool {
        let pattern = resolve_path(&self.base.join(&self.pattern));
        parse_run(&pattern.to_string_lossy(), &path.to_string_lossy()).is_some()
    }

    /// The runs that have a file, or a directory if `{run}` is in a directory's name.
    fn list_runs(&self, job: &Job<'_>) -> io::Result<BTreeSet<u64>> {
        let mut directory = self.base.clone();
        for component in Path::new(&self.pattern).components() {
            let pattern = component.as_os_str().to_string_lossy();
            if !pattern.contains(RUN) {
                directory.push(component);
                continue;
            }
            if directory.as_os_str().is_empty() {
                directory.push(".");
            }
            let names = match job.disk.list(&directory) {
                Err(error) if is_missing(&error) => Vec::new(),
                // A drop box can be written to and probed, but not listed.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    return Ok((1..).take_while(|run| self.path(*run).exists()).collect());
                }
                names => names?,
            };
            return Ok(names.iter().filter_map(|name| parse_run(&pattern, name)).collect());
        }
        Ok(BTreeSet::new())
    }

    /// Writes the files that are missing, edited or outdated, oldest first.
    pub(super) fn publish(&self, job: &Job<'_>, snapshot: &Snapshot) -> Result<(), BoxError> {
        if job.permission == WritePermission::Unverified {
            self.find_owner(job, &|| Ok(snapshot.clone()))?.require_this_state()?;
        }
        let mut stored = FeedNote::load(job)?;
        let mut note = stored.clone();
        note.advance_to(snapshot)?;
        let mut due_runs: Vec<u64> = (compute_first_run(snapshot)..=job.run).collect();
        due_runs.retain(|run| !note.is_current(job, *run, &self.path(*run)));
        let keeps_recorded_file = note
            .files
            .iter()
            .any(|(run, file)| file.is_some() && due_runs.binary_search(run).is_err());
        if !due_runs.is_empty() && !keeps_recorded_file {
            // After a crash, no file would show that the feed is this state's.
            stored.pending_pattern = Some(self.pattern.clone());
            job.write_note(&stored)?;
        }
        note.pending_pattern = None;
        let outcome = self.remove_later_files(job).map_err(BoxError::from).and_then(|()| {
            Ok(due_runs
                .into_iter()
                .try_for_each(|run| self.write_run(job, snapshot, run, &mut note))?)
        });
        if note != stored {
            job.write_note(&note)?;
        }
        outcome
    }

    /// Removes the files of runs that this state does not have. They come from the state that is
    /// being overwritten, or from before a backup was restored.
    fn remove_later_files(&self, job: &Job<'_>) -> io::Result<()> {
        let mut later_runs = self.list_runs(job)?.split_off(&(job.run + 1));
        if job.permission != WritePermission::Overwrite {
            // A feed has no gaps, so a file such as `changes-20270108.jsonl` is no part of it.
            let first_gap = (job.run + 1..).find(|run| !later_runs.contains(run));
            later_runs.retain(|run| Some(*run) < first_gap);
        }
        for path in later_runs.into_iter().rev().map(|run| self.path(run)) {
            if let Some(file) = FileReader::open(job, &path)?
                && file.parses_as_changes()?
            {
                job.disk.remove(&path)?;
            }
        }
        Ok(())
    }

    fn write_run(
        &self,
        job: &Job<'_>,
        latest: &Snapshot,
        run: u64,
        note: &mut FeedNote,
    ) -> Result<(), Error> {
        let path = self.path(run);
        let mut file = AtomicFile::create(job.disk.clone(), &path).map_err(BoxError::from)?;
        let digest = write_changes(job, latest, run, &mut file).inspect_err(|error| {
            // Trying again would not help, so this is reported only once.
            if matches!(error, Error::Mistakes(_)) {
                note.files.insert(run, None);
            }
        })?;
        file.commit().map_err(BoxError::from)?;
        if let Some(mark) = FileMark::of(&**job.disk, &path) {
            let created = read_creation_time(&path);
            let file = FeedFile { mark, created, digest: Some(digest), is_outdated: false };
            note.files.insert(run, Some(file));
        }
        Ok(())
    }
}

/// The run whose number turns `pattern` into `text`.
fn parse_run(pattern: &str, text: &str) -> Option<u64> {
    let rest = text.strip_prefix(pattern.split(RUN).next()?)?;
    let mut runs = (1..=rest.len()).map_while(|end| rest.get(..end)?.parse::<u64>().ok());
    runs.find(|run| *run > 0 && pattern.replace(RUN, &run.to_string()) == text)
}

/// The changes of a run are computed from the run before it, which `compact` may have dropped.
fn compute_first_run(snapshot: &Snapshot) -> u64 {
    match snapshot.oldest_run() {
        0 | 1 => 1,
        oldest => oldest + 1,
    }
}

/// Writes the changes of `run`, and returns the digest of the bytes.
fn write_changes(
    job: &Job<'_>,
    latest: &Snapshot,
    run: u64,
    output: impl Write + Send,
) -> Result<String, Error> {
    let snapshot = latest.at(run)?;
    let later = job.selection().sieve(snapshot.schema());
    let earlier = job.selection().sieve(latest.at(run - 1)?.schema());
    let mut writer = DigestWriter::new(output);
    snapshot.scan_changes(
        run - 1,
        Differences::Values,
        || (JsonLines::default(), Scratch::default()),
        |(lines, scratch), change| {
            later.change(&earlier, change, scratch)?.inspect(|change| lines.push_change(change));
            Ok(())
        },
        |(lines, _)| Ok(writer.write_all(lines.as_bytes()).map(|()| lines.clear())?),
    )?;
    Ok(writer.finish())
}

/// Computes the digest of the bytes that pass through it.
struct DigestWriter<W> {
    output: W,
    hasher: XxHash3_128,
}

impl<W> DigestWriter<W> {
    fn new(output: W) -> DigestWriter<W> {
        DigestWriter { output, hasher: XxHash3_128::new() }
    }

    fn finish(self) -> String {
        format!("{:032x}", self.hasher.finish_128())
    }
}

impl<W: Write> Write for DigestWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.output.write(bytes)?;
        self.hasher.write(&bytes[..length]);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
