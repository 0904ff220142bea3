//! Writing one row, in a way that every database follows.

use regather_record::Row;

use super::statements::{Statement, StepStatements};
use super::{Load, Outcome, Step, Violation, Written};
use crate::Values;
use crate::driver::Session;
use crate::error::Result;

/// A session that can tell an error of one row from an error that ends the load.
pub(crate) trait RowWriter: Session {
    /// The error of a statement, with all that the database said about it.
    type Error;

    /// Runs a statement of `step`. Returns the number of rows that it found or itself changed.
    fn run_statement(
        &mut self,
        step: &Step,
        sql: &str,
        values: &[Option<&str>],
        rows: &mut Vec<Values>,
    ) -> Result<u64, Self::Error>;

    /// Reviews the `result` of a step, while the row's earlier writes are still in place.
    fn check_step(
        &mut self,
        _load: &Load,
        _step_index: usize,
        _row: &Row<'_>,
        result: StepResult<Self::Error>,
    ) -> StepResult<Self::Error> {
        result
    }

    /// Explains `error` once the row's writes are undone. Fails if it is not the row's error.
    fn diagnose_error(
        &mut self,
        load: &Load,
        step_index: usize,
        row: &Row<'_>,
        error: Self::Error,
    ) -> Result<Violation>;
}

pub(crate) enum StepError<E> {
    Statement(E),
    Violation(Violation),
}

/// The rows that a step returned.
pub(crate) type StepResult<E> = Result<Vec<Values>, StepError<E>>;

/// What the steps returned, or the index and error of the step that failed.
pub(crate) type RowResult<E> = Result<Vec<Written>, (usize, StepError<E>)>;

impl StepStatements<Statement> {
    pub(super) fn with_parameters(step: &Step) -> Self {
        let returning = match step.returning.as_slice() {
            [] => String::new(),
            columns => format!(" RETURNING {}", step.relation.as_text(columns)),
        };
        let dialect = step.relation.dialect;
        StepStatements::new(step, &returning, |build_sql| Statement::new(dialect, build_sql))
    }
}

impl Load {
    /// Takes every step for the row at `index` of its batch, or none of them.
    pub(crate) fn write_row<W: RowWriter>(
        &self,
        writer: &mut W,
        row: &Row<'_>,
        index: usize,
    ) -> Result<Outcome> {
        if let Some(refusal) = self.screen(row, index) {
            return Ok(Err(refusal));
        }
        writer.run("SAVEPOINT regather_row", &[], &mut Vec::new())?;
        let (step_index, error) = match self.run_steps(writer, row) {
            Ok(written) => {
                writer.run("RELEASE regather_row", &[], &mut Vec::new())?;
                return Ok(Ok(written));
            }
            Err(failure) => failure,
        };
        // If the transaction is lost, the row's error explains why.
        let rollback = writer.execute(ROLL_BACK_ROW);
        let violation = match error {
            StepError::Statement(error) => writer.diagnose_error(self, step_index, row, error)?,
            StepError::Violation(violation) => violation,
        };
        rollback?;
        Ok(Err(self.build_refusal(index, step_index, violation)))
    }

    /// Takes the steps for `row`, and undoes them whatever the result.
    pub(crate) fn probe_row<W: RowWriter>(
        &self,
        writer: &mut W,
        row: &Row<'_>,
    ) -> Result<RowResult<W::Error>> {
        writer.run("SAVEPOINT regather_row", &[], &mut Vec::new())?;
        let result = self.run_steps(writer, row);
        writer.execute(ROLL_BACK_ROW)?;
        Ok(result)
    }

    fn run_steps<W: RowWriter>(&self, writer: &mut W, row: &Row<'_>) -> RowResult<W::Error> {
        let mut written = Vec::new();
        for (index, (step, statements)) in self.steps.iter().zip(&self.statements).enumerate() {
            if step.applies_to(row) {
                let result = StepRunner { writer, step, row, returned: Vec::new() }.run(statements);
                let result = writer.check_step(self, index, row, result);
                let rows = result.map_err(|error| (index, error))?;
                written.extend(rows.into_iter().map(|values| Written { step: index, values }));
            }
        }
        Ok(written)
    }
}

const ROLL_BACK_ROW: &str = "ROLLBACK TO regather_row; RELEASE regather_row";

/// Takes one step for one row. `postgres::staging` does the same in PL/pgSQL.
struct StepRunner<'a, W> {
    writer: &'a mut W,
    step: &'a Step,
    row: &'a Row<'a>,
    returned: Vec<Values>,
}

impl<W: RowWriter> StepRunner<'_, W> {
    fn run(mut self, statements: &StepStatements<Statement>) -> StepResult<W::Error> {
        let step = self.step;
        let refuse = |violation| Err(StepError::Violation(violation));
        for (column, query) in &statements.identity_checks {
            if self.finds_row(Some(query))? {
                return refuse(Violation::for_changed_identity(step, *column));
            }
        }
        if let Some(update) = &statements.update
            && self.writes_row(update)?
        {
            return Ok(self.returned);
        }
        if self.finds_row(statements.find.as_ref())? {
            let comparison = statements.find_unchanged.as_ref();
            if comparison.is_some() && !self.finds_row(comparison)? {
                return refuse(Violation::for_dropped_row(step));
            }
            return Ok(self.returned);
        }
        let Some(insert) = &statements.insert else {
            return refuse(Violation::for_missing_row(step));
        };
        let counter = statements.write_counter.as_deref();
        let count_before = self.read_counter(counter)?;
        let is_stored = self.writes_row(insert)?
            || self.read_counter(counter)? != count_before
            || self.finds_row(statements.find_inserted.as_ref())?;
        if is_stored { Ok(self.returned) } else { refuse(Violation::for_dropped_row(step)) }
    }

    fn writes_row(&mut self, statement: &Statement) -> Result<bool, StepError<W::Error>> {
        let values = statement.get_parameters(self.row);
        let count =
            self.writer.run_statement(self.step, &statement.sql, &values, &mut self.returned);
        Ok(count.map_err(StepError::Statement)? > 0)
    }

    fn finds_row(&mut self, query: Option<&Statement>) -> Result<bool, StepError<W::Error>> {
        let Some(query) = query else { return Ok(false) };
        Ok(!self.run_query(&query.sql, &query.get_parameters(self.row))?.is_empty())
    }

    fn read_counter(&mut self, counter: Option<&str>) -> StepResult<W::Error> {
        let Some(counter) = counter else { return Ok(Vec::new()) };
        self.run_query(&format!("SELECT {counter}"), &[])
    }

    fn run_query(&mut self, sql: &str, values: &[Option<&str>]) -> StepResult<W::Error> {
        let mut rows = Vec::new();
        self.writer
            .run_statement(self.step, sql, values, &mut rows)
            .map_err(StepError::Statement)?;
        Ok(rows)
    }
}
