//! A state folder, and what a reader sees of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use regather_record::Workers;
use serde::de::DeserializeOwned;
use twox_hash::XxHash3_128;

use crate::disk::folder_of;
use crate::error::At;
use crate::manifest::{MANIFEST_NAME, Manifest, SegmentListing, segment_number};
use crate::open_files::open_segment_files;
use crate::segment::Segment;
use crate::{Disk, MemoryDisk, StoreError, Table, TableId, Transaction, Version, sealed};

/// A state folder. Nothing is made in it until something is written.
#[derive(Clone, Debug)]
pub struct Store {
    pub(crate) disk: Arc<dyn Disk>,
    pub(crate) folder: PathBuf,
}

impl Store {
    /// The state in `folder`.
    pub fn new(disk: Arc<dyn Disk>, folder: impl Into<PathBuf>) -> Store {
        Store { disk, folder: folder.into() }
    }

    /// An empty state that lasts as long as this value and its clones.
    pub fn in_memory() -> Store {
        Store::new(Arc::new(MemoryDisk::default()), "memory")
    }

    /// The disk that it is on.
    pub fn disk(&self) -> &dyn Disk {
        &*self.disk
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The last committed state. It never waits, and later commits do not affect it.
    pub fn read(&self) -> Result<State, StoreError> {
        let mut manifest = self.manifest()?;
        loop {
            let error = match self.open(&manifest) {
                Err(error) => error,
                opened => return opened,
            };
            // A writer may have committed, and removed files, since the manifest was read.
            let again = self.manifest()?;
            if again == manifest {
                return Err(error);
            }
            manifest = again;
        }
    }

    /// Takes the writer's lock, or says at once that another has it.
    pub fn begin(&self, workers: &Workers) -> Result<Transaction, StoreError> {
        self.disk.create_folder(&self.folder).at(&self.folder)?;
        let path = self.folder.join("lock");
        let lock = self.disk.lock(&path).at(&path)?;
        let lock = lock.ok_or_else(|| StoreError::Locked(self.folder.clone()))?;
        let mut state = self.read()?;
        if state.manifest.identity == 0 {
            // A writer that was stopped may have made these folders and not synced their names.
            for above in
                self.folder.ancestors().filter(|it| it.file_name().is_some()).map(folder_of)
            {
                self.disk.sync_folder(above).at(above)?;
            }
            // With a manifest there from the start, segments without one can only mean damage.
            state.manifest.identity = sealed::random().max(1);
            self.write_manifest(&state.manifest)?;
        }
        Ok(Transaction::new(self.clone(), state, Some(lock), workers))
    }

    /// A transaction that takes no lock, leaves the folder alone and commits nothing.
    pub fn rehearse(&self, workers: &Workers) -> Result<Transaction, StoreError> {
        Ok(Transaction::new(self.clone(), self.read()?, None, workers))
    }

    /// A small record kept beside the state, such as what an output reflects.
    pub fn note(&self, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        sealed::read(&*self.disk, &self.note_path(name))
    }

    /// Replaces a note, durably and in one step.
    pub fn put_note(&self, name: &str, bytes: &[u8]) -> Result<(), StoreError> {
        sealed::write(&self.disk, &self.note_path(name), bytes)
    }

    fn note_path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{:032x}.note", XxHash3_128::oneshot(name.as_bytes())))
    }

    fn manifest_path(&self) -> PathBuf {
        self.folder.join(MANIFEST_NAME)
    }

    fn manifest(&self) -> Result<Option<Vec<u8>>, StoreError> {
        sealed::read(&*self.disk, &self.manifest_path())
    }

    pub(crate) fn write_manifest(&self, manifest: &Manifest) -> Result<(), StoreError> {
        let path = self.manifest_path();
        sealed::write(
            &self.disk,
            &path,
            &serde_json::to_vec(manifest).map_err(Into::into).at(&path)?,
        )
    }

    /// The numbers of the segment files in the folder.
    pub(crate) fn segment_files(&self) -> Result<Vec<u64>, StoreError> {
        match self.disk.list(&self.folder).at(&self.folder) {
            Err(error) if error.is_not_found() => Ok(Vec::new()),
            names => Ok(names?.iter().filter_map(|name| segment_number(name)).collect()),
        }
    }

    fn open(&self, manifest: &Option<Vec<u8>>) -> Result<State, StoreError> {
        let path = self.manifest_path();
        let manifest: Manifest = match manifest {
            Some(bytes) => serde_json::from_slice(bytes).map_err(|_| unreadable(&path))?,
            None if self.segment_files()?.is_empty() => Manifest::default(),
            None => return Err(StoreError::damaged(&path, "is missing")),
        };
        let files = open_segment_files(self, &manifest)?;
        let open = |listings: &[SegmentListing]| {
            let open_segment = |listing: &SegmentListing| {
                let file = files[&listing.file].clone();
                Arc::new(Segment::stored(file, listing.offset, listing.summary))
            };
            listings.iter().map(open_segment).collect()
        };
        let mut tables = BTreeMap::new();
        for (id, listing) in &manifest.tables {
            tables
                .insert(*id, Table { current: open(&listing.current), past: open(&listing.past) });
        }
        Ok(State { path, manifest, tables })
    }
}

fn unreadable(path: &Path) -> StoreError {
    StoreError::damaged(path, "cannot be understood")
}

/// The tables at one moment.
#[derive(Clone, Debug)]
pub struct State {
    path: PathBuf,
    pub(crate) manifest: Manifest,
    pub(crate) tables: BTreeMap<TableId, Table>,
}

impl State {
    /// A number that tells this state from any made later in the same folder; 0 if none is made.
    pub fn identity(&self) -> u64 {
        self.manifest.identity
    }

    /// The latest version.
    pub fn version(&self) -> Version {
        self.manifest.version
    }

    /// A table, which is empty if nothing was ever added to it.
    pub fn table(&self, id: TableId) -> Table {
        self.tables.get(&id).cloned().unwrap_or_default()
    }

    /// The bytes of all entries.
    pub fn size(&self) -> u64 {
        self.tables.values().map(Table::size).sum()
    }

    /// What was given to the last commit.
    pub fn catalogue<T: DeserializeOwned>(&self) -> Result<Option<T>, StoreError> {
        let text = self.manifest.catalogue.as_ref().map(|raw| raw.get());
        text.map(serde_json::from_str).transpose().map_err(|_| self.unreadable())
    }

    /// The error for a table's value that matched its checksum and does not decode.
    pub fn corrupt_record(&self) -> StoreError {
        StoreError::damaged(folder_of(&self.path), "holds a record that cannot be decoded")
    }

    /// The error for a value that passed its checksum and yet makes no sense to its reader.
    pub fn unreadable(&self) -> StoreError {
        unreadable(&self.path)
    }
}
