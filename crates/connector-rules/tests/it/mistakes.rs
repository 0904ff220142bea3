use regather_connector_rules::Program;

use crate::support::{Office, fields};

#[test]
fn parameters_are_checked_without_any_table() {
    for (field, expected) in [
        (
            r#"rule = "CONCATENAT""#,
            "field.0.rule: unknown rule `CONCATENAT` (did you mean `CONCATENATE`?)",
        ),
        (r#"rule = "CONCATENATE", parameter = "?3?""#, "no field at position 3"),
        (r#"rule = "CONCATENATE", parameter = "?0?-?0?""#, "put a bar between"),
        (r#"rule = "SET VALUE""#, "SET VALUE needs a `parameter`"),
        (r#"rule = "NONE", parameter = "x""#, "NONE takes no parameter"),
        (r#"parameter = "x""#, "`rule` is missing"),
        (r#"rule = "SET CONFIG VALUE", parameter = "sight""#, "no variable `sight`"),
        (r#"rule = "CONVERT TO DATE", parameter = "dd/mm/yyyy""#, "field.0.parameter: "),
        (r#"rule = "CONVERT ENUMERATION LIST VALUE", enum_list = "0;No;1""#, "field.0.enum_list: "),
        (
            r#"rule = "CONVERT ENUMERATION LIST VALUE", enum_list = "0;No;1;No""#,
            "`No` is listed twice",
        ),
        (r#"rule = "CONVERT ENUMERATED PARAM VALUE", parameter = "{""#, "a table or JSON"),
        (
            r#"rule = "CONVERT UNITS", parameter = { unit_field = "a", factors = { m = "x" } }"#,
            "`x` is not",
        ),
        (
            r#"rule = "SPLIT DELIMITED", parameter = { delimiter = "-", into = ["b"] }"#,
            "no field is named `b`",
        ),
        (
            r#"rule = "SPLIT DELIMITED", parameter = { delimeter = "-" }"#,
            "did you mean `delimiter`",
        ),
        (r#"rule = "SKIP IF NOT UNIQUE""#, "needs a field with the rule IDENTITY"),
        (r#"rule = "VALIDATE - SKIP", parameter = "SkipRow""#, "SkipRecord"),
        (
            r#"rules = [{ rule = "NONE" }, { rule = "EXPRESSION", parameter = "<< 1 + >>" }]"#,
            "field.0.rules.1.parameter",
        ),
        (r#"rule = "NONE" }, { source = "b", destination = "A""#, "two fields write `A`"),
    ] {
        let fields = fields(&[&format!(r#"{{ source = "a", {field} }}"#)]);
        let found = Program::check(&fields, &Office::new().context).unwrap_err().to_string();
        assert!(found.contains(expected), "{field}: {found}");
    }
}

#[test]
fn tables_and_their_columns_are_checked_before_any_row() {
    for (field, expected) in [
        (
            r#"source = "note", rule = "VALIDATE - SKIP""#,
            "`note` has no foreign key (set `validating_table`)",
        ),
        (
            r#"source = "a", rule = "VALIDATE - SKIP", validating_table = "depts""#,
            "did you mean `dept`",
        ),
        (r#"source = "dept", rule = "LOOKUP VALUE", parameter = "nme""#, "did you mean `name`"),
        (r#"source = "fl", rule = "VALIDATE - ADD""#, "also needs a field for `bl`"),
    ] {
        let (fields, mut office) = (fields(&[&format!("{{ {field} }}")]), Office::new());
        assert_eq!(Program::check(&fields, &office.context), Ok(()));
        let found = office.compile(&fields).unwrap_err().to_string();
        assert!(found.contains(expected), "{field}: {found}");
    }
}
