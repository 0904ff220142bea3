//! What is written for each row of a load.
//!
//! `row` writes one row, and defines what a load means. Each database has a faster way for many
//! rows, which it takes only where the result is the same.

mod order;
mod refusal;
mod row;
mod settled;
pub(crate) mod sql;
mod statements;

use std::sync::Arc;

use regather_record::{Batch, Row};

pub(crate) use self::refusal::Violation;
pub use self::refusal::{Refusal, RefusalCause};
pub(crate) use self::row::{RowWriter, StepError, StepResult};
pub(crate) use self::settled::Settled;
pub(crate) use self::statements::{Statement, StepStatements};
use crate::convert::dynamic::spells_number;
use crate::driver::value;
use crate::{Relation, Values};

/// What a step does with its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Adds a row.
    Insert,
    /// Changes the row with this key, or adds it.
    Upsert,
    /// Changes the row with this key. Without one, the row is refused.
    Update,
    /// Adds the row unless its key is there.
    AddIfMissing,
}

/// A column, and the cell of each row that fills it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assignment {
    /// The column's position in its table.
    pub column: usize,
    /// The position in a row of the cell with the value, as the column's
    /// [`Converter`](crate::Converter) made it.
    pub cell: usize,
    /// The cell that the value was converted from, which a refusal names.
    pub source: usize,
    /// A cell that is null when the column is to be left alone: a stored row keeps its value, and
    /// a new row gets the default. The value's own cell is then null too, and may be this one.
    pub only_with: Option<usize>,
    /// Whether the value is added to the stored one.
    pub adds: bool,
}

impl Assignment {
    /// Sets the column to the cell.
    pub fn new(column: usize, cell: usize) -> Assignment {
        Assignment { column, cell, source: cell, only_with: None, adds: false }
    }
}

/// One write to one table.
#[derive(Clone, Debug)]
pub struct Step {
    /// The table.
    pub relation: Arc<Relation>,
    /// What is done.
    pub action: Action,
    /// The columns that find a stored row, and their cells. An insert needs none.
    pub key: Vec<Assignment>,
    /// The other columns.
    pub values: Vec<Assignment>,
    /// The step is left out for a row in which one of these cells is null.
    pub only_with: Vec<usize>,
    /// The columns that [`Connection::load_row`](crate::Connection::load_row) gives back.
    pub returning: Vec<usize>,
    /// Whether a date, time or boolean in a SQLite key also finds the row that holds the text of
    /// its `source` cell, such as `03-Apr-21`, which a writer that converts nothing has stored.
    pub matches_source_text: bool,
}

impl Step {
    /// A step for every row, which returns nothing.
    pub fn new(
        relation: Arc<Relation>,
        action: Action,
        key: Vec<Assignment>,
        values: Vec<Assignment>,
    ) -> Step {
        Step {
            relation,
            action,
            key,
            values,
            only_with: Vec::new(),
            returning: Vec::new(),
            matches_source_text: false,
        }
    }

    pub(crate) fn assignments(&self) -> impl Iterator<Item = &Assignment> + Clone {
        self.key.iter().chain(&self.values)
    }

    pub(crate) fn find_assignment(&self, column: usize) -> Option<&Assignment> {
        self.assignments().find(|assignment| assignment.column == column)
    }

    /// Makes a null leave a required serial or identity column to the database, unless it is part
    /// of the key: such a row would be added again by every load.
    fn default_null_identities(&mut self) {
        for assignment in &mut self.values {
            let sequence = self.relation.properties.find_sequence(assignment.column);
            if sequence.is_some_and(|sequence| sequence.is_required)
                && !self.relation.table.key.contains(&assignment.column)
            {
                assignment.only_with = Some(assignment.cell);
            }
        }
    }

    #[inline]
    pub(crate) fn applies_to(&self, row: &Row<'_>) -> bool {
        self.only_with.iter().all(|&cell| value(row, cell).is_some())
    }

    /// Whether it changes a stored row.
    pub(crate) fn updates(&self) -> bool {
        matches!(self.action, Action::Upsert | Action::Update) && !self.values.is_empty()
    }

    /// The cells that must be filled for a statement of many rows to write a row rightly.
    fn needed_in_bulk(&self) -> impl Iterator<Item = usize> {
        self.assignments().filter_map(|assignment| {
            let has_default = self.relation.storage[assignment.column].default.is_some();
            assignment
                .only_with
                .filter(|&flag| has_default || self.updates() && flag != assignment.cell)
        })
    }

    /// The cells of the key in whose columns a number may be stored as text.
    fn get_untyped_key_cells(&self) -> impl Iterator<Item = usize> {
        let is_untyped =
            |key: &&Assignment| self.relation.storage[key.column].value_type.is_untyped();
        self.key.iter().filter(is_untyped).map(|key| key.cell)
    }

    /// The assignments that the database would let be null although a key must not be.
    fn needed_for_key(&self) -> impl Iterator<Item = &Assignment> {
        let finds = self.action != Action::Insert;
        let lax = move |column: usize| self.relation.storage[column].takes_null_key;
        let keys = self.key.iter().filter(move |key| finds || lax(key.column));
        keys.chain(self.values.iter().filter(move |value| !finds && lax(value.column)))
    }
}

