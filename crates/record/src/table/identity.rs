//! Comparing values as their column does.

use std::fmt::Write;

use jiff::civil::Time;

use super::{Column, ColumnType, ConversionOptions, parse_boolean};
use crate::pattern::{Interval, Moment, Notation, as_number};
use crate::{CellKind, ValueType};

/// How a column compares values, where its [`ColumnType`] does not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Comparison {
    /// As the column's type implies.
    #[default]
    ByType,
    /// By value if SQLite's date functions read them, and otherwise by their text.
    DateText,
    /// Ignoring the case of ASCII letters: SQLite's `NOCASE`.
    AsciiCaseless,
    /// Ignoring the case of all letters: `citext`.
    UnicodeCaseless,
    /// Ignoring trailing spaces: `char(n)` and SQLite's `RTRIM`.
    Padded,
    /// As UUIDs.
    Uuid,
    /// As bytes, which are written in hexadecimal after `\x`.
    Bytes,
    /// As instants, whatever their offsets.
    Instant,
    /// As durations.
    Interval,
}

impl Column {
    /// Whether two values are equal only when their texts are.
    #[inline]
    pub fn compares_exactly(&self) -> bool {
        self.comparison == Comparison::ByType
            && matches!(self.kind, ColumnType::Text | ColumnType::Other)
    }

    /// Appends a text that `value` shares with exactly the values that the column takes as equal:
    /// `007` and `7` in a column of numbers. A value that is not of its type is appended as it is.
    #[inline]
    pub fn append_identity(&self, value: &str, out: &mut String) {
        if self.compares_exactly() || self.append_typed_identity(value, out).is_none() {
            out.push_str(value);
        }
    }

    /// Like [`Column::append_identity`] for a delivered cell, which is parsed under `options`.
    pub fn append_input_identity(
        &self,
        value: &str,
        kind: CellKind,
        options: &ConversionOptions,
        out: &mut String,
    ) {
        let start = out.len();
        if let Some(number_type) = self.kind.get_number_type() {
            if options.get_notation(kind).append_number(value, number_type, out).is_err() {
                self.append_identity(value, out);
                // An ambiguous `1.250` must not equal the stored 1.25.
                if as_number(&out[start..]).is_some() {
                    out.push('?');
                }
            }
        } else if !matches!(self.kind, ColumnType::Date | ColumnType::DateTime)
            || self.append_input_date(value, kind, options, out).is_none()
        {
            self.append_identity(value, out);
        }
    }

    fn append_input_date(
        &self,
        value: &str,
        kind: CellKind,
        options: &ConversionOptions,
        out: &mut String,
    ) -> Option<()> {
        let moment = options.get_notation(kind).parse_date(value).ok()?;
        let moment = match (self.comparison, moment) {
            (Comparison::Instant, _) => {
                Moment::Instant(moment.datetime(), options.resolve_offset(moment).ok()?)
            }
            (_, Moment::Instant(..)) if options.time_zone.is_some() => {
                Moment::DateTime(options.resolve_local_time(moment).ok()?)
            }
            _ => moment,
        };
        let is_date = self.kind == ColumnType::Date && moment.time() == Some(Time::midnight());
        self.append_moment(if is_date { Moment::Date(moment.date()?) } else { moment }, out);
        Some(())
    }

    fn append_moment(&self, moment: Moment, out: &mut String) {
        match self.comparison {
            Comparison::Instant => {
                let _ = write!(out, "{}", moment.since_epoch().as_nanos());
            }
            // A date equals its midnight.
            _ if matches!(moment, Moment::Date(_)) => {
                Moment::DateTime(moment.datetime()).write(out)
            }
            _ => moment.write(out),
        }
    }

