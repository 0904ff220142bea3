//! The values that templates give to their callers.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use bumpalo::Bump;
use regather_record::Cell;
use regather_record::pattern::{Moment, write_number};
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::{Serialize, Serializer};

use crate::datum::{Datum, is_true_text};
use crate::operators;

/// The value of an expression. It displays as its text: null is empty, and a list's values are
/// joined by `;`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Value<'a> {
    /// No value.
    #[default]
    Null,
    /// True or false.
    Bool(bool),
    /// An exact decimal.
    Number(Decimal),
    /// Text, borrowed where it is part of the row or of the template.
    Text(Cow<'a, str>),
    /// What `now` and the date functions give. It shows as ISO text.
    Date(Moment),
    /// Several values.
    List(Vec<Value<'a>>),
}

impl<'a> Value<'a> {
    /// Whether it passes as a condition: all but `false`, unset, zero and the text `false` do.
    #[inline]
    pub fn is_true(&self) -> bool {
        match self {
            Value::Bool(flag) => *flag,
            Value::Number(number) => !number.is_zero(),
            Value::Text(text) => is_true_text(text),
            other => !other.is_unset(),
        }
    }

    /// Whether it is null, empty text or an empty list.
    #[inline]
    pub fn is_unset(&self) -> bool {
        match self {
            Value::Null => true,
            Value::Text(text) => text.is_empty(),
            Value::List(values) => values.is_empty(),
            _ => false,
        }
    }

    /// The text of a value that is text.
    #[inline]
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The text that it displays as.
    #[inline]
    pub fn into_text(self) -> Cow<'a, str> {
        match self {
            Value::Null => Cow::Borrowed(""),
            Value::Text(text) => text,
            other => Cow::Owned(other.to_string()),
        }
    }

    /// The same value, borrowing nothing.
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Value::Null => Value::Null,
            Value::Bool(flag) => Value::Bool(flag),
            Value::Number(number) => Value::Number(number),
            Value::Text(text) => Value::Text(Cow::Owned(text.into_owned())),
            Value::Date(moment) => Value::Date(moment),
            Value::List(values) => Value::List(values.into_iter().map(Value::into_owned).collect()),
        }
    }

    /// The order of `sort`, which is total: unset values, then whatever reads as a number, then
    /// dates and ISO text, then other text ignoring case, then lists.
    pub fn order(left: &Value<'_>, right: &Value<'_>) -> Ordering {
        let arena = Bump::new();
        operators::order(Datum::of(left, &arena), Datum::of(right, &arena))
    }

    /// The value as it would be written in an expression.
    ///
    /// ```
    /// use regather_expr::Value;
    ///
    /// assert_eq!(Value::from(vec![Value::from("it's"), Value::Null]).to_literal(), "['it''s', null]");
    /// ```
    pub fn to_literal(&self) -> String {
        match self {
            Value::Null => "null".to_owned(),
            Value::Bool(_) | Value::Number(_) => self.to_string(),
            Value::Text(_) | Value::Date(_) => {
                format!("'{}'", self.to_string().replace('\'', "''"))
            }
            Value::List(values) => {
                format!("[{}]", values.iter().map(Value::to_literal).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Value::Text(text) = self {
            return formatter.pad(text);
        }
        let mut text = String::new();
        Datum::of(self, &Bump::new()).write(&mut text);
        formatter.pad(&text)
    }
}

/// A number that neither a 64-bit integer nor a float would show exactly is serialized as text.
impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Value::Null => serializer.serialize_none(),
            Value::Bool(flag) => serializer.serialize_bool(*flag),
            Value::Text(text) => serializer.serialize_str(text),
            Value::Date(moment) => moment.serialize(serializer),
            Value::List(values) => serializer.collect_seq(values),
            Value::Number(number) => {
                let mut digits = String::new();
                write_number(*number, &mut digits);
                if let Some(whole) = number.to_i64().filter(|_| number.is_integer()) {
                    return serializer.serialize_i64(whole);
                }
                match digits.parse::<f64>() {
                    Ok(float) if float.to_string() == digits => serializer.serialize_f64(float),
                    _ => serializer.serialize_str(&digits),
                }
            }
        }
    }
}

impl<'a> From<Cell<'a>> for Value<'a> {
    #[inline]
    fn from(cell: Cell<'a>) -> Self {
        match cell {
            Cell::Absent => Value::Null,
            Cell::Text(text) => text.into(),
            Cell::List(list) => Value::List(list.map(Value::from).collect()),
        }
    }
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Value::Null, Into::into)
    }
}

impl<'a, T: Into<Value<'a>>> From<Vec<T>> for Value<'a> {
    fn from(values: Vec<T>) -> Self {
        Value::List(values.into_iter().map(Into::into).collect())
    }
}

macro_rules! conversions {
    ($($variant:ident: $($type:ty),*;)*) => {$($(
        impl<'a> From<$type> for Value<'a> {
            #[inline]
            fn from(value: $type) -> Self {
                Value::$variant(value.into())
            }
        }
    )*)*};
}

conversions! {
    Bool: bool;
    Number: Decimal, i32, i64, u64, usize;
    Text: &'a str, String, Cow<'a, str>;
    Date: Moment;
}
