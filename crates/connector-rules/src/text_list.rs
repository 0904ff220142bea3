//! A list of texts, as an array or as one text with separators.

use regather_record::settings::{Setting, toml};
use regather_record::{Mistakes, Place};
use serde::{Deserialize, Serialize};

/// A list in a setting. Text converts into [`TextList::Joined`], and an iterator collects into
/// [`TextList::Items`].
///
/// ```
/// use regather_connector_rules::{Field, TextList};
///
/// let joined = Field::column("Active").enum_list("0;No;1;Yes");
/// let items = Field::column("State").enum_list(TextList::from_iter(["H", "Held; see note"]));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum TextList {
    /// The items with the setting's separator between them.
    Joined(String),
    /// Items that may contain the separator.
    Items(Vec<String>),
}

impl TextList {
    pub(crate) fn split_items(&self, separator: char) -> Vec<&str> {
        match self {
            TextList::Joined(text) => text.split(separator).collect(),
            TextList::Items(items) => items.iter().map(String::as_str).collect(),
        }
    }
}

impl<T: Into<String>> From<T> for TextList {
    fn from(text: T) -> TextList {
        TextList::Joined(text.into())
    }
}

impl<T: Into<String>> FromIterator<T> for TextList {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> TextList {
        TextList::Items(items.into_iter().map(Into::into).collect())
    }
}

impl Setting for TextList {
    fn read(value: &toml::Value, path: &Place, errors: &mut Mistakes) -> Option<TextList> {
        if value.is_array() {
            Vec::read(value, path, errors).map(TextList::Items)
        } else {
            String::read(value, path, errors).map(TextList::Joined)
        }
    }

    fn schema() -> serde_json::Value {
        Vec::<String>::schema()
    }
}
