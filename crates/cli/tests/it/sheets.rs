//! Sheets and totals, from the file to the objects.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const COVER: (&str, &str) = ("Cover", "Project,North");
const PUMPS: (&str, &str) = ("Pumps", "Tag,Make\nP-1,Halvern\nP-2,Norlund");
const VALVES: (&str, &str) = ("Valves", "Size,Tag\nDN50,V-1");

/// Writes `a.xls` as SpreadsheetML.
fn write_workbook(sandbox: &Sandbox, sheets: &[(&str, &str)]) {
    let mut xml = r#"<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet">"#.to_owned();
    for (name, rows) in sheets {
        xml += &format!(r#"<Worksheet Name="{name}"><Table>"#);
        for row in rows.lines() {
            let format_cell = |text| format!(r#"<Cell><Data Type="String">{text}</Data></Cell>"#);
            xml += &format!("<Row>{}</Row>", row.split(',').map(format_cell).collect::<String>());
        }
        xml += "</Table></Worksheet>";
    }
    sandbox.write("a.xls", xml + "</Workbook>");
}

fn create_project(settings: &str, sheets: &[(&str, &str)]) -> Sandbox {
    let register = "[register.tags]\ncategory = 'Tag'\nregister_type = 'Primary'\n\
                    id_column = 'Tag'\nfile_name = 'a.*'\ncapture_method = 'Full'\n";
    let sandbox = Sandbox::new();
    sandbox.write("regather.toml", format!("{register}{settings}"));
    if !sheets.is_empty() {
        write_workbook(&sandbox, sheets);
    }
    sandbox
}

/// Runs `command`, and returns the value at `pointer` in each line of its output.
fn query_values(sandbox: &Sandbox, command: &str, pointer: &str) -> Vec<Value> {
    let lines = sandbox.exits(0, &format!("regather {command} --format jsonl")).json();
    lines.iter().filter_map(|line| line.pointer(pointer).cloned()).collect()
}

#[test]
fn register_rejects_ambiguous_sheets() {
    let messages = create_project("", &[COVER, PUMPS, VALVES]).exits(1, "regather run").messages;
    assert!(messages.contains("ambiguous-sheet") && messages.contains("Valves"), "{messages}");
}

#[test]
fn register_gives_each_row_its_own_sheet() {
    for text_mode in [true, false] {
        let settings = format!(
            "sheet = '*'\ntext_mode = {text_mode}\n\
             column.kind.value_expression = '<< $[source.sheet] >>'"
        );
        let sandbox = create_project(&settings, &[COVER, PUMPS, VALVES]);
        sandbox.exits(0, "regather run");
        assert_eq!(
            query_values(&sandbox, "export", "/attributes/kind"),
            ["Pumps", "Pumps", "Valves"]
        );
        assert!(
            query_values(&sandbox, "explain V-1", "/sheet").iter().all(|sheet| sheet == "Valves")
        );
    }
}

#[test]
fn full_file_of_several_sheets_is_one_delivery() {
    let sandbox = create_project("sheet = ['Pumps', 'Valves']", &[PUMPS, VALVES]);
    sandbox.exits(0, "regather run");
    write_workbook(&sandbox, &[("Pumps", "Tag,Make\nP-1,Halvern"), VALVES]);
    sandbox.exits(0, "regather run");
    assert_eq!(query_values(&sandbox, "export", "/id"), ["P-1", "V-1"]);
}

#[test]
fn register_rejects_sheet_that_loses_a_filter_column() {
    let settings = "sheet = '*'\nrow_filter = \"<< @Make = 'Halvern' >>\"";
    let sandbox = create_project(settings, &[PUMPS, VALVES, ("Fans", "Tag,Make\nF-1,Halvern")]);
    sandbox.exits(0, "regather run");
    write_workbook(&sandbox, &[PUMPS, VALVES, ("Fans", "Tag,Maker\nF-1,Halvern")]);
    let messages = sandbox.exits(1, "regather run").messages;
    assert!(messages.contains("missing-column") && messages.contains("Fans"), "{messages}");
    assert_eq!(query_values(&sandbox, "export", "/id"), ["F-1", "P-1"]);
}

#[test]
fn duplicate_across_sheets_names_both_sheets() {
    let settings = "sheet = '*'\nduplicate_record = 'Reject'";
    let sandbox = create_project(settings, &[PUMPS, ("Spares", "Tag\nP-1")]);
    sandbox.exits(1, "regather run");
    assert_eq!(query_values(&sandbox, "findings", "/sheet"), ["Pumps", "Spares"]);
    let messages = query_values(&sandbox, "findings", "/message");
    assert!(messages[0].to_string().contains("of sheet Spares"), "{messages:?}");
    assert_eq!(query_values(&sandbox, "export", "/id"), ["P-2"]);
}

#[test]
fn row_filter_and_connector_see_the_sheet() {
    let connector = r#"[connector.copy]
from = { file_name = "a.xls", sheet = "*", row_filter = "<< $[source.sheet] != 'Pumps' >>" }
to = { path = "out.jsonl" }
field = [{ source = "Tag" }, { destination = "Kind", rule = "EXPRESSION", parameter = "<< $[source.sheet] >>" }]
"#;
    let sandbox = Sandbox::new();
    write_workbook(sandbox.write("regather.toml", connector), &[COVER, PUMPS, VALVES]);
    sandbox.exits(0, "regather transfer copy");
    assert_eq!(sandbox.exits(0, "cat out.jsonl").json(), [json!({"Tag": "V-1", "Kind": "Valves"})]);
}

#[test]
fn init_lists_sheets_with_other_ids() {
    let sandbox = Sandbox::new();
    write_workbook(&sandbox, &[COVER, PUMPS, VALVES, ("Old", "Tag,Make\nP-1,Other\nP-9,Other")]);
    sandbox.exits(0, "regather init a.xls && regather run");
    assert_eq!(query_values(&sandbox, "export", "/id"), ["P-1", "P-2", "V-1"]);
}

#[test]
fn stored_id_is_not_taken_for_totals() {
    let sandbox = create_project("", &[]);
    sandbox.write("a.csv", "Tag,Sites\nTOTAL,7\nNorlund,2\nSum,9\n").exits(0, "regather run");
    sandbox.write("a.csv", "Tag,Sites\nNorlund,2\nTotal,18\n").exits(0, "regather run");
    assert_eq!(query_values(&sandbox, "export", "/attributes/Sites"), ["2", "18"]);
}
