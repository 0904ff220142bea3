//! A rejected row is reported however its transfer ends, and can be sent again.

use std::fs;

use super::Sandbox;

in_both!(
    kills_lose_and_repeat_no_rejected_row,
    an_unfinished_transfer_leaves_its_findings_to_the_next,
    a_file_holds_the_mark_for_as_long_as_it_has_rejected_rows,
    again_takes_the_rows_behind_the_mark_and_does_not_move_it_back,
    an_incremental_insert_waits_whole_for_a_rejected_row,
    an_incremental_file_gets_the_rows_that_a_table_took_before_a_failure,
);

const INCREMENTAL: &str = ", incremental_column = 'at'";

/// A connector `c` from the folder `in` to the table `t`, and to any further outputs.
fn loading<'a>(site: &'a Sandbox, from: &str, to: &str) -> &'a Sandbox {
    site.execute("CREATE TABLE t (id TEXT PRIMARY KEY, n INTEGER CHECK (n > 0))");
    site.project(&format!(
        "[connector.c]
         from = {{ file_path = 'in'{from} }}
         to = [{{ database = 'site', table = 't' }}{to}]
         rejects = 'out/rejects.csv'
         field = [{{ source = 'id' }}, {{ source = 'n' }}]"
    ))
}

/// The IDs in the file of rejected rows.
fn rejects(site: &Sandbox) -> Vec<String> {
    let text = site.read("out/rejects.csv").unwrap();
    text.lines().skip(1).map(|line| line.split(',').next().unwrap().to_owned()).collect()
}

/// The state's files of findings that wait to be reported.
fn waiting(site: &Sandbox) -> Vec<std::path::PathBuf> {
    let paths = fs::read_dir(site.folder.path().join(".regather")).unwrap();
    let paths = paths.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "findings")).collect()
}

/// Runs a transfer that loads its files, and then cannot write to the folder `out`.
fn fail_after_loading(site: &Sandbox) {
    site.file("out", "not a folder").run("transfer c", 3);
    fs::remove_file(site.folder.path().join("out")).unwrap();
}

fn kills_lose_and_repeat_no_rejected_row(site: &Sandbox) {
    loading(site, "", "");
    for file in 0..8 {
        let rows = String::from_iter((0..1500).map(|row| format!("{file}-{row},{row}\n")));
        site.file(&format!("in/{file}.csv"), &format!("id,n\n{rows}"));
    }
    site.kill_until_it_ends("transfer c", || ());
    assert_eq!(rejects(site), Vec::from_iter((0..8).map(|file| format!("{file}-0"))));
    assert_eq!((site.rows("t").len(), waiting(site).len()), (8 * 1499, 0));
}

fn an_unfinished_transfer_leaves_its_findings_to_the_next(site: &Sandbox) {
    loading(site, "", "").file("in/a.csv", "id,n\na1,1\na2,0\n");
    fail_after_loading(site);
    site.file("in/a.csv", "id,n\na3,1\n").file("in/b.csv", "id,n\nb1,1\nb2,1\nb3,0\n");
    fail_after_loading(site);
    assert_eq!(site.transfer("c --dry-run", 0), [0, 0, 0]);
    assert_eq!(site.transfer("c", 1), [0, 0, 0]);
    assert_eq!(site.findings(), ["database-error 3 n", "database-error 4 n"]);

    let (_, messages) = site.run("transfer c", 0);
    assert!(messages.contains("rejected earlier from b.csv; `--retry`"), "{messages}");
    assert_eq!((rejects(site), waiting(site).len()), (vec!["a2".into(), "b3".into()], 0));
}

#[test]
fn damage_to_waiting_findings_is_reported() {
    let site = Sandbox::sqlite();
    fail_after_loading(loading(&site, "", "").file("in/a.csv", "id,n\na,0\n"));
    let path = waiting(&site).remove(0);
    let sound = fs::read(&path).unwrap();
    for at in [0, 7, 8, 16, 24, 31, 50, sound.len() - 2] {
        let mut flipped = sound.clone();
        flipped[at] ^= 4;
        for damaged in [&flipped[..], &sound[..at + 1]] {
            fs::write(&path, damaged).unwrap();
            assert!(site.run("transfer c", 3).1.contains(".findings does not match"), "{at}");
        }
    }
    fs::write(&path, sound).unwrap();
    assert_eq!((site.transfer("c", 1), rejects(&site)), ([0, 0, 0], vec!["a".into()]));
}

