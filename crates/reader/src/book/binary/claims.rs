//! Works out what calamine would keep in memory, before it sees the file. Running out of memory
//! is no panic, so it cannot be caught afterwards.

use std::io::{self, BufReader, Read};

use super::biff::{CONTINUATION, SHARED_STRING_CELL, SHARED_STRINGS, SHEET, records};
use super::bytes::read_u32;
use super::xlsb_styles::read_record_header;
use crate::ReadError;
use crate::book::damaged;
use crate::book::package::Package;
use crate::decoder::Context;
use crate::limits::Allowance;

/// What a `String` takes beside its text: a place in a growing list, and the smallest allocation.
const STRING: u64 = 80;

/// Reads through every part of an xlsb. That also tests the checksums, which calamine stops
/// short of.
pub(super) fn check_xlsb(package: &Package, context: &Context) -> Result<(), ReadError> {
    const MERGED_RANGE: u64 = 0xb0;
    let Context { limits, allowance, .. } = context;
    for name in package.names() {
        let Some(part) = package.part(name)? else { continue };
        if name.ends_with("/.rels") || name.ends_with("workbook.bin.rels") {
            allowance.take(part.size().saturating_mul(8))?;
        }
        let kept = ["sharedstrings.bin", "styles.bin", "workbook.bin"];
        let is_kept = kept.iter().any(|end| name.ends_with(end));
        let is_sheet = name.contains("sheets/") && name.ends_with(".bin");
        if is_kept {
            allowance.check(part.size())?;
        }
        // Only the workbook says for sure which parts are sheets, so each is taken for records.
        let mut part = BufReader::new(part);
        while let Some((kind, length)) = read_record_header(&mut part)? {
            if is_kept {
                allowance.take(STRING + length * 3 / 2)?;
            } else if kind == MERGED_RANGE {
                allowance.take_item(0)?;
            }
            if is_kept || is_sheet {
                limits.check_record(length as usize)?;
            }
            io::copy(&mut part.by_ref().take(length), &mut io::sink())?;
        }
    }
    Ok(())
}

/// Charges for the strings in the main stream of an xls. Each cell gets a copy of its own.
pub(super) fn check_xls(stream: &[u8], allowance: &Allowance) -> Result<(), ReadError> {
    let (mut sheets, mut sizes) = (Vec::new(), Vec::new());
    let mut globals = records(stream).peekable();
    while let Some((kind, data)) = globals.next() {
        match kind {
            SHEET => sheets.extend(read_u32(data, 0)),
            SHARED_STRINGS => {
                let later = std::iter::from_fn(|| globals.next_if(|it| it.0 == CONTINUATION));
                let (data, later) = (data.get(8..).unwrap_or_default(), later.map(|it| it.1));
                let mut table = Table { data, later };
                sizes.clear();
                while let Some(size) = table.next_size() {
                    allowance.take(STRING + size)?;
                    sizes.push(size);
                }
            }
            _ => {}
        }
    }
    // Sheets that share their records would be loaded many times over.
    let mut unclaimed = stream.len();
    for offset in sheets {
        for (kind, data) in records(stream.get(offset..).unwrap_or_default()) {
            let rest = unclaimed.checked_sub(4 + data.len());
            unclaimed = rest.ok_or_else(|| damaged("its sheets overlap"))?;
            if kind == SHARED_STRING_CELL {
                let size = read_u32(data, 6).and_then(|index| sizes.get(index));
                allowance.take(size.copied().unwrap_or(0))?;
            }
        }
    }
    Ok(())
}

/// Shared strings, which run on from one record into the `later` ones.
struct Table<'a, Later> {
    data: &'a [u8],
    later: Later,
}

impl<'a, Later: Iterator<Item = &'a [u8]>> Table<'a, Later> {
    /// Passes a string, and gives the most bytes that it can have in UTF-8.
    fn next_size(&mut self) -> Option<u64> {
        let (mut characters, mut flags) = (self.number(2)?, self.number(1)?);
        let runs = if flags & 8 == 0 { 0 } else { self.number(2)? };
        let phonetics = if flags & 4 == 0 { 0 } else { self.number(4)? };
        let mut size = 0;
        loop {
            let width = 1 + (flags & 1);
            let here = characters.min(self.data.len() as u64 / width);
            self.data = &self.data[(here * width) as usize..];
            (size, characters) = (size + here * (width + 1), characters - here);
            if characters == 0 {
                break;
            }
            // Each piece says again how wide its characters are.
            self.data = self.later.next()?;
            flags = self.number(1)?;
        }
        for _ in 0..4 * runs + phonetics {
            if self.number(1).is_none() {
                break;
            }
        }
        Some(size)
    }

    fn number(&mut self, bytes: usize) -> Option<u64> {
        (0..bytes).try_fold(0, |number, place| {
            while self.data.is_empty() {
                self.data = self.later.next()?;
            }
            Some(number | u64::from(*self.data.split_off_first()?) << (8 * place))
        })
    }
}
