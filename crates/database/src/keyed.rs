//! Finding, deleting and updating stored rows by their primary keys.

use crate::driver::{Dialect, list};
use crate::error::Result;
use crate::{Connection, DatabaseError, Relation, Values};

/// Keeps a statement's condition below SQLite's limit of 1,000 on the depth of an expression.
const MAX_KEYS_PER_STATEMENT: usize = 256;

/// A value for each column of a primary key.
pub type Key<'a> = Vec<&'a str>;

/// What is done to the rows with some keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RowChange {
    /// They are deleted.
    Delete,
    /// Each of these columns gets a converted value, or null.
    Update(Vec<(usize, Option<String>)>),
}

/// The result of a statement on the rows with some keys.
#[derive(Debug, Default)]
pub struct MatchedRows {
    /// The stored key of each row that it found or changed.
    pub keys: Vec<Values>,
    /// The index of each key that the database rejected, with its reason, in order.
    pub rejections: Vec<(usize, String)>,
    /// The key indexes of each statement that succeeded, in the order of execution.
    accepted_chunks: Vec<Vec<usize>>,
}

/// Where the text of a key comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyForm {
    /// A [`Converter`](crate::Converter) made it.
    Converted,
    /// [`Connection::scan`] returned it. Converting it could give the key of another row, since
    /// SQLite holds values in any form.
    Stored,
}

impl Connection {
    /// Finds the rows that have any of `keys`, as the table compares them. A key that the database
    /// cannot parse is rejected.
    ///
    /// # Errors
    /// If the database fails for a reason other than a key.
    pub fn find_keys(
        &mut self,
        relation: &Relation,
        keys: &[Key<'_>],
        key_form: KeyForm,
    ) -> Result<MatchedRows> {
        let prefix = format!(
            "SELECT {} FROM {} AS stored",
            relation.as_text(&relation.table.key),
            relation.sql_name
        );
        let statement = KeyedStatement {
            relation,
            key_form,
            prefix,
            suffix: Some(String::new()),
            values: &[],
            deferred_checks: DeferredChecks::default(),
        };
        statement.run_in_passes(self, keys, false)
    }

    /// Changes the rows with the [stored](KeyForm::Stored) `keys`, inside a transaction. A row whose
    /// change is rejected, as by a foreign key or a trigger, stays as it is and does not affect the
    /// others.
    ///
    /// # Errors
    /// If the database fails for a reason other than a row's values.
    pub fn change_rows(
        &mut self,
        relation: &Relation,
        change: &RowChange,
        keys: &[Key<'_>],
    ) -> Result<MatchedRows> {
        let table = &relation.sql_name;
        let mut values = Vec::new();
        let prefix = match change {
            RowChange::Delete => format!("DELETE FROM {table} AS stored"),
            RowChange::Update(assignments) => {
                let assignments = list(assignments.iter().map(|(column, value)| {
                    values.push(value.as_deref());
                    let parameter = relation.dialect.parameter(values.len());
                    let value = relation.cast_sql(*column, &parameter);
                    format!("{} = {value}", relation.column_name(*column))
                }));
                format!("UPDATE {table} AS stored SET {assignments}")
            }
        };
        let statement = KeyedStatement {
            relation,
            key_form: KeyForm::Stored,
            prefix,
            suffix: (!relation.properties.has_instead_rules)
                .then(|| format!("RETURNING {}", relation.as_text(&relation.table.key))),
            values: &values,
            deferred_checks: DeferredChecks::find(self, relation)?,
        };
        // A row can be deleted once the rows that refer to it are.
        let retries_rejections = *change == RowChange::Delete && relation.has_self_reference();
        if !self.driver.begin_trial()? {
            return statement.run_in_passes(self, keys, retries_rejections);
        }
        let trial = statement.run_in_passes(self, keys, retries_rejections);
        let rollback = self.driver.end_trial();
        let trial = trial?;
        rollback?;
        // Other chunks or another order could make a trigger roll back the transaction.
        let mut result = MatchedRows { rejections: trial.rejections, ..MatchedRows::default() };
        for chunk in &trial.accepted_chunks {
            statement.run_or_bisect(self, keys, chunk, &mut result)?;
        }
        result.rejections.sort();
        Ok(result)
    }

    /// Counts the rows of a table.
    ///
    /// # Errors
    /// If the database fails.
    pub fn count_rows(&mut self, relation: &Relation) -> Result<u64> {
        let rows = self.query(&format!("SELECT count(*) FROM {}", relation.sql_name), &[])?;
        let count = rows.first().and_then(|row| row.first()?.as_ref()?.parse().ok());
        count.ok_or_else(|| DatabaseError::Failed("`count(*)` returned no number".into()))
    }
}

impl Relation {
    /// Whether changing one of its rows may delete others, through a foreign key or a trigger.
    pub fn may_cascade(&self) -> bool {
        !self.properties.is_standalone
    }

    /// Whether one of its foreign keys refers to the table itself.
    pub fn has_self_reference(&self) -> bool {
        (0..self.table.foreign_keys.len()).any(|index| self.refers_to_itself(index))
    }
}

/// A statement that is completed by a condition on keys, and returns keys.
struct KeyedStatement<'a> {
    relation: &'a Relation,
    key_form: KeyForm,
    prefix: String,
    /// `None` if the statement cannot return keys. It then takes one key at a time.
    suffix: Option<String>,
    /// The parameters of `prefix`.
    values: &'a [Option<&'a str>],
    deferred_checks: DeferredChecks,
}

