//! Making one object: every register bids its values, and the best priority wins each slot.

use bumpalo::Bump;
use regather_library::ClassDef;
use regather_record::{Category, Cell, Code, Field, ObjectView, Slot, text};

use super::contest::{Bid, Contest};
use super::{Keys, Reading};
use crate::RegisterType;
use crate::interpret::{
    CLASS_SLOT, ColumnPlan, FIRST_SLOT, Interpreter, NAME_SLOT, Opened, RESERVED_SLOTS,
    RegisterPlan, Workspace,
};
use crate::journal::{Journal, Site, Topic};
use crate::record::records;

const ORPHAN: Topic<'_> = Topic::warning(
    Code::OrphanRecord,
    "no Primary register lists `{0}`; the record is kept until one does",
);
const TIE: Topic<'_> = Topic::warning(
    Code::PriorityTie,
    "`{0}` is `{1}` here but `{2}` in `{3}`, which wins only by its name; give one of them a lower `priority`",
);
const TWO_COLUMNS: Topic<'_> = Topic::warning(
    Code::DuplicateAttribute,
    "`{0}` is `{1}` here but `{2}` in the column `{3}`, which comes first and wins",
);

/// A target that a record offers.
#[derive(Clone, Copy, Debug)]
struct Link<'a> {
    column: &'a ColumnPlan,
    record: usize,
    target: &'a str,
}

impl<'a> Link<'a> {
    #[inline(always)]
    fn bid(&self) -> Bid<'a> {
        Bid { column: self.column, record: self.record, value: Cell::Text(self.target), unit: "" }
    }
}

/// Makes the objects of one load of keys, one after another.
pub(crate) struct Assembler<'a, 'w> {
    reading: &'a Reading<'a>,
    pub(crate) interpreter: Interpreter<'a, 'w>,
    records: Vec<Opened<'a>>,
    /// The position of the record that names the object; none if no Primary register has one.
    best_primary: Option<usize>,
    class: Option<&'a ClassDef>,
    contest: Contest<'a>,
    links: Vec<Link<'a>>,
    fields: Vec<Field<'a>>,
}

impl<'a, 'w> Assembler<'a, 'w> {
    pub(crate) fn new(
        reading: &'a Reading<'a>,
        arena: &'a Bump,
        workspace: &'w mut Workspace,
    ) -> Assembler<'a, 'w> {
        let slots = FIRST_SLOT + reading.moment.plan.schema.slots.len();
        Assembler {
            reading,
            interpreter: Interpreter::new(arena, workspace),
            records: Vec::new(),
            best_primary: None,
            class: None,
            contest: Contest::new(slots),
            links: Vec::new(),
            fields: Vec::new(),
        }
    }

    /// Makes the object of the current key. `reports` says, by a register's position in the
    /// reading, whether to note the faults of its records.
    #[inline]
    pub(crate) fn assemble(&mut self, keys: &Keys<'a>, reports: impl Fn(usize) -> bool) {
        if !self.open(keys, reports) {
            return;
        }
        let records = std::mem::take(&mut self.records);
        for (record, opened) in records.iter().enumerate() {
            self.take_bids(record, opened);
        }
        self.records = records;
        self.collect_fields();
    }

    /// Kept out of line, so that its loop has the registers to itself.
    #[inline(never)]
    fn take_bids(&mut self, record: usize, opened: &Opened<'a>) {
        if let Some(column) = &opened.layout.name
            && let Some(name) = self.interpreter.single_value(opened, column)
        {
            self.contest.bid(Bid { column, record, value: Cell::Text(name), unit: "" });
        }
        for column in self.interpreter.columns(opened) {
            if column.is_association() {
                let link = |target| self.links.push(Link { column, record, target });
                self.interpreter.targets(opened, column, link);
            } else if let Some((value, unit)) = self.interpreter.attribute(opened, column) {
                self.contest.bid(Bid { column, record, value, unit });
            }
        }
    }

