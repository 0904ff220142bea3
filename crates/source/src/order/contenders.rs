//! Tells cheaply whether a file can lose to any other, for a job that has no index of its records.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use super::queue::{DeliveryQueue, Entry};

impl DeliveryQueue {
    /// Whether the file at `index` repeats the content of another under a new name.
    pub fn is_copy(&self, index: usize) -> bool {
        self.is_order_inferred && self.find_original(index).is_some()
    }

    /// Whether the file at `index` was captured as a copy of a file whose name is still listed.
    pub fn is_copy_of_listed_file(&self, index: usize) -> bool {
        let Some(original) = &self.get_record(index).copy_of else { return false };
        self.is_order_inferred
            && self
                .entries
                .iter()
                .any(|entry| entry.is_name_listed && entry.record.name == *original)
    }

    /// The files that arrived in one run, for each run whose files are in no certain order.
    pub fn find_unordered_groups(&self) -> Vec<Vec<usize>> {
        if !self.is_order_inferred {
            return Vec::new();
        }
        let uncaptured = self.entries.iter().filter(|entry| entry.record.captured.is_none());
        let open_groups: HashSet<u64> =
            uncaptured.map(|entry| entry.record.arrival_group).collect();
        let mut groups: HashMap<u64, Vec<usize>> = HashMap::new();
        for (index, entry) in self.entries.iter().enumerate() {
            if open_groups.contains(&entry.record.arrival_group) {
                groups.entry(entry.record.arrival_group).or_default().push(index);
            }
        }
        let is_unordered = |members: &Vec<usize>| {
            !is_one_series(&Vec::from_iter(members.iter().map(|index| &self.entries[*index])))
        };
        groups.into_values().filter(is_unordered).collect()
    }
}

/// Whether the names are all in one series, in ascending order.
fn is_one_series(entries: &[&Entry]) -> bool {
    let [first, _, ..] = entries else { return true };
    first.get_series_positions().iter().any(|start| {
        let mut previous = start;
        entries[1..].iter().all(|entry| {
            let mut positions = entry.get_series_positions().iter();
            positions.find(|position| position.series == start.series).is_some_and(|position| {
                let follows = |other| position.compare(other) == Some(Ordering::Greater);
                follows(start) && follows(std::mem::replace(&mut previous, position))
            })
        })
    })
}
