//! From captured cells to the values that a register offers.

use crate::support::{A, Project};

const LIBRARY: &str = r#"
    [library.class.equipment]
    [library.class.pump]
    name = "Centrifugal pump"
    nomenclature.epc = "CP"
    [library.attribute.service]
    [library.attribute.pressure]
    measure = "pressure"
    nomenclature.epc = "Design P"
    [library.attribute.rated]
    measure = "pressure"
    type = "number"
    unit = "bar"
    [library.attribute.since]
    type = "date"
    [library.attribute.shown-on]
    association = "Doc"
    [library.attribute.parent]
    association = "Tag"
    [library.measure.pressure]
    bar = { factor = 100000, aliases = ["bars"] }
    kPa = { factor = 1000 }
"#;

/// The objects and findings of one file under some settings.
fn interpreted(parts: &[&str], lines: &str) -> (Vec<String>, Vec<String>) {
    let project = Project::new(parts);
    project.csv("a.csv", lines).run();
    (project.objects(), project.noted())
}

#[test]
fn white_space_rules_apply_to_values_and_to_fields() {
    for (rule, expected) in [("Trim", "a  b c"), ("Normalise", "a b c"), ("Keep", " a  b\u{a0}c\t")]
    {
        let settings = format!("white_space = '{rule}'\ncolumn.Y.value_expression = '<< @X >>'");
        let (objects, _) = interpreted(&[A, &settings], "Tag,X / P-1,\" a  b\u{a0}c\t\"");
        assert_eq!(objects, [format!("P-1 X={expected} Y={expected}")]);
    }
}

#[test]
fn every_kind_of_white_space_is_noticed_wherever_it_lies() {
    let spaces = (char::MIN..'\u{4000}').filter(|it| it.is_whitespace());
    let rows: Vec<_> =
        spaces.flat_map(|space| (1..40).map(move |at| ("x".repeat(at), space))).collect();
    let lines = rows
        .iter()
        .enumerate()
        .map(|(n, (word, space))| format!("{n:04},\"{word}{space}{space}y\",\"{word}{space}\"\n"));
    let project = Project::new(&[A, "white_space = 'Normalise'"]);
    project.write("a.csv", &format!("Tag,X,Y\n{}", lines.collect::<String>())).run();
    let expected =
        rows.iter().enumerate().map(|(n, (word, _))| format!("{n:04} X={word} y Y={word}"));
    assert_eq!(project.objects(), expected.collect::<Vec<_>>());
}

#[test]
fn ignored_and_excluded_values_are_absent_and_columns_can_differ() {
    let settings = r#"
        ignore_value = "<< $[attr.value] in ['tbd'] >>"
        ignore_empty = "on"
        exclude = "<< $[attr.name] starts 'old' >>"
        column.Y = { ignore_empty = false, ignore_value = "<< $[attr.value] = @X >>" }
    "#;
    let (objects, _) =
        interpreted(&[A, settings], "Tag,X,Y,Old X / P-1,TBD,,1 / P-2,,tbd,1 / P-3,7,7,1");
    assert_eq!(objects, ["P-1 Y=", "P-2 Y=tbd", "P-3 X=7"]);
}

#[test]
fn records_are_included_and_excluded_by_conditions() {
    let settings = "class_column = 'C'\ninclude_records = '<< @X > 1 >>'\nexclude_records = \"<< $[this.class] = 'spare' >>\"";
    let (objects, noted) = interpreted(
        &[A, settings],
        "Tag,X,C / P-1,1,duty / P-2,2,duty / P-3,3,Spare / P-4,many,duty",
    );
    assert_eq!(
        (objects, noted),
        (vec!["P-2 (duty) X=2".to_owned()], vec!["expression-error a.csv:5".to_owned()])
    );
}

