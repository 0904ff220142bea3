//! Decides whether an error belongs to a row, and to which of its columns.
//!
//! The SQLSTATE alone cannot: a bad `ltree` shares its code with a syntax error, a policy shares
//! its code with a missing privilege, and a trigger may raise any code.

use hashbrown::HashSet;
use postgres::error::DbError;
use regather_record::Row;

use super::Link;
use super::block::build_output;
use crate::driver::value;
use crate::error::Result;
use crate::load::{RowWriter, StepError, Violation};
use crate::properties::{Constraint, ConstraintKind};
use crate::{Action, DatabaseError, Load, Refusal, RefusalCause, Relation, Step, Values};

/// The SQLSTATE prefixes of failures of the connection, the transaction or the server.
pub(super) const SESSION_STATES: [&str; 15] = [
    "08", "25", "26", "28", "2D", "3B", "3D", "40", "53", "55", "57", "58", "F0", "XX001", "XX002",
];

/// The prefixes that usually mean a wrong statement, but that a value can also cause.
const STATEMENT_STATES: [&str; 4] = ["0A", "3F", "42", "XX000"];

const INSUFFICIENT_PRIVILEGE: &str = "42501";

fn has_prefix(state: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| state.starts_with(prefix))
}

/// Whether writing the same rows in another way could avoid `error`, or find the row that causes it.
pub(super) fn is_retryable(error: &std::io::Error) -> bool {
    let state = error.get_ref().and_then(|error| error.downcast_ref::<postgres::Error>()?.code());
    state.is_some_and(|state| !has_prefix(state.code(), &SESSION_STATES))
}

/// The fields of an error that PL/pgSQL can read too. A missing one is empty.
pub(super) struct ServerError {
    pub(super) state: String,
    pub(super) message: String,
    pub(super) detail: String,
    pub(super) table: String,
    pub(super) column: String,
    pub(super) constraint: String,
}

impl From<&DbError> for ServerError {
    fn from(error: &DbError) -> ServerError {
        let copy = |field: Option<&str>| field.unwrap_or_default().to_owned();
        ServerError {
            state: error.code().code().to_owned(),
            message: error.message().to_owned(),
            detail: copy(error.detail()),
            table: copy(error.table()),
            column: copy(error.column()),
            constraint: copy(error.constraint()),
        }
    }
}

impl ServerError {
    /// Whether the SQLSTATE alone shows that some values caused the error.
    fn is_data_error(&self) -> bool {
        !has_prefix(&self.state, &SESSION_STATES) && !has_prefix(&self.state, &STATEMENT_STATES)
    }

    /// The message, with the detail if that names a key rather than the whole row.
    fn format_reason(&self) -> String {
        if matches!(&*self.state, "23503" | "23505" | "23P01") && !self.detail.is_empty() {
            return format!("{}. {}", self.message, self.detail);
        }
        self.message.clone()
    }

    fn find_constraint<'a>(&self, step: &'a Step) -> Option<&'a Constraint> {
        let is_missing_partition = self.state == "23514" && self.constraint.is_empty();
        let name = if is_missing_partition { &self.table } else { &self.constraint };
        step.relation.properties.constraints.iter().find(|constraint| {
            constraint.name == *name
                && (constraint.kind == ConstraintKind::PartitionKey) == is_missing_partition
        })
    }
}

impl From<postgres::Error> for DatabaseError {
    fn from(error: postgres::Error) -> DatabaseError {
        let Some(error) = error.as_db_error().map(ServerError::from) else {
            return DatabaseError::Failed(super::with_causes(&error));
        };
        let message = error.format_reason();
        if !error.is_data_error() {
            return DatabaseError::Failed(message);
        }
        let culprit = [error.column, error.constraint].into_iter().find(|name| !name.is_empty());
        DatabaseError::Refused { message, culprit }
    }
}

/// An error that occurred while a step wrote a row.
pub(super) struct RowError<'a> {
    pub(super) row: Row<'a>,
    pub(super) step_index: usize,
    pub(super) error: ServerError,
}

