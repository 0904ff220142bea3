//! The mode `sync`: after a complete list is upserted, the table's rows that it lacks are deleted
//! or changed in the same transaction.
//!
//! `table` binds the settings to a table. `tracker` reads the stored keys before an input is loaded
//! and removes those that the input has. `apply` checks the guards and changes the rest.
//! `session` does that for all the synced tables of a transfer.

mod apply;
mod key_list;
mod session;
mod settings;
mod table;
mod tracker;

use std::fmt;

use serde::Serialize;

pub(crate) use apply::{SyncGuards, SyncResult};
pub(crate) use session::{SyncSession, finish_trackers};
pub use settings::OnMissing;
pub(crate) use settings::{SyncPlan, SyncSettings};
use table::SyncTable;
pub(crate) use tracker::{MissingRowTracker, RowOutcome};

/// A row of a table whose key the input of a sync lacks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MissingRow {
    /// The table's name.
    pub table: String,
    /// The values of its primary key.
    pub key: Vec<String>,
}

impl fmt::Display for MissingRow {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "missing from the input: `{}` of `{}`", self.key.join(", "), self.table)
    }
}
