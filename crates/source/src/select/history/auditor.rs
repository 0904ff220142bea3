//! Compares the rows of one file with the history, and records them for the next scan.

use std::collections::{BTreeMap, HashMap};

use super::digest::Checksum;
use super::{DeferredLine, FileHistory, History, MAX_RECENT_ROWS, RowId};
use crate::select::mark::{Taken, Time};

/// The most late rows of one file that are remembered one by one.
const MAX_LISTED_LATE_ROWS: usize = 100;

/// The rows of a file that are behind the watermark and are not known to have been loaded.
#[derive(Clone, Debug, Default)]
pub(in crate::select) struct LateRows {
    /// All of them, including those that an earlier scan reported.
    pub(in crate::select) total_count: u64,
    /// Those that the file did not have when it was last read.
    pub(in crate::select) new_count: u64,
    /// The lines of the first new rows, where they could be identified.
    pub(in crate::select) new_lines: Vec<u64>,
}

/// The rows of the file that fall in one bucket of the baseline's digest.
#[derive(Clone, Debug, Default)]
struct BucketComparison {
    expected: Checksum,
    /// Rows behind the watermark that `recent_rows` would list if they had been loaded.
    unlisted: Checksum,
    /// All other rows.
    others: Checksum,
    /// How many of `others` are behind the watermark and too old for `recent_rows`.
    old_count: u64,
    /// How many of `others` are from before the history began, and so not in `old_count`.
    unrecorded_count: u64,
}

impl BucketComparison {
    fn is_unchanged(&self) -> bool {
        let mut actual = self.others;
        actual += self.unlisted;
        actual == self.expected
    }
}

/// A row that is late, unless its bucket turns out to be unchanged.
#[derive(Clone, Copy, Debug)]
struct Candidate {
    row: RowId,
    line: u64,
    bucket_key: Option<Time>,
}

/// Sees the rows of one file in order.
#[derive(Clone, Debug)]
pub(in crate::select) struct Auditor {
    file_name: String,
    /// Whether a row that cannot be verified counts as late, because the file is to be removed.
    is_strict: bool,
    /// The file as it was last read, or else the latest file, of which it may be a longer export.
    baseline: FileHistory,
    is_own_baseline: bool,
    baseline_total: Checksum,
    complete_after: Option<Time>,
    unrecorded_until: Option<Time>,
    /// The history's `recent_rows` that have not turned up yet, with their counts.
    expected_loaded_rows: HashMap<RowId, usize>,
    /// Likewise for the baseline's `late_rows`.
    expected_late_rows: HashMap<RowId, usize>,
    has_loaded_row: bool,
    comparisons: BTreeMap<Time, BucketComparison>,
    candidates: Vec<Candidate>,
    /// Rows behind the watermark that no bucket covers.
    uncovered_count: u64,
    /// Such rows from before the history began.
    unrecorded_count: u64,
    /// The next entry of the file, with the late rows that an earlier scan listed.
    next: FileHistory,
    next_total: Checksum,
    /// The latest loaded rows, each with its record ordinal.
    loaded_rows: Vec<(RowId, u64)>,
    latest_dropped: Option<Time>,
}

fn count_rows(rows: &[RowId]) -> HashMap<RowId, usize> {
    let mut counts = HashMap::new();
    for row in rows {
        *counts.entry(*row).or_default() += 1;
    }
    counts
}

/// Removes one occurrence of `row`, and returns whether there was one.
fn remove_row(counts: &mut HashMap<RowId, usize>, row: RowId) -> bool {
    let Some(count @ 1..) = counts.get_mut(&row) else { return false };
    *count -= 1;
    true
}

