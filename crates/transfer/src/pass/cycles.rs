//! New rows that refer to each other, such as two pumps that are each other's standby. No order
//! suits them, so they are written without their references, which a second statement then sets.

use regather_database::{Action, Assignment, Connection, DatabaseError, Load, Step};
use regather_record::{Batch, Span};

use super::Desk;
use super::deferred::Dependencies;
use super::keys::find_assignment;
use super::work::Work;
use crate::error::Result;

/// The second phase: the update that sets the references of a row.
struct ReferenceUpdate {
    load: Load,
    /// The cells that are null in the first phase.
    cells: Vec<usize>,
}

impl ReferenceUpdate {
    /// `None` unless the last of `steps` has a key, and alone uses the cells of its references.
    fn new(steps: &[Step]) -> Option<ReferenceUpdate> {
        let (write, other_steps) = steps.split_last()?;
        let table = write.relation.table();
        let foreign_keys = table.foreign_keys.iter().filter(|key| key.table == table.name);
        let mut columns = Vec::from_iter(foreign_keys.flat_map(|key| &key.columns));
        columns.sort_unstable();
        columns.dedup();
        let references = columns.into_iter().filter(|column| !table.key.contains(column));
        let references: Vec<Assignment> =
            references.filter_map(|&column| find_assignment(write, column).copied()).collect();
        let cells = Vec::from_iter(references.iter().map(|reference| reference.cell));
        let mut other_uses =
            other_steps.iter().flat_map(|step| step.key.iter().chain(&step.values));
        if write.key.is_empty()
            || !write.only_with.is_empty()
            || cells.is_empty()
            || other_uses.any(|assignment| cells.contains(&assignment.cell))
        {
            return None;
        }
        let step = Step::new(write.relation.clone(), Action::Update, write.key.clone(), references);
        Some(ReferenceUpdate { load: Load::new(vec![step]), cells })
    }

    /// A copy of the spans of `rows` in which the references are null.
    fn clear_references(&self, rows: &Batch) -> Vec<Span> {
        let mut spans = rows.spans.clone();
        for entry in &rows.rows {
            self.cells.iter().for_each(|cell| spans[entry.first as usize + cell] = Span::ABSENT);
        }
        spans
    }
}

/// Loads the rows that are not blocked, and blocks those that fail. Returns whether any did.
fn try_rows(
    connection: &mut Connection,
    load: &Load,
    rows: &Batch,
    is_blocked: &mut [bool],
) -> Result<bool, DatabaseError> {
    let mut has_failed = false;
    for (row, is_blocked) in rows.iter().zip(is_blocked) {
        if !*is_blocked && connection.load_row(load, &row)?.is_err() {
            *is_blocked = true;
            has_failed = true;
        }
    }
    Ok(has_failed)
}

impl Desk<'_> {
    /// Writes the cycles of `work` for which both phases succeed, and moves their rows to its
    /// start. Returns how many rows those are.
    pub(super) fn write_cycles(
        &mut self,
        work: &mut Work,
        dependencies: &Dependencies,
    ) -> Result<usize> {
        let [loading] = &mut self.loadings[..] else { return Ok(0) };
        let Some(update) = ReferenceUpdate::new(loading.load.steps()) else { return Ok(0) };
        let mut is_blocked = dependencies.find_cycle_rows();
        is_blocked.iter_mut().for_each(|flag| *flag = !*flag);
        let mut other_spans = update.clear_references(&work.made);
        // Each trial is undone, so a row that fails in the second phase leaves nothing behind.
        while is_blocked.contains(&false) {
            let has_failed = loading.destination.with(|connection| {
                connection.begin()?;
                std::mem::swap(&mut work.made.spans, &mut other_spans);
                let first = try_rows(connection, &loading.load, &work.made, &mut is_blocked)?;
                std::mem::swap(&mut work.made.spans, &mut other_spans);
                let second = try_rows(connection, &update.load, &work.made, &mut is_blocked)?;
                connection.rollback()?;
                Ok(first || second)
            })?;
            if !has_failed {
                break;
            }
            dependencies.block_dependents(&mut is_blocked);
        }

        let mut order = Vec::from_iter(0..work.made.len());
        order.sort_by_key(|&index| is_blocked[index]);
        work.permute_rows(&order);
        let row_count = is_blocked.iter().filter(|&&is_blocked| !is_blocked).count();
        std::mem::swap(&mut work.made.spans, &mut other_spans);
        self.write_deferred_rows(work, 0..row_count)?;
        work.made.spans = other_spans;

        let loading = &mut self.loadings[0];
        for index in (0..row_count).filter(|&index| work.routes[index] & loading.outlets != 0) {
            loading.destination.with(|connection| {
                let outcome = connection.load_row(&update.load, &work.made.row(index))?;
                // Only a concurrent change could make this differ from the trial.
                outcome.map_err(|refusal| DatabaseError::Failed(refusal.message))
            })?;
        }
        Ok(row_count)
    }
}
