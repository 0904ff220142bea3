//! Finding a date, time or boolean key in any spelling, although SQLite compares it as text.
//!
//! `regather_spellings(text)` is a JSON array of the spellings of the same value.

use regather_record::{Batch, Row};
use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::ValueRef;

use crate::convert::date_style::{DateStyle, MIDNIGHT};
use crate::driver::{quote, value};
use crate::error::Result;
use crate::{Action, Assignment, Step};

/// Writing fewer rows one at a time costs less than scanning a large table.
const MIN_ROWS_FOR_SCAN: usize = 1000;

/// No time, `HH:MM`, `HH:MM:SS`, and up to nine digits of a second.
const CLOCK_LENGTHS: [usize; 12] = [0, 5, 8, 10, 11, 12, 13, 14, 15, 16, 17, 18];

/// The number of rows from which a column's style is taken.
const STYLE_SAMPLE_SIZE: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum OffsetStyle {
    Absent,
    Zulu,
    Numeric,
}

/// What may differ between two ISO texts of one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Spelling {
    /// Between the date and the time, if there are both.
    separator: Option<char>,
    clock_length: usize,
    offset: OffsetStyle,
}

/// The parts of an ISO date, time or both.
struct IsoText<'a> {
    date: &'a str,
    /// Without trailing zeros and separators, so empty at midnight.
    significant_clock: &'a str,
    offset: &'a str,
    spelling: Spelling,
}

/// Whether `text` has a digit wherever `template` has `0`, and its other characters.
fn matches_template(text: &str, template: &str) -> bool {
    let matches = |(byte, expected): (u8, u8)| match expected {
        b'0' => byte.is_ascii_digit(),
        _ => byte == expected,
    };
    text.len() == template.len() && text.bytes().zip(template.bytes()).all(matches)
}

impl<'a> IsoText<'a> {
    fn parse(text: &'a str) -> Option<IsoText<'a>> {
        let (date, separator, time) = match text.split_at_checked(10) {
            Some((date, rest)) if matches_template(date, "0000-00-00") => {
                (date, rest.chars().next(), rest.get(1..).unwrap_or(rest))
            }
            _ => ("", None, text),
        };
        let (clock, offset) = time.split_at(time.find(['Z', '+', '-']).unwrap_or(time.len()));
        let offset_style = match offset {
            "" => OffsetStyle::Absent,
            "Z" => OffsetStyle::Zulu,
            _ if matches_template(&offset[1..], "00:00") => OffsetStyle::Numeric,
            _ => return None,
        };
        let spelling = Spelling { separator, clock_length: clock.len(), offset: offset_style };
        let parsed = IsoText {
            date,
            significant_clock: clock.trim_end_matches(['0', ':', '.']),
            offset: if offset == "Z" { "+00:00" } else { offset },
            spelling,
        };
        let is_valid = CLOCK_LENGTHS.contains(&clock.len())
            && matches_template(clock, &MIDNIGHT[..clock.len()])
            && matches!(separator, None | Some(' ' | 'T'))
            && parsed.can_be_written_as(spelling);
        is_valid.then_some(parsed)
    }

    fn can_be_written_as(&self, spelling: Spelling) -> bool {
        let has_date = !self.date.is_empty();
        let has_clock = spelling.clock_length > 0;
        let keeps_offset = match spelling.offset {
            OffsetStyle::Absent => self.offset.is_empty(),
            OffsetStyle::Zulu => has_clock && self.offset == "+00:00",
            OffsetStyle::Numeric => has_clock && !self.offset.is_empty(),
        };
        keeps_offset
            && (has_date || has_clock)
            && spelling.separator.is_some() == (has_date && has_clock)
            && spelling.clock_length >= self.significant_clock.len()
    }

    fn format(&self, spelling: Spelling) -> String {
        let mut text = String::from(self.date);
        text.extend(spelling.separator);
        text.push_str(self.significant_clock);
        text.push_str(&MIDNIGHT[self.significant_clock.len()..spelling.clock_length]);
        text.push_str(if spelling.offset == OffsetStyle::Zulu { "Z" } else { self.offset });
        text
    }
}

/// The style of the first timestamps in a column. `None` if there are none, or their separators differ.
pub(super) fn sample_date_style(
    connection: &Connection,
    table: &str,
    column: &str,
) -> Option<DateStyle> {
    let sql = format!("SELECT {} FROM {} LIMIT {STYLE_SAMPLE_SIZE}", quote(column), quote(table));
    // A foreign key may name a table that does not exist.
    let mut statement = connection.prepare(&sql).ok()?;
    let mut rows = statement.raw_query();
    let mut style: Option<DateStyle> = None;
    while let Some(row) = rows.next().ok()? {
        let Some(parsed) = row.get_ref(0).ok()?.as_str().ok().and_then(IsoText::parse) else {
            continue;
        };
        let Spelling { separator, clock_length, .. } = parsed.spelling;
        let common = style.get_or_insert(DateStyle { separator: separator?, clock_length });
        if separator != Some(common.separator) {
            return None;
        }
        common.clock_length = common.clock_length.min(clock_length);
    }
    style
}

fn list_spellings(text: &str) -> Vec<String> {
    let boolean_words = match text {
        "1" => "t T true True TRUE y Y yes Yes YES on On ON 1",
        "0" => "f F false False FALSE n N no No NO off Off OFF 0",
        _ => "",
    };
    if !boolean_words.is_empty() {
        return boolean_words.split(' ').map(String::from).collect();
    }
    let Some(parsed) = IsoText::parse(text) else { return vec![text.to_owned()] };
    let mut texts = Vec::new();
    for separator in [None, Some(' '), Some('T')] {
        for clock_length in CLOCK_LENGTHS {
            for offset in [OffsetStyle::Absent, OffsetStyle::Zulu, OffsetStyle::Numeric] {
                let spelling = Spelling { separator, clock_length, offset };
                if parsed.can_be_written_as(spelling) {
                    texts.push(parsed.format(spelling));
                }
            }
        }
    }
    texts
}

pub(super) fn register(connection: &Connection) -> rusqlite::Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    connection.create_scalar_function("regather_spellings", 1, flags, |call: &mut Context<'_>| {
        let texts = call.get_raw(0).as_str_or_null()?.map_or_default(list_spellings);
        Ok(serde_json::Value::from(texts).to_string())
    })
}

