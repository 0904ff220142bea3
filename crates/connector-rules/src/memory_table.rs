//! A validating table in memory, with the indexes that rules search.

use std::fmt::Write;

use hashbrown::HashMap;
use regather_record::pattern::{Moment, as_number};
use regather_record::table::{ColumnType, ConversionOptions, Table};
use regather_record::{Cell, CellKind, Row};
use smallvec::SmallVec;

use crate::Effect;

/// A value with its kind; `None` for null.
pub(crate) type TypedText<'a> = (Option<&'a str>, CellKind);

/// The rows that have each value of some columns.
#[derive(Clone, Debug)]
struct Index {
    columns: Vec<usize>,
    rows: HashMap<Box<str>, SmallVec<u32, 4>>,
}

/// A table in memory. It may hold only the columns that are needed; the others are null.
#[derive(Clone, Debug)]
pub struct MemoryTable {
    shape: Table,
    /// The columns that are held, in the order of each row's cells.
    held: Vec<usize>,
    /// For each column, its place among those held.
    places: Vec<Option<usize>>,
    cells: Vec<Option<Box<str>>>,
    /// One for each of `cells`.
    kinds: Vec<CellKind>,
    indexes: Vec<Index>,
    key: String,
}

impl MemoryTable {
    /// An empty table that holds no columns yet.
    pub(crate) fn new(shape: Table) -> MemoryTable {
        let places = vec![None; shape.columns.len()];
        let (held, cells, kinds, indexes, key) = Default::default();
        MemoryTable { shape, held, places, cells, kinds, indexes, key }
    }

    /// Its columns and keys.
    pub fn shape(&self) -> &Table {
        &self.shape
    }

    /// The positions of the columns that it holds.
    pub fn held(&self) -> &[usize] {
        &self.held
    }

    /// The values of each row, for the columns that it holds.
    pub fn rows(&self) -> impl Iterator<Item = impl Iterator<Item = Option<&str>>> {
        self.cells.chunks(self.held.len().max(1)).map(|row| row.iter().map(Option::as_deref))
    }

    /// Holds more columns. This comes before any row.
    pub(crate) fn hold(&mut self, columns: &[usize]) {
        for &column in columns {
            if self.places[column].is_none() {
                self.places[column] = Some(self.held.len());
                self.held.push(column);
            }
        }
    }

    /// The number of the index on these columns, which is made if need be.
    pub(crate) fn index(&mut self, columns: &[usize]) -> usize {
        if let Some(found) = self.indexes.iter().position(|index| index.columns == columns) {
            return found;
        }
        self.hold(columns);
        self.indexes.push(Index { columns: columns.to_vec(), rows: HashMap::new() });
        let index = self.indexes.len() - 1;
        (0..self.rows().count() as u32).for_each(|row| self.list(index, row, true));
        index
    }

    #[inline]
    pub(crate) fn value(&self, row: u32, column: usize) -> Option<&str> {
        self.cells[row as usize * self.held.len() + self.places[column]?].as_deref()
    }

    #[inline]
    pub(crate) fn get_kind(&self, row: u32, column: usize) -> CellKind {
        let get_kind = |index| self.kinds[row as usize * self.held.len() + index];
        self.places[column].map_or(CellKind::Text, get_kind)
    }

