//! The `regather` command line: a thin user of the library, and the only part of Regather that
//! prints, exits or reads the environment.

mod commands;
mod context;
mod outcome;
mod output;
mod secrets;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use commands::Command;
use context::{Context, Options};
use outcome::Outcome;

/// Turns the lists that several parties keep about the same things into one classified, traceable
/// set of objects, and keeps it current.
#[derive(Debug, Parser)]
#[command(
    name = "regather",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  regather demo plant                 see a small project at work
  regather init tags.csv vendor.xlsx  start a project from your own files
  regather run                        capture what is new, consolidate and publish
  regather explain P-101              see where an object's values came from

Exit codes: 0 done, 1 a row or file was rejected, 2 a mistake in the command or the project file,
3 it could not finish."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

/// A decoder's panic over a damaged file is reported as that file's finding, and only so.
fn hush_caught_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !regather::reader::catches_panic() {
            report(panic);
        }
    }));
}

fn main() -> ExitCode {
    hush_caught_panics();
    let Cli { command, options } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(mistake) if mistake.use_stderr() => {
            terminal::say(mistake.render().ansi().to_string().trim_end());
            return ExitCode::from(2);
        }
        Err(help) => help.exit(),
    };
    let context = Context::new(options);
    let ended = command.execute(&context);
    context.progress.clear();
    match ended {
        Ok(outcome) => outcome.exit_code(),
        Err(_) if terminal::pipe_closed() => Outcome::Done.exit_code(),
        Err(failure) => {
            failure.report();
            failure.exit_code()
        }
    }
}
