//! Text, and the types that are written as text: binary data, UUIDs, JSON and enums.

use std::borrow::Cow;
use std::fmt;

use hashbrown::HashSet;
use regather_record::table::{append_bytes, append_uuid, get_hex_digits};
use regather_record::text::excerpt;
use serde::de::{Deserialize, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::{Converted, Input, Length, Result};

/// PostgreSQL would cut trailing spaces that do not fit, and any excess in a `name`.
#[inline]
pub(super) fn convert_text(input: Input<'_>, length: Length, out: &mut String) -> Result {
    let text = input.text;
    let is_within = |text: &str, limit: u32| {
        text.len() <= limit as usize || text.chars().count() <= limit as usize
    };
    match length {
        Length::Unlimited => Ok(Converted::Unchanged),
        Length::Characters(limit) | Length::Padded(limit) if is_within(text, limit) => {
            Ok(Converted::Unchanged)
        }
        Length::Padded(limit) if is_within(text.trim_end_matches(' '), limit) => {
            out.push_str(text.trim_end_matches(' '));
            Ok(Converted::Rewritten)
        }
        Length::Characters(limit) | Length::Padded(limit) => {
            Err(input.reject(format_args!("is longer than {limit} characters")))
        }
        Length::Bytes(limit) if text.len() <= limit as usize => Ok(Converted::Unchanged),
        Length::Bytes(limit) => Err(input.reject(format_args!("is longer than {limit} bytes"))),
    }
}

pub(super) fn convert_bytes(input: Input<'_>, out: &mut String) -> Result {
    let problem = "starts with `\\x`, but does not continue with pairs of hexadecimal digits";
    append_bytes(input.text, out).ok_or_else(|| input.reject(problem))?;
    Ok(Converted::Rewritten)
}

pub(super) fn convert_uuid(input: Input<'_>, out: &mut String) -> Result {
    let text = get_hex_digits(input.text).unwrap_or(input.text);
    append_uuid(text, out).ok_or_else(|| input.reject("is not a UUID"))?;
    Ok(Converted::Rewritten)
}

pub(super) fn check_label(input: Input<'_>, labels: &[String]) -> Result {
    if labels.iter().any(|label| label == input.text) {
        return Ok(Converted::Unchanged);
    }
    Err(input.reject(format_args!("is not one of the labels {}", excerpt(&labels.join(", ")))))
}

pub(super) fn check_json(input: Input<'_>, is_binary: bool) -> Result {
    if let Err(error) = serde_json::from_str::<IgnoredAny>(input.text) {
        return Err(input.reject(format_args!("is not JSON: {error}")));
    }
    // Other errors are serde_json's own limits on depth and numbers, which the server lacks.
    if is_binary
        && let Err(error) = serde_json::from_str::<UniqueKeys>(input.text)
        && error.is_data()
    {
        return Err(input.reject(error));
    }
    Ok(Converted::Unchanged)
}

/// A JSON value in which no object repeats a key.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(UniqueKeys)
    }
}

macro_rules! accept_scalars {
    ($($method:ident($($value:ty)?)),*) => {$(
        fn $method<E: Error>(self $(, _: $value)?) -> std::result::Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = UniqueKeys;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    accept_scalars!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> std::result::Result<Self, A::Error> {
        while items.next_element::<UniqueKeys>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> std::result::Result<Self, A::Error> {
        let mut keys = HashSet::new();
        while let Some((key, UniqueKeys)) = entries.next_entry::<Cow<'_, str>, _>()? {
            if let Some(key) = keys.replace(key) {
                let key = excerpt(&key);
                return Err(Error::custom(format!(
                    "would lose a value in jsonb: `{key}` is repeated"
                )));
            }
        }
        Ok(self)
    }
}
