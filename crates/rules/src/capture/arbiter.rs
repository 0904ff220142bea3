//! Decides, for each incoming row, whether another file has set its record and takes precedence.

use std::collections::{BTreeMap, BTreeSet};

use bumpalo::Bump;
use hashbrown::HashMap;
use regather_record::{Cell, CellKind, Code, text};
use regather_source::order::{Ambiguity, DeliveryQueue, Precedence};
use regather_store::{Blocks, Cursor, TableId, Version};

use super::last_writes::{KeyRewriter, LastWrites};
use super::offered::Action;
use super::settle::{Bench, Settler};
use crate::CaptureMethod;
use crate::catalogue::Delivery;
use crate::journal::Topic;
use crate::record::{LayoutId, Origin, Record};

const OVERRULED: Topic<'_> = Topic::warning(
    Code::OutOfOrder,
    "`{0}` has been set by the later file `{1}`, which overrules this row; `file_order` decides their order",
);

/// The order of a register's deliveries, and how much of it one delivery needs.
#[derive(Clone, Copy)]
pub(super) struct WriteOrder<'r> {
    pub(super) queue: &'r DeliveryQueue,
    pub(super) last_writes: Option<TableId>,
    pub(super) method: CaptureMethod,
    pub(super) combines_files: bool,
    /// No other file has been captured, so only deletions leave no origin behind.
    pub(super) is_sole_file: bool,
    pub(super) reports_overruled_rows: bool,
}

/// An incoming row that differs from what a file in an ambiguous order has set.
#[derive(Clone, Debug)]
pub(super) struct Conflict {
    pub(super) origin: Origin,
    pub(super) id: String,
    pub(super) other_delivery: u32,
}

/// The stored records that one delivery of a combined Full register last listed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PartCounts {
    pub(super) stored: u64,
    pub(super) omitted: u64,
}

/// What arbitration found, in one range of keys or in all.
#[derive(Debug, Default)]
pub(super) struct Arbitration {
    /// The first in key order.
    pub(super) conflict: Option<Conflict>,
    /// The incoming deliveries of which a later file overruled a row.
    pub(super) overruled_deliveries: BTreeSet<u32>,
    pub(super) part_counts: BTreeMap<u32, PartCounts>,
}

impl Arbitration {
    pub(super) fn merge(&mut self, later: Arbitration) {
        self.conflict = self.conflict.take().or(later.conflict);
        self.overruled_deliveries.extend(later.overruled_deliveries);
        for (delivery, counts) in later.part_counts {
            let total = self.part_counts.entry(delivery).or_default();
            total.stored += counts.stored;
            total.omitted += counts.omitted;
        }
    }
}

/// What is to be done with an incoming row.
pub(super) enum Ruling<'a> {
    Apply,
    Skip,
    /// Apply this patch, which has only the cells that no later file has set.
    Patch(Record<'a>),
    /// The row deletes its record, apart from these cells that later files have set.
    Retain(Record<'a>),
}

/// The delivery with the greatest precedence among those that set a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Writer {
    precedence: Precedence,
    delivery: u32,
}

impl Writer {
    fn is_replaceable(self) -> bool {
        self.precedence <= Precedence::Earlier
    }
}

/// Arbitrates the rows of one range of keys.
pub(super) struct Arbiter<'a> {
    order: WriteOrder<'a>,
    settler: &'a Settler<'a>,
    arena: &'a Bump,
    cursor: Cursor<'a>,
    version: Version,
    rewriter: KeyRewriter<'a>,
    is_key_open: bool,
    writes: LastWrites,
    /// By incoming and stored delivery.
    precedences: HashMap<(u32, u32), Precedence>,
    /// For an incoming and a stored layout, the stored position of each incoming column.
    positions: HashMap<(LayoutId, LayoutId), Vec<Option<usize>>>,
    stored_cells: Vec<(Cell<'a>, Origin)>,
    pub(super) arbitration: Arbitration,
}

