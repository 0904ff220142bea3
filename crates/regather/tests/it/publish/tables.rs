//! Reporting tables, in SQLite and in PostgreSQL.

use regather_database::Database;

use super::*;

const LINKS: &str = r#"
[register.links]
category = "Tag"
register_type = "Associations"
file_name = "links.csv"
id_column = "Tag"
association_type = "shown-on"
association_target_column = "Doc"
"#;

const SQLITE: &str = "sqlite:out/reports.db";

struct Reports(Project, String);

impl Reports {
    fn new(url: &str) -> Reports {
        let reports = Reports(Project::new(""), url.to_owned());
        reports.configure("");
        for table in ["objects", "attributes", "associations", "regather_published"] {
            reports.sql(&format!("DROP TABLE IF EXISTS {table}"));
        }
        reports
    }

    fn configure(&self, more: &str) {
        self.0.write("links.csv", "Tag,Doc\nV-1,D-1\nV-1,D'2\n");
        self.0.configure(&format!(
            "{LINKS}\n[database.r]\nurl = '{}'\n[publish.r]\ndatabase = 'r'\n{more}",
            self.1
        ));
    }

    /// The rows of a statement, with `|` between their cells.
    fn sql(&self, statement: &str) -> Vec<String> {
        let mut connection =
            Database::new(&self.1, &self.0.path("")).unwrap().connect_or_create().unwrap();
        let rows = connection.query(statement, &[]).unwrap();
        let cells =
            |row: Vec<Option<String>>| row.into_iter().map(|cell| cell.unwrap_or("NULL".into()));
        rows.into_iter().map(|row| cells(row).collect::<Vec<_>>().join("|")).collect()
    }

    fn ids(&self) -> Vec<String> {
        self.sql("SELECT id FROM objects ORDER BY id")
    }
}

fn only_what_changed_is_written(url: &str) {
    let reports = Reports::new(url);
    reports.0.run();
    assert_eq!(reports.sql("SELECT * FROM objects WHERE id = 'V-1'"), ["Tag||V-1|valve|NULL"]);
    assert_eq!(
        reports.sql("SELECT * FROM associations WHERE target <> 'D-1'"),
        ["Tag||V-1|shown-on|D'2"]
    );
    reports.sql("UPDATE objects SET name = 'untouched'");
    reports.0.deliver(SECOND);
    assert_eq!(
        reports.sql("SELECT id, name FROM objects ORDER BY id"),
        ["P-1|untouched", "P-2|NULL", "P-3|NULL"]
    );
    assert_eq!(
        reports.sql("SELECT * FROM attributes WHERE id > 'P-1' ORDER BY id"),
        ["Tag||P-2|Area|A|NULL|tags|tags.csv|3", "Tag||P-3|Area|B|NULL|tags|tags.csv|4"]
    );
    assert!(reports.sql("SELECT * FROM associations").is_empty());

    // Runs that did not reach the database, one of which respells an ID.
    reports.0.configure(LINKS);
    reports.0.deliver(&SECOND.replace("P-2", "p-2"));
    reports.0.deliver("Tag,Class,Area\nP-1,pump,A\np-2,pump,A\n");
    reports.configure("");
    reports.0.run();
    assert_eq!(
        reports.sql("SELECT id, name FROM objects ORDER BY lower(id)"),
        ["P-1|untouched", "p-2|NULL"]
    );
    assert_eq!(reports.sql("SELECT run FROM regather_published"), ["4"]);
}

fn stale_tables_are_filled_anew(url: &str) {
    let reports = Reports::new(url);
    reports.0.run();
    reports.configure("filter = \"<< @Area = 'A' >>\"");
    reports.0.run();
    assert_eq!(reports.ids(), ["P-1", "V-1"]);
    reports.0.deliver(SECOND);
    assert_eq!(reports.ids(), ["P-1", "P-2"]);
    reports.sql("DROP TABLE objects");
    reports.0.run();
    assert_eq!(reports.ids(), ["P-1", "P-2"]);
    fs::remove_dir_all(reports.0.path(".regather")).unwrap();
    std::assert_matches!(reports.0.pipeline().unwrap().run(), Err(Error::Settings(_)));
    reports.0.run_with_overwrite();
    assert_eq!(reports.0.deliver(FIRST).run, 2);
    assert_eq!(reports.ids(), ["P-1", "V-1"]);
}

fn a_failure_leaves_the_tables_as_they_were(url: &str) {
    let reports = Reports::new(url);
    reports.0.run();
    reports.sql("CREATE UNIQUE INDEX once ON attributes (value, line)");
    reports.sql("INSERT INTO attributes VALUES ('Doc', '', 'x', 'x', 'B', NULL, 'x', 'x', 4)");
    reports.0.write("tags.csv", SECOND);
    std::assert_matches!(reports.0.pipeline().unwrap().run(), Err(Error::Publish { .. }));
    assert_eq!(reports.ids(), ["P-1", "P-2", "V-1"]);
    reports.sql("DROP INDEX once");
    reports.0.run();
    assert_eq!(reports.ids(), ["P-1", "P-2", "P-3"]);
}

fn the_rows_of_others_are_not_deleted(url: &str) {
    let reports = Reports::new(url);
    reports.sql("CREATE TABLE objects (id TEXT)");
    reports.sql("INSERT INTO objects VALUES ('mine')");
    let refusal = reports.0.pipeline().unwrap().run().unwrap_err().to_string();
    assert!(refusal.contains("`objects` holds rows that Regather did not publish"), "{refusal}");
    assert_eq!(reports.ids(), ["mine"]);
}

const SUITE: [fn(&str); 4] = [
    only_what_changed_is_written,
    stale_tables_are_filled_anew,
    a_failure_leaves_the_tables_as_they_were,
    the_rows_of_others_are_not_deleted,
];

#[test]
fn sqlite_tables_follow_the_objects() {
    SUITE.iter().for_each(|test| test(SQLITE));
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs the server that .ci/postgres starts"]
fn postgres_tables_follow_the_objects() {
    let url = std::env::var("REGATHER_TEST_POSTGRES").unwrap();
    SUITE.iter().for_each(|test| test(&url));
}
