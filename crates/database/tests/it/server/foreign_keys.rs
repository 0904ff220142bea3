//! Foreign keys, above all those that refer to their own table.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;

in_both!(
    reports_missing_parent_of_own_table,
    reports_missing_parent_under_deferred_key,
    names_field_of_partly_written_foreign_key,
    rejects_reference_that_a_later_row_replaces,
    batch_with_own_references_matches_single_rows,
);

fn create_staff(deferral: &str) -> String {
    format!(
        "CREATE TABLE site (id TEXT PRIMARY KEY); INSERT INTO site VALUES ('S');
         CREATE TABLE t (id INTEGER PRIMARY KEY, site TEXT REFERENCES site {deferral},
                         manager INTEGER REFERENCES t {deferral})"
    )
}

fn assert_own_parent_is_reported(sandbox: &Sandbox, deferral: &str) {
    let mut fixture = Fixture::new(sandbox, &create_staff(deferral), Action::Upsert);
    let refusals = fixture.load_rows(&["1|S|2", "2|S|2", "3|X|4", "4|S|2"]);
    assert_eq!(refusals, ["0 parent 1 in 2", "2 error in 1"]);
    assert_eq!(sandbox.rows("t"), ["2|S|2", "4|S|2"]);
}

fn reports_missing_parent_of_own_table(sandbox: &Sandbox) {
    assert_own_parent_is_reported(sandbox, "");
}

fn reports_missing_parent_under_deferred_key(sandbox: &Sandbox) {
    assert_own_parent_is_reported(sandbox, "DEFERRABLE INITIALLY DEFERRED");
}

fn names_field_of_partly_written_foreign_key(sandbox: &Sandbox) {
    let schema = "CREATE TABLE room (site TEXT, id TEXT, PRIMARY KEY (site, id));
                  INSERT INTO room VALUES ('A', 'a'), ('B', 'b');
                  CREATE TABLE t (id INTEGER PRIMARY KEY, room TEXT, site TEXT DEFAULT 'A',
                      FOREIGN KEY (site, room) REFERENCES room DEFERRABLE INITIALLY DEFERRED);
                  INSERT INTO t VALUES (1, NULL, 'B')";
    let mut fixture = Fixture::new(sandbox, schema, Action::Upsert);
    fixture.steps[0].values.pop();
    assert_eq!(fixture.load_rows(&["1|a", "1|b", "2|a", "3|b"]), ["0 error in 1", "3 error in 1"]);
}

fn rejects_reference_that_a_later_row_replaces(sandbox: &Sandbox) {
    let mut fixture = Fixture::new(sandbox, &create_staff(""), Action::Upsert);
    fixture.steps[0].values.pop();
    assert_eq!(fixture.load_rows(&["1|X", "1|S", "2|S", "3|S"]), ["0 error in 1"]);
}

fn batch_with_own_references_matches_single_rows(sandbox: &Sandbox) {
    let fixture = std::cell::RefCell::new(Fixture::new(sandbox, &create_staff(""), Action::Upsert));
    // Each row's manager is null, or is the row at a small offset from it.
    let offsets = proptest::collection::vec(proptest::option::of(-8..2_i32), 1..80);
    let config =
        Config { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::with_cases(12) };
    let outcome = TestRunner::new(config).run(&offsets, |offsets| {
        let format_row = |(id, offset): (i32, Option<i32>)| {
            let manager = offset.map_or("~".to_owned(), |offset| (id + offset).max(0).to_string());
            format!("{id}|S|{manager}")
        };
        let rows: Vec<_> = (0..).zip(offsets).map(format_row).collect();
        sandbox.execute("DELETE FROM t");
        let result =
            fixture.borrow_mut().try_load(&Vec::from_iter(rows.iter().map(String::as_str)));
        prop_assert!(result.is_ok());
        Ok(())
    });
    outcome.unwrap();
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_reports_missing_parent_in_partitioned_root() {
    for (root, partition) in [("t", "part"), ("root", "t")] {
        let schema = format!(
            "CREATE TABLE {root} (id int PRIMARY KEY, manager int REFERENCES {root})
             PARTITION BY RANGE (id);
             CREATE TABLE {partition} PARTITION OF {root} DEFAULT"
        );
        let mut fixture = Fixture::new(&Sandbox::postgres(), &schema, Action::Upsert);
        assert_eq!(fixture.load_rows(&["1|2", "2|~", "3|2"]), ["0 parent 0 in 1"]);
    }
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_writes_references_to_earlier_rows_in_one_statement() {
    let sandbox = Sandbox::postgres();
    let mut fixture = Fixture::new(&sandbox, &create_staff(""), Action::Upsert);
    assert_eq!(fixture.load_rows(&["1|S|~", "2|S|1", "3|S|2"]), NO_REFUSALS);
    let command_count = "SELECT count(DISTINCT cmin::text) FROM t";
    assert_eq!(query_value(&mut fixture.connection, command_count), "1");
}
