//! `COPY ... FROM STDIN`, in its text format.

use std::io::{self, Write};

use postgres::Client;
use regather_record::Row;

use crate::driver::value;

/// The server works on one piece while the next is written.
const PIECE_BYTES: usize = 64 << 10;

/// Copies into `target`, a table and its columns. `write` ends each value with a tab.
pub(super) fn send<T>(
    client: &mut Client,
    target: &str,
    rows: impl Iterator<Item = T>,
    mut write: impl FnMut(T, &mut Vec<u8>),
) -> io::Result<()> {
    let mut writer =
        client.copy_in(&format!("COPY {target} FROM STDIN")).map_err(io::Error::other)?;
    let mut piece = Vec::with_capacity(2 * PIECE_BYTES);
    for row in rows {
        write(row, &mut piece);
        piece.pop();
        piece.push(b'\n');
        if piece.len() >= PIECE_BYTES {
            writer.write_all(&piece)?;
            writer.flush()?;
            piece.clear();
        }
    }
    writer.write_all(&piece)?;
    writer.finish().map_err(io::Error::other)?;
    Ok(())
}

#[inline]
pub(super) fn write_cells(row: &Row<'_>, cells: &[usize], out: &mut Vec<u8>) {
    let is_special = |byte: u8| matches!(byte, b'\\' | b'\t' | b'\n' | b'\r');
    for &cell in cells {
        match value(row, cell) {
            None => out.extend_from_slice(b"\\N"),
            Some(text) if !text.bytes().any(is_special) => out.extend_from_slice(text.as_bytes()),
            Some(text) => text.bytes().for_each(|byte| match byte {
                b'\\' => out.extend_from_slice(b"\\\\"),
                b'\t' => out.extend_from_slice(b"\\t"),
                b'\n' => out.extend_from_slice(b"\\n"),
                b'\r' => out.extend_from_slice(b"\\r"),
                _ => out.push(byte),
            }),
        }
        out.push(b'\t');
    }
}
