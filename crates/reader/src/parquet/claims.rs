//! Checks the numbers that the parquet crate would recurse or allocate by, before it sees them.
//! Running out of stack or memory is no panic, so it cannot be caught afterwards.

use std::io::Seek;

use parquet::data_type::ByteArray;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::ChunkReader;

use super::damaged;
use super::thrift::{self, Found};
use crate::ReadError;
use crate::input::Seekable;
use crate::limits::{Allowance, Limits};

// Paths of field IDs in `FileMetaData`.
const SCHEMA_ELEMENT: &[i64] = &[2];
const CHILDREN: &[i64] = &[2, 5];
// And in `PageHeader`.
const UNPACKED_SIZE: &[i64] = &[2];
const PACKED_SIZE: &[i64] = &[3];
const DICTIONARY_VALUES: &[i64] = &[7, 1];

/// Checks the depth and breadth of the schema, which the footer lists depth first.
pub(super) fn check_schema(file: &Seekable, limits: Limits) -> Result<(), ReadError> {
    // The parquet crate says what is wrong with a file that has no footer.
    let Some(footer) = footer(file) else { return Ok(()) };
    // How many children each open group still waits for.
    let mut open: Vec<usize> = Vec::new();
    let (mut children, mut deepest, mut widest) = (0, 0, 0);
    let walked = thrift::walk(&footer[..], |path, found| match (path, found) {
        (CHILDREN, Found::Integer(count)) => {
            children = usize::try_from(count).unwrap_or(usize::MAX)
        }
        (SCHEMA_ELEMENT, Found::EndOfStructure) if children > 0 => {
            (deepest, widest) = (deepest.max(open.len() + 1), widest.max(children));
            open.push(std::mem::take(&mut children));
        }
        (SCHEMA_ELEMENT, Found::EndOfStructure) => {
            while open.pop_if(|waiting| *waiting == 1).is_some() {}
            if let Some(waiting) = open.last_mut() {
                *waiting -= 1;
            }
        }
        _ => {}
    });
    limits.check_columns(widest)?;
    limits.check_depth(deepest)?;
    walked.map_err(damaged)
}

fn footer(file: &Seekable) -> Option<bytes::Bytes> {
    let end = file.size().checked_sub(8)?;
    let tail = file.get_bytes(end, 8).ok()?;
    let length = u32::from_le_bytes(tail.strip_suffix(b"PAR1")?.try_into().ok()?);
    file.get_bytes(end.checked_sub(length.into())?, length as usize).ok()
}

/// Checks the sizes in a row group's page headers. Each column has its dictionary and one other
/// page in memory at a time.
pub(super) fn check_pages(
    file: &Seekable,
    group: &RowGroupMetaData,
    allowance: &Allowance,
) -> Result<(), ReadError> {
    let mut held = 0_u64;
    for column in group.columns() {
        let (start, length) = column.byte_range();
        held = held.saturating_add(most_held(file, start, start.saturating_add(length))?);
        allowance.check(held)?;
    }
    Ok(())
}

fn most_held(file: &Seekable, mut at: u64, end: u64) -> Result<u64, ReadError> {
    let (mut dictionaries, mut largest) = (0_u64, 0);
    while at < end {
        let mut input = file.get_read(at).map_err(damaged)?;
        let (mut unpacked, mut packed, mut values) = (0, 0, 0);
        let walked = thrift::walk(&mut input, |path, found| match (path, found) {
            (UNPACKED_SIZE, Found::Integer(number)) => unpacked = number.unsigned_abs(),
            (PACKED_SIZE, Found::Integer(number)) => packed = number.unsigned_abs(),
            (DICTIONARY_VALUES, Found::Integer(number)) => values = number.unsigned_abs(),
            _ => {}
        });
        at = walked.and_then(|()| input.stream_position()).map_err(damaged)?.saturating_add(packed);
        // Only the two booleans can share a byte.
        if values > unpacked.max(2) {
            return Err(damaged("a dictionary has more values than bytes"));
        }
        if values > 0 {
            let entries = values.saturating_mul(size_of::<ByteArray>() as u64);
            dictionaries = dictionaries.saturating_add(unpacked).saturating_add(entries);
        } else {
            largest = largest.max(unpacked.max(packed));
        }
    }
    Ok(dictionaries.saturating_add(largest))
}
