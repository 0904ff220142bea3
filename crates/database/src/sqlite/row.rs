//! Writing one row to SQLite, whatever its conflict clauses and triggers do.

use regather_record::{Batch, Cell, Row};
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::properties::read_triggers;
use super::tokens::replace_rollbacks;
use crate::driver::{Session, value};
use crate::error::Result;
use crate::load::{RowWriter, StepError, StepResult, Violation};
use crate::{DatabaseError, Load, Outcome, Relation, Step, Values};

impl RowWriter for &Connection {
    type Error = DatabaseError;

    fn run_statement(
        &mut self,
        step: &Step,
        sql: &str,
        values: &[Option<&str>],
        rows: &mut Vec<Values>,
    ) -> Result<u64> {
        run_with_safe_conflicts(self, &step.relation, !step.key.is_empty(), sql, values, rows)
    }

    fn check_step(
        &mut self,
        load: &Load,
        step_index: usize,
        row: &Row<'_>,
        result: StepResult<DatabaseError>,
    ) -> StepResult<DatabaseError> {
        let step = &load.steps[step_index];
        let may_lack_parent = match &result {
            Ok(_) => step.relation.properties.defers_foreign_keys,
            Err(StepError::Statement(error)) => error.to_string().starts_with("FOREIGN KEY"),
            Err(StepError::Violation(_)) => false,
        };
        if !may_lack_parent {
            return result;
        }
        let violation = load.parent_checks[step_index].find_violation(self, step, row);
        match violation.map_err(StepError::Statement)? {
            Some(violation) => Err(StepError::Violation(violation)),
            None => result,
        }
    }

    fn diagnose_error(
        &mut self,
        load: &Load,
        step_index: usize,
        row: &Row<'_>,
        error: DatabaseError,
    ) -> Result<Violation> {
        let DatabaseError::Refused { message, culprit } = error else { return Err(error) };
        let step = &load.steps[step_index];
        let mut columns = culprit.map_or_default(|culprit| step.find_mentioned_columns(&culprit));
        if !columns.iter().any(|&column| step.find_assignment(column).is_some()) {
            columns.extend(find_offending_column(self, load, step, row)?);
        }
        Ok(Violation::new(message, columns))
    }
}

/// `OR ABORT` keeps a conflict from ending the transaction or deleting another row. It also
/// overrides harmless clauses, those in triggers too, so the plain statement then follows.
pub(super) fn run_with_safe_conflicts(
    mut connection: &Connection,
    relation: &Relation,
    has_key: bool,
    sql: &str,
    values: &[Option<&str>],
    rows: &mut Vec<Values>,
) -> Result<u64> {
    let properties = &relation.properties;
    // Without a key, `REPLACE` is how the table identifies a row.
    let may_delete_row = properties.replaces_on_conflict && has_key;
    let takes_conflict_clause = !sql.starts_with("SELECT") && !sql.starts_with("DELETE");
    if properties.rollback_tables.is_empty() && !may_delete_row || !takes_conflict_clause {
        return connection.run(sql, values, rows);
    }
    connection.run("SAVEPOINT regather_conflict", &[], rows)?;
    let result = connection.run(&sql.replacen(' ', " OR ABORT ", 1), values, rows);
    let Err(DatabaseError::Refused { message, culprit }) = result else {
        return result.and_then(|count| {
            Ok(connection.execute_batch("RELEASE regather_conflict").map(|()| count)?)
        });
    };
    connection.execute_batch("ROLLBACK TO regather_conflict; RELEASE regather_conflict")?;
    let table = &relation.table;
    let is_conflict_in = |name: &String| message.contains(&format!(" constraint failed: {name}."));
    let is_own_conflict = is_conflict_in(&table.name);
    if properties.rollback_tables.iter().any(is_conflict_in) {
        return Err(DatabaseError::Refused { message, culprit });
    }
    let row_count = connection.run(sql, values, rows)?;
    let key = table.key.iter().map(|&key| format!("{}.{}", table.name, table.columns[key].name));
    let conflict = message.strip_prefix("UNIQUE constraint failed: ");
    if is_own_conflict && row_count > 0 && conflict.is_some_and(|names| !names.split(", ").eq(key))
    {
        let message = format!("{message}, and `ON CONFLICT REPLACE` would delete another row");
        return Err(DatabaseError::Refused { message, culprit });
    }
    Ok(row_count)
}

/// The first column with another value in which the row would be accepted. It serves errors that
/// name no column, such as those of triggers, functions and named constraints.
fn find_offending_column(
    mut connection: &Connection,
    load: &Load,
    step: &Step,
    row: &Row<'_>,
) -> Result<Option<usize>> {
    let mut variant = Batch::default();
    for assignment in step.values.iter().filter(|assignment| value(row, assignment.cell).is_some())
    {
        // `1` suits most `NOT NULL` columns: it is text, a number and JSON.
        for substitute in [Cell::Absent, Cell::Text("1")] {
            let cells = row.cells().enumerate();
            let cells =
                cells.map(|(index, cell)| if index == assignment.cell { substitute } else { cell });
            variant.clear();
            variant.push_row(0, 0, cells);
            if load.probe_row(&mut connection, &variant.row(0))?.is_ok() {
                return Ok(Some(assignment.column));
            }
        }
    }
    Ok(None)
}

pub(super) fn needs_trial(load: &Load) -> bool {
    load.steps.iter().any(|step| step.relation.properties.rolls_back_in_trigger)
}

/// Writes `rows` although a trigger could roll back the whole transaction. A trial, with copies of
/// the triggers that only abort their statement, shows which rows to leave out. The real triggers
/// then write the others, since the copies may fire in another order.
pub(super) fn write_after_trial<'a>(
    mut connection: &Connection,
    load: &Load,
    rows: impl Iterator<Item = Row<'a>> + Clone,
) -> Result<Vec<Outcome>> {
    begin_trial(connection)?;
    let write_row = |(index, row)| load.write_row(&mut connection, &row, index);
    let trial: Result<Vec<Outcome>> = rows.clone().enumerate().map(write_row).collect();
    let rollback = end_trial(connection);
    let mut outcomes = trial?;
    rollback?;
    for (index, row) in rows.enumerate() {
        if outcomes[index].is_ok() {
            outcomes[index] = load.write_row(&mut connection, &row, index)?;
        }
    }
    Ok(outcomes)
}

/// Replaces the triggers with copies that only abort their statement, until [`end_trial`].
pub(super) fn begin_trial(connection: &Connection) -> Result<()> {
    connection.execute_batch("SAVEPOINT regather_trial")?;
    for (_, sql) in read_triggers(connection)?.iter().rev() {
        connection.execute_batch(&replace_rollbacks(sql).replacen(' ', " TEMP ", 1))?;
    }
    // This leaves temporary triggers enabled.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    Ok(())
}

pub(super) fn end_trial(connection: &Connection) -> Result<()> {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, true)?;
    Ok(connection.execute_batch("ROLLBACK TO regather_trial; RELEASE regather_trial")?)
}
