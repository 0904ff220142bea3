//! The statements that take one step for one row, and that find out what became of the row.

use regather_record::Row;

use super::sql::CellSql;
use super::{Action, Assignment, Step};
use crate::driver::{Dialect, value};
use crate::properties::SkippedUpdates;

/// SQL, and the cell index of each of its parameters.
#[derive(Debug)]
pub(crate) struct Statement {
    pub(crate) sql: String,
    cells: Vec<usize>,
}

impl Statement {
    pub(crate) fn new(dialect: Dialect, build_sql: SqlBuilder<'_>) -> Statement {
        let mut cells = Vec::new();
        let sql = build_sql(&mut |cell| {
            cells.push(cell);
            dialect.parameter(cells.len())
        });
        Statement { sql, cells }
    }

    pub(crate) fn get_parameters<'a>(&self, row: &Row<'a>) -> Vec<Option<&'a str>> {
        self.cells.iter().map(|&cell| value(row, cell)).collect()
    }
}

/// Builds a statement, given the SQL for each cell.
pub(crate) type SqlBuilder<'a> = &'a dyn Fn(CellSql<'_>) -> String;

/// The statements of a step, in the order in which they run. Each query starts with `SELECT`, and
/// only whether it finds a row matters.
#[derive(Debug)]
pub(crate) struct StepStatements<S> {
    /// For each column that no `UPDATE` may set: its index, and a query for a stored row in which
    /// it has another value.
    pub(crate) identity_checks: Vec<(usize, S)>,
    /// An upsert clause would not do: it refuses a row that lacks a required column even when the
    /// stored row has it.
    pub(crate) update: Option<S>,
    /// Finds the stored row, if no `update` has reported one.
    pub(crate) find: Option<S>,
    /// Finds the stored row if it already has the values of a skipped `update`.
    pub(crate) find_unchanged: Option<S>,
    /// `None` if a row that is not stored is refused.
    pub(crate) insert: Option<S>,
    /// An expression that changes if an `insert` that reports no row has stored one.
    pub(crate) write_counter: Option<String>,
    /// Finds the row after an `insert` that reports none.
    pub(crate) find_inserted: Option<S>,
}

impl<S> StepStatements<S> {
    /// `returning` is appended to the statements that write.
    pub(crate) fn new(step: &Step, returning: &str, build: impl Fn(SqlBuilder<'_>) -> S) -> Self {
        let properties = &step.relation.properties;
        let is_immutable = |assignment: &Assignment| {
            let sequence = properties.find_sequence(assignment.column);
            sequence.is_some_and(|sequence| sequence.is_immutable)
        };
        let (identities, values) = step.values.iter().copied().partition(is_immutable);
        let mutable = Step { values, ..step.clone() };
        let identities: Vec<Assignment> = if step.updates() { identities } else { Vec::new() };
        let build_identity_check = |identity: &Assignment| {
            let query = build(&|cell| {
                let name = step.relation.column_name(identity.column);
                let value = step.relation.cast_sql(identity.column, &cell(identity.cell));
                format!("SELECT {} AND stored.{name} <> {value}", step.find(cell))
            });
            (identity.column, query)
        };
        let build_find = || build(&|cell| format!("SELECT {}", step.find(cell)));

        let updates = mutable.updates();
        let may_skip_update = properties.skipped_updates != SkippedUpdates::Never;
        let finds = step.action != Action::Insert && (!updates || may_skip_update);
        let compares = updates && properties.skipped_updates == SkippedUpdates::Possible;
        // A key finds the row for less, unless that means scanning other tables.
        let counts_writes = step.key.is_empty() || properties.has_children || properties.is_view;
        let find_inserted = match step.action {
            _ if step.key.is_empty() => None,
            Action::Insert => Some(build(&|cell| build_comparison(step, cell))),
            _ => Some(build_find()),
        };
        StepStatements {
            identity_checks: identities.iter().map(build_identity_check).collect(),
            update: updates.then(|| build(&|cell| mutable.update(cell) + returning)),
            find: finds.then(build_find),
            find_unchanged: compares.then(|| build(&|cell| build_comparison(&mutable, cell))),
            insert: (step.action != Action::Update)
                .then(|| build(&|cell| step.insert(cell) + returning)),
            write_counter: if counts_writes { properties.write_counter.clone() } else { None },
            find_inserted,
        }
    }
}

/// A query for the stored row, if writing the step's values would not change it.
fn build_comparison(step: &Step, cell: CellSql<'_>) -> String {
    let relation = &step.relation;
    let mut sql = format!("SELECT {}", step.find(cell));
    for assignment in &step.values {
        let assignment = Assignment { adds: assignment.adds && step.updates(), ..*assignment };
        let name = relation.column_name(assignment.column);
        let value = relation.cast_sql(assignment.column, &cell(assignment.cell));
        let value = step.build_new_value(&assignment, &value, assignment.only_with.map(&mut *cell));
        sql += &match relation.dialect {
            Dialect::Sqlite => format!(" AND stored.{name} IS ({value}) COLLATE BINARY"),
            // Some types have no `=`, and others ignore case in it.
            Dialect::Postgres => format!(
                " AND CAST(stored.{name} AS text) COLLATE \"C\" \
                 IS NOT DISTINCT FROM CAST(CAST({value} AS {}) AS text)",
                relation.properties.declared_types[assignment.column]
            ),
        };
    }
    sql
}
