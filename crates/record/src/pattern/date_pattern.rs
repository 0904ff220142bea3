//! Java `SimpleDateFormat` patterns: their letters, and writing by them.

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;

use super::moment::push_offset;
use super::scanner::{MONTHS, WEEKDAYS};
use super::{Moment, PatternError, Today, ValueError, date_reading, push_padded, unquote};

/// A Java `SimpleDateFormat` pattern, with the names and weeks of the US locale.
///
/// ```
/// use regather_record::pattern::DatePattern;
///
/// let moment = DatePattern::new("M/d/yy h:mm a")?.parse("7/4/01 2:08 PM", 2027)?;
/// assert_eq!(moment.to_string(), "2001-07-04T14:08:00");
/// assert_eq!(DatePattern::new("EEE d MMMM")?.format(moment), "Wed 4 July");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DatePattern {
    source: String,
    parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Literal(String),
    /// A letter, and how often it is repeated.
    Field(Field, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    Era,
    Year,
    Month,
    MonthName,
    DayOfYear,
    Day,
    Weekday,
    WeekdayName,
    HalfDay,
    /// An hour of a day or half day, which is `span` hours long and counted from `first`.
    Hour {
        first: i64,
        span: i64,
    },
    Minute,
    Second,
    Millisecond,
    ZoneName,
    MailOffset,
    IsoOffset,
    Week(Week),
}

/// The fields that are only written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Week {
    Year,
    OfYear,
    OfMonth,
    WeekdayInMonth,
}

impl Field {
    fn of(letter: char, count: usize) -> Option<Field> {
        Some(match letter {
            'G' => Field::Era,
            'y' => Field::Year,
            'M' | 'L' if count < 3 => Field::Month,
            'M' | 'L' => Field::MonthName,
            'D' => Field::DayOfYear,
            'd' => Field::Day,
            'u' => Field::Weekday,
            'E' => Field::WeekdayName,
            'a' => Field::HalfDay,
            'H' => Field::Hour { first: 0, span: 24 },
            'k' => Field::Hour { first: 1, span: 24 },
            'K' => Field::Hour { first: 0, span: 12 },
            'h' => Field::Hour { first: 1, span: 12 },
            'm' => Field::Minute,
            's' => Field::Second,
            'S' => Field::Millisecond,
            'z' => Field::ZoneName,
            'Z' => Field::MailOffset,
            'X' if count < 4 => Field::IsoOffset,
            'Y' => Field::Week(Week::Year),
            'w' => Field::Week(Week::OfYear),
            'W' => Field::Week(Week::OfMonth),
            'F' => Field::Week(Week::WeekdayInMonth),
            _ => return None,
        })
    }
}

impl DatePattern {
    /// Compiles a pattern. Every letter of Java's is known.
    pub fn new(pattern: &str) -> Result<DatePattern, PatternError> {
        let mut parts = Vec::new();
        let mut literal = String::new();
        let mut at = 0;
        while let Some(character) = pattern[at..].chars().next() {
            if character == '\'' {
                at = unquote(pattern, at, &mut literal)?;
            } else if character.is_ascii_alphabetic() {
                let end = pattern.len() - pattern[at..].trim_start_matches(character).len();
                let field = Field::of(character, end - at).ok_or_else(|| {
                    let letters = crate::text::excerpt(&pattern[at..end]);
                    let message = format!(
                        "`{letters}` has no meaning in a date pattern; put plain text in single quotes"
                    );
                    PatternError::new(message, at..end)
                })?;
                parts.extend(take_literal(&mut literal));
                parts.push(Part::Field(field, end - at));
                at = end;
            } else {
                literal.push(character);
                at += character.len_utf8();
            }
        }
        parts.extend(take_literal(&mut literal));
        Ok(DatePattern { source: pattern.to_owned(), parts })
    }

    /// Compiles a pattern that dates will be read by. It refuses one that would misread them, as
    /// `YYYY-MM-DD` and `dd/mm/yyyy` would.
    pub fn for_reading(pattern: &str) -> Result<DatePattern, PatternError> {
        let compiled = DatePattern::new(pattern)?;
        match compiled.why_unreadable() {
            Some(reason) => Err(PatternError::new(reason, 0..pattern.len())),
            None => Ok(compiled),
        }
    }

