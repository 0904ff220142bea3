//! The mode `sync` on tables with triggers, rules, policies and unusual keys.

use super::Sandbox;
use super::servers::create_database;
use super::sync::{DELETE, format_ids};

in_both!(
    trigger_error_rejects_only_its_missing_row,
    trigger_error_in_a_cascade_rejects_only_its_missing_row,
    rejects_a_file_if_a_trigger_deletes_a_delivered_row,
    rejects_a_file_if_a_cascade_returns_through_another_table,
    keeps_the_writes_of_a_soft_delete_trigger,
    retry_loads_a_row_that_takes_the_unique_value_of_a_missing_row,
);

const MARK: &str = "on_missing.set = { status = 'Left' }";

/// Creates a row trigger that runs `statements` for `event`, such as `AFTER DELETE ON staff`.
fn create_trigger(site: &Sandbox, event: &str, condition: &str, statements: &str) {
    let name = event.replace(' ', "_");
    site.execute(&if site.is_postgres() {
        let statements = statements
            .replace("SELECT RAISE(ROLLBACK, 'on hold')", "RAISE 'on hold' USING ERRCODE = '55000'")
            .replace("SELECT RAISE(IGNORE)", "RETURN NULL");
        format!(
            "CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql
             AS $$BEGIN {statements}; RETURN OLD; END$$;
             CREATE TRIGGER {name} {event} FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION {name}()"
        )
    } else {
        format!("CREATE TRIGGER {name} {event} WHEN {condition} BEGIN {statements}; END")
    });
}

const RAISE: &str = "SELECT RAISE(ROLLBACK, 'on hold')";

fn trigger_error_rejects_only_its_missing_row(site: &Sandbox) {
    site.set_up_sync(8, MARK, "");
    site.execute("CREATE TABLE audit (id INTEGER PRIMARY KEY)");
    create_trigger(site, "AFTER UPDATE ON staff", "OLD.id = 7", RAISE);
    create_trigger(site, "BEFORE DELETE ON staff", "TRUE", "INSERT INTO audit VALUES (OLD.id)");
    create_trigger(site, "AFTER DELETE ON staff", "OLD.id = 7", RAISE);
    site.file("staff.csv", &format_ids(1..=5)).run_sync("", 1);
    assert_eq!(site.select_column("SELECT id FROM staff WHERE status = 'Left' ORDER BY id"), "6 8");

    site.write_sync_project(DELETE, "");
    let (_, messages) = site.run("transfer hr --again", 1);
    assert!(messages.contains("`7` of `staff`, which cannot be deleted: on hold"), "{messages}");
    assert_eq!(site.select_ids(), "1 2 3 4 5 7");
    assert_eq!(site.rows("audit"), ["6", "8"]);
}

fn trigger_error_in_a_cascade_rejects_only_its_missing_row(site: &Sandbox) {
    site.set_up_sync(4, DELETE, "");
    site.execute(
        "CREATE TABLE badge (id INTEGER PRIMARY KEY REFERENCES staff ON DELETE CASCADE);
         INSERT INTO badge VALUES (3), (4)",
    );
    create_trigger(site, "BEFORE DELETE ON badge", "OLD.id = 3", RAISE);
    site.file("staff.csv", &format_ids([1, 2])).run_sync("", 1);
    assert_eq!(site.select_ids(), "1 2 3");
    assert_eq!(site.rows("badge"), ["3"]);
}

fn rejects_a_file_if_a_trigger_deletes_a_delivered_row(site: &Sandbox) {
    site.set_up_sync(3, DELETE, "");
    create_trigger(site, "AFTER DELETE ON staff", "OLD.id = 3", "DELETE FROM staff WHERE id = 1");
    site.file("staff.csv", &format_ids([1, 2])).run_sync("", 1);
    assert_eq!(site.findings(), ["mass-delete"]);
    assert_eq!(site.select_ids(), "1 2 3");
}

