//! Brings a register that state format 1 stored up to format 2, within the run's transaction.
//!
//! Format 2 reads the records of format 1 as they are. If the text of some shows that they would now
//! be stored differently, all go to a new table, and past runs keep the old one. The kinds of cells
//! cannot be restored from their text, so typed files that are still there are captured again.

use regather_record::{Code, Finding};
use regather_store::StoreError;

use super::format_1_records::Format1Records;
use super::register::Outcome;
use super::rekey::Purpose;
use super::{Capture, Duplicates};
use crate::Error;
use crate::catalogue::{Captured, Delivery};
use crate::consolidate::{Buffers, Sweep};
use crate::engine::Capturer;
use crate::record::records;

impl Capture<'_> {
    /// Captures a format 1 register again if some of its files had typed cells. Returns `None`, and
    /// only warns, unless every file is there and no record is lost.
    pub(super) fn recapture_typed_files(
        &mut self,
        capturer: &Capturer,
        stored: &Captured,
    ) -> Result<Option<(Captured, Outcome)>, Error> {
        let has_typed_file = self.catalogue.deliveries_of(stored.table).iter().any(is_typed_file);
        if !has_typed_file {
            return Ok(None);
        }
        let can_list =
            self.options.delivery.is_none() && !self.options.keep.contains(&capturer.path);
        if can_list && let Some(recaptured) = self.try_rebuild(capturer, stored)? {
            return Ok(Some(recaptured));
        }
        let message = "the register has cells from workbooks, JSON or Parquet that release 0.1.0 stored as text, \
                       and not all of its files could be captured again; its numbers, percentages and errors \
                       are read as text until a new file delivers them";
        self.note(&capturer.path, &Finding::warning(Code::UntypedCells, message))?;
        Ok(None)
    }

    fn try_rebuild(
        &mut self,
        capturer: &Capturer,
        stored: &Captured,
    ) -> Result<Option<(Captured, Outcome)>, Error> {
        let listings = self.options.listings.clone();
        let catalogue = self.catalogue.clone();
        let bookmark = self.log.bookmark();
        let file_counts = self.files;
        let row_counts = self.rows;
        match self.rebuild(capturer, stored.clone()) {
            Ok((rebuilt, outcome))
                if outcome.rejections.is_empty()
                    && self.rows.rejected == row_counts.rejected
                    && rebuilt.census.records() >= stored.census.records() =>
            {
                return Ok(Some((rebuilt, outcome)));
            }
            Ok(_) | Err(Error::Mistakes(_)) => {}
            Err(error) => return Err(error),
        }
        let discarded = std::mem::replace(&mut self.catalogue, catalogue);
        for table in discarded.deliveries.keys() {
            if !self.catalogue.deliveries.contains_key(table) {
                self.transaction.remove(*table);
            }
        }
        self.options.listings = listings;
        self.log.retract(bookmark);
        self.files = file_counts;
        self.rows = row_counts;
        Ok(None)
    }

    /// Migrates the stored rows of a register whose capture settings are those that format 1 hashed.
    pub(super) fn migrate(
        &mut self,
        capturer: &Capturer,
        stored: Captured,
    ) -> Result<Captured, Error> {
        let format_1 = self.inspect_records(capturer, &stored)?;
        if !format_1.needs_rewrite() {
            return Ok(Captured { shape: capturer.capture_hash.current.clone(), ..stored });
        }
        let mut migrated =
            Captured { files: stored.files.clone(), ..self.empty_register(capturer) };
        let duplicates = Duplicates::for_spellings(capturer.rules.method);
        self.keep_rows(capturer, &stored, &mut migrated, Purpose::Migrate(&format_1), &duplicates)?;
        Ok(migrated)
    }

    fn inspect_records(
        &self,
        capturer: &Capturer,
        stored: &Captured,
    ) -> Result<Format1Records, StoreError> {
        let mut format_1 = Format1Records::new(capturer.rules.identity.is_of_links());
        let state = self.transaction.state();
        let sweep = Sweep::all(vec![state.table(stored.table).readable_from(state.version())]);
        let mut buffers = Buffers::default();
        for range in sweep.ranges()? {
            sweep.visit(&range, &mut buffers, |mut keys| {
                while keys.advance().is_some() {
                    let value = keys.versions(0).at(state.version()).unwrap_or_default();
                    records(value).for_each(|record| format_1.inspect(record));
                }
                Ok::<(), StoreError>(())
            })?;
        }
        Ok(format_1)
    }
}

/// Whether a delivery was a workbook, JSON or Parquet, as far as format 1 recorded.
fn is_typed_file(delivery: &Delivery) -> bool {
    let name = delivery.file.to_lowercase();
    let mut extensions = name.split('.').skip(1);
    delivery.sheet.is_some()
        || extensions.any(|extension| matches!(extension, "json" | "jsonl" | "ndjson" | "parquet"))
}
