//! Other interpretations of a counter in a name, under which two names may have the opposite order.

use jiff::civil::Date;

const WEEK_WORDS: [&str; 5] = ["week", "wk", "w", "cw", "kw"];
const MONTH_WORDS: [&str; 5] = ["month", "mth", "mon", "mo", "m"];
const WEEKS_PER_YEAR: u8 = 53;
const MONTHS_PER_YEAR: u8 = 12;
/// Six-digit numbers that are further apart as dates, such as `100199` and `100200`, are counters.
const MAX_SHORT_DATE_GAP_DAYS: i32 = 3653;

/// What else a counter may mean.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Alternative {
    #[default]
    None,
    /// A date without separators, in each field order that gives a valid one.
    Date {
        year_first: Option<Date>,
        year_last: [Option<Date>; 2],
        has_short_year: bool,
    },
    /// A week or a month, which starts again each year.
    Cyclic {
        value: u8,
        period: u8,
    },
    RomanNumeral {
        length: usize,
    },
}

impl Alternative {
    /// For the number `digits`, which follows `prefix` in a name.
    pub(super) fn from_number(prefix: &str, digits: &str, name_has_year: bool) -> Alternative {
        match digits.len() {
            1 | 2 if !name_has_year => parse_cyclic(prefix, digits).unwrap_or_default(),
            6 | 10 => parse_compact_date(&digits[..6]),
            7 => parse_compact_date(&format!("0{digits}")),
            // A time of day may follow the date.
            8 | 12 | 14 => parse_compact_date(&digits[..8]),
            _ => Alternative::None,
        }
    }

    pub(super) fn from_letters(letters: &str) -> Alternative {
        match letters.to_ascii_lowercase().as_str() {
            "i" | "ii" | "iv" | "v" | "vi" | "ix" | "x" | "xi" | "xv" | "xx" => {
                Alternative::RomanNumeral { length: letters.len() }
            }
            _ => Alternative::None,
        }
    }

    /// Whether this counter may follow `greater`, although it is less in counting order.
    pub(super) fn may_follow(&self, greater: &Alternative) -> bool {
        use Alternative::{Cyclic, Date, RomanNumeral};
        match (self, greater) {
            (Cyclic { value, period }, Cyclic { value: greater_value, .. }) => {
                greater_value.abs_diff(*value) > period / 2
            }
            (RomanNumeral { .. }, RomanNumeral { length }) => *length > 1,
            (
                Date { year_first, year_last, has_short_year },
                Date { year_first: greater_year_first, year_last: greater_year_last, .. },
            ) => {
                // `270128` and `270204` are a week apart year-first, and 24 years day-first.
                let max_gap = match count_days_between(*year_first, *greater_year_first) {
                    Some(gap) => MAX_SHORT_DATE_GAP_DAYS.min(2 * gap),
                    None if *has_short_year => MAX_SHORT_DATE_GAP_DAYS,
                    None => i32::MAX,
                };
                year_last.iter().zip(greater_year_last).any(|(date, greater_date)| {
                    count_days_between(*greater_date, *date)
                        .is_some_and(|gap| (1..=max_gap).contains(&gap))
                })
            }
            _ => false,
        }
    }
}

fn count_days_between(start: Option<Date>, end: Option<Date>) -> Option<i32> {
    Some(start?.until(end?).ok()?.get_days())
}

fn parse_cyclic(prefix: &str, digits: &str) -> Option<Alternative> {
    let prefix = prefix.trim_end_matches(['-', '_', '.', ' ']);
    let lowercase = prefix.to_ascii_lowercase();
    let is_last_word = |word: &&str| {
        lowercase.strip_suffix(word).is_some_and(|rest| {
            let before = &prefix[..rest.len()];
            !before.ends_with(char::is_alphabetic)
                || before.ends_with(char::is_lowercase)
                    && prefix[rest.len()..].starts_with(char::is_uppercase)
        })
    };
    let (_, period) = [(WEEK_WORDS, WEEKS_PER_YEAR), (MONTH_WORDS, MONTHS_PER_YEAR)]
        .into_iter()
        .find(|(words, _)| words.iter().any(is_last_word))?;
    let value = digits.parse().ok().filter(|value| *value <= period)?;
    Some(Alternative::Cyclic { value, period })
}

/// `digits` has six or eight digits.
fn parse_compact_date(digits: &str) -> Alternative {
    let has_short_year = digits.len() == 6;
    let parse_date = |year: &str, month: &str, day: &str| {
        let year = year.parse::<i16>().ok()? + if has_short_year { 2000 } else { 0 };
        let date = Date::new(year, month.parse().ok()?, day.parse().ok()?).ok()?;
        (1900..2100).contains(&year).then_some(date)
    };
    let (leading_year, month_and_day) = digits.split_at(digits.len() - 4);
    let (first, second, year) = (&digits[..2], &digits[2..4], &digits[4..]);
    Alternative::Date {
        year_first: parse_date(leading_year, &month_and_day[..2], &month_and_day[2..]),
        year_last: [parse_date(year, second, first), parse_date(year, first, second)],
        has_short_year,
    }
}