    /// Opens the current key's records and settles the class. Gives whether there is an object.
    #[inline]
    pub(crate) fn open(&mut self, keys: &Keys<'a>, reports: impl Fn(usize) -> bool) -> bool {
        self.clear();
        let mut opened = std::mem::take(&mut self.records);
        for (position, &(register, table)) in self.reading.registers.iter().enumerate() {
            let Some(value) = keys.versions(table).at(self.reading.moment.version) else {
                continue;
            };
            let reports = reports(position);
            let mut stored = records(value);
            for record in &mut stored {
                if self.interpreter.admit(register, record, None, reports, &mut opened)
                    && register.kind == RegisterType::Primary
                {
                    self.add_primary(&opened);
                }
            }
            if stored.has_remainder() {
                register.lookups.report_corrupt_record();
            }
        }
        self.records = opened;
        self.best_primary.is_some()
    }

    /// The category, if the current key has an object. It opens no more records than it must.
    pub(crate) fn exists(&mut self, keys: &Keys<'a>) -> Option<Category> {
        self.clear();
        let primaries = self
            .reading
            .registers
            .iter()
            .take_while(|(register, _)| register.kind == RegisterType::Primary);
        let mut found = primaries.filter_map(|(register, table)| {
            Some((
                *register,
                records(keys.versions(*table).at(self.reading.moment.version)?).next()?,
            ))
        });
        let is_admitted = |(register, record): (&'a RegisterPlan, _)| {
            !register.has_conditions()
                || self.interpreter.admit(register, record, None, false, &mut self.records)
        };
        found.any(is_admitted).then_some(self.reading.category)
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.interpreter.start_object();
        self.contest.clear();
        self.records.clear();
        self.links.clear();
        self.fields.clear();
        (self.best_primary, self.class) = (None, None);
    }

    /// Deals with the last of these records, which is a Primary one.
    #[inline]
    fn add_primary(&mut self, records: &[Opened<'a>]) {
        let (record, opened) = (records.len() - 1, &records[records.len() - 1]);
        if self.best_primary.is_none_or(|best| opened.register.rank < records[best].register.rank) {
            self.best_primary = Some(record);
        }
        if let Some(class) = self.interpreter.class_of(opened)
            && self.contest.bid(Bid {
                column: &opened.layout.class,
                record,
                value: Cell::Text(class.id),
                unit: "",
            })
        {
            (self.interpreter.class, self.class) = (Some(class.id), class.definition);
        }
    }

    #[inline]
    fn collect_fields(&mut self) {
        let (mut fields, records) = (std::mem::take(&mut self.fields), &self.records[..]);
        let slots = &self.reading.moment.plan.schema.slots[..];
        for bid in self.contest.winners() {
            add_field(bid, records, slots, &mut fields);
        }
        let matching = self.reading.moment.plan.id_matching;
        let by_target =
            |left: &Link<'_>, right: &Link<'_>| matching.compare(left.target, right.target);
        self.links.sort_by(|left, right| {
            let by_slot = left.column.slot.cmp(&right.column.slot);
            by_slot
                .then_with(|| by_target(left, right).then(left.column.rank.cmp(&right.column.rank)))
        });
        for of_type in self.links.chunk_by(|left, right| left.column.slot == right.column.slot) {
            let mut first = of_type[0].bid();
            if let [least, .., greatest] = of_type
                && by_target(least, greatest).is_ne()
            {
                let may_repeat = of_type.len() > 2;
                let distinct =
                    of_type.chunk_by(|left, right| may_repeat && by_target(left, right).is_eq());
                first.value = self.interpreter.pack(distinct.map(|same| same[0].target));
            }
            add_field(&first, records, slots, &mut fields);
        }
        self.fields = fields;
    }

    /// The object that was last assembled, if the key has one.
    #[inline(always)]
    pub(crate) fn object(&self) -> Option<ObjectView<'_>> {
        let named_by = &self.records[self.best_primary?];
        let text = |slot| self.contest.winner(slot).and_then(|bid| bid.value.first());
        Some(ObjectView {
            category: self.reading.category,
            context: Some(named_by.record.context()).filter(|context| !context.is_empty()),
            id: named_by.id(),
            class: text(CLASS_SLOT),
            name: text(NAME_SLOT),
            reserved: [text(RESERVED_SLOTS[0]), text(RESERVED_SLOTS[1]), text(RESERVED_SLOTS[2])],
            fields: &self.fields,
        })
    }

