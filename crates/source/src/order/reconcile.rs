//! Compares a listing with the history, and gives each new or changed file its position.

use std::collections::HashMap;

use jiff::{Timestamp, ZonedDateTime};

use super::copies::find_originals;
use super::history::{FileHistory, FileId, FileRecord};
use super::moves::restore_positions;
use super::queue::{DeliveryQueue, Entry, FileStatus, SeriesIndex};
use super::setting::CompiledOrder;
use super::sort::sort_entries;
use crate::{Fingerprint, InputFile};

/// The indexes of the records of one name.
#[derive(Clone, Copy)]
struct Versions {
    newest: usize,
    newest_captured: Option<usize>,
}

/// A listed file whose content is new under its name.
struct Arrival<'f> {
    file: &'f InputFile,
    occurrence: u32,
    versions: Option<Versions>,
    /// The job deleted or moved the previous file of this name, so this one does not correct it.
    is_name_reused: bool,
}

struct Reconciler<'o> {
    entries: Vec<Entry>,
    order: &'o CompiledOrder,
    disposes: bool,
}

impl DeliveryQueue {
    /// `disposes` says that the job deletes or moves the files that it has stored.
    pub(crate) fn from_listing(
        mut history: FileHistory,
        listing: &[InputFile],
        order: &CompiledOrder,
        disposes: bool,
        now: &ZonedDateTime,
    ) -> DeliveryQueue {
        history.upgrade();
        let entries = history.0.into_iter().map(|record| Entry { record, ..Entry::default() });
        let mut reconciler = Reconciler { entries: entries.collect(), order, disposes };
        let is_order_inferred = reconciler.is_order_inferred();
        let arrivals = reconciler.match_listing(listing);
        let first_new_id = reconciler.add_arrivals(&arrivals);
        let mut entries = reconciler.entries;
        if is_order_inferred {
            restore_positions(&mut entries);
        }
        entries.retain(Entry::is_listed_or_captured);
        if is_order_inferred {
            find_originals(&mut entries);
            // A copy goes last in its run, when it is known whether its original is superseded.
            entries
                .sort_by_key(|entry| entry.record.id >= first_new_id && entry.original.is_some());
        }
        DeliveryQueue::new(sort_entries(entries, order, now), is_order_inferred)
    }
}

/// A file that cannot be compared counts as changed, so that reading it reports the cause.
fn match_content(file: &InputFile, known: Option<&Fingerprint>) -> Option<Fingerprint> {
    file.compare(known?).ok().flatten()
}

fn get_modified_nanoseconds(file: &InputFile) -> Option<i64> {
    Timestamp::try_from(file.get_modified_time()?).ok()?.as_nanosecond().try_into().ok()
}

