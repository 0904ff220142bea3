//! A file is loaded wholly or not at all, and once.

use std::fmt::Write;
use std::time::{Duration, Instant};

use super::Sandbox;

in_both!(
    a_rejected_row_rolls_back_a_file_that_adds,
    a_file_that_fails_part_way_loads_nothing,
    files_of_one_name_in_two_folders_are_told_apart,
    an_incremental_scan_loses_and_repeats_no_row,
    a_file_is_cleared_away_once_every_job_has_it,
    killing_the_binary_at_any_moment_never_splits_or_doubles_a_file,
    rival_transfers_load_each_file_once,
);

fn adding(site: &Sandbox, from: &str) {
    site.execute("CREATE TABLE total (id TEXT PRIMARY KEY, n INTEGER)");
    site.project(&format!(
        "[connector.c]
         from = {from}
         to = {{ database = 'site', table = 'total' }}
         field = [{{ source = 'id' }}, {{ source = 'n', rule = 'ADD' }}]"
    ));
}

const INBOX: &str = "{ file_path = 'inbox' }";

fn a_rejected_row_rolls_back_a_file_that_adds(site: &Sandbox) {
    adding(site, INBOX);
    site.file("inbox/a.csv", "id,n\nx,1\nx,two\nx,three\n").file("inbox/b.csv", "id,n\nx,100\n");
    assert_eq!(site.transfer("c", 1), [1, 0, 3]);
    assert_eq!(site.findings(), ["rule-failed 3 n", "rule-failed 4 n", "rule-failed"]);
    assert_eq!(site.rows("total"), ["x|100"]);
    assert_eq!(site.file("inbox/a.csv", "id,n\nx,1\nx,2\nx,3\n").transfer("c", 0), [3, 0, 0]);
    assert_eq!(site.rows("total"), ["x|106"]);
}

fn a_file_that_fails_part_way_loads_nothing(site: &Sandbox) {
    adding(site, INBOX);
    site.file("inbox/a.csv", &(rows("a", 5000) + "x,\"cut off")).transfer("c", 1);
    assert_eq!((site.findings().len(), site.rows("total").len()), (1, 0));
}

fn files_of_one_name_in_two_folders_are_told_apart(site: &Sandbox) {
    adding(site, "[{ file_path = 'east' }, { file_path = 'west' }]");
    site.file("east/a.csv", "id,n\nx,1\n").file("west/a.csv", "id,n\nx,10\n");
    assert_eq!([site.transfer("c", 0), site.transfer("c", 0)], [[2, 0, 0], [0, 0, 0]]);
    assert_eq!(site.rows("total"), ["x|11"]);
}

fn an_incremental_scan_loses_and_repeats_no_row(site: &Sandbox) {
    adding(site, "{ file_path = 'inbox', incremental_column = 'at' }");
    let first = "id,n,at\nx,1,2020-05-01\n";
    site.file("inbox/a.csv", first).file("inbox/b.csv", "id,n,at\nx,10,2020-03-01\n");
    site.file("inbox/c.csv", "id,n,at\nx,?,2020-02-01\n").transfer("c", 1);
    site.file("inbox/a.csv", &format!("{first}x,100,2020-06-01\n"));
    site.file("inbox/c.csv", "id,n,at\nx,1000,2020-02-01\n").transfer("c", 0);
    assert_eq!(site.rows("total"), ["x|1111"]);
    site.file("inbox/d.csv", "id,n,at\nx,100,2020-06-01\nx,10000,2020-06-02\n").transfer("c", 0);
    assert_eq!(site.rows("total"), ["x|11111"]);
}

fn a_file_is_cleared_away_once_every_job_has_it(site: &Sandbox) {
    site.execute("CREATE TABLE t (id TEXT PRIMARY KEY, n INTEGER CHECK (n > 0))");
    site.project(
        "[connector.load]
         from = { file_path = 'inbox', move_when_done = 'done' }
         to = { database = 'site', table = 't' }
         [connector.copy]
         from.file_path = 'inbox'
         to.path = 'copy.csv'",
    );
    site.file("inbox/good.csv", "id,n\n1,1\n").file("inbox/bad.csv", "id,n\n2,0\n");
    let waiting = || ["inbox/good.csv", "inbox/bad.csv"].map(|name| site.read(name).is_some());
    site.transfer("load", 1);
    site.transfer("copy --dry-run", 0);
    assert_eq!(waiting(), [true, true]);
    site.transfer("copy", 0);
    site.transfer("load", 0);
    assert_eq!((waiting(), site.read("done/good.csv").is_some()), ([false, true], true));
}

