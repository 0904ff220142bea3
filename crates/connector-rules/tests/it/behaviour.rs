use regather_connector_rules::{Definition, Description, Field, Kind, Rule, Setup};
use regather_record::{Code, Mistakes};

use crate::support::{Office, fields};

fn column(name: &str, rule: Rule) -> Field {
    Field::column(name).with(rule)
}

#[test]
fn cells_are_trimmed_and_an_empty_one_is_null() {
    let fields = [Field::column("a"), column("b", Rule::set_value_if_null("none"))];
    assert_eq!(Office::new().run(&fields, "A,B\n x y\u{a0},  \nz").text, "a,b\nx y,none\nz,none");
}

#[test]
fn kinds_come_before_positions() {
    let fields = [
        Field::generated("both").with(Rule::concatenate(["?1?", "+", "?2?"])),
        column("a", Rule::skip_record_if_null_or_equals(["x"])).with(Rule::set_value_if_null("y")),
        column("b", Rule::convert_to_date("d.M.yyyy")),
    ];
    assert_eq!(
        Office::new().run(&fields, "a,b\n,1.2.2020").text,
        "both,a,b\ny+2020-02-01,y,2020-02-01"
    );
}

#[test]
fn an_export_skips_then_combines_then_converts() {
    let fields = [
        column("day", Rule::convert_to_date("d MMM yyyy")),
        Field::generated("raw").with(Rule::concatenate(["?day?"])),
        column("dept", Rule::lookup_value("name")).with(Rule::skip_record_if_not_equals(["D1"])),
        column("on", Rule::convert_enumeration_list_value()).enum_list("0;No;1;Yes"),
    ];
    let input = "day,dept,on\n2020-02-01,D1,1\n2020-02-01 10:00:00,D1,\nsoon,D9,7";
    let done = Office::exporting().run(&fields, input);
    let rows = "1 Feb 2020,2020-02-01,Operations,Yes\n1 Feb 2020,2020-02-01 10:00:00,Operations,";
    assert_eq!((done.text, done.filtered), (format!("day,raw,dept,on\n{rows}"), 1));
}

#[test]
fn a_failure_names_its_line_and_column_unless_the_row_is_skipped() {
    let fields = [
        column("Hired", Rule::convert_to_date("dd/MM/yyyy")).destination("hired"),
        column("State", Rule::skip_record_if_null_or_equals(["void"])),
    ];
    let done = Office::new().run(&fields, "Hired,State\nsoon,void\nsoon,live");
    let [finding] = &done.findings[..] else { panic!("{:?}", done.findings) };
    assert_eq!((finding.code, finding.line), (Code::RuleFailed, Some(3)));
    assert_eq!(
        (finding.column.as_deref(), finding.cells.len(), done.filtered),
        (Some("Hired"), 2, 1)
    );
}

#[test]
fn null_passes_through_conversions_and_look_ups() {
    let units = Rule::convert_units("b", [("ft", 0.3048)]);
    for rule in [
        Rule::convert_to_date("yyyy-MM-dd"),
        Rule::convert_enumeration_list_value(),
        Rule::convert_enumerated_param_value([("a", "b")], false),
        Rule::convert_number_to_text("0.0"),
        Rule::convert_text_to_number("#,##0"),
        Rule::lookup_value("name"),
        Rule::validate_skip(),
        Rule::validate_skip_record(),
        Rule::validate_add([]),
        Rule::split_delimited("-", ["b"]),
        Rule::add(),
        units,
    ] {
        for mut office in [Office::new(), Office::exporting()] {
            let fields = [column("dept", rule.clone()).enum_list("0;No"), Field::column("b")];
            let done = office.run(&fields, "dept,b\n,x");
            assert_eq!((done.text.as_str(), done.findings), ("dept,b\n,x", vec![]), "{rule:?}");
        }
    }
}

#[test]
fn a_look_up_takes_every_part_of_a_key_and_gives_it_back() {
    let fields = [column("fl", Rule::lookup_value("name"))];
    let done = Office::new().run(&fields, "fl\nLobby\nOpen");
    assert_eq!(done.text, "fl,bl\n01,HQ");
    assert!(done.findings[0].message.contains("2 rows of `floor`"), "{:?}", done.findings);

    let fields = [column("bl", Rule::expression("<< @bl.lower >>")), fields[0].clone()];
    assert_eq!(
        Office::exporting().run(&fields, "bl,fl\nHQ,01\nLAB,01").text,
        "bl,fl\nhq,Lobby\nlab,Open"
    );
}

