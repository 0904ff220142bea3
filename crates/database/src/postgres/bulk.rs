//! Loading into PostgreSQL with `COPY`.
//!
//! A batch is first copied straight into its table. If that fails, because a key is there already
//! or a row is refused, it is undone and goes through `staging` instead.

use std::io;

use hashbrown::HashSet;
use regather_record::{Batch, Row};

use super::{Link, copy, errors, staging, unnest};
use crate::driver::{Session, list, value};
use crate::error::Result;
use crate::load::Settled;
use crate::{Action, Load, Refusal, Step};

const LARGEST_BLOCK: usize = 1024;

/// What a load has learnt from its earlier batches.
#[derive(Debug)]
pub(crate) struct Progress {
    has_begun: bool,
    settled: Settled,
    /// How many staged rows are tried in one statement.
    block: usize,
    /// How many batches go straight to staging, and how many will after the next failed copy.
    detours: u32,
    penalty: u32,
}

impl Default for Progress {
    fn default() -> Progress {
        Progress {
            has_begun: false,
            settled: Settled::default(),
            block: 32,
            detours: 0,
            penalty: 1,
        }
    }
}

impl Progress {
    /// Copies the rows directly, unless that has failed of late. Gives whether they are written.
    fn try_copy(
        &mut self,
        link: &mut Link,
        load: &Load,
        batch: &Batch,
        rows: &[Candidate],
    ) -> Result<bool> {
        if self.detours > 0 || rows.iter().any(|row| !row.is_ordinary) {
            self.detours = self.detours.saturating_sub(1);
            return Ok(false);
        }
        let is_copied = copy_directly(link, load, batch, rows)?;
        (self.detours, self.penalty) =
            if is_copied { (0, 1) } else { (self.penalty - 1, (self.penalty * 2).min(64)) };
        Ok(is_copied)
    }

    /// Keeps the share of failing blocks where neither their number nor their waste dominates.
    fn learn(&mut self, rows: usize, failed_blocks: usize) {
        let failing = failed_blocks as f64 / rows.div_ceil(self.block) as f64;
        self.block = match failing {
            0.9.. => 1,
            0.2.. => (self.block / 2).max(1),
            ..0.07 => (self.block * 2).min(LARGEST_BLOCK),
            _ => self.block,
        };
        if failed_blocks > 0 {
            self.detours = self.detours.max(1);
        }
    }
}

/// A row that passed the screen.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub(super) index: usize,
    pub(super) is_ordinary: bool,
    /// Whether its side effects may not be in the database yet.
    pub(super) has_effects: bool,
}

pub(super) fn load(link: &mut Link, load: &mut Load, batch: &Batch) -> Result<Vec<Refusal>> {
    let mut progress = std::mem::take(&mut load.postgres);
    if !std::mem::replace(&mut progress.has_begun, true) {
        // Keys are probed by plans that are kept while their tables grow from nothing.
        link.execute("SET LOCAL enable_seqscan = off")?;
    }
    let effects = load.steps.split_last().map_or(&[][..], |(_, effects)| effects);
    // An update could be undone by another row of the same batch.
    let effects_last = load.in_bulk && !effects.iter().any(Step::updates);
    let (mut rows, mut refused) = (Vec::with_capacity(batch.len()), Vec::new());
    for (index, is_ordinary) in load.find_ordinary_rows(batch).into_iter().enumerate() {
        let row = batch.row(index);
        let has_effects = !effects_last || !progress.settled.holds(effects, &row);
        match (!is_ordinary).then(|| load.screen(&row, index)).flatten() {
            Some(refusal) => refused.push(refusal),
            None => rows.push(Candidate { index, is_ordinary, has_effects }),
        }
    }
    link.prepare_sequences(load, rows.iter().map(|row| batch.row(row.index)))?;
    if !rows.is_empty() && !progress.try_copy(link, load, batch, &rows)? {
        let failed_blocks =
            staging::write_rows(link, load, batch, &rows, progress.block, &mut refused)?;
        progress.learn(rows.len(), failed_blocks);
        refused.sort_by_key(|refusal| refusal.row);
    }
    rows.retain(|row| refused.binary_search_by_key(&row.index, |refusal| refusal.row).is_err());
    for row in rows.iter().filter(|row| effects_last && row.has_effects) {
        progress.settled.add(effects, &batch.row(row.index));
    }
    link.record_explicit_values(load, rows.iter().map(|row| batch.row(row.index)))?;
    load.postgres = progress;
    Ok(refused)
}

