//! Parquet's kinds, legacy types and unusual pages.

use std::sync::Arc;

use parquet::data_type::{
    BoolType, ByteArrayType, DoubleType, FixedLenByteArrayType, Int32Type, Int96, Int96Type,
};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use regather_reader::CellKind::{Boolean, Number, Temporal, Text};
use regather_reader::Code;

use crate::cell_kinds::assert_values;
use crate::parquet::{Group, column};
use crate::support::read;

fn build_file(fields: &str, write_columns: impl FnOnce(&mut Group)) -> Vec<u8> {
    let schema = parse_message_type(&format!("message m {{ {fields} }}")).expect("a valid schema");
    let mut bytes = Vec::new();
    let mut writer =
        SerializedFileWriter::new(&mut bytes, Arc::new(schema), Arc::default()).expect("a writer");
    let mut group = writer.next_row_group().expect("a row group");
    write_columns(&mut group);
    group.close().expect("a complete row group");
    writer.close().expect("a complete file");
    bytes
}

#[test]
fn parquet_values_have_kinds() {
    let fields = "required binary a (STRING); required int32 b (DECIMAL(5, 3)); required boolean c;
        required int32 d (DATE); repeated double e;";
    let file = build_file(fields, |group| {
        column::<ByteArrayType>(group, &["1.125".into()], &[], &[]);
        column::<Int32Type>(group, &[1125], &[], &[]);
        column::<BoolType>(group, &[true], &[], &[]);
        column::<Int32Type>(group, &[18_628], &[], &[]);
        column::<DoubleType>(group, &[1.5, f64::NAN], &[1, 1], &[0, 1]);
    });
    let expected = [
        ("1.125", Text),
        ("1.125", Number),
        ("true", Boolean),
        ("2021-01-01", Temporal),
        ("1.5", Number),
        ("NaN", Text),
    ];
    assert_values(file, &expected);
}

#[test]
fn binary_value_reads_as_prefixed_hexadecimal_unless_it_is_plain_text() {
    let values = [&b"\x89\0a"[..], b"\0\x01", b"\\x41", b"P-101"].map(Into::into);
    let file = build_file("required binary b;", |group| {
        column::<ByteArrayType>(group, &values, &[], &[]);
    });
    let expected = ["\\x890061", "\\x0001", "\\x5c783431", "P-101"];
    assert_values(file, &expected.map(|text| (text, Text)));
}

#[test]
fn int96_keeps_nanoseconds_in_any_year() {
    let values =
        [2_459_216, 5_373_484].map(|julian_day| Int96::from(vec![123_456_789, 0, julian_day]));
    let file =
        build_file("required int96 t;", |group| column::<Int96Type>(group, &values, &[], &[]));
    let expected = ["2021-01-01T00:00:00.123456789", "9999-12-31T00:00:00.123456789"];
    assert_values(file, &expected.map(|text| (text, Temporal)));
}

#[test]
fn interval_reads_as_iso_duration() {
    let intervals = [[14, 2, 3500], [0, 1, 0], [0, 0, 0]];
    let values = intervals.map(|fields| fields.map(u32::to_le_bytes).concat().into());
    let file = build_file("required fixed_len_byte_array(12) i (INTERVAL);", |group| {
        column::<FixedLenByteArrayType>(group, &values, &[], &[]);
    });
    assert_values(file, &[("P14M2DT3.5S", Text), ("P1D", Text), ("PT0S", Text)]);
}

#[test]
fn empty_inner_list_keeps_outer_items_aligned() {
    let file = build_file("repeated group d { required int32 no; repeated int32 r; }", |group| {
        column::<Int32Type>(group, &[1, 2], &[1, 1], &[0, 1]);
        column::<Int32Type>(group, &[7], &[1, 2], &[0, 1]);
    });
    read(file).is(&["d.no=1;2|d.r=;7"], &[]);
}

/// An integer field in Thrift's compact protocol, after the byte of its ID and type.
fn encode_integer(field_header: u8, value: i64) -> Vec<u8> {
    let mut bytes = vec![field_header];
    let mut zigzag = (value << 1 ^ value >> 63) as u64;
    while zigzag >= 0x80 {
        bytes.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    bytes.push(zigzag as u8);
    bytes
}

/// A plain data page of doubles, with a checksum. The parquet crate's writer omits checksums and
/// empty pages.
fn build_page(values: &[f64]) -> Vec<u8> {
    let data: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    let mut checksum = flate2::Crc::new();
    checksum.update(&data);
    let encode = |values: [i64; 4]| values.map(|value| encode_integer(0x15, value)).concat();
    let size = data.len() as i64;
    let page_header = encode([0, size, size, checksum.sum().cast_signed().into()]);
    let data_header = encode([values.len() as i64, 0, 3, 3]);
    [&page_header[..], b"\x1c", &data_header, b"\0\0", &data].concat()
}

/// A file whose one column, `required double v`, has `pages`.
fn build_file_of_pages(pages: &[&[f64]]) -> Vec<u8> {
    let chunk: Vec<u8> = pages.iter().flat_map(|values| build_page(values)).collect();
    let row_count = encode_integer(0x16, pages.concat().len() as i64);
    let size = encode_integer(0x16, chunk.len() as i64);
    let schema = b"\x15\x02\x19\x2c\x48\x01m\x15\x02\0\x15\x0a\x25\0\x18\x01v\0";
    let column_start = b"\x19\x1c\x19\x1c\x26\x08\x1c\x15\x0a\x19\x15\0\x19\x18\x01v\x15\0";
    let column = [&column_start[..], &row_count, &size, &size, b"\x26\x08\0\0"].concat();
    let footer = [&schema[..], &row_count, &column, &size, &row_count, b"\0\0"].concat();
    [b"PAR1", &chunk[..], &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat()
}

#[test]
fn reads_past_empty_data_pages() {
    let file = build_file_of_pages(&[&[], &[], &[1.5], &[], &[2.5], &[]]);
    read(file).is(&["v=1.5", "v=2.5"], &[]);
}

#[test]
fn rejects_page_with_bad_checksum() {
    let mut file = build_file_of_pages(&[&[16.5]]);
    read(&file).is(&["v=16.5"], &[]);
    let offset = file.windows(8).position(|bytes| bytes == 16.5_f64.to_le_bytes()).unwrap();
    file[offset..offset + 8].copy_from_slice(&96.5_f64.to_le_bytes());
    read(file).is_rejected(Code::UnreadableFile, 1, "checksum");
}
