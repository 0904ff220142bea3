//! Reporting tables and feeds, and the state that wrote them, through the command line.

use std::fs;

use regather_database::Database;

use crate::format_1::copy_fixture;
use crate::sandbox::Sandbox;

const PROJECT: &str = r#"
register.tags = { category = "Tag", register_type = "Primary", file_path = "in", id_column = "Tag", delete_when_done = true }
database.reports.url = "sqlite:../reports.db"
publish.tables.database = "reports"
publish.file.path = "all.jsonl"
"#;

fn query(sandbox: &Sandbox, statement: &str) -> Vec<String> {
    let database = Database::new("sqlite:reports.db", &sandbox.path("")).unwrap();
    let rows = database.connect().unwrap().query(statement, &[]).unwrap();
    rows.into_iter().flatten().flatten().collect()
}

fn query_ids(sandbox: &Sandbox) -> Vec<String> {
    query(sandbox, "SELECT id FROM objects ORDER BY id")
}

fn edit_project(sandbox: &Sandbox, from: &str, to: &str) {
    let project = fs::read_to_string(sandbox.path("regather.toml")).unwrap();
    assert!(project.contains(from));
    sandbox.write("regather.toml", project.replace(from, to));
}

#[test]
fn tables_of_another_state_are_rejected_until_overwrite() {
    let sandbox = Sandbox::new();
    sandbox.write("north/regather.toml", PROJECT).write("north/in/1.csv", "Tag,Size\nN-1,1\n");
    sandbox.write("south/regather.toml", PROJECT).write("south/in/1.csv", "Tag,Size\nS-1,1\n");
    sandbox.exits(0, "regather run -C north");
    for options in ["", "--dry-run", ""] {
        let messages = sandbox.exits(2, &format!("regather run -C south {options}")).messages;
        assert!(messages.contains("--overwrite"), "{messages}");
    }
    assert!(sandbox.path("south/in/1.csv").exists() && !sandbox.path("south/all.jsonl").exists());
    assert!(sandbox.exits(0, "regather history -C south --format jsonl").json().is_empty());
    assert_eq!(query_ids(&sandbox), ["N-1"]);

    sandbox.exits(0, "regather run -C south --overwrite && regather run -C south");
    assert_eq!(query_ids(&sandbox), ["S-1"]);
    query(&sandbox, "DROP TABLE associations");
    sandbox.exits(2, "regather run -C north");
}

#[test]
fn an_unreachable_database_fails_only_its_target() {
    let sandbox = Sandbox::new();
    sandbox.write("north/regather.toml", PROJECT).write("north/in/1.csv", "Tag,Size\nN-1,1\n");
    sandbox.write("reports.db", "This is not a database.");
    sandbox.exits(3, "regather run -C north");
    assert!(sandbox.path("north/all.jsonl").exists());
    sandbox.exits(0, "rm reports.db && regather run -C north");
    assert_eq!(query_ids(&sandbox), ["N-1"]);
}

#[test]
fn a_restored_backup_whose_run_has_the_same_time_and_counts_updates_every_target() {
    let sandbox = Sandbox::new();
    let feed = "publish.feed = { path = 'feed/{run}.jsonl', changes = true }\n";
    sandbox.write("north/regather.toml", format!("{PROJECT}{feed}"));
    let deliver = |name: &str, id: &str| {
        sandbox.write(&format!("north/in/{name}.csv"), format!("Tag,Size\n{id},1\n"));
        sandbox.exits(0, "regather run -C north --now 2027-01-01T00:00:00Z");
    };
    deliver("1", "P-1");
    sandbox.exits(0, "cp -R north/.regather backup");
    deliver("2", "P-2");
    // The notes of the discarded run stay, and only the run's identity shows them to be outdated.
    sandbox.exits(0, "cp backup/manifest backup/*.segment north/.regather");
    deliver("2", "P-3");
    assert_eq!(query_ids(&sandbox), ["P-1", "P-3"]);
    for name in ["north/all.jsonl", "north/feed/2.jsonl"] {
        let published = fs::read_to_string(sandbox.path(name)).unwrap();
        assert!(published.contains("P-3") && !published.contains("P-2"), "{name}");
    }

    sandbox
        .exits(0, "rm -r north/.regather && cp -R backup north/.regather && regather run -C north");
    assert_eq!(query_ids(&sandbox), ["P-1"]);
    assert!(!sandbox.path("north/feed/2.jsonl").exists());
}

#[test]
fn outputs_of_format_1_belong_to_their_state() {
    let sandbox = copy_fixture();
    query(&sandbox, "UPDATE objects SET name = 'edited by hand'");
    sandbox.exits(0, "cp -R out before && regather run && regather run");
    sandbox.exits(0, "cmp before/changes-1.jsonl out/changes-1.jsonl");
    assert!(query(&sandbox, "SELECT id FROM objects WHERE name = 'edited by hand'").is_empty());
}

#[test]
fn outputs_of_format_1_belong_to_their_state_after_their_settings_change() {
    let sandbox = copy_fixture();
    let filter = "filter = \"<< @id = 'P-001' >>\"";
    edit_project(&sandbox, "[publish.tables]", &format!("[publish.tables]\n{filter}"));
    edit_project(&sandbox, "[publish.feed]", &format!("[publish.feed]\n{filter}"));
    sandbox.exits(0, "regather run");
    assert_eq!(query_ids(&sandbox), ["P-001"]);
    assert_eq!(fs::read_to_string(sandbox.path("out/changes-1.jsonl")).unwrap().lines().count(), 1);
}

#[test]
fn tables_that_another_state_wrote_in_format_1_are_rejected() {
    let sandbox = copy_fixture();
    query(&sandbox, "UPDATE regather_published SET stamp = '00000000000000000000000000000000'");
    query(&sandbox, "UPDATE attributes SET value = 'other' WHERE id = 'P-001'");
    sandbox.exits(0, "cp -R state before");
    assert!(sandbox.exits(2, "regather run").messages.contains("reports.db"));
    sandbox.exits(0, "diff -r -x lock before state && regather run --overwrite");
}
