//! Tells the reader how a register identifies records, and which IDs it has stored.

use std::sync::Arc;

use regather_expr::Scratch;
use regather_record::Row;
use regather_source::RecordIds;
use regather_store::{Table, Version};

use super::identity::{Identified, Identity};
use crate::catalogue::Delivery;
use crate::scope::{Facts, Scope};

/// A register's stored records, as they are before a delivery.
pub(super) struct StoredIds {
    pub(super) identity: Identity,
    pub(super) identifier: Option<String>,
    pub(super) delivery: Delivery,
    pub(super) table: Table,
}

impl StoredIds {
    pub(super) fn into_record_ids(self) -> RecordIds {
        RecordIds {
            columns: self.identity.telltale_columns(),
            has_alternatives: self.identity.has_alternative_columns(),
            is_stored: Some(Arc::new(move |row, sheet| self.contains_id_of(row, sheet))),
        }
    }

    fn contains_id_of(&self, row: Row<'_>, sheet: Option<&str>) -> bool {
        let mut delivery = self.delivery.clone();
        delivery.sheet = sheet.map(str::to_owned);
        let facts = Facts {
            delivery: Some(&delivery),
            identifier: self.identifier.as_deref(),
            ordinal: row.record,
            ..Facts::default()
        };
        let identity = self.identity.bind(&Arc::new(row.columns.clone()));
        let scope = Scope { cells: row, facts };
        let mut identified = Identified::default();
        if identity.identify(&scope, &mut Scratch::default(), &mut identified).is_err() {
            return false;
        }
        match self.table.get(&identified.key, Version(u64::MAX)) {
            Ok(records) => records.is_some_and(|records| !records.is_empty()),
            // The row is kept, so applying it reads the same key and reports the error.
            Err(_) => true,
        }
    }
}
