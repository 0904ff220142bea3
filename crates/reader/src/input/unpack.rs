//! gzip and zstd, known by their first bytes.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Input;
use crate::ReadError;
use crate::limits::Limits;

/// Unpacks `input` if it is packed.
pub(crate) fn unpack(mut input: Input<'_>, limits: Limits) -> Result<Input<'_>, ReadError> {
    let is_gzip = match input.peek(4)? {
        [0x1f, 0x8b, ..] => true,
        // The second is a skippable frame, with which parallel compressors start.
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => false,
        _ => return Ok(input),
    };
    let packed = Arc::new(AtomicU64::new(0));
    let counted = Counted { input, count: Arc::clone(&packed) };
    let stream: Box<dyn Read + Send> = if is_gzip {
        Box::new(flate2::read::MultiGzDecoder::new(counted))
    } else {
        Box::new(zstd::Decoder::new(counted)?)
    };
    Ok(Input::stream(Guarded { stream, packed, unpacked: 0, limits }))
}

struct Counted<'a> {
    input: Input<'a>,
    count: Arc<AtomicU64>,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.count.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

/// Stops a stream that unpacks to too much.
struct Guarded<R> {
    stream: R,
    packed: Arc<AtomicU64>,
    unpacked: u64,
    limits: Limits,
}

impl<R: Read> Read for Guarded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        self.unpacked += count as u64;
        self.limits.check_unpacked(self.packed.load(Ordering::Relaxed), self.unpacked)?;
        Ok(count)
    }
}
