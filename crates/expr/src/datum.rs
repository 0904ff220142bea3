//! Values as the machine holds them.

use std::borrow::Cow;

use bumpalo::Bump;
use regather_record::pattern::{Moment, as_number, read_number, read_short, write_number};
use regather_record::text::excerpt;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use crate::Value;
use crate::context::push_text;
use crate::error::{EvalError, Evaluated};
use crate::operators::Small;
use crate::program::Pattern;

/// A value that owns nothing, so that it is copied freely and never dropped. Its text and items
/// lie in the row, the program or the evaluation's arena.
///
/// Copying one whole just after its words were stored stalls the processor, so the hot paths take
/// it by reference and write results in place, and the tag is a word of its own.
#[derive(Clone, Copy, Debug)]
#[repr(u64)]
pub(crate) enum Datum<'s> {
    Null,
    Bool(bool),
    Number(Decimal),
    /// A number too, in the form that arithmetic is quickest on.
    Small(Small),
    Text(&'s str),
    Date(&'s Moment),
    List(&'s [Datum<'s>]),
    /// A compiled pattern. Where none is wanted it stands for its text.
    Pattern(&'s Pattern),
}

#[inline]
pub(crate) fn is_true_text(text: &str) -> bool {
    !text.is_empty() && !text.eq_ignore_ascii_case("false")
}

#[expect(clippy::wrong_self_convention, reason = "copies are costly here")]
impl<'s> Datum<'s> {
    pub(crate) fn of(value: &'s Value<'_>, arena: &'s Bump) -> Datum<'s> {
        match value {
            Value::Null => Datum::Null,
            Value::Bool(flag) => Datum::Bool(*flag),
            Value::Number(number) => Datum::Number(*number),
            Value::Text(text) => Datum::Text(text),
            Value::Date(moment) => Datum::Date(moment),
            Value::List(values) => Datum::List(
                arena.alloc_slice_fill_iter(values.iter().map(|value| Datum::of(value, arena))),
            ),
        }
    }

    #[inline(always)]
    pub(crate) fn to_value(&self) -> Value<'s> {
        match *self {
            Datum::Null => Value::Null,
            Datum::Bool(flag) => Value::Bool(flag),
            Datum::Number(number) => Value::Number(number.normalize()),
            Datum::Small(small) => Value::Number(small.normalized()),
            Datum::Text(text) => Value::Text(Cow::Borrowed(text)),
            Datum::Date(moment) => Value::Date(*moment),
            Datum::List(items) => Value::List(to_values(items)),
            Datum::Pattern(pattern) => Value::Text(Cow::Borrowed(pattern.as_str())),
        }
    }

    #[inline]
    pub(crate) fn is_unset(&self) -> bool {
        matches!(self, Datum::Null | Datum::Text("") | Datum::List([]))
    }

    #[inline]
    pub(crate) fn is_true(&self) -> bool {
        match *self {
            Datum::Bool(flag) => flag,
            Datum::Number(number) => !number.is_zero(),
            Datum::Small(small) => small.mantissa != 0,
            Datum::Text(text) => is_true_text(text),
            _ => !self.is_unset(),
        }
    }

    /// The number that it is or reads as.
    #[inline]
    pub(crate) fn as_number(&self) -> Option<Decimal> {
        match *self {
            Datum::Number(number) => Some(number),
            Datum::Small(small) => Some(small.to_decimal()),
            Datum::Text(text) => as_number(text),
            _ => None,
        }
    }

    /// The same, if the number is small and plainly written.
    #[inline(always)]
    pub(crate) fn as_small(&self) -> Option<Small> {
        match *self {
            Datum::Small(small) => Some(small),
            Datum::Number(number) => Small::of(number),
            Datum::Text(text) => {
                read_short(text).map(|(mantissa, scale)| Small { mantissa, scale })
            }
            _ => None,
        }
    }

    /// Its number, or `None` if it is unset.
    #[inline]
    pub(crate) fn number(&self) -> Evaluated<Option<Decimal>> {
        match self.as_number() {
            None if !self.is_unset() => self.number_of_text().map(Some),
            number => Ok(number),
        }
    }

    /// A list of one number reads as that number; anything else here is an error.
    #[cold]
    fn number_of_text(&self) -> Evaluated<Decimal> {
        let text = self.to_text();
        read_number(&text, None).map_err(|error| {
            if !text.contains(',') {
                return error.into();
            }
            // No setting reaches an expression, so the reader's advice would mislead.
            EvalError::new(format_args!(
                "`{}` is not a number, or its comma is ambiguous",
                excerpt(&text)
            ))
        })
    }

    /// Its whole number, or `None` if it is unset. One too large to hold is as large as can be.
    #[inline(always)]
    pub(crate) fn whole(&self) -> Evaluated<Option<i64>> {
        match *self {
            Datum::Small(Small { mantissa, scale: 0 }) => Ok(Some(mantissa)),
            _ => self.whole_of_any(),
        }
    }

    fn whole_of_any(&self) -> Evaluated<Option<i64>> {
        let Some(number) = self.number()? else { return Ok(None) };
        if !number.is_integer() {
            return Err(EvalError::new(format_args!("{} is not a whole number", self.quoted())));
        }
        let extreme = if number.is_sign_negative() { i64::MIN } else { i64::MAX };
        Ok(Some(number.to_i64().unwrap_or(extreme)))
    }

    /// Appends its text.
    #[inline]
    pub(crate) fn write(&self, out: &mut String) {
        match *self {
            Datum::Text(text) => push_text(out, text),
            _ => self.write_any(out),
        }
    }

    fn write_any(&self, out: &mut String) {
        match *self {
            Datum::Null => {}
            Datum::Bool(flag) => out.push_str(if flag { "true" } else { "false" }),
            Datum::Number(number) => write_number(number, out),
            Datum::Small(small) => write_number(small.to_decimal(), out),
            Datum::Text(text) => out.push_str(text),
            Datum::Date(moment) => moment.write(out),
            Datum::Pattern(pattern) => out.push_str(pattern.as_str()),
            Datum::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    out.extend((index > 0).then_some(';'));
                    item.write(out);
                }
            }
        }
    }

    /// Its text, for the uncommon paths that may allocate.
    #[inline]
    pub(crate) fn to_text(&self) -> Cow<'s, str> {
        if let Datum::Text(text) = *self {
            return Cow::Borrowed(text);
        }
        let mut text = String::new();
        self.write_any(&mut text);
        Cow::Owned(text)
    }

    /// Its text as a message quotes it.
    pub(crate) fn quoted(&self) -> String {
        format!("`{}`", excerpt(&self.to_text()))
    }

    /// The bytes that it takes beyond itself.
    #[inline]
    pub(crate) fn weight(&self) -> usize {
        match *self {
            Datum::Text(text) => text.len(),
            Datum::List(items) => weight(items),
            _ => 0,
        }
    }
}

fn to_values<'s>(items: &[Datum<'s>]) -> Vec<Value<'s>> {
    items.iter().map(|item| item.to_value()).collect()
}

/// The bytes that a list of these takes.
pub(crate) fn weight(items: &[Datum<'_>]) -> usize {
    size_of_val(items) + items.iter().map(|item| item.weight()).sum::<usize>()
}

impl From<usize> for Datum<'_> {
    fn from(count: usize) -> Self {
        Datum::Number(count.into())
    }
}