/// The spellings that one column of a key may hold.
#[derive(Debug)]
struct ColumnSpellings {
    key: Assignment,
    spellings: Vec<Spelling>,
    /// Whether it holds anything but ISO text and the 0 and 1 of a boolean.
    has_other_values: bool,
}

impl ColumnSpellings {
    fn scan(connection: &Connection, step: &Step, key: Assignment) -> Result<ColumnSpellings> {
        let mut column = ColumnSpellings { key, spellings: Vec::new(), has_other_values: false };
        let name = step.relation.column_name(key.column);
        let sql = format!("SELECT {name} FROM {}", step.relation.sql_name);
        let mut statement = connection.prepare(&sql)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            let stored = row.get_ref(0)?;
            match stored.as_str().ok().and_then(IsoText::parse) {
                Some(parsed) => column.add_spelling(parsed.spelling),
                None => column.has_other_values |= !matches!(stored, ValueRef::Integer(0 | 1)),
            }
        }
        Ok(column)
    }

    fn add_spelling(&mut self, spelling: Spelling) {
        if !self.spellings.contains(&spelling) {
            self.spellings.push(spelling);
        }
    }

    /// Records the key of `row`. Returns whether the column may hold it in another spelling.
    fn add_row(&mut self, row: &Row<'_>) -> bool {
        let Some(converted) = value(row, self.key.cell) else { return false };
        let may_hold = |text: &str| match IsoText::parse(text) {
            Some(parsed) => self.spellings.contains(&parsed.spelling),
            None => self.has_other_values,
        };
        let may_hold_source =
            value(row, self.key.source).is_some_and(|text| text != converted && may_hold(text));
        let Some(parsed) = IsoText::parse(converted) else {
            self.has_other_values |= !matches!(converted, "0" | "1");
            return may_hold_source || self.has_other_values;
        };
        self.add_spelling(parsed.spelling);
        let is_alternative =
            |&other: &Spelling| other != parsed.spelling && parsed.can_be_written_as(other);
        may_hold_source || self.spellings.iter().any(is_alternative)
    }
}

/// Finds the rows of a load whose stored row an upsert clause, which compares text, could miss.
#[derive(Debug, Default)]
pub(super) struct KeySpellings {
    row_count: usize,
    /// `None` until the table is scanned.
    columns: Option<Vec<ColumnSpellings>>,
}

impl KeySpellings {
    /// Clears `is_ordinary` for each such row. It must see each batch before `step` writes it.
    pub(super) fn exclude_rows(
        &mut self,
        connection: &Connection,
        step: &Step,
        rows: &Batch,
        is_ordinary: &mut [bool],
    ) -> Result<()> {
        let keys = step.key.iter().filter(|key| step.relation.has_key_spellings(key.column));
        if step.action == Action::Insert || keys.clone().next().is_none() {
            return Ok(());
        }
        self.row_count += rows.len();
        if self.columns.is_none() && self.row_count >= MIN_ROWS_FOR_SCAN {
            let columns = keys.map(|&key| ColumnSpellings::scan(connection, step, key));
            self.columns = Some(columns.collect::<Result<_>>()?);
        }
        let Some(columns) = &mut self.columns else {
            is_ordinary.fill(false);
            return Ok(());
        };
        for column in columns {
            for (row, is_ordinary) in rows.iter().zip(&mut *is_ordinary) {
                *is_ordinary &= !column.add_row(&row);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_only_spellings_of_the_same_value() {
        for (text, other, expected) in [
            ("2024-03-01", "2024-03-01 00:00:00.000000", true),
            ("2024-03-01T00:00:00", "2024-03-01", true),
            ("2024-03-01T10:00:00", "2024-03-01 10:00", true),
            ("2024-03-01T10:00:00.5Z", "2024-03-01 10:00:00.500+00:00", true),
            ("00:00", "00:00:00.000", true),
            ("1709283600", "1709283600", true),
            ("2024-03-01é", "2024-03-01é", true),
            ("2024-03-01T10:00:00", "2024-03-01", false),
            ("2024-03-01T10:00:30", "2024-03-01T10:00", false),
            ("2024-03-01T10:00:00Z", "2024-03-01T10:00:00", false),
            ("2024-03-01T10:00:00+09:00", "2024-03-01T10:00:00Z", false),
        ] {
            let is_listed = list_spellings(text).iter().any(|spelling| spelling == other);
            assert_eq!(is_listed, expected, "{text} {other}");
        }
    }
}
