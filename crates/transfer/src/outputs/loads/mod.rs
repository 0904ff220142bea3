//! The table `regather_loads`, which says what has been loaded. It changes in the same
//! transaction as the rows, so the two always agree.
//!
//! Its columns are those of release 0.1.0, since altering a table needs a privilege that loading
//! does not. docs/state-format.md describes its rows.

mod contents;
mod entries;
mod history;
mod setup;

use std::collections::{BTreeMap, HashMap};

use jiff::ZonedDateTime;
use regather_database::{Connection, DatabaseError};
use regather_source::{Fingerprint, Mark};
use serde::{Deserialize, Serialize};

pub(crate) use contents::{ContentLoad, ContentSpan, LegacyLoad, RowPrefix};
pub(crate) use history::StoredHistory;
pub(crate) use setup::Project;

use crate::row_set::RowSet;

type Result<T> = std::result::Result<T, DatabaseError>;

const RECORD: &str = "
    INSERT INTO regather_loads VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
    ON CONFLICT (connector, file, input) DO UPDATE
    SET fingerprint = excluded.fingerprint, rejected_rows = excluded.rejected_rows,
        mark = COALESCE(excluded.mark, regather_loads.mark), loaded_at = excluded.loaded_at,
        tables = excluded.tables, settings = excluded.settings";

const SELECT_LOADS: &str = "
    SELECT fingerprint, rejected_rows, settings, tables, connector, input, file, loaded_at
    FROM regather_loads WHERE fingerprint IS NOT NULL";

/// The mark of an input as a whole is kept as a file without a name.
const NO_FILE: &str = "";

/// The latest load of a file name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct FileLoad {
    #[serde(flatten)]
    pub(crate) fingerprint: Fingerprint,
    /// Whether it may have data that was neither stored, rejected nor filtered by a setting.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_unloaded_content: bool,
    /// Whether its last line had a line end.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_final_line_end: bool,
    /// Its rows, if some table adds or appends them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) content: Option<RowPrefix>,
    /// The other file as which its rows were loaded, if it was skipped for that reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) copy_of: Option<String>,
    /// For each table that took only some of its rows, those that were skipped as another file's.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) skipped_rows: BTreeMap<String, RowSet>,
    /// The file's full path or URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) location: Option<String>,
    /// When the file was created, in nanoseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) created: Option<u64>,
    /// The tables that took at least one row. `None` in a load by release 0.1.0.
    pub(crate) filled_tables: Option<Vec<String>>,
    /// Short hashes of the keys that it wrote, in hexadecimal, if it is deleted or moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) keys: Option<String>,

    /// The ordinals of its rejected rows, in order. This and the next two have their own columns.
    #[serde(skip)]
    pub(crate) rejected: Vec<u64>,
    /// A digest of the settings that it was loaded with.
    #[serde(skip)]
    pub(crate) settings: String,
    /// The tables that hold it.
    #[serde(skip)]
    pub(crate) tables: Vec<String>,
}

impl FileLoad {
    /// Whether the file may be deleted or moved.
    pub(crate) fn is_complete(&self) -> bool {
        self.rejected.is_empty() && !self.has_skipped_content()
    }

    /// Whether it may have data that was neither stored nor rejected.
    pub(crate) fn has_skipped_content(&self) -> bool {
        self.has_unloaded_content || self.copy_of.is_some() || !self.skipped_rows.is_empty()
    }

    /// Decodes a row of [`SELECT_LOADS`].
    fn from_row(row: &[Option<String>]) -> Result<FileLoad> {
        Ok(FileLoad {
            rejected: decode_json(&row[1])?,
            settings: row[2].clone().unwrap_or_default(),
            tables: decode_json(&row[3])?,
            ..decode_json(&row[0])?
        })
    }
}

/// The rows of `regather_loads` for one input of one connector.
#[derive(Clone, Debug)]
pub(crate) struct Ledger {
    /// The connector's name, with a suffix if another project used that name first.
    connector: String,
    /// The input's index in `from`, as text.
    input: String,
    now: String,
}

impl Ledger {
    pub(crate) fn new(connector: &str, input: usize, now: &ZonedDateTime) -> Ledger {
        let now = now.timestamp().to_string();
        Ledger { connector: connector.to_owned(), input: input.to_string(), now }
    }

    /// Waits for any other transfer by this connector, until the transaction ends.
    pub(crate) fn lock_connector(&self, connection: &mut Connection) -> Result<()> {
        connection.lock(&format!("connector {}", self.connector))
    }

    /// The latest load of `file` by this input. With `any_input`, one by another input serves when
    /// there is none, so that inputs can be reordered.
    pub(crate) fn find_load(
        &self,
        connection: &mut Connection,
        file: &str,
        any_input: bool,
    ) -> Result<Option<FileLoad>> {
        let sql =
            format!("{SELECT_LOADS} AND connector = $1 AND file = $2 ORDER BY loaded_at DESC");
        let rows = connection.query(&sql, &[Some(&self.connector), Some(file)])?;
        let same_input = rows.iter().find(|row| row[5].as_ref() == Some(&self.input));
        let row = if any_input { same_input.or(rows.first()) } else { same_input };
        row.map(|row| FileLoad::from_row(row)).transpose()
    }

    /// By name, the loads of the files whose marks have not been merged into that of the input.
    pub(crate) fn list_marked_loads(
        &self,
        connection: &mut Connection,
    ) -> Result<HashMap<String, FileLoad>> {
        let sql = format!("{SELECT_LOADS} AND connector = $1 AND input = $2 AND mark IS NOT NULL");
        let rows = connection.query(&sql, &[Some(&self.connector), Some(&self.input)])?;
        rows.iter()
            .map(|row| Ok((row[6].clone().unwrap_or_default(), FileLoad::from_row(row)?)))
            .collect()
    }

