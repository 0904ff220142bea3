//! Rows behind the watermark, and last lines without a line end.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use regather_record::Code;
use regather_source::{InputFile, Mark};
use tempfile::TempDir;

use crate::support::{Outcome, feed, try_read};

/// Scans files one after another, and stores the mark as a job does.
struct Scanner {
    settings: String,
    stored_mark: String,
    directory: TempDir,
}

impl Scanner {
    fn new(settings: &str) -> Scanner {
        let settings = format!("incremental_column = 'At'\n{settings}");
        Scanner { settings, stored_mark: "null".to_owned(), directory: TempDir::new().unwrap() }
    }

    fn scan_input(&mut self, input: &InputFile) -> Outcome {
        let earlier: Option<Mark> = serde_json::from_str(&self.stored_mark).unwrap();
        let outcome = try_read(&feed(&self.settings), input, earlier.as_ref()).unwrap();
        let mark = outcome.finished.mark([]).unwrap().inherit_history(earlier.as_ref());
        self.stored_mark = serde_json::to_string(&mark).unwrap();
        outcome
    }

    /// Scans the `rows`, which are separated by spaces.
    fn scan_rows(&mut self, name: &str, rows: &str) -> Outcome {
        let text = format!("Tag,At\n{}\n", rows.replace(' ', "\n"));
        self.scan_input(&InputFile::from_bytes(name, text))
    }

    /// Scans a local file that was modified `age` ago.
    fn scan_file(&mut self, text: &str, age: Duration) -> Outcome {
        let path = self.directory.path().join("log.csv");
        fs::write(&path, text).unwrap();
        File::options()
            .write(true)
            .open(&path)
            .unwrap()
            .set_modified(SystemTime::now() - age)
            .unwrap();
        self.scan_input(&InputFile::from_path(path))
    }
}

#[track_caller]
fn assert_late_rows(outcome: &Outcome, expected_count: u64, is_reported: bool) {
    assert_eq!(outcome.finished.behind_watermark_count, expected_count, "{:?}", outcome.findings);
    assert_eq!(outcome.codes(), &[Code::BehindWatermark][..usize::from(is_reported)]);
}

/// A row for each of these minutes after the start of 2024.
fn generate_rows(minutes: impl IntoIterator<Item = u32>) -> String {
    let mut rows = String::new();
    for minute in minutes {
        let (day, hour) = (minute / 1440 + 1, minute / 60 % 24);
        write!(rows, "r{minute},2024-01-{day:02}T{hour:02}:{:02} ", minute % 60).unwrap();
    }
    rows.trim_end().to_owned()
}

#[test]
fn late_row_is_reported_once_and_stays_counted() {
    let mut scanner = Scanner::new("");
    scanner.scan_rows("a", "a,2024-01-01 c,2024-01-03");
    let outcome = scanner.scan_rows("a", "a,2024-01-01 b,2024-01-02 c,2024-01-03");
    assert_late_rows(&outcome, 1, true);
    assert_eq!((outcome.findings[0].line, outcome.counts.filtered), (Some(3), 3));
    assert_late_rows(
        &scanner.scan_rows("a", "a,2024-01-01 b,2024-01-02 c,2024-01-03 d,2024-01-04"),
        1,
        false,
    );
    assert_late_rows(&scanner.scan_rows("a", "a,2024-01-01 c,2024-01-03 d,2024-01-04"), 0, false);
}

#[test]
fn repeated_hour_is_reported_even_with_equal_values() {
    let mut scanner = Scanner::new("");
    let first_hour = "x,2023-10-29T02:15 x,2023-10-29T02:45";
    scanner.scan_rows("a", first_hour);
    assert_late_rows(&scanner.scan_rows("a", &format!("{first_hour} x,2023-10-29T02:15")), 1, true);
}

#[test]
fn late_row_of_another_file_is_reported() {
    let mut scanner = Scanner::new("");
    scanner.scan_rows("north", "a,2024-01-01 c,2024-01-03");
    assert_late_rows(&scanner.scan_rows("south", "b,2024-01-01"), 1, true);
    assert_late_rows(
        &scanner.scan_rows("north", "a,2024-01-01 c,2024-01-03 d,2024-01-04"),
        0,
        false,
    );
    assert_late_rows(&scanner.scan_rows("copy", "b,2024-01-01"), 1, true);
}

