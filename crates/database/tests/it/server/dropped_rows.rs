//! Rows for which a statement reports no change: dropped, unchanged, or stored elsewhere.

use super::*;

in_both!(
    reports_row_that_a_trigger_drops_and_undoes_its_effects,
    reports_update_that_a_trigger_drops_unless_nothing_would_change,
    accepts_row_that_a_view_trigger_stores,
);

const TABLE: &str = "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT);";

/// A trigger that logs each row, and drops it if `condition` is true.
fn create_dropping_trigger(sandbox: &Sandbox, event: &str, condition: &str) -> String {
    let log = "INSERT INTO log VALUES (NEW.id);";
    let trigger = if sandbox.is_postgres() {
        create_trigger(
            event,
            &format!("{log} IF {condition} THEN RETURN NULL; END IF; RETURN NEW;"),
        )
    } else {
        format!("CREATE TRIGGER a {event} BEGIN {log} SELECT RAISE(IGNORE) WHERE {condition}; END;")
    };
    format!("CREATE TABLE log (id INTEGER); {trigger}")
}

fn reports_row_that_a_trigger_drops_and_undoes_its_effects(sandbox: &Sandbox) {
    let trigger = create_dropping_trigger(sandbox, "BEFORE INSERT ON t", "NEW.v = 'drop'");
    let schema = format!("{TABLE} CREATE TABLE word (id TEXT PRIMARY KEY); {trigger}");
    let mut fixture = Fixture::new(sandbox, &schema, Action::Upsert).with_side_effect("word", 1);
    assert_eq!(fixture.load_rows(&["1|a", "2|drop", "3|b"]), ["1 ignored"]);
    assert_eq!(sandbox.rows("t"), ["1|a", "3|b"]);
    assert_eq!(sandbox.rows("log"), ["1", "3"]);
    assert_eq!(sandbox.rows("word"), ["a", "b"]);
}

fn reports_update_that_a_trigger_drops_unless_nothing_would_change(sandbox: &Sandbox) {
    let trigger = create_dropping_trigger(sandbox, "BEFORE UPDATE ON t", "OLD.v = 'locked'");
    sandbox.execute(&format!(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT, price NUMERIC(8,2), doc JSON);
         INSERT INTO t VALUES (1, 'locked', 1.5, '[]'), (2, 'open', NULL, NULL); {trigger}"
    ));
    for action in [Action::Upsert, Action::Update] {
        let rows = ["1|locked|1.5|[]", "1|LOCKED|1.5|[]", "1|locked|~|[]", "2|b|~|~"];
        let refusals = Fixture::with_connection(sandbox.connect(), action).load_rows(&rows);
        assert_eq!(refusals, ["1 ignored", "2 ignored"]);
    }
    assert_eq!(sandbox.rows("t")[1], "2|b|~|~");
}

fn accepts_row_that_a_view_trigger_stores(sandbox: &Sandbox) {
    let insert = "INSERT INTO inbox SELECT NEW.id, NEW.v WHERE NEW.v <> 'drop';";
    let trigger = if sandbox.is_postgres() {
        create_trigger("INSTEAD OF INSERT ON t", &format!("{insert} RETURN NULL;"))
    } else {
        format!("CREATE TRIGGER a INSTEAD OF INSERT ON t BEGIN {insert} END")
    };
    let schema = format!(
        "CREATE TABLE inbox (id INTEGER, v TEXT); CREATE TABLE base (id INTEGER, v TEXT);
         CREATE VIEW t AS SELECT * FROM base; {trigger}"
    );
    let refusals = Fixture::new(sandbox, &schema, Action::Insert).load_rows(&["1|a", "2|drop"]);
    assert_eq!(refusals, ["1 ignored"]);
    assert_eq!(sandbox.rows("inbox"), ["1|a"]);
}

