use std::ops::ControlFlow;

use regather_database::DatabaseError;
use regather_record::{Batch, Cell};

use crate::sandbox::Sandbox;

in_both!(
    any_text_comes_back,
    rows_are_deleted_by_key,
    a_failed_transaction_leaves_nothing,
    typed_values_are_read_as_text_in_key_order,
    a_detached_scan_lets_a_writer_commit,
);

/// Rows with bars between values and `~` for null.
pub(crate) fn batch(columns: &[&str], rows: &[impl AsRef<str>]) -> Batch {
    let mut batch = Batch::new(columns.iter().copied().collect());
    for row in rows {
        let cell = |text| if text == "~" { Cell::Absent } else { Cell::Text(text) };
        batch.push_row(0, 0, row.as_ref().split('|').map(cell));
    }
    batch
}

fn any_text_comes_back(sandbox: &Sandbox) {
    sandbox.execute(r#"CREATE TABLE "order" (n INTEGER PRIMARY KEY, "a ""b""" TEXT)"#);
    let texts = ["", "~", "\\N", "\\.", "a\tb\r\nc", "'); DROP TABLE x; --", "ß😀"];
    let rows: Vec<_> = (0..200).map(|n| format!("{n}|{}", texts[n % texts.len()])).collect();
    sandbox.connect().insert("order", &batch(&["n", "a \"b\""], &rows)).unwrap();
    assert_eq!(sandbox.rows("order"), rows);
}

fn rows_are_deleted_by_key(sandbox: &Sandbox) {
    sandbox.execute("CREATE TABLE t (a TEXT, b TEXT, PRIMARY KEY (a, b))");
    let mut connection = sandbox.connect();
    connection.insert("t", &batch(&["a", "b"], &["1|x", "1|y", "2|x"])).unwrap();
    connection.delete("t", &batch(&["a", "b"], &["1|y", "2|y"])).unwrap();
    assert_eq!(sandbox.rows("t"), ["1|x", "2|x"]);
    connection.delete("t", &batch(&["a"], &["1"])).unwrap();
    assert_eq!(sandbox.rows("t"), ["2|x"]);
}

fn a_failed_transaction_leaves_nothing(sandbox: &Sandbox) {
    sandbox.execute("CREATE TABLE t (a TEXT PRIMARY KEY)");
    let rows = batch(&["a"], &["1"]);
    let twice =
        sandbox.connect().transaction(|it| it.insert("t", &rows).and(it.insert("t", &rows)));
    assert!(matches!(twice, Err(DatabaseError::Refused { .. })), "{twice:?}");
    assert!(sandbox.rows("t").is_empty());
}

fn typed_values_are_read_as_text_in_key_order(sandbox: &Sandbox) {
    sandbox.execute(
        "CREATE TABLE t (n INTEGER PRIMARY KEY, r DOUBLE PRECISION, at TIMESTAMP);
         INSERT INTO t VALUES (10, 0.1, '2021-04-03T05:06:07'), (9, 3, NULL)",
    );
    assert_eq!(sandbox.rows("t"), ["9|3|~", "10|0.1|2021-04-03T05:06:07"]);
}

fn a_detached_scan_lets_a_writer_commit(sandbox: &Sandbox) {
    sandbox.execute("CREATE TABLE t (a TEXT PRIMARY KEY); CREATE TABLE copy (a TEXT PRIMARY KEY)");
    let (mut reader, mut writer) = (sandbox.connect(), sandbox.connect());
    let rows: Vec<_> = (0..1500).map(|n| format!("{n:01000}")).collect();
    writer.transaction(|it| it.insert("t", &batch(&["a"], &rows))).unwrap();
    let relation = reader.relation("t").unwrap().unwrap();
    let scanned = reader.scan_detached(&relation, &[0], |rows| {
        writer.transaction(|it| it.insert("copy", rows)).unwrap();
        ControlFlow::Continue(())
    });
    assert_eq!(scanned.map(|()| sandbox.rows("copy")), Ok(rows));
}
