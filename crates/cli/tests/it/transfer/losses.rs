//! No value, row or file is lost or altered without a word.

use super::Sandbox;

in_both!(
    a_file_without_records_is_kept_and_not_recorded,
    an_absent_cell_leaves_the_stored_value_and_an_empty_one_clears_it,
    an_absent_cell_does_not_hide_a_later_side_effect,
    a_null_in_a_table_that_is_read_clears_the_stored_value,
    each_table_takes_a_file_once,
    another_table_starts_without_a_mark,
    changed_fields_load_nothing_and_say_so,
    a_lifted_limit_or_filter_loads_nothing_and_says_so,
    a_key_that_nothing_fills_is_named,
    a_header_that_may_be_data_is_reported,
    look_ups_match_accents_in_either_form,
);

const T: &str = "CREATE TABLE t (id TEXT PRIMARY KEY, a TEXT, n INTEGER)";
const ADDING: &str = "field = [{ source = 'id' }, { source = 'n', rule = 'ADD' }]";

/// A connector `c` from these files to these tables.
fn loading<'a>(site: &'a Sandbox, from: &str, tables: &[&str], rest: &str) -> &'a Sandbox {
    let to = tables.iter().map(|table| format!("{{ database = 'site', table = '{table}' }}"));
    let to = Vec::from_iter(to).join(", ");
    site.project(&format!("[connector.c]\nfrom = {{ {from} }}\nto = [{to}]\n{rest}"))
}

fn a_file_without_records_is_kept_and_not_recorded(site: &Sandbox) {
    site.execute(T);
    site.file("a.xml", r#"<r><t id="1"/></r>"#).file("out.csv", "old");
    let transfer = |selector: &str| {
        site.project(&format!(
            "[connector.c]
             from = {{ file_name = 'a.xml', record_selector = '{selector}', delete_when_done = true }}
             to = [{{ database = 'site', table = 't' }}, {{ path = 'out.csv' }}]
             field = [{{ source = 'id' }}]"
        ))
        .transfer("c", 0)
    };
    assert_eq!((transfer("//tt"), site.findings()), ([0, 0, 0], vec!["no-records".to_owned()]));
    assert_eq!((site.read("a.xml").is_some(), site.read("out.csv").unwrap()), (true, "old".into()));
    assert_eq!((transfer("//t"), site.read("a.xml")), ([1, 0, 0], None));
    assert_eq!(site.rows("t"), ["1|~|~"]);
}

fn an_absent_cell_leaves_the_stored_value_and_an_empty_one_clears_it(site: &Sandbox) {
    site.execute("CREATE TABLE t (id TEXT PRIMARY KEY, a TEXT DEFAULT 'new', n INTEGER)");
    let json = r#"[{"id": 1, "n": 6}, {"id": 2, "a": null, "n": 6}, {"id": 3, "n": 6}]"#;
    let filling = "field = [{ source = 'id' }, { source = 'n' },
                            { source = 'a', rule = 'SET VALUE IF NULL', parameter = 'x' }]";
    for (name, text, fields, rows) in [
        ("a.json", json, "", ["1|keep|6", "2|~|6", "3|new|6"]),
        ("a.csv", "id,n,a\n1\n2,6,\n3,6\n", "", ["1|keep|5", "2|~|6", "3|new|6"]),
        ("a.json", json, filling, ["1|x|6", "2|x|6", "3|x|6"]),
    ] {
        site.execute("DELETE FROM t; INSERT INTO t VALUES ('1', 'keep', 5), ('2', 'keep', 5)");
        loading(site, &format!("file_name = '{name}'"), &["t"], fields);
        site.file(name, text).transfer("c --again", 0);
        assert_eq!(site.rows("t"), rows, "{name} {fields}");
    }
}

fn an_absent_cell_does_not_hide_a_later_side_effect(site: &Sandbox) {
    site.execute(
        "CREATE TABLE p (id TEXT PRIMARY KEY, name TEXT); INSERT INTO p VALUES ('P', 'x'), ('Q', 'x');
         CREATE TABLE t (id TEXT PRIMARY KEY, p TEXT REFERENCES p)",
    );
    let fields = "field = [{ source = 'id' }, { source = 'name', transfer = false },
                           { source = 'p', rule = 'POPULATE TABLE', parameter = { name = 'name' } }]";
    loading(site, "file_name = 'a.csv'", &["t"], fields);
    site.file("a.csv", "id,p,name\n1,P\n2,P,\n3,Q\n").transfer("c", 0);
    assert_eq!(site.rows("p"), ["P|~", "Q|x"]);
}

