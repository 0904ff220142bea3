use regather_record::Code;
use regather_source::{InputFile, Mark};

use crate::support::{Outcome, feed, mistakes, rejection, try_read};

/// Scans one file again and again, keeping the mark as a job would.
#[derive(Clone, Default)]
struct Job {
    settings: &'static str,
    mark: Option<Mark>,
}

impl Job {
    fn read(&self, text: &str) -> Outcome {
        let feed = feed(&format!("incremental_column = 'at'\n{}", self.settings));
        try_read(&feed, &InputFile::from_bytes("a.csv", text), self.mark.as_ref()).unwrap()
    }

    fn scan_rejecting(&mut self, rows: &str, rejected: &[u64]) -> String {
        let outcome = self.read(&format!("Tag,At\n{}\n", rows.replace(' ', "\n")));
        let stored =
            serde_json::to_string(&outcome.finished.mark(rejected.iter().copied())).unwrap();
        self.mark = serde_json::from_str(&stored).unwrap();
        outcome.firsts()
    }

    fn scan(&mut self, rows: &str) -> String {
        self.scan_rejecting(rows, &[])
    }
}

#[test]
fn later_rows_and_unseen_rows_at_the_mark_are_taken_once() {
    let mut job = Job::default();
    assert_eq!(job.scan("b,2024-01-02 a,2024-01-01"), "b a");
    assert_eq!(job.scan("old,2024-01-01 b,2024-01-02 c,2024-01-02T00:00:00"), "c");
    assert_eq!(job.scan("b,2024-01-02 b,2024-01-02"), "b");
    assert_eq!(job.scan("b,2024-01-02 b,2024-01-02 c,2024-01-02T00:00:00"), "");
    assert_eq!(job.read("At,New,Tag\n2024-01-02,,b\n").firsts(), "");
    assert_eq!(job.scan("d,2024-01-03"), "d");
    assert_eq!(job.scan("e,2024-01-02"), "");
}

#[test]
fn the_mark_never_passes_the_local_clock() {
    let mut job = Job::default();
    assert_eq!(job.scan("a,2024-06-01T11:00 typo,2042-01-01 soon,2024-06-01T12:30"), "a typo soon");
    assert_eq!(job.scan("typo,2042-01-01 soon,2024-06-01T12:30 b,2024-06-01T11:30"), "b");
    assert_eq!(job.scan("c,2024-06-01T11:15"), "");

    let mut job = Job::default();
    assert_eq!(job.scan("soon,2024-06-01T11:00Z"), "soon");
    assert_eq!(job.scan("a,2024-06-01T11:00+02:00"), "a");
}

#[test]
fn a_mended_row_is_taken_with_those_after_it() {
    let rows = "a,2024-01-01 b,2024-01-02 c,2024-01-03";
    let mut job = Job::default();
    job.scan_rejecting(rows, &[2]);
    assert_eq!(job.scan(rows), "b c");
    assert_eq!(job.scan(rows), "");

    let mut job = Job { settings: "force_field_match = true", mark: None };
    assert_eq!(job.scan("a,2024-01-01 b,2024-01-02,surplus c,2024-01-03"), "a c");
    assert_eq!(job.scan(rows), "b c");
}

#[test]
fn a_row_without_a_date_is_rejected_and_keeps_the_mark_where_it_was() {
    let mut job = Job::default();
    let outcome = job.read("Tag,At\na,\nb,10:00\nc,03/04/2024\n");
    assert_eq!((outcome.counts.rejected, outcome.codes()), (3, vec![Code::InvalidValue; 3]));
    assert!(outcome.findings[2].message.contains("date_format"));
    job.scan("a,2024-01-01");
    assert_eq!(job.scan("a,2024-01-01 b,soon c,2024-01-03"), "c");
    assert_eq!(job.scan("a,2024-01-01 b,2024-01-02 c,2024-01-03"), "b c");
}

#[test]
fn the_first_scan_starts_at_last_scanned_on() {
    let mut job =
        Job { settings: "date_format = 'dd/MM/yyyy'\nlast_scanned_on = 2024-02-01", mark: None };
    assert_eq!(job.scan("a,02/01/2024 b,01/02/2024 c,01/03/2024"), "b c");
    assert!(mistakes("incremental_column = 'At'\nlast_scanned_on = 'then'").contains("`then`"));
    assert!(mistakes("last_scanned_on = 2024-02-01").contains("incremental_column"));
    assert_eq!(rejection("incremental_column = 'At'", "Tag,On\na,1\n").code, Code::MissingColumn);
}

#[test]
fn the_marks_of_a_runs_files_merge() {
    let merged = |rejected: &[u64]| {
        let (mut one, mut two) = (Job::default(), Job::default());
        one.scan_rejecting("a,2024-01-01 b,2024-01-02", rejected);
        two.scan("c,2024-01-02 d,2024-01-01");
        Job { mark: Some(one.mark.unwrap().merge(two.mark.unwrap())), ..Job::default() }
    };
    let all = "a,2024-01-01 b,2024-01-02 c,2024-01-02 e,2024-01-02";
    assert_eq!(merged(&[]).scan(all), "e");
    assert_eq!(merged(&[1]).scan(all), "a b e");
}
