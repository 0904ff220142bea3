//! Parquet's values as text.

use std::fmt::NumBuffer;
use std::fmt::{Display, Write};

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time, date};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::schema::types::ColumnDescriptor;
use regather_record::CellKind;
use regather_record::table::append_hex;

const MILLI: i128 = 1_000_000;
const MICRO: i128 = 1_000;
const DAY: i128 = 86_400_000 * MILLI;

/// What a column's physical values stand for. A `unit` is in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    Plain,
    /// Bytes without an annotation.
    Binary,
    Unsigned,
    Decimal {
        scale: usize,
    },
    Date,
    Time {
        unit: i128,
    },
    Timestamp {
        unit: i128,
        is_utc: bool,
    },
    Uuid,
    HalfFloat,
    Interval,
}

impl Meaning {
    pub(super) fn of(leaf: &ColumnDescriptor) -> Meaning {
        use ConvertedType::*;
        let nanos = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => MILLI,
            TimeUnit::MICROS => MICRO,
            TimeUnit::NANOS => 1,
        };
        match (leaf.logical_type_ref(), leaf.converted_type()) {
            (Some(LogicalType::Timestamp(kind)), _) => {
                Meaning::Timestamp { unit: nanos(&kind.unit), is_utc: kind.is_adjusted_to_u_t_c }
            }
            (Some(LogicalType::Time(kind)), _) => Meaning::Time { unit: nanos(&kind.unit) },
            (Some(LogicalType::Uuid), _) => Meaning::Uuid,
            (Some(LogicalType::Float16), _) => Meaning::HalfFloat,
            (_, TIMESTAMP_MILLIS) => Meaning::Timestamp { unit: MILLI, is_utc: true },
            (_, TIMESTAMP_MICROS) => Meaning::Timestamp { unit: MICRO, is_utc: true },
            (_, TIME_MILLIS) => Meaning::Time { unit: MILLI },
            (_, TIME_MICROS) => Meaning::Time { unit: MICRO },
            (_, INTERVAL) => Meaning::Interval,
            (_, DATE) => Meaning::Date,
            (_, DECIMAL) => Meaning::Decimal { scale: leaf.type_scale().clamp(0, 1000) as usize },
            (_, UINT_8 | UINT_16 | UINT_32 | UINT_64) => Meaning::Unsigned,
            (None, NONE)
                if matches!(
                    leaf.physical_type(),
                    Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY
                ) =>
            {
                Meaning::Binary
            }
            _ => Meaning::Plain,
        }
    }
}

pub(super) trait Written {
    /// Appends the value as text, and returns its kind.
    fn write(&self, meaning: Meaning, out: &mut String) -> CellKind;
}

impl Written for bool {
    fn write(&self, _: Meaning, out: &mut String) -> CellKind {
        show(self, out);
        CellKind::Boolean
    }
}

impl Written for f32 {
    fn write(&self, _: Meaning, out: &mut String) -> CellKind {
        show(self, out);
        if self.is_finite() { CellKind::Number } else { CellKind::Text }
    }
}

impl Written for f64 {
    fn write(&self, _: Meaning, out: &mut String) -> CellKind {
        show(self, out);
        if self.is_finite() { CellKind::Number } else { CellKind::Text }
    }
}

impl Written for i32 {
    fn write(&self, meaning: Meaning, out: &mut String) -> CellKind {
        match meaning {
            Meaning::Unsigned => integer(self.cast_unsigned().into(), meaning, out),
            _ => integer((*self).into(), meaning, out),
        }
    }
}

impl Written for i64 {
    fn write(&self, meaning: Meaning, out: &mut String) -> CellKind {
        match meaning {
            Meaning::Unsigned => integer(self.cast_unsigned().into(), meaning, out),
            _ => integer((*self).into(), meaning, out),
        }
    }
}

impl Written for Int96 {
    fn write(&self, _: Meaning, out: &mut String) -> CellKind {
        // `to_nanos` wraps outside the years 1677 to 2262, but its error is a multiple of 2^64.
        let approximate = i128::from(self.to_millis()) * MILLI;
        let remainder = self.to_nanos().wrapping_sub(approximate as i64);
        let meaning = Meaning::Timestamp { unit: 1, is_utc: false };
        integer(approximate + i128::from(remainder), meaning, out)
    }
}

impl Written for FixedLenByteArray {
    fn write(&self, meaning: Meaning, out: &mut String) -> CellKind {
        ByteArray::write(self, meaning, out)
    }
}

