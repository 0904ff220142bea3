//! Which rows are one record, and which of them counts.

use regather::Category;

use crate::support::{A, B, Project};
use crate::workbook::format_workbook;

const NAMING: &str = r#"
    [library]
    attribute.w = {}
    attribute.x = {}
    attribute.parent.association = "Tag"
    naming.tag.elements = [{ pattern = '[A-Z]+' }, { prefix = "-", pattern = '\d{1,4}', pad = 4 }]
"#;

fn replace_id_column(id_expression: &str) -> String {
    A.replace("id_column = \"Tag\"", &format!("id_expression = '{id_expression}'"))
}

#[test]
fn lookalike_characters_make_no_second_object() {
    for setting in ["", "case_sensitive_ids = true"] {
        for spelling in
            ["P-1\u{200b}", "\u{200e} P-1", "P-\u{feff}1", "P\u{ad}-1", "P\u{2013}1", "P\u{2212}1"]
        {
            let project = Project::new(&[setting, NAMING, A, B]);
            project
                .csv("a.csv", &format!("Tag,w,parent / {spelling},a, / P-2,a,{spelling}"))
                .csv("b.csv", "Tag,x,parent / P-1,b, / P-2,b,P-1")
                .run();
            assert_eq!(
                project.objects(),
                ["P-1 w=a x=b", "P-2 w=a x=b parent>P-1"],
                "{spelling:?}"
            );
            assert!(project.snapshot().get(Category::Tag, spelling).unwrap().is_some());
        }
    }
}

#[test]
fn rounded_number_is_rejected_and_deletes_nothing() {
    for register in
        [A.to_owned(), replace_id_column("<< @Tag >>"), replace_id_column("<< @No ?? @Tag >>")]
    {
        let project = Project::new(&[&register, "capture_method = 'Full'\nexclude = '<< true >>'"]);
        project.csv("a.csv", "Tag,No / 401234567890, / 12E3, / P-1,").run();
        let summary = project.csv("a.csv", "Tag,No / 4.01235E+11, / 12E3, / P-1,").run();
        assert_eq!(summary.rows.rejected, 1);
        assert_eq!(project.noted(), ["invalid-id a.csv:2"]);
        assert_eq!(project.objects(), ["12E3", "401234567890", "P-1"]);
    }
}

#[test]
fn error_cell_is_no_id_and_deletes_nothing() {
    let register = A.replace("a*.csv", "a.xls");
    let project = Project::new(&[&register, "capture_method = 'Full'"]);
    project.write("a.xls", &format_workbook("Tag;W / P-1;a / P-2;a / P-3;a")).run();
    project.write("a.xls", &format_workbook("Tag;W / P-1;b / #N/A;b / P-3;b")).run();
    assert_eq!(project.objects(), ["P-1 W=b", "P-2 W=a", "P-3 W=b"]);
    assert!(project.noted().contains(&"missing-id a.xls:3".to_owned()));
}

#[test]
fn id_expression_of_empty_fields_gives_no_id() {
    let project =
        Project::new(&[&replace_id_column("<< @Area >>-<< @No >>"), "exclude = '<< true >>'"]);
    project.csv("a.csv", "Area,No,Note / A,1,x / , ,x").run();
    assert_eq!(project.objects(), ["A-1"]);
    assert_eq!(project.noted(), ["missing-id a.csv:3"]);
}

#[test]
fn resolve_id_follows_what_primary_registers_list() {
    let project = Project::new(&[NAMING, A, "capture_method = 'Full'", B, "resolve_id = 'yes'"]);
    project.csv("b.csv", "Tag,w / V-7,b");
    for (listed, expected) in [
        ("V-0007 / V-7", &["V-0007", "V-7 w=b"][..]),
        ("V-0007", &["V-0007 w=b"]),
        ("V-0007 / V-7", &["V-0007", "V-7 w=b"]),
    ] {
        project.csv("a.csv", &format!("Tag / {listed}")).run();
        assert_eq!(project.objects(), expected);
    }
}

#[test]
fn resolve_references_follows_what_primary_registers_list() {
    let project = Project::new(&[NAMING, A, B, "resolve_references = 'yes'"]);
    project.csv("a1.csv", "Tag / P-0001 / V-0007").csv("b.csv", "Tag,parent / P-0001,V-7").run();
    assert_eq!(project.objects()[0], "P-0001 parent>V-0007");
    project.csv("a2.csv", "Tag / V-7").run();
    assert_eq!(project.objects()[0], "P-0001 parent>V-7");
    assert_eq!(project.changes(), ["changed P-0001", "added V-7"]);
    assert_eq!(
        project
            .snapshot()
            .at(1)
            .unwrap()
            .get(Category::Tag, "P-0001")
            .unwrap()
            .unwrap()
            .targets("parent"),
        ["V-0007"]
    );
}

#[test]
fn later_delivery_wins_among_resolved_ids() {
    let project = Project::new(&[NAMING, A, "resolve_id = 'try'"]);
    project.csv("a1.csv", "Tag,w / p1,old").run();
    project.csv("a2.csv", "Tag,w / P-0001,new").run();
    assert_eq!(project.objects(), ["P-0001 w=new"]);
}

#[test]
fn partial_deliveries_patch_across_resolved_ids() {
    let project = Project::new(&[NAMING, A, "resolve_id = 'try'\ncapture_method = 'Partial'"]);
    project.csv("a1.csv", "Tag,w,x / p1,old,kept").run();
    project.csv("a2.csv", "Tag,w / P-0001,new").run();
    assert_eq!(project.objects(), ["P-0001 w=new x=kept"]);
}

#[test]
fn duplicate_order_sorts_revisions_and_dates() {
    let project = Project::new(&[A, "duplicate_order = '<< @Rev >>'\ndate_format = 'dd/MM/yyyy'"]);
    let rows = "Tag,Rev / A,R10 / A,R9 / B,AA / B,Z / C,01/02/2024 / C,31/01/2024";
    project.csv("a.csv", rows).run();
    assert_eq!(project.objects(), ["A Rev=R10", "B Rev=AA", "C Rev=01/02/2024"]);
}

#[test]
fn duplicate_order_rejects_dates_until_their_format_is_set() {
    let order = "duplicate_order = '<< @Issued >>'";
    let project = Project::new(&[A, order]);
    let summary =
        project.csv("a.csv", "Tag,Issued / A,01/02/2024 / A,02/01/2024 / B,03/04/2024").run();
    assert_eq!(summary.rows.rejected, 2);
    assert!(project.findings()[0].message.contains("`date_format`"));
    project.edit(&[A, order, "column.Issued.date_format = 'dd/MM/yyyy'"]).run();
    assert_eq!(project.objects(), ["A Issued=01/02/2024", "B Issued=03/04/2024"]);
}
