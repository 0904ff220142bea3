//! A value keeps its kind from the file to its attribute, and a doubtful one is withheld.

use crate::support::Project;
use crate::workbook::format_workbook;

const LIBRARY: &str = r#"
    [library]
    attribute.v.type = "number"
    attribute.w.type = "number"
    attribute.n.type = "integer"
    attribute.day.type = "date"
    attribute.make = {}
    attribute.power = { measure = "power", unit = "kW" }
    attribute.size = { measure = "length", type = "number" }
    attribute.load = { measure = "ratio", unit = "%" }
    measure.power = { kW.factor = 1000, MW.factor = 1000000, kVA = {} }
    measure.length = { mm.factor = 1, in.factor = 25.4 }
    measure.ratio = { "%".factor = 0.01, fraction.factor = 1 }
"#;

const A: &str = r#"
    [defaults]
    category = "Tag"
    [register.a]
    register_type = "Primary"
    file_name = "a*"
    id_column = "Tag"
"#;

const B: &str = r#"
    [register.b]
    register_type = "Secondary"
    file_name = "b*"
    id_column = "Tag"
    priority = 1
"#;

const COMMA: &str = "decimal_separator = ','";

#[test]
fn decimal_separator_applies_only_to_text() {
    let project = Project::new(&[LIBRARY, A, COMMA]);
    project
        .write("a1.xls", &format_workbook("Tag;v / A;=1.125 / B;1.125"))
        .write("a2.json", r#"[{"Tag": "C", "v": 1.125}, {"Tag": "D", "v": [1.125, "7,5"]}]"#)
        .run();
    assert_eq!(project.objects(), ["A v=1.125", "B v=1125", "C v=1.125", "D v=1.125;7.5"]);
}

#[test]
fn row_filter_reads_each_column_with_its_decimal_separator() {
    let filter = "row_filter = '<< @v > 5 and @w < 5 >>'\ncolumn.w.decimal_separator = '.'";
    let project = Project::new(&[LIBRARY, A, COMMA, filter]);
    let summary = project.write("a.csv", "Tag;v;w\nA;2,4;1\nB;12,5;1\nC;1.250;1.250\n").run();
    assert_eq!((summary.rows.filtered, summary.rows.rejected), (1, 0));
    assert_eq!(project.objects(), ["B v=12.5 w=1", "C v=1250 w=1.25"]);
}

#[test]
fn duplicate_order_reads_numbers_with_their_decimal_separator() {
    let project = Project::new(&[LIBRARY, A, COMMA, "duplicate_order = '<< @v >>'"]);
    project.write("a.csv", "Tag;v\nA;1,5\nA;1,25\nB;1.250\nB;900\n").run();
    assert_eq!(project.objects(), ["A v=1.5", "B v=1250"]);
}

#[test]
fn expression_results_keep_their_kinds() {
    let project = Project::new(&[
        LIBRARY,
        A,
        COMMA,
        "column.v.value_expression = '<< 9 / 8 >>'",
        "column.w.value_expression = '<< @First ?? @Second >>'",
        "column.size.value_expression = \"<< lookup('sizes', @Tag, 'Size') >>\"",
        "[register.sizes]\nregister_type = 'Tracker'\nfile_name = 'sizes.json'\nid_column = 'Tag'",
    ]);
    project
        .write("a.xls", &format_workbook("Tag;First;Second / A;;=1.125 / B;2.125;=3"))
        .write("sizes.json", r#"[{"Tag": "A", "Size": 1.125}, {"Tag": "B", "Size": "1.125"}]"#)
        .run();
    assert_eq!(project.objects(), ["A v=1.125 w=1.125 size=1.125", "B v=1.125 w=2125 size=1125"]);
}

#[test]
fn operators_read_thousands_point_under_decimal_comma() {
    let settings =
        "column.v.value_expression = '<< $[attr.value] * 2 >>'\ninclude_records = '<< @v > 1.2 >>'";
    let project = Project::new(&[LIBRARY, A, COMMA, settings]);
    project.write("a.xls", &format_workbook("Tag;v / A;1.125 / B;=1.125 / C;=1.375 / D;4")).run();
    assert_eq!(project.objects(), ["A v=2250", "C v=2.75", "D v=8"]);
}

#[test]
fn expression_that_would_misread_thousands_point_is_reported() {
    for settings in [
        "decimal_separator = ','\ncolumn.v.value_expression = '<< $[attr.value].round(1) >>'",
        "decimal_separator = ','\ndelete_where = '<< @v < 2 >>'",
        "include_records = '<< @v > 2 >>'",
    ] {
        let project = Project::new(&[LIBRARY, A, settings]);
        project.csv("a.csv", "Tag;v / A;1.250 / B;2,5").run();
        assert!(project.noted().contains(&"invalid-value a.csv:2".to_owned()), "{settings}");
        assert!(project.objects().iter().all(|object| !object.starts_with("A v=")), "{settings}");
    }
}

#[test]
fn text_built_from_numbers_keeps_decimal_point() {
    let project = Project::new(&[
        LIBRARY,
        A,
        COMMA,
        r#"property_value = '''<< $[attr.value].replace(/^([\d.,]+) *(.*)$/, '$1') >>'''"#,
        r#"property_uom = '''<< $[attr.value].replaceOrBlank(/^([\d.,]+) *(.*)$/, '$2') >>'''"#,
        "column.v.value_expression = \"<< @v.replace('-', '') >>\"",
        "column.power.value_expression = '<< @P >> MW'",
    ]);
    project.write("a.xls", &format_workbook("Tag;v;P / A;=-1.125;=1.125")).run();
    assert_eq!(project.objects(), ["A v=1.125 power=1125[kW]"]);
}

#[test]
fn number_computed_from_percentage_is_percentage() {
    for expression in
        ["@Load.round(2)", "@Load * 1", "(@Load * 100).round", "lookup('a', @Tag, 'Load').round(2)"]
    {
        let column =
            format!("column.v = {{ uom = '%', value_expression = \"<< {expression} >>\" }}");
        let project = Project::new(&[LIBRARY, A, &column]);
        project.write("a.xls", &format_workbook("Tag;Load / A;%0.85")).run();
        assert_eq!(project.objects(), ["A v=85[%] load=85[%]"], "{expression}");
    }
}

#[test]
fn error_text_and_invisible_text_lose_to_filled_value() {
    let project = Project::new(&[A, B]);
    project
        .csv("a.csv", "Tag,Make / P-1,Halvern / P-2,Halvern / P-3,Halvern / #N/A,Halvern")
        .csv("b.csv", "Tag,Make,Note / P-1,#N/A,#REF! / P-2,\u{200b},x / P-3,#7,x")
        .run();
    assert_eq!(
        project.objects(),
        ["P-1 Make=Halvern Note=#REF!", "P-2 Make=Halvern Note=x", "P-3 Make=#7 Note=x"]
    );
}

#[test]
fn property_pattern_does_not_cut_number_cell() {
    let project = Project::new(&[
        LIBRARY,
        A,
        COMMA,
        r#"property_value = '''<< $[attr.value].replace(/^([\d,]+) *(.*)$/, '$1') >>'''"#,
        r#"property_uom = '''<< $[attr.value].replaceOrBlank(/^([\d,]+) *(.*)$/, '$2') >>'''"#,
        "column.power.uom = 'kW'",
    ]);
    project.write("a.xls", &format_workbook("Tag;power / A;=1.125 / B;1,5 MW")).run();
    assert_eq!(project.objects(), ["A power=1.125[kW]", "B power=1500[kW]"]);
}

#[test]
fn date_format_applies_only_to_text() {
    let project = Project::new(&[LIBRARY, A, "date_format = 'yyyy-dd-MM'"]);
    project.write("a.xls", &format_workbook("Tag;day / A;@2024-03-04 / B;2024-03-04")).run();
    assert_eq!(project.objects(), ["A day=2024-03-04", "B day=2024-04-03"]);
}

#[test]
fn merged_values_keep_their_kinds() {
    let merge = "duplicate_record = 'Merge'\nduplicate_attribute = 'Append'";
    let project = Project::new(&[LIBRARY, A, COMMA, merge]);
    project
        .write("a.xls", &format_workbook("Tag;v;w / A;=1.125;#N/A / A;2.125;=3.125 / A;#N/A;"))
        .run();
    assert_eq!(project.objects(), ["A v=1.125;2125 w=3.125"]);
}

#[test]
fn error_cell_offers_nothing() {
    let project = Project::new(&[LIBRARY, A, B, "column.v.value_expression = '<< @X >>1'"]);
    project
        .csv("a.csv", "Tag,make,v / P-1,Halvern,5 / P-2,Halvern,5")
        .write("b.xls", &format_workbook("Tag;make;X / P-1;#N/A;#REF! / P-2;Norlund;=2"))
        .run();
    assert_eq!(project.objects(), ["P-1 v=5 make=Halvern", "P-2 v=21 make=Norlund"]);
}

#[test]
fn error_cell_does_not_patch_value() {
    let project = Project::new(&[A, "capture_method = 'Partial'"]);
    project.csv("a1.csv", "Tag,Make,Area / P-1,Halvern,A1").run();
    project.write("a2.xls", &format_workbook("Tag;Make;Area / P-1;#N/A;A2")).run();
    assert_eq!(project.objects(), ["P-1 Make=Halvern Area=A2"]);
}

#[test]
fn error_cell_neither_satisfies_required_nor_deletes() {
    let rules = "column.Area.required = true\ndelete_where = \"<< @Status <> 'Active' >>\"";
    let project = Project::new(&[A, rules]);
    project.csv("a1.csv", "Tag,Area,Status / P-1,A1,Active / P-2,A1,Active").run();
    project.write("a2.xls", &format_workbook("Tag;Area;Status / P-1;#N/A;Active / P-2;A2;#N/A"));
    assert_eq!(project.run().rows.rejected, 2);
    assert_eq!(project.objects(), ["P-1 Area=A1 Status=Active", "P-2 Area=A1 Status=Active"]);
}

#[test]
fn percentage_cell_is_scaled_under_percent_unit() {
    let project = Project::new(&[LIBRARY, A, "column.v.uom = '%'"]);
    project
        .write("a.xls", &format_workbook("Tag;v;w;load / A;%0.85;%0.85;%0.07 / B;=85;=85;"))
        .run();
    assert_eq!(project.objects(), ["A v=85[%] w=0.85 load=7[%]", "B v=85[%] w=85 load="]);

    let without_library = Project::new(&[A, "column.Load.uom = '%'"]);
    without_library.write("a.xls", &format_workbook("Tag;Load / A;%0.855")).run();
    assert_eq!(without_library.objects(), ["A Load=85.5[%]"]);
}

#[test]
fn parses_trailing_minus_and_fractions() {
    let project = Project::new(&[LIBRARY, A, "ignore_empty = true\ncolumn.size.uom = 'in'"]);
    let rows = "Tag,v,size / A,50.25-,1/2 / B,1 1/2,1-1/2 / C,2½, / D,1/2,10-20 / E,(12.5),";
    project.csv("a.csv", rows).run();
    let expected = ["A v=-50.25 size=0.5[in]", "B v=1.5 size=1.5[in]", "C v=2.5", "D", "E"];
    assert_eq!(project.objects(), expected);
}

#[test]
fn withholds_point_that_may_separate_thousands() {
    let project = Project::new(&[LIBRARY, A, "ignore_empty = true"]);
    project.csv("a.csv", "Tag;v;w;n / A;1.250;1.250;3.000 / B;;2,4;4.0 / C;;1.25;").run();
    assert_eq!(project.objects(), ["A v=1.25", "B n=4", "C w=1.25"]);

    project.edit(&[LIBRARY, A, "ignore_empty = true", COMMA]).run();
    assert_eq!(project.objects()[0], "A v=1250 w=1250 n=3000");
}

#[test]
fn decimal_commas_follow_the_latest_issue() {
    let project = Project::new(&[LIBRARY, A]);
    for (other_value, expected) in [("2.4", "A v=1.25"), ("2,4", "A"), ("2.4", "A v=1.25")] {
        project.csv("a.csv", &format!("Tag;v / A;1.250 / B;{other_value}")).run();
        assert_eq!(project.objects()[0], expected);
    }
}

#[test]
fn only_first_thousand_rows_show_decimal_commas() {
    for (comma_row, expected) in [(1_000, "A"), (1_001, "A v=1.25")] {
        let project = Project::new(&[LIBRARY, A]);
        let padding = "x".repeat(1_500);
        let rows: String = (2..comma_row).map(|row| format!(" / B{row};1;{padding}")).collect();
        project.csv("a.csv", &format!("Tag;v;Other / A;1.250;{rows} / C;2,4;")).run();
        assert_eq!(project.objects()[0], expected);
    }
}

#[test]
fn fixed_unit_withholds_what_it_cannot_convert() {
    let project = Project::new(&[LIBRARY, A, "column.power.uom_column = 'Unit'"]);
    project.csv("a.csv", "Tag,power,Unit / A,250,mW / B,16, / C,3,hp / D,3,kVA / E,3,KW").run();
    assert_eq!(project.objects(), ["A", "B", "C", "D", "E power=3[kW]"]);
    let expected = [
        "unknown-unit a.csv:2",
        "missing-unit a.csv:3",
        "unknown-unit a.csv:4",
        "unknown-unit a.csv:5",
    ];
    assert_eq!(project.noted(), expected);
}

#[test]
fn blank_loses_to_filled_value_unless_ignore_empty_is_false() {
    for (setting, expected) in [
        ("", "P-1 Make=Halvern Note="),
        ("ignore_empty = false", "P-1 Make= Note="),
        ("ignore_empty = true", "P-1 Make=Halvern"),
    ] {
        let project = Project::new(&[A, B, setting]);
        project.csv("a.csv", "Tag,Make / P-1,Halvern").csv("b.csv", "Tag,Make,Note / P-1,,").run();
        assert_eq!(project.objects(), [expected]);
    }
}

#[test]
fn blank_of_equal_priority_is_no_tie() {
    let project = Project::new(&[A, "priority = 1", B]);
    project.csv("a.csv", "Tag,Make / P-1,").csv("b.csv", "Tag,Make / P-1,Norlund").run();
    assert_eq!(project.objects(), ["P-1 Make=Norlund"]);
    assert!(project.noted().is_empty());
}

#[test]
fn unused_variable_forces_no_capture() {
    let register = A.replace("id_column = \"Tag\"", "id_expression = '<< @[Tag Number] >>'");
    let project = Project::new(&["variables.number = '1'", &register]);
    project.csv("a.csv", "Tag Number / P-1").run();
    project.remove("a.csv").edit(&["variables.number = '2'", &register]);
    assert_eq!(project.run().run, 1);
}
