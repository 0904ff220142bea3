//! The few file operations on which durability rests, behind a trait so that they can be kept in
//! memory or made to fail.

mod atomic;
mod local;
mod memory;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod write_behind;

use std::fmt::Debug;
use std::io;
use std::path::Path;
use std::sync::Arc;

pub use atomic::AtomicFile;
pub use local::LocalDisk;
pub use memory::MemoryDisk;
pub(crate) use memory::MemoryFile;
pub(crate) use write_behind::WriteBehind;

/// Held while a lock is; dropping it lets go.
pub type Lock = Box<dyn Debug + Send + Sync>;

/// A file system. A file's bytes are durable once it is synced, and its name once its folder is.
pub trait Disk: Debug + Send + Sync {
    /// Makes an empty file, in place of any that has the name.
    fn create(&self, path: &Path) -> io::Result<Arc<dyn DiskFile>>;

    /// Makes a file without a name, in `folder` or else wherever temporary files go.
    fn temporary(&self, folder: Option<&Path>) -> io::Result<Arc<dyn DiskFile>>;

    /// Opens a file for reading. It stays readable after its name is removed.
    fn open(&self, path: &Path) -> io::Result<Arc<dyn DiskFile>>;

    /// Gives a file another name in one step, replacing any file of that name.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;

    /// Removes a file's name.
    fn remove(&self, path: &Path) -> io::Result<()>;

    /// The names of the files in a folder.
    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;

    /// Makes a folder and those above it, durably, unless it exists.
    fn create_folder(&self, folder: &Path) -> io::Result<()>;

    /// Makes the names in a folder durable.
    fn sync_folder(&self, folder: &Path) -> io::Result<()>;

    /// Takes the lock of this name, or gives `None` at once if it is held.
    fn lock(&self, path: &Path) -> io::Result<Option<Lock>>;
}

/// An open file, which many threads may use at once.
pub trait DiskFile: Debug + Send + Sync {
    /// Fills `buffer` from `offset`, or fails with [`io::ErrorKind::UnexpectedEof`].
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;

    /// Writes all of `bytes` at `offset`.
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;

    /// Its size in bytes.
    fn size(&self) -> io::Result<u64>;

    /// Makes its bytes durable.
    fn sync(&self) -> io::Result<()>;

    /// All its bytes.
    fn read_all(&self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(self.size()?).map_err(io::Error::other)?];
        self.read_at(&mut bytes, 0)?;
        Ok(bytes)
    }
}

/// The folder that holds `path`.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
