//! Parameters that are lists.

use regather_connector_rules::{Field, Rule, TextList};

use crate::support::{Office, fields};

const INPUT: &str = "v\na|b\na\n7";

fn run_rule(rule: Rule) -> String {
    Office::new().run(&[Field::column("v").with(rule)], INPUT).text
}

#[test]
fn typed_list_keeps_an_item_that_contains_a_bar() {
    assert_eq!(run_rule(Rule::skip_record_if_null_or_equals(["a|b"])), "v\na\n7");
    assert_eq!(run_rule(Rule::skip_record_if_not_equals(["a|b", "7"])), "v\na|b\n7");
    assert_eq!(run_rule(Rule::concatenate(["?v?", "|", "x"])), "v\na|b|x\na|x\n7|x");
}

#[test]
fn project_file_takes_an_array_or_separated_text() {
    for (rule, parameter, expected) in [
        ("SKIP RECORD IF NULL OR EQUALS", "['a|b', 7]", "v\na"),
        ("SKIP RECORD IF NULL OR EQUALS", "'a|b'", "v\na|b\n7"),
        ("SKIP RECORD IF NULL OR EQUALS", "[]", INPUT),
        ("SKIP RECORD IF NOT EQUALS", "['a|b']", "v\na|b"),
        ("SKIP RECORD IF NOT EQUALS", "'a | 7'", "v\na\n7"),
        ("CONCATENATE", "['?0?', ' | ', 1]", "v\na|b | 1\na | 1\n7 | 1"),
        ("CONCATENATE", "'?0?|1'", "v\na|b1\na1\n71"),
    ] {
        let field = format!("{{ source = 'v', rule = '{rule}', parameter = {parameter} }}");
        assert_eq!(Office::new().run(&fields(&[&field]), INPUT).text, expected, "{field}");
    }
}

#[test]
fn rejects_an_empty_or_nested_array() {
    for (rule, parameter) in [
        ("SKIP RECORD IF NOT EQUALS", "[]"),
        ("CONCATENATE", "[]"),
        ("SKIP RECORD IF NULL OR EQUALS", "[['a']]"),
    ] {
        let field = format!("{{ source = 'v', rule = '{rule}', parameter = {parameter} }}");
        let message = Office::new().compile(&fields(&[&field])).unwrap_err().to_string();
        assert!(message.contains("field.0.parameter"), "{message}");
    }
}

#[test]
fn enum_list_array_keeps_a_label_that_contains_a_semicolon() {
    let rule = "rule = 'CONVERT ENUMERATION LIST VALUE'";
    let from_file = fields(&[&format!("{{ source = 'v', {rule}, enum_list = [0, 'No; never'] }}")]);
    assert_eq!(from_file[0].enum_list, Some(TextList::from_iter(["0", "No; never"])));
    assert_eq!(Office::new().run(&from_file, "v\nNo; never").text, "v\n0");
}

/// Stored digests cover this JSON, which is what release 0.1.0 produced.
#[test]
fn list_without_a_separator_in_an_item_serializes_as_text() {
    let field = Field::column("v").enum_list("0;No").with(Rule::concatenate(["?v?", "-"]));
    let expected =
        r#"{"source":"v","rules":[{"rule":"CONCATENATE","parameter":"?v?|-"}],"enum_list":"0;No"}"#;
    assert_eq!(serde_json::to_string(&field).unwrap(), expected);
}
