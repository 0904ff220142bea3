//! What a connector reports about its file outputs, and when it keeps or replaces them.

use std::fmt::Write;

use serde_json::Value;

use super::Sandbox;

fn create_project(settings: &str) -> Sandbox {
    let site = Sandbox::sqlite();
    site.project(&format!("[connector.c]\n{settings}"));
    site
}

/// Each `formula-escaped` warning as its file, its line and the start of its message.
fn list_escape_warnings(site: &Sandbox) -> Vec<String> {
    let mut warnings = Vec::new();
    for line in site.run("findings", 0).0.lines() {
        let finding: Value = serde_json::from_str(line).unwrap();
        if finding["code"] == "formula-escaped" {
            let message = finding["message"].as_str().unwrap();
            assert!(message.contains("escape_formulas") && finding["severity"] == "warning");
            let subject = message.split(" got ").next().unwrap();
            let file = finding["file"].as_str().unwrap_or_default();
            warnings.push(format!("{file}:{}: {subject}", finding["line"]));
        }
    }
    warnings
}

#[test]
fn counts_escaped_cells_for_each_output_and_column() {
    let site = create_project(
        "from.file_path = 'in'
         to = [{ path = 'all.csv' }, { path = 'some.tsv', row_filter = '<< @id = 3 >>' },
               { path = 'raw.csv', escape_formulas = false }, { path = 'all.jsonl' }]",
    );
    site.file("in/1.csv", "id,phone,size\n1,none,-5\n2,+44 1,-6\n");
    site.file("in/2.csv", "id,phone,size\n3,+44 2,=A1\n");
    assert_eq!(site.transfer("c", 0), [3, 0, 0]);
    let expected = [
        "1.csv:3: 2 cells of column `phone` in all.csv",
        "2.csv:2: 1 cell of column `size` in all.csv",
        "2.csv:2: 1 cell of column `phone` in some.tsv",
        "2.csv:2: 1 cell of column `size` in some.tsv",
    ];
    assert_eq!(list_escape_warnings(&site), expected);
    assert_eq!(site.read("some.tsv").unwrap(), "id\tphone\tsize\n3\t'+44 2\t'=A1\n");
}

#[test]
fn counts_escaped_cells_alike_on_any_thread_count() {
    let site = create_project("from.file_name = 'a.csv'\nto.path = 'out.csv'");
    let mut input = "v,padding\n".to_owned();
    for row in 0..9000 {
        writeln!(input, "{},{:400}", if row < 3000 { "a" } else { "@a" }, "x").unwrap();
    }
    for thread_count in [1, 4] {
        site.file("a.csv", &input).transfer(&format!("c --threads {thread_count}"), 0);
        assert_eq!(
            list_escape_warnings(&site),
            ["a.csv:3002: 6000 cells of column `v` in out.csv"]
        );
    }
}

#[test]
fn counts_escaped_cells_once_when_a_rejected_input_forces_a_rewrite() {
    let site =
        create_project("from.file_path = 'in'\nto.path = 'out.csv'\nfield = [{ source = 'a' }]");
    // The file is long enough that some batches are written before its end is found to be cut off.
    let truncated = format!("a,b\n{}y,\"cut", format!("=lost,{:400}\n", 1).repeat(9000));
    site.file("in/1.csv", "a,b\n=x,1\n").file("in/2.csv", &truncated);
    site.file("in/3.csv", "a,b\n=z,1\n");
    let (_, messages) = site.run("transfer c --dry-run", 1);
    assert!(messages.contains(": 2 cells of column `a`"), "{messages}");
    assert_eq!(site.read("out.csv"), None);
    site.transfer("c", 1);
    assert_eq!(list_escape_warnings(&site), ["1.csv:2: 2 cells of column `a` in out.csv"]);
    assert_eq!(site.read("out.csv").unwrap(), "a\n'=x\n'=z\n");
}

