//! Bringing files, change feeds and reporting tables up to date at the end of a run.
//!
//! Nothing here is part of the commit. Each target records what it reflects only once it does, and
//! every run compares that record with the state, so any later run mends what a crash left.

mod check;
mod database;
mod feed;
mod file;
mod format_1;
mod ownership;
mod rider;
mod row_comparison;
mod settings;
mod tables;
mod target;

use std::sync::Arc;

use jiff::ZonedDateTime;
use regather_record::hash::compute_digest;
use regather_record::{BoxError, Cancelled, ObjectSink, Schema};
use regather_rules::{Run, Snapshot};
use regather_store::{Disk, Store, StoreError};
use serde::Serialize;

pub(crate) use check::Checker;
pub use settings::Publish;
pub(crate) use target::Target;

use crate::selection::Selection;
use crate::{Error, Result};
use file::Draft;
use target::Destination;

/// A target that could not be brought up to date. The next run tries again.
#[derive(Debug, thiserror::Error)]
#[error("cannot publish `{target}` to {destination}: {cause}")]
#[non_exhaustive]
pub struct PublishFailure {
    /// The target's name.
    pub target: String,
    /// Its path or database.
    pub destination: String,
    /// What went wrong.
    pub cause: BoxError,
}

/// The publishing of one run.
pub(crate) struct Publisher<'a> {
    /// Each with its file, if that is being written as the run makes the objects.
    jobs: Vec<(Job<'a>, Option<Draft<'a>>)>,
}

impl<'a> Publisher<'a> {
    pub(crate) fn new(
        targets: &'a [Target],
        (store, disk): (&'a Store, &'a Arc<dyn Disk>),
        run: &Run<'_>,
        now: &'a ZonedDateTime,
    ) -> Publisher<'a> {
        let create_job = |target| Job {
            target,
            store,
            disk,
            now,
            state: run.state_identity(),
            run: run.number(),
            run_identity: run.identity(),
            permission: WritePermission::Unverified,
        };
        Publisher { jobs: targets.iter().map(|target| (create_job(target), None)).collect() }
    }

    /// Makes it publish nothing, for a dry run.
    pub(crate) fn skip_targets(&mut self) {
        self.jobs.clear();
    }

    /// Starts the files that will be out of date after the run.
    pub(crate) fn start_drafts(&mut self, schema: &Schema) {
        for (job, draft) in &mut self.jobs {
            if let Destination::File(file) = &job.target.destination
                && !file.is_current(job)
            {
                // One that cannot be started is tried again, and reported, after the commit.
                *draft = file.draft(job, schema).ok();
            }
        }
    }

    /// What wants every object of the run. None of them ever fails it.
    pub(crate) fn sinks(&self) -> impl Iterator<Item = &dyn ObjectSink> {
        self.jobs.iter().filter_map(|(_, draft)| Some(draft.as_ref()? as &dyn ObjectSink))
    }

    /// Brings every target up to the committed run, whatever becomes of the others.
    pub(crate) fn finish(self, snapshot: &Snapshot) -> Result<Vec<PublishFailure>> {
        let mut failures = Vec::new();
        for (job, draft) in self.jobs {
            let Target { name, destination, .. } = job.target;
            let _span = tracing::info_span!("publish", target = name).entered();
            let published = match destination {
                Destination::File(file) => file.publish(&job, draft, snapshot),
                Destination::Feed(feed) => feed.publish(&job, snapshot),
                Destination::Tables(database) => database::publish(database, &job, snapshot),
            };
            match published {
                Ok(()) => {}
                Err(cause) if is_cancelled(&cause) => return Err(Error::Cancelled),
                Err(cause) => failures.push(job.failure(cause)),
            }
        }
        Ok(failures)
    }
}

/// Writes the files of changes that are missing, while their runs can still be compared. Any other
/// target needs only the latest run.
pub(crate) fn catch_up_feeds(
    targets: &[Target],
    (store, disk): (&Store, &Arc<dyn Disk>),
    snapshot: &Snapshot,
    now: &ZonedDateTime,
) -> Result<(), BoxError> {
    targets.iter().try_for_each(|target| {
        let Destination::Feed(feed) = &target.destination else { return Ok(()) };
        let job = Job {
            target,
            store,
            disk,
            now,
            state: snapshot.state_identity(),
            run: snapshot.run(),
            run_identity: snapshot.get_run_identity(snapshot.run())?.unwrap_or_default(),
            permission: WritePermission::Unverified,
        };
        feed.publish(&job, snapshot).map_err(|cause| {
            if is_cancelled(&cause) { Error::Cancelled.into() } else { job.failure(cause).into() }
        })
    })
}

fn is_cancelled(cause: &BoxError) -> bool {
    matches!(cause.downcast_ref(), Some(regather_rules::Error::Cancelled(Cancelled)))
        || matches!(cause.downcast_ref(), Some(Error::Cancelled))
}

/// One target, and the run that it must come to reflect.
struct Job<'a> {
    target: &'a Target,
    store: &'a Store,
    disk: &'a Arc<dyn Disk>,
    now: &'a ZonedDateTime,
    state: u64,
    run: u64,
    run_identity: String,
    permission: WritePermission,
}

/// What is known, before a target is written, about the state that wrote it last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum WritePermission {
    Unverified,
    /// No other state's output is there.
    Verified,
    /// The caller allows another state's output to be replaced.
    Overwrite,
}

impl<'a> Job<'a> {
    fn selection(&self) -> Selection<'a> {
        self.target.selection(self.now)
    }

    fn failure(&self, cause: BoxError) -> PublishFailure {
        let Target { name, destination, .. } = self.target;
        PublishFailure { target: name.clone(), destination: destination.to_string(), cause }
    }

    /// Tells this state and these settings from any others.
    fn basis(&self) -> String {
        let reads_clock = self.target.filter.as_ref().is_some_and(|filter| filter.uses_clock());
        let time = reads_clock.then(|| self.now.to_string());
        compute_digest(&(self.state, &self.target.stamp, time))
    }

    /// What the target last recorded. A corrupt note counts as none.
    fn read_note(&self) -> Result<Option<Vec<u8>>, StoreError> {
        match self.store.note(&self.note_name()) {
            Err(StoreError::Damaged { .. }) => Ok(None),
            note => note,
        }
    }

    fn write_note(&self, note: &impl Serialize) -> Result<(), BoxError> {
        Ok(self.store.put_note(&self.note_name(), &serde_json::to_vec(note)?)?)
    }

    fn note_name(&self) -> String {
        format!("publish.{}", self.target.name)
    }
}
