//! The kind that each typed source gives its cells.

use regather_reader::CellKind::{Boolean, Error, Number, Percentage, Temporal, Text};
use regather_reader::{CellKind, Code, Reader};

use crate::books::{Xlsx, ods, row, spreadsheetml, xls_of, xls_record};
use crate::support::{read, settings};

/// The values of every row, with their kinds. The items of a list count one by one.
pub(crate) fn read_typed_values(file: impl AsRef<[u8]>) -> Vec<(String, CellKind)> {
    let builder = Reader::builder().settings(settings().header_row(0));
    let mut reader = builder.open(file.as_ref()).expect("a valid file");
    let mut values = Vec::new();
    while let Some(row) = reader.next_row().expect("a valid row") {
        let typed = row.typed_cells().flat_map(|(cell, kind)| cell.typed_values(kind));
        values.extend(typed.map(|(text, kind)| (text.to_owned(), kind)));
    }
    values
}

#[track_caller]
pub(crate) fn assert_values(file: impl AsRef<[u8]>, expected: &[(&str, CellKind)]) {
    let values = read_typed_values(file);
    let actual: Vec<_> = values.iter().map(|(text, kind)| (text.as_str(), *kind)).collect();
    assert_eq!(actual, expected);
}

pub(crate) fn build_ods_row(styles: &str, cells: &str) -> Vec<u8> {
    ods(styles, &format!("<table><table-row>{cells}</table-row></table>"))
}

fn build_spreadsheetml_row(cells: &str) -> String {
    let styles = r#"<Style ss:ID="p"><NumberFormat ss:Format="Percent"/></Style>
        <Style ss:ID="d"><NumberFormat ss:Format="[h]:mm"/></Style>"#;
    spreadsheetml(&format!(
        "<Styles>{styles}</Styles><Worksheet><Table><Row>{cells}</Row></Table></Worksheet>"
    ))
}

const WORKBOOK_VALUES: [(&str, CellKind); 8] = [
    ("1.125", Number),
    ("1.125", Text),
    ("0.85", Percentage),
    ("true", Boolean),
    ("2021-01-01", Temporal),
    ("12:00:00", Temporal),
    ("36:00:00", Text),
    ("#N/A", Error),
];

#[test]
fn xlsx_cells_have_kinds() {
    let cells = r#"<row><c><v>1.125</v></c><c t="s"><v>0</v></c><c s="1"><v>0.85</v></c>
        <c t="b"><v>1</v></c><c s="2"><v>44197</v></c><c s="3"><v>0.5</v></c>
        <c s="3"><v>1.5</v></c><c t="e"><v>#N/A</v></c></row>"#;
    let formats = &["0%", "yyyy", "[h]:mm"];
    let workbook = Xlsx { strings: &["<t>1.125</t>"], formats, ..Xlsx::of(cells) };
    assert_values(workbook.bytes(), &WORKBOOK_VALUES);
}

#[test]
fn ods_cells_have_kinds() {
    let cells = r#"<table-cell value-type="float" value="1.125"/>
        <table-cell value-type="string"><p>1.125</p></table-cell>
        <table-cell value="0.85" value-type="percentage"><p>85%</p></table-cell>
        <table-cell boolean-value="true"/><table-cell date-value="2021-01-01"/>
        <table-cell time-value="PT12H"/><table-cell time-value="PT36H"/>
        <table-cell office:value-type="string" string-value="" calcext:value-type="error"><p>#N/A</p></table-cell>"#;
    assert_values(build_ods_row("", cells), &WORKBOOK_VALUES);
}

