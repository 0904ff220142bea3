//! Connectors between files.

use std::fmt::Write;

use super::Sandbox;

fn project(settings: &str) -> Sandbox {
    let site = Sandbox::sqlite();
    site.project(&format!("[connector.c]\n{settings}"));
    site
}

#[test]
fn the_bytes_do_not_depend_on_threads_or_batches() {
    let site = project(
        "from.file_name = 'a.csv'
         to = [{ path = 'out/all.csv' }, { path = 'out/some.csv', row_filter = '<< @cost > 0 >>', maximum_records = 2000 }]
         sequence_field = 'n'
         field = [{ source = 'order', rule = 'IDENTITY' }, { source = 'cost', rule = 'SKIP IF NOT UNIQUE', parameter = 0 }]",
    );
    let (mut input, mut expected) =
        ("order,cost,padding\n".to_owned(), "order,cost,n\n".to_owned());
    for row in 0..9000 {
        writeln!(input, "{},5,{:400}", row / 3, "x").unwrap();
        writeln!(expected, "{},{},{}", row / 3, if row % 3 == 0 { 5 } else { 0 }, row + 1).unwrap();
    }
    for threads in [1, 4] {
        site.file("a.csv", &input).transfer(&format!("c --threads {threads}"), 0);
        assert!(site.read("out/all.csv").unwrap() == expected);
        assert_eq!(site.read("out/some.csv").unwrap().lines().last(), Some("1999,5,5998"));
    }
}

#[test]
fn an_input_that_is_rejected_leaves_nothing_in_the_output() {
    let site = project(
        "from.file_path = 'in'\nto.path = 'out.csv'\nsequence_field = 'n'\nfield = [{ source = 'a' }]",
    );
    site.file("in/1.csv", "a,b\nx,1\n")
        .file("in/2.csv", "a,b\nlost,1\ny,\"cut")
        .file("in/3.json", r#"[{"b": 1}]"#);
    site.file("in/4.csv", "a\nz\n").transfer("c", 1);
    assert_eq!(site.findings(), ["truncated-file 3", "missing-column a"]);
    assert_eq!(site.read("out.csv").unwrap(), "a,n\nx,1\nz,2\n");
}

#[test]
fn an_output_stays_when_there_is_nothing_to_read() {
    let site = project("from.file_path = 'in'\nto.path = 'out.csv'\nfield = [{ source = 'a' }]");
    site.file("out.csv", "old").transfer("c", 0);
    assert_eq!(site.findings(), ["no-files"]);
    site.file("in/a.csv", "b\n1\n").transfer("c", 1);
    assert_eq!(site.read("out.csv").unwrap(), "old");
    site.file("in/a.csv", "a\n").transfer("c", 0);
    assert_eq!(site.read("out.csv").unwrap(), "a\n");
}

#[test]
fn without_fields_a_file_gets_the_columns_of_all_inputs() {
    let site = project("from.file_path = 'in'\nto = { path = 'out.txt', text_delimiter = ';' }");
    site.file("in/1.csv", "a,B\n1,=2\n")
        .file("in/2.jsonl", "{\"b\": 3}\n{\"c\": [4, 5]}\n")
        .transfer("c", 0);
    assert_eq!(site.read("out.txt").unwrap(), "a;B;c\n1;'=2;\n;3;\n;;\"4;5\"\n");
}

#[test]
fn guessed_types_reach_typed_outputs_and_a_misfit_is_never_altered() {
    let from = "from = { file_name = 'a.csv', text_mode = false, guess_rows = 1 }";
    let site = project(&format!("{from}\nto.path = 'out.jsonl'"));
    site.file("a.csv", "n,code\n1,007\nmany,008\n").transfer("c", 0);
    let expected = "{\"n\":1,\"code\":\"007\"}\n{\"n\":\"many\",\"code\":\"008\"}\n";
    assert_eq!(site.read("out.jsonl").unwrap(), expected);

    site.project(&format!("[connector.c]\n{from}\nto.path = 'out.parquet'")).transfer("c", 1);
    assert_eq!(site.findings(), ["type-mismatch 3 n"]);
    assert!(!site.folder.path().join("out.parquet").exists());
}

#[test]
fn a_validating_file_takes_side_effects_in_its_own_dialect() {
    let site = project(
        "from.file_name = 'a.csv'
         to.path = 'out.csv'
         field = [{ source = 'make', rule = 'VALIDATE - ADD', parameter = { name = 'name' }, validating_table = 'makes.csv' },
                  { source = 'name', rule = 'SKIP RECORD IF NULL OR EQUALS' }]",
    );
    let makes = "\u{feff}code;name\r\nM1;old\r\n";
    site.file("makes.csv", makes).file("a.csv", "make,name\nM1,new\nM2,\nM3,a;b\n");
    site.transfer("c --dry-run", 0);
    assert_eq!((site.read("makes.csv").unwrap().as_str(), site.read("out.csv")), (makes, None));
    site.transfer("c", 0);
    assert_eq!(site.read("makes.csv").unwrap(), format!("{makes}M3;\"a;b\"\r\n"));

    let (_, messages) =
        site.file("makes.csv", "Makers\n\ncode,name,site\nM1,old,x\n").run("transfer c", 2);
    assert!(messages.contains("rows cannot be added to makes.csv"), "{messages}");
}

#[test]
fn the_state_folder_keeps_the_mark_when_no_table_is_written() {
    let site =
        project("from = { file_name = 'a.csv', incremental_column = 'at' }\nto.path = 'out.csv'");
    site.file("a.csv", "at\n2020-01-01\n").transfer("c", 0);
    site.file("a.csv", "at\n2020-01-01\n2020-01-02\n").transfer("c", 0);
    assert_eq!(site.read("out.csv").unwrap(), "at\n2020-01-02\n");
}

#[test]
fn no_file_may_replace_the_settings_or_the_state() {
    let site = project(
        "from.file_name = 'a.csv'
         to = { path = 'regather.toml', format = 'csv' }
         rejects = '.regather/rejected.csv'",
    );
    let (_, messages) = site.run("check", 2);
    assert!(
        messages.contains("a name for settings") && messages.contains("files of the state"),
        "{messages}"
    );
}

#[test]
fn all_mistakes_are_reported_together() {
    let site = project(
        "from = [{ file_name = '*.csv' }, { table = 't' }, { connector = 'c' }, { category = 'Tag', sheet = 2 }]
         to = [{ path = 'out.csv' }, { database = 'sites', table = 't' }, { path = 'x.csv', row_filter = 'yes' }]
         blind = true
         field = [{ source = 'a', rule = 'SET VALU' }]",
    );
    let (_, messages) = site.run("check", 2);
    for expected in [
        "exactly one of",
        "cannot feed another job",
        "`sheet` is for files",
        "would read this file",
        "did you mean `site`",
        "row_filter = 'yes'",
        "without fields",
        "did you mean `SET VALUE`",
    ] {
        assert!(messages.contains(expected), "{expected}: {messages}");
    }
}

#[test]
fn rules_lists_and_describes_the_catalogue() {
    let site = Sandbox::sqlite();
    assert!(site.run("rules", 0).0.contains("VALIDATE - ADD"));
    assert!(site.run("rules lookup-value", 0).0.contains(r#"parameter = "name""#));
    assert!(site.run("rules concatenat", 2).1.contains("CONCATENATE"));
}
