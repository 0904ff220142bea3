//! Cell kinds in row selection.

use std::ops::ControlFlow;

use regather_record::CellKind::{self, Error, Number, Temporal, Text};
use regather_record::{Batch, Cell, Code, ValueType, Workers};
use regather_source::{Fingerprint, InputFile, Opening, SourceError};

use crate::support::{clock, feed, read_file};

fn create_input(names: &[&str], rows: &[&[(&str, CellKind)]]) -> InputFile {
    let mut batch = Batch::new(names.iter().copied().collect());
    for (record, row) in (1..).zip(rows) {
        batch.push_typed_row(
            record + 1,
            record,
            row.iter().map(|&(text, kind)| (Cell::Text(text), kind)),
        );
    }
    InputFile::from_batches("a", Fingerprint::default(), move || {
        Ok(Box::new(std::iter::once(Ok(batch.clone()))))
    })
}

/// The guessed types, and the text and kind of every selected cell.
fn select_cells(settings: &str, input: &InputFile) -> (Vec<ValueType>, Vec<(String, CellKind)>) {
    let now = clock();
    let rows = feed(settings).open(input, Opening::at(&now)).unwrap();
    let types = rows.types().iter().map(|(_, value_type)| *value_type).collect();
    let mut cells = Vec::new();
    let collect = |(): &mut (), batch: Batch| {
        let typed = batch.iter().flat_map(|row| row.typed_cells());
        cells.extend(typed.map(|(cell, kind)| (cell.joined().into_owned(), kind)));
        Ok::<_, SourceError>(ControlFlow::Continue(()))
    };
    rows.process(&Workers::new(2), || (), |(), batch, _| batch.clone(), collect).unwrap();
    (types, cells)
}

#[test]
fn query_and_lookahead_keep_kinds() {
    let input = create_input(&["a", "b"], &[&[("x", Text), ("1.125", Number)]]);
    let (_, cells) =
        select_cells("text_mode = false\nquery = 'SELECT b AS c, a FROM file'", &input);
    assert_eq!(cells, [("1.125".to_owned(), Number), ("x".to_owned(), Text)]);
}

#[test]
fn type_guessing_trusts_kinds_over_date_format() {
    let row = [("2024-03-04", Temporal), ("2024-04-03", Text), ("2e5", Number)];
    let input = create_input(&["date", "text", "number"], &[&row]);
    let (types, cells) = select_cells("text_mode = false\ndate_format = 'yyyy-dd-MM'", &input);
    assert_eq!(types, [ValueType::Date, ValueType::Date, ValueType::Number]);
    let date = ("2024-03-04".to_owned(), Temporal);
    assert_eq!(cells, [date.clone(), date, ("2e5".to_owned(), Number)]);
}

#[test]
fn watermark_column_ignores_date_format_for_date_cells() {
    let rows: [&[_]; 2] =
        [&[("a", Text), ("2024-01-12", Temporal)], &[("b", Text), ("2024-03-01", Temporal)]];
    let settings =
        "incremental_column = 'at'\ndate_format = 'yyyy-dd-MM'\nlast_scanned_on = '2024-01-02'";
    assert_eq!(read_file(&feed(settings), &create_input(&["id", "at"], &rows)).firsts(), "b");
}

#[test]
fn condition_that_reads_error_cell_rejects_row() {
    let rows: [&[_]; 3] = [
        &[("a", Text), ("#N/A", Error), ("", Text)],
        &[("b", Text), ("", Error), ("", Text)],
        &[("c", Text), ("2024-01-01", Temporal), ("#REF!", Error)],
    ];
    for settings in [
        "row_filter = \"<< @used != 'x' >>\"",
        "query = 'SELECT * FROM file WHERE used IS NOT NULL'",
        "incremental_column = 'used'",
    ] {
        let outcome = read_file(&feed(settings), &create_input(&["id", "used", "unused"], &rows));
        assert_eq!((outcome.firsts().as_str(), outcome.counts.rejected), ("c", 2), "{settings}");
        assert_eq!(outcome.codes(), [Code::ErrorCell; 2]);
        let finding = &outcome.findings[0];
        assert_eq!((finding.line, finding.column.as_deref()), (Some(2), Some("used")));
    }
}
