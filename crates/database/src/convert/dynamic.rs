//! SQLite columns in which each value has its own type.
//!
//! A converted value says which type it has: a number is canonical, binary data is `\x` and
//! hexadecimal digits, and text that could be taken for a number starts with [`TEXT_PREFIX`].

use regather_record::{CellKind, ValueType};

use super::{Affinity, Converted, Input, Result, number};

pub(crate) const TEXT_PREFIX: char = '\'';

/// A number as SQLite stores it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Integer(i64),
    Real(f64),
}

/// The number that `text` spells, if that number also reads back as `text`.
pub(crate) fn parse_canonical_number(text: &str) -> Option<Number> {
    let digits = text.trim_prefix('-');
    if !digits.starts_with(|first: char| first.is_ascii_digit()) {
        return None;
    }
    if let Ok(integer) = text.parse() {
        return (text == "0" || !digits.starts_with('0')).then_some(Number::Integer(integer));
    }
    let float: f64 = text.parse().ok()?;
    (float.to_string() == text).then_some(Number::Real(float))
}

/// Whether a converted value is a number, or text that spells one.
pub(crate) fn spells_number(converted: &str) -> bool {
    parse_canonical_number(converted.trim_prefix(TEXT_PREFIX)).is_some()
}

/// Whether a column with numeric affinity turns `text` into a number.
fn is_numeric_literal(text: &str) -> bool {
    let text = text.trim_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']);
    // Rust also parses `inf` and `NaN`, which SQLite keeps as text.
    text.ends_with(|last: char| last.is_ascii_digit() || last == '.') && text.parse::<f64>().is_ok()
}

pub(super) fn convert(input: Input<'_>, affinity: Affinity, out: &mut String) -> Result {
    if input.kind.is_numeric() || input.kind == CellKind::Boolean {
        let start = out.len();
        if number::append_canonical(input, ValueType::Number, out).is_ok()
            && number::is_exact_in_sqlite(&out[start..])
        {
            return Ok(Converted::Rewritten);
        }
        // Text keeps the digits that a number would lose.
        out.truncate(start);
    }
    let is_number = parse_canonical_number(input.text).is_some();
    if affinity == Affinity::Numeric && !is_number && is_numeric_literal(input.text) {
        return Err(input.reject(
            "would be changed into a number by the column's affinity; declare the column as TEXT",
        ));
    }
    if input.text.starts_with(TEXT_PREFIX) || is_number && affinity == Affinity::None {
        out.push(TEXT_PREFIX);
        out.push_str(input.text);
        return Ok(Converted::Rewritten);
    }
    Ok(Converted::Unchanged)
}
