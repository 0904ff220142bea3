//! The SQL of a step. `cell` gives the SQL for the text of a cell: a parameter or a column.

use regather_record::table::ColumnType;

use super::{Assignment, Step};
use crate::convert::{Affinity, ValueType};
use crate::driver::{Dialect, list};

pub(crate) type CellSql<'a> = &'a mut dyn FnMut(usize) -> String;

impl Step {
    /// `INSERT INTO table (columns)`.
    pub(crate) fn insert_into(&self) -> String {
        let (table, columns) = (&self.relation.sql_name, self.column_list());
        match self.relation.dialect {
            Dialect::Sqlite => format!("INSERT INTO {table} AS stored ({columns})"),
            Dialect::Postgres => {
                format!("INSERT INTO {table} AS stored ({columns}) OVERRIDING SYSTEM VALUE")
            }
        }
    }

    pub(crate) fn column_list(&self) -> String {
        list(self.assignments().map(|assignment| self.relation.column_name(assignment.column)))
    }

    /// The values of a new row.
    pub(crate) fn new_values(&self, cell: CellSql<'_>) -> String {
        list(self.assignments().map(|&Assignment { column, cell: own, only_with, .. }| {
            let value = self.relation.cast_sql(column, &cell(own));
            match (only_with, &self.relation.storage[column].default) {
                (Some(flag), Some(default)) => unless_null(&cell(flag), &value, default),
                _ => value,
            }
        }))
    }

    /// The condition that finds the stored row.
    pub(crate) fn has_key(&self, cell: CellSql<'_>) -> String {
        let parts = self.key.iter().map(|key| {
            if !(self.matches_source_text && self.relation.has_key_spellings(key.column)) {
                return self.relation.match_sql(key.column, "stored", &cell(key.cell));
            }
            // The comparison applies the column's affinity, as storing the text did.
            format!(
                "stored.{} IN (SELECT value FROM json_each(\
                 json_insert(regather_spellings({}), '$[#]', {})))",
                self.relation.column_name(key.column),
                cell(key.cell),
                cell(key.source)
            )
        });
        parts.collect::<Vec<_>>().join(" AND ")
    }

    pub(crate) fn insert(&self, cell: CellSql<'_>) -> String {
        format!("{} VALUES ({})", self.insert_into(), self.new_values(cell))
    }

    pub(crate) fn update(&self, cell: CellSql<'_>) -> String {
        let changes = list(self.values.iter().map(|assignment| {
            let value = self.relation.cast_sql(assignment.column, &cell(assignment.cell));
            self.change(assignment, &value, assignment.only_with.map(&mut *cell))
        }));
        let table = &self.relation.sql_name;
        format!("UPDATE {table} AS stored SET {changes} WHERE {}", self.has_key(cell))
    }

    /// What follows `SELECT` to find the stored row.
    pub(crate) fn find(&self, cell: CellSql<'_>) -> String {
        format!("1 FROM {} AS stored WHERE {}", self.relation.sql_name, self.has_key(cell))
    }

    /// The clause that makes an insert of ordinary rows do what the action says.
    pub(crate) fn on_conflict(&self) -> String {
        let key = list(self.key.iter().map(|key| self.relation.column_name(key.column)));
        if self.action == super::Action::Insert {
            return String::new();
        } else if !self.updates() {
            return format!("ON CONFLICT ({key}) DO NOTHING");
        }
        let changes = list(self.values.iter().map(|assignment| {
            let value = format!("excluded.{}", self.relation.column_name(assignment.column));
            let skips_null = assignment.only_with == Some(assignment.cell);
            self.change(assignment, &value, skips_null.then(|| value.clone()))
        }));
        format!("ON CONFLICT ({key}) DO UPDATE SET {changes}")
    }

    /// `column = ...` in a stored row.
    fn change(&self, assignment: &Assignment, value: &str, flag: Option<String>) -> String {
        let name = self.relation.column_name(assignment.column);
        format!("{name} = {}", self.build_new_value(assignment, value, flag))
    }

    /// The value that a stored row gets. It keeps its own if `flag` is null.
    pub(super) fn build_new_value(
        &self,
        assignment: &Assignment,
        value: &str,
        flag: Option<String>,
    ) -> String {
        let name = self.relation.column_name(assignment.column);
        let kind = self.relation.table.columns[assignment.column].kind;
        let is_text = matches!(kind, ColumnType::Text | ColumnType::CaselessText);
        let stored = format!("stored.{name}");
        let value = match (assignment.adds, self.relation.dialect) {
            (false, _) => value.to_owned(),
            (true, Dialect::Postgres) if is_text => {
                format!("(COALESCE({stored}::numeric, 0) + {value}::numeric)::text")
            }
            (true, Dialect::Sqlite) => {
                let is_exact = matches!(
                    self.relation.storage[assignment.column].value_type,
                    ValueType::Integer { .. }
                        | ValueType::Decimal(_)
                        | ValueType::Dynamic(Affinity::Numeric)
                );
                format!("regather_add({stored}, {value}, {})", u8::from(is_exact))
            }
            (true, Dialect::Postgres) => format!("COALESCE({stored}, '0') + {value}"),
        };
        match flag {
            Some(flag) => unless_null(&flag, &value, &stored),
            None => value,
        }
    }
}

fn unless_null(flag: &str, value: &str, otherwise: &str) -> String {
    format!("CASE WHEN {flag} IS NULL THEN ({otherwise}) ELSE {value} END")
}