    fn why_unreadable(&self) -> Option<&'static str> {
        let has = |wanted: fn(&Field) -> bool| {
            self.parts.iter().any(|part| matches!(part, Part::Field(field, _) if wanted(field)))
        };
        let has_month = has(|field| matches!(field, Field::Month | Field::MonthName));
        let has_hour = has(|field| matches!(field, Field::Hour { .. }));
        if !has(|_| true) {
            Some("the pattern has no date or time letters, such as `dd/MM/yyyy`")
        } else if has(|field| matches!(field, Field::Week(_))) {
            Some("the week letters `Y`, `w`, `W` and `F` cannot be read; the year is `yyyy`")
        } else if has_month
            && has(|field| *field == Field::DayOfYear)
            && !has(|field| *field == Field::Day)
        {
            Some("`D` is the day of the year; the day of the month is `dd`")
        } else if has(|field| *field == Field::Minute)
            && has(|field| matches!(field, Field::Day | Field::Year))
            && !has_hour
        {
            Some("`mm` is the minute; the month is `MM`")
        } else {
            None
        }
    }

    /// The pattern as it was written.
    pub fn as_str(&self) -> &str {
        &self.source
    }

    /// Whether it reads two-digit years, whose century depends on the present.
    pub fn has_short_years(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Field(Field::Year, ..=2)))
    }

    /// Reads the whole text strictly, into a date, a time or both, as the pattern's letters say.
    pub fn parse(&self, text: &str, today: impl Into<Today>) -> Result<Moment, ValueError> {
        date_reading::read(&self.parts, text.trim(), today.into()).map_err(|fault| {
            ValueError::new(text, format!("{fault} `{}`", crate::text::excerpt(&self.source)))
        })
    }

    /// Writes a moment. One without an offset counts as UTC.
    pub fn format(&self, moment: Moment) -> String {
        let mut text = String::new();
        self.write(moment, &mut text);
        text
    }

    /// Appends what [`DatePattern::format`] gives.
    pub fn write(&self, moment: Moment, out: &mut String) {
        let offset = moment.offset().unwrap_or(Offset::UTC);
        for part in &self.parts {
            match part {
                Part::Literal(text) => out.push_str(text),
                Part::Field(field, count) => write(*field, *count, moment.datetime(), offset, out),
            }
        }
    }
}

fn take_literal(literal: &mut String) -> Option<Part> {
    (!literal.is_empty()).then(|| Part::Literal(std::mem::take(literal)))
}

fn write(field: Field, count: usize, at: DateTime, offset: Offset, out: &mut String) {
    let name = |full: &'static str| if count < 4 { &full[..3] } else { full };
    let year = |year: i16| if count == 2 { i64::from(year) % 100 } else { year.into() };
    let weekday = at.weekday().to_monday_one_offset();
    let number = match field {
        Field::Year => year(at.date().era_year().0),
        Field::Month => at.month().into(),
        Field::DayOfYear => at.day_of_year().into(),
        Field::Day => at.day().into(),
        Field::Weekday => weekday.into(),
        Field::Hour { first, span } => (i64::from(at.hour()) - first).rem_euclid(span) + first,
        Field::Minute => at.minute().into(),
        Field::Second => at.second().into(),
        Field::Millisecond => at.millisecond().into(),
        Field::Week(Week::Year) => year(end_of_week(at.date()).year()),
        Field::Week(Week::OfYear) => (i64::from(end_of_week(at.date()).day_of_year()) + 6) / 7,
        Field::Week(Week::OfMonth) => (i64::from(at.day() - weekday % 7) + 12) / 7,
        Field::Week(Week::WeekdayInMonth) => (i64::from(at.day()) + 6) / 7,
        Field::Era => return out.push_str(if at.year() > 0 { "AD" } else { "BC" }),
        Field::MonthName => return out.push_str(name(MONTHS[at.month() as usize - 1])),
        Field::WeekdayName => return out.push_str(name(WEEKDAYS[weekday as usize - 1])),
        Field::HalfDay => return out.push_str(if at.hour() < 12 { "AM" } else { "PM" }),
        Field::ZoneName if offset.is_zero() => {
            return out.push_str(if count < 4 { "UTC" } else { "Coordinated Universal Time" });
        }
        Field::ZoneName => {
            out.push_str("GMT");
            return push_offset(out, offset, Some(":"));
        }
        Field::MailOffset => return push_offset(out, offset, Some("")),
        Field::IsoOffset if offset.is_zero() => return out.push('Z'),
        Field::IsoOffset => {
            return push_offset(out, offset, [None, Some(""), Some(":")][count - 1]);
        }
    };
    push_padded(out, number, count);
}

/// A week runs from Sunday, and belongs to the year of its Saturday.
fn end_of_week(date: Date) -> Date {
    let days = 6 - i64::from(date.weekday().to_sunday_zero_offset());
    date.saturating_add(jiff::SignedDuration::from_hours(24 * days))
}
