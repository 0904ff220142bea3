//! Delimited text, fixed width and JSON rows.

use proptest::prelude::*;
use regather_record::{Cell, List, Place, ValueType};
use regather_writer::{Column, Format, TableWriter, WidthUnit, WriteSettings};

use crate::support::*;

fn one_column(settings: &WriteSettings, cells: &[&str]) -> String {
    let rows = cells.iter().map(|&cell| vec![Some(cell.to_owned())]).collect();
    utf8(write(Format::Csv, &texts(&["a"]), &settings.clone().header_row(0), &rows))
}

fn refusal(format: Format, settings: &WriteSettings, row: &[&str]) -> String {
    write(format, &texts(&["a", "b"]), settings, &rows(&[row])).unwrap_err().to_string()
}

#[test]
fn formulas_are_escaped_but_numbers_are_not() {
    let cells = ["=1", "+a", "-", "@x", "\tx", "\rx", "-1+2", "-inf", "-4.5", "+1e3", "a=1"];
    assert_eq!(
        one_column(&settings(), &cells),
        "'=1\n'+a\n'-\n'@x\n'\tx\n\"'\rx\"\n'-1+2\n'-inf\n-4.5\n+1e3\na=1\n"
    );
    assert_eq!(one_column(&settings().escape_formulas(false), &["=1"]), "=1\n");
    assert_eq!(
        utf8(write(Format::Tsv, &texts(&["=a", "b\tc"]), &settings(), &vec![])),
        "'=a\t\"b\tc\"\n"
    );
}

#[test]
fn a_lone_empty_cell_is_not_an_empty_line() {
    assert_eq!(one_column(&settings(), &["", "x"]), "\"\"\nx\n");
}

#[test]
fn the_marks_can_be_chosen() {
    let settings = settings().text_delimiter("||").text_quote("'").text_end_of_line("~");
    let table = rows(&[&["a|", "it's"], &["a|b", "x~\""], &["=1"]]);
    assert_eq!(
        utf8(write(Format::Csv, &texts(&["a", "b"]), &settings, &table)),
        "a||b~'a|'||'it''s'~a|b||'x~\"'~'''=1'||~"
    );
}

#[test]
fn without_a_quote_a_cell_that_needs_one_is_refused() {
    let bare = settings().text_quote("");
    assert_eq!(one_column(&bare, &["6\""]), "6\"\n");
    assert_eq!(
        refusal(Format::Csv, &bare, &["x", "1,5"]),
        "`1,5` in column `b` holds the delimiter or a line end, so it needs a `text_quote`"
    );
}

#[test]
fn a_surplus_cell_is_not_dropped() {
    assert_eq!(
        refusal(Format::Csv, &settings(), &["", "", "x"]),
        "`x` in a row lies past the last column"
    );
}

#[test]
fn text_is_written_in_its_encoding() {
    let encoded =
        |settings| write(Format::Csv, &texts(&["a"]), &settings, &rows(&[&["é"]])).unwrap();
    assert_eq!(encoded(settings().encoding("latin1")), b"a\n\xE9\n");
    assert_eq!(encoded(settings().encoding("utf-16")), b"\xFF\xFEa\0\n\0\xE9\0\n\0");
    assert_eq!(encoded(settings().encoding("utf-16be")), b"\xFE\xFF\0a\0\n\0\xE9\0\n");
    assert_eq!(encoded(settings().byte_order_mark(true)), "\u{FEFF}a\né\n".as_bytes());
    assert_eq!(
        refusal(Format::Csv, &settings().encoding("latin1"), &["x", "5 Ω"]),
        "`x,5 Ω` in a row holds 'Ω', which windows-1252 lacks; choose another `encoding`"
    );
}

#[test]
fn fixed_width_pads_and_never_cuts() {
    let (columns, widths) = (texts(&["a", "b"]), settings().field_widths([3, 2]));
    let mut table = rows(&[&["éé", "x"], &["=bc"]]);
    table.push(vec![None, Some("yz".into())]);
    assert_eq!(
        utf8(write(Format::Fixed, &columns, &widths, &table)),
        "a  b \néé x \n=bc  \n   yz\n"
    );
    assert_eq!(
        refusal(Format::Fixed, &widths.clone().width_unit(WidthUnit::Bytes), &["éé"]),
        "`éé` in column `a` needs a width of 4, but `field_widths` gives 3"
    );
    assert!(refusal(Format::Fixed, &widths, &["a\nb"]).contains("holds a line end"));
    assert!(refusal(Format::Fixed, &settings().field_widths([3]), &[]).contains("1 widths for 2"));
    let long_header = write(Format::Fixed, &texts(&["a", "long"]), &widths, &vec![]);
    assert!(long_header.unwrap_err().to_string().contains("`header_row = 0`"));
}

