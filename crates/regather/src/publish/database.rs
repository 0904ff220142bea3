//! Keeping the reporting tables up to date, in one transaction a run.

use std::sync::{Mutex, PoisonError};

use regather_database::{Connection, Database};
use regather_expr::Scratch;
use regather_record::BoxError;
use regather_record::hash::compute_digest;
use regather_rules::{Differences, Snapshot};

use super::ownership::{Owner, SnapshotLoader};
use super::row_comparison::contains_all_rows;
use super::tables::{self, Edits, EditsSink};
use super::{Job, WritePermission, format_1};
use crate::selection::Sifted;

/// The table that says what the others reflect. It changes in the same transaction as they do.
const RECORD: &str = "regather_published";

const ADD_RECORD_KEY: &str = "ALTER TABLE regather_published ADD PRIMARY KEY (run)";

/// The row of [`RECORD`].
struct Record {
    run: u64,
    /// The state's identity, a colon, and a digest of the settings and the run's identity. In
    /// format 1 it is one digest.
    stamp: String,
}

pub(super) fn publish(
    database: &Database,
    job: &Job<'_>,
    snapshot: &Snapshot,
) -> Result<(), BoxError> {
    database.connect_or_create()?.transaction(|connection| {
        connection.lock(RECORD)?;
        if !connection.has_table(RECORD)? {
            refuse_strangers(connection)?;
        }
        let mut reflected_run = None;
        if let Some(record) = read_record(connection)? {
            // Another state may have written since the check, but never in format 1.
            let needs_check = match job.permission {
                WritePermission::Unverified => true,
                WritePermission::Verified => record.get_state().is_some(),
                WritePermission::Overwrite => false,
            };
            if needs_check {
                let load_snapshot = || Ok(snapshot.clone());
                record.find_owner(connection, job, &load_snapshot)?.require_this_state()?;
            }
            if record.is_in_history(job, snapshot) && has_all_tables(connection)? {
                reflected_run = Some(record.run);
            }
        }
        match reflected_run {
            Some(run) if run == job.run => {}
            Some(run) => update(connection, job, snapshot, run)?,
            None => {
                create_missing_tables(connection, database)?;
                refill(connection, job, snapshot)?;
            }
        }
        // This locks out readers of the record, so it comes last.
        let has_key = add_record_key(connection, database)?;
        if reflected_run == Some(job.run) {
            return Ok(());
        }
        connection.execute(&format!("DELETE FROM {RECORD}")).map_err(|error| {
            if has_key {
                return error.to_string();
            }
            format!("{error}. If `{RECORD}` is replicated, its owner must run `{ADD_RECORD_KEY}`")
        })?;
        let insert = format!("INSERT INTO {RECORD} (run, stamp) VALUES ({}, $1)", job.run);
        connection.query(&insert, &[Some(&compute_stamp(job, &job.run_identity))])?;
        Ok(())
    })
}

/// Which state wrote the tables. It creates nothing.
pub(super) fn find_owner(
    database: &Database,
    job: &Job<'_>,
    load_snapshot: SnapshotLoader<'_>,
) -> Result<Owner, BoxError> {
    let mut connection = database.connect()?;
    match read_record(&mut connection)? {
        Some(record) => record.find_owner(&mut connection, job, load_snapshot),
        None => Ok(Owner::ThisState),
    }
}

fn compute_stamp(job: &Job<'_>, run_identity: &str) -> String {
    format!("{:016x}:{}", job.state, compute_digest(&(job.basis(), run_identity)))
}

fn read_record(connection: &mut Connection) -> Result<Option<Record>, BoxError> {
    if !connection.has_table(RECORD)? {
        return Ok(None);
    }
    let rows = connection.query(&format!("SELECT run, stamp FROM {RECORD}"), &[])?;
    Ok(match rows.first().map(Vec::as_slice) {
        Some([Some(run), Some(stamp)]) => {
            run.parse().ok().map(|run| Record { run, stamp: stamp.clone() })
        }
        _ => None,
    })
}

