//! Creates `regather_loads`, migrates the rows of release 0.1.0, and tells projects apart.

use std::path::Path;

use jiff::ZonedDateTime;
use regather_database::{Connection, DatabaseError};
use serde::{Deserialize, Serialize};

use super::entries::{list_entries, list_values};
use super::{FileLoad, Ledger, LegacyLoad, Result, SELECT_LOADS};

const TABLE: &str = "regather_loads";

const DEFINITION: &str = "
    CREATE TABLE IF NOT EXISTS regather_loads (
        connector TEXT NOT NULL, input TEXT NOT NULL, file TEXT NOT NULL,
        fingerprint TEXT, rejected_rows TEXT, mark TEXT, loaded_at TEXT NOT NULL,
        tables TEXT NOT NULL, settings TEXT,
        PRIMARY KEY (connector, file, input))";

const FORMAT_KEY: &str = "format";
const FORMAT: u32 = 2;

/// Where a connector runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Project {
    /// The project's directory.
    pub(crate) directory: String,
    /// The directories of the connector's files.
    pub(crate) input_directories: Vec<String>,
}

impl Project {
    fn shares_inputs(&self, other: &Project) -> bool {
        self.input_directories.is_empty() && other.input_directories.is_empty()
            || self.input_directories.iter().any(|input| other.input_directories.contains(input))
    }
}

impl Ledger {
    /// Makes the table ready, in one transaction. Returns the name under which it records the
    /// connector `name` of `project`.
    pub(crate) fn prepare_table(
        connection: &mut Connection,
        name: &str,
        project: &Project,
        now: &ZonedDateTime,
    ) -> Result<String> {
        let ledger = Ledger::new(name, 0, now);
        connection.transaction(|connection| {
            ledger.lock_connector(connection)?;
            connection.create_table_if_missing(TABLE, DEFINITION)?;
            if !has_current_format(connection)? {
                connection.lock(TABLE)?;
                if !has_current_format(connection)? {
                    ledger.migrate_format_1(connection)?;
                }
            }
            ledger.register_project(connection, project)
        })
    }

    /// Lists each load under its tables, where any connector finds it. No row is changed.
    fn migrate_format_1(&self, connection: &mut Connection) -> Result<()> {
        for row in connection.query(&format!("{SELECT_LOADS} AND connector <> ''"), &[])? {
            let FileLoad { fingerprint, rejected, settings, tables, .. } =
                FileLoad::from_row(&row)?;
            let connector = row[4].clone().unwrap_or_default();
            let file = row[6].clone().unwrap_or_default();
            let load = LegacyLoad { fingerprint, rejected, settings, connector, file };
            for table in &tables {
                self.record_legacy_load(connection, table, &load)?;
            }
        }
        self.put_entry(connection, FORMAT_KEY, "", &FORMAT)
    }

    /// A project whose directory is gone counts as moved: a wrong guess then rejects a file, where
    /// the opposite one could add its rows twice.
    fn register_project(&self, connection: &mut Connection, project: &Project) -> Result<String> {
        let key = format!("projects {}", self.connector);
        let known: Vec<(String, Project)> = list_entries(connection, &key)?;
        let find =
            |matches: &dyn Fn(&Project) -> bool| known.iter().find(|(_, other)| matches(other));
        let found = find(&|other| other.directory == project.directory)
            .or_else(|| find(&|other| other.shares_inputs(project)))
            .or_else(|| find(&|other| !Path::new(&other.directory).exists()));
        let stored_name = match found {
            Some((stored_name, stored)) if stored == project => return Ok(stored_name.clone()),
            Some((stored_name, _)) => stored_name.clone(),
            None if known.is_empty() => self.connector.clone(),
            None => format!("{} (project {})", self.connector, known.len() + 1),
        };
        self.put_entry(connection, &key, &stored_name, project)?;
        Ok(stored_name)
    }
}

fn has_current_format(connection: &mut Connection) -> Result<bool> {
    match list_values::<u32>(connection, FORMAT_KEY)?.first() {
        Some(format) if *format > FORMAT => Err(DatabaseError::Failed(format!(
            "`{TABLE}` has format {format}, and this release knows formats up to {FORMAT}"
        ))),
        format => Ok(format == Some(&FORMAT)),
    }
}
