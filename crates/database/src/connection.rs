//! An open database.

use std::fmt;
use std::ops::ControlFlow;

use jiff::tz::TimeZone;
use regather_record::{Batch, Row};

use crate::driver::{Dialect, Driver, Scanned, quote};
use crate::error::Result;
use crate::{DatabaseError, Load, Outcome, Refusal, Relation, Values};

/// A connection. Dropping it undoes whatever it has not committed.
pub struct Connection {
    pub(crate) driver: Box<dyn Driver>,
    /// How many transactions are open, one inside the other.
    depth: usize,
}

impl Connection {
    pub(crate) fn new(driver: impl Driver + 'static) -> Connection {
        Connection { driver: Box::new(driver), depth: 0 }
    }

    /// Starts a transaction, or a part of the open one that can be undone alone.
    pub fn begin(&mut self) -> Result<()> {
        let begin = self.driver.dialect().begin();
        self.driver.execute(if self.depth == 0 { begin } else { "SAVEPOINT regather_part" })?;
        self.depth += 1;
        Ok(())
    }

    /// Keeps what was done since the last [`Connection::begin`].
    pub fn commit(&mut self) -> Result<()> {
        self.end(Driver::commit, "RELEASE regather_part")
    }

    /// Undoes what was done since the last [`Connection::begin`].
    pub fn rollback(&mut self) -> Result<()> {
        self.end(Driver::rollback, "ROLLBACK TO regather_part; RELEASE regather_part")
    }

