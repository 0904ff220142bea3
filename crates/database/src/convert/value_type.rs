//! The types that cells are converted to, as the catalogues declare them.

use std::sync::Arc;

use regather_record::table::{Column, ColumnType, Comparison};

/// What a column accepts and how precisely it stores it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum ValueType {
    Text(Length),
    Integer {
        bits: u32,
    },
    Decimal(Option<Precision>),
    Float(FloatWidth),
    /// `scale` and `point` come from the server's `lc_monetary`.
    Money {
        scale: i32,
        point: char,
    },
    Boolean,
    /// A bit string.
    Bits,
    /// `scale` is the number of digits in a fraction of a second.
    Temporal {
        kind: TemporalType,
        scale: u32,
    },
    Interval {
        last_field: IntervalField,
        scale: u32,
    },
    Bytes,
    Uuid,
    Json {
        is_binary: bool,
    },
    Enum(Arc<[String]>),
    Array(Box<ValueType>),
    /// A range or multirange with bounds of this type.
    Range(Box<ValueType>),
    /// A SQLite column whose declaration names no type that it could be checked against.
    Dynamic(Affinity),
    /// A type that only the server can parse.
    #[default]
    Other,
}

/// The longest text that a column stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Length {
    Unlimited,
    Characters(u32),
    /// Characters, after which spaces do not count.
    Padded(u32),
    Bytes(u32),
}

/// The `p` and `s` of `numeric(p, s)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Precision {
    pub(crate) digits: i32,
    pub(crate) scale: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FloatWidth {
    Single,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TemporalType {
    Date,
    Time,
    TimeWithZone,
    Timestamp,
    TimestampWithZone,
}

/// The smallest unit that an interval column keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IntervalField {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
    /// Seconds, in a column where PostgreSQL reads `1:30` as minutes and seconds.
    MinuteToSecond,
}

/// What SQLite does with text that reads as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Affinity {
    /// It stores the number, as in a column declared `STRING`.
    Numeric,
    /// It stores the text.
    None,
    /// It stores the text, but the column is a key, or refers to one, that holds numbers.
    NumericKey,
}

impl ValueType {
    /// What rules need to know of a column of this type, without its name.
    pub(crate) fn describe_column(&self) -> Column {
        let mut column = Column::default();
        column.kind = match *self {
            ValueType::Text(Length::Characters(length) | Length::Padded(length)) => {
                column.length = Some(length);
                ColumnType::Text
            }
            ValueType::Text(_) => ColumnType::Text,
            ValueType::Integer { bits } => ColumnType::Integer(bits),
            ValueType::Decimal(Some(Precision { digits, scale })) => {
                ColumnType::Number(u32::try_from(digits - scale).ok())
            }
            ValueType::Decimal(None) | ValueType::Float(_) | ValueType::Money { .. } => {
                ColumnType::Number(None)
            }
            ValueType::Boolean => ColumnType::Boolean,
            ValueType::Temporal { kind, .. } => match kind {
                TemporalType::Date => ColumnType::Date,
                TemporalType::Time | TemporalType::TimeWithZone => ColumnType::Time,
                TemporalType::Timestamp | TemporalType::TimestampWithZone => ColumnType::DateTime,
            },
            _ => ColumnType::Other,
        };
        column.comparison = match self {
            ValueType::Interval { .. } => Comparison::Interval,
            ValueType::Bytes => Comparison::Bytes,
            ValueType::Uuid => Comparison::Uuid,
            _ => Comparison::ByType,
        };
        column
    }

    /// Whether SQLite keeps a number and its text apart in such a column.
    pub(crate) fn is_untyped(&self) -> bool {
        matches!(self, ValueType::Dynamic(Affinity::None | Affinity::NumericKey))
    }
}
