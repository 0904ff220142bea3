//! Rejects a run that would replace outputs that another state wrote.

use regather_record::{BoxError, Mistake, Mistakes, Place};
use regather_rules::{Run, Snapshot};

use super::target::{Destination, Target};
use super::{Publisher, WritePermission, database};
use crate::{Error, Result};

/// Opens the latest committed run. Most checks do not need it.
pub(super) type SnapshotLoader<'a> = &'a dyn Fn() -> Result<Snapshot, regather_rules::Error>;

/// Which state wrote an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    /// Also for an output that does not exist yet.
    ThisState,
    OtherState,
}

impl Publisher<'_> {
    /// Lets every target replace what another state wrote.
    pub(crate) fn allow_overwrite(&mut self) {
        for (job, _) in &mut self.jobs {
            job.permission = WritePermission::Overwrite;
        }
    }

    /// Fails if publishing `run` would replace the output of another state. It writes nothing.
    pub(crate) fn check_ownership(
        &mut self,
        run: &Run<'_>,
        disposes_inputs: bool,
        load_snapshot: SnapshotLoader<'_>,
    ) -> Result<()> {
        let mut errors = Mistakes::default();
        for (job, _) in &mut self.jobs {
            let owner = match &job.target.destination {
                Destination::Feed(feed) => feed.find_owner(job, load_snapshot),
                Destination::Tables(database) => database::find_owner(database, job, load_snapshot),
                Destination::File(file) => {
                    if let Some(reason) = explain_incomplete_first_run(run, disposes_inputs)
                        && file
                            .has_content(job)
                            .map_err(|cause| Error::Sink(job.failure(cause.into()).into()))?
                    {
                        let cause = format!("already exists, but this state is new and {reason}");
                        errors.push(build_ownership_error(job.target, &cause));
                    }
                    continue;
                }
            };
            match owner {
                Ok(Owner::ThisState) => job.permission = WritePermission::Verified,
                Ok(Owner::OtherState) => {
                    errors.push(build_ownership_error(job.target, OTHER_STATE_CAUSE))
                }
                // An unreachable target does not stop the run. It is checked again after the commit.
                Err(cause) => tracing::debug!(target = job.target.name, %cause, "owner unknown"),
            }
        }
        Ok(errors.or_ok(())?)
    }
}

impl Owner {
    /// Fails the target, for a check that comes after the commit.
    pub(super) fn require_this_state(self) -> Result<(), BoxError> {
        match self {
            Owner::ThisState => Ok(()),
            Owner::OtherState => Err(format!("it {OTHER_STATE_CAUSE}; {REMEDY}").into()),
        }
    }
}

const OTHER_STATE_CAUSE: &str = "was written from another state";
const REMEDY: &str = "restore the state directory that wrote it, publish elsewhere, or replace it \
                      with `regather run --overwrite`";

/// Why a state's first run may lack objects that an existing file holds.
fn explain_incomplete_first_run(run: &Run<'_>, disposes_inputs: bool) -> Option<&'static str> {
    if !run.is_first() {
        None
    } else if run.accepted_row_count() == 0 {
        Some("has captured no rows")
    } else if disposes_inputs {
        Some("earlier inputs may have been deleted or moved")
    } else {
        None
    }
}

fn build_ownership_error(target: &Target, cause: &str) -> Mistake {
    let message = format!("{} {cause}; {REMEDY}", target.destination);
    Mistake::new(Place::new(["publish", &target.name]), message)
}
