//! Hashes of the keys and cells that files write, by which two files are found to conflict.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use regather_database::ConversionOptions;
use regather_record::{Batch, Cell, Row};
use regather_source::Mark;
use twox_hash::XxHash3_64;

use super::Transfer;
use super::writing::PassRequest;
use crate::error::Result;
use crate::inputs::Item;
use crate::outputs::{FilledColumn, TableUsage};
use crate::pass::{RowSelection, Tally};

/// The most keys that are stored for a file that is deleted or moved.
const MAX_STORED_KEYS: usize = 10_000;
const STORED_KEY_DIGITS: usize = 12;

/// The index of a column in its table, and the hash of the value that is written to it.
pub(super) type CellHash = (usize, u64);

/// What one row writes to one table.
pub(super) struct RowWrite<'a> {
    /// The hash of the table's name and the row's key.
    pub(super) key: u64,
    pub(super) outlet: usize,
    pub(super) record: u64,
    pub(super) line: u64,
    pub(super) cells: &'a [CellHash],
}

/// A summary of the cells of a [`RowWrite`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RowDigest {
    /// Equal for rows that write the same columns.
    pub(super) columns: u32,
    values: u32,
}

impl RowWrite<'_> {
    fn compute_digest(&self) -> RowDigest {
        let mut columns = 0;
        let mut values = 0;
        for (column, hash) in self.cells {
            columns = XxHash3_64::oneshot_with_seed(columns, &column.to_le_bytes());
            values = XxHash3_64::oneshot_with_seed(values, &hash.to_le_bytes());
        }
        RowDigest { columns: columns as u32, values: values as u32 }
    }
}

/// Hashes the rows of the tables in which they replace stored values.
pub(super) struct WriteHasher {
    usages: Vec<TableUsage>,
    options: ConversionOptions,
    buffer: String,
    cells: Vec<CellHash>,
}

impl WriteHasher {
    pub(super) fn new(mut usages: Vec<TableUsage>, item: &Item) -> WriteHasher {
        usages.retain(TableUsage::overwrites);
        WriteHasher {
            usages,
            options: item.options.clone(),
            buffer: String::new(),
            cells: Vec::new(),
        }
    }

    /// `routes` has the outputs that take each row of `rows`, as bits.
    pub(super) fn hash_batch(
        &mut self,
        rows: &Batch,
        routes: &[u64],
        mut consume: impl FnMut(RowWrite<'_>),
    ) {
        let WriteHasher { usages, options, buffer, cells } = self;
        for usage in usages.iter() {
            let table_seed = XxHash3_64::oneshot(usage.get_table_name().as_bytes());
            for (row, _) in rows.iter().zip(routes).filter(|(_, route)| usage.is_among(**route)) {
                let mut hash_cell = |seed: u64, filled: &FilledColumn| {
                    buffer.clear();
                    let cell = filled.output.cell;
                    if let Cell::Text(value) = row.cell(cell) {
                        let column = &usage.relation.table().columns[filled.column];
                        column.append_input_identity(value, row.kind(cell), options, buffer);
                    }
                    XxHash3_64::oneshot_with_seed(seed, buffer.as_bytes())
                };
                let key = usage.key.iter().fold(table_seed, &mut hash_cell);
                cells.clear();
                for filled in &usage.overwritten {
                    if filled.output.only_with.is_none_or(|cell| row.cell(cell) != Cell::Absent) {
                        cells.push((filled.column, hash_cell(0, filled)));
                    }
                }
                let Row { record, line, .. } = row;
                consume(RowWrite { key, outlet: usage.outlet, record, line, cells });
            }
        }
    }
}

/// All that one file writes under one key.
#[derive(Debug, Default)]
pub(super) struct KeyWrites {
    pub(super) outlet: usize,
    pub(super) records: Vec<u64>,
    /// The line of the last of those rows.
    pub(super) line: u64,
    /// The last value of each column.
    pub(super) cells: Vec<CellHash>,
}

impl KeyWrites {
    pub(super) fn conflicts_with(&self, other: &KeyWrites) -> bool {
        self.cells
            .iter()
            .any(|(column, hash)| other.find_hash(*column).is_some_and(|other| other != *hash))
    }

    pub(super) fn find_hash(&self, column: usize) -> Option<u64> {
        self.cells.iter().find(|(own, _)| *own == column).map(|(_, hash)| *hash)
    }
}

/// The rows of a file that are to be hashed.
#[derive(Clone, Copy)]
pub(super) struct WriteSource<'a> {
    pub(super) item: &'a Item,
    pub(super) mark: Option<&'a Mark>,
    pub(super) selection: &'a RowSelection,
}

/// For each key, the files that write it.
#[derive(Debug, Default)]
pub(super) struct WriteIndex {
    /// The index in `entries` of each key's newest entry.
    newest: HashMap<u64, u32>,
    entries: Vec<IndexEntry>,
    files: HashSet<usize>,
}

#[derive(Clone, Copy, Debug)]
struct IndexEntry {
    file: u32,
    digest: RowDigest,
    previous: Option<u32>,
}

impl WriteIndex {
    pub(super) fn contains_file(&self, file: usize) -> bool {
        self.files.contains(&file)
    }

