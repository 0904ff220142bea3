//! The plain types that settings have.

use std::iter::Map;
use std::path::PathBuf;
use std::slice;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Setting, expect};
use crate::{Mistakes, Place};

impl Setting for String {
    /// A number, flag or date stands for its text, as `--set sheet=2` and `uom = 1` need.
    fn read(value: &toml::Value, place: &Place, mistakes: &mut Mistakes) -> Option<Self> {
        let text = match value {
            toml::Value::String(text) => Some(text.clone()),
            toml::Value::Datetime(time) => Some(time.to_string()),
            toml::Value::Array(_) | toml::Value::Table(_) => None,
            scalar => Some(scalar.to_string()),
        };
        expect(text, "text", value, place, mistakes)
    }

    fn schema() -> serde_json::Value {
        json!({ "type": ["string", "number", "boolean"] })
    }
}

impl Setting for PathBuf {
    fn read(value: &toml::Value, place: &Place, mistakes: &mut Mistakes) -> Option<Self> {
        String::read(value, place, mistakes).map(PathBuf::from)
    }

    fn schema() -> serde_json::Value {
        json!({ "type": "string" })
    }
}

impl Setting for bool {
    fn read(value: &toml::Value, place: &Place, mistakes: &mut Mistakes) -> Option<Self> {
        let flag = match value.as_str().map(|text| text.trim().to_ascii_lowercase()).as_deref() {
            Some("true" | "y" | "yes" | "on") => Some(true),
            Some("false" | "n" | "no" | "off") => Some(false),
            _ => value.as_bool(),
        };
        expect(flag, "true or false", value, place, mistakes)
    }

    fn schema() -> serde_json::Value {
        json!({ "type": ["boolean", "string"] })
    }
}

macro_rules! numbers {
    ($($type:ty: $wanted:literal, $schema:literal;)*) => {$(
        impl Setting for $type {
            fn read(value: &toml::Value, place: &Place, mistakes: &mut Mistakes) -> Option<Self> {
                let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                expect(text.trim().parse().ok(), $wanted, value, place, mistakes)
            }

            fn schema() -> serde_json::Value {
                json!({ "type": [$schema, "string"] })
            }
        }
    )*};
}

numbers! {
    u32: "a whole number from 0 to 4294967295", "integer";
    u64: "a whole number from 0", "integer";
    usize: "a whole number from 0", "integer";
    i64: "a whole number", "integer";
    f64: "a number", "number";
}

/// Any TOML, for a setting whose shape depends on another.
impl Setting for toml::Value {
    fn read(value: &toml::Value, _: &Place, _: &mut Mistakes) -> Option<Self> {
        Some(value.clone())
    }

    fn schema() -> serde_json::Value {
        json!({})
    }
}

/// A list. One value alone is a list of one.
impl<T: Setting> Setting for Vec<T> {
    fn read(value: &toml::Value, place: &Place, mistakes: &mut Mistakes) -> Option<Self> {
        let Some(values) = value.as_array() else {
            return T::read(value, place, mistakes).map(|one| vec![one]);
        };
        let read = values.iter().enumerate();
        let read: Vec<_> =
            read.map(|(at, value)| T::read(value, &place.join(at), mistakes)).collect();
        read.into_iter().collect()
    }

    fn schema() -> serde_json::Value {
        json!({ "anyOf": [T::schema(), { "type": "array", "items": T::schema() }] })
    }
}

/// A table whose keys are the user's own names, in the order written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Named<T>(pub Vec<(String, T)>);

impl<T> Default for Named<T> {
    fn default() -> Self {
        Named(Vec::new())
    }
}

impl<T> Named<T> {
    /// The entries, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> + Clone {
        self.into_iter()
    }
}

/// With this, `.iter().flatten()` goes through a table that may have been left out.
impl<'a, T> IntoIterator for &'a Named<T> {
    type Item = (&'a str, &'a T);
    type IntoIter = Map<slice::Iter<'a, (String, T)>, fn(&'a (String, T)) -> Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter().map(|(name, value)| (name, value))
    }
}

impl<N: Into<String>, T, const COUNT: usize> From<[(N, T); COUNT]> for Named<T> {
    fn from(entries: [(N, T); COUNT]) -> Self {
        entries.into_iter().collect()
    }
}

impl<N: Into<String>, T> FromIterator<(N, T)> for Named<T> {
    fn from_iter<I: IntoIterator<Item = (N, T)>>(entries: I) -> Self {
        Named(entries.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }
}

impl<T: Setting> Setting for Named<T> {
    fn read(value: &toml::Value, place: &Place, mistakes: &mut Mistakes) -> Option<Self> {
        let table = expect(value.as_table(), "a table", value, place, mistakes)?;
        let entries = table.iter().filter_map(|(name, value)| {
            Some((name.clone(), T::read(value, &place.join(name), mistakes)?))
        });
        Some(Named(entries.collect()))
    }

    fn schema() -> serde_json::Value {
        json!({ "type": "object", "additionalProperties": T::schema() })
    }
}
