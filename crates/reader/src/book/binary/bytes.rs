//! Little-endian fields of binary records. Each function returns `None` if `data` is too short.

pub(super) fn read_u16(data: &[u8], offset: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*data.get(offset..)?.first_chunk()?))
}

pub(super) fn read_u32(data: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*data.get(offset..)?.first_chunk()?) as usize)
}

/// Decodes `unit_count` UTF-16 code units.
pub(super) fn read_utf16(data: &[u8], offset: usize, unit_count: usize) -> Option<String> {
    let bytes = data.get(offset..)?.get(..unit_count.checked_mul(2)?)?;
    Some(encoding_rs::UTF_16LE.decode_without_bom_handling(bytes).0.into_owned())
}
