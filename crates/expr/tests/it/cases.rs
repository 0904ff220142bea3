//! Cases kept as text in `tests/cases`. A line that starts with `#` is a comment.

use regather_expr::{Environment, Variable};
use regather_record::{Cell, List};

use crate::eval_on;

fn lines(file: &str) -> impl Iterator<Item = String> {
    let cases = file.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    cases.map(|line| line.replace('⏎', "\n"))
}

/// Each line is `TEMPLATE ==> LITERAL`, or `TEMPLATE ==> error: MESSAGE`.
#[test]
fn values() {
    let row = [
        ("Tag", Cell::Text(" p-101 ")),
        ("Qty", Cell::Text("10")),
        ("Blank", Cell::Text("")),
        ("Size [in]", Cell::Text("6")),
        ("Größe", Cell::Text("Straße")),
        ("Docs", Cell::List(List::from_packed("3:d-14: D-2"))),
    ];
    let wrong = lines(include_str!("../cases/values.txt")).filter_map(|line| {
        let (template, expected) = line.split_once(" ==> ").unwrap();
        let found = eval_on(template, &row)
            .map_or_else(|error| format!("error: {error}"), |value| value.to_literal());
        (found != expected).then(|| format!("{line}\n    but got {found}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

/// Each line is a condition with a mistake in it.
#[test]
fn diagnostics() {
    let mut environment = Environment::default();
    environment.constant("site", "North").allow(Variable::AttrValue);
    let rendered = lines(include_str!("../cases/mistakes.txt"))
        .map(|template| environment.compile_condition(&template).expect_err(&template).render());
    insta::assert_snapshot!(rendered.collect::<Vec<_>>().join("\n\n"));
}

#[test]
fn bytecode() {
    let listings = lines(include_str!("../cases/bytecode.txt")).map(|template| {
        format!("{template}\n{}", Environment::default().compile(&template).unwrap().bytecode())
    });
    insta::assert_snapshot!(listings.collect::<Vec<_>>().join("\n"));
}