#[test]
fn values_are_compared_as_their_columns_compare_them() {
    let fields = [column("a", Rule::validate_skip()), column("b", Rule::lookup_value("name"))];
    let fields = fields.map(|field| field.validating_table("grade"));
    assert_eq!(Office::new().run(&fields, "a,b\n007,SENIOR\n8,").text, "a,b\n007,7\n,");
    let exact = [column("dept", Rule::validate_skip())];
    assert_eq!(Office::new().run(&exact, "dept\nd1").findings[0].code, Code::NotInTable);
}

#[test]
fn look_ups_see_the_side_effects_of_earlier_rows_only() {
    let fields = [
        column("dept", Rule::populate_table([("name", "title")])),
        Field::column("title").transfer(false),
        column("boss", Rule::lookup_value("name")).validating_table("dept"),
    ];
    let mut office = Office::new();
    let done = office
        .run(&fields, "dept,title,boss\nD3,Stores,Stores\nD2,Plans,\nD4,Yard,Plans\nD5,X,Design");
    assert_eq!(done.text, "dept,boss\nD2,\nD4,D2");
    assert_eq!(office.table("dept"), "D1,Operations\nD2,Plans\nD4,Yard");
}

#[test]
fn a_composite_side_effect_takes_its_other_parts_from_their_fields() {
    let mut office = Office::new();
    office.run(
        &[Field::column("bl"), column("fl", Rule::validate_add([]))],
        "bl,fl\nLAB,02\n,03\nHQ,01",
    );
    assert_eq!(office.table("floor"), "HQ,01,Lobby\nHQ,02,Open\nLAB,01,Open\nLAB,02,");
}

#[test]
fn an_identity_may_be_made_by_a_later_field() {
    let fields = [
        column("cost", Rule::skip_if_not_unique("0")),
        Field::generated("key").with(Rule::expression("<< @a & @b >>")).with(Rule::identity()),
    ];
    let done = Office::new().run(&fields, "a,b,cost\nx,1,5\nx,1,5\nx,2,5");
    assert_eq!(done.text, "cost,key\n5,x1\n0,x1\n5,x2");
}

#[test]
fn an_expression_sees_fields_by_either_name_and_other_columns() {
    let fields = [
        column("Dept Name", Rule::lookup_value("name")).destination("dept"),
        Field::generated("x")
            .with(Rule::expression("<<@dept>> <<@[dept name]>> <<@x>> <<$[this.index]>>")),
    ];
    assert_eq!(Office::new().run(&fields, "Dept Name,x\nDesign, y ").text, "dept,x\nD2,D2 D2 y 1");
}

#[test]
fn a_table_parameter_may_be_json() {
    let json = r#"{ source = "a", rule = "convert_enumerated-param VALUE", parameter = '{"enumList": {"1": "one"}}' }"#;
    let done = Office::new().run(&fields(&[json]), "a\n1\n2");
    assert_eq!((done.text.as_str(), done.findings.len()), ("a\none", 1));
}

struct Swap;

impl Definition for Swap {
    fn describe(&self) -> Description {
        let (code, parameter, summary) = ("SWAP", "a field", "Swaps two fields.");
        Description { code, kind: Kind::Record, parameter, summary, example: None }
    }

    fn prepare(&self, setup: &mut Setup<'_>) -> Result<(), Mistakes> {
        let (own, other) = (setup.position(), setup.field_named(&setup.text()?)?);
        setup.may_set(other);
        setup.each_row(move |record| {
            let [mine, theirs] = [own, other].map(|field| record.get(field).map(str::to_owned));
            record.set(own, theirs.as_deref());
            record.set(other, mine.as_deref());
            Ok(())
        });
        Ok(())
    }
}

#[test]
fn a_host_adds_a_rule() {
    let mut office = Office::new();
    office.context.catalogue.add(Swap);
    let fields = [column("a", Rule::by_code("swap").parameter("b")), Field::column("b")];
    assert_eq!(office.run(&fields, "a,b\n1,2").text, "a,b\n2,1");
}
