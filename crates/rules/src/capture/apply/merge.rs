//! Merges the incoming rows of one key with its stored records.

use std::cmp::Ordering;

use bumpalo::Bump;
use regather_store::{StoreError, key};

use super::{Effect, Output, Pass};
use crate::CaptureMethod;
use crate::capture::arbiter::{Arbiter, Ruling};
use crate::capture::combine::Overlay;
use crate::capture::guards::BoundBaseline;
use crate::capture::offered::{Action, Offered};
use crate::record::{Origin, Record, all_records, is_decodable, records};

/// Works out the new value of one key after another.
pub(super) struct KeyMerge<'a, 'o> {
    pass: &'a Pass<'a>,
    arena: &'a Bump,
    out: &'o mut Output,
    /// The key's records from now on.
    kept: Vec<Record<'a>>,
    arbiter: Option<Box<Arbiter<'a>>>,
    /// The parts of the key's records that were omitted and added, if there is a baseline.
    omitted_parts: Vec<&'a [u8]>,
    added_parts: Vec<&'a [u8]>,
}

impl<'a, 'o> KeyMerge<'a, 'o> {
    pub(super) fn new(
        pass: &'a Pass<'a>,
        arena: &'a Bump,
        out: &'o mut Output,
        arbiter: Option<Box<Arbiter<'a>>>,
    ) -> KeyMerge<'a, 'o> {
        KeyMerge {
            pass,
            arena,
            out,
            kept: Vec::new(),
            arbiter,
            omitted_parts: Vec::new(),
            added_parts: Vec::new(),
        }
    }

    pub(super) fn finish_range(self) {
        if let Some(arbiter) = self.arbiter {
            self.out.arbitration = arbiter.arbitration;
        }
    }

    #[inline(always)]
    pub(super) fn merge(
        &mut self,
        key: &[u8],
        offered: &mut Vec<Offered<'a>>,
        stored: &'a [u8],
    ) -> Result<(), StoreError> {
        self.kept.clear();
        let has_changed = match self.pass.effect {
            Effect::Capture(_) => self.capture(key, offered, stored),
            Effect::Rekey => {
                sort_by_origin(offered, &self.pass.delivery_ranks);
                self.capture(key, offered, stored)
            }
            Effect::View => self.refresh_view(offered, stored),
        };
        if has_changed {
            // Whatever did not decode would be lost with the value that this one replaces.
            if !stored.is_empty()
                && !is_decodable(stored, |layout| self.pass.settler.has_layout(layout))
            {
                return Err(self.pass.corruption.clone());
            }
            let write = |out: &mut Vec<u8>| self.kept.iter().for_each(|record| record.write(out));
            self.out.blocks.push_with(key, self.pass.version, write);
        }
        Ok(())
    }

    #[inline(always)]
    fn count(&mut self, record: &Record<'_>, change: i64) {
        self.out.tally.count(record, self.pass.settler.shape(record.layout).identity.named, change);
    }

    /// A stored record's part.
    fn part_of(&mut self, record: &Record<'_>) -> &[u8] {
        let identity = &self.pass.settler.shape(record.layout).identity;
        // Only records that have a part are stored.
        let _ = identity.write_part(&record.body(), &mut self.out.part);
        &self.out.part
    }

