//! Loads by release 0.1.0, which recorded the bytes of a file but not its rows.

use super::Transfer;
use super::content::FileContent;
use super::repeats::{REMEDY, TableRepeats, get_previous_load, reject_file, subtract_rejected};
use super::status::InputStatus;
use crate::error::Result;
use crate::inputs::Item;
use crate::outputs::{FileLoad, Ledger, LegacyLoad, TableUsage};

impl Transfer<'_> {
    pub(super) fn read_legacy_loads(&mut self, usage: &TableUsage) -> Result<()> {
        if !self.legacy_loads.contains_key(&usage.outlet) {
            let loads = self.destinations[usage.destination]
                .with(|connection| Ledger::list_legacy_loads(connection, usage.get_table_name()))?;
            self.legacy_loads.insert(usage.outlet, loads);
        }
        Ok(())
    }

    pub(super) fn get_legacy_loads(&self, usage: &TableUsage) -> &[LegacyLoad] {
        self.legacy_loads.get(&usage.outlet).map_or(&[], Vec::as_slice)
    }

    pub(super) fn is_own_legacy_load(&self, item: &Item, load: &LegacyLoad) -> bool {
        load.connector == self.plan.name || load.settings == self.settings[item.inlet]
    }

    /// Rejects a file that release 0.1.0 loaded under another name, if its loaded rows are unknown.
    pub(super) fn check_legacy_identity(
        &self,
        table: &TableRepeats,
        item: &Item,
        status: &InputStatus,
        content: &FileContent,
    ) -> Result<()> {
        if table.known_count > 0 || get_previous_load(status, &table.usage).is_some() {
            return Ok(());
        }
        let Some(created) = item.get_original().get_creation_time() else { return Ok(()) };
        let is_earlier_version = |load: &&LegacyLoad| {
            self.is_own_legacy_load(item, load)
                && content.fingerprint.is_version_of(&load.fingerprint, created)
        };
        match self.get_legacy_loads(&table.usage).iter().find(is_earlier_version) {
            Some(load) => Err(reject_file(format!(
                "`{}` has already added rows of this file under the name `{}`, and it has changed \
                 since; deliver only its new rows in a new file, or {REMEDY}",
                table.usage.get_table_name(),
                load.file
            ))),
            None => Ok(()),
        }
    }

    /// Records the rows of an unchanged file that release 0.1.0 loaded, while they can be read.
    /// Its bytes would not show that a workbook or a compressed file has only grown.
    pub(super) fn upgrade_legacy_load(
        &mut self,
        item: &Item,
        destination: usize,
        load: &mut FileLoad,
    ) -> Result<()> {
        let mut usages = self.list_usages(item, &*self.find_mapping(item)?);
        usages.retain(|usage| usage.destination == destination && usage.cumulative.is_some());
        if usages.is_empty() {
            return Ok(());
        }
        let file = item.get_original();
        let content = self.read_all_rows(item, file)?;
        if content.fingerprint.same_content(&load.fingerprint) {
            let held = subtract_rejected(&content.all_rows, &load.rejected);
            for usage in &usages {
                self.record_content(item, &content, &TableRepeats::new(usage), &held)?;
            }
            load.content = Some(content.all_rows);
        }
        Ok(())
    }
}