fn rejects_a_file_if_a_cascade_returns_through_another_table(site: &Sandbox) {
    site.set_up_sync(3, DELETE, "");
    site.execute(
        "CREATE TABLE team (id INTEGER PRIMARY KEY, head INTEGER REFERENCES staff ON DELETE CASCADE);
         ALTER TABLE staff ADD team INTEGER REFERENCES team ON DELETE CASCADE;
         INSERT INTO team VALUES (10, 3); UPDATE staff SET team = 10 WHERE id = 1",
    );
    site.file("staff.csv", &format_ids([1, 2])).run_sync("", 1);
    assert_eq!(site.findings(), ["mass-delete"]);
    assert_eq!(site.select_ids(), "1 2 3");
}

fn keeps_the_writes_of_a_soft_delete_trigger(site: &Sandbox) {
    site.set_up_sync(2, DELETE, "");
    let statements = "UPDATE staff SET status = 'Left' WHERE id = OLD.id; SELECT RAISE(IGNORE)";
    create_trigger(site, "BEFORE DELETE ON staff", "TRUE", statements);
    site.file("staff.csv", &format_ids([1])).run_sync("", 0);
    assert_eq!(site.findings(), ["row-ignored"]);
    assert_eq!(site.select_column("SELECT status FROM staff ORDER BY id"), "Active Left");
}

fn retry_loads_a_row_that_takes_the_unique_value_of_a_missing_row(site: &Sandbox) {
    site.execute(
        "CREATE TABLE staff (id INTEGER PRIMARY KEY, desk TEXT UNIQUE);
         INSERT INTO staff VALUES (1, 'A'), (2, 'B')",
    );
    site.write_sync_project(DELETE, "");
    site.file("staff.csv", "id,desk\n1,A\n3,B\n").run_sync("", 1);
    site.run_sync(" --retry", 0);
    assert_eq!(site.rows("staff"), ["1|A", "3|B"]);
}

#[test]
fn deletes_sqlite_keys_in_the_form_in_which_they_are_stored() {
    let cases = [
        ("DATE", "('2020/01/01'), ('2020-01-02 00:00:00')", "2020-01-01", "'2020-01-01'"),
        ("DATE", "('2020-01-01 00:00:00')", "2020-01-01", "'2020-01-01 00:00:00'"),
        ("INT", "('x'), (x'37'), (1.5)", "7", "7"),
        ("TEXT", "(x'37'), ('0.00001')", "1.0e-05", "'1.0e-05'"),
        ("BOOLEAN", "('maybe'), (0)", "true", "1"),
        ("REAL", "(9e999), (4611686018427387904.0)", "0.5", "0.5"),
        ("", "('''a'), (8), ('8'), (x'01')", "a", "'a'"),
    ];
    for (key_type, stored, delivered, expected) in cases {
        let site = Sandbox::sqlite();
        site.execute(&format!(
            "CREATE TABLE staff (id {key_type} PRIMARY KEY); INSERT INTO staff VALUES {stored}"
        ));
        site.write_sync_project(DELETE, "");
        site.file("staff.csv", &format!("id\n{delivered}\n")).run_sync(" --allow-deletes", 0);
        assert_eq!(site.select_column("SELECT quote(id) FROM staff"), expected, "{key_type}");
    }
}