#[test]
fn classes_are_found_by_nomenclature_id_or_name_else_the_default() {
    let settings =
        "nomenclature = 'epc'\nclass_column = 'C'\nclass_default = 'equipment'\nname_column = 'N'";
    let (objects, noted) = interpreted(
        &[LIBRARY, A, settings],
        "Tag,C,N / 1,cp,Feed / 2,PUMP, / 3,centrifugal pump, / 4,, / 5,Widget,",
    );
    assert_eq!(
        objects,
        ["1 (pump) \"Feed\"", "2 (pump)", "3 (pump)", "4 (equipment)", "5 (equipment)"]
    );
    assert_eq!(noted, ["unknown-class a.csv:6"]);
}

#[test]
fn expressions_see_the_record_and_its_source() {
    let settings = r#"
        input_identifier = "EPC"
        class_expression = "<< $[this.id].left(1) >>"
        name_expression = "<< $[this.class] >>/<< $[this.index] >>"
        column.From.value_expression = "<< $[source.id] >>:<< $[source.file] >>:<< $[attr.name] >>"
        column.Parts.value_expression = "<< $[attr.value].split('+') >>"
        column.Nothing.value_expression = "<< null >>"
    "#;
    let (objects, _) = interpreted(&[A, settings], "Tag,Parts / V-1,a+b / P-1,c");
    assert_eq!(
        objects,
        [
            "P-1 (P) \"P/2\" Parts=c From=EPC:a.csv:From",
            "V-1 (V) \"V/1\" Parts=a;b From=EPC:a.csv:From"
        ]
    );
}

#[test]
fn now_is_the_time_of_capture_for_ever() {
    let project = Project::new(&[A, "column.Seen.value_expression = '<< now.timeStamp >>'"]);
    for (file, rows, now) in [
        ("a1.csv", "Tag / P-1", "2026-01-02T03:04:05+01:00[+01:00]"),
        ("a2.csv", "Tag / P-2", "2027-01-01T00:00:00+00:00[UTC]"),
    ] {
        project
            .csv(file, rows)
            .builder()
            .clock(move || now.parse().unwrap())
            .build()
            .unwrap()
            .run()
            .unwrap();
    }
    assert_eq!(project.objects(), ["P-1 Seen=20260102-030405", "P-2 Seen=20270101-000000"]);
}

#[test]
fn columns_map_by_setting_nomenclature_or_name_and_the_rest_are_reported_once() {
    let project =
        Project::new(&[LIBRARY, A, "nomenclature = 'epc'\ncolumn.Duty.attribute = 'service'"]);
    project
        .csv("a1.csv", "Tag,design p,Duty,SERVICE,Colour / P-1,5,,oil,red / P-2,6,gas,oil,red")
        .run();
    assert_eq!(project.objects(), ["P-1 service=oil pressure=5", "P-2 service=gas pressure=6"]);
    assert_eq!(project.noted(), ["unmapped-column a1.csv", "duplicate-attribute a1.csv:3"]);
    project.csv("a2.csv", "Tag,design p,Duty,SERVICE,Colour / P-3,5,,,red").run();
    assert_eq!(project.noted(), [""; 0]);
}

#[test]
fn a_property_is_split_and_its_unit_beats_the_columns() {
    let settings = r#"
        property_value = '''<< $[attr.value].replace(/^([\d.]+)\s*(.*)$/, '$1') >>'''
        property_uom = '''<< $[attr.value].replaceOrBlank(/^([\d.]+)\s*(.*)$/, '$2') >>'''
        column.pressure = { uom_column = "U", uom = "bar" }
    "#;
    let (objects, noted) = interpreted(
        &[LIBRARY, A, settings],
        "Tag,pressure,U,service / 1,5 BARS,kPa,2nd / 2,5,kpa, / 3,5,, / 4,5 psi,, / 5,,kPa,",
    );
    assert_eq!(
        objects,
        [
            "1 service=2nd pressure=5[bar]",
            "2 service= pressure=5[kPa]",
            "3 service= pressure=5[bar]",
            "4 service= pressure=5[psi]",
            "5 service= pressure="
        ]
    );
    assert_eq!(noted, ["unknown-unit a.csv:5"]);
}

