//! The order of an input's files. Each has its own entry, so that a load writes only one.

use std::collections::HashMap;

use regather_database::Connection;
use regather_source::order::{CaptureResult, DeliveryQueue, FileHistory, FileId, FileRecord};

use super::entries::{delete_entry, list_values};
use super::{FileLoad, Ledger, Result, SELECT_LOADS, encode_json};

/// What a database holds of an input's [`FileHistory`].
#[derive(Debug, Default)]
pub(crate) struct StoredHistory {
    /// Counts the transactions that have changed it.
    revision: u64,
    /// Each record with its index in the order.
    records: HashMap<FileId, (usize, FileRecord)>,
}

impl Ledger {
    fn get_history_key(&self) -> String {
        format!("order {}", self.get_loader())
    }

    fn get_revision_key(&self) -> String {
        format!("revision {}", self.get_loader())
    }

    fn read_revision(&self, connection: &mut Connection) -> Result<u64> {
        Ok(list_values(connection, &self.get_revision_key())?.pop().unwrap_or(0))
    }

    /// Reads the history. If there is none, the files that are loaded count as in the order in
    /// which they were.
    pub(crate) fn read_history(
        &self,
        connection: &mut Connection,
    ) -> Result<(FileHistory, StoredHistory)> {
        let revision = self.read_revision(connection)?;
        if revision == 0 {
            return Ok((self.derive_history(connection)?, StoredHistory::default()));
        }
        let mut records: Vec<(usize, FileRecord)> =
            list_values(connection, &self.get_history_key())?;
        records.sort_by_key(|(index, _)| *index);
        let history = records.iter().map(|(_, record)| record.clone()).collect();
        let records = records.into_iter().map(|entry| (entry.1.id(), entry)).collect();
        Ok((history, StoredHistory { revision, records }))
    }

    fn derive_history(&self, connection: &mut Connection) -> Result<FileHistory> {
        let sql = format!("{SELECT_LOADS} AND connector = $1 AND input = $2");
        let mut rows = connection.query(&sql, &[Some(&self.connector), Some(&self.input)])?;
        // As text, a time without a fraction of a second would sort after one with it.
        rows.sort_by_cached_key(|row| row[7].as_ref()?.parse::<jiff::Timestamp>().ok());
        let mut history = FileHistory::default();
        for run in rows.chunk_by(|left, right| left[7] == right[7]) {
            let mut captures = Vec::new();
            for row in run {
                let result = FileLoad::from_row(row)?.to_capture_result();
                captures.push((row[6].clone().unwrap_or_default(), result));
            }
            history.push_unordered_run(captures);
        }
        Ok(history)
    }

    /// Whether another transfer has changed the history since `stored` was read.
    pub(crate) fn has_history_changed(
        &self,
        connection: &mut Connection,
        stored: &StoredHistory,
    ) -> Result<bool> {
        Ok(self.read_revision(connection)? != stored.revision)
    }

    /// Writes the records of `queue` at `indexes` that differ from `stored`, and deletes those that
    /// `queue` has dropped. The transaction must then commit.
    pub(crate) fn write_history(
        &self,
        connection: &mut Connection,
        stored: &mut StoredHistory,
        queue: &DeliveryQueue,
        indexes: &[usize],
    ) -> Result<()> {
        let key = self.get_history_key();
        let mut has_changed = false;
        for &index in indexes {
            let entry = (index, queue.get_record(index).clone());
            let id = entry.1.id();
            if stored.records.get(&id) != Some(&entry) {
                self.put_entry(connection, &key, &encode_json(&id)?, &entry)?;
                stored.records.insert(id, entry);
                has_changed = true;
            }
        }
        if stored.records.len() > queue.indexes().len() {
            for (id, _) in stored.records.extract_if(|id, _| queue.find_index(*id).is_none()) {
                delete_entry(connection, &key, &encode_json(&id)?)?;
                has_changed = true;
            }
        }
        if has_changed {
            stored.revision += 1;
            self.put_entry(connection, &self.get_revision_key(), "", &stored.revision)?;
        }
        Ok(())
    }
}

impl FileLoad {
    pub(crate) fn to_capture_result(&self) -> CaptureResult {
        CaptureResult {
            is_complete: self.rejected.is_empty(),
            has_unstored_rows: !self.is_complete(),
            ..CaptureResult::complete(self.fingerprint.clone())
        }
    }
}
