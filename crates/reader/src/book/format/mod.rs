//! What a cell's number format means for its text and kind.

mod columns;
mod mask;
mod section;

use std::sync::Arc;

use hashbrown::HashMap;
use regather_record::CellKind;

pub(super) use self::columns::ColumnFormats;
use self::mask::Mask;
use self::section::Section;
use super::value::{self, Epoch};

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Format {
    #[default]
    Number,
    Percentage,
    Date,
    Duration,
    /// A whole number is padded with zeros, and reads as displayed.
    ZeroPadded(Arc<Mask>),
    /// The first section whose condition holds for the value applies.
    Conditional(Arc<[Section]>),
}

impl Format {
    /// Parses a format code such as `#,##0.0 "m"`, `[$-409]d-mmm` or `"P-"0000;;`.
    pub(super) fn parse(code: &str) -> Format {
        let sections = section::parse_sections(code);
        match sections.first() {
            None => Format::Number,
            Some(first) if sections.iter().all(|section| section.format == first.format) => {
                first.format.clone()
            }
            Some(_) => Format::Conditional(sections.into()),
        }
    }

    /// The format of each cell style, given its format ID and the workbook's custom formats.
    pub(super) fn resolve_ids(format_ids: &[u32], custom: &HashMap<u32, Format>) -> Vec<Format> {
        let resolve = |id: &u32| match (custom.get(id), id) {
            (Some(format), _) => format.clone(),
            (None, 9 | 10 | 67 | 68) => Format::Percentage,
            (None, 46 | 79) => Format::Duration,
            (None, 14..=22 | 27..=36 | 45 | 47 | 50..=58 | 71..=81) => Format::Date,
            (None, _) => Format::Number,
        };
        format_ids.iter().map(resolve).collect()
    }

    /// Writes `number` to `out`, which is empty.
    #[inline]
    pub(super) fn write_number(&self, out: &mut String, number: f64, epoch: Epoch) -> CellKind {
        match self.select_section(number) {
            Format::Date => value::write_serial_date(out, number, epoch),
            Format::Duration => value::write_serial_duration(out, number),
            format => match value::write_number(out, number) {
                CellKind::Number => format.apply_to_decimal(out),
                kind => kind,
            },
        }
    }

    /// Writes a number that the file stores as text to `out`, which is empty. An integer keeps
    /// digits that an `f64` would round. Returns `None` if `stored` is not a finite number.
    #[inline]
    pub(super) fn write_stored_number(
        &self,
        out: &mut String,
        stored: &str,
        epoch: Epoch,
    ) -> Option<CellKind> {
        let parse = || stored.parse().ok().filter(|number: &f64| number.is_finite());
        if !is_canonical_integer(stored) {
            return Some(self.write_number(out, parse()?, epoch));
        }
        let format = match self {
            Format::Conditional(_) => self.select_section(parse()?),
            format => format,
        };
        if matches!(format, Format::Date | Format::Duration) {
            return Some(format.write_number(out, parse()?, epoch));
        }
        out.push_str(stored);
        Some(format.apply_to_decimal(out))
    }

    /// Writes an ISO 8601 date, time or duration as its serial number would be written.
    pub(super) fn write_iso(&self, out: &mut String, stored: &str) -> CellKind {
        match value::parse_serial(stored) {
            Some(days) if *self.select_section(days) == Format::Duration => {
                value::write_serial_duration(out, days)
            }
            // A time without a date is stored with the day before serial 1.
            Some(days @ 0.0..1.0) => value::write_serial_date(out, days, Epoch::Of1900),
            _ => value::write_iso(out, stored),
        }
    }

    #[inline]
    fn select_section(&self, number: f64) -> &Format {
        let Format::Conditional(sections) = self else { return self };
        let section = sections.iter().find(|section| section.condition.matches(number));
        section.map_or(&Format::Number, |section| &section.format)
    }

    /// Rewrites the decimal number in `text` if the format pads it, and returns the cell's kind.
    #[inline]
    fn apply_to_decimal(&self, text: &mut String) -> CellKind {
        match self {
            Format::Percentage => CellKind::Percentage,
            Format::ZeroPadded(mask) if !text.contains('.') => {
                mask.apply(text);
                CellKind::Text
            }
            _ => CellKind::Number,
        }
    }
}

/// Whether `text` is an integer without a plus sign or a leading zero.
#[inline]
fn is_canonical_integer(text: &str) -> bool {
    match text.as_bytes() {
        [b'-', b'1'..=b'9', rest @ ..] | [b'1'..=b'9', rest @ ..] => {
            rest.iter().all(u8::is_ascii_digit)
        }
        _ => false,
    }
}
