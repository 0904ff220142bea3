//! The mode `sync`: which stored rows count as missing, and the guards.

use std::fmt::Write;

use serde_json::{Value, json};

use super::Sandbox;

in_both!(
    deletes_rows_that_the_file_lacks,
    sets_values_once_and_keeps_the_first_date,
    scope_limits_the_missing_rows_and_the_guard,
    table_inherits_the_sync_settings_of_its_connector,
    keeps_the_rows_of_rejected_and_filtered_keys,
    keeps_the_rows_that_an_upstream_connector_leaves_out,
    deletes_nothing_while_a_rejected_key_is_unknown,
    compares_keys_as_the_table_does,
    reads_a_last_row_named_total_if_that_key_is_stored,
    keeps_a_row_whose_key_a_trigger_has_normalized,
    rejects_a_mass_delete_until_it_is_allowed,
    counts_the_limit_from_the_start_of_the_transfer,
    rejects_a_file_that_looks_damaged,
    dry_run_lists_missing_rows_and_changes_nothing,
    reports_a_referenced_row_and_deletes_the_others,
    rejects_a_file_whose_deletions_cascade_to_its_own_rows,
    warns_of_a_returning_row_that_stays_marked,
    rejects_settings_that_do_not_fit_the_table,
    killed_sync_ends_as_an_undisturbed_one,
);

pub(super) const DELETE: &str = "on_missing = 'delete'";

impl Sandbox {
    /// Creates `staff` with the active rows 1 to `row_count`, and a connector that syncs it.
    pub(super) fn set_up_sync(
        &self,
        row_count: u32,
        output_settings: &str,
        connector_settings: &str,
    ) {
        let rows = Vec::from_iter((1..=row_count).map(|id| format!("({id}, 'Active', 30, 'A')")));
        self.execute(&format!(
            "CREATE TABLE staff (id INTEGER PRIMARY KEY, status TEXT, age INTEGER CHECK (age > 0),
                                 site TEXT, left_on DATE);
             INSERT INTO staff (id, status, age, site) VALUES {}",
            rows.join(", ")
        ));
        self.write_sync_project(output_settings, connector_settings);
    }

    pub(super) fn write_sync_project(&self, output_settings: &str, connector_settings: &str) {
        self.project(&format!(
            "[connector.hr]
             from.file_name = 'staff*.csv'
             to = {{ database = 'site', table = 'staff', mode = 'sync', {output_settings} }}
             {connector_settings}"
        ));
    }

    pub(super) fn select_column(&self, sql: &str) -> String {
        let rows = self.connect().query(sql, &[]).unwrap();
        Vec::from_iter(rows.iter().map(|row| row[0].as_deref().unwrap_or("~"))).join(" ")
    }

    pub(super) fn select_ids(&self) -> String {
        self.select_column("SELECT id FROM staff ORDER BY id")
    }

    #[track_caller]
    pub(super) fn run_sync(&self, arguments: &str, exit_code: i32) -> Value {
        let (output, _) = self.run(&format!("transfer hr --json{arguments}"), exit_code);
        serde_json::from_str(&output).unwrap()
    }
}

pub(super) fn format_ids(ids: impl IntoIterator<Item = u32>) -> String {
    ids.into_iter().fold("id,age\n".to_owned(), |text, id| format!("{text}{id},31\n"))
}

fn deletes_rows_that_the_file_lacks(site: &Sandbox) {
    site.set_up_sync(4, DELETE, "");
    let summary = site.file("staff.csv", &format_ids([1, 2, 4, 5])).run_sync("", 0);
    assert_eq!(summary["missing"], 1);
    assert_eq!(site.select_ids(), "1 2 4 5");
    assert_eq!(site.findings(), ["missing-row"]);
}

