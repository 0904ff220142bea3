//! The order that `duplicate_order` gives the rows of one record.

use regather_expr::Value;
use regather_record::pattern::{DateFormat, Moment, as_number, read_date};
use regather_record::text;
use rust_decimal::Decimal;

/// A sort key. Values of different variants sort in the order of the variants.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum OrderKey {
    Unset,
    Number(Decimal),
    Date(Moment),
    Revision(Vec<RevisionToken>),
    List(Vec<OrderKey>),
}

/// A run of digits or of letters. A longer run of either is later: `9` before `10`, `Z` before `AA`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RevisionToken {
    Digits {
        length: usize,
        digits: String,
    },
    /// `length` stops at 3, so that words sort alphabetically.
    Letters {
        length: usize,
        letters: String,
    },
}

/// A date such as `03/04/2024` or `Dec-23`, which no `date_format` explains.
#[derive(Debug)]
pub(super) struct AmbiguousDate(pub(super) String);

impl OrderKey {
    /// `year` expands two-digit years.
    pub(super) fn from_value(
        value: &Value<'_>,
        date_formats: &[DateFormat],
        year: i16,
    ) -> Result<OrderKey, AmbiguousDate> {
        match value {
            Value::Number(number) => Ok(OrderKey::Number(*number)),
            Value::Date(moment) => Ok(OrderKey::Date(*moment)),
            Value::List(values) if !values.is_empty() => {
                let keys =
                    values.iter().map(|value| OrderKey::from_value(value, date_formats, year));
                keys.collect::<Result<_, _>>().map(OrderKey::List)
            }
            Value::Text(text) => OrderKey::from_text(text.trim(), date_formats, year),
            other => OrderKey::from_text(&other.to_string(), date_formats, year),
        }
    }

    fn from_text(
        text: &str,
        date_formats: &[DateFormat],
        year: i16,
    ) -> Result<OrderKey, AmbiguousDate> {
        if text.is_empty() {
            return Ok(OrderKey::Unset);
        }
        let parse_date = |format| read_date(text, format, year).ok();
        if let Some(date) = date_formats.iter().map(Some).find_map(parse_date) {
            Ok(OrderKey::Date(date))
        } else if let Some(number) = as_number(text) {
            Ok(OrderKey::Number(number))
        } else if let Some(date) = parse_date(None) {
            Ok(OrderKey::Date(date))
        } else {
            let tokens = split_revision(&text::fold(text));
            if starts_with_year_last_date(text) || has_month_and_number(&tokens) {
                return Err(AmbiguousDate(text.to_owned()));
            }
            Ok(OrderKey::Revision(tokens))
        }
    }
}

/// Whether `text` starts like `3/4/24`, `03-04-2024` or `03.04.24`. A version such as `1.2.10` does not.
fn starts_with_year_last_date(text: &str) -> bool {
    let date = text.split([' ', 'T']).next().unwrap_or(text);
    if !date.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'/' | b'-' | b'.')) {
        return false;
    }
    let lengths: Vec<_> = date.split(['/', '-', '.']).map(str::len).collect();
    if date.contains('.') {
        lengths == [2, 2, 2]
    } else {
        matches!(lengths[..], [1 | 2, 1 | 2, 2 | 4] | [1 | 2, 4])
    }
}

/// Whether the tokens are like those of `Dec-23` or `March 2024`.
fn has_month_and_number(tokens: &[RevisionToken]) -> bool {
    let is_month = |token: &RevisionToken| match token {
        RevisionToken::Letters { letters, .. } => {
            read_date(&format!("1 {letters} 2000"), None, 2000).is_ok()
        }
        RevisionToken::Digits { .. } => false,
    };
    tokens.iter().any(is_month)
        && tokens.iter().any(|token| matches!(token, RevisionToken::Digits { .. }))
}

/// Punctuation only separates tokens, so `Rev 2` and `rev-2` are equal.
fn split_revision(folded: &str) -> Vec<RevisionToken> {
    let mut tokens = Vec::new();
    let mut rest = folded;
    while let Some(start) = rest.find(char::is_alphanumeric) {
        rest = &rest[start..];
        let is_number = rest.starts_with(|first: char| first.is_ascii_digit());
        let ends_token = |next: char| !next.is_alphanumeric() || next.is_ascii_digit() != is_number;
        let token;
        (token, rest) = rest.split_at(rest.find(ends_token).unwrap_or(rest.len()));
        tokens.push(if is_number {
            let digits = token.trim_start_matches('0');
            RevisionToken::Digits { length: digits.len(), digits: digits.to_owned() }
        } else {
            RevisionToken::Letters {
                length: token.chars().count().min(3),
                letters: token.to_owned(),
            }
        });
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_ascending(texts: &[&str], date_formats: &[DateFormat]) {
        let keys: Vec<_> =
            texts.iter().map(|text| OrderKey::from_text(text, date_formats, 2026).ok()).collect();
        assert!(keys[0].is_some() && keys.is_sorted_by(|left, right| left < right), "{texts:?}");
    }

    #[test]
    fn sorts_revisions_by_number_and_letter() {
        assert_ascending(&["", "2", "10", "A", "b", "Z", "AA", "AB"], &[]);
        assert_ascending(&["R9", "r10", "R10A", "R-11", "R100"], &[]);
        assert_ascending(&["Rev Z", "Rev AA"], &[]);
        assert_ascending(&["1.2.9", "1.2.10", "1.10.0"], &[]);
        assert_ascending(&["Approved", "Draft", "For review"], &[]);
    }

    #[test]
    fn sorts_dates_by_time() {
        let formats: Vec<DateFormat> = "dd/MM/yyyy".parse().into_iter().collect();
        assert_ascending(&["31/12/2023", "02/01/2024", "2024-01-03", "01/02/2024"], &formats);
        assert_ascending(&["31.12.2023", "2 Jan 2024", "01.02.2024"], &[]);
    }

    #[test]
    fn rejects_date_without_its_format() {
        for text in [
            "03/04/2024",
            "3/4/24 10:00",
            "03-04-2024",
            "31.01.24",
            "Dec-23",
            "March 2024",
            "04/2024",
        ] {
            assert!(OrderKey::from_text(text, &[], 2026).is_err(), "{text}");
        }
    }
}
