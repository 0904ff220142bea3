//! Rules that give a field a value of their own.

use core::fmt::NumBuffer;

use regather_record::pattern::{DatePattern, Moment};
use regather_record::{CellKind, Mistakes};

use crate::catalogue::Declaration;
use crate::{Example, Kind, Setup};

pub(super) const RULES: &[Declaration] = &[
    Declaration {
        code: "NONE",
        kind: Kind::Field,
        parameter: "",
        summary: "Leaves the value as it is.",
        example: Example {
            fields: &[r#"{ source = "Tag", rule = "NONE" }"#],
            input: "Tag\nP-101",
            output: "Tag\nP-101",
        },
        prepare: |_| Ok(()),
    },
    Declaration {
        code: "SET VALUE",
        kind: Kind::Field,
        parameter: "the value",
        summary: "Sets the field to the parameter.",
        example: Example {
            fields: &[r#"{ destination = "origin", rule = "SET VALUE", parameter = "survey" }"#],
            input: "Tag\nP-101",
            output: "origin\nsurvey",
        },
        prepare: |setup| setup.text().map(|value| set(setup, value, setup.get_parameter_kind())),
    },
    Declaration {
        code: "SET VALUE IF NULL",
        kind: Kind::Field,
        parameter: "the value",
        summary: "Sets the field to the parameter when it is null.",
        example: Example {
            fields: &[
                r#"{ source = "Room" }"#,
                r#"{ source = "Floor", rule = "SET VALUE IF NULL", parameter = "00" }"#,
            ],
            input: "Room,Floor\nLobby,\nLab,02",
            output: "Room,Floor\nLobby,00\nLab,02",
        },
        prepare: set_if_null,
    },
    Declaration {
        code: "SET CURRENT DATE",
        kind: Kind::Field,
        parameter: "a date pattern; without one, ISO",
        summary: "Sets the field to the date of the run.",
        example: Example {
            fields: &[r#"{ destination = "loaded", rule = "SET CURRENT DATE" }"#],
            input: "Tag\nP-101",
            output: "loaded\n2030-06-07",
        },
        prepare: |setup| set_clock(setup, "yyyy-MM-dd"),
    },
    Declaration {
        code: "SET CURRENT TIME",
        kind: Kind::Field,
        parameter: "a date pattern; without one, ISO",
        summary: "Sets the field to the time at which the run started.",
        example: Example {
            fields: &[r#"{ destination = "at", rule = "SET CURRENT TIME", parameter = "h:mm a" }"#],
            input: "Tag\nP-101",
            output: "at\n2:30 PM",
        },
        prepare: |setup| set_clock(setup, "HH:mm:ss"),
    },
    Declaration {
        code: "SET RECORD NUMBER",
        kind: Kind::Field,
        parameter: "",
        summary: "Sets the field to the row's ordinal in its input, from 1. Rows that are skipped \
                  or rejected use up their numbers.",
        example: Example {
            fields: &[r#"{ destination = "n", rule = "SET RECORD NUMBER" }"#],
            input: "Tag\nP-101\nP-102",
            output: "n\n1\n2",
        },
        prepare: set_record_number,
    },
    Declaration {
        code: "SET CONFIG VALUE",
        kind: Kind::Field,
        parameter: "the name of a variable",
        summary: "Sets the field to a variable of `[variables]` or `--var`.",
        example: Example {
            fields: &[r#"{ destination = "site", rule = "SET CONFIG VALUE", parameter = "site" }"#],
            input: "Tag\nP-101",
            output: "site\nNorth",
        },
        prepare: set_variable,
    },
];

fn set(setup: &mut Setup<'_>, value: String, kind: CellKind) {
    let field = setup.position();
    setup.each_row(move |record| {
        record.set_typed(field, Some(&value), kind);
        Ok(())
    });
}

fn set_if_null(setup: &mut Setup<'_>) -> Result<(), Mistakes> {
    let (field, value) = (setup.position(), setup.text()?);
    let kind = setup.get_parameter_kind();
    setup.each_row(move |record| {
        if record.get(field).is_none() {
            record.set_typed(field, Some(&value), kind);
        }
        Ok(())
    });
    Ok(())
}

fn set_clock(setup: &mut Setup<'_>, iso: &str) -> Result<(), Mistakes> {
    let text = setup.optional_text()?;
    let kind = if text.is_some() { CellKind::Text } else { CellKind::Temporal };
    let pattern = DatePattern::new(text.as_deref().unwrap_or(iso));
    let pattern = pattern.map_err(|error| error.into_mistake(setup.parameter_place()))?;
    set(setup, pattern.format(Moment::from(&setup.context.now)), kind);
    Ok(())
}

fn set_record_number(setup: &mut Setup<'_>) -> Result<(), Mistakes> {
    let field = setup.position();
    setup.each_row(move |record| {
        let mut digits = NumBuffer::new();
        let number = record.source.record.format_into(&mut digits);
        record.set_typed(field, Some(number), CellKind::Number);
        Ok(())
    });
    Ok(())
}

fn set_variable(setup: &mut Setup<'_>) -> Result<(), Mistakes> {
    let name = setup.text()?;
    let template =
        setup.context.environment.compile(&format!("<< $[{}] >>", name.replace(']', "]]")));
    let value = template.ok().and_then(|template| template.constant().map(ToString::to_string));
    let value = value.ok_or_else(|| {
        let unknown = setup.mistake(format!("there is no variable `{name}`"));
        unknown.with_help("set it in `[variables]`, or with `--var`")
    })?;
    setup.program.variables.push(value.clone());
    set(setup, value, CellKind::Text);
    Ok(())
}
