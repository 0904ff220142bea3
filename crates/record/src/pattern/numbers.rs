//! Reading numbers as people write them, and writing them in one plain form.

use std::fmt::NumBuffer;

use rust_decimal::Decimal;

use super::{ValueError, narrow, push_zeros};

crate::keywords! {
    /// The mark between a number's whole part and its fraction.
    pub enum DecimalSeparator {
        /// `1,234.5`
        Point = "." | "point" | "dot" | "period",
        /// `1.234,5`
        Comma = "," | "comma",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    NotANumber,
    /// Digits and marks that another decimal separator might explain.
    Marks,
    TooManyDigits,
}

/// Reads a number exactly, and drops trailing zeros.
///
/// It takes a sign, an exponent, full-width digits, and thousands marked by commas, spaces or
/// apostrophes. A comma that could be either mark, as in `1,234`, needs a `separator`.
#[inline]
pub fn read_number(text: &str, separator: Option<DecimalSeparator>) -> Result<Decimal, ValueError> {
    read(text, separator).map_err(|fault| explain(text, fault, separator))
}

/// What [`read_number`] gives without a separator, for callers that need no reason.
#[inline]
pub fn as_number(text: &str) -> Option<Decimal> {
    read(text, None).ok()
}

#[cold]
pub(super) fn explain(text: &str, fault: Fault, separator: Option<DecimalSeparator>) -> ValueError {
    match (fault, separator) {
        (Fault::NotANumber, _) => ValueError::new(text, "is not a number"),
        (Fault::TooManyDigits, _) => {
            ValueError::new(text, "needs more than the 28 digits that a number can have")
        }
        (Fault::Marks, None) => ValueError::new(
            text,
            "cannot be read as a number without guessing; set `decimal_separator` to \",\" or \".\"",
        ),
        (Fault::Marks, Some(separator)) => ValueError::new(
            text,
            format!("is not a number under `decimal_separator = \"{separator}\"`"),
        ),
    }
}

#[inline]
pub(super) fn read(text: &str, separator: Option<DecimalSeparator>) -> Result<Decimal, Fault> {
    match split_short(text.as_bytes(), get_point(separator)) {
        Some((mut mantissa, mut scale)) => {
            while scale > 0 && mantissa % 10 == 0 {
                (mantissa, scale) = (mantissa / 10, scale - 1);
            }
            let magnitude = mantissa.unsigned_abs();
            Ok(Decimal::from_parts(
                magnitude as u32,
                (magnitude >> 32) as u32,
                0,
                mantissa < 0,
                scale,
            ))
        }
        None => read_any(text, separator),
    }
}

#[inline]
fn get_point(separator: Option<DecimalSeparator>) -> u8 {
    if separator == Some(DecimalSeparator::Comma) { b',' } else { b'.' }
}

/// Reads the commonest numbers alone: a few digits, perhaps with a minus and a decimal point. It
/// gives the digits as a whole number, and how many of them follow the point.
#[inline(always)]
pub fn read_short(text: &str) -> Option<(i64, u32)> {
    split_short(text.as_bytes(), b'.')
}

#[inline(always)]
fn split_short(text: &[u8], point: u8) -> Option<(i64, u32)> {
    let digits = text.trim_prefix(b"-");
    if digits.len() > 18 || !digits.last()?.is_ascii_digit() {
        return None;
    }
    let (mut mantissa, mut scale) = (0_i64, 0);
    for (at, &byte) in digits.iter().enumerate() {
        if byte.is_ascii_digit() {
            mantissa = mantissa * 10 + i64::from(byte - b'0');
        } else if byte == point && scale == 0 {
            scale = (digits.len() - at - 1) as u32;
        } else {
            return None;
        }
    }
    Some((if digits.len() < text.len() { -mantissa } else { mantissa }, scale))
}

fn read_any(text: &str, separator: Option<DecimalSeparator>) -> Result<Decimal, Fault> {
    let text = text.trim();
    if text.starts_with(char::is_alphabetic) {
        return Err(Fault::NotANumber);
    }
    let text = narrow(text);
    let (digits, exponent) = split_digits(&text, separator)?;
    let number = assemble(digits, exponent).ok_or(Fault::TooManyDigits)?;
    Ok(if text.starts_with('-') && !number.is_zero() { -number } else { number })
}

/// Appends, as [`write_number`] would, a number with too many digits for a [`Decimal`]. Returns
/// whether `text` is such a number.
#[cold]
pub(super) fn append_long_number(
    text: &str,
    separator: Option<DecimalSeparator>,
    out: &mut String,
) -> bool {
    /// Bounds the text that an exponent expands to. It covers every 64-bit float.
    const MAX_PADDING: i64 = 400;
    if read(text, separator) != Err(Fault::TooManyDigits) {
        return false;
    }
    let text = narrow(text.trim());
    let Ok((digits, exponent)) = split_digits(&text, separator) else { return false };
    let digits: String = digits.map(char::from).collect();
    let digits = digits.trim_start_matches('0');
    let integer_length = digits.len() as i64 + exponent;
    if exponent > MAX_PADDING || integer_length < -MAX_PADDING {
        return false;
    }
    if text.starts_with('-') {
        out.push('-');
    }
    let (integer, fraction) =
        digits.split_at(integer_length.clamp(0, digits.len() as i64) as usize);
    out.push_str(if integer.is_empty() { "0" } else { integer });
    push_zeros(out, exponent.max(0) as usize);
    let fraction = fraction.trim_end_matches('0');
    if !fraction.is_empty() {
        out.push('.');
        push_zeros(out, (-integer_length).max(0) as usize);
        out.push_str(fraction);
    }
    true
}

/// The digits of a number's magnitude, and the power of ten that multiplies them.
fn split_digits(
    text: &str,
    separator: Option<DecimalSeparator>,
) -> Result<(impl Iterator<Item = u8>, i64), Fault> {
    let point = char::from(get_point(separator));
    let point_is_known = separator.is_some();
    let unsigned = text.trim_prefix(['+', '-']);
    let (digits, exponent) = match unsigned.split_once(['e', 'E']) {
        Some((digits, exponent)) => (digits, exponent.parse().map_err(|_| Fault::NotANumber)?),
        None => (unsigned, 0_i32),
    };
    let is_plausible =
        digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b',' | b' ' | b'\''));
    if !is_plausible || !digits.bytes().any(|byte| byte.is_ascii_digit()) {
        return Err(Fault::NotANumber);
    }
    let (whole, fraction) = digits.split_once(point).unwrap_or((digits, ""));
    let could_be_fraction = !point_is_known && whole == digits && whole.matches(',').count() == 1;
    if could_be_fraction || !is_well_grouped(whole) || !is_digits(fraction) {
        let other = if point == '.' { ',' } else { '.' };
        return Err(if digits.contains(other) { Fault::Marks } else { Fault::NotANumber });
    }
    let digits = whole.bytes().filter(u8::is_ascii_digit).chain(fraction.bytes());
    Ok((digits, i64::from(exponent) - fraction.len() as i64))
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether a whole part is plain digits, or has one kind of mark between its thousands. The
/// earlier groups may be pairs, as in India.
fn is_well_grouped(whole: &str) -> bool {
    let Some(mark) = whole.chars().find(|character| !character.is_ascii_digit()) else {
        return true;
    };
    let mut groups = whole.split(mark);
    let (Some(first), Some(last)) = (groups.next(), groups.next_back()) else { return false };
    let has_size = |group: &str, size| group.len() == size && is_digits(group);
    let all_have = |size| first.len() <= size && groups.clone().all(|group| has_size(group, size));
    first.starts_with(|digit| matches!(digit, '1'..='9'))
        && has_size(last, 3)
        && (all_have(3) || mark == ',' && all_have(2))
}