    fn end(
        &mut self,
        end_outermost: fn(&mut (dyn Driver + 'static)) -> Result<()>,
        part: &str,
    ) -> Result<()> {
        self.depth = self.depth.saturating_sub(1);
        if self.depth == 0 {
            end_outermost(self.driver.as_mut())
        } else {
            self.driver.execute(part)
        }
    }

    /// Does `work` in a transaction, and commits it if the work succeeds.
    pub fn transaction<T, E: From<DatabaseError>>(
        &mut self,
        work: impl FnOnce(&mut Connection) -> Result<T, E>,
    ) -> Result<T, E> {
        self.begin()?;
        let done = work(self);
        match done {
            Ok(_) => self.commit()?,
            // The first error is the one that explains.
            Err(_) => drop(self.rollback()),
        }
        done
    }

    /// Waits for other transactions that took the lock of this name, and holds it until this
    /// transaction ends.
    pub fn lock(&mut self, name: &str) -> Result<()> {
        self.driver.lock(name)
    }

    /// Sets the zone of the times that PostgreSQL itself makes, as in `DEFAULT now()`, and of those
    /// that it returns. It is UTC otherwise.
    ///
    /// # Errors
    /// If the server does not know the zone.
    pub fn set_time_zone(&mut self, time_zone: &TimeZone) -> Result<()> {
        if self.driver.dialect() == Dialect::Sqlite {
            return Ok(());
        }
        // The server takes a bare number as hours east of Greenwich.
        let hours = time_zone.to_fixed_offset().map(|offset| f64::from(offset.seconds()) / 3600.0);
        let name =
            time_zone.iana_name().map(str::to_owned).or(hours.ok().map(|hours| hours.to_string()));
        self.query("SELECT set_config('TimeZone', $1, false)", &[name.as_deref()]).map(drop)
    }

    /// Runs statements that have no parameters, such as `CREATE TABLE`.
    pub fn execute(&mut self, sql: &str) -> Result<()> {
        self.driver.execute(sql)
    }

    /// Runs `definition`, which creates `table`, unless the table exists. Returns whether it ran.
    /// Even `IF NOT EXISTS` needs a privilege that writing rows does not. Call it in a transaction.
    ///
    /// # Errors
    ///
    /// If `definition` fails, the error quotes it for a role that may run it.
    pub fn create_table_if_missing(&mut self, table: &str, definition: &str) -> Result<bool> {
        if self.has_table(table)? {
            return Ok(false);
        }
        self.lock(table)?;
        if self.has_table(table)? {
            return Ok(false);
        }
        self.execute(definition).map_err(|error| {
            let definition = definition.split_whitespace().collect::<Vec<_>>().join(" ");
            DatabaseError::Failed(format!(
                "cannot create the table `{table}`: {error}. Run this as a role that may, and grant \
                 access to what it creates: `{definition}`, then \
                 `GRANT SELECT, INSERT, UPDATE, DELETE ON {table} TO ROLE`"
            ))
        })?;
        Ok(true)
    }

    /// Runs one statement and gives all its rows. Parameters are text, and are written `$1`, `$2`
    /// and so on, in that order. The columns must be text, whole numbers or booleans.
    pub fn query(&mut self, sql: &str, parameters: &[Option<&str>]) -> Result<Vec<Values>> {
        let mut rows = Vec::new();
        self.driver.run(sql, parameters, &mut rows)?;
        Ok(rows)
    }

    /// Whether the connection's role may delete rows of `table`.
    ///
    /// # Errors
    /// If the database fails, or has no such table.
    pub fn has_delete_privilege(&mut self, table: &str) -> Result<bool> {
        if self.driver.dialect() == Dialect::Sqlite {
            return Ok(true);
        }
        let sql = "SELECT 1 WHERE has_table_privilege($1, 'DELETE')";
        Ok(!self.query(sql, &[Some(&quote(table))])?.is_empty())
    }

    /// The names of the tables and views.
    pub fn table_names(&mut self) -> Result<Vec<String>> {
        self.driver.table_names()
    }

    /// Whether [`Connection::relation`] would find `name`.
    ///
    /// # Errors
    ///
    /// If the catalogue cannot be read.
    pub fn has_table(&mut self, name: &str) -> Result<bool> {
        self.driver.has_table(name)
    }

    /// The table or view with this name, ignoring case if need be. PostgreSQL also takes
    /// `schema.table`.
    pub fn relation(&mut self, name: &str) -> Result<Option<Relation>> {
        self.driver.relation(name)
    }

    /// Whether `relation` has no row that this connection can see.
    ///
    /// # Errors
    /// If it may not be read.
    pub fn is_empty(&mut self, relation: &Relation) -> Result<bool> {
        Ok(self.query(&format!("SELECT 1 FROM {} LIMIT 1", relation.sql_name), &[])?.is_empty())
    }

    /// Reads some columns of every row, in key order and in batches, until `each` breaks. Each
    /// cell has the kind of its column type in PostgreSQL, and of its storage class in SQLite.
    pub fn scan(
        &mut self,
        relation: &Relation,
        columns: &[usize],
        each: impl FnMut(&mut Batch) -> ControlFlow<()> + Send,
    ) -> Result<()> {
        self.scan_rows(relation, columns, false, each)
    }

    /// Like [`Connection::scan`], for when `each` writes to the same database.
    pub fn scan_detached(
        &mut self,
        relation: &Relation,
        columns: &[usize],
        each: impl FnMut(&mut Batch) -> ControlFlow<()> + Send,
    ) -> Result<()> {
        self.scan_rows(relation, columns, true, each)
    }

    fn scan_rows(
        &mut self,
        relation: &Relation,
        columns: &[usize],
        detached: bool,
        mut each: impl FnMut(&mut Batch) -> ControlFlow<()> + Send,
    ) -> Result<()> {
        let selected = columns.iter().map(|&column| &relation.table.columns[column]);
        let mut rows = Scanned::new(selected.collect(), &mut each);
        self.driver.scan(&relation.select(columns), detached, &mut rows)?;
        let _ = rows.hand_over();
        Ok(())
    }

    /// Appends rows to the columns that the batch names. One refused row fails the call.
    pub fn insert(&mut self, table: &str, rows: &Batch) -> Result<()> {
        if rows.is_empty() { Ok(()) } else { self.driver.insert(&quote(table), rows) }
    }

    /// Deletes the rows that equal a row of `keys` in the text columns that the batch names.
    pub fn delete(&mut self, table: &str, keys: &Batch) -> Result<()> {
        if keys.is_empty() { Ok(()) } else { self.driver.delete(&quote(table), keys) }
    }

    /// Writes rows as if one by one, inside a transaction. A row that is refused leaves nothing
    /// behind, and is among those returned, in order.
    pub fn load(&mut self, load: &mut Load, rows: &Batch) -> Result<Vec<Refusal>> {
        if rows.is_empty() { Ok(Vec::new()) } else { self.driver.load(load, rows) }
    }

    /// Writes one row inside a transaction, and gives what the steps asked to have returned.
    pub fn load_row(&mut self, load: &Load, row: &Row<'_>) -> Result<Outcome> {
        self.driver.load_row(load, row)
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Connection").field(&self.driver.dialect()).finish()
    }
}