    #[inline(always)]
    fn capture(&mut self, key: &[u8], offered: &mut [Offered<'a>], stored: &'a [u8]) -> bool {
        if offered.len() > 1 {
            if self.pass.has_parts {
                offered.sort_by(|left, right| key::compare(left.part, right.part));
            }
            self.out.counts.has_ordered_duplicates |= self.pass.settler.duplicates.order.is_some()
                && offered.windows(2).any(|pair| pair[0].is_of_same_part(&pair[1]));
        }
        let (mut stored, mut has_changed) = (records(stored), false);
        let mut next = stored.next();
        for rows in offered.chunk_by_mut(Offered::is_of_same_part) {
            let part = rows[0].part;
            let (action, new) = self.pass.settler.settle(rows, &mut self.out.bench, self.arena);
            let mut old = None;
            while let (Some(record), None) = (next, old) {
                let is_copy = record.is_copy_of(&new);
                let order = if is_copy || !self.pass.has_parts {
                    Ordering::Equal
                } else {
                    self.part_of(&record).cmp(part)
                };
                match order {
                    Ordering::Less => has_changed |= self.omit(key, record),
                    Ordering::Equal => old = Some((record, is_copy)),
                    Ordering::Greater => break,
                }
                next = stored.next();
            }
            if let Some(arbiter) = &mut self.arbiter
                && arbiter.is_needed_for(action)
            {
                let old = old.map(|(record, _)| record);
                let ruling = arbiter.arbitrate(key, part, action, new, old, &mut self.out.bench);
                if !matches!(ruling, Ruling::Apply) {
                    has_changed |= old.is_some_and(|old| self.apply_ruling(ruling, old));
                    continue;
                }
            }
            match (action, old) {
                (Action::Put, Some((copy, true))) => self.kept.push(copy),
                (Action::Put | Action::PutIfNew, None) => {
                    self.out.counts.new += 1;
                    if self.pass.baseline.is_some() {
                        self.added_parts.push(part);
                    }
                    self.count(&new, 1);
                    self.kept.push(new);
                    has_changed = true;
                }
                (_, Some((old, _))) => has_changed |= self.act(action, new, old),
                (_, None) => self.out.counts.has_deletions |= action == Action::Delete,
            }
        }
        while let Some(record) = next {
            has_changed |= self.omit(key, record);
            next = stored.next();
        }
        if let Some(arbiter) = &mut self.arbiter {
            arbiter.finish_key(key, &mut self.out.last_write_blocks);
        }
        has_changed
    }

    /// Applies as much of a row as later files permit. Returns whether `old` changes.
    fn apply_ruling(&mut self, ruling: Ruling<'a>, old: Record<'a>) -> bool {
        match ruling {
            Ruling::Patch(patch) => self.act(Action::Put, patch, old),
            Ruling::Retain(remainder) => {
                self.count(&old, -1);
                self.count(&remainder, 1);
                self.kept.push(remainder);
                true
            }
            Ruling::Apply | Ruling::Skip => self.act(Action::Leave, old, old),
        }
    }

    pub(super) fn compare_with_baseline(
        &mut self,
        baseline: &BoundBaseline<'_>,
        value: Option<&[u8]>,
    ) {
        if let Some(value) = value.filter(|_| self.omitted_parts.len() + self.added_parts.len() > 0)
        {
            self.out.counts.baseline_omitted += baseline.count_matches(value, &self.omitted_parts)
                - baseline.count_matches(value, &self.added_parts);
        }
        self.omitted_parts.clear();
        self.added_parts.clear();
    }

    #[inline(never)]
    fn track_omission(&mut self, key: &[u8], record: &Record<'a>) {
        let part = &*self.arena.alloc_slice_copy(self.part_of(record));
        if self.pass.baseline.is_some() {
            self.omitted_parts.push(part);
        }
        if let Some(arbiter) = &mut self.arbiter {
            arbiter.count_omission(key, part, record);
        }
    }

    /// Deals with a stored record that the delivery does not mention. Gives whether it is deleted.
    fn omit(&mut self, key: &[u8], record: Record<'a>) -> bool {
        let deletes = self.pass.effect == Effect::Capture(CaptureMethod::Full);
        if deletes {
            self.out.counts.omitted += 1;
            if self.pass.baseline.is_some() || self.arbiter.is_some() {
                self.track_omission(key, &record);
            }
            self.count(&record, -1);
        } else {
            self.kept.push(record);
        }
        deletes
    }

    /// Deals with a stored record that the delivery mentions. Gives whether it changes.
    fn act(&mut self, action: Action, new: Record<'a>, old: Record<'a>) -> bool {
        match action {
            Action::Put if let Some(replacement) = self.replacement(&old, new) => {
                self.count(&replacement, 1);
                self.kept.push(replacement);
            }
            Action::Delete => self.out.counts.has_deletions = true,
            Action::Put | Action::PutIfNew | Action::Leave => {
                self.kept.push(old);
                return false;
            }
        }
        self.count(&old, -1);
        true
    }

    /// What takes a stored record's place, unless it is to stay as it is. Cells that have not
    /// changed keep their origin, even when their columns have moved.
    fn replacement(&mut self, old: &Record<'a>, new: Record<'a>) -> Option<Record<'a>> {
        let (settler, combiner) = (&self.pass.settler, &mut self.out.bench.combiner);
        let stands = |new: &Record<'_>| old.says_the_same_as(new);
        if stands(&new) {
            return None;
        }
        if let Some(&layout) = self.pass.patched.get(&old.layout) {
            let mut draft = settler.laid_out_as(old, layout, combiner);
            let into = (layout, &*settler.shape(layout).columns);
            combiner.overlay(
                &mut draft,
                into,
                &new,
                &settler.shape(new.layout).columns,
                Overlay::Patch,
            );
            return Some(combiner.finish(draft, layout, &new, self.arena))
                .filter(|patched| !stands(patched));
        }
        if old.layout != new.layout {
            let moved = settler.laid_out_as(old, new.layout, combiner);
            if moved.has_cells_of(new.body()) {
                return Some(combiner.finish(moved, new.layout, &new, self.arena));
            }
            if self.pass.effect == Effect::Capture(CaptureMethod::Delta) {
                self.out.dropped_columns.check_replacement(settler, old, &new);
            }
        }
        Some(new)
    }