#[test]
fn sqlite_reports_row_that_a_conflict_clause_drops() {
    let sandbox = Sandbox::sqlite();
    let schema = "CREATE TABLE t (id INTEGER PRIMARY KEY ON CONFLICT IGNORE,
                                  v TEXT UNIQUE ON CONFLICT IGNORE)";
    let refusals = Fixture::new(&sandbox, schema, Action::Insert)
        .load_rows(&["1|a", "1|b", "2|a", "1|a", "2|b"]);
    assert_eq!(refusals, ["1 ignored", "2 ignored"]);
    let refusals = Fixture::with_connection(sandbox.connect(), Action::Upsert).load_rows(&["2|a"]);
    assert_eq!(refusals, ["0 ignored"]);
    assert_eq!(sandbox.rows("t"), ["1|a", "2|b"]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_accepts_row_whose_update_is_suppressed() {
    let sandbox = Sandbox::postgres();
    let schema = format!(
        "{TABLE} INSERT INTO t VALUES (1, 'A'), (2, 'B'); {}
         CREATE TRIGGER z BEFORE UPDATE ON t FOR EACH ROW
         EXECUTE FUNCTION suppress_redundant_updates_trigger()",
        create_trigger("BEFORE UPDATE ON t", "NEW.v := upper(NEW.v); RETURN NEW;")
    );
    let rows = ["1|A", "1|a", "2|c", "3|d"];
    assert_eq!(Fixture::new(&sandbox, &schema, Action::Upsert).load_rows(&rows), NO_REFUSALS);
    let refusals =
        Fixture::with_connection(sandbox.connect(), Action::Update).load_rows(&["1|a", "4|a"]);
    assert_eq!(refusals, ["1 error in 0"]);
    assert_eq!(sandbox.rows("t"), ["1|A", "2|C", "3|d"]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_reports_row_that_a_trigger_on_a_partition_drops() {
    let sandbox = Sandbox::postgres();
    let schema = "CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
                  CREATE TABLE low PARTITION OF t DEFAULT;"
        .to_owned()
        + &create_dropping_trigger(&sandbox, "BEFORE INSERT ON low", "NEW.v = 'drop'");
    let refusals = Fixture::new(&sandbox, &schema, Action::Upsert).load_rows(&["1|a", "2|drop"]);
    assert_eq!(refusals, ["1 ignored"]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_reports_row_that_a_rule_drops() {
    let sandbox = Sandbox::postgres();
    let schema = format!(
        "{TABLE} CREATE RULE i AS ON INSERT TO t WHERE NEW.v = 'drop' DO INSTEAD NOTHING;
         CREATE RULE u AS ON UPDATE TO t DO INSTEAD NOTHING"
    );
    let rows = ["1|a", "2|drop", "1|b", "1|a"];
    let refusals = Fixture::new(&sandbox, &schema, Action::Upsert).load_rows(&rows);
    assert_eq!(refusals, ["1 ignored", "2 ignored"]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_reports_update_that_a_policy_hides() {
    let sandbox = Sandbox::postgres();
    let schema = format!(
        "{TABLE} INSERT INTO t VALUES (1, 'hidden'), (2, 'locked'), (3, 'open');
         ALTER TABLE t ENABLE ROW LEVEL SECURITY; GRANT ALL ON t TO $role;
         CREATE POLICY s ON t FOR SELECT USING (v <> 'hidden');
         CREATE POLICY u ON t FOR UPDATE USING (v <> 'locked');
         CREATE POLICY i ON t FOR INSERT WITH CHECK (true)"
    );
    let rows = ["1|a", "2|a", "2|locked", "3|a"];
    let refusals = Fixture::with_role(&sandbox, &schema, Action::Upsert).load_rows(&rows);
    assert_eq!(refusals, ["0 ignored in 0", "1 ignored"]);
    assert_eq!(sandbox.rows("t"), ["1|hidden", "2|locked", "3|a"]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_accepts_row_that_a_trigger_routes_to_a_new_child() {
    let body = "IF NEW.v <> 'drop' THEN
                    CREATE TABLE IF NOT EXISTS child () INHERITS (t);
                    INSERT INTO child VALUES (NEW.id, upper(NEW.v));
                END IF;
                RETURN NULL;";
    for (key, action) in [("", Action::Insert), ("PRIMARY KEY", Action::Upsert)] {
        let sandbox = Sandbox::postgres();
        let trigger = create_trigger("BEFORE INSERT ON t", body);
        let schema = format!("CREATE TABLE t (id int {key}, v text); {trigger}");
        let refusals = Fixture::new(&sandbox, &schema, action).load_rows(&["1|a", "2|drop", "3|b"]);
        assert_eq!(refusals, ["1 ignored"]);
        assert_eq!(sandbox.rows("child"), ["1|A", "3|B"]);
    }
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_upsert_into_parent_updates_row_of_child() {
    let sandbox = Sandbox::postgres();
    let schema =
        format!("{TABLE} CREATE TABLE child () INHERITS (t); INSERT INTO child VALUES (1, 'a')");
    let refusals = Fixture::new(&sandbox, &schema, Action::Upsert).load_rows(&["1|b", "2|c"]);
    assert_eq!(refusals, NO_REFUSALS);
    assert_eq!(sandbox.rows("t"), ["1|b", "2|c"]);
    assert_eq!(sandbox.rows("child"), ["1|b"]);
}
