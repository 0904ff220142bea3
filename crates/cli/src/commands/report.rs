//! `regather report`: the data-quality report.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::context::Context;
use crate::outcome::{Failure, Outcome};
use crate::output::Destination;
use crate::terminal::{PLAIN, Stdout, paint, say};

#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  regather report --output report.html
  regather report --output week-12.html --title \"Cooling water, week 12\"")]
pub(crate) struct Report {
    /// The HTML file to write, whole or not at all; - is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The page's heading, such as the project's name
    #[arg(long)]
    title: Option<String>,
    /// Report on the objects as they were after this run
    #[arg(long, value_name = "RUN")]
    at: Option<u64>,
}

impl Report {
    pub(crate) fn execute(self, context: &Context) -> Result<Outcome, Failure> {
        let snapshot = context.snapshot(self.at)?;
        let is_file = self.output != Path::new("-");
        let mut destination = if is_file {
            context.builder().check_output(&self.output)?;
            Destination::file(&self.output, context)?
        } else {
            Destination::Stream(Box::new(Stdout::new()))
        };
        let mut report = regather::Report::of(&snapshot)?;
        if let Some(title) = self.title {
            report = report.title(title);
        }
        destination.writer().write_all(report.to_html()?.as_bytes())?;
        destination.finish()?;
        if is_file {
            say(format_args!("Wrote {}.", paint(PLAIN, self.output.display())));
        }
        Ok(Outcome::Done)
    }
}
