//! Each cell is converted to its column's type, or rejects its row.

use super::Sandbox;

in_both!(
    month_name_date_keeps_its_year,
    relative_date_words_are_rejected,
    key_is_never_rounded,
    rounding_is_reported_once_for_each_column,
    boolean_words_are_stored_as_booleans,
    text_in_a_number_column_is_rejected,
    thousands_point_is_rejected_beside_decimal_commas,
    input_notation_applies_to_text_cells,
    input_notation_applies_to_add_and_look_up_keys,
    input_notation_passes_through_a_chain,
    decimal_separator_applies_to_expressions_and_filters,
    side_effect_gets_the_converted_key,
    one_cell_fills_columns_of_different_types,
    invalid_value_for_a_table_that_filters_the_row_is_ignored,
    appended_fields_are_converted,
    binary_data_survives_export_and_import,
    time_zone_converts_an_offset,
    key_in_a_repeated_hour_is_rejected,
    time_with_a_placeholder_date_is_accepted,
    float_one_and_zero_are_booleans,
    zone_name_is_given_as_the_cause,
);

/// Creates the table `t`, and a connector `c` that loads `a.csv` into it.
pub(super) fn create_project(site: &Sandbox, columns: &str, settings: &str) {
    site.execute(&format!("CREATE TABLE t ({columns})"));
    write_project(site, settings);
}

fn write_project(site: &Sandbox, settings: &str) {
    site.project(&format!(
        "[connector.c]\nfrom.file_name = 'a.csv'\nto.database = 'site'\nto.table = 't'\n{settings}"
    ));
}

pub(super) fn query_texts(site: &Sandbox, sql: &str) -> Vec<String> {
    let rows = site.connect().query(sql, &[]).unwrap();
    rows.into_iter().map(|row| Vec::from_iter(row.into_iter().flatten()).join("|")).collect()
}

fn get_binary_type(site: &Sandbox) -> &'static str {
    if site.is_postgres() { "bytea" } else { "BLOB" }
}

fn month_name_date_keeps_its_year(site: &Sandbox) {
    create_project(site, "id INTEGER PRIMARY KEY, day DATE", "");
    site.file("a.csv", "id,day\n1,03-Apr-21\n2,15-JAN-24\n3,03/04/21\n").transfer("c", 1);
    assert_eq!(site.findings(), ["invalid-value 4 day"]);
    assert_eq!(site.rows("t"), ["1|2021-04-03", "2|2024-01-15"]);
}

fn relative_date_words_are_rejected(site: &Sandbox) {
    create_project(site, "day DATE, seen TIMESTAMP, clock TIME", "");
    site.file("a.csv", "day,seen,clock\ntoday,,\n,epoch,\n,,now\n").transfer("c", 1);
    let expected = ["invalid-value 2 day", "invalid-value 3 seen", "invalid-value 4 clock"];
    assert_eq!(site.findings()[..3], expected);
}

fn key_is_never_rounded(site: &Sandbox) {
    let columns = "size NUMERIC(4,1), day DATE, ratio REAL, v TEXT, PRIMARY KEY (size, day, ratio)";
    create_project(site, columns, "");
    let inexact = if site.is_postgres() { "16777217" } else { "9007199254740993" };
    let rows = format!(
        "size,day,ratio,v\n1.2,2024-01-01,1,kept\n1.24,2024-01-01,1,x\n1.2,2024-01-01 10:00,1,x\n\
         1.2,2024-01-01,{inexact},x\n"
    );
    assert_eq!(site.file("a.csv", &rows).transfer("c", 1), [1, 0, 3]);
    let expected = ["invalid-value 3 size", "invalid-value 4 day", "invalid-value 5 ratio"];
    assert_eq!(site.findings(), expected);
    assert_eq!(site.rows("t"), ["1.2|2024-01-01|1|kept"]);
}

fn rounding_is_reported_once_for_each_column(site: &Sandbox) {
    create_project(site, "id INTEGER PRIMARY KEY CHECK (id > 0), price NUMERIC(8,2)", "");
    site.file("a.csv", "id,price\n0,9.999\n1,1.25\n2,0.004\n3,2.675\n").transfer("c", 1);
    assert_eq!(site.findings(), ["database-error 2 id", "value-rounded 4 price"]);
    assert!(site.run("findings", 0).0.contains("2 of this input's values were rounded"));
    let zero = if site.is_postgres() { "2|0.00" } else { "2|0" };
    assert_eq!(site.rows("t"), ["1|1.25", zero, "3|2.68"]);
}

