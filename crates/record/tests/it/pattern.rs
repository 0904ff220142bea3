//! Dates, numbers and flags, with patterns and without.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use regather_record::pattern::DecimalSeparator::{Comma, Point};
use regather_record::pattern::{
    DateFormat, DatePattern, Moment, NumberPattern, ValueError, read_boolean, read_date,
    read_number, write_number,
};
use rust_decimal::Decimal;

/// Checks a value's text, or with `!` before it, a part of the error's message.
#[track_caller]
fn check(text: &str, read: Result<impl ToString, ValueError>, expected: &str) {
    let found = read.map_or_else(|error| format!("!{error}"), |value| value.to_string());
    let fits = match expected.strip_prefix('!') {
        Some(part) => found.starts_with('!') && found.contains(part),
        None => found == expected,
    };
    assert!(fits, "`{text}` gave {found}, not {expected}");
}

#[test]
fn numbers_are_read_unless_they_could_be_mistaken() {
    for (text, separator, expected) in [
        ("+0008.80", None, "8.8"),
        ("-0.0", None, "0"),
        (" .5 ", None, "0.5"),
        ("1.234", None, "1.234"),
        ("1.5E-3", None, "0.0015"),
        ("0e999999999", None, "0"),
        ("1,234.5", None, "1234.5"),
        ("1,234,567", None, "1234567"),
        ("12,34,567", None, "1234567"),
        ("−1\u{202f}234", None, "-1234"),
        ("1’234.50", None, "1234.5"),
        ("１２．５", None, "12.5"),
        ("1.000000000000000000000000000000000", None, "1"),
        ("12,5", None, "!decimal_separator"),
        ("1,234", None, "!decimal_separator"),
        ("1.234,5", None, "!decimal_separator"),
        ("1,234", Some(Point), "1234"),
        ("0,234", Some(Point), "!decimal_separator"),
        ("12,5", Some(Point), "!decimal_separator"),
        ("1,234", Some(Comma), "1.234"),
        ("1.234,5", Some(Comma), "1234.5"),
        ("12.5", Some(Comma), "!decimal_separator"),
        ("1e29", None, "!28 digits"),
        ("1e-29", None, "!28 digits"),
    ] {
        check(text, read_number(text, separator), expected);
    }
    for text in ["", "-", ".", "1e", "1.2.3", "1 2", "1_000", "--1", "NaN", "12 bar", "2024-01-31"]
    {
        check(text, read_number(text, None), "!is not a number");
    }
}

#[test]
fn flags_are_read_in_any_case() {
    for (text, expected) in
        [("YES", "true"), (" n", "false"), ("１", "true"), ("False", "false"), ("2", "!yes or no")]
    {
        check(text, read_boolean(text), expected);
    }
}

#[test]
fn dates_are_read_unless_they_could_be_mistaken() {
    for text in [
        "2024-01-31",
        "2024/1/31",
        "2024.01.31",
        "20240131",
        "２０２４年1月31日",
        "31.1.2024",
        "31 Jan 2024",
        "31-JAN-24",
        "31Jan2024",
        "Wed, January 31st, 2024",
        "2024-Jan-31",
    ] {
        check(text, read_date(text, None, 2027), "2024-01-31");
    }
    for (text, expected) in [
        ("2024-01-31 9:05", "2024-01-31T09:05:00"),
        ("2024-01-31T09:05:01.250+0530", "2024-01-31T09:05:01.25+05:30"),
        ("20240131T090501Z", "2024-01-31T09:05:01Z"),
        ("Sept 1, 2024 12:30 am", "2024-09-01T00:30:00"),
        ("10:10:10", "10:10:10"),
        ("03/04/2024", "!date_format"),
        ("31-01-2024", "!date_format"),
        ("45322", "!date_format = \"excel\""),
        ("2023-02-29", "!exists"),
        ("2024-01-31 25:00", "!exists"),
        ("Jan 2024", "!not a date"),
        ("Thu 31 Jan 2024", "!not a date"),
    ] {
        check(text, read_date(text, None, 2027), expected);
    }
}

#[test]
fn dates_are_read_strictly_under_a_format() {
    for (format, text, expected) in [
        ("d/M/yy", "3/4/46", "2046-04-03"),
        ("d/M/yy", "3/4/47", "1947-04-03"),
        ("dd/MM/yyyy", "2024-04-03", "2024-04-03"),
        ("dd/MM/yyyy", "03/04/24", "!needs `yy`"),
        ("dd/MM/yyyy", "31/04/2024", "!exists"),
        ("dd/MM/yyyy", "03/04/2024 10:00", "!does not fit"),
        ("yyyy-dd-MM", "2024-01-13", "!exists"),
        ("EEE d MMMM yyyy", "Fri 29 february 2024", "!exists"),
        ("yyyyDDD", "2024060", "2024-02-29"),
        ("yyyyDDD", "2023366", "!exists"),
        ("yyMMddHHmm", "2402291305", "2024-02-29T13:05:00"),
        ("h:mm a", "12:05 am", "00:05:00"),
        ("HH:mm a", "13:05 AM", "!exists"),
        ("yyyy-MM-dd'T'kk:mm z", "2024-02-29T24:00 GMT-08:00", "2024-02-29T00:00:00-08:00"),
        ("Excel", "45322", "2024-01-31"),
        ("excel", "45322.42372685", "2024-01-31T10:10:10"),
        ("excel", "59", "1900-02-28"),
        ("excel", "60", "!excel"),
        ("excel", "0.5", "12:00:00"),
        ("excel", "1e13", "!excel"),
        ("unix", "-1", "1969-12-31T23:59:59Z"),
        ("unix", "1706695810000", "!unix"),
        ("unix-ms", "1706695810500", "2024-01-31T10:10:10.5Z"),
    ] {
        check(text, read_date(text, Some(&format.parse().unwrap()), 2027), expected);
    }
    for format in ["", "YYYY-MM-dd", "yyyy-MM-DD", "dd/mm/yyyy", "dd 'of", "q"] {
        assert!(format.parse::<DateFormat>().is_err(), "{format}");
    }
}

