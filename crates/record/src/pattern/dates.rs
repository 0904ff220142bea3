//! Reading dates under a party's `date_format`, or without one.

use std::fmt;
use std::str::FromStr;

use jiff::civil::{Date, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::{Deserialize, Serialize};

use super::scanner::{Digits, MONTHS, Scanner, WEEKDAYS, date};
use super::{DatePattern, Moment, PatternError, Today, ValueError, as_number, narrow};
use crate::settings::{Setting, same_name};
use crate::{Mistakes, Place};

/// How a party writes dates: the `date_format` setting.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum DateFormat {
    /// A Java pattern.
    Pattern(DatePattern),
    /// `excel`: days since 1900, as spreadsheets count them.
    Excel,
    /// `unix`: seconds since 1970, giving a time in UTC.
    Unix,
    /// `unix-ms`: milliseconds since 1970, giving a time in UTC.
    UnixMs,
}

impl FromStr for DateFormat {
    type Err = PatternError;

    fn from_str(text: &str) -> Result<DateFormat, PatternError> {
        let named = [DateFormat::Excel, DateFormat::Unix, DateFormat::UnixMs];
        match named.into_iter().find(|format| same_name(format.as_str(), text)) {
            Some(format) => Ok(format),
            None => DatePattern::for_reading(text).map(DateFormat::Pattern),
        }
    }
}

impl DateFormat {
    /// The setting's text.
    pub fn as_str(&self) -> &str {
        match self {
            DateFormat::Pattern(pattern) => pattern.as_str(),
            DateFormat::Excel => "excel",
            DateFormat::Unix => "unix",
            DateFormat::UnixMs => "unix-ms",
        }
    }

    fn read(&self, text: &str, today: Today) -> Result<Moment, ValueError> {
        let moment = match self {
            DateFormat::Pattern(pattern) => return pattern.parse(text, today),
            DateFormat::Excel => as_number(text).and_then(from_serial),
            DateFormat::Unix => as_number(text).and_then(|count| from_unix(count, 1_000_000_000)),
            DateFormat::UnixMs => as_number(text).and_then(|count| from_unix(count, 1_000_000)),
        };
        moment.ok_or_else(|| ValueError::new(text, format!("is not a date in the format `{self}`")))
    }
}

impl fmt::Display for DateFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

impl From<DatePattern> for DateFormat {
    fn from(pattern: DatePattern) -> DateFormat {
        DateFormat::Pattern(pattern)
    }
}

impl TryFrom<String> for DateFormat {
    type Error = PatternError;

    fn try_from(text: String) -> Result<DateFormat, PatternError> {
        text.parse()
    }
}

impl From<DateFormat> for String {
    fn from(format: DateFormat) -> String {
        format.as_str().to_owned()
    }
}

impl Setting for DateFormat {
    fn read(value: &toml::Value, place: &Place, mistakes: &mut Mistakes) -> Option<Self> {
        let format: Result<_, PatternError> = String::read(value, place, mistakes)?.parse();
        format.map_err(|error| mistakes.push(error.into_mistake(place.clone()))).ok()
    }

    fn schema() -> serde_json::Value {
        let examples = ["dd/MM/yyyy", "excel", "unix", "unix-ms"];
        serde_json::json!({ "type": "string", "examples": examples })
    }
}

/// Reads a date, a time or both.
///
/// Without a format it reads what cannot be mistaken: ISO and other year-first dates,
/// `31.01.2024`, and dates with a month's name. With a format it also reads ISO, which is how the
/// date cells of a workbook arrive.
pub fn read_date(
    text: &str,
    format: Option<&DateFormat>,
    today: impl Into<Today>,
) -> Result<Moment, ValueError> {
    let plain = narrow(text.trim());
    let today = today.into();
    match format {
        Some(format) => format.read(&plain, today).or_else(|error| {
            let is_iso = matches!(plain.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _, ..]);
            read_iso(&plain)
                .filter(|_| is_iso && !format.as_str().starts_with("yyyy-d"))
                .ok_or(error)
        }),
        None => read_iso(&plain)
            .or_else(|| read_whole(&plain, dotted))
            .or_else(|| read_whole(&plain, |text| with_month_name(text, today)))
            .ok_or_else(|| ValueError::new(text, why_not_a_date(&plain))),
    }
}

fn why_not_a_date(text: &str) -> &'static str {
    let has_shape =
        |shape: fn(&mut Scanner) -> Option<[i64; 3]>| shape(&mut Scanner(text)).is_some();
    if text.len() < 8 && as_number(text).is_some() || text.find('.') == Some(5) {
        "is a number, not a date; for a spreadsheet's serial numbers set `date_format = \"excel\"`"
    } else if text.len() > 8 && as_number(text).is_some() {
        "is a number, not a date; set `date_format` to `unix`, `unix-ms`, `excel` or a pattern"
    } else if has_shape(year_first) || has_shape(dotted) {
        "is not a day or time that exists; if it is written in another order, set `date_format`"
    } else if text.starts_with(|first: char| first.is_ascii_digit()) {
        "cannot be read as a date without guessing; set `date_format`, such as `dd/MM/yyyy`"
    } else {
        "is not a date; if it is meant as one, set `date_format`"
    }
}

/// Reads a year-first date with or without a time, or a time alone.
pub(super) fn read_iso(text: &str) -> Option<Moment> {
    read_whole(text, year_first).or_else(|| {
        let mut text = Scanner(text);
        time(&mut text).filter(|_| text.is_done()).map(Moment::Time)
    })
}

