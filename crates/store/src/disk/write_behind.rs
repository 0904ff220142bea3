//! Appending to a file while what is already written goes to the disk.

use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use regather_record::ProcessLimits;

use super::DiskFile;

/// Bytes written before another background sync is worth its thread.
const SYNC_STEP: u64 = 32 << 20;

/// Appends to a file and syncs it in the background, so that the last sync has little to wait for.
#[derive(Debug)]
pub(crate) struct WriteBehind {
    file: Arc<dyn DiskFile>,
    length: u64,
    next_sync_at: u64,
    syncing: Vec<JoinHandle<io::Result<()>>>,
}

impl WriteBehind {
    pub(crate) fn new(file: Arc<dyn DiskFile>) -> WriteBehind {
        WriteBehind { file, length: 0, next_sync_at: SYNC_STEP, syncing: Vec::new() }
    }

    /// For a file that need never reach the disk.
    pub(crate) fn unsynced(file: Arc<dyn DiskFile>) -> WriteBehind {
        WriteBehind { file, length: 0, next_sync_at: u64::MAX, syncing: Vec::new() }
    }

    pub(crate) fn file(&self) -> &Arc<dyn DiskFile> {
        &self.file
    }

    /// Gives the offset at which the bytes start.
    pub(crate) fn append(&mut self, bytes: &[u8]) -> io::Result<u64> {
        let offset = self.length;
        self.file.write_at(bytes, offset)?;
        self.length += bytes.len() as u64;
        if self.length >= self.next_sync_at
            && self.syncing.last().is_none_or(JoinHandle::is_finished)
        {
            self.wait()?;
            self.start_sync();
        }
        Ok(offset)
    }

    /// Starts to sync what has been written, if there is enough to be worth a thread.
    pub(crate) fn start_sync(&mut self) {
        if self.length >= SYNC_STEP / 4 && self.next_sync_at < u64::MAX {
            self.next_sync_at = self.length + SYNC_STEP;
            if ProcessLimits::read().compute_max_threads() == 1 {
                return;
            }
            let file = self.file.clone();
            self.syncing.extend(thread::Builder::new().spawn(move || file.sync()));
        }
    }

    /// Makes everything written durable.
    pub(crate) fn sync(&mut self) -> io::Result<()> {
        self.wait()?;
        self.file.sync()
    }

    /// A system reports a failed write-back to one sync only, so no result may be dropped.
    fn wait(&mut self) -> io::Result<()> {
        let stopped = |_| Err(io::Error::other("the thread that syncs the file stopped"));
        let results: Vec<_> =
            self.syncing.drain(..).map(|it| it.join().unwrap_or_else(stopped)).collect();
        results.into_iter().collect()
    }
}

impl Drop for WriteBehind {
    fn drop(&mut self) {
        let _ = self.wait();
    }
}
