//! Bringing a delivered value and its unit into their published form.

use regather_record::pattern::{
    Moment, Notation, ValueError, read_boolean, read_number, write_number,
};
use regather_record::text::excerpt;
use regather_record::{Code, Semantics, ValueType};
use rust_decimal::Decimal;

use crate::AttributeDef;
use crate::measure::{Conversion, Unconvertible};

/// What [`AttributeDef::settle`] made of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settled<'a> {
    /// Whether the value was appended to `out`. If not, it stands as it was given.
    pub rewritten: bool,
    /// Its unit.
    pub unit: Unit<'a>,
}

/// The unit of a settled value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit<'a> {
    /// It has none.
    None,
    /// It has this unit of the attribute's measure.
    Known(&'a str),
    /// The attribute's measure lacks the unit, which stays as it was given. An attribute with a
    /// fixed `unit` returns an error instead.
    Unknown,
    /// The attribute has no measure, so the unit stands as it was given.
    Unchecked,
}

/// A value that is not of its attribute's type, or cannot be converted to its unit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct InvalidValue {
    code: Code,
    message: String,
}

impl InvalidValue {
    #[cold]
    pub(crate) fn new(value: &str, problem: impl std::fmt::Display) -> InvalidValue {
        InvalidValue::with_code(Code::InvalidValue, value, problem)
    }

    #[cold]
    fn with_code(code: Code, value: &str, problem: impl std::fmt::Display) -> InvalidValue {
        InvalidValue { code, message: format!("`{}` {problem}", excerpt(value)) }
    }

    /// The code of the finding that reports it: `invalid-value`, `missing-unit` or `unknown-unit`.
    pub fn code(&self) -> Code {
        self.code
    }
}

impl From<ValueError> for InvalidValue {
    #[cold]
    fn from(error: ValueError) -> InvalidValue {
        InvalidValue { code: Code::InvalidValue, message: error.to_string() }
    }
}

impl AttributeDef {
    /// Spells the unit as the library does, reads the value as its type, converts it and spells
    /// it as it is listed. A changed value is appended to `out`, which an error leaves as it was.
    ///
    /// An empty `unit` is none. A blank value has no unit and no type to fail.
    ///
    /// # Errors
    /// If `value` is not of the attribute's type, or cannot be converted to its fixed `unit`.
    #[inline]
    pub fn settle(
        &self,
        value: &str,
        unit: &str,
        notation: &Notation<'_>,
        out: &mut String,
    ) -> Result<Settled<'_>, InvalidValue> {
        if value.is_empty() {
            return Ok(Settled { rewritten: false, unit: Unit::None });
        }
        let (settled_unit, position) = match &self.measure {
            _ if unit.is_empty() => (Unit::None, None),
            None => (Unit::Unchecked, None),
            Some(measure) => measure.find(unit).map_or((Unit::Unknown, None), |position| {
                let published = self.unit.as_deref().unwrap_or_else(|| measure.unit(position));
                (Unit::Known(published), Some(position))
            }),
        };
        if self.value_type == ValueType::Text {
            let respelt = self.listed(value).filter(|listed| *listed != value);
            out.extend(respelt);
            return Ok(Settled { rewritten: respelt.is_some(), unit: settled_unit });
        }
        if value.trim_start().is_empty() {
            return Ok(Settled { rewritten: true, unit: Unit::None });
        }
        match (position.and_then(|position| self.conversions.get(position)), &self.unit) {
            (None, Some(target)) if self.semantics != Semantics::Format1 => {
                return Err(self.describe_unit_error(value, unit, target, notation));
            }
            (None | Some(Ok(Conversion::Same)), _) | (_, None) => {
                self.write_typed(value, !unit.is_empty(), notation, out)?
            }
            (Some(conversion), Some(target)) => {
                let number = self.parse_number(value, true, notation)?;
                let converted = conversion.and_then(|conversion| conversion.apply(number));
                let converted = converted.map_err(|cause| {
                    let code = match (cause, self.semantics) {
                        (Unconvertible::NoFactor, Semantics::Current) => Code::UnknownUnit,
                        _ => Code::InvalidValue,
                    };
                    let problem =
                        format_args!("cannot be converted from {unit} to {target}: {cause}");
                    InvalidValue::with_code(code, value, problem)
                })?;
                if !self.is_representable(converted) {
                    let problem = format_args!("{unit} is not a whole number of {target}");
                    return Err(InvalidValue::new(value, problem));
                }
                write_number(converted, out);
            }
        }
        Ok(Settled { rewritten: true, unit: settled_unit })
    }

    /// The error for a value that has no unit, or an unknown one, where `target` is required.
    #[cold]
    fn describe_unit_error(
        &self,
        value: &str,
        unit: &str,
        target: &str,
        notation: &Notation<'_>,
    ) -> InvalidValue {
        if let Err(error) = self.parse_number(value, true, notation) {
            return error.into();
        }
        let id = &self.id;
        if unit.is_empty() {
            let problem = format_args!(
                "has no unit and `{id}` is in {target}, so the value was left out; set `uom` or `uom_column`"
            );
            return InvalidValue::with_code(Code::MissingUnit, value, problem);
        }
        let problem = format_args!(
            "is not a unit of `{id}` and cannot be converted to {target}, so the value was left out; \
             add it to the measure, or to a unit's `aliases`"
        );
        InvalidValue::with_code(Code::UnknownUnit, unit, problem)
    }

    #[inline]
    fn parse_number(
        &self,
        value: &str,
        has_unit: bool,
        notation: &Notation<'_>,
    ) -> Result<Decimal, ValueError> {
        if self.semantics == Semantics::Format1 {
            return read_number(value, notation.decimal_separator);
        }
        notation.parse_number(value, self.value_type, has_unit)
    }

    #[inline]
    fn is_representable(&self, number: Decimal) -> bool {
        self.value_type != ValueType::Integer || number.is_integer()
    }

    /// Appends a value in the one form in which its type is published.
    pub(crate) fn write_typed(
        &self,
        value: &str,
        has_unit: bool,
        notation: &Notation<'_>,
        out: &mut String,
    ) -> Result<(), InvalidValue> {
        match self.value_type {
            ValueType::Text => out.push_str(value),
            ValueType::Boolean => out.push_str(if read_boolean(value)? { "true" } else { "false" }),
            ValueType::Number | ValueType::Integer => {
                let number = self.parse_number(value, has_unit, notation)?;
                if !self.is_representable(number) {
                    return Err(InvalidValue::new(value, "is not a whole number"));
                }
                write_number(number, out);
            }
            ValueType::Date | ValueType::DateTime => {
                let moment = notation.parse_date(value)?;
                let date = moment.date().ok_or_else(|| InvalidValue::new(value, "has no date"))?;
                match moment {
                    _ if self.value_type == ValueType::Date => Moment::Date(date).write(out),
                    Moment::Date(_) => Moment::DateTime(moment.datetime()).write(out),
                    _ => moment.write(out),
                }
            }
        }
        Ok(())
    }
}
