//! Which rows below the header are data: long rows, totals, ruled lines and second tables.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use regather_reader::Code::{
    DuplicateHeader, TooFewFields, TooManyFields, TotalsRow, TruncatedFile,
};
use regather_reader::{CellKind, Mismatch, Reader, ReaderBuilder, RecordIds, Row, Severity};

use crate::books::{Xlsx, row, sheet_data};
use crate::support::{Outcome, filler, read, read_by, read_with, settings};

fn identify_by(column: &str) -> ReaderBuilder {
    Reader::builder().record_ids(RecordIds { columns: vec![column.into()], ..RecordIds::default() })
}

#[test]
fn rejects_row_with_unquoted_comma_even_if_its_last_cell_is_empty() {
    let outcome = read("Tag,Text,Note\nP-1,Pump, feed,\nP-2,Fan,\nP-3,Tank,\n");
    outcome.is(&["Tag=P-2|Text=Fan|Note=", "Tag=P-3|Text=Tank|Note="], &[(TooManyFields, 2)]);
    assert_eq!((outcome.rejected, outcome.findings[0].severity), (1, Severity::Error));
}

#[test]
fn reads_surplus_of_all_rows_as_unnamed_column() {
    read("Tag,kW\nP-1,5,x\nP-2,6,y\nP-3,7,y,z\n")
        .is(&["Tag=P-1|kW=5|F3=x", "Tag=P-2|kW=6|F3=y"], &[(TooManyFields, 4)]);
}

#[test]
fn warns_once_of_surplus_that_only_most_rows_fill() {
    let file = "Tag,kW\nP-1,5,x\nP-2,6\nP-3,7,y\nP-4,8,z\nP-5,9,\n";
    let outcome = read(file);
    assert_eq!((outcome.rows.len(), outcome.noticed()), (5, vec![(TooManyFields, 3)]));
    assert_eq!(outcome.findings[0].severity, Severity::Warning);
    assert_eq!(read_with(settings().too_many_fields(Mismatch::Ignore), file).noticed(), []);
}

#[test]
fn rejects_row_that_fills_a_surplus_of_trailing_delimiters() {
    read("Tag,Text\nP-1,Fan,\nP-2,Tank,\nP-3,Pump, feed\n")
        .is(&["Tag=P-1|Text=Fan", "Tag=P-2|Text=Tank"], &[(TooManyFields, 4)]);
}

#[test]
fn rejects_any_surplus_of_only_row() {
    read("Tag,Text\nP-1,Pump, feed\n").is(&[], &[(TooManyFields, 2)]);
    read("Tag,Text,Make\nP-1,Pump, feed,\n").is(&[], &[(TooManyFields, 2)]);
}

#[test]
fn rejects_row_wider_than_usual_without_header() {
    let expected = ["F1=P-1|F2=Fan", "F1=P-3|F2=Tank"];
    read_with(settings().header_row(0), "P-1,Fan\nP-2,Pump, feed\nP-3,Tank\n")
        .is(&expected, &[(TooManyFields, 2)]);
    read_with(settings().header_row(0), "P-2,Pump, feed\nP-1,Fan\nP-3,Tank\n")
        .is(&expected, &[(TooManyFields, 1)]);
}

#[test]
fn warns_of_totals_label_beside_a_numeric_id() {
    let outcome = read_by(identify_by("Tag"), "Area,Tag,kW\nA,P-1,1\nTotal,1,1\n");
    outcome.is(&["Area=A|Tag=P-1|kW=1", "Area=Total|Tag=1|kW=1"], &[(TotalsRow, 3)]);
    assert!(outcome.findings[0].message.contains("`footer_rows = 1`"));
}

#[test]
fn rejects_rows_from_a_different_header_with_the_id_column() {
    for (rest, first_line) in [
        ("\nTag,Area,Make\nP-2,2,B\n", 4),
        ("\nValves\nTag,Status\n", 4),
        ("TAG,Area,Make\nP-2,2,B\n", 3),
        ("Status,Tag\nRemoved,P-1\n", 3),
    ] {
        read_by(identify_by("Tag"), format!("Tag,Make,Area\nP-1,A,1\n{rest}")).is(
            &["Tag=P-1|Make=A|Area=1"],
            &[(TooManyFields, first_line), (TooManyFields, first_line + 1)],
        );
    }
    let outcome = read_by(identify_by("Tag"), format!("Tag,kW\n{}kW,Tag\n5,P-1\n", filler()));
    assert_eq!((outcome.rows.len(), outcome.rejected), (60, 2));
}

