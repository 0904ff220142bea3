use std::ops::ControlFlow;

use regather_record::{Code, RowCounts, Workers};
use regather_source::{InputFile, Opening, SourceError};

use crate::support::{clock, feed, long_table, read};

#[test]
fn maximum_filter_start_and_sample_apply_in_that_order_across_batches() {
    let settings = "maximum_records = 3500\nrow_filter = '<< @Kind != 0 >>'\nstart_record = 700\n\
                    sample_every = 7\ncolumn_filter = ['kind', 'n']";
    let passed = (1..=3500).filter(|n| n % 3 != 0).skip(699).step_by(7);
    let expected: Vec<_> = passed.map(|n| format!("Kind={} N={n}", n % 3)).collect();
    for mode in ["", "text_mode = false", "text_mode = false\nguess_rows = 9999"] {
        let outcome = read(&format!("{settings}\n{mode}"), &long_table(5000));
        assert_eq!(outcome.rows, expected);
        let accepted = expected.len() as u64;
        assert_eq!(outcome.counts, RowCounts::new(accepted, 3500 - accepted, 0));
    }
}

#[test]
fn zero_turns_a_count_off() {
    let settings = "maximum_records = 0\nstart_record = 0\nsample_every = 0\nsample_count = 0";
    assert_eq!(read(settings, "N\n1\n2\n").firsts(), "1 2");
}

#[test]
fn nothing_after_the_maximum_is_counted_or_reported() {
    let settings =
        "maximum_records = 2\ncontent_type = 'csv'\nforce_field_match = true\nheader_row = 1";
    let outcome = read(settings, &format!("A,B\n1,1\n2\n3\n{}5,\"5\"x\n", "4,4\n".repeat(100)));
    assert_eq!(outcome.counts, RowCounts::new(1, 0, 1));
    assert_eq!(outcome.codes(), [Code::TooFewFields]);
}

#[test]
fn a_filter_that_fails_rejects_only_that_row() {
    let outcome = read("row_filter = '<< @Qty > 5 >>'", "Tag,Qty\na,9\nb,many\nc,\nd,1\n");
    assert_eq!(outcome.counts, RowCounts::new(1, 2, 1));
    let finding = &outcome.findings[0];
    assert_eq!(
        (finding.code, finding.line, finding.cells.len()),
        (Code::ExpressionError, Some(3), 2)
    );
}

#[test]
fn a_filter_sees_the_input_and_the_clock() {
    let settings = "input_identifier = 'IN1'\nrow_filter = \"<< $[this.index] = 2 and \
                    $[source.id] & $[source.file] = 'IN1input' and now.year = 2024 >>\"";
    assert_eq!(read(settings, "N\na\nb\nc\n").firsts(), "b");
}

#[test]
fn a_column_that_the_file_lacks_is_reported_once_with_the_nearest() {
    let outcome = read(
        "row_filter = '<< @Aera.isUnset >>'\ncolumn_filter = ['Tag', 'Aera']",
        "Tag,Area\na,1\nb,2\n",
    );
    assert_eq!(outcome.rows, ["Tag=a", "Tag=b"]);
    assert_eq!(outcome.codes(), [Code::UnknownColumn]);
    assert!(outcome.findings[0].message.ends_with("did you mean `Area`?"));
}

#[test]
fn a_key_that_first_appears_late_is_kept_and_not_reported() {
    let early = format!("{{\"a\":1,\"pad\":\"{}\"}}\n", "x".repeat(1000)).repeat(2500);
    let settings = "row_filter = '<< @late.isSet >>'\ncolumn_filter = ['late', 'a', 'never']";
    let outcome = read(settings, &(early + "{\"late\":2,\"a\":3}\n"));
    assert_eq!(outcome.rows, ["late=2 a=3"]);
    let columns: Vec<_> =
        outcome.findings.iter().map(|finding| finding.column.as_deref()).collect();
    assert_eq!(columns, [Some("never")]);
}

#[test]
fn progress_is_logged_every_so_many_rows() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_writer(log.reopen().unwrap()).finish();
    tracing::subscriber::with_default(subscriber, || {
        let (file, now) = (InputFile::from_bytes("a.csv", long_table(2500)), clock());
        let rows = feed("sample_count = 1000").open(&file, Opening::at(&now)).unwrap();
        let finish = |(): &mut (), ()| Ok::<_, SourceError>(ControlFlow::Continue(()));
        rows.process(&Workers::new(1), || (), |(), _, _| (), finish).unwrap();
    });
    let log = std::fs::read_to_string(log.path()).unwrap();
    let counts: Vec<_> = log.lines().map(|line| line.split_once("a.csv: ").unwrap().1).collect();
    assert_eq!(counts, ["1000 rows read", "2000 rows read"]);
}

#[test]
fn a_maximum_cannot_leave_rows_to_be_lost() {
    for other in ["delete_when_done = true", "move_when_done = 'done'", "incremental_column = 'At'"]
    {
        let found =
            crate::support::mistakes(&format!("file_name = 'a.csv'\nmaximum_records = 1\n{other}"));
        assert!(found.contains("would never be read"), "{found}");
    }
}