#[test]
fn sqlite_conflict_clause_rejects_only_its_missing_row() {
    for clause in ["REPLACE", "ROLLBACK"] {
        let site = Sandbox::sqlite();
        site.execute(&format!(
            "CREATE TABLE staff (id INT PRIMARY KEY, name, status,
                                 UNIQUE (name, status) ON CONFLICT {clause});
             INSERT INTO staff VALUES (1, 'a', 'Left'), (2, 'a', 'Active'), (3, 'b', 'Active')"
        ));
        site.write_sync_project(MARK, "");
        site.file("staff.csv", "id,status\n1,Left\n").run_sync(" --allow-deletes", 1);
        assert_eq!(site.rows("staff"), ["1|a|Left", "2|a|Active", "3|b|Left"], "{clause}");
    }
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn deletes_postgres_keys_of_any_type() {
    let cases = [
        ("money", "1.50", "1234.56"),
        ("timestamptz", "2020-01-01T00:00:00Z", "infinity"),
        ("timestamp", "2020-01-01T00:00:00", "0044-03-15 12:00 BC"),
        ("interval", "1 day", "-1 mon +02:00"),
        ("boolean", "true", "false"),
    ];
    for (key_type, delivered, missing) in cases {
        let site = Sandbox::postgres();
        site.execute(&format!(
            "CREATE TABLE staff (id {key_type} PRIMARY KEY, age int);
             INSERT INTO staff VALUES ('{delivered}', 1), ('{missing}', 2)"
        ));
        site.write_sync_project(DELETE, "");
        site.file("staff.csv", &format!("id\n{delivered}\n")).run_sync("", 0);
        assert_eq!(site.select_column("SELECT age FROM staff"), "1", "{key_type}");
    }
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn deletes_nothing_while_postgres_cannot_parse_a_key() {
    for (key_type, invalid) in [("inet", "x"), ("tsquery", "a & & b")] {
        let site = Sandbox::postgres();
        site.execute(&format!(
            "CREATE TABLE staff (id {key_type} PRIMARY KEY, age int);
             INSERT INTO staff VALUES ('10.0.0.1', 1), ('10.0.0.2', 2)"
        ));
        site.write_sync_project(DELETE, "");
        site.file("staff.csv", &format!("id,age\n10.0.0.1,3\n{invalid},4\n")).run_sync("", 1);
        assert_eq!(site.findings(), ["database-error 3 id", "sync-incomplete"]);
        assert_eq!(site.select_column("SELECT age FROM staff ORDER BY age"), "2 3");
    }
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_instead_rule_ignores_only_its_missing_row() {
    let cases = [(DELETE, "DELETE"), (MARK, "UPDATE")];
    for (settings, event) in cases {
        let site = Sandbox::postgres();
        site.set_up_sync(4, settings, "");
        site.execute(&format!(
            "CREATE RULE hold AS ON {event} TO staff WHERE OLD.id = 3 DO INSTEAD NOTHING"
        ));
        assert_eq!(site.file("staff.csv", &format_ids([1, 2])).run_sync("", 0)["missing"], 1);
        assert_eq!(site.findings(), ["row-ignored", "missing-row"]);
        let active = "SELECT id FROM staff WHERE status = 'Active' ORDER BY id";
        assert_eq!(site.select_column(active), "1 2 3");
    }
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_policy_rejects_only_its_missing_row() {
    let (owner, role) = create_database();
    owner.set_up_sync(4, MARK, "");
    owner.file("staff.csv", &format_ids(1..=4)).run_sync("", 0);
    owner.execute(
        "ALTER TABLE staff ENABLE ROW LEVEL SECURITY;
         CREATE POLICY hold ON staff USING (true) WITH CHECK (id <> 3)",
    );
    role.write_sync_project(MARK, "");
    role.file("staff.csv", &format_ids([1, 2])).run_sync("", 1);
    assert_eq!(owner.select_column("SELECT id FROM staff WHERE status = 'Left'"), "4");
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn names_the_postgres_privilege_that_a_deletion_lacks() {
    let (owner, role) = create_database();
    owner.set_up_sync(2, DELETE, "");
    owner.file("staff.csv", &format_ids([1, 2])).run_sync("", 0);
    let role_name = owner.select_column("SELECT current_database()::text");
    owner.execute(&format!("REVOKE DELETE ON staff FROM {role_name}"));
    role.write_sync_project(DELETE, "");
    let (_, message) = role.file("staff.csv", &format_ids([1])).run("transfer hr", 3);
    assert!(message.contains("The role needs DELETE on the table"), "{message}");
    assert_eq!(owner.select_ids(), "1 2");
}