fn sets_values_once_and_keeps_the_first_date(site: &Sandbox) {
    site.set_up_sync(
        4,
        "on_missing.set = { status = 'Left', left_on = '<< now.date >>', site = '' }",
        "",
    );
    assert_eq!(site.file("staff.csv", &format_ids([1, 2])).run_sync("", 0)["missing"], 2);
    let marked = "SELECT id FROM staff WHERE status = 'Left' AND site IS NULL AND left_on IS NOT NULL ORDER BY id";
    assert_eq!(site.select_column(marked), "3 4");

    // Rows that are already marked count neither as missing nor as stored.
    site.execute("UPDATE staff SET left_on = '2020-01-31' WHERE id = 4");
    assert_eq!(site.file("staff.csv", &format_ids([1])).run_sync("", 0)["missing"], 1);
    assert_eq!(site.select_column(marked), "2 3 4");
    assert_eq!(site.rows("staff")[3], "4|Left|30|~|2020-01-31");
}

fn scope_limits_the_missing_rows_and_the_guard(site: &Sandbox) {
    site.set_up_sync(9, "on_missing = 'delete', scope = '<< @Site == \"B\" >>'", "");
    site.execute("UPDATE staff SET site = 'B' WHERE id <= 3");
    site.file("staff.csv", &format_ids([1])).run_sync("", 1);
    assert_eq!(site.findings(), ["mass-delete"]);
    assert_eq!(site.file("staff.csv", &format_ids([1, 2])).run_sync("", 0)["missing"], 1);
    assert_eq!(site.select_ids(), "1 2 4 5 6 7 8 9");
}

fn table_inherits_the_sync_settings_of_its_connector(site: &Sandbox) {
    let defaults = "on_missing = 'delete'\nscope = '<< @id > 1 >>'\nmax_delete_percent = 1";
    site.set_up_sync(5, "max_delete_percent = 75", defaults);
    assert_eq!(site.file("staff.csv", &format_ids([2])).run_sync("", 0)["missing"], 3);
    assert_eq!(site.select_ids(), "1 2");

    site.project(&format!(
        "[connector.hr]\nfrom.file_name = 'staff.csv'\nto.path = 'out.csv'\n{DELETE}"
    ));
    let (_, messages) = site.run("check", 2);
    assert!(messages.contains("`on_missing` needs `mode = \"sync\"`"), "{messages}");
}

/// Rows 2 to 7 are each left out at another stage, and the file lacks row 8.
const EXCLUDED_ROWS: &str = "no,age,note,since
E-1,31,,01/02/2020
E-2,31,input filter,01/02/2020
E-3,31,skip rule,01/02/2020
E-4,31,,not a date
E-5,-1,,01/02/2020
E-6,many,,01/02/2020
E-7,99,,01/02/2020
Subtotal,,input filter,
";

const EXCLUDING_FIELDS: &str = r#"
from.row_filter = '<< @note != "input filter" >>'
field = [
  { source = 'no', destination = 'id', rule = 'EXPRESSION', parameter = '<< replace(@no, "E-", "") >>' },
  { source = 'age' },
  { source = 'note', transfer = false, rule = 'SKIP RECORD IF NULL OR EQUALS', parameter = 'skip rule' },
  { source = 'since', transfer = false, rule = 'CONVERT TO DATE', parameter = 'dd/MM/yyyy' },
]"#;

fn keeps_the_rows_of_rejected_and_filtered_keys(site: &Sandbox) {
    site.set_up_sync(
        8,
        "on_missing = 'delete', row_filter = '<< @age != \"99\" >>'",
        EXCLUDING_FIELDS,
    );
    let summary = site.file("staff.csv", &EXCLUDED_ROWS.replace(",,", ",-,")).run_sync("", 1);
    assert_eq!(summary["rows"], json!({"read": 8, "accepted": 1, "filtered": 4, "rejected": 3}));
    assert_eq!(site.select_column("SELECT age FROM staff ORDER BY id"), "31 30 30 30 30 30 30");
}