#[test]
fn rows_before_last_scanned_on_are_not_late() {
    let mut scanner = Scanner::new("last_scanned_on = 2024-01-02");
    assert_late_rows(&scanner.scan_rows("a", "a,2024-01-01 c,2024-01-03"), 0, false);
    assert_late_rows(&scanner.scan_rows("b", "b,2024-01-01"), 0, false);
}

#[test]
fn growing_rolling_reversed_and_renamed_exports_have_no_late_rows() {
    for count in [10, 6000] {
        let mut scanner = Scanner::new("");
        scanner.scan_rows("a", &generate_rows(0..count));
        for (name, rows) in [
            ("a", generate_rows(0..count + 1)),
            ("a", generate_rows((0..count + 2).rev())),
            ("b", generate_rows(0..count + 3)),
            ("b", generate_rows(7..count + 4)),
            ("b", generate_rows((7..count + 5).filter(|minute| minute % 50 != 9))),
        ] {
            let outcome = scanner.scan_rows(name, &rows);
            assert_eq!(outcome.counts.accepted, 1);
            assert_late_rows(&outcome, 0, false);
        }
    }
}

#[test]
fn late_row_among_old_rows_of_large_file_is_reported_once() {
    let mut scanner = Scanner::new("");
    let rows = generate_rows(0..6000);
    scanner.scan_rows("a", &rows);
    let rows = format!("late,2024-01-01T01:00:30 {rows}");
    assert_late_rows(&scanner.scan_rows("a", &rows), 1, true);
    assert_late_rows(&scanner.scan_rows("a", &format!("{rows} new,2024-02-01")), 1, false);
    assert_late_rows(&scanner.scan_rows("a", "other,2024-01-01T01:00:40"), 1, true);
}

#[test]
fn many_late_rows_give_one_finding_once() {
    let mut scanner = Scanner::new("");
    scanner.scan_rows("a", "a,2024-02-01");
    let rows = generate_rows(0..500);
    assert_late_rows(&scanner.scan_rows("a", &rows), 500, true);
    assert_late_rows(&scanner.scan_rows("a", &format!("{rows} b,2024-02-02")), 500, false);
}

#[test]
fn unverifiable_rows_count_if_file_would_be_deleted() {
    let mut scanner = Scanner::new("file_name = '*'\ndelete_when_done = true");
    scanner.scan_rows("a", &generate_rows(0..6000));
    let rows = format!("late,2024-01-01T00:20:30 {}", generate_rows(20..6001));
    assert!(scanner.scan_rows("a", &rows).finished.behind_watermark_count > 0);
}

#[test]
fn mark_size_does_not_grow_with_row_count() {
    let mut scanner = Scanner::new("");
    scanner.scan_rows("a", &generate_rows(0..20_000));
    assert!(scanner.stored_mark.len() < 36_000, "{}", scanner.stored_mark.len());
}

#[test]
fn format_1_mark_keeps_its_row_hashes_and_gives_no_false_warning() {
    let mut scanner = Scanner::new("");
    scanner.stored_mark = r#"{"column":"at","at":1577923200000000,
        "taken":[[1577923200000000,6408865626478357540]],"is_held":false}"#
        .to_owned();
    let first = r#"{"id":"a","at":"2020-01-01"}
        {"id":"b","at":"2020-01-02","n":1.5,"list":[1,true,"x"]}
        {"id":"c","at":"2020-01-04"}"#;
    let outcome = scanner.scan_input(&InputFile::from_bytes("a.jsonl", first));
    assert_eq!(outcome.firsts(), "c");
    assert_late_rows(&outcome, 0, false);
    assert_late_rows(&scanner.scan_rows("other", "x,2020-01-01 y,2020-01-05"), 0, false);
    let second = format!("{first}\n{}", r#"{"id":"late","at":"2020-01-03"}"#);
    assert_late_rows(&scanner.scan_input(&InputFile::from_bytes("a.jsonl", second)), 1, true);
}

