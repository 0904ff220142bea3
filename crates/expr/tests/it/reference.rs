//! The examples in the functions' declarations hold, and the reference page shows them.

use std::collections::HashSet;

use regather_expr::{Environment, reference};
use regather_record::Cell;

use crate::eval_on;

const INTRODUCTION: &str = "# Functions

The built-in functions of the [expression language](expressions.md). `regather functions NAME` shows one.

`f(a, b)` may be written `a.f(b)`, and names ignore case. `?` marks an argument that may be left out, and `...` any
number of them, among which lists are flattened. Text and regex functions give null for null and, given a list, a list of
their results. The examples run on a row with `Tag` = `P-101` and `Qty` = `10`, at `2027-03-04T06:06:07+01:00`.

<!-- Generated from the declarations: UPDATE_DOCS=1 cargo test -p regather-expr --test it reference -->
";

#[test]
fn every_example_holds_under_every_name() {
    let row = [("Tag", Cell::Text("P-101")), ("Qty", Cell::Text("10"))];
    for function in Environment::default().declarations() {
        let names: Vec<_> = [&function.name].into_iter().chain(&function.aliases).collect();
        for example in &function.examples {
            let used = names.iter().filter(|name| example.expression.contains(name.as_str()));
            let used = used.max_by_key(|name| name.len()).unwrap();
            for name in &names {
                let template = format!(
                    "<< {} >>",
                    example.expression.replace(used.as_str(), &name.to_uppercase())
                );
                assert_eq!(
                    eval_on(&template, &row).unwrap().to_literal(),
                    example.result,
                    "{template}"
                );
            }
        }
    }
}

#[test]
fn no_name_is_used_twice() {
    let mut seen = HashSet::new();
    for function in Environment::default().declarations() {
        for name in function.aliases.into_iter().chain([function.name]) {
            assert!(seen.insert(name.to_lowercase()), "{name}");
        }
    }
}

#[test]
fn the_page_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/functions.md");
    let page = INTRODUCTION.to_owned() + &reference(&Environment::default().declarations());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "run this test with UPDATE_DOCS=1");
}