fn keeps_the_rows_that_an_upstream_connector_leaves_out(site: &Sandbox) {
    site.set_up_sync(8, DELETE, "");
    site.project(&format!(
        "[connector.hr]
         from.connector = 'clean'
         to = {{ database = 'site', table = 'staff', mode = 'sync', {DELETE} }}
         [connector.clean]
         from.file_name = 'staff.csv'{EXCLUDING_FIELDS}"
    ));
    site.file("staff.csv", &EXCLUDED_ROWS.replace(",,", ",-,")).run_sync("", 1);
    assert_eq!(site.select_ids(), "1 2 3 4 5 6 7");
}

fn deletes_nothing_while_a_rejected_key_is_unknown(site: &Sandbox) {
    site.set_up_sync(4, DELETE, "");
    for bad_row in ["3,31,surplus", "three,31", ",31", "3.00001E+11,31"] {
        let summary =
            site.file("staff.csv", &format!("id,age\n1,31\n2,31\n{bad_row}\n")).run_sync("", 1);
        assert_eq!(summary["missing"], 0, "{bad_row}");
        assert_eq!(site.findings().last().unwrap(), "sync-incomplete");
        assert_eq!(site.select_ids(), "1 2 3 4");
    }
    site.file("staff.csv", &format_ids(1..=3)).run_sync("", 0);
    assert_eq!(site.select_ids(), "1 2 3");
}

fn compares_keys_as_the_table_does(site: &Sandbox) {
    // Regather cannot compare `inet` values, so the database must.
    let (key_type, stored, delivered) = match site.is_postgres() {
        true => ("inet", ["::1", "::2"], "0:0::0001"),
        false => ("TEXT COLLATE NOCASE", ["a", "b"], "A"),
    };
    site.execute(&format!(
        "CREATE TABLE staff (id {key_type}, day DATE, number INTEGER, PRIMARY KEY (id, day, number));
         INSERT INTO staff VALUES ('{}', '2021-04-03', 7), ('{}', '2021-04-03', 7)",
        stored[0], stored[1]
    ));
    site.write_sync_project(DELETE, "");
    let summary = site
        .file("staff.csv", &format!("id,day,number\n{delivered},03-Apr-21,7.0\n"))
        .run_sync("", 0);
    assert_eq!(summary["missing"], 1);
    let rows = site.rows("staff");
    assert!(rows.len() == 1 && rows[0].starts_with(stored[0]), "{rows:?}");
}

fn reads_a_last_row_named_total_if_that_key_is_stored(site: &Sandbox) {
    site.execute(
        "CREATE TABLE staff (id TEXT PRIMARY KEY, age INTEGER);
         INSERT INTO staff VALUES ('Aral', 1), ('Esso', 2), ('Total', 3)",
    );
    site.write_sync_project(DELETE, "");
    site.file("staff.csv", "id,age\nAral,4\nEsso,5\nTotal,9\n").run_sync("", 0);
    assert_eq!(site.rows("staff"), ["Aral|4", "Esso|5", "Total|9"]);
}

fn keeps_a_row_whose_key_a_trigger_has_normalized(site: &Sandbox) {
    site.execute("CREATE TABLE staff (id TEXT PRIMARY KEY); INSERT INTO staff VALUES ('A'), ('B')");
    site.execute(if site.is_postgres() {
        "CREATE FUNCTION normalize_id() RETURNS trigger LANGUAGE plpgsql
         AS 'BEGIN NEW.id := upper(NEW.id); RETURN NEW; END';
         CREATE TRIGGER normalize_id BEFORE INSERT ON staff FOR EACH ROW
         EXECUTE FUNCTION normalize_id()"
    } else {
        "CREATE TRIGGER normalize_id AFTER INSERT ON staff
         BEGIN UPDATE staff SET id = upper(id) WHERE id = NEW.id; END"
    });
    site.write_sync_project(DELETE, "");
    site.file("staff.csv", "id\nA\nb\nc\n").run_sync("", 1);
    assert_eq!(site.select_ids(), "A B C");
}