#[test]
#[ignore = "long"]
fn rejected_rows_stay_out_of_memory_thoroughly() {
    let site = Sandbox::sqlite();
    // Each finding has its own copy of the names of the columns: 80 MB in all.
    let (name, rows) = ("x".repeat(4000), 20_000);
    let row = format!(",1,{}\n", "y".repeat(1000));
    loading(&site, "", "").file("in/a.csv", &format!("id,n,{name}\n{}", row.repeat(rows)));
    let mut shell = std::process::Command::new("sh");
    let line = "ulimit -d 80000; exec \"$0\" transfer c --threads 1";
    shell.args(["-c", line, env!("CARGO_BIN_EXE_regather")]).env("SITE", &site.url);
    let ended = shell.current_dir(site.folder.path()).output().unwrap();
    assert_eq!(ended.status.code(), Some(1), "{ended:?}");
    assert_eq!(rejects(&site).len(), rows);
}

fn a_file_holds_the_mark_for_as_long_as_it_has_rejected_rows(site: &Sandbox) {
    loading(site, INCREMENTAL, "");
    site.file("in/1.csv", "id,n,at\na,0,2020-01-02\nb,0,2020-01-03\n").transfer("c", 1);
    site.file("in/2.csv", "id,n,at\nc,1,2020-02-01\n").transfer("c", 0);
    site.file("in/3.csv", "id,n,at\nd,1,2020-03-01\n").transfer("c", 0);
    site.file("in/4.csv", "id,n,at\nold,1,2020-01-01\na,1,2020-01-02\n").transfer("c", 0);
    site.file("in/1.csv", "id,n,at\nb,1,2020-01-03\n").transfer("c", 0);
    assert_eq!(site.rows("t"), ["a|1", "b|1", "c|1", "d|1"]);

    site.file("in/5.csv", "id,n,at\ne,0,2020-04-01\n").transfer("c", 1);
    fs::remove_file(site.folder.path().join("in/5.csv")).unwrap();
    site.transfer("c", 0);
    site.file("in/6.csv", "id,n,at\nf,1,2020-05-01\n").transfer("c", 0);
    assert_eq!(site.file("in/7.csv", "id,n,at\ng,1,2020-04-01\n").transfer("c", 0), [0, 1, 0]);
}

fn an_incremental_insert_waits_whole_for_a_rejected_row(site: &Sandbox) {
    loading(site, INCREMENTAL, "");
    let settings = site.read("regather.toml").unwrap();
    site.file("regather.toml", &settings.replace("table = 't'", "table = 't', mode = 'insert'"));
    site.file("in/a.csv", "id,n,at\na,0,2020-01-01\nb,1,2020-01-02\n").transfer("c", 1);
    site.file("in/a.csv", "id,n,at\na,1,2020-01-01\nb,1,2020-01-02\n").transfer("c", 0);
    assert_eq!(site.rows("t"), ["a|1", "b|1"]);
}

fn again_takes_the_rows_behind_the_mark_and_does_not_move_it_back(site: &Sandbox) {
    loading(site, INCREMENTAL, "").file("in/a.csv", "id,n,at\na,1,2020-03-01\n").transfer("c", 0);
    assert_eq!(site.file("in/a.csv", "id,n,at\nb,1,2020-01-01\n").transfer("c", 0), [0, 1, 0]);
    assert_eq!(site.transfer("c --again", 0), [1, 0, 0]);
    site.file("in/a.csv", "id,n,at\nc,1,2020-02-01\na,1,2020-03-01\n");
    assert_eq!((site.transfer("c", 0), site.rows("t").concat()), ([0, 2, 0], "a|1b|1".into()));
}

fn an_incremental_file_gets_the_rows_that_a_table_took_before_a_failure(site: &Sandbox) {
    loading(site, INCREMENTAL, ", { path = 'new.csv' }");
    site.file("in/a.csv", "id,n,at\na,1,2020-01-01\n").transfer("c", 0);
    // A folder that has the file's name fails it only at the end.
    let output = site.folder.path().join("new.csv");
    fs::remove_file(&output).and_then(|()| fs::create_dir(&output)).unwrap();
    site.file("in/a.csv", "id,n,at\na,1,2020-01-01\nb,1,2020-01-02\n").run("transfer c", 3);
    fs::remove_dir(&output).unwrap();
    assert_eq!(site.rows("t"), ["a|1", "b|1"]);
    site.file("in/b.csv", "id,n,at\nc,1,2020-01-03\n").transfer("c", 0);
    assert_eq!(site.read("new.csv").unwrap(), "id,n\nb,1\nc,1\n");
    site.transfer("c", 0);
    assert_eq!(site.read("new.csv").unwrap(), "id,n\nb,1\nc,1\n");
}
