//! What rules and modes do to tables.

use super::Sandbox;

in_both!(
    what_is_imported_is_exported_as_it_was,
    a_refused_row_is_rejected_alone_and_leaves_no_side_effect,
    unwritten_fields_keep_stored_values_and_take_defaults,
    each_mode_treats_known_and_new_keys_its_own_way,
    look_ups_see_earlier_rows_and_their_generated_keys,
    a_rolled_back_file_is_forgotten_by_look_ups,
    columns_match_by_name_or_position,
    outputs_share_a_row_or_none_takes_it,
    a_table_is_copied_within_its_database,
    settings_that_do_not_fit_the_tables_change_nothing,
);

fn what_is_imported_is_exported_as_it_was(site: &Sandbox) {
    site.execute(
        "CREATE TABLE floor (bl TEXT, fl TEXT, name TEXT, PRIMARY KEY (bl, fl));
         INSERT INTO floor VALUES ('HQ', '01', 'Lobby'), ('LAB', '01', 'Bench');
         CREATE TABLE room (id INTEGER PRIMARY KEY, bl TEXT, fl TEXT, opened DATE, shared BOOLEAN,
                            FOREIGN KEY (bl, fl) REFERENCES floor)",
    );
    let fields = |from: &str, to: &str| {
        format!(
            "field = [
              {{ {from} = 'No', {to} = 'id' }},
              {{ {from} = 'Floor', {to} = 'fl', rule = 'LOOKUP VALUE', parameter = 'name' }},
              {{ {from} = 'Opened', {to} = 'opened', rule = 'CONVERT TO DATE', parameter = 'd MMM yyyy' }},
              {{ {from} = 'Shared', {to} = 'shared', rule = 'CONVERT ENUMERATION LIST VALUE', enum_list = '0;No;1;Yes' }},
            ]"
        )
    };
    site.project(&format!(
        "[connector.in]\nfrom.file_name = 'rooms.csv'\nto = {{ database = 'site', table = 'room' }}\n{}
         [connector.out]\nfrom = {{ database = 'site', table = 'room' }}\nto.path = 'out.csv'\n{}",
        fields("source", "destination"),
        fields("destination", "source"),
    ));
    let rooms = "No,Floor,Opened,Shared\n9,Bench,3 Apr 2021,Yes\n10,Lobby,,No\n11,,,\n";
    assert_eq!(site.file("rooms.csv", rooms).transfer("in", 0), [3, 0, 0]);
    let stored = site.rows("room").join(" ").replace("true", "1").replace("false", "0");
    assert_eq!(stored, "9|LAB|01|2021-04-03|1 10|HQ|01|~|0 11|~|~|~|~");
    site.transfer("out", 0);
    assert_eq!(site.read("out.csv").unwrap(), rooms);
}

fn a_refused_row_is_rejected_alone_and_leaves_no_side_effect(site: &Sandbox) {
    site.execute(
        "CREATE TABLE make (id TEXT PRIMARY KEY, name TEXT); INSERT INTO make VALUES ('M1', 'old');
         CREATE TABLE pump (id TEXT PRIMARY KEY, make TEXT REFERENCES make, qty INTEGER CHECK (qty > 0))",
    );
    site.project(
        "[connector.c]
         from.file_name = 'pumps.csv'
         to = { database = 'site', table = 'pump' }
         rejects = 'rejects.csv'
         field = [{ source = 'Tag', destination = 'id' }, { source = 'Count', destination = 'qty' },
                  { source = 'make', rule = 'POPULATE TABLE', parameter = { name = 'Maker' } },
                  { source = 'Maker', transfer = false }]",
    );
    site.file(
        "pumps.csv",
        "Tag,Count,make,Maker\nP1,0,M1,bad\nP2,0,M2,bad\nP3,1,M2,two\n,1,M3,x\nP5,2,,\n",
    );
    assert_eq!(site.transfer("c --dry-run", 1), [2, 0, 3]);
    assert_eq!(
        (site.rows("pump").len(), site.read("rejects.csv"), site.read(".regather")),
        (0, None, None)
    );
    assert!(site.connect().relation("regather_loads").unwrap().is_none());

    assert_eq!(site.transfer("c", 1), [2, 0, 3]);
    assert_eq!(
        site.findings(),
        ["database-error 2 Count", "database-error 3 Count", "database-error 5 Tag"]
    );
    assert_eq!(site.rows("pump"), ["P3|M2|1", "P5|~|2"]);
    assert_eq!(site.rows("make"), ["M1|old", "M2|two"]);
    let rejects = site.read("rejects.csv").unwrap();
    let header = "Tag,Count,make,Maker,rejected_file,rejected_line,rejected_column,rejected_reason";
    assert!(rejects.starts_with(&format!("{header}\nP1,0,M1,bad,pumps.csv,2,Count,")), "{rejects}");
    assert_eq!(rejects.lines().count(), 4);
}