#[test]
fn reports_an_escaped_header() {
    let site = create_project("from.file_name = 'a.csv'\nto.path = 'out.csv'");
    site.file("a.csv", "id,@type\n1,x\n").transfer("c", 0);
    assert_eq!(list_escape_warnings(&site), [":null: the header of column `@type` in out.csv"]);
}

#[test]
fn counts_escaped_cells_of_the_rejects_file() {
    let site = create_project(
        "from.file_name = 'a.csv'\nto.path = 'out.jsonl'\nrejects = 'rejects.csv'
         field = [{ source = 'phone' }, { source = 'n', rule = 'ADD' }]",
    );
    site.file("a.csv", "phone,n\n+44 1,1\n+44 2,x\n").transfer("c", 1);
    assert_eq!(list_escape_warnings(&site), ["a.csv:3: 1 cell of column `phone` in rejects.csv"]);
}

#[test]
fn rejects_deleting_inputs_whose_rows_reach_only_files() {
    let deleting = "from = { file_path = 'in', delete_when_done = true }";
    let table = "{ database = 'site', table = 't' }";
    let register = "[register.r]\ncategory = 'Tag'\nregister_type = 'Primary'\nid_column = 'id'";
    let chain = format!(
        "from.connector = 'middle'\nto.path = 'out.csv'
         [connector.middle]\nfrom.connector = 'first'\n[connector.first]\n{deleting}"
    );
    for (settings, is_valid) in [
        (format!("{deleting}\nto = [{{ path = 'a.csv' }}, {{ path = 'b.jsonl' }}]"), false),
        (format!("{deleting}\nto.path = 'out.csv'\n{register}\nfile_path = 'in'"), false),
        (chain.clone(), false),
        (format!("{deleting}\nto = [{{ path = 'out.csv' }}, {table}]"), true),
        (format!("{chain}\n{register}\nconnector = 'first'"), true),
        (format!("{chain}\n[connector.load]\nfrom.connector = 'middle'\nto = {table}"), true),
        ("from = { file_path = 'in', move_when_done = 'done' }\nto.path = 'out.csv'".into(), true),
    ] {
        let site = create_project(&settings);
        site.execute("CREATE TABLE t (id TEXT)");
        let (_, messages) =
            site.file("in/a.csv", "id\n1\n").run("check", if is_valid { 0 } else { 2 });
        assert_eq!(
            messages.contains("`delete_when_done` would lose rows"),
            !is_valid,
            "{settings}"
        );
    }
}

in_both!(incremental_transfer_without_new_rows_keeps_its_file);

fn incremental_transfer_without_new_rows_keeps_its_file(site: &Sandbox) {
    site.execute("CREATE TABLE source (id TEXT PRIMARY KEY, day DATE)");
    site.execute("CREATE TABLE target (id TEXT PRIMARY KEY, day DATE)");
    let table_input = "database = 'site', table = 'source'";
    let table_output = ", { database = 'site', table = 'target' }";
    let cases = [("file_name = 'a.csv'", ""), (table_input, ""), (table_input, table_output)];
    for (index, (input, other_output)) in cases.into_iter().enumerate() {
        let name = format!("c{index}");
        site.project(&format!(
            "[connector.{name}]\nfrom = {{ {input}, incremental_column = 'day' }}
             to = [{{ path = 'out.csv' }}{other_output}]"
        ));
        site.execute("DELETE FROM source; INSERT INTO source VALUES ('1', '2024-01-01')");
        site.file("a.csv", "id,day\n1,2024-01-01\n").transfer(&name, 0);
        assert_eq!(site.transfer(&name, 0)[0], 0);
        assert_eq!(site.read("out.csv").unwrap(), "id,day\n1,2024-01-01\n");
        site.execute("INSERT INTO source VALUES ('2', '2024-01-02')");
        site.file("a.csv", "id,day\n1,2024-01-01\n2,2024-01-02\n").transfer(&name, 0);
        assert_eq!(site.read("out.csv").unwrap(), "id,day\n2,2024-01-02\n");
    }
}
