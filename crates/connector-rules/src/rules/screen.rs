//! Rules that hold back a value or a row.

use std::fmt::Write;

use hashbrown::HashSet;
use regather_record::Mistakes;
use regather_record::table::Column;
use regather_record::text::excerpt;

use crate::catalogue::Declaration;
use crate::{Example, Field, Kind, Setup};

pub(super) const RULES: &[Declaration] = &[
    Declaration {
        code: "IDENTITY",
        kind: Kind::Record,
        parameter: "",
        summary: "Marks the field as one that SKIP IF NOT UNIQUE compares.",
        example: ORDERS,
        prepare: |_| Ok(()),
    },
    Declaration {
        code: "SKIP IF NOT UNIQUE",
        kind: Kind::Record,
        parameter: "the value; without one, null",
        summary: "Sets the field to the parameter when every IDENTITY field equals that of the \
                  row before, in the same input.",
        example: ORDERS,
        prepare: skip_repeat,
    },
    Declaration {
        code: "SKIP FIELD",
        kind: Kind::Record,
        parameter: "",
        summary: "Leaves the field unwritten, so a stored value stays.",
        example: Example {
            fields: &[r#"{ source = "id" }"#, r#"{ source = "note", rule = "SKIP FIELD" }"#],
            input: "id,note\n1,private",
            output: "id\n1",
        },
        prepare: |setup| {
            let field = setup.position();
            setup.program.fields[field].transfer = Some(false);
            Ok(())
        },
    },
    Declaration {
        code: "ASSET VALIDATION",
        kind: Kind::Record,
        parameter: "",
        summary: "Leaves unwritten each field that breaks the type or length of its column, and \
                  sets this field to the reasons. The columns are those of `validating_table`, or \
                  else of the table that is written. List it after the fields that other record \
                  rules fill.",
        example: Example {
            fields: &[
                r#"{ source = "id" }"#,
                r#"{ source = "hours" }"#,
                r#"{ destination = "note", rule = "ASSET VALIDATION" }"#,
            ],
            input: "id,hours\n1,37\n2,many",
            output: "id,hours,note\n1,37,\n2,,hours: 'many' is not a whole number",
        },
        prepare: validate_asset,
    },
    Declaration {
        code: "SKIP RECORD IF NULL OR EQUALS",
        kind: Kind::Skip,
        parameter: "a list of values, or none",
        summary: "Skips the row when the field is null or is exactly one of the values.",
        example: Example {
            fields: &[
                r#"{ source = "id" }"#,
                r#"{ source = "State", rule = "SKIP RECORD IF NULL OR EQUALS", parameter = ["void", "old"] }"#,
            ],
            input: "id,State\n1,live\n2,void\n3,",
            output: "id,State\n1,live",
        },
        prepare: |setup| setup.parse_list().map(|values| skip_row(setup, &values, true)),
    },
    Declaration {
        code: "SKIP RECORD IF NOT EQUALS",
        kind: Kind::Skip,
        parameter: "a list of values",
        summary: "Skips the row unless the field is exactly one of the values. Null is skipped.",
        example: Example {
            fields: &[
                r#"{ source = "id" }"#,
                r#"{ source = "State", rule = "SKIP RECORD IF NOT EQUALS", parameter = "live|new" }"#,
            ],
            input: "id,State\n1,live\n2,Live\n3,",
            output: "id,State\n1,live",
        },
        prepare: |setup| setup.parse_required_list().map(|values| skip_row(setup, &values, false)),
    },
];

const ORDERS: Example = Example {
    fields: &[
        r#"{ source = "Order", rule = "IDENTITY" }"#,
        r#"{ source = "Postage", rule = "SKIP IF NOT UNIQUE", parameter = "0" }"#,
    ],
    input: "Order,Postage\n17,4.50\n17,4.50\n18,3.00",
    output: "Order,Postage\n17,4.50\n17,0\n18,3.00",
};

fn skip_repeat(setup: &mut Setup<'_>) -> Result<(), Mistakes> {
    let is_identity = |field: &Field| {
        let rules = field.placed_rules(&setup.context.place);
        let mut found =
            rules.iter().filter_map(|it| setup.context.catalogue.find(it.0.rule.as_ref()?));
        found.any(|rule| rule.describe().code == "IDENTITY")
    };
    let fields = setup.program.fields.iter().enumerate();
    let identity: Vec<usize> = fields.filter(|(_, it)| is_identity(it)).map(|(at, _)| at).collect();
    let Some(&last) = identity.last() else {
        return Err(setup
            .mistake("SKIP IF NOT UNIQUE needs a field with the rule IDENTITY")
            .into());
    };
    let (field, value, memory) = (setup.position(), setup.optional_text()?, setup.program.memories);
    setup.program.memories += 1;
    setup.declare_reads(identity.iter().copied());
    let kind = setup.get_parameter_kind();
    // A later identity field must have its value first.
    setup.turn = if last > field { last + 1 } else { field };
    setup.each_row(move |record| {
        let mut spelt = std::mem::take(&mut record.state.buffer);
        spelt.clear();
        for part in identity.iter().map(|&part| record.get(part).unwrap_or_default()) {
            regather_record::List::pack(&mut spelt, part);
        }
        if spelt == record.state.memories[memory] {
            record.set_typed(field, value.as_deref(), kind);
        }
        record.state.buffer = std::mem::replace(&mut record.state.memories[memory], spelt);
        Ok(())
    });
    Ok(())
}

fn validate_asset(setup: &mut Setup<'_>) -> Result<(), Mistakes> {
    let table = match (setup.field().validating_table.clone(), &setup.context.table) {
        (Some(name), _) => setup.shape(&name)?,
        (None, None) if setup.tables.is_some() => {
            let missing = setup.mistake("ASSET VALIDATION needs a table for its types");
            return Err(missing.with_help("write to a table, or set `validating_table`").into());
        }
        (None, table) => table.clone(),
    };
    let Some(table) = table else { return Ok(()) };
    let own = setup.position();
    let column =
        |field: &Field| Some(table.columns[table.position(setup.stored_name(field))?].clone());
    let room = column(setup.field()).and_then(|column| column.length).unwrap_or(u32::MAX) as usize;
    let others = setup.program.fields.iter().enumerate().filter(|(at, _)| *at != own);
    let written = others.filter(|(_, field)| field.transfer != Some(false));
    let checked: Vec<(usize, Column)> =
        written.filter_map(|(at, it)| Some((at, column(it)?))).collect();
    checked.iter().for_each(|(field, _)| setup.may_omit(*field));
    setup.each_row(move |record| {
        let mut reasons = String::new();
        for (field, column) in &checked {
            let Some(value) = record.get(*field) else { continue };
            let notation = record.get_options().get_notation(record.get_kind(*field));
            let Some(fault) = column.find_input_error(value, &notation) else { continue };
            let between = if reasons.is_empty() { "" } else { "; " };
            write!(reasons, "{between}{}: '{}' {fault}", column.name, excerpt(value))?;
            record.omit(*field);
        }
        reasons.truncate(reasons.char_indices().nth(room).map_or(reasons.len(), |(end, _)| end));
        record.set(own, Some(&reasons));
        Ok(())
    });
    Ok(())
}

fn skip_row(setup: &mut Setup<'_>, values: &[String], skips_listed: bool) {
    let listed: HashSet<String> = values.iter().map(|value| value.trim().into()).collect();
    let field = setup.position();
    setup.each_row(move |record| {
        if record.get(field).is_none_or(|value| listed.contains(value) == skips_listed) {
            record.skip();
        }
        Ok(())
    });
}
