//! Parquet and xlsx: their types, their limits and their bytes.

#![cfg(all(feature = "parquet", feature = "xlsx"))]

use calamine::{Data, Reader};
use parquet::file::reader::{FileReader, SerializedFileReader};
use regather_record::{Cell, ObjectSink, SlotKind, ValueType};
use regather_writer::{Column, Format, TableWriter, TypeSurvey, Typed};

use crate::support::*;

fn parquet_rows(file: Vec<u8>) -> Vec<String> {
    let reader = SerializedFileReader::new(bytes::Bytes::from(file)).unwrap();
    reader.get_row_iter(None).unwrap().map(|row| row.unwrap().to_string()).collect()
}

#[test]
fn the_bytes_do_not_depend_on_threads_or_stretches() {
    for (format, count) in [(Format::Parquet, 70_000), (Format::Xlsx, 3_000)] {
        let (columns, rows) = typed_table(count);
        let cut = |cut| write_in_stretches(format, &columns, &settings(), &rows, cut).unwrap();
        assert!(cut((count, 1)) == cut((97, 3)), "{format}");
    }
}

#[test]
fn long_values_end_a_row_group_early() {
    let rows = vec![vec![Some("x".repeat(1 << 20))]; 40];
    let cut = |cut| write_in_stretches(Format::Parquet, &texts(&["a"]), &settings(), &rows, cut);
    let file = cut((40, 1)).unwrap();
    assert!(file == cut((3, 2)).unwrap());
    let reader = SerializedFileReader::new(bytes::Bytes::from(file)).unwrap();
    assert!(reader.metadata().row_groups().iter().map(|group| group.num_rows()).eq([32, 8]));
}

#[test]
fn parquet_refuses_a_misfit_and_goes_on() {
    let columns = vec![Column::text("id"), Column::new("n", ValueType::Integer)];
    let writer = TableWriter::new(Format::Parquet, columns, &settings(), Vec::new()).unwrap();
    let mut part = writer.part();
    part.push(["a", "1"].map(Cell::Text)).unwrap();
    assert!(part.push(["b", "1.5"].map(Cell::Text)).unwrap_err().is_type_mismatch());
    part.push(["", ""].map(Cell::Text)).unwrap();
    part.flush().unwrap();
    assert_eq!(
        parquet_rows(writer.finish().unwrap()),
        [r#"{id: "a", n: 1}"#, r#"{id: "", n: null}"#]
    );
}

#[test]
fn only_what_comes_back_unchanged_is_typed() {
    use ValueType::{Boolean, Date, DateTime, Integer, Number};
    assert_eq!(Typed::read(Number, "0.30000000000000004"), Some(Typed::Number(0.1 + 0.2)));
    assert_eq!(Typed::read(Number, "-0.00"), Some(Typed::Number(0.0)));
    assert_eq!(Typed::read(Date, "1969-12-31"), Some(Typed::Date(-1)));
    assert_eq!(Typed::read(DateTime, "1970-01-01T00:00:01.5"), Some(Typed::DateTime(1_500_000)));
    let misfits = [
        (Number, &["0.1234567890123456789", "1e999", "1e-999", "inf", "NaN", "007", "1;2"][..]),
        (Integer, &["9223372036854775808", "-01"]),
        (Boolean, &["maybe"]),
        (Date, &["2024-02-30", "2024-02-03T10:00"]),
        (DateTime, &["2024-02-03T10:00+02:00", "2024-02-03T10:00Z", "2024-02-03T10:00:00.0000001"]),
    ];
    for (value_type, texts) in misfits {
        texts.iter().for_each(|text| assert_eq!(Typed::read(value_type, text), None, "{text}"));
    }
}

#[test]
fn a_survey_makes_text_of_the_attributes_that_do_not_fit() {
    with_plant("x", |schema, objects| {
        let mut fields = objects[1].fields.to_vec();
        fields[0].value = fields[2].value;
        let types = [objects[1].fields, &fields].map(|fields| {
            let survey = TypeSurvey::new(schema);
            survey.part().push(&regather_record::ObjectView { fields, ..objects[1] }).unwrap();
            survey.into_schema().slots[0].kind
        });
        let expected: [SlotKind; 2] =
            [ValueType::Number, ValueType::Text].map(|it| attribute(it, true));
        assert_eq!(types, expected);
    });
}

fn xlsx_rows(file: Vec<u8>) -> Vec<Vec<Data>> {
    let range = calamine::Xlsx::new(std::io::Cursor::new(file)).unwrap().worksheet_range("Sheet1");
    range.unwrap().rows().map(<[Data]>::to_vec).collect()
}

#[test]
fn a_workbook_gives_awkward_text_back() {
    let awkward =
        [" a\t", "a\r\nb", "<&amp;>]]>", "_x0041_", "_x0041\u{1}", "\0\u{fffe}\u{ffff}\u{feff}𝄞"];
    let file = write(Format::Xlsx, &texts(&awkward), &settings(), &rows(&[&awkward])).unwrap();
    assert_eq!(xlsx_rows(file), [awkward; 2]);
}

#[test]
fn a_workbook_has_typed_cells_in_their_places() {
    let (columns, rows) = typed_table(3_000);
    let read = xlsx_rows(write(Format::Xlsx, &columns, &settings(), &rows).unwrap());
    assert_eq!(read.len(), 3_001);
    let [id, area, never, number, integer, flag, Data::DateTime(date), Data::DateTime(moment)] =
        &read[3_000][..]
    else {
        panic!("{:?}", read[3_000])
    };
    assert_eq!([id, area], ["P-002999", "Zone é2"]);
    let typed = [&Data::Empty, &Data::Float(2999.25), &Data::Float(292.0), &Data::Bool(false)];
    assert_eq!([never, number, integer, flag], typed);
    assert_eq!(date.to_ymd_hms_milli(), (1969, 12, 24, 0, 0, 0, 0));
    assert_eq!(moment.to_ymd_hms_milli(), (2024, 2, 29, 23, 59, 1, 0));
}

#[test]
fn a_small_workbook_does_without_zip64() {
    let file = write(Format::Xlsx, &[], &settings(), &vec![]).unwrap();
    let headers = (0..file.len()).filter(|&at| file[at..].starts_with(b"PK\x03\x04"));
    // A header starts with the version of the format that it needs.
    assert_eq!(headers.map(|at| file[at + 4]).collect::<Vec<_>>(), [20; 6]);
    assert!(xlsx_rows(file).is_empty());
}

#[test]
fn a_table_past_the_limits_of_excel_is_refused() {
    let refusal = |columns: usize, rows: Rows| {
        let columns = vec![Column::text("a"); columns];
        write(Format::Xlsx, &columns, &settings(), &rows).unwrap_err().to_string()
    };
    assert!(refusal(16_385, vec![]).starts_with("Excel holds at most 16384 columns"));
    assert!(refusal(1, vec![vec![]; 1_048_576]).starts_with("Excel holds at most 1048576 rows"));
    let long = refusal(1, rows(&[&[&"𝄞".repeat(16_384)]]));
    assert!(long.contains("in column `a` is longer than the 32,767 characters"), "{long}");
}