#[test]
fn a_refused_row_leaves_no_trace() {
    let settings = settings().field_widths([2, 2]).header_row(0);
    let writer =
        TableWriter::new(Format::Fixed, texts(&["a", "b"]), &settings, Vec::new()).unwrap();
    let mut part = writer.part();
    part.push(["a", "long"].map(Cell::Text)).unwrap_err();
    part.push(["b", "c"].map(Cell::Text)).unwrap();
    part.flush().unwrap();
    assert_eq!(utf8(writer.finish()), "b c \n");
}

#[test]
fn json_rows_keep_lists_types_and_misfits() {
    let types = [ValueType::Number, ValueType::Boolean, ValueType::Text];
    let columns = ["n", "b", "t"].into_iter().zip(types).map(|(n, t)| Column::new(n, t)).collect();
    let writer = TableWriter::new(Format::Json, columns, &settings(), Vec::new()).unwrap();
    let mut part = writer.part();
    part.flush().unwrap();
    part.push(["1.50", "TRUE", "7"].map(Cell::Text)).unwrap();
    part.push(["007", "", ""].map(Cell::Text)).unwrap();
    part.push([Cell::Absent, Cell::Absent, Cell::List(List::from_packed("1:a1:b"))]).unwrap();
    part.flush().unwrap();
    let expected = r#"[
{"n":1.50,"b":true,"t":"7"},
{"n":"007","b":null,"t":""},
{"t":["a","b"]}
]
"#;
    assert_eq!(utf8(writer.finish()), expected);
    assert_eq!(utf8(write(Format::Json, &[], &settings(), &vec![])), "[\n]\n");
}

#[test]
fn every_wrong_setting_is_reported_at_its_place() {
    let wrong = settings().text_quote("''").encoding("klingon").header_row(3).template_id("t");
    let mistakes = wrong.check(Format::Csv, &Place::new(["to"])).unwrap_err();
    let places: Vec<_> = mistakes.0.iter().map(|mistake| mistake.place.to_string()).collect();
    assert_eq!(places, ["to.template_id", "to.header_row", "to.text_quote", "to.encoding"]);
}

#[test]
fn the_format_follows_the_widths_or_the_extension() {
    let format = |settings: WriteSettings, path: &str| {
        settings.format_for(None, path.as_ref(), &Place::default()).ok()
    };
    assert_eq!(format(settings(), "a.txt"), Some(Format::Csv));
    assert_eq!(format(settings().field_widths([1]), "a.txt"), Some(Format::Fixed));
    assert_eq!(format(settings(), "a.dat"), None);
}

fn tables() -> impl Strategy<Value = Rows> {
    let cell =
        prop_oneof!["[a-z]{0,40}", "[a-z]{0,20}[,\"\r\n\\\\\x01é][a-z]{0,20}", "[a,\"\n ]{0,6}"];
    prop::collection::vec(prop::collection::vec(prop::option::of(cell), 3), 0..12)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn csv_quotes_exactly_the_cells_that_need_it(table in tables(), cut in (1..5_usize, 1..4_usize)) {
        let plainly = |cell: &Option<String>| match cell.clone().unwrap_or_default() {
            text if text.contains([',', '"', '\r', '\n']) => format!("\"{}\"", text.replace('"', "\"\"")),
            text => text,
        };
        let lines = table.iter().map(|row| row.iter().map(plainly).collect::<Vec<_>>().join(",") + "\n");
        let settings = settings().header_row(0).escape_formulas(false);
        let written = write_in_stretches(Format::Csv, &texts(&["a", "b", "c"]), &settings, &table, cut);
        prop_assert_eq!(utf8(written), lines.collect::<String>());
    }

    #[test]
    fn json_reads_back(table in tables(), cut in (1..5_usize, 1..4_usize)) {
        let names = ["a", "\"", "c"];
        let written = write_in_stretches(Format::Json, &texts(&names), &settings(), &table, cut);
        let read: Vec<std::collections::HashMap<String, String>> = serde_json::from_slice(&written?)?;
        let read: Rows = read.iter().map(|row| names.map(|name| row.get(name).cloned()).into()).collect();
        prop_assert_eq!(read, table);
    }
}