/// The number that is these ASCII digits times a power of ten, if it can be held exactly.
pub(super) fn assemble(digits: impl Iterator<Item = u8>, exponent: i64) -> Option<Decimal> {
    let power = |zeros: i64| 10_i128.checked_pow(zeros.try_into().ok()?);
    let (mut mantissa, mut zeros) = (0_i128, 0);
    for digit in digits {
        if digit != b'0' {
            let shifted = mantissa.checked_mul(power(zeros + 1)?)?;
            (mantissa, zeros) = (shifted.checked_add((digit - b'0').into())?, 0);
        } else if mantissa != 0 {
            zeros += 1;
        }
    }
    let exponent = if mantissa == 0 { 0 } else { exponent + zeros };
    let mantissa = mantissa.checked_mul(power(exponent.max(0))?)?;
    Decimal::try_from_i128_with_scale(mantissa, (-exponent).max(0).try_into().ok()?).ok()
}

/// Appends a number in its published form: no exponent, thousands marks or trailing zeros.
#[inline]
pub fn write_number(number: Decimal, out: &mut String) {
    let (mut short, mut long) = (NumBuffer::new(), NumBuffer::new());
    let magnitude = number.mantissa().unsigned_abs();
    let digits = match u64::try_from(magnitude) {
        Ok(0) => return out.push('0'),
        Ok(small) => small.format_into(&mut short),
        Err(_) => magnitude.format_into(&mut long),
    };
    if number.is_sign_negative() {
        out.push('-');
    }
    let scale = number.scale() as usize;
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    out.push_str(if whole.is_empty() { "0" } else { whole });
    let significant = fraction.trim_end_matches('0');
    if !significant.is_empty() {
        out.push('.');
        push_zeros(out, scale - fraction.len());
        out.push_str(significant);
    }
}
