//! What a delivery does to the stored records.

use regather::{Code, RowCounts, RunOptions, Severity, Value};

use crate::support::{A, Project};

const FULL: &str = r#"capture_method = "Full""#;

#[test]
fn values_stay_as_delivered_and_objects_come_in_id_order() {
    let project = Project::new(&[A]);
    let summary = project.csv("a.csv", "Tag,Loop,Zone / v-2,0042,NA / P-1, 7 ,").run();
    assert_eq!((summary.run, summary.rows, summary.objects.added), (1, RowCounts::new(2, 0, 0), 2));
    assert_eq!(project.objects(), ["P-1 Loop=7 Zone=", "v-2 Loop=0042 Zone=NA"]);
}

#[test]
fn delta_replaces_the_records_that_it_mentions() {
    let project = Project::new(&[A]);
    project.csv("a1.csv", "Tag,X,Y / P-1,1,1 / P-2,2,2").csv("a2.csv", "Tag,X / P-1,9").run();
    assert_eq!(project.objects(), ["P-1 X=9", "P-2 X=2 Y=2"]);
    assert_eq!(project.noted(), ["dropped-column a2.csv"]);
}

#[test]
fn partial_patches_cells_and_each_keeps_its_origin() {
    let project = Project::new(&[A, r#"capture_method = "Part""#, "column.Y.required = true"]);
    project.csv("a1.csv", "Tag,X,Y,Z / P-1,1,1,1").run();
    project.csv("a2.csv", "W,Tag,Z,X / 5,P-2,5,5 / 2,P-1,,1").run();
    assert_eq!(project.objects(), ["P-1 X=1 Y=1 Z= W=2", "P-2 X=5 Z=5 W=5"]);
    let origins = ["X", "Y", "Z", "W"].map(|attribute| project.origin("P-1", attribute));
    assert_eq!(origins, ["a1.csv:2@1", "a1.csv:2@1", "a2.csv:3@2", "a2.csv:3@2"]);
}

#[test]
fn full_deletes_what_it_leaves_out_but_not_a_rejected_row() {
    let project = Project::new(&[A, FULL, "column.X.required = true"]);
    project.csv("a.csv", "Tag,X / P-1,1 / P-2,1 / P-3,1").run();
    let summary = project.csv("a.csv", "Tag,X / P-1,2 / P-2, ").run();
    assert_eq!(summary.rows, RowCounts::new(1, 0, 1));
    assert_eq!(project.objects(), ["P-1 X=2", "P-2 X=1"]);
    let finding = &project.findings()[0];
    assert_eq!(
        (finding.code, finding.column.as_deref(), finding.id.as_deref()),
        (Code::RequiredField, Some("X"), Some("P-2"))
    );
    assert_eq!(finding.cells, [("Tag".into(), Value::from("P-2")), ("X".into(), Value::from(" "))]);
}

#[test]
fn full_deletes_nothing_when_a_rejected_row_has_no_known_id() {
    let project = Project::new(&[A, FULL, r#"too_many_fields = "Reject""#]);
    project.csv("a.csv", "Tag,X / P-1,1 / P-2,1 / P-3,1").run();
    project.csv("a.csv", "Tag,X / P-1,2 / P,2,1 / P-3,1").run();
    assert_eq!(project.changes(), ["changed P-1"]);
}

#[test]
fn a_mass_delete_needs_permission() {
    let project = Project::new(&[A, FULL, "max_delete_percent = 25"]);
    project.csv("a.csv", "Tag,X / P-1,1 / P-2,1 / P-3,1 / P-4,1").run();
    let summary = project.csv("a.csv", "Tag,X / P-1,2 / P-2,1").run();
    assert_eq!(
        (summary.run, summary.files.rejected, summary.rows),
        (1, 1, RowCounts::new(0, 0, 2))
    );
    assert_eq!(
        (project.noted(), project.objects().len()),
        (vec!["mass-delete a.csv".to_owned()], 4)
    );
    project.run_with(RunOptions::default().allow_deletes(true));
    assert_eq!(project.objects(), ["P-1 X=2", "P-2 X=1"]);
}

#[test]
fn delete_where_is_judged_after_duplicates_and_is_exempt_from_required() {
    let project =
        Project::new(&[A, r#"delete_where = "<< @Do = 'drop' >>""#, "column.X.required = true"]);
    project.csv("a1.csv", "Tag,X,Do / P-1,1, / P-2,1,").run();
    let summary = project.csv("a2.csv", "Tag,X,Do / P-1,,Drop / P-2,,drop / P-2,2,").run();
    assert_eq!(summary.rows, RowCounts::new(3, 0, 0));
    assert_eq!(project.objects(), ["P-2 X=2 Do="]);
}

#[test]
fn a_column_that_a_capture_expression_relied_on_cannot_go_missing() {
    let project = Project::new(&[A, r#"delete_where = "<< @Do = 'drop' >>""#]);
    project.csv("a1.csv", "Tag,X / P-1,1").run();
    assert_eq!(project.noted(), ["unknown-column a1.csv"]);
    project.csv("a2.csv", "Tag,X,Do / P-2,1,").csv("a3.csv", "Tag,X,Action / P-2,1,drop").run();
    assert_eq!(project.noted(), ["missing-column a3.csv"]);
}

#[test]
fn a_row_without_an_id_is_filtered() {
    for (setting, noted) in
        [("", vec!["missing-id a.csv:3"]), ("suppress_id_warnings = true", vec![])]
    {
        let project = Project::new(&[A, setting]);
        assert_eq!(project.csv("a.csv", "Tag,X / P-1,1 /  ,2").run().rows, RowCounts::new(1, 1, 0));
        assert_eq!(project.noted(), noted);
    }
}

#[test]
fn ids_come_from_expressions_and_are_unique_within_a_context() {
    let project = Project::new(&[
        &A.replace("id_column = \"Tag\"", r#"id_expression = "P-<< 10 / @No >>""#),
        r#"id_context = "<< @Site >>""#,
    ]);
    let summary = project.csv("a.csv", "No,Site / 5,South / 5, North / 0,North").run();
    assert_eq!(summary.rows, RowCounts::new(2, 0, 1));
    assert_eq!(project.objects(), ["North|P-2 No=5 Site=North", "South|P-2 No=5 Site=South"]);
    assert_eq!(project.noted(), ["expression-error a.csv:4"]);
}

#[test]
fn ids_ignore_case_and_composition_unless_told_otherwise() {
    let rows = "Tag,X / b,1 / \u{c5}-1,2 / B,3 / a\u{30a}-1\u{a0},4";
    let (loose, exact) = (Project::new(&[A]), Project::new(&["case_sensitive_ids = true", A]));
    loose.csv("a.csv", rows).run();
    exact.csv("a.csv", rows).run();
    assert_eq!(loose.objects(), ["B X=3", "a\u{30a}-1 X=4"]);
    assert_eq!(exact.objects(), ["B X=3", "b X=1", "a\u{30a}-1 X=4", "\u{c5}-1 X=2"]);
}

#[test]
fn each_duplicate_policy_picks_its_cells() {
    for (settings, expected, warnings) in [
        ("", "P-1 X=p Y=n Z= R=9", 2),
        ("duplicate_record = 'First'", "P-1 X=p Y= Z=k R=10", 2),
        ("duplicate_order = '<< @R >>'", "P-1 X=p Y= Z=k R=10", 2),
        ("duplicate_record = 'Merge'", "P-1 X=p Y=n Z=k R=9", 0),
        ("duplicate_record = 'Merge'\nduplicate_attribute = 'Ignore'", "P-1 X=p Y=m Z=k R=10", 0),
        (
            "duplicate_record = 'Merge'\nduplicate_attribute = 'Append'",
            "P-1 X=p;q Y=m;n Z=k R=10;2;9",
            0,
        ),
    ] {
        let project = Project::new(&[A, settings]);
        let summary =
            project.csv("a.csv", "Tag,X,Y,Z,R / P-1,p,,k,10 / P-1,q,m,,2 / P-1,p,n,,9").run();
        assert_eq!(project.objects(), [expected], "{settings}");
        assert_eq!((summary.rows.accepted, project.findings().len()), (3, warnings), "{settings}");
    }
}

#[test]
fn merged_cells_keep_their_own_lines() {
    let project = Project::new(&[A, "duplicate_record = 'Merge'"]);
    project.csv("a.csv", "Tag,X,Y / P-1,1, / P-1,,2").run();
    assert_eq!(
        [project.origin("P-1", "X"), project.origin("P-1", "Y")],
        ["a.csv:2@1", "a.csv:3@1"]
    );
}

#[test]
fn the_limit_on_scattered_duplicates_takes_the_gateways_spelling() {
    let project = Project::new(&[A, "duplicate_record = 'Reject'", "DulicateNonSequentialMax = 1"]);
    project.csv("a.csv", "Tag,X / E,1 / F,1 / E,2");
    project.run();
    assert!(project.noted().iter().any(|noted| noted == "too-many-duplicates a.csv"));
}

#[test]
fn reject_refuses_every_row_of_an_id_and_its_limits_the_file() {
    let limits = "duplicate_sequential_max = 2\nduplicate_non_sequential_max = 1";
    let project = Project::new(&[A, "duplicate_record = 'Reject'", limits]);
    project
        .csv("a1.csv", "Tag,X / A,1 / A,1 / B,1")
        .csv("a2.csv", "Tag,X / C,1 / C,2 / C,3 / D,1")
        .csv("a3.csv", "Tag,X / E,1 / F,1 / E,2");
    let summary = project.run();
    assert_eq!((summary.rows, summary.files.rejected), (RowCounts::new(1, 0, 9), 2));
    assert_eq!(project.objects(), ["B X=1"]);
    assert!(project.findings().iter().all(|finding| finding.severity == Severity::Error));
    let of_files: Vec<_> =
        project.noted().into_iter().filter(|noted| noted.starts_with("too-many")).collect();
    assert_eq!(of_files, ["too-many-duplicates a2.csv", "too-many-duplicates a3.csv"]);
}

#[test]
fn rules_reject_files_and_rows_in_their_own_words() {
    let project = Project::new(&[
        A,
        r#"capture_reject_file_rule = "<< if not inList('X', getAttributeFields) then 'send X too' >>""#,
        r#"capture_reject_record_rule = "<< if @X > 5 then @X & ' is too much' >>""#,
        "column.Y = { required = true, max_required_field_errors = 2 }",
    ]);
    project
        .csv("a1.csv", "Tag,Y / A,1")
        .csv("a2.csv", "Tag,X,Y / B,6,1 / C,1,1 / D,1,")
        .csv("a3.csv", "Tag,X,Y / E,1, / F,1,1 / G,1,")
        .run();
    assert_eq!(project.objects(), ["C X=1 Y=1"]);
    let expected = [
        "file-rule a1.csv",
        "record-rule a2.csv:2",
        "required-field a2.csv:4",
        "required-field a3.csv:2",
        "required-field a3.csv:4",
        "too-many-errors a3.csv",
    ];
    assert_eq!(project.noted(), expected);
    assert_eq!(
        project.findings()[..2].iter().map(|it| it.message.as_str()).collect::<Vec<_>>(),
        ["send X too", "6 is too much"]
    );
}

#[test]
fn attributes_and_associations_have_a_record_a_row() {
    let project = Project::new(&[
        A,
        r#"
        [register.values]
        register_type = "Attributes"
        file_name = "v*.csv"
        capture_method = "Full"
        id_column = "Tag"
        attribute_name_column = "Name"
        attribute_value_column = "Value"
        attribute_units_column = "Unit"
        [register.links]
        register_type = "Associations"
        file_name = "l*.csv"
        id_column = "Tag"
        association_type_column = "Type"
        association_target_column = "To"
        duplicate_record = "Reject"
        delete_where = "<< @Do = 'x' >>"
        "#,
    ]);
    project.csv("a.csv", "Tag / P-1").csv(
        "v.csv",
        "Tag,Name,Value,Unit / P-1,Mass,1,kg / P-1,Colour,red, / P-1,Mass,2,lb / P-1,,3,",
    );
    project
        .csv(
            "l1.csv",
            "Tag,Type,To,Do / P-1,feeds,V-2, / P-1,feeds,v-1, / P-1,feeds,V-2, / P-1,in,S,",
        )
        .run();
    assert_eq!(project.objects(), ["P-1 Colour=red Mass=2[lb] feeds>v-1;V-2 in>S"]);
    assert_eq!(project.noted(), ["missing-id v.csv:5", "duplicate-record v.csv:4"]);
    project
        .csv("v.csv", "Tag,Name,Value,Unit / P-1,Mass,2,lb")
        .csv("l2.csv", "Tag,Type,To,Do / P-1,FEEDS,V-1,x")
        .run();
    assert_eq!(project.objects(), ["P-1 Mass=2[lb] feeds>V-2 in>S"]);
    assert_eq!(project.origin("P-1", "Mass"), "v.csv:4@1");
}

#[test]
fn the_same_rows_saved_another_way_change_nothing_and_keep_their_origin() {
    let project = Project::new(&[A, FULL]);
    project.csv("a.csv", "Tag,X,Y / P-1,1,a b / P-2,2,").run();
    for same in [
        "Tag;X;Y / P-2;2; / P-1;1;a b",
        "\"Tag\",\"X\",\"Y\" / \"P-1\",\"1\",\"a b\" / P-2,2,\"\"",
        "Y,Tag,X / ,P-2,2 / a b,P-1,1",
    ] {
        assert_eq!(project.csv("a.csv", same).run().objects, Default::default(), "{same}");
        assert_eq!(project.origin("P-1", "Y"), "a.csv:2@1");
    }
}

#[test]
fn records_with_keys_of_their_own_are_captured_and_a_missing_id_column_is_one_finding() {
    let project = Project::new(&[&A.replace("a*.csv", "a*.json")]);
    project
        .write("a1.json", r#"[{"Tag": "P-1", "Docs": ["b", "a"]}, {"Late": "x", "Tag": "P-2"}]"#);
    project.write("a2.json", r#"[{"Tog": "P-3"}, {"Tog": "P-4"}]"#).run();
    assert_eq!(project.objects(), ["P-1 Docs=b;a", "P-2 Late=x"]);
    assert_eq!(project.noted(), ["missing-column a2.json"]);
    assert!(project.findings()[0].message.contains("did you mean `Tog`"));
}

#[test]
fn settings_that_do_not_fit_together_are_all_reported() {
    let project = Project::new(&[
        A,
        "id_expression = 'x'\ncapture_method = 'Full'\nsample_every = 2\nattribute_name_column = 'N'",
        "[register.v]\nregister_type = 'Attributes'\nlinked_to = 'b'",
    ]);
    let mistakes = project.mistakes();
    for expected in [
        "not both",
        "`sample_every` leaves out",
        "only for Attributes",
        "needs `attribute_value_column`",
        "needs `id_column` or",
        "no register `b`",
    ] {
        assert!(mistakes.contains(expected), "{expected} in {mistakes}");
    }
}

#[test]
fn a_rejected_repeat_lets_no_lesser_row_replace_the_stored_record() {
    for (policy, expected) in
        [("Last", vec!["P-1 X=new", "P-2 X=old"]), ("Reject", vec!["P-1 X=new"])]
    {
        let project =
            Project::new(&[A, &format!("duplicate_record = '{policy}'\ncolumn.X.required = true")]);
        project
            .csv("a1.csv", "Tag,X / P-1,new")
            .csv("a2.csv", "Tag,X / P-1,old / P-1, / P-2,old / P-2,")
            .run();
        assert_eq!(project.objects(), expected);
    }
}

#[test]
fn a_merged_value_never_takes_the_unit_of_another_row() {
    for (cells, expected) in [
        ("Replace", ["P-1 P=10[bar]", "P-2 P=20[psi]", "P-3 P=10[bar]"]),
        ("Ignore", ["P-1 P=10[bar]", "P-2 P=10[bar]", "P-3 P=10[bar]"]),
        ("Append", ["P-1 P=10[bar]", "P-2", "P-3 P=10[bar]"]),
    ] {
        let project = Project::new(&[
            A,
            &format!(
                "duplicate_record = 'Merge'\nduplicate_attribute = '{cells}'\ncolumn.P.uom_column = 'U'"
            ),
        ]);
        project
            .csv(
                "a.csv",
                "Tag,P,U / P-1,10,bar / P-1,,psi / P-2,10,bar / P-2,20,psi / P-3,,psi / P-3,10,bar",
            )
            .run();
        assert_eq!(project.objects(), expected, "{cells}");
    }
}

#[test]
fn an_id_expression_needs_all_its_columns_unless_it_chooses_among_them() {
    for (expression, objects) in [("<< @Area >>-<< @No >>", 0), ("<< @No ?? @Num >>", 2)] {
        let project = Project::new(&[
            &A.replace("id_column = \"Tag\"", &format!("id_expression = '{expression}'"))
        ]);
        project.csv("a.csv", "Area,Num / A,1 / A,2").run();
        assert_eq!(project.objects().len(), objects);
    }
}

#[test]
fn very_wide_and_very_long_rows_are_stored_and_compared_like_any() {
    let (id, text) = ("P".repeat(300), "x".repeat(70_000));
    let columns: String = (0..300).map(|at| format!("C{at},")).collect();
    let file = |first: &str| {
        let blanks = ",".repeat(299);
        format!("{columns}Tag / {first},{blanks}{id} / \"a,b\",{blanks}P-2")
    };
    let project = Project::new(&[A, FULL, "ignore_empty = true"]);
    project.csv("a.csv", &file(&text)).run();
    assert_eq!(project.objects(), ["P-2 C0=a,b".to_owned(), format!("{id} C0={text}")]);
    project.csv("a.csv", &file("short")).run();
    assert_eq!(project.changes(), [format!("changed {id}")]);
    assert_eq!(
        [project.origin(&id, "C0"), project.origin("P-2", "C0")],
        ["a.csv:2@2", "a.csv:3@1"]
    );
}
