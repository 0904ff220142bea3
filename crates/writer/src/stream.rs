//! The output that a writer's parts share.

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Format;

pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn into_inner<T>(mutex: Mutex<T>) -> T {
    mutex.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// An output, with what closes the records in it.
#[derive(Debug)]
pub(crate) struct Stream<W: ?Sized> {
    /// In a JSON array each record starts with a comma, which the first must lose.
    skip: usize,
    closing: &'static str,
    out: W,
}

/// A stream as a part sees it.
pub(crate) type SharedStream<'w> = &'w Mutex<Stream<dyn Write + Send + 'w>>;

impl<W: Write> Stream<W> {
    pub(crate) fn open(format: Format, opening: &[u8], mut out: W) -> io::Result<Mutex<Self>> {
        out.write_all(opening)?;
        let (skip, closing) = match format {
            Format::Json => out.write_all(b"[").map(|()| (1, "\n]\n"))?,
            Format::Eiwm => (0, crate::eiwm::CLOSING),
            _ => (0, ""),
        };
        Ok(Mutex::new(Stream { skip, closing, out }))
    }

    pub(crate) fn close(mut self) -> io::Result<W> {
        self.out.write_all(self.closing.as_bytes())?;
        self.out.flush()?;
        Ok(self.out)
    }
}

impl<W: Write + ?Sized> Write for Stream<W> {
    fn write(&mut self, records: &[u8]) -> io::Result<usize> {
        if !records.is_empty() {
            self.out.write_all(&records[std::mem::take(&mut self.skip)..])?;
        }
        Ok(records.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
