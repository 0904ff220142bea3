//! Rows that several files of an incremental input share. The files are all scanned from one mark,
//! which therefore cannot keep a table from adding such a row twice.

use std::collections::{HashMap, HashSet};

use regather_record::{Code, Finding};
use regather_source::{Fingerprint, RowHash, SourceError};

use super::Transfer;
use super::content::hash_file_rows;
use crate::error::Result;
use crate::inputs::Item;
use crate::outputs::FileLoad;
use crate::row_set::RowSet;
use crate::{Report, TransferError};

/// The files of one input that were loaded since its mark last moved.
#[derive(Debug, Default)]
pub(super) struct RecentFiles<'a> {
    /// Those whose rows have not been hashed, each with its load.
    unread: Vec<(&'a Item, FileLoad)>,
    /// For each row's hash, the most times that one of the others has it.
    row_counts: HashMap<u64, u32>,
}

impl<'a> Transfer<'a> {
    /// The rows of `item` that recent files of its input have too.
    pub(super) fn find_overlapping_rows(&mut self, item: &Item) -> Result<RowSet> {
        let mut recent = match self.recent_files.remove(&item.inlet) {
            Some(recent) => recent,
            None => self.find_recent_files(item.inlet)?,
        };
        for (other, load) in std::mem::take(&mut recent.unread) {
            if other.key != item.key {
                for (hash, count) in self.count_rows(other, &load)? {
                    let known = recent.row_counts.entry(hash).or_default();
                    *known = count.max(*known);
                }
            }
        }
        let mut records = Vec::new();
        if !recent.row_counts.is_empty() {
            let mut own_counts: HashMap<u64, u32> = HashMap::new();
            self.hash_readable_rows(item, |RowHash { record, hash }| {
                if let Some(known) = recent.row_counts.get(&hash) {
                    let count = own_counts.entry(hash).or_default();
                    *count += 1;
                    if *count <= *known {
                        records.push(record);
                    }
                }
            })?;
        }
        self.recent_files.insert(item.inlet, recent);
        Ok(records.into_iter().collect())
    }

    /// Notes that `item` has been committed as `load`.
    pub(super) fn add_recent_file(&mut self, item: &'a Item, load: &FileLoad) {
        if let Some(recent) = self.recent_files.get_mut(&item.inlet) {
            recent.unread.push((item, load.clone()));
        }
    }

    /// Keeps the files of each input whose mark cannot move, as later files are compared with them.
    pub(super) fn retain_recent_files(&self, report: &mut Report) {
        let is_needed = |item: &&Item| {
            self.recent_files.contains_key(&item.inlet) && self.marks.is_held(item.inlet)
        };
        let files = self.items.iter().filter(is_needed).filter_map(|item| item.original.as_ref());
        let locations: HashSet<String> = files.map(|file| file.location()).collect();
        if !locations.is_empty() {
            report.consumed.retain(|consumed| !locations.contains(&consumed.file.location()));
        }
    }

    /// The files that earlier transfers loaded without moving the mark of `inlet`.
    fn find_recent_files(&mut self, inlet: usize) -> Result<RecentFiles<'a>> {
        let mut recent = RecentFiles::default();
        let Some(destination) = self.destinations.last_mut() else { return Ok(recent) };
        let ledger = destination.get_ledger(inlet, self.job);
        let tables = destination.table_names();
        let mut loads = destination.with(|connection| ledger.list_marked_loads(connection))?;
        loads.retain(|_, load| tables.iter().all(|table| load.tables.contains(table)));
        for item in self.items.iter().filter(|item| item.inlet == inlet) {
            recent.unread.extend(loads.remove(&item.key).map(|load| (item, load)));
        }
        Ok(recent)
    }

    /// How often `load` read each row of `item`, or nothing if the file has changed since.
    fn count_rows(&self, item: &Item, load: &FileLoad) -> Result<HashMap<u64, u32>> {
        let mut counts: HashMap<u64, u32> = HashMap::new();
        let Some(loaded) = &load.content else { return Ok(counts) };
        match self.read_all_rows(item, item.get_original()) {
            Ok(content) if content.all_rows == *loaded => {}
            Ok(_) | Err(TransferError::Source(SourceError::File(_))) => return Ok(counts),
            Err(error) => return Err(error),
        }
        // A load has no fingerprint if it left the last line for later.
        let has_deferred_line = load.fingerprint == Fingerprint::default();
        let last_record = loaded.last_record.saturating_sub(has_deferred_line.into());
        self.hash_readable_rows(item, |RowHash { record, hash }| {
            if record <= last_record {
                *counts.entry(hash).or_default() += 1;
            }
        })?;
        Ok(counts)
    }

    /// Stops at an error of the file, which the pass over it reports.
    fn hash_readable_rows(
        &self,
        item: &Item,
        mut consume: impl FnMut(RowHash) + Send,
    ) -> Result<()> {
        let consume = |row| {
            consume(row);
            Ok(())
        };
        match hash_file_rows(item, item.get_original(), &self.record_ids, self.job, consume) {
            Ok(_) | Err(TransferError::Source(SourceError::File(_))) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

pub(super) fn describe_overlap() -> Finding {
    let message = "rows that equal those of another new file of the input were taken only once; if \
                   every file is a separate delivery, set `repeated_files = \"load\"`";
    Finding::warning(Code::AlreadyLoaded, message)
}
