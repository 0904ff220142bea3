//! What can go wrong. No message holds a password.

/// A database could not do what was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DatabaseError {
    /// It cannot be reached or opened.
    #[error("cannot open {database}: {reason}")]
    Unreachable {
        /// Where it is.
        database: String,
        /// Why not.
        reason: String,
    },
    /// It refused some values, as a constraint or a type does.
    #[error("{message}")]
    Refused {
        /// The database's own words.
        message: String,
        /// The column or constraint at fault, when the database names one.
        culprit: Option<String>,
    },
    /// Anything else, such as a lost connection or a full disk.
    #[error("{0}")]
    Failed(String),
}

/// A URL that names no database that this build can open. It never quotes the URL.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct UrlError(pub(crate) String);

pub(crate) type Result<T, E = DatabaseError> = std::result::Result<T, E>;
