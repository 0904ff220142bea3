//! Rules that read a validating table.

use regather_record::settings::{Named, same_name};
use regather_record::table::Table;
use regather_record::text::excerpt;
use regather_record::{Code, Mistake, Mistakes};

use super::key_search::KeySearch;
use crate::catalogue::Declaration;
use crate::validating::{Search, Validating};
use crate::{Direction, Example, Field, Kind, Record, Setup};

pub(super) const RULES: &[Declaration] = &[
    Declaration {
        code: "LOOKUP VALUE",
        kind: Kind::Record,
        parameter: "a column of the validating table",
        summary: "Finds the validating row that has the value in that column, and takes its key. \
                  A part of a composite key that another field gives narrows the search, and is \
                  never changed; a part that is null or has no field is filled. No match fails, \
                  and so do several. An export turns the key into the column's value.",
        example: Example {
            fields: &[
                r#"{ source = "Department", destination = "dept", rule = "LOOKUP VALUE", parameter = "name" }"#,
            ],
            input: "Department\nOperations\nCatering",
            output: "dept\nD1",
        },
        prepare: look_up,
    },
    Declaration {
        code: "POPULATE TRANSACTION",
        kind: Kind::Record,
        parameter: r#"`{ match = { column = "field" }, copy = { column = "field" } }`"#,
        summary: "Finds the validating row whose `match` columns equal those fields, and copies \
                  its `copy` columns into fields. No match gives nulls, and several fail.",
        example: Example {
            fields: &[
                r#"{ source = "dept", rule = "POPULATE TRANSACTION", parameter = { match = { id = "dept" }, copy = { name = "note" } } }"#,
                r#"{ destination = "note" }"#,
            ],
            input: "dept\nD2\nD9",
            output: "dept,note\nD2,Design\nD9,",
        },
        prepare: populate,
    },
    Declaration {
        code: "VALIDATE - SKIP",
        kind: Kind::Record,
        parameter: "`SkipRecord`, or none",
        summary: "Leaves the field unwritten, with the warning `not-in-table`, when the validating \
                  table lacks its value. With `SkipRecord` it is a skip rule, and skips the row.",
        example: Example {
            fields: &[r#"{ source = "id" }"#, r#"{ source = "dept", rule = "VALIDATE - SKIP" }"#],
            input: "id,dept\n1,D1\n2,D9",
            output: "id,dept\n1,D1\n2,",
        },
        prepare: validate,
    },
];

/// What a search looked for, for a message: ``  `dept` with `name` = `Sales` ``.
fn wanted(table: &Table, by: &[(usize, usize)], record: &Record<'_>) -> String {
    let parts = by.iter().map(|&(column, field)| {
        let value = excerpt(record.get(field).unwrap_or_default());
        format!("`{}` = `{value}`", table.columns[column].name)
    });
    format!("`{}` with {}", table.name, parts.collect::<Vec<_>>().join(" and "))
}

/// The error of a search that found `row_count` rows instead of one.
pub(super) fn describe_mismatch(
    table: &Table,
    criteria: &[(usize, usize)],
    row_count: usize,
    record: &Record<'_>,
) -> String {
    let description = wanted(table, criteria, record);
    match row_count {
        0 => format!("there is no row of {description}"),
        _ => format!("there are {row_count} rows of {description}"),
    }
}

/// Copies columns of the one matching row into fields. Gives whether there was a row.
#[inline]
fn copy_match(
    search: &Search,
    by: &[(usize, usize)],
    copies: &[(usize, usize)],
    record: &mut Record<'_>,
) -> Result<bool, String> {
    match search.run_in_any_form(record) {
        (_, []) => Ok(false),
        (table, &[row]) => {
            for &(column, field) in copies {
                record.set_typed(field, table.value(row, column), table.get_kind(row, column));
            }
            Ok(true)
        }
        (table, rows) => Err(describe_mismatch(table.shape(), by, rows.len(), record)),
    }
}

fn prepare_copy(
    setup: &mut Setup<'_>,
    table: &Table,
    by: &[(usize, usize)],
    copies: &[(usize, usize)],
) -> Search {
    copies.iter().for_each(|&(_, field)| setup.may_set(field));
    setup.search(table, by, &Vec::from_iter(copies.iter().map(|(column, _)| *column)))
}

fn look_up(setup: &mut Setup<'_>) -> Result<(), Mistakes> {
    let (field, name) = (setup.position(), setup.text()?);
    let Some(validating) = setup.validating()? else { return Ok(()) };
    let label = (setup.column(&validating.table, name.trim())?, field);
    match setup.direction() {
        Direction::Import => prepare_label_to_key(setup, &validating, label),
        Direction::Export => prepare_key_to_label(setup, validating, label),
    }
    Ok(())
}

fn prepare_label_to_key(setup: &mut Setup<'_>, validating: &Validating, label: (usize, usize)) {
    let mut parts = Vec::new();
    for (column, name) in &validating.others {
        let part = setup.field_for(name).unwrap_or_else(|| {
            // Without a label to look up, the stored value of the column stays.
            let is_written = setup.field().transfer != Some(false);
            setup.add_field(Field::generated(name).ignore_nulls(true).transfer(is_written))
        });
        parts.push((*column, part));
    }
    let access = setup.access.get_mut();
    access.key_parts.extend(parts.iter().map(|&(_, part)| part));
    access.fills_key_parts = true;
    let search = KeySearch::prepare(setup, &validating.table, label, validating.own, parts);
    let field = setup.position();
    setup.each_row(
        move |record| {
            if record.get(field).is_some() { search.resolve_label(record) } else { Ok(()) }
        },
    );
}

fn prepare_key_to_label(setup: &mut Setup<'_>, validating: Validating, label: (usize, usize)) {
    let key = setup.key_fields(&validating);
    let search = prepare_copy(setup, &validating.table, &key, &[label]);
    let field = setup.position();
    setup.each_row(move |record| {
        if record.get(field).is_some() && !copy_match(&search, &key, &[label], record)? {
            return Err(describe_mismatch(&validating.table, &key, 0, record).into());
        }
        Ok(())
    });
}

regather_record::settings! {
    struct Population {
        /// The field that each column must equal.
        matching | "match": Named<String>,
        /// The field that takes each column.
        copy: Named<String>,
    }
}

/// The fields that pairs of a column and a field name.
pub(super) fn fields(setup: &Setup<'_>, pairs: &Named<String>) -> Result<Vec<usize>, Mistake> {
    pairs.iter().map(|(_, field)| setup.field_named(field)).collect()
}

/// Pairs of a column and a field, by position.
pub(super) fn positions(
    setup: &Setup<'_>,
    table: &Table,
    pairs: &Named<String>,
) -> Result<Vec<(usize, usize)>, Mistake> {
    let pair = |(column, field): (&str, &String)| {
        Ok((setup.column(table, column)?, setup.field_named(field)?))
    };
    pairs.iter().map(pair).collect()
}

fn populate(setup: &mut Setup<'_>) -> Result<(), Mistakes> {
    let Population { matching, copy } = setup.table()?;
    let (matching, copy) = (matching.unwrap_or_default(), copy.unwrap_or_default());
    if fields(setup, &matching)?.is_empty() || fields(setup, &copy)?.is_empty() {
        return Err(setup.incomplete().into());
    }
    let Some(table) = setup.validating()?.map(|it| it.table) else { return Ok(()) };
    let (by, copies) = (positions(setup, &table, &matching)?, positions(setup, &table, &copy)?);
    let search = prepare_copy(setup, &table, &by, &copies);
    setup.each_row(move |record| {
        if !copy_match(&search, &by, &copies, record)? {
            copies.iter().for_each(|&(_, field)| record.set(field, None));
        }
        Ok(())
    });
    Ok(())
}

fn validate(setup: &mut Setup<'_>) -> Result<(), Mistakes> {
    let skips_row = match setup.optional_text()? {
        Some(word) if !same_name(&word, "SkipRecord") => return Err(setup.incomplete().into()),
        word => word.is_some(),
    };
    let Some(validating) = setup.validating()? else { return Ok(()) };
    let (field, by) = (setup.position(), setup.key_fields(&validating));
    let search = setup.search(&validating.table, &by, &[]);
    if skips_row {
        setup.kind = Kind::Skip;
    } else {
        setup.may_omit(field);
    }
    setup.each_row(move |record| {
        if record.get(field).is_none() || !search.run(record).1.is_empty() {
            return Ok(());
        }
        if skips_row {
            record.skip();
        } else {
            let row = wanted(&validating.table, &by, record);
            let message = format!("there is no row of {row}, so the field is not written");
            record.warn(field, Code::NotInTable, message);
            record.omit(field);
        }
        Ok(())
    });
    Ok(())
}