/// The foreign keys that SQLite would check only at the commit, too late to name a row.
#[derive(Default)]
struct DeferredChecks {
    /// Each table that has one and that a change may affect, with its violations beforehand.
    tables: Vec<(String, usize)>,
}

impl DeferredChecks {
    fn find(connection: &mut Connection, relation: &Relation) -> Result<DeferredChecks> {
        let mut checks = DeferredChecks::default();
        if relation.dialect != Dialect::Sqlite {
            return Ok(checks);
        }
        let sql = r#"SELECT DISTINCT child.name
                     FROM sqlite_schema AS child, pragma_foreign_key_list(child.name) AS parent
                     WHERE child.type = 'table' AND child.sql LIKE '%DEFERRED%'
                       AND $1 COLLATE NOCASE IN (child.name, parent."table")"#;
        let names = connection.query(sql, &[Some(&relation.table.name)])?;
        for name in names.into_iter().flatten().flatten() {
            let violation_count = count_violations(connection, &name)?;
            checks.tables.push((name, violation_count));
        }
        Ok(checks)
    }

    fn check(&self, connection: &mut Connection) -> Result<()> {
        for (name, old_count) in &self.tables {
            if count_violations(connection, name)? > *old_count {
                let message = format!("a foreign key of `{name}` fails");
                return Err(DatabaseError::Refused { message, culprit: None });
            }
        }
        Ok(())
    }
}

fn count_violations(connection: &mut Connection, table: &str) -> Result<usize> {
    Ok(connection.query("SELECT 1 FROM pragma_foreign_key_check($1)", &[Some(table)])?.len())
}

impl KeyedStatement<'_> {
    /// With `retries_rejections`, tries the rejected keys again while their number falls.
    fn run_in_passes(
        &self,
        connection: &mut Connection,
        keys: &[Key<'_>],
        retries_rejections: bool,
    ) -> Result<MatchedRows> {
        let chunk_size = if self.suffix.is_some() { MAX_KEYS_PER_STATEMENT } else { 1 };
        let mut result = MatchedRows::default();
        let mut pending = Vec::from_iter(0..keys.len());
        loop {
            for chunk in pending.chunks(chunk_size) {
                self.run_or_bisect(connection, keys, chunk, &mut result)?;
            }
            if !retries_rejections || result.rejections.len() == pending.len() {
                break;
            }
            pending = result.rejections.drain(..).rev().map(|(index, _)| index).collect();
        }
        result.rejections.sort();
        Ok(result)
    }

    fn run_or_bisect(
        &self,
        connection: &mut Connection,
        keys: &[Key<'_>],
        indexes: &[usize],
        result: &mut MatchedRows,
    ) -> Result<()> {
        let mut parameters = self.values.to_vec();
        parameters.extend(indexes.iter().flat_map(|&index| &keys[index]).map(|&part| Some(part)));
        let sql = self.build_sql(indexes.len());
        let outcome = connection.transaction(|connection| {
            let mut rows = Vec::new();
            let row_count =
                connection.driver.run_keyed(self.relation, &sql, &parameters, &mut rows)?;
            if self.suffix.is_none() && row_count > 0 {
                rows.push(keys[indexes[0]].iter().map(|&part| Some(part.to_owned())).collect());
            }
            self.deferred_checks.check(connection)?;
            Ok(rows)
        });
        match (outcome, indexes) {
            (Ok(rows), _) => {
                result.keys.extend(rows);
                result.accepted_chunks.push(indexes.to_vec());
            }
            (Err(DatabaseError::Refused { message, .. }), &[index]) => {
                result.rejections.push((index, message));
            }
            (Err(DatabaseError::Refused { .. }), _) => {
                let (left, right) = indexes.split_at(indexes.len() / 2);
                self.run_or_bisect(connection, keys, left, result)?;
                self.run_or_bisect(connection, keys, right, result)?;
            }
            (Err(error), _) => return Err(error),
        }
        Ok(())
    }

    fn build_sql(&self, key_count: usize) -> String {
        let relation = self.relation;
        let mut parameter_count = self.values.len();
        let mut conditions = Vec::new();
        for _ in 0..key_count {
            let mut parts = Vec::new();
            for &column in &relation.table.key {
                parameter_count += 1;
                let parameter = relation.dialect.parameter(parameter_count);
                parts.push(match self.key_form {
                    KeyForm::Converted => relation.match_sql(column, "stored", &parameter),
                    KeyForm::Stored => relation.build_stored_match(column, &parameter),
                });
            }
            conditions.push(parts.join(" AND "));
        }
        let suffix = self.suffix.as_deref().unwrap_or_default();
        format!("{} WHERE ({}) {suffix}", self.prefix, conditions.join(") OR ("))
    }
}
