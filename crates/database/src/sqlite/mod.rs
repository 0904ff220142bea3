//! SQLite, bundled.

mod add;
mod bulk;
mod catalogue;
mod parents;
mod properties;
mod row;
mod spelling;
mod tokens;
mod types;
mod value;

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use regather_record::table::{ColumnType, append_hex};
use regather_record::{Batch, CellKind, Row, Span};
use rusqlite::types::ValueRef;
use rusqlite::{ErrorCode, OpenFlags, Statement};

pub(crate) use bulk::Progress;
pub(crate) use parents::ParentChecks;

use crate::driver::{Dialect, Driver, Scanned, Session, column_list, is_temporal, list, value};
use crate::error::Result;
use crate::{DatabaseError, Load, Outcome, Refusal, Relation, Values};

/// How long to wait for another program's transaction.
const PATIENCE: Duration = Duration::from_secs(30);

/// The page cache may grow to 64 MiB, which keeps the index of a large load in memory. An input
/// may be deleted straight after its commit, which by default a power cut could still undo: the
/// removal of the journal is not synced, and macOS does not flush the drive.
const SETTINGS: &str = "PRAGMA foreign_keys = ON; PRAGMA cache_size = -65536; \
                        PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON";

pub(crate) struct Sqlite(rusqlite::Connection);

impl Sqlite {
    pub(crate) fn open(path: &Path, create: bool) -> Result<Sqlite> {
        let unreachable = |reason: String| DatabaseError::Unreachable {
            database: path.display().to_string(),
            reason,
        };
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let present = match path.parent().filter(|_| create) {
            Some(folder) => std::fs::create_dir_all(folder),
            None => path.metadata().map(drop),
        };
        present.map_err(|error| unreachable(error.to_string()))?;
        flags.set(OpenFlags::SQLITE_OPEN_CREATE, create);
        let open = || {
            let connection = rusqlite::Connection::open_with_flags(path, flags)?;
            connection.busy_timeout(PATIENCE)?;
            connection.set_prepared_statement_cache_capacity(128);
            connection.execute_batch(SETTINGS)?;
            add::register(&connection)?;
            spelling::register(&connection)?;
            value::register(&connection)?;
            Ok(Sqlite(connection))
        };
        open().map_err(|error: rusqlite::Error| unreachable(error.to_string()))
    }
}

impl From<rusqlite::Error> for DatabaseError {
    fn from(error: rusqlite::Error) -> DatabaseError {
        use ErrorCode::{ConstraintViolation, TooBig, TypeMismatch};
        let message = error.to_string();
        match error.sqlite_error_code() {
            Some(ConstraintViolation | TypeMismatch | TooBig) => {
                // As in `UNIQUE constraint failed: t.a, t.b` and `CHECK constraint failed: a > 0`.
                let culprit = message.split_once("failed: ").map(|(_, rest)| {
                    let columns = rest.rsplit_once('.').filter(|_| !message.starts_with("CHECK"));
                    columns.map_or(rest, |(_, column)| column).to_owned()
                });
                DatabaseError::Refused { message, culprit }
            }
            _ => DatabaseError::Failed(message),
        }
    }
}

/// Appends a value as text. Gives `false` for `NULL`.
#[inline]
fn write_value(value: ValueRef<'_>, out: &mut String) -> Result<bool> {
    let _ = match value {
        ValueRef::Null => return Ok(false),
        ValueRef::Integer(whole) => write!(out, "{whole}"),
        ValueRef::Real(number) => write!(out, "{number}"),
        ValueRef::Text(bytes) => out.write_str(std::str::from_utf8(bytes).map_err(|_| {
            DatabaseError::Failed("the database holds text that is not UTF-8".into())
        })?),
        ValueRef::Blob(bytes) => {
            append_hex(bytes, out);
            Ok(())
        }
    };
    Ok(true)
}

/// Classifies an error of a running statement. The statement has compiled, so a generic error comes
/// from a function, such as `json`, and the values that it was given.
fn classify_step_error(connection: &rusqlite::Connection, error: rusqlite::Error) -> DatabaseError {
    let error = match error.sqlite_error_code() {
        Some(ErrorCode::Unknown) => {
            DatabaseError::Refused { message: error.to_string(), culprit: None }
        }
        _ => error.into(),
    };
    match error {
        DatabaseError::Refused { message, .. } if connection.is_autocommit() => {
            DatabaseError::Failed(format!("the database ended the transaction: {message}"))
        }
        error => error,
    }
}

impl Session for &rusqlite::Connection {
    fn run(&mut self, sql: &str, values: &[Option<&str>], rows: &mut Vec<Values>) -> Result<u64> {
        let mut statement = self.prepare_cached(sql)?;
        for (at, value) in values.iter().enumerate() {
            statement.raw_bind_parameter(at + 1, value)?;
        }
        let width = statement.column_count();
        let is_query = statement.readonly();
        let mut results = statement.raw_query();
        while let Some(row) = results.next().map_err(|error| classify_step_error(self, error))? {
            let text = |column| {
                let mut text = String::new();
                Ok(write_value(row.get_ref(column)?, &mut text)?.then_some(text))
            };
            rows.push((0..width).map(text).collect::<Result<_>>()?);
        }
        Ok(if is_query { rows.len() as u64 } else { self.changes() })
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        Ok(self.execute_batch(sql)?)
    }
}

