use regather_record::table::{ColumnType, ForeignKey};

use crate::sandbox::Sandbox;

in_both!(keys_and_types_are_read, a_missing_table_is_none);

fn keys_and_types_are_read(sandbox: &Sandbox) {
    sandbox.execute(
        r#"CREATE TABLE floor (level TEXT, building TEXT, PRIMARY KEY (building, level));
           CREATE TABLE "Room ""A""" (
               id BIGINT PRIMARY KEY, name VARCHAR(12), area NUMERIC(5, 2), opened DATE,
               seen TIMESTAMP, fl TEXT, bl TEXT, twice BIGINT GENERATED ALWAYS AS (id * 2) STORED,
               FOREIGN KEY (bl, fl) REFERENCES floor)"#,
    );
    let mut connection = sandbox.connect();
    assert_eq!(connection.relation("FLOOR").unwrap().unwrap().table().key, [1, 0]);

    let room = connection.relation("room \"a\"").unwrap().unwrap().table().clone();
    assert_eq!(room.name, "Room \"A\"");
    let kinds: Vec<_> = room.columns.iter().take(5).map(|column| column.kind).collect();
    use ColumnType::{Date, DateTime, Integer, Number, Text};
    assert_eq!(kinds, [Integer(64), Text, Number(Some(3)), Date, DateTime]);
    assert_eq!(room.columns[1].length, Some(12));
    assert!(room.columns[7].computed && !room.columns[6].computed);
    let referenced = vec!["building".into(), "level".into()];
    assert_eq!(
        room.foreign_keys,
        [ForeignKey { columns: vec![6, 5], table: "floor".into(), referenced }]
    );
}

fn a_missing_table_is_none(sandbox: &Sandbox) {
    sandbox.execute("CREATE TABLE pump (id TEXT)");
    let mut connection = sandbox.connect();
    assert!(connection.relation("pumps").unwrap().is_none());
    assert!(connection.table_names().unwrap().contains(&"pump".to_owned()));
}
