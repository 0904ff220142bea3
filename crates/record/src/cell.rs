//! One cell of a row, borrowed or owned.

use std::borrow::Cow;
use std::fmt::{self, NumBuffer};

use serde::{Deserialize, Serialize, Serializer};

use crate::CellKind;

/// A borrowed cell. An empty cell is `Text("")`, which differs from an absent one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Cell<'a> {
    /// The row has no such cell: it was short, or lacked the key.
    #[default]
    Absent,
    /// A single value, as text. [`Row::kind`](crate::Row::kind) says how the source typed it.
    Text(&'a str),
    /// Several values.
    List(List<'a>),
}

impl<'a> Cell<'a> {
    /// Whether the cell is absent or empty.
    #[inline]
    pub fn is_unset(self) -> bool {
        matches!(self, Cell::Absent | Cell::Text("") | Cell::List(List("")))
    }

    /// The cell's values: none, one or several.
    pub fn values(self) -> impl Iterator<Item = &'a str> + Clone {
        let (single, list) = match self {
            Cell::Absent => (None, List("")),
            Cell::Text(text) => (Some(text), List("")),
            Cell::List(list) => (None, list),
        };
        single.into_iter().chain(list)
    }

    /// The cell's values, each with its kind. `kind` is that of a single value.
    pub fn typed_values(self, kind: CellKind) -> impl Iterator<Item = (&'a str, CellKind)> + Clone {
        let (single, list) = match self {
            Cell::Absent => (None, List("")),
            Cell::Text(text) => (Some((text, kind)), List("")),
            Cell::List(list) => (None, list),
        };
        single.into_iter().chain(list.typed_values())
    }

    /// The cell's first value.
    #[inline]
    pub fn first(self) -> Option<&'a str> {
        match self {
            Cell::Absent => None,
            Cell::Text(text) => Some(text),
            Cell::List(mut list) => list.next(),
        }
    }

    /// The cell as a table shows it: several values are joined by `;`, and absence is empty.
    #[inline]
    pub fn joined(self) -> Cow<'a, str> {
        match self {
            Cell::Absent => Cow::Borrowed(""),
            Cell::Text(text) => Cow::Borrowed(text),
            Cell::List(list) => Cow::Owned(list.joined()),
        }
    }

    /// An owned copy, or `None` for an absent cell.
    pub fn to_value(self) -> Option<Value> {
        match self {
            Cell::Absent => None,
            Cell::Text(text) => Some(Value::Text(text.to_owned())),
            Cell::List(list) => Some(Value::List(list.map(str::to_owned).collect())),
        }
    }
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Cell::Text(text)
    }
}

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Cell::Absent => serializer.serialize_none(),
            Cell::Text(text) => serializer.serialize_str(text),
            Cell::List(list) => serializer.collect_seq(list),
        }
    }
}

/// Several values packed into one text, each as `LENGTH:VALUE`, so that a list is stored and
/// borrowed like any other cell. Another character than `:` gives a value another [`CellKind`]. It
/// iterates over the values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct List<'a>(&'a str);

impl<'a> List<'a> {
    /// Views text that [`List::pack`] wrote.
    #[inline]
    pub fn from_packed(packed: &'a str) -> Self {
        List(packed)
    }

    /// The packed text.
    #[inline]
    pub fn packed(self) -> &'a str {
        self.0
    }

    fn joined(self) -> String {
        let mut joined = String::with_capacity(self.0.len());
        for value in self {
            joined.push_str(value);
            joined.push(';');
        }
        joined.pop();
        joined
    }

    /// Appends one value of the kind `Text` to a packed list.
    #[inline]
    pub fn pack(packed: &mut String, value: &str) {
        List::pack_typed(packed, value, CellKind::Text);
    }

    /// Appends one value of any kind to a packed list.
    #[inline]
    pub fn pack_typed(packed: &mut String, value: &str, kind: CellKind) {
        packed.push_str(value.len().format_into(&mut NumBuffer::new()));
        packed.push(kind.list_tag());
        packed.push_str(value);
    }

    /// The values, each with its kind.
    pub fn typed_values(mut self) -> impl Iterator<Item = (&'a str, CellKind)> + Clone {
        std::iter::from_fn(move || {
            let (value, tag) = self.pop_front()?;
            Some((value, CellKind::from_list_tag(tag)?))
        })
    }

    /// Removes the first value, and returns it with its kind's tag.
    #[inline]
    fn pop_front(&mut self) -> Option<(&'a str, u8)> {
        let mut length = 0_usize;
        let mut bytes = self.0.bytes();
        let tag = loop {
            match bytes.next()? {
                digit @ b'0'..=b'9' => {
                    length = length.checked_mul(10)?.checked_add(usize::from(digit - b'0'))?;
                }
                tag => break tag,
            }
        };
        let (value, rest) = self.0.get(self.0.len() - bytes.len()..)?.split_at_checked(length)?;
        self.0 = rest;
        Some((value, tag))
    }
}

impl<'a> Iterator for List<'a> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        self.pop_front().map(|(value, _)| value)
    }
}

/// An owned cell that is present. Values are always text, so no digit is lost.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    /// One value, which may be blank.
    Text(String),
    /// Several values.
    List(Vec<String>),
}

impl Value {
    /// The text of a single value.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Value::Text(text) => Some(text),
            Value::List(_) => None,
        }
    }

    /// All the values.
    pub fn values(&self) -> &[String] {
        match self {
            Value::Text(text) => std::slice::from_ref(text),
            Value::List(values) => values,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.values().join(";"))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Value::Text(text.to_owned())
    }
}