/// The steps for each row of one transaction: side effects first, then the row's own writes.
#[derive(Debug)]
pub struct Load {
    pub(crate) steps: Vec<Step>,
    statements: Vec<StepStatements<Statement>>,
    /// Whether the last step writes the row, the others are side effects, and the order of
    /// writing them in bulk cannot matter.
    pub(crate) in_bulk: bool,
    needed_in_bulk: Vec<usize>,
    /// An upsert clause would miss the row that has the same number in another storage class.
    untyped_key_cells: Vec<usize>,
    #[cfg(feature = "sqlite")]
    pub(crate) parent_checks: Vec<crate::sqlite::ParentChecks>,
    #[cfg(feature = "sqlite")]
    pub(crate) sqlite: crate::sqlite::Progress,
    #[cfg(feature = "postgres")]
    pub(crate) postgres: crate::postgres::Progress,
}

impl Load {
    /// A load that takes these steps for each row. It serves one transaction.
    pub fn new(mut steps: Vec<Step>) -> Load {
        steps.iter_mut().for_each(Step::default_null_identities);
        let needed = steps.iter().flat_map(Step::needed_in_bulk);
        let keys = steps.last().into_iter().flat_map(Step::needed_for_key).map(|key| key.cell);
        Load {
            statements: steps.iter().map(StepStatements::with_parameters).collect(),
            #[cfg(feature = "sqlite")]
            parent_checks: steps.iter().map(crate::sqlite::ParentChecks::new).collect(),
            in_bulk: are_independent(&steps),
            needed_in_bulk: needed.chain(keys).collect(),
            untyped_key_cells: steps
                .last()
                .into_iter()
                .flat_map(Step::get_untyped_key_cells)
                .collect(),
            steps,
            #[cfg(feature = "sqlite")]
            sqlite: Default::default(),
            #[cfg(feature = "postgres")]
            postgres: Default::default(),
        }
    }

    /// Its steps, in order.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Refuses a row whose key is null, which the database might store.
    pub(crate) fn screen(&self, row: &Row<'_>, index: usize) -> Option<Refusal> {
        let mut steps = self.steps.iter().enumerate().filter(|(_, step)| step.applies_to(row));
        steps.find_map(|(step_index, step)| {
            let key = step.needed_for_key().find(|key| value(row, key.cell).is_none())?;
            let name = &step.relation.table.columns[key.column].name;
            let message = format!("`{name}` is part of the key, and is empty");
            Some(self.build_refusal(index, step_index, Violation::new(message, vec![key.column])))
        })
    }

    /// Whether a statement of many rows can write each of `rows`.
    pub(crate) fn find_ordinary_rows(&self, rows: &Batch) -> Vec<bool> {
        let (true, Some(write)) = (self.in_bulk, self.steps.last()) else {
            return vec![false; rows.len()];
        };
        let mut is_ordinary: Vec<bool> = rows.iter().map(|row| self.is_ordinary(&row)).collect();
        for index in write.find_order_dependent_rows(rows) {
            is_ordinary[index] = false;
        }
        is_ordinary
    }

    #[inline]
    fn is_ordinary(&self, row: &Row<'_>) -> bool {
        self.needed_in_bulk.iter().all(|&cell| value(row, cell).is_some())
            && !self
                .untyped_key_cells
                .iter()
                .any(|&cell| value(row, cell).is_some_and(spells_number))
    }
}

/// Whether no row's fate depends on a side effect of a later row.
fn are_independent(steps: &[Step]) -> bool {
    let Some((write, effects)) = steps.split_last() else { return false };
    let name = |step: &Step| step.relation.table.name.clone();
    let is_met = |step: &Step, by: usize| {
        let table = &step.relation.table;
        table.foreign_keys.iter().enumerate().all(|(index, foreign)| {
            let cell = |column: &usize| step.find_assignment(*column);
            let cells: Vec<_> = foreign.columns.iter().filter_map(cell).map(|a| a.source).collect();
            if step.relation.refers_to_itself(index) {
                // `order` finds the rows that refer to later ones.
                return cells.is_empty()
                    || by == effects.len() && step.find_reference(index).is_some();
            }
            let Some(at) = steps.iter().position(|other| name(other) == foreign.table) else {
                return true;
            };
            // A step may only refer to the row that an earlier step wrote for the same row.
            cells.is_empty() || at < by && steps[at].key.iter().map(|key| key.source).eq(cells)
        })
    };
    let is_effect = |step: &Step| matches!(step.action, Action::Upsert | Action::AddIfMissing);
    write.action != Action::Update
        && write.only_with.is_empty()
        && effects.iter().all(|effect| is_effect(effect) && effect.assignments().all(|a| !a.adds))
        && effects
            .iter()
            .all(|effect| effect.key.iter().all(|k| effect.only_with.contains(&k.cell)))
        && steps.iter().enumerate().all(|(at, step)| {
            let properties = &step.relation.properties;
            !properties.needs_single_rows
                && (!properties.has_children || step.action == Action::Insert)
                && is_met(step, at)
                && steps[..at].iter().all(|earlier| name(earlier) != name(step))
        })
}

/// A row that a step added or changed, as it is now stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Written {
    /// The step's index.
    pub step: usize,
    /// The values of the step's `returning` columns.
    pub values: Values,
}

/// What became of one row.
pub type Outcome = Result<Vec<Written>, Refusal>;
