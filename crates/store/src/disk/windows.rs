//! The file operations that differ by system, for Windows.

use std::fs::{self, File};
use std::io;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::thread;
use std::time::Duration;

const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;

const ERROR_INVALID_FUNCTION: i32 = 1;
const ERROR_ACCESS_DENIED: i32 = 5;
const ERROR_SHARING_VIOLATION: i32 = 32;
const ERROR_NOT_SUPPORTED: i32 = 50;
const ERROR_INVALID_PARAMETER: i32 = 87;

pub(super) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    until_done(buffer.len(), io::ErrorKind::UnexpectedEof, |done| {
        file.seek_read(&mut buffer[done..], offset + done as u64)
    })
}

pub(super) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    until_done(bytes.len(), io::ErrorKind::WriteZero, |done| {
        file.seek_write(&bytes[done..], offset + done as u64)
    })
}

/// Repeats a transfer that may stop short, as there is no call for all of it at an offset.
fn until_done(
    total: usize,
    stalled: io::ErrorKind,
    mut transfer: impl FnMut(usize) -> io::Result<usize>,
) -> io::Result<()> {
    let mut done = 0;
    while done < total {
        match transfer(done)? {
            0 => return Err(stalled.into()),
            count => done += count,
        }
    }
    Ok(())
}

/// Keeps trying for about a second, as a virus scanner or an indexer may have either file open.
pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let is_busy = |error: &io::Error| {
        matches!(error.raw_os_error(), Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION))
    };
    for attempt in 0..10 {
        match fs::rename(from, to) {
            Err(error) if is_busy(&error) => thread::sleep(Duration::from_millis(1 << attempt)),
            outcome => return outcome,
        }
    }
    fs::rename(from, to)
}

pub(super) fn sync(file: &File) -> io::Result<()> {
    file.sync_data()
}

/// The standard library's rename does not write through, so the folder has to be flushed.
pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    File::options().write(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(folder)?.sync_all()
}

/// Whether the file system has no such operation, or another program keeps it from being used.
pub(super) fn is_unsupported(error: &io::Error) -> bool {
    let codes = [
        ERROR_INVALID_FUNCTION,
        ERROR_SHARING_VIOLATION,
        ERROR_NOT_SUPPORTED,
        ERROR_INVALID_PARAMETER,
    ];
    error.raw_os_error().is_some_and(|code| codes.contains(&code))
}
