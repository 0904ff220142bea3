//! Why a job could not be done.

use regather_record::{BoxError, Cancelled, DeserializeError, Mistake, Mistakes};
use regather_source::SourceError;
use regather_store::StoreError;
use regather_writer::WriteError;

use crate::{Diagnostics, PublishFailure, Summary};

/// The result of Regather's operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job could not be done. The last committed state stands.
///
/// A rejected row or file is no error: it is a [`Finding`](crate::Finding) of a job that was done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The settings or the request hold mistakes. Nothing was changed.
    #[error(transparent)]
    Settings(#[from] Diagnostics),
    /// The state cannot be read or written: it is locked or damaged, or the disk refuses.
    #[error(transparent)]
    Store(StoreError),
    /// A place of files cannot be used.
    #[error(transparent)]
    Source(SourceError),
    /// An output cannot be written.
    #[error(transparent)]
    Write(WriteError),
    /// The run was committed, but some targets could not be brought up to date.
    #[error("{}run {} stands, and the next run will try again", listed(failures), summary.run)]
    Publish {
        /// What the run did.
        summary: Box<Summary>,
        /// Each target that failed.
        failures: Vec<PublishFailure>,
    },
    /// A connector's database, validating table or output failed.
    #[error(transparent)]
    Transfer(crate::connector::TransferError),
    /// Whatever was being handed objects, rows or findings failed.
    #[error(transparent)]
    Sink(BoxError),
    /// An object or row does not fit the struct that it was read into.
    #[error(transparent)]
    Deserialize(#[from] DeserializeError),
    /// The host's [`Cancel`](crate::Cancel) token stopped the work.
    #[error("cancelled; the last committed state stands")]
    Cancelled,
}

fn listed(failures: &[PublishFailure]) -> String {
    failures.iter().map(|failure| format!("{failure}; ")).collect()
}

impl Error {
    /// Whether the caller must change something, rather than try again.
    pub fn is_mistake(&self) -> bool {
        matches!(self, Error::Settings(_))
    }
}

impl From<Mistakes> for Error {
    fn from(mistakes: Mistakes) -> Error {
        Error::Settings(mistakes.into())
    }
}

impl From<Mistake> for Error {
    fn from(mistake: Mistake) -> Error {
        Error::Settings(mistake.into())
    }
}

impl From<Cancelled> for Error {
    fn from(_: Cancelled) -> Error {
        Error::Cancelled
    }
}

impl From<SourceError> for Error {
    fn from(error: SourceError) -> Error {
        match error {
            SourceError::Cancelled(_) => Error::Cancelled,
            other => Error::Source(other),
        }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Error {
        match error {
            StoreError::Cancelled(_) => Error::Cancelled,
            other => Error::Store(other),
        }
    }
}

/// Regather's own writers fail through the same box as a host's.
impl From<BoxError> for Error {
    fn from(error: BoxError) -> Error {
        match error.downcast::<WriteError>() {
            Ok(error) => Error::from(*error),
            Err(other) => other.downcast().map_or_else(Error::Sink, |error| *error),
        }
    }
}

impl From<regather_rules::Error> for Error {
    fn from(error: regather_rules::Error) -> Error {
        match error {
            regather_rules::Error::Mistakes(mistakes) => mistakes.into(),
            regather_rules::Error::Store(error) => error.into(),
            regather_rules::Error::Source(error) => error.into(),
            regather_rules::Error::Sink(error) => error.into(),
            regather_rules::Error::Cancelled(_) => Error::Cancelled,
            other => Error::Sink(other.into()),
        }
    }
}

impl From<WriteError> for Error {
    fn from(error: WriteError) -> Error {
        match error {
            WriteError::Cancelled(_) => Error::Cancelled,
            WriteError::Settings(mistakes) => mistakes.into(),
            other => Error::Write(other),
        }
    }
}
