//! Databases that release 0.1.0 loaded, and roles that may not change the schema.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use super::Sandbox;

in_both!(
    loads_no_file_again,
    loads_no_file_again_under_another_name,
    grown_files_load_only_their_new_rows,
    recompressed_file_can_grow_once_it_has_been_seen,
    changed_file_is_rejected,
    recompressed_and_renamed_file_is_rejected,
    other_connector_does_not_load_the_content_again,
    marks_rejected_rows_and_order_survive,
    unused_column_at_the_mark_may_change_once_the_file_has_been_seen,
    killed_migration_is_complete_or_absent,
    later_format_is_refused,
);

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/format-1-loads");
const TOTALS: [&str; 6] = ["A|8", "B|5", "G|1", "J|1", "X|1", "Y|2"];

fn restore_fixture(site: &Sandbox) {
    let mut copy = Command::new("cp");
    assert!(
        copy.args(["-R", &format!("{FIXTURE}/.")])
            .arg(site.folder.path())
            .status()
            .unwrap()
            .success()
    );
    let dump = site.read(if site.is_postgres() { "postgres.sql" } else { "sqlite.sql" });
    site.execute(&dump.unwrap());
}

fn loads_no_file_again(site: &Sandbox) {
    restore_fixture(site);
    for (connector, file_count) in [("hours", 4), ("staff", 2), ("readings", 1), ("hours", 4)] {
        assert_eq!(site.count_inputs(connector, 0), [0, file_count, 0]);
        assert!(site.findings().is_empty());
    }
    assert_eq!(site.rows("total"), TOTALS);
}

fn loads_no_file_again_under_another_name(site: &Sandbox) {
    restore_fixture(site);
    for name in ["week.csv", "shifts.json", "shifts.xml", "log.csv.gz"] {
        site.rename_file(&format!("hours/{name}"), &format!("hours/renamed-{name}"));
    }
    assert_eq!(site.count_inputs("hours", 0), [0, 4, 0]);
    assert_eq!(site.rows("total"), TOTALS);
}

fn grown_files_load_only_their_new_rows(site: &Sandbox) {
    restore_fixture(site);
    site.append_to_file("hours/week.csv", "\nA,1\n")
        .rename_file("hours/week.csv", "hours/month.csv");
    let json = site
        .read("hours/shifts.json")
        .unwrap()
        .replace("}\n", "},\n  {\"id\": \"J\", \"n\": 10}\n");
    let xml = site
        .read("hours/shifts.xml")
        .unwrap()
        .replace("</rows>", "  <row id=\"X\" n=\"10\"/>\n</rows>");
    assert_eq!(
        site.file("hours/shifts.json", &json).file("hours/shifts.xml", &xml).transfer("hours", 0),
        [3, 5, 0]
    );
    site.append_to_file("hours/month.csv", "B,1\n").transfer("hours", 0);
    assert_eq!(site.rows("total"), ["A|9", "B|6", "G|1", "J|11", "X|11", "Y|2"]);
}

fn recompressed_file_can_grow_once_it_has_been_seen(site: &Sandbox) {
    restore_fixture(site);
    site.transfer("hours", 0);
    assert_eq!(
        site.write_gzip("hours/log.csv.gz", "id,n\nG,1\nG,10\n").transfer("hours", 0),
        [1, 1, 0]
    );
    assert_eq!(site.rows("total")[2], "G|11");
}

fn changed_file_is_rejected(site: &Sandbox) {
    restore_fixture(site);
    site.append_to_file("hours/week.csv", "0\n").transfer("hours", 1);
    site.rename_file("hours/week.csv", "hours/renamed.csv").transfer("hours", 1);
    assert_eq!(
        (site.findings(), site.rows("total")),
        (vec!["already-loaded".into()], TOTALS.map(String::from).to_vec())
    );
}

fn recompressed_and_renamed_file_is_rejected(site: &Sandbox) {
    restore_fixture(site);
    let metadata = site.folder.path().join("hours/log.csv.gz").metadata().unwrap();
    let condition = "WHERE file = 'log.csv.gz'";
    let sql = format!("SELECT fingerprint FROM regather_loads {condition}");
    let stored = site.connect().query(&sql, &[]).unwrap()[0][0].clone().unwrap();
    let mut fingerprint: serde_json::Value = serde_json::from_str(&stored).unwrap();
    fingerprint["stamp"]["version"] =
        format!("0 {}.{} {}", metadata.ctime(), metadata.ctime_nsec(), metadata.ino()).into();
    site.execute(&format!("UPDATE regather_loads SET fingerprint = '{fingerprint}' {condition}"));

    site.write_gzip("hours/log.csv.gz", "id,n\nG,1\nG,10\n");
    site.rename_file("hours/log.csv.gz", "hours/renamed.csv.gz").transfer("hours", 1);
    assert_eq!(site.findings(), ["already-loaded"]);
    assert_eq!(site.rows("total"), TOTALS);
    site.write_gzip("hours/new.csv.gz", "id,n\nG,10\n").remove_file("hours/renamed.csv.gz");
    site.transfer("hours", 0);
    assert_eq!(site.rows("total")[2], "G|11");
}

