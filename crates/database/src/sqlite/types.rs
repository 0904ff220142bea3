//! What SQLite's declared types mean for conversion and comparison.

use regather_record::table::{Column, ColumnType, Comparison};

use crate::convert::{Affinity, FloatWidth, Length, Precision, TemporalType, ValueType};

/// The numbers in the parentheses of a declared type.
fn parse_sizes(declared: &str) -> (Option<u16>, Option<u16>) {
    let mut sizes = declared.split(['(', ',', ')']).skip(1).map(|size| size.trim().parse().ok());
    (sizes.next().flatten(), sizes.next().flatten())
}

/// The type that an upper-case declaration means. The first four tests are SQLite's own rules of
/// affinity, in its order.
pub(super) fn get_value_type(declared: &str, is_strict: bool) -> ValueType {
    let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
    let temporal = |kind| ValueType::Temporal { kind, scale: 9 };
    let has_zone = has(&["TZ", "WITH TIME ZONE", "OFFSET"]);
    let is_composite =
        has(&["RANGE", "[", "ARRAY", "DELTA"]) && !has(&["CHAR", "CLOB", "TEXT", "BLOB"]);
    if is_composite || has(&["POINT", "INTERVAL", "PRINT"]) {
        // These contain the name of another type, such as `INT` or `DATE`, by accident.
        ValueType::Dynamic(Affinity::Numeric)
    } else if has(&["INT"]) {
        ValueType::Integer { bits: 64 }
    } else if has(&["CHAR", "CLOB", "TEXT"]) {
        ValueType::Text(Length::Unlimited)
    } else if is_strict && declared == "BLOB" {
        ValueType::Bytes
    } else if has(&["BLOB"]) || declared.is_empty() || is_strict && declared == "ANY" {
        ValueType::Dynamic(Affinity::None)
    } else if has(&["REAL", "FLOA", "DOUB"]) {
        ValueType::Float(FloatWidth::Double)
    } else if has(&["NUM", "DEC", "MONEY", "CURRENCY"]) && !has(&["ENUM"]) {
        let (digits, scale) = parse_sizes(declared);
        let to_precision =
            |(digits, scale): (u16, u16)| Precision { digits: digits.into(), scale: scale.into() };
        ValueType::Decimal(digits.zip(scale).map(to_precision))
    } else if has(&["BOOL"]) {
        ValueType::Boolean
    } else if has(&["DATETIME", "TIMESTAMP"]) {
        temporal(if has_zone { TemporalType::TimestampWithZone } else { TemporalType::Timestamp })
    } else if has(&["DATE"]) {
        temporal(TemporalType::Date)
    } else if has(&["TIME"]) {
        temporal(TemporalType::Time)
    } else {
        ValueType::Dynamic(Affinity::Numeric)
    }
}

/// A column of this type and collation, without its name.
pub(super) fn describe_column(declared: &str, value_type: &ValueType, collation: &str) -> Column {
    let mut column = value_type.describe_column();
    let (size, scale) = parse_sizes(declared);
    match value_type {
        ValueType::Text(_) => column.length = size.map(u32::from),
        ValueType::Decimal(_) => {
            let digits = size.map(|size| size.saturating_sub(scale.unwrap_or(0)).into());
            column.kind = ColumnType::Number(digits);
        }
        ValueType::Temporal { .. } => column.comparison = Comparison::DateText,
        _ => {}
    }
    if matches!(value_type, ValueType::Text(_) | ValueType::Dynamic(_)) {
        if collation.eq_ignore_ascii_case("RTRIM") {
            column.comparison = Comparison::Padded;
        } else if collation.eq_ignore_ascii_case("NOCASE") {
            column.comparison = Comparison::AsciiCaseless;
            if column.kind == ColumnType::Text {
                column.kind = ColumnType::CaselessText;
            }
        }
    }
    column
}
