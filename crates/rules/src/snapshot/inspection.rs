//! An object with everything behind it: the values that were offered, and what is wrong with it.

use regather_library::ClassDef;
use regather_record::{Cell, Finding, ObjectView, Provenance, Slot, Value};

use super::Offer;
use crate::consolidate::{Assembler, Bid};

/// What the registers hold under one ID.
#[derive(Debug)]
pub struct Inspection<'i> {
    /// The object; none if its records are all orphans.
    pub object: Option<ObjectView<'i>>,
    /// Its class in the library.
    pub class: Option<&'i ClassDef>,
    /// Every value that was offered for it.
    pub offers: &'i [OfferView<'i>],
    /// What interpreting its records gives, and what
    /// [`Snapshot::validate`](crate::Snapshot::validate) says of it.
    pub findings: &'i [Finding],
}

/// A borrowed [`Offer`].
#[derive(Clone, Copy, Debug)]
pub struct OfferView<'a> {
    /// What it is for; none for the class and the name.
    pub slot: Option<&'a Slot>,
    /// The slot's name, or `class` or `name`.
    pub attribute: &'a str,
    /// The value after interpretation.
    pub value: Cell<'a>,
    /// Its unit; empty for none.
    pub unit: &'a str,
    /// Whether the object has this value.
    pub wins: bool,
    /// Its priority; lower wins.
    pub priority: u32,
    /// The delivery in which its row last changed.
    pub source: &'a Provenance,
    /// The row's line there.
    pub line: u64,
    /// The column as delivered; empty for none.
    pub column: &'a str,
}

fn bids<'s, 'a>(assembler: &'s Assembler<'a, '_>) -> impl Iterator<Item = (Bid<'a>, bool)> + 's {
    let contests = assembler.contests().map(|(bid, beaten_by)| (*bid, beaten_by.is_none()));
    contests.chain(assembler.links().map(|link| (link, true)))
}

fn view<'a>(assembler: &Assembler<'a, '_>, bid: &Bid<'a>, wins: bool) -> OfferView<'a> {
    let opened = assembler.record_of(bid);
    let (source, line) = opened.source_of(bid.column);
    OfferView {
        slot: assembler.slot(bid),
        attribute: assembler.slot_name(bid),
        value: bid.value,
        unit: bid.unit,
        wins,
        priority: bid.column.priority(),
        source,
        line,
        column: bid
            .column
            .cell
            .and_then(|position| opened.layout.columns.names().get(position))
            .map_or("", String::as_str),
    }
}

pub(super) fn offers<'a>(assembler: &Assembler<'a, '_>) -> Vec<OfferView<'a>> {
    let mut offers = Vec::with_capacity(bids(assembler).size_hint().1.unwrap_or_default());
    offers.extend(bids(assembler).map(|(bid, wins)| view(assembler, &bid, wins)));
    offers
}

pub(super) fn explain(assembler: &Assembler<'_, '_>) -> Vec<Offer> {
    let mut bids: Vec<_> = bids(assembler).collect();
    bids.sort_by_key(|(bid, wins)| {
        (bid.column.slot, !wins, if *wins { 0 } else { bid.column.rank })
    });
    let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let offers = bids.into_iter().map(|(bid, wins)| {
        let OfferView { attribute, value, unit, priority, source, line, column, .. } =
            view(assembler, &bid, wins);
        let Provenance { register, file, sheet, run } = source.clone();
        Offer {
            attribute: attribute.to_owned(),
            value: value.to_value().unwrap_or(Value::from("")),
            unit: given(unit),
            raw: bid.column.cell.and_then(|position| {
                assembler.record_of(&bid).record.body().cell(position).to_value()
            }),
            wins,
            register,
            priority,
            file,
            sheet,
            line,
            column: given(column),
            run,
        }
    });
    offers.collect()
}
