//! Cell kinds and error cells in rules.

use regather_connector_rules::{Definition, Description, Kind, Setup};
use regather_record::CellKind::{self, Boolean, Error, Number, Percentage, Temporal, Text};
use regather_record::table::Table;
use regather_record::{Batch, Cell, Code, Mistakes};

use crate::support::{Office, fields};

type TypedCell<'a> = (&'a str, CellKind);

fn create_batch(cells: &[TypedCell<'_>]) -> Batch {
    let mut batch = Batch::new(["a", "b"].into_iter().collect());
    batch.push_typed_row(2, 1, cells.iter().map(|&(text, kind)| (Cell::Text(text), kind)));
    batch
}

/// Runs fields on one row with the columns `a` and `b`.
fn apply_fields(office: &mut Office, tables: &[&str], cells: &[TypedCell<'_>]) -> Batch {
    office.compile(&fields(tables)).unwrap().apply(&create_batch(cells), &mut office.tables)
}

#[track_caller]
fn assert_result(rule: &str, parameter: &str, input: TypedCell<'_>, (text, kind): TypedCell<'_>) {
    let field = format!("{{ source = 'a', rule = '{rule}', parameter = {parameter} }}");
    let mut office = Office::new();
    office.context.catalogue.add(Uppercase);
    let done = apply_fields(&mut office, &[&field, "{ source = 'b' }"], &[input, ("%", Text)]);
    assert_eq!(done.findings, []);
    assert_eq!((done.row(0).cell(0), done.row(0).kind(0)), (Cell::Text(text), kind), "{field}");
}

#[track_caller]
fn assert_error_cell(done: &Batch, column: &str) {
    assert_eq!((done.len(), done.rejected, done.findings.len()), (0, 1, 1));
    let finding = &done.findings[0];
    assert_eq!(
        (finding.code, finding.line, finding.column.as_deref()),
        (Code::ErrorCell, Some(2), Some(column))
    );
}

/// A custom rule that knows nothing of kinds.
struct Uppercase;

impl Definition for Uppercase {
    fn describe(&self) -> Description {
        Description { code: "UPPER", kind: Kind::Field, parameter: "", summary: "", example: None }
    }

    fn prepare(&self, setup: &mut Setup<'_>) -> Result<(), Mistakes> {
        let field = setup.position();
        setup.each_row(move |record| {
            let value = record.get(field).map(str::to_uppercase);
            record.set(field, value.as_deref());
            Ok(())
        });
        Ok(())
    }
}

#[test]
fn date_cell_under_convert_to_date_is_the_date() {
    for (pattern, value) in
        [("'dd/MM/yyyy'", "2021-04-03"), ("'yyyy-dd-MM'", "2021-04-03"), ("'h:mm a'", "14:30:00")]
    {
        assert_result("CONVERT TO DATE", pattern, (value, Temporal), (value, Temporal));
    }
}

#[test]
fn number_cell_under_convert_to_date_follows_the_format() {
    assert_result("CONVERT TO DATE", "'yyyyMMdd'", ("20210403", Number), ("2021-04-03", Temporal));
    assert_result("CONVERT TO DATE", "'excel'", ("44289", Number), ("2021-04-03", Temporal));
    assert_result("CONVERT TO DATE", "'unix'", ("60", Number), ("1970-01-01T00:01:00Z", Temporal));
}

#[test]
fn number_cell_is_not_parsed_under_a_pattern() {
    let rule = "CONVERT TEXT TO NUMBER";
    assert_result(rule, "'0.0%'", ("0.125", Percentage), ("0.125", Percentage));
    assert_result(rule, "'$#,##0.00'", ("1.125", Number), ("1.125", Number));
    assert_result(rule, "'0.0%'", ("12.5%", Text), ("0.125", Number));
}

#[test]
fn rules_set_the_kind_of_their_result() {
    assert_result("CONVERT NUMBER TO TEXT", "'0.0'", ("1.5", Number), ("1.5", Text));
    assert_result("SET VALUE", "'1.5'", ("1.5", Number), ("1.5", Text));
    assert_result("SET VALUE IF NULL", "0", ("", Text), ("0", Number));
    assert_result("SET CURRENT DATE", "''", ("", Text), ("2030-06-07", Temporal));
    assert_result("SET RECORD NUMBER", "''", ("", Text), ("1", Number));
    assert_result("CONCATENATE", "'?a?|0'", ("1.5", Number), ("1.50", Text));
    assert_result("EXPRESSION", "'<< @a / 8 >>'", ("9", Text), ("1.125", Number));
    assert_result("EXPRESSION", "'<< @a > 8 >>'", ("9", Text), ("true", Boolean));
    assert_result("UPPER", "''", ("true", Boolean), ("TRUE", Text));
}

#[test]
fn unchanged_value_keeps_its_kind() {
    for (rule, parameter) in [
        ("NONE", "''"),
        ("UPPER", "''"),
        ("SET VALUE IF NULL", "'x'"),
        ("EXPRESSION", "'<< @a ?? @b >>'"),
        ("CONCATENATE", "'?a?'"),
        ("CONVERT ENUMERATED PARAM VALUE", "{ enumList = { x = 'y' }, preserveUnmapped = true }"),
    ] {
        assert_result(rule, parameter, ("1.125", Number), ("1.125", Number));
    }
}

#[test]
fn percentage_with_the_unit_percent_converts_as_displayed() {
    let parameter = "{ unit_field = 'b', factors = { '%' = 1 } }";
    assert_result("CONVERT UNITS", parameter, ("0.85", Percentage), ("85", Number));
}

#[test]
fn lookup_copies_the_kind_of_the_validating_cell() {
    let mut office = Office::new();
    let shape = Table::new("rate", ["value", "name"]).with_key(["value"]);
    for cells in [[("1.125", Number), ("x", Text)], [("", Error), ("y", Text)]] {
        office.tables.add_batch(shape.clone(), &create_batch(&cells));
    }
    let field =
        "{ source = 'a', rule = 'LOOKUP VALUE', parameter = 'name', validating_table = 'rate' }";
    assert_eq!(apply_fields(&mut office, &[field], &[("x", Text)]).row(0).kind(0), Number);
    assert_error_cell(&apply_fields(&mut office, &[field], &[("y", Text)]), "a");
}

#[test]
fn used_error_cell_rejects_its_row() {
    let hidden = "{ source = 'b', transfer = false }";
    for tables in [
        &["{ source = 'b', destination = 'c' }"][..],
        &["{ source = 'b', rule = 'SET VALUE IF NULL', parameter = '0' }"],
        &["{ source = 'b', rule = 'CONVERT TO DATE', parameter = 'yyyyMMdd' }"],
        &["{ source = 'b', rule = 'SKIP RECORD IF NOT EQUALS', parameter = 'x' }"],
        &["{ destination = 'c', rule = 'EXPRESSION', parameter = '<< @b ?? @a >>' }"],
        &[
            hidden,
            "{ destination = 'c', rules = [{ rule = 'CONCATENATE', parameter = '?b?' }, { rule = 'SKIP RECORD IF NOT EQUALS', parameter = 'x' }] }",
        ],
    ] {
        for text in ["#N/A", ""] {
            assert_error_cell(
                &apply_fields(&mut Office::new(), tables, &[("1", Text), (text, Error)]),
                "b",
            );
        }
    }
}

#[test]
fn unused_error_cell_costs_nothing() {
    for tables in
        [&["{ source = 'a' }"][..], &["{ source = 'a' }", "{ source = 'b', transfer = false }"]]
    {
        assert_eq!(
            apply_fields(&mut Office::new(), tables, &[("1", Text), ("#N/A", Error)]).len(),
            1
        );
    }
}

#[test]
fn row_skipped_for_another_field_is_filtered_despite_error_cell() {
    let tables = [
        "{ source = 'b', rule = 'ADD' }",
        "{ source = 'a', rule = 'SKIP RECORD IF NULL OR EQUALS', parameter = 'void' }",
    ];
    let done = apply_fields(&mut Office::new(), &tables, &[("void", Text), ("#N/A", Error)]);
    assert_eq!((done.filtered, done.rejected), (1, 0));
}
