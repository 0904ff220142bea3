//! A [`Disk`] over the model, which asks a test what is to become of each operation.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use regather::disk::{Disk, DiskFile, Lock};

use super::drive::Drive;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    /// Opening, listing or reading.
    Read,
    Lock,
    Create,
    Write,
    Sync,
    SyncFolder,
    Rename,
    Remove,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Succeeds,
    /// It is not done, though a write may be in part.
    Fails(ErrorKind),
    /// It is done, and yet reports an error, as over a network.
    SeemsToFail,
    /// It is not done, and yet reports success.
    SeemsToSucceed,
    /// Its process is dead.
    IsNeverReached,
}

/// A drive and its locks, which processes share.
#[derive(Clone)]
pub(super) struct Computer {
    drive: Arc<Mutex<Drive>>,
    locks: Arc<Mutex<BTreeMap<PathBuf, Weak<()>>>>,
}

impl Computer {
    pub(super) fn new(drive: Drive) -> Computer {
        Computer { drive: Arc::new(Mutex::new(drive)), locks: Arc::default() }
    }

    pub(super) fn drive(&self) -> MutexGuard<'_, Drive> {
        self.drive.lock().unwrap()
    }

    pub(super) fn disk(&self) -> Arc<dyn Disk> {
        self.disk_with(|_, _| Fate::Succeeds)
    }

    /// The disk of one process. `decide` is called before each operation, with its number.
    pub(super) fn disk_with(
        &self,
        decide: impl Fn(usize, Operation) -> Fate + Send + Sync + 'static,
    ) -> Arc<dyn Disk> {
        Arc::new(Process {
            computer: self.clone(),
            steps: Arc::default(),
            decide: Arc::new(decide),
        })
    }
}

#[derive(Clone)]
struct Process {
    computer: Computer,
    steps: Arc<AtomicUsize>,
    decide: Arc<dyn Fn(usize, Operation) -> Fate + Send + Sync>,
}

impl std::fmt::Debug for Process {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Process")
    }
}

impl Process {
    fn step<T: Default>(
        &self,
        operation: Operation,
        act: impl FnOnce(&mut Drive) -> io::Result<T>,
    ) -> io::Result<T> {
        self.step_or(operation, act, |_| ())
    }

    fn step_or<T: Default>(
        &self,
        operation: Operation,
        act: impl FnOnce(&mut Drive) -> io::Result<T>,
        fail: impl FnOnce(&mut Drive),
    ) -> io::Result<T> {
        let fate = (self.decide)(self.steps.fetch_add(1, Ordering::Relaxed), operation);
        let drive = &mut *self.computer.drive();
        let fault = |kind| Err(io::Error::new(kind, "simulated fault"));
        match fate {
            Fate::Succeeds => act(drive),
            Fate::Fails(kind) => {
                fail(drive);
                fault(kind)
            }
            Fate::SeemsToFail => act(drive).and(fault(ErrorKind::TimedOut)),
            Fate::SeemsToSucceed => Ok(T::default()),
            Fate::IsNeverReached => fault(ErrorKind::Other),
        }
    }

    fn handle(&self, file: usize) -> Arc<dyn DiskFile> {
        Arc::new(Handle { process: self.clone(), file })
    }
}

impl Disk for Process {
    fn create(&self, path: &Path) -> io::Result<Arc<dyn DiskFile>> {
        Ok(self.handle(self.step(Operation::Create, |drive| drive.create(path))?))
    }

    fn temporary(&self, _: Option<&Path>) -> io::Result<Arc<dyn DiskFile>> {
        Ok(self.handle(self.step(Operation::Create, |drive| Ok(drive.make_nameless()))?))
    }

    fn open(&self, path: &Path) -> io::Result<Arc<dyn DiskFile>> {
        Ok(self.handle(self.step(Operation::Read, |drive| drive.find(path))?))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.step(Operation::Rename, |drive| drive.rename(from, to))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.step(Operation::Remove, |drive| drive.remove(path))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        self.step(Operation::Read, |drive| drive.list(folder))
    }

    /// Two steps, as on a real disk.
    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        if self.computer.drive().has_folder(folder) {
            return Ok(());
        }
        let above = folder.parent().unwrap();
        self.create_folder(above)?;
        self.step(Operation::Create, |drive| {
            drive.make_folder(folder);
            Ok(())
        })?;
        self.sync_folder(above)
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        self.step(Operation::SyncFolder, |drive| drive.sync_folder(folder))
    }

    fn lock(&self, path: &Path) -> io::Result<Option<Lock>> {
        self.step(Operation::Lock, |_| Ok(()))?;
        let mut locks = self.computer.locks.lock().unwrap();
        let holder = locks.entry(path.to_owned()).or_default();
        Ok((holder.strong_count() == 0).then(|| {
            let lock = Arc::new(());
            *holder = Arc::downgrade(&lock);
            Box::new(lock) as Lock
        }))
    }
}

#[derive(Debug)]
struct Handle {
    process: Process,
    file: usize,
}

impl DiskFile for Handle {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.process.step(Operation::Read, |drive| {
            let wanted =
                drive.bytes(self.file).get(offset as usize..offset as usize + buffer.len());
            buffer.copy_from_slice(wanted.ok_or(ErrorKind::UnexpectedEof)?);
            Ok(())
        })
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let write =
            |drive: &mut Drive, length| drive.write(self.file, offset as usize, &bytes[..length]);
        let whole = |drive: &mut Drive| {
            write(drive, bytes.len());
            Ok(())
        };
        self.process.step_or(Operation::Write, whole, |drive| write(drive, bytes.len() / 2))
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.process.computer.drive().bytes(self.file).len() as u64)
    }

    fn sync(&self) -> io::Result<()> {
        let sync = |drive: &mut Drive| {
            drive.sync(self.file);
            Ok(())
        };
        self.process.step_or(Operation::Sync, sync, |drive| drive.fail_sync(self.file))
    }
}
