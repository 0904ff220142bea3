//! Which of two conflicting files wins.

use std::cmp::Ordering;

use regather_record::{Code, Finding};

use super::queue::{DeliveryQueue, FileStatus};
use super::series::compare_in_series;

/// Where a captured file stands relative to the file that is being applied. Of several captured
/// files that set one value, the greatest precedence decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    /// It has the same position.
    Same,
    /// It is earlier, so its values are replaced.
    Earlier,
    /// It is later, so its values stay.
    Later,
    /// Their order is unknown, so the file may be applied only if the two do not conflict.
    Ambiguous(Ambiguity),
}

/// Why the order of two files is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ambiguity {
    /// They arrived in one run, and their names are no series.
    SameRun,
    /// The file arrived after one that is later in its series.
    LateInSeries,
    /// The file repeats the content of an earlier one under a new name.
    Copy,
}

/// Why a file is not applied. Each variant has the index of the other file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// A later Full delivery has replaced it.
    Superseded(usize),
    /// It conflicts with a file, and their order is unknown.
    Conflict(usize, Ambiguity),
    /// It repeats the content of a superseded file.
    CopyOf(usize),
}

impl DeliveryQueue {
    /// The precedence of the captured file at `other_index` over the file at `index`.
    pub fn get_precedence(&self, index: usize, other_index: usize) -> Precedence {
        let (entry, other) = (&self.entries[index], &self.entries[other_index]);
        let by_position = match other_index.cmp(&index) {
            Ordering::Less => Precedence::Earlier,
            Ordering::Equal => return Precedence::Same,
            Ordering::Greater => Precedence::Later,
        };
        if !self.is_order_inferred || entry.record.is_upload {
            return by_position;
        }
        if self.find_original(index).is_some() {
            return Precedence::Ambiguous(Ambiguity::Copy);
        }
        if other.record.is_upload {
            return by_position;
        }
        let is_first_capture = entry.record.captured.is_none();
        let by_group = other.record.arrival_group.cmp(&entry.record.arrival_group);
        match compare_in_series(other.get_series_positions(), entry.get_series_positions()) {
            Some(Ordering::Greater) if is_first_capture && by_group.is_lt() => {
                Precedence::Ambiguous(Ambiguity::LateInSeries)
            }
            Some(Ordering::Greater) => Precedence::Later,
            Some(_) => Precedence::Earlier,
            None if by_group.is_ne() => by_position,
            None if other.record.copy_of.is_some() => Precedence::Earlier,
            None if is_first_capture || self.is_recapturing && entry.record.copy_of.is_none() => {
                Precedence::Ambiguous(Ambiguity::SameRun)
            }
            None => by_position,
        }
    }

    /// Whether a captured file is later than the file at `index`, by position or in its series.
    pub fn is_late(&self, index: usize) -> bool {
        self.latest_captured > Some(index) || self.find_later_in_series(index).is_some()
    }

    /// The file whose content the file at `index` repeats under a new name, unless that
    /// name continues the series of the last delivery.
    pub(super) fn find_original(&self, index: usize) -> Option<usize> {
        let entry = &self.entries[index];
        let original = self.find_index(entry.original?)?;
        let last = &self.entries[self.last_captured?];
        let order = compare_in_series(entry.get_series_positions(), last.get_series_positions());
        let is_next_issue = order == Some(Ordering::Greater) && last.record.copy_of.is_none();
        (!is_next_issue).then_some(original)
    }

    /// The obstacle that a conflict with the file at `other_index` is for the file at `index`.
    pub fn get_conflict_obstacle(&self, index: usize, other_index: usize) -> Option<Obstacle> {
        match self.get_precedence(index, other_index) {
            Precedence::Same | Precedence::Earlier => None,
            Precedence::Later => Some(Obstacle::Superseded(other_index)),
            Precedence::Ambiguous(Ambiguity::Copy) => {
                self.find_original(index).map(Obstacle::CopyOf)
            }
            Precedence::Ambiguous(ambiguity) => Some(Obstacle::Conflict(other_index, ambiguity)),
        }
    }

