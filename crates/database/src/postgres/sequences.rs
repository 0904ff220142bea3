//! Advances the sequences of serial and identity columns past the values that a load supplies.
//!
//! A rollback does not undo `setval`, so it waits for the commit, unless a row needs a generated
//! value sooner.

use std::collections::BTreeMap;

use regather_record::Row;

use super::Link;
use super::block::quote_literal;
use crate::driver::value;
use crate::error::Result;
use crate::properties::Sequence;
use crate::{Action, DatabaseError, Load, Step};

/// The sequences of the columns that the open transaction writes, by name.
pub(super) type SequenceStates = BTreeMap<String, SequenceState>;

pub(super) struct SequenceState {
    sequence: Sequence,
    can_update: bool,
    /// The query for the last value that the sequence has generated, if the role may read it.
    position_query: Option<String>,
    /// Values up to this one need no advance.
    covered: Option<i128>,
    /// The furthest value that the sequence has yet to pass.
    pending: Option<i128>,
}

/// Each step that may store an explicit value, with the sequence and the value's cell index.
fn find_explicit_cells(load: &Load) -> impl Iterator<Item = (&Step, &Sequence, usize)> {
    load.steps.iter().flat_map(|step| {
        let key = if step.action == Action::Update { &[][..] } else { &step.key };
        step.relation.properties.sequences.iter().filter_map(move |sequence| {
            let mut assignments = key.iter().chain(&step.values);
            let assignment = assignments.find(|assignment| assignment.column == sequence.column)?;
            Some((step, sequence, assignment.cell))
        })
    })
}

/// Whether a step may take a value of `sequence` for `row`.
fn generates_value(load: &Load, sequence: &Sequence, row: &Row<'_>) -> bool {
    load.steps.iter().any(|step| {
        let is_default = |other: &Sequence| {
            let assignment = step.find_assignment(other.column);
            assignment.is_none_or(|assignment| {
                assignment.only_with.is_some_and(|flag| value(row, flag).is_none())
            }) && other.name == sequence.name
        };
        step.action != Action::Update
            && step.relation.properties.sequences.iter().any(is_default)
            && step.applies_to(row)
    })
}

impl Link {
    /// Call it before `rows` are written. If some of them take generated values, it advances the
    /// sequence past the explicit values of the others, so that the two cannot collide.
    pub(super) fn prepare_sequences<'a>(
        &mut self,
        load: &Load,
        rows: impl Iterator<Item = Row<'a>> + Clone,
    ) -> Result<()> {
        for (step, sequence, cell) in find_explicit_cells(load) {
            if !self.sequences.contains_key(&sequence.name) {
                let state = SequenceState::read(&mut self.client, step, sequence)?;
                self.sequences.insert(sequence.name.clone(), state);
            }
            if let Some(state) = self.sequences.get_mut(&sequence.name)
                && rows.clone().any(|row| generates_value(load, sequence, &row))
            {
                state.add_values(&mut self.client, step, cell, rows.clone())?;
                state.advance(&mut self.client)?;
            }
        }
        Ok(())
    }

    /// Records the explicit values of stored `rows`, for [`Link::advance_sequences`].
    pub(super) fn record_explicit_values<'a>(
        &mut self,
        load: &Load,
        rows: impl Iterator<Item = Row<'a>> + Clone,
    ) -> Result<()> {
        for (step, sequence, cell) in find_explicit_cells(load) {
            if let Some(state) = self.sequences.get_mut(&sequence.name) {
                state.add_values(&mut self.client, step, cell, rows.clone())?;
            }
        }
        Ok(())
    }

    pub(super) fn advance_sequences(&mut self) -> Result<()> {
        std::mem::take(&mut self.sequences)
            .values_mut()
            .try_for_each(|state| state.advance(&mut self.client))
    }
}