/// A file that adds 1 to each of some keys.
fn rows(prefix: &str, count: usize) -> String {
    (0..count).fold("id,n\n".to_owned(), |mut text, key| {
        writeln!(text, "{prefix}{key},1").unwrap();
        text
    })
}

const FILES: usize = 6;
const ROWS: usize = 3000;

fn fill_inbox(site: &Sandbox) {
    adding(site, INBOX);
    (0..FILES).for_each(|file| {
        site.file(&format!("inbox/{file}.csv"), &rows(&format!("{file}-"), ROWS));
    });
}

/// How many files are loaded. Each must be whole, loaded once, and recorded.
fn whole_files(site: &Sandbox) -> usize {
    let mut connection = site.connect();
    // Holding the transfer's lock waits for a commit that a dead client had already sent.
    connection.begin().and_then(|()| connection.lock("connector c")).unwrap();
    let has_record = connection.relation("regather_loads").unwrap().is_some();
    let mut number = |sql: &str| -> usize {
        connection.query(sql, &[]).unwrap()[0][0].as_deref().unwrap().parse().unwrap()
    };
    let files = if has_record {
        number("SELECT count(*) FROM regather_loads WHERE connector = 'c'")
    } else {
        0
    };
    assert_eq!(number("SELECT count(*) FROM total"), files * ROWS);
    assert_eq!(number("SELECT count(*) FROM total WHERE n <> 1"), 0);
    files
}

fn killing_the_binary_at_any_moment_never_splits_or_doubles_a_file(site: &Sandbox) {
    fill_inbox(site);
    assert_eq!(site.kill_until_it_ends("transfer c", || assert!(whole_files(site) <= FILES)), 0);
    assert_eq!((site.transfer("c", 0), whole_files(site)), ([0, 0, 0], FILES));
}

fn rival_transfers_load_each_file_once(site: &Sandbox) {
    fill_inbox(site);
    // Each has a state folder of its own, so that only the database keeps them apart.
    let project = site.read("regather.toml").unwrap().replace("'inbox'", "'../inbox'");
    let url = site.url.replace("site.db", "../site.db");
    let rivals = ["one", "two"].map(|name| {
        site.file(&format!("{name}/regather.toml"), &project);
        site.command(&format!("transfer c -C {name}")).env("SITE", &url).spawn().unwrap()
    });
    for ended in rivals.map(|rival| rival.wait_with_output().unwrap()) {
        assert!(ended.status.success(), "{ended:?}");
    }
    assert_eq!(whole_files(site), FILES);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_losing_the_connection_leaves_whole_files_and_shows_no_password() {
    let site = Sandbox::postgres();
    fill_inbox(&site);
    // The transfer is held in the middle of its fourth file, by a row that is not yet committed.
    let mut rival = site.connect();
    rival.begin().and_then(|()| rival.execute("INSERT INTO total VALUES ('3-2000', 1)")).unwrap();
    let transfer = site.command("transfer c --verbose").spawn().unwrap();
    let cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
               WHERE application_name = current_setting('application_name') AND wait_event = 'transactionid'";
    let (mut watcher, started) = (site.connect(), Instant::now());
    while watcher.query(cut, &[]).unwrap().is_empty() {
        assert!(started.elapsed() < Duration::from_secs(120), "the transfer never came to the row");
        std::thread::sleep(Duration::from_millis(10));
    }
    let ended = transfer.wait_with_output().unwrap();
    let messages = String::from_utf8(ended.stderr).unwrap();
    let password = site.url.split([':', '@']).nth(2).unwrap();
    assert_eq!(ended.status.code(), Some(3), "{messages}");
    assert!(messages.contains("database `site`") && !messages.contains(password), "{messages}");

    rival.rollback().unwrap();
    assert_eq!(whole_files(&site), 3);
    assert_eq!((site.transfer("c", 0), whole_files(&site)), ([3 * ROWS as u64, 0, 0], FILES));
}
