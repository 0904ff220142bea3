//! Finds delimiters, quotes and line ends, 64 bytes at a time.

use wide::u8x16;

const BLOCK: usize = 64;

/// Walks over the marks of some text: its delimiters, and its stops, which are quotes, CRs and LFs.
pub(super) struct Marks<'b> {
    bytes: &'b [u8],
    delimiter: u8x16,
    quote: u8x16,
    /// Where the current block starts.
    block: usize,
    /// A bit for each delimiter that is left in it.
    delimiters: u64,
    /// A bit for each stop that is left in it.
    stops: u64,
}

impl<'b> Marks<'b> {
    #[inline]
    pub(super) fn new(bytes: &'b [u8], start: usize, delimiter: u8, quote: u8) -> Self {
        let (delimiter, quote) = (u8x16::splat(delimiter), u8x16::splat(quote));
        let mut marks = Marks { bytes, delimiter, quote, block: start, delimiters: 0, stops: 0 };
        marks.load(start);
        marks
    }

    /// The place of the next stop. `visit` gets the place of each delimiter before it.
    #[inline(always)]
    pub(super) fn next_stop(&mut self, mut visit: impl FnMut(usize)) -> Option<usize> {
        loop {
            let up_to_stop = self.stops ^ self.stops.wrapping_sub(1);
            let mut before = self.delimiters & up_to_stop;
            while before != 0 {
                visit(self.block + before.trailing_zeros() as usize);
                before &= before - 1;
            }
            if self.stops != 0 {
                return Some(self.pass(self.stops));
            }
            self.load(self.block + BLOCK)?;
        }
    }

    /// The place of the next mark of either kind.
    #[inline(always)]
    pub(super) fn next_mark(&mut self) -> Option<usize> {
        while self.delimiters | self.stops == 0 {
            self.load(self.block + BLOCK)?;
        }
        Some(self.pass(self.delimiters | self.stops))
    }

    /// Moves past the first of these marks, and gives its place.
    #[inline(always)]
    fn pass(&mut self, marks: u64) -> usize {
        let after = marks ^ marks.wrapping_neg();
        self.delimiters &= after;
        self.stops &= after;
        self.block + marks.trailing_zeros() as usize
    }

    /// Moves to the block at `start`, unless that is past the end.
    #[inline(always)]
    fn load(&mut self, start: usize) -> Option<()> {
        let rest = self.bytes.get(start..)?;
        let last;
        let block = match rest.first_chunk() {
            Some(block) => block,
            None => {
                last = padded(rest);
                &last
            }
        };
        (self.block, self.delimiters, self.stops) = (start, 0, 0);
        for (index, lane) in block.as_chunks::<16>().0.iter().enumerate() {
            let lane = u8x16::from_array(*lane);
            let stops = lane.simd_eq(self.quote)
                | lane.simd_eq(u8x16::splat(b'\r'))
                | lane.simd_eq(u8x16::splat(b'\n'));
            self.delimiters |= u64::from(lane.simd_eq(self.delimiter).to_bitmask()) << (16 * index);
            self.stops |= u64::from(stops.to_bitmask()) << (16 * index);
        }
        Some(())
    }
}

/// The end of the text, filled up with a byte that is no mark.
#[cold]
fn padded(rest: &[u8]) -> [u8; BLOCK] {
    let mut block = [0x80; BLOCK];
    block[..rest.len()].copy_from_slice(rest);
    block
}
