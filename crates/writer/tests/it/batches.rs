//! Batches whose columns grow.

use std::io::{Read, Seek, Write};

use proptest::prelude::*;
use regather_record::{Batch, Workers};
use regather_writer::{BatchWriter, Format, WriteSettings};

use crate::support::*;

const NAMES: [&str; 4] = ["a", "b,", "c", "d"];

/// Each batch has the columns of the longest row so far.
fn batches(table: &Rows, length: usize) -> Vec<Batch> {
    let mut width = 0;
    let batch = |rows: &[Vec<Option<String>>]| {
        width = rows.iter().map(Vec::len).fold(width, usize::max);
        let mut batch = Batch::new(NAMES[..width].iter().copied().collect());
        rows.iter().for_each(|row| batch.push_row(1, 1, cells(row)));
        batch
    };
    table.chunks(length).map(batch).collect()
}

fn finish<W: Write + Send>(writer: BatchWriter<W>, batches: &[Batch], threads: usize) -> W {
    let (workers, mut batches) = (Workers::new(threads), batches.iter());
    let written = workers.ordered(
        || writer.part(),
        |_| batches.next(),
        |part, batch, _| part.push(batch),
        |part, pushed| pushed.and_then(|()| part.flush()),
    );
    written.and_then(|()| writer.finish(&workers)).unwrap()
}

fn outputs() -> impl Strategy<Value = (Format, WriteSettings)> {
    let mut outputs = vec![
        (Format::Csv, settings()),
        (Format::Tsv, settings().encoding("utf-16").text_end_of_line("\r\n")),
        (Format::Csv, settings().text_delimiter("||").header_row(0)),
        (Format::Json, settings()),
    ];
    outputs.extend(cfg!(feature = "parquet").then(|| (Format::Parquet, settings())));
    prop::sample::select(outputs)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_table_is_the_one_that_knowing_all_columns_gives(
        table in prop::collection::vec(prop::collection::vec(prop::option::of("[aé,\"\n]{0,3}"), 0..5), 0..8),
        (format, settings) in outputs(),
        length in 1..4_usize,
        threads in 1..4_usize,
    ) {
        let width = table.iter().map(Vec::len).max().unwrap_or(0);
        let expected = write(format, &texts(&NAMES[..width]), &settings, &table)?;
        let batches = batches(&table, length);

        let streamed = finish(BatchWriter::new(format, &settings, Vec::new())?, &batches, threads);
        prop_assert_eq!(&streamed, &expected);

        let writer = BatchWriter::in_file(format, &settings, tempfile::tempfile()?)?;
        let (mut file, mut filed) = (finish(writer, &batches, threads), Vec::new());
        file.rewind()?;
        file.read_to_end(&mut filed)?;
        prop_assert_eq!(filed, expected);
    }
}

#[test]
fn a_table_without_rows_keeps_its_header() {
    let writer = BatchWriter::new(Format::Csv, &settings(), Vec::new()).unwrap();
    assert_eq!(finish(writer.with_columns(texts(&["a", "b"])), &[], 1), b"a,b\n");
}
