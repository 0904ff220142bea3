//! Settings, declared once.
//!
//! [`settings!`](crate::settings!) gives a struct its setters, its reading from TOML with every
//! mistake reported, its inheritance and its JSON Schema. [`keywords!`](crate::keywords!) does the
//! same for a choice. Names and keywords match ignoring case, underscores, hyphens and spaces.

mod macros;
mod values;

pub use values::Named;
#[doc(hidden)]
pub use {serde_json, toml};

use crate::{Mistake, Mistakes, Place};

/// A type that a setting can have.
pub trait Setting: Sized {
    /// Reads it from TOML, or says why not.
    fn read(value: &toml::Value, place: &Place, mistakes: &mut Mistakes) -> Option<Self>;

    /// Its JSON Schema.
    fn schema() -> serde_json::Value;
}

/// What is known of one setting, for schemas, suggestions and the reference.
#[derive(Clone, Debug)]
pub struct Description {
    /// The name, as the docs spell it.
    pub name: &'static str,
    /// What it does.
    pub meaning: &'static str,
    /// The JSON Schema of its value.
    pub schema: serde_json::Value,
}

/// A table of settings, each of which may be left out.
pub trait Settings: Default {
    /// Sets the named setting, or reports a bad value. Gives `false` if there is no such name.
    fn set(
        &mut self,
        name: &str,
        value: &toml::Value,
        table: &Place,
        mistakes: &mut Mistakes,
    ) -> bool;

    /// Fills each setting that was left out from `parent`.
    fn inherit(&mut self, parent: &Self);

    /// The names of the settings that are given.
    fn given(&self) -> Vec<&'static str>;

    /// Every setting.
    fn describe() -> Vec<Description>;
}

/// Two tables of settings that are written as one.
impl<A: Settings, B: Settings> Settings for (A, B) {
    fn set(
        &mut self,
        name: &str,
        value: &toml::Value,
        table: &Place,
        found: &mut Mistakes,
    ) -> bool {
        self.0.set(name, value, table, found) || self.1.set(name, value, table, found)
    }

    fn inherit(&mut self, parent: &Self) {
        self.0.inherit(&parent.0);
        self.1.inherit(&parent.1);
    }

    fn given(&self) -> Vec<&'static str> {
        [self.0.given(), self.1.given()].concat()
    }

    fn describe() -> Vec<Description> {
        [A::describe(), B::describe()].concat()
    }
}

fn significant(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).map(|c| c.to_ascii_lowercase())
}

/// Whether two spellings are the same setting name or keyword.
pub fn same_name(left: &str, right: &str) -> bool {
    significant(left).eq(significant(right))
}

/// The message about a name that its table lacks.
pub fn unknown_setting(name: &str) -> String {
    format!("unknown setting `{name}`")
}

/// Reads a table of settings, reporting each unknown name, repeated name and bad value.
pub fn read_table<S: Settings>(
    value: &toml::Value,
    place: &Place,
    mistakes: &mut Mistakes,
) -> Option<S> {
    let table = expect(value.as_table(), "a table of settings", value, place, mistakes)?;
    let mut settings = S::default();
    let mut seen: Vec<&str> = Vec::new();
    for (name, value) in table {
        if let Some(first) = seen.iter().find(|first| same_name(first, name)) {
            mistakes.add(place.join(name), format!("`{name}` is already set, as `{first}`"));
        } else if settings.set(name, value, place, mistakes) {
            seen.push(name);
        } else {
            let unknown = Mistake::new(place.join(name), unknown_setting(name));
            mistakes.push(unknown.suggest(name, S::describe().iter().map(|known| known.name)));
        }
    }
    Some(settings)
}

/// The JSON Schema of a table of settings.
pub fn table_schema<S: Settings>() -> serde_json::Value {
    let properties: serde_json::Map<_, _> = S::describe()
        .into_iter()
        .map(|Description { name, meaning, mut schema }| {
            schema["description"] = meaning.split_whitespace().collect::<Vec<_>>().join(" ").into();
            (name.to_owned(), schema)
        })
        .collect();
    serde_json::json!({ "type": "object", "properties": properties })
}

/// Passes on what was read from `value`, or reports that it is not what was `wanted`. The value
/// is never quoted, as it may be a secret.
pub fn expect<T>(
    read: Option<T>,
    wanted: &str,
    value: &toml::Value,
    place: &Place,
    mistakes: &mut Mistakes,
) -> Option<T> {
    if read.is_none() {
        mistakes.add(place.clone(), format!("expected {wanted}, not this {}", value.type_str()));
    }
    read
}

/// Finds a keyword. With `letters`, only that many leading letters are compared.
#[doc(hidden)]
pub fn find_keyword<K: Copy>(
    text: &str,
    keywords: &[(&'static str, K)],
    letters: usize,
    place: &Place,
) -> Result<K, Mistake> {
    let fits = |name: &str| significant(name).take(letters).eq(significant(text).take(letters));
    keywords.iter().find(|(name, _)| fits(name)).map(|(_, keyword)| *keyword).ok_or_else(|| {
        let names = || keywords.iter().map(|(name, _)| *name);
        let choices = names().collect::<Vec<_>>().join(", ");
        Mistake::new(place.clone(), format!("`{text}` is not one of {choices}"))
            .suggest(text, names())
    })
}
