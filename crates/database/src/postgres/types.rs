//! What PostgreSQL's types mean for conversion and comparison.

use hashbrown::HashMap;
use postgres::Client;
use regather_record::table::{Column, ColumnType, Comparison};

use crate::convert::{FloatWidth, IntervalField, Length, Precision, TemporalType, ValueType};
use crate::error::Result;

/// The third column is the type that a domain, an array or a range is built on. `rngmultitypid`
/// is read through JSON because servers before version 14 lack it.
const TYPE: &str = "
    SELECT typname::text, typtype::text,
           CASE WHEN typtype = 'd' THEN typbasetype
                WHEN typinput = 'array_in'::regproc THEN typelem
                ELSE (SELECT rngsubtype FROM pg_range r
                      WHERE t.oid::text IN (rngtypid::text, to_jsonb(r) ->> 'rngmultitypid')) END,
           typtypmod,
           ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)
    FROM pg_type t WHERE oid = $1";

const MONEY_FORMAT: &str =
    "SELECT scale(CAST(CAST(0 AS money) AS numeric)), CAST(CAST(1.5 AS money) AS text) LIKE '%,5%'";

/// Under the locale `C`, `citext` ignores the case of ASCII letters only.
const FOLDS_UNICODE: &str = "SELECT lower($1) <> $1";

/// Looks up each type of a table once.
#[derive(Default)]
pub(super) struct TypeResolver {
    resolved: HashMap<(u32, i32), ValueType>,
}

impl TypeResolver {
    pub(super) fn resolve(
        &mut self,
        client: &mut Client,
        oid: u32,
        modifier: i32,
    ) -> Result<ValueType> {
        if let Some(value_type) = self.resolved.get(&(oid, modifier)) {
            return Ok(value_type.clone());
        }
        let row = client.query_one(TYPE, &[&oid])?;
        let value_type = match (row.try_get(1)?, row.try_get::<_, Option<u32>>(2)?) {
            ("d", Some(base)) => self.resolve(client, base, modifier.max(row.try_get(3)?))?,
            ("r" | "m", Some(bound)) => ValueType::Range(self.resolve(client, bound, -1)?.into()),
            (_, Some(element)) => ValueType::Array(self.resolve(client, element, modifier)?.into()),
            ("e", None) => ValueType::Enum(row.try_get::<_, Vec<String>>(4)?.into()),
            ("b", None) if row.try_get::<_, &str>(0)? == "money" => {
                let format = client.query_one(MONEY_FORMAT, &[])?;
                let point = if format.try_get(1)? { ',' } else { '.' };
                ValueType::Money { scale: format.try_get(0)?, point }
            }
            ("b", None) => get_base_type(row.try_get(0)?, modifier),
            _ => ValueType::Other,
        };
        self.resolved.insert((oid, modifier), value_type.clone());
        Ok(value_type)
    }
}

/// The modifier of a text or numeric type is 4 more than the size that it encodes.
fn get_base_type(name: &str, modifier: i32) -> ValueType {
    let size = u32::try_from(modifier).ok().and_then(|modifier| modifier.checked_sub(4));
    let temporal = |kind| ValueType::Temporal { kind, scale: u32::try_from(modifier).unwrap_or(6) };
    match name {
        "text" | "varchar" | "citext" => {
            ValueType::Text(size.map_or(Length::Unlimited, Length::Characters))
        }
        "bpchar" => ValueType::Text(size.map_or(Length::Unlimited, Length::Padded)),
        "name" => ValueType::Text(Length::Bytes(63)),
        "char" => ValueType::Text(Length::Bytes(1)),
        "int2" => ValueType::Integer { bits: 16 },
        "int4" => ValueType::Integer { bits: 32 },
        "int8" => ValueType::Integer { bits: 64 },
        // The scale is a signed number of 11 bits.
        "numeric" => ValueType::Decimal(size.map(|size| Precision {
            digits: (size >> 16) as i32,
            scale: ((size & 0x7ff) ^ 0x400) as i32 - 0x400,
        })),
        "float4" => ValueType::Float(FloatWidth::Single),
        "float8" => ValueType::Float(FloatWidth::Double),
        "bool" => ValueType::Boolean,
        "bit" | "varbit" => ValueType::Bits,
        "date" => temporal(TemporalType::Date),
        "time" => temporal(TemporalType::Time),
        "timetz" => temporal(TemporalType::TimeWithZone),
        "timestamp" => temporal(TemporalType::Timestamp),
        "timestamptz" => temporal(TemporalType::TimestampWithZone),
        "interval" => get_interval_type(modifier),
        "bytea" => ValueType::Bytes,
        "uuid" => ValueType::Uuid,
        "json" | "jsonb" => ValueType::Json { is_binary: name == "jsonb" },
        _ => ValueType::Other,
    }
}

/// The modifier has a mask of fields above the precision. All bits are set where none is declared.
fn get_interval_type(modifier: i32) -> ValueType {
    const MINUTE: i32 = 1 << 11;
    const SECOND: i32 = 1 << 12;
    let mask = modifier >> 16;
    let fields = [
        (SECOND, IntervalField::Second),
        (MINUTE, IntervalField::Minute),
        (1 << 10, IntervalField::Hour),
        (1 << 3, IntervalField::Day),
        (1 << 1, IntervalField::Month),
    ];
    let last_field = match fields.into_iter().find(|(bit, _)| mask & bit != 0) {
        _ if mask == MINUTE | SECOND => IntervalField::MinuteToSecond,
        Some((_, field)) => field,
        None => IntervalField::Year,
    };
    ValueType::Interval { last_field, scale: (modifier as u32 & 0xffff).min(6) }
}

/// A column of this type, without its name. `type_name` is that of its base type.
pub(super) fn describe_column(
    client: &mut Client,
    type_name: &str,
    value_type: &ValueType,
) -> Result<Column> {
    let mut column = value_type.describe_column();
    match (type_name, value_type) {
        ("citext", _) => {
            column.kind = ColumnType::CaselessText;
            if client.query_one(FOLDS_UNICODE, &[&"É"]).and_then(|row| row.try_get(0))? {
                column.comparison = Comparison::UnicodeCaseless;
            }
        }
        ("bpchar", _) => column.comparison = Comparison::Padded,
        (_, ValueType::Temporal { kind: TemporalType::TimestampWithZone, .. }) => {
            column.comparison = Comparison::Instant;
        }
        _ => {}
    }
    Ok(column)
}
