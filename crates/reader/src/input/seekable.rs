//! Input that can be read from any place, by several readers at once.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

/// A stream longer than this is kept in a temporary file.
const MOST_IN_MEMORY: usize = 16 << 20;

/// Unbuffered random access. Each clone has a position of its own.
#[derive(Clone, Debug)]
pub(crate) struct Seekable {
    store: Arc<Store>,
    size: u64,
    position: u64,
}

#[derive(Debug)]
enum Store {
    Memory(Vec<u8>),
    File(Mutex<File>),
}

impl Seekable {
    pub(super) fn file(file: File) -> io::Result<Seekable> {
        let size = file.metadata()?.len();
        Ok(Seekable { store: Arc::new(Store::File(Mutex::new(file))), size, position: 0 })
    }

    /// Copies a stream to where it can be read again.
    pub(crate) fn spool(mut stream: impl Read) -> io::Result<Seekable> {
        let mut bytes = Vec::new();
        super::fill(&mut stream, &mut bytes, 0, MOST_IN_MEMORY)?;
        if bytes.len() < MOST_IN_MEMORY {
            let size = bytes.len() as u64;
            return Ok(Seekable { store: Arc::new(Store::Memory(bytes)), size, position: 0 });
        }
        let mut file = tempfile::tempfile()?;
        while !bytes.is_empty() {
            file.write_all(&bytes)?;
            super::fill(&mut stream, &mut bytes, 0, 1 << 18)?;
        }
        Seekable::file(file)
    }

    /// Another reader of the same bytes, which starts at `position`.
    pub(crate) fn starting_at(&self, position: u64) -> Seekable {
        Seekable { position, ..self.clone() }
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }
}

impl Read for Seekable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &*self.store {
            Store::Memory(bytes) => {
                (&bytes[self.position.min(self.size) as usize..]).read(buffer)?
            }
            Store::File(file) => {
                let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                file.seek(SeekFrom::Start(self.position))?;
                file.read(buffer)?
            }
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Seekable {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
