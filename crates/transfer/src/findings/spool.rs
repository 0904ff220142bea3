//! A file of checksummed frames, of which the sealed ones outlast a crash.
//!
//! A frame is its length, its XXH3-64 and its bytes. The first frame is rewritten in place, and
//! says where the latest seal is. Each seal says where the one before it is.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use regather_store::{DiskFile, StoreError};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

type Result<T> = std::result::Result<T, StoreError>;

/// Where a frame starts.
pub(super) type Offset = u64;

const HEAD: usize = 16;
const FIRST_FRAME: usize = HEAD + size_of::<Offset>();

/// Says which pages hold the findings of one input.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Seal {
    pub(super) input: String,
    pub(super) pages: Vec<Offset>,
    previous: Option<Offset>,
}

#[derive(Debug)]
pub(super) struct Spool {
    pub(super) path: PathBuf,
    file: Arc<dyn DiskFile>,
    end: Offset,
    latest_seal: Option<Offset>,
}

impl Spool {
    /// Starts on an empty file.
    pub(super) fn new(path: PathBuf, file: Arc<dyn DiskFile>) -> Spool {
        Spool { path, file, end: FIRST_FRAME as Offset, latest_seal: None }
    }

    /// Takes up a file to read it, and gives its seals, the latest first.
    pub(super) fn reopen(path: PathBuf, file: Arc<dyn DiskFile>) -> Result<(Spool, Vec<Seal>)> {
        let end = file.size().map_err(at(&path))?;
        let mut first = [0; FIRST_FRAME];
        let length = end.min(FIRST_FRAME as u64) as usize;
        file.read_at(&mut first[..length], 0).map_err(at(&path))?;
        let (spool, mut seals) = (Spool { path, file, end, latest_seal: None }, Vec::new());
        if first == [0; FIRST_FRAME] {
            return Ok((spool, seals));
        }
        let latest = spool.read(0)?.try_into().map_err(|_| spool.damaged())?;
        let mut next = Some(Offset::from_le_bytes(latest));
        while let Some(offset) = next {
            let seal: Seal =
                serde_json::from_slice(&spool.read(offset)?).map_err(|_| spool.damaged())?;
            next = seal.previous.filter(|&previous| previous < offset);
            seals.push(seal);
        }
        Ok((spool, seals))
    }

    pub(super) fn append(&mut self, bytes: &[u8]) -> Result<Offset> {
        let start = self.end;
        self.write(bytes, start)?;
        self.end += (HEAD + bytes.len()) as u64;
        Ok(start)
    }

    /// Makes these pages durable as the findings of an input.
    pub(super) fn seal(&mut self, input: &str, pages: &[Offset]) -> Result<()> {
        let seal = Seal { input: input.into(), pages: pages.into(), previous: self.latest_seal };
        let offset = self.append(serde_json::json!(seal).to_string().as_bytes())?;
        self.file.sync().map_err(at(&self.path))?;
        self.write(&offset.to_le_bytes(), 0)?;
        self.latest_seal = Some(offset);
        self.file.sync().map_err(at(&self.path))
    }

    fn write(&self, bytes: &[u8], offset: Offset) -> Result<()> {
        let head = [bytes.len() as u64, XxHash3_64::oneshot(bytes)].map(u64::to_le_bytes);
        self.file.write_at(&[head.as_flattened(), bytes].concat(), offset).map_err(at(&self.path))
    }

    pub(super) fn read(&self, offset: Offset) -> Result<Vec<u8>> {
        let body = offset.saturating_add(HEAD as u64);
        let room = self.end.checked_sub(body).ok_or_else(|| self.damaged())?;
        let mut head = [[0; 8]; 2];
        self.file.read_at(head.as_flattened_mut(), offset).map_err(at(&self.path))?;
        let [length, checksum] = head.map(u64::from_le_bytes);
        let mut bytes = vec![0; length.min(room) as usize];
        self.file.read_at(&mut bytes, body).map_err(at(&self.path))?;
        if XxHash3_64::oneshot(&bytes) == checksum { Ok(bytes) } else { Err(self.damaged()) }
    }

    pub(super) fn damaged(&self) -> StoreError {
        StoreError::Damaged { path: self.path.clone(), fault: "does not match its checksum" }
    }
}

/// Adds the path to an I/O error.
pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> StoreError {
    move |error| StoreError::Io { path: path.to_owned(), error: error.into() }
}
