//! Files that appear whole or not at all.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Disk, WriteBehind, folder_of};

/// Writes smaller than this are gathered first.
const BUFFER: usize = 64 << 10;

/// A file that takes its name only when it is committed. Until then it is a hidden file beside
/// its path, which is removed on drop or, after a crash, by the next attempt.
#[derive(Debug)]
pub struct AtomicFile {
    disk: Arc<dyn Disk>,
    path: PathBuf,
    /// `None` once the draft has been renamed.
    draft: Option<PathBuf>,
    output: WriteBehind,
    buffer: Vec<u8>,
}

impl AtomicFile {
    /// Starts a file that will replace `path`, making its folder if need be.
    pub fn create(disk: Arc<dyn Disk>, path: impl AsRef<Path>) -> io::Result<AtomicFile> {
        let path = path.as_ref().to_owned();
        let name = path.file_name().ok_or(io::ErrorKind::InvalidFilename)?.to_string_lossy();
        let (folder, prefix) = (folder_of(&path), format!(".{name}."));
        disk.create_folder(folder)?;
        // Drafts have names of their own, so a rival writer fails rather than mixing two files.
        for old in disk.list(folder).unwrap_or_default() {
            let tag = old.strip_prefix(&prefix).and_then(|rest| rest.strip_suffix(".draft.tmp"));
            if tag.is_some_and(|tag| tag.len() == 16 && u64::from_str_radix(tag, 16).is_ok()) {
                let _ = disk.remove(&path.with_file_name(old));
            }
        }
        let draft =
            path.with_file_name(format!("{prefix}{:016x}.draft.tmp", crate::sealed::random()));
        let output = WriteBehind::new(disk.create(&draft)?);
        Ok(AtomicFile { disk, path, draft: Some(draft), output, buffer: Vec::new() })
    }

    /// Makes the file durable under its name.
    pub fn commit(mut self) -> io::Result<()> {
        self.flush()?;
        self.output.sync()?;
        if let Some(draft) = &self.draft {
            self.disk.rename(draft, &self.path)?;
        }
        self.draft = None;
        self.disk.sync_folder(folder_of(&self.path))
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() + bytes.len() > BUFFER {
            self.flush()?;
        }
        if bytes.len() > BUFFER {
            self.output.append(bytes)?;
        } else {
            self.buffer.extend_from_slice(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.buffer.is_empty() {
            self.output.append(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }
}

impl Drop for AtomicFile {
    fn drop(&mut self) {
        if let Some(draft) = &self.draft {
            let _ = self.disk.remove(draft);
        }
    }
}
