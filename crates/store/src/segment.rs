//! An immutable run of blocks followed by its index, in a file or in memory.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::entry::Entries;
use crate::error::At;
use crate::index::Index;
use crate::{DiskFile, StoreError, Version};

/// What the manifest records of a segment, apart from where it is.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub(crate) data_length: u64,
    pub(crate) index_length: u64,
    pub(crate) index_checksum: u64,
    /// No entry is later than this, nor was any superseded later.
    pub(crate) newest: Version,
}

impl Summary {
    /// The bytes of its blocks and its index.
    pub(crate) fn total_length(&self) -> u64 {
        self.data_length.saturating_add(self.index_length)
    }

    pub(crate) fn of(index: &Index, newest: Version) -> Summary {
        Summary {
            data_length: index.extent(0..index.blocks()).end,
            index_length: index.bytes().len() as u64,
            index_checksum: XxHash3_64::oneshot(index.bytes()),
            newest,
        }
    }
}

/// An open file that holds one or more segments.
#[derive(Debug)]
pub(crate) struct SegmentFile {
    /// The number in its name; a temporary file has none.
    pub(crate) number: Option<u64>,
    pub(crate) path: PathBuf,
    pub(crate) file: Arc<dyn DiskFile>,
}

impl SegmentFile {
    /// Passes the bytes in `range` to `consume`, a chunk at a time.
    pub(crate) fn read_chunks(
        &self,
        range: Range<u64>,
        mut consume: impl FnMut(&[u8]) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        const CHUNK_SIZE: u64 = 1 << 20;
        let mut buffer = Vec::new();
        for offset in range.clone().step_by(CHUNK_SIZE as usize) {
            buffer.resize((range.end - offset).min(CHUNK_SIZE) as usize, 0);
            self.file.read_at(&mut buffer, offset).at(&self.path)?;
            consume(&buffer)?;
        }
        Ok(())
    }
}

#[derive(Debug)]
pub(crate) enum Home {
    Memory(Vec<u8>),
    File { file: Arc<SegmentFile>, offset: u64 },
}

#[derive(Debug)]
pub(crate) struct Segment {
    pub(crate) home: Home,
    pub(crate) summary: Summary,
    index: OnceLock<Index>,
}

impl Segment {
    /// A segment that was just written.
    pub(crate) fn new(home: Home, index: Index, newest: Version) -> Segment {
        Segment { home, summary: Summary::of(&index, newest), index: index.into() }
    }

    /// A segment that the manifest lists. Its index is read when it is first needed.
    pub(crate) fn stored(file: Arc<SegmentFile>, offset: u64, summary: Summary) -> Segment {
        Segment { home: Home::File { file, offset }, summary, index: OnceLock::new() }
    }

    pub(crate) fn index(&self) -> Result<&Index, StoreError> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let Summary { data_length, index_length, index_checksum, .. } = self.summary;
        let mut bytes = vec![0; index_length as usize];
        self.read_at(&mut bytes, data_length)?;
        self.verify(&bytes, index_checksum)?;
        let index =
            Index::parse(bytes, data_length).ok_or_else(|| self.damaged("has a bad index"))?;
        Ok(self.index.get_or_init(|| index))
    }

    /// Fills `buffer`, which is as long as the blocks are, and checks what came from the state.
    pub(crate) fn read(&self, blocks: Range<usize>, buffer: &mut [u8]) -> Result<(), StoreError> {
        let index = self.index()?;
        let start = index.extent(blocks.clone()).start;
        self.read_at(buffer, start)?;
        blocks.into_iter().try_for_each(|block| {
            let extent = index.extent(block..block + 1);
            let bytes = &buffer[(extent.start - start) as usize..(extent.end - start) as usize];
            self.verify(bytes, index.checksum(block))?;
            if self.is_stored() && !Entries(bytes).is_decodable() {
                return Err(self.damaged("holds an entry that cannot be decoded"));
            }
            Ok(())
        })
    }

    fn read_at(&self, buffer: &mut [u8], at: u64) -> Result<(), StoreError> {
        match &self.home {
            Home::Memory(bytes) => buffer.copy_from_slice(&bytes[at as usize..][..buffer.len()]),
            Home::File { file, offset } => file.file.read_at(buffer, offset + at).at(&file.path)?,
        }
        Ok(())
    }

    /// Whether it is in a file of the state, rather than in memory or a temporary file.
    fn is_stored(&self) -> bool {
        matches!(&self.home, Home::File { file, .. } if file.number.is_some())
    }

    fn verify(&self, bytes: &[u8], checksum: u64) -> Result<(), StoreError> {
        if !self.is_stored() || XxHash3_64::oneshot(bytes) == checksum {
            Ok(())
        } else {
            Err(self.damaged("does not match its checksum"))
        }
    }

    fn damaged(&self, fault: &'static str) -> StoreError {
        let path = match &self.home {
            Home::Memory(_) => PathBuf::new(),
            Home::File { file, .. } => file.path.clone(),
        };
        StoreError::Damaged { path, fault }
    }
}
