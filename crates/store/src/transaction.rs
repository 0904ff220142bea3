//! The writer: changes that all become the state at once, or never.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering;
use std::sync::{Arc, PoisonError};

use regather_record::Workers;
use serde::Serialize;

use crate::error::At;
use crate::manifest::{Manifest, SegmentListing, TableListing, segment_name};
use crate::merge::Merger;
use crate::pack::{Occasion, pack_files};
use crate::segment::{Home, Segment};
use crate::segment_writer::{Files, Output};
use crate::{Lock, SegmentWriter, Sorter, State, Store, StoreError, TableId, Version};

/// Changes to a store. Dropping it without a commit discards them. It holds the writer's lock
/// until it is dropped, even after a commit.
#[derive(Debug)]
pub struct Transaction {
    store: Store,
    state: State,
    workers: Workers,
    files: Arc<Files>,
    unsynced: Vec<Output>,
    /// The files that the manifest on disk needs; `None` while it is unknown which one is there.
    needed: Option<BTreeSet<u64>>,
    /// `None` in a rehearsal.
    lock: Option<Lock>,
}

impl Transaction {
    pub(crate) fn new(store: Store, state: State, lock: Option<Lock>, workers: &Workers) -> Self {
        let files = Arc::new(Files {
            disk: store.disk.clone(),
            folder: lock.is_some().then(|| store.folder.clone()),
            next_number: state.manifest.next_file.into(),
            last_spills: Default::default(),
        });
        let needed = Some(files_of(&state.manifest));
        let workers = workers.clone();
        let transaction =
            Transaction { store, state, workers, files, unsynced: Vec::new(), needed, lock };
        transaction.sweep();
        transaction
    }

    /// The state with this transaction's changes.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Starts a segment with the next version.
    pub fn new_segment(&mut self) -> SegmentWriter {
        self.state.manifest.version.0 += 1;
        SegmentWriter::new(self.files.clone(), self.state.manifest.version)
    }

    /// A sorter that overflows into the store's folder.
    pub fn new_sorter(&self) -> Sorter {
        Sorter::new(self.files.clone())
    }

    /// Gives up the space that finished sorters have used.
    pub fn end_sorting(&self) {
        *self.files.last_spills.lock().unwrap_or_else(PoisonError::into_inner) = Default::default();
    }

    /// Adds a segment to a table. Segments of one table are added in the order of their versions.
    pub fn add(&mut self, table: TableId, segment: SegmentWriter) -> Result<(), StoreError> {
        let Some(segment) = segment.finish(Version(0), &mut self.unsynced)? else { return Ok(()) };
        // Merging first leaves the newest segment alone, so the latest changes are quick to list.
        let mut tidied = self.state.table(table);
        self.merger().tidy(&mut tidied, segment.summary.data_length)?;
        tidied.current.push(segment);
        self.state.tables.insert(table, tidied);
        self.close_merged_files();
        if !self.unsynced.is_empty() {
            self.pack_files(Occasion::Write)?;
        }
        Ok(())
    }

    /// Drops the versions of a table's keys that no reader at `oldest` or later can see.
    pub fn compact(&mut self, table: TableId, oldest: Version) -> Result<(), StoreError> {
        let whole = self.state.table(table);
        let compacted = self.merger().compact(&whole, oldest)?;
        self.state.tables.insert(table, compacted);
        self.pack_files(Occasion::Write)
    }

    /// Drops a table whole.
    pub fn remove(&mut self, table: TableId) {
        self.state.tables.remove(&table);
    }

