//! Cell kinds in the formats that have types.

#![cfg(all(feature = "parquet", feature = "xlsx"))]

use std::io::Cursor;

use calamine::{CellErrorType, Data, Reader, Xlsx};
use parquet::file::reader::{FileReader, SerializedFileReader};
use regather_record::CellKind::{self, Boolean, Error, Number, Percentage, Temporal, Text};
use regather_record::{Batch, Cell, ValueType, Workers};
use regather_writer::{BatchWriter, Column, Format, TypingWriter};

use crate::support::{settings, texts};

/// Writes each row with a part of its own, and asserts that both writers give the same bytes.
fn write_rows(format: Format, rows: &[&[(&str, CellKind)]]) -> Vec<u8> {
    let names = &["a", "b", "c", "d", "e", "f", "g", "h"][..rows[0].len()];
    let batch_writer = BatchWriter::new(format, &settings(), Vec::new()).unwrap();
    let typing_writer = TypingWriter::new(format, texts(names), &settings(), Vec::new()).unwrap();
    for row in rows {
        let mut batch = Batch::new(names.iter().copied().collect());
        batch.push_typed_row(1, 1, row.iter().map(|&(text, kind)| (Cell::Text(text), kind)));
        let (mut batch_part, mut table_part) = (batch_writer.part(), typing_writer.create_part());
        batch_part.push(&batch).and_then(|()| batch_part.flush()).unwrap();
        table_part.push_batch(&batch).and_then(|()| table_part.flush()).unwrap();
    }
    let file = batch_writer.finish(&Workers::new(2)).unwrap();
    assert!(file == typing_writer.finish(&Workers::new(1)).unwrap());
    file
}

fn read_parquet(file: Vec<u8>) -> Vec<String> {
    let reader = SerializedFileReader::new(bytes::Bytes::from(file)).unwrap();
    reader.get_row_iter(None).unwrap().map(|row| row.unwrap().to_string()).collect()
}

fn read_first_xlsx_row(file: Vec<u8>) -> Vec<Data> {
    let sheet = Xlsx::new(Cursor::new(file)).unwrap().worksheet_range_at(0).unwrap().unwrap();
    sheet.rows().nth(1).unwrap().to_vec()
}

#[test]
fn xlsx_cell_has_the_type_of_its_kind() {
    let row = [
        ("1.125", Number),
        ("0.85", Percentage),
        ("true", Boolean),
        ("#N/A", Error),
        ("1", Text),
        ("2021-04-03", Temporal),
        ("18:00:00", Temporal),
    ];
    let cells = read_first_xlsx_row(write_rows(Format::Xlsx, &[&row]));
    let expected = [
        Data::Float(1.125),
        Data::Float(0.85),
        Data::Bool(true),
        Data::Error(CellErrorType::NA),
        Data::String("1".into()),
    ];
    assert_eq!(cells[..5], expected);
    for (cell, expected_serial) in cells[5..].iter().zip([44_289.0, 0.75]) {
        assert!(
            matches!(cell, Data::DateTime(date) if date.as_f64() == expected_serial),
            "{cell:?}"
        );
    }
}

#[test]
fn xlsx_cell_that_would_lose_something_stays_text() {
    let row = [
        ("1234567890123456", Number),
        ("2021-04-03T10:00:00+09:00", Temporal),
        ("10:00:00.5", Temporal),
    ];
    let expected = row.map(|(text, _)| Data::String(text.to_owned()));
    assert_eq!(read_first_xlsx_row(write_rows(Format::Xlsx, &[&row])), expected);
}

#[test]
fn parquet_column_has_the_narrowest_type_of_its_kinds() {
    let first = [("1", Number), ("1", Number), ("", Text), ("2021-04-03", Temporal)];
    let second = [("2", Number), ("1.5", Number), ("true", Boolean), ("2021-04-04", Temporal)];
    assert_eq!(
        read_parquet(write_rows(Format::Parquet, &[&first, &second])),
        ["{a: 1, b: 1.0, c: null, d: 2021-04-03}", "{a: 2, b: 1.5, c: true, d: 2021-04-04}"]
    );
}

#[test]
fn parquet_column_with_any_misfit_stays_text() {
    let first = [("1", Number), ("9007199254740993", Number), ("1", Number)];
    let second = [("2", Text), ("1.5", Number), ("true", Boolean)];
    assert_eq!(
        read_parquet(write_rows(Format::Parquet, &[&first, &second])),
        [r#"{a: "1", b: "9007199254740993", c: "1"}"#, r#"{a: "2", b: "1.5", c: "true"}"#]
    );
}

#[test]
fn spooled_parquet_rejects_a_misfit_when_it_is_pushed() {
    let columns = vec![Column::text("id"), Column::new("n", ValueType::Integer)];
    let writer = TypingWriter::new(Format::Parquet, columns, &settings(), Vec::new()).unwrap();
    let mut part = writer.create_part();
    assert!(part.push(["a", "1.5"].map(Cell::Text)).unwrap_err().is_type_mismatch());
    part.push(["b", "2"].map(Cell::Text)).and_then(|()| part.flush()).unwrap();
    assert_eq!(read_parquet(writer.finish(&Workers::new(1)).unwrap()), [r#"{id: "b", n: 2}"#]);
}

#[test]
fn json_shows_typed_cells_as_text() {
    assert_eq!(write_rows(Format::Jsonl, &[&[("1.50", Number)]]), b"{\"a\":\"1.50\"}\n");
}
