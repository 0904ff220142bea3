//! Registers: capturing their rows, interpreting them by a class library, and consolidating them
//! into objects.
//!
//! Only captured rows and each run's settings are stored. Objects, their provenance and their
//! history are worked out from those whenever they are asked for.

mod body;
mod capture;
mod capture_hash;
mod catalogue;
mod census;
mod check;
mod compiler;
mod consolidate;
mod edition;
mod engine;
mod error;
mod header;
mod history;
mod interpret;
mod journal;
mod key;
mod record;
mod run;
mod scope;
mod settings;
mod snapshot;
mod summary;

pub use engine::{Engine, Host, Model, RegisterSpec};
pub use error::Error;
pub use history::{Compacted, FindingRecorder, compact};
pub use interpret::lookup_declaration;
pub use key::IdMatching;
pub use regather_library as library;
pub use run::{Committed, Progress, Run, RunOptions, Stage};
pub use settings::{
    CaptureMethod, ColumnSettings, DuplicateAttribute, DuplicateRecord, RegisterSettings,
    RegisterType, Resolve, WhiteSpace,
};
pub use snapshot::{Differences, Inspection, Offer, OfferView, Referrer, Snapshot};
pub use summary::{FileCounts, ObjectCounts, PastRun, Summary};