    fn merger(&mut self) -> Merger<'_> {
        Merger { files: &self.files, workers: &self.workers, unsynced: &mut self.unsynced }
    }

    /// Keeps the number of the state's files, each of which needs a descriptor, bounded.
    fn pack_files(&mut self, occasion: Occasion) -> Result<(), StoreError> {
        let packed = pack_files(&mut self.state.tables, &self.files, occasion, &self.workers)?;
        if let Some(output) = packed {
            self.unsynced.push(output);
            self.close_merged_files();
        }
        Ok(())
    }

    /// Lets go of this transaction's files that no segment lives in any more.
    fn close_merged_files(&mut self) {
        self.unsynced.retain(|output| {
            let in_use = Arc::strong_count(&output.file) > 1;
            if !in_use && output.file.number.is_some() {
                let _ = self.store.disk.remove(&output.file.path);
            }
            in_use
        });
    }

    /// Makes the changes, and the `catalogue` that describes them, the state. This is the one
    /// commit point: the rename of the manifest.
    pub fn commit(&mut self, catalogue: &impl Serialize) -> Result<(), StoreError> {
        let catalogue = serde_json::value::to_raw_value(catalogue).map_err(Into::into);
        self.state.manifest.catalogue = Some(catalogue.at(&self.store.folder)?);
        if self.lock.is_none() {
            return Ok(());
        }
        self.workers.cancel().check()?;
        self.pack_files(Occasion::Commit)?;
        self.state.manifest.tables = self.list_tables()?;
        self.state.manifest.next_file = self.files.next_number.load(Ordering::Relaxed);
        if !self.unsynced.is_empty() {
            self.unsynced.drain(..).try_for_each(|mut output| output.sync())?;
            self.confirm()?;
        }
        self.needed = None;
        self.store.write_manifest(&self.state.manifest)?;
        self.needed = Some(files_of(&self.state.manifest));
        Ok(())
    }

    /// Makes sure that the state which was read is durable. An earlier writer may have stopped
    /// between renaming the manifest and syncing its folder.
    pub fn confirm(&self) -> Result<(), StoreError> {
        let Some(folder) = &self.files.folder else { return Ok(()) };
        self.store.disk.sync_folder(folder).at(folder)
    }

    /// Lists every segment, after writing those that are in memory to one file.
    fn list_tables(&mut self) -> Result<BTreeMap<TableId, TableListing>, StoreError> {
        let mut shared: Option<Output> = None;
        let mut list = |segment: &Arc<Segment>| -> Result<SegmentListing, StoreError> {
            let (file, offset) = match &segment.home {
                Home::File { file, offset } => (file.number, *offset),
                Home::Memory(bytes) => {
                    let output = match &mut shared {
                        Some(output) => output,
                        None => shared.insert(self.files.create()?),
                    };
                    let offset = output.append(bytes)?;
                    output.append(segment.index()?.bytes())?;
                    (output.file.number, offset)
                }
            };
            let file = file.ok_or_else(|| self.state.unreadable())?;
            Ok(SegmentListing { file, offset, summary: segment.summary })
        };
        let mut tables = BTreeMap::new();
        for (id, table) in &self.state.tables {
            let current = table.current.iter().map(&mut list).collect::<Result<_, _>>()?;
            let past = table.past.iter().map(&mut list).collect::<Result<_, _>>()?;
            tables.insert(*id, TableListing { current, past });
        }
        self.unsynced.extend(shared);
        Ok(tables)
    }

    /// Removes the segment files that the manifest does not need. What it cannot remove does no
    /// harm, and the next writer tries again.
    fn sweep(&self) {
        let (Some(needed), Some(_)) = (&self.needed, &self.lock) else { return };
        let mut stale = self.store.segment_files().unwrap_or_default();
        stale.retain(|number| !needed.contains(number));
        // Until the folder is synced, a power cut could bring back a manifest that needs them.
        if !stale.is_empty() && self.confirm().is_ok() {
            for number in stale {
                let _ = self.store.disk.remove(&self.store.folder.join(segment_name(number)));
            }
        }
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        self.unsynced.clear();
        self.sweep();
    }
}

fn files_of(manifest: &Manifest) -> BTreeSet<u64> {
    manifest.segments().map(|listing| listing.file).collect()
}
