//! The fast path gives what csv-core and the general path give, wherever the chunks are cut.

use csv_core::ReadFieldResult;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use regather_reader::{Code, ContentType, Mismatch, ReadSettings, Reader, WidthUnit};

use crate::support::{Outcome, filler, read, settings};

fn config(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(7);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

fn text(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

/// Text that csv-core and RFC 4180 agree on, with inch marks besides.
fn well_formed() -> impl Strategy<Value = String> {
    let plain = text(&["a", "é", " x", "6\"", "0123456789abcdefg"], 4);
    let quoted = text(&["a", "é", " ", ",", "\"\"", "\n", "\r\n", "\r", "0123456789abcdefg"], 5);
    let field = prop_oneof![2 => plain, 1 => quoted.prop_map(|text| format!("\"{text}\""))];
    let row = (prop::collection::vec(field, 1..5), select(&["\n", "\r\n", "\r"][..]));
    prop::collection::vec(row.prop_map(|(fields, end)| fields.join(",") + end), 1..7)
        .prop_map(|rows| rows.concat())
}

fn by_csv_core(file: &str) -> Vec<String> {
    let (mut reader, mut input) = (csv_core::Reader::new(), file.as_bytes());
    let (mut rows, mut row, mut field) = (Vec::new(), Vec::new(), vec![0; file.len()]);
    loop {
        let (result, taken, written) = reader.read_field(input, &mut field);
        input = &input[taken..];
        let ReadFieldResult::Field { record_end } = result else { return rows };
        row.push(String::from_utf8_lossy(&field[..written]).into_owned());
        if record_end && row.iter().any(|cell| !cell.trim().is_empty()) {
            let cells = row.iter().zip(1..).map(|(cell, number)| format!("F{number}={cell}"));
            rows.push(cells.collect::<Vec<_>>().join("|"));
        }
        if record_end {
            row.clear();
        }
    }
}

fn outcome(settings: &ReadSettings, file: &str, bytes: usize) -> Outcome {
    let builder = Reader::builder().settings(settings.clone()).batch_bytes(bytes);
    Outcome::of(builder, file.as_bytes(), 1)
}

fn headless() -> ReadSettings {
    settings().header_row(0).text_delimiter(",").too_many_fields(Mismatch::Ignore)
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn well_formed_text_reads_as_csv_core_reads_it_at_every_chunk_size(file in well_formed()) {
        let strict = headless().content_type(ContentType::Csv);
        let whole = outcome(&strict, &file, 1 << 20);
        prop_assert_eq!(&whole.error, &None);
        prop_assert_eq!(&whole.rows, &by_csv_core(&file));
        for bytes in 1..=file.len() {
            prop_assert_eq!(&outcome(&strict, &file, bytes), &whole, "{} bytes", bytes);
        }
    }
}

proptest! {
    #![proptest_config(config(400))]

    /// A delimiter of two bytes takes the general path throughout.
    #[test]
    fn any_text_reads_the_same_by_both_paths(
        file in text(&["a", ",", ",", "\"", "\"", " ", "\n", "\r", "\r\n", "0123456789abcdef"], 40),
        kind in select(&[ContentType::Csv, ContentType::CsvRelaxed][..]),
        bytes in 1..40_usize,
    ) {
        let settings = headless().content_type(kind);
        let mut general = outcome(&settings.clone().text_delimiter("§"), &file.replace(',', "§"), 999);
        general.rows.iter_mut().for_each(|row| *row = row.replace('§', ","));
        prop_assert_eq!(outcome(&settings, &file, bytes), general);
    }

    #[test]
    fn any_text_in_any_dialect_reads_the_same_in_any_chunks(
        tail in text(&["a", "é", ",", "|", "\"", "\\", " ", "\n", "\r", "~", "Total", "A,B\n"], 60),
        line_end in prop::option::of(select(&["~~", "\r\n", "\n"][..])),
        delimiter in select(&[",", "||"][..]),
        escape in select(&["", "\\"][..]),
        footer_rows in prop::option::of(0..3_usize),
        bytes in 1..60_usize,
    ) {
        let head = format!("A,B\n{}", filler()).replace(',', delimiter);
        let file = head.replace('\n', line_end.unwrap_or("\n")) + &tail;
        let settings = ReadSettings {
            text_end_of_line: line_end.map(str::to_owned),
            footer_rows,
            ..settings().text_delimiter(delimiter).text_escape(escape)
        };
        prop_assert_eq!(outcome(&settings, &file, bytes), outcome(&settings, &file, 1 << 20));
    }
}

/// Table settings in any mixture, sensible or not.
fn any_table() -> impl Strategy<Value = ReadSettings> {
    let rows = || prop::option::of(select(&[0, 1, 2, 5, u64::MAX][..]));
    let cost = || prop::option::of(select(Mismatch::ALL));
    let widths = prop::option::weighted(0.4, prop::collection::vec(1..20_usize, 2..4));
    let names = prop::option::of(prop::collection::vec(text(&["a", "F3", " "], 2), 2..3));
    let unit = select(WidthUnit::ALL);
    (rows(), rows(), cost(), cost(), any::<bool>(), widths, names, unit).prop_map(
        |(
            header,
            first_data_row,
            too_few_fields,
            too_many_fields,
            forced,
            field_widths,
            field_names,
            unit,
        )| {
            ReadSettings {
                header_row: header.map(|row| (row.div_ceil(2)..=row).into()),
                first_data_row,
                too_few_fields,
                too_many_fields,
                field_widths,
                field_names,
                ..settings().force_field_match(forced).width_unit(unit)
            }
        },
    )
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn any_table_settings_read_the_same_in_any_chunks(
        file in text(&["a", "é", "\u{a0}", ",", ";", "\"", "        ", "\n", "\n", "a,a\r\n", "Sum"], 400),
        settings in any_table(),
        bytes in 1..60_usize,
    ) {
        prop_assert_eq!(outcome(&settings, &file, bytes), outcome(&settings, &file, 1 << 20));
    }
}

#[test]
fn a_quoted_line_break_at_a_chunk_boundary_stays_in_its_field() {
    let rows = (0..2_000).map(|number| format!("P-{number},\"a\nP-0,b\nP-0,c\"\n"));
    let read = read(format!("Tag,Note\n{}", rows.collect::<String>()));
    assert_eq!((read.rows.len(), &read.error), (2_000, &None));
    assert!(read.rows.iter().all(|row| row.ends_with("|Note=a\nP-0,b\nP-0,c")));
    assert_eq!(read.places.last(), Some(&(5_999, 2_000)));
}

#[test]
fn a_line_end_that_overlaps_itself_is_counted_alike_in_any_chunks() {
    let settings = headless().text_end_of_line("~~");
    for bytes in 1..20 {
        let builder = Reader::builder().settings(settings.clone()).batch_bytes(bytes);
        let outcome = Outcome::of(builder, b"a~~~~~~~~~~\xff~~b~~", 1);
        outcome.is_rejected(Code::BadEncoding, 6, "encoding");
    }
}
