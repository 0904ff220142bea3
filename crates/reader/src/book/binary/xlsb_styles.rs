//! The number formats of an xlsb's cells, which calamine does not report.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use hashbrown::HashMap;

use super::bytes::{read_u16, read_u32, read_utf16};
use crate::ReadError;
use crate::book::damaged;
use crate::book::format::Format;
use crate::book::links::Links;
use crate::book::package::{Package, Part};
use crate::decoder::Context;
use crate::limits::Limits;

// Record types, as [MS-XLSB] numbers them. A short cell has no column before its style.
const CELL_RK: u64 = 0x02;
const CELL_REAL: u64 = 0x05;
const FORMULA_NUMBER: u64 = 0x09;
const SHORT_RK: u64 = 0x0d;
const SHORT_REAL: u64 = 0x10;
const NUMBER_FORMAT: u64 = 0x2c;
const CELL_STYLE: u64 = 0x2f;
const SHEET: u64 = 0x9c;
const BEGIN_CELL_STYLES: u64 = 0x269;
const END_CELL_STYLES: u64 = 0x26a;

const WORKBOOK_PART: &str = "xl/workbook.bin";

pub(super) struct XlsbStyles {
    /// The format of each cell style.
    formats: Arc<[Format]>,
    /// The name of each sheet's part, in the order of calamine's list.
    sheet_parts: Vec<String>,
}

impl XlsbStyles {
    pub(super) fn read(package: &Package, context: &Context) -> Result<XlsbStyles, ReadError> {
        let links = Links::of(package, WORKBOOK_PART, context)?;
        let mut sheet_parts = Vec::new();
        if let Some(mut records) = Records::open(package, WORKBOOK_PART, context.limits)? {
            while let Some((kind, data)) = records.read_next()? {
                if kind == SHEET
                    && let Some(id) = read_string(data, 8)
                {
                    let part = links.get_by_id(&id).map_or("", |(_, part)| part);
                    context.allowance.take_item(part.len())?;
                    sheet_parts.push(part.to_owned());
                }
            }
        }
        let formats = match Records::open(package, "xl/styles.bin", context.limits)? {
            Some(records) => read_formats(records)?,
            None => Vec::new(),
        };
        Ok(XlsbStyles { formats: formats.into(), sheet_parts })
    }

    pub(super) fn open_sheet(
        &self,
        package: &Package,
        sheet_index: usize,
        limits: Limits,
    ) -> Result<SheetFormats, ReadError> {
        let mut records = None;
        if self.formats.iter().any(|format| *format != Format::Number) {
            let name = self.sheet_parts.get(sheet_index).map_or("", String::as_str);
            let part = Records::open(package, name, limits)?;
            records = Some(part.ok_or_else(|| damaged("a sheet is missing"))?);
        }
        Ok(SheetFormats { formats: self.formats.clone(), records })
    }
}

fn read_formats(mut records: Records) -> Result<Vec<Format>, ReadError> {
    let mut custom = HashMap::new();
    let mut format_ids = Vec::new();
    // Named styles have records of the same type, before these.
    let mut is_in_cell_styles = false;
    while let Some((kind, data)) = records.read_next()? {
        match kind {
            NUMBER_FORMAT
                if let (Some(id), Some(code)) = (read_u16(data, 0), read_string(data, 2)) =>
            {
                custom.insert(u32::from(id), Format::parse(&code));
            }
            BEGIN_CELL_STYLES => is_in_cell_styles = true,
            CELL_STYLE if is_in_cell_styles => {
                format_ids.push(read_u16(data, 2).map_or(0, u32::from))
            }
            END_CELL_STYLES => break,
            _ => {}
        }
    }
    Ok(Format::resolve_ids(&format_ids, &custom))
}

/// Streams a sheet a second time, in step with calamine.
pub(super) struct SheetFormats {
    formats: Arc<[Format]>,
    /// `None` if every format is `Format::Number`.
    records: Option<Records>,
}

impl SheetFormats {
    /// Returns the format of the next numeric cell.
    pub(super) fn read_next(&mut self) -> Result<&Format, ReadError> {
        while let Some(records) = &mut self.records
            && let Some((kind, data)) = records.read_next()?
        {
            let style = match kind {
                CELL_RK | CELL_REAL | FORMULA_NUMBER => read_u32(data, 4),
                SHORT_RK | SHORT_REAL => read_u32(data, 0),
                _ => continue,
            };
            // The top byte holds flags.
            let format = style.and_then(|style| self.formats.get(style & 0xff_ffff));
            return Ok(format.unwrap_or(&Format::Number));
        }
        Ok(&Format::Number)
    }
}

struct Records {
    part: BufReader<Part>,
    data: Vec<u8>,
    limits: Limits,
}

impl Records {
    fn open(package: &Package, name: &str, limits: Limits) -> Result<Option<Records>, ReadError> {
        let part = package.part(name)?;
        Ok(part.map(|part| Records { part: BufReader::new(part), data: Vec::new(), limits }))
    }

    /// Returns the type and data of the next record.
    fn read_next(&mut self) -> Result<Option<(u64, &[u8])>, ReadError> {
        let Some((kind, length)) = read_record_header(&mut self.part)? else { return Ok(None) };
        self.limits.check_record(length as usize)?;
        self.data.resize(length as usize, 0);
        self.part.read_exact(&mut self.data).map_err(damaged)?;
        Ok(Some((kind, &self.data)))
    }
}

/// Reads a record's type and length, unless the input ends first.
pub(super) fn read_record_header(input: &mut impl BufRead) -> io::Result<Option<(u64, u64)>> {
    Ok(read_varint(input, 2)?.zip(read_varint(input, 4)?))
}

/// Reads a number of seven bits a byte, unless the input ends first.
fn read_varint(input: &mut impl BufRead, max_bytes: usize) -> io::Result<Option<u64>> {
    let mut number = 0;
    for index in 0..max_bytes {
        let Some(byte) = input.bytes().next().transpose()? else { return Ok(None) };
        number |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            break;
        }
    }
    Ok(Some(number))
}

/// Reads an `XLWideString`. Returns `None` for a null string.
fn read_string(data: &[u8], offset: usize) -> Option<String> {
    read_utf16(data, offset + 4, read_u32(data, offset)?)
}
