//! Rules that work across the fields of a row.

use hashbrown::HashMap;
use regather_record::pattern::write_number;
use regather_record::settings::Named;
use regather_record::text::excerpt;
use regather_record::{CellKind, Mistake, Mistakes, ValueType};
use rust_decimal::Decimal;

use super::convert::number;
use crate::catalogue::Declaration;
use crate::{Example, Kind, Setup};

pub(super) const RULES: &[Declaration] = &[
    Declaration {
        code: "CONCATENATE",
        kind: Kind::Record,
        parameter: "a list of parts; `?2?` and `?name?` are fields",
        summary: "Joins text and fields. A field is named by its position from 0, its destination \
                  or its source. A null adds nothing.",
        example: Example {
            fields: &[
                r#"{ source = "Building", transfer = false }"#,
                r#"{ source = "Floor", transfer = false }"#,
                r#"{ destination = "key", rule = "CONCATENATE", parameter = ["?0?", "/", "?Floor?"] }"#,
            ],
            input: "Building,Floor\nHQ,02\nHQ,",
            output: "key\nHQ/02\nHQ/",
        },
        prepare: concatenate,
    },
    Declaration {
        code: "SPLIT DELIMITED",
        kind: Kind::Record,
        parameter: r#"`{ delimiter = "-", into = ["field", "field"] }`"#,
        summary: "Cuts the value at each delimiter, and gives the trimmed parts to the fields. \
                  The last field takes all that is left, and a field without a part is null.",
        example: Example {
            fields: &[
                r#"{ source = "Tag", transfer = false, rule = "SPLIT DELIMITED", parameter = { delimiter = "-", into = ["kind", "number"] } }"#,
                r#"{ destination = "kind" }"#,
                r#"{ destination = "number" }"#,
            ],
            input: "Tag\nP-101\nP-101-A\nX",
            output: "kind,number\nP,101\nP,101-A\nX,",
        },
        prepare: split,
    },
    Declaration {
        code: "CONVERT UNITS",
        kind: Kind::Record,
        parameter: r#"`{ unit_field = "field", factors = { ft = 0.3048 } }`"#,
        summary: "Multiplies the value, as a decimal, by the factor of the unit that another \
                  field holds. Units heed case, and one that is missing or unlisted fails.",
        example: Example {
            fields: &[
                r#"{ source = "Length", rule = "CONVERT UNITS", parameter = { unit_field = "Unit", factors = { m = 1, ft = 0.3048 } } }"#,
                r#"{ source = "Unit", transfer = false }"#,
            ],
            input: "Length,Unit\n10,ft\n2.5,m\n3,yd",
            output: "Length\n3.048\n2.5",
        },
        prepare: convert_units,
    },
];

const SEPARATE_PARTS_HELP: &str = "put a bar between the parts, as in `?0?|-|?1?`, or use an array";

enum Part {
    Text(String),
    Field(usize),
}

fn part(setup: &Setup<'_>, text: &str) -> Result<Part, Mistake> {
    let Some(name) = text.trim().strip_circumfix('?', '?').filter(|name| !name.is_empty()) else {
        return Ok(Part::Text(text.to_owned()));
    };
    let count = setup.program.fields.len();
    match name.parse::<usize>() {
        Ok(position) if position < count => {
            setup.declare_reads([position]);
            Ok(Part::Field(position))
        }
        Ok(position) => setup.field_named(name).map(Part::Field).map_err(|_| {
            let missing = setup.mistake(format!("there is no field at position {position}"));
            missing.with_help(format!("positions run from 0 to {}", count - 1))
        }),
        Err(_) if name.contains('?') => setup
            .field_named(name)
            .map(Part::Field)
            .map_err(|missing| missing.with_help(SEPARATE_PARTS_HELP)),
        Err(_) => setup.field_named(name).map(Part::Field),
    }
}

fn concatenate(setup: &mut Setup<'_>) -> Result<(), Mistakes> {
    let (field, items) = (setup.position(), setup.parse_required_list()?);
    let parts: Vec<Part> = items.iter().map(|item| part(setup, item)).collect::<Result<_, _>>()?;
    setup.each_row(move |record| {
        record.write_typed(field, |record, out| {
            out.extend(parts.iter().filter_map(|part| match part {
                Part::Text(text) => Some(text.as_str()),
                Part::Field(field) => record.get(*field),
            }));
            Ok(match parts[..] {
                [Part::Field(only)] => record.get_kind(only),
                _ => CellKind::Text,
            })
        })
    });
    Ok(())
}

regather_record::settings! {
    struct Split {
        /// The text between parts.
        delimiter: String,
        /// The fields that take the parts.
        into: Vec<String>,
    }
}

fn split(setup: &mut Setup<'_>) -> Result<(), Mistakes> {
    let (delimiter, into) = match setup.table()? {
        Split { delimiter: Some(at), into: Some(into) } if !at.is_empty() && !into.is_empty() => {
            (at, into)
        }
        _ => return Err(setup.incomplete().into()),
    };
    let into: Vec<usize> = into.iter().map(|it| setup.field_named(it)).collect::<Result<_, _>>()?;
    into.iter().for_each(|&field| setup.may_set(field));
    let field = setup.position();
    setup.each_row(move |record| {
        let mut whole = std::mem::take(&mut record.state.buffer);
        record.get(field).unwrap_or_default().clone_into(&mut whole);
        let whole_kind = record.get_kind(field);
        let mut parts = whole.splitn(into.len(), delimiter.as_str()).map(str::trim);
        for &field in into.iter().filter(|_| !whole.is_empty()) {
            let part = parts.next();
            let kind = if part == Some(&whole) { whole_kind } else { CellKind::Text };
            record.set_typed(field, part, kind);
        }
        record.state.buffer = whole;
        Ok(())
    });
    Ok(())
}

regather_record::settings! {
    struct Units {
        /// The field that holds the unit.
        unit_field: String,
        /// What a value in each unit is multiplied by.
        factors: Named<String>,
    }
}

fn convert_units(setup: &mut Setup<'_>) -> Result<(), Mistakes> {
    let Units { unit_field: Some(unit_field), factors: Some(factors) } = setup.table()? else {
        return Err(setup.incomplete().into());
    };
    let (field, unit_field) = (setup.position(), setup.field_named(&unit_field)?);
    let factors = factors.0.into_iter().map(|(unit, factor)| Ok((unit, number(&factor)?)));
    let factors: HashMap<_, _> =
        factors.collect::<Result<_, String>>().map_err(|fault| setup.mistake(fault))?;
    setup.each_row(move |record| {
        record.write_typed(field, |record, out| {
            let Some(value) = record.parse_number(field, ValueType::Number)? else {
                return Ok(CellKind::Text);
            };
            let unit = record.get(unit_field).ok_or("the value has no unit")?;
            let unlisted = || format!("the unit `{}` is not in `factors`", excerpt(unit));
            let mut product = value.checked_mul(*factors.get(unit).ok_or_else(unlisted)?);
            if unit == "%" && record.get_kind(field) == CellKind::Percentage {
                product = product.and_then(|fraction| fraction.checked_mul(Decimal::ONE_HUNDRED));
            }
            write_number(product.ok_or("the result is too large")?, out);
            Ok(CellKind::Number)
        })
    });
    Ok(())
}
