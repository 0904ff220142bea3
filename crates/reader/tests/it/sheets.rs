//! Workbooks with several sheets, and the facts about what was left unread.

use regather_reader::Code::{AmbiguousSheet, MissingColumn, TooManyFields};
use regather_reader::{ReadSettings, Reader, ReaderBuilder, ReadingFacts, RecordIds};

use crate::books::{Xlsx, row, sheet_data};
use crate::support::{read, read_by, read_with, settings};

const COVER: (&str, &str) = (r#"name="Cover""#, "Pump list\nRev,3");
const PUMPS: (&str, &str) = (r#"name="Pumps""#, "Tag,Make\nP-1,Halvern");
const VALVES: (&str, &str) = (r#"name="Valves""#, "Valve list\nSize,TAG\nDN50,V-1\n1,V-2,x\n2,V-3");
const DOCUMENTS: (&str, &str) = (r#"name="Documents""#, "Number,Title\nD-1,Layout");

fn build_workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let build_rows = |text: &str| -> String {
        text.lines().map(|line| row(&line.split(',').collect::<Vec<_>>())).collect()
    };
    let sheets = sheets.iter().map(|(name, text)| (*name, sheet_data(&build_rows(text)))).collect();
    Xlsx { sheets, ..Xlsx::default() }.bytes()
}

fn build_job(settings: ReadSettings) -> ReaderBuilder {
    let ids = RecordIds { columns: vec!["Tag".into()], ..RecordIds::default() };
    Reader::builder().settings(settings).wanted_columns(["Tag"]).record_ids(ids)
}

fn read_facts(builder: ReaderBuilder, file: impl AsRef<[u8]>) -> ReadingFacts {
    let mut reader = builder.open(file.as_ref()).expect("a readable file");
    while reader.next_batch().expect("a readable file").is_some() {}
    reader.facts()
}

#[test]
fn rejects_several_sheets_with_the_id_column() {
    read_by(build_job(settings()), build_workbook(&[COVER, PUMPS, VALVES])).is_rejected(
        AmbiguousSheet,
        None,
        "Pumps, Valves",
    );
}

#[test]
fn ignores_hidden_and_empty_sheets_with_the_id_column() {
    let hidden = (r#"name="Old" state="hidden""#, PUMPS.1);
    let file = build_workbook(&[(r#"name="Template""#, "Tag,Make"), hidden, PUMPS]);
    read_by(build_job(settings()), file).is(&["Tag=P-1|Make=Halvern"], &[]);
}

#[test]
fn reads_listed_sheets_as_one_table() {
    let file = build_workbook(&[COVER, PUMPS, VALVES]);
    for settings in [settings().sheet(["pumps", "3"]), settings().sheet("*")] {
        let outcome = read_by(build_job(settings), &file);
        assert_eq!(outcome.rows, ["Tag=P-1|Make=Halvern", "Tag=V-1|Size=DN50", "Tag=V-3|Size=2"]);
        assert_eq!(outcome.places, [(2, 1), (3, 2), (5, 4)]);
        let rejection = outcome.findings.last().unwrap();
        assert_eq!((rejection.code, rejection.record), (TooManyFields, Some(3)));
        assert_eq!(rejection.sheet.as_deref(), Some("Valves"));
    }
}

#[test]
fn rejects_listed_sheet_without_the_id_column() {
    read_by(
        build_job(settings().sheet(["Pumps", "Documents"])),
        build_workbook(&[PUMPS, DOCUMENTS]),
    )
    .is_rejected(MissingColumn, None, "Documents");
}

#[test]
fn warns_of_unread_sheets_when_no_columns_are_named() {
    let file = build_workbook(&[PUMPS, DOCUMENTS]);
    let outcome = read(&file);
    outcome.is(&["Tag=P-1|Make=Halvern"], &[(AmbiguousSheet, 0)]);
    assert!(outcome.findings[0].message.contains("Documents"));
    read_with(settings().sheet("Pumps"), &file).is(&["Tag=P-1|Make=Halvern"], &[]);
}

#[test]
fn serializes_one_sheet_as_a_string() {
    for (settings, expected) in [
        (settings().sheet("Pumps"), r#"{"sheet":"Pumps"}"#),
        (settings().sheet("*"), r#"{"sheet":"*"}"#),
        (settings().sheet(["a", "b"]), r#"{"sheet":["a","b"]}"#),
    ] {
        assert_eq!(serde_json::to_string(&settings).unwrap(), expected);
        assert_eq!(serde_json::from_str::<ReadSettings>(expected).unwrap(), settings);
    }
}

#[test]
fn reports_content_that_a_heuristic_left_out() {
    for file in [
        b"Tag,kW\nP-1,5\nTotal,5\n".to_vec(),
        b"Tag,kW\nP-1,5\n\nRev,By,Date\n".to_vec(),
        b"P-0,4\nTag,kW\nP-1,5\n".to_vec(),
        b"P-1,5\nP-2,6\nTag,kW\n1003,7\n".to_vec(),
        b"Tag,kW\nFan,1\n\nTag,Make,Model\nP-2,A,B\n".to_vec(),
        b"Pump,kW\nP-1,5\n".to_vec(),
        b"Tag,kW\nP-1,5,x\nP-2,6,y\nP-3,7\n".to_vec(),
        b"Area,Tag\nA,P-1\nTotal,1\n".to_vec(),
        build_workbook(&[PUMPS, DOCUMENTS]),
    ] {
        assert!(read_facts(build_job(settings()), &file).has_unread_content, "{file:?}");
        let findings = read_by(build_job(settings()), &file).findings;
        let names_setting =
            |name: &&str| findings.iter().any(|finding| finding.message.contains(name));
        assert!(["`sheet", "`header_row", "`footer_rows", "`too_many"].iter().any(names_setting));
    }
    assert!(read_facts(Reader::builder(), "P-0,4\nP-1,5\n").has_unread_content);
}

#[test]
fn reports_no_unread_content_for_titles_covers_and_explicit_settings() {
    for (settings, file) in [
        (settings(), b"Pumps,Rev 3\nTag,kW\n---,---\nP-1,5\n".to_vec()),
        (settings(), build_workbook(&[COVER, PUMPS])),
        (settings().sheet("Pumps"), build_workbook(&[PUMPS, DOCUMENTS])),
        (settings().footer_rows(1), b"Tag,kW\nP-1,5\nTotal,5\n".to_vec()),
    ] {
        assert!(!read_facts(build_job(settings), &file).has_unread_content, "{file:?}");
    }
}

#[test]
fn reports_whether_text_has_final_line_end() {
    let has_line_end = |file: &[u8]| read_facts(Reader::builder(), file).has_final_line_end;
    assert_eq!(has_line_end(b"Tag\nP-1\n"), Some(true));
    assert_eq!(has_line_end(b"Tag\nP-1"), Some(false));
    assert_eq!(has_line_end(&build_workbook(&[PUMPS])), None);
}

#[test]
fn reports_quote_that_swallows_rows() {
    let has_swallowed = |file: &str| read_facts(Reader::builder(), file).has_swallowed_rows;
    assert!(has_swallowed("Tag,A,B\nP-1,\"open,x\nP-2,a,b\nP-3,6\",b"));
    assert!(!has_swallowed("Tag,A,B\nP-1,\"two\nlines\",x\n"));
}

#[test]
fn reports_sheet_that_continues_the_list_without_a_header() {
    for rows in ["P-2,B\nP-3,C", "Fan,B\nTank,C", "Fan,B,x", "P-2,B", "P-2\nP-3"] {
        let file = build_workbook(&[PUMPS, (r#"name="Page2""#, rows)]);
        assert!(read_facts(build_job(settings()), &file).has_unread_content, "{rows}");
        read_by(build_job(settings()), &file).is(&["Tag=P-1|Make=Halvern"], &[(AmbiguousSheet, 0)]);
    }
}

#[test]
fn reports_unread_sheet_that_ends_above_header_row() {
    let pumps = (PUMPS.0, "Pumps\nRev 3\nTag,Make\nP-1,Halvern");
    let file = build_workbook(&[pumps, (r#"name="Page2""#, "P-2,B\nP-3,C")]);
    assert!(read_facts(build_job(settings().header_row(3)), file).has_unread_content);
}

#[test]
fn does_not_read_sheet_that_lists_the_column_names() {
    let notes = (r#"name="Notes""#, "Column,Meaning\nTag,The tag number\nMake,Manufacturer");
    for sheets in [[PUMPS, notes], [notes, PUMPS]] {
        for settings in [settings(), settings().sheet("*")] {
            read_by(build_job(settings), build_workbook(&sheets))
                .is(&["Tag=P-1|Make=Halvern"], &[(AmbiguousSheet, 0)]);
        }
    }
}

#[test]
fn describes_side_note_as_cell_outside_the_header() {
    let outcome = read(build_workbook(&[(PUMPS.0, "Tag,Make\nP-1,A\nP-2,B,check\nP-3,C")]));
    assert_eq!(outcome.noticed(), [(TooManyFields, 3)]);
    assert!(outcome.findings[0].message.contains("a cell outside the header's 2 columns"));
}
