//! Numbers as lists and drawings write them: with a trailing minus, as fractions, or with a point
//! that may separate thousands.

use rust_decimal::Decimal;
use unicode_normalization::char::decompose_compatible;

use super::numbers::{self, Fault};
use super::{DecimalSeparator, ValueError, narrow};

/// The decimal places to which a fraction such as one third is rounded.
const FRACTION_PLACES: u32 = 12;
const FRACTION_SLASH: char = '\u{2044}';

/// What is known about a number apart from its text.
#[derive(Clone, Copy, Debug, Default)]
pub struct QuantityContext {
    /// The party's `decimal_separator`.
    pub separator: Option<DecimalSeparator>,
    /// Whether the value has a unit. Without one, `1/2` may as well mean "1 of 2".
    pub has_unit: bool,
    /// Whether there is reason to think that `1.250` means 1250.
    pub point_may_separate_thousands: bool,
}

/// Parses the text of a typed number. Beyond [`read_number`](super::read_number) it accepts a
/// trailing minus and fractions.
///
/// ```
/// use regather_record::pattern::{QuantityContext, parse_quantity};
///
/// let parse = |text| parse_quantity(text, QuantityContext::default()).map(|number| number.to_string());
/// assert_eq!(parse("50.25-")?, "-50.25");
/// assert_eq!(parse("1-1/2")?, "1.5");
/// assert!(parse("10-20").is_err());
/// # Ok::<(), regather_record::pattern::ValueError>(())
/// ```
///
/// # Errors
/// If `text` is not a number, or has more than one reading in `context`.
#[inline]
pub fn parse_quantity(text: &str, context: QuantityContext) -> Result<Decimal, ValueError> {
    let QuantityContext { separator, has_unit, point_may_separate_thousands } = context;
    let result = if point_may_separate_thousands && separator.is_none() && is_ambiguous_number(text)
    {
        Err(Fault::Marks)
    } else {
        numbers::read(text, separator)
            .or_else(|fault| parse_rare_form(text, separator, has_unit, fault))
    };
    result.map_err(|fault| numbers::explain(text, fault, separator))
}

#[cold]
fn parse_rare_form(
    text: &str,
    separator: Option<DecimalSeparator>,
    has_unit: bool,
    fault: Fault,
) -> Result<Decimal, Fault> {
    let text = narrow(text.trim());
    if let Some(magnitude) = text.strip_suffix('-')
        && !magnitude.starts_with(['-', '+'])
    {
        return numbers::read(magnitude, separator).map(negate);
    }
    let unsigned = text.trim_prefix(['-', '+']);
    let magnitude = parse_fraction(&expand_vulgar_fraction(unsigned), has_unit).ok_or(fault)?;
    Ok(if text.starts_with('-') { negate(magnitude) } else { magnitude })
}

fn negate(number: Decimal) -> Decimal {
    if number.is_zero() { number } else { -number }
}

/// Replaces a final character such as `½` by a space and `1⁄2`.
fn expand_vulgar_fraction(text: &str) -> String {
    let mut characters = text.chars();
    let mut fraction = String::new();
    if let Some(last) = characters.next_back() {
        decompose_compatible(last, |character| fraction.push(character));
    }
    if !fraction.contains(FRACTION_SLASH) {
        return text.to_owned();
    }
    match characters.as_str() {
        "" => fraction,
        integer => format!("{} {fraction}", integer.trim_suffix([' ', '-'])),
    }
}

/// Parses `1 1/2`, `1-1/2` or `1/2`. Only the fractions that sizes use count, because `50/60` and
/// `230/400` are pairs of values.
fn parse_fraction(text: &str, has_unit: bool) -> Option<Decimal> {
    let (integer, fraction) = match text.split_once([' ', '-']) {
        Some((integer, fraction)) => (Some(parse_digits(integer)?), fraction.trim_start()),
        None => (None, text),
    };
    let (numerator, denominator) = fraction.split_once(['/', FRACTION_SLASH])?;
    let numerator = parse_digits(numerator)?;
    let denominator = parse_digits(denominator)?;
    let is_binary = denominator.is_power_of_two() && denominator <= 64;
    let is_fraction = match integer {
        _ if fraction.contains(FRACTION_SLASH) => true,
        Some(_) => is_binary || denominator <= 10,
        None => has_unit && is_binary && numerator % 2 == 1,
    };
    if !is_fraction || !(1..denominator).contains(&numerator) {
        return None;
    }
    let fraction = Decimal::from(numerator).checked_div(denominator.into())?;
    Some(fraction.round_dp(FRACTION_PLACES).checked_add(integer.unwrap_or(0).into())?.normalize())
}

/// A leading zero marks a date or a code, as in `1-01/02`.
fn parse_digits(text: &str) -> Option<u32> {
    let is_padded = text.len() > 1 && text.starts_with('0');
    if is_padded || !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    text.parse().ok()
}

