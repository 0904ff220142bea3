//! Places of files other than local folders.

use std::fmt;
use std::io::{self, Read};
use std::sync::Arc;
use std::time::SystemTime;

/// A host's own place of files, such as a document system. [`Source::stored`](crate::Source::stored)
/// reads from one.
///
/// ```
/// use std::io::{self, Read};
/// use regather_source::{FileStore, Source, StoredFile};
///
/// struct Sample;
/// const PUMPS: &[u8] = b"Tag\nP-1\n";
///
/// impl FileStore for Sample {
///     fn location(&self) -> String {
///         "sample:".to_owned()
///     }
///
///     fn list(&self) -> io::Result<Vec<StoredFile>> {
///         Ok(vec![StoredFile::new("pumps.csv", PUMPS.len() as u64).version("1")])
///     }
///
///     fn open(&self, _name: &str) -> io::Result<Box<dyn Read + Send>> {
///         Ok(Box::new(PUMPS))
///     }
/// }
///
/// let source = Source::stored(Sample, "*.csv");
/// ```
pub trait FileStore: Send + Sync {
    /// Where the files are, for messages. It also tells this store from others.
    fn location(&self) -> String;

    /// Every file, in any order.
    fn list(&self) -> io::Result<Vec<StoredFile>>;

    /// A file's bytes.
    fn open(&self, name: &str) -> io::Result<Box<dyn Read + Send>>;

    /// One file as it is now, or `None` if it is gone. The default searches the list.
    fn find(&self, name: &str) -> io::Result<Option<StoredFile>> {
        Ok(self.list()?.into_iter().find(|file| file.name == name))
    }

    /// Deletes a file, for `delete_when_done`.
    fn delete(&self, _name: &str) -> io::Result<()> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "its store cannot delete files"))
    }

    /// Moves a file to the folder that `move_when_done` names, without replacing one there.
    fn move_to(&self, _name: &str, _folder: &str) -> io::Result<()> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "its store cannot move files"))
    }

    /// Deletes `file` unless it has been replaced since [`find`](Self::find) returned it, and
    /// returns whether it did. The default calls [`delete`](Self::delete). Override it if the store
    /// can check the version and delete in one step.
    ///
    /// # Errors
    ///
    /// Fails if the store cannot delete the file.
    fn delete_if_unchanged(&self, file: &StoredFile) -> io::Result<bool> {
        self.delete(&file.name).map(|()| true)
    }

    /// The same for a move. The default calls [`move_to`](Self::move_to).
    ///
    /// # Errors
    ///
    /// Fails if the store cannot move the file.
    fn move_if_unchanged(&self, file: &StoredFile, directory: &str) -> io::Result<bool> {
        self.move_to(&file.name, directory).map(|()| true)
    }
}

/// One file of a [`FileStore`].
#[derive(Clone, Debug, Eq)]
pub struct StoredFile {
    pub(crate) name: String,
    pub(crate) size: u64,
    pub(crate) version: Option<String>,
    pub(crate) modified: Option<SystemTime>,
}

/// The modification time is ignored, as a store may list it with another precision than it reports
/// for one file.
impl PartialEq for StoredFile {
    fn eq(&self, other: &StoredFile) -> bool {
        self.name == other.name && self.size == other.size && self.version == other.version
    }
}

impl StoredFile {
    /// A file of `size` bytes. `/` separates folders in its name.
    pub fn new(name: impl Into<String>, size: u64) -> StoredFile {
        StoredFile { name: name.into(), size, version: None, modified: None }
    }

    /// Its name in the store.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its [version](Self::version), if it has one.
    pub fn get_version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    /// Adds a text that changes whenever the bytes do, such as an ETag. A file that has one is
    /// skipped unread while it stays the same.
    #[must_use]
    pub fn version(self, version: impl Into<String>) -> StoredFile {
        StoredFile { version: Some(version.into()), ..self }
    }

    /// Adds its modification time, which `file_order = "modified"` needs.
    #[must_use]
    pub fn modified(self, time: SystemTime) -> StoredFile {
        StoredFile { modified: Some(time), ..self }
    }
}

/// A shared [`FileStore`]. Two are equal when their locations are.
#[derive(Clone)]
pub struct SharedStore(pub(crate) Arc<dyn FileStore>);

impl SharedStore {
    /// Shares a store.
    pub fn new(store: impl FileStore + 'static) -> SharedStore {
        SharedStore(Arc::new(store))
    }

    /// The location of one of its files, or of a pattern.
    pub(crate) fn locate(&self, name: &str) -> String {
        format!("{}/{name}", self.0.location().trim_end_matches('/'))
    }
}

impl PartialEq for SharedStore {
    fn eq(&self, other: &SharedStore) -> bool {
        self.0.location() == other.0.location()
    }
}

impl fmt::Debug for SharedStore {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.location())
    }
}
