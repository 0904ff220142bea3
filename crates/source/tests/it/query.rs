use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use regather_record::Code;
use regather_source::{InputFile, Opening};

use crate::support::{clock, feed, mistakes, read, rejection, source};

const TABLE: &str = "N,Area,Qty,Odd ]Name\n1,A1,5,it's\n2,a1,10,50%\n3,B2,,a/b.c\n4,,-2.5,‘x’ >>\n";

fn setting(query: &str) -> String {
    format!("query = '''{query} '''")
}

#[test]
fn conditions_mean_what_they_do_in_sql() {
    for (condition, rows) in [
        ("Area = 'A1' AND Qty > 5", "2"),
        ("Area <> 'A1'", "3"),
        ("NOT (Area = 'A1' OR Qty < 0)", ""),
        ("NOT (Area = 'A1' AND Qty > 0)", "3 4"),
        ("N = 1 OR N = 2 AND Qty = 10", "1 2"),
        ("Area IS NULL OR f.Qty IS NULL", "3 4"),
        ("Area IS NOT NULL AND Qty <> ''", "1 2"),
        ("Area = NULL OR Area <> NULL", ""),
        ("Qty BETWEEN -3 AND 5.0", "1 4"),
        ("Qty NOT BETWEEN 0 AND 5", "2 4"),
        ("Qty IN (5, 1e1, N)", "1 2"),
        ("Area NOT IN ('B2', 'C3')", "1 2"),
        ("Area NOT IN ('B2', NULL)", ""),
        ("Area LIKE 'a_'", "1 2"),
        ("Area NOT LIKE '%1'", "3"),
        ("[Odd ]]Name] LIKE '%!%' ESCAPE '!'", "2"),
        ("\"Odd ]Name\" LIKE 'a/b.%' OR `Odd ]Name` IN ('it''s', '‘x’ >>')", "1 3 4"),
        ("1 = 1 AND 3 <= N", "3 4"),
    ] {
        let outcome = read(&setting(&format!("SELECT N FROM file f WHERE {condition};")), TABLE);
        assert_eq!((outcome.firsts().as_str(), outcome.codes()), (rows, vec![]), "{condition}");
    }
}

#[test]
fn padding_does_not_hide_a_row() {
    let query = setting("SELECT N WHERE Area = 'A1' OR Area IS NULL");
    assert_eq!(read(&query, "N, Area\n1, A1 \n2, B2\n3, \n").firsts(), "1 3");
}

#[test]
fn columns_are_ordered_renamed_and_repeated() {
    let first = |query, text| read(&setting(query), text).rows.remove(0);
    assert_eq!(first("SELECT qty, [N] AS no, n FROM [any.csv]", TABLE), "Qty=5 no=1 N=1");
    assert_eq!(first("SELECT B AS z, *", "A,B\n1,2\n"), "z=2 A=1 B=2");
    assert_eq!(first("SELECT *, B AS z", "[{\"A\":1,\"B\":2}]"), "z=2 A=1 B=2");
}

#[test]
fn a_wanted_alias_finds_its_header() {
    let (file, now) = (InputFile::from_bytes("a.csv", "Plant,North\nTag,Area\nP-1,A1\n"), clock());
    let opening = Opening { wanted_columns: &["id".to_owned()], ..Opening::at(&now) };
    let rows = feed("query = 'SELECT Tag AS id'").open(&file, opening).unwrap();
    assert_eq!(rows.columns().unwrap().names(), ["id"]);
}

#[test]
fn a_table_without_a_named_column_is_rejected() {
    let finding = rejection(&setting("SELECT N FROM file WHERE Aera = 'A1'"), TABLE);
    assert_eq!(finding.code, Code::MissingColumn);
    assert!(finding.message.contains("did you mean `Area`"));
}

