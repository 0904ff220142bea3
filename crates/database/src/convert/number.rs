//! Numbers. They are handled as canonical decimal text, so their length has no limit.

use std::fmt::{Display, Write};
use std::str::FromStr;

use regather_record::pattern::DecimalSeparator;
use regather_record::{CellKind, ValueType};

use super::{Converted, FloatWidth, Input, Precision, Result};
use crate::driver::Dialect;

/// The most digits that PostgreSQL keeps after a decimal point.
const MAX_NUMERIC_SCALE: usize = 16_383;

/// Appends the cell without an exponent, thousands separators or trailing zeros.
#[inline]
pub(super) fn append_canonical(
    input: Input<'_>,
    value_type: ValueType,
    out: &mut String,
) -> Result<()> {
    if input.kind == CellKind::Boolean {
        return super::convert_boolean(input, out).map(drop);
    }
    Ok(input.options.get_notation(input.kind).append_number(input.text, value_type, out)?)
}

#[inline]
pub(super) fn convert_integer(input: Input<'_>, bits: u32, out: &mut String) -> Result {
    let is_in_range = |text: &str| {
        text.parse::<i64>().is_ok_and(|integer| matches!(integer >> (bits - 1), 0 | -1))
    };
    if input.text.starts_with(|first| matches!(first, '1'..='9')) && is_in_range(input.text) {
        return Ok(Converted::Unchanged);
    }
    let start = out.len();
    append_canonical(input, ValueType::Integer, out)?;
    if out[start..].contains('.') {
        return Err(input.reject("is not a whole number"));
    }
    if !is_in_range(&out[start..]) {
        return Err(input.reject(format_args!("is out of range for a {bits}-bit integer")));
    }
    Ok(Converted::Rewritten)
}

pub(super) fn convert_decimal(
    input: Input<'_>,
    precision: Option<Precision>,
    out: &mut String,
) -> Result {
    if let Some(result) = convert_non_finite(input, out) {
        return result;
    }
    let start = out.len();
    append_canonical(input, ValueType::Number, out)?;
    let converted = precision
        .map_or(Converted::Rewritten, |Precision { scale, .. }| round_to_scale(out, start, scale));
    let number = &out[start..];
    match (input.dialect, precision) {
        (Dialect::Sqlite, _) if !is_exact_in_sqlite(number) => {
            Err(input.reject("has more digits than SQLite keeps in a number; use a TEXT column"))
        }
        (Dialect::Postgres, Some(Precision { digits, scale }))
            if get_magnitude(number).is_some_and(|magnitude| magnitude > digits - scale) =>
        {
            Err(input.reject(format_args!("is out of range for numeric({digits},{scale})")))
        }
        (Dialect::Postgres, None) => {
            restore_scale(input, out, start);
            Ok(converted)
        }
        _ => Ok(converted),
    }
}

/// Gives the canonical number at `out[start..]` the trailing zeros of the cell's fraction. A
/// `numeric` without a precision keeps the scale of each value.
fn restore_scale(input: Input<'_>, out: &mut String, start: usize) {
    if !input.text.ends_with('0') {
        return;
    }
    let has_decimal_comma = !input.kind.is_numeric()
        && input.options.decimal_separator == Some(DecimalSeparator::Comma);
    let separator = if has_decimal_comma { ',' } else { '.' };
    let Some((_, fraction)) = input.text.split_once(separator) else { return };
    if fraction.len() > MAX_NUMERIC_SCALE || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return;
    }
    if !out[start..].contains('.') {
        out.push('.');
    }
    let scale = out[start..].rsplit('.').next().map_or(0, str::len);
    out.extend(std::iter::repeat_n('0', fraction.len().saturating_sub(scale)));
}

pub(super) fn convert_float(input: Input<'_>, width: FloatWidth, out: &mut String) -> Result {
    if let Some(result) = convert_non_finite(input, out) {
        return result;
    }
    let start = out.len();
    append_canonical(input, ValueType::Number, out)?;
    let converted = match width {
        FloatWidth::Single => round_to_float::<f32>(out, start, f32::DIGITS),
        FloatWidth::Double => round_to_float::<f64>(out, start, f64::DIGITS),
    };
    converted.ok_or_else(|| input.reject("is out of range for the column's floating-point type"))
}

/// Also accepts `$1,234.50` and `($5.00)`, which is how PostgreSQL prints money.
pub(super) fn convert_money(input: Input<'_>, scale: i32, point: char, out: &mut String) -> Result {
    let start = out.len();
    if let Some(amount) = input.text.strip_circumfix("($", ')') {
        append_canonical(Input { text: &format!("-{amount}"), ..input }, ValueType::Number, out)?;
    } else if let Some(("" | "-", _)) = input.text.split_once('$') {
        let text = &input.text.replacen('$', "", 1);
        append_canonical(Input { text, ..input }, ValueType::Number, out)?;
    } else {
        append_canonical(input, ValueType::Number, out)?;
    }
    let converted = round_to_scale(out, start, scale);
    // The server stores a 64-bit count of the smallest unit.
    let (integer, fraction) = out[start..].split_once('.').unwrap_or((&out[start..], ""));
    if format!("{integer}{fraction:0<width$}", width = scale as usize).parse::<i64>().is_err() {
        return Err(input.reject("is out of range for money"));
    }
    if let Some(offset) = out[start..].find('.') {
        out.replace_range(start + offset..=start + offset, point.encode_utf8(&mut [0; 4]));
    }
    Ok(converted)
}

