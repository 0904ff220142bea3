//! The names of a table's columns.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use crate::text;

/// Column names in order, found by name ignoring case and runs of white space.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<String>", into = "Vec<String>")]
pub struct Columns {
    names: Vec<String>,
    positions: HashMap<String, usize>,
}

impl Columns {
    /// The names, in order.
    #[inline]
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// How many columns there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// Whether there are no columns.
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// The position of the first column with this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(&text::name_key(name)).copied()
    }

    /// Adds a column and gives its position. The caller keeps names distinct.
    pub fn push(&mut self, name: impl Into<String>) -> usize {
        let (name, position) = (name.into(), self.names.len());
        self.positions.entry(text::name_key(&name)).or_insert(position);
        self.names.push(name);
        position
    }

    /// The name most like `name`, for a suggestion.
    pub fn nearest(&self, name: &str) -> Option<&str> {
        text::nearest(name, self.names.iter().map(String::as_str))
    }
}

impl PartialEq for Columns {
    fn eq(&self, other: &Self) -> bool {
        self.names == other.names
    }
}

impl Eq for Columns {}

impl<S: Into<String>> FromIterator<S> for Columns {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let mut columns = Columns::default();
        for name in names {
            columns.push(name);
        }
        columns
    }
}

impl From<Vec<String>> for Columns {
    fn from(names: Vec<String>) -> Self {
        names.into_iter().collect()
    }
}

impl From<Columns> for Vec<String> {
    fn from(columns: Columns) -> Self {
        columns.names
    }
}