impl Auditor {
    pub(in crate::select) fn new(history: &History, file_name: &str, is_strict: bool) -> Auditor {
        let own = history.files.get(file_name);
        let latest = || history.files.values().max_by_key(|file| file.digest.latest);
        let mut baseline = own.or_else(latest).cloned().unwrap_or_default();
        if own.is_none() {
            baseline.deferred_line = None;
        }
        Auditor {
            file_name: file_name.to_owned(),
            is_strict,
            is_own_baseline: own.is_some(),
            baseline_total: baseline.digest.compute_total(),
            complete_after: history.complete_after,
            unrecorded_until: history.unrecorded_until,
            expected_loaded_rows: count_rows(&history.recent_rows),
            expected_late_rows: count_rows(&baseline.late_rows),
            baseline,
            has_loaded_row: false,
            comparisons: BTreeMap::new(),
            candidates: Vec::new(),
            uncovered_count: 0,
            unrecorded_count: 0,
            next: FileHistory::default(),
            next_total: Checksum::default(),
            loaded_rows: Vec::new(),
            latest_dropped: None,
        }
    }

    /// Whether the next row is the line that the last scan deferred, and no other file has
    /// supplied it since. That line is either unchanged or follows exactly the same rows.
    pub(in crate::select) fn resume_deferred_line(&mut self, row: Taken) -> bool {
        let row = RowId::new(row);
        let follows_same_rows = self.next_total == self.baseline_total;
        let is_match = |line: &mut DeferredLine| follows_same_rows || line.row == Some(row);
        self.baseline.deferred_line.take_if(is_match).is_some()
            && self.expected_loaded_rows.get(&row).is_none_or(|count| *count == 0)
    }

    pub(in crate::select) fn defer_line(&mut self, row: Option<Taken>) {
        self.next.deferred_line = Some(DeferredLine { row: row.map(RowId::new) });
    }

    /// Records a row that this scan takes.
    pub(in crate::select) fn add_taken_row(&mut self, row: Taken, record: u64) {
        let row = RowId::new(row);
        self.add_to_digest(row);
        self.remember_loaded_row(row, record);
    }

    /// Records a row that the mark lists as taken.
    pub(in crate::select) fn add_repeated_row(&mut self, row: Taken, record: u64) {
        self.add_taken_row(row, record);
        let row = RowId::new(row);
        if let Some((_, comparison)) = self.find_comparison(row) {
            comparison.others.add_row(row);
        }
    }

    /// Records a row that is behind the watermark.
    pub(in crate::select) fn add_row_behind(&mut self, row: Taken, record: u64, line: u64) {
        let row = RowId::new(row);
        self.add_to_digest(row);
        let was_loaded = remove_row(&mut self.expected_loaded_rows, row);
        let was_reported = !was_loaded && remove_row(&mut self.expected_late_rows, row);
        if was_loaded {
            self.has_loaded_row = true;
            self.remember_loaded_row(row, record);
        } else if was_reported {
            self.next.late_rows.push(row);
        }
        let is_known = was_loaded || was_reported;
        let is_old = Some(row.time) <= self.complete_after;
        let is_unrecorded = !self.is_own_baseline && Some(row.time) <= self.unrecorded_until;
        let bucket_key = match self.find_comparison(row) {
            Some((_, comparison)) if is_known || is_old => {
                comparison.others.add_row(row);
                comparison.old_count += u64::from(!is_known && !is_unrecorded);
                comparison.unrecorded_count += u64::from(!is_known && is_unrecorded);
                return;
            }
            Some((key, comparison)) => {
                comparison.unlisted.add_row(row);
                Some(key)
            }
            None if is_known => return,
            None if is_unrecorded => {
                self.unrecorded_count += 1;
                return;
            }
            None => {
                self.uncovered_count += 1;
                None
            }
        };
        if self.candidates.len() < MAX_LISTED_LATE_ROWS {
            self.candidates.push(Candidate { row, line, bucket_key });
        }
    }

    fn add_to_digest(&mut self, row: RowId) {
        self.next.digest.add_row(row);
        self.next_total.add_row(row);
    }

    fn find_comparison(&mut self, row: RowId) -> Option<(Time, &mut BucketComparison)> {
        let (key, expected) = self.baseline.digest.find_bucket(row.time)?;
        let empty = || BucketComparison { expected, ..BucketComparison::default() };
        Some((key, self.comparisons.entry(key).or_insert_with(empty)))
    }

