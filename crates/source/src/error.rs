//! What can go wrong with a source's files.

use regather_reader::ReadError;
use regather_record::{Cancelled, Code, Finding};

/// A file that is rejected, or a place of files that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SourceError {
    /// The file is rejected whole. Other files may be good.
    #[error(transparent)]
    File(#[from] ReadError),
    /// The folder, bucket or store cannot be listed.
    #[error("cannot list {pattern}: {reason}")]
    Listing {
        /// What was looked for.
        pattern: String,
        /// Why not.
        reason: String,
    },
    /// A file that is done cannot be deleted or moved.
    #[error("cannot clear away {file}: {reason}")]
    Disposal {
        /// The file's name.
        file: String,
        /// Why not.
        reason: String,
    },
    /// The work was cancelled.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl SourceError {
    /// The fault as a finding of severity `error`.
    pub fn to_finding(&self) -> Finding {
        match self {
            SourceError::File(error) => error.to_finding(),
            other => Finding::error(Code::UnreadableFile, other.to_string()),
        }
    }

    pub(crate) fn changed() -> SourceError {
        let message = "the file changed while it was read; it may still be arriving";
        Finding::error(Code::TruncatedFile, message).into()
    }
}

impl From<Finding> for SourceError {
    fn from(finding: Finding) -> SourceError {
        SourceError::File(finding.into())
    }
}

impl From<std::io::Error> for SourceError {
    fn from(error: std::io::Error) -> SourceError {
        SourceError::File(error.into())
    }
}
