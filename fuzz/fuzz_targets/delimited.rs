//! Delimited text reads the same in any batches, and well-formed text as csv-core reads it. The
//! first two bytes choose the batch size and the dialect.
#![no_main]

use csv_core::ReadFieldResult;
use regather::source::{ContentType, ReadSettings};
use regather_fuzz::read;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [size, choices, file @ ..] = input else { return };
    let batch_bytes = usize::from(*size) + 1;
    read(dialect(*choices), file, batch_bytes);

    let Ok(text) = str::from_utf8(file) else { return };
    // Unlike csv-core, the reader gives these a meaning.
    let (lower, special) = (text.to_lowercase(), ["sep=", " \"", "\" ", "\u{feff}", "\u{1a}"]);
    if special.iter().any(|part| lower.contains(part)) {
        return;
    }
    let strict = ReadSettings::default().content_type(ContentType::Csv).text_delimiter(",");
    let names = (1..=200).map(|number| format!("F{number}")).collect::<Vec<_>>();
    let strict = strict.header_row(0).footer_rows(0_usize).field_names(names);
    if let Some(outcome) = read(strict, file, batch_bytes) {
        let rows = outcome.rows.into_iter().map(|row| row.into_iter().map(|(_, cell)| cell));
        assert_eq!(filled(rows.map(Iterator::collect)), filled(by_csv_core(file)));
    }
});

fn dialect(choices: u8) -> ReadSettings {
    let chosen = |bit: u8, text: &str| (choices >> bit & 1 == 1).then(|| text.to_owned());
    ReadSettings {
        content_type: Some(if choices & 1 == 1 {
            ContentType::Csv
        } else {
            ContentType::CsvRelaxed
        }),
        text_delimiter: chosen(1, ",").or(chosen(2, "||")),
        text_escape: chosen(3, "\\"),
        text_end_of_line: chosen(4, "~~"),
        text_quote: chosen(5, "'"),
        header_row: chosen(6, "").map(|_| (1..=2).into()),
        footer_rows: chosen(7, "").map(|_| 2),
        ..ReadSettings::default()
    }
}

/// The rows that are not blank, without their trailing empty cells.
fn filled(rows: impl IntoIterator<Item = Vec<String>>) -> Vec<Vec<String>> {
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.retain(|row| row.iter().any(|cell| !cell.trim().is_empty()));
    for row in &mut rows {
        while row.pop_if(|cell| cell.is_empty()).is_some() {}
    }
    rows
}

fn by_csv_core(mut file: &[u8]) -> Vec<Vec<String>> {
    let (mut reader, mut output) = (csv_core::Reader::new(), vec![0; file.len() + 1]);
    let (mut rows, mut row, mut length) = (Vec::new(), Vec::new(), 0);
    loop {
        let (result, taken, written) = reader.read_field(file, &mut output[length..]);
        (file, length) = (&file[taken..], length + written);
        match result {
            ReadFieldResult::End => return rows,
            ReadFieldResult::Field { record_end } => {
                row.push(String::from_utf8_lossy(&output[..std::mem::take(&mut length)]).into());
                if record_end {
                    rows.push(std::mem::take(&mut row));
                }
            }
            ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
        }
    }
}