impl Reconciler<'_> {
    fn is_order_inferred(&self) -> bool {
        matches!(self.order, CompiledOrder::Inferred)
    }

    fn index_versions(&self) -> HashMap<(String, u32), Versions> {
        let mut oldest_first: Vec<_> = (0..self.entries.len()).collect();
        oldest_first.sort_by_key(|index| self.entries[*index].record.id);
        let mut versions_by_name = HashMap::new();
        for index in oldest_first {
            let record = &self.entries[index].record;
            if record.is_upload {
                continue;
            }
            let versions = versions_by_name
                .entry((record.name.clone(), record.occurrence))
                .or_insert(Versions { newest: index, newest_captured: None });
            versions.newest = index;
            if record.captured.is_some() {
                versions.newest_captured = Some(index);
            }
        }
        versions_by_name
    }

    /// Attaches each file whose content is known to its record, and returns the others.
    fn match_listing<'f>(&mut self, listing: &'f [InputFile]) -> Vec<Arrival<'f>> {
        let versions_by_name = self.index_versions();
        let mut name_counts: HashMap<&str, u32> = HashMap::new();
        let mut arrivals = Vec::new();
        for file in listing {
            let name_count = name_counts.entry(file.name()).or_default();
            let occurrence = *name_count;
            *name_count += 1;
            let versions = versions_by_name.get(&(file.name().to_owned(), occurrence)).copied();
            if versions.is_some_and(|versions| self.match_file(file, versions)) {
                continue;
            }
            let is_name_reused = versions.is_some_and(|versions| self.is_disposed(versions.newest));
            arrivals.push(Arrival { file, occurrence, versions, is_name_reused });
        }
        for entry in &mut self.entries {
            let name_count = name_counts.get(entry.record.name.as_str()).copied().unwrap_or(0);
            entry.is_name_listed = !entry.record.is_upload && entry.record.occurrence < name_count;
        }
        arrivals
    }

    fn is_disposed(&self, index: usize) -> bool {
        self.disposes && self.entries[index].record.is_fully_stored()
    }

    /// Attaches `file` to the record that describes its content. Returns whether one does.
    fn match_file(&mut self, file: &InputFile, versions: Versions) -> bool {
        let is_order_inferred = self.is_order_inferred();
        if let Some(index) = versions.newest_captured {
            let is_disposed = self.is_disposed(index);
            let entry = &mut self.entries[index];
            if let Some(current) = match_content(file, entry.record.captured.as_ref())
                && (!is_disposed
                    || entry
                        .record
                        .captured
                        .as_ref()
                        .is_some_and(|captured| current.same_file(captured)))
            {
                // If it was rejected when it was to be applied again, that is still due.
                entry.record.uncaptured.take_if(|uncaptured| !uncaptured.same_content(&current));
                entry.record.was_rejected &= entry.record.uncaptured.is_some();
                entry.record.excess_omissions.take_if(|_| !entry.record.was_rejected);
                entry.record.captured = Some(current);
                entry.record.modified =
                    entry.record.modified.or_else(|| get_modified_nanoseconds(file));
                entry.record.input_digest = file.input_digest().map(str::to_owned);
                entry.file = Some(file.clone());
                entry.status = if entry.record.was_rejected {
                    FileStatus::Outdated
                } else {
                    FileStatus::Unchanged
                };
                return true;
            }
        }
        let predecessor = self.find_predecessor(versions, versions.newest);
        let entry = &mut self.entries[versions.newest];
        let record = &mut entry.record;
        let has_same_input = file
            .input_digest()
            .is_some_and(|digest| record.input_digest.as_ref().is_none_or(|known| known == digest));
        entry.status = if let Some(current) = match_content(file, record.uncaptured.as_ref()) {
            record.uncaptured = Some(current);
            if record.is_skipped_copy() && is_order_inferred {
                FileStatus::SkippedCopy
            } else {
                FileStatus::Pending
            }
        } else if has_same_input || record.captured.is_none() && record.uncaptured.is_none() {
            record.uncaptured = None;
            record.excess_omissions = None;
            if record.captured.is_some() && record.input_digest.is_some() {
                FileStatus::Outdated
            } else {
                FileStatus::Pending
            }
        } else {
            return false;
        };
        if entry.status == FileStatus::Pending && record.captured.is_none() {
            record.copy_of = None;
            record.is_complete = false;
            record.modified = get_modified_nanoseconds(file);
            record.input_digest = file.input_digest().map(str::to_owned);
        }
        entry.file = Some(file.clone());
        entry.predecessor = predecessor;
        true
    }

    fn find_predecessor(&self, versions: Versions, index: usize) -> Option<FileId> {
        let captured = versions.newest_captured.filter(|captured| *captured != index)?;
        Some(self.entries[captured].record.id)
    }

    /// Returns the least ID that a new record can have.
    fn add_arrivals(&mut self, arrivals: &[Arrival<'_>]) -> FileId {
        let arrival_group =
            self.entries.iter().map(|entry| entry.record.arrival).max().unwrap_or(0) + 1;
        let needs_series =
            self.is_order_inferred() && arrivals.iter().any(|arrival| arrival.versions.is_some());
        let series_index = if needs_series {
            SeriesIndex::from_entries(&self.entries)
        } else {
            SeriesIndex::default()
        };
        for (sequence, arrival) in (arrival_group..).zip(arrivals) {
            let kept_index = arrival.versions.map(|versions| versions.newest).filter(|index| {
                if series_index.find_later(&self.entries[*index]).is_some() {
                    !arrival.is_name_reused
                } else {
                    arrivals.len() == 1 && self.can_reuse_position(*index)
                }
            });
            let index = kept_index.unwrap_or_else(|| {
                let record = FileRecord {
                    name: arrival.file.name().to_owned(),
                    id: FileId(sequence),
                    arrival_group,
                    occurrence: arrival.occurrence,
                    ..FileRecord::default()
                };
                self.entries.push(Entry { record, is_name_listed: true, ..Entry::default() });
                self.entries.len() - 1
            });
            let predecessor =
                arrival.versions.and_then(|versions| self.find_predecessor(versions, index));
            let entry = &mut self.entries[index];
            entry.file = Some(arrival.file.clone());
            entry.status = FileStatus::Pending;
            entry.predecessor = predecessor;
            let record = &mut entry.record;
            record.arrival = sequence;
            record.modified = get_modified_nanoseconds(arrival.file);
            record.uncaptured = None;
            record.was_rejected = false;
            record.excess_omissions = None;
            record.copy_of = None;
            if record.captured.is_none() {
                record.is_complete = false;
                record.input_digest = arrival.file.input_digest().map(str::to_owned);
            }
        }
        FileId(arrival_group)
    }

    /// Whether a new record would directly follow the one at `index` and differ from it in no
    /// comparison. A job that reads one file thus has one record, and no order to track.
    fn can_reuse_position(&self, index: usize) -> bool {
        let record = &self.entries[index].record;
        let is_alone_in_group = self.entries[..index]
            .iter()
            .all(|entry| entry.record.arrival_group != record.arrival_group);
        index + 1 == self.entries.len()
            && is_alone_in_group
            && record.captured.is_some()
            && !matches!(self.order, CompiledOrder::Modified)
    }
}
