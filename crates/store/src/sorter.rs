//! Sorting more entries than fit in memory: workers sort runs, and ranges of keys are read back
//! from all runs together.

use std::sync::Arc;

use regather_record::ProcessLimits;

use crate::entry::{key_at, write_entry};
use crate::index::IndexBuilder;
use crate::segment::{Home, Segment};
use crate::segment_writer::{Files, Medium, Output};
use crate::sort::Ranking;
use crate::{Blocks, StoreError, Table, Version};

/// Runs past this many bytes go to a temporary file.
const MEMORY_BUDGET: u64 = 192 << 20;

/// The buffer of runs doubles as it grows, so it gets a small share of the process's limit.
fn compute_memory_budget() -> u64 {
    ProcessLimits::read().memory().map_or(MEMORY_BUDGET, |limit| MEMORY_BUDGET.min(limit / 16))
}

/// The entries that one worker gathers, in any order, to make a run of them.
#[derive(Debug, Default)]
pub struct Unsorted {
    bytes: Vec<u8>,
    /// Where each entry starts, and then where the last ends.
    starts: Vec<usize>,
    ranking: Ranking,
    sorted: Blocks,
}

impl Unsorted {
    /// Adds an entry, whose value `write` appends to the buffer that it is given.
    #[inline(always)]
    pub fn push(&mut self, key: &[u8], write: impl FnOnce(&mut Vec<u8>)) {
        self.starts.push(self.bytes.len());
        self.ranking.push(key);
        write_entry(&mut self.bytes, key, Version(0), write);
    }

    /// Sorts the entries into a run for [`Sorter::add`], keeping the order of equal keys.
    pub fn sort(&mut self) {
        let Unsorted { bytes, starts, ranking, sorted } = self;
        starts.push(bytes.len());
        sorted.clear();
        sorted.are_provisional = true;
        for at in ranking.order(|at| key_at(bytes, starts[at])).iter().map(|at| *at as usize) {
            let entry = &bytes[starts[at]..starts[at + 1]];
            sorted.start_entry(|| key_at(entry, 0)).extend_from_slice(entry);
        }
        sorted.close();
        bytes.clear();
        starts.clear();
    }
}

/// Collects sorted runs. They are provisional: nothing of them outlives the process.
#[derive(Debug)]
pub struct Sorter {
    files: Arc<Files>,
    runs: Table,
    size: u64,
    memory_budget: u64,
    spill: Option<(Medium, Output)>,
}

impl Sorter {
    pub(crate) fn new(files: Arc<Files>) -> Sorter {
        Sorter {
            files,
            runs: Table::default(),
            size: 0,
            memory_budget: compute_memory_budget(),
            spill: None,
        }
    }

    /// Takes the run that was last sorted as the next.
    pub fn add(&mut self, Unsorted { sorted, .. }: &mut Unsorted) -> Result<(), StoreError> {
        if sorted.bytes.is_empty() {
            return Ok(());
        }
        self.size += sorted.bytes.len() as u64;
        let medium = if self.size > self.memory_budget { Medium::Disk } else { Medium::Memory };
        let spill = match &mut self.spill {
            Some((current, spill)) if *current == medium => spill,
            other => &mut other.insert((medium, self.files.spill(medium)?)).1,
        };
        let home = Home::File { offset: spill.append(&sorted.bytes)?, file: spill.file.clone() };
        let mut index = IndexBuilder::default();
        index.add(sorted);
        sorted.clear();
        self.runs.current.push(Arc::new(Segment::new(home, index.finish(), Version(0))));
        Ok(())
    }

    /// The runs as a table, to be read with [`Loaded::sorted`](crate::Loaded::sorted), which gives
    /// equal keys in the order in which they were added.
    pub fn finish(self) -> Table {
        self.runs
    }
}
