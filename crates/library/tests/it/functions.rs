use regather_expr::{Environment, Scratch, reference};
use regather_record::{Batch, Category, Columns};

use crate::library;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/class-library.md");

/// The functions over the first library on the page.
fn environment() -> Environment {
    let page = std::fs::read_to_string(PAGE).unwrap();
    let (_, example) = page.split_once("```toml file=library.toml").unwrap();
    let mut environment = Environment::default();
    for function in
        library(example.split("```").next().unwrap()).functions(Some("epc"), Category::Tag)
    {
        environment.add_function(function);
    }
    environment
}

fn eval(expression: &str) -> String {
    let mut batch = Batch::new(Columns::default());
    batch.push_row(1, 1, []);
    let bound = environment().compile(&format!("<< {expression} >>")).unwrap().bind(&batch.columns);
    let value = bound.eval(&batch.row(0), &mut Scratch::default());
    value.map_or_else(|error| error.to_string(), |value| value.to_literal())
}

#[test]
fn the_page_holds_the_reference_and_its_examples_are_true() {
    let mut declarations = environment().declarations();
    declarations.retain(|declaration| declaration.family == "Library");
    for example in declarations.iter().flat_map(|declaration| &declaration.examples) {
        assert_eq!(eval(&example.expression), example.result);
    }
    let reference = reference(&declarations);
    let table = &reference[reference.find('|').unwrap()..];
    assert!(
        std::fs::read_to_string(PAGE).unwrap().contains(table),
        "the page should hold:\n{table}"
    );
}

#[test]
fn functions_use_the_registers_nomenclature() {
    assert_eq!(eval("lookupClass('centrif pump')"), "'pump'");
    assert_eq!(eval("getMeasureUnits('Des. Press.')"), "['bar', 'kPa']");
    assert_eq!(eval("getEnumerationItem('status', 'lost')"), "null");
}

#[test]
fn an_impossible_conversion_is_an_error() {
    assert!(eval("convertUnit(1, 'kPa', 'kg')").contains("no measure has both units"));
    assert_eq!(eval("convertUnit('', 'kPa', 'bar')"), "null");
}