    /// What prevents a file from being applied as a Full delivery, which conflicts with every other.
    /// `current_index` is the file whose rows the job holds.
    pub fn find_full_obstacle(
        &self,
        index: usize,
        current_index: Option<usize>,
    ) -> Option<Obstacle> {
        let current_index = current_index?;
        let entry = &self.entries[index];
        let contents = entry.fingerprint.as_ref().zip(self.get_record(current_index).captured());
        let repeats_current =
            contents.is_some_and(|(content, current)| content.same_content(current));
        if index == current_index || repeats_current && index > current_index {
            return None;
        }
        self.get_conflict_obstacle(index, current_index).or_else(|| {
            let obstacle = self.get_conflict_obstacle(index, self.find_later_in_series(index)?)?;
            let is_replayed = self.is_recapturing && matches!(obstacle, Obstacle::Superseded(_));
            (!is_replayed).then_some(obstacle)
        })
    }

    /// The file that a part of a combined delivery is a needless copy of: one that is still a part,
    /// or that a later delivery has superseded. A part that was only renamed is no copy.
    pub fn find_copied_part(&self, index: usize) -> Option<usize> {
        let entry = &self.entries[index];
        let original_index = self.find_index(entry.original?)?;
        if self.get_record(original_index).captured.is_none() {
            return Some(original_index);
        }
        let original = &self.entries[self.find_original(index)?];
        let contents = entry.fingerprint.as_ref().zip(original.record.captured());
        let is_renamed = !original.is_name_listed
            && self.is_in_last_delivery(original_index)
            && contents.is_some_and(|(content, captured)| content.same_content(captured));
        (!is_renamed).then_some(original_index)
    }

    fn is_in_last_delivery(&self, index: usize) -> bool {
        let record = self.get_record(index);
        let last_sequence = self.last_captured.map(|last| self.get_record(last).capture_sequence);
        record.captured.is_some() && last_sequence == Some(record.capture_sequence)
    }

    /// What prevents `parts` from being applied as one Full delivery, and the part that it is about.
    pub fn find_combined_full_obstacle(&self, parts: &[usize]) -> Option<(usize, Obstacle)> {
        if self.is_order_inferred {
            return parts.iter().filter(|index| self.entries[**index].has_new_name()).find_map(
                |&index| {
                    let later = self
                        .find_later_in_series(index)
                        .filter(|later| !self.is_name_listed(*later))?;
                    Some((index, self.get_conflict_obstacle(index, later)?))
                },
            );
        }
        let last_part = *parts.iter().max()?;
        let current = self.last_captured.filter(|current| *current > last_part)?;
        let replaces_all_parts = self
            .indexes()
            .all(|index| !(self.is_in_last_delivery(index) && self.is_name_listed(index)));
        replaces_all_parts.then_some((last_part, Obstacle::Superseded(current)))
    }

    /// The finding that reports `obstacle` for the file at `index`.
    pub fn describe_obstacle(&self, index: usize, obstacle: Obstacle) -> Finding {
        let record = self.get_record(index);
        let name = &record.name;
        let finding = match obstacle {
            Obstacle::CopyOf(original) => describe_copy(self.get_record(original).name()),
            Obstacle::Superseded(later) => {
                let later = self.get_record(later).name();
                if record.was_rejected {
                    let message = format!(
                        "the file was rejected and `{later}` has replaced it, so it is not tried again"
                    );
                    Finding::info(Code::OutOfOrder, message)
                } else {
                    let message = format!(
                        "the file is earlier than `{later}`, which has replaced it, so it was not applied; \
                         `file_order` decides their order"
                    );
                    Finding::warning(Code::OutOfOrder, message)
                }
            }
            Obstacle::Conflict(other, ambiguity) => {
                let other = self.get_record(other).name();
                let cause = match ambiguity {
                    Ambiguity::SameRun => "they arrived in one run and their names are no series",
                    Ambiguity::LateInSeries | Ambiguity::Copy => {
                        "it arrived later although it is earlier in their series"
                    }
                };
                let message = format!(
                    "`{name}` conflicts with `{other}`, and {cause}, so it was rejected; set `file_order` \
                     to `arrival`, `name`, `modified` or a template, or remove the file"
                );
                Finding::error(Code::OutOfOrder, message)
            }
        };
        finding.in_file(name)
    }

    /// The finding for a file whose status is [`FileStatus::SkippedCopy`].
    pub fn describe_skipped_copy(&self, index: usize) -> Option<Finding> {
        let entry = &self.entries[index];
        let original =
            entry.record.copy_of.as_ref().filter(|_| entry.status == FileStatus::SkippedCopy)?;
        Some(describe_copy(original).in_file(&entry.record.name))
    }
}

fn describe_copy(original_name: &str) -> Finding {
    let message = format!(
        "the file repeats content that arrived as `{original_name}`, so it was skipped; to apply \
         it, give it the next name in the series or set `file_order`"
    );
    Finding::warning(Code::DuplicateFile, message)
}