fn unwritten_fields_keep_stored_values_and_take_defaults(site: &Sandbox) {
    site.execute(
        "CREATE TABLE zone (id TEXT PRIMARY KEY); INSERT INTO zone VALUES ('Z1'), ('Z2');
         CREATE TABLE t (id TEXT PRIMARY KEY, zone TEXT REFERENCES zone, note TEXT NOT NULL DEFAULT 'new',
                         code VARCHAR(2), total INTEGER, faults TEXT);
         INSERT INTO t VALUES ('1', 'Z1', 'kept', 'ab', 10, NULL), ('2', 'Z1', 'old', 'ab', NULL, NULL)",
    );
    site.project(
        "[connector.c]
         from.file_name = 'a.csv'
         to = { database = 'site', table = 't' }
         field = [{ source = 'id' }, { source = 'zone', rule = 'VALIDATE - SKIP' },
                  { source = 'note', ignore_nulls = true }, { source = 'code' },
                  { source = 'total', rule = 'ADD' }, { destination = 'faults', rule = 'ASSET VALIDATION' }]",
    );
    site.file("a.csv", "id,zone,note,code,total\n1,Z9,,abc,5\n2,,n,,5\n3,Z9,,c,\n1,Z9,,abc,-1\n");
    assert_eq!(site.transfer("c", 0), [4, 0, 0]);
    let first = "1|Z1|kept|ab|14|code: 'abc' is longer than 2 characters";
    assert_eq!(site.rows("t"), [first, "2|~|n|~|5|~", "3|~|new|c|~|~"]);
}

fn each_mode_treats_known_and_new_keys_its_own_way(site: &Sandbox) {
    site.execute("CREATE TABLE t (id TEXT PRIMARY KEY, a TEXT)");
    site.file("a.csv", "id,a\n1,new\n2,new\n");
    for (mode, code, rows) in [
        ("upsert", 0, &["1|new", "2|new"][..]),
        ("insert", 1, &["1|old", "2|new"]),
        ("update", 1, &["1|new"]),
    ] {
        site.execute("DELETE FROM t; INSERT INTO t VALUES ('1', 'old')");
        let to = format!("to = {{ database = 'site', table = 't', mode = '{mode}' }}");
        site.project(&format!("[connector.c]\nfrom.file_name = 'a.csv'\n{to}"))
            .transfer("c --again", code);
        assert_eq!(site.rows("t"), rows, "{mode}");
    }
}

const HIERARCHY: &str = "
    [connector.c]
    from.file_name = '*.csv'
    to = { database = 'site', table = 'unit' }
    field = [{ source = 'name' }, { source = 'parent', rule = 'LOOKUP VALUE', parameter = 'name' }]";

const UNITS: &str =
    "CREATE TABLE unit (id SERIAL PRIMARY KEY, name TEXT, parent INTEGER REFERENCES unit)";

fn look_ups_see_earlier_rows_and_their_generated_keys(site: &Sandbox) {
    site.execute(UNITS);
    site.project(HIERARCHY).file("1.csv", "name,parent\nPlant,\nArea,Plant\n");
    site.file("2.csv", "name,parent\nSkid,Area\n").transfer("c", 0);
    assert_eq!(site.rows("unit"), ["1|Plant|~", "2|Area|1", "3|Skid|2"]);
}

fn a_rolled_back_file_is_forgotten_by_look_ups(site: &Sandbox) {
    site.execute(UNITS);
    site.project(HIERARCHY).file("1.csv", "name,parent\nPlant,\nArea,Nowhere\n");
    assert_eq!(site.file("2.csv", "name,parent\nSkid,Plant\n").transfer("c", 1), [0, 0, 3]);
    assert!(
        site.findings().iter().all(|it| it.starts_with("rule-failed")),
        "{:?}",
        site.findings()
    );
}

