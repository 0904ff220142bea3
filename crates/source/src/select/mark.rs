//! How far an incremental scan has come.

use std::collections::BTreeMap;

use regather_record::text::name_key;
use serde::{Deserialize, Serialize};

use super::history::History;

/// Microseconds since 1970. A time without an offset counts as UTC.
pub(super) type Time = i64;

/// A row that was taken: its time and a hash of its cells.
pub(super) type Taken = (Time, u64);

/// How far an incremental scan has come. It is committed with the rows that led to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// The folded name of the column that it is about.
    pub(super) column: String,
    /// Earlier rows are done with.
    pub(super) at: Time,
    /// The rows at or after that time which are done with too, sorted. Equal rows repeat.
    pub(super) taken: Vec<Taken>,
    /// For rows in `taken`, the hash of the cells that the job used, sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) used_hashes: Vec<(Taken, u64)>,
    /// Whether a rejected row keeps it back.
    pub(super) is_held: bool,
    /// `None` in a mark from state format 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) history: Option<History>,
}

impl Mark {
    /// Whether a rejected row keeps it back.
    pub fn is_held(&self) -> bool {
        self.is_held
    }

    pub(crate) fn is_about(&self, column: &str) -> bool {
        self.column == name_key(column)
    }

    /// Whether release 0.1.0 wrote it, which recorded no hashes of used cells.
    pub fn is_format_1(&self) -> bool {
        self.history.is_none()
    }

    /// Adds the hashes of used cells that `rescan`, the mark of a scan from this one, has for its rows.
    pub fn add_used_hashes(&mut self, rescan: &Mark) {
        let used_hashes = [&self.used_hashes[..], &rescan.used_hashes].concat();
        self.used_hashes = retain_used_hashes(used_hashes, &self.taken);
    }

    /// The mark of a scan that ignored an `earlier` one. Only a rejected row takes it back.
    #[must_use]
    pub fn after(self, earlier: Mark) -> Mark {
        if self.is_held {
            return self;
        }
        Mark { is_held: false, history: Some(History::default()), ..earlier }.merge(self)
    }

    /// The mark of two files that were both scanned from one earlier mark, as the files of a run
    /// are. It is the later of the two, unless a rejected row keeps one back. Of marks in
    /// different columns it is `other`.
    #[must_use]
    pub fn merge(mut self, mut other: Mark) -> Mark {
        if self.column != other.column {
            return other;
        }
        let marks = [&self, &other];
        let held = marks.iter().filter(|mark| mark.is_held).map(|mark| mark.at).min();
        let at = held.unwrap_or(self.at.max(other.at));
        let mut taken = merge_multisets(&self.taken, &other.taken);
        taken.retain(|(time, _)| *time >= at);
        let history = Some(self.take_history().merge(other.take_history()));
        let used_hashes = [self.used_hashes, other.used_hashes].concat();
        let used_hashes = retain_used_hashes(used_hashes, &taken);
        Mark { column: self.column, at, taken, used_hashes, is_held: held.is_some(), history }
    }

    /// Adds what the `earlier` mark of the same input remembers of other files. The mark of a scan
    /// remembers only the file that was scanned.
    #[must_use]
    pub fn inherit_history(mut self, earlier: Option<&Mark>) -> Mark {
        if let Some(earlier) = earlier.filter(|earlier| earlier.column == self.column) {
            self.history = Some(earlier.clone().take_history().merge(self.take_history()));
        }
        self
    }

    /// The `earlier` mark, or one at the start, with the history of this one. It serves when the
    /// rows that led to this mark are committed but the watermark must not move.
    #[must_use]
    pub fn rewind_to(self, earlier: Option<&Mark>) -> Mark {
        let Mark { column, history, .. } = self.inherit_history(earlier);
        match earlier.filter(|earlier| earlier.column == column) {
            Some(earlier) => Mark { history, ..earlier.clone() },
            None => Mark { history, ..Mark::at_start(column) },
        }
    }

    pub(super) fn at_start(column: String) -> Mark {
        let history = Some(History::default());
        Mark {
            column,
            at: Time::MIN,
            taken: Vec::new(),
            used_hashes: Vec::new(),
            is_held: false,
            history,
        }
    }

    pub(super) fn take_history(&mut self) -> History {
        self.history.take().unwrap_or_else(|| History::unrecorded_until(self.at))
    }
}

/// The entries of `used_hashes` for rows in the sorted list `taken`, sorted and each once.
pub(super) fn retain_used_hashes(
    mut used_hashes: Vec<(Taken, u64)>,
    taken: &[Taken],
) -> Vec<(Taken, u64)> {
    used_hashes.retain(|(row, _)| taken.binary_search(row).is_ok());
    used_hashes.sort_unstable();
    used_hashes.dedup();
    used_hashes
}

/// The sorted union of two sorted lists, with each item as often as the list that has more of it.
pub(super) fn merge_multisets<T: Copy + Ord>(left: &[T], right: &[T]) -> Vec<T> {
    let mut counts = BTreeMap::new();
    for equal in left.chunk_by(PartialEq::eq).chain(right.chunk_by(PartialEq::eq)) {
        let count = counts.entry(equal[0]).or_insert(0);
        *count = equal.len().max(*count);
    }
    counts.into_iter().flat_map(|(item, count)| std::iter::repeat_n(item, count)).collect()
}
