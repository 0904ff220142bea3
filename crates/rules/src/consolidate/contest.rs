//! The bids for one object's slots, of which the best priority wins each.

use regather_record::{Cell, text};
use regather_store::key;

use crate::interpret::ColumnPlan;

/// A value that a record offers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bid<'a> {
    pub(crate) column: &'a ColumnPlan,
    /// Its record's position among the object's.
    pub(super) record: usize,
    pub(crate) value: Cell<'a>,
    pub(crate) unit: &'a str,
}

impl Bid<'_> {
    pub(crate) fn differs_from(&self, other: &Bid<'_>) -> bool {
        !is_same_value((self.value, self.unit), (other.value, other.unit))
    }

    /// Whether it is a blank, or text that stands for none, and so loses to any other value whatever
    /// the priorities.
    #[inline]
    pub(crate) fn is_fallback(&self) -> bool {
        self.column.demotes_placeholders
            && match self.value {
                Cell::Text(value) => is_placeholder(value),
                other => other.is_unset(),
            }
    }

    /// The value and its unit, short enough for a message.
    pub(crate) fn shown(&self) -> String {
        format!("{} {}", text::excerpt(&self.value.joined()), self.unit).trim_end().to_owned()
    }
}

/// Whether `value` is empty, invisible, or a spreadsheet's error that was saved as text.
#[inline]
fn is_placeholder(value: &str) -> bool {
    match value.as_bytes() {
        [] => true,
        [b'#', ..] => text::is_error_literal(value),
        [0x80..=0xff, ..] => text::clean_id(value).is_empty(),
        _ => false,
    }
}

pub(super) struct Contest<'a> {
    /// The best bid for each slot. Only those in `filled` are of this object.
    best: Vec<Option<Bid<'a>>>,
    /// A bit for each slot that has a bid.
    filled: Vec<u64>,
    beaten: Vec<Bid<'a>>,
    has_tie: bool,
}

impl<'a> Contest<'a> {
    pub(super) fn new(slots: usize) -> Contest<'a> {
        let (best, filled) = (vec![None; slots], vec![0; slots.div_ceil(64)]);
        Contest { best, filled, beaten: Vec::new(), has_tie: false }
    }

    /// Starts on the next object.
    #[inline(always)]
    pub(super) fn clear(&mut self) {
        match &mut self.filled[..] {
            [only] => *only = 0,
            words => words.fill(0),
        }
        self.beaten.clear();
        self.has_tie = false;
    }

    /// Gives whether the bid is the best so far.
    #[inline(always)]
    pub(super) fn bid(&mut self, bid: Bid<'a>) -> bool {
        let slot = bid.column.slot;
        let (word, bit) = (&mut self.filled[slot / 64], 1 << (slot % 64));
        if *word & bit != 0 {
            self.beaten.push(bid);
            return self.challenge(slot);
        }
        *word |= bit;
        self.best[slot] = Some(bid);
        true
    }

    /// Lets the last of the beaten bids change places with the slot's best, if it is better.
    #[inline(never)]
    fn challenge(&mut self, slot: usize) -> bool {
        let (Some(best), Some(bid)) = (&mut self.best[slot], self.beaten.last_mut()) else {
            return false;
        };
        self.has_tie |= best.column.priority() == bid.column.priority();
        let leads = match (bid.is_fallback(), best.is_fallback()) {
            (false, true) => true,
            (true, false) => false,
            // Of one register's columns, the first that is filled wins.
            _ => {
                (bid.column.rank, bid.value.is_unset()) < (best.column.rank, best.value.is_unset())
            }
        };
        if leads {
            std::mem::swap(best, bid);
        }
        leads
    }

    #[inline(always)]
    pub(super) fn winner(&self, slot: usize) -> Option<&Bid<'a>> {
        let is_filled = self.filled[slot / 64] & 1 << (slot % 64) != 0;
        if is_filled { self.best[slot].as_ref() } else { None }
    }

    /// The winning bids, by slot.
    #[inline(always)]
    pub(super) fn winners(&self) -> impl Iterator<Item = &Bid<'a>> {
        let (mut word, mut bits) = (0, self.filled[0]);
        std::iter::from_fn(move || {
            while bits == 0 {
                word += 1;
                bits = *self.filled.get(word)?;
            }
            let slot = word * 64 + bits.trailing_zeros() as usize;
            bits &= bits - 1;
            self.best[slot].as_ref()
        })
    }

    /// Each bid, with the one that beat it, if one did.
    pub(super) fn outcomes(&self) -> impl Iterator<Item = (&Bid<'a>, Option<&Bid<'a>>)> {
        let beaten = self.beaten.iter().map(|bid| (bid, self.winner(bid.column.slot)));
        self.winners().map(|bid| (bid, None)).chain(beaten)
    }

    /// Whether some slot has had two bids of equal priority.
    #[inline(always)]
    pub(super) fn has_tie(&self) -> bool {
        self.has_tie
    }
}

/// Whether two values with their units are the same.
#[inline]
pub(super) fn is_same_value(left: (Cell<'_>, &str), right: (Cell<'_>, &str)) -> bool {
    let has_same_cell = match (left.0, right.0) {
        (Cell::Text(left), Cell::Text(right)) => key::same(left.as_bytes(), right.as_bytes()),
        (left, right) => left == right,
    };
    has_same_cell && key::same(left.1.as_bytes(), right.1.as_bytes())
}
