//! A table: segments that together hold every version of every key.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::key::compare;
use crate::segment::Segment;
use crate::{Loaded, StoreError, Version};

/// Reading over a gap of this many blocks is cheaper than another call to the system.
const GAP_WORTH_READING: usize = 1;

/// Names a table within a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TableId(pub u64);

/// The keys from `start` up to but not including `end`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeyRange {
    /// The first key.
    pub start: Vec<u8>,
    /// The key after the last; `None` for no end.
    pub end: Option<Vec<u8>>,
}

/// An unchanging view of a table, which is cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// From oldest to newest. Each holds at most one version of a key.
    pub(crate) current: Vec<Arc<Segment>>,
    /// Versions that merging found to be superseded. Only readers of the past look here, so a key
    /// that changes in every run stays as quick to read as any other.
    pub(crate) past: Vec<Arc<Segment>>,
}

impl Table {
    pub(crate) fn segments(&self) -> impl Iterator<Item = &Arc<Segment>> {
        self.past.iter().chain(&self.current)
    }

    /// The bytes of its entries.
    pub fn size(&self) -> u64 {
        self.segments().map(|segment| segment.summary.data_length).sum()
    }

    /// The part needed to read the table as it was at `version` or later.
    pub fn readable_from(&self, version: Version) -> Table {
        Table { current: self.current.clone(), past: later(&self.past, version) }
    }

    /// A part that holds every entry later than `version`, and perhaps others.
    pub fn written_after(&self, version: Version) -> Table {
        Table { current: later(&self.current, version), past: later(&self.past, version) }
    }

    /// Loads the entries of a range of keys.
    pub fn load_range(&self, range: &KeyRange, into: &mut Loaded) -> Result<(), StoreError> {
        into.start(self.past.len());
        for segment in self.segments() {
            let index = segment.index()?;
            let first = index.partition(0, |key| key <= &range.start[..]).saturating_sub(1);
            let end = match &range.end {
                Some(end) => index.partition(first, |key| key < &end[..]),
                None => index.blocks(),
            };
            let last_length = into.read(segment, first..end)?;
            into.end_segment();
            into.clip(range, last_length);
        }
        Ok(())
    }

    /// Loads the entries of these ascending keys, and of others that lie near them.
    pub fn load_keys<'k>(
        &self,
        keys: impl Iterator<Item = &'k [u8]> + Clone,
        into: &mut Loaded,
    ) -> Result<(), StoreError> {
        into.start(self.past.len());
        for segment in self.segments() {
            let index = segment.index()?;
            let mut wanted: Range<usize> = 0..0;
            for key in keys.clone() {
                let end = index.partition(wanted.end, |first| compare(first, key).is_le());
                if end > wanted.end + GAP_WORTH_READING + 1 || wanted.is_empty() {
                    into.read(segment, wanted.clone())?;
                    wanted.start = end.saturating_sub(1);
                }
                wanted.end = end;
            }
            into.read(segment, wanted)?;
            into.end_segment();
        }
        Ok(())
    }

    /// The value that a key had at a version.
    pub fn get(&self, key: &[u8], version: Version) -> Result<Option<Vec<u8>>, StoreError> {
        let mut loaded = Loaded::default();
        self.readable_from(version).load_keys([key].into_iter(), &mut loaded)?;
        Ok(loaded.cursor().seek(key).at(version).map(<[u8]>::to_vec))
    }
}

fn later(segments: &[Arc<Segment>], version: Version) -> Vec<Arc<Segment>> {
    segments.iter().filter(|segment| segment.summary.newest > version).cloned().collect()
}

/// Cuts the whole key space into ranges that each hold about `bytes` of these tables.
pub fn cut<'t>(
    tables: impl IntoIterator<Item = &'t Table>,
    bytes: u64,
) -> Result<Vec<KeyRange>, StoreError> {
    let segments: Vec<_> = tables.into_iter().flat_map(Table::segments).collect();
    // Each range rereads a block of each segment at its edge, which must stay a small share.
    let bytes = bytes.max(segments.len() as u64 * (8 << 10));
    let step = bytes / (2 * segments.len().max(2) as u64);
    let mut samples = Vec::new();
    for segment in segments {
        let index = segment.index()?;
        let mut first = 0;
        for end in 1..=index.blocks() {
            let extent = index.extent(first..end);
            if extent.end - extent.start >= step || end == index.blocks() {
                samples.push((index.first_key(first), extent.end - extent.start));
                first = end;
            }
        }
    }
    samples.sort_unstable();
    let (mut ranges, mut start, mut filled) = (Vec::new(), &[][..], 0);
    for (key, size) in samples {
        if filled >= bytes && key > start {
            ranges.push(KeyRange { start: start.to_vec(), end: Some(key.to_vec()) });
            (start, filled) = (key, 0);
        }
        filled += size;
    }
    ranges.push(KeyRange { start: start.to_vec(), end: None });
    Ok(ranges)
}
