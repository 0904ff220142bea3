//! Copying the segments of several files into one.
//!
//! A reader keeps every file of its state open, so that a writer may remove them at any time.
//! Packing bounds the number of those files, however many tables there are.

use std::collections::BTreeMap;
use std::sync::Arc;

use regather_record::Workers;

use crate::error::At;
use crate::segment::{Home, Segment, SegmentFile};
use crate::segment_writer::{Files, Output};
use crate::{StoreError, Table, TableId};

/// With more files than this, the smaller ones are packed until half as many remain.
const MAX_FILE_COUNT: usize = 48;

/// A file is not copied to reclaim fewer bytes than this.
const MIN_RECLAIMED_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    Write,
    /// Also packs the files that consist mostly of segments which have been merged away.
    Commit,
}

/// A file, and the segments in it that the tables refer to.
struct FileUsage<'t> {
    file: Arc<SegmentFile>,
    /// Each with its offset.
    segments: Vec<(u64, &'t mut Arc<Segment>)>,
    live_bytes: u64,
}

impl FileUsage<'_> {
    fn is_sparse(&self) -> Result<bool, StoreError> {
        let dead_bytes = self.file.file.size().at(&self.file.path)?.saturating_sub(self.live_bytes);
        Ok(dead_bytes > self.live_bytes.max(MIN_RECLAIMED_BYTES))
    }
}

/// Moves segments of `tables` to a new file if there is reason to, and returns that file. Their
/// bytes, and so their checksums, stay the same.
pub(crate) fn pack_files(
    tables: &mut BTreeMap<TableId, Table>,
    files: &Files,
    occasion: Occasion,
    workers: &Workers,
) -> Result<Option<Output>, StoreError> {
    let mut usages = collect_usages(tables);
    if files.folder.is_none() {
        // A rehearsal packs only its own temporary files.
        usages.retain(|usage| usage.file.number.is_none());
    }
    usages.sort_by_key(|usage| usage.live_bytes);
    let surplus_count =
        if usages.len() > MAX_FILE_COUNT { usages.len() - MAX_FILE_COUNT / 2 } else { 0 };
    let mut selected = Vec::new();
    for (index, usage) in usages.into_iter().enumerate() {
        if index < surplus_count || (occasion == Occasion::Commit && usage.is_sparse()?) {
            selected.push(usage);
        }
    }
    if selected.is_empty() {
        return Ok(None);
    }
    let mut output = files.create()?;
    let mut output_length = 0;
    for FileUsage { file, segments, .. } in selected {
        for (offset, segment) in segments {
            let length = segment.summary.total_length();
            file.read_chunks(offset..offset + length, |chunk| {
                workers.cancel().check()?;
                output.append(chunk).map(drop)
            })?;
            *segment =
                Arc::new(Segment::stored(output.file.clone(), output_length, segment.summary));
            output_length += length;
        }
    }
    Ok(Some(output))
}

/// The files in the order in which the tables first refer to them.
fn collect_usages(tables: &mut BTreeMap<TableId, Table>) -> Vec<FileUsage<'_>> {
    let mut usages: Vec<FileUsage<'_>> = Vec::new();
    let mut indices = BTreeMap::new();
    for segment in
        tables.values_mut().flat_map(|table| table.current.iter_mut().chain(&mut table.past))
    {
        let Home::File { file, offset } = &segment.home else { continue };
        let index = *indices.entry(Arc::as_ptr(file)).or_insert_with(|| {
            usages.push(FileUsage { file: file.clone(), segments: Vec::new(), live_bytes: 0 });
            usages.len() - 1
        });
        usages[index].live_bytes += segment.summary.total_length();
        usages[index].segments.push((*offset, segment));
    }
    usages
}