impl SequenceState {
    fn read(client: &mut postgres::Client, step: &Step, sequence: &Sequence) -> Result<Self> {
        let relation = &step.relation;
        let sql = "SELECT has_sequence_privilege($1::text, 'UPDATE'),
                          has_sequence_privilege($1::text, 'SELECT'),
                          has_sequence_privilege($1::text, 'USAGE'),
                          has_column_privilege($2::text, $3::text, 'SELECT')";
        let column_name = &relation.table.columns[sequence.column].name;
        let privileges =
            client.query_one(sql, &[&sequence.name, &relation.sql_name, column_name])?;
        let can_update: bool = privileges.try_get(0)?;
        let literal = quote_literal(&sequence.name);
        let position_query = if privileges.try_get(1)? {
            Some(format!(
                "SELECT last_value::numeric - CASE WHEN is_called THEN 0 ELSE {} END FROM {}",
                sequence.increment.signum(),
                sequence.name
            ))
        } else if privileges.try_get(2)? {
            Some(format!("SELECT pg_sequence_last_value({literal})"))
        } else {
            None
        };
        let mut covered = None;
        if !can_update && privileges.try_get(3)? {
            // A value within those already stored makes nothing worse, so it needs no privilege.
            let aggregate = if sequence.increment > 0 { "max" } else { "min" };
            let column = relation.column_name(sequence.column);
            let sql = format!("SELECT {aggregate}({column}) FROM {}", relation.sql_name);
            covered = query_integer(client, &sql)?;
        }
        let sequence = sequence.clone();
        Ok(SequenceState { sequence, can_update, position_query, covered, pending: None })
    }

    /// Whether the sequence reaches `value` after `limit`.
    fn is_beyond(&self, value: i128, limit: Option<i128>) -> bool {
        limit
            .is_none_or(|limit| (value - limit).signum() == self.sequence.increment.signum().into())
    }

    fn add_values<'a>(
        &mut self,
        client: &mut postgres::Client,
        step: &Step,
        cell: usize,
        rows: impl Iterator<Item = Row<'a>>,
    ) -> Result<()> {
        for row in rows.filter(|row| step.applies_to(row)) {
            // The sequence never generates a value outside its range.
            if let Some(number) = value(&row, cell).and_then(|text| text.trim().parse().ok())
                && self.sequence.range.contains(&number)
                && self.is_beyond(number.into(), self.pending.or(self.covered))
            {
                self.pending = Some(number.into());
            }
        }
        // A missing privilege is reported at once, and also in a dry run.
        if self.can_update { Ok(()) } else { self.advance(client) }
    }

    fn advance(&mut self, client: &mut postgres::Client) -> Result<()> {
        let Some(target) = self.pending.take() else { return Ok(()) };
        let position = match &self.position_query {
            Some(query) => query_integer(client, query)?,
            None => None,
        };
        if !self.is_beyond(target, position) {
            self.covered = position;
            return Ok(());
        }
        let Sequence { name, increment, .. } = &self.sequence;
        if !self.can_update {
            return Err(DatabaseError::Failed(format!(
                "the sequence `{name}` must be advanced past the explicit value {target}, or a \
                 later insert may fail with a duplicate key. Leave its column out, or give this \
                 role the privilege: GRANT SELECT, UPDATE ON SEQUENCE {name} TO <role>"
            )));
        }
        // Starting from `nextval` keeps the stride, and the values that others have just taken.
        let literal = quote_literal(name);
        client.batch_execute(&format!(
            "SELECT setval({literal}, (next + steps * ({increment}))::bigint)
             FROM nextval({literal}) next, div(({target}) - next::numeric, {increment}) steps
             WHERE steps > 0"
        ))?;
        self.covered = Some(target);
        Ok(())
    }
}

/// The one value of `query`, if it is an integer.
fn query_integer(client: &mut postgres::Client, query: &str) -> Result<Option<i128>> {
    let row = client.query_typed_one(&format!("SELECT ({query})::text"), &[])?;
    Ok(row.try_get::<_, Option<&str>>(0)?.and_then(|text| text.parse().ok()))
}