    pub(crate) fn record_load(
        &self,
        connection: &mut Connection,
        file: &str,
        load: &FileLoad,
        mark: Option<&Mark>,
    ) -> Result<()> {
        self.upsert_row(connection, file, &load.tables, Some(load), mark)
    }

    /// Records the mark of an input that is no file, such as a table.
    pub(crate) fn record_mark(
        &self,
        connection: &mut Connection,
        name: &str,
        tables: &[String],
        mark: &Mark,
    ) -> Result<()> {
        self.upsert_row(connection, name, tables, None, Some(mark))
    }

    /// A file's own mark. One that was reached with none of `tables` says nothing of them.
    pub(crate) fn find_file_mark(
        &self,
        connection: &mut Connection,
        file: &str,
        tables: &[String],
    ) -> Result<Option<Mark>> {
        let sql = "SELECT mark, tables FROM regather_loads
                   WHERE connector = $1 AND input = $2 AND file = $3 AND mark IS NOT NULL";
        let rows = connection.query(sql, &[&*self.connector, &self.input, file].map(Some))?;
        let Some(row) = rows.first() else { return Ok(None) };
        let marked_tables: Vec<String> = decode_json(&row[1])?;
        let applies = marked_tables.iter().any(|table| tables.contains(table));
        applies.then(|| decode_json(&row[0])).transpose()
    }

    /// The mark of the files that have none of their own.
    pub(crate) fn find_input_mark(
        &self,
        connection: &mut Connection,
        tables: &[String],
    ) -> Result<Option<Mark>> {
        self.find_file_mark(connection, NO_FILE, tables)
    }

    pub(crate) fn record_input_mark(
        &self,
        connection: &mut Connection,
        tables: &[String],
        mark: &Mark,
    ) -> Result<()> {
        self.record_mark(connection, NO_FILE, tables, mark)
    }

    /// If this input has no mark, copies the latest one of any other input that has the same
    /// `tables` and a load for which `is_equivalent` holds.
    pub(crate) fn inherit_mark(
        &self,
        connection: &mut Connection,
        tables: &[String],
        is_equivalent: impl Fn(&FileLoad) -> bool,
    ) -> Result<()> {
        if self.find_input_mark(connection, tables)?.is_some() {
            return Ok(());
        }
        let select_marks = "SELECT connector, input, mark, tables FROM regather_loads
                            WHERE file = '' AND mark IS NOT NULL ORDER BY loaded_at DESC";
        let select_loads = format!("{SELECT_LOADS} AND connector = $1 AND input = $2");
        for marked in connection.query(select_marks, &[])? {
            let marked_tables: Vec<String> = decode_json(&marked[3])?;
            if !tables.iter().all(|table| marked_tables.contains(table)) {
                continue;
            }
            for row in
                connection.query(&select_loads, &[marked[0].as_deref(), marked[1].as_deref()])?
            {
                if is_equivalent(&FileLoad::from_row(&row)?) {
                    return self.record_input_mark(connection, tables, &decode_json(&marked[2])?);
                }
            }
        }
        Ok(())
    }

    /// Makes the marks of an input's files into that of the input. Until then each file has its
    /// own, so that one which is loaded later loses no rows to those which were loaded first.
    /// A file with rejected rows keeps its own for as long as it is present, and so holds back
    /// every later merge.
    pub(crate) fn merge_marks(
        &self,
        connection: &mut Connection,
        tables: &[String],
        is_present: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let select = "SELECT file, mark FROM regather_loads
                      WHERE connector = $1 AND input = $2 AND file <> '' AND mark IS NOT NULL
                      ORDER BY loaded_at";
        let clear = "UPDATE regather_loads SET mark = NULL
                     WHERE connector = $1 AND input = $2 AND file = $3";
        let mut marks = Vec::new();
        for row in connection.query(select, &[&*self.connector, &self.input].map(Some))? {
            let file = row[0].as_deref().unwrap_or_default();
            let mark: Mark = decode_json(&row[1])?;
            if !(mark.is_held() && is_present(file)) {
                connection.query(clear, &[&*self.connector, &self.input, file].map(Some))?;
            }
            marks.push(mark);
        }
        let Some(merged) = marks.into_iter().reduce(Mark::merge) else { return Ok(()) };
        let merged = merged.inherit_history(self.find_input_mark(connection, tables)?.as_ref());
        self.record_input_mark(connection, tables, &merged)
    }

    fn upsert_row(
        &self,
        connection: &mut Connection,
        file: &str,
        tables: &[String],
        load: Option<&FileLoad>,
        mark: Option<&Mark>,
    ) -> Result<()> {
        let fingerprint = load.map(encode_json).transpose()?;
        let rejected = load.map(|load| encode_json(&load.rejected)).transpose()?;
        let mark = mark.map(encode_json).transpose()?;
        let tables = encode_json(&tables)?;
        let values = [
            Some(&*self.connector),
            Some(&self.input),
            Some(file),
            fingerprint.as_deref(),
            rejected.as_deref(),
            mark.as_deref(),
            Some(&self.now),
            Some(&tables),
            load.map(|load| &*load.settings),
        ];
        connection.query(RECORD, &values).map(drop)
    }
}

fn encode_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| DatabaseError::Failed(error.to_string()))
}

/// Guessing at a damaged entry could load a file twice.
fn decode_json<T: serde::de::DeserializeOwned>(json: &Option<String>) -> Result<T> {
    serde_json::from_str(json.as_deref().unwrap_or_default()).map_err(|error| {
        DatabaseError::Failed(format!("an entry of `regather_loads` is damaged: {error}"))
    })
}
