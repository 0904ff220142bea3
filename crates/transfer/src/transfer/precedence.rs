//! Keeps a file from replacing values that a later file wrote, or one whose order is unknown.

use std::collections::{BTreeMap, HashMap, HashSet};

use regather_record::{Code, Finding};
use regather_source::SourceError;
use regather_source::order::{Ambiguity, Obstacle, Precedence};

use super::Transfer;
use super::sequence::InputOrder;
use super::writes::{KeyCollector, KeyWrites, RowDigest, WriteSource};
use super::writing::PassRequest;
use crate::TransferError;
use crate::error::Result;
use crate::inputs::Item;
use crate::outputs::TableUsage;
use crate::pass::{RowSelection, Tally};
use crate::row_set::RowSet;

/// How many keys of two files are compared cell by cell at a time.
const KEYS_PER_COMPARISON: usize = 1 << 16;

/// What must follow the load of a file, in its transaction.
#[derive(Default)]
pub(super) struct Restoration<'a> {
    /// The later files in order, each with the rows that each output takes again.
    reapplied: Vec<(&'a Item, Vec<(usize, RowSet)>)>,
    /// Reports each row of the file that they overrule.
    findings: Vec<Finding>,
    /// Set if the file may only add rows, since it cannot be compared with some other.
    pub(super) obstacle: Option<Obstacle>,
}

/// The keys that a file shares with each other file that may take precedence.
#[derive(Default)]
struct SharedKeys {
    later: BTreeMap<usize, HashSet<u64>>,
    /// Only keys whose rows differ.
    ambiguous: BTreeMap<usize, Vec<u64>>,
}

/// The error that rejects the current file, or the warning that skips it.
pub(super) fn describe_obstacle(order: &InputOrder<'_>, obstacle: Obstacle) -> Finding {
    match obstacle {
        Obstacle::Superseded(later) => {
            describe_reversion(order.queue.get_record(later).name(), "is gone")
        }
        obstacle => order.queue.describe_obstacle(order.current, obstacle),
    }
}

fn describe_reversion(later: &str, cause: &str) -> Finding {
    let message = format!(
        "the file is earlier than `{later}` and could revert its values, and `{later}` {cause}, so \
         the file was rejected; deliver its changes under a later name, or set `file_order`"
    );
    Finding::error(Code::OutOfOrder, message)
}

fn reject_file(finding: Finding) -> TransferError {
    SourceError::from(finding).into()
}