impl RowError<'_> {
    /// `failed_cast` is the column whose value gives the same error when it is cast alone.
    fn build_violation(&self, step: &Step, failed_cast: Option<usize>) -> Violation {
        let (error, relation) = (&self.error, &step.relation);
        let constraint = error.find_constraint(step);
        let mut columns = match (failed_cast.or(relation.table.position(&error.column)), constraint)
        {
            (Some(column), _) => vec![column],
            (None, Some(constraint)) => constraint.columns.clone(),
            (None, None) => self.find_quoted_columns(step),
        };
        if error.state == "54000" && failed_cast.is_none() {
            // An index entry is too large. The server does not always name the index.
            if constraint.is_none() {
                let indexes = relation.properties.constraints.iter().filter(|constraint| {
                    matches!(constraint.kind, ConstraintKind::Index | ConstraintKind::PrimaryKey)
                });
                columns = indexes.flat_map(|index| index.columns.clone()).collect();
            }
            columns.sort_by_key(|&column| self.get_value(step, column).map(str::len));
        }
        // A generated column stands for those that it is computed from.
        for column in columns.clone() {
            if relation.table.columns[column].computed
                && let Some(expression) = &relation.storage[column].default
            {
                columns.extend(step.find_mentioned_columns(expression));
            }
        }
        let mut violation = Violation::new(error.format_reason(), columns);
        match constraint.map(|constraint| constraint.kind) {
            Some(ConstraintKind::OwnForeignKey(foreign_key)) => {
                violation.cause = RefusalCause::MissingOwnParent { foreign_key };
            }
            Some(ConstraintKind::PrimaryKey)
                if error.state == "23505"
                    && step.action == Action::Upsert
                    && relation.properties.has_row_security =>
            {
                violation.cause = RefusalCause::Ignored;
                violation.message = "row-level security hides the stored row with this key".into();
            }
            _ => {}
        }
        violation
    }

    fn get_value(&self, step: &Step, column: usize) -> Option<&str> {
        value(&self.row, step.find_assignment(column)?.cell)
    }

    /// The columns whose values the message has in quotes, with the first of them last.
    fn find_quoted_columns(&self, step: &Step) -> Vec<usize> {
        let is_quoted = |column: &usize| {
            let value = self.get_value(step, *column);
            value.is_some_and(|value| self.error.message.contains(&format!("\"{value}\"")))
        };
        (0..step.relation.table.columns.len()).rev().filter(is_quoted).collect()
    }

    /// Whether the origin of the error, which only a client receives, shows that the row caused it.
    fn is_caused_by_row(&self, step: &Step, origin: &DbError) -> bool {
        has_row_origin(origin, !self.find_quoted_columns(step).is_empty())
    }
}

/// Whether `origin` shows that a row caused the error. `quotes_value` is whether its message quotes
/// one of the row's values.
fn has_row_origin(origin: &DbError, quotes_value: bool) -> bool {
    let state = origin.code().code();
    // `ExecWithCheckOptions` applies row-level security policies.
    if matches!(origin.routine(), Some("exec_stmt_raise" | "ExecWithCheckOptions")) {
        return true;
    }
    // An error in SQL text has a position, and one in PL/pgSQL comes from its interpreter.
    let is_in_code =
        origin.position().is_some() || origin.file().is_some_and(|file| file.starts_with("pl_"));
    let is_from_function =
        has_prefix(state, &STATEMENT_STATES) && state != INSUFFICIENT_PRIVILEGE && !is_in_code;
    // The parsers of types such as `ltree`, `hstore` and `tsquery` raise these two codes.
    is_from_function && (matches!(state, "42601" | "XX000") || quotes_value)
}

/// Classifies an error of `sql`, which selects, updates or deletes rows of `relation` by key.
pub(super) fn diagnose_keyed_error(
    error: postgres::Error,
    relation: &Relation,
    sql: &str,
    values: &[Option<&str>],
) -> DatabaseError {
    let Some(origin) = error.as_db_error() else { return error.into() };
    let error = ServerError::from(origin);
    let quotes_value =
        values.iter().flatten().any(|value| error.message.contains(&format!("\"{value}\"")));
    if error.is_data_error() || has_row_origin(origin, quotes_value) {
        return DatabaseError::Refused { message: error.format_reason(), culprit: None };
    }
    let command = sql.split(' ').next().unwrap_or_default();
    let table = &relation.table.name;
    let mut message =
        format!("cannot {} rows of `{table}`: {}", command.to_lowercase(), error.message);
    if error.state == INSUFFICIENT_PRIVILEGE {
        message += &format!(
            ". The role needs {command} on the table, and the privileges that its triggers use"
        );
    }
    DatabaseError::Failed(message)
}

