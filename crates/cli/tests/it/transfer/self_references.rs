//! Rows that refer to later rows of their own table, and keys that a file repeats.

use super::Sandbox;

in_both!(
    loads_rows_that_are_listed_before_their_parents,
    rejects_an_orphan_and_its_descendants_with_their_lines,
    keeps_the_order_of_rows_with_one_key,
    loads_rows_that_refer_to_each_other,
    writes_retried_rows_to_files_in_input_order,
    loads_any_order_of_a_hierarchy,
    reports_a_key_that_is_repeated_with_other_values,
    reports_an_ignored_row_and_keeps_its_file,
);

const STAFF: &str = "CREATE TABLE staff (id INTEGER PRIMARY KEY, boss INTEGER REFERENCES staff,
                                         age INTEGER CHECK (age > 0))";
const CONNECTOR: &str =
    "[connector.c]\nfrom.file_name = 'a.csv'\nto = { database = 'site', table = 'staff' }";

fn loads_rows_that_are_listed_before_their_parents(site: &Sandbox) {
    site.execute(STAFF);
    site.project(CONNECTOR).file("a.csv", "id,boss,age\n1,2,30\n2,3,40\n3,,50\n4,4,60\n");
    assert_eq!(site.transfer("c", 0), [4, 0, 0]);
    assert_eq!(site.rows("staff"), ["1|2|30", "2|3|40", "3|~|50", "4|4|60"]);
    assert!(site.findings().is_empty());
}

fn rejects_an_orphan_and_its_descendants_with_their_lines(site: &Sandbox) {
    site.execute(STAFF);
    site.project(&format!("{CONNECTOR}\nrejects = 'rejects.csv'"));
    site.file("a.csv", "id,boss,age\n1,2,30\n2,9,40\n3,4,50\n4,,60\n5,6,70\n6,,-1\n");
    assert_eq!(site.transfer("c", 1), [2, 0, 4]);
    assert_eq!(site.rows("staff"), ["3|4|50", "4|~|60"]);
    let mut findings = site.findings();
    findings.sort();
    let expected = ["2 boss", "3 boss", "6 boss", "7 age"];
    assert_eq!(findings, expected.map(|location| format!("database-error {location}")));
    assert!(site.read("rejects.csv").unwrap().contains("\n2,9,40,a.csv,3,boss,"));
}

fn keeps_the_order_of_rows_with_one_key(site: &Sandbox) {
    site.execute(STAFF);
    site.project(CONNECTOR).file("a.csv", "id,boss,age\n1,3,30\n1,,31\n2,9,40\n2,1,41\n3,,50\n");
    assert_eq!(site.transfer("c", 1), [4, 0, 1]);
    assert_eq!(site.rows("staff"), ["1|~|31", "2|1|41", "3|~|50"]);
    assert_eq!(site.findings(), ["duplicate-record 3", "database-error 4 boss"]);
}

fn loads_rows_that_refer_to_each_other(site: &Sandbox) {
    site.execute(&STAFF.replace("CHECK (age > 0)", "CHECK (age > 0), CHECK (boss <> 6)"));
    site.project(CONNECTOR).file("a.csv", "id,boss,age\n3,1,50\n1,2,30\n2,1,40\n");
    assert_eq!(site.transfer("c", 0), [3, 0, 0]);
    // Row 5 could be stored only without its reference.
    site.file("a.csv", "id,boss,age\n5,6,30\n6,5,40\n7,8,30\n8,7,40\n");
    assert_eq!(site.transfer("c", 1), [2, 0, 2]);
    assert_eq!(site.rows("staff"), ["1|2|30", "2|1|40", "3|1|50", "7|8|30", "8|7|40"]);
}

fn writes_retried_rows_to_files_in_input_order(site: &Sandbox) {
    site.execute(STAFF);
    site.project(
        "[connector.c]
         from.file_name = 'a.csv'
         to = [{ database = 'site', table = 'staff' }, { path = 'out.csv' }]",
    );
    site.file("a.csv", "id,boss,age\n1,3,30\n2,9,40\n3,,50\n");
    assert_eq!(site.transfer("c", 1), [2, 0, 1]);
    assert_eq!(site.read("out.csv").unwrap(), "id,boss,age\n1,3,30\n3,,50\n");
}

fn loads_any_order_of_a_hierarchy(site: &Sandbox) {
    site.execute(STAFF);
    let mut rng = fastrand::Rng::with_seed(7);
    let mut expected = vec!["1|~|30".to_owned()];
    expected.extend(
        (2..=3000_u32).map(|id| format!("{id}|{}|30", rng.u32(id.saturating_sub(3).max(1)..id))),
    );
    let mut lines =
        Vec::from_iter(expected.iter().map(|row| row.replace('|', ",").replace('~', "")));
    rng.shuffle(&mut lines);
    site.project(&format!("{CONNECTOR}\nmode = 'insert'"));
    site.file("a.csv", &format!("id,boss,age\n{}\n", lines.join("\n")));
    assert_eq!(site.transfer("c", 0), [3000, 0, 0]);
    assert_eq!(site.rows("staff"), expected);
}

fn reports_a_key_that_is_repeated_with_other_values(site: &Sandbox) {
    site.execute(
        "CREATE TABLE staff (id INTEGER PRIMARY KEY, age INTEGER, hours INTEGER, n INTEGER)",
    );
    site.project(&format!(
        "{CONNECTOR}
         sequence_field = 'n'
         field = [{{ source = 'id' }}, {{ source = 'age' }}, {{ source = 'hours', rule = 'ADD' }}]"
    ));
    // Line 3 differs only in its sum and its number, which are meant to differ.
    site.file("a.csv", "id,age,hours\n7,30,1\n7,30.0,2\n8,40,1\n007,31,4\n");
    assert_eq!(site.transfer("c", 0), [4, 0, 0]);
    assert_eq!(site.rows("staff"), ["7|31|7|4", "8|40|1|3"]);
    assert_eq!(site.findings(), ["duplicate-record 5"]);
    assert!(site.run("findings", 0).0.contains("also on line 3"));
}

fn reports_an_ignored_row_and_keeps_its_file(site: &Sandbox) {
    site.execute("CREATE TABLE staff (id INTEGER PRIMARY KEY, age INTEGER)");
    site.execute(if site.is_postgres() {
        "CREATE FUNCTION drop_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
         CREATE TRIGGER drop_row BEFORE INSERT ON staff FOR EACH ROW WHEN (NEW.age = 0)
         EXECUTE FUNCTION drop_row()"
    } else {
        "CREATE TRIGGER drop_row BEFORE INSERT ON staff WHEN NEW.age = 0
         BEGIN SELECT RAISE(IGNORE); END"
    });
    site.project(&format!("{CONNECTOR}\nfrom.delete_when_done = true"));
    assert_eq!(site.file("a.csv", "id,age\n1,30\n2,0\n").transfer("c", 0), [1, 1, 0]);
    assert_eq!(site.findings(), ["row-ignored 3"]);
    site.transfer("c", 0);
    assert!(site.read("a.csv").is_some());
}