/// Reads a year, month and day with `day`, then any time and offset, up to the end.
#[inline]
fn read_whole(text: &str, day: impl Fn(&mut Scanner) -> Option<[i64; 3]>) -> Option<Moment> {
    let mut text = Scanner(text);
    let [year, month, day] = day(&mut text)?;
    let date = date(year, month, day)?;
    if text.is_done() {
        return Some(Moment::Date(date));
    }
    text.one_of(b"Tt ,")?;
    text.skip(b" ");
    let time = time(&mut text).or_else(|| compact_time(&mut text))?;
    text.skip(b" ");
    let offset = text.offset();
    text.is_done().then(|| Moment::new(date, Some(time), offset))
}

fn year_first(text: &mut Scanner) -> Option<[i64; 3]> {
    let year = text.exactly(4)?;
    if let Some(separator) = text.one_of(b"-/.") {
        let month = text.digits(2)?.value;
        text.one_of(&[separator])?;
        Some([year, month, text.digits(2)?.value])
    } else if text.word("年") {
        let month = text.digits(2).filter(|_| text.word("月"))?.value;
        Some([year, month, text.digits(2).filter(|_| text.word("日"))?.value])
    } else {
        // `01021203` is no year 102, and `20122012` has no month 20.
        (1800..2200).contains(&year).then_some([year, text.exactly(2)?, text.exactly(2)?])
    }
}

fn dotted(text: &mut Scanner) -> Option<[i64; 3]> {
    let day = text.digits(2).filter(|_| text.word("."))?.value;
    let month = text.digits(2).filter(|_| text.word("."))?.value;
    Some([text.exactly(4)?, month, day])
}

/// Reads `31 Jan 2024`, `31-JAN-24`, `Wed, January 31st, 2024` or `2024-Jan-31`.
fn with_month_name(text: &mut Scanner, today: Today) -> Option<[i64; 3]> {
    const GAP: &[u8] = b" ,-/.";
    let number = |text: &mut Scanner| {
        text.skip(GAP);
        let digits = text.digits(4)?;
        let _is_ordinal = ["st", "nd", "rd", "th"].iter().any(|ending| text.word(ending));
        Some(digits)
    };
    let weekday = text.name(&WEEKDAYS);
    let before = number(text);
    text.skip(GAP);
    let month = text.name(&MONTHS)?;
    let (year, day) = match (before.or_else(|| number(text))?, number(text)?) {
        (Digits { value: year, count: 4 }, Digits { value: day, count: ..=2 })
        | (Digits { value: day, count: ..=2 }, Digits { value: year, count: 4 }) => (year, day),
        (Digits { value: day, count: ..=2 }, Digits { value: year, count: 2 }) => {
            (today.place(year, (month, day)), day)
        }
        _ => return None,
    };
    let actual = i64::from(date(year, month, day)?.weekday().to_monday_one_offset());
    weekday.is_none_or(|named| named == actual).then_some([year, month, day])
}

fn time(text: &mut Scanner) -> Option<Time> {
    text.attempt(|text| {
        let mut hour = text.digits(2).filter(|_| text.word(":"))?.value;
        let minute = text.exactly(2)?;
        let (second, nanosecond) = if text.word(":") { seconds(text)? } else { (0, 0) };
        text.skip(b" ");
        if let Some(start) = text.half_day() {
            hour = (1..=12).contains(&hour).then_some(start + hour % 12)?;
        }
        Time::new(hour as i8, minute as i8, second, nanosecond).ok()
    })
}

fn compact_time(text: &mut Scanner) -> Option<Time> {
    let (hour, minute) = (text.exactly(2)?, text.exactly(2)?);
    let (second, nanosecond) = seconds(text)?;
    Time::new(hour as i8, minute as i8, second, nanosecond).ok()
}

fn seconds(text: &mut Scanner) -> Option<(i8, i32)> {
    let second = text.exactly(2)? as i8;
    if text.one_of(b".,").is_none() {
        return Some((second, 0));
    }
    let fraction = text.digits(9)?;
    Some((second, fraction.value as i32 * 10_i32.pow(9 - fraction.count as u32)))
}

/// Spreadsheets count a 29 February 1900, as day 60. Times are rounded to the second, since a
/// serial number is seldom written with enough digits for more.
fn from_serial(serial: Decimal) -> Option<Moment> {
    let seconds = serial.checked_mul(Decimal::from(86_400))?.round().to_i64()?;
    let time = Time::midnight().wrapping_add(SignedDuration::from_secs(seconds));
    let (days, day_zero) = match seconds.div_euclid(86_400) {
        0 if seconds > 0 => return Some(Moment::Time(time)),
        days @ 1..=59 => (days, Date::constant(1899, 12, 31)),
        days @ 61.. => (days, Date::constant(1899, 12, 30)),
        _ => return None,
    };
    let date = day_zero.checked_add(SignedDuration::from_secs(days * 86_400)).ok()?;
    Some(Moment::new(date, (seconds % 86_400 != 0).then_some(time), None))
}

fn from_unix(count: Decimal, nanoseconds_each: i64) -> Option<Moment> {
    let nanoseconds = count.checked_mul(nanoseconds_each.into())?.round().to_i128()?;
    let seconds = nanoseconds.div_euclid(1_000_000_000).try_into().ok()?;
    let instant = Timestamp::new(seconds, nanoseconds.rem_euclid(1_000_000_000) as i32).ok()?;
    let datetime = Offset::UTC.to_datetime(instant);
    (datetime.year() > 0).then_some(Moment::Instant(datetime, Offset::UTC))
}
