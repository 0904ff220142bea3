//! Mistakes in settings, each with the place of the setting.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

use crate::text;

/// The path of keys that leads to a setting, such as `register.tags.priority`. An element of a
/// list is its index from 0. Whoever holds the settings' text turns a place into a line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place(Vec<String>);

impl Place {
    /// The place of these keys.
    pub fn new<K: ToString>(keys: impl IntoIterator<Item = K>) -> Place {
        Place(keys.into_iter().map(|key| key.to_string()).collect())
    }

    /// The place one key further in.
    pub fn join(&self, key: impl ToString) -> Place {
        Place(self.0.iter().cloned().chain([key.to_string()]).collect())
    }

    /// The keys, from the outermost.
    pub fn keys(&self) -> &[String] {
        &self.0
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.join("."))
    }
}

/// One mistake in the settings.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Mistake {
    /// The setting at fault.
    pub place: Place,
    /// What is wrong.
    pub message: String,
    /// What would mend it.
    pub help: Option<String>,
    /// The bytes at fault within the setting's text, as in an expression.
    pub span: Option<Range<usize>>,
    /// The file that holds the setting, when that is not the project file.
    pub file: Option<PathBuf>,
}

impl Mistake {
    /// A mistake at a place.
    pub fn new(place: Place, message: impl Into<String>) -> Mistake {
        Mistake { place, message: message.into(), help: None, span: None, file: None }
    }

    /// Adds what would mend it.
    pub fn with_help(self, help: impl Into<String>) -> Mistake {
        Mistake { help: Some(help.into()), ..self }
    }

    /// Suggests the candidate nearest to a misspelt name, if one is near.
    pub fn suggest<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Mistake {
        match text::nearest(name, candidates) {
            Some(nearest) => self.with_help(format!("did you mean `{nearest}`?")),
            None => self,
        }
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            write!(formatter, "{}: ", file.display())?;
        }
        if !self.place.keys().is_empty() {
            write!(formatter, "{}: ", self.place)?;
        }
        formatter.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(formatter, " ({help})"))
    }
}

/// Every mistake found in some settings, so that all can be mended at once.
#[derive(Clone, Debug, Default, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.iter().map(Mistake::to_string).collect::<Vec<_>>().join("\n"))]
pub struct Mistakes(pub Vec<Mistake>);

impl Mistakes {
    /// Adds a mistake, unless it is there already.
    pub fn push(&mut self, mistake: Mistake) {
        if !self.0.contains(&mistake) {
            self.0.push(mistake);
        }
    }

    /// Adds a mistake from its place and message.
    pub fn add(&mut self, place: Place, message: impl Into<String>) {
        self.push(Mistake::new(place, message));
    }

    /// Takes over the mistakes of a failed check, or gives what a passed one made.
    pub fn absorb<T>(&mut self, checked: Result<T, Mistakes>) -> Option<T> {
        checked.map_err(|found| found.0.into_iter().for_each(|mistake| self.push(mistake))).ok()
    }

    /// Whether nothing is wrong.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `value` if nothing is wrong, else the mistakes.
    pub fn or_ok<T>(self, value: T) -> Result<T, Mistakes> {
        if self.is_empty() { Ok(value) } else { Err(self) }
    }
}

impl From<Mistake> for Mistakes {
    fn from(mistake: Mistake) -> Mistakes {
        Mistakes(vec![mistake])
    }
}
