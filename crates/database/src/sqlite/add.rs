//! `regather_add(stored, value, is_exact)`, which adds in decimal where `+` would use floats.

use regather_record::pattern::{as_number, write_number};
use regather_record::text::excerpt;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Error, Result};

use super::write_value;
use crate::convert::number::is_exact_in_sqlite;

pub(super) fn register(connection: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    connection.create_scalar_function("regather_add", 3, flags, add)
}

fn fault(reason: &str) -> Error {
    Error::UserFunctionError(format!("ADD fails, as {reason}").into())
}

fn add(call: &mut Context<'_>) -> Result<Value> {
    let (stored, value, is_exact) = (call.get_raw(0), call.get_raw(1), call.get::<bool>(2)?);
    if let (ValueRef::Integer(stored), ValueRef::Integer(value)) = (stored, value)
        && let Some(sum) = stored.checked_add(value)
    {
        return Ok(Value::Integer(sum));
    }
    let mut text = String::new();
    let mut number = |value| {
        text.clear();
        write_value(value, &mut text).map_err(|error| fault(&error.to_string()))?;
        as_number(if text.is_empty() { "0" } else { &text })
            .ok_or_else(|| fault(&format!("`{}` is not a plain number", excerpt(&text))))
    };
    let sum = number(stored)?.checked_add(number(value)?);
    text.clear();
    write_number(sum.ok_or_else(|| fault("the sum is too large"))?, &mut text);
    if is_exact && !is_exact_in_sqlite(&text) {
        return Err(fault(&format!("SQLite would round the sum {text}; use a TEXT column")));
    }
    // A column without a type keeps the kind of value that it had.
    let number = match if stored == ValueRef::Null { value } else { stored } {
        ValueRef::Integer(_) | ValueRef::Real(_) if is_exact_in_sqlite(&text) => {
            text.parse().map(Value::Integer).or_else(|_| text.parse().map(Value::Real)).ok()
        }
        _ => None,
    };
    Ok(number.unwrap_or(Value::Text(text)))
}
