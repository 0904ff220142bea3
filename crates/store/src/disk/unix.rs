//! The file operations that differ by system, for Linux, macOS and their kin.

use std::fs::File;
pub(super) use std::fs::rename;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rustix::io::Errno;

pub(super) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

pub(super) fn write_at(file: &File, bytes: &[u8], mut offset: u64) -> io::Result<()> {
    for piece in regather_record::pieces(bytes) {
        file.write_all_at(piece, offset)?;
        offset += piece.len() as u64;
    }
    Ok(())
}

pub(super) fn sync(file: &File) -> io::Result<()> {
    file.sync_data().or_else(|error| sync_plainly(file, error))
}

pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    let folder = File::open(folder)?;
    folder.sync_all().or_else(|error| sync_plainly(&folder, error))
}

/// On macOS the standard library asks only for `F_FULLFSYNC`, which some file systems lack. Any
/// other failure stands: a second sync could succeed without having written anything.
fn sync_plainly(file: &File, error: io::Error) -> io::Result<()> {
    if is_unsupported(&error) { Ok(rustix::fs::fsync(file)?) } else { Err(error) }
}

/// Whether the file system has no such operation.
pub(super) fn is_unsupported(error: &io::Error) -> bool {
    let codes = [Errno::INVAL, Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOTTY];
    Errno::from_io_error(error).is_some_and(|code| codes.contains(&code))
}
