//! Parsing a typed cell under a party's `decimal_separator` and `date_format`.

use rust_decimal::Decimal;

use super::{
    DateFormat, DecimalSeparator, Moment, QuantityContext, ValueError, numbers, parse_quantity,
    read_date, write_number,
};
use crate::{CellKind, ValueType};

/// How a party writes typed values.
#[derive(Clone, Copy, Debug)]
pub struct Notation<'a> {
    /// How the source typed the value. The other fields apply to text, and `date_format` to numbers.
    pub kind: CellKind,
    /// Its dates, if they could be mistaken.
    pub date_format: Option<&'a DateFormat>,
    /// Its decimal mark, if that could be mistaken.
    pub decimal_separator: Option<DecimalSeparator>,
    /// The year by which a two-digit year is placed.
    pub current_year: i16,
}

impl Notation<'_> {
    /// The notation of a party that writes nothing ambiguous.
    pub fn new(current_year: i16) -> Self {
        Notation { kind: CellKind::Text, date_format: None, decimal_separator: None, current_year }
    }

    #[inline]
    fn get_separator(&self) -> Option<DecimalSeparator> {
        if self.kind.is_numeric() { None } else { self.decimal_separator }
    }

    /// Parses a number. Text such as `1.250` is ambiguous where `value_type` is an integer.
    ///
    /// # Errors
    /// If `text` is not a number, or has more than one reading.
    #[inline]
    pub fn parse_number(
        &self,
        text: &str,
        value_type: ValueType,
        has_unit: bool,
    ) -> Result<Decimal, ValueError> {
        let context = QuantityContext {
            separator: self.get_separator(),
            has_unit,
            point_may_separate_thousands: match self.kind {
                CellKind::Text => value_type == ValueType::Integer,
                kind => kind == CellKind::AmbiguousNumber,
            },
        };
        parse_quantity(text, context)
    }

    /// Appends a number without a unit as [`write_number`] does, however many digits it has.
    ///
    /// # Errors
    /// As for [`Notation::parse_number`]. Nothing is then appended.
    #[inline]
    pub fn append_number(
        &self,
        text: &str,
        value_type: ValueType,
        out: &mut String,
    ) -> Result<(), ValueError> {
        match self.parse_number(text, value_type, false) {
            Ok(number) => write_number(number, out),
            Err(_) if numbers::append_long_number(text, self.get_separator(), out) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Parses a date, a time or both.
    ///
    /// # Errors
    /// If `text` is none of these, or has more than one reading.
    #[inline]
    pub fn parse_date(&self, text: &str) -> Result<Moment, ValueError> {
        let format = if self.kind == CellKind::Temporal { None } else { self.date_format };
        read_date(text, format, self.current_year)
    }
}
