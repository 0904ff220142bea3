//! Cuts a stream into chunks of whole lines.

use std::sync::Arc;

use super::Split;
use crate::ReadError;
use crate::decoder::{Context, Progress};
use crate::input::{Input, fill};
use crate::limits::Limits;

/// The first chunk is split by one thread in the search for the header, so it is small.
const FIRST_CHUNK: usize = 32 << 10;

/// MS-DOS programs end a text file with this.
const END_OF_FILE: u8 = 0x1a;

pub(super) struct Cutter<'a, S> {
    input: Input<'a>,
    format: Arc<S>,
    /// What was read beyond the last chunk.
    rest: Vec<u8>,
    next_size: usize,
    size: usize,
    limits: Limits,
}

impl<'a, S: Split> Cutter<'a, S> {
    pub(super) fn new(input: Input<'a>, format: Arc<S>, context: &Context) -> Self {
        let size = context.batch_size.0;
        let next_size = size.min(FIRST_CHUNK);
        Cutter { input, format, rest: Vec::new(), next_size, size, limits: context.limits }
    }

    /// Overwrites `chunk` with the next one. It ends at a line end unless it is the last; after an
    /// error it holds the whole lines before the fault.
    pub(super) fn cut(&mut self, chunk: &mut Vec<u8>) -> Result<Progress, ReadError> {
        let line_end = self.format.line_end();
        let mut filled = self.rest.len();
        chunk.resize(chunk.len().max(filled), 0);
        chunk[..filled].copy_from_slice(&self.rest);
        let mut wanted = filled + std::mem::replace(&mut self.next_size, self.size);
        loop {
            if let Err(error) = fill(&mut self.input, chunk, filled, wanted) {
                chunk.truncate(line_end.after_last(chunk).unwrap_or(0));
                return Err(error.into());
            }
            if chunk.len() < wanted {
                chunk.pop_if(|last| *last == END_OF_FILE);
                return Ok(Progress::Last);
            }
            // A last CR may be half of a CRLF.
            let settled = chunk.strip_suffix(b"\r").unwrap_or(chunk);
            if let Some(lines) = line_end.after_last(settled) {
                let end = self.format.whole_rows(&chunk[..lines]);
                self.rest.clear();
                self.rest.extend_from_slice(&chunk[end..]);
                chunk.truncate(end);
                return Ok(Progress::More);
            }
            self.limits.check_record(chunk.len()).inspect_err(|_| chunk.clear())?;
            filled = chunk.len();
            wanted = (2 * filled).min(self.limits.record_bytes + 1);
        }
    }
}