#[test]
fn anything_else_is_refused_by_name() {
    for (query, name) in [
        ("SELECT A FROM f GROUP BY A", "GROUP BY"),
        ("SELECT DISTINCT A FROM f", "DISTINCT"),
        ("SELECT A FROM f ORDER BY A", "ORDER BY"),
        ("SELECT TOP 5 A FROM f", "TOP"),
        ("SELECT A FROM f LIMIT 5", "maximum_records"),
        ("SELECT A FROM f JOIN g ON f.A = g.A", "JOIN"),
        ("SELECT A FROM f UNION SELECT A FROM g", "UNION"),
        ("SELECT COUNT(*) FROM f", "COUNT"),
        ("SELECT A FROM (SELECT A FROM f)", "(SELECT A"),
        ("SELECT A FROM f WHERE A + 1 > 2", "`+`"),
        ("SELECT A FROM f WHERE A IN (SELECT A FROM g)", "IN (SELECT"),
        ("SELECT A, B AS a FROM f", "two columns"),
        ("DELETE FROM f", "DELETE"),
        ("SELECT A; SELECT B", "one SELECT"),
        ("SELECT A FROM f WHERE", "cannot be read"),
    ] {
        let found = mistakes(&setting(query));
        assert!(found.starts_with("query: ") && found.contains(name), "{query}: {found}");
    }
    assert!(mistakes("query = 'SELECT A'\ncolumn_filter = 'A'").contains("cannot be combined"));
}

#[test]
fn long_conditions_work_or_are_refused() {
    let chain = |count| setting(&format!("SELECT N WHERE {}N = 2", "N = 0 OR ".repeat(count)));
    assert_eq!(read(&chain(400), TABLE).firsts(), "2");
    assert!(mistakes(&chain(50_000)).contains("operators"));
    let list = setting(&format!("SELECT N WHERE N IN ({}3)", "0, ".repeat(5000)));
    assert_eq!(read(&list, TABLE).firsts(), "3");
    let nested = format!("SELECT N WHERE {}N = 2{}", "(".repeat(200), ")".repeat(200));
    assert!(mistakes(&setting(&nested)).contains("nested"));
}

#[test]
fn a_query_is_generated_from_the_columns_or_not_at_all() {
    let columns = ["N", "Odd ]Name"].into_iter().collect();
    let generate = |settings| source(settings).select.to_query(Some(&columns), &Default::default());
    assert_eq!(generate("").unwrap(), "SELECT [N], [Odd ]]Name] FROM file");
    assert!(generate("row_filter = '<< @N.left(1) = 2 >>'").is_err());
}

fn conditions() -> impl Strategy<Value = String> {
    let tests = prop::sample::select(vec![
        "@Area = 'A1'",
        "@Area != 'B2'",
        "@Area = ''",
        "@Qty >= 5",
        "@Qty < -1",
        "@Qty.isSet",
        "isUnset(@Area)",
        "@N not in [1, 4]",
        "@Area starts any ['a', 'c']",
        "@Area not contains all ['a', '1']",
        "@[Odd ]]Name] ends '%'",
        "@[Odd ]]Name] like '*''?'",
    ]);
    tests.prop_map(str::to_owned).prop_recursive(4, 12, 2, |inner| {
        let operator = prop::sample::select(vec!["and", "or"]);
        prop_oneof![
            inner.clone().prop_map(|inner| format!("not ({inner})")),
            inner.clone().prop_map(|inner| format!("({inner})")),
            (inner.clone(), operator, inner)
                .prop_map(|(one, both, two)| format!("{one} {both} {two}")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

    #[test]
    fn a_generated_query_keeps_the_rows_of_its_filter(condition in conditions()) {
        let settings = format!("column_filter = ['n', 'Area']\nrow_filter = \"<< {condition} >>\"");
        let query = source(&settings).select.to_query(None, &Default::default()).unwrap();
        prop_assert_eq!(read(&setting(&query), TABLE).rows, read(&settings, TABLE).rows, "{}", query);
    }
}
