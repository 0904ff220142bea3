//! The second pass: sorted incoming rows meet the stored records, and what differs becomes a
//! segment.

mod merge;

use std::collections::{BTreeMap, BTreeSet};

use bumpalo::Bump;
use merge::KeyMerge;
use regather_expr::Template;
use regather_record::Workers;
use regather_source::Feed;
use regather_store::{
    Blocks, KeyRange, Loaded, SegmentWriter, StoreError, Table, TableId, Transaction, Version, cut,
    key,
};

use super::arbiter::{Arbiter, Arbitration, WriteOrder};
use super::columns::DroppedColumnFinder;
use super::decimal_commas::DecimalCommaColumns;
use super::guards::{Baseline, BoundBaseline};
use super::offered::Offered;
use super::settle::{Bench, Settler, Shape};
use super::{Duplicates, Identity};
use crate::catalogue::{Captured, Delivery};
use crate::census::{Census, Tally};
use crate::journal::Log;
use crate::record::{LayoutId, Origin};
use crate::{CaptureMethod, Error};

const RANGE_BYTES: u64 = 512 << 10;

/// What incoming rows do to stored ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Capture(CaptureMethod),
    /// They are stored records under new keys, and act as a Delta delivery does.
    Rekey,
    /// They take the place of the records that came from the same source keys.
    View,
}

/// Incoming rows, and the rules by which they are applied.
pub(super) struct Application<'r> {
    pub(super) register: &'r str,
    pub(super) identifier: Option<&'r str>,
    pub(super) deliveries: &'r [Delivery],
    pub(super) identity: &'r Identity,
    pub(super) duplicates: &'r Duplicates,
    pub(super) delete_where: Option<&'r Template>,
    pub(super) effect: Effect,
    pub(super) context: DeliveryContext<'r>,
    pub(super) incoming: Table,
    /// The layout for each number that the incoming records have in its place.
    pub(super) layouts: BTreeMap<LayoutId, LayoutId>,
    /// The columns with decimal commas for each of those numbers that has any, in order.
    pub(super) decimal_commas: Vec<(LayoutId, DecimalCommaColumns)>,
}

/// What a delivery is compared with besides the stored records.
#[derive(Default)]
pub(super) struct DeliveryContext<'r> {
    /// If other files may take precedence over it, now or later.
    pub(super) write_order: Option<WriteOrder<'r>>,
    /// If an earlier Full delivery of this run has been applied.
    pub(super) baseline: Option<&'r Baseline>,
    /// For stored records that get new keys, the position of each delivery's file.
    pub(super) delivery_ranks: Vec<usize>,
}

impl DeliveryContext<'_> {
    /// The context for the stored records of `register`, which `feed` has captured. Where they
    /// collide under new keys, a late or corrected file must not count as the latest.
    pub(super) fn for_stored_records(
        feed: &Feed,
        register: &Captured,
        deliveries: &[Delivery],
    ) -> Self {
        let ranks = feed.rank_files(&register.files);
        let mut rank = 0;
        let get_rank = |delivery: &Delivery| {
            // A delivery from state format 1 may have no file, and then follows the one before it.
            rank = delivery.file_id.and_then(|id| ranks.get(&id).copied()).unwrap_or(rank);
            rank
        };
        DeliveryContext {
            delivery_ranks: deliveries.iter().map(get_rank).collect(),
            ..DeliveryContext::default()
        }
    }
}

