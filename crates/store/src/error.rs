//! Why the store could not do what was asked.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use regather_record::Cancelled;

/// Why the store could not do what was asked. The last committed state stands.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The disk refused.
    #[error("cannot use {}: {error}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        error: Arc<io::Error>,
    },
    /// Another writer holds the lock.
    #[error("another run is writing to {}; try again when it has ended", .0.display())]
    Locked(PathBuf),
    /// A state file is not as it was written.
    #[error("the state is damaged: {} {fault}; restore its folder from a backup", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        fault: &'static str,
    },
    /// The state was written by a later release.
    #[error(
        "{} has state format {found}, but this release reads formats up to {}; use a newer Regather",
        path.display(),
        crate::FORMAT_VERSION
    )]
    NewerFormat {
        /// The file.
        path: PathBuf,
        /// Its format version.
        found: u32,
    },
    /// The work was cancelled.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl StoreError {
    pub(crate) fn damaged(path: &Path, fault: &'static str) -> StoreError {
        StoreError::Damaged { path: path.to_owned(), fault }
    }

    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, StoreError::Io { error, .. } if error.kind() == io::ErrorKind::NotFound)
    }
}

/// Adds the path to an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, StoreError>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, StoreError> {
        self.map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => StoreError::damaged(path, "is cut short"),
            _ => StoreError::Io { path: path.to_owned(), error: error.into() },
        })
    }
}