fn columns_match_by_name_or_position(site: &Sandbox) {
    site.execute(r#"CREATE TABLE "select" (first_name TEXT PRIMARY KEY, "from" TEXT, via TEXT)"#);
    site.project(
        "[connector.named]
         from.file_name = 'a.*'
         to = { database = 'site', table = 'select', row_filter = \"<< @first_name != 'Di' >>\" }
         [connector.blind]
         from = { file_name = 'b.dat', field_widths = [3, 2], header_row = 0, input_identifier = 'B' }
         to = { database = 'site', table = 'select' }
         source_id_field = 'via'
         blind = true",
    );
    site.file("a.csv", "From,First Name,Age\n');--,Ann,3\nx,Di,4\n").file("a.tsv", "p\tq\n1\t2\n");
    site.file("a.json", r#"[{"first name": "Bo"}, {"first name": "Cy", "from": "y"}]"#);
    assert_eq!(site.transfer("named", 1), [3, 1, 0]);
    assert_eq!(site.findings(), ["unmapped-column Age", "missing-column"]);
    site.file("b.dat", "EveG2\n").transfer("blind", 0);
    assert_eq!(site.rows("select"), ["Ann|');--|~", "Bo|~|~", "Cy|y|~", "Eve|G2|B"]);
}

fn outputs_share_a_row_or_none_takes_it(site: &Sandbox) {
    site.execute(
        "CREATE TABLE every (n INTEGER PRIMARY KEY);
         CREATE TABLE odd (n INTEGER PRIMARY KEY CHECK (n <> 3))",
    );
    site.project(
        "[connector.c]
         from.file_name = 'a.csv'
         to = [{ database = 'site', table = 'every' },
               { database = 'site', table = 'odd', row_filter = '<< @n.isOdd >>', maximum_records = 2 },
               { path = 'out.dat', field_widths = [1], header_row = 0 }]",
    );
    assert_eq!(site.file("a.csv", "n\n1\n2\n3\n11\n5\n7\n").transfer("c", 1), [4, 0, 2]);
    assert_eq!(site.findings(), ["database-error 4 n", "invalid-value 5 n"]);
    assert_eq!(
        (site.rows("every").concat(), site.rows("odd").concat()),
        ("1257".into(), "15".into())
    );
    // The file is written anew, and alike, from an input that the tables already hold.
    assert_eq!(site.read("out.dat").unwrap(), "1\n2\n5\n7\n");
    assert_eq!(site.transfer("c", 1), [4, 0, 2]);
    assert_eq!(site.read("out.dat").unwrap(), "1\n2\n5\n7\n");
    assert_eq!(site.rows("odd"), ["1", "5"]);
}

fn a_table_is_copied_within_its_database(site: &Sandbox) {
    site.execute(
        "CREATE TABLE a (id INTEGER PRIMARY KEY, name TEXT); CREATE TABLE b (id INTEGER PRIMARY KEY, name TEXT);
         INSERT INTO a VALUES (1, ' x '), (2, 'y'), (3, '')",
    );
    site.project(
        "[connector.c]
         from = { database = 'site', table = 'a', row_filter = '<< @id != 2 >>' }
         to = { database = 'site', table = 'b' }",
    );
    assert_eq!(site.transfer("c", 0), [2, 1, 0]);
    assert_eq!(site.rows("b"), ["1|x", "3|~"]);
}

fn settings_that_do_not_fit_the_tables_change_nothing(site: &Sandbox) {
    site.execute("CREATE TABLE pump (id TEXT PRIMARY KEY, make TEXT)");
    site.file("a.csv", "id,make\n1,x\n");
    for (table, rest, expected) in [
        ("pumps", "", "did you mean `pump`"),
        ("pump", "field = [{ source = 'make', destination = 'maker' }]", "did you mean `make`"),
        ("pump", "mode = 'update'\nfield = [{ source = 'make' }]", "whole primary key"),
        ("pump", "field = [{ source = 'make', rule = 'VALIDATE - ADD' }]", "validating_table"),
    ] {
        let to = format!("to = {{ database = 'site', table = '{table}' }}");
        site.project(&format!("[connector.c]\nfrom.file_name = 'a.csv'\n{to}\n{rest}"));
        let (_, messages) = site.run("transfer c", 2);
        assert!(messages.contains(expected) && messages.contains("regather.toml:"), "{messages}");
    }
    assert!(site.connect().relation("regather_loads").unwrap().is_none());
}