/// Gives whether every row was new and was taken. If not, nothing has changed.
fn copy_directly(link: &mut Link, load: &Load, batch: &Batch, rows: &[Candidate]) -> Result<bool> {
    let Some((write, effects)) = load.steps.split_last() else { return Ok(true) };
    let effectful = || rows.iter().filter(|row| row.has_effects).map(|row| batch.row(row.index));
    let target = format!("{} ({})", write.relation.sql_name, write.column_list());
    let cells: Vec<usize> = write.assignments().map(|assignment| assignment.cell).collect();
    // The client library loses the connection if a `COPY` fails to start, as without a privilege.
    // An `INSERT` of no rows fails for the same reasons.
    let nulls = write.new_values(&mut |_| "NULL".to_owned());
    let begin =
        format!("SAVEPOINT regather_batch; {} SELECT {nulls} WHERE false", write.insert_into());
    let copied = link.client.batch_execute(&begin).and_then(|()| {
        effects.iter().try_for_each(|effect| send_effect(link, effect, effectful()))
    });
    let copied = copied.map_err(io::Error::other).and_then(|()| {
        copy::send(&mut link.client, &target, rows.iter(), |row, out| {
            copy::write_cells(&batch.row(row.index), &cells, out);
        })
    });
    match copied {
        Ok(()) => link.execute("RELEASE regather_batch").map(|()| true),
        Err(error) if errors::is_retryable(&error) => {
            link.execute("ROLLBACK TO regather_batch; RELEASE regather_batch").map(|()| false)
        }
        Err(error) => Err(error.into()),
    }
}

/// Takes a side effect once for each distinct set of its values.
fn send_effect<'a>(
    link: &mut Link,
    effect: &Step,
    rows: impl Iterator<Item = Row<'a>>,
) -> Result<(), postgres::Error> {
    let cells = staging::cells_of(std::slice::from_ref(effect));
    let telling = if effect.updates() { usize::MAX } else { effect.key.len() };
    let (mut arrays, mut seen, mut values) =
        (vec![Vec::new(); cells.len()], HashSet::new(), Vec::new());
    for row in rows.filter(|row| effect.applies_to(row)) {
        values.clear();
        values.extend(effect.assignments().take(telling).map(|part| value(&row, part.cell)));
        if !seen.contains(&values) {
            seen.insert(values.clone());
            arrays.iter_mut().zip(&cells).for_each(|(array, &cell)| array.push(value(&row, cell)));
        }
    }
    let names = list(cells.iter().map(|cell| format!("c{cell}")));
    let source = format!("{} WITH ORDINALITY AS given ({names}, number)", unnest(cells.len()));
    if seen.is_empty() { Ok(()) } else { link.run_arrays(&effect_sql(effect, &source), &arrays) }
}

/// Takes a side effect for all rows of `source`, which is named `given`. It fails if two rows
/// would set different values under one key, since each must be judged alone.
pub(super) fn effect_sql(effect: &Step, source: &str) -> String {
    let cell = &mut |cell: usize| format!("given.c{cell}");
    let applies = effect.only_with.iter().map(|&flag| cell(flag) + " IS NOT NULL");
    let applies = applies.collect::<Vec<_>>().join(" AND ");
    let telling = if effect.updates() { usize::MAX } else { effect.key.len() };
    let distinct =
        list(effect.assignments().take(telling).map(|part| cell(part.cell) + " COLLATE \"C\""));
    let rows = format!(
        "(SELECT DISTINCT ON ({distinct}) * FROM {source} WHERE {applies} \
          ORDER BY {distinct}, given.number) AS given"
    );
    let (into, values) = (effect.insert_into(), effect.new_values(cell));
    if effect.action == Action::Upsert && effect.updates() {
        format!("{into} SELECT {values} FROM {rows} ORDER BY given.number {}", effect.on_conflict())
    } else {
        // `OFFSET 0` has each key probed, so a large table is never scanned for a few.
        let missing = format!("NOT EXISTS (SELECT {} OFFSET 0)", effect.find(cell));
        format!("{into} SELECT {values} FROM {rows} WHERE {missing} ORDER BY given.number")
    }
}