fn boolean_words_are_stored_as_booleans(site: &Sandbox) {
    create_project(site, "id INTEGER PRIMARY KEY, active BOOLEAN", "");
    site.file("a.csv", "id,active\n1,true\n2,No\n3,maybe\n").transfer("c", 1);
    assert_eq!(query_texts(site, "SELECT id FROM t WHERE active"), ["1"]);
    assert_eq!(site.rows("t"), ["1|true", "2|false"]);
}

fn text_in_a_number_column_is_rejected(site: &Sandbox) {
    create_project(site, "id INTEGER PRIMARY KEY, size REAL", "");
    site.file("a.csv", "id;size\n1;2,4\nn/a;1\n1.5;1\n2;2.5\n").transfer("c", 1);
    let expected = ["invalid-value 2 size", "invalid-value 3 id", "invalid-value 4 id"];
    assert_eq!(site.findings(), expected);
    assert!(site.run("findings", 0).0.contains("set `decimal_separator`"));
    assert_eq!(site.rows("t"), ["2|2.5"]);
}

fn thousands_point_is_rejected_beside_decimal_commas(site: &Sandbox) {
    create_project(site, "id TEXT PRIMARY KEY, size REAL, ratio REAL", "");
    site.file("a.csv", "id;size;ratio\na;1.250;1\nb;2,4;1\nc;3;1.250\n").transfer("c", 1);
    assert_eq!(site.findings(), ["invalid-value 2 size", "invalid-value 3 size"]);
    assert_eq!(site.rows("t"), ["c|3|1.25"]);
}

const NOTATION_SETTINGS: &str = "from.decimal_separator = ','\nfrom.date_format = 'dd/MM/yyyy'\n";

fn input_notation_applies_to_text_cells(site: &Sandbox) {
    create_project(site, "id INTEGER PRIMARY KEY, size REAL, day DATE", NOTATION_SETTINGS);
    let project = site.read("regather.toml").unwrap().replace("a.csv", "a.jsonl");
    let rows = r#"{"id": "1.250", "size": "2,4", "day": "03/04/2021"}
                  {"id": 2, "size": 1.125, "day": "2021-04-03"}"#;
    site.file("regather.toml", &project).file("a.jsonl", rows).transfer("c", 0);
    assert_eq!(site.rows("t"), ["2|1.125|2021-04-03", "1250|2.4|2021-04-03"]);
}

fn input_notation_applies_to_add_and_look_up_keys(site: &Sandbox) {
    site.execute(
        "CREATE TABLE rate (id TEXT PRIMARY KEY, size NUMERIC);
         INSERT INTO rate VALUES ('small', 1.25), ('large', 1250);
         CREATE TABLE holiday (day DATE PRIMARY KEY); INSERT INTO holiday VALUES ('2021-04-03')",
    );
    let fields = "field = [{ source = 'rate', rule = 'LOOKUP VALUE', parameter = 'size' },
        { source = 'day', rule = 'VALIDATE - SKIP' }, { source = 'hours', rule = 'ADD' }]";
    let columns =
        "rate TEXT PRIMARY KEY REFERENCES rate, day DATE REFERENCES holiday, hours NUMERIC";
    create_project(site, columns, &format!("{NOTATION_SETTINGS}{fields}"));
    site.file("a.csv", "rate;day;hours\n1.250;03/04/2021;1.000\n1250;03/04/2021;0,5\n");
    site.transfer("c", 0);
    assert_eq!(site.rows("t"), ["large|2021-04-03|1000.5"]);
}

fn input_notation_passes_through_a_chain(site: &Sandbox) {
    site.execute("CREATE TABLE t (id TEXT PRIMARY KEY, size REAL)");
    site.project(
        "connector.f.from = { file_name = 'a.csv', decimal_separator = ',' }
         connector.c = { from.connector = 'f', to = { database = 'site', table = 't' } }",
    );
    site.file("a.csv", "id;size\na;1.250\n").transfer("c", 0);
    assert_eq!(site.rows("t"), ["a|1250"]);
}

