//! Loading into SQLite with statements of many rows.
//!
//! A statement that fails leaves nothing behind, so its rows are tried again in smaller ones. A
//! row with a side effect that is not yet in the database is written alone.

use std::ops::Range;

use regather_record::Batch;
use rusqlite::{CachedStatement, Connection};

use super::spelling::KeySpellings;
use crate::driver::{list, value};
use crate::error::Result;
use crate::load::Settled;
use crate::{DatabaseError, Load, Refusal};

/// Statements hold 1, 4, 16 or 64 rows.
const SIZES: usize = 4;
const MOST_PARAMETERS: usize = 32_766;

/// Inserts of several sizes, prepared when first needed.
pub(super) struct Inserts<'a> {
    connection: &'a Connection,
    into: String,
    /// The SQL of one row's values, with a `?` for each of `cells`.
    row_sql: String,
    on_conflict: String,
    cells: &'a [usize],
    statements: [Option<CachedStatement<'a>>; SIZES],
}

impl<'a> Inserts<'a> {
    pub(super) fn new(
        connection: &'a Connection,
        into: String,
        row_sql: String,
        on_conflict: String,
        cells: &'a [usize],
    ) -> Inserts<'a> {
        Inserts { connection, into, row_sql, on_conflict, cells, statements: Default::default() }
    }

    /// The size of the largest statement of at most `rows` rows.
    pub(super) fn fitting(&self, rows: usize) -> usize {
        let most = rows.min(MOST_PARAMETERS / self.cells.len().max(1)).max(1);
        4_usize.pow(most.ilog(4).min(SIZES as u32 - 1))
    }

    pub(super) fn run(&mut self, batch: &Batch, rows: Range<usize>) -> Result<()> {
        let statement = match &mut self.statements[rows.len().ilog(4) as usize] {
            Some(statement) => statement,
            missing => {
                let row = format!("({})", self.row_sql);
                let values = list(rows.clone().map(|_| row.clone()));
                let sql = format!("{} VALUES {values} {}", self.into, self.on_conflict);
                missing.insert(self.connection.prepare_cached(&sql)?)
            }
        };
        let mut parameter = 0;
        for row in rows.map(|index| batch.row(index)) {
            for &cell in self.cells {
                parameter += 1;
                statement.raw_bind_parameter(parameter, value(&row, cell))?;
            }
        }
        statement
            .raw_execute()
            .map(drop)
            .map_err(|error| super::classify_step_error(self.connection, error))
    }
}

/// What a load has learnt from its earlier rows.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    settled: Settled,
    key_spellings: KeySpellings,
    /// The share of the last batch's rows that a statement of their own refused.
    failing: f64,
}

impl Progress {
    /// Large statements waste more when they fail.
    fn rows_a_statement(&self) -> usize {
        if self.failing > 0.0 { (0.25 / self.failing) as usize } else { usize::MAX }
    }
}

pub(super) fn load(connection: &Connection, load: &mut Load, rows: &Batch) -> Result<Vec<Refusal>> {
    let mut progress = std::mem::take(&mut load.sqlite);
    let Some((write, effects)) = load.steps.split_last() else { return Ok(Vec::new()) };

    let cells: Vec<usize> = write.assignments().map(|assignment| assignment.cell).collect();
    let row_sql = list(write.assignments().map(|value| write.relation.cast_sql(value.column, "?")));
    let inserts =
        Inserts::new(connection, write.insert_into(), row_sql, write.on_conflict(), &cells);
    let mut loader = Loader { load, rows, inserts, refused: Vec::new(), failed: 0 };
    let (mut waiting, most) = (0, progress.rows_a_statement());
    let mut is_ordinary = load.find_ordinary_rows(rows);
    if load.in_bulk {
        progress.key_spellings.exclude_rows(connection, write, rows, &mut is_ordinary)?;
    }
    for (index, row) in rows.iter().enumerate() {
        if is_ordinary[index] && progress.settled.holds(effects, &row) {
            continue;
        }
        loader.write_together(waiting..index, most)?;
        waiting = index + 1;
        if loader.write_alone(index)? && load.in_bulk {
            progress.settled.add(effects, &row);
        }
    }
    loader.write_together(waiting..rows.len(), most)?;
    progress.failing = loader.failed as f64 / rows.len() as f64;
    let Loader { refused, .. } = { loader };
    load.sqlite = progress;
    Ok(refused)
}

struct Loader<'a> {
    load: &'a Load,
    rows: &'a Batch,
    inserts: Inserts<'a>,
    refused: Vec<Refusal>,
    failed: usize,
}

impl Loader<'_> {
    fn write_together(&mut self, mut rows: Range<usize>, most: usize) -> Result<()> {
        while !rows.is_empty() {
            let part = rows.start..rows.start + self.inserts.fitting(rows.len().min(most));
            rows.start = part.end;
            match self.inserts.run(self.rows, part.clone()) {
                Err(DatabaseError::Refused { .. }) if part.len() == 1 => {
                    self.failed += 1;
                    self.write_alone(part.start)?;
                }
                Err(DatabaseError::Refused { .. }) => {
                    self.write_together(part.clone(), part.len() - 1)?;
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// Gives whether the row was taken.
    fn write_alone(&mut self, index: usize) -> Result<bool> {
        let mut session = self.inserts.connection;
        let outcome = self.load.write_row(&mut session, &self.rows.row(index), index)?;
        Ok(outcome.map_err(|refusal| self.refused.push(refusal)).is_ok())
    }
}