    /// Appends nothing if it returns `None`.
    fn append_typed_identity(&self, value: &str, out: &mut String) -> Option<()> {
        match (self.comparison, self.kind) {
            (Comparison::AsciiCaseless, _) | (Comparison::ByType, ColumnType::CaselessText) => {
                out.extend(value.chars().map(|character| character.to_ascii_lowercase()));
            }
            // PostgreSQL's `lower` maps each character to one character.
            (Comparison::UnicodeCaseless, _) => {
                out.extend(value.chars().filter_map(|character| character.to_lowercase().next()));
            }
            (Comparison::Padded, _) => out.push_str(value.trim_end_matches(' ')),
            (Comparison::DateText, _) => {
                let moment = value.parse().ok().filter(|&moment| is_sqlite_form(value, moment))?;
                self.append_moment(moment, out);
            }
            (Comparison::Uuid, _) => append_uuid(value, out)?,
            (Comparison::Bytes, _) => append_bytes(value, out)?,
            (Comparison::Interval, _) => {
                let _ = write!(out, "{}", value.parse::<Interval>().ok()?.get_total_nanoseconds());
            }
            (_, ColumnType::Integer(_) | ColumnType::Number(_)) => {
                if !value.starts_with('0') && value.bytes().all(|byte| byte.is_ascii_digit()) {
                    return None;
                }
                Notation::new(0).append_number(value, ValueType::Number, out).ok()?;
            }
            (_, ColumnType::Boolean) => out.push(if parse_boolean(value)? { '1' } else { '0' }),
            (_, ColumnType::Time) => self.append_moment(parse_time_of_day(value)?, out),
            (_, ColumnType::Date | ColumnType::DateTime) => {
                self.append_moment(value.parse().ok()?, out);
            }
            (_, ColumnType::Text | ColumnType::CaselessText | ColumnType::Other) => return None,
        }
        Some(())
    }
}

/// Parses a time of day. One that has an offset is returned as an instant on 1970-01-01.
pub fn parse_time_of_day(text: &str) -> Option<Moment> {
    match text.parse() {
        Ok(time @ Moment::Time(_)) => Some(time),
        Ok(_) => None,
        Err(_) => format!("1970-01-01T{text}").parse().ok(),
    }
}

/// Whether SQLite's date functions read `text`, which was parsed as `moment`, as that value.
pub fn is_sqlite_form(text: &str, moment: Moment) -> bool {
    let matches_shape = |text: &[u8], shape: &[u8]| {
        let matches = |(byte, expected): (&u8, &u8)| match expected {
            b'0' => byte.is_ascii_digit(),
            _ => byte == expected,
        };
        text.len() == shape.len() && text.iter().zip(shape).all(matches)
    };
    let is_time = |text: &[u8]| {
        let is_clock_byte = |byte: &&u8| matches!(byte, b'0'..=b'9' | b':' | b'.');
        let (clock, offset) = text.split_at(text.iter().take_while(is_clock_byte).count());
        let offsets: [&[u8]; 4] = [b"", b"Z", b"+00:00", b"-00:00"];
        clock.get(..5).is_some_and(|start| matches_shape(start, b"00:00"))
            && offsets.iter().any(|shape| matches_shape(offset, shape))
    };
    let has_shape = match text.as_bytes().split_at_checked(10) {
        Some((date, rest)) if matches_shape(date, b"0000-00-00") => match rest {
            [] => true,
            [b' ' | b'T', time @ ..] => is_time(time),
            _ => false,
        },
        _ => is_time(text.as_bytes()),
    };
    has_shape && text.parse() == Ok(moment)
}

/// Appends a UUID in lower case with its usual hyphens. It may lack them, or be in braces.
/// Returns `None`, and appends nothing, if `text` is not a UUID.
pub fn append_uuid(text: &str, out: &mut String) -> Option<()> {
    let text = text.strip_circumfix('{', '}').unwrap_or(text);
    let is_group = |group: &str| {
        !group.is_empty()
            && group.len().is_multiple_of(4)
            && group.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    let digits = text.chars().filter(|&character| character != '-');
    if !text.split('-').all(is_group) || digits.clone().count() != 32 {
        return None;
    }
    for (index, digit) in digits.enumerate() {
        if matches!(index, 8 | 12 | 16 | 20) {
            out.push('-');
        }
        out.push(digit.to_ascii_lowercase());
    }
    Some(())
}

/// The hexadecimal digits of binary data that is written as `\x` and two digits a byte.
pub fn get_hex_digits(text: &str) -> Option<&str> {
    let digits = text.strip_prefix("\\x")?;
    let is_hex = digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_hex && digits.len().is_multiple_of(2)).then_some(digits)
}

/// Appends binary data as `\x` and two lower-case hexadecimal digits a byte.
pub fn append_hex(bytes: &[u8], out: &mut String) {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    out.push_str("\\x");
    let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    out.extend(nibbles.map(|nibble| char::from(DIGITS[usize::from(nibble)])));
}

/// Appends, as [`append_hex`] does, the bytes that `text` spells in that form, or else its UTF-8.
/// Returns `None`, and appends nothing, if `\x` is followed by anything but pairs of digits.
pub fn append_bytes(text: &str, out: &mut String) -> Option<()> {
    if text.starts_with("\\x") {
        get_hex_digits(text)?;
        out.extend(text.chars().map(|character| character.to_ascii_lowercase()));
    } else {
        append_hex(text.as_bytes(), out);
    }
    Some(())
}
