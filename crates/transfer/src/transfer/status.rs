//! What the databases know of an input's name before it is read.

use std::time::UNIX_EPOCH;

use regather_source::order::FileRecord;
use regather_source::{Fingerprint, InputFile, Mark};

use super::Transfer;
use crate::RepeatedFiles;
use crate::error::Result;
use crate::inputs::Item;
use crate::outputs::FileLoad;

/// What one database knows.
#[derive(Debug, Default)]
pub(super) struct DatabaseStatus {
    /// The latest load of this file, unless the file has been deleted or moved since.
    pub(super) previous: Option<FileLoad>,
    /// Whether the file still has the bytes of that load.
    pub(super) is_unchanged: bool,
    /// The outputs that have yet to take the input, as bits.
    pub(super) due: u64,
    /// Whether any had, before the file's content was compared with that of other loads.
    pub(super) is_new: bool,
    /// Whether `previous` has changed, and so must be recorded even if no row is written.
    pub(super) needs_record: bool,
}

impl DatabaseStatus {
    /// The load of the file as it still is.
    pub(super) fn get_current_load(&self) -> Option<&FileLoad> {
        self.previous.as_ref().filter(|_| self.is_unchanged)
    }
}

#[derive(Debug, Default)]
pub(super) struct InputStatus {
    /// One for each destination.
    pub(super) databases: Vec<DatabaseStatus>,
    /// The loads of the input, as it still is, into tables that are still written.
    pub(super) loads: Vec<FileLoad>,
    /// How far the tables have come.
    pub(super) mark: Option<Mark>,
    /// How far the files have come. They are behind when a transfer ended before it wrote them.
    pub(super) mark_of_files: Option<Mark>,
}

impl InputStatus {
    /// The rows that those loads rejected, in order.
    pub(super) fn get_rejected_rows(&self) -> Vec<u64> {
        let mut rows = Vec::from_iter(self.loads.iter().flat_map(|load| &load.rejected).copied());
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    /// The outputs of all databases that have yet to take the input, as bits.
    pub(super) fn get_due_outlets(&self) -> u64 {
        self.databases.iter().map(|database| database.due).sum()
    }

    pub(super) fn has_previous_load(&self) -> bool {
        self.databases.iter().any(|database| database.previous.is_some())
    }

    /// Lets no table take the input.
    pub(super) fn cancel_loads(&mut self) {
        for database in &mut self.databases {
            database.due = 0;
            database.is_new = false;
        }
    }
}

/// When `file` was created, in nanoseconds since 1970.
fn get_creation_time(file: &InputFile) -> Option<u64> {
    file.get_creation_time()?.duration_since(UNIX_EPOCH).ok()?.as_nanos().try_into().ok()
}

/// Notes in `load` which file `item` is, apart from its content. Returns whether that has changed.
pub(super) fn update_identity(load: &mut FileLoad, item: &Item) -> bool {
    let Some(file) = &item.original else { return false };
    let location = Some(file.location());
    let created = get_creation_time(file);
    let has_changed = load.location != location || load.created != created;
    load.location = location;
    load.created = created;
    has_changed
}

impl Transfer<'_> {
    pub(super) fn read_status(&mut self, item: &Item) -> Result<InputStatus> {
        let mark = self.marks.opening(item.inlet);
        let mut status = InputStatus { mark_of_files: mark.clone(), mark, ..Default::default() };
        for index in 0..self.destinations.len() {
            let database = self.read_database_status(item, index)?;
            let destination = &mut self.destinations[index];
            let tables = destination.table_names();
            if let Some(load) = database.get_current_load()
                && load.tables.iter().any(|table| tables.contains(table))
            {
                status.loads.push(load.clone());
            }
            let is_first_to_load = database.due != 0 && status.get_due_outlets() == 0;
            if self.plan.inlets[item.inlet].is_incremental && (is_first_to_load || index == 0) {
                let ledger = destination.get_ledger(item.inlet, self.job);
                let own_mark = destination
                    .with(|connection| ledger.find_file_mark(connection, &item.key, &tables))?;
                let input_mark =
                    destination.with(|connection| ledger.find_input_mark(connection, &tables))?;
                let own_mark = own_mark.map(|mark| mark.inherit_history(input_mark.as_ref()));
                status.mark = own_mark.or_else(|| input_mark.clone());
                status.mark_of_files = input_mark;
            }
            status.databases.push(database);
        }
        Ok(status)
    }