#[test]
fn keeps_record_that_has_the_id_name_as_a_value() {
    read_by(identify_by("Tag"), "Tag,Kind\nP-1,Tag\n\nP-2,Tag\n")
        .is(&["Tag=P-1|Kind=Tag", "Tag=P-2|Kind=Tag"], &[]);
}

#[test]
fn skips_header_that_is_repeated_in_another_case() {
    read_by(identify_by("Tag"), "Tag,kW\nP-1,5\n\nTAG,KW\nP-2,6\n")
        .is(&["Tag=P-1|kW=5", "Tag=P-2|kW=6"], &[(DuplicateHeader, 4)]);
}

#[test]
fn reads_group_with_side_notes_as_part_of_the_first_table() {
    read("Tag,Make,\nP-1,A,\n,,\nP-2,B,ok\nP-3,C,ok\n")
        .is(&["Tag=P-1|Make=A", "Tag=P-2|Make=B|F3=ok", "Tag=P-3|Make=C|F3=ok"], &[]);
}

#[test]
fn keeps_totals_label_without_number() {
    read("Name,Country\nNorlund,NO\nTotal,FR\n")
        .is(&["Name=Norlund|Country=NO", "Name=Total|Country=FR"], &[]);
}

#[test]
fn keeps_totals_label_beside_an_id() {
    read_by(identify_by("Tag"), "Owner,Tag,kW\nTotal,P-1,5\n")
        .is(&["Owner=Total|Tag=P-1|kW=5"], &[]);
    read_by(identify_by("Tag"), "Owner,Tag,kW\nTotal,,5\n").is(&[], &[(TotalsRow, 2)]);
}

#[test]
fn keeps_totals_label_that_is_a_stored_id() {
    let is_stored = |row: Row<'_>, _: Option<&str>| row.get("Name").first() == Some("Total");
    let ids = RecordIds { is_stored: Some(Arc::new(is_stored)), ..RecordIds::default() };
    let builder = Reader::builder().record_ids(ids);
    read_by(builder.clone(), "Name,Sites\nTotal,5\n").is(&["Name=Total|Sites=5"], &[]);
    read_by(builder, "Name,Sites\nSUM,5\n").is(&[], &[(TotalsRow, 2)]);
}

#[test]
fn counts_totals_row_as_filtered() {
    let mut reader = Reader::open("Tag,kW\nP-1,5\n-----\nTotal,5 kW\n=====\n".as_bytes()).unwrap();
    let counts = reader.next_batch().unwrap().unwrap().counts();
    assert_eq!((counts.read, counts.accepted, counts.filtered), (2, 1, 1));
}

#[test]
fn skips_ruled_lines_and_code_fences() {
    for file in [
        "Tag|Text\n---|----\nP-1|Pump\n",
        "```csv\nTag,Text\nP-1,Pump\n```",
        "+--+--+\nTag|Text\n+==+==+\nP-1|Pump\n+--+--+\n",
        "Tag;Text\n--;--\nP-1;Pump\n────────\n",
    ] {
        read(file).is(&["Tag=P-1|Text=Pump"], &[]);
    }
}

#[test]
fn keeps_row_of_single_dashes() {
    read("Tag,Text\n-,-\n").is(&["Tag=-|Text=-"], &[]);
}

#[test]
fn rejects_second_table_from_its_title_on() {
    let file = "Tag,Text,,\nP-1,Pump,,\n,,,\nRevisions,,,\nRev,Date,By,Note\nA,2024-01-01,,\n";
    let outcome = read(file);
    outcome.is(&["Tag=P-1|Text=Pump"], &[4, 5, 6].map(|line| (TooManyFields, line)));
    assert_eq!(outcome.rejected, 3);
    assert!(outcome.findings[2].message.contains("line 4"));
}

