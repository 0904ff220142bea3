//! The records of an xls workbook stream, as [MS-XLS] numbers them.

pub(super) const FORMULA: u16 = 0x06;
pub(super) const END: u16 = 0x0a;
pub(super) const FILE_PASS: u16 = 0x2f;
pub(super) const CONTINUATION: u16 = 0x3c;
pub(super) const CODE_PAGE: u16 = 0x42;
pub(super) const SHEET: u16 = 0x85;
pub(super) const MULTIPLE_RK: u16 = 0xbd;
pub(super) const CELL_STYLE: u16 = 0xe0;
pub(super) const SHARED_STRINGS: u16 = 0xfc;
pub(super) const SHARED_STRING_CELL: u16 = 0xfd;
pub(super) const CALCULATION_ENGINE: u16 = 0x1c1;
pub(super) const NUMBER: u16 = 0x203;
pub(super) const FORMULA_STRING: u16 = 0x207;
pub(super) const RK: u16 = 0x27e;
pub(super) const NUMBER_FORMAT: u16 = 0x41e;
pub(super) const BEGIN: u16 = 0x809;

/// The kind and data of each record, to the end of the section that `stream` starts with. A chart
/// is a section inside a sheet's.
pub(super) fn records(mut stream: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    let mut depth = 0_usize;
    std::iter::from_fn(move || {
        let (&[a, b, c, d], rest) = stream.split_first_chunk()?;
        let (kind, data);
        (kind, (data, stream)) =
            (u16::from_le_bytes([a, b]), rest.split_at_checked(u16::from_le_bytes([c, d]).into())?);
        match kind {
            BEGIN => depth += 1,
            END if depth <= 1 => return None,
            END => depth -= 1,
            _ => {}
        }
        Some((kind, data))
    })
}
