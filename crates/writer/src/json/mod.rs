//! JSON, byte for byte as serde_json writes it, at several times its speed.

mod objects;
mod rows;

pub use objects::JsonLines;
pub(crate) use objects::push_object;
use regather_record::Cell;
pub(crate) use rows::RowKeys;
use wide::u8x16;

use crate::Format;
use crate::buffer::Buffer;

/// Appends one record of a JSON array or of JSON Lines.
#[inline(always)]
pub(crate) fn push_record<T>(
    format: Format,
    out: &mut Buffer,
    record: impl FnOnce(&mut Buffer) -> T,
) -> T {
    if format == Format::Json {
        out.push(b",\n");
    }
    let result = record(out);
    if format != Format::Json {
        out.push(b"\n");
    }
    result
}

#[inline(always)]
fn push_string(text: &str, out: &mut Buffer) {
    let special = |bytes: u8x16| {
        let control = bytes.min(u8x16::splat(0x1F)).simd_eq(bytes);
        control | bytes.simd_eq(u8x16::splat(b'"')) | bytes.simd_eq(u8x16::splat(b'\\'))
    };
    out.push(b"\"");
    if out.push_plain(text.as_bytes(), special) {
        out.push(b"\"");
    } else {
        out.truncate(out.len() - 1);
        push_escaped(text, out);
    }
}

#[inline(never)]
fn push_escaped(text: &str, out: &mut Buffer) {
    // Neither a string nor a buffer can fail.
    let _ = serde_json::to_writer(out, text);
}

fn push_array(cell: Cell<'_>, out: &mut Buffer) {
    out.push(b"[");
    for (index, value) in cell.values().enumerate() {
        out.repeat(b',', usize::from(index > 0));
        push_string(value, out);
    }
    out.push(b"]");
}
