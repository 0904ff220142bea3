//! The guards that reject a Full delivery which would delete records by mistake.

use std::collections::{BTreeMap, BTreeSet};

use regather_record::{Code, Finding};
use regather_source::ReadingFacts;
use regather_source::delete_guards::{
    DeleteLimit, REMEDY, describe_swallowed_rows, describe_truncation,
};
use regather_source::order::OmissionCounts;
use regather_store::{State, Table, Version};

use super::apply::Applied;
use super::arbiter::PartCounts;
use super::identity::{BoundIdentity, Identity};
use crate::catalogue::{Captured, Delivery, LastDelivery, LineEndCounts};
use crate::census::Layouts;
use crate::record::{LayoutId, records};

/// A register's records at the start of the run, from which the delete limit counts.
#[derive(Debug)]
pub(super) struct Baseline {
    version: Version,
    /// A snapshot, so that reading it does not pass over the versions that the run has written.
    table: Table,
    layouts: Layouts,
    record_count: u64,
    /// How many of them the run has deleted by omission; `None` before its first delivery.
    omitted_count: Option<u64>,
}

impl Baseline {
    pub(super) fn new(register: &Captured, state: &State) -> Baseline {
        Baseline {
            version: state.version(),
            table: state.table(register.table).readable_from(state.version()),
            layouts: register.census.columns(),
            record_count: register.census.records(),
            omitted_count: None,
        }
    }

    /// Whether the stored records may differ from it, so that a delivery must be compared with both.
    pub(super) fn is_outdated(&self) -> bool {
        self.omitted_count.is_some() && self.record_count > 0
    }

    fn count_omitted_after(&self, applied: &Applied) -> u64 {
        match self.omitted_count {
            Some(count) => count.saturating_add_signed(applied.counts.baseline_omitted),
            None => applied.counts.omitted,
        }
    }

    pub(super) fn add_delivery(&mut self, applied: &Applied) {
        self.omitted_count = Some(self.count_omitted_after(applied));
    }

    pub(super) fn bind<'r>(&self, identity: &'r Identity) -> BoundBaseline<'r> {
        let identities = self.layouts.iter().map(|(id, columns)| (*id, identity.bind(columns)));
        BoundBaseline {
            version: self.version,
            table: self.table.clone(),
            identities: identities.collect(),
        }
    }
}

/// Decodes the records of a [`Baseline`], whose layouts the census may have dropped since.
pub(super) struct BoundBaseline<'r> {
    pub(super) version: Version,
    pub(super) table: Table,
    identities: BTreeMap<LayoutId, BoundIdentity<'r>>,
}

impl BoundBaseline<'_> {
    /// How many of the records in `value`, a key's value in the baseline, have one of the
    /// ascending `parts`.
    pub(super) fn count_matches(&self, value: &[u8], parts: &[&[u8]]) -> i64 {
        let mut part = Vec::new();
        let mut count = 0;
        for record in records(value) {
            let Some(identity) = self.identities.get(&record.layout) else { continue };
            // Only records that have a part are stored.
            let _ = identity.write_part(&record.body(), &mut part);
            count += i64::from(parts.binary_search(&part.as_slice()).is_ok());
        }
        count
    }
}

/// A Full delivery that has been applied but not accepted.
pub(super) struct FullDelivery<'d> {
    pub(super) limit: DeleteLimit,
    pub(super) register: &'d Captured,
    pub(super) baseline: &'d Baseline,
    /// The deliveries before this one.
    pub(super) earlier_deliveries: &'d [Delivery],
    /// The name of each of its files, with what the reader observed.
    pub(super) files: Vec<(&'d str, ReadingFacts)>,
    pub(super) applied: &'d Applied,
}

