//! Rules that turn a field's value into another form. Each leaves null as it is.

use hashbrown::HashMap;
use regather_record::pattern::{self, DateFormat, DatePattern, NumberPattern};
use regather_record::settings::Named;
use regather_record::table::ColumnType;
use regather_record::text::{self, excerpt};
use regather_record::{CellKind, Mistake, Mistakes, ValueType};

use crate::catalogue::Declaration;
use crate::{Direction, Example, Kind, Setup};

pub(super) const RULES: &[Declaration] = &[
    Declaration {
        code: "CONVERT TO DATE",
        kind: Kind::Field,
        parameter: "a Java `SimpleDateFormat` pattern; on import also `excel`, `unix` or `unix-ms`",
        summary: "Reads text or a number strictly by the pattern, and gives an ISO date, time or \
                  date-time. A date cell stays as it is. \
                  A two-digit year falls within 80 years before and 20 after the run. \
                  An export writes an ISO value by the pattern.",
        example: Example {
            fields: &[r#"{ source = "Hired", rule = "CONVERT TO DATE", parameter = "dd/MM/yy" }"#],
            input: "Hired\n03/04/21\n09/11/68\n31/02/21",
            output: "Hired\n2021-04-03\n1968-11-09",
        },
        prepare: date,
    },
    Declaration {
        code: "CONVERT ENUMERATION LIST VALUE",
        kind: Kind::Field,
        parameter: "",
        summary: "Turns a label of the field's `enum_list` into its stored value, ignoring case. \
                  An export does the reverse. Any other value fails.",
        example: Example {
            fields: &[
                r#"{ source = "Active", rule = "CONVERT ENUMERATION LIST VALUE", enum_list = "0;No;1;Yes" }"#,
            ],
            input: "Active\nyes\nNo\nSoon",
            output: "Active\n1\n0",
        },
        prepare: enumeration,
    },
    Declaration {
        code: "CONVERT ENUMERATED PARAM VALUE",
        kind: Kind::Field,
        parameter: r#"`{ enumList = { from = "to" }, preserveUnmapped = false }`"#,
        summary: "Replaces a value by its entry in `enumList`, heeding case, in both directions. \
                  Any other value fails, unless `preserveUnmapped` keeps it.",
        example: Example {
            fields: &[
                r#"{ source = "Use", rule = "CONVERT ENUMERATED PARAM VALUE", parameter = { enumList = { O = "Office" }, preserveUnmapped = true } }"#,
            ],
            input: "Use\nO\nLab",
            output: "Use\nOffice\nLab",
        },
        prepare: mapping,
    },
    Declaration {
        code: "CONVERT NUMBER TO TEXT",
        kind: Kind::Field,
        parameter: "a Java `DecimalFormat` pattern",
        summary: "Writes a number by the pattern, in both directions.",
        example: Example {
            fields: &[
                r#"{ source = "Area", rule = "CONVERT NUMBER TO TEXT", parameter = "000.00" }"#,
            ],
            input: "Area\n12.5",
            output: "Area\n012.50",
        },
        prepare: number_to_text,
    },
    Declaration {
        code: "CONVERT TEXT TO NUMBER",
        kind: Kind::Field,
        parameter: "a Java `DecimalFormat` pattern",
        summary: "Reads text by the pattern and gives a plain number, in both directions. A number \
                  cell stays as it is.",
        example: Example {
            fields: &[
                r#"{ source = "Share", rule = "CONVERT TEXT TO NUMBER", parameter = "0.0%" }"#,
            ],
            input: "Share\n12.5%",
            output: "Share\n0.125",
        },
        prepare: text_to_number,
    },
];

fn date(setup: &mut Setup<'_>) -> Result<(), Mistakes> {
    let (text, today) = (setup.text()?, setup.context.now.date());
    let place = setup.parameter_place();
    let unfit = |error: pattern::PatternError| error.into_mistake(place);
    match setup.direction() {
        Direction::Import => {
            let format: DateFormat = text.parse().map_err(unfit)?;
            setup.convert_typed(move |value, kind, out| {
                match &format {
                    _ if kind == CellKind::Temporal => out.push_str(value),
                    DateFormat::Pattern(pattern) => pattern.parse(value, today)?.write(out),
                    serial => pattern::read_date(value, Some(serial), today)?.write(out),
                }
                Ok(CellKind::Temporal)
            });
        }
        Direction::Export => {
            let pattern = DatePattern::new(&text).map_err(unfit)?;
            setup.convert_typed(move |value, _, out| {
                let not_iso = |_| format!("`{}` is not an ISO date or time", excerpt(value));
                pattern.write(value.parse().map_err(not_iso)?, out);
                Ok(CellKind::Text)
            });
        }
    }
    Ok(())
}

fn enumeration(setup: &mut Setup<'_>) -> Result<(), Mistakes> {
    let Some(list) = &setup.field().enum_list else {
        let missing = setup.mistake(format!("{} needs the field's `enum_list`", setup.code()));
        return Err(missing
            .with_help("write stored values and labels in turn: `0;No;1;Yes`")
            .into());
    };
    let fault = |message: String| Mistake::new(setup.field_place("enum_list"), message);
    let mut parts: Vec<&str> = list.split_items(';').into_iter().map(str::trim).collect();
    if parts.len() % 2 == 1 && parts.pop() != Some("") || parts.is_empty() {
        return Err(fault("each stored value needs a label after it".into()).into());
    }
    let from = usize::from(setup.direction() == Direction::Import);
    let mut pairs: Vec<(String, String)> = Vec::new();
    for pair in parts.as_chunks::<2>().0 {
        if pairs.iter().any(|(known, to)| known == pair[from] && to != pair[1 - from]) {
            return Err(fault(format!("`{}` is listed twice", pair[from])).into());
        }
        pairs.push((pair[from].to_owned(), pair[1 - from].to_owned()));
    }
    let choices = pairs.iter().map(|(from, _)| from.as_str()).collect::<Vec<_>>().join(", ");
    // An exact match comes first, and a match but for case counts only if it is the sole one.
    let mut folded: HashMap<String, Option<String>> = HashMap::new();
    for (from, to) in &pairs {
        let entry = folded.entry(text::fold(from)).or_insert_with(|| Some(to.clone()));
        entry.take_if(|known| known != to);
    }
    // A column of booleans gives `true` back for the `1` or `Y` that it took.
    let table = setup.context.table.as_ref().filter(|_| setup.direction() == Direction::Export);
    let kind = table.and_then(|it| Some(it.columns[it.position(setup.field().label())?].kind));
    for (stored, label) in pairs.iter().filter(|_| kind == Some(ColumnType::Boolean)) {
        if let Ok(flag) = pattern::read_boolean(stored) {
            folded.entry(flag.to_string()).or_insert_with(|| Some(label.clone()));
        }
    }
    let exact: HashMap<String, String> = pairs.into_iter().collect();
    setup.convert(move |value, out| {
        let to = exact.get(value).or_else(|| {
            text::fold_into(value, out);
            folded.get(out.as_str())?.as_ref()
        });
        let unlisted = || format!("`{}` is not one of {}", excerpt(value), excerpt(&choices));
        to.ok_or_else(unlisted)?.clone_into(out);
        Ok(())
    });
    Ok(())
}

regather_record::settings! {
    struct Mapping {
        /// What each value becomes.
        enum_list: Named<String>,
        /// Keeps a value that is not listed.
        preserve_unmapped: bool,
    }
}

fn mapping(setup: &mut Setup<'_>) -> Result<(), Mistakes> {
    let Mapping { enum_list, preserve_unmapped } = setup.table()?;
    let mapped: HashMap<_, _> =
        enum_list.ok_or_else(|| setup.incomplete())?.0.into_iter().collect();
    setup.convert(move |value, out| {
        let kept = (preserve_unmapped == Some(true)).then_some(value);
        out.push_str(mapped.get(value).map(String::as_str).or(kept).ok_or_else(|| {
            format!("`{}` is not in `enumList`, and `preserveUnmapped` is off", excerpt(value))
        })?);
        Ok(())
    });
    Ok(())
}

fn number_pattern(setup: &Setup<'_>) -> Result<NumberPattern, Mistakes> {
    let pattern = NumberPattern::new(&setup.text()?);
    Ok(pattern.map_err(|error| error.into_mistake(setup.parameter_place()))?)
}

/// A value as a plain number.
pub(super) fn number(value: &str) -> Result<rust_decimal::Decimal, String> {
    pattern::as_number(value).ok_or_else(|| format!("`{}` is not a plain number", excerpt(value)))
}

fn number_to_text(setup: &mut Setup<'_>) -> Result<(), Mistakes> {
    let pattern = number_pattern(setup)?;
    let field = setup.position();
    setup.each_row(move |record| {
        record.write_typed(field, |record, out| {
            if let Some(number) = record.parse_number(field, ValueType::Number)? {
                pattern.write(number, out);
            }
            Ok(CellKind::Text)
        })
    });
    Ok(())
}

fn text_to_number(setup: &mut Setup<'_>) -> Result<(), Mistakes> {
    let pattern = number_pattern(setup)?;
    setup.convert_typed(move |value, kind, out| {
        if kind.is_numeric() {
            out.push_str(value);
            return Ok(kind);
        }
        pattern::write_number(pattern.parse(value)?, out);
        Ok(CellKind::Number)
    });
    Ok(())
}
