//! The machine's own file system.

use std::fs::{self, File, TryLockError};
use std::io;
use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
use std::path::Path;
use std::sync::Arc;

use super::{Disk, DiskFile, Lock, folder_of, system};

/// The machine's own file system.
#[derive(Clone, Copy, Debug, Default)]
pub struct LocalDisk;

impl Disk for LocalDisk {
    fn create(&self, path: &Path) -> io::Result<Arc<dyn DiskFile>> {
        // Removing first means that a link left under this name is never written through.
        match fs::remove_file(path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(Arc::new(File::create_new(path)?)),
        }
    }

    fn temporary(&self, folder: Option<&Path>) -> io::Result<Arc<dyn DiskFile>> {
        Ok(Arc::new(folder.map_or_else(tempfile::tempfile, tempfile::tempfile_in)?))
    }

    fn open(&self, path: &Path) -> io::Result<Arc<dyn DiskFile>> {
        Ok(Arc::new(File::open(path)?))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        // A file that its owner made private stays so when it is replaced.
        if let Ok(replaced) = fs::metadata(to)
            && replaced.is_file()
            && replaced.permissions() != fs::metadata(from)?.permissions()
        {
            fs::set_permissions(from, replaced.permissions())?;
        }
        system::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        fs::read_dir(folder)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    }

    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        let missing = |path: &&Path| !path.as_os_str().is_empty() && !path.is_dir();
        let made: Vec<_> = folder.ancestors().take_while(missing).collect();
        fs::create_dir_all(folder)?;
        made.into_iter().try_for_each(|made| self.sync_folder(folder_of(made)))
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        match system::sync_folder(folder) {
            // There is no more to be done for a folder that may not be opened, or is read-only.
            Err(error) if matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem) => Ok(()),
            Err(error) if system::is_unsupported(&error) => Ok(()),
            outcome => outcome,
        }
    }

    fn lock(&self, path: &Path) -> io::Result<Option<Lock>> {
        let file = File::options().create(true).truncate(false).write(true).open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Box::new(Locked(file)))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

#[derive(Debug)]
struct Locked(File);

impl Drop for Locked {
    /// Closing is not enough while a child that the host has just forked shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl DiskFile for File {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        system::read_at(self, buffer, offset)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        system::write_at(self, bytes, offset)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn sync(&self) -> io::Result<()> {
        system::sync(self)
    }
}