impl<'a> Transfer<'a> {
    /// Compares `source`, the current file of `order`, with the files that may take precedence
    /// over it in the tables of `usages`. With `is_newest`, later files do not. It is an error of
    /// the file if it conflicts with one that cannot be applied after it.
    pub(super) fn plan_restoration(
        &mut self,
        order: &mut InputOrder<'a>,
        source: WriteSource<'_>,
        usages: &[&TableUsage],
        is_newest: bool,
    ) -> Result<Restoration<'a>> {
        let current = order.current;
        let is_late = order.queue.is_late(current);
        if !is_late && order.get_group().is_none() {
            return Ok(Restoration::default());
        }
        let is_contender = |order: &InputOrder<'_>, other: usize| {
            find_precedence(order, other, is_newest) > Some(Precedence::Earlier)
        };
        let mut unreadable = self.index_group(order)?;
        if is_late {
            for other in order.queue.indexes() {
                if is_contender(order, other) && !self.index_file(order, other)? {
                    unreadable.push(other);
                }
            }
        }
        unreadable.retain(|other| is_contender(order, *other));

        let rows = self.read_row_digests(source)?;
        let shared = find_shared_keys(order, &rows, is_newest);
        if source.selection.withheld.is_empty() {
            order.writes.add_file(current, &rows);
        }
        for (&other, keys) in &shared.ambiguous {
            if self.has_conflict(order, source, other, keys)?
                && let Some(obstacle) = order.queue.get_conflict_obstacle(current, other)
            {
                return Err(reject_file(describe_obstacle(order, obstacle)));
            }
        }
        let mut restoration = self.find_overruling_rows(order, source, usages, &shared.later)?;
        for other in unreadable.into_iter().rev() {
            if self.may_share_key(order, source.item.inlet, other, &rows)? {
                restoration.obstacle = order.queue.get_conflict_obstacle(current, other);
                break;
            }
        }
        Ok(restoration)
    }

    /// Indexes the loaded files of the current file's group. Returns those that cannot be read.
    fn index_group(&mut self, order: &mut InputOrder<'a>) -> Result<Vec<usize>> {
        let unindexed =
            order.get_group().map_or_default(|group| std::mem::take(&mut group.unindexed));
        let mut unreadable = Vec::new();
        for other in unindexed {
            if other != order.current && !self.index_file(order, other)? {
                unreadable.push(other);
            }
        }
        Ok(order.get_group().map_or_default(|group| {
            group.unreadable.append(&mut unreadable);
            group.unreadable.clone()
        }))
    }

    /// Adds the keys of the file at `index` to those of `order`. Returns whether they are known.
    fn index_file(&mut self, order: &mut InputOrder<'a>, index: usize) -> Result<bool> {
        if order.writes.contains_file(index) {
            return Ok(true);
        }
        // A newer version of the file has its own position.
        let Some(item) = order.find_item(index) else {
            return Ok(order.queue.is_name_listed(index));
        };
        let selection = self.select_loaded_rows(order, index, item)?;
        match self.read_row_digests(WriteSource { item, mark: None, selection: &selection }) {
            Ok(rows) => order.writes.add_file(index, &rows),
            Err(TransferError::Source(SourceError::File(_))) => return Ok(false),
            Err(error) => return Err(error),
        }
        Ok(true)
    }

    /// Withholds the rows that were rejected when the file at `index` was loaded.
    fn select_loaded_rows(
        &mut self,
        order: &InputOrder<'_>,
        index: usize,
        item: &Item,
    ) -> Result<RowSelection> {
        let mut selection = RowSelection::default();
        if order.queue.is_content_captured(index)
            && !order.queue.get_record(index).is_complete()
            && let Some(load) =
                self.find_recorded_load(item.inlet, order.queue.get_record(index))?
        {
            let rejected = RowSet::from_iter(load.rejected);
            selection.withheld =
                self.plan.tables().map(|(outlet, ..)| (outlet, rejected.clone())).collect();
        }
        Ok(selection)
    }

    /// Whether the file at `index`, which is gone, may have written the key of any of `rows`.
    fn may_share_key(
        &mut self,
        order: &InputOrder<'_>,
        inlet: usize,
        index: usize,
        rows: &[(u64, RowDigest)],
    ) -> Result<bool> {
        let load = self.find_recorded_load(inlet, order.queue.get_record(index))?;
        let keys =
            load.filter(|load| load.settings == self.settings[inlet]).and_then(|load| load.keys);
        Ok(keys.is_none_or(|keys| KeyCollector::has_common_key(&keys, rows)))
    }

    fn read_other_writes(
        &mut self,
        order: &InputOrder<'_>,
        index: usize,
        keys: &HashSet<u64>,
    ) -> Result<HashMap<u64, KeyWrites>> {
        let Some(item) = order.find_item(index) else { return Ok(HashMap::new()) };
        let selection = self.select_loaded_rows(order, index, item)?;
        self.read_key_writes(WriteSource { item, mark: None, selection: &selection }, keys)
    }

    /// Whether `source` and the file at `other` give a column of one of `keys` different values.
    fn has_conflict(
        &mut self,
        order: &InputOrder<'_>,
        source: WriteSource<'_>,
        other: usize,
        keys: &[u64],
    ) -> Result<bool> {
        // Each comparison reads both files, so their number is limited.
        for keys in keys.chunks(KEYS_PER_COMPARISON.max(keys.len().div_ceil(16))) {
            let keys = HashSet::from_iter(keys.iter().copied());
            let own_writes = self.read_key_writes(source, &keys)?;
            let other_writes = self.read_other_writes(order, other, &keys)?;
            let conflicts = |(key, own): (&u64, &KeyWrites)| {
                other_writes.get(key).is_some_and(|other| own.conflicts_with(other))
            };
            if own_writes.iter().any(conflicts) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Goes back from the latest of the files in `later`, until each cell of `source` has been
    /// compared with the last file that sets it.
    fn find_overruling_rows(
        &mut self,
        order: &InputOrder<'a>,
        source: WriteSource<'_>,
        usages: &[&TableUsage],
        later: &BTreeMap<usize, HashSet<u64>>,
    ) -> Result<Restoration<'a>> {
        let mut restoration = Restoration::default();
        if later.is_empty() {
            return Ok(restoration);
        }
        let mut remaining =
            self.read_key_writes(source, &later.values().flatten().copied().collect())?;
        remaining.retain(|_, own| usages.iter().any(|usage| usage.outlet == own.outlet));
        let mut files = Vec::from_iter(later.keys().copied());
        order.queue.sort_parts(&mut files);
        let mut overruled = HashSet::new();
        let mut later_writes = Vec::new();
        for other in files.into_iter().rev() {
            let keys: HashSet<u64> =
                later[&other].iter().copied().filter(|key| remaining.contains_key(key)).collect();
            let Some(item) = order.find_item(other).filter(|_| !keys.is_empty()) else { continue };
            let name = item.file.name();
            let writes = self.read_other_writes(order, other, &keys)?;
            for (key, written) in &writes {
                let Some(own) = remaining.get_mut(key) else { continue };
                if own.conflicts_with(written) && overruled.insert(*key) {
                    if usages
                        .iter()
                        .any(|usage| usage.outlet == own.outlet && usage.cumulative.is_some())
                    {
                        return Err(reject_file(describe_reversion(name, "cannot be added twice")));
                    }
                    let message = format!(
                        "the later file `{name}` has other values for this row's key, and those stay"
                    );
                    restoration
                        .findings
                        .push(Finding::warning(Code::OutOfOrder, message).at_line(own.line));
                }
                own.cells.retain(|(column, _)| written.find_hash(*column).is_none());
                if own.cells.is_empty() {
                    remaining.remove(key);
                }
            }
            later_writes.push((item, writes));
        }
        for (item, mut writes) in later_writes.into_iter().rev() {
            writes.retain(|key, _| overruled.contains(key));
            let select_rows = |usage: &&TableUsage| {
                let written = writes.values().filter(|written| written.outlet == usage.outlet);
                (usage.outlet, written.flat_map(|written| &written.records).copied().collect())
            };
            if !writes.is_empty() {
                restoration.reapplied.push((item, usages.iter().map(select_rows).collect()));
            }
        }
        restoration
            .findings
            .sort_by(|left, right| (left.line, &left.message).cmp(&(right.line, &right.message)));
        restoration.findings.dedup();
        Ok(restoration)
    }

    /// Applies the rows of later files again, and reports the rows of `item` that they overrule.
    pub(super) fn restore_later_rows(
        &mut self,
        item: &Item,
        restoration: &Restoration<'_>,
        tally: &mut Tally<'_>,
    ) -> Result<()> {
        for (later, rows) in &restoration.reapplied {
            let mapping = self.find_mapping(later)?;
            let selection = RowSelection::only(rows, self.plan.outlets.len());
            let outlets = rows
                .iter()
                .filter(|(_, rows)| !rows.is_empty())
                .map(|(outlet, _)| 1 << outlet)
                .sum();
            let request = PassRequest {
                outlets,
                is_repeated: true,
                ..PassRequest::new(later, &mapping, &selection)
            };
            let mut later_tally = Tally::default();
            self.run_pass(request, &mut later_tally, &mut |_, _| ())?;
            if later_tally.rows.rejected > 0 {
                return Err(reject_file(describe_reversion(
                    later.file.name(),
                    "now has rejected rows",
                )));
            }
        }
        for finding in &restoration.findings {
            tally.note(&self.locate_finding(item, finding.clone()))?;
        }
        Ok(())
    }
}