    /// `rows` has the key and the digest of each row of `file`.
    pub(super) fn add_file(&mut self, file: usize, rows: &[(u64, RowDigest)]) {
        if self.files.insert(file) {
            for &(key, digest) in rows {
                let previous = self.newest.insert(key, self.entries.len() as u32);
                self.entries.push(IndexEntry { file: file as u32, digest, previous });
            }
        }
    }

    /// Each file that writes `key`, with the digest of its row, starting at the last one added.
    pub(super) fn find_writers(&self, key: u64) -> impl Iterator<Item = (usize, RowDigest)> {
        let get_entry = |index: u32| self.entries[index as usize];
        let newest = self.newest.get(&key).copied().map(get_entry);
        std::iter::successors(newest, move |entry| entry.previous.map(get_entry))
            .map(|entry| (entry.file as usize, entry.digest))
    }
}

/// Collects the keys of a small file, which show what it wrote when it is gone.
pub(super) struct KeyCollector {
    hasher: WriteHasher,
    keys: Vec<u64>,
}

impl KeyCollector {
    pub(super) fn new(usages: Vec<TableUsage>, item: &Item) -> KeyCollector {
        KeyCollector { hasher: WriteHasher::new(usages, item), keys: Vec::new() }
    }

    pub(super) fn add_batch(&mut self, rows: &Batch, routes: &[u64]) {
        if self.keys.len() <= MAX_STORED_KEYS {
            self.hasher.hash_batch(rows, routes, |write| self.keys.push(write.key));
        }
    }

    /// The keys as they are stored, unless there are too many.
    pub(super) fn encode_keys(&self) -> Option<String> {
        let is_small = self.keys.len() <= MAX_STORED_KEYS;
        is_small.then(|| self.keys.iter().copied().map(encode_key).collect())
    }

    /// Whether any of `rows`, each a key and a digest, may have one of the `stored` keys.
    pub(super) fn has_common_key(stored: &str, rows: &[(u64, RowDigest)]) -> bool {
        let stored: HashSet<_> = stored.as_bytes().chunks(STORED_KEY_DIGITS).collect();
        rows.iter().any(|(key, _)| stored.contains(encode_key(*key).as_bytes()))
    }
}

fn encode_key(key: u64) -> String {
    format!("{:0STORED_KEY_DIGITS$x}", key >> (64 - 4 * STORED_KEY_DIGITS))
}

impl Transfer<'_> {
    /// Runs the rules on the rows of `source` and writes nothing.
    pub(super) fn scan_writes(
        &mut self,
        source: WriteSource<'_>,
        mut consume: impl FnMut(RowWrite<'_>) + Send,
    ) -> Result<()> {
        let WriteSource { item, mark, selection } = source;
        let mapping = self.find_mapping(item)?;
        let mut hasher = WriteHasher::new(self.list_usages(item, &mapping), item);
        let request =
            PassRequest { mark, is_repeated: true, ..PassRequest::new(item, &mapping, selection) };
        let mut observe =
            |rows: &Batch, routes: &[u64]| hasher.hash_batch(rows, routes, &mut consume);
        self.run_pass(request, &mut Tally::default(), &mut observe).map(drop)
    }

    /// The key and the digest of each row of `source`.
    pub(super) fn read_row_digests(
        &mut self,
        source: WriteSource<'_>,
    ) -> Result<Vec<(u64, RowDigest)>> {
        let mut rows = Vec::new();
        self.scan_writes(source, |write| rows.push((write.key, write.compute_digest())))?;
        Ok(rows)
    }

    /// What `source` writes under each of `keys`.
    pub(super) fn read_key_writes(
        &mut self,
        source: WriteSource<'_>,
        keys: &HashSet<u64>,
    ) -> Result<HashMap<u64, KeyWrites>> {
        let mut writes: HashMap<u64, KeyWrites> = HashMap::new();
        self.scan_writes(source, |RowWrite { key, outlet, record, line, cells }| {
            if keys.contains(&key) {
                let known = writes.entry(key).or_default();
                known.outlet = outlet;
                known.line = line;
                known.records.push(record);
                known.cells.retain(|(column, _)| cells.iter().all(|(other, _)| other != column));
                known.cells.extend(cells);
            }
        })?;
        Ok(writes)
    }

    /// The sorted hashes of the values that files can overwrite in the tables of `usages`, one for
    /// each stored row.
    pub(super) fn hash_stored_rows(&mut self, usages: &[&TableUsage]) -> Result<Vec<u64>> {
        let mut hashes = Vec::new();
        for usage in usages {
            let filled_columns = usage.key.iter().chain(&usage.overwritten);
            let columns = Vec::from_iter(filled_columns.map(|filled| filled.column));
            let hash_cell = |seed: u64, cell: Cell<'_>| match cell {
                Cell::Absent => !seed,
                cell => XxHash3_64::oneshot_with_seed(seed, cell.joined().as_bytes()),
            };
            let hash_row = |row: Row<'_>| row.cells().fold(usage.outlet as u64, hash_cell);
            self.destinations[usage.destination].with(|connection| {
                connection.scan(&usage.relation, &columns, |batch| {
                    hashes.extend(batch.iter().map(hash_row));
                    ControlFlow::Continue(())
                })
            })?;
        }
        hashes.sort_unstable();
        Ok(hashes)
    }
}
