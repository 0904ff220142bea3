//! Merging segments, so that a table never has many.

use std::sync::Arc;

use regather_record::Workers;

use crate::segment::Segment;
use crate::segment_writer::{Files, Output};
use crate::{Blocks, Entry, Loaded, SegmentWriter, StoreError, Table, Version, cut};

/// A small write leaves a large merge to a later large one, unless the merge takes in this many
/// segments.
const OVERDUE: usize = 6;
/// A merge of up to this many bytes is never put off.
const SMALL_MERGE: u64 = 4 << 20;

/// Which versions a merge keeps.
#[derive(Clone, Copy)]
enum Keep {
    /// All, with the superseded ones apart.
    NewestApart,
    /// All, which are all superseded.
    AllPast,
    /// Those that can be seen at this version or later, with the superseded ones apart.
    VisibleFrom(Version),
}

pub(crate) struct Merger<'a> {
    pub(crate) files: &'a Arc<Files>,
    pub(crate) workers: &'a Workers,
    pub(crate) unsynced: &'a mut Vec<Output>,
}

impl Merger<'_> {
    /// Merges the newest segments while they are of like size, to make room for `coming` bytes.
    pub(crate) fn tidy(&mut self, table: &mut Table, coming: u64) -> Result<(), StoreError> {
        if let Some(first) = crowded_from(&table.current, coming) {
            let merged = self.merge(&table.current[first..], Keep::NewestApart)?;
            table.current.splice(first.., merged.current);
            table.past.extend(merged.past);
        }
        if let Some(first) = crowded_from(&table.past, coming) {
            let merged = self.merge(&table.past[first..], Keep::AllPast)?;
            table.past.splice(first.., merged.past);
        }
        Ok(())
    }

    /// Rewrites a table without the versions that no reader at `oldest` or later can see.
    pub(crate) fn compact(&mut self, table: &Table, oldest: Version) -> Result<Table, StoreError> {
        let needed: Vec<_> = table.readable_from(oldest).segments().cloned().collect();
        self.merge(&needed, Keep::VisibleFrom(oldest))
    }

    fn merge(&mut self, segments: &[Arc<Segment>], keep: Keep) -> Result<Table, StoreError> {
        let input = Table { current: segments.to_vec(), past: Vec::new() };
        let writer = || SegmentWriter::new(self.files.clone(), Version(0));
        let (mut current, mut past) = (writer(), writer());
        let mut ranges = cut([&input], 1 << 20)?.into_iter();
        self.workers.at_most(ranges.len()).ordered(
            <(Loaded, Blocks, Blocks)>::default,
            |_| ranges.next(),
            |(loaded, current, past), range, _| {
                input.load_range(&range, loaded)?;
                let mut entries: Vec<_> = loaded.sorted().collect();
                for versions in entries.chunk_by_mut(|left, right| left.key == right.key) {
                    share_out(versions, keep, current, past);
                }
                Ok(())
            },
            |(_, current_blocks, past_blocks), loaded: Result<(), StoreError>| {
                loaded?;
                current.append(current_blocks)?;
                past.append(past_blocks)
            },
        )?;
        Ok(Table {
            current: current.finish(Version(0), self.unsynced)?.into_iter().collect(),
            past: past.finish(newest(segments), self.unsynced)?.into_iter().collect(),
        })
    }
}

fn share_out(versions: &mut [Entry<'_>], keep: Keep, current: &mut Blocks, past: &mut Blocks) {
    versions.sort_unstable_by_key(|entry| entry.version);
    let mut kept = &*versions;
    if let Keep::VisibleFrom(oldest) = keep
        && let Some(visible) = kept.iter().rposition(|entry| entry.version <= oldest)
    {
        kept = &kept[visible + usize::from(kept[visible].value.is_empty())..];
    }
    let newest = if let Keep::AllPast = keep { None } else { kept.split_off_last() };
    kept.iter().for_each(|entry| past.push(entry.key, entry.version, entry.value));
    newest.into_iter().for_each(|entry| current.push(entry.key, entry.version, entry.value));
}

fn newest(segments: &[Arc<Segment>]) -> Version {
    segments.iter().map(|segment| segment.summary.newest).max().unwrap_or_default()
}

/// The first segment that is not much larger than all those after it. Small segments are merged
/// eagerly, as rewriting them costs less than probing them; large ones only when they double.
fn crowded_from(segments: &[Arc<Segment>], coming: u64) -> Option<usize> {
    let sizes: Vec<u64> = segments.iter().map(|segment| segment.summary.data_length).collect();
    (0..sizes.len().saturating_sub(1)).find(|&first| {
        let later: u64 = sizes[first + 1..].iter().sum();
        let is_due =
            sizes[first] + later <= SMALL_MERGE.max(16 * coming) || sizes.len() - first >= OVERDUE;
        is_due && sizes[first] <= (later * 8).min(later + (8 << 20))
    })
}
