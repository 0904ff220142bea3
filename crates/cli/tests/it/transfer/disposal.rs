//! A file is deleted only if every row was stored, or filtered by an explicit setting.

use super::Sandbox;

in_both!(
    file_with_late_rows_is_kept,
    half_written_line_is_added_once_and_its_file_is_kept,
    blind_load_with_guessed_header_keeps_its_file,
    blind_load_with_surplus_column_keeps_its_file,
    file_with_unread_content_is_kept,
    file_without_filter_column_is_rejected,
);

const INBOX: &str = "file_path = 'inbox', delete_when_done = true";
const ADD: &str = "field = [{ source = 'id' }, { source = 'n', rule = 'ADD' }]";

/// Connector `c` loads `inbox` itself, or with `is_chained` through another connector.
fn configure_load(site: &Sandbox, is_chained: bool, selection: &str, settings: &str) {
    site.execute("DROP TABLE IF EXISTS total; DROP TABLE IF EXISTS regather_loads");
    site.execute("CREATE TABLE total (id TEXT PRIMARY KEY, n INTEGER)");
    let (feeder, input) = match is_chained {
        true => (format!("connector.feeder.from = {{ {INBOX} }}"), "connector = 'feeder'"),
        false => (String::new(), INBOX),
    };
    site.project(&format!(
        "{feeder}
         [connector.c]
         from = {{ {input}{selection} }}
         to = {{ database = 'site', table = 'total' }}
         {settings}"
    ));
}

/// Asserts that the file survives a transfer that skips it as unchanged.
#[track_caller]
fn assert_kept(site: &Sandbox, name: &str) {
    let (_, messages) = site.run("transfer c", 0);
    assert!(messages.contains(&format!("Kept {name}")), "{messages}");
    assert!(site.read(&format!("inbox/{name}")).is_some());
}

fn file_with_late_rows_is_kept(site: &Sandbox) {
    configure_load(site, false, ", incremental_column = 'at'", ADD);
    site.file("inbox/north.csv", "id,n,at\nx,1,2020-01-02\n").transfer("c", 0);
    assert_eq!(site.read("inbox/north.csv"), None);
    let south = "id,n,at\nx,10,2020-01-01\n";
    assert_eq!(site.file("inbox/south.csv", south).transfer("c", 0), [0, 1, 0]);
    assert_eq!(site.findings(), ["behind-watermark 2"]);
    assert_kept(site, "south.csv");

    site.file("inbox/south.csv", &format!("{south}x,100,2020-01-03\n")).transfer("c", 0);
    assert_eq!((site.findings().len(), site.rows("total")), (0, vec!["x|101".to_owned()]));
    assert_kept(site, "south.csv");
    site.transfer("c --again", 0);
    assert_eq!(site.read("inbox/south.csv"), None);
}

fn half_written_line_is_added_once_and_its_file_is_kept(site: &Sandbox) {
    for is_chained in [false, true] {
        configure_load(site, is_chained, ", incremental_column = 'at'", ADD);
        let half = "id,at,n\nx,2020-01-01,100\nx,2020-01-02,1";
        assert_eq!(site.file("inbox/log.csv", half).transfer("c", 0), [1, 1, 0]);
        assert_eq!(site.findings(), ["truncated-file 3"]);
        site.transfer("c", 0);
        assert!(site.read("inbox/log.csv").is_some());
        site.file("inbox/log.csv", &format!("{half}2\n")).transfer("c", 0);
        assert_eq!((site.rows("total"), site.read("inbox/log.csv")), (vec!["x|112".into()], None));
    }
}

fn blind_load_with_guessed_header_keeps_its_file(site: &Sandbox) {
    for is_chained in [false, true] {
        configure_load(site, is_chained, "", "blind = true");
        site.file("inbox/a.csv", "x,1\ny,2\n").file("inbox/b.csv", "id,n\nz,3\n").transfer("c", 0);
        assert_eq!(site.read("inbox/b.csv"), None);
        assert_kept(site, "a.csv");
    }
}

fn blind_load_with_surplus_column_keeps_its_file(site: &Sandbox) {
    configure_load(site, false, ", header_row = 0", "blind = true");
    site.file("inbox/a.csv", "x,1,5\n").transfer("c", 0);
    assert_kept(site, "a.csv");
}

fn file_with_unread_content_is_kept(site: &Sandbox) {
    for is_chained in [false, true] {
        configure_load(site, is_chained, "", ADD);
        site.file("inbox/a.csv", "id,n,m\nx,1,1\ny,2,2\nTotal,3,3\n").transfer("c", 0);
        assert_kept(site, "a.csv");
    }
}

fn file_without_filter_column_is_rejected(site: &Sandbox) {
    configure_load(site, false, ", row_filter = '<< isUnset(@void) >>'", ADD);
    site.file("inbox/a.csv", "id,n,cancelled\nx,1,yes\n").transfer("c", 1);
    assert_eq!((site.findings(), site.rows("total")), (vec!["missing-column void".into()], vec![]));
}

#[test]
fn register_keeps_file_with_half_written_line() {
    let site = Sandbox::sqlite();
    site.project(&format!(
        "register.r = {{ category = 'Tag', register_type = 'Primary', id_column = 'id', incremental_column = 'at', {INBOX} }}"
    ));
    let half = "at,id\n2020-01-01,P-1\n2020-01-02,P-2";
    site.file("inbox/log.csv", half).run("run", 0);
    site.run("run", 0);
    assert!(site.read("inbox/log.csv").is_some());
    site.file("inbox/log.csv", &format!("{half}0\n")).run("run", 0);
    let (objects, _) = site.run("export --format csv", 0);
    let ids = Vec::from_iter(objects.lines().filter_map(|line| line.split(',').next()));
    assert_eq!((ids, site.read("inbox/log.csv")), (vec!["id", "P-1", "P-20"], None));
}

#[test]
fn late_rows_of_one_file_do_not_hold_the_watermark_of_a_register() {
    let site = Sandbox::sqlite();
    site.project(
        "register.r = { category = 'Tag', register_type = 'Primary', id_column = 'id', incremental_column = 'at', file_path = 'inbox' }",
    );
    let mut log = "id,at\nA,2020-01-02\n".to_owned();
    site.file("inbox/a.csv", &log).run("run", 0);
    let (_, messages) = site.file("inbox/b.csv", "id,at\nB,2020-01-01\n").run("run", 0);
    assert!(messages.contains("behind-watermark"), "{messages}");
    for row in ["C,2020-01-03\n", "D,2020-01-04\n"] {
        log += row;
        let (summary, _) = site.file("inbox/a.csv", &log).run("run --json", 0);
        assert!(
            summary.contains(r#""accepted":1,"#) && !summary.contains("behind-watermark"),
            "{summary}"
        );
    }
}