    pub(crate) fn class(&self) -> Option<&'a ClassDef> {
        self.class
    }

    /// The record that names the object.
    pub(crate) fn best_primary(&self) -> Option<&Opened<'a>> {
        self.records.get(self.best_primary?)
    }

    pub(crate) fn records(&self) -> &[Opened<'a>] {
        &self.records
    }

    pub(crate) fn record_of(&self, bid: &Bid<'_>) -> &Opened<'a> {
        &self.records[bid.record]
    }

    /// The slot that a bid is for; none for the class and the name.
    #[inline(always)]
    pub(crate) fn slot(&self, bid: &Bid<'_>) -> Option<&'a Slot> {
        self.reading.moment.plan.schema.slots.get(bid.column.slot.checked_sub(FIRST_SLOT)?)
    }

    pub(crate) fn slot_name(&self, bid: &Bid<'_>) -> &'a str {
        self.slot(bid)
            .map_or(if bid.column.slot == CLASS_SLOT { "class" } else { "name" }, |slot| &slot.name)
    }

    /// Each bid for the class, the name or an attribute, with the bid that beat it, if one did.
    pub(crate) fn contests(&self) -> impl Iterator<Item = (&Bid<'a>, Option<&Bid<'a>>)> {
        self.contest.outcomes().filter(|(bid, _)| !RESERVED_SLOTS.contains(&bid.column.slot))
    }

    /// The bids for targets, which all win, in output order.
    pub(crate) fn links(&self) -> impl ExactSizeIterator<Item = Bid<'a>> {
        self.links.iter().map(Link::bid)
    }

    pub(crate) fn site_of(&self, bid: &Bid<'a>) -> Site<'a> {
        let site = self.record_of(bid).site(Some(bid.column));
        self.best_primary().map_or(site, |primary| site.about(primary.id()))
    }

    /// Notes each record that has no object, if it reports or `all` is set.
    #[inline]
    pub(crate) fn note_orphans(&mut self, all: bool) {
        if self.best_primary.is_none() {
            note_orphans(
                self.records.iter().filter(|opened| all || opened.reports),
                &mut self.interpreter.workspace.journal,
            );
        }
    }

    pub(crate) fn note_orphans_in(&self, journal: &mut Journal) {
        note_orphans(self.records.iter().filter(|_| self.best_primary.is_none()), journal);
    }

    /// Notes each value that lost to a different one of the same priority.
    #[inline]
    pub(crate) fn note_ties(&mut self) {
        if !self.contest.has_tie() {
            return;
        }
        let is_tie = |bid: &Bid<'_>, winner: &Bid<'_>| {
            bid.column.priority() == winner.column.priority()
                && !bid.is_fallback()
                && bid.differs_from(winner)
        };
        let ties: Vec<_> = self
            .contests()
            .filter_map(|(bid, winner)| Some((*bid, *winner.filter(|it| is_tie(bid, it))?)))
            .collect();
        for (bid, winner) in ties {
            let (loser, best) = (self.records[bid.record], self.records[winner.record]);
            let (topic, rival) = match bid.column.rank == winner.column.rank {
                true if bid.value.is_unset() => continue,
                true => (TWO_COLUMNS, &winner.column.name),
                false => (TIE, &best.register.path),
            };
            if loser.reports || best.reports {
                let site = self.site_of(&bid);
                let arguments = [self.slot_name(&bid), &bid.shown(), &winner.shown(), rival];
                self.interpreter.workspace.journal.note(topic, site, &arguments);
            }
        }
    }
}

/// Adds a winning bid as a field, unless it is for the class or the name.
#[inline(always)]
fn add_field<'a>(
    bid: &Bid<'a>,
    records: &[Opened<'a>],
    slots: &'a [Slot],
    fields: &mut Vec<Field<'a>>,
) {
    if let Some(slot) = slots.get(bid.column.slot.wrapping_sub(FIRST_SLOT)) {
        let (source, line) = records[bid.record].source_of(bid.column);
        fields.push(Field { slot, value: bid.value, unit: bid.unit, source, line });
    }
}

fn note_orphans<'o>(records: impl Iterator<Item = &'o Opened<'o>>, journal: &mut Journal) {
    records
        .for_each(|opened| journal.note(ORPHAN, opened.site(None), &[&text::excerpt(opened.id())]));
}
