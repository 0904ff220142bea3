//! Each output as an independent program reads it. `.ci/outputs` installs those and runs these.

#![cfg(all(feature = "parquet", feature = "xlsx"))]

use std::process::Command;

use regather_writer::Format;
use serde_json::{Value, json};

use crate::support::*;

const AWKWARD: [&str; 9] =
    ["=1+1", "007", "6\", \"x\"", "a\nb", "a\r\nb", " padded ", "<b>&amp;", "Ω 𝄞", "a\tb\\"];

/// Runs a program with the file as its last argument, and gives what it prints.
fn read_with(program: &str, arguments: &[&str], file: &[u8]) -> String {
    let copy = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&copy, file).unwrap();
    let output = Command::new(program).args(arguments).arg(copy.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn python(statements: &str, file: &[u8]) -> Value {
    let script = format!("import json, sys\n{statements}\nprint(json.dumps(result, default=str))");
    serde_json::from_str(&read_with("python3", &["-c", &script], file)).unwrap()
}

fn duckdb(query: &str, file: &[u8]) -> Value {
    python(
        &format!("import duckdb\nresult = duckdb.execute({query:?}, sys.argv[1:]).fetchall()"),
        file,
    )
}

fn openpyxl(expression: &str, file: &[u8]) -> Value {
    let load = "import openpyxl\nsheet = openpyxl.load_workbook(open(sys.argv[1], 'rb')).active";
    python(&format!("{load}\nresult = {expression}"), file)
}

fn awkward_rows() -> Rows {
    AWKWARD.iter().map(|&text| vec![Some(text.to_owned()); 2]).collect()
}

#[test]
#[ignore = "needs DuckDB"]
fn duckdb_reads_awkward_text_in_every_format() {
    let csv =
        "read_csv($1, all_varchar = true, header = true, quote = '\"', escape = '\"', delim =";
    for (format, reader) in [
        (Format::Csv, format!("{csv} ',')")),
        (Format::Tsv, format!("{csv} '\t')")),
        (Format::Json, "read_json($1, format = 'array')".to_owned()),
        (Format::Jsonl, "read_ndjson($1)".to_owned()),
        (Format::Parquet, "read_parquet($1)".to_owned()),
    ] {
        let settings = settings().escape_formulas(false);
        let file = write(format, &texts(&["a", "b"]), &settings, &awkward_rows()).unwrap();
        assert_eq!(
            duckdb(&format!("SELECT a, b FROM {reader}"), &file),
            json!(awkward_rows()),
            "{format}"
        );
    }
}

#[test]
#[ignore = "needs DuckDB"]
fn duckdb_reads_every_typed_value_of_parquet() {
    let (columns, mut rows) = typed_table(140_003);
    let file =
        write_in_stretches(Format::Parquet, &columns, &settings(), &rows, (5000, 2)).unwrap();
    assert_eq!(
        duckdb("SELECT typeof(COLUMNS(*)) FROM read_parquet($1) LIMIT 1", &file),
        json!([[
            "VARCHAR",
            "VARCHAR",
            "VARCHAR",
            "DOUBLE",
            "BIGINT",
            "BOOLEAN",
            "DATE",
            "TIMESTAMP"
        ]])
    );
    assert_eq!(
        duckdb("SELECT integer FROM read_parquet($1) WHERE id = 'P-131072'", &file),
        json!([[265]])
    );
    for row in &mut rows {
        row[3].take_if(|number| number.is_empty());
        row[7] = row[7].as_ref().map(|moment| moment.replace('T', " "));
    }
    assert!(duckdb("SELECT COLUMNS(*)::VARCHAR FROM read_parquet($1)", &file) == json!(rows));
    let empty = write(Format::Parquet, &columns, &settings(), &vec![]).unwrap();
    assert_eq!(duckdb("SELECT count(id) FROM read_parquet($1)", &empty), json!([[0]]));
}

#[test]
#[ignore = "needs openpyxl"]
fn openpyxl_finds_strings_under_a_frozen_header_with_filters() {
    let mut rows = awkward_rows();
    rows.push(vec![Some("\u{1}_x0041_\u{FFFF}".to_owned()); 2]);
    let file = write(Format::Xlsx, &texts(&["a", "b"]), &settings(), &rows).unwrap();
    let layout =
        "[sheet.freeze_panes, sheet.auto_filter.ref, list({c.data_type for c in sheet['A']})]";
    assert_eq!(openpyxl(layout, &file), json!(["A2", "A1:B11", ["s"]]));
    let values =
        "[[openpyxl.utils.escape.unescape(text) for text in row] for row in sheet.values][1:]";
    assert_eq!(openpyxl(values, &file), json!(rows));
}

#[test]
#[ignore = "needs openpyxl"]
fn openpyxl_finds_typed_cells_in_a_table_but_not_among_objects() {
    let (columns, mut rows) = typed_table(3);
    rows[2][3] = Some("1234567890.123456".to_owned());
    rows[2][6] = Some("1899-01-01".to_owned());
    let table = write(Format::Xlsx, &columns, &settings(), &rows).unwrap();
    assert_eq!(
        openpyxl("[row[3:] for row in sheet.values][2:]", &table),
        json!([
            [1.25, -6, false, "1969-12-02 00:00:00", "2024-02-29 23:01:01"],
            ["1234567890.123456", -5, true, "1899-01-01", "2024-02-29 23:02:01"]
        ])
    );
    let objects =
        with_plant("", |schema, objects| write_objects(Format::Xlsx, schema, None, objects));
    assert_eq!(
        openpyxl("[sheet['C3'].value, sheet['F3'].value]", &objects.unwrap()),
        json!(["007", "40.5"])
    );
}

#[test]
#[ignore = "needs xmllint"]
fn xmllint_finds_each_value_in_its_namespace() {
    let path = "string(/*[local-name()='VNETList' and namespace-uri()='http://www.aveva.com/VNET/List']\
        //*[local-name()='Characteristic' and namespace-uri()='http://www.aveva.com/VNET/eiwm'][1]/*[2])";
    for note in AWKWARD {
        let file =
            with_plant(note, |schema, objects| write_objects(Format::Eiwm, schema, None, objects));
        assert_eq!(read_with("xmllint", &["--xpath", path], &file.unwrap()), format!("{note}\n"));
    }
}
