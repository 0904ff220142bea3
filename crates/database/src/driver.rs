//! What each kind of database provides, and the little SQL in which they differ.

use std::ops::ControlFlow;

use regather_record::table::{Column, ColumnType};
use regather_record::{Batch, Cell, Row};

use crate::error::Result;
use crate::{Load, Outcome, Refusal, Relation};

/// The values of one row, with `None` for `NULL`.
pub type Values = Vec<Option<String>>;

/// Takes each batch of a scan, and may end the scan early.
pub(crate) type EachBatch<'a> = dyn FnMut(&mut Batch) -> ControlFlow<()> + Send + 'a;

/// A scan hands over a batch once it has this much text or this many cells.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_CELLS: usize = 1 << 17;

/// Runs single statements.
pub(crate) trait Session {
    /// Runs a statement that stays prepared. Gives the rows that it changed or returned.
    fn run(&mut self, sql: &str, values: &[Option<&str>], rows: &mut Vec<Values>) -> Result<u64>;

    /// Runs statements that have no parameters.
    fn execute(&mut self, sql: &str) -> Result<()>;
}

pub(crate) trait Driver: Session + Send {
    fn dialect(&self) -> Dialect;

    /// Waits until no other transaction holds the lock of this name, and holds it to the end.
    fn lock(&mut self, name: &str) -> Result<()>;

    fn table_names(&mut self) -> Result<Vec<String>>;

    fn has_table(&mut self, name: &str) -> Result<bool>;

    fn relation(&mut self, name: &str) -> Result<Option<Relation>>;

    /// Runs a `SELECT` of text columns. With `detached`, writers need not wait for the end.
    fn scan(&mut self, select: &str, detached: bool, rows: &mut Scanned<'_>) -> Result<()>;

    fn insert(&mut self, table: &str, rows: &Batch) -> Result<()>;

    fn delete(&mut self, table: &str, keys: &Batch) -> Result<()>;

    fn load(&mut self, load: &mut Load, rows: &Batch) -> Result<Vec<Refusal>>;

    fn load_row(&mut self, load: &Load, row: &Row<'_>) -> Result<Outcome>;

    /// Runs a `SELECT`, `UPDATE` or `DELETE` of some rows of `relation`. An error that one of those
    /// rows or `values` may have caused is a refusal, as it is in a load.
    fn run_keyed(
        &mut self,
        relation: &Relation,
        sql: &str,
        values: &[Option<&str>],
        rows: &mut Vec<Values>,
    ) -> Result<u64>;

    /// If a trigger could roll back the whole transaction, starts a trial in which it only aborts
    /// its statement. Returns whether a trial has started.
    fn begin_trial(&mut self) -> Result<bool> {
        Ok(false)
    }

    /// Undoes the writes of a trial, and ends it.
    fn end_trial(&mut self) -> Result<()> {
        Ok(())
    }

    /// Ends the outermost transaction with a commit.
    fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT")
    }

    /// Ends the outermost transaction with a rollback.
    fn rollback(&mut self) -> Result<()> {
        self.execute("ROLLBACK")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    /// The statements that start a transaction in which a constraint fails with its row.
    pub(crate) fn begin(self) -> &'static str {
        match self {
            Dialect::Sqlite => "BEGIN IMMEDIATE",
            Dialect::Postgres => {
                "BEGIN ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL IMMEDIATE"
            }
        }
    }

    /// A parameter of text, numbered from 1.
    pub(crate) fn parameter(self, number: usize) -> String {
        match self {
            Dialect::Sqlite => format!("?{number}"),
            Dialect::Postgres => format!("${number}"),
        }
    }
}

/// A name as SQL takes it, whatever it holds.
pub(crate) fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Parts of SQL with commas between them.
pub(crate) fn list(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().collect::<Vec<_>>().join(", ")
}

/// The quoted names of a batch's columns.
pub(crate) fn column_list(rows: &Batch) -> String {
    list(rows.columns.names().iter().map(|name| quote(name)))
}

/// The text of a cell, or `None` for `NULL`.
#[inline]
pub(crate) fn value<'a>(row: &Row<'a>, cell: usize) -> Option<&'a str> {
    match row.cell(cell) {
        Cell::Text(text) => Some(text),
        Cell::Absent | Cell::List(_) => None,
    }
}

/// Whether `column` is declared to hold dates or times, and `text` is one in ISO 8601.
#[inline]
pub(crate) fn is_temporal(column: &Column, text: &str) -> bool {
    matches!(column.kind, ColumnType::Date | ColumnType::Time | ColumnType::DateTime)
        && column.misfit(text).is_none()
}

/// Gathers the rows of a scan into batches.
pub(crate) struct Scanned<'a> {
    pub(crate) batch: Batch,
    /// The table's column for each of the batch's.
    pub(crate) columns: Vec<&'a Column>,
    count: u64,
    each: &'a mut EachBatch<'a>,
}

impl<'a> Scanned<'a> {
    pub(crate) fn new(columns: Vec<&'a Column>, each: &'a mut EachBatch<'a>) -> Scanned<'a> {
        let batch = Batch::new(columns.iter().map(|column| &column.name).collect());
        Scanned { batch, columns, count: 0, each }
    }

    /// Ends the row whose spans were just added.
    #[inline]
    pub(crate) fn end_row(&mut self) -> ControlFlow<()> {
        self.count += 1;
        let count = self.batch.columns.len() as u32;
        let first = self.batch.spans.len() as u32 - count;
        let (line, record) = (self.count, self.count);
        self.batch.rows.push(regather_record::RowEntry { first, count, line, record });
        let is_full = self.batch.text.len() >= BATCH_BYTES || self.batch.spans.len() >= BATCH_CELLS;
        if is_full { self.hand_over() } else { ControlFlow::Continue(()) }
    }

    pub(crate) fn hand_over(&mut self) -> ControlFlow<()> {
        if self.batch.is_empty() {
            return ControlFlow::Continue(());
        }
        let columns = self.batch.columns.clone();
        let flow = (self.each)(&mut self.batch);
        self.batch.clear();
        self.batch.columns = columns;
        flow
    }
}