fn decimal_separator_applies_to_expressions_and_filters(site: &Sandbox) {
    let settings = "from.decimal_separator = ','\nfrom.row_filter = '<< @size > 2 >>'
        to.row_filter = '<< @size < 1300 >>'
        field = [{ source = 'size' },
                 { destination = 'twice', rule = 'EXPRESSION', parameter = '<< @size * 2 >>' }]";
    create_project(site, "size REAL PRIMARY KEY, twice REAL", settings);
    site.file("a.csv", "size;x\n1,5;\n10,5;\n1.250;\n1.400;\n");
    assert_eq!(site.transfer("c", 0), [2, 2, 0]);
    assert_eq!(site.rows("t"), ["10.5|21", "1250|2500"]);
}

fn side_effect_gets_the_converted_key(site: &Sandbox) {
    site.execute("CREATE TABLE holiday (day DATE PRIMARY KEY)");
    let fields = "field = [{ source = 'id' }, { source = 'day', rule = 'VALIDATE - ADD' }]";
    create_project(site, "id INTEGER PRIMARY KEY, day DATE REFERENCES holiday", fields);
    site.file("a.csv", "id,day\n1,03-Apr-21\n2,2021-04-03\nx,2022-02-02\n").transfer("c", 1);
    assert_eq!(site.rows("holiday"), ["2021-04-03"]);
    assert_eq!(site.rows("t"), ["1|2021-04-03", "2|2021-04-03"]);
}

/// Loads `a.csv` into `numbers`, `texts` and `out.csv`.
fn create_three_outputs(site: &Sandbox, numbers_filter: &str) {
    site.execute(
        "CREATE TABLE numbers (id TEXT PRIMARY KEY, v INTEGER);
         CREATE TABLE texts (id TEXT PRIMARY KEY, v TEXT)",
    );
    site.project(&format!(
        "[connector.c]\nfrom.file_name = 'a.csv'
         to = [{{ database = 'site', table = 'texts' }}, {{ path = 'out.csv' }},
               {{ database = 'site', table = 'numbers', row_filter = '<< {numbers_filter} >>' }}]"
    ));
    site.file("a.csv", "id,v\na,007\nb,n/a\n");
}

fn one_cell_fills_columns_of_different_types(site: &Sandbox) {
    create_three_outputs(site, "true");
    assert_eq!(site.transfer("c", 1), [1, 0, 1]);
    assert_eq!([site.rows("numbers"), site.rows("texts")], [["a|7"], ["a|007"]]);
    assert_eq!(site.read("out.csv").unwrap(), "id,v\na,007\n");
}

fn invalid_value_for_a_table_that_filters_the_row_is_ignored(site: &Sandbox) {
    create_three_outputs(site, "@id == \"a\"");
    assert_eq!(site.transfer("c", 0), [2, 0, 0]);
    assert_eq!(site.rows("texts"), ["a|007", "b|n/a"]);
}

fn appended_fields_are_converted(site: &Sandbox) {
    let settings =
        "from.input_identifier = '03-Apr-21'\nsource_id_field = 'day'\nsequence_field = 'n'";
    create_project(site, "id TEXT PRIMARY KEY, day DATE, n INTEGER", settings);
    site.file("a.csv", "id\na\nb\n").transfer("c", 0);
    assert_eq!(site.rows("t"), ["a|2021-04-03|1", "b|2021-04-03|2"]);
}

fn assert_holds_bytes(site: &Sandbox, table: &str) {
    let sql = if site.is_postgres() {
        format!("SELECT encode(data, 'hex') FROM {table} ORDER BY id")
    } else {
        format!("SELECT lower(hex(data)) FROM {table} WHERE typeof(data) = 'blob' ORDER BY id")
    };
    assert_eq!(query_texts(site, &sql), ["8950005c", ""]);
}

fn create_binary_table(site: &Sandbox, table: &str) {
    let binary = get_binary_type(site);
    site.execute(&format!("CREATE TABLE {table} (id INTEGER PRIMARY KEY, data {binary})"));
}