impl<'a> Arbiter<'a> {
    /// `cursor` is over the last-write table, whose new entries get `version`.
    pub(super) fn new(
        order: WriteOrder<'a>,
        settler: &'a Settler<'a>,
        arena: &'a Bump,
        cursor: Cursor<'a>,
        version: Version,
    ) -> Arbiter<'a> {
        Arbiter {
            order,
            settler,
            arena,
            cursor,
            version,
            rewriter: KeyRewriter::default(),
            is_key_open: false,
            writes: LastWrites::default(),
            precedences: HashMap::new(),
            positions: HashMap::new(),
            stored_cells: Vec::new(),
            arbitration: Arbitration::default(),
        }
    }

    #[inline(always)]
    pub(super) fn is_needed_for(&self, action: Action) -> bool {
        !self.order.is_sole_file || action == Action::Delete
    }

    #[inline(always)]
    pub(super) fn finish_key(&mut self, key: &[u8], blocks: &mut Blocks) {
        if std::mem::take(&mut self.is_key_open) {
            self.rewriter.finish_key(key, self.version, blocks);
        }
    }

    fn load_writes(&mut self, key: &[u8], part: &[u8]) {
        if !std::mem::replace(&mut self.is_key_open, true) {
            self.rewriter.begin_key(self.cursor.seek(key).at(self.version).unwrap_or_default());
        }
        self.rewriter.take_entry(part, &mut self.writes);
    }

    /// Counts a record that a combined Full delivery leaves out.
    pub(super) fn count_omission(&mut self, key: &[u8], part: &[u8], stored: &Record<'_>) {
        self.load_writes(key, part);
        self.count_in_part(stored).omitted += 1;
    }

    fn count_in_part(&mut self, stored: &Record<'_>) -> &mut PartCounts {
        let delivery = self.writes.repeated_by.unwrap_or(stored.origin().delivery);
        let counts = self.arbitration.part_counts.entry(delivery).or_default();
        counts.stored += 1;
        counts
    }

    /// Rules on a settled row, and records it in the last-write table.
    #[inline(never)]
    pub(super) fn arbitrate(
        &mut self,
        key: &[u8],
        part: &[u8],
        action: Action,
        row: Record<'a>,
        stored: Option<Record<'a>>,
        bench: &mut Bench,
    ) -> Ruling<'a> {
        self.load_writes(key, part);
        let ruling = match (self.order.method, action, stored) {
            (CaptureMethod::Full, ..) => self.track_part(action, &row, stored, bench),
            (_, Action::Leave, _) | (_, Action::PutIfNew, Some(_)) => Ruling::Apply,
            (_, Action::Delete, _) => self.arbitrate_deletion(&row, stored, bench),
            (CaptureMethod::Partial, ..) => self.arbitrate_patch(&row, stored, bench),
            _ => self.arbitrate_replacement(&row, stored, bench),
        };
        self.rewriter.write_entry(part, &self.writes);
        ruling
    }

    /// Under Full, only the name of the file that last listed a record matters.
    fn track_part(
        &mut self,
        action: Action,
        row: &Record<'a>,
        stored: Option<Record<'a>>,
        bench: &mut Bench,
    ) -> Ruling<'a> {
        let Some(stored) = stored else {
            self.writes.clear();
            return Ruling::Apply;
        };
        self.count_in_part(&stored);
        let incoming = row.origin().delivery;
        let previous = self.writes.repeated_by.unwrap_or(stored.origin().delivery);
        if action == Action::Delete
            || action == Action::Put && !self.has_same_text(row, &stored, bench)
        {
            self.writes.clear();
        } else if self.get_file_name(previous) != self.get_file_name(incoming) {
            self.writes.repeated_by = Some(incoming);
        }
        Ruling::Apply
    }

    fn arbitrate_replacement(
        &mut self,
        row: &Record<'a>,
        stored: Option<Record<'a>>,
        bench: &mut Bench,
    ) -> Ruling<'a> {
        let writer = match &stored {
            Some(stored) => self.find_record_writer(row, stored),
            None => self.find_writer(row, [self.writes.deleted_by]),
        };
        if let Some(stored) = &stored
            && self.has_same_text(row, stored, bench)
        {
            if writer.is_some_and(|writer| self.is_taken_over(writer, row)) {
                self.writes.repeated_by = Some(row.origin().delivery);
            }
            return if writer.is_none_or(Writer::is_replaceable) {
                Ruling::Apply
            } else {
                Ruling::Skip
            };
        }
        if let Some(writer) = writer.filter(|writer| !writer.is_replaceable()) {
            self.report_blocked(row, writer, bench);
            return Ruling::Skip;
        }
        self.writes.clear();
        Ruling::Apply
    }

    fn arbitrate_patch(
        &mut self,
        row: &Record<'a>,
        stored: Option<Record<'a>>,
        bench: &mut Bench,
    ) -> Ruling<'a> {
        let deleter = self.find_writer(row, [self.writes.deleted_by]);
        if let Some(deleter) = deleter.filter(|deleter| !deleter.is_replaceable()) {
            self.report_blocked(row, deleter, bench);
            return Ruling::Skip;
        }
        let Some(stored) = stored else { return Ruling::Apply };
        self.load_stored_cells(&stored);
        let layouts = (row.layout, stored.layout);
        let positions = self.positions.remove(&layouts).unwrap_or_else(|| {
            let stored_columns = &self.settler.shape(stored.layout).columns;
            let names = self.settler.shape(row.layout).columns.names().iter();
            names.map(|name| stored_columns.position(name)).collect()
        });
        let mut protected_positions = Vec::new();
        let mut blocker = None;
        let stored_kinds = stored.body().kinds();
        for (row_position, ((cell, kind), position)) in
            row.body().typed_cells().zip(&positions).enumerate()
        {
            let Some(position) = position.filter(|_| cell != Cell::Absent) else { continue };
            // An error cell replaces no value, so it sets nothing and protects nothing.
            if kind == CellKind::Error || stored_kinds.get(position) == CellKind::Error {
                continue;
            }
            let Some(writer) = self.find_cell_writer(row, position) else { continue };
            if !writer.is_replaceable() {
                protected_positions.push(row_position);
            }
            if cell.values().eq(self.stored_cells[position].0.values()) {
                if self.is_taken_over(writer, row) {
                    self.writes.set_cell(position, Some(row.origin().delivery));
                }
            } else if writer.is_replaceable() {
                self.writes.set_cell(position, None);
            } else {
                blocker = blocker.max(Some(writer));
            }
        }
        self.positions.insert(layouts, positions);
        if let Some(blocker) = blocker {
            self.report_blocked(row, blocker, bench);
        }
        if protected_positions.is_empty() {
            return Ruling::Apply;
        }
        Ruling::Patch(self.remove_cells(row, &protected_positions, &stored, bench))
    }

    fn arbitrate_deletion(
        &mut self,
        row: &Record<'a>,
        stored: Option<Record<'a>>,
        bench: &mut Bench,
    ) -> Ruling<'a> {
        let is_partial = self.order.method == CaptureMethod::Partial;
        let mut blocker = None;
        let mut deleted_positions = Vec::new();
        match &stored {
            Some(stored) if is_partial => {
                self.load_stored_cells(stored);
                for position in 0..self.stored_cells.len() {
                    match self.find_cell_writer(row, position) {
                        Some(writer) if !writer.is_replaceable() => {
                            blocker = blocker.max(Some(writer))
                        }
                        _ => deleted_positions.push(position),
                    }
                }
            }
            Some(stored) => {
                blocker =
                    self.find_record_writer(row, stored).filter(|writer| !writer.is_replaceable());
            }
            None => {}
        }
        let previous_deleter = self.find_writer(row, [self.writes.deleted_by]);
        if previous_deleter.is_none_or(|deleter| self.is_taken_over(deleter, row)) {
            self.writes.deleted_by = Some(row.origin().delivery);
        }
        let (Some(blocker), Some(stored)) = (blocker, stored) else {
            self.writes.repeated_by = None;
            self.writes.cells_repeated_by.clear();
            return Ruling::Apply;
        };
        self.report_blocked(row, blocker, bench);
        let identity = &self.settler.shape(stored.layout).identity;
        let identifying_positions = [identity.id_cell, identity.named.name, identity.target_cell];
        deleted_positions.retain(|position| {
            !identifying_positions.contains(&Some(*position))
                && self.stored_cells[*position].0 != Cell::Absent
        });
        if deleted_positions.is_empty() {
            return Ruling::Skip;
        }
        for position in &deleted_positions {
            self.writes.set_cell(*position, None);
        }
        Ruling::Retain(self.remove_cells(&stored, &deleted_positions, &stored, bench))
    }

    fn has_same_text(&self, row: &Record<'_>, stored: &Record<'_>, bench: &mut Bench) -> bool {
        stored.is_copy_of(row) || self.settler.has_same_cells(stored, row, &mut bench.combiner)
    }

    fn load_stored_cells(&mut self, stored: &Record<'a>) {
        self.stored_cells.clear();
        self.stored_cells.extend(stored.body().cells().zip(stored.origins()));
    }

    /// `record` without the cells at `positions`, and with the ID of `named_as`.
    fn remove_cells(
        &self,
        record: &Record<'a>,
        positions: &[usize],
        named_as: &Record<'a>,
        bench: &mut Bench,
    ) -> Record<'a> {
        let mut draft = self.settler.laid_out_as(record, record.layout, &mut bench.combiner);
        for position in positions {
            draft.set(*position, Default::default(), Origin::default());
        }
        bench.combiner.finish(draft, record.layout, named_as, self.arena)
    }

    fn find_record_writer(&mut self, row: &Record<'_>, stored: &Record<'_>) -> Option<Writer> {
        self.find_writer(row, [Some(stored.origin().delivery), self.writes.repeated_by])
    }

    /// `None` if the stored cell is absent.
    fn find_cell_writer(&mut self, row: &Record<'_>, position: usize) -> Option<Writer> {
        let (_, origin) =
            *self.stored_cells.get(position).filter(|(cell, _)| *cell != Cell::Absent)?;
        let deliveries =
            [Some(origin.delivery), self.writes.repeated_by, self.writes.get_cell(position)];
        self.find_writer(row, deliveries)
    }

    fn find_writer<const COUNT: usize>(
        &mut self,
        row: &Record<'_>,
        deliveries: [Option<u32>; COUNT],
    ) -> Option<Writer> {
        let incoming = row.origin().delivery;
        let get_writer =
            |delivery| Writer { precedence: self.get_precedence(incoming, delivery), delivery };
        deliveries.into_iter().flatten().map(get_writer).max()
    }

    /// Whether a row that repeats what `writer` set becomes the last write of it.
    fn is_taken_over(&self, writer: Writer, row: &Record<'_>) -> bool {
        match writer.precedence {
            Precedence::Earlier => true,
            Precedence::Ambiguous(Ambiguity::SameRun) => {
                self.find_file_index(writer.delivery) < self.find_file_index(row.origin().delivery)
            }
            _ => false,
        }
    }

    fn get_precedence(&mut self, incoming: u32, stored: u32) -> Precedence {
        if let Some(precedence) = self.precedences.get(&(incoming, stored)) {
            return *precedence;
        }
        let queue = self.order.queue;
        let precedence = match (self.find_file_index(incoming), self.find_file_index(stored)) {
            (Some(index), Some(other_index)) if index == other_index => Precedence::Same,
            // The parts of a combined delivery are all read again, and settled as duplicates.
            (_, Some(other_index))
                if self.order.combines_files && queue.is_name_listed(other_index) =>
            {
                Precedence::Earlier
            }
            (Some(index), Some(other_index)) => queue.get_precedence(index, other_index),
            _ => Precedence::Earlier,
        };
        self.precedences.insert((incoming, stored), precedence);
        precedence
    }

    fn get_delivery(&self, delivery: u32) -> Option<&'a Delivery> {
        self.settler.deliveries.get(delivery as usize)
    }

    fn get_file_name(&self, delivery: u32) -> &'a str {
        self.get_delivery(delivery).map_or("", |delivery| &delivery.file)
    }

    fn find_file_index(&self, delivery: u32) -> Option<usize> {
        self.get_delivery(delivery)?.find_file_index(self.order.queue)
    }

    fn report_blocked(&mut self, row: &Record<'_>, blocker: Writer, bench: &mut Bench) {
        let origin = row.origin();
        if blocker.precedence != Precedence::Later {
            self.arbitration.conflict.get_or_insert_with(|| Conflict {
                origin,
                id: row.id().to_owned(),
                other_delivery: blocker.delivery,
            });
            return;
        }
        self.arbitration.overruled_deliveries.insert(origin.delivery);
        if self.order.reports_overruled_rows
            && let Some(delivery) = self.get_delivery(origin.delivery)
        {
            let site = delivery.site(self.settler.register, origin).about(row.id());
            let arguments = [&*text::excerpt(row.id()), self.get_file_name(blocker.delivery)];
            bench.journal.note(OVERRULED, site, &arguments);
        }
    }
}
