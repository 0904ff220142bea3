//! Durations as SQL has them: months, days and a time, none of which converts to another.

use std::fmt;
use std::str::FromStr;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::ValueError;

const SECOND: i64 = 1_000_000_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
/// As PostgreSQL compares intervals, and splits a fraction of a month.
const DAYS_PER_MONTH: i64 = 30;

/// A duration, parsed from ISO 8601 (`P1DT2H`) or from quantities and a clock (`1 day 02:00:00`).
/// A sign applies to its own quantity only.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interval {
    /// The whole months, years included.
    pub months: i32,
    /// The whole days.
    pub days: i32,
    /// The time.
    pub nanoseconds: i128,
}

#[derive(Clone, Copy)]
enum Unit {
    Months(i64),
    Days(i64),
    Nanoseconds(i64),
}

fn find_unit(name: &str) -> Option<Unit> {
    Some(match name {
        "y" | "yr" | "yrs" | "year" | "years" => Unit::Months(12),
        "mon" | "mons" | "month" | "months" => Unit::Months(1),
        "w" | "week" | "weeks" => Unit::Days(7),
        "d" | "day" | "days" => Unit::Days(1),
        "h" | "hr" | "hrs" | "hour" | "hours" => Unit::Nanoseconds(HOUR),
        "m" | "min" | "mins" | "minute" | "minutes" => Unit::Nanoseconds(MINUTE),
        "s" | "sec" | "secs" | "second" | "seconds" => Unit::Nanoseconds(SECOND),
        "ms" | "msec" | "msecs" | "millisecond" | "milliseconds" => Unit::Nanoseconds(1_000_000),
        "us" | "usec" | "usecs" | "microsecond" | "microseconds" => Unit::Nanoseconds(1_000),
        _ => return None,
    })
}

/// Splits `text` before the first character that `predicate` refuses.
fn split_while(text: &str, predicate: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|character| !predicate(character)).unwrap_or(text.len()))
}

fn split_number(text: &str) -> Option<(Decimal, &str)> {
    let unsigned = text.trim_prefix(['+', '-']);
    let (digits, rest) = split_while(unsigned, |character| matches!(character, '0'..='9' | '.'));
    let magnitude = Decimal::from_str_exact(digits).ok()?;
    Some((if text.starts_with('-') { -magnitude } else { magnitude }, rest))
}

impl Interval {
    /// The length by which PostgreSQL compares intervals, with 30 days to a month.
    pub fn get_total_nanoseconds(self) -> i128 {
        let days = i64::from(self.months) * DAYS_PER_MONTH + i64::from(self.days);
        i128::from(days) * i128::from(DAY) + self.nanoseconds
    }

    /// Adds `count` units. A fraction carries into the next smaller field.
    fn add(&mut self, count: Decimal, unit: Unit) -> Option<()> {
        let (Unit::Months(factor) | Unit::Days(factor) | Unit::Nanoseconds(factor)) = unit;
        let count = count.checked_mul(factor.into())?;
        match unit {
            Unit::Months(_) => {
                self.months = self.months.checked_add(count.trunc().to_i32()?)?;
                self.add(count.fract(), Unit::Days(DAYS_PER_MONTH))
            }
            Unit::Days(_) => {
                self.days = self.days.checked_add(count.trunc().to_i32()?)?;
                self.add(count.fract(), Unit::Nanoseconds(DAY))
            }
            Unit::Nanoseconds(_) => {
                self.nanoseconds = self.nanoseconds.checked_add(count.round().to_i128()?)?;
                Some(())
            }
        }
    }

    fn negate(self) -> Option<Interval> {
        Some(Interval {
            months: self.months.checked_neg()?,
            days: self.days.checked_neg()?,
            nanoseconds: -self.nanoseconds,
        })
    }

    /// Parses what follows the `p` of lower-case ISO 8601.
    fn parse_iso(mut text: &str) -> Option<Interval> {
        let mut interval = Interval::default();
        let mut is_time = false;
        loop {
            if let Some(rest) = text.strip_prefix('t') {
                is_time = true;
                text = rest;
            }
            let (count, rest) = split_number(text)?;
            let (name, rest) = rest.split_at_checked(1)?;
            let unit = if name == "m" && !is_time { Unit::Months(1) } else { find_unit(name)? };
            interval.add(count, unit)?;
            if rest.is_empty() {
                return Some(interval);
            }
            text = rest;
        }
    }