/// Splits the digits and marks of the number at the start of `text` from what follows them.
#[inline]
fn split_leading_number(text: &[u8]) -> (&[u8], &[u8]) {
    let unsigned = match text.trim_ascii_start() {
        [b'-' | b'+', rest @ ..] => rest,
        rest => rest,
    };
    let is_number_byte = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'.' | b',');
    unsigned.split_at(unsigned.iter().take_while(is_number_byte).count())
}

/// Whether `text` starts with a number such as `1.250`, whose point may be either separator.
#[inline]
pub fn starts_with_ambiguous_number(text: &[u8]) -> bool {
    let [b'1'..=b'9', integer @ .., b'.', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] =
        split_leading_number(text).0
    else {
        return false;
    };
    integer.len() <= 2 && integer.iter().all(u8::is_ascii_digit)
}

fn is_ambiguous_number(text: &str) -> bool {
    let text = narrow(text.trim());
    let suffix = split_leading_number(text.as_bytes()).1;
    matches!(suffix, b"" | b"-") && starts_with_ambiguous_number(text.as_bytes())
}

/// Whether `text` starts with a number whose comma can only be a decimal separator, as in `2,4`,
/// `0,250` and `1.250,5 kg`.
#[inline]
pub fn starts_with_decimal_comma(text: &str) -> bool {
    if text.as_bytes().first().is_none_or(u8::is_ascii_alphabetic) {
        return false;
    }
    let number = split_leading_number(text.as_bytes()).0;
    if !number.contains(&b',') || !number.last().is_some_and(u8::is_ascii_digit) {
        return false;
    }
    let is_valid = |separator| {
        str::from_utf8(number).is_ok_and(|number| numbers::read(number, Some(separator)).is_ok())
    };
    is_valid(DecimalSeparator::Comma) && !is_valid(DecimalSeparator::Point)
}

#[cfg(test)]
mod tests {
    use super::*;

    const WITH_UNIT: QuantityContext =
        QuantityContext { separator: None, has_unit: true, point_may_separate_thousands: false };

    fn parse(text: &str, context: QuantityContext) -> Option<String> {
        parse_quantity(text, context).ok().map(|number| number.to_string())
    }

    #[test]
    fn parses_trailing_minus_and_mixed_fractions() {
        for (text, expected) in [
            ("50.25-", "-50.25"),
            ("1,234.5 -", "-1234.5"),
            ("0-", "0"),
            ("1 1/2", "1.5"),
            ("1-1/2", "1.5"),
            ("-1 3/8", "-1.375"),
            ("1\u{a0}1/2", "1.5"),
            ("2½", "2.5"),
            ("2 ¾", "2.75"),
            ("2-½", "2.5"),
            ("½", "0.5"),
            ("2⅓", "2.333333333333"),
        ] {
            assert_eq!(
                parse(text, QuantityContext::default()).as_deref(),
                Some(expected),
                "{text}"
            );
        }
    }

    #[test]
    fn parses_bare_fraction_only_with_unit() {
        assert_eq!(parse("1/2", WITH_UNIT).as_deref(), Some("0.5"));
        assert_eq!(parse("1/2", QuantityContext::default()), None);
    }

    #[test]
    fn rejects_ranges_pairs_and_reference_dimensions() {
        for text in [
            "10-20",
            "(12.5)",
            "50/60",
            "230/400",
            "4/20",
            "2/4",
            "11/2",
            "1 3/2",
            "1 1/0",
            "-5-",
            "-",
            "2024-01/02",
            "1.5 1/2",
            "2²",
        ] {
            assert_eq!(parse(text, WITH_UNIT), None, "{text}");
        }
    }

    #[test]
    fn rejects_point_that_may_separate_thousands() {
        let context = QuantityContext { point_may_separate_thousands: true, ..WITH_UNIT };
        for text in ["1.250", "-12.000", "999.999-", "１.２５０"] {
            assert_eq!(parse(text, context), None, "{text}");
        }
        for text in ["0.250", "1.25", "1.2500", "1000.250", "1.250e3"] {
            assert!(parse(text, context).is_some(), "{text}");
        }
        let explicit = QuantityContext { separator: Some(DecimalSeparator::Point), ..context };
        assert_eq!(parse("1.250", explicit).as_deref(), Some("1.25"));
    }

    #[test]
    fn recognizes_decimal_commas() {
        for text in ["2,4", "0,250", "-1.250,5 kg", "1234,567", " 7,5kW"] {
            assert!(starts_with_decimal_comma(text), "{text}");
        }
        for text in ["1,250", "1,234.5", "1,2,3", "2, 4", "A1,2", "1.250", ""] {
            assert!(!starts_with_decimal_comma(text), "{text}");
        }
    }
}
