//! Takes the files of each input in their order, and keeps the history of that order.

use std::collections::{HashMap, HashSet};

use regather_database::Connection;
use regather_source::order::{DeliveryQueue, FileHistory};

use super::writes::WriteIndex;
use super::{Taken, Transfer};
use crate::error::Result;
use crate::inputs::Item;
use crate::outputs::{Draft, FileLoad, StoredHistory, TableUsage};
use crate::{Mode, Report};

/// The files that arrived in one run in no certain order.
#[derive(Debug, Default)]
pub(super) struct UnorderedGroup {
    /// The loaded ones whose keys have not been read.
    pub(super) unindexed: Vec<usize>,
    /// The loaded ones that cannot be read again.
    pub(super) unreadable: Vec<usize>,
}

/// The order of one input's files. Files are named by their indexes in `queue`.
pub(super) struct InputOrder<'a> {
    pub(super) queue: DeliveryQueue,
    /// The file that is being loaded.
    pub(super) current: usize,
    pub(super) writes: WriteIndex,
    /// For each file that is present, its index in the listing and its item.
    items: HashMap<usize, (usize, &'a Item)>,
    groups: Vec<UnorderedGroup>,
    group_indexes: HashMap<usize, usize>,
    /// The destination that holds the history, if the order matters to any table.
    storage: Option<(usize, StoredHistory)>,
    /// The files whose records may differ from the stored ones.
    unsaved: Vec<usize>,
}

impl<'a> InputOrder<'a> {
    pub(super) fn is_tracked(&self) -> bool {
        self.storage.is_some()
    }

    pub(super) fn find_item(&self, index: usize) -> Option<&'a Item> {
        self.items.get(&index).map(|(_, item)| *item)
    }

    /// The group of the current file.
    pub(super) fn get_group(&mut self) -> Option<&mut UnorderedGroup> {
        self.groups.get_mut(*self.group_indexes.get(&self.current)?)
    }

    pub(super) fn mark_loaded(&mut self, load: &FileLoad) {
        let current = self.current;
        self.queue.mark_captured([(current, load.to_capture_result())]);
        if !self.writes.contains_file(current)
            && let Some(group) = self.get_group()
        {
            group.unindexed.push(current);
        }
    }
}

/// What the inputs of a transfer have left for its files.
pub(super) struct FileOutputs<'a> {
    pub(super) drafts: Vec<Draft<'a>>,
    /// The inputs that were written, each with its sort key among the items.
    pub(super) taken: Vec<(usize, Taken<'a>)>,
    /// Whether the files took other rows than they should hold, and must be written again.
    pub(super) is_spoilt: bool,
}

impl FileOutputs<'_> {
    /// Rows cannot be taken back out of a file.
    pub(super) fn discard_drafts(&mut self) {
        self.is_spoilt |= !self.drafts.is_empty();
        self.drafts.clear();
    }
}

impl<'a> Transfer<'a> {
    /// Loads `items`, input by input.
    pub(super) fn load_items(
        &mut self,
        items: &'a [Item],
        outputs: &mut FileOutputs<'a>,
        report: &mut Report,
    ) -> Result<()> {
        let mut first_index = 0;
        for input_items in items.chunk_by(|left, right| left.inlet == right.inlet) {
            let mut done = HashSet::new();
            while !self.load_files(input_items, first_index, &mut done, outputs, report)? {}
            for (index, item) in input_items.iter().enumerate() {
                if !done.contains(&index) {
                    self.begin_transactions(item.inlet)?;
                    self.load_item(item, first_index + index, None, outputs, report)?;
                }
            }
            first_index += input_items.len();
        }
        // A file's rows are in the order of the listing, whenever the inputs arrived.
        if !outputs.taken.is_sorted_by_key(|(index, _)| *index) {
            outputs.taken.sort_by_key(|(index, _)| *index);
            outputs.discard_drafts();
        }
        Ok(())
    }