impl Session for Sqlite {
    fn run(&mut self, sql: &str, values: &[Option<&str>], rows: &mut Vec<Values>) -> Result<u64> {
        (&self.0).run(sql, values, rows)
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        Ok(self.0.execute_batch(sql)?)
    }
}

impl Driver for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    /// A transaction already has the whole database to itself.
    fn lock(&mut self, _: &str) -> Result<()> {
        Ok(())
    }

    fn table_names(&mut self) -> Result<Vec<String>> {
        catalogue::table_names(&self.0)
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        Ok(catalogue::find(&self.0, name)?.is_some())
    }

    fn relation(&mut self, name: &str) -> Result<Option<Relation>> {
        catalogue::relation(&self.0, name)
    }

    fn scan(&mut self, select: &str, detached: bool, rows: &mut Scanned<'_>) -> Result<()> {
        if !detached {
            return read(&mut self.0.prepare(select)?, rows);
        }
        // A reader would keep a writer from committing, so a temporary copy is read.
        self.execute(&format!("CREATE TEMP TABLE regather_scan AS {select}"))?;
        let copy = self.0.prepare("SELECT * FROM temp.regather_scan ORDER BY _rowid_");
        let outcome = copy.map_err(Into::into).and_then(|mut copy| read(&mut copy, rows));
        outcome.and(self.execute("DROP TABLE temp.regather_scan"))
    }

    fn insert(&mut self, table: &str, rows: &Batch) -> Result<()> {
        let cells: Vec<usize> = (0..rows.columns.len()).collect();
        let into = format!("INSERT INTO {table} ({})", column_list(rows));
        let row_sql = list(cells.iter().map(|_| "?".to_owned()));
        let mut inserts = bulk::Inserts::new(&self.0, into, row_sql, String::new(), &cells);
        let mut done = 0;
        while done < rows.len() {
            let count = inserts.fitting(rows.len() - done);
            inserts.run(rows, done..done + count)?;
            done += count;
        }
        Ok(())
    }

    fn delete(&mut self, table: &str, keys: &Batch) -> Result<()> {
        let wanted = list(keys.columns.names().iter().map(|_| "?".to_owned()));
        let sql = format!("DELETE FROM {table} WHERE ({}) = ({wanted})", column_list(keys));
        let mut statement = self.0.prepare_cached(&sql)?;
        for key in keys.iter() {
            for cell in 0..keys.columns.len() {
                statement.raw_bind_parameter(cell + 1, value(&key, cell))?;
            }
            statement.raw_execute()?;
        }
        Ok(())
    }

    fn load(&mut self, load: &mut Load, rows: &Batch) -> Result<Vec<Refusal>> {
        if row::needs_trial(load) {
            return row::write_after_trial(&self.0, load, rows.iter())
                .map(|outcomes| outcomes.into_iter().filter_map(Outcome::err).collect());
        }
        bulk::load(&self.0, load, rows)
    }

    fn load_row(&mut self, load: &Load, row: &Row<'_>) -> Result<Outcome> {
        if row::needs_trial(load) {
            return Ok(row::write_after_trial(&self.0, load, std::iter::once(*row))?.remove(0));
        }
        load.write_row(&mut &self.0, row, 0)
    }

    fn run_keyed(
        &mut self,
        relation: &Relation,
        sql: &str,
        values: &[Option<&str>],
        rows: &mut Vec<Values>,
    ) -> Result<u64> {
        row::run_with_safe_conflicts(&self.0, relation, true, sql, values, rows)
    }

    /// The action of a foreign key may fire the triggers of any table.
    fn begin_trial(&mut self) -> Result<bool> {
        let needs_trial = properties::has_rollback_trigger(&self.0)?;
        if needs_trial {
            row::begin_trial(&self.0)?;
        }
        Ok(needs_trial)
    }

    fn end_trial(&mut self) -> Result<()> {
        row::end_trial(&self.0)
    }
}

fn read(statement: &mut Statement<'_>, rows: &mut Scanned<'_>) -> Result<()> {
    let mut results = statement.raw_query();
    while let Some(row) = results.next()? {
        let Batch { text, spans, .. } = &mut rows.batch;
        for (index, column) in rows.columns.iter().enumerate() {
            let start = text.len();
            let value = row.get_ref(index)?;
            if let (ColumnType::Boolean, ValueRef::Integer(flag @ (0 | 1))) = (column.kind, value) {
                text.push_str(if flag == 1 { "true" } else { "false" });
                spans.push(Span::typed(start, text.len(), CellKind::Boolean));
                continue;
            }
            let is_set = write_value(value, text)?;
            let kind = match value {
                ValueRef::Integer(_) => CellKind::Number,
                ValueRef::Real(number) if number.is_finite() => CellKind::Number,
                // SQLite has no storage class for dates.
                ValueRef::Text(_) if is_temporal(column, &text[start..]) => CellKind::Temporal,
                _ => CellKind::Text,
            };
            spans.push(if is_set { Span::typed(start, text.len(), kind) } else { Span::ABSENT });
        }
        if rows.end_row().is_break() {
            break;
        }
    }
    Ok(())
}
