//! The words that Regather's crates share: batches, objects, findings and settings.

mod batch;
mod cell;
mod code;
mod columns;
mod de;
mod finding;
pub mod hash;
mod kind;
mod mistake;
mod object;
pub mod pattern;
mod pieces;
mod process_limits;
mod semantics;
pub mod settings;
pub mod table;
mod tally;
pub mod text;
mod text_map;
mod view;
mod workers;

pub use batch::{Batch, ExcludedRow, Row, RowEntry, SheetRef, Span};
pub use cell::{Cell, List, Value};
pub use code::Code;
pub use columns::Columns;
pub use de::DeserializeError;
pub use finding::{Finding, RowCounts, Severity};
pub use kind::CellKind;
pub use mistake::{Mistake, Mistakes, Place};
pub use object::{Association, Attribute, Category, Change, ChangeKind, Object};
pub use pieces::pieces;
#[doc(hidden)]
pub use process_limits::ProcessLimits;
pub use semantics::Semantics;
pub use tally::FindingTally;
pub use text_map::TextMap;
pub use view::{
    BoxError, ChangeView, Field, ObjectPart, ObjectSink, ObjectView, Provenance, Schema, Slot,
    SlotKind, ValueType,
};
pub use workers::{Cancel, Cancelled, Ticket, Turnstile, Workers};
