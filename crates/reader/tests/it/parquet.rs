//! Parquet.

use std::sync::Arc;

use parquet::data_type::{
    ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, Int32Type, Int64Type,
};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;
use regather_reader::Code;

use crate::support::{read, read_with, settings};

pub(crate) type Group<'a, 'b> = SerializedRowGroupWriter<'a, &'b mut Vec<u8>>;

pub(crate) fn column<T: DataType>(
    group: &mut Group,
    values: &[T::T],
    defined: &[i16],
    repeated: &[i16],
) {
    let mut column = group.next_column().ok().flatten().expect("another column");
    let [defined, repeated] = [defined, repeated].map(|it| (!it.is_empty()).then_some(it));
    column.typed::<T>().write_batch(values, defined, repeated).expect("sound levels");
    column.close().expect("room in memory");
}

/// Two row groups of the same two rows.
pub(crate) fn sample() -> Vec<u8> {
    let schema = "message tags {
        optional binary tag (STRING);
        required int64 price (DECIMAL(10, 2));
        required fixed_len_byte_array(20) wide (DECIMAL(45, 3));
        required int32 count (INTEGER(32, false));
        required int32 day (DATE);
        required int64 at (TIMESTAMP(NANOS, true));
        optional group design { optional double p; }
        optional group docs (LIST) { repeated group list { optional binary element (STRING); } }
    }";
    let (schema, mut bytes) = (Arc::new(parse_message_type(schema).expect("a schema")), Vec::new());
    let mut file = SerializedFileWriter::new(&mut bytes, schema, Arc::default()).expect("a writer");
    for _ in 0..2 {
        let mut group = file.next_row_group().expect("a row group");
        column::<ByteArrayType>(&mut group, &["007".into()], &[1, 0], &[]);
        column::<Int64Type>(&mut group, &[150, -5], &[], &[]);
        let wide = [[vec![0; 18], vec![48, 57]].concat().into(), vec![0xff; 20].into()];
        column::<FixedLenByteArrayType>(&mut group, &wide, &[], &[]);
        column::<Int32Type>(&mut group, &[-1, 0], &[], &[]);
        column::<Int32Type>(&mut group, &[18_628, -1], &[], &[]);
        column::<Int64Type>(&mut group, &[1_609_495_810_500_000_000, 0], &[], &[]);
        column::<DoubleType>(&mut group, &[3.3], &[2, 0], &[]);
        column::<ByteArrayType>(
            &mut group,
            &["a".into(), "b".into()],
            &[3, 2, 3, 1],
            &[0, 1, 1, 0],
        );
        group.close().expect("room in memory");
    }
    file.close().expect("room in memory");
    bytes
}

#[test]
fn typed_and_nested_columns_read_as_text() {
    let full = "tag=007|price=1.50|wide=12.345|count=4294967295|day=2021-01-01\
        |at=2021-01-01T10:10:10.5Z|design.p=3.3|docs=a;;b";
    let bare = "tag=|price=-0.05|wide=-0.001|count=0|day=1969-12-31|at=1970-01-01T00:00:00Z|design.p=|docs=";
    read(sample()).is(&[full, bare, full, bare], &[]);
}

#[test]
fn a_file_cut_short_or_past_a_limit_is_rejected() {
    let file = sample();
    read(&file[..file.len() - 9]).is_rejected(Code::UnreadableFile, None, "Parquet");
    let narrow = settings().max_columns(3_usize);
    read_with(narrow, &file).is_rejected(Code::LimitExceeded, None, "max_columns");
    let short = settings().max_record_bytes(20_usize);
    read_with(short, &file).is_rejected(Code::LimitExceeded, 1, "max_record_bytes");
}

/// The sample with the first `old` in it replaced.
fn patched(old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut file = sample();
    let at = file.windows(old.len()).position(|bytes| bytes == old).expect("those bytes");
    file.splice(at..at + old.len(), new.iter().copied());
    file
}

#[test]
fn a_page_is_not_taken_at_its_word() {
    // The first page is a dictionary: its type, its two sizes, then its number of values.
    let (sizes, count) = (b"\x15\x04\x15\x0e\x15\x0e", b"\x4c\x15\x02");
    let huge = patched(sizes, b"\x15\x04\x15\xfe\xff\xff\xff\x0f\x15\x0e");
    read(huge).is_rejected(Code::LimitExceeded, 1, "max_held_bytes");
    let crowded = patched(count, b"\x4c\x15\xfe\xff\xff\xff\x0f");
    read(crowded).is_rejected(Code::UnreadableFile, 1, "more values than bytes");
}

#[test]
fn a_schema_is_not_taken_at_its_word() {
    // A footer that holds a version and a list of 32,768 groups, each with this many children.
    let groups = |children: &[u8]| {
        let group = [b"\x35\x00\x18\x01g\x15", children, b"\x00"].concat();
        let footer =
            [b"\x15\x02\x19\xfc\x80\x80\x02", &group.repeat(1 << 15)[..], b"\x00"].concat();
        read([b"PAR1", &footer[..], &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat())
    };
    groups(b"\x02").is_rejected(Code::LimitExceeded, None, "max_depth");
    groups(b"\xfe\xff\xff\xff\x0f").is_rejected(Code::LimitExceeded, None, "max_columns");
}
