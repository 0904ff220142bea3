//! A file's bytes, unpacked, as a stream of text or as something to seek in.

mod seekable;
mod text;
mod unpack;

use std::fs::File;
use std::io::{self, Read};

pub(crate) use seekable::Seekable;
pub(crate) use text::{Text, bad_encoding, into_string};
pub(crate) use unpack::unpack;

use crate::ReadError;

/// A stream whose first bytes can be looked at before they are read.
pub(crate) struct Input<'a> {
    head: Vec<u8>,
    /// How much of `head` has been read.
    taken: usize,
    rest: Rest<'a>,
}

enum Rest<'a> {
    Stream(Box<dyn Read + Send + 'a>),
    /// A regular file that was opened at its start.
    File(File),
    /// The end was seen, and a terminal must not be asked twice.
    Ended,
}

impl<'a> Input<'a> {
    pub(crate) fn stream(stream: impl Read + Send + 'a) -> Input<'a> {
        Input { head: Vec::new(), taken: 0, rest: Rest::Stream(Box::new(stream)) }
    }

    pub(crate) fn file(file: File) -> io::Result<Input<'a>> {
        if !file.metadata()?.is_file() {
            return Ok(Input::stream(file));
        }
        Ok(Input { head: Vec::new(), taken: 0, rest: Rest::File(file) })
    }

    /// The next `count` bytes, or all that are left. They stay unread.
    pub(crate) fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        let (held, wanted) = (self.head.len(), self.taken + count);
        if held < wanted {
            fill(&mut self.rest, &mut self.head, held, wanted)?;
        }
        Ok(&self.head[self.taken..wanted.min(self.head.len())])
    }

    /// Passes over bytes that were peeked at.
    pub(crate) fn skip(&mut self, count: usize) {
        self.taken = (self.taken + count).min(self.head.len());
    }

    /// All of the input, for a format that has to jump about. A stream is first copied aside.
    pub(crate) fn into_seekable(self) -> Result<Seekable, ReadError> {
        match self.rest {
            Rest::File(file) if self.taken == 0 => Ok(Seekable::file(file)?),
            _ => Ok(Seekable::spool(self)?),
        }
    }
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.taken == self.head.len() {
            return self.rest.read(buffer);
        }
        let count = (&self.head[self.taken..]).read(buffer)?;
        self.taken += count;
        Ok(count)
    }
}

impl Read for Rest<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match self {
            Rest::Stream(stream) => stream.read(buffer)?,
            Rest::File(file) => return file.read(buffer),
            Rest::Ended => 0,
        };
        if count == 0 && !buffer.is_empty() {
            *self = Rest::Ended;
        }
        Ok(count)
    }
}

/// Reads into `buffer` after its first `filled` bytes, until it holds `wanted` or the input ends.
///
/// Old bytes past `filled` are overwritten in place, and the buffer grows only as input arrives,
/// so neither a reused buffer nor a small file pays for zeroing.
pub(crate) fn fill(
    input: &mut impl Read,
    buffer: &mut Vec<u8>,
    mut filled: usize,
    wanted: usize,
) -> io::Result<()> {
    let mut outcome = Ok(());
    while filled < wanted && outcome.is_ok() {
        if buffer.len() <= filled {
            buffer.resize(wanted.min((filled * 4).max(2048)), 0);
        }
        let end = wanted.min(buffer.len());
        match input.read(&mut buffer[filled..end]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => outcome = Err(error),
        }
    }
    buffer.truncate(filled);
    outcome
}
