//! Headers, titles, totals and rows of the wrong width.

use regather_reader::Code::{
    DuplicateHeader, MissingColumn, SkippedPreamble, TooFewFields, TooManyFields, TotalsRow,
};
use regather_reader::{Mismatch, Reader, Severity};

use crate::support::{filler, read, read_by, read_with, settings};

#[test]
fn a_title_and_blank_rows_are_skipped() {
    let read = read("Pump list,,\n,,\n\nTag,Area,kW\nP-1,A,5\n , ,\u{a0}\nP-2,B,7\n");
    read.is(&["Tag=P-1|Area=A|kW=5", "Tag=P-2|Area=B|kW=7"], &[(SkippedPreamble, 1)]);
    assert_eq!(read.places, [(5, 1), (7, 2)]);
}

#[test]
fn wanted_columns_pick_out_the_header() {
    let builder = Reader::builder().wanted_columns(["tag no"]);
    read_by(builder, "Project,X\nRev,3\n Tag  No ,kW\nP-1,5\n")
        .is(&["Tag No=P-1|kW=5"], &[(SkippedPreamble, 1)]);
}

#[test]
fn a_stray_line_takes_no_good_rows_with_it() {
    read("Tag,kW\nP-1,5\na,b,c,d,e\nP-2,7\n")
        .is(&["Tag=P-1|kW=5", "Tag=P-2|kW=7"], &[(TooManyFields, 3)]);
    read_with(settings().too_few_fields(Mismatch::Reject), "Tag,kW\nP-1,5\nPage 2\nP-2,7\n")
        .is(&["Tag=P-1|kW=5", "Tag=P-2|kW=7"], &[(TooFewFields, 3)]);
}

#[test]
fn row_numbers_are_those_of_a_spreadsheet() {
    let file = "\"Report\nof pumps\"\n\n,Design,\nTag,\"Max\npressure\",\n,bar,\nP-1,5,x\nP-2,6,\n";
    read_with(settings().header_row(3..=4).first_data_row(6), file)
        .is(&["Tag=P-1|Design Max pressure=5|F3=x", "Tag=P-2|Design Max pressure=6"], &[]);
    read_with(settings().header_row(2), file).is_rejected(MissingColumn, None, "header_row");
}

#[test]
fn first_data_row_may_lie_far_down() {
    let file = format!("A,B\n{}1,2\n", filler());
    read_with(settings().first_data_row(62), &file).is(&["A=1|B=2"], &[]);
    read_with(settings().header_row(1).first_data_row(62), &file).is(&["A=1|B=2"], &[]);
}

#[test]
fn columns_are_named_by_position() {
    read_with(settings().header_row(0).too_many_fields(Mismatch::Ignore), "1,\n2\n3,4,5\n")
        .is(&["F1=1|F2=", "F1=2", "F1=3|F2=4|F3=5"], &[]);
    let named = settings().field_names(["x", "y"]);
    read_with(named.clone().header_row(0), "1,2\n3\n")
        .is(&["x=1|y=2", "x=3"], &[(TooFewFields, 2)]);
    read_with(named, "A,B,C\n1,2,3\n").is(&["x=1|y=2|C=3"], &[(SkippedPreamble, 1)]);
}

#[test]
fn repeated_headers_all_survive() {
    read("Tag,TAG,tag (2),,F4,Tag\na,b,c,d,e,f\n").is(
        &["Tag=a|TAG (3)=b|tag (2)=c|F4 (2)=d|F4=e|Tag (4)=f"],
        &[(DuplicateHeader, 1), (DuplicateHeader, 1)],
    );
}

#[test]
fn a_header_repeated_among_the_rows_is_not_data() {
    let read = read("Tag,kW\nP-1,5\n\u{feff}Tag,kW\nTag,kWh\n");
    read.is(&["Tag=P-1|kW=5", "Tag=Tag|kW=kWh"], &[(DuplicateHeader, 3)]);
    assert_eq!(read.places, [(2, 1), (4, 2)]);
}

#[test]
fn columns_without_a_header_appear_only_where_filled() {
    let file = "A,,B,,\n1,,2,,\n3,x,4\n";
    read(file).is(&["A=1|B=2", "A=3|F2=x|B=4"], &[]);
    assert_eq!(Reader::open(file.as_bytes()).unwrap().columns().unwrap().names(), ["A", "F2", "B"]);
    let late = read_with(
        settings().too_many_fields(Mismatch::Ignore),
        format!("A,B\n{}1,2,,x\n", filler()),
    );
    assert_eq!(late.rows[60], "A=1|B=2|F4=x");
}

#[test]
fn only_a_last_row_of_totals_is_set_aside() {
    let file = format!("Tag,kW\n{}Total,1\nP-1,5\n,GRAND  TOTAL:,6\n,\n", filler());
    let read = read(&file);
    assert_eq!(read.rows[60..], ["Tag=Total|kW=1", "Tag=P-1|kW=5"]);
    assert_eq!(read.noticed(), [(TotalsRow, 64)]);
    assert_eq!(
        read_with(settings().footer_rows(0).too_many_fields(Mismatch::Ignore), &file).rows.len(),
        63
    );
    read_with(settings(), "Tag,kW\nTotal flow meter,5\n").is(&["Tag=Total flow meter|kW=5"], &[]);
}

#[test]
fn footer_rows_are_dropped_whatever_their_width() {
    let read = read_with(settings().footer_rows(2), format!("A,B\n{}a,b,c\n\nEnd", filler()));
    assert_eq!((read.rows.len(), read.noticed(), read.error), (60, vec![], None));
    read_with(settings().footer_rows(9), "A,B\n1,2\n").is(&[], &[]);
}

const RAGGED: &str = "A,B\n1\n2,b,extra\n3,c,,\n";

#[test]
fn short_and_long_rows_can_be_kept() {
    let rows = ["A=1", "A=2|B=b|F3=extra", "A=3|B=c"];
    read_with(settings().too_many_fields(Mismatch::Warning), RAGGED)
        .is(&rows, &[(TooFewFields, 2), (TooManyFields, 3), (TooManyFields, 4)]);
    let quiet = settings().too_few_fields(Mismatch::Ignore).too_many_fields(Mismatch::Ignore);
    read_with(quiet, RAGGED).is(&rows, &[]);
}

#[test]
fn a_forced_match_rejects_rows_and_keeps_their_cells() {
    let read = read_with(settings().force_field_match(true), "A,B\n1\n2,b,extra\n3,c\n");
    read.is(&["A=3|B=c"], &[(TooFewFields, 2), (TooManyFields, 3)]);
    assert_eq!((read.rejected, read.places[0]), (2, (4, 3)));
    let long = &read.findings[1];
    assert_eq!((long.severity, long.record), (Severity::Error, Some(2)));
    assert_eq!(long.cells.last(), Some(&("F3".to_owned(), "extra".into())));
}

#[test]
fn a_mismatch_can_reject_the_file() {
    read_with(settings().too_many_fields(Mismatch::RejectFile), RAGGED).is_rejected(
        TooManyFields,
        3,
        "too_many_fields",
    );
}

#[test]
fn only_listed_null_values_become_empty() {
    read_with(settings().null_values(["n/a", r"\N"]), "n/a,B,C\nn/a,\\N,NA\n")
        .is(&["n/a=|B=|C=NA"], &[]);
}

#[test]
fn a_file_may_have_no_rows() {
    read("A,B").is(&[], &[]);
    read("\n \n").is(&[], &[]);
}
