//! Why a transfer could not finish.

use std::path::PathBuf;

use regather_connector_rules::ProgramError;
use regather_database::DatabaseError;
use regather_record::{BoxError, Cancelled, Mistakes};
use regather_source::SourceError;
use regather_store::StoreError;
use regather_writer::WriteError;

/// What stopped a transfer. Each file that it had committed stays loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TransferError {
    /// The settings do not fit the tables. No row was read.
    #[error(transparent)]
    Mistakes(#[from] Mistakes),
    /// A database failed.
    #[error("database `{name}`: {error}")]
    Database {
        /// Its name in the settings.
        name: String,
        /// What went wrong.
        error: DatabaseError,
    },
    /// An input cannot be listed, read or cleared away.
    #[error(transparent)]
    Source(SourceError),
    /// A validating table cannot be read.
    #[error(transparent)]
    Validating(BoxError),
    /// A file cannot be written.
    #[error("cannot write {}: {error}", path.display())]
    Output {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        error: WriteError,
    },
    /// The state folder failed.
    #[error(transparent)]
    State(#[from] StoreError),
    /// The work was cancelled.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl From<SourceError> for TransferError {
    fn from(error: SourceError) -> TransferError {
        match error {
            SourceError::Cancelled(cancelled) => cancelled.into(),
            error => TransferError::Source(error),
        }
    }
}

impl From<ProgramError> for TransferError {
    fn from(error: ProgramError) -> TransferError {
        match error {
            ProgramError::Mistakes(mistakes) => mistakes.into(),
            ProgramError::Tables(error) => TransferError::Validating(error),
        }
    }
}

impl TransferError {
    /// The same fault, as the reader of the rows of `input` meets it.
    pub(crate) fn for_reader_of(self, input: &str) -> SourceError {
        match self {
            TransferError::Source(error) => error,
            TransferError::Cancelled(cancelled) => cancelled.into(),
            other => unavailable(input, other),
        }
    }
}

/// A fault that is not in the rows of `input`, and so ends the job rather than rejecting them.
pub(crate) fn unavailable(input: &str, reason: impl ToString) -> SourceError {
    SourceError::Listing { pattern: format!("the rows of {input}"), reason: reason.to_string() }
}

pub(crate) type Result<T, E = TransferError> = std::result::Result<T, E>;

/// Names the database of an error.
pub(crate) fn in_database(name: &str) -> impl Fn(DatabaseError) -> TransferError {
    move |error| TransferError::Database { name: name.to_owned(), error }
}
