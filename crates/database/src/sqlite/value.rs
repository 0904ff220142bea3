//! The SQL functions that give a converted value its storage class.
//!
//! `regather_value(text)` is the value. `regather_alternative(text)` is the same number in the
//! other class, text for a number and a number for text, or else null.
//! `regather_non_text(text)` is the number or BLOB that a scan returns as `text`, or else null.

use regather_record::table::get_hex_digits;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::Value;
use rusqlite::{Connection, Result};

use crate::convert::dynamic::{Number, TEXT_PREFIX, parse_canonical_number};

pub(super) fn register(connection: &Connection) -> Result<()> {
    register_decoder(connection, "regather_value", decode_value)?;
    register_decoder(connection, "regather_non_text", decode_non_text)?;
    register_decoder(connection, "regather_alternative", decode_alternative)
}

fn register_decoder(connection: &Connection, name: &str, decode: fn(&str) -> Value) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    connection.create_scalar_function(name, 1, flags, move |call: &mut Context<'_>| {
        Ok(call.get_raw(0).as_str_or_null()?.map_or(Value::Null, decode))
    })
}

fn decode_number(text: &str) -> Option<Value> {
    parse_canonical_number(text).map(|number| match number {
        Number::Integer(integer) => Value::Integer(integer),
        Number::Real(float) => Value::Real(float),
    })
}

fn decode_blob(text: &str) -> Option<Value> {
    let digits = get_hex_digits(text)?;
    let offsets = (0..digits.len()).step_by(2);
    let bytes = offsets.map(|offset| u8::from_str_radix(&digits[offset..offset + 2], 16).ok());
    bytes.collect::<Option<_>>().map(Value::Blob)
}

fn decode_value(text: &str) -> Value {
    let as_text = || Value::Text(text.trim_prefix(TEXT_PREFIX).to_owned());
    decode_number(text).or_else(|| decode_blob(text)).unwrap_or_else(as_text)
}

fn decode_non_text(text: &str) -> Value {
    match text {
        "inf" => Value::Real(f64::INFINITY),
        "-inf" => Value::Real(f64::NEG_INFINITY),
        _ => decode_number(text).or_else(|| decode_blob(text)).unwrap_or(Value::Null),
    }
}

fn decode_alternative(text: &str) -> Value {
    match text.strip_prefix(TEXT_PREFIX) {
        Some(text) => decode_number(text).unwrap_or(Value::Null),
        None if parse_canonical_number(text).is_some() => Value::Text(text.to_owned()),
        None => Value::Null,
    }
}
