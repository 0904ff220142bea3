//! What calamine does not report of an xls: the cells' number formats, and the formulas that
//! have no cached result.

use encoding_rs::{Encoding, WINDOWS_1252};
use hashbrown::HashMap;

use super::biff::{self, records};
use super::bytes::{read_u16, read_u32, read_utf16};
use crate::ReadError;
use crate::book::format::Format;
use crate::limits::Allowance;

const BIFF5_VERSION: u16 = 0x500;

/// The result, flags and calculation chain of a formula as libraries such as xlwt write it without
/// computing it. The result claims to be the empty string.
const PLACEHOLDER_RESULT: [u8; 14] = [3, 0, 0, 0, 0, 0, 0xff, 0xff, 0, 0, 0, 0, 0, 0];

/// A cell's row and column, from 0.
type Position = (u16, u16);

#[derive(Default)]
pub(super) struct XlsStyles {
    /// The format of each cell style.
    formats: Vec<Format>,
    sheets: Vec<SheetStyles>,
}

/// Both lists are sorted by position.
#[derive(Default)]
struct SheetStyles {
    /// The style of each numeric cell whose format is not `Format::Number`.
    styles: Vec<(Position, u16)>,
    uncomputed: Vec<Position>,
}

impl XlsStyles {
    /// Reads a workbook stream whose sheets are known not to overlap.
    pub(super) fn read(stream: &[u8], allowance: &Allowance) -> Result<XlsStyles, ReadError> {
        let mut custom = HashMap::new();
        let mut format_ids = Vec::new();
        let mut sheet_offsets = Vec::new();
        let mut encoding = WINDOWS_1252;
        let mut is_biff5 = false;
        let mut has_engine_record = false;
        for (kind, data) in records(stream) {
            match kind {
                biff::BEGIN => is_biff5 = read_u16(data, 0) == Some(BIFF5_VERSION),
                biff::CODE_PAGE => {
                    encoding =
                        read_u16(data, 0).and_then(codepage::to_encoding).unwrap_or(encoding);
                }
                biff::NUMBER_FORMAT => {
                    allowance.take_item(2 * data.len())?;
                    let code =
                        if is_biff5 { read_biff5_code(data, encoding) } else { read_code(data) };
                    if let (Some(id), Some(code)) = (read_u16(data, 0), code) {
                        custom.insert(u32::from(id), Format::parse(&code));
                    }
                }
                biff::CELL_STYLE => {
                    allowance.take_item(0)?;
                    format_ids.push(read_u16(data, 2).map_or(0, u32::from));
                }
                biff::CALCULATION_ENGINE => has_engine_record = true,
                biff::SHEET => sheet_offsets.extend(read_u32(data, 0)),
                _ => {}
            }
        }
        let formats = Format::resolve_ids(&format_ids, &custom);
        // Excel and LibreOffice identify their calculation engine, but BIFF5 has no such record.
        let was_calculated = has_engine_record || is_biff5;
        let mut sheets = Vec::new();
        for offset in sheet_offsets {
            let sheet = SheetStyles::read(
                stream.get(offset..).unwrap_or_default(),
                &formats,
                was_calculated,
            );
            allowance.take_item(size_of_val(&*sheet.styles) + size_of_val(&*sheet.uncomputed))?;
            sheets.push(sheet);
        }
        Ok(XlsStyles { formats, sheets })
    }

    pub(super) fn get_format(&self, sheet_index: usize, (row, column): (u32, u32)) -> &Format {
        let find = || {
            let styles = &self.sheets.get(sheet_index)?.styles;
            let position = (row as u16, column as u16);
            let index = styles.binary_search_by_key(&position, |(position, _)| *position).ok()?;
            self.formats.get(usize::from(styles[index].1))
        };
        find().unwrap_or(&Format::Number)
    }

    /// The positions of the formulas that have no cached result, in order.
    pub(super) fn iter_uncomputed(&self, sheet_index: usize) -> impl Iterator<Item = (u32, u32)> {
        let positions =
            self.sheets.get(sheet_index).into_iter().flat_map(|sheet| &sheet.uncomputed);
        positions.map(|&(row, column)| (row.into(), column.into()))
    }
}

impl SheetStyles {
    fn read(stream: &[u8], formats: &[Format], was_calculated: bool) -> SheetStyles {
        let mut sheet = SheetStyles::default();
        let mut add_style = |position: Position, style: u16| {
            if formats.get(usize::from(style)).is_some_and(|format| *format != Format::Number) {
                sheet.styles.push((position, style));
            }
        };
        // An embedded chart caches its series in cell records of its own.
        let mut depth = 0_usize;
        let mut expects_string = false;
        for (kind, data) in records(stream) {
            match kind {
                biff::BEGIN => depth += 1,
                biff::END => depth = depth.saturating_sub(1),
                _ if depth > 1 => {}
                biff::FORMULA_STRING if std::mem::take(&mut expects_string) => {
                    sheet.uncomputed.pop();
                }
                biff::NUMBER | biff::RK | biff::FORMULA | biff::MULTIPLE_RK => {
                    let Some((row, column)) = read_u16(data, 0).zip(read_u16(data, 2)) else {
                        continue;
                    };
                    // A style, then a number in four bytes. Other records have one cell.
                    let cells = data[4..].as_chunks::<6>().0;
                    let cell_count = if kind == biff::MULTIPLE_RK { cells.len() } else { 1 };
                    for (cell, column) in cells.iter().take(cell_count).zip(column..=u16::MAX) {
                        add_style((row, column), u16::from_le_bytes([cell[0], cell[1]]));
                    }
                    // The result is a string, if a `FORMULA_STRING` record follows.
                    expects_string = kind == biff::FORMULA
                        && matches!(data.get(6..14), Some([0, .., 0xff, 0xff]));
                    let has_placeholder = kind == biff::FORMULA
                        && !was_calculated
                        && data.get(6..20) == Some(&PLACEHOLDER_RESULT);
                    if expects_string || has_placeholder {
                        sheet.uncomputed.push((row, column));
                    }
                }
                _ => {}
            }
        }
        sheet.styles.sort_unstable();
        sheet.uncomputed.sort_unstable();
        sheet
    }
}

/// The code in a `NUMBER_FORMAT` record, which is Latin-1 or UTF-16.
fn read_code(data: &[u8]) -> Option<String> {
    let length = usize::from(read_u16(data, 2)?);
    if data.get(4)? & 1 == 1 {
        return read_utf16(data, 5, length);
    }
    Some(data.get(5..)?.iter().take(length).map(|byte| char::from(*byte)).collect())
}

fn read_biff5_code(data: &[u8], encoding: &'static Encoding) -> Option<String> {
    let bytes = data.get(3..)?.get(..usize::from(*data.get(2)?))?;
    Some(encoding.output_encoding().decode_without_bom_handling(bytes).0.into_owned())
}
