//! The digests of a file's first rows, by which loaded content is recognized.

use std::collections::{BTreeMap, BTreeSet};

use regather_source::{Fingerprint, HashedInput, InputFile, Opening, RecordIds, RowHash};
use twox_hash::XxHash3_128;

use crate::Job;
use crate::error::Result;
use crate::inputs::Item;
use crate::outputs::{ContentSpan, RowPrefix};

/// Up to this row, each prefix has a checksum. Files that agree in more rows are related.
const CHECKED_ROW_COUNT: u64 = 256;

/// The rows of one file.
#[derive(Debug, Default)]
pub(super) struct FileContent {
    pub(super) fingerprint: Fingerprint,
    pub(super) all_rows: RowPrefix,
    /// Whether the reader neither rejected a row nor left content out.
    pub(super) is_all_read: bool,
    /// By row count: at each power of two, and where one was requested.
    prefixes: BTreeMap<u64, RowPrefix>,
    checksums: Vec<u16>,
}

impl FileContent {
    /// Reads `file`, a version of `item`, and keeps the prefixes that have the `requested` row counts. `request_more` is
    /// given each prefix whose length is a power of two, and returns further counts from there on.
    pub(super) fn read(
        item: &Item,
        file: &InputFile,
        record_ids: &RecordIds,
        job: &Job,
        mut requested: BTreeSet<u64>,
        mut request_more: impl FnMut(&RowPrefix) -> Result<Vec<u64>> + Send,
    ) -> Result<FileContent> {
        let mut content = FileContent::default();
        let mut hasher = XxHash3_128::new();
        let mut row_count = 0_u64;
        let mut last_record = 0;
        let add_row = |RowHash { record, hash }| -> Result<()> {
            hasher.write([record.to_le_bytes(), hash.to_le_bytes()].as_flattened());
            row_count += 1;
            last_record = record;
            if row_count <= CHECKED_ROW_COUNT {
                content.checksums.push(hasher.finish_128() as u16);
            }
            if row_count.is_power_of_two() || requested.contains(&row_count) {
                let prefix = create_prefix(&hasher, row_count, record);
                if row_count.is_power_of_two() {
                    requested.extend(request_more(&prefix)?);
                }
                content.prefixes.insert(row_count, prefix);
            }
            Ok(())
        };
        let hashed = hash_file_rows(item, file, record_ids, job, add_row)?;
        content.fingerprint = hashed.fingerprint;
        content.is_all_read = hashed.is_all_read;
        content.all_rows = create_prefix(&hasher, row_count, last_record);
        Ok(content)
    }

    /// Whether the file starts with `prefix`, whose row count must have been requested.
    pub(super) fn starts_with(&self, prefix: &RowPrefix) -> bool {
        prefix.row_count == 0 || self.prefixes.get(&prefix.row_count) == Some(prefix)
    }

    /// The prefix under which content of `row_count` rows is listed.
    pub(super) fn get_start(&self, row_count: u64) -> Option<&RowPrefix> {
        self.prefixes.get(&(1 << row_count.checked_ilog2()?))
    }

    /// The spans of the content, each with the prefix that it follows.
    pub(super) fn list_spans(&self, file_name: &str) -> Vec<(&RowPrefix, ContentSpan)> {
        let mut spans = Vec::new();
        for (&row_count, start) in &self.prefixes {
            if row_count.is_power_of_two() && row_count < self.all_rows.row_count {
                let end = self.prefixes.get(&(2 * row_count)).unwrap_or(&self.all_rows).clone();
                let checksums = self.checksums.get(row_count as usize - 1..end.row_count as usize);
                let checksums = checksums.unwrap_or_default().to_vec();
                spans.push((start, ContentSpan { end, checksums, file: file_name.to_owned() }));
            }
        }
        spans
    }

    /// Whether the file is a shortened or altered copy of the content of `span`, which follows the
    /// file's last start. The file is known to repeat loaded content in `known_count` rows.
    pub(super) fn is_copy_of(&self, span: &ContentSpan, known_count: u64) -> bool {
        let row_count = self.all_rows.row_count;
        let Some(start) = self.get_start(row_count).filter(|_| known_count < row_count) else {
            return false;
        };
        if start.row_count >= CHECKED_ROW_COUNT {
            return known_count < start.row_count || span.end.row_count >= row_count;
        }
        span.checksums.get((row_count - start.row_count) as usize) == self.checksums.last()
    }
}

/// Passes the hash of each row of `file`, a version of `item`, to `consume`.
pub(super) fn hash_file_rows(
    item: &Item,
    file: &InputFile,
    record_ids: &RecordIds,
    job: &Job,
    consume: impl FnMut(RowHash) -> Result<()> + Send,
) -> Result<HashedInput> {
    let opening = Opening {
        wanted_columns: &item.reader.columns,
        record_ids: item.feeder_digests.is_empty().then_some(record_ids),
        ..Opening::at(&job.now)
    };
    item.reader.feed.hash_rows(file, opening, &job.workers, consume)
}

fn create_prefix(hasher: &XxHash3_128, row_count: u64, last_record: u64) -> RowPrefix {
    RowPrefix { row_count, last_record, digest: format!("{:032x}", hasher.finish_128()) }
}
