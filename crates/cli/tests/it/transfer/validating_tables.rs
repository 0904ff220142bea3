//! Look-ups in the tables of a database, which compare values as their columns do.

use super::Sandbox;

in_both!(
    key_part_from_another_field_narrows_a_look_up,
    keys_match_in_any_spelling_of_their_type,
    keys_match_under_the_notation_of_the_input,
);

/// A column type, a stored key as SQL, spellings that equal it, and spellings that do not.
type KeyCase<'a> = (&'a str, &'a str, &'a [&'a str], &'a [&'a str]);

/// Asserts which spellings VALIDATE - SKIP and LOOKUP VALUE find, and that VALIDATE - ADD adds no
/// second row for them. `input_settings` are added to the connector's `from`.
#[track_caller]
fn assert_matches(site: &Sandbox, input_settings: &str, case: KeyCase<'_>) {
    let (column_type, stored, equal, unequal) = case;
    site.execute(&format!(
        "DROP TABLE IF EXISTS child; DROP TABLE IF EXISTS parent;
         CREATE TABLE parent (k {column_type} PRIMARY KEY); INSERT INTO parent VALUES ({stored});
         CREATE TABLE child (id INTEGER PRIMARY KEY, k {column_type} REFERENCES parent)"
    ));
    let (equal_count, unequal_count) = (equal.len() as u64, unequal.len() as u64);
    let all = [equal, unequal].concat();
    for (rule, spellings, expected_counts) in [
        ("'VALIDATE - SKIP', parameter = 'SkipRecord'", &all[..], [equal_count, unequal_count, 0]),
        ("'LOOKUP VALUE', parameter = 'k'", &all[..], [equal_count, 0, unequal_count]),
        ("'VALIDATE - ADD'", equal, [equal_count, 0, 0]),
    ] {
        site.execute("DELETE FROM child");
        site.project(&format!(
            "[connector.c]\nfrom = {{ file_name = 'a.csv', text_delimiter = '|'{input_settings} }}
             to = {{ database = 'site', table = 'child' }}
             field = [{{ source = 'id' }}, {{ source = 'k', rule = {rule} }}]"
        ));
        let lines = spellings.iter().enumerate().map(|(index, key)| format!("{index}|{key}\n"));
        site.file("a.csv", &format!("id|k\n{}", String::from_iter(lines)));
        let counts = site.transfer("c --again", i32::from(expected_counts[2] > 0));
        assert_eq!(counts, expected_counts, "{column_type}: {rule}");
        let sql = "SELECT child.id FROM child JOIN parent ON parent.k = child.k ORDER BY child.id";
        let joined_ids = site.connect().query(sql, &[]).unwrap().concat();
        let expected_ids = Vec::from_iter((0..equal.len()).map(|index| Some(index.to_string())));
        assert_eq!(
            (joined_ids, site.rows("parent").len()),
            (expected_ids, 1),
            "{column_type}: {rule}"
        );
    }
}

fn keys_match_in_any_spelling_of_their_type(site: &Sandbox) {
    let common_cases: &[KeyCase<'_>] = &[
        ("TEXT", "'Ab'", &["Ab"], &["ab", "AB"]),
        ("INTEGER", "7", &["7", "007", "+7", "7.0"], &["70", "7.5", "seven"]),
        ("NUMERIC(8,2)", "2.5", &["2.5", "2.50", "02.5"], &["25", "2.51"]),
        ("BOOLEAN", "true", &["true", "TRUE", "1", "yes"], &["false", "0"]),
        ("DATE", "'2021-04-03'", &["2021-04-03", "03-Apr-21", "3 April 2021"], &["2021-03-04"]),
    ];
    let sqlite_cases: &[KeyCase<'_>] = &[
        ("TEXT COLLATE NOCASE", "'Éb'", &["Éb", "ÉB"], &["éb"]),
        ("TEXT COLLATE RTRIM", "'a  '", &["a"], &["A"]),
    ];
    let uuids = ["A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "a0eebc999c0b4ef8bb6d6bb9bd380a11"];
    let postgres_cases: &[KeyCase<'_>] = &[
        ("uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", &uuids, &["a0eebc99"]),
        ("char(5)", "'ab'", &["ab"], &["AB"]),
        ("timestamptz", "'2021-04-03 01:00Z'", &["2021-04-03T10:00+09:00"], &["2021-04-03T10:00Z"]),
    ];
    let own_cases = if site.is_postgres() { postgres_cases } else { sqlite_cases };
    for &case in common_cases.iter().chain(own_cases) {
        assert_matches(site, "", case);
    }
}

fn keys_match_under_the_notation_of_the_input(site: &Sandbox) {
    let settings = ", decimal_separator = ',', date_format = 'dd/MM/yyyy'";
    assert_matches(site, settings, ("NUMERIC(8,2)", "1.25", &["1,25", "1,250"], &["1.250"]));
    assert_matches(site, settings, ("INTEGER", "1250", &["1250", "1.250"], &["1,250"]));
    assert_matches(site, settings, ("DATE", "'2021-04-03'", &["03/04/2021"], &["04/03/2021"]));
}

fn key_part_from_another_field_narrows_a_look_up(site: &Sandbox) {
    site.execute(
        "CREATE TABLE floor (site INTEGER, level TEXT, name TEXT, PRIMARY KEY (site, level));
         INSERT INTO floor VALUES (1, 'G', 'Lobby'), (2, 'L', 'Lobby'), (2, 'B', 'Store');
         CREATE TABLE room (id TEXT PRIMARY KEY, site INTEGER, level TEXT,
                            FOREIGN KEY (site, level) REFERENCES floor)",
    );
    site.project(
        "[connector.c]\nfrom.file_name = 'a.csv'\nto = { database = 'site', table = 'room' }
         field = [{ source = 'id' }, { source = 'level', rule = 'LOOKUP VALUE', parameter = 'name' },
                  { source = 'site' }]",
    );
    site.file("a.csv", "id,site,level\na,1,Store\nb,02,Lobby\nc,,Store\n");
    assert_eq!(site.transfer("c", 1), [2, 0, 1]);
    assert_eq!(site.findings(), ["rule-failed 2 level"]);
    assert_eq!(site.rows("room"), ["b|2|L", "c|2|B"]);
}
