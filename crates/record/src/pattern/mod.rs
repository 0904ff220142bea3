//! Dates, numbers and flags as people write them: Java patterns, and readers that need none.
//!
//! ```
//! use regather_record::pattern::{DatePattern, read_date, read_number};
//!
//! assert_eq!(read_number("1,234.50", None)?.to_string(), "1234.5");
//! assert_eq!(read_date("31 Jan 2024", None, 2027)?.to_string(), "2024-01-31");
//! assert!(read_date("03/04/2024", None, 2027).is_err());
//!
//! let pattern = DatePattern::new("dd/MM/yyyy")?;
//! assert_eq!(pattern.parse("03/04/2024", 2027)?.to_string(), "2024-04-03");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod date_pattern;
mod date_reading;
mod dates;
mod interval;
mod moment;
mod notation;
mod number_pattern;
mod number_writing;
mod numbers;
mod quantities;
mod scanner;

use std::borrow::Cow;
use std::fmt::NumBuffer;
use std::ops::Range;

pub use date_pattern::DatePattern;
pub use dates::{DateFormat, read_date};
pub use interval::Interval;
pub use moment::{Moment, Today};
pub use notation::Notation;
pub use number_pattern::NumberPattern;
pub use numbers::{DecimalSeparator, as_number, read_number, read_short, write_number};
pub use quantities::{
    QuantityContext, parse_quantity, starts_with_ambiguous_number, starts_with_decimal_comma,
};

use crate::{Mistake, Place, text};

/// A mistake in a date or number pattern.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct PatternError {
    /// What is wrong.
    pub message: String,
    /// The bytes at fault within the pattern.
    pub span: Range<usize>,
}

impl PatternError {
    fn new(message: impl Into<String>, span: Range<usize>) -> PatternError {
        PatternError { message: message.into(), span }
    }

    /// The same, as a mistake in the setting at `place`.
    pub fn into_mistake(self, place: Place) -> Mistake {
        Mistake { span: Some(self.span), ..Mistake::new(place, self.message) }
    }
}

/// Text that cannot be read as the wanted type. The message quotes the text, and names the setting
/// that would help if there is one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` {problem}")]
pub struct ValueError {
    text: String,
    problem: Cow<'static, str>,
}

impl ValueError {
    #[cold]
    fn new(text: &str, problem: impl Into<Cow<'static, str>>) -> ValueError {
        ValueError { text: text::excerpt(text).into_owned(), problem: problem.into() }
    }
}

/// Reads true/false, yes/no, y/n or 1/0, in any case.
pub fn read_boolean(text: &str) -> Result<bool, ValueError> {
    let word = narrow(text.trim());
    let is_among = |words: [&str; 4]| words.iter().any(|known| known.eq_ignore_ascii_case(&word));
    if is_among(["true", "yes", "y", "1"]) {
        Ok(true)
    } else if is_among(["false", "no", "n", "0"]) {
        Ok(false)
    } else {
        Err(ValueError::new(text, "is not true or false, yes or no, y or n, or 1 or 0"))
    }
}

/// Replaces full-width forms, typographic minus signs and special spaces by their ASCII kin.
#[inline]
fn narrow(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let plain = |character: char| match character {
        '\u{ff01}'..='\u{ff5e}' => char::from((character as u32 - 0xfee0) as u8),
        '\u{2212}' => '-',
        '\u{2019}' => '\'',
        _ if character.is_whitespace() => ' ',
        _ => character,
    };
    Cow::Owned(text.chars().map(plain).collect())
}

/// Reads the literal text of a Java pattern that starts with the quote at `start`, and gives the
/// position after it. Two quotes stand for one, inside quotes or out.
fn unquote(pattern: &str, start: usize, literal: &mut String) -> Result<usize, PatternError> {
    let mut at = start + 1;
    if pattern[at..].starts_with('\'') {
        literal.push('\'');
        return Ok(at + 1);
    }
    loop {
        let unclosed = || PatternError::new("this quote is never closed", start..start + 1);
        let close = at + pattern[at..].find('\'').ok_or_else(unclosed)?;
        literal.push_str(&pattern[at..close]);
        if !pattern[close + 1..].starts_with('\'') {
            return Ok(close + 1);
        }
        literal.push('\'');
        at = close + 2;
    }
}

/// Appends a number, with leading zeros up to `width` digits.
fn push_padded(out: &mut String, number: i64, width: usize) {
    if number < 0 {
        out.push('-');
    }
    let mut buffer = NumBuffer::new();
    let digits = number.unsigned_abs().format_into(&mut buffer);
    push_zeros(out, width.saturating_sub(digits.len()));
    out.push_str(digits);
}

#[inline]
fn push_zeros(out: &mut String, count: usize) {
    out.extend(std::iter::repeat_n('0', count));
}