    /// A view keeps every record that has come to a key. Where some are duplicates, all are kept
    /// as candidates behind the settled records, so that removing one can uncover another.
    fn refresh_view(&mut self, offered: &mut Vec<Offered<'a>>, stored: &'a [u8]) -> bool {
        all_records(stored).for_each(|record| self.count(&record, -1));
        if !stored.is_empty() {
            let is_removal = |row: &&Offered<'_>| row.action == Action::Delete;
            let removed: hashbrown::HashSet<_> = offered
                .iter()
                .filter(is_removal)
                .map(|row| row.record.extras().source_key)
                .collect();
            let has_candidates = all_records(stored).any(|record| record.is_candidate());
            for record in all_records(stored) {
                if record.is_candidate() == has_candidates
                    && !removed.contains(record.extras().source_key)
                {
                    let part = &*self.arena.alloc_slice_copy(self.part_of(&record));
                    offered.push(Offered {
                        action: Action::Put,
                        part,
                        record: record.marked(false, self.arena),
                    });
                }
            }
        }
        offered.retain(|row| row.action == Action::Put);
        sort_by_origin(offered, &self.pass.delivery_ranks);
        let mut candidates = Vec::new();
        if offered.windows(2).any(|pair| pair[0].part == pair[1].part) {
            candidates.extend(offered.iter().map(|row| row.record.marked(true, self.arena)));
        }
        for rows in offered.chunk_by_mut(Offered::is_of_same_part) {
            let (action, record) = self.pass.settler.settle(rows, &mut self.out.bench, self.arena);
            self.kept.extend((action == Action::Put).then_some(record));
        }
        self.kept.append(&mut candidates);
        for at in 0..self.kept.len() {
            self.count(&{ self.kept[at] }, 1);
        }
        !(stored.is_empty() && self.kept.is_empty())
    }
}

/// Orders stored records that have come to one key as they were delivered: by delivery, then line.
fn sort_by_origin(offered: &mut [Offered<'_>], delivery_ranks: &[usize]) {
    offered.sort_by_key(|row| {
        let Origin { delivery, line, ordinal } = row.record.origin();
        let rank = delivery_ranks.get(delivery as usize);
        (row.part, rank, delivery, line, ordinal, row.record.extras().source_key)
    });
}
