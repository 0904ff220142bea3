//! Finds the foreign key that a row violates. SQLite never says which, and checks a deferred one
//! only at the commit.

use regather_record::Row;
use regather_record::text::excerpt;
use rusqlite::Connection;

use crate::driver::{Dialect, Session, list, quote};
use crate::error::Result;
use crate::load::sql::CellSql;
use crate::load::{Statement, Violation};
use crate::{Action, RefusalCause, Step};

/// For each foreign key that a step writes: its index, and a query that returns its values if
/// they have no parent.
#[derive(Debug)]
pub(crate) struct ParentChecks(Vec<(usize, Statement)>);

impl ParentChecks {
    pub(crate) fn new(step: &Step) -> ParentChecks {
        let mut checks = Vec::new();
        if step.relation.dialect != Dialect::Sqlite {
            return ParentChecks(checks);
        }
        for (index, foreign_key) in step.relation.table.foreign_keys.iter().enumerate() {
            if foreign_key.columns.iter().any(|&column| step.find_assignment(column).is_some()) {
                let build_sql = |cell: CellSql<'_>| build_query(step, index, cell);
                checks.push((index, Statement::new(Dialect::Sqlite, &build_sql)));
            }
        }
        // A row that also lacks a parent in another table is not worth retrying.
        checks.sort_by_key(|(index, _)| step.relation.refers_to_itself(*index));
        ParentChecks(checks)
    }

    pub(super) fn find_violation(
        &self,
        mut connection: &Connection,
        step: &Step,
        row: &Row<'_>,
    ) -> Result<Option<Violation>> {
        for (index, query) in &self.0 {
            let mut orphans = Vec::new();
            connection.run(&query.sql, &query.get_parameters(row), &mut orphans)?;
            let Some(values) = orphans.pop() else { continue };
            let foreign_key = &step.relation.table.foreign_keys[*index];
            let key = list(values.into_iter().flatten());
            let message = format!(
                "a foreign key fails, as `{}` is not in `{}`",
                excerpt(&key),
                foreign_key.table
            );
            let mut violation = Violation::new(message, foreign_key.columns.clone());
            if step.relation.refers_to_itself(*index) {
                violation.cause = RefusalCause::MissingOwnParent { foreign_key: *index };
            }
            return Ok(Some(violation));
        }
        Ok(None)
    }
}

fn build_query(step: &Step, foreign_key: usize, cell: CellSql<'_>) -> String {
    let foreign_key = &step.relation.table.foreign_keys[foreign_key];
    let (mut values, mut conditions, mut matches) = (Vec::new(), Vec::new(), Vec::new());
    for (index, &column) in foreign_key.columns.iter().enumerate() {
        values.push(format!("{} AS v{index}", build_value(step, column, cell)));
        conditions.push(format!("v{index} IS NOT NULL"));
        // The unary plus leaves the comparison to the parent's affinity.
        matches.push(format!("parent.{} = +child.v{index}", quote(&foreign_key.referenced[index])));
    }
    format!(
        "SELECT * FROM (SELECT {}) AS child WHERE {} \
         AND NOT EXISTS (SELECT 1 FROM {} AS parent WHERE {})",
        list(values),
        conditions.join(" AND "),
        quote(&foreign_key.table),
        matches.join(" AND ")
    )
}

/// The value of `column` once the row is written: the cell, the stored value or the default.
fn build_value(step: &Step, column: usize, cell: CellSql<'_>) -> String {
    let relation = &step.relation;
    if let Some(assignment) = step.find_assignment(column) {
        return relation.cast_sql(column, &cell(assignment.cell));
    }
    let default = relation.storage[column].default.as_deref().unwrap_or("NULL");
    if step.action == Action::Insert {
        return format!("({default})");
    }
    format!(
        "(SELECT stored.{} FROM {} AS stored WHERE {} UNION ALL SELECT {default})",
        relation.column_name(column),
        relation.sql_name,
        step.has_key(cell)
    )
}