#[test]
fn rejects_second_table_below_sample_and_totals() {
    let outcome = read(format!("Tag,kW\n{}Total,5\n\nRev,Date,By\nA,2024,AB\n", filler()));
    assert_eq!(outcome.rows.len(), 60);
    assert_eq!(outcome.noticed(), [(TotalsRow, 62), (TooManyFields, 64), (TooManyFields, 65)]);
}

#[test]
fn does_not_take_longer_second_table_for_usual_width() {
    let outcome = read(format!("Tag,kW\nP-1,5\n\nRev,Date,By,A,B\n{}", "A,2024,x,y,z\n".repeat(9)));
    assert_eq!((outcome.rows, outcome.rejected), (vec!["Tag=P-1|kW=5".to_owned()], 10));
}

#[test]
fn rejects_only_the_long_row_after_a_blank_row() {
    read("Tag,Text\nP-1,Fan\n\nP-2,Pump, feed\nP-3,Tank\n")
        .is(&["Tag=P-1|Text=Fan", "Tag=P-3|Text=Tank"], &[(TooManyFields, 4)]);
}

#[test]
fn drops_second_table_under_footer_rows() {
    read_with(settings().footer_rows(2), "Tag,kW\nP-1,5\n\nRev,Date,By\nA,2024,AB\n")
        .is(&["Tag=P-1|kW=5"], &[]);
}

#[test]
fn reads_short_rows_without_final_line_end() {
    read("Tag,Text,Note\nP-1,Pump\nP-2,Fan")
        .is(&["Tag=P-1|Text=Pump", "Tag=P-2|Text=Fan"], &[(TooFewFields, 2), (TooFewFields, 3)]);
    read_with(settings().too_few_fields(Mismatch::Ignore), "Tag,Text,Note\nP-1,Pump")
        .is(&["Tag=P-1|Text=Pump"], &[]);
}

#[test]
fn rejects_unterminated_row_shorter_than_the_others() {
    read("Tag,Text,Note\nP-1,Pump\nP-2").is_rejected(TruncatedFile, 3, "cut off");
}

#[test]
fn keeps_cell_kinds_in_merged_buffered_and_uncomputed_cells() {
    let rows = row(&["A", "B"])
        + r#"<row><c><v>1.5</v></c><c t="e"><v>#N/A</v></c></row>"#
        + r#"<row><c r="B3"><f>A1</f></c></row>"#
        + &row(&["end"]);
    let content = sheet_data(&rows) + r#"<mergeCells><mergeCell ref="A2:A3"/></mergeCells>"#;
    let file = Xlsx { sheets: vec![(r#"name="S""#, content)], ..Xlsx::default() }.bytes();
    let settings =
        settings().header_row(1).fill_merged(true).footer_rows(1).null_values(["#N/A", ""]);
    let mut reader = Reader::builder().settings(settings).batch_bytes(1).open(&file[..]).unwrap();
    let mut kinds = Vec::new();
    while let Some(row) = reader.next_row().unwrap() {
        kinds.push([row.kind(0), row.kind(1)]);
    }
    assert_eq!(kinds, [[CellKind::Number, CellKind::Text], [CellKind::Number, CellKind::Error]]);
}

const LINES: &[&str] = &[
    "P-1,5",
    "",
    "",
    "---",
    "Total,5",
    "Notes",
    "Tag",
    "kW,Tag",
    "TAG,KW",
    "Rev,By,Date",
    "A,1,2",
    "P-2,\"x",
    "=\"1\",\"\\\"\"",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn sections_do_not_depend_on_chunk_size(
        lines in prop::collection::vec(select(LINES), 0..12),
        has_filler in any::<bool>(),
        bytes in 1..30_usize,
    ) {
        let filler = if has_filler { filler() } else { String::new() };
        let file = format!("Tag,kW\n{filler}{}", lines.join("\n"));
        let read_in = |bytes| Outcome::of(identify_by("Tag").batch_bytes(bytes), file.as_bytes(), 1);
        prop_assert_eq!(read_in(bytes), read_in(1 << 20));
    }
}
