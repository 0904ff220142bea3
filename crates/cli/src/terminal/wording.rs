//! How objects, values and places are written for people.

use regather::{Category, Value};

/// An object as people read its name: `Tag P-101`, or `Tag SITE1|P-101`.
pub(crate) fn full_name(category: Category, context: Option<&str>, id: &str) -> String {
    match context {
        Some(context) => format!("{category} {context}|{id}"),
        None => format!("{category} {id}"),
    }
}

pub(crate) fn with_unit(value: &Value, unit: Option<&str>) -> String {
    match unit {
        _ if value.as_text() == Some("") => "(blank)".to_owned(),
        Some(unit) => format!("{value} {unit}"),
        None => value.to_string(),
    }
}

pub(crate) fn position(file: &str, line: Option<u64>) -> String {
    line.map_or_else(|| file.to_owned(), |line| format!("{file}:{line}"))
}
