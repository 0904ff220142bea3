//! The rows that each table has added or appended, whatever file or connector they came from.
//!
//! Content of `n` rows is listed under the digest of its first `2^k` rows, for the greatest such
//! power of two. A file of `m` rows thus finds all content that it starts with in `log m` look-ups.

use regather_database::Connection;
use regather_record::hash::compute_digest;
use regather_source::Fingerprint;
use serde::{Deserialize, Serialize};

use super::entries::{delete_entry, list_values};
use super::{Ledger, Result};
use crate::outputs::ColumnSources;
use crate::row_set::RowSet;

/// The first rows of a file, before any were selected.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RowPrefix {
    pub(crate) row_count: u64,
    /// The ordinal of the last of them.
    pub(crate) last_record: u64,
    pub(crate) digest: String,
}

/// A load of some content into one table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ContentLoad {
    pub(crate) content: RowPrefix,
    /// The rows of it that the table holds.
    pub(crate) rows: RowSet,
    pub(crate) columns: ColumnSources,
    /// The connector and input, from [`Ledger::get_loader`].
    pub(crate) loader: String,
    /// A digest of their settings.
    pub(crate) settings: String,
    pub(crate) file: String,
    pub(crate) fingerprint: Fingerprint,
}

/// The rows of loaded content from a power of two to the next, or to its end. It shows that a file
/// is a shortened or altered copy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ContentSpan {
    pub(crate) end: RowPrefix,
    /// Near the start of the content, 16 bits of the digest at each row.
    pub(crate) checksums: Vec<u16>,
    pub(crate) file: String,
}

/// A load by release 0.1.0, which recorded only the bytes of a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LegacyLoad {
    pub(crate) fingerprint: Fingerprint,
    pub(crate) rejected: Vec<u64>,
    pub(crate) settings: String,
    pub(crate) connector: String,
    pub(crate) file: String,
}

fn get_load_key(table: &str, start: &RowPrefix) -> String {
    format!("content {} {table}", start.digest)
}

fn get_span_key(table: &str, start: &RowPrefix) -> String {
    format!("span {} {table}", start.digest)
}

fn get_legacy_key(table: &str) -> String {
    format!("bytes {table}")
}

impl ContentLoad {
    fn get_subkey(&self) -> String {
        format!("{} {} {}", self.content.digest, self.settings, self.loader)
    }
}

/// In each method, `start` is a prefix whose length is a power of two.
impl Ledger {
    pub(crate) fn get_loader(&self) -> String {
        format!("{} {}", self.input, self.connector)
    }

    /// Waits for any other transfer that adds content to `table`, until the transaction ends.
    pub(crate) fn lock_contents(connection: &mut Connection, table: &str) -> Result<()> {
        connection.lock(&format!("contents {table}"))
    }

    pub(crate) fn find_content_loads(
        connection: &mut Connection,
        table: &str,
        start: &RowPrefix,
    ) -> Result<Vec<ContentLoad>> {
        list_values(connection, &get_load_key(table, start))
    }

    pub(crate) fn record_content_load(
        &self,
        connection: &mut Connection,
        table: &str,
        start: &RowPrefix,
        load: &ContentLoad,
    ) -> Result<()> {
        self.put_entry(connection, &get_load_key(table, start), &load.get_subkey(), load)
    }

    /// Deletes a load and its last span, for longer content that replaces them.
    pub(crate) fn delete_content_load(
        connection: &mut Connection,
        table: &str,
        start: &RowPrefix,
        load: &ContentLoad,
    ) -> Result<()> {
        delete_entry(connection, &get_load_key(table, start), &load.get_subkey())?;
        delete_entry(connection, &get_span_key(table, start), &load.content.digest)
    }

    pub(crate) fn find_spans(
        connection: &mut Connection,
        table: &str,
        start: &RowPrefix,
    ) -> Result<Vec<ContentSpan>> {
        list_values(connection, &get_span_key(table, start))
    }

    pub(crate) fn record_span(
        &self,
        connection: &mut Connection,
        table: &str,
        start: &RowPrefix,
        span: &ContentSpan,
    ) -> Result<()> {
        self.put_entry(connection, &get_span_key(table, start), &span.end.digest, span)
    }

    /// Whether any file has given `table` a row.
    pub(crate) fn was_filled(connection: &mut Connection, table: &str) -> Result<bool> {
        Ok(list_values(connection, &format!("filled {table}"))?.contains(&true))
    }

    pub(crate) fn record_filled(&self, connection: &mut Connection, table: &str) -> Result<()> {
        self.put_entry(connection, &format!("filled {table}"), &self.connector, &true)
    }

    pub(crate) fn list_legacy_loads(
        connection: &mut Connection,
        table: &str,
    ) -> Result<Vec<LegacyLoad>> {
        list_values(connection, &get_legacy_key(table))
    }

    pub(super) fn record_legacy_load(
        &self,
        connection: &mut Connection,
        table: &str,
        load: &LegacyLoad,
    ) -> Result<()> {
        self.put_entry(connection, &get_legacy_key(table), &compute_digest(load), load)
    }
}