/// What applying did, or would do if its segment were added.
#[derive(Debug)]
pub(super) struct Applied {
    pub(super) segment: SegmentWriter,
    pub(super) census: Census,
    pub(super) counts: Counts,
    pub(super) rejected: Vec<Origin>,
    /// Under Reject: the repeats that directly follow a row of their record, and the others.
    pub(super) repeats: [u64; 2],
    /// The changes to the last-write table.
    pub(super) last_writes: Option<SegmentWriter>,
    pub(super) arbitration: Arbitration,
    /// Each delivery, with a column that it lacks and that a record which it replaced had filled.
    pub(super) dropped_columns: BTreeSet<(u32, String)>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Counts {
    /// Records that were not stored before.
    pub(super) new: u64,
    /// Stored records that a Full delivery left out.
    pub(super) omitted: u64,
    /// The records of the [`Baseline`] that it left out, less those that it restored.
    pub(super) baseline_omitted: i64,
    /// `delete_where` held for some row.
    pub(super) has_deletions: bool,
    /// `duplicate_order` chose among the rows of some record.
    pub(super) has_ordered_duplicates: bool,
}

#[derive(Default)]
struct Worker {
    incoming: Loaded,
    stored: Loaded,
    last_writes: Loaded,
    baseline: Loaded,
    arena: Bump,
    out: Output,
}

#[derive(Default)]
struct Output {
    blocks: Blocks,
    part: Vec<u8>,
    bench: Bench,
    tally: Tally,
    counts: Counts,
    last_write_blocks: Blocks,
    arbitration: Arbitration,
    dropped_columns: DroppedColumnFinder,
}

struct Pass<'r> {
    settler: Settler<'r>,
    effect: Effect,
    has_parts: bool,
    write_order: Option<WriteOrder<'r>>,
    delivery_ranks: Vec<usize>,
    last_writes: Table,
    baseline: Option<BoundBaseline<'r>>,
    layouts: Vec<(LayoutId, LayoutId)>,
    decimal_commas: Vec<(LayoutId, DecimalCommaColumns)>,
    /// Under Partial: for each stored layout, the one that also has the incoming columns.
    patched: BTreeMap<LayoutId, LayoutId>,
    incoming: Table,
    stored: Table,
    version: Version,
    /// The error for a record that does not decode.
    corruption: StoreError,
}

impl Application<'_> {
    /// `census` is that of `table`, and already knows the incoming layouts.
    pub(super) fn apply(
        self,
        table: TableId,
        mut census: Census,
        transaction: &mut Transaction,
        workers: &Workers,
        log: &mut Log,
    ) -> Result<Applied, Error> {
        let segment = transaction.new_segment();
        let version = segment.version();
        let write_order = self.context.write_order;
        let last_writes_segment = write_order.map(|_| transaction.new_segment());
        let state = transaction.state();
        let last_writes = write_order.and_then(|order| order.last_writes);
        let last_writes =
            last_writes.map_or_default(|table| state.table(table).readable_from(version));
        let stored = state.table(table).readable_from(version);
        let pass =
            self.into_pass(&mut census, stored, last_writes, version, state.corrupt_record());
        let swept = (pass.effect == Effect::Capture(CaptureMethod::Full)).then_some(&pass.stored);
        let mut ranges = cut([&pass.incoming].into_iter().chain(swept), RANGE_BYTES)?.into_iter();
        let mut applied = Applied {
            segment,
            census,
            counts: Counts::default(),
            rejected: Vec::new(),
            repeats: [0; 2],
            last_writes: last_writes_segment,
            arbitration: Arbitration::default(),
            dropped_columns: BTreeSet::new(),
        };
        workers.at_most(ranges.len()).ordered(
            Worker::default,
            |_| ranges.next(),
            |worker, range, _| pass.apply_range(&range, worker),
            |Worker { out, .. }, done| -> Result<(), Error> {
                done?;
                let (counts, repeats) =
                    (std::mem::take(&mut out.counts), std::mem::take(&mut out.bench.repeats));
                applied.counts.new += counts.new;
                applied.counts.omitted += counts.omitted;
                applied.counts.baseline_omitted += counts.baseline_omitted;
                applied.counts.has_deletions |= counts.has_deletions;
                applied.counts.has_ordered_duplicates |= counts.has_ordered_duplicates;
                applied.repeats = [0, 1].map(|kind| applied.repeats[kind] + repeats[kind]);
                applied.rejected.append(&mut out.bench.rejected);
                applied.census.absorb(&mut out.tally);
                applied.segment.append(&mut out.blocks)?;
                if let Some(segment) = &mut applied.last_writes {
                    segment.append(&mut out.last_write_blocks)?;
                }
                applied.arbitration.merge(std::mem::take(&mut out.arbitration));
                applied.dropped_columns.append(&mut out.dropped_columns.found);
                Ok(log.append(&mut out.bench.journal)?)
            },
        )?;
        applied.census.prune();
        Ok(applied)
    }
}

