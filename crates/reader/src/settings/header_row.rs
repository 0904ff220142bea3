//! Where a table's header is.

use std::fmt;
use std::ops::RangeInclusive;

use regather_record::settings::{Setting, expect, serde_json, toml};
use regather_record::{Mistakes, Place};
use serde::{Deserialize, Serialize};

/// The rows that name a table's columns, numbered from 1 as a spreadsheet shows them. It is made
/// from a number, where 0 means no header, or from a range such as `3..=5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeaderRow {
    pub(crate) first: u64,
    pub(crate) last: u64,
}

impl HeaderRow {
    /// The table has no header.
    pub const NONE: HeaderRow = HeaderRow { first: 0, last: 0 };

    pub(crate) fn is_valid(self) -> bool {
        self == HeaderRow::NONE || (1..=self.last).contains(&self.first)
    }
}

impl From<u64> for HeaderRow {
    fn from(row: u64) -> HeaderRow {
        HeaderRow { first: row, last: row }
    }
}

impl From<RangeInclusive<u64>> for HeaderRow {
    fn from(rows: RangeInclusive<u64>) -> HeaderRow {
        HeaderRow { first: *rows.start(), last: *rows.end() }
    }
}

impl fmt::Display for HeaderRow {
    /// As the setting is written: `3` or `3:5`.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            HeaderRow { first, last } if first == last => write!(formatter, "{first}"),
            HeaderRow { first, last } => write!(formatter, "{first}:{last}"),
        }
    }
}

impl Setting for HeaderRow {
    fn read(value: &toml::Value, place: &Place, mistakes: &mut Mistakes) -> Option<Self> {
        let text = String::read(value, place, mistakes)?;
        let (first, last) = text.split_once(':').unwrap_or((&text, &text));
        let rows = first.trim().parse().ok().zip(last.trim().parse().ok());
        let rows = rows.map(|(first, last)| HeaderRow { first, last });
        expect(rows, "a row number, or a range such as \"3:5\"", value, place, mistakes)
    }

    fn schema() -> serde_json::Value {
        serde_json::json!({ "type": ["integer", "string"] })
    }
}
