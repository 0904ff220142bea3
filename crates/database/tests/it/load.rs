use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use regather_database::{Action, Assignment, Connection, Load, Refusal, Step};
use regather_record::Batch;

use crate::rows::batch;
use crate::sandbox::Sandbox;

in_both!(
    a_batch_ends_as_its_rows_would_one_by_one,
    a_refusal_names_its_cell,
    a_stored_row_takes_part_of_its_columns,
    a_deferred_key_fails_with_its_row,
    a_row_cannot_refer_to_a_later_one,
);

/// A step whose first `key` columns find the row, each filled by the cell at the same position.
fn step(
    connection: &mut Connection,
    table: &str,
    action: Action,
    key: usize,
    width: usize,
) -> Step {
    let relation = Arc::new(connection.relation(table).unwrap().unwrap());
    let same = |at| Assignment::new(at, at);
    Step::new(relation, action, (0..key).map(same).collect(), (key..width).map(same).collect())
}

fn load(connection: &mut Connection, step: Step, rows: &[&str]) -> Vec<Refusal> {
    let mut load = Load::new(vec![step]);
    connection.transaction(|it| it.load(&mut load, &batch(&[], rows))).unwrap()
}

const PLANT: &str = "
    DROP TABLE IF EXISTS pump; DROP TABLE IF EXISTS site; DROP TABLE IF EXISTS zone;
    CREATE TABLE site (id TEXT PRIMARY KEY, name TEXT CHECK (name <> 'bad'));
    CREATE TABLE zone (id TEXT PRIMARY KEY);
    INSERT INTO zone VALUES ('Z');
    CREATE TABLE pump (id INTEGER PRIMARY KEY, site TEXT REFERENCES site, zone TEXT REFERENCES zone,
        hours INTEGER CHECK (hours BETWEEN 0 AND 20), note TEXT DEFAULT 'new', serial_no TEXT UNIQUE)";

/// Rows of which about one in `rarity` has each kind of oddity.
fn rows(keys: u32, rarity: u32) -> impl Strategy<Value = Vec<String>> {
    let rarely = move |usual: &'static str, odd: &'static str| {
        (0..rarity).prop_map(move |roll| if roll == 0 { odd } else { usual })
    };
    let cells = (rarely("Z", "Y"), rarely("7", "-1"), rarely("n", "~"), rarely("~", "S"));
    let row = (0..keys, 0..6, rarely("a", "bad"), rarely("", "b"), cells);
    let row = row.prop_map(|(id, site, name, more, (zone, hours, note, serial))| {
        let site = if site == 0 { "~".into() } else { format!("S{site}") };
        format!("{id}|{site}|{zone}|{hours}|{note}|{serial}|{name}{more}")
    });
    proptest::collection::vec(row, 1..200)
}

fn a_batch_ends_as_its_rows_would_one_by_one(sandbox: &Sandbox) {
    use Action::{AddIfMissing, Insert, Update, Upsert};
    let choose = proptest::sample::select;
    let shapes = (choose(&[30, 1_000_000][..]), choose(&[5, 100, 100_000][..]));
    let cases = (
        shapes.prop_flat_map(|(keys, rarity)| proptest::collection::vec(rows(keys, rarity), 1..4)),
        proptest::sample::select(&[Upsert, Upsert, Upsert, Insert, Update][..]),
        any::<[bool; 3]>(),
    );
    let config =
        Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::with_cases(40) };
    let outcome =
        TestRunner::new(config).run(&cases, |(batches, action, [populates, adds, keeps])| {
            let run = |write: &dyn Fn(&mut Connection, &mut Load, &Batch) -> Vec<usize>| {
                let mut connection = sandbox.connect();
                connection.begin().unwrap();
                connection.execute(PLANT).unwrap();
                let mut site = step(
                    &mut connection,
                    "site",
                    if populates { Upsert } else { AddIfMissing },
                    1,
                    2,
                );
                (site.key[0].cell, site.values[0].cell, site.only_with) = (1, 6, vec![1]);
                let mut pump = step(&mut connection, "pump", action, 1, 6);
                (pump.values[2].adds, pump.values[3].only_with) = (adds, keeps.then_some(4));
                let mut load = Load::new(vec![site, pump]);
                let batches = batches.iter().map(|rows| batch(&[], rows));
                let refused: Vec<_> =
                    batches.map(|rows| write(&mut connection, &mut load, &rows)).collect();
                let mut all =
                    |table| connection.query(&format!("SELECT * FROM {table} ORDER BY id"), &[]);
                (refused, all("pump").unwrap(), all("site").unwrap())
            };
            let together = run(&|connection, load, rows| {
                connection.load(load, rows).unwrap().iter().map(|refusal| refusal.row).collect()
            });
            let one_by_one = run(&|connection, load, rows| {
                let is_refused =
                    |&at: &usize| connection.load_row(load, &rows.row(at)).unwrap().is_err();
                (0..rows.len()).filter(is_refused).collect()
            });
            prop_assert_eq!(together, one_by_one);
            Ok(())
        });
    outcome.unwrap();
}

