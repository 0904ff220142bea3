//! The pieces that dates are written in, taken from the front of a text.

use jiff::civil::Date;
use jiff::tz::Offset;

pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

pub(super) const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// A run of digits.
#[derive(Clone, Copy, Debug)]
pub(super) struct Digits {
    pub value: i64,
    pub count: usize,
}

/// The text that is still to be read. A method that finds nothing leaves it as it was.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scanner<'a>(pub &'a str);

impl Scanner<'_> {
    pub(super) fn is_done(self) -> bool {
        self.0.is_empty()
    }

    /// Runs `read`, and goes back if it fails.
    pub(super) fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let found = read(&mut ahead)?;
        *self = ahead;
        Some(found)
    }

    /// Takes one of these ASCII characters.
    #[inline]
    pub(super) fn one_of(&mut self, characters: &[u8]) -> Option<u8> {
        let found = *self.0.as_bytes().first().filter(|first| characters.contains(first))?;
        self.0 = &self.0[1..];
        Some(found)
    }

    /// Takes any run of these ASCII characters.
    pub(super) fn skip(&mut self, characters: &[u8]) {
        while self.one_of(characters).is_some() {}
    }

    /// Takes a word, ignoring ASCII case.
    pub(super) fn word(&mut self, word: &str) -> bool {
        let split = self.0.split_at_checked(word.len());
        let found = split.filter(|(start, _)| start.eq_ignore_ascii_case(word));
        found.inspect(|(_, rest)| self.0 = rest).is_some()
    }

    /// Takes one digit or more, but at most `limit` and at most 18.
    #[inline]
    pub(super) fn digits(&mut self, limit: usize) -> Option<Digits> {
        let mut digits = Digits { value: 0, count: 0 };
        for digit in self.0.bytes().take(limit.min(18)).take_while(u8::is_ascii_digit) {
            digits.value = digits.value * 10 + i64::from(digit - b'0');
            digits.count += 1;
        }
        self.0 = &self.0[digits.count..];
        (digits.count > 0).then_some(digits)
    }

    /// Takes exactly this many digits.
    #[inline]
    pub(super) fn exactly(&mut self, count: usize) -> Option<i64> {
        self.attempt(|text| text.digits(count).filter(|found| found.count == count))
            .map(|digits| digits.value)
    }

    /// Takes one of the names, in full or as its first three letters, and gives its number from 1.
    pub(super) fn name(&mut self, names: &[&str]) -> Option<i64> {
        let found = names.iter().position(|name| {
            self.word(name) || (*name == "September" && self.word("Sept")) || self.word(&name[..3])
        });
        found.map(|index| index as i64 + 1)
    }

    /// Takes `AM` or `PM`, and gives the hour at which that half of the day starts.
    pub(super) fn half_day(&mut self) -> Option<i64> {
        [("AM", 0), ("PM", 12)].into_iter().find(|(word, _)| self.word(word)).map(|(_, hour)| hour)
    }

    /// Takes `Z`, `+01`, `+0100` or `+01:00`, or `UTC` or `GMT` with or without those numbers.
    pub(super) fn offset(&mut self) -> Option<Offset> {
        let named = self.word("UTC") || self.word("GMT") || self.word("Z");
        let numbers = self.attempt(|text| {
            let sign = if text.one_of(b"+-")? == b'-' { -1 } else { 1 };
            let hours = text.digits(2)?.value;
            let minutes = text.attempt(|text| {
                text.one_of(b":");
                text.exactly(2)
            });
            let minutes = minutes.unwrap_or(0);
            let seconds = sign * (hours * 3600 + minutes * 60);
            Offset::from_seconds(seconds as i32).ok().filter(|_| hours < 24 && minutes < 60)
        });
        numbers.or(named.then_some(Offset::UTC))
    }
}

/// The day with these numbers, if there is one.
pub(super) fn date(year: i64, month: i64, day: i64) -> Option<Date> {
    Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()
}
