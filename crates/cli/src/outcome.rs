//! How a command ends.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use regather::expr::CompileError;
use regather::{Error, FindingTally, Mistake, Place, Severity};

use crate::terminal::{self, BAD};

/// A command ran to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Done,
    /// A row or a file was rejected, and the rest was done.
    Rejections,
}

impl Outcome {
    /// Shows a job's findings in brief, and tells whether any was a rejection.
    pub(crate) fn showing(findings: &[FindingTally]) -> Outcome {
        terminal::show_findings(findings);
        let rejected = findings.iter().any(|tally| tally.severity == Severity::Error);
        if rejected { Outcome::Rejections } else { Outcome::Done }
    }

    pub(crate) fn exit_code(self) -> ExitCode {
        ExitCode::from(u8::from(self == Outcome::Rejections))
    }
}

/// A command stopped early.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// A mistake on the command line.
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Template(#[from] CompileError),
    #[error(transparent)]
    Library(#[from] Error),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
    #[error("cannot write {}: {error}", path.display())]
    File { path: PathBuf, error: io::Error },
}

impl Failure {
    pub(crate) fn file(path: &Path, error: io::Error) -> Failure {
        Failure::File { path: path.to_owned(), error }
    }

    /// A name on the command line that is none of those of its kind.
    pub(crate) fn unknown<'a>(
        kind: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Failure {
        let unknown = Mistake::new(Place::default(), format!("there is no {kind} `{name}`"));
        Failure::Library(unknown.suggest(name, known).into())
    }

    pub(crate) fn report(&self) {
        match self {
            Failure::Library(Error::Settings(diagnostics)) => terminal::say(diagnostics.coloured()),
            Failure::Template(error) => terminal::say(error.coloured()),
            other => terminal::say_labelled(BAD, "error", other),
        }
    }

    pub(crate) fn exit_code(&self) -> ExitCode {
        ExitCode::from(match self {
            Failure::Usage(_) | Failure::Template(_) => 2,
            Failure::Library(error) if error.is_mistake() => 2,
            _ => 3,
        })
    }
}
