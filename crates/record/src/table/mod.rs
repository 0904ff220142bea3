//! What a catalogue says of a table: its columns, its key and its foreign keys.

mod identity;
mod options;

use std::str::FromStr;

pub use identity::{
    Comparison, append_bytes, append_hex, append_uuid, get_hex_digits, is_sqlite_form,
    parse_time_of_day,
};
pub use options::{ConversionOptions, TimeZoneError};

use crate::pattern::{Notation, read_boolean};
use crate::{ValueType, text};

/// The shape of a table.
///
/// ```
/// use regather_record::table::Table;
///
/// let rooms = Table::new("room", ["id", "floor"]).with_key(["id"]).with_foreign_key(["floor"], "floor", ["id"]);
/// assert_eq!(rooms.position("Floor"), Some(1));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Table {
    /// The name, as the catalogue spells it.
    pub name: String,
    /// The columns, in order.
    pub columns: Vec<Column>,
    /// The positions of the primary key's columns. It is empty when there is no key.
    pub key: Vec<usize>,
    /// The foreign keys.
    pub foreign_keys: Vec<ForeignKey>,
}

/// Columns whose values must be found together in another table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ForeignKey {
    /// The positions of the columns that refer.
    pub columns: Vec<usize>,
    /// The table referred to.
    pub table: String,
    /// The columns referred to, in the same order.
    pub referenced: Vec<String>,
}

impl Table {
    /// A table of text columns, without keys.
    pub fn new(
        name: impl Into<String>,
        columns: impl IntoIterator<Item = impl Into<Column>>,
    ) -> Table {
        let columns = columns.into_iter().map(Into::into).collect();
        Table { name: name.into(), columns, ..Table::default() }
    }

    /// Sets the primary key. Names that are not columns are left out.
    #[must_use]
    pub fn with_key<'a>(self, columns: impl IntoIterator<Item = &'a str>) -> Table {
        Table { key: self.positions(columns), ..self }
    }

    /// Adds a foreign key.
    #[must_use]
    pub fn with_foreign_key<'a>(
        mut self,
        columns: impl IntoIterator<Item = &'a str>,
        table: &str,
        referenced: impl IntoIterator<Item = &'a str>,
    ) -> Table {
        self.foreign_keys.push(ForeignKey {
            columns: self.positions(columns),
            table: table.to_owned(),
            referenced: referenced.into_iter().map(str::to_owned).collect(),
        });
        self
    }

    fn positions<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Vec<usize> {
        names.into_iter().filter_map(|name| self.position(name)).collect()
    }

    /// The column with this name, or else one that differs only in case and in having
    /// underscores for spaces.
    pub fn position(&self, name: &str) -> Option<usize> {
        let loose = |name: &str| text::name_key(name).replace(' ', "_");
        self.names().position(|own| own == name).or_else(|| {
            let wanted = loose(name);
            self.names().position(|own| loose(own) == wanted)
        })
    }

    /// The names of the columns, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.columns.iter().map(|column| column.name.as_str())
    }
}

/// What a column holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ColumnType {
    /// Any text.
    #[default]
    Text,
    /// Text that the table compares ignoring the case of ASCII letters.
    CaselessText,
    /// A signed whole number of this many bits.
    Integer(u32),
    /// A number, with at most this many digits before the point if that is limited.
    Number(Option<u32>),
    /// True or false.
    Boolean,
    /// A date.
    Date,
    /// A time of day.
    Time,
    /// A date and time.
    DateTime,
    /// Something that only the database can judge.
    Other,
}

impl ColumnType {
    /// The type as which its values are parsed, if they are numbers.
    #[inline]
    pub fn get_number_type(self) -> Option<ValueType> {
        match self {
            ColumnType::Integer(_) => Some(ValueType::Integer),
            ColumnType::Number(_) => Some(ValueType::Number),
            _ => None,
        }
    }
}

/// One column of a table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Column {
    /// The name, as the catalogue spells it.
    pub name: String,
    /// What it holds.
    pub kind: ColumnType,
    /// The most characters that it takes.
    pub length: Option<u32>,
    /// Whether the database computes it, so that it cannot be written.
    pub computed: bool,
    /// How it compares values.
    pub comparison: Comparison,
}

impl From<&str> for Column {
    fn from(name: &str) -> Column {
        Column { name: name.to_owned(), ..Column::default() }
    }
}

impl Column {
    /// Like [`Column::misfit`] for a delivered cell, whose number or date is parsed in `notation`.
    pub fn find_input_error(&self, value: &str, notation: &Notation<'_>) -> Option<String> {
        let mut number = String::new();
        match (self.kind.get_number_type(), self.kind) {
            (Some(number_type), _) => match notation.append_number(value, number_type, &mut number)
            {
                Ok(()) => self.misfit(&number),
                Err(_) if number_type == ValueType::Integer => Some(NOT_AN_INTEGER.to_owned()),
                Err(_) => Some(NOT_A_NUMBER.to_owned()),
            },
            (None, ColumnType::Date | ColumnType::DateTime)
                if notation.parse_date(value).is_ok_and(|moment| moment.date().is_some()) =>
            {
                None
            }
            (None, _) => self.misfit(value),
        }
    }

    /// How a value breaks the column's type or length, such as `is not a date`.
    pub fn misfit(&self, value: &str) -> Option<String> {
        use jiff::civil::{DateTime, Time};
        if let Some(length) = self.length.filter(|&most| value.chars().count() > most as usize) {
            return Some(format!("is longer than {length} characters"));
        }
        let unless = |fits: bool, fault: &str| (!fits).then(|| fault.to_owned());
        let number = || value.parse::<f64>().ok().filter(|number| number.is_finite());
        match self.kind {
            ColumnType::Text | ColumnType::CaselessText | ColumnType::Other => None,
            ColumnType::Integer(bits) => match value.parse::<i128>() {
                Ok(whole) => unless(matches!(whole >> (bits.clamp(1, 127) - 1), 0 | -1), TOO_LARGE),
                Err(_) => unless(false, NOT_AN_INTEGER),
            },
            ColumnType::Number(digits) => match (number(), digits) {
                (Some(number), Some(most)) => {
                    unless(number.abs() < 10_f64.powf(most.into()), TOO_LARGE)
                }
                (number, _) => unless(number.is_some(), NOT_A_NUMBER),
            },
            ColumnType::Boolean => unless(parse_boolean(value).is_some(), "is not true or false"),
            ColumnType::Time => unless(Time::from_str(value).is_ok(), "is not an ISO time"),
            ColumnType::Date | ColumnType::DateTime => {
                let local = value.strip_suffix('Z').unwrap_or(value);
                unless(DateTime::from_str(local).is_ok(), "is not an ISO date")
            }
        }
    }
}

const NOT_A_NUMBER: &str = "is not a number";
const NOT_AN_INTEGER: &str = "is not a whole number";
const TOO_LARGE: &str = "is too large";

/// Parses what [`read_boolean`] does, and the spellings of databases: `t`, `f`, `on` and `off`.
/// Data frames write `1.0` and `0.0` in a column that has nulls.
pub fn parse_boolean(text: &str) -> Option<bool> {
    let spellings =
        [("t", true), ("f", false), ("on", true), ("off", false), ("1.0", true), ("0.0", false)];
    let found = spellings.into_iter().find(|(spelling, _)| spelling.eq_ignore_ascii_case(text));
    found.map(|(_, value)| value).or_else(|| read_boolean(text).ok())
}
