//! Errors that reject one row, and errors that end the load.

use super::*;

const TABLE: &str = "CREATE TABLE t (id int PRIMARY KEY, v text);";

/// Installs an extension in `public`, which the sandbox's search path lacks.
fn create_extension(name: &str) -> String {
    format!("SELECT pg_advisory_xact_lock(1); CREATE EXTENSION IF NOT EXISTS {name} SCHEMA public;")
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_rejects_values_that_a_type_cannot_parse() {
    let sandbox = Sandbox::postgres();
    let schema = create_extension("ltree")
        + &create_extension("hstore")
        + "CREATE DOMAIN positive AS int CHECK (VALUE > 0);
           CREATE TABLE t (id int PRIMARY KEY, a public.ltree, b public.hstore, c tsquery,
                           d regclass, e regtype, f positive, g positive)";
    let refusals = Fixture::new(&sandbox, &schema, Action::Upsert).load_rows(&[
        "0|a.b|x=>1|a & b|t|int|1|1",
        "1|a..b|~|~|~|~|~|~",
        "2|a|x=>|~|~|~|~|~",
        "3|~|~|a & & b|~|~|~|~",
        "4|~|~|~|missing|~|~|~",
        "5|~|~|~|no.such|~|~|~",
        "6|~|~|~|~|int int|~|~",
        "7|~|~|~|~|~|1|0",
    ]);
    let cells = [1, 2, 3, 4, 4, 5, 7].into_iter().zip(1..);
    assert_eq!(refusals, Vec::from_iter(cells.map(|(cell, row)| format!("{row} error in {cell}"))));
    assert_eq!(sandbox.rows("t").len(), 1);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_rejects_rows_for_which_a_generated_column_fails() {
    let sandbox = Sandbox::postgres();
    let schema = "CREATE TABLE t (id int PRIMARY KEY, v text, n int,
                      q tsquery GENERATED ALWAYS AS (to_tsquery('simple', v)) STORED,
                      twice int GENERATED ALWAYS AS (n * 2) STORED CHECK (twice < 10))";
    let refusals =
        Fixture::new(&sandbox, schema, Action::Upsert).load_rows(&["0|a|1", "1|a b|1", "2|a|5"]);
    assert_eq!(refusals, ["1 error in 1", "2 error in 2"]);
    assert_eq!(sandbox.rows("t"), ["0|a|1|'a'|2"]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_18_checks_virtual_columns_and_named_not_null_constraints() {
    let sandbox = Sandbox::postgres();
    let version = query_value(&mut sandbox.connect(), "SHOW server_version_num");
    if version.parse::<u32>().unwrap() < 180_000 {
        return;
    }
    let schema = "CREATE TABLE t (id int PRIMARY KEY, v text, n int, CONSTRAINT filled NOT NULL v,
                      twice int GENERATED ALWAYS AS (n * 2) VIRTUAL NOT NULL CHECK (twice < 10))";
    let rows = ["0|a|1", "1|~|1", "2|a|5", "3|a|~", "0|b|2"];
    let refusals = Fixture::new(&sandbox, schema, Action::Upsert).load_rows(&rows);
    assert_eq!(refusals, ["1 error in 1", "2 error in 2", "3 error in 2"]);
    assert_eq!(sandbox.rows("t"), ["0|b|2|4"]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_rejects_row_whatever_code_a_trigger_raises() {
    let sandbox = Sandbox::postgres();
    let body = "INSERT INTO log VALUES (NEW.id);
                ASSERT NEW.v <> 'assert';
                IF NEW.v <> 'ok' THEN RAISE 'no' USING ERRCODE = NEW.v, COLUMN = 'v'; END IF;
                RETURN NEW;";
    let schema = format!(
        "{TABLE} CREATE TABLE log (id int); {}",
        create_trigger("BEFORE INSERT ON t", body)
    );
    let rows =
        ["0|42501", "1|40001", "2|XX000", "3|57014", "4|P0001", "5|RG001", "6|assert", "7|ok"];
    let refusals = Fixture::new(&sandbox, &schema, Action::Upsert).load_rows(&rows);
    assert_eq!(refusals[..6], Vec::from_iter((0..6).map(|row| format!("{row} error in 1"))));
    assert_eq!(refusals[6..], ["6 error"]);
    assert_eq!(sandbox.rows("log"), ["7"]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_fails_on_error_in_trigger_code() {
    for (body, expected) in [
        ("INSERT INTO missing VALUES (1);", "\"missing\" does not exist"),
        ("PERFORM NEW.missing;", "has no field"),
        ("EXECUTE 'SELEC';", "syntax error"),
    ] {
        let trigger = create_trigger("BEFORE INSERT ON t", &format!("{body} RETURN NEW;"));
        let mut fixture =
            Fixture::new(&Sandbox::postgres(), &format!("{TABLE} {trigger}"), Action::Upsert);
        fixture.assert_load_fails(&["1|missing"], expected);
    }
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_rejects_row_that_violates_a_policy() {
    let sandbox = Sandbox::postgres();
    let schema = format!(
        "{TABLE} ALTER TABLE t ENABLE ROW LEVEL SECURITY; GRANT ALL ON t TO $role;
         CREATE POLICY p ON t USING (true) WITH CHECK (v <> 'secret')"
    );
    let rows = ["1|a", "2|secret", "1|secret", "3|b"];
    let refusals = Fixture::with_role(&sandbox, &schema, Action::Upsert).load_rows(&rows);
    assert_eq!(refusals, ["1 error", "2 error"]);
    assert_eq!(sandbox.rows("t"), ["1|a", "3|b"]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_fails_on_missing_privilege() {
    let schema = format!("{TABLE} GRANT SELECT ON t TO $role");
    let mut fixture = Fixture::with_role(&Sandbox::postgres(), &schema, Action::Upsert);
    let expected = "permission denied for table t. The role needs SELECT, INSERT and UPDATE";
    fixture.assert_load_fails(&["1|a", "2|b"], expected);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_load_creates_no_temporary_object() {
    let mut fixture = Fixture::new(&Sandbox::postgres(), TABLE, Action::Upsert);
    assert_eq!(fixture.load_rows(&["1|a", "1|b", "x|c"]), ["2 error in 0"]);
    assert_eq!(query_value(&mut fixture.connection, "SELECT pg_my_temp_schema()::text"), "0");
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_names_field_of_oversized_index_entry() {
    let sandbox = Sandbox::postgres();
    let schema = "CREATE TABLE t (id int PRIMARY KEY, a text, b text); CREATE INDEX ON t (a, b)";
    let mut fixture = Fixture::new(&sandbox, schema, Action::Upsert);
    let rows = [100, 1000].map(|count| {
        let sql = format!("SELECT string_agg(md5(n::text), '') FROM generate_series(1, {count}) n");
        format!("{count}|{}|b", query_value(&mut fixture.connection, &sql))
    });
    assert_eq!(fixture.load_rows(&[&rows[0], "1|a|b", &rows[1]]), ["0 error in 1", "2 error in 1"]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_names_field_of_partition_key_and_of_expression_index() {
    let schema = "CREATE TABLE t (id int, region text, code text) PARTITION BY LIST (region);
                  CREATE TABLE north PARTITION OF t FOR VALUES IN ('n');
                  CREATE UNIQUE INDEX once ON north (lower(code))";
    let mut fixture = Fixture::new(&Sandbox::postgres(), schema, Action::Insert);
    assert_eq!(fixture.load_rows(&["1|n|a", "2|s|b", "3|n|A"]), ["1 error in 1", "2 error in 2"]);
}

#[test]
fn sqlite_rejects_only_the_row_under_each_conflict_clause() {
    for clause in ["ROLLBACK", "FAIL", "ABORT", "REPLACE"] {
        let sandbox = Sandbox::sqlite();
        let schema = format!(
            "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT UNIQUE ON CONFLICT {clause}, site TEXT);
             CREATE TABLE site (id TEXT PRIMARY KEY); CREATE TABLE seen (one UNIQUE);
             CREATE TRIGGER log AFTER INSERT ON t BEGIN INSERT OR IGNORE INTO seen VALUES (1); END"
        );
        let mut fixture =
            Fixture::new(&sandbox, &schema, Action::Upsert).with_side_effect("site", 2);
        let refusals = fixture.load_rows(&["1|a|x", "2|a|y", "3|b|x", "3|a|z"]);
        assert_eq!(refusals, ["1 error in 1", "3 error in 1"], "{clause}");
        assert_eq!(sandbox.rows("t"), ["1|a|x", "3|b|x"]);
        assert_eq!(sandbox.rows("site"), ["x"]);
    }
}

#[test]
fn sqlite_rejects_row_whose_trigger_meets_a_rollback_clause() {
    let sandbox = Sandbox::sqlite();
    let schema = format!(
        "{TABLE} CREATE TABLE log (v TEXT UNIQUE ON CONFLICT ROLLBACK);
         CREATE TRIGGER a AFTER INSERT ON t BEGIN INSERT INTO log VALUES (NEW.v); END"
    );
    let refusals =
        Fixture::new(&sandbox, &schema, Action::Upsert).load_rows(&["1|a", "2|a", "3|b"]);
    assert_eq!(refusals, ["1 error in 1"]);
    assert_eq!(sandbox.rows("t"), ["1|a", "3|b"]);
}

#[test]
fn sqlite_replaces_row_with_the_same_key() {
    for constraint in ["PRIMARY KEY", "UNIQUE"] {
        let sandbox = Sandbox::sqlite();
        let schema = format!(
            "CREATE TABLE t (id TEXT {constraint} ON CONFLICT REPLACE,
                             v TEXT NOT NULL ON CONFLICT REPLACE DEFAULT 'none')"
        );
        let refusals =
            Fixture::new(&sandbox, &schema, Action::Insert).load_rows(&["1|a", "1|b", "2|~"]);
        assert_eq!(refusals, NO_REFUSALS);
        assert_eq!(sandbox.rows("t"), ["1|b", "2|none"]);
    }
}

#[test]
fn sqlite_rejects_only_the_row_for_which_a_trigger_raises() {
    for resolution in ["ROLLBACK", "FAIL", "ABORT"] {
        let sandbox = Sandbox::sqlite();
        let schema = format!(
            "{TABLE} CREATE TABLE log (id INTEGER);
             CREATE TRIGGER a AFTER INSERT ON t BEGIN
                 INSERT INTO log VALUES (NEW.id);
                 SELECT RAISE({resolution}, 'no') WHERE NEW.v = 'bad';
             END"
        );
        let mut fixture = Fixture::new(&sandbox, &schema, Action::Upsert);
        assert_eq!(fixture.load_rows(&["1|a", "2|bad", "3|b"]), ["1 error in 1"], "{resolution}");
        fixture.connection.execute("INSERT INTO t VALUES (4, 'c')").unwrap();
        assert_eq!(sandbox.rows("t"), ["1|a", "3|b", "4|c"]);
        assert_eq!(sandbox.rows("log"), ["1", "3", "4"]);
    }
}

#[test]
fn sqlite_rejects_row_for_which_a_function_fails() {
    for rest in [
        "CHECK (json_type(v) <> 'null'))",
        ", g AS (json_extract(v, '$.a')) STORED)",
        "); CREATE INDEX i ON t (json_extract(v, '$.a'))",
        "); CREATE TRIGGER a AFTER INSERT ON t BEGIN SELECT json(NEW.v); END",
        "CONSTRAINT well_formed CHECK (json_valid(v)))",
    ] {
        let sandbox = Sandbox::sqlite();
        let schema =
            format!("CREATE TABLE t (id INTEGER PRIMARY KEY, n TEXT, v TEXT NOT NULL {rest}");
        let rows = ["1|a|{}", "2|a|{", "3|a|[]", "4|a|2"];
        let refusals = Fixture::new(&sandbox, &schema, Action::Upsert).load_rows(&rows);
        assert_eq!(refusals, ["1 error in 2"], "{rest}");
        assert_eq!(sandbox.rows("t").len(), 3);
    }
}

#[test]
fn sqlite_fails_on_error_in_trigger_code() {
    let schema =
        format!("{TABLE} CREATE TRIGGER a AFTER INSERT ON t BEGIN DELETE FROM missing; END");
    let sandbox = Sandbox::sqlite();
    Fixture::new(&sandbox, &schema, Action::Upsert).assert_load_fails(&["1|a"], "no such table");
}
