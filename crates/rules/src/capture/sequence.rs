//! Applies a register's due files in order: each as a delivery, or all of them as one.

use regather_record::{Code, Finding};
use regather_source::InputFile;
use regather_source::order::{FileStatus, Obstacle, Precedence};

use super::delivery::Taking;
use crate::{CaptureMethod, Error};

impl Taking<'_, '_> {
    pub(super) fn is_full(&self) -> bool {
        self.capturer.rules.method == CaptureMethod::Full
    }

    /// Reports a file that is known to be unusable before it is read. Returns whether it is one.
    fn report_unusable(&mut self, index: usize) -> Result<bool, Error> {
        if let Some(finding) = self.queue.describe_skipped_copy(index) {
            self.note(&finding)?;
        } else if let FileStatus::Unsortable(finding) = self.queue.get_status(index).clone() {
            self.reject(&[index], *finding)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub(super) fn is_due(&self, index: usize) -> bool {
        matches!(self.queue.get_status(index), FileStatus::Pending | FileStatus::Outdated)
    }

    pub(super) fn capture_separately(&mut self, is_recapturing: bool) -> Result<(), Error> {
        let mut unindexed = Vec::new();
        if !is_recapturing && !self.is_full() {
            unindexed.extend(self.queue.indexes().filter(|index| {
                let record = self.queue.get_record(*index);
                record.captured().is_some() && !record.is_indexed()
            }));
        }
        for index in self.queue.indexes() {
            if self.report_unusable(index)? {
                continue;
            }
            if !self.is_due(index) {
                // The watermark may have waited for an earlier file that has just been corrected.
                let is_unchanged = *self.queue.get_status(index) == FileStatus::Unchanged;
                if is_unchanged && self.next_mark.is_some() && !self.read_indexes.contains(&index) {
                    self.take(&[index])?;
                }
            } else if self.is_full() {
                self.capture_full_file(index)?;
            } else {
                self.capture_delta_or_partial_file(index, &mut unindexed)?;
            }
        }
        Ok(())
    }

    fn capture_full_file(&mut self, index: usize) -> Result<(), Error> {
        if let Some(obstacle) = self.queue.find_full_obstacle(index, self.current_full_file) {
            return self.report_obstacle(&[index], index, obstacle);
        }
        if !self.capture.options.allow_deletes
            && let Some(counts) = self.queue.get_record(index).get_excess_omissions()
            && let Some(finding) = self.capturer.rules.delete_limit.check_run_omissions(counts)
        {
            return self.reject(&[index], finding);
        }
        if self.take(&[index])? {
            self.current_full_file = Some(index);
        }
        Ok(())
    }

    fn capture_delta_or_partial_file(
        &mut self,
        index: usize,
        unindexed: &mut Vec<usize>,
    ) -> Result<(), Error> {
        let unreadable_later = self.index_later_files(index, unindexed)?;
        if self.take(&[index])?
            && let Some(later) = unreadable_later
        {
            let message = format!(
                "the file is earlier than `{0}`, which cannot be read again, so it may have undone \
                 rows that `{0}` deleted or repeated unchanged",
                self.queue.get_record(later).name()
            );
            let name = self.queue.get_record(index).name();
            self.note(&Finding::warning(Code::OutOfOrder, message).in_file(name))?;
        }
        Ok(())
    }

    /// Reads again the files after the one at `index` that are not in the last-write table, as
    /// after `--keep` or in state format 1. Returns one that cannot be read again.
    fn index_later_files(
        &mut self,
        index: usize,
        unindexed: &mut Vec<usize>,
    ) -> Result<Option<usize>, Error> {
        if unindexed.is_empty() || !self.queue.is_late(index) {
            return Ok(None);
        }
        unindexed.retain(|other| *other != index && !self.queue.get_record(*other).is_indexed());
        let mut unreadable = None;
        let mut is_replaying = false;
        for &other in unindexed.iter() {
            let is_later = self.queue.get_precedence(index, other) > Precedence::Earlier;
            is_replaying |= is_later;
            // An incremental scan would skip the rows.
            let is_readable =
                *self.queue.get_status(other) == FileStatus::Unchanged && self.mark.is_none();
            if is_replaying
                && !(is_readable && self.take(&[other])?)
                && is_later
                && !self.is_due(other)
            {
                unreadable = unreadable.or(Some(other));
            }
        }
        Ok(unreadable)
    }

    pub(super) fn capture_combined(&mut self) -> Result<(), Error> {
        self.queue.restore_renamed_parts(self.capturer.feed.disposes());
        let mut parts = Vec::new();
        let mut unsortable = None;
        for index in self.queue.indexes() {
            if let FileStatus::Unsortable(finding) = self.queue.get_status(index) {
                unsortable = unsortable.or_else(|| Some(Finding::clone(finding)));
            } else if self.report_unusable(index)? || self.queue.get_file(index).is_none() {
                continue;
            } else if !self.capturer.rules.uses_file_name
                && let Some(original) = self.queue.find_copied_part(index)
            {
                self.report_obstacle(&[index], index, Obstacle::CopyOf(original))?;
                continue;
            }
            parts.push(index);
        }
        if let Some(finding) = unsortable {
            return self.reject(&parts, finding);
        }
        if !parts.iter().any(|index| self.is_due(*index)) {
            return Ok(());
        }
        if self.is_full()
            && let Some((index, obstacle)) = self.queue.find_combined_full_obstacle(&parts)
        {
            return self.report_obstacle(&parts, index, obstacle);
        }
        self.queue.sort_parts(&mut parts);
        while !self.take(&parts)? {
            // A renamed part may turn out to be superseded only when it is read.
            let part_count = parts.len();
            parts.retain(|index| *self.queue.get_status(*index) != FileStatus::SkippedCopy);
            if parts.len() == part_count || !parts.iter().any(|index| self.is_due(*index)) {
                break;
            }
        }
        Ok(())
    }

    pub(super) fn capture_upload(&mut self, file: &InputFile) -> Result<(), Error> {
        let index = self.queue.push_upload(file);
        self.take(&[index]).map(drop)
    }

    /// Reports that the delivery of `parts` is not applied, as `obstacle` prevents the part at
    /// `index`.
    fn report_obstacle(
        &mut self,
        parts: &[usize],
        index: usize,
        obstacle: Obstacle,
    ) -> Result<(), Error> {
        let finding = self.queue.describe_obstacle(index, obstacle);
        match obstacle {
            Obstacle::Conflict(..) => return self.reject(parts, finding),
            Obstacle::CopyOf(original) => self.queue.mark_skipped_copy(index, original),
            Obstacle::Superseded(_) => {
                self.outcome
                    .superseded
                    .extend(parts.iter().map(|part| self.queue.get_record(*part).id()));
                if self.queue.is_content_captured(index) {
                    return Ok(());
                }
                for part in parts {
                    self.queue.mark_superseded(*part);
                }
            }
        }
        self.note(&finding)
    }
}
