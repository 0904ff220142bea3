use regather_source::{InputFile, Opening};

use crate::support::{clock, feed, read};

fn types(settings: &str, text: &str) -> String {
    let (file, now) = (InputFile::from_bytes("input", text), clock());
    let rows =
        feed(&format!("text_mode = false\n{settings}")).open(&file, Opening::at(&now)).unwrap();
    rows.types().iter().map(|(_, guessed)| guessed.name()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_column_gets_the_narrowest_type_that_loses_nothing() {
    for (values, expected) in [
        (["1", "-20"], "integer"),
        (["1", ""], "integer"),
        (["1", "0.50"], "number"),
        (["1", "7.5E+00"], "number"),
        (["TRUE", "false"], "boolean"),
        (["2024-01-31", "1 Feb 2024"], "date"),
        (["2024-01-31", "2024-01-31 10:00"], "datetime"),
        (["", ""], "text"),
        (["1", "007"], "text"),
        (["+44", "1"], "text"),
        (["12E3", "1"], "text"),
        (["1.5", "NaN"], "text"),
        (["1.5", "12345678901234567891"], "text"),
        (["03/04/2024", "2024-01-31"], "text"),
        (["2024-01-31T10:00:00+02:00", ""], "text"),
    ] {
        let text = format!("Tag,Value\na,{}\nb,{}\n", values[0], values[1]);
        assert_eq!(types("", &text), format!("text {expected}"), "{values:?}");
    }
}

#[test]
fn only_the_first_chosen_rows_count_and_a_later_misfit_is_unaltered() {
    let settings =
        "start_record = 2\nguess_rows = 2\ndate_format = 'dd/MM/yyyy'\ncolumn_filter = ['On', 'N']";
    let text = "N,On,Other\nkg,day,x\n1,03/04/2024,x\n2,,x\n007,soon,x\n3,04/04/2024,x\n";
    assert_eq!(types(settings, text), "date integer");
    let rows = read(&format!("text_mode = false\n{settings}"), text).rows;
    assert_eq!(rows, ["On=2024-04-03 N=1", "On= N=2", "On=soon N=007", "On=2024-04-04 N=3"]);
}

#[test]
fn tables_without_rows_and_records_without_a_header_are_guessed() {
    assert_eq!(types("", "A,B\n"), "text text");
    assert_eq!(types("", "[{\"a\":1},{\"b\":true,\"c\":[1,2]}]"), "integer boolean text");
}