fn rejects_a_mass_delete_until_it_is_allowed(site: &Sandbox) {
    site.set_up_sync(4, DELETE, "");
    // New rows do not dilute the share that is missing.
    site.file("staff.csv", &format_ids([1, 11, 12, 13, 14, 15]));
    for _ in 0..2 {
        assert_eq!(site.run_sync("", 1)["files"]["rejected"], 1);
        assert_eq!(site.findings(), ["mass-delete"]);
        assert_eq!(site.select_ids(), "1 2 3 4");
    }
    assert_eq!(site.run_sync(" --allow-deletes", 0)["missing"], 3);

    site.write_sync_project("on_missing = 'delete', max_delete_percent = 10", "");
    site.file("staff.csv", &format_ids(11..=15)).run_sync("", 1);
    assert_eq!(site.select_ids(), "1 11 12 13 14 15");
}

fn counts_the_limit_from_the_start_of_the_transfer(site: &Sandbox) {
    site.set_up_sync(8, DELETE, "");
    site.file("staff-1.csv", &format_ids(1..=5)).file("staff-2.csv", &format_ids(1..=3));
    for _ in 0..2 {
        site.run_sync("", 1);
        assert_eq!(site.select_ids(), "1 2 3 4 5");
    }
    site.run_sync(" --allow-deletes", 0);
    assert_eq!(site.select_ids(), "1 2 3");
}

fn rejects_a_file_that_looks_damaged(site: &Sandbox) {
    site.set_up_sync(9, DELETE, "");
    site.file("staff.csv", &format_ids(1..=9)).run_sync("", 0);
    site.file("staff.csv", format_ids(1..=8).trim_suffix("1\n")).run_sync("", 1);
    assert_eq!(site.findings(), ["truncated-file"]);

    let rows =
        "id,status,site\n1,a,A\n2,a,A\n3,a,A\n4,a,A\n5,a,A\n6,\"a,A\n7,a,A\n8,a,A\n9,a\",A\n";
    site.file("staff.csv", rows).run_sync("", 1);
    assert_eq!(site.findings().last().unwrap(), "bad-quote");
    assert_eq!(site.select_column("SELECT count(*) FROM staff WHERE age = 31"), "9");
}

fn dry_run_lists_missing_rows_and_changes_nothing(site: &Sandbox) {
    site.set_up_sync(4, DELETE, "");
    let summary = site.file("staff.csv", &format_ids([1, 2, 4])).run_sync(" --dry-run", 0);
    assert_eq!(summary["missing_rows"], json!([{"table": "staff", "key": ["3"]}]));

    let (_, messages) = site.file("staff.csv", &format_ids([1])).run("transfer hr --dry-run", 1);
    assert!(messages.contains("mass-delete") && messages.contains("`4` of `staff`"), "{messages}");
    assert_eq!(site.select_column("SELECT age FROM staff"), "30 30 30 30");
}

fn reports_a_referenced_row_and_deletes_the_others(site: &Sandbox) {
    // Each of the rows from 3 on refers to the next, so they can only be deleted in that order.
    let rows = Vec::from_iter((3..=700).map(|id| format!("({id}, {})", id - 1)));
    site.execute(&format!(
        "CREATE TABLE staff (id INTEGER PRIMARY KEY, age INTEGER, boss INTEGER REFERENCES staff);
         CREATE TABLE desk (owner INTEGER REFERENCES staff DEFERRABLE INITIALLY DEFERRED);
         INSERT INTO staff (id, boss) VALUES (1, NULL), (2, 1), {};
         INSERT INTO desk VALUES (2)",
        rows.join(", ")
    ));
    site.write_sync_project(
        "on_missing = 'delete', max_delete_percent = 100",
        "from.delete_when_done = true",
    );
    assert_eq!(site.file("staff.csv", &format_ids([1])).run_sync("", 1)["missing"], 698);
    assert_eq!(site.findings()[0], "database-error");
    assert_eq!(site.select_ids(), "1 2");
    assert!(site.read("staff.csv").is_some());
}