fn binary_data_survives_export_and_import(site: &Sandbox) {
    create_binary_table(site, "a");
    let prefix = if site.is_postgres() { "'\\x" } else { "X'" };
    site.execute(&format!("INSERT INTO a VALUES (1, {prefix}8950005C'), (2, {prefix}')"));
    for format in ["csv", "json"] {
        create_binary_table(site, &format!("from_{format}"));
        site.project(&format!(
            "connector.out = {{ from = {{ database = 'site', table = 'a' }}, to.path = 'a.{format}' }}
             connector.in = {{ from.file_name = 'a.{format}', to = {{ database = 'site', table = 'from_{format}' }} }}"
        ));
        site.transfer("out", 0);
        site.transfer("in", 0);
        assert_holds_bytes(site, &format!("from_{format}"));
    }
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_binary_data_survives_copies_between_databases() {
    let site = Sandbox::postgres();
    let local = Sandbox::sqlite();
    create_binary_table(&site, "b");
    create_binary_table(&local, "a");
    create_binary_table(&local, "c");
    local.execute("INSERT INTO a VALUES (1, X'8950005C'), (2, X'')");
    site.project(&format!(
        "database.local.url = 'sqlite:{}'
         connector.up = {{ from = {{ database = 'local', table = 'a' }}, to = {{ database = 'site', table = 'b' }} }}
         connector.down = {{ from = {{ database = 'site', table = 'b' }}, to = {{ database = 'local', table = 'c' }} }}",
        local.folder.path().join("site.db").display()
    ));
    site.transfer("up", 0);
    site.transfer("down", 0);
    assert_holds_bytes(&site, "b");
    assert_holds_bytes(&local, "c");
}

fn time_zone_converts_an_offset(site: &Sandbox) {
    create_project(site, "seen TIMESTAMP PRIMARY KEY", "time_zone = 'Europe/Berlin'");
    site.file("a.csv", "seen\n2024-03-01T10:00+09:00\n2024-07-01T10:00Z\n2024-03-01T10:00:00\n");
    site.transfer("c", 0);
    let expected = ["2024-03-01T02:00:00", "2024-03-01T10:00:00", "2024-07-01T12:00:00"];
    assert_eq!(site.rows("t"), expected);
}

fn key_in_a_repeated_hour_is_rejected(site: &Sandbox) {
    create_project(site, "seen TIMESTAMP PRIMARY KEY, v TEXT", "time_zone = 'Europe/Berlin'");
    site.file("a.csv", "seen,v\n2024-10-27T00:30Z,a\n2024-10-27T01:30Z,b\n2024-10-27T02:30Z,c\n");
    site.transfer("c", 1);
    assert_eq!(site.findings(), ["invalid-value 2 seen", "invalid-value 3 seen"]);
    assert_eq!(site.rows("t"), ["2024-10-27T03:30:00|c"]);
}

fn time_with_a_placeholder_date_is_accepted(site: &Sandbox) {
    create_project(site, "id INTEGER PRIMARY KEY, clock TIME", "");
    let rows = "id,clock\n1,2000-01-01 09:00:00\n2,1899-12-30 10:00:00\n3,2024-03-01 11:00:00\n";
    site.file("a.csv", rows).transfer("c", 1);
    let first = if site.is_postgres() { "1|09:00:00" } else { "1|2000-01-01 09:00:00" };
    assert_eq!(site.rows("t"), [first, "2|10:00:00"]);
}

fn float_one_and_zero_are_booleans(site: &Sandbox) {
    create_project(site, "id INTEGER PRIMARY KEY, active BOOLEAN", "");
    site.file("a.csv", "id,active\n1,1.0\n2,0.0\n3,0.5\n").transfer("c", 1);
    assert_eq!(site.rows("t"), ["1|true", "2|false"]);
}

fn zone_name_is_given_as_the_cause(site: &Sandbox) {
    create_project(site, "id INTEGER PRIMARY KEY, seen TIMESTAMP", "");
    site.file("a.csv", "id,seen\n1,2024-03-01 09:00:00 EST\n").transfer("c", 1);
    assert!(site.run("findings", 0).0.contains("ends in `EST`"));
}

#[test]
fn type_name_that_contains_another_is_not_taken_for_it() {
    let site = Sandbox::sqlite();
    create_project(&site, "days DATERANGE, span TIMEDELTA, sizes INTEGER[]", "");
    site.file("a.csv", "days;span;sizes\n[2024-01-01,);1 day;{1,2}\n").transfer("c", 0);
    assert_eq!(site.rows("t"), ["[2024-01-01,)|1 day|{1,2}"]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_numeric_without_a_precision_keeps_the_delivered_scale() {
    let site = Sandbox::postgres();
    create_project(&site, "id int PRIMARY KEY, v numeric", "from.decimal_separator = ','");
    site.file("a.csv", "id;v\n1;1,50\n2;100,000\n3;1.250\n4;1,5e10\n").transfer("c", 0);
    assert_eq!(site.rows("t"), ["1|1.50", "2|100.000", "3|1250", "4|15000000000"]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_accepts_a_binary_uuid_and_money_in_parentheses() {
    let site = Sandbox::postgres();
    create_project(&site, "id uuid PRIMARY KEY, price money", "");
    site.file("a.csv", "id,price\n\\xa0eebc999c0b4ef8bb6d6bb9bd380a11,($5.25)\n").transfer("c", 0);
    assert_eq!(site.rows("t"), ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|-5.25"]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_offset_in_a_timestamp_needs_a_time_zone() {
    let site = Sandbox::postgres();
    create_project(&site, "seen timestamp PRIMARY KEY", "");
    site.file("a.csv", "seen\n2024-03-01T10:00\n2024-03-01T10:00+09:00\n").transfer("c", 1);
    assert_eq!(site.findings(), ["invalid-value 3 seen"]);
    assert!(site.run("findings", 0).0.contains("`time_zone`"));
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_local_time_in_a_gap_or_a_repeated_hour_is_rejected() {
    let site = Sandbox::postgres();
    create_project(&site, "seen timestamptz PRIMARY KEY", "time_zone = 'Europe/Berlin'");
    site.file("a.csv", "seen\n2024-03-31 02:30\n2024-10-27 02:30\n2024-07-01 12:00\n9999-12-31\n");
    site.transfer("c", 1);
    assert_eq!(site.findings(), ["invalid-value 2 seen", "invalid-value 3 seen"]);
    assert_eq!(site.rows("t"), ["2024-07-01T10:00:00+00:00", "9999-12-30T23:00:00+00:00"]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_column_default_follows_a_fixed_time_zone() {
    let site = Sandbox::postgres();
    let default = "CAST(CAST('2024-01-01 00:00Z' AS timestamptz) AS timestamp)";
    let columns = format!("clock timetz PRIMARY KEY, made timestamp DEFAULT {default}");
    create_project(&site, &columns, "time_zone = '+05:30'");
    site.file("a.csv", "clock\n10:00\n11:00-03:00\n").transfer("c", 0);
    let expected = ["10:00:00+05:30|2024-01-01T05:30:00", "11:00:00-03|2024-01-01T05:30:00"];
    assert_eq!(site.rows("t"), expected);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_server_settings_change_no_value() {
    let mut site = Sandbox::postgres();
    for setting in
        ["TimeZone%3DAsia/Tokyo", "IntervalStyle%3Dsql_standard", "bytea_output%3Descape"]
    {
        site.url += &format!("%20-c%20{setting}");
    }
    create_project(&site, "seen timestamptz, span interval, data bytea, price money", "");
    site.file("a.csv", "seen,span,data,price\n2024-03-01 10:00,-1 2:03:04,ab,\"$1,234.50\"\n");
    site.transfer("c", 0);
    assert_eq!(site.rows("t"), ["2024-03-01T10:00:00+00:00|-1 days +02:03:04|\\x6162|1234.50"]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_table_is_copied_without_a_change() {
    let site = Sandbox::postgres();
    site.execute(
        r#"CREATE TYPE pair AS (a int, b text);
           CREATE TABLE a (id int PRIMARY KEY, day date, seen timestamptz, clock time, ratio real,
               amount numeric, price money, span interval, days daterange, grid int[], tags text[],
               boxes box[], address inet, flags bit(3), pair pair, spans tstzrange[], doc jsonb);
           INSERT INTO a VALUES (1, 'infinity', '0044-03-15 10:00Z BC', '24:00', 'NaN', 1e-300, -5,
               '-1 year 2 days -0:00:01.5', '[2024-01-01,)', '[0:1][1:1]={{1},{NULL}}',
               ARRAY['NULL', '', ' a"b\', '{,}'], ARRAY[box '(1,1),(0,0)', box '(2,2),(0,0)'],
               '10.0.0.1/8', '101', (1, 'a,b'), ARRAY[tstzrange('2024-01-01Z', NULL), 'empty'], '{"a": 1e400}'),
               (2, '0001-01-01', '9999-12-31 23:59:59.999999Z', '0:00', '-Infinity', 1e500, 0, '0', 'empty',
               '{}', '{}', NULL, NULL, NULL, NULL, NULL, '"x"');
           CREATE TABLE b (LIKE a INCLUDING ALL)"#,
    );
    site.project(
        "connector.c = { from = { database = 'site', table = 'a' }, to = { database = 'site', table = 'b' } }",
    );
    site.transfer("c", 0);
    assert_eq!(site.findings(), [""; 0]);
    assert_eq!(site.rows("b"), site.rows("a"));
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_is_given_nothing_that_it_would_cut_or_guess() {
    let site = Sandbox::postgres();
    let columns =
        "id int PRIMARY KEY, label name, doc jsonb, days daterange, span interval minute to second";
    create_project(&site, columns, "");
    let long_name = "x".repeat(64);
    let rows = format!(
        "id;label;doc;days;span\n1;{long_name};;;\n2;;\"{{\"\"a\"\":1,\"\"a\"\":2}}\";;\n3;;;[today,);\n4;;;;1:30\n\
         5;a\0b;;;\n6;;;[03-Apr-21,);\n"
    );
    assert_eq!(site.file("a.csv", &rows).transfer("c", 1), [1, 0, 5]);
    let expected = ["2 label", "3 doc", "4 days", "5 span", "6 label"];
    assert_eq!(site.findings(), expected.map(|location| format!("invalid-value {location}")));
    assert_eq!(site.rows("t"), ["6|~|~|[2021-04-03,)|~"]);
}

#[test]
fn text_that_affinity_would_change_is_rejected() {
    let site = Sandbox::sqlite();
    create_project(&site, "code STRING PRIMARY KEY", "");
    site.file("a.csv", "code\n7\n007\n12E3\n07867\nA1\n").transfer("c", 1);
    assert_eq!(site.findings(), [3, 4, 5].map(|line| format!("invalid-value {line} code")));
    assert_eq!(site.rows("t"), ["7", "A1"]);
}

#[test]
fn untyped_key_finds_its_row_in_either_storage_class() {
    for declaration in ["(id PRIMARY KEY, v TEXT)", "(id ANY PRIMARY KEY, v TEXT) STRICT"] {
        let site = Sandbox::sqlite();
        site.execute(&format!(
            "CREATE TABLE t {declaration}; INSERT INTO t VALUES (1, ''), ('2', '')"
        ));
        write_project(&site, "");
        site.file("a.csv", "id,v\n1,a\n2,b\n3,c\n001,d\n").transfer("c", 0);
        let stored = query_texts(&site, "SELECT quote(id), v FROM t ORDER BY v");
        assert_eq!(stored, ["1|a", "'2'|b", "3|c", "'001'|d"]);
    }
}

#[test]
fn untyped_column_keeps_each_storage_class() {
    let site = Sandbox::sqlite();
    site.execute(
        "CREATE TABLE a (id INTEGER PRIMARY KEY, v); CREATE TABLE b (id INTEGER PRIMARY KEY, v);
         INSERT INTO a (v) VALUES (1), ('1'), (2.5), ('007'), (X'8950'), ('''quoted')",
    );
    site.project(
        "connector.c = { from = { database = 'site', table = 'a' }, to = { database = 'site', table = 'b' } }",
    );
    site.transfer("c", 0);
    let [source, copy] =
        ["a", "b"].map(|table| query_texts(&site, &format!("SELECT quote(v) FROM {table}")));
    assert_eq!(copy, source);
}

#[test]
fn untyped_foreign_key_finds_a_numeric_parent() {
    let site = Sandbox::sqlite();
    site.execute("CREATE TABLE parent (id PRIMARY KEY); INSERT INTO parent VALUES (1)");
    create_project(&site, "id TEXT PRIMARY KEY, parent REFERENCES parent", "");
    site.file("a.csv", "id,parent\na,1\n").transfer("c", 0);
}

#[test]
fn update_compares_a_key_by_its_collation() {
    for columns in [
        "id TEXT COLLATE NOCASE PRIMARY KEY, v TEXT",
        "id TEXT, v TEXT, PRIMARY KEY (id COLLATE NOCASE)",
    ] {
        let site = Sandbox::sqlite();
        create_project(&site, columns, "mode = 'update'");
        site.execute("INSERT INTO t VALUES ('abc', 'old')");
        site.file("a.csv", "id,v\nABC,new\n").transfer("c", 0);
        assert_eq!(site.rows("t"), ["abc|new"]);
    }
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_update_finds_a_key_that_is_a_domain_over_an_enum() {
    let site = Sandbox::postgres();
    site.execute("CREATE TYPE mood AS ENUM ('good', 'bad'); CREATE DOMAIN feeling AS mood");
    create_project(&site, "id feeling PRIMARY KEY, v text", "mode = 'update'");
    site.execute("INSERT INTO t VALUES ('good', 'old')");
    site.file("a.csv", "id,v\ngood,new\nfine,x\n").transfer("c", 1);
    assert_eq!(site.findings(), ["invalid-value 3 id"]);
    assert_eq!(site.rows("t"), ["good|new"]);
}

#[test]
fn unknown_time_zone_is_a_configuration_error() {
    let site = Sandbox::sqlite();
    create_project(&site, "id TEXT", "time_zone = 'Europe/Berlim'");
    assert!(site.run("check", 2).1.contains("is not a time zone"));
}

#[test]
fn conversion_setting_makes_a_loaded_file_outdated() {
    for setting in
        ["time_zone = 'UTC'", "from.decimal_separator = ','", "from.date_format = 'excel'"]
    {
        let site = Sandbox::sqlite();
        create_project(&site, "id TEXT PRIMARY KEY", "");
        site.file("a.csv", "id\na\n").transfer("c", 0);
        write_project(&site, setting);
        let summary: serde_json::Value =
            serde_json::from_str(&site.run("transfer c --json", 0).0).unwrap();
        assert_eq!(summary["outdated"], serde_json::json!(["a.csv"]), "{setting}");
    }
}

/// Asserts that a look-up finds `stored` in a key of `declared` type by the text `delivered`.
fn assert_look_up_matches(site: &Sandbox, declared: &str, stored: &str, delivered: &str) {
    site.execute(&format!(
        "DROP TABLE IF EXISTS t; DROP TABLE IF EXISTS known;
         CREATE TABLE known (id {declared} PRIMARY KEY); INSERT INTO known VALUES ('{stored}')"
    ));
    let fields = "field = [{ source = 'id', rule = 'VALIDATE - SKIP', parameter = 'SkipRecord' }]";
    create_project(site, &format!("id {declared} PRIMARY KEY REFERENCES known"), fields);
    site.file("a.csv", &format!("id\n{delivered}\n"));
    assert_eq!(site.transfer("c --again", 0), [1, 0, 0], "{declared}");
}

#[test]
fn sqlite_look_up_compares_as_the_column_does() {
    let site = Sandbox::sqlite();
    for (declared, stored, delivered) in [
        ("INTEGER", "7", "007"),
        ("TEXT COLLATE RTRIM", "a  ", "a"),
        ("STRING COLLATE NOCASE", "abc", "ABC"),
        ("BOOLEAN", "1", "yes"),
        ("DATE", "2021-04-03", "03-Apr-21"),
        ("DATETIME", "2021-04-03 10:00", "2021-04-03 10:00"),
    ] {
        assert_look_up_matches(&site, declared, stored, delivered);
    }
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_look_up_compares_as_the_column_does() {
    let site = Sandbox::postgres();
    for (declared, stored, delivered) in [
        ("numeric(6,2)", "1500", "1.5e3"),
        ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "A0EEBC999C0B4EF8BB6D6BB9BD380A11"),
        ("char(4)", "a ", "a"),
        ("timestamp", "2021-04-03 00:00", "03-Apr-21"),
        ("timestamptz", "2021-04-03 01:00Z", "2021-04-03T10:00+09:00"),
        ("timetz", "10:00+09", "10:00+09:00"),
        ("interval", "1 day", "PT24H"),
        ("bytea", "\\xab", "\\xAB"),
    ] {
        assert_look_up_matches(&site, declared, stored, delivered);
    }
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_citext_ignores_the_case_of_non_ascii_letters() {
    let site = Sandbox::postgres();
    site.execute("CREATE EXTENSION IF NOT EXISTS citext SCHEMA public");
    assert_look_up_matches(&site, "public.citext", "école", "ÉCOLE");
    write_project(&site, "mode = 'update'");
    site.file("a.csv", "id\nÉcole\n").transfer("c", 0);
}
