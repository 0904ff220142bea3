//! Capture: from a register's files to its stored records.
//!
//! A delivery is read in two passes. The first ([`intake`]) keys each row and sorts it into
//! provisional runs. The second ([`apply`]) takes the runs a range of keys at a time, settles
//! duplicates, and keeps only what differs from the stored records. Nothing reaches the register's
//! table unless the whole delivery is good.

mod apply;
mod arbiter;
mod columns;
mod combine;
mod decimal_commas;
mod delivery;
mod format_1_records;
mod guards;
mod identity;
mod intake;
mod last_writes;
mod migration;
mod offered;
mod order;
mod rebuild;
mod record_ids;
mod register;
mod rekey;
mod rules;
mod sequence;
mod settle;
mod sheet_columns;
mod verify;
mod view;

use jiff::ZonedDateTime;
use regather_record::{Finding, RowCounts, Workers};
use regather_store::Transaction;

pub(crate) use columns::hint;
pub(crate) use identity::Identity;
pub(crate) use register::Listed;
pub(crate) use rules::CaptureRules;
pub(crate) use settle::Duplicates;

use crate::catalogue::Catalogue;
use crate::journal::{Log, Site};
use crate::{Error, FileCounts, RunOptions};

/// A run's state while it captures.
#[derive(Debug)]
pub(crate) struct Capture<'a> {
    pub(crate) options: RunOptions<'a>,
    pub(crate) workers: &'a Workers,
    /// The number that the run will have if it changes anything.
    pub(crate) number: u64,
    pub(crate) now: ZonedDateTime,
    pub(crate) transaction: Transaction,
    pub(crate) catalogue: Catalogue,
    pub(crate) log: Log,
    /// Some register deletes or moves its files, which another may read too.
    pub(crate) disposes_files: bool,
    pub(crate) files: FileCounts,
    pub(crate) rows: RowCounts,
}

impl Capture<'_> {
    pub(crate) fn note(&mut self, register: &str, finding: &Finding) -> Result<(), Error> {
        Ok(self.log.add(finding, Site { register, ..Site::default() })?)
    }
}
