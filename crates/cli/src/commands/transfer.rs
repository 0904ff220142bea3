//! `regather transfer`: runs a connector.

use clap::Args;
use regather::connector::{InputCounts, MissingRow, TransferOptions};

use crate::context::Context;
use crate::outcome::{Failure, Outcome};
use crate::terminal::{PLAIN, Stdout, paint, say, show_counts, show_heading, show_rows};

#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  regather transfer staff
  regather transfer staff --dry-run --json")]
pub(crate) struct Transfer {
    /// The connector, as in [connector.NAME]
    name: String,
    /// Report what would happen, and leave every table and file as it is
    #[arg(long)]
    dry_run: bool,
    /// Load files that have been loaded before
    #[arg(long)]
    again: bool,
    /// Let a sync find more missing rows than max_delete_percent allows
    #[arg(long)]
    allow_deletes: bool,
    /// Load the rows that were rejected from unchanged files, and no others
    #[arg(long, conflicts_with = "again")]
    retry: bool,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

impl Transfer {
    pub(crate) fn execute(self, context: &Context) -> Result<Outcome, Failure> {
        let pipeline = context.pipeline()?;
        let options = TransferOptions::default()
            .dry_run(self.dry_run)
            .again(self.again)
            .retry(self.retry)
            .allow_deletes(self.allow_deletes);
        context.stop_tidily();
        let summary = pipeline.transfer_with(&self.name, options)?;
        context.progress.clear();
        let outcome = Outcome::showing(&summary.findings);
        if self.json {
            Stdout::summary(&summary)?;
            return Ok(outcome);
        }
        show_heading(&format!("Transfer {}", self.name), self.dry_run, &summary.findings);
        let InputCounts { loaded, unchanged, rejected } = summary.files;
        show_counts(
            "inputs",
            &[(loaded, "loaded"), (unchanged, "unchanged"), (rejected, "rejected")],
        );
        show_rows(summary.rows);
        if let Some(missing_count) = summary.missing {
            show_counts("sync", &[(missing_count, "missing")]);
        }
        print_missing_rows(&summary.missing_rows);
        if let Some(files) = in_brief(&summary.incomplete) {
            say(format_args!("Rows were rejected earlier from {files}; `--retry` retries them."));
        }
        if let Some(files) = in_brief(&summary.kept) {
            say(format_args!("Kept {files}, as some content was not loaded."));
        }
        if let Some(files) = in_brief(&summary.outdated) {
            say(format_args!(
                "The settings have changed since loading {files}; `--again` loads files anew."
            ));
        }
        Ok(outcome)
    }
}

fn print_missing_rows(rows: &[MissingRow]) {
    const MAX_PRINTED_ROWS: usize = 100;
    for row in rows.iter().take(MAX_PRINTED_ROWS) {
        say(format_args!("  {}", paint(PLAIN, row)));
    }
    if rows.len() > MAX_PRINTED_ROWS {
        say(format_args!("  and {} more; `--json` lists all", rows.len() - MAX_PRINTED_ROWS));
    }
}

fn in_brief(files: &[String]) -> Option<String> {
    match files.split_first()? {
        (only, []) => Some(only.clone()),
        (first, others) => Some(format!("{first} and {} more", others.len())),
    }
}
