//! A set of the rows of one input, by their ordinals.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Sorted ranges of ordinals that do not touch. It is stored as the length of each gap and range
/// in turn.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<u64>", into = "Vec<u64>")]
pub(crate) struct RowSet(Vec<Range<u64>>);

impl RowSet {
    /// The rows from the first to `last_record`.
    pub(crate) fn through(last_record: u64) -> RowSet {
        RowSet::from_ranges(Vec::from_iter(Some(1..last_record.saturating_add(1))))
    }

    fn from_ranges(mut ranges: Vec<Range<u64>>) -> RowSet {
        ranges.retain(|range| !range.is_empty());
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, previous| {
            let touches = next.start <= previous.end;
            if touches {
                previous.end = previous.end.max(next.end);
            }
            touches
        });
        RowSet(ranges)
    }

    /// Adds the rows of `other`. It is fast if they all follow those of this set.
    pub(crate) fn append(&mut self, mut other: RowSet) {
        let Some(first) = other.0.first() else { return };
        let overlap_start = self.0.partition_point(|range| range.end < first.start);
        other.0.extend(self.0.drain(overlap_start..));
        self.0.append(&mut RowSet::from_ranges(other.0).0);
    }

    #[inline]
    pub(crate) fn contains(&self, record: u64) -> bool {
        let index = self.0.partition_point(|range| range.end <= record);
        self.0.get(index).is_some_and(|range| range.start <= record)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn union(&self, other: &RowSet) -> RowSet {
        RowSet::from_ranges([&self.0[..], &other.0].concat())
    }

    pub(crate) fn intersection(&self, other: &RowSet) -> RowSet {
        self.complement().union(&other.complement()).complement()
    }

    pub(crate) fn complement(&self) -> RowSet {
        let starts = std::iter::once(1).chain(self.0.iter().map(|range| range.end));
        let ends = self.0.iter().map(|range| range.start).chain([u64::MAX]);
        RowSet::from_ranges(starts.zip(ends).map(|(start, end)| start..end).collect())
    }
}

impl FromIterator<u64> for RowSet {
    fn from_iter<I: IntoIterator<Item = u64>>(records: I) -> RowSet {
        let ranges = records.into_iter().map(|record| record..record.saturating_add(1));
        RowSet::from_ranges(ranges.collect())
    }
}

impl From<Vec<u64>> for RowSet {
    fn from(lengths: Vec<u64>) -> RowSet {
        let mut end = 0_u64;
        let decode_range = |&[gap, length]: &[u64; 2]| {
            let start = end.saturating_add(gap);
            end = start.saturating_add(length);
            start..end
        };
        RowSet::from_ranges(lengths.as_chunks().0.iter().map(decode_range).collect())
    }
}

impl From<RowSet> for Vec<u64> {
    fn from(rows: RowSet) -> Vec<u64> {
        let mut end = 0;
        let encode_range = |range: Range<u64>| {
            [range.start - std::mem::replace(&mut end, range.end), range.end - range.start]
        };
        rows.0.into_iter().flat_map(encode_range).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_set(bits: u8) -> RowSet {
        let mut set = RowSet::default();
        for record in [1, 2, 4, 3, 6, 5].into_iter().filter(|record| bits >> (record - 1) & 1 == 1)
        {
            set.append(RowSet::from_iter([record]));
        }
        set
    }

    #[test]
    fn operations_agree_with_bit_operations() {
        for (left, right) in (0..64).flat_map(|left| (0..64).map(move |right| (left, right))) {
            assert_eq!(create_set(left).union(&create_set(right)), create_set(left | right));
            assert_eq!(create_set(left).intersection(&create_set(right)), create_set(left & right));
        }
    }

    #[test]
    fn stored_form_keeps_every_ordinal() {
        assert_eq!(Vec::from(RowSet::from_iter([1, 2, 5])), [1, 2, 2, 1]);
        for bits in 0..64 {
            let set = RowSet::from(Vec::from(create_set(bits)));
            assert!((1..=7).all(|record| set.contains(record) == (bits >> (record - 1) & 1 == 1)));
        }
    }
}