fn a_null_in_a_table_that_is_read_clears_the_stored_value(site: &Sandbox) {
    site.execute(&format!("{T}; {}", T.replace(" t ", " u ")));
    site.execute("INSERT INTO t VALUES ('1', 'old', 1); INSERT INTO u VALUES ('1', NULL, 2)");
    loading(site, "database = 'site', table = 'u'", &["t"], "").transfer("c", 0);
    assert_eq!(site.rows("t"), ["1|~|2"]);
}

fn each_table_takes_a_file_once(site: &Sandbox) {
    ["t", "u", "v"].iter().for_each(|it| site.execute(&T.replace(" t ", &format!(" {it} "))));
    site.file("a.csv", "id,n\nx,5\n");
    for (tables, rows) in [(&["t"][..], 1), (&["u"], 1), (&["t"], 0), (&["v", "u", "t"], 1)] {
        let counts = loading(site, "file_name = 'a.csv'", tables, ADDING).transfer("c", 0);
        assert_eq!(counts, [rows, 0, 0], "{tables:?}");
    }
    assert_eq!(["t", "u", "v"].map(|table| site.rows(table).concat()), ["x|~|5"; 3]);
}

fn another_table_starts_without_a_mark(site: &Sandbox) {
    site.execute(&format!("{T}; {}", T.replace(" t ", " u ")));
    site.file("a.csv", "id,n,at\nx,5,2020-01-01\n");
    for table in ["t", "u"] {
        loading(site, "file_name = 'a.csv', incremental_column = 'at'", &[table], ADDING);
        assert_eq!(site.transfer("c", 0), [1, 0, 0]);
    }
}

fn changed_fields_load_nothing_and_say_so(site: &Sandbox) {
    site.execute(T);
    loading(site, "file_name = 'a.csv'", &["t"], "").file("a.csv", "id,n\nx,5\n").transfer("c", 0);
    let mentions_again = || site.run("transfer c", 0).1.contains("a.csv; `--again`");
    assert!(!mentions_again());
    loading(site, "file_name = 'a.csv'", &["t"], ADDING);
    assert_eq!((mentions_again(), site.rows("t").concat()), (true, "x|~|5".into()));
    site.transfer("c --again", 0);
    assert_eq!((mentions_again(), site.rows("t").concat()), (false, "x|~|10".into()));
}

fn a_lifted_limit_or_filter_loads_nothing_and_says_so(site: &Sandbox) {
    site.execute(T);
    site.file("a.csv", "id\n1\n2\n");
    let transfer = |from: &str, to: &str, line: &str| {
        let to = format!("to = {{ database = 'site', table = 't'{to} }}");
        site.project(&format!("[connector.c]\nfrom = {{ file_name = 'a.csv'{from} }}\n{to}"));
        site.run(line, 0).1.contains("a.csv; `--again`")
    };
    for setting in [", maximum_records = 1", ", row_filter = '<< @id = 1 >>'"] {
        for (from, to) in [(setting, ""), ("", setting)] {
            transfer(from, to, "transfer c --again");
            assert!(!transfer(from, to, "transfer c") && transfer("", "", "transfer c"));
        }
    }
    assert_eq!(site.rows("t"), ["1|~|~"]);
}

fn a_key_that_nothing_fills_is_named(site: &Sandbox) {
    site.execute(&format!(
        "{T}; CREATE TABLE pair (a TEXT, b TEXT, PRIMARY KEY (a, b));
         CREATE TABLE given (a TEXT, b TEXT DEFAULT 'd', PRIMARY KEY (a, b))"
    ));
    site.file("a.csv", "ident,a\n1,x\n");
    for (table, fields, code, named) in
        [("t", "", 1, "`id`"), ("pair", "", 1, "`b`"), ("pair", "field.source = 'a'", 2, "`b`")]
    {
        let (_, messages) =
            loading(site, "file_name = 'a.csv'", &[table], fields).run("transfer c", code);
        assert!(messages.contains(&format!("nothing fills {named}")), "{messages}");
        assert!(site.rows(table).is_empty());
    }
    loading(site, "file_name = 'a.csv'", &["given"], "").transfer("c", 0);
    assert_eq!(site.rows("given"), ["x|d"]);
}

fn a_header_that_may_be_data_is_reported(site: &Sandbox) {
    site.execute(T);
    for (text, setting, is_reported) in [
        ("1,x,2\n2,y,3\n", "", true),
        ("1,x,2\n2,y,3\n", ", header_row = 0", false),
        ("ID,b,c\n2,y,3\n", "", false),
    ] {
        loading(site, &format!("file_name = 'a.csv'{setting}"), &["t"], "blind = true");
        let (_, messages) = site.file("a.csv", text).run("transfer c --again", 0);
        assert_eq!(messages.contains("header_row = 0"), is_reported, "{messages}");
    }
}

