//! Reporting tables show one run or the next, whatever goes wrong while they are written.

use std::process::Command;

use super::Sandbox;

in_both!(a_fault_at_any_statement_leaves_the_earlier_run, a_kill_leaves_one_run_or_the_next);

const TABLES: [&str; 4] = ["objects", "attributes", "associations", "regather_published"];

const REGISTERS: &str = "
    [defaults]
    category = 'Tag'
    [register.tags]
    file_name = 'tags.csv'
    id_column = 'Tag'
    register_type = 'Primary'
    [register.links]
    file_name = 'tags.csv'
    id_column = 'Tag'
    register_type = 'Associations'
    association_type = 'shown-on'
    association_target_column = 'Doc'
";

/// The rows of the tables, without the stamp, which differs from one state to another.
fn published(site: &Sandbox) -> Vec<String> {
    let mut connection = site.connect();
    // Holding the publisher's lock waits for a commit that a dead client had already sent.
    connection.begin().and_then(|()| connection.lock("regather_published")).unwrap();
    let mut rows = Vec::new();
    for (table, columns) in TABLES.into_iter().zip(["*", "*", "*", "run"]) {
        if connection.relation(table).unwrap().is_some() {
            let found = connection.query(&format!("SELECT {columns} FROM {table}"), &[]).unwrap();
            rows.extend(found.iter().map(|row| format!("{table} {row:?}")));
        }
    }
    rows.sort();
    rows
}

/// Commits a run that changes every object, and leaves the next run only the publishing. Gives
/// what the tables of an undisturbed project then hold.
fn deliver(calm: &Sandbox, site: &Sandbox, issue: usize, tags: usize) -> Vec<String> {
    let rows = (issue..issue + tags).map(|tag| format!("P-{tag},A{issue},D-{issue}\n"));
    let rows = format!("Tag,Area,Doc\n{}", String::from_iter(rows));
    // The first issue makes the tables, the second updates them, and the third fills them anew.
    let filter = if issue < 3 { "" } else { "filter = \"<< @Area = 'A3' >>\"" };
    for project in [calm, site] {
        project.file("tags.csv", &rows).project(REGISTERS).run("run", 0);
        project.project(&format!("{REGISTERS}[publish.r]\ndatabase = 'site'\n{filter}"));
    }
    calm.run("run", 0);
    let rows = published(calm);
    assert!(rows.len() > 3 * tags);
    rows
}

/// The statements that make an event of a table fail, and that end it: with an error, and with
/// the loss of the transaction or the connection.
fn faults(site: &Sandbox, event: &str, table: &str) -> [[String; 2]; 2] {
    let start = format!("CREATE TRIGGER fault AFTER {event} ON {table}");
    if site.is_postgres() {
        ["RAISE 'fault'", "PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60)"].map(
            |it| {
                let function = format!("fault() RETURNS trigger AS $$ BEGIN {it}; END $$");
                let make = format!(
                    "CREATE FUNCTION {function} LANGUAGE plpgsql;
                 {start} FOR EACH ROW EXECUTE FUNCTION fault()"
                );
                [make, "DROP FUNCTION fault CASCADE".to_owned()]
            },
        )
    } else {
        ["FAIL", "ROLLBACK"].map(|it| {
            [format!("{start} BEGIN SELECT RAISE({it}, 'fault'); END"), "DROP TRIGGER fault".into()]
        })
    }
}

fn a_fault_at_any_statement_leaves_the_earlier_run(site: &Sandbox) {
    let calm = Sandbox::sqlite();
    let mut old = deliver(&calm, site, 1, 3);
    site.run("run", 0);
    for issue in [2, 3] {
        let new = deliver(&calm, site, issue, 3);
        for (table, event) in TABLES.iter().flat_map(|it| [(it, "DELETE"), (it, "INSERT")]) {
            for [make, end] in faults(site, event, table) {
                site.execute(&make);
                assert!(site.run("run", 3).1.contains("cannot publish `r`"), "{make}");
                assert_eq!(published(site), old, "{make}");
                site.execute(&end);
            }
        }
        site.run("run", 0);
        assert_eq!(published(site), new);
        old = new;
    }
}

fn a_kill_leaves_one_run_or_the_next(site: &Sandbox) {
    let (calm, mut old) = (Sandbox::sqlite(), Vec::new());
    for issue in 1..=3 {
        let new = deliver(&calm, site, issue, 1000);
        let code = site.kill_until_it_ends("run", || {
            let found = published(site);
            assert!(found == old || found == new, "issue {issue}");
        });
        assert!(code == 0 && published(site) == new, "issue {issue}");
        old = new;
    }
}

#[test]
fn a_full_disk_leaves_the_earlier_run() {
    let (calm, site, mut old) = (Sandbox::sqlite(), Sandbox::sqlite(), Vec::new());
    for issue in 1..=3 {
        let new = deliver(&calm, &site, issue, 300);
        let has_room = |blocks: &usize| {
            let line = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" run");
            let mut shell = Command::new("sh");
            shell.args(["-c", &line, env!("CARGO_BIN_EXE_regather")]).env("SITE", &site.url);
            let ended = shell.current_dir(site.folder.path()).output().unwrap();
            let expected = if ended.status.success() { (0, &new) } else { (3, &old) };
            assert!((ended.status.code().unwrap(), &published(&site)) == expected, "{ended:?}");
            ended.status.success()
        };
        let enough = (8..2000).step_by(32).find(has_room);
        assert!(enough > Some(8), "{enough:?}");
        old = new;
    }
}