fn a_refusal_names_its_cell(sandbox: &Sandbox) {
    sandbox.execute(
        "CREATE TABLE zone (id TEXT PRIMARY KEY); INSERT INTO zone VALUES ('Z');
         CREATE TABLE t (id TEXT PRIMARY KEY, zone TEXT REFERENCES zone, qty INTEGER CHECK (qty > 0),
                         name TEXT NOT NULL, code TEXT UNIQUE)",
    );
    let mut connection = sandbox.connect();
    let step = step(&mut connection, "t", Action::Upsert, 1, 5);
    let rows = ["1|Z|1|a|c", "~|Z|1|a|~", "2|Y|1|a|~", "3|Z|0|a|~", "4|Z|1|~|~", "5|Z|1|a|c"];
    let refused = load(&mut connection, step, &rows);
    let places: Vec<_> =
        refused.iter().map(|refusal| (refusal.row, refusal.cell.unwrap())).collect();
    assert_eq!(places, [(1, 0), (2, 1), (3, 2), (4, 3), (5, 4)]);
    assert!(refused[1].message.contains('Y'), "{refused:?}");
    assert_eq!(sandbox.rows("t"), ["1|Z|1|a|c"]);
}

fn a_stored_row_takes_part_of_its_columns(sandbox: &Sandbox) {
    sandbox.execute(
        "CREATE TABLE t (id TEXT PRIMARY KEY, note TEXT, name TEXT NOT NULL);
         INSERT INTO t VALUES ('1', 'old', 'kept')",
    );
    let mut connection = sandbox.connect();
    let step = step(&mut connection, "t", Action::Upsert, 1, 2);
    assert_eq!(load(&mut connection, step, &["1|new", "2|new"]).len(), 1);
    assert_eq!(sandbox.rows("t"), ["1|new|kept"]);
}

fn a_deferred_key_fails_with_its_row(sandbox: &Sandbox) {
    sandbox.execute(
        "CREATE TABLE zone (id TEXT PRIMARY KEY); INSERT INTO zone VALUES ('Z');
         CREATE TABLE t (id TEXT PRIMARY KEY, zone TEXT REFERENCES zone DEFERRABLE INITIALLY DEFERRED)",
    );
    let mut connection = sandbox.connect();
    let step = step(&mut connection, "t", Action::Upsert, 1, 2);
    assert_eq!(load(&mut connection, step, &["1|Y", "2|Z"]).len(), 1);
    assert_eq!(sandbox.rows("t"), ["2|Z"]);
}

fn a_row_cannot_refer_to_a_later_one(sandbox: &Sandbox) {
    sandbox.execute("CREATE TABLE t (id TEXT PRIMARY KEY, parent TEXT REFERENCES t)");
    let mut connection = sandbox.connect();
    let step = step(&mut connection, "t", Action::Upsert, 1, 2);
    assert_eq!(load(&mut connection, step, &["1|2", "2|~", "3|2", "4|3"]).len(), 1);
    assert_eq!(sandbox.rows("t"), ["2|~", "3|2", "4|3"]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_refuses_what_its_types_cannot_hold_and_cuts_nothing() {
    let sandbox = Sandbox::postgres();
    sandbox.execute(
        "CREATE DOMAIN short AS varchar(2);
         CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, a char(3), b short, c date)",
    );
    let mut connection = sandbox.connect();
    let step = step(&mut connection, "t", Action::Upsert, 1, 4);
    let rows = ["1|abc|ab|2021-01-02", "x|~|~|~", "2|abcd|~|~", "3|~|abc|~", "4|~|~|soon"];
    let cells: Vec<_> =
        load(&mut connection, step, &rows).iter().map(|it| it.cell.unwrap()).collect();
    assert_eq!(cells, [0, 1, 2, 3]);
    assert_eq!(sandbox.rows("t"), ["1|abc|ab|2021-01-02"]);
}
