//! A byte buffer that looks for special characters while it copies.
//!
//! Cells are a few bytes long, so a call to `memcpy` and a second pass to search them would cost
//! more than the bytes do. Here each cell is loaded once, and stored and searched from registers.

use wide::u8x16;

/// Growing bytes. The room past `len` is initialised, so it can be written without `unsafe`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Buffer {
    bytes: Vec<u8>,
    len: usize,
}

impl Buffer {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    #[inline]
    pub(crate) fn truncate(&mut self, len: usize) {
        self.len = len.min(self.len);
    }

    pub(crate) fn clear(&mut self) {
        self.len = 0;
    }

    #[inline(always)]
    fn room(&mut self, size: usize) -> &mut [u8] {
        if self.len + size > self.bytes.len() {
            self.bytes = grown(std::mem::take(&mut self.bytes), self.len + size);
        }
        &mut self.bytes[self.len..self.len + size]
    }

    /// Lends the buffer to a function that is not inlined. As this one's address is then never
    /// taken, its fields can stay in registers.
    #[inline(always)]
    pub(crate) fn lend<T>(&mut self, work: impl FnOnce(&mut Buffer) -> T) -> T {
        let mut lent = std::mem::take(self);
        let outcome = work(&mut lent);
        *self = lent;
        outcome
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.room(bytes.len()).copy_from_slice(bytes);
        self.len += bytes.len();
    }

    #[inline(always)]
    pub(crate) fn repeat(&mut self, byte: u8, count: usize) {
        if count <= 16 {
            self.room(16).copy_from_slice(&u8x16::splat(byte).to_array());
        } else {
            self.room(count).fill(byte);
        }
        self.len += count;
    }

    /// Appends bytes whose length is short, but not known beforehand.
    #[inline(always)]
    pub(crate) fn push_short(&mut self, bytes: &[u8]) {
        self.push_plain(bytes, |_| u8x16::ZERO);
    }

    /// Appends `text` and gives `true`, unless `special` marks one of its bytes.
    #[inline(always)]
    pub(crate) fn push_plain(&mut self, text: &[u8], special: impl Fn(u8x16) -> u8x16) -> bool {
        self.push_plain_after((u8x16::ZERO, 0), text, special)
    }

    /// Like [`Buffer::push_plain`], with the first `count` bytes of `lead` before the text.
    #[inline(always)]
    pub(crate) fn push_plain_after(
        &mut self,
        (lead, count): (u8x16, usize),
        text: &[u8],
        special: impl Fn(u8x16) -> u8x16,
    ) -> bool {
        let (start, size) = (self.len, text.len());
        if count > 16 {
            return false;
        }
        let marks = if size <= 16 {
            let room = self.room(32);
            room[..16].copy_from_slice(&lead.to_array());
            match size {
                4.. => special(copy_short(text, &mut room[count..])),
                0 => u8x16::ZERO,
                _ => special(copy_tiny(text, &mut room[count..])),
            }
        } else {
            let room = self.room(16 + size);
            room[..16].copy_from_slice(&lead.to_array());
            copy_long(text, &mut room[count..][..size], special)
        };
        let plain = marks.to_bitmask() == 0;
        if plain {
            self.len = start + count + size;
        }
        plain
    }
}

#[cold]
fn grown(mut bytes: Vec<u8>, size: usize) -> Vec<u8> {
    bytes.resize(size + 16 * 1024, 0);
    bytes
}

/// Copies 1 to 3 bytes, and gives them repeated.
#[inline(always)]
fn copy_tiny(text: &[u8], room: &mut [u8]) -> u8x16 {
    let bytes = [text[0], text[text.len() / 2], text[text.len() - 1]].map(u32::from);
    let word = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | bytes[2] << 24;
    room[..4].copy_from_slice(&word.to_le_bytes());
    bytemuck::cast([word; 4])
}

/// Copies 4 to 16 bytes as four words that overlap, with no branch on the length.
#[inline(always)]
fn copy_short(text: &[u8], room: &mut [u8]) -> u8x16 {
    #[inline(always)]
    fn copy_word(text: &[u8], room: &mut [u8], at: usize) -> u32 {
        let word: u32 = bytemuck::pod_read_unaligned(&text[at..][..4]);
        room[at..][..4].copy_from_slice(&word.to_ne_bytes());
        word
    }
    let (last, room) = (text.len() - 4, &mut room[..16]);
    bytemuck::cast([
        copy_word(text, room, 0),
        copy_word(text, room, last.min(4)),
        copy_word(text, room, last.min(8)),
        copy_word(text, room, last),
    ])
}

/// Copies more than 16 bytes, and gives the marks of all their blocks together.
#[inline(always)]
fn copy_long(text: &[u8], room: &mut [u8], special: impl Fn(u8x16) -> u8x16) -> u8x16 {
    let mut marks = u8x16::ZERO;
    let mut copy = |from: &[u8; 16], to: &mut [u8; 16]| {
        *to = *from;
        marks |= special(u8x16::from_array(*from));
    };
    for (from, to) in text.as_chunks().0.iter().zip(room.as_chunks_mut().0) {
        copy(from, to);
    }
    if let (Some(from), Some(to)) = (text.last_chunk(), room.last_chunk_mut()) {
        copy(from, to);
    }
    marks
}

impl std::io::Write for Buffer {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