fn rejects_a_file_whose_deletions_cascade_to_its_own_rows(site: &Sandbox) {
    site.execute(
        "CREATE TABLE staff (id INTEGER PRIMARY KEY, age INTEGER,
                             boss INTEGER REFERENCES staff ON DELETE CASCADE);
         INSERT INTO staff (id, boss) VALUES (1, NULL), (2, NULL), (3, 2), (4, NULL)",
    );
    site.write_sync_project(DELETE, "");
    site.file("staff.csv", &format_ids([1, 3, 4])).run_sync("", 1);
    assert_eq!(site.select_ids(), "1 2 3 4");
    assert_eq!(site.file("staff.csv", &format_ids([1, 4])).run_sync("", 0)["missing"], 2);
    assert_eq!(site.select_ids(), "1 4");
}

fn warns_of_a_returning_row_that_stays_marked(site: &Sandbox) {
    site.set_up_sync(2, "on_missing.set.status = 'Left'", "");
    site.file("staff.csv", &format_ids([1])).run_sync("", 0);
    site.file("staff.csv", &format_ids([1, 2])).run_sync("", 0);
    assert_eq!(site.findings(), ["sync-incomplete 3"]);
    site.file("staff.csv", "id,status\n1,Active\n2,Active\n").run_sync("", 0);
    assert!(site.findings().is_empty());
    assert_eq!(site.select_column("SELECT status FROM staff"), "Active Active");
}

fn rejects_settings_that_do_not_fit_the_table(site: &Sandbox) {
    site.set_up_sync(2, DELETE, "");
    site.file("staff.csv", &format_ids([1]));
    let cases = [
        ("scope = '<< true >>'", "", "needs `on_missing`"),
        ("on_missing = 'keep'", "", "expected `\"delete\"`"),
        ("on_missing.set = {}", "", "at least one column"),
        ("on_missing.set.statos = 'Left'", "", "has no column `statos`"),
        ("on_missing.set.id = 0", "", "part of the key"),
        ("on_missing.set.age = 'old'", "", "`old`"),
        ("on_missing.set.status = '<< @age >>'", "", "cannot read a field"),
        ("on_missing = 'delete', scope = '<< @plant == 1 >>'", "", "has no column `plant`"),
        ("on_missing = 'delete', max_delete_percent = 101", "", "from 0 to 100"),
        (DELETE, "from.incremental_column = 'age'", "needs a complete list"),
        (DELETE, "from.maximum_records = 1", "needs a complete list"),
        (DELETE, "field = [{ source = 'age' }]", "needs the whole primary key"),
        (DELETE, "field = [{ source = 'id' }, { source = 'age', rule = 'ADD' }]", "ADD"),
    ];
    for (output_settings, connector_settings, expected) in cases {
        site.write_sync_project(output_settings, connector_settings);
        let (_, messages) = site.run("transfer hr", 2);
        assert!(messages.contains(expected), "{output_settings}: {messages}");
    }
    assert_eq!(site.select_column("SELECT age FROM staff"), "30 30");
}

fn killed_sync_ends_as_an_undisturbed_one(site: &Sandbox) {
    site.set_up_sync(3000, "on_missing = 'delete', max_delete_percent = 60", "");
    let mut text = "id,age\n".to_owned();
    let ids = Vec::from_iter((1..=4000).filter(|id| id % 3 != 0));
    ids.iter().for_each(|id| writeln!(text, "{id},31").unwrap());
    site.file("staff.csv", &text);
    let counts = "SELECT count(*) || '/' || sum(age) FROM staff";
    let expected_counts = format!("{}/{}", ids.len(), ids.len() * 31);
    let exit_code = site.kill_until_it_ends("transfer hr", || {
        let actual = site.select_column(counts);
        assert!(actual == "3000/90000" || actual == expected_counts, "{actual}");
    });
    assert_eq!(exit_code, 0);
    assert_eq!(site.select_ids(), Vec::from_iter(ids.iter().map(u32::to_string)).join(" "));
    assert_eq!(site.select_column(counts), expected_counts);
}
