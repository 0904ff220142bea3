//! Why a run or a query could not finish. Faults in the data are findings, not errors.

use regather_record::{BoxError, Cancelled, Mistake, Mistakes, Place};
use regather_source::SourceError;
use regather_store::StoreError;

/// Why a run or a query could not finish. The last committed state stands.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The settings or the request cannot be followed as they stand.
    #[error(transparent)]
    Mistakes(#[from] Mistakes),
    /// The state could not be read or written.
    #[error(transparent)]
    Store(StoreError),
    /// A register's files could not be listed, moved or deleted.
    #[error(transparent)]
    Source(#[from] SourceError),
    /// What was taking the objects or findings failed.
    #[error(transparent)]
    Sink(#[from] BoxError),
    /// The work was cancelled.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl Error {
    /// A request that no setting is to blame for.
    pub(crate) fn refusal(message: impl Into<String>) -> Error {
        Mistake::new(Place::default(), message).into()
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Error {
        match error {
            StoreError::Cancelled(cancelled) => Error::Cancelled(cancelled),
            other => Error::Store(other),
        }
    }
}

impl From<Mistake> for Error {
    fn from(mistake: Mistake) -> Error {
        Error::Mistakes(mistake.into())
    }
}
