//! A cell as an xlsx stores it, and the text that it reads as.

use regather_record::CellKind;
use regather_record::text::excerpt;

use super::strings::{Strings, read_runs, unescape};
use crate::ReadError;
use crate::book::damaged;
use crate::book::format::Format;
use crate::book::markup::Markup;
use crate::book::value::{Epoch, decode_boolean};

/// What the cells of every sheet refer to.
pub(super) struct Shared {
    pub(super) strings: Strings,
    pub(super) formats: Vec<Format>,
    pub(super) epoch: Epoch,
}

/// What a cell's value is.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    #[default]
    Number,
    StringIndex,
    Boolean,
    IsoDate,
    Error,
    /// Text with its escapes still in it, as a formula's result has.
    Escaped,
    Inline,
    /// A formula without a cached result.
    Uncomputed,
}

#[derive(Default)]
pub(super) struct Stored {
    /// Its row from 1 and its column from 0, unless it just follows the cell before.
    pub(super) place: Option<(u64, usize)>,
    style: usize,
    pub(super) kind: Kind,
    pub(super) value: String,
}

impl Stored {
    #[inline]
    pub(super) fn clear(&mut self) {
        (self.place, self.style, self.kind) = Default::default();
        self.value.clear();
    }

    /// Takes an attribute whose name is one letter. `None` if its value is impossible.
    #[inline]
    pub(super) fn set(&mut self, name: u8, value: &[u8]) -> Option<()> {
        match name {
            b'r' if value.is_empty() => {}
            b'r' => self.place = Some(place(value)?),
            b's' => self.style = whole_number(value).unwrap_or(0),
            b't' => {
                self.kind = match value {
                    b"s" => Kind::StringIndex,
                    b"n" | b"" => Kind::Number,
                    b"b" => Kind::Boolean,
                    b"d" => Kind::IsoDate,
                    b"e" => Kind::Error,
                    _ => Kind::Escaped,
                }
            }
            _ => {}
        }
        Some(())
    }

    /// Reads the `c` element that was opened last.
    pub(super) fn read(&mut self, markup: &mut Markup) -> Result<(), ReadError> {
        self.clear();
        let mut outcome = Ok(());
        markup.attributes(|name, value| {
            if let [name] = name.as_bytes()
                && self.set(*name, value.as_bytes()).is_none()
            {
                outcome = Err(no_place(value));
            }
        })?;
        let depth = markup.depth();
        let mut has_formula = false;
        let mut has_value_element = false;
        while markup.next_within(depth)? {
            match markup.name() {
                "v" if self.kind != Kind::Inline => {
                    has_value_element = true;
                    self.value.clear();
                    markup.all_text(&mut self.value)?;
                }
                "is" => {
                    self.kind = Kind::Inline;
                    self.value.clear();
                    read_runs(markup, &mut self.value)?;
                }
                name => {
                    has_formula |= name == "f";
                    markup.skip()?;
                }
            }
        }
        // Only a string result can be empty.
        let has_result = match self.kind {
            Kind::Inline => true,
            Kind::Escaped => has_value_element,
            _ => !self.value.trim_ascii().is_empty(),
        };
        if has_formula && !has_result {
            self.kind = Kind::Uncomputed;
        }
        outcome
    }

    /// Returns the cell's text and kind. A value that is not of its declared type stays as text.
    #[inline]
    pub(super) fn decode<'a>(
        &'a self,
        shared: &'a Shared,
        out: &'a mut String,
    ) -> Result<(&'a str, CellKind), ReadError> {
        let value = self.value.trim_ascii();
        let get_format = || shared.formats.get(self.style).unwrap_or(&Format::Number);
        out.clear();
        Ok(match self.kind {
            Kind::Inline => (&self.value, CellKind::Text),
            Kind::Escaped => {
                unescape(&self.value, out);
                (out, CellKind::Text)
            }
            Kind::Uncomputed => ("", CellKind::Error),
            _ if value.is_empty() => ("", CellKind::Text),
            Kind::StringIndex => {
                let text = whole_number(value.as_bytes()).and_then(|at| shared.strings.get(at));
                (text.ok_or_else(|| damaged("a cell's shared string is missing"))?, CellKind::Text)
            }
            Kind::Number => match get_format().write_stored_number(out, value, shared.epoch) {
                Some(kind) => (out, kind),
                None => (&self.value, CellKind::Text),
            },
            Kind::Boolean => decode_boolean(value),
            Kind::IsoDate => {
                let kind = get_format().write_iso(out, value);
                (out, kind)
            }
            Kind::Error => (value, CellKind::Error),
        })
    }
}

/// The row from 1 and the column from 0 of a reference such as `B12`.
#[inline]
pub(super) fn place(reference: &[u8]) -> Option<(u64, usize)> {
    let (letters, digits) = reference.split_at(reference.iter().position(u8::is_ascii_digit)?);
    let column = letters.iter().try_fold(0_usize, |column, letter| {
        let value = usize::from(letter.to_ascii_uppercase().checked_sub(b'A')?);
        column.checked_mul(26)?.checked_add(value + 1).filter(|_| value < 26)
    })?;
    Some((row_number(digits)?, column.checked_sub(1)?))
}

#[inline]
pub(super) fn row_number(digits: &[u8]) -> Option<u64> {
    whole_number(digits).filter(|number| *number > 0).map(|number| number as u64)
}

pub(super) fn no_place(reference: &str) -> ReadError {
    damaged(format_args!("`{}` is no place in a sheet", excerpt(reference)))
}

/// Nine digits hold any row, style or string's index, and cannot overflow.
#[inline]
fn whole_number(digits: &[u8]) -> Option<usize> {
    (1..=9).contains(&digits.len()).then_some(digits)?.iter().try_fold(0, |number, digit| {
        digit.is_ascii_digit().then(|| number * 10 + usize::from(digit - b'0'))
    })
}
