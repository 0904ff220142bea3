//! PostgreSQL.

mod block;
mod bulk;
mod catalogue;
mod connect;
mod copy;
mod errors;
mod properties;
mod sequences;
mod server;
mod staging;
mod tls;
mod types;

use std::error::Error;

use hashbrown::HashMap;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::Type;
use postgres::{Client, Statement};
use regather_record::table::{Column, ColumnType};
use regather_record::{Batch, BoxError, Cell, CellKind, Row, Span};

pub(crate) use bulk::Progress;
pub(crate) use server::Server;

use crate::driver::{Dialect, Driver, Scanned, Session, column_list, is_temporal, list, value};
use crate::error::Result;
use crate::{DatabaseError, Load, Outcome, Refusal, Relation, Values};

/// Fixes how values are spelt, whatever the server's defaults are. A commit must be on the disk
/// when it is reported, since an input may then be deleted. `lc_monetary` also decides what a stored
/// amount means, so it is fixed only where that stays the same.
/// `GMT` is UTC under the one name that a server without time zone files knows.
const SETTINGS: &str = "SET DateStyle = 'ISO, YMD'; SET standard_conforming_strings = on; \
                        SET TimeZone = 'GMT'; SET IntervalStyle = postgres; \
                        SET bytea_output = hex; SET array_nulls = on; SET xmloption = content; \
                        SELECT set_config('lc_monetary', 'C', false) \
                        WHERE scale(CAST(CAST(0 AS money) AS numeric)) = 2; \
                        SET extra_float_digits = 3; SET client_min_messages = warning; \
                        SET jit = off; SELECT set_config('synchronous_commit', 'on', false) \
                        WHERE current_setting('synchronous_commit') = 'off'";

pub(crate) struct Postgres {
    /// Only dropping takes it.
    link: Option<Link>,
}

struct Link {
    client: Client,
    prepared: HashMap<String, Statement>,
    sequences: sequences::SequenceStates,
}

/// Does `work` outside any Tokio runtime, in which the client's own runtime would panic.
fn apart<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    if tokio::runtime::Handle::try_current().is_err() {
        return work();
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, work)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Postgres {
    pub(crate) fn connect(server: &Server) -> Result<Postgres> {
        let connect = || -> Result<Client, BoxError> {
            let mut client = connect::connect_client(server)?;
            client.batch_execute(SETTINGS)?;
            Ok(client)
        };
        apart(|| match connect() {
            Ok(client) => Ok(Postgres {
                link: Some(Link {
                    client,
                    prepared: HashMap::new(),
                    sequences: Default::default(),
                }),
            }),
            Err(error) => Err(DatabaseError::Unreachable {
                database: server.to_string(),
                reason: with_causes(error.as_ref()),
            }),
        })
    }

    fn with<T: Send>(&mut self, work: impl FnOnce(&mut Link) -> Result<T> + Send) -> Result<T> {
        let closed = || DatabaseError::Failed("the connection is closed".into());
        let link = self.link.as_mut().ok_or_else(closed)?;
        apart(|| work(link))
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let link = self.link.take();
        let _ = apart(|| link.map_or(Ok(()), |link| Ok(link.client.close()?)));
    }
}

