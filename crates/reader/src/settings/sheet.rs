//! Which sheets of a workbook are read.

use regather_record::settings::{Setting, serde_json, toml};
use regather_record::{Mistakes, Place};
use serde::{Deserialize, Serialize};

/// The value of `sheet`. It is made from one name or from several.
///
/// ```
/// use regather_reader::{ReadSettings, SheetSelection};
///
/// let one = ReadSettings::default().sheet("Pumps");
/// let two = ReadSettings::default().sheet(["Pumps", "Valves"]);
/// assert_eq!(ReadSettings::default().sheet("*").sheet, Some(SheetSelection::All));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SheetSelection {
    /// Every visible sheet that has data and the job's columns. It is written `"*"`.
    #[serde(rename = "*")]
    All,
    /// One sheet, by name or by number from 1.
    #[serde(untagged)]
    One(String),
    /// These sheets in this order, each by name or by number from 1.
    #[serde(untagged)]
    List(Vec<String>),
}

impl From<String> for SheetSelection {
    fn from(name: String) -> SheetSelection {
        if name == "*" { SheetSelection::All } else { SheetSelection::One(name) }
    }
}

impl From<&str> for SheetSelection {
    fn from(name: &str) -> SheetSelection {
        name.to_owned().into()
    }
}

impl From<&String> for SheetSelection {
    fn from(name: &String) -> SheetSelection {
        name.as_str().into()
    }
}

impl<Name: Into<String>> From<Vec<Name>> for SheetSelection {
    fn from(names: Vec<Name>) -> SheetSelection {
        match <[Name; 1]>::try_from(names) {
            Ok([name]) => SheetSelection::from(name.into()),
            Err(names) => SheetSelection::List(names.into_iter().map(Into::into).collect()),
        }
    }
}

impl<Name: Into<String>, const COUNT: usize> From<[Name; COUNT]> for SheetSelection {
    fn from(names: [Name; COUNT]) -> SheetSelection {
        Vec::from(names).into()
    }
}

impl Setting for SheetSelection {
    fn read(value: &toml::Value, place: &Place, mistakes: &mut Mistakes) -> Option<Self> {
        Vec::<String>::read(value, place, mistakes).map(SheetSelection::from)
    }

    fn schema() -> serde_json::Value {
        Vec::<String>::schema()
    }
}
