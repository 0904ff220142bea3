//! The first line is a date or number pattern, and the rest is a value to read with it and without.
#![no_main]

use regather::expr::Decimal;
use regather_record::pattern::{
    DateFormat, DatePattern, DecimalSeparator, NumberPattern, as_number, read_date, read_number,
    write_number,
};

const YEAR: i16 = 2024;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (pattern, text) = input.split_once('\n').unwrap_or(("", input));
    dates(pattern, text);
    numbers(pattern, text);
});

fn dates(pattern: &str, text: &str) {
    let format = pattern.parse::<DateFormat>().ok();
    let moments = [None, format.as_ref()].map(|format| read_date(text, format, YEAR));
    for moment in moments.into_iter().flatten() {
        assert_eq!(read_date(&moment.to_string(), None, YEAR).ok(), Some(moment), "{moment}");
        if let Ok(pattern) = DatePattern::new(pattern) {
            let _ = pattern.parse(&pattern.format(moment), YEAR);
        }
    }
}

fn numbers(pattern: &str, text: &str) {
    let pattern = NumberPattern::new(pattern).ok();
    let separators = DecimalSeparator::ALL.iter().copied().map(Some).chain([None]);
    let found = separators.filter_map(|separator| read_number(text, separator).ok());
    let parsed = pattern.as_ref().and_then(|pattern| pattern.parse(text).ok());
    for number in found.chain(parsed).chain([Decimal::MIN]) {
        let mut written = String::new();
        write_number(number, &mut written);
        assert_eq!(as_number(&written), Some(number));
        if let Some(pattern) = &pattern {
            let _ = pattern.parse(&pattern.format(number));
        }
    }
}