    /// The rows whose indexed columns have these values. Null matches nothing. With `options`, the
    /// values are delivered cells, and otherwise stored ones.
    #[inline]
    pub(crate) fn find<'v>(
        &self,
        index: usize,
        mut values: impl Iterator<Item = TypedText<'v>>,
        options: Option<&ConversionOptions>,
        buffer: &mut String,
    ) -> &[u32] {
        let index = &self.indexes[index];
        let key = match index.columns[..] {
            [only] if self.shape.columns[only].compares_exactly() => {
                values.next().and_then(|(value, _)| value)
            }
            _ => self.spell(&index.columns, values, options, buffer),
        };
        key.and_then(|key| index.rows.get(key)).map_or(&[], SmallVec::as_slice)
    }

    /// The key of an index.
    fn spell<'b, 'v>(
        &self,
        columns: &[usize],
        values: impl Iterator<Item = TypedText<'v>>,
        options: Option<&ConversionOptions>,
        buffer: &'b mut String,
    ) -> Option<&'b str> {
        buffer.clear();
        for (&column, (value, kind)) in columns.iter().zip(values) {
            let start = buffer.len();
            let column = &self.shape.columns[column];
            match options {
                Some(options) => column.append_input_identity(value?, kind, options, buffer),
                None => column.append_identity(value?, buffer),
            }
            if columns.len() > 1 {
                let _ = write!(buffer, ":{};", buffer.len() - start);
            }
        }
        Some(buffer)
    }

    /// Enters a row in an index, or takes it out.
    fn list(&mut self, index: usize, row: u32, is_listed: bool) {
        let mut buffer = std::mem::take(&mut self.key);
        let columns = &self.indexes[index].columns;
        let values =
            columns.iter().map(|&column| (self.value(row, column), self.get_kind(row, column)));
        if let Some(key) = self.spell(columns, values, None, &mut buffer) {
            let rows = self.indexes[index].rows.entry(key.into()).or_default();
            if is_listed { rows.push(row) } else { rows.retain(|other| *other != row) }
        }
        self.key = buffer;
    }

    pub(crate) fn clear(&mut self) {
        self.cells.clear();
        self.kinds.clear();
        self.indexes.iter_mut().for_each(|index| index.rows.clear());
    }

    /// Adds a row of the columns that are held.
    pub(crate) fn push<'v>(&mut self, values: impl IntoIterator<Item = TypedText<'v>>) {
        let row = (self.cells.len() / self.held.len().max(1)) as u32;
        let nulls = std::iter::repeat((None, CellKind::Text));
        for (value, kind) in values.into_iter().chain(nulls).take(self.held.len()) {
            self.cells.push(value.map(Box::from));
            self.kinds.push(kind);
        }
        (0..self.indexes.len()).for_each(|index| self.list(index, row, true));
    }

    /// Adds a row, or with `updates` changes the one that has its `key`. `values` gives a column's
    /// value, or `None` to leave it. Gives the row if anything changed.
    fn put<'v>(
        &mut self,
        key: &[usize],
        updates: bool,
        values: impl Fn(usize) -> Option<TypedText<'v>>,
    ) -> Option<u32> {
        let mut buffer = std::mem::take(&mut self.key);
        let index = (!key.is_empty()).then(|| self.index(key));
        let key_values = key.iter().map(|&column| values(column).unwrap_or_default());
        let found = index
            .and_then(|index| self.find(index, key_values, None, &mut buffer).first().copied());
        self.key = buffer;
        let Some(row) = found else {
            let new: Vec<_> =
                self.held.iter().map(|&column| values(column).unwrap_or_default()).collect();
            self.push(new);
            return Some((self.cells.len() / self.held.len().max(1)) as u32 - 1);
        };
        let differs =
            |&column: &usize| values(column).is_some_and(|(new, _)| new != self.value(row, column));
        if !updates || !self.held.iter().any(differs) {
            return None;
        }
        (0..self.indexes.len()).for_each(|index| self.list(index, row, false));
        for (place, &column) in self.held.iter().enumerate() {
            if let Some((new, kind)) = values(column) {
                let index = row as usize * self.held.len() + place;
                self.cells[index] = new.map(Box::from);
                self.kinds[index] = kind;
            }
        }
        (0..self.indexes.len()).for_each(|index| self.list(index, row, true));
        Some(row)
    }

    /// Takes note of a row as it is now stored, given as the columns that are held. It replaces
    /// the row that has the same values in the columns of `key`, if there are any.
    pub fn note(&mut self, key: &[usize], values: &[Option<String>]) {
        let places = self.places.clone();
        let types = Vec::from_iter(self.shape.columns.iter().map(|column| column.kind));
        self.put(key, true, |column| {
            let value = values.get(places[column]?)?.as_deref();
            Some((value, get_stored_kind(types[column], value.unwrap_or_default())))
        });
    }

    /// Takes a side effect of a row that a program made. Gives whether anything changed.
    pub fn take_effect(&mut self, effect: &Effect, row: &Row<'_>) -> bool {
        let typed = |cell| get_typed_text((row.cell(cell), row.kind(cell)));
        let text = |cell| typed(cell).0;
        if effect.key.iter().any(|(_, field)| text(field.cell).is_none()) {
            return false;
        }
        let key: SmallVec<usize, 4> = effect.key.iter().map(|(column, _)| *column).collect();
        let value = |column| {
            let (_, field) = effect.key.iter().chain(&effect.values).find(|it| it.0 == column)?;
            field.only_with.is_none_or(|flag| text(flag).is_some()).then(|| typed(field.cell))
        };
        self.put(&key, effect.updates, value).is_some()
    }
}

impl PartialEq for MemoryTable {
    fn eq(&self, other: &MemoryTable) -> bool {
        (&self.shape, &self.held, &self.cells) == (&other.shape, &other.held, &other.cells)
    }
}

/// The kind of a value that a column of this type has stored. SQLite stores any value anywhere.
fn get_stored_kind(column_type: ColumnType, text: &str) -> CellKind {
    match column_type {
        ColumnType::Integer(_) | ColumnType::Number(_) if as_number(text).is_some() => {
            CellKind::Number
        }
        ColumnType::Boolean if matches!(text, "true" | "false") => CellKind::Boolean,
        ColumnType::Date | ColumnType::Time | ColumnType::DateTime
            if text.parse::<Moment>().is_ok() =>
        {
            CellKind::Temporal
        }
        _ => CellKind::Text,
    }
}

#[inline]
pub(crate) fn get_typed_text((cell, kind): (Cell<'_>, CellKind)) -> TypedText<'_> {
    match cell {
        Cell::Text(text) => (Some(text), kind),
        Cell::Absent | Cell::List(_) => (None, CellKind::Text),
    }
}
