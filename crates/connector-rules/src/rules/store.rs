//! Rules that change what is stored. An export leaves them out.

use regather_record::pattern::write_number;
use regather_record::settings::Named;
use regather_record::{CellKind, Mistakes, ValueType};

use super::look_up::{fields, positions};
use crate::catalogue::Declaration;
use crate::{Direction, Effect, Example, Kind, Output, Setup};

const COLUMNS: &str = r#"`{ column = "field" }` for the row's other columns, or none"#;

pub(super) const RULES: &[Declaration] = &[
    Declaration {
        code: "POPULATE TABLE",
        kind: Kind::SideEffect,
        parameter: COLUMNS,
        summary: "Adds the validating row whose key is this value, or updates it. A row that is \
                  skipped or rejected has no side effects.",
        example: Example {
            fields: &[
                r#"{ source = "dept", rule = "POPULATE TABLE", parameter = { name = "Title" } }"#,
                r#"{ source = "Title", transfer = false }"#,
            ],
            input: "dept,Title\nD2,Drawing office\nD3,Stores",
            output: "dept\nD2\nD3",
        },
        prepare: |setup| populate(setup, true),
    },
    Declaration {
        code: "VALIDATE - ADD",
        kind: Kind::SideEffect,
        parameter: COLUMNS,
        summary: "Adds the validating row whose key is this value, unless it is there.",
        example: Example {
            fields: &[
                r#"{ source = "dept", rule = "VALIDATE - ADD", parameter = { name = "Title" } }"#,
                r#"{ source = "Title", transfer = false }"#,
            ],
            input: "dept,Title\nD2,Drawing office\nD3,Stores",
            output: "dept\nD2\nD3",
        },
        prepare: |setup| populate(setup, false),
    },
    Declaration {
        code: "ADD",
        kind: Kind::Write,
        parameter: "",
        summary: "Adds the value to the stored one, or to zero. Null leaves the stored value \
                  alone, and text that is not a number fails. A file takes the value itself.",
        example: Example {
            fields: &[r#"{ source = "id" }"#, r#"{ source = "hours", rule = "ADD" }"#],
            input: "id,hours\n1,8\n2,eight",
            output: "id,hours\n1,8",
        },
        prepare: add,
    },
];

fn populate(setup: &mut Setup<'_>, updates: bool) -> Result<(), Mistakes> {
    let filled: Named<String> = setup.table()?;
    fields(setup, &filled)?;
    if setup.direction() == Direction::Export {
        return Ok(());
    }
    let Some(validating) = setup.validating()? else { return Ok(()) };
    let mut values = positions(setup, &validating.table, &filled)?;
    let mut key = vec![(validating.own, setup.position())];
    values.retain(|(column, _)| *column != validating.own);
    for (at, (column, name)) in validating.others.iter().enumerate() {
        let given = values.iter().position(|(filled, _)| filled == column);
        let field = given.map(|at| values.remove(at).1).or_else(|| setup.field_for(name));
        let field = field.ok_or_else(|| {
            let table = &validating.table.name;
            setup.mistake(format!("the key of `{table}` also needs a field for `{name}`"))
        })?;
        key.insert(at, (*column, field));
    }
    let outputs = |pairs: Vec<(usize, usize)>| {
        let output = |cell| Output { cell, only_with: None, adds: false };
        pairs.into_iter().map(|(column, field)| (column, output(field))).collect()
    };
    let (table, key, values) = (validating.table.name, outputs(key), outputs(values));
    setup.program.effects.push(Effect { table, key, values, updates });
    Ok(())
}

fn add(setup: &mut Setup<'_>) -> Result<(), Mistakes> {
    let field = setup.position();
    setup.program.traits[field].adds = setup.direction() == Direction::Import;
    let table = setup.context.table.as_ref();
    let column =
        table.and_then(|table| Some(&table.columns[table.position(setup.field().name())?]));
    let value_type =
        column.and_then(|column| column.kind.get_number_type()).unwrap_or(ValueType::Number);
    setup.each_row(move |record| {
        record.write_typed(field, |record, out| {
            if let Some(number) = record.parse_number(field, value_type)? {
                write_number(number, out);
            }
            Ok(CellKind::Number)
        })
    });
    Ok(())
}
