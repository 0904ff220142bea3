//! A project that release 0.1.0 left behind: every setting has a value, the registers' inputs are
//! deleted, and its databases hold `regather_loads` and the reporting tables.

use std::fs;

use regather_database::Database;
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const FIXTURE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/format-1-all-settings");

pub(crate) fn copy_fixture() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.exits(0, &format!("cp -R '{FIXTURE}/.' ."));
    sandbox
}

/// Runs the commands of `answers.txt` that `is_selected` accepts, and compares their output with
/// that of release 0.1.0.
fn assert_recorded_answers(sandbox: &Sandbox, is_selected: impl Fn(&str) -> bool) {
    let answers = format!("\n{}", fs::read_to_string(sandbox.path("answers.txt")).unwrap());
    let mut command_count = 0;
    for section in answers.split("\n$ ").skip(1) {
        let (command, expected) = section.split_once('\n').unwrap_or((section, ""));
        if is_selected(command) {
            let actual = sandbox.exits(0, &format!("regather {command} --format jsonl")).data;
            assert_eq!(actual.trim_end(), expected.trim_end(), "{command}");
            command_count += 1;
        }
    }
    assert!(command_count >= 12);
}

fn run_transfer(sandbox: &Sandbox, connector: &str) -> Value {
    sandbox.exits(0, &format!("regather transfer {connector} --json")).json().remove(0)
}

#[test]
fn reads_every_past_run_without_writing() {
    let sandbox = copy_fixture();
    assert_recorded_answers(&sandbox, |_| true);
    sandbox.exits(0, &format!("diff -r '{FIXTURE}' ."));
}

#[test]
fn runs_without_inputs_and_keeps_every_past_run() {
    let sandbox = copy_fixture();
    let summary = sandbox.exits(0, "regather run --json").json().remove(0);
    assert_eq!(summary["files"]["captured"], 0);
    assert_eq!(summary["objects"]["deleted"], 0);
    assert_recorded_answers(&sandbox, |command| {
        command.contains(" --at ") || command.contains(" --run ")
    });
}

#[test]
fn first_run_publishes_the_values_that_are_now_interpreted_differently() {
    let sandbox = copy_fixture();
    assert_eq!(sandbox.exits(0, "regather run --json").json()[0]["run"], 3);
    let objects = sandbox.exits(0, "regather export --category Tag --format jsonl").json();
    let [first, second, third, fourth] = &objects[..] else { panic!("{objects:?}") };
    assert_eq!(first["attributes"]["ratio"], "1.125");
    assert_eq!(first["attributes"]["length"], "-50.25");
    assert_eq!(first["attributes"]["code"], "P-001");
    assert_eq!(first["associations"]["parent"], json!(["V-003"]));
    assert_eq!(second["attributes"]["make"], "Norlund");
    // Its record was stored under an ID with a zero-width space.
    assert_eq!(third["attributes"]["spare"], "false");
    assert_eq!(fourth["attributes"]["make"], "Halvern");

    for output in ["tags.csv", "objects.xml", "changes-3.jsonl"] {
        let text = fs::read_to_string(sandbox.path("out").join(output)).unwrap();
        assert!(text.contains("-50.25"), "{output}");
    }
    sandbox.exits(0, &format!("cmp '{FIXTURE}/out/changes-1.jsonl' out/changes-1.jsonl"));
    let reports =
        Database::new(&format!("sqlite:{}", sandbox.path("reports.db").display()), "".as_ref());
    let query = "SELECT DISTINCT value FROM attributes WHERE attribute = 'ratio'";
    let ratios = reports.unwrap().connect().unwrap().query(query, &[]).unwrap();
    assert_eq!(ratios, [[Some("1.125".to_owned())]]);
    assert_eq!(sandbox.exits(0, "regather run --json").json()[0]["run"], 3);
}

#[test]
fn loads_no_file_again() {
    let sandbox = copy_fixture();
    for (connector, file_count) in [("receipts", 2), ("readings", 1)] {
        let summary = run_transfer(&sandbox, connector);
        assert_eq!(summary["files"], json!({"loaded": 0, "unchanged": file_count, "rejected": 0}));
        assert!(summary["outdated"].as_array().is_none_or(Vec::is_empty), "{summary}");
    }
}

#[test]
fn continues_from_the_stored_watermarks() {
    let sandbox = copy_fixture();
    sandbox.exits(0, "echo 2026-05-03T07:00:00,3 >> kept/readings.csv");
    for connector in ["readings", "events"] {
        let summary = run_transfer(&sandbox, connector);
        assert_eq!(
            summary["rows"],
            json!({"read": 3, "accepted": 1, "filtered": 2, "rejected": 0})
        );
        assert_eq!(summary["findings"].as_array().map_or(0, Vec::len), 0, "{summary}");
    }
}