#[test]
fn spreadsheetml_cells_have_kinds() {
    let cells = [
        ("", "Number", "1.125"),
        ("", "String", "1.125"),
        ("p", "Number", "0.85"),
        ("", "Boolean", "1"),
        ("", "DateTime", "2021-01-01T00:00:00.000"),
        ("d", "DateTime", "1899-12-31T12:00:00.000"),
        ("d", "Number", "1.5"),
        ("", "Error", "#N/A"),
    ];
    let cells = cells.map(|(style, data_type, value)| {
        format!(r#"<Cell ss:StyleID="{style}"><Data ss:Type="{data_type}">{value}</Data></Cell>"#)
    });
    assert_values(build_spreadsheetml_row(&cells.concat()), &WORKBOOK_VALUES);
}

#[test]
fn json_values_and_list_items_have_kinds() {
    let file = r#"[{"a": 1.125, "b": "1.125", "c": false, "d": null, "e": [-2e-7, "x", true]}]"#;
    let expected = [
        ("1.125", Number),
        ("1.125", Text),
        ("false", Boolean),
        ("", Text),
        ("-2e-7", Number),
        ("x", Text),
        ("true", Boolean),
    ];
    assert_values(file, &expected);
    assert_values("{\"a\": 1}\n{\"a\": \"1\"}\n", &[("1", Number), ("1", Text)]);
}

/// A formula without a cached result, one whose result is the empty string, and a number.
const FORMULA_VALUES: [(&str, CellKind); 3] = [("", Error), ("", Text), ("1", Number)];

#[test]
fn xlsx_formula_without_cached_result_is_an_error_cell() {
    for uncomputed in
        ["<c><f>A9</f></c>", "<c><f>A9</f><v/></c>", r#"<c t="str"><f t="shared"/></c>"#]
    {
        let cells =
            format!(r#"<row>{uncomputed}<c t="str"><f>""</f><v></v></c><c><v>1</v></c></row>"#);
        assert_values(Xlsx::of(&cells).bytes(), &FORMULA_VALUES);
        let outcome = read(Xlsx::of(&(row(&["A", "B", "C"]) + &cells)).bytes());
        outcome.is(&["A=|B=|C=1"], &[(Code::ErrorCell, 2)]);
        assert!(outcome.findings[0].message.contains("A2 has a formula without a cached result"));
    }
}

#[test]
fn uncomputed_formula_in_last_column_keeps_its_kind() {
    let cells =
        "<row><c><v>1</v></c><c><v>2</v></c></row><row><c><v>3</v></c><c><f>A9</f></c></row>";
    let expected = [("1", Number), ("2", Number), ("3", Number), ("", Error)];
    assert_values(Xlsx::of(cells).bytes(), &expected);
}

#[test]
fn ods_formula_without_cached_result_is_an_error_cell() {
    let cells = r#"<table-cell formula="of:=[.A9]"/><table-cell formula="of:=T(1)"><p/></table-cell>
        <table-cell formula="of:=1" value="1"/>"#;
    assert_values(build_ods_row("", cells), &FORMULA_VALUES);
}

#[test]
fn ods_error_stored_as_zero_is_an_error_cell() {
    let cells = r#"<table-cell formula="of:=NA()" value-type="float" value="0"><p>#N/A</p></table-cell>
        <table-cell formula="of:=0" value-type="float" value="0"><p>0.00</p></table-cell>"#;
    assert_values(build_ods_row("", cells), &[("#N/A", Error), ("0", Number)]);
}

#[test]
fn spreadsheetml_formula_without_cached_result_is_an_error_cell() {
    let cells = r#"<Cell ss:Formula="=R9C1"/><Cell ss:Formula="=T(1)"><Data ss:Type="String"/></Cell>
        <Cell ss:Formula="=1"><Data ss:Type="Number">1</Data></Cell>"#;
    assert_values(build_spreadsheetml_row(cells), &FORMULA_VALUES);
}

#[test]
fn xls_formula_without_cached_result_is_an_error_cell() {
    let build_formula = |column: u8, result: [u8; 8]| {
        xls_record(
            6,
            &[&[0, 0, column, 0, 0, 0][..], &result, &[0; 6], &[3, 0, 0x1e, 1, 0]].concat(),
        )
    };
    let build_result = |tag, value| [tag, 0, value, 0, 0, 0, 0xff, 0xff];
    let cells = [
        build_formula(0, build_result(0, 0)),
        build_formula(1, build_result(3, 0)),
        build_formula(2, 1_f64.to_le_bytes()),
        build_formula(3, build_result(0, 0)),
        xls_record(0x207, &[1, 0, 0, b'7']),
        build_formula(4, build_result(1, 1)),
        build_formula(5, build_result(2, 0x2a)),
    ];
    let others = [("7", Text), ("true", Boolean), ("#N/A", Error)];
    let mut expected = [FORMULA_VALUES, others].concat();
    let engine_record = xls_record(0x1c1, &[0xc1, 1, 0, 0, 0, 0, 0, 0]);
    assert_values(xls_of(&engine_record, &cells.concat()), &expected);
    // In a workbook that was never calculated, the empty string is a placeholder.
    expected[1].1 = Error;
    assert_values(xls_of(&[], &cells.concat()), &expected);
}