fn has_all_tables(connection: &mut Connection) -> Result<bool, BoxError> {
    for table in tables::names() {
        if !connection.has_table(table)? {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Record {
    fn get_state(&self) -> Option<u64> {
        u64::from_str_radix(self.stamp.split_once(':')?.0, 16).ok()
    }

    /// Whether the tables reflect, under the current settings, a run that can still be read.
    fn is_in_history(&self, job: &Job<'_>, latest: &Snapshot) -> bool {
        let identity = latest.get_run_identity(self.run).ok().flatten();
        identity.is_some_and(|identity| self.stamp == compute_stamp(job, &identity))
            && latest.at(self.run).is_ok()
    }

    fn find_owner(
        &self,
        connection: &mut Connection,
        job: &Job<'_>,
        load_snapshot: SnapshotLoader<'_>,
    ) -> Result<Owner, BoxError> {
        let is_this_state = match self.get_state() {
            Some(state) => state == job.state,
            None => self.is_format_1_output_of(&load_snapshot()?, connection, job)?,
        };
        Ok(if is_this_state { Owner::ThisState } else { Owner::OtherState })
    }

    fn is_format_1_output_of(
        &self,
        latest: &Snapshot,
        connection: &mut Connection,
        job: &Job<'_>,
    ) -> Result<bool, BoxError> {
        if self.run > latest.run() {
            return Ok(false);
        }
        let has_stamp = |run| self.stamp == format_1::compute_tables_stamp(job, run);
        if latest.history()?.iter().any(has_stamp) {
            return Ok(true);
        }
        // The stamp cannot be computed if the settings changed, the filter reads the clock or the
        // run was compacted. The rows then have to show it.
        contains_all_rows(&latest.at(self.run.max(latest.oldest_run()))?, connection)
    }
}

/// Without the record, rows in tables of our names are someone else's.
fn refuse_strangers(connection: &mut Connection) -> Result<(), BoxError> {
    for table in tables::names() {
        if connection.has_table(table)?
            && !connection.query(&format!("SELECT 1 FROM {table} LIMIT 1"), &[])?.is_empty()
        {
            let cause = format!("its table `{table}` holds rows that Regather did not publish");
            return Err(format!("{cause}; drop it, or choose another database").into());
        }
    }
    Ok(())
}

/// Rewrites the objects whose values or origins differ from those of run `since`.
fn update(
    connection: &mut Connection,
    job: &Job<'_>,
    snapshot: &Snapshot,
    since: u64,
) -> Result<(), BoxError> {
    let sieve = job.selection().sieve(snapshot.schema());
    let earlier = job.selection().sieve(snapshot.at(since)?.schema());
    if !sieve.judges_like(&earlier) {
        return refill(connection, job, snapshot);
    }
    Ok(snapshot.scan_changes(
        since,
        Differences::ValuesAndOrigins,
        || (Edits::new(), Scratch::default()),
        |(edits, scratch), change| {
            if let Some(change) = sieve.change(&earlier, change, scratch)? {
                change.before().inspect(|before| edits.remove(before));
                change.after().inspect(|after| edits.add(after));
            }
            Ok(())
        },
        |(edits, _)| Ok(edits.apply(connection)?),
    )?)
}

/// Runs no DDL if all tables exist. Otherwise an error quotes the definitions of all that do not.
fn create_missing_tables(connection: &mut Connection, database: &Database) -> Result<(), BoxError> {
    let mut definitions = tables::build_definitions(database.path().is_some());
    definitions
        .push((RECORD, format!("CREATE TABLE {RECORD} (run BIGINT PRIMARY KEY, stamp TEXT);")));
    let (mut first_missing, mut sql) = (None, String::new());
    for (table, definition) in definitions {
        if !connection.has_table(table)? {
            first_missing.get_or_insert(table);
            sql = format!("{sql} {definition}");
        }
    }
    if let Some(table) = first_missing {
        connection.create_table_if_missing(table, &sql)?;
    }
    Ok(())
}

/// Release 0.1.0 created [`RECORD`] without the primary key that PostgreSQL needs to replicate a
/// `DELETE`. Adds it if the role may, and returns whether the table is now fit for replication.
fn add_record_key(connection: &mut Connection, database: &Database) -> Result<bool, BoxError> {
    let lacks_key = database.path().is_none()
        && connection.relation(RECORD)?.is_some_and(|record| record.table().key.is_empty());
    Ok(!lacks_key
        || connection.transaction(|connection| connection.execute(ADD_RECORD_KEY)).is_ok())
}

fn refill(connection: &mut Connection, job: &Job<'_>, snapshot: &Snapshot) -> Result<(), BoxError> {
    for table in tables::names() {
        connection.execute(&format!("DELETE FROM {table}"))?;
    }
    let selection = job.selection();
    let connection = Mutex::new(connection);
    let insert_rows = EditsSink(|edits: &mut Edits| {
        Ok(edits.apply(&mut connection.lock().unwrap_or_else(PoisonError::into_inner))?)
    });
    let sink = Sifted { sieve: selection.sieve(snapshot.schema()), sink: insert_rows };
    Ok(snapshot.scan(selection.category, &sink)?)
}
