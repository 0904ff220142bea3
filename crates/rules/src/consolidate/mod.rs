//! Consolidation: from the records of all registers to objects, a range of keys at a time.

mod assembler;
mod comparison;
mod contest;
mod listing_change;
mod moment;
mod sweep;

pub(crate) use assembler::Assembler;
pub(crate) use comparison::{Comparison, Coverage, has_changed};
pub(crate) use contest::Bid;
pub(crate) use listing_change::ListingChange;
pub(crate) use moment::{Desk, Moment, Reading, open_tables};
pub(crate) use sweep::{Buffers, Keys, Sweep};