    /// Loads the files among the `items` of one input, if their order matters, and adds their
    /// indexes to `done`. Returns `false` if another transfer has changed the order meanwhile.
    fn load_files(
        &mut self,
        items: &'a [Item],
        first_index: usize,
        done: &mut HashSet<usize>,
        outputs: &mut FileOutputs<'a>,
        report: &mut Report,
    ) -> Result<bool> {
        let Some(mut order) = self.read_order(items)? else { return Ok(true) };
        let inlet = items[0].inlet;
        let has_file_order = self.plan.inlets[inlet].feed.has_file_order();
        for index in order.queue.indexes() {
            let Some(&(item_index, item)) = order.items.get(&index) else { continue };
            if done.contains(&item_index) {
                continue;
            }
            if !self.begin_ordered_transactions(inlet, &order)? {
                return Ok(false);
            }
            order.current = index;
            order.unsaved.push(index);
            let sort_key = first_index + if has_file_order { done.len() } else { item_index };
            self.load_item(item, sort_key, Some(&mut order), outputs, report)?;
            done.insert(item_index);
        }
        if order.is_tracked()
            && !order.unsaved.is_empty()
            && self.begin_ordered_transactions(inlet, &order)?
        {
            self.save_order(inlet, &mut order)?;
            self.for_each_database(Connection::commit)?;
        }
        Ok(true)
    }

    /// Returns `false`, with no transaction open, if `order` is out of date.
    fn begin_ordered_transactions(&mut self, inlet: usize, order: &InputOrder<'_>) -> Result<bool> {
        self.begin_transactions(inlet)?;
        let Some((index, stored)) = &order.storage else { return Ok(true) };
        let destination = &mut self.destinations[*index];
        let ledger = destination.get_ledger(inlet, self.job);
        let has_changed =
            destination.with(|connection| ledger.has_history_changed(connection, stored))?;
        if has_changed {
            self.for_each_database(Connection::rollback)?;
        }
        Ok(!has_changed)
    }

    /// Writes the changes to `order`, in a transaction that is about to commit.
    pub(super) fn save_order(&mut self, inlet: usize, order: &mut InputOrder<'_>) -> Result<()> {
        let unsaved = std::mem::take(&mut order.unsaved);
        let Some((index, stored)) = &mut order.storage else { return Ok(()) };
        let destination = &mut self.destinations[*index];
        let ledger = destination.get_ledger(inlet, self.job);
        destination
            .with(|connection| ledger.write_history(connection, stored, &order.queue, &unsaved))
    }

    /// The last destination in which a file can replace the values of another. It commits after
    /// the others, so its history never says that a file is loaded while one of them lacks it.
    fn find_order_destination(&self) -> Option<usize> {
        self.destinations.iter().rposition(|destination| {
            destination.tables.iter().any(|written| match self.mapper.fixed() {
                _ if self.plan.has_sync() => true,
                Some(mapping) => TableUsage::new(mapping, 0, written).overwrites(),
                None => written.mode != Mode::Insert && !written.relation.table().key.is_empty(),
            })
        })
    }

    /// `None` if the `items` of one input are no files, or can be taken as they are listed.
    fn read_order(&mut self, items: &'a [Item]) -> Result<Option<InputOrder<'a>>> {
        let inlet = items[0].inlet;
        let feed = &self.plan.inlets[inlet].feed;
        let files = Vec::from_iter(items.iter().filter_map(|item| item.original.clone()));
        let destination_index = self.find_order_destination();
        if files.is_empty() || destination_index.is_none() && !feed.has_file_order() {
            return Ok(None);
        }
        let mut history = FileHistory::default();
        let mut storage = None;
        if let Some(index) = destination_index {
            let destination = &mut self.destinations[index];
            let ledger = destination.get_ledger(inlet, self.job);
            let stored;
            (history, stored) = destination.with(|connection| ledger.read_history(connection))?;
            storage = Some((index, stored));
        }
        let disposes = items.iter().any(|item| self.is_disposable(item));
        let queue = feed.queue_shared_files(history, &files, disposes, &self.job.now);

        let by_key: HashMap<&str, (usize, &Item)> = (items.iter().enumerate())
            .filter(|(_, item)| item.original.is_some())
            .map(|(index, item)| (item.key.as_str(), (index, item)))
            .collect();
        let find_item = |index: usize| {
            queue.get_file(index)?;
            let record = queue.get_record(index);
            Some((index, *by_key.get(&*Item::create_key(record.name(), record.occurrence()))?))
        };
        let mut groups = Vec::new();
        let mut group_indexes = HashMap::new();
        for mut members in queue.find_unordered_groups() {
            group_indexes.extend(members.iter().map(|member| (*member, groups.len())));
            members.retain(|member| queue.get_record(*member).captured().is_some());
            groups.push(UnorderedGroup { unindexed: members, unreadable: Vec::new() });
        }
        Ok(Some(InputOrder {
            items: queue.indexes().filter_map(find_item).collect(),
            unsaved: queue.indexes().collect(),
            current: 0,
            writes: WriteIndex::default(),
            groups,
            group_indexes,
            storage,
            queue,
        }))
    }
}
