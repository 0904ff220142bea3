//! `regather check`: whether the project file is sound.

use clap::Args;
use regather::PROJECT_FILE;

use crate::context::Context;
use crate::outcome::{Failure, Outcome};
use crate::terminal::{GOOD, counted, paint, say};

#[derive(Debug, Args)]
#[command(after_help = "\
Example:
  regather check -C plant

It reads the project file and the class library, and no data.")]
pub(crate) struct Check {}

impl Check {
    pub(crate) fn execute(self, context: &Context) -> Result<Outcome, Failure> {
        let pipeline = context.pipeline()?;
        let mut jobs = counted(pipeline.registers().len() as u64, "register");
        if let connectors @ 1.. = pipeline.connectors().count() as u64 {
            jobs = format!("{jobs}, {}", counted(connectors, "connector"));
        }
        say(format_args!(
            "{} {jobs}.",
            paint(GOOD, format_args!("{PROJECT_FILE} has no mistakes:"))
        ));
        Ok(Outcome::Done)
    }
}