/// The expected texts here and in the next test are those of OpenJDK 17.
#[test]
fn dates_are_written_as_java_writes_them() {
    for (moment, pattern, expected) in [
        ("2020-12-27T12:00:01.050", "Y YY w ww W F u", "2021 21 1 01 5 4 7"),
        ("2021-01-01T00:00:00.005", "H HH k kk K KK h hh", "0 00 24 24 0 00 12 12"),
        ("2021-01-01T00:00:00.005", "m mm s ss S SS SSS SSSS", "0 00 0 00 5 05 005 0005"),
        (
            "2024-02-29T13:00+05:30",
            "z zzzz Z X XX XXX",
            "GMT+05:30 GMT+05:30 +0530 +05 +0530 +05:30",
        ),
        ("2024-02-29T13:00", "G y yy yyy yyyy yyyyy", "AD 2024 24 2024 2024 02024"),
        ("2024-02-29T13:00", "''yy'' 'at' HH", "'24' at 13"),
    ] {
        assert_eq!(DatePattern::new(pattern).unwrap().format(moment.parse().unwrap()), expected);
    }
}

#[test]
fn numbers_are_written_as_java_writes_them() {
    for (number, pattern, expected) in [
        ("2.5", "#", "2"),
        ("0.5", "#.##", "0.5"),
        ("0.5", "#.00", ".50"),
        ("-0.001", "#,##0.00", "-0.00"),
        ("999.9996", "#,##0.00", "1,000.00"),
        ("1000000", "#,####", "100,0000"),
        ("0.125", "0.0‰", "125.0‰"),
        ("-1234.5", "0.00;(#)", "(1234.50)"),
        ("1", "'#'0 'o''clock'", "#1 o'clock"),
        ("12345.678", "##0.##E0", "12.346E3"),
        ("0.00012345", "00.###E0", "12.345E-5"),
        ("0", "0.00E00", "0.00E00"),
    ] {
        assert_eq!(NumberPattern::new(pattern).unwrap().format(number.parse().unwrap()), expected);
    }
    for pattern in ["", "abc", "0#", "0.#0", "0.0.0", "0,", "0E", "0%%", "0 0", "0;0;0", "'0"] {
        assert!(NumberPattern::new(pattern).is_err(), "{pattern}");
    }
}

#[test]
fn numbers_are_read_strictly_under_a_pattern() {
    for (pattern, text, expected) in [
        ("#,##0.00", "-1,234.5", "-1234.5"),
        ("#,##0.00", "1234", "1234"),
        ("#,##0.00", "12,5", "!does not fit"),
        ("0", "1,234", "!does not fit"),
        ("0%", "12.5%", "0.125"),
        ("0%", "12.5", "!does not fit"),
        ("0;0-", "7-", "-7"),
        ("0.0E0 m", "1.5E-3 m", "0.0015"),
    ] {
        check(text, NumberPattern::new(pattern).unwrap().parse(text), expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn numbers_survive_being_written(mantissa: i128, shift in 32..128_u32, scale in 0..=28_u32) {
        let (number, mut text) = (Decimal::from_i128_with_scale(mantissa >> shift, scale), String::new());
        write_number(number, &mut text);
        prop_assert_eq!(&text, &number.normalize().to_string());
        prop_assert_eq!(read_number(&text, None), Ok(number));
        let pattern = NumberPattern::new(&format!("#,##0.{}%;(#%)", "#".repeat(28))).unwrap();
        prop_assert_eq!(pattern.parse(&pattern.format(number)), Ok(number));
    }

    #[test]
    fn dates_survive_being_written(milliseconds in -60_000_000_000_000..250_000_000_000_000_i64) {
        let moment = read_date(&milliseconds.to_string(), Some(&DateFormat::UnixMs), 2027).unwrap();
        prop_assert_eq!(moment.to_string().parse::<Moment>(), Ok(moment));
        let pattern = DatePattern::new("EEEE d MMM yyyy hhmmssSSS a Z").unwrap();
        prop_assert_eq!(pattern.parse(&pattern.format(moment), 2027), Ok(moment));
    }
}