fn look_ups_match_accents_in_either_form(site: &Sandbox) {
    site.execute(
        "CREATE TABLE p (id TEXT PRIMARY KEY, name TEXT);
         INSERT INTO p VALUES ('P', 'caf\u{e9}'), ('Q', 'the\u{301}');
         CREATE TABLE t (id TEXT PRIMARY KEY, p TEXT REFERENCES p)",
    );
    let fields =
        "field = [{ source = 'id' }, { source = 'p', rule = 'LOOKUP VALUE', parameter = 'name' }]";
    loading(site, "file_name = 'a.csv'", &["t"], fields);
    site.file("a.csv", "id,p\n1,cafe\u{301}\n2,th\u{e9}\n3,cafe\n").transfer("c", 1);
    assert_eq!(site.rows("t"), ["1|P", "2|Q"]);
}

#[test]
fn a_limit_cannot_leave_rows_that_would_never_be_read_again() {
    let (site, limit) = (Sandbox::sqlite(), ", maximum_records = 1");
    let (marking, deleting) = (", incremental_column = 'at'", ", delete_when_done = true");
    for (feeder, from, to, code) in [
        ("", "", limit, 0),
        ("", marking, limit, 2),
        (deleting, "", limit, 2),
        (deleting, limit, "", 2),
        (limit, marking, "", 2),
    ] {
        site.project(&format!(
            "[connector.f]\nfrom = {{ file_name = 'a.csv'{feeder} }}
             [connector.c]\nfrom = {{ connector = 'f'{from} }}\nto = {{ path = 'out.csv'{to} }}"
        ));
        assert_eq!(site.run("check", code).1.contains("leaves rows unwritten"), code == 2);
    }
}

#[test]
fn sqlite_is_not_given_a_number_that_it_would_round() {
    let site = Sandbox::sqlite();
    site.execute("CREATE TABLE t (id NUMERIC PRIMARY KEY, n INTEGER, r REAL)");
    loading(&site, "file_name = 'a.csv'", &["t"], "").file(
        "a.csv",
        "id,n,r\n12345678901234567891,,\n12345678901234567892,,\n1,123456789012345678.91,\n2,1e999,\n\
         3,9223372036854775807,0.12345678901234567891\n0.30000000000000004,15.0000000000000000,\n",
    );
    assert_eq!(site.transfer("c", 1), [2, 0, 4]);
    let invalid =
        ["2 id", "3 id", "4 n", "5 n"].map(|location| format!("invalid-value {location}"));
    assert_eq!(site.findings(), [&invalid[..], &["value-rounded 6 r".to_owned()]].concat());
    assert_eq!(
        site.rows("t"),
        ["0.30000000000000004|15|~", "3|9223372036854775807|0.12345678901234568"]
    );
}

#[test]
fn sqlite_adds_in_decimal_or_refuses() {
    for kind in ["TEXT", "NUMERIC", "REAL", ""] {
        let site = Sandbox::sqlite();
        site.execute(&format!(
            "CREATE TABLE t (id TEXT PRIMARY KEY, n {kind});
             INSERT INTO t VALUES ('a', '1.10'), ('b', 0.125), ('c', NULL), ('d', 'many')"
        ));
        loading(&site, "file_name = 'a.csv', repeated_files = 'load'", &["t"], ADDING);
        site.file("a.csv", "id,n\na,2.20\nb,0.2\nc,1\nb,0.1\n").transfer("c", 0);
        site.file("a.csv", "id,n\na,1\nb,1\nd,1\nc,1\n").transfer("c", 1);
        assert_eq!(site.findings()[0].get(..16), Some("database-error 4"));
        assert_eq!(site.rows("t"), ["a|3.3", "b|0.425", "c|1", "d|many"], "{kind}");
    }
}

#[test]
fn rejected_rows_can_be_written_without_formula_escapes() {
    let site = Sandbox::sqlite();
    site.execute(T);
    site.file("a.csv", "id,a\n,+44 1\n");
    for (rejects, row) in
        [("'r.csv'", "\n,'+44 1,"), ("{ path = 'r.csv', escape_formulas = false }", "\n,+44 1,")]
    {
        loading(&site, "file_name = 'a.csv'", &["t"], &format!("rejects = {rejects}"));
        site.transfer("c --again", 1);
        assert!(site.read("r.csv").unwrap().contains(row), "{rejects}");
    }
}
