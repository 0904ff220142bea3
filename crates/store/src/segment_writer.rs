//! Writing a segment: in memory while it is small, then in a file of its own.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crate::disk::{MemoryFile, WriteBehind};
use crate::error::At;
use crate::index::IndexBuilder;
use crate::manifest::segment_name;
use crate::segment::{Home, Segment, SegmentFile};
use crate::{Blocks, Disk, StoreError, Version};

/// Segments up to this size stay in memory, and share one file and one sync at the commit.
const SMALL: usize = 1 << 20;

/// Where provisional runs are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Medium {
    Memory,
    Disk,
}

/// Makes the files of one transaction.
#[derive(Debug)]
pub(crate) struct Files {
    pub(crate) disk: Arc<dyn Disk>,
    /// `None` in a rehearsal, which leaves the store's folder alone.
    pub(crate) folder: Option<PathBuf>,
    pub(crate) next_number: AtomicU64,
    /// For each [`Medium`], what a sorter last put its runs in.
    pub(crate) last_spills: Mutex<[Option<Arc<SegmentFile>>; 2]>,
}

impl Files {
    pub(crate) fn create(&self) -> Result<Output, StoreError> {
        let Some(folder) = &self.folder else { return self.temporary() };
        let number = self.next_number.fetch_add(1, Ordering::Relaxed);
        let path = folder.join(segment_name(number));
        let writer = WriteBehind::new(self.disk.create(&path).at(&path)?);
        Ok(Output::new(Some(number), path, writer))
    }

    /// Room for runs. Writing over the last, once it is free, spares the system new pages.
    pub(crate) fn spill(&self, medium: Medium) -> Result<Output, StoreError> {
        let mut spills = self.last_spills.lock().unwrap_or_else(PoisonError::into_inner);
        let last = &mut spills[medium as usize];
        let unsynced = |path, file| Output::new(None, path, WriteBehind::unsynced(file));
        let output = match (last.take().and_then(Arc::into_inner), medium) {
            (Some(free), _) => unsynced(free.path, free.file),
            (None, Medium::Memory) => unsynced("memory".into(), Arc::<MemoryFile>::default()),
            (None, Medium::Disk) => self.temporary()?,
        };
        *last = Some(output.file.clone());
        Ok(output)
    }

    fn temporary(&self) -> Result<Output, StoreError> {
        let path = self.folder.clone().unwrap_or_else(|| "the folder for temporary files".into());
        let file = self.disk.temporary(self.folder.as_deref()).at(&path)?;
        Ok(Output::new(None, path, WriteBehind::unsynced(file)))
    }
}

/// A file of segments that is being written.
#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) file: Arc<SegmentFile>,
    writer: WriteBehind,
}

impl Output {
    fn new(number: Option<u64>, path: PathBuf, writer: WriteBehind) -> Output {
        Output { file: Arc::new(SegmentFile { number, path, file: writer.file().clone() }), writer }
    }

    /// Gives the offset at which the bytes start.
    pub(crate) fn append(&mut self, bytes: &[u8]) -> Result<u64, StoreError> {
        self.writer.append(bytes).at(&self.file.path)
    }

    pub(crate) fn sync(&mut self) -> Result<(), StoreError> {
        self.writer.sync().at(&self.file.path)
    }
}

/// A segment in the making. It counts for nothing until it is added to a table.
#[derive(Debug)]
pub struct SegmentWriter {
    files: Arc<Files>,
    version: Version,
    newest: Version,
    index: IndexBuilder,
    memory: Vec<u8>,
    output: Option<Output>,
}

impl SegmentWriter {
    pub(crate) fn new(files: Arc<Files>, version: Version) -> SegmentWriter {
        let (index, memory) = Default::default();
        SegmentWriter { files, version, newest: Version(0), index, memory, output: None }
    }

    /// The version to give its entries.
    pub fn version(&self) -> Version {
        self.version
    }

    /// Whether it has no entries.
    pub fn is_empty(&self) -> bool {
        self.memory.is_empty() && self.output.is_none()
    }

    /// Takes the next blocks, whose keys follow all earlier ones, and empties `blocks`.
    pub fn append(&mut self, blocks: &mut Blocks) -> Result<(), StoreError> {
        blocks.close();
        self.index.add(blocks);
        self.newest = self.newest.max(blocks.newest);
        if self.output.is_none() && self.memory.len() + blocks.bytes.len() > SMALL {
            self.output.insert(self.files.create()?).append(&std::mem::take(&mut self.memory))?;
        }
        match &mut self.output {
            Some(output) => drop(output.append(&blocks.bytes)?),
            None => self.memory.extend_from_slice(&blocks.bytes),
        }
        blocks.clear();
        Ok(())
    }

    /// Gives the segment, if it has entries, and leaves its file in `unsynced`. `superseded` is
    /// the latest version by which any of its entries had been replaced.
    pub(crate) fn finish(
        self,
        superseded: Version,
        unsynced: &mut Vec<Output>,
    ) -> Result<Option<Arc<Segment>>, StoreError> {
        if self.is_empty() {
            return Ok(None);
        }
        let index = self.index.finish();
        let home = match self.output {
            None => Home::Memory(self.memory),
            Some(mut output) => {
                output.append(index.bytes())?;
                output.writer.start_sync();
                let file = output.file.clone();
                unsynced.push(output);
                Home::File { file, offset: 0 }
            }
        };
        Ok(Some(Arc::new(Segment::new(home, index, self.newest.max(superseded)))))
    }
}
