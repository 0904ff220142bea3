//! Small files that carry their format version and a checksum in their first line.

use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use twox_hash::XxHash3_64;

use crate::error::At;
use crate::{AtomicFile, Disk, FORMAT_VERSION, StoreError};

const MAGIC: &str = "regather-state ";

fn first_line(format: u32, body: &[u8]) -> String {
    format!("{MAGIC}{format} {}", checksum(format, body))
}

/// The end of the first line.
fn checksum(format: u32, body: &[u8]) -> String {
    format!("{:016x}\n", XxHash3_64::oneshot_with_seed(format.into(), body))
}

/// Replaces the file at `path`, durably and in one step.
pub(crate) fn write(disk: &Arc<dyn Disk>, path: &Path, body: &[u8]) -> Result<(), StoreError> {
    let mut file = AtomicFile::create(disk.clone(), path).at(path)?;
    file.write_all(first_line(FORMAT_VERSION, body).as_bytes()).at(path)?;
    file.write_all(body).at(path)?;
    file.commit().at(path)
}

/// The body of the file at `path`, or `None` if there is no such file.
pub(crate) fn read(disk: &dyn Disk, path: &Path) -> Result<Option<Vec<u8>>, StoreError> {
    let mut bytes = match disk.open(path).and_then(|file| file.read_all()).at(path) {
        Err(error) if error.is_not_found() => return Ok(None),
        read => read?,
    };
    let line_length = bytes.iter().position(|byte| *byte == b'\n').map_or(0, |end| end + 1);
    let (line, body) = bytes.split_at(line_length);
    match format_of(line) {
        Some(found) if found > FORMAT_VERSION && !has_known_checksum(line, body) => {
            Err(StoreError::NewerFormat { path: path.to_owned(), found })
        }
        Some(format) if line == first_line(format, body).as_bytes() => {
            bytes.drain(..line_length);
            Ok(Some(bytes))
        }
        _ => Err(StoreError::damaged(path, "does not match its checksum")),
    }
}

/// Tells a damaged format number from a later one.
fn has_known_checksum(line: &[u8], body: &[u8]) -> bool {
    (1..=FORMAT_VERSION).any(|format| line.ends_with(checksum(format, body).as_bytes()))
}

fn format_of(line: &[u8]) -> Option<u32> {
    str::from_utf8(line).ok()?.strip_prefix(MAGIC)?.split_whitespace().next()?.parse().ok()
}

/// A number that no other process or call is likely to draw.
pub fn random() -> u64 {
    RandomState::new().hash_one(std::process::id())
}