impl Written for ByteArray {
    fn write(&self, meaning: Meaning, out: &mut String) -> CellKind {
        match (meaning, self.data()) {
            (Meaning::Decimal { scale }, bytes) => return wide_decimal(bytes, scale, out),
            (Meaning::HalfFloat, &[low, high]) => {
                return half_float(u16::from_le_bytes([low, high])).write(meaning, out);
            }
            (Meaning::Interval, bytes) if let (&[months, days, millis], []) = bytes.as_chunks() => {
                let [months, days, millis] = [months, days, millis].map(u32::from_le_bytes);
                write_interval(months, days, millis, out);
            }
            (Meaning::Uuid, bytes) => {
                for (index, byte) in bytes.iter().enumerate() {
                    let dash = if matches!(index, 4 | 6 | 8 | 10) { "-" } else { "" };
                    show(format_args!("{dash}{byte:02x}"), out);
                }
            }
            (_, bytes) => match simdutf8::basic::from_utf8(bytes) {
                Ok(text) if meaning != Meaning::Binary || is_plain_text(text) => out.push_str(text),
                _ => append_hex(bytes, out),
            },
        }
        CellKind::Text
    }
}

/// Whether a binary value can be taken for a string, as older writers leave strings unannotated.
fn is_plain_text(text: &str) -> bool {
    let is_control = |byte: u8| byte.is_ascii_control() && !matches!(byte, b'\t' | b'\n' | b'\r');
    !text.starts_with("\\x") && !text.bytes().any(is_control)
}

fn show(value: impl Display, out: &mut String) {
    let _ = write!(out, "{value}");
}

/// Writes an ISO 8601 duration such as `P1M2DT3.5S`, without the components that are zero.
fn write_interval(months: u32, days: u32, millis: u32, out: &mut String) {
    out.push('P');
    for (count, unit) in [(months, 'M'), (days, 'D')] {
        if count > 0 {
            show(format_args!("{count}{unit}"), out);
        }
    }
    if millis > 0 || (months, days) == (0, 0) {
        show(format_args!("T{}S", f64::from(millis) / 1000.0), out);
    }
}

/// A date or time that no calendar holds stays a number.
fn integer(value: i128, meaning: Meaning, out: &mut String) -> CellKind {
    let moment = |unit: i128| {
        let since = SignedDuration::try_from_nanos_i128(value.checked_mul(unit)?)?;
        DateTime::from_parts(date(1970, 1, 1), Time::MIN).checked_add(since).ok()
    };
    match meaning {
        Meaning::Decimal { scale } => {
            decimal(value < 0, value.unsigned_abs().format_into(&mut NumBuffer::new()), scale, out);
            return CellKind::Number;
        }
        Meaning::Date if let Some(moment) = moment(DAY) => show(moment.date(), out),
        Meaning::Time { unit } if let Some(moment) = moment(unit) => show(moment.time(), out),
        Meaning::Timestamp { unit, is_utc } if let Some(moment) = moment(unit) => {
            show(format_args!("{moment}{}", if is_utc { "Z" } else { "" }), out);
        }
        _ => {
            out.push_str(value.format_into(&mut NumBuffer::new()));
            return CellKind::Number;
        }
    }
    CellKind::Temporal
}

/// Writes a decimal whose digits are a big-endian two's complement integer of any length.
fn wide_decimal(bytes: &[u8], scale: usize, out: &mut String) -> CellKind {
    /// Far more than the 76 digits of the widest decimal in use, and it keeps the work small.
    const WIDEST: usize = 64;
    let is_negative = bytes.first().is_some_and(|byte| *byte >= 0x80);
    if bytes.len() <= 16 {
        let value = bytes
            .iter()
            .fold(-i128::from(is_negative), |value, byte| value << 8 | i128::from(*byte));
        return integer(value, Meaning::Decimal { scale }, out);
    }
    if bytes.len() > WIDEST {
        return ByteArray::from(bytes).write(Meaning::Plain, out);
    }
    // Decimal digits, the least first. A negative number's magnitude is its complement plus one.
    let mut digits = vec![0_u32];
    let magnitude =
        bytes.iter().map(|byte| (256, u32::from(if is_negative { !byte } else { *byte })));
    for (factor, mut carry) in magnitude.chain([(1, u32::from(is_negative))]) {
        for digit in &mut digits {
            carry += *digit * factor;
            (*digit, carry) = (carry % 10, carry / 10);
        }
        while carry > 0 {
            digits.push(carry % 10);
            carry /= 10;
        }
    }
    let digits: String =
        digits.iter().rev().filter_map(|digit| char::from_digit(*digit, 10)).collect();
    decimal(is_negative, &digits, scale, out);
    CellKind::Number
}

fn decimal(is_negative: bool, digits: &str, scale: usize, out: &mut String) {
    let sign = if is_negative { "-" } else { "" };
    match digits.split_at(digits.len().saturating_sub(scale)) {
        _ if scale == 0 => show(format_args!("{sign}{digits}"), out),
        (whole, fraction) => show(format_args!("{sign}{whole:0>1}.{fraction:0>scale$}"), out),
    }
}

fn half_float(bits: u16) -> f32 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 0x1f), f32::from(bits & 0x3ff));
    let magnitude = match exponent {
        0 => fraction * 2_f32.powi(-24),
        31 if fraction == 0.0 => f32::INFINITY,
        31 => f32::NAN,
        _ => (1024.0 + fraction) * 2_f32.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}
