//! Finds files that repeat the content of another under a new name.

use std::cmp::Ordering;
use std::collections::HashMap;

use super::queue::{Entry, FileStatus};
use super::series::compare_in_series;

/// The first and the last file that had some content.
#[derive(Clone, Copy)]
struct Originals {
    first: usize,
    last: usize,
}

/// Sets [`Entry::original`]. Only a file whose size equals that of another is hashed.
pub(super) fn find_originals(entries: &mut [Entry]) {
    let is_candidate = |entry: &Entry| entry.status == FileStatus::Pending && entry.has_new_name();
    let mut candidates: Vec<_> =
        (0..entries.len()).filter(|index| is_candidate(&entries[*index])).collect();
    if candidates.is_empty() {
        return;
    }
    let mut size_counts: HashMap<u64, usize> = HashMap::new();
    let mut originals_by_digest: HashMap<String, Originals> = HashMap::new();
    for (index, Entry { record, .. }) in entries.iter().enumerate() {
        for content in record.earlier_contents.iter().chain(&record.captured) {
            *size_counts.entry(content.size).or_default() += 1;
            let originals = Originals { first: index, last: index };
            originals_by_digest.entry(content.digest()).or_insert(originals).last = index;
        }
    }
    let get_size = |entry: &Entry| entry.file.as_ref().map_or(0, |file| file.size());
    for &index in &candidates {
        *size_counts.entry(get_size(&entries[index])).or_default() += 1;
    }
    // Of equal files that arrive together, the one with the shortest name is the original.
    candidates.sort_by_key(|index| {
        (entries[*index].record.arrival_group, entries[*index].record.name.len())
    });
    for index in candidates {
        let entry = &mut entries[index];
        // A stream has the size 0, and hashing it would consume it.
        if get_size(entry) == 0 || size_counts[&get_size(entry)] < 2 {
            continue;
        }
        entry.fingerprint =
            entry.record.uncaptured.clone().or_else(|| entry.file.as_ref()?.fingerprint().ok());
        let Some(fingerprint) = &entry.fingerprint else { continue };
        let Originals { first, last } = *originals_by_digest
            .entry(fingerprint.digest())
            .or_insert(Originals { first: index, last: index });
        let is_next_issue = |original: usize| {
            let positions = entries[original].get_series_positions();
            let order = compare_in_series(entries[index].get_series_positions(), positions);
            order == Some(Ordering::Greater)
                || order.is_some() && entries[original].record.captured.is_none()
        };
        if last != index && !is_next_issue(first) && !is_next_issue(last) {
            entries[index].original = Some(entries[last].record.id);
        }
    }
}
