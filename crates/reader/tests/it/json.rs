//! JSON and JSON Lines.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use regather_reader::{Code, Reader};
use regather_record::Place;
use serde_json::{Value, json};

use crate::support::{Outcome, read, read_by, read_with, settings};

#[track_caller]
fn select(selector: &str, file: &str) -> Outcome {
    read_with(settings().record_selector(selector), file)
}

/// The rows as JSON, which tells a list from a text.
fn as_json(file: &str) -> Vec<Value> {
    let mut reader = Reader::builder().batch_bytes(40).open(file.as_bytes()).expect("JSON");
    let mut rows = Vec::new();
    while let Some(row) = reader.next_row().expect("sound JSON") {
        rows.push(json!(row));
    }
    rows
}

#[test]
fn values_stay_as_written() {
    let file = r#"[{"id": 9007199254740993123, "p": 1.50, "e": -1E+400, "on": true, "no": null,
        "t": "\u00b0C \"\ud83d\ude00\"\n", "\u0041": "007"}]"#;
    read(file)
        .is(&["id=9007199254740993123|p=1.50|e=-1E+400|on=true|no=|t=°C \"😀\"\n|A=007"], &[]);
}

#[test]
fn nesting_gives_dotted_names_and_arrays_give_lists() {
    let file = r#"[{"a": {"b": {"c": 1}, "none": {}}, "one": ["x"], "nil": [], "deep": [[1], [2, null]],
        "docs": [{"no": "D-1", "rev": "A"}, {"no": "D-2"}]}, {"late": 1}, 5, ["p", "q"]]"#;
    let first = json!({"a.b.c": "1", "one": ["x"], "nil": [], "deep": ["1", "2", ""],
        "docs.no": ["D-1", "D-2"], "docs.rev": ["A", ""]});
    let others = [json!({"late": "1"}), json!({"value": "5"}), json!({"F1": "p", "F2": "q"})];
    assert_eq!(as_json(file), [&[first], &others[..]].concat());
}

#[test]
fn no_key_overwrites_another() {
    let file = r#"{"id": 1, "ID": 2, "id": 3}"#;
    read(file).is(&["id=1;3|ID (2)=2"], &[(Code::DuplicateHeader, 1)]);
    // The second key is a backspace, though it is spelt like the first one's name.
    read("{\"\\\\b\": 1}\n{\"\\b\": 2}").is(&["\\b=1", "\u{8}=2"], &[]);
}