    /// Adds `H:MM` or `H:MM:SS.fff`, whose sign applies to all of it.
    fn add_clock(&mut self, clock: &str) -> Option<()> {
        let mut fields = clock.trim_prefix(['+', '-']).split(':');
        for (field, length) in fields.by_ref().take(3).zip([HOUR, MINUTE, SECOND]) {
            let count = Decimal::from_str_exact(field).ok()?;
            let is_in_range = length == HOUR || count < Decimal::from(60);
            if field.contains(['+', '-']) || !is_in_range || length > SECOND && count.scale() > 0 {
                return None;
            }
            let count = if clock.starts_with('-') { -count } else { count };
            self.add(count, Unit::Nanoseconds(length))?;
        }
        fields.next().is_none().then_some(())
    }

    /// Parses `1 year 2 mons -3 days +04:05:06`, `1h30m`, `3 04:05` or `1-2`.
    fn parse_quantities(mut text: &str) -> Option<Interval> {
        let mut interval = Interval::default();
        loop {
            let (word, after_word) = split_while(text, |character| character != ' ');
            let (count, rest) = split_number(text)?;
            text = if word.contains(':') {
                interval.add_clock(word)?;
                after_word
            } else if let Some(months) = rest.strip_prefix('-') {
                let (months, rest) = split_while(months, |character| character.is_ascii_digit());
                let months = i64::from(months.parse::<u8>().ok().filter(|months| *months < 12)?);
                let sign = if word.starts_with('-') { -1 } else { 1 };
                interval.add(count, Unit::Months(12))?;
                interval.add(months.into(), Unit::Months(sign))?;
                rest
            } else {
                let (name, rest) =
                    split_while(rest.trim_start(), |character| character.is_ascii_alphabetic());
                let precedes_clock = name.is_empty() && rest.split(' ').next()?.contains(':');
                interval
                    .add(count, if precedes_clock { Unit::Days(1) } else { find_unit(name)? })?;
                rest
            };
            text = text.trim_start_matches([' ', ',']);
            if text.is_empty() {
                return Some(interval);
            }
        }
    }
}

impl FromStr for Interval {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Interval, ValueError> {
        let lower_case = text.trim().trim_prefix("@ ").to_ascii_lowercase();
        let interval = if let Some(iso) = lower_case.strip_prefix('p') {
            Interval::parse_iso(iso)
        } else if let Some(iso) = lower_case.strip_prefix("-p") {
            Interval::parse_iso(iso).and_then(Interval::negate)
        } else if let Some(quantities) = lower_case.strip_suffix(" ago") {
            Interval::parse_quantities(quantities).and_then(Interval::negate)
        } else {
            Interval::parse_quantities(&lower_case)
        };
        let problem = "is not a duration with units, such as `1 day 02:30:00` or `P1DT2H30M`";
        interval.ok_or_else(|| ValueError::new(text, problem))
    }
}

/// Every field has its sign, so that PostgreSQL reads it alike under any `IntervalStyle`.
impl fmt::Display for Interval {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.nanoseconds < 0 { '-' } else { '+' };
        let seconds = self.nanoseconds.abs() / i128::from(SECOND);
        write!(formatter, "{:+} mons {:+} days {sign}", self.months, self.days)?;
        write!(formatter, "{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
        match self.nanoseconds.abs() % i128::from(SECOND) {
            0 => Ok(()),
            fraction => write!(formatter, ".{}", format!("{fraction:09}").trim_end_matches('0')),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_iso_sql_and_postgres_forms() {
        for (text, expected) in [
            ("P1Y2M3DT4H5M6.5S", "+14 mons +3 days +4:05:06.5"),
            ("-PT36H", "+0 mons +0 days -36:00:00"),
            ("1 year 2 mons -3 days +04:05:06", "+14 mons -3 days +4:05:06"),
            ("-1 2:03:04", "+0 mons -1 days +2:03:04"),
            ("-00:30", "+0 mons +0 days -0:30:00"),
            ("-0-2", "-2 mons +0 days +0:00:00"),
            ("@ 1.5 months ago", "-1 mons -15 days +0:00:00"),
            ("1h30m", "+0 mons +0 days +1:30:00"),
            ("2 days, 0:00:01", "+0 mons +2 days +0:00:01"),
        ] {
            let interval: Interval = text.parse().expect(text);
            assert_eq!(interval.to_string(), expected);
            assert_eq!(expected.parse(), Ok(interval));
        }
    }

    #[test]
    fn rejects_text_without_units_or_out_of_range() {
        for text in
            ["", "10", "P", "PT", "1 fortnight", "1:60", "1:2:3:4", "1:30.5", "3000000000 d"]
        {
            assert!(text.parse::<Interval>().is_err(), "{text}");
        }
    }
}
