//! A search for the end of a short run of plain text.

use wide::u8x16;

/// The index of the first byte from `start` on that is one of `stops` or a control character.
///
/// Most runs end within a block or two, where a call to `memchr` would cost more than the search.
#[inline]
pub(crate) fn end_of_plain_text(bytes: &[u8], mut start: usize, stops: [u8; 2]) -> Option<usize> {
    while let Some(block) = bytes.get(start..)?.first_chunk::<16>() {
        let block = u8x16::from_array(*block);
        let found = block.simd_eq(u8x16::splat(stops[0]))
            | block.simd_eq(u8x16::splat(stops[1]))
            | block.simd_eq(block.min(u8x16::splat(0x1f)));
        match found.to_bitmask() {
            0 => start += 16,
            mask => return Some(start + mask.trailing_zeros() as usize),
        }
    }
    let rest = bytes[start..].iter().position(|byte| *byte < 0x20 || stops.contains(byte));
    rest.map(|offset| start + offset)
}

/// The index of the first byte from `start` on that is not white space in XML and JSON.
#[inline]
pub(super) fn end_of_space(bytes: &[u8], mut start: usize) -> usize {
    while let Some(b' ' | b'\n' | b'\r' | b'\t') = bytes.get(start) {
        start += 1;
    }
    start
}