    fn remember_loaded_row(&mut self, row: RowId, record: u64) {
        self.loaded_rows.push((row, record));
        if self.loaded_rows.len() == 4 * MAX_RECENT_ROWS {
            let last_dropped = 3 * MAX_RECENT_ROWS - 1;
            let (_, (dropped, _), _) = self.loaded_rows.select_nth_unstable(last_dropped);
            self.latest_dropped = self.latest_dropped.max(Some(dropped.time));
            self.loaded_rows.drain(..=last_dropped);
        }
    }

    /// Ends the file.
    pub(in crate::select) fn finish(&mut self) -> LateRows {
        let (changed_count, unverified_count) = self.count_rows_in_changed_buckets();
        let found_count = self.uncovered_count + changed_count;
        let carried_count = self.next.late_rows.len() as u64 + self.count_unlisted_late_rows();
        self.next.late_row_count = found_count + carried_count;

        let mut new_lines = Vec::new();
        for Candidate { row, line, bucket_key } in &self.candidates {
            if bucket_key.is_none_or(|key| !self.comparisons[&key].is_unchanged()) {
                self.next.late_rows.push(*row);
                new_lines.push(*line);
            }
        }
        self.next.late_rows.truncate(MAX_LISTED_LATE_ROWS);

        let doubtful_count = if self.is_strict { unverified_count } else { 0 };
        let total_count = self.next.late_row_count + doubtful_count;
        let reported_count = if self.is_own_baseline { carried_count } else { 0 };
        LateRows { total_count, new_count: total_count - reported_count, new_lines }
    }

    /// Whether the file has some earlier rows, as a new version of the baseline has.
    fn is_related_to_baseline(&self) -> bool {
        self.has_loaded_row || self.comparisons.values().any(BucketComparison::is_unchanged)
    }

    /// How many rows the digest shows to be late, and how many more it cannot vouch for.
    fn count_rows_in_changed_buckets(&self) -> (u64, u64) {
        let is_related = self.is_related_to_baseline();
        let (mut late_count, mut unverified_count) = (0, self.unrecorded_count);
        for bucket in self.comparisons.values().filter(|bucket| !bucket.is_unchanged()) {
            late_count += bucket.unlisted.row_count;
            if bucket.others == bucket.expected {
                continue;
            }
            unverified_count += bucket.unrecorded_count;
            match bucket.others.row_count.checked_sub(bucket.expected.row_count) {
                _ if !is_related => late_count += bucket.old_count,
                Some(surplus) => late_count += surplus.max(1).min(bucket.old_count),
                // Rows have left the file, as they do from a rolling export.
                None => unverified_count += bucket.old_count,
            }
        }
        (late_count, unverified_count)
    }

    /// How many of the late rows that the baseline only counts the file may still have.
    fn count_unlisted_late_rows(&self) -> u64 {
        if !self.is_related_to_baseline() {
            return 0;
        }
        let FileHistory { late_row_count, late_rows, .. } = &self.baseline;
        let count_possible = |bucket: &BucketComparison| {
            bucket.old_count + if bucket.is_unchanged() { bucket.unlisted.row_count } else { 0 }
        };
        let possible_count = self.comparisons.values().map(count_possible).sum();
        late_row_count.saturating_sub(late_rows.len() as u64).min(possible_count)
    }

    /// What this scan adds to the history. `rejected` are sorted record ordinals.
    pub(in crate::select) fn build_history(&self, rejected: &[u64]) -> History {
        let accepted =
            self.loaded_rows.iter().filter(|(_, record)| rejected.binary_search(record).is_err());
        let mut recent_rows: Vec<RowId> = accepted.map(|(row, _)| *row).collect();
        recent_rows.sort_unstable();
        let mut history = History {
            recent_rows,
            complete_after: self.complete_after.max(self.latest_dropped),
            unrecorded_until: self.unrecorded_until,
            files: BTreeMap::from([(self.file_name.clone(), self.next.clone())]),
        };
        history.limit_size();
        history
    }
}