/// Converts `NaN` and the infinities, and returns `None` for any other text.
#[inline]
fn convert_non_finite(input: Input<'_>, out: &mut String) -> Option<Result> {
    if input.text.ends_with(|last: char| last.is_ascii_digit()) {
        return None;
    }
    let float = input.text.parse::<f64>().ok().filter(|float| !float.is_finite())?;
    if float == f64::NEG_INFINITY {
        out.push('-');
    }
    out.push_str(match (input.dialect, float.is_nan()) {
        (Dialect::Postgres, true) => "NaN",
        (Dialect::Postgres, false) => "Infinity",
        (Dialect::Sqlite, true) => return Some(Err(input.reject("is not a number"))),
        (Dialect::Sqlite, false) => "9e999",
    });
    Some(Ok(Converted::Rewritten))
}

/// The least `n` for which a canonical number is below `10^n`. Zero has none.
fn get_magnitude(number: &str) -> Option<i32> {
    let digits = number.trim_prefix('-');
    match digits.strip_prefix('0') {
        Some(fraction) => fraction.find(|digit| digit > '0').map(|index| 1 - index as i32),
        None => Some(digits.find('.').unwrap_or(digits.len()) as i32),
    }
}

/// Rounds the canonical number at `out[start..]` to `scale` decimal places, half away from zero.
fn round_to_scale(out: &mut String, start: usize, scale: i32) -> Converted {
    let number = &out[start..];
    let is_negative = number.starts_with('-');
    let magnitude = number.trim_prefix('-');
    let (integer, fraction) = magnitude.split_once('.').unwrap_or((magnitude, ""));
    let digits = integer.bytes().chain(fraction.bytes());
    let kept_count = integer.len() as i64 + i64::from(scale);
    let mut dropped = digits.clone().skip(kept_count.max(0) as usize);
    if dropped.clone().all(|digit| digit == b'0') {
        return Converted::Rewritten;
    }
    // The leading zero takes a carry.
    let mut kept =
        Vec::from_iter(std::iter::once(b'0').chain(digits.take(kept_count.max(0) as usize)));
    if kept_count >= 0 && dropped.next() >= Some(b'5') {
        for digit in kept.iter_mut().rev() {
            *digit = if *digit == b'9' { b'0' } else { *digit + 1 };
            if *digit != b'0' {
                break;
            }
        }
    }
    kept.resize(kept.len() + scale.min(0).unsigned_abs() as usize, b'0');
    let kept = String::from_utf8_lossy(&kept);
    let (integer, fraction) = kept.split_at(kept.len() - scale.max(0) as usize);
    let integer = integer.trim_start_matches('0');
    let fraction = fraction.trim_end_matches('0');
    out.truncate(start);
    if is_negative && !(integer.is_empty() && fraction.is_empty()) {
        out.push('-');
    }
    out.push_str(if integer.is_empty() { "0" } else { integer });
    if !fraction.is_empty() {
        out.push('.');
        out.push_str(fraction);
    }
    Converted::Rounded
}

/// Replaces the canonical number at `out[start..]` by the text that its nearest float reads back
/// as. Returns `None` if that overflows or underflows. Any `exact_digits` digits read back alike.
fn round_to_float<F: FromStr + Display + Copy + Into<f64>>(
    out: &mut String,
    start: usize,
    exact_digits: u32,
) -> Option<Converted> {
    let end = out.len();
    if end - start <= exact_digits as usize {
        return Some(Converted::Rewritten);
    }
    let float: F = out[start..].parse().ok()?;
    if !float.into().is_finite() || float.into() == 0.0 {
        return None;
    }
    let _ = write!(out, "{float}");
    let is_exact = out[start..end] == out[end..];
    out.drain(start..end);
    Some(if is_exact { Converted::Rewritten } else { Converted::Rounded })
}

/// Whether a canonical number reads back alike from a column that stores integers or floats.
pub(crate) fn is_exact_in_sqlite(number: &str) -> bool {
    number.len() <= f64::DIGITS as usize
        || number.parse::<i64>().is_ok()
        || number.parse::<f64>().is_ok_and(|float| float.to_string() == number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_half_away_from_zero() {
        for (number, scale, expected) in [
            ("1.25", 1, "1.3"),
            ("-1.25", 1, "-1.3"),
            ("-0.004", 2, "0"),
            ("0.005", 2, "0.01"),
            ("99.96", 1, "100"),
            ("1250", -2, "1300"),
            ("50", -2, "100"),
            ("9", -2, "0"),
            ("0.5", 0, "1"),
        ] {
            let mut out = format!("x{number}");
            assert_eq!(round_to_scale(&mut out, 1, scale), Converted::Rounded, "{number}");
            assert_eq!(&out[1..], expected, "{number}");
        }
    }

    #[test]
    fn keeps_number_within_scale() {
        for (number, scale) in [("1.2", 1), ("1200", -2), ("0", -3), ("7", 4)] {
            assert_eq!(round_to_scale(&mut number.to_owned(), 0, scale), Converted::Rewritten);
        }
    }

    #[test]
    fn computes_magnitude() {
        let magnitudes = ["0", "0.01", "-0.5", "1", "-12.5"].map(get_magnitude);
        assert_eq!(magnitudes, [None, Some(-1), Some(0), Some(1), Some(2)]);
    }
}
