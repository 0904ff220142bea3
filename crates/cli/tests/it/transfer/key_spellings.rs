//! A date, time or boolean key finds its row in SQLite, whatever spelling is stored.

use std::fmt::Write;

use super::Sandbox;
use super::values::{create_project, query_texts};

/// The declared type, the stored key and the delivered key.
const SPELLINGS: [(&str, &str, &str); 10] = [
    ("DATETIME", "2024-03-01 09:00:00", "2024-03-01T09:00:00"),
    ("DATETIME", "2024-03-01 00:00:00.000000", "2024-03-01"),
    ("DATETIME", "2024-03-01 09:00:00+00:00", "2024-03-01T09:00Z"),
    ("DATETIME", "2024-03-01 09:00:00 UTC", "2024-03-01 09:00:00 UTC"),
    ("DATE", "2024-03-01 00:00:00", "2024-03-01"),
    ("DATE", "03-Apr-21", "03-Apr-21"),
    ("DATE", "20240301", "20240301"),
    ("TIME", "09:00", "9:00:00"),
    ("BOOLEAN", "true", "true"),
    ("BOOLEAN", "f", "No"),
];

#[test]
fn upsert_updates_the_row_with_another_spelling() {
    // Enough rows make the load use statements of many rows.
    for row_count in [1, 1500] {
        for (declared, stored, delivered) in SPELLINGS {
            let site = Sandbox::sqlite();
            create_project(
                &site,
                &format!("id INT, k {declared}, v TEXT, PRIMARY KEY (id, k)"),
                "",
            );
            site.execute(&format!("INSERT INTO t VALUES ({row_count}, '{stored}', 'old')"));
            let mut rows = String::from("id,k,v\n");
            for id in 1..=row_count {
                writeln!(rows, "{id},{delivered},new").unwrap();
            }
            site.file("a.csv", &rows).transfer("c", 0);
            let found = query_texts(&site, &format!("SELECT k, v FROM t WHERE id = {row_count}"));
            assert_eq!(found, [format!("{stored}|new")], "{row_count} rows");
        }
    }
}

#[test]
fn two_spellings_in_one_file_are_one_key() {
    for filler_count in [0, 1500] {
        let site = Sandbox::sqlite();
        create_project(&site, "k DATETIME PRIMARY KEY, v TEXT", "");
        let mut rows = String::from("k,v\n2024-03-01 09:00,a\n2024-03-01T09:00:00,b\n");
        for year in 3000..3000 + filler_count {
            writeln!(rows, "{year}-01-01 10:00,c").unwrap();
        }
        site.file("a.csv", &rows).transfer("c", 0);
        assert_eq!(site.findings(), ["duplicate-record 3"]);
        assert_eq!(query_texts(&site, "SELECT * FROM t WHERE v < 'c'"), ["2024-03-01 09:00|b"]);
    }
}

#[test]
fn sync_leaves_one_row_for_each_delivered_key() {
    for (declared, stored, delivered) in SPELLINGS {
        let site = Sandbox::sqlite();
        let settings = "to.mode = 'sync'\nto.on_missing = 'delete'";
        create_project(&site, &format!("k {declared} PRIMARY KEY, v TEXT"), settings);
        site.execute(&format!("INSERT INTO t VALUES ('{stored}', 'old')"));
        site.file("a.csv", &format!("k,v\n{delivered},new\n")).transfer("c --allow-deletes", 0);
        assert_eq!(query_texts(&site, "SELECT v FROM t"), ["new"], "{stored}");
    }
}

#[test]
fn new_timestamp_is_written_like_the_stored_ones() {
    for (stored, expected) in [
        (
            "2020-01-01 08:00:00",
            ["2024-03-01 09:00:00", "2024-03-02 00:00:00", "2024-03-03 09:00:00.5Z"],
        ),
        (
            "2020-01-01T08:00:00.000",
            ["2024-03-01T09:00:00.000", "2024-03-02T00:00:00.000", "2024-03-03T09:00:00.500Z"],
        ),
    ] {
        let site = Sandbox::sqlite();
        create_project(&site, "id INTEGER PRIMARY KEY, seen DATETIME", "");
        site.execute(&format!("INSERT INTO t VALUES (0, '{stored}')"));
        let rows = "id,seen\n1,2024-03-01T09:00\n2,02-Mar-24\n3,2024-03-03 09:00:00.5Z\n";
        site.file("a.csv", rows).transfer("c", 0);
        assert_eq!(query_texts(&site, "SELECT seen FROM t WHERE id > 0"), expected);
    }
}

#[test]
fn foreign_key_is_written_like_its_parent() {
    let site = Sandbox::sqlite();
    site.execute("CREATE TABLE shift (start DATETIME PRIMARY KEY); INSERT INTO shift VALUES ('2024-03-01 09:00:00')");
    create_project(&site, "start DATETIME REFERENCES shift", "");
    site.file("a.csv", "start\n2024-03-01T09:00\n").transfer("c", 0);
    assert_eq!(site.rows("t"), ["2024-03-01 09:00:00"]);
}

#[test]
fn look_up_finds_another_spelling() {
    let site = Sandbox::sqlite();
    site.execute(
        "CREATE TABLE shift (id INTEGER PRIMARY KEY, start DATETIME);
         INSERT INTO shift VALUES (7, '2024-03-01 09:00:00.000000')",
    );
    let fields = "field = [{ source = 'shift', rule = 'LOOKUP VALUE', parameter = 'start' }]";
    create_project(&site, "shift INT REFERENCES shift", fields);
    site.file("a.csv", "shift\n2024-03-01T09:00\n").transfer("c", 0);
    assert_eq!(site.rows("t"), ["7"]);
}
