//! Cell kinds, error cells and rounded keys, from the input of a connector to its outputs.

use std::fs::File;
use std::io::Write;

use regather::CellKind::{self, Number, Temporal, Text};
use regather::reader::Reader;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::Sandbox;

in_both!(error_cell_rejects_its_row_only_if_it_is_used, rounded_text_key_rejects_its_row);

/// Writes `a.xlsx`. A cell that starts with `#` is an error, and one with a digit a date or number.
fn write_workbook(site: &Sandbox, rows: &[&str]) {
    let mut sheet = String::new();
    for row in rows {
        sheet += "<row>";
        for cell in row.split(',') {
            sheet += &match cell.as_bytes() {
                [b'#', ..] => format!(r#"<c t="e"><v>{cell}</v></c>"#),
                [_, _, _, _, b'-', ..] => format!(r#"<c t="d"><v>{cell}</v></c>"#),
                [b'0'..=b'9', ..] => format!("<c><v>{cell}</v></c>"),
                _ => format!(r#"<c t="inlineStr"><is><t>{cell}</t></is></c>"#),
            };
        }
        sheet += "</row>";
    }
    let relationships = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |kind: &str, target: &str| {
        format!(
            r#"<Relationships><Relationship Id="r" Type="{relationships}/{kind}" Target="{target}"/></Relationships>"#
        )
    };
    let mut archive = ZipWriter::new(File::create(site.folder.path().join("a.xlsx")).unwrap());
    for (name, content) in [
        ("_rels/.rels", link("officeDocument", "xl/workbook.xml")),
        ("xl/_rels/workbook.xml.rels", link("worksheet", "sheet.xml")),
        (
            "xl/workbook.xml",
            format!(
                r#"<workbook xmlns:r="{relationships}"><sheets><sheet name="S" r:id="r"/></sheets></workbook>"#
            ),
        ),
        ("xl/sheet.xml", format!("<worksheet><sheetData>{sheet}</sheetData></worksheet>")),
    ] {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap();
}

fn read_first_kinds(site: &Sandbox, name: &str) -> Vec<CellKind> {
    let mut reader = Reader::open_path(site.folder.path().join(name)).unwrap();
    reader.next_row().unwrap().unwrap().typed_cells().map(|(_, kind)| kind).collect()
}

#[test]
fn typed_outputs_keep_kinds_through_a_chain() {
    let site = Sandbox::sqlite();
    write_workbook(&site, &["id,n,at", "x,1.125,2021-04-03"]);
    for (setting, expected) in [("", [Text, Number, Temporal]), (", text_mode = true", [Text; 3])] {
        site.project(&format!(
            "connector.feeder.from.file_name = 'a.xlsx'
             [connector.c]
             from = {{ connector = 'feeder'{setting} }}
             to = [{{ path = 'b.xlsx' }}, {{ path = 'b.parquet' }}, {{ path = 'b.jsonl' }}]
             field = [{{ source = 'id' }}, {{ source = 'n' }}, {{ source = 'at', rule = 'CONVERT TO DATE', parameter = 'dd/MM/yyyy' }}]"
        ));
        assert_eq!(site.transfer("c", 0), [1, 0, 0]);
        assert_eq!(
            ["b.xlsx", "b.parquet"].map(|name| read_first_kinds(&site, name)),
            [expected; 2]
        );
        assert_eq!(
            site.read("b.jsonl").unwrap(),
            "{\"id\":\"x\",\"n\":\"1.125\",\"at\":\"2021-04-03\"}\n"
        );
    }
}

#[test]
fn conversion_keeps_kinds_unless_text_mode_is_set() {
    let site = Sandbox::sqlite();
    write_workbook(&site, &["id,n,at", "x,1.125,2021-04-03"]);
    for (setting, expected) in
        [("", [Text, Number, Temporal]), (" --set text_mode=true", [Text; 3])]
    {
        for name in ["b.xlsx", "b.parquet"] {
            site.run(&format!("read a.xlsx --output {name}{setting}"), 0);
            assert_eq!(read_first_kinds(&site, name), expected);
        }
    }
}

#[test]
fn objects_have_the_kinds_of_their_attributes() {
    let site = Sandbox::sqlite();
    site.project(
        "library = 'library.toml'
         register.r = { category = 'Tag', register_type = 'Primary', id_column = 'id', connector = 'feeder', decimal_separator = ',' }
         connector.feeder.from.file_name = 'a.xlsx'
         connector.c = { from.category = 'Tag', to.path = 'b.xlsx', field = [{ source = 'id' }, { source = 'n' }] }
         connector.text = { from.category = 'Tag', to.path = 'b.csv', field = [{ source = 'n' }] }",
    );
    site.file("library.toml", "attribute.n.type = 'number'");
    write_workbook(&site, &["id,n", "7,1.125"]);
    site.run("run", 0);
    site.transfer("c", 0);
    assert_eq!(read_first_kinds(&site, "b.xlsx"), [Text, Number]);
    site.transfer("text", 0);
    assert_eq!(site.read("b.csv").unwrap(), "n\n1.125\n");
}

fn error_cell_rejects_its_row_only_if_it_is_used(site: &Sandbox) {
    site.execute("CREATE TABLE t (id TEXT PRIMARY KEY, n TEXT)");
    write_workbook(site, &["id,n,tested,unused", "a,1,1,#REF!", "b,#N/A,1,1", "c,1,#N/A,1"]);
    let configure = |from: &str| {
        site.project(&format!(
            "connector.feeder.from.file_name = 'a.xlsx'
             [connector.c]
             from = {{ {from} }}
             to = {{ database = 'site', table = 't', row_filter = '<< @tested != 2 >>' }}"
        ))
    };
    for from in ["file_name = 'a.xlsx'", "connector = 'feeder'"] {
        assert_eq!(configure(from).transfer("c --again", 1), [1, 0, 2]);
        let findings = site.findings();
        for expected in ["error-cell 3 n", "error-cell 4 tested"] {
            assert!(findings.iter().any(|finding| finding == expected), "{findings:?}");
        }
        assert_eq!(site.rows("t"), ["a|1"]);
    }
    configure("file_name = 'a.xlsx', null_values = ['#N/A']").transfer("c --again", 0);
    assert_eq!(site.rows("t"), ["a|1", "b|~", "c|1"]);
}

fn rounded_text_key_rejects_its_row(site: &Sandbox) {
    site.execute("CREATE TABLE t (id TEXT PRIMARY KEY, n TEXT)");
    site.project(
        "connector.c = { from.file_name = 'a.jsonl', to = { database = 'site', table = 't' } }",
    );
    let rows = r#"{"id":"4.01235E+11","n":"1"}
        {"id":"a","n":"4.01235E+11"}
        {"id":4.5E+11,"n":"2"}"#;
    assert_eq!(site.file("a.jsonl", rows).transfer("c", 1), [2, 0, 1]);
    assert_eq!(site.findings(), ["invalid-id 1 id"]);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_json_column_rejects_a_flattened_array() {
    let site = Sandbox::postgres();
    site.execute("CREATE TABLE t (id int PRIMARY KEY, v jsonb)");
    site.project(
        "[connector.c]\nfrom.file_name = 'a.jsonl'\nto = { database = 'site', table = 't' }",
    );
    let values = ["[7]", "[1, 2]", "[]", "7", "\"[7]\""];
    let lines = (1..).zip(values).map(|(id, value)| format!("{{\"id\": {id}, \"v\": {value}}}\n"));
    assert_eq!(site.file("a.jsonl", &String::from_iter(lines)).transfer("c", 1), [2, 0, 3]);
    assert_eq!(site.findings(), ["invalid-value 1 v", "invalid-value 2 v", "invalid-value 3 v"]);
    assert_eq!(site.rows("t"), ["4|7", "5|[7]"]);
}