#[test]
fn half_written_line_is_taken_once_when_it_ends() {
    for settings in ["", "text_mode = false", "too_few_fields = 'Reject'"] {
        for cut in ["b,2024-01-01,1", "b,2024-01-01,", "b,2024-0", "b"] {
            let mut scanner = Scanner::new(settings);
            let head = "Tag,At,N\na,2024-01-02,5\n";
            for expected in ["a", ""] {
                let outcome = scanner.scan_file(&format!("{head}{cut}"), Duration::ZERO);
                assert_eq!(
                    (outcome.firsts().as_str(), outcome.codes()),
                    (expected, vec![Code::TruncatedFile])
                );
                assert_eq!((outcome.counts.read, outcome.counts.rejected), (2, 0));
                assert!(!outcome.finished.fingerprint.same_content(&outcome.finished.fingerprint));
            }
            let whole = format!("{head}b,2024-01-01,12\n");
            assert_eq!(
                scanner.scan_file(&whole, Duration::ZERO).rows,
                ["Tag=b At=2024-01-01 N=12"]
            );
            let outcome = scanner.scan_file(&whole, Duration::ZERO);
            assert_eq!(outcome.counts.accepted, 0);
            assert_late_rows(&outcome, 0, false);
        }
    }
}

#[test]
fn last_line_without_line_end_is_taken_after_timeout() {
    let text = "Tag,At\na,2024-01-02\nb,2024-01-01";
    let mut scanner = Scanner::new("");
    assert_eq!(scanner.scan_file(text, Duration::from_mins(59)).firsts(), "a");
    assert_eq!(scanner.scan_file(text, Duration::from_mins(61)).firsts(), "b");
    assert_eq!(
        Scanner::new("line_end_timeout = 0").scan_file(text, Duration::ZERO).firsts(),
        "a b"
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn late_rows_of_small_files_are_exactly_those_never_loaded(
        deliveries in vec((0..3_u8, btree_set(0..150_u32, 1..100)), 1..8),
    ) {
        let mut scanner = Scanner::new("");
        let mut loaded = BTreeSet::new();
        for (name, minutes) in deliveries {
            let watermark = loaded.last().copied().unwrap_or(0);
            let late = minutes.range(..watermark).filter(|minute| !loaded.contains(*minute));
            let expected_count = late.count() as u64;
            loaded.extend(minutes.range(watermark..));
            let outcome = scanner.scan_rows(&name.to_string(), &generate_rows(minutes));
            prop_assert_eq!(outcome.finished.behind_watermark_count, expected_count);
        }
    }
}

#[test]
fn record_with_open_quote_is_taken_once_when_it_ends() {
    let mut scanner = Scanner::new("");
    let mut text = "Tag,At,Note\na,2024-01-01,x\nb,2024-01-02,\"one\n".to_owned();
    for (expected, appended) in [("a", "two, 2, II, ii\n"), ("", "three\n"), ("", "four\"\n")] {
        let outcome = scanner.scan_file(&text, Duration::ZERO);
        assert_eq!(outcome.firsts(), expected);
        assert_eq!((outcome.codes(), outcome.counts.rejected), (vec![Code::TruncatedFile], 0));
        assert!(!outcome.finished.fingerprint.same_content(&outcome.finished.fingerprint));
        text.push_str(appended);
    }
    assert_eq!(
        scanner.scan_file(&text, Duration::ZERO).rows,
        ["Tag=b At=2024-01-02 Note=one\ntwo, 2, II, ii\nthree\nfour"]
    );
    assert_eq!(scanner.scan_file(&text, Duration::ZERO).counts.accepted, 0);
}

#[test]
fn stray_quote_above_whole_rows_defers_nothing() {
    let text = "Tag,At,Note\na,2024-01-01,\"open\nb,2024-01-02,x\nc,2024-01-03,y\n";
    assert_eq!(Scanner::new("").scan_file(text, Duration::ZERO).firsts(), "a b c");
}
