//! Converting a typed cell to a value of its column, so that no database has to guess.
//!
//! A converted value is text that the database reads in one way only, once
//! [`Relation::cast_sql`](crate::Relation::cast_sql) has wrapped it.

pub(crate) mod date_style;
pub(crate) mod dynamic;
mod interval;
mod nested;
pub(crate) mod number;
mod temporal;
mod text;
mod value_type;

use regather_record::CellKind;
use regather_record::pattern::ValueError;
use regather_record::table::{Column, ColumnType, ConversionOptions, TimeZoneError, parse_boolean};
use regather_record::text::excerpt;

use self::date_style::DateStyle;
pub(crate) use self::value_type::{
    Affinity, FloatWidth, IntervalField, Length, Precision, TemporalType, ValueType,
};
use crate::driver::Dialect;

/// Converts cells to the type of one column. [`Relation::get_converter`] makes one.
///
/// [`Relation::get_converter`]: crate::Relation::get_converter
#[derive(Clone, Debug)]
pub struct Converter {
    pub(crate) column: Column,
    pub(crate) value_type: ValueType,
    pub(crate) dialect: Dialect,
    pub(crate) is_key: bool,
    pub(crate) date_style: Option<DateStyle>,
}

/// What [`Converter::convert`] made of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Converted {
    /// The cell's text is the converted value. Nothing was appended.
    Unchanged,
    /// The same value was appended in another form.
    Rewritten,
    /// The value was rounded to the column's precision, and appended.
    Rounded,
}

/// A cell that its column cannot hold as the same value. The message quotes it and gives the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidValue(String);

impl From<ValueError> for InvalidValue {
    #[cold]
    fn from(error: ValueError) -> InvalidValue {
        InvalidValue(error.to_string())
    }
}

type Result<T = Converted> = std::result::Result<T, InvalidValue>;

/// One cell, and what its conversion depends on besides the type.
#[derive(Clone, Copy)]
struct Input<'a> {
    text: &'a str,
    kind: CellKind,
    options: &'a ConversionOptions,
    dialect: Dialect,
    is_key: bool,
}

impl Input<'_> {
    #[cold]
    fn reject(&self, problem: impl std::fmt::Display) -> InvalidValue {
        InvalidValue(format!("`{}` {problem}", excerpt(self.text)))
    }

    fn check_time_zone<T>(&self, result: std::result::Result<T, TimeZoneError>) -> Result<T> {
        result.map_err(|error| self.reject(error))
    }
}

impl Converter {
    /// The same for a column that identifies a row, whose values are rejected rather than rounded.
    #[must_use]
    pub fn into_key(self) -> Converter {
        Converter { is_key: true, ..self }
    }

    /// Whether every cell is stored as it is, so that nothing need be converted.
    pub fn is_passthrough(&self) -> bool {
        self.dialect == Dialect::Sqlite && matches!(self.value_type, ValueType::Text(_))
    }

    /// Whether the column has a JSON type.
    pub fn stores_json(&self) -> bool {
        matches!(self.value_type, ValueType::Json { .. })
    }

    /// Whether the column stores numbers that may have a fraction.
    pub fn stores_fractions(&self) -> bool {
        matches!(self.column.kind, ColumnType::Number(_))
    }

    /// Converts a cell that is not null. A changed value is appended to `out`.
    ///
    /// # Errors
    /// If the cell is not of the column's type, or a key would be rounded. `out` is then unchanged.
    #[inline]
    pub fn convert(
        &self,
        text: &str,
        kind: CellKind,
        options: &ConversionOptions,
        out: &mut String,
    ) -> Result<Converted> {
        let input = Input { text, kind, options, dialect: self.dialect, is_key: self.is_key };
        if self.dialect == Dialect::Postgres && text.contains('\0') {
            return Err(input.reject("has a NUL character, which PostgreSQL cannot store"));
        }
        let start = out.len();
        let mut result = self.value_type.convert(input, out);
        if let (Some(style), Ok(converted)) = (self.date_style, &mut result) {
            if *converted == Converted::Unchanged {
                out.truncate(start);
                out.push_str(text);
                *converted = Converted::Rewritten;
            }
            style.apply(out, start);
        }
        let result = match result {
            Ok(Converted::Rewritten) if out[start..] == *text => Ok(Converted::Unchanged),
            Ok(Converted::Rounded) if self.is_key => {
                let rounded = excerpt(&out[start..]);
                Err(input.reject(format_args!("would be rounded to `{rounded}`, and is in a key")))
            }
            result => result,
        };
        if matches!(result, Ok(Converted::Unchanged) | Err(_)) {
            out.truncate(start);
        }
        result
    }

    /// Appends what [`Column::append_identity`] does for a `converted` value once it is stored.
    #[inline]
    pub fn append_identity(&self, converted: &str, out: &mut String) {
        let stored = match self.value_type {
            ValueType::Dynamic(_) => converted.trim_prefix(dynamic::TEXT_PREFIX),
            _ => converted,
        };
        self.column.append_identity(stored, out);
    }
}

impl ValueType {
    /// May leave text in `out` when it fails or returns [`Converted::Unchanged`].
    #[inline]
    fn convert(&self, input: Input<'_>, out: &mut String) -> Result {
        match *self {
            ValueType::Text(length) => text::convert_text(input, length, out),
            ValueType::Integer { bits } => number::convert_integer(input, bits, out),
            ValueType::Decimal(precision) => number::convert_decimal(input, precision, out),
            ValueType::Float(width) => number::convert_float(input, width, out),
            ValueType::Money { scale, point } => number::convert_money(input, scale, point, out),
            ValueType::Boolean => convert_boolean(input, out),
            ValueType::Temporal { kind, scale } => temporal::convert(input, kind, scale, out),
            ValueType::Interval { last_field, scale } => {
                interval::convert(input, last_field, scale, out)
            }
            ValueType::Bytes => text::convert_bytes(input, out),
            ValueType::Uuid => text::convert_uuid(input, out),
            ValueType::Json { is_binary } => text::check_json(input, is_binary),
            ValueType::Enum(ref labels) => text::check_label(input, labels),
            ValueType::Array(ref element) => nested::convert_array(input, element, out),
            ValueType::Range(ref bound) => nested::convert_range(input, bound, out),
            ValueType::Dynamic(affinity) => dynamic::convert(input, affinity, out),
            ValueType::Bits if input.kind == CellKind::Boolean => convert_boolean(input, out),
            ValueType::Bits | ValueType::Other => Ok(Converted::Unchanged),
        }
    }
}

fn convert_boolean(input: Input<'_>, out: &mut String) -> Result {
    let value = parse_boolean(input.text)
        .ok_or_else(|| input.reject("is not true or false, yes or no, y or n, or 1 or 0"))?;
    out.push(if value { '1' } else { '0' });
    Ok(Converted::Rewritten)
}