    /// The latest load of the file name `key` in the destination at `index`.
    fn find_load(&mut self, inlet: usize, key: &str, index: usize) -> Result<Option<FileLoad>> {
        // The load of another input can only be this file's if no other input has such a file.
        let any_input = !self.shared_keys.contains(key);
        let destination = &mut self.destinations[index];
        let ledger = destination.get_ledger(inlet, self.job);
        destination.with(|connection| ledger.find_load(connection, key, any_input))
    }

    /// The latest load of the file name of `record`, in the first destination.
    pub(super) fn find_recorded_load(
        &mut self,
        inlet: usize,
        record: &FileRecord,
    ) -> Result<Option<FileLoad>> {
        self.find_load(inlet, &Item::create_key(record.name(), record.occurrence()), 0)
    }

    fn read_database_status(&mut self, item: &Item, index: usize) -> Result<DatabaseStatus> {
        let mut status = DatabaseStatus::default();
        if item.original.is_some()
            && !self.job.again
            && let Some(mut load) = self.find_load(item.inlet, &item.key, index)?
        {
            let current = item.file.compare(&load.fingerprint)?;
            if !self.is_new_delivery(item, &load, current.as_ref()) {
                if let Some(fingerprint) = current {
                    // With its new times, the file need not be read to be compared next time.
                    status.needs_record =
                        update_identity(&mut load, item) || fingerprint != load.fingerprint;
                    status.is_unchanged = true;
                    load.fingerprint = fingerprint;
                    // The current settings may take rows or columns that the earlier ones left out.
                    if load.settings != self.settings[item.inlet]
                        && load.is_complete()
                        && self.is_disposable(item)
                    {
                        load.has_unloaded_content = true;
                        status.needs_record = true;
                    }
                }
                status.previous = Some(load);
            }
        }
        let mut holders = status.get_current_load().map_or_default(|load| load.tables.clone());
        if let Some(load) = status.get_current_load()
            && !self.checks_repeats(item)
        {
            holders.retain(|table| !load.skipped_rows.contains_key(table));
        }
        status.due = self.destinations[index].outlets_without(&holders);
        status.is_new = status.due != 0;
        Ok(status)
    }

    /// Whether `load` says nothing of the file that now has its name. `current` is that file's
    /// fingerprint, if it has the same bytes.
    fn is_new_delivery(&self, item: &Item, load: &FileLoad, current: Option<&Fingerprint>) -> bool {
        let Some(file) = &item.original else { return false };
        let is_same_file = current.is_some_and(|current| current.same_file(&load.fingerprint))
            || load.created.is_some() && load.created == get_creation_time(file);
        let has_other_location =
            load.location.as_ref().is_some_and(|known| *known != file.location());
        if has_other_location && current.is_none() && !is_same_file {
            return true;
        }
        if load.copy_of.is_some() {
            return self.plan.inlets[item.inlet].repeated_files == RepeatedFiles::Load
                || current.is_none() && self.is_disposable(item);
        }
        if !load.skipped_rows.is_empty() {
            return current.is_none() && self.is_disposable(item);
        }
        !is_same_file
            && load.is_complete()
            && self.is_disposable(item)
            && !self.job.disposal.is_retained(file, &load.fingerprint)
    }

    /// Whether some job deletes or moves the file of `item` once every job has stored it.
    pub(super) fn is_disposable(&self, item: &Item) -> bool {
        let is_covered = |file| self.job.disposal.covers(file);
        item.reader.feed.disposes() || item.original.as_ref().is_some_and(is_covered)
    }
}
