//! Digests of the keys and values that rows write, and the keys that one input repeats.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use regather_database::{Action, Assignment, Converter, Step};
use regather_record::table::Table;
use regather_record::text::excerpt;
use regather_record::{Cell, Code, Finding, Row};
use twox_hash::XxHash3_64;

use super::work::Work;

/// Computes digests with one reused buffer.
#[derive(Debug, Default)]
pub(crate) struct KeyHasher {
    buffer: String,
}

impl KeyHasher {
    /// A digest of converted values, which is shared by the keys that their columns compare as equal.
    #[inline]
    pub(crate) fn compute_key_digest<'a>(
        &mut self,
        parts: impl IntoIterator<Item = (&'a Converter, &'a str)>,
    ) -> u64 {
        parts.into_iter().fold(0, |digest, (converter, value)| {
            self.add_part(digest, |identity| converter.append_identity(value, identity))
        })
    }

    /// The same digest, of the values of the primary key of `table` as the database returns them.
    pub(crate) fn compute_stored_key_digest<'a>(
        &mut self,
        table: &Table,
        parts: impl IntoIterator<Item = &'a str>,
    ) -> u64 {
        table.key.iter().zip(parts).fold(0, |digest, (&column, value)| {
            self.add_part(digest, |identity| table.columns[column].append_identity(value, identity))
        })
    }

    #[inline]
    fn add_part(&mut self, digest: u64, append_identity: impl FnOnce(&mut String)) -> u64 {
        self.buffer.clear();
        append_identity(&mut self.buffer);
        XxHash3_64::oneshot_with_seed(digest, self.buffer.as_bytes())
    }

    #[inline]
    fn compute_values_digest(&mut self, row: &Row<'_>, cells: &[usize]) -> u64 {
        self.buffer.clear();
        for &cell in cells {
            if let Cell::Text(value) = row.cell(cell) {
                self.buffer.push_str(value);
            }
            self.buffer.push('\0');
        }
        XxHash3_64::oneshot(self.buffer.as_bytes())
    }
}

/// The cells that hold the converted values of some columns, and how those columns compare.
#[derive(Clone)]
pub(crate) struct KeyCells(pub(super) Vec<(Converter, usize)>);

impl KeyCells {
    /// The cells that `step` writes to `columns`. `None` if it does not write them all.
    pub(super) fn from_columns(step: &Step, columns: &[usize]) -> Option<KeyCells> {
        let get_part = |&column: &usize| {
            let cell = find_assignment(step, column)?.cell;
            Some((step.relation.get_converter(column), cell))
        };
        let parts: Vec<_> = columns.iter().map(get_part).collect::<Option<_>>()?;
        (!parts.is_empty()).then_some(KeyCells(parts))
    }

    /// `None` if a part is null.
    #[inline]
    pub(super) fn compute_digest(&self, row: &Row<'_>, hasher: &mut KeyHasher) -> Option<u64> {
        let mut is_complete = true;
        let parts = self.0.iter().map(|(converter, cell)| match row.cell(*cell) {
            Cell::Text(value) => (converter, value),
            _ => {
                is_complete = false;
                (converter, "")
            }
        });
        let digest = hasher.compute_key_digest(parts);
        is_complete.then_some(digest)
    }
}

pub(super) fn find_assignment(step: &Step, column: usize) -> Option<&Assignment> {
    step.key.iter().chain(&step.values).find(|assignment| assignment.column == column)
}

/// An output table in which a row replaces the values of an earlier row with its key.
pub(crate) struct KeyedOutput {
    /// Its index among the connector's outputs.
    pub(crate) outlet: usize,
    key: KeyCells,
    /// The cells of the key before conversion, for messages.
    key_sources: Vec<usize>,
    /// The cells that replace stored values. Sums and sequence numbers are meant to differ.
    value_cells: Vec<usize>,
}

impl KeyedOutput {
    /// `None` if `step` never replaces a value. `sequence` is the cell of `sequence_field`.
    pub(super) fn new(outlet: usize, step: &Step, sequence: Option<usize>) -> Option<KeyedOutput> {
        let replaces = |value: &&Assignment| !value.adds && Some(value.source) != sequence;
        let value_cells =
            Vec::from_iter(step.values.iter().filter(replaces).map(|value| value.cell));
        if step.action == Action::Insert || value_cells.is_empty() {
            return None;
        }
        let key = KeyCells::from_columns(step, &step.relation.table().key)?;
        let key_sources = step.key.iter().map(|key| key.source).collect();
        Some(KeyedOutput { outlet, key, key_sources, value_cells })
    }

    /// For each of `outputs`, the digests of the rows of `work` that it took.
    pub(super) fn compute_all_digests(outputs: &[KeyedOutput], work: &Work) -> Vec<Vec<RowDigest>> {
        outputs.iter().map(|output| output.compute_digests(work)).collect()
    }

    fn compute_digests(&self, work: &Work) -> Vec<RowDigest> {
        let mut hasher = KeyHasher::default();
        let mut digests = Vec::with_capacity(work.made.len());
        for (index, row) in work.made.iter().enumerate() {
            if work.routes[index] >> self.outlet & 1 == 1
                && let Some(key) = self.key.compute_digest(&row, &mut hasher)
            {
                let values = hasher.compute_values_digest(&row, &self.value_cells) as u32;
                digests.push(RowDigest { key, values, row_index: index as u32 });
            }
        }
        digests
    }
}

/// The digests of one row of a batch.
#[derive(Clone, Copy, Debug)]
pub(super) struct RowDigest {
    key: u64,
    values: u32,
    row_index: u32,
}

/// The last row of an input that has some key.
#[derive(Clone, Copy, Debug)]
struct KeyEntry {
    /// The digest of the key.
    key: u64,
    /// The digest of the values that the row wrote.
    values: u32,
    line: u32,
}

/// The keys that one input has written to one table.
#[derive(Debug, Default)]
pub(crate) struct KeyIndex(HashTable<KeyEntry>);

impl KeyIndex {
    /// Adds the rows of a batch, and reports each that overwrites different values of an earlier one.
    pub(super) fn add_rows(
        &mut self,
        output: &KeyedOutput,
        digests: &[RowDigest],
        work: &mut Work,
    ) {
        for &RowDigest { key, values, row_index } in digests {
            let row = work.made.row(row_index as usize);
            let new = KeyEntry { key, values, line: u32::try_from(row.line).unwrap_or(u32::MAX) };
            let old = match self.0.entry(key, |entry| entry.key == key, |entry| entry.key) {
                Entry::Occupied(entry) => std::mem::replace(entry.into_mut(), new),
                Entry::Vacant(entry) => {
                    entry.insert(new);
                    continue;
                }
            };
            if old.values != values {
                let parts = output.key_sources.iter().map(|&cell| row.cell(cell).joined());
                let id = Vec::from_iter(parts).join(", ");
                let message = format!(
                    "the key `{}` is also on line {} with other values, which this row replaces",
                    excerpt(&id),
                    old.line
                );
                let finding = Finding::warning(Code::DuplicateRecord, message).at_row(&row);
                work.made.findings.push(finding.about(id));
            }
        }
    }
}
