//! A summary of bounded size of the rows of one file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::RowId;
use crate::select::mark::Time;

const MAX_BUCKETS: usize = 64;

/// A number of rows and the sum of their hashes, which do not depend on the order of the rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(u64, u32)", into = "(u64, u32)")]
pub(super) struct Checksum {
    pub(super) row_count: u64,
    hash_sum: u32,
}

impl Checksum {
    pub(super) fn add_row(&mut self, row: RowId) {
        *self += Checksum { row_count: 1, hash_sum: row.hash };
    }
}

impl std::ops::AddAssign for Checksum {
    fn add_assign(&mut self, other: Checksum) {
        self.row_count += other.row_count;
        self.hash_sum = self.hash_sum.wrapping_add(other.hash_sum);
    }
}

impl From<(u64, u32)> for Checksum {
    fn from((row_count, hash_sum): (u64, u32)) -> Checksum {
        Checksum { row_count, hash_sum }
    }
}

impl From<Checksum> for (u64, u32) {
    fn from(checksum: Checksum) -> (u64, u32) {
        (checksum.row_count, checksum.hash_sum)
    }
}

/// A checksum for each interval of `2^shift` microseconds that has rows. `shift` is the smallest
/// that needs at most [`MAX_BUCKETS`] intervals.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Digest {
    shift: u8,
    buckets: BTreeMap<Time, Checksum>,
    /// The time of the latest row.
    pub(super) latest: Option<Time>,
}

impl Digest {
    pub(super) fn add_row(&mut self, row: RowId) {
        self.latest = self.latest.max(Some(row.time));
        self.buckets.entry(self.get_key(row.time)).or_default().add_row(row);
        self.limit_buckets(MAX_BUCKETS);
    }

    /// Widens the intervals until there are at most `max_count`, which is 2 or more.
    pub(super) fn limit_buckets(&mut self, max_count: usize) {
        while self.buckets.len() > max_count {
            self.shift = self.shift.saturating_add(1);
            for (key, checksum) in std::mem::take(&mut self.buckets) {
                *self.buckets.entry(key >> 1).or_default() += checksum;
            }
        }
    }

    /// The key and checksum of the bucket that covers `time`.
    pub(super) fn find_bucket(&self, time: Time) -> Option<(Time, Checksum)> {
        let key = self.get_key(time);
        let checksum = self.buckets.get(&key).filter(|_| Some(time) <= self.latest)?;
        Some((key, *checksum))
    }

    pub(super) fn compute_total(&self) -> Checksum {
        let mut total = Checksum::default();
        for checksum in self.buckets.values() {
            total += *checksum;
        }
        total
    }

    fn get_key(&self, time: Time) -> Time {
        time.unbounded_shr(self.shift.into())
    }
}