impl<'r> Application<'r> {
    fn into_pass(
        self,
        census: &mut Census,
        stored: Table,
        last_writes: Table,
        version: Version,
        corruption: StoreError,
    ) -> Pass<'r> {
        let known: Vec<_> = census.layouts.keys().copied().collect();
        let merged_layout = match self.effect {
            Effect::View => census.union_of(known.iter().copied()),
            Effect::Capture(_) | Effect::Rekey => census.union_of(self.layouts.values().copied()),
        };
        let patches =
            known.into_iter().filter(|_| self.effect == Effect::Capture(CaptureMethod::Partial));
        let patched =
            patches.map(|layout| (layout, census.union_of([layout, merged_layout]))).collect();
        let shapes = census.layouts.iter().map(|(id, layout)| Shape {
            id: *id,
            columns: layout.columns.clone(),
            identity: self.identity.bind(&layout.columns),
            order: self.duplicates.order.as_ref().map(|order| order.bind(&layout.columns)),
            delete_where: self.delete_where.map(|condition| condition.bind(&layout.columns)),
        });
        let Application { register, identifier, deliveries, duplicates, effect, incoming, .. } =
            self;
        Pass {
            settler: Settler {
                register,
                identifier,
                deliveries,
                duplicates,
                shapes: shapes.collect(),
                merged_layout,
            },
            effect,
            has_parts: self.identity.has_parts(),
            write_order: self.context.write_order,
            delivery_ranks: self.context.delivery_ranks,
            last_writes,
            baseline: self.context.baseline.map(|baseline| baseline.bind(self.identity)),
            layouts: self.layouts.into_iter().collect(),
            decimal_commas: self.decimal_commas,
            patched,
            incoming,
            stored,
            version,
            corruption,
        }
    }
}

impl Pass<'_> {
    fn apply_range(&self, range: &KeyRange, worker: &mut Worker) -> Result<(), StoreError> {
        let Worker { incoming, stored, last_writes, baseline: baseline_entries, arena, out } =
            worker;
        arena.reset();
        self.incoming.load_range(range, incoming)?;
        let mut entries = incoming.sorted();
        let is_full = self.effect == Effect::Capture(CaptureMethod::Full);
        if is_full {
            self.stored.load_range(range, stored)?;
            self.last_writes.load_range(range, last_writes)?;
        } else {
            self.stored.load_keys(entries.clone().map(|entry| entry.key), stored)?;
            self.last_writes.load_keys(entries.clone().map(|entry| entry.key), last_writes)?;
        }
        let (mut cursor, mut offered, mut next) = (stored.cursor(), Vec::new(), entries.next());
        if let Some(baseline) = &self.baseline {
            baseline.table.load_range(range, baseline_entries)?;
        }
        let mut baseline_cursor = baseline_entries.cursor();
        let arbiter = self.write_order.map(|order| {
            Box::new(Arbiter::new(order, &self.settler, arena, last_writes.cursor(), self.version))
        });
        let mut merge = KeyMerge::new(self, arena, out, arbiter);
        while let Some(key) =
            key::least(next.map(|entry| entry.key), cursor.peek().filter(|_| is_full))
        {
            offered.clear();
            while let Some(entry) = next.filter(|entry| key::compare(entry.key, key).is_eq()) {
                let mut row = Offered::parse(entry.value).ok_or_else(|| self.corruption.clone())?;
                if let Ok(index) = self
                    .decimal_commas
                    .binary_search_by_key(&row.record.layout, |(layout, _)| *layout)
                {
                    row.record =
                        self.decimal_commas[index].1.mark_ambiguous_cells(row.record, arena);
                }
                row.record.layout = self.layout_for(row.record.layout);
                offered.push(row);
                next = entries.next();
            }
            merge.merge(
                key,
                &mut offered,
                cursor.seek(key).at(self.version).unwrap_or_default(),
            )?;
            if let Some(baseline) = &self.baseline {
                merge.compare_with_baseline(
                    baseline,
                    baseline_cursor.seek(key).at(baseline.version),
                );
            }
        }
        merge.finish_range();
        Ok(())
    }

    #[inline(always)]
    fn layout_for(&self, provisional: LayoutId) -> LayoutId {
        if let [(only, layout)] = self.layouts[..] {
            return if only == provisional { layout } else { provisional };
        }
        let found =
            self.layouts.binary_search_by_key(&provisional, |(provisional, _)| *provisional);
        found.map_or(provisional, |at| self.layouts[at].1)
    }
}
