//! A table as one database holds it.

use regather_record::table::{ColumnType, Table};

use crate::convert::date_style::DateStyle;
use crate::convert::{Converter, ValueType};
use crate::driver::{Dialect, list, quote};
use crate::properties::TableProperties;

/// A table or view of a database, read from its catalogue.
#[derive(Clone, Debug)]
pub struct Relation {
    pub(crate) table: Table,
    pub(crate) dialect: Dialect,
    /// The name as SQL takes it.
    pub(crate) sql_name: String,
    /// One for each column.
    pub(crate) storage: Vec<Storage>,
    pub(crate) properties: TableProperties,
}

/// What SQL needs to know of a column.
#[derive(Clone, Debug, Default)]
pub(crate) struct Storage {
    /// The type that text is cast to. It has no length, since a cast to one would cut the text.
    pub(crate) cast: Option<String>,
    /// The expression that fills it in a new row.
    pub(crate) default: Option<String>,
    /// Whether the database would store a null here although it is part of the key.
    pub(crate) takes_null_key: bool,
    pub(crate) value_type: ValueType,
    /// The collation of the primary key's index, if it is not the column's own.
    pub(crate) key_collation: Option<String>,
    /// How a SQLite column, or the key that it refers to, writes timestamps.
    pub(crate) date_style: Option<DateStyle>,
}

impl Relation {
    /// Its columns and keys.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The columns of the key for which a new row gets no value from the database.
    pub fn unfilled_key(&self) -> impl Iterator<Item = usize> {
        self.table.key.iter().copied().filter(|&column| {
            let storage = &self.storage[column];
            let may_be_made = match self.dialect {
                Dialect::Sqlite => !storage.takes_null_key,
                // A trigger may make it, and the server refuses a row for which none does.
                Dialect::Postgres => self.properties.needs_single_rows,
            };
            !may_be_made && storage.default.is_none() && !self.table.columns[column].computed
        })
    }

    pub(crate) fn refers_to_itself(&self, foreign_key: usize) -> bool {
        self.properties.own_foreign_keys.contains(&foreign_key)
    }

    pub(crate) fn column_name(&self, column: usize) -> String {
        quote(&self.table.columns[column].name)
    }

    /// Converts cells to the type of `column`. A column of the primary key or of a foreign key
    /// rounds nothing.
    pub fn get_converter(&self, column: usize) -> Converter {
        let mut foreign_keys = self.table.foreign_keys.iter();
        Converter {
            column: self.table.columns[column].clone(),
            value_type: self.storage[column].value_type.clone(),
            dialect: self.dialect,
            date_style: self.storage[column].date_style,
            is_key: self.table.key.contains(&column)
                || foreign_keys.any(|foreign_key| foreign_key.columns.contains(&column)),
        }
    }

    /// SQL for a value of `column`. `converted` is SQL for the text that its [`Converter`] made.
    pub fn cast_sql(&self, column: usize, converted: &str) -> String {
        let storage = &self.storage[column];
        match (&storage.cast, &storage.value_type) {
            (Some(cast), _) => format!("CAST({converted} AS {cast})"),
            (None, ValueType::Dynamic(_) | ValueType::Bytes) => {
                format!("regather_value({converted})")
            }
            (None, _) => converted.to_owned(),
        }
    }

    /// A SQL condition that `column` of the table named `alias` equals a `converted` value, as a
    /// key compares. `converted` may occur in it twice.
    pub fn match_sql(&self, column: usize, alias: &str, converted: &str) -> String {
        let storage = &self.storage[column];
        let stored = self.build_key_operand(column, alias);
        let value = self.cast_sql(column, converted);
        if storage.value_type.is_untyped() {
            format!("{stored} IN ({value}, regather_alternative({converted}))")
        } else if self.has_key_spellings(column) {
            format!("{stored} IN (SELECT value FROM json_each(regather_spellings({converted})))")
        } else if let Some(schema) =
            storage.cast.as_ref().and_then(|cast| cast.strip_suffix(".citext"))
        {
            // Outside the search path, `=` would compare it as text.
            format!("{stored} OPERATOR({schema}.=) {value}")
        } else {
            format!("{stored} = {value}")
        }
    }

    /// A SQL condition that `column` of the table named `stored` has a value which a scan returns as
    /// the text of `parameter`.
    pub(crate) fn build_stored_match(&self, column: usize, parameter: &str) -> String {
        let non_text = format!("regather_non_text({parameter})");
        let non_text = match (self.dialect, &self.storage[column].value_type) {
            (Dialect::Postgres, ValueType::Money { .. }) => {
                return self.match_sql(column, "stored", &format!("CAST({parameter} AS numeric)"));
            }
            (Dialect::Postgres, _) => return self.match_sql(column, "stored", parameter),
            (Dialect::Sqlite, ValueType::Boolean) => {
                format!(
                    "CASE {parameter} WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {non_text} END"
                )
            }
            // The column's affinity could turn a number into other text.
            (Dialect::Sqlite, ValueType::Text(_)) => {
                format!("CASE typeof({non_text}) WHEN 'blob' THEN {non_text} END")
            }
            // The shortest digits of a large float spell another integer.
            (Dialect::Sqlite, ValueType::Float(_)) => {
                format!(
                    "CASE typeof({non_text}) WHEN 'integer' THEN {non_text} + 0.0 ELSE {non_text} END"
                )
            }
            (Dialect::Sqlite, _) => non_text,
        };
        format!("{} IN ({parameter}, {non_text})", self.build_key_operand(column, "stored"))
    }

    /// `column` of the table named `alias`, in a form that compares as the key does.
    fn build_key_operand(&self, column: usize, alias: &str) -> String {
        let storage = &self.storage[column];
        let stored = format!("{alias}.{}", self.column_name(column));
        if let ValueType::Enum(_) = storage.value_type {
            // A domain over an enum has no operators.
            self.cast_sql(column, &stored)
        } else if let Some(collation) = &storage.key_collation {
            format!("{stored} COLLATE {}", quote(collation))
        } else {
            stored
        }
    }

    /// Whether `column` can hold one value as several texts, which the database takes as unequal.
    pub(crate) fn has_key_spellings(&self, column: usize) -> bool {
        let value_type = &self.storage[column].value_type;
        self.dialect == Dialect::Sqlite
            && matches!(value_type, ValueType::Temporal { .. } | ValueType::Boolean)
    }

    /// The columns as text.
    pub(crate) fn as_text(&self, columns: &[usize]) -> String {
        list(columns.iter().map(|&column| {
            let name = self.column_name(column);
            match (self.dialect, self.table.columns[column].kind) {
                (Dialect::Sqlite, _) => name,
                (_, ColumnType::DateTime) => format!("to_json({name}) #>> '{{}}'"),
                _ if matches!(self.storage[column].value_type, ValueType::Money { .. }) => {
                    format!("CAST(CAST({name} AS numeric) AS text)")
                }
                _ => format!("CAST({name} AS text)"),
            }
        }))
    }

    /// Selects the columns as text, in key order.
    pub(crate) fn select(&self, columns: &[usize]) -> String {
        let select = format!("SELECT {} FROM {} AS stored", self.as_text(columns), self.sql_name);
        let key = self.table.key.iter().map(|&at| format!("stored.{}", self.column_name(at)));
        if self.table.key.is_empty() { select } else { format!("{select} ORDER BY {}", list(key)) }
    }
}
