//! Runs connectors: rows from files, tables, objects or other connectors pass through the rules of
//! their fields into tables and files.
//!
//! [`Connectors::check`] checks the settings, and [`Connectors::transfer`] runs one connector. Most
//! programs reach both through `regather::Pipeline`.

mod check;
mod conflicts;
mod connectors;
mod error;
mod findings;
mod inputs;
mod job;
mod mapping;
mod outputs;
mod pass;
mod plan;
mod row_set;
mod settings;
mod sync;
mod transfer;
mod validating;

pub use check::Databases;
pub use connectors::Connectors;
pub use error::TransferError;
pub use findings::Findings;
pub use inputs::{Consumed, Delivery};
pub use job::{Disposal, InputCounts, Job, Objects, Progress, Report, TransferSummary};
pub use settings::{
    Connector, DatabaseSettings, Input, InputSettings, Mode, Output, OutputSettings, Rejects,
    RepeatedFiles,
};
pub use sync::{MissingRow, OnMissing};
