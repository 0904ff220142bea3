//! The commands, one file each.

mod changes;
mod check;
mod demo;
mod eval;
mod explain;
mod export;
mod findings;
mod history;
mod init;
mod read;
mod reference;
mod report;
mod rules;
mod run;
mod transfer;

use clap::Subcommand;

use crate::context::Context;
use crate::outcome::{Failure, Outcome};

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Write a small sample project, run it, and say what to try next
    Demo(demo::Demo),
    /// Write a project file for your own files
    Init(init::Init),
    /// Check the project file
    Check(check::Check),
    /// Capture new files, consolidate and publish
    Run(run::Run),
    /// Run a connector
    Transfer(transfer::Transfer),
    /// Show or write the consolidated objects
    Export(export::Export),
    /// Show the objects that the latest run, or several, changed
    Changes(changes::Changes),
    /// Show what a run or transfer noticed in its files
    Findings(findings::Findings),
    /// Show what is missing or wrong in the objects as they stand
    Validate(findings::Validate),
    /// Show where each value of an object came from, and what it beat
    Explain(explain::Explain),
    /// Write the data-quality report, as one HTML file
    Report(report::Report),
    /// List the past runs
    History(history::History),
    /// Drop the history of old runs, to free its space
    Compact(history::Compact),
    /// Show one file's rows as Regather reads them, or write them in another format
    Read(read::Read),
    /// Show the value of an expression, as JSON
    Eval(eval::Eval),
    /// List the functions that expressions can call
    Functions(reference::Functions),
    /// List the rules that a connector's fields can have
    Rules(rules::Rules),
    /// Print the JSON Schema of the project file, for an editor
    Schema(reference::Schema),
    /// Print a script that completes these commands in a shell
    Completions(reference::Completions),
}

impl Command {
    pub(crate) fn execute(self, context: &Context) -> Result<Outcome, Failure> {
        match self {
            Command::Demo(command) => command.execute(context),
            Command::Init(command) => command.execute(context),
            Command::Check(command) => command.execute(context),
            Command::Run(command) => command.execute(context),
            Command::Transfer(command) => command.execute(context),
            Command::Rules(command) => command.execute(),
            Command::Export(command) => command.execute(context),
            Command::Changes(command) => command.execute(context),
            Command::Findings(command) => command.execute(context),
            Command::Validate(command) => command.execute(context),
            Command::Explain(command) => command.execute(context),
            Command::Report(command) => command.execute(context),
            Command::History(command) => command.execute(context),
            Command::Compact(command) => command.execute(context),
            Command::Read(command) => command.execute(context),
            Command::Eval(command) => command.execute(context),
            Command::Functions(command) => command.execute(),
            Command::Schema(command) => command.execute(),
            Command::Completions(command) => command.execute(),
        }
    }
}
