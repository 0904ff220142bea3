//! Whole numbers in as few bytes as they need (LEB128), and byte strings led by their length.

/// Appends a number.
#[inline(always)]
pub fn put(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Takes a number off the front of `bytes`.
#[inline(always)]
pub fn take(bytes: &mut &[u8]) -> Option<u64> {
    let first = *bytes.split_off_first()?;
    if first < 0x80 {
        return Some(first.into());
    }
    std::hint::cold_path();
    let (mut number, mut byte, mut shift) = (u64::from(first & 0x7f), first, 0_u32);
    while byte >= 0x80 {
        byte = *bytes.split_off_first()?;
        shift = shift.wrapping_add(7);
        number |= u64::from(byte & 0x7f).wrapping_shl(shift);
    }
    Some(number)
}

/// Appends a byte string.
#[inline(always)]
pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put(out, bytes.len() as u64);
    if !bytes.is_empty() {
        out.extend_from_slice(bytes);
    }
}

/// Appends the byte string that `write` appends, with no copy if it is short.
#[inline(always)]
pub fn put_with(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.push(0);
    write(out);
    match out.len() - start - 1 {
        length @ ..0x80 => out[start] = length as u8,
        length => widen(out, start, length),
    }
}

#[cold]
fn widen(out: &mut Vec<u8>, start: usize, length: usize) {
    let mut prefix = Vec::new();
    put(&mut prefix, length as u64);
    out.splice(start..=start, prefix);
}

/// Takes a byte string off the front of `bytes`.
#[inline(always)]
pub fn take_bytes<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = take(bytes)? as usize;
    let (taken, rest) = bytes.split_at_checked(length)?;
    *bytes = rest;
    Some(taken)
}

/// Takes a text off the front of `bytes`.
#[inline]
pub fn take_text<'a>(bytes: &mut &'a [u8]) -> Option<&'a str> {
    str::from_utf8(take_bytes(bytes)?).ok()
}
