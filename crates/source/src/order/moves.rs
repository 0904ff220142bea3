//! Gives a file that was moved or renamed the position of its original.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use super::queue::{DeliveryQueue, Entry, FileStatus};
use super::series::compare_in_series;

impl DeliveryQueue {
    /// Gives each renamed part of a combined delivery the position that it had, which invalidates
    /// all indexes. `disposes` says that the job deletes or moves the files that it has stored.
    pub fn restore_renamed_parts(&mut self, disposes: bool) {
        let mut has_moved = false;
        for index in self.indexes() {
            if let Some(original) = self.find_original(index)
                && self.find_copied_part(index).is_none()
                && !(disposes && self.get_record(original).is_fully_stored())
            {
                move_entry(&mut self.entries, index, original);
                has_moved = true;
            }
        }
        if has_moved {
            let mut entries = std::mem::take(&mut self.entries);
            entries.retain(Entry::is_listed_or_captured);
            let is_recapturing = self.is_recapturing;
            *self = DeliveryQueue::new(entries, self.is_order_inferred);
            self.is_recapturing = is_recapturing;
        }
    }
}

/// Attaches the file at `index` to the record at `original_index`, and empties its own entry.
fn move_entry(entries: &mut [Entry], index: usize, original_index: usize) {
    let moved = std::mem::take(&mut entries[index]);
    let mut record = std::mem::take(&mut entries[original_index].record);
    let former_name = std::mem::replace(&mut record.name, moved.record.name);
    record.former_name.get_or_insert(former_name);
    record.occurrence = moved.record.occurrence;
    record.uncaptured = moved.record.uncaptured;
    record.input_digest = moved.record.input_digest;
    entries[original_index] = Entry {
        record,
        file: moved.file,
        status: FileStatus::Pending,
        is_name_listed: true,
        ..Entry::default()
    };
}

/// For a job that has dropped its rows: gives a moved file the position of its absent original, and
/// marks any other repetition of forgotten content as a copy. Either would otherwise be the latest.
pub(super) fn restore_positions(entries: &mut [Entry]) {
    let mut sizes = HashSet::new();
    let mut originals_by_digest: HashMap<String, Vec<usize>> = HashMap::new();
    let mut last_forgotten = None;
    for (index, entry) in entries.iter().enumerate() {
        for content in &entry.record.forgotten_contents {
            sizes.insert(content.size);
            originals_by_digest.entry(content.digest()).or_default().push(index);
            last_forgotten = Some(index);
        }
    }
    let Some(last_forgotten) = last_forgotten else { return };
    let candidates: Vec<_> = (0..entries.len())
        .filter(|index| {
            let entry = &entries[*index];
            entry.status == FileStatus::Pending
                && entry.has_new_name()
                && entry.record.forgotten_contents.is_empty()
                && entry.file.as_ref().is_some_and(|file| sizes.contains(&file.size()))
        })
        .collect();
    let forgotten_names: HashSet<_> = (entries.iter().map(|entry| &entry.record))
        .filter(|record| !record.forgotten_contents.is_empty())
        .map(|record| record.name.clone())
        .collect();
    for index in candidates {
        let entry = &entries[index];
        // An overwritten file is a new arrival, whatever its content.
        if forgotten_names.contains(&entry.record.name) {
            continue;
        }
        let fingerprint =
            entry.record.uncaptured.clone().or_else(|| entry.file.as_ref()?.fingerprint().ok());
        let Some(fingerprint) = fingerprint else { continue };
        let Some(originals) = originals_by_digest.get(&fingerprint.digest()) else { continue };
        let is_later_in_series = |other: &usize| {
            let positions = entries[*other].get_series_positions();
            compare_in_series(entry.get_series_positions(), positions) == Some(Ordering::Greater)
        };
        if originals.iter().chain([&last_forgotten]).any(is_later_in_series) {
            continue;
        }
        if let Some(&absent) = originals.iter().rfind(|other| entries[**other].file.is_none()) {
            entries[index].record.uncaptured = Some(fingerprint);
            move_entry(entries, index, absent);
        } else {
            entries[index].original = originals.last().map(|last| entries[*last].record.id);
            entries[index].fingerprint = Some(fingerprint);
        }
    }
}
