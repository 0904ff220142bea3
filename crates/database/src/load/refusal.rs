//! Why a database did not store a row.

use super::{Load, Step};
use crate::driver::Dialect;

/// A row that the database did not store. None of its writes remain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The row's index in its batch.
    pub row: usize,
    /// The index of the step that failed.
    pub step: usize,
    /// The index of the offending cell, if it is known.
    pub cell: Option<usize>,
    /// The table and the reason.
    pub message: String,
    /// The kind of reason.
    pub cause: RefusalCause,
}

/// The kind of reason for a [`Refusal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalCause {
    /// A type, a constraint, a policy or a trigger raised an error.
    Error,
    /// The database dropped the row without an error.
    Ignored,
    /// The row refers to a row of its own table that is not stored.
    MissingOwnParent {
        /// The index in the `foreign_keys` of the step's table.
        foreign_key: usize,
    },
}

/// Why a step failed, before the offending cell is known.
#[derive(Clone, Debug)]
pub(crate) struct Violation {
    pub(crate) cause: RefusalCause,
    pub(crate) message: String,
    /// The indexes of the table's columns that are involved. The last one written is reported.
    pub(crate) columns: Vec<usize>,
}

impl Violation {
    pub(crate) fn new(message: impl Into<String>, columns: Vec<usize>) -> Violation {
        Violation { cause: RefusalCause::Error, message: message.into(), columns }
    }

    pub(crate) fn for_dropped_row(step: &Step) -> Violation {
        let message = match step.relation.dialect {
            Dialect::Sqlite => "a trigger or an `ON CONFLICT IGNORE` clause dropped it",
            Dialect::Postgres => "a trigger, a rule or a row-level security policy dropped it",
        };
        Violation { cause: RefusalCause::Ignored, ..Violation::new(message, Vec::new()) }
    }

    pub(crate) fn for_missing_row(step: &Step) -> Violation {
        let columns = step.key.iter().take(1).map(|key| key.column).collect();
        Violation::new("no row has this key, and the mode is `update`", columns)
    }

    pub(crate) fn for_changed_identity(step: &Step, column: usize) -> Violation {
        let name = &step.relation.table.columns[column].name;
        let message = format!(
            "`{name}` is GENERATED ALWAYS AS IDENTITY, and the stored row has another value"
        );
        Violation::new(message, vec![column])
    }
}

impl Load {
    pub(crate) fn build_refusal(
        &self,
        row_index: usize,
        step_index: usize,
        violation: Violation,
    ) -> Refusal {
        let step = &self.steps[step_index];
        let Violation { cause, message, columns } = violation;
        let assignment = columns.iter().rev().find_map(|&column| step.find_assignment(column));
        let verb = if cause == RefusalCause::Ignored { "ignored" } else { "refused" };
        Refusal {
            row: row_index,
            step: step_index,
            cell: assignment.map(|assignment| assignment.source),
            message: format!("`{}` {verb} the row: {message}", step.relation.table.name),
            cause,
        }
    }
}

impl Step {
    /// The columns whose names are words of `text`, such as an SQL expression.
    pub(crate) fn find_mentioned_columns(&self, text: &str) -> Vec<usize> {
        let table = &self.relation.table;
        let words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
        match table.position(text) {
            Some(column) => vec![column],
            None => words.rev().filter_map(|word| table.position(word)).collect(),
        }
    }
}