/// For each of `errors`, the column whose value gives the same message when it is cast alone.
fn find_failed_casts(
    link: &mut Link,
    load: &Load,
    errors: &[&RowError<'_>],
) -> Result<Vec<Option<usize>>> {
    let (mut input, mut casts) = (Vec::new(), Vec::new());
    for (index, RowError { row, step_index, error }) in errors.iter().enumerate() {
        let step = &load.steps[*step_index];
        let is_explained = !error.column.is_empty()
            || error.find_constraint(step).is_some()
            || has_prefix(&error.state, &["P0", INSUFFICIENT_PRIVILEGE])
            || has_prefix(&error.state, &SESSION_STATES);
        if is_explained {
            continue;
        }
        for assignment in step.assignments() {
            let declared_type = &step.relation.properties.declared_types[assignment.column];
            if declared_type != "text" {
                input.extend([
                    Some(&**declared_type),
                    value(row, assignment.cell),
                    Some(&error.message),
                ]);
                casts.push((index, assignment.column));
            }
        }
    }
    let mut columns = vec![None; errors.len()];
    if casts.is_empty() {
        return Ok(columns);
    }
    // A cast truncates text that an assignment refuses, so a variable is assigned.
    let mut types: Vec<&str> = input.iter().step_by(3).flatten().copied().collect();
    types.sort_unstable();
    types.dedup();
    let build_case = |name: &&str| {
        let literal = super::block::quote_literal(name);
        format!("WHEN {literal} THEN DECLARE probe {name} := regather_input[item + 1]; BEGIN END;")
    };
    let statements = format!(
        "FOR item IN 1..cardinality(regather_input) BY 3 LOOP
             BEGIN
                 CASE regather_input[item] {cases} END CASE;
                 {passed}
             EXCEPTION WHEN OTHERS THEN
                 {failed}
             END;
         END LOOP;",
        cases = types.iter().map(build_case).collect::<String>(),
        passed = build_output(&["false"]),
        failed = build_output(&["SQLERRM = regather_input[item + 2]"]),
    );
    for ((index, column), is_match) in
        casts.into_iter().zip(link.run_block("", &statements, &input)?)
    {
        if is_match.as_deref() == Some("true") {
            columns[index].get_or_insert(column);
        }
    }
    Ok(columns)
}

/// Turns the errors that PL/pgSQL caught, each with its row index and context, into refusals.
/// Fails if one is not its row's error.
pub(super) fn diagnose_caught_errors(
    link: &mut Link,
    load: &Load,
    errors: Vec<(usize, String, RowError<'_>)>,
) -> Result<Vec<Refusal>> {
    let row_errors: Vec<_> = errors.iter().map(|(.., row_error)| row_error).collect();
    let failed_casts = find_failed_casts(link, load, &row_errors)?;
    let mut checked_origins = HashSet::new();
    let mut refusals = Vec::with_capacity(errors.len());
    for ((row_index, context, row_error), failed_cast) in errors.iter().zip(failed_casts) {
        let RowError { step_index, error, .. } = row_error;
        // One statement can violate a policy for one row, and lack a privilege for another.
        let message = if error.state == INSUFFICIENT_PRIVILEGE { &*error.message } else { "" };
        if !error.is_data_error()
            && failed_cast.is_none()
            && checked_origins.insert((&error.state, context, message))
        {
            check_origin(link, load, row_error)?;
        }
        let violation = row_error.build_violation(&load.steps[*step_index], failed_cast);
        refusals.push(load.build_refusal(*row_index, *step_index, violation));
    }
    Ok(refusals)
}

/// Writes the row again to receive the origin of its error. Fails unless the row caused it.
fn check_origin(link: &mut Link, load: &Load, row_error: &RowError<'_>) -> Result<()> {
    let RowError { row, step_index, error } = row_error;
    let is_caused_by_row = if let Err((_, StepError::Statement(repeated))) =
        load.probe_row(link, row)?
        && let Some(origin) = repeated.as_db_error()
        && origin.code().code() == error.state
    {
        row_error.is_caused_by_row(&load.steps[*step_index], origin)
    } else {
        // A wrong statement would have failed again, so the error depends on the stored rows.
        !has_prefix(&error.state, &SESSION_STATES)
    };
    if is_caused_by_row { Ok(()) } else { Err(build_failure(&load.steps[*step_index], error)) }
}

fn build_failure(step: &Step, error: &ServerError) -> DatabaseError {
    let mut message = format!("cannot write `{}`: {}", step.relation.table.name, error.message);
    if error.state == INSUFFICIENT_PRIVILEGE {
        message += match step.action {
            Action::Insert => ". The role needs INSERT on the table",
            Action::AddIfMissing => ". The role needs SELECT and INSERT on the table",
            Action::Update => ". The role needs SELECT and UPDATE on the table",
            Action::Upsert => ". The role needs SELECT, INSERT and UPDATE on the table",
        };
        message += ", and the privileges that its defaults and triggers use";
    }
    DatabaseError::Failed(message)
}

impl RowWriter for Link {
    type Error = postgres::Error;

    fn run_statement(
        &mut self,
        _: &Step,
        sql: &str,
        values: &[Option<&str>],
        rows: &mut Vec<Values>,
    ) -> Result<u64, postgres::Error> {
        self.run_prepared(sql, values, rows)
    }

    fn diagnose_error(
        &mut self,
        load: &Load,
        step_index: usize,
        row: &Row<'_>,
        error: postgres::Error,
    ) -> Result<Violation> {
        let Some(origin) = error.as_db_error() else { return Err(error.into()) };
        let step = &load.steps[step_index];
        let row_error = RowError { row: *row, step_index, error: origin.into() };
        let failed_cast = find_failed_casts(self, load, &[&row_error])?[0];
        if row_error.error.is_data_error()
            || failed_cast.is_some()
            || row_error.is_caused_by_row(step, origin)
        {
            Ok(row_error.build_violation(step, failed_cast))
        } else {
            Err(build_failure(step, &row_error.error))
        }
    }
}
