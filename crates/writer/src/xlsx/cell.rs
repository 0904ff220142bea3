//! A cell's XML, from the end of its reference on.

use std::io::Write;

use jiff::civil::Time;
use regather_record::{CellKind, ValueType};

use super::package::{DATE_STYLE, DATE_TIME_STYLE, PERCENTAGE_STYLE, TIME_STYLE};
use crate::Typed;
use crate::typed::{get_value_types, significant_digits};

const MAX_DIGITS: usize = 15;
/// Excel's serial number of 1970-01-01.
const EPOCH_SERIAL: f64 = 25_569.0;
/// Before March 1900, programs disagree on what a serial number means.
const FIRST_SURE_SERIAL: f64 = 61.0;

/// The errors that a workbook can store without extensions.
const ERRORS: [&str; 7] = ["#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A"];

/// The `kind` of the cell decides its type. That of its column serves for text.
#[inline]
pub(super) fn write(out: &mut Vec<u8>, column_type: ValueType, text: &str, kind: CellKind) {
    let number = match kind {
        CellKind::Text => as_number(column_type, text),
        CellKind::Error if ERRORS.contains(&text) => {
            let _ = write!(out, r#" t="e"><v>{text}</v></c>"#);
            return;
        }
        _ => convert_typed_cell(text, kind),
    };
    match number {
        Some((attribute, number)) => {
            let _ = write!(out, "{attribute}><v>{number}</v></c>");
        }
        None => write_text(out, text),
    }
}

/// As [`as_number`], for a cell whose `kind` is not `Text`.
fn convert_typed_cell(text: &str, kind: CellKind) -> Option<(&'static str, f64)> {
    let stored = get_value_types(kind).iter().find_map(|value_type| as_number(*value_type, text));
    match kind {
        CellKind::Percentage => stored.map(|(_, fraction)| (PERCENTAGE_STYLE, fraction)),
        CellKind::Temporal => stored.or_else(|| convert_time(text)),
        _ => stored,
    }
}

/// A time of day in whole seconds, as a fraction of a day.
fn convert_time(text: &str) -> Option<(&'static str, f64)> {
    // The parser would also take a date or an offset, and drop it.
    let [_, _, b':', _, _, b':', b'0'..=b'5', _] = text.as_bytes() else { return None };
    let time: Time = text.parse().ok()?;
    Some((TIME_STYLE, time.duration_since(Time::midnight()).as_secs_f64() / 86_400.0))
}

/// How Excel stores a typed value, and the attribute that says what the number is. `None` if it
/// would lose something, and must stay text.
#[inline]
fn as_number(value_type: ValueType, text: &str) -> Option<(&'static str, f64)> {
    let serial = |style, days: f64| {
        Some((style, days + EPOCH_SERIAL)).filter(|(_, serial)| *serial >= FIRST_SURE_SERIAL)
    };
    let number = |number| {
        let fits = text.len() <= MAX_DIGITS || significant_digits(text).len() <= MAX_DIGITS;
        fits.then_some(("", number))
    };
    match Typed::read(value_type, text)? {
        Typed::Number(value) => number(value),
        Typed::Integer(value) => number(value as f64),
        Typed::Boolean(flag) => Some((r#" t="b""#, f64::from(flag))),
        Typed::Date(days) => serial(DATE_STYLE, f64::from(days)),
        Typed::DateTime(micros) if micros % 1_000_000 == 0 => {
            serial(DATE_TIME_STYLE, micros as f64 / 86_400e6)
        }
        Typed::DateTime(_) => None,
    }
}

#[inline]
pub(super) fn write_text(out: &mut Vec<u8>, text: &str) {
    out.extend_from_slice(br#" t="inlineStr"><is><t"#);
    if text.trim_ascii().len() < text.len() {
        out.extend_from_slice(br#" xml:space="preserve""#);
    }
    out.push(b'>');
    // 0xEF starts the two characters at the end of the plane, which XML forbids.
    if text.bytes().any(|byte| matches!(byte, ..b' ' | b'&' | b'<' | b'>' | b'_' | 0xef)) {
        escape(out, text);
    } else {
        out.extend_from_slice(text.as_bytes());
    }
    out.extend_from_slice(b"</t></is></c>");
}

/// Excel writes what XML cannot hold as `_x0001_`, so text that looks like that is escaped too.
fn escape(out: &mut Vec<u8>, text: &str) {
    let looks_escaped = |rest: &[u8]| match rest.get(..6) {
        Some([b'_', b'x', digits @ ..]) => digits.iter().all(u8::is_ascii_hexdigit),
        _ => false,
    };
    for (at, character) in text.char_indices() {
        let rest = &text.as_bytes()[at..];
        match character {
            '&' => out.extend_from_slice(b"&amp;"),
            '<' => out.extend_from_slice(b"&lt;"),
            '>' => out.extend_from_slice(b"&gt;"),
            '_' if looks_escaped(rest) => out.extend_from_slice(b"_x005F_"),
            '\0'..='\x08' | '\x0b'..' ' | '\u{fffe}' | '\u{ffff}' => {
                let _ = write!(out, "_x{:04X}_", u32::from(character));
            }
            _ => out.extend_from_slice(&rest[..character.len_utf8()]),
        }
    }
}
