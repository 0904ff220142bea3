//! Reads files that state format 1 captured, for what the guards need and that format did not
//! record. Nothing is captured, and no finding is reported.

use std::ops::ControlFlow;

use regather_record::RowCounts;
use regather_source::order::{CaptureResult, FileStatus};
use regather_source::{InputFile, Opening, ReadingFacts, SourceError};

use super::Capture;
use super::apply::Counts;
use super::delivery::{Failure, Taking};
use crate::Error;
use crate::catalogue::{Captured, LineEndCounts};
use crate::engine::Capturer;

impl Capture<'_> {
    /// Finds out whether the files of the last Full delivery had a final line end. One that is gone
    /// or has changed is assumed to have had one.
    pub(super) fn restore_line_ends(&self, capturer: &Capturer, register: &mut Captured) {
        let Some(last) = register.last_delivery.as_mut() else { return };
        if !last.was_full || last.line_ends.is_some() {
            return;
        }
        // The listing for the capture reports any failure.
        let mut listing = capturer.feed.list().unwrap_or_default();
        listing.extend(self.options.listings.get(&capturer.path).into_iter().flatten().cloned());
        let records = register.files.get_latest_versions();
        let read_unchanged_file = |name: &str| {
            let file = listing.iter().find(|file| file.name() == name)?;
            file.compare(records.get(name)?.captured()?).ok()??;
            self.read_facts(capturer, file).ok()
        };
        let mut assumed = ReadingFacts::default();
        assumed.has_final_line_end = Some(true);
        let deliveries = self.catalogue.deliveries_of(register.table).iter().rev().take(last.files);
        let text_files = deliveries.filter(|delivery| delivery.sheet.is_none());
        let facts =
            text_files.map(|delivery| read_unchanged_file(&delivery.file).unwrap_or(assumed));
        last.line_ends = Some(LineEndCounts::from_facts(facts));
    }

    fn read_facts(
        &self,
        capturer: &Capturer,
        file: &InputFile,
    ) -> Result<ReadingFacts, SourceError> {
        let id_columns = capturer.rules.identity.telltale_columns();
        let opening = Opening { wanted_columns: &id_columns, ..Opening::at(&self.now) };
        let rows = capturer.feed.preview(file, opening)?;
        let discard = |(): &mut (), ()| Ok::<_, SourceError>(ControlFlow::Continue(()));
        Ok(rows.process(self.workers, || (), |(), _, _| (), discard)?.reading)
    }
}

impl Taking<'_, '_> {
    /// Reads the unverified files again, so that those whose rows are all stored can be deleted or
    /// moved.
    pub(super) fn verify_files(&mut self) -> Result<(), Error> {
        let is_unchanged = |index: &usize| *self.queue.get_status(*index) == FileStatus::Unchanged;
        let is_unverified = |index: &usize| {
            let record = self.queue.get_record(*index);
            record.is_unverified() && record.is_complete()
        };
        let mut indexes: Vec<_> = self.queue.indexes().filter(is_unchanged).collect();
        if !self.capturer.rules.combines_files {
            indexes.retain(is_unverified);
            return indexes.into_iter().try_for_each(|index| self.verify_delivery(&[index]));
        }
        if indexes.iter().any(is_unverified)
            && !self.queue.indexes().any(|index| self.is_due(index))
        {
            self.queue.sort_parts(&mut indexes);
            self.verify_delivery(&indexes)?;
        }
        Ok(())
    }

    fn verify_delivery(&mut self, indexes: &[usize]) -> Result<(), Error> {
        let bookmark = self.capture.log.bookmark();
        let delivery_count = self.deliveries.len();
        // An incremental scan would skip the rows.
        let mark = self.mark.take();
        let results = self.compare_with_stored_records(indexes);
        self.mark = mark;
        self.deliveries.truncate(delivery_count);
        self.capture.log.retract(bookmark);
        match results {
            Ok(results) => {
                for (index, result) in results {
                    self.queue.mark_verified(index, &result);
                }
            }
            Err(Failure::Fatal(error)) => return Err(error),
            Err(Failure::Rejected(_) | Failure::Copy { .. }) => {}
        }
        Ok(())
    }

    /// A delivery is stored if applying it again would change no record.
    fn compare_with_stored_records(
        &mut self,
        indexes: &[usize],
    ) -> Result<Vec<(usize, CaptureResult)>, Failure> {
        let (files, sorter) = self.read_files(indexes, &mut RowCounts::default())?;
        let is_replaced = self.is_full()
            && self.queue.get_last_captured() != indexes.first().copied()
            && !self.capturer.rules.combines_files;
        let (counts, is_stored) = if is_replaced {
            (Counts::default(), true)
        } else {
            let applied = self.apply_rows(&files, sorter)?;
            (applied.counts, applied.segment.is_empty() && applied.rejected.is_empty())
        };
        let results = files.iter().map(|file| {
            let mut result = self.build_capture_result(file, counts);
            result.has_unstored_rows |= !is_stored;
            (file.index, result)
        });
        Ok(results.collect())
    }
}
