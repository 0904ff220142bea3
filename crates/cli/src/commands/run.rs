//! `regather run`: capture, consolidate, publish.

use clap::Args;
use regather::{Error, FileCounts, ObjectCounts, RunOptions, Summary};

use crate::context::Context;
use crate::outcome::{Failure, Outcome};
use crate::terminal::{Stdout, show_counts, show_heading, show_rows};

#[derive(Debug, Default, Args)]
#[command(after_help = "\
Examples:
  regather run
  regather run --dry-run --json
  regather run --forget old-vendor")]
pub(crate) struct Run {
    /// Report what would happen, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    /// Let a Full delivery delete more than max_delete_percent, or have fewer files than the last
    #[arg(long)]
    allow_deletes: bool,
    /// Keep the stored rows of a register that has left the project or cannot be built again
    #[arg(long, value_name = "NAME")]
    keep: Vec<String>,
    /// Drop the stored rows of such a register
    #[arg(long, value_name = "NAME")]
    forget: Vec<String>,
    /// Replace published files, feeds and reporting tables that another state wrote
    #[arg(long)]
    overwrite: bool,
}

impl Run {
    pub(crate) fn execute(self, context: &Context) -> Result<Outcome, Failure> {
        let pipeline = context.pipeline()?;
        let options = RunOptions::default().dry_run(self.dry_run).allow_deletes(self.allow_deletes);
        let options = options.overwrite(self.overwrite);
        let options = self.keep.into_iter().fold(options, RunOptions::keep);
        let options = self.forget.into_iter().fold(options, RunOptions::forget);
        context.stop_tidily();
        let ended = pipeline.run_with(options);
        context.progress.clear();
        let summary = match &ended {
            Ok(summary) => summary,
            Err(Error::Publish { summary, .. }) => summary,
            Err(_) => return Ok(ended.map(|_| Outcome::Done)?),
        };
        let outcome = Outcome::showing(&summary.findings);
        if self.json {
            Stdout::summary(summary)?;
        } else {
            show(summary, self.dry_run);
        }
        Ok(ended.map(|_| outcome)?)
    }
}

fn show(summary: &Summary, dry_run: bool) {
    let Summary { run, files, rows, objects, findings, .. } = summary;
    let is_idle = files.captured == 0 && *objects == ObjectCounts::default();
    let heading =
        if is_idle { format!("No changes as of run {run}") } else { format!("Run {run}") };
    show_heading(&heading, dry_run, findings);
    let FileCounts { captured, unchanged, rejected, .. } = *files;
    show_counts(
        "files",
        &[(captured, "captured"), (unchanged, "unchanged"), (rejected, "rejected")],
    );
    show_rows(*rows);
    let ObjectCounts { added, changed, deleted, .. } = *objects;
    show_counts("objects", &[(added, "added"), (changed, "changed"), (deleted, "deleted")]);
}