impl FullDelivery<'_> {
    /// The finding that rejects it, unless `--allow-deletes` is given.
    pub(super) fn find_violation(&self) -> Option<Finding> {
        if self.applied.counts.omitted == 0 {
            return None;
        }
        self.find_damaged_file()
            .or_else(|| self.find_missing_part())
            .or_else(|| self.find_mass_delete())
    }

    fn find_damaged_file(&self) -> Option<Finding> {
        let omitted_count = self.applied.counts.omitted;
        if let Some((name, _)) = self.files.iter().find(|(_, facts)| facts.has_swallowed_rows) {
            return Some(describe_swallowed_rows(omitted_count).in_file(*name));
        }
        let line_ends = LineEndCounts::from_facts(self.files.iter().map(|(_, facts)| *facts));
        let (name, _) =
            self.files.iter().find(|(_, facts)| facts.has_final_line_end == Some(false))?;
        let is_truncated =
            line_ends.is_truncated_since(self.register.last_delivery.as_ref()?.line_ends?);
        is_truncated.then(|| describe_truncation(omitted_count).in_file(*name))
    }

    /// A delivery that exceeds the limit on every part is reported as a mass delete.
    fn find_missing_part(&self) -> Option<Finding> {
        // Only a combined delivery has parts. For separate files, listing the run's would be quadratic.
        if self.applied.arbitration.part_counts.is_empty() {
            return None;
        }
        let last_run = self.earlier_deliveries.last()?.run;
        let last_parts =
            self.earlier_deliveries.iter().rev().take_while(|delivery| delivery.run == last_run);
        let last_names: BTreeSet<_> = last_parts.map(|delivery| delivery.file.as_str()).collect();
        let mut counts_by_name: BTreeMap<&str, PartCounts> = BTreeMap::new();
        for (delivery, counts) in &self.applied.arbitration.part_counts {
            let name = self.earlier_deliveries.get(*delivery as usize)?.file.as_str();
            if last_names.contains(name) {
                let total = counts_by_name.entry(name).or_default();
                total.stored += counts.stored;
                total.omitted += counts.omitted;
            }
        }
        let is_missing =
            |counts: &PartCounts| self.limit.is_exceeded(counts.omitted, counts.stored);
        if counts_by_name.values().all(is_missing) && self.find_mass_delete().is_some() {
            return None;
        }
        let (name, PartCounts { stored, omitted }) =
            counts_by_name.into_iter().find(|(_, counts)| is_missing(counts))?;
        let message = format!(
            "the delivery leaves out {omitted} of the {stored} records of the last delivery's part `{name}`, \
             more than {} allows, so it was rejected; {REMEDY}",
            self.limit
        );
        let finding = Finding::error(Code::MissingPart, message);
        let is_delivered = self.files.iter().any(|(delivered, _)| *delivered == name);
        Some(if is_delivered { finding.in_file(name) } else { finding })
    }

    fn find_mass_delete(&self) -> Option<Finding> {
        let counts = OmissionCounts {
            omitted: self.applied.counts.omitted,
            stored: self.register.census.records(),
        };
        self.limit
            .check_file_omissions(counts)
            .or_else(|| self.limit.check_run_omissions(self.count_excess_omissions()?))
    }

    /// The omissions since the start of the run, if they exceed the limit and include those of
    /// earlier deliveries.
    pub(super) fn count_excess_omissions(&self) -> Option<OmissionCounts> {
        let omitted = self.baseline.count_omitted_after(self.applied);
        let stored = self.baseline.record_count;
        (self.baseline.is_outdated() && self.limit.is_exceeded(omitted, stored))
            .then_some(OmissionCounts { omitted, stored })
    }
}

/// The finding that rejects a combined Full delivery of `file_count` files before it is read.
pub(super) fn check_file_count(last: Option<&LastDelivery>, file_count: usize) -> Option<Finding> {
    let last_count = last.map(|last| last.files).filter(|last_count| file_count < *last_count)?;
    let message = format!(
        "the last delivery had {last_count} files and this one has {file_count}, so it was rejected; {REMEDY}"
    );
    Some(Finding::error(Code::MissingPart, message))
}