#[test]
fn the_records_are_found_without_a_selector() {
    for file in [
        "[{\"a\":1},{\"a\":2}]",
        "{\"a\":1}\r\n\r\n{\"a\":2}",
        "{\n \"a\": 1\n}\n{\n \"a\": 2\n}\n",
        r#"{"meta": {"tags": ["x"]}, "rows": [{"a":1},{"a":2}], "n": 2}"#,
        r#"{"data": {"items": [{"a":1},{"a":2}]}}"#,
    ] {
        read(file).is(&["a=1", "a=2"], &[]);
    }
    read("{\"a\":[1]}\n{\"a\":[2]}").is(&["a=1", "a=2"], &[]);
    read("[1,2]\n[3,4]").is(&["F1=1|F2=2", "F1=3|F2=4"], &[]);
    read(r#"{"a": 1}"#).is(&["a=1"], &[]);
    read_by(Reader::builder().name("a.jsonl"), r#"{"a": 1, "b": [2, 3]}"#).is(&["a=1|b=2;3"], &[]);
}

#[test]
fn among_several_arrays_none_is_guessed() {
    let file = format!(r#"{{"a": [{}0], "b c": [1]}}"#, "0,".repeat(99));
    read(&file).is_rejected(Code::NoRecords, 1, "$.a[*], $['b c'][*]");
    for beside in ["[]", r#"["id"]"#, r#"[{"code": 7}]"#] {
        let nested = format!(r#"{{"notes": {beside}, "data": {{"items": [null, {{"id": 1}}]}}}}"#);
        read(&nested).is_rejected(Code::NoRecords, 1, "$.notes[*], $.data.items[*]");
        let late = read_with(settings().max_record_bytes(25_usize), &nested);
        late.is_rejected(Code::NoRecords, 1, "$.notes[*], $.data.items[*]");
    }
    let no_items = r#"{"warnings": ["slow"], "data": {"items": []}}"#;
    read(no_items).is_rejected(Code::NoRecords, 1, "$.warnings[*], $.data.items[*]");
    let far_apart = read_with(settings().max_record_bytes(50_usize), &file);
    far_apart.is_rejected(Code::NoRecords, 1, "`record_selector`");
}

#[test]
fn selectors_come_in_two_styles() {
    let file = r#"{"x/y": {"groups": [{"items": [{"a":1}, {"a":2}]}, {"items": [{"a":3}]}]}}"#;
    for all in ["$['x/y'].groups[*].items[*]", "/x~1y/groups/*/items", "$..items", "items"] {
        select(all, file).is(&["a=1", "a=2", "a=3"], &[]);
    }
    select("$.*.groups[1].items", file).is(&["a=3"], &[]);
    select("/x~1y/groups/0/items/1", file).is(&["a=2"], &[]);
    select("$", file).is(&["x/y.groups.items.a=1;2;3"], &[]);
    select("$.in", "{\"in\": {\"a\": 1}}\n{\"in\": {\"a\": 2}}").is(&["a=1", "a=2"], &[]);
    select("/nothing", file).is(&[], &[(Code::NoRecords, 0)]);
}

#[test]
fn a_selector_that_cannot_be_read_is_a_mistake() {
    for selector in ["$.a[?(@.b)]", "//tag[1]", "/a///b", "$.", "//a[@b='c]", "", "$x"] {
        let checked = settings().record_selector(selector).check(&Place::default());
        assert!(checked.is_err(), "{selector}");
    }
}

#[test]
fn rows_know_their_lines() {
    assert_eq!(read("[\n{\"a\":1},\n\n{\"a\":\n2}, {}]").places, [(2, 1), (4, 2), (5, 3)]);
    assert_eq!(read("{\"a\":1}\r{\"a\":2}\r").places, [(1, 1), (2, 2)]);
}

#[test]
fn malformed_input_is_rejected_with_its_line() {
    for (file, line) in [
        ("[{\"a\":1},\n]", 2),
        ("[{\"a\":1}\n{\"a\":2}]", 2),
        ("[{\"a\":\n007}]", 2),
        ("[{\"a\":\n\"\\x\"}]", 2),
        ("[{\"a\":\nNaN}]", 2),
        ("[{\"a\":1},\n{\"a\":\"cut", 2),
        ("[{\"a\":1},\n{\"a\":2}", 2),
        ("{\"a\":1}\n{\"a\":2\n{\"a\":3}\n", 2),
        ("{\"a\":1}\n\n}", 3),
    ] {
        read(file).is_rejected(Code::BadSyntax, line, "JSON");
    }
    read(b"{\"a\":1}\n{\"a\":\n\"\xb0\"}\n{}").is_rejected(Code::BadEncoding, 3, "`encoding`");
}

#[test]
fn limits_hold_inside_and_around_records() {
    let nested = |depth| "{\"a\":".repeat(depth) + "1" + &"}".repeat(depth);
    assert_eq!(read(nested(256)).rows.len(), 1);
    read(nested(257)).is_rejected(Code::LimitExceeded, 1, "max_depth");
    select("/x", &"[".repeat(100_000)).is_rejected(Code::LimitExceeded, 1, "max_depth");
    let narrow = settings().max_columns(2_usize);
    read_with(narrow, "{\"a\":1}\n{\"b\":1}\n{\"c\":1}").is_rejected(
        Code::LimitExceeded,
        3,
        "max_columns",
    );
    let long = format!("{{\"a\":1}}\n{{\"a\":\"{}", "x".repeat(200));
    let short = settings().max_record_bytes(100_usize);
    read_with(short, long).is_rejected(Code::LimitExceeded, 2, "max_record_bytes");
}

#[test]
fn short_records_in_a_wide_table_come_in_batches_of_bounded_size() {
    let keys: Vec<_> = (0..4000).map(|number| format!("\"k{number}\":0")).collect();
    let file = format!("{{{}}}\n{}", keys.join(","), "{\"k3999\":1}\n".repeat(1200));
    let (mut reader, mut rows) = (Reader::open(file.as_bytes()).unwrap(), 0);
    while let Some(batch) = reader.next_batch().unwrap() {
        assert!(batch.spans.len() < 2_200_000);
        rows += batch.len();
    }
    assert_eq!(rows, 1201);
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    /// The texts look like structure, so that guesses at where to cut go wrong.
    #[test]
    fn what_serde_writes_reads_back(
        records in prop::collection::vec(
            prop::collection::btree_map("[a-c]", r#"([{}\[\]",:\\ \né]|\},\{")*"#, 0..4),
            2..60,
        ),
    ) {
        let wanted: Vec<Value> = records.iter().map(|record| json!(record)).collect();
        let lines: String = wanted.iter().map(|record| format!("{record}\n")).collect();
        let wrapped = format!("{:#}", json!(BTreeMap::from([("rows", &records)])));
        for file in [lines, wrapped, json!(records).to_string()] {
            prop_assert_eq!(&as_json(&file), &wanted);
            prop_assert_eq!(read(&file).rows.len(), wanted.len());
        }
    }
}
