//! A date, a time or both.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, ZonedDateTime};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{ValueError, dates, push_padded};

/// A date, a time or both. It is shown, parsed and serialized as ISO 8601.
///
/// Moments compare by their place in time: a date counts as its midnight, a time as one on
/// 1 January 1970, and one without an offset as UTC.
#[derive(Clone, Copy, Debug)]
pub enum Moment {
    /// A day.
    Date(Date),
    /// A time of day.
    Time(Time),
    /// A time on a day, in no particular zone.
    DateTime(DateTime),
    /// A time on a day, as a clock at this offset from UTC shows it.
    Instant(DateTime, Offset),
}

const EPOCH: Date = Date::constant(1970, 1, 1);

impl Moment {
    /// The day, unless this is a time alone.
    pub fn date(self) -> Option<Date> {
        (!matches!(self, Moment::Time(_))).then(|| self.datetime().date())
    }

    /// The time of day, unless this is a date alone.
    pub fn time(self) -> Option<Time> {
        (!matches!(self, Moment::Date(_))).then(|| self.datetime().time())
    }

    /// The offset from UTC, if one is known.
    pub fn offset(self) -> Option<Offset> {
        match self {
            Moment::Instant(_, offset) => Some(offset),
            _ => None,
        }
    }

    /// The day and time as written. Midnight and 1 January 1970 stand in for a missing part.
    pub fn datetime(self) -> DateTime {
        match self {
            Moment::Date(date) => date.to_datetime(Time::midnight()),
            Moment::Time(time) => EPOCH.to_datetime(time),
            Moment::DateTime(datetime) | Moment::Instant(datetime, _) => datetime,
        }
    }

    /// The time since 1970 began in UTC.
    pub fn since_epoch(self) -> SignedDuration {
        let offset = self.offset().map_or(0, Offset::seconds);
        self.datetime().duration_since(EPOCH.to_datetime(Time::midnight()))
            - SignedDuration::from_secs(offset.into())
    }

    /// Appends the ISO form. This is quicker than `write!`.
    pub fn write(self, out: &mut String) {
        if let Some(date) = self.date() {
            push_padded(out, date.year().into(), 4);
            push_parts(out, '-', [date.month(), date.day()]);
        }
        if let Some(time) = self.time() {
            out.extend(self.date().map(|_| 'T'));
            push_padded(out, time.hour().into(), 2);
            push_parts(out, ':', [time.minute(), time.second()]);
            if time.subsec_nanosecond() != 0 {
                out.push('.');
                push_padded(out, time.subsec_nanosecond().into(), 9);
                out.truncate(out.trim_end_matches('0').len());
            }
        }
        match self.offset() {
            Some(offset) if offset.is_zero() => out.push('Z'),
            Some(offset) => push_offset(out, offset, Some(":")),
            None => {}
        }
    }

    /// Joins what a reader found.
    pub(super) fn new(date: Date, time: Option<Time>, offset: Option<Offset>) -> Moment {
        match (time, offset) {
            (None, _) => Moment::Date(date),
            (Some(time), None) => Moment::DateTime(date.to_datetime(time)),
            (Some(time), Some(offset)) => Moment::Instant(date.to_datetime(time), offset),
        }
    }
}

fn push_parts(out: &mut String, separator: char, parts: [i8; 2]) {
    for part in parts {
        out.push(separator);
        push_padded(out, part.into(), 2);
    }
}

/// Appends an offset's sign and hours, and its minutes if there is a separator for them.
pub(super) fn push_offset(out: &mut String, offset: Offset, separator: Option<&str>) {
    let minutes = i64::from(offset.seconds().abs() / 60);
    out.push(if offset.is_negative() { '-' } else { '+' });
    push_padded(out, minutes / 60, 2);
    if let Some(separator) = separator {
        out.push_str(separator);
        push_padded(out, minutes % 60, 2);
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::with_capacity(32);
        self.write(&mut text);
        formatter.pad(&text)
    }
}

impl FromStr for Moment {
    type Err = ValueError;

    /// Reads ISO text, and other text that starts with the year.
    fn from_str(text: &str) -> Result<Moment, ValueError> {
        dates::read_iso(text.trim()).ok_or_else(|| ValueError::new(text, "is not an ISO date"))
    }
}

impl From<&ZonedDateTime> for Moment {
    fn from(clock: &ZonedDateTime) -> Moment {
        Moment::Instant(clock.datetime(), clock.offset())
    }
}

impl Ord for Moment {
    fn cmp(&self, other: &Moment) -> Ordering {
        self.since_epoch().cmp(&other.since_epoch())
    }
}

impl PartialOrd for Moment {
    fn partial_cmp(&self, other: &Moment) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Moment {
    fn eq(&self, other: &Moment) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Moment {}

impl Serialize for Moment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Moment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Moment, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// The present, by which a two-digit year is placed: within 80 years before it and 20 after.
/// It is made from a date, or from a year, which stands for its first day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Today {
    year: i16,
    month_and_day: (i64, i64),
}

impl Today {
    /// The full year of a date whose year has two digits.
    pub(super) fn place(self, two_digits: i64, month_and_day: (i64, i64)) -> i64 {
        let earliest = i64::from(self.year) - 80;
        let year = earliest + (two_digits - earliest).rem_euclid(100);
        if year == earliest && month_and_day < self.month_and_day { year + 100 } else { year }
    }
}

impl From<i16> for Today {
    fn from(year: i16) -> Today {
        Today { year, month_and_day: (1, 1) }
    }
}

impl From<Date> for Today {
    fn from(date: Date) -> Today {
        Today { year: date.year(), month_and_day: (date.month().into(), date.day().into()) }
    }
}