/// The precedence of the file at `other` over the current file, if it has been loaded. With
/// `is_newest`, a later file has none.
fn find_precedence(order: &InputOrder<'_>, other: usize, is_newest: bool) -> Option<Precedence> {
    order.queue.get_record(other).captured()?;
    // A copy changed no row, and would otherwise overrule each correction of its original.
    if order.queue.is_copy_of_listed_file(other) {
        return None;
    }
    let precedence = order.queue.get_precedence(order.current, other);
    (precedence != Precedence::Later || !is_newest).then_some(precedence)
}

/// `rows` has the key and the digest of each row of the current file of `order`.
fn find_shared_keys(
    order: &InputOrder<'_>,
    rows: &[(u64, RowDigest)],
    is_newest: bool,
) -> SharedKeys {
    let is_late = order.queue.is_late(order.current);
    let mut shared = SharedKeys::default();
    let mut precedences = HashMap::new();
    for &(key, digest) in rows {
        // Whether an earlier file has replaced all that the remaining files of its run wrote.
        let mut is_replaced = false;
        for (other, other_digest) in order.writes.find_writers(key) {
            match precedences
                .entry(other)
                .or_insert_with(|| find_precedence(order, other, is_newest))
            {
                Some(Precedence::Earlier) => is_replaced |= other_digest.columns == digest.columns,
                Some(Precedence::Later) => {
                    shared.later.entry(other).or_default().insert(key);
                }
                Some(Precedence::Ambiguous(Ambiguity::SameRun)) if is_replaced => {}
                Some(Precedence::Ambiguous(_)) if digest != other_digest => {
                    shared.ambiguous.entry(other).or_default().push(key);
                }
                _ => {}
            }
            if is_replaced && !is_late {
                break;
            }
        }
    }
    shared
}
