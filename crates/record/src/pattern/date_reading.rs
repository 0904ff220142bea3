//! Reading a date by a pattern, strictly.

use std::ops::RangeInclusive;

use jiff::civil::{Date, Time};
use jiff::tz::Offset;

use super::date_pattern::{Field, Part};
use super::scanner::{MONTHS, Scanner, WEEKDAYS, date};
use super::{Moment, Today};

/// Why a text was not read. The pattern follows in the message.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("does not fit the date pattern")]
    Shape,
    #[error("is not a day or time that exists, read as")]
    NoSuchMoment,
    #[error("has a short year, which needs `yy` in place of `yyyy` in")]
    ShortYear,
}

#[derive(Default)]
struct Found {
    year: Option<i64>,
    has_short_year: bool,
    month: Option<i64>,
    day: Option<i64>,
    day_of_year: Option<i64>,
    weekday: Option<i64>,
    half_day: Option<i64>,
    hour_of_day: Option<i64>,
    hour_of_half: Option<i64>,
    minute: Option<i64>,
    second: Option<i64>,
    millisecond: Option<i64>,
    offset: Option<Offset>,
}

pub(super) fn read(parts: &[Part], text: &str, today: Today) -> Result<Moment, Fault> {
    let mut text = Scanner(text);
    let mut found = Found::default();
    for (index, part) in parts.iter().enumerate() {
        match *part {
            Part::Literal(ref literal) => {
                text.0 = text.0.strip_prefix(literal.as_str()).ok_or(Fault::Shape)?;
            }
            Part::Field(field, count) => {
                let abuts =
                    matches!(parts.get(index + 1), Some(Part::Field(next, _)) if is_numeric(*next));
                text.skip(b" \t");
                found.take(field, count, abuts, &mut text)?;
            }
        }
    }
    if !text.is_done() {
        return Err(Fault::Shape);
    }
    found.moment(today).ok_or(Fault::NoSuchMoment)
}

fn is_numeric(field: Field) -> bool {
    use Field::{Era, HalfDay, IsoOffset, MailOffset, MonthName, WeekdayName, ZoneName};
    !matches!(field, Era | MonthName | WeekdayName | HalfDay | ZoneName | MailOffset | IsoOffset)
}

impl Found {
    /// Reads one field. A number that abuts another has as many digits as it has letters.
    fn take(
        &mut self,
        field: Field,
        count: usize,
        abuts: bool,
        text: &mut Scanner,
    ) -> Result<(), Fault> {
        let digits = |text: &mut Scanner| {
            text.digits(if abuts { count } else { usize::MAX }).ok_or(Fault::Shape)
        };
        let within = |text: &mut Scanner, range: RangeInclusive<i64>| {
            Some(digits(text)?.value)
                .filter(|value| range.contains(value))
                .ok_or(Fault::NoSuchMoment)
        };
        let (slot, value) = match field {
            Field::Year => {
                let year = digits(text)?;
                self.has_short_year = year.count == 2 && count <= 2;
                if year.count < 4 && !self.has_short_year {
                    return Err(if year.count == 2 { Fault::ShortYear } else { Fault::Shape });
                }
                (&mut self.year, year.value)
            }
            Field::Month => (&mut self.month, within(text, 1..=12)?),
            Field::MonthName => (&mut self.month, text.name(&MONTHS).ok_or(Fault::Shape)?),
            Field::DayOfYear => (&mut self.day_of_year, within(text, 1..=366)?),
            Field::Day => (&mut self.day, within(text, 1..=31)?),
            Field::Weekday => (&mut self.weekday, within(text, 1..=7)?),
            Field::WeekdayName => (&mut self.weekday, text.name(&WEEKDAYS).ok_or(Fault::Shape)?),
            Field::HalfDay => (&mut self.half_day, text.half_day().ok_or(Fault::Shape)?),
            Field::Hour { first, span } => {
                let slot = if span == 24 { &mut self.hour_of_day } else { &mut self.hour_of_half };
                (slot, within(text, first..=first + span - 1)? % span)
            }
            Field::Minute => (&mut self.minute, within(text, 0..=59)?),
            Field::Second => (&mut self.second, within(text, 0..=59)?),
            Field::Millisecond => (&mut self.millisecond, within(text, 0..=999)?),
            Field::ZoneName | Field::MailOffset | Field::IsoOffset => {
                self.offset = Some(text.offset().ok_or(Fault::Shape)?);
                return Ok(());
            }
            Field::Era if text.word("AD") => return Ok(()),
            Field::Era | Field::Week(_) => return Err(Fault::Shape),
        };
        match slot.replace(value) {
            Some(earlier) if earlier != value => Err(Fault::NoSuchMoment),
            _ => Ok(()),
        }
    }

    fn moment(&self, today: Today) -> Option<Moment> {
        let has_date = self.year.or(self.month).or(self.day).or(self.day_of_year).is_some();
        let hour = self.hour_of_day.or(self.hour_of_half).or(self.half_day);
        let has_time = hour.or(self.minute).or(self.second).or(self.millisecond).is_some();
        let time = if has_time { Some(self.time()?) } else { None };
        if has_date {
            Some(Moment::new(self.date(today)?, time, self.offset))
        } else {
            time.map(Moment::Time)
        }
    }

    fn date(&self, today: Today) -> Option<Date> {
        let (month, day) = (self.month.unwrap_or(1), self.day.unwrap_or(1));
        let year = match self.year {
            Some(year) if self.has_short_year => today.place(year, (month, day)),
            year => year.unwrap_or(1970),
        };
        let mut date = date(year, month, day).filter(|_| year > 0)?;
        if let Some(ordinal) = self.day_of_year {
            date = date.with().day_of_year(ordinal as i16).build().ok()?;
        }
        let agrees = agrees(self.month, date.month().into())
            && agrees(self.day, date.day().into())
            && agrees(self.weekday, date.weekday().to_monday_one_offset().into());
        agrees.then_some(date)
    }

    fn time(&self) -> Option<Time> {
        let by_half = self.half_day.unwrap_or(0) + self.hour_of_half.unwrap_or(0);
        let hour = self.hour_of_day.unwrap_or(by_half);
        if !agrees(self.half_day, hour / 12 * 12) || !agrees(self.hour_of_half, hour % 12) {
            return None;
        }
        let (minute, second) = (self.minute.unwrap_or(0), self.second.unwrap_or(0));
        let nanosecond = self.millisecond.unwrap_or(0) * 1_000_000;
        Time::new(hour as i8, minute as i8, second as i8, nanosecond as i32).ok()
    }
}

fn agrees(written: Option<i64>, actual: i64) -> bool {
    written.is_none_or(|written| written == actual)
}