#[test]
fn typed_values_are_converted_and_an_ambiguous_one_is_withheld() {
    let rows = "Tag;rated;since;U / 1;1.250,5;03/04/2024;k";
    let unit = "column.rated.uom_expression = '<< @U >>Pa'\nexclude = \"<< $[attr.name] = 'U' >>\"";
    let (objects, noted) = interpreted(
        &[LIBRARY, A, unit, "decimal_separator = ','\ncolumn.since.date_format = 'dd/MM/yyyy'"],
        rows,
    );
    assert_eq!((objects, noted), (vec!["1 rated=12.505[bar] since=2024-04-03".to_owned()], vec![]));
    let (objects, noted) =
        interpreted(&[LIBRARY, A, unit], "Tag;rated;since;U / 1;12,5;03/04/2024;k");
    assert_eq!(
        (objects, noted),
        (vec!["1".to_owned()], vec!["invalid-value a.csv:2".to_owned(); 2])
    );
}

#[test]
fn targets_are_split_sorted_and_placed_in_contexts() {
    let rows = "Tag,shown-on,parent / P-1,b; A /a;;X|c,S-1;West|S-2".replace("A /a", "A/a");
    let settings = "association_delimiter = ';/'\nid_context = 'East'";
    let (objects, _) = interpreted(&[LIBRARY, A, settings], &rows);
    assert_eq!(objects, ["East|P-1 shown-on>A;b;X|c parent>East|S-1;West|S-2"]);
    let (objects, _) = interpreted(
        &[LIBRARY, A, settings, "target_context = ''\ncolumn.shown-on.target_context = 'Docs'"],
        &rows,
    );
    assert_eq!(objects, ["East|P-1 shown-on>Docs|A;Docs|b;X|c parent>S-1;West|S-2"]);
}

#[test]
fn names_that_the_library_lacks_are_mistakes() {
    let mistakes = Project::new(&[
        LIBRARY,
        A,
        "class_default = 'pmup'\nresolve_id = 'yes'\ncolumn.X.attribute = 'servise'",
    ])
    .mistakes();
    for expected in ["did you mean `pump`", "did you mean `service`", "no naming template"] {
        assert!(mistakes.contains(expected), "{expected} in {mistakes}");
    }
}

#[test]
fn an_expression_that_reshapes_a_missing_column_offers_nothing() {
    let settings = "column.X.value_expression = '<< $[attr.value] >> mm'\ncolumn.Y.value_expression = '<< $[attr.value] ?? 0 >>'";
    assert_eq!(
        interpreted(&[A, settings], "Tag / P-1"),
        (vec!["P-1 Y=0".to_owned()], vec!["unknown-column a.csv".to_owned()])
    );
}

#[test]
fn an_attribute_name_starts_from_the_settings_of_the_value_column() {
    let values = "[register.v]\nregister_type = 'Attributes'\nfile_name = 'v.csv'\nid_column = 'Tag'\nattribute_name_column = 'N'\nattribute_value_column = 'V'";
    let project = Project::new(&[
        LIBRARY,
        A,
        values,
        "column.V.decimal_separator = ','\ncolumn.rated.uom = 'bar'",
    ]);
    project.csv("a.csv", "Tag / P-1").csv("v.csv", "Tag;N;V / P-1;rated;2,5").run();
    assert_eq!(project.objects(), ["P-1 rated=2.5[bar]"]);
}

#[test]
fn a_misspelt_nomenclature_and_an_output_over_settings_are_mistakes() {
    let mistakes = Project::new(&[
        LIBRARY,
        A,
        "nomenclature = 'ecp'\n[publish.all]\npath = 'regather.toml'\nformat = 'csv'",
    ])
    .mistakes();
    assert!(
        mistakes.contains("did you mean `epc`") && mistakes.contains("name for settings"),
        "{mistakes}"
    );
}
