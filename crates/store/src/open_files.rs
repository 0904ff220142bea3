//! Opening the segment files of a manifest with a bounded number of descriptors.
//!
//! Writers [pack](crate::pack) a state into few files, but state format 1 may have any number. A
//! file cannot be closed and opened again, as a writer may remove it meanwhile. So those that
//! exceed the budget are copied into one temporary file.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use regather_record::ProcessLimits;

use crate::error::At;
use crate::manifest::{Manifest, segment_name};
use crate::segment::SegmentFile;
use crate::{DiskFile, Store, StoreError};

/// One state takes at most this fraction of the process's descriptors.
const DESCRIPTOR_DIVISOR: u64 = 4;

/// Returns every file that `manifest` lists, by number.
pub(crate) fn open_segment_files(
    store: &Store,
    manifest: &Manifest,
) -> Result<BTreeMap<u64, Arc<SegmentFile>>, StoreError> {
    let mut lengths = BTreeMap::new();
    for listing in manifest.segments() {
        let length = lengths.entry(listing.file).or_insert(0);
        *length = listing.end().max(*length);
    }
    let mut largest_first = Vec::from_iter(lengths);
    largest_first.sort_by_key(|(_, length)| Reverse(*length));
    let descriptor_budget =
        ProcessLimits::read().open_files.unwrap_or(u64::MAX) / DESCRIPTOR_DIVISOR;
    let mut overflow = None;
    let mut files = BTreeMap::new();
    for (number, length) in largest_first {
        let mut file = open_segment_file(store, number, length)?;
        if files.len() as u64 >= descriptor_budget {
            file.file = copy_to_overflow(store, &file, length, &mut overflow)?;
        }
        files.insert(number, Arc::new(file));
    }
    Ok(files)
}

fn open_segment_file(
    store: &Store,
    number: u64,
    min_length: u64,
) -> Result<SegmentFile, StoreError> {
    let path = store.folder.join(segment_name(number));
    let file = match store.disk.open(&path).at(&path) {
        Err(error) if error.is_not_found() => return Err(StoreError::damaged(&path, "is missing")),
        file => file?,
    };
    if file.size().at(&path)? < min_length {
        return Err(StoreError::damaged(&path, "is cut short"));
    }
    Ok(SegmentFile { number: Some(number), path, file })
}

/// The temporary file, and its length.
struct Overflow {
    file: Arc<dyn DiskFile>,
    length: u64,
}

fn copy_to_overflow(
    store: &Store,
    source: &SegmentFile,
    length: u64,
    overflow: &mut Option<Overflow>,
) -> Result<Arc<dyn DiskFile>, StoreError> {
    let path = Path::new("the directory for temporary files");
    let overflow = match overflow {
        Some(overflow) => overflow,
        None => overflow.insert(Overflow { file: store.disk.temporary(None).at(path)?, length: 0 }),
    };
    let start = overflow.length;
    source.read_chunks(0..length, |chunk| {
        overflow.file.write_at(chunk, overflow.length).at(path)?;
        overflow.length += chunk.len() as u64;
        Ok(())
    })?;
    Ok(Arc::new(FileSlice { file: overflow.file.clone(), start, length }))
}

/// A read-only range of another file.
#[derive(Debug)]
struct FileSlice {
    file: Arc<dyn DiskFile>,
    start: u64,
    length: u64,
}

impl DiskFile for FileSlice {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        if offset.saturating_add(buffer.len() as u64) > self.length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.file.read_at(buffer, self.start + offset)
    }

    fn write_at(&self, _: &[u8], _: u64) -> io::Result<()> {
        Err(io::ErrorKind::PermissionDenied.into())
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.length)
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}
