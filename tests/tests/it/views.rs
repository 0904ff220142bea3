//! Registers whose objects have other keys than their captured rows, and look-ups across registers.

use crate::support::{A, B, Project};

const TRACKED: &str = r#"
    [defaults]
    category = "Tag"
    [register.source]
    register_type = "Tracker"
    file_name = "t*.csv"
    id_column = "Key"
    delete_where = "<< @Tag = 'gone' >>"
    [register.tags]
    register_type = "Primary"
    linked_to = "source"
    id_column = "Tag"
"#;

const NAMING: &str = r#"
    [library.attribute]
    make = {}
    parent = { association = "Tag" }
    [library.naming.tag]
    elements = [{ pattern = '[A-Z]{1,2}' }, { prefix = "-", pattern = '\d{1,3}', pad = 3 }]
"#;

#[test]
fn a_tag_renamed_under_its_tracker_key_vanishes_under_its_old_id() {
    let project = Project::new(&[TRACKED]);
    project.csv("t1.csv", "Key,Tag / 1,P-1 / 2,P-2").run();
    project.csv("t2.csv", "Key,Tag / 1,P-9").run();
    assert_eq!(project.changes(), ["deleted P-1", "added P-9"]);
    assert_eq!(project.origin("P-2", "Key"), "t1.csv:3@1");
}

#[test]
fn removing_one_of_two_rows_of_an_id_uncovers_the_other() {
    let project = Project::new(&[TRACKED]);
    project.csv("t1.csv", "Key,Tag / 1,P-1 / 2,P-1").run();
    assert_eq!(
        (project.objects(), project.noted()),
        (vec!["P-1 Key=2".to_owned()], vec!["duplicate-record t1.csv:3".to_owned()])
    );
    project.csv("t2.csv", "Key,Tag / 2,gone").run();
    assert_eq!(project.objects(), ["P-1 Key=1"]);
}

#[test]
fn an_excluded_row_displaces_no_other_and_a_linked_register_is_rekeyed_without_files() {
    let project = Project::new(&[TRACKED, "exclude_records = '<< @Key = 2 >>'"]);
    project.csv("t.csv", "Key,Tag,Area / 1,P-1,A / 2,P-1,B").run();
    assert_eq!(project.objects(), ["P-1 Key=1 Area=A"]);
    project
        .remove("t.csv")
        .edit(&[&TRACKED.replace("id_column = \"Tag\"", "id_column = \"Area\"")])
        .run();
    assert_eq!(project.objects(), ["A Key=1 Tag=P-1", "B Key=2 Tag=P-1"]);
}

#[test]
fn a_tracker_file_cannot_drop_the_column_that_a_linked_register_is_keyed_by() {
    let project = Project::new(&[&TRACKED.replace("delete_where", "#")]);
    project.csv("t1.csv", "Key,Tag / 1,P-1").csv("t2.csv", "Key,Name / 1,P-1").run();
    assert_eq!(
        (project.objects(), project.noted()),
        (vec!["P-1 Key=1".to_owned()], vec!["missing-column t2.csv".to_owned()])
    );
}

#[test]
fn links_in_a_cycle_are_a_mistake() {
    let linked = |name, to| {
        format!(
            "[register.{name}]\ncategory = 'Tag'\nregister_type = 'Primary'\nid_column = 'T'\nlinked_to = '{to}'"
        )
    };
    assert!(Project::new(&[&linked("a", "b"), &linked("b", "a")]).mistakes().contains("cycle"));
}

#[test]
fn ids_and_references_are_resolved_by_naming_templates() {
    let project = Project::new(&[
        NAMING,
        A,
        "resolve_id = 'try'\nresolve_references = 'yes'",
        B,
        "resolve_id = 'yes'",
    ]);
    project
        .csv("a.csv", "Tag,parent / p 1,va7 / SPARE,nonsense")
        .csv("b.csv", "Tag,make / P.01,x / P-001,y / SPARE,z")
        .run();
    assert_eq!(project.objects(), ["P-001 make=y parent>VA-007", "SPARE"]);
    assert_eq!(
        project.noted(),
        ["unresolved-id b.csv:4", "duplicate-record b.csv:3", "unresolved-id a.csv:3"]
    );
}

#[test]
fn a_new_template_moves_records_to_their_new_objects() {
    let project = Project::new(&[NAMING, A, "resolve_id = 'try'"]);
    project.csv("a.csv", "Tag / p1").run();
    project
        .remove("a.csv")
        .edit(&[&NAMING.replace("pad = 3", "pad = 2"), A, "resolve_id = 'try'"])
        .run();
    assert_eq!(project.changes(), ["deleted P-001", "added P-01"]);
}

#[test]
fn a_lookup_follows_the_other_register_in_values_and_in_ids() {
    let aliases =
        "[register.aliases]\nregister_type = 'Tracker'\nfile_name = 'n*.csv'\nid_column = 'Old'";
    let renamed = "[register.renamed]\ncategory = 'Phy'\nregister_type = 'Primary'\nlinked_to = 'a'\nid_expression = \"<< lookup('aliases', @Tag, 'New') >>\"\nexclude = '<< true >>'\nsuppress_id_warnings = true";
    let project = Project::new(&[
        A,
        "column.Now.value_expression = \"<< lookup('aliases', $[this.id], 'New') >>\"",
        aliases,
        renamed,
    ]);
    project.csv("a.csv", "Tag / P-1 / P-2").csv("n1.csv", "Old,New / p-1,X-1").run();
    assert_eq!(project.objects(), ["X-1", "P-1 Now=X-1", "P-2"]);
    project.csv("n2.csv", "Old,New / P-1,X-9").run();
    assert_eq!(project.changes(), ["deleted X-1", "added X-9", "changed P-1"]);
}

#[test]
fn a_lookup_in_no_register_is_a_mistake() {
    let project = Project::new(&[A, "column.X.value_expression = \"<< lookup('b', 1, 'X') >>\""]);
    assert!(project.mistakes().contains("no register `b`"));
}

#[test]
fn a_resolved_register_can_be_limited_to_the_objects_of_a_class() {
    let project = Project::new(&[
        A,
        "class_column = 'C'",
        B,
        "resolve_id = 'try'\ninclude_records = \"<< $[this.class] = 'pump' >>\"",
    ]);
    project
        .csv("a.csv", "Tag,C / P-1,pump / V-1,valve")
        .csv("b.csv", "Tag,X / P-1,1 / V-1,1")
        .run();
    assert_eq!(project.objects(), ["P-1 (pump) X=1", "V-1 (valve)"]);
}