fn other_connector_does_not_load_the_content_again(site: &Sandbox) {
    restore_fixture(site);
    let project =
        site.read("regather.toml").unwrap().replace("connector.hours", "connector.renamed");
    assert_eq!(site.file("regather.toml", &project).count_inputs("renamed", 0), [0, 4, 0]);
    assert_eq!(site.rows("total"), TOTALS);
}

fn marks_rejected_rows_and_order_survive(site: &Sandbox) {
    restore_fixture(site);
    assert_eq!(
        site.append_to_file("readings.csv", "2026-05-03,3\n").transfer("readings", 0),
        [1, 2, 0]
    );
    site.execute("INSERT INTO dept VALUES ('D2')");
    assert_eq!(site.transfer("staff --retry", 0), [1, 2, 0]);
    site.file("staff/w1.csv", &site.read("staff/w1.csv").unwrap().replace("typo", "fixed"))
        .transfer("staff", 0);
    assert_eq!(site.rows("employee"), ["1|week2|D1", "2|fixed|D1", "3|orphan|D2"]);
}

fn unused_column_at_the_mark_may_change_once_the_file_has_been_seen(site: &Sandbox) {
    restore_fixture(site);
    site.transfer("readings", 0);
    let lines = site.read("readings.csv").unwrap();
    let extended = String::from_iter(lines.lines().map(|line| format!("{line},note\n")));
    assert_eq!(site.file("readings.csv", &extended).transfer("readings", 0), [0, 2, 0]);
    assert_eq!(site.rows("reading").len(), 2);
}

fn killed_migration_is_complete_or_absent(site: &Sandbox) {
    restore_fixture(site);
    site.rename_file("hours/week.csv", "hours/renamed.csv");
    let assert_atomic = || {
        let sql = "SELECT count(*) FROM regather_loads WHERE connector = '' AND (file = 'format' OR file LIKE 'bytes %')";
        let count = site.connect().query(sql, &[]).unwrap()[0][0].clone().unwrap();
        assert!(["0", "8"].contains(&&*count), "{count}");
    };
    assert_eq!(site.kill_until_it_ends("transfer hours", assert_atomic), 0);
    assert_eq!(site.rows("total"), TOTALS);
}

fn later_format_is_refused(site: &Sandbox) {
    restore_fixture(site);
    site.transfer("hours", 0);
    site.execute("UPDATE regather_loads SET fingerprint = '3' WHERE file = 'format'");
    assert!(site.run("transfer hours", 3).1.contains("has format 3"));
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_role_without_create_migrates_and_loads() {
    let site = Sandbox::postgres();
    restore_fixture(&site);
    let role =
        site.connect().query("SELECT current_schema()::text", &[]).unwrap()[0][0].clone().unwrap();
    site.execute(&format!(
        "CREATE ROLE {role}; GRANT USAGE ON SCHEMA {role} TO {role};
         GRANT SELECT, INSERT, UPDATE ON total, regather_loads TO {role}; GRANT INSERT ON reading TO {role}"
    ));
    let url = format!("{}%20-c%20role%3D{role}", site.url);
    let run_as_role = |connector: &str| {
        let output =
            site.command(&format!("transfer {connector}")).env("SITE", &url).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    site.append_to_file("hours/week.csv", "\nA,1\n")
        .append_to_file("readings.csv", "2026-05-03,3\n");
    for (exit_code, messages) in ["hours", "readings"].map(run_as_role) {
        assert_eq!(exit_code, Some(0), "{messages}");
    }
    assert_eq!((site.rows("total")[0].clone(), site.rows("reading").len()), ("A|9".into(), 3));

    site.execute("DROP TABLE regather_loads");
    let (exit_code, messages) = run_as_role("hours");
    assert_eq!(exit_code, Some(3));
    assert!(messages.contains("CREATE TABLE") && messages.contains("GRANT SELECT"), "{messages}");
}