fn with_causes(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

impl From<std::io::Error> for DatabaseError {
    fn from(error: std::io::Error) -> DatabaseError {
        match error.downcast::<postgres::Error>() {
            Ok(error) => error.into(),
            Err(error) => DatabaseError::Failed(error.to_string()),
        }
    }
}

fn text_of(row: &postgres::Row, at: usize) -> Result<Option<String>, postgres::Error> {
    fn shown(value: Option<impl ToString>) -> Option<String> {
        value.map(|value| value.to_string())
    }
    Ok(match *row.columns()[at].type_() {
        Type::BOOL => shown(row.try_get::<_, Option<bool>>(at)?),
        Type::INT2 => shown(row.try_get::<_, Option<i16>>(at)?),
        Type::INT4 => shown(row.try_get::<_, Option<i32>>(at)?),
        Type::INT8 => shown(row.try_get::<_, Option<i64>>(at)?),
        _ => row.try_get(at)?,
    })
}

/// The kind of a value that was read as `text` from `column`. A value outside the kind's form,
/// such as `NaN` or `infinity`, is text.
#[inline]
fn get_cell_kind(column: &Column, text: &str) -> CellKind {
    match column.kind {
        ColumnType::Integer(_) => CellKind::Number,
        ColumnType::Number(_) if text.ends_with(|last: char| last.is_ascii_digit()) => {
            CellKind::Number
        }
        ColumnType::Boolean => CellKind::Boolean,
        _ if is_temporal(column, text) => CellKind::Temporal,
        _ => CellKind::Text,
    }
}

impl Link {
    fn prepare(
        &mut self,
        sql: &str,
        kind: Type,
        count: usize,
    ) -> Result<Statement, postgres::Error> {
        if let Some(statement) = self.prepared.get(sql) {
            return Ok(statement.clone());
        }
        let statement = self.client.prepare_typed(sql, &vec![kind; count])?;
        self.prepared.insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }

    /// Runs a statement whose parameters are arrays of text.
    fn run_arrays(
        &mut self,
        sql: &str,
        arrays: &[Vec<Option<&str>>],
    ) -> Result<(), postgres::Error> {
        let statement = self.prepare(sql, Type::TEXT_ARRAY, arrays.len())?;
        self.client.query_raw(&statement, arrays)?.for_each(|_| Ok(()))
    }

    /// [`Session::run`], with all that the server said about an error.
    fn run_prepared(
        &mut self,
        sql: &str,
        values: &[Option<&str>],
        rows: &mut Vec<Values>,
    ) -> Result<u64, postgres::Error> {
        let statement = self.prepare(sql, Type::TEXT, values.len())?;
        let mut results = self.client.query_raw(&statement, values)?;
        while let Some(row) = results.next()? {
            rows.push((0..row.len()).map(|index| text_of(&row, index)).collect::<Result<_, _>>()?);
        }
        Ok(results.rows_affected().unwrap_or(0))
    }
}

/// `unnest($1, $2, ...)`.
fn unnest(count: usize) -> String {
    format!("unnest({})", list((1..=count).map(|number| format!("${number}"))))
}

impl Session for Link {
    fn run(&mut self, sql: &str, values: &[Option<&str>], rows: &mut Vec<Values>) -> Result<u64> {
        Ok(self.run_prepared(sql, values, rows)?)
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        Ok(self.client.batch_execute(sql)?)
    }
}

impl Session for Postgres {
    fn run(&mut self, sql: &str, values: &[Option<&str>], rows: &mut Vec<Values>) -> Result<u64> {
        self.with(|link| link.run(sql, values, rows))
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        self.with(|link| link.execute(sql))
    }
}

impl Driver for Postgres {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn lock(&mut self, name: &str) -> Result<()> {
        let sql = "SELECT 1 FROM pg_advisory_xact_lock(
                       hashtext(concat('regather ', current_schema())), hashtext($1))";
        self.run(sql, &[Some(name)], &mut Vec::new()).map(drop)
    }

    fn table_names(&mut self) -> Result<Vec<String>> {
        self.with(|link| catalogue::table_names(&mut link.client))
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        self.with(|link| catalogue::has_table(&mut link.client, name))
    }

    fn relation(&mut self, name: &str) -> Result<Option<Relation>> {
        self.with(|link| catalogue::relation(&mut link.client, name))
    }

    /// Readers never hold up writers here.
    fn scan(&mut self, select: &str, _: bool, rows: &mut Scanned<'_>) -> Result<()> {
        self.with(|link| {
            let mut results = link.client.query_raw(select, None::<&str>)?;
            while let Some(row) = results.next()? {
                for (index, column) in rows.columns.iter().enumerate() {
                    let text: Option<&str> = row.try_get(index)?;
                    let span = text.map_or(Span::ABSENT, |text| {
                        rows.batch.hold(Cell::Text(text)).with_kind(get_cell_kind(column, text))
                    });
                    rows.batch.spans.push(span);
                }
                if rows.end_row().is_break() {
                    break;
                }
            }
            Ok(())
        })
    }

    fn insert(&mut self, table: &str, rows: &Batch) -> Result<()> {
        let (target, cells) = (format!("{table} ({})", column_list(rows)), 0..rows.columns.len());
        let cells: Vec<usize> = cells.collect();
        self.with(|link| {
            Ok(copy::send(&mut link.client, &target, rows.iter(), |row, out| {
                copy::write_cells(&row, &cells, out);
            })?)
        })
    }

    fn delete(&mut self, table: &str, keys: &Batch) -> Result<()> {
        let (columns, count) = (column_list(keys), keys.columns.len());
        let sql =
            format!("DELETE FROM {table} WHERE ({columns}) IN (SELECT * FROM {})", unnest(count));
        let array = |cell| keys.iter().map(|key| value(&key, cell)).collect();
        self.with(|link| Ok(link.run_arrays(&sql, &(0..count).map(array).collect::<Vec<_>>())?))
    }

    fn load(&mut self, load: &mut Load, rows: &Batch) -> Result<Vec<Refusal>> {
        self.with(|link| bulk::load(link, load, rows))
    }

    fn load_row(&mut self, load: &Load, row: &Row<'_>) -> Result<Outcome> {
        self.with(|link| {
            link.prepare_sequences(load, std::iter::once(*row))?;
            let outcome = load.write_row(link, row, 0)?;
            if outcome.is_ok() {
                link.record_explicit_values(load, std::iter::once(*row))?;
            }
            Ok(outcome)
        })
    }

    fn run_keyed(
        &mut self,
        relation: &Relation,
        sql: &str,
        values: &[Option<&str>],
        rows: &mut Vec<Values>,
    ) -> Result<u64> {
        self.with(|link| {
            link.run_prepared(sql, values, rows)
                .map_err(|error| errors::diagnose_keyed_error(error, relation, sql, values))
        })
    }

    fn commit(&mut self) -> Result<()> {
        let advanced = self.with(Link::advance_sequences);
        let ended = self.execute(if advanced.is_ok() { "COMMIT" } else { "ROLLBACK" });
        advanced.and(ended)
    }

    fn rollback(&mut self) -> Result<()> {
        self.with(|link| {
            link.sequences.clear();
            link.execute("ROLLBACK")
        })
    }
}
