//! `regather history` and `regather compact`.

use std::num::NonZeroU64;

use clap::Args;
use indicatif::HumanBytes;
use regather::{Compacted, PastRun};

use crate::context::Context;
use crate::outcome::{Failure, Outcome};
use crate::output::Listing;
use crate::terminal::{Entry, Stdout, Table, count, counted, say};

#[derive(Debug, Args)]
#[command(after_help = "Example:\n  regather history --format jsonl")]
pub(crate) struct History {
    #[command(flatten)]
    listing: Listing,
}

impl History {
    pub(crate) fn execute(self, context: &Context) -> Result<Outcome, Failure> {
        let runs = context.snapshot(None)?.history()?;
        if !self.listing.is_table() {
            runs.iter().try_for_each(Stdout::json)?;
            return Ok(Outcome::Done);
        }
        let mut table =
            Table::new(["run", "time", "files", "rows", "rejected", "added", "changed", "deleted"]);
        for PastRun { run, time, files, rows, objects, .. } in runs {
            let counts = [
                files.captured,
                rows.read,
                rows.rejected,
                objects.added,
                objects.changed,
                objects.deleted,
            ];
            table.push(
                [Entry::plain(run), Entry::plain(time)]
                    .into_iter()
                    .chain(counts.map(count).map(Entry::plain)),
            )?;
        }
        table.finish("No runs.")?;
        Ok(Outcome::Done)
    }
}

#[derive(Debug, Args)]
#[command(after_help = "\
Example:
  regather compact --keep 30

The objects and their explanations stay as they are. `export --at` and `changes --since` no longer
reach the runs that were dropped.")]
pub(crate) struct Compact {
    /// How many of the latest runs to keep. With two, `changes` still shows those of the latest
    #[arg(long, value_name = "RUNS", default_value = "2")]
    keep: NonZeroU64,
}

impl Compact {
    pub(crate) fn execute(self, context: &Context) -> Result<Outcome, Failure> {
        let pipeline = context.pipeline()?;
        context.stop_tidily();
        let Compacted { dropped, oldest_run, bytes_before, bytes_after, .. } =
            pipeline.compact(self.keep.get())?;
        let (before, after) = (HumanBytes(bytes_before), HumanBytes(bytes_after));
        match oldest_run {
            0 => say("There has been no run yet."),
            _ => say(format_args!(
                "Dropped {}; the oldest is now run {oldest_run}. The state went from {before} to {after}.",
                counted(dropped, "run")
            )),
        }
        Ok(Outcome::Done)
    }
}
