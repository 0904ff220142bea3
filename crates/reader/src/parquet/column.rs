//! One leaf column of a row group, a cell at a time.

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::schema::types::ColumnDescriptor;
use regather_record::{CellKind, List, Span};

use super::damaged;
use super::value::{Meaning, Written};
use crate::ReadError;
use crate::limits::Limits;

/// The levels that say, for each place in a column, how much of its path exists and repeats.
#[derive(Default)]
struct Levels {
    definition: Vec<i16>,
    repetition: Vec<i16>,
}

/// A column's values, of whichever physical type.
trait Values: Send {
    /// Decodes the next rows, and says how many places they have.
    fn read(&mut self, rows: usize, levels: &mut Levels) -> Result<usize, ParquetError>;

    fn write_next(&mut self, meaning: Meaning, out: &mut String) -> CellKind;
}

struct Decoded<T: DataType> {
    reader: ColumnReaderImpl<T>,
    values: Vec<T::T>,
    next: usize,
}

impl<T: DataType<T: Written>> Values for Decoded<T> {
    fn read(&mut self, rows: usize, levels: &mut Levels) -> Result<usize, ParquetError> {
        let Levels { definition, repetition } = levels;
        definition.clear();
        repetition.clear();
        self.values.clear();
        self.next = 0;
        Ok(self.reader.read_records(rows, Some(definition), Some(repetition), &mut self.values)?.2)
    }

    fn write_next(&mut self, meaning: Meaning, out: &mut String) -> CellKind {
        self.next += 1;
        self.values.get(self.next - 1).map_or(CellKind::Text, |value| value.write(meaning, out))
    }
}

fn boxed<T: DataType<T: Written>>(reader: ColumnReaderImpl<T>) -> Box<dyn Values> {
    Box::new(Decoded { reader, values: Vec::new(), next: 0 })
}

pub(super) struct Column {
    values: Box<dyn Values>,
    meaning: Meaning,
    rows_ahead: usize,
    levels: Levels,
    places: std::ops::Range<usize>,
    /// The definition level of a value that is not null.
    value_level: i16,
    /// In a list, the definition level from which a place is an item, if only a null one.
    item_level: Option<i16>,
    item: String,
}

impl Column {
    pub(super) fn new(reader: ColumnReader, leaf: &ColumnDescriptor, rows_ahead: usize) -> Column {
        let values = match reader {
            ColumnReader::BoolColumnReader(reader) => boxed(reader),
            ColumnReader::Int32ColumnReader(reader) => boxed(reader),
            ColumnReader::Int64ColumnReader(reader) => boxed(reader),
            ColumnReader::Int96ColumnReader(reader) => boxed(reader),
            ColumnReader::FloatColumnReader(reader) => boxed(reader),
            ColumnReader::DoubleColumnReader(reader) => boxed(reader),
            ColumnReader::ByteArrayColumnReader(reader) => boxed(reader),
            ColumnReader::FixedLenByteArrayColumnReader(reader) => boxed(reader),
        };
        Column {
            values,
            meaning: Meaning::of(leaf),
            rows_ahead,
            levels: Levels::default(),
            places: 0..0,
            value_level: leaf.max_def_level(),
            item_level: (leaf.max_rep_level() > 0).then(|| leaf.repeated_ancestor_def_level()),
            item: String::new(),
        }
    }

    /// Appends the next row's cell to `text`.
    pub(super) fn next_cell(
        &mut self,
        text: &mut String,
        limits: Limits,
    ) -> Result<Span, ReadError> {
        if self.places.is_empty() {
            self.places =
                0..self.values.read(self.rows_ahead, &mut self.levels).map_err(damaged)?;
        }
        let start = text.len();
        let first_index = self.places.start;
        loop {
            let place = self.places.next().ok_or_else(|| damaged("a column is too short"))?;
            let level = self.levels.definition.get(place).copied().unwrap_or(self.value_level);
            let mut kind = CellKind::Text;
            let Some(item_level) = self.item_level else {
                if level == self.value_level {
                    kind = self.values.write_next(self.meaning, text);
                }
                return Ok(Span::typed(start, text.len(), kind));
            };
            self.item.clear();
            if level == self.value_level {
                kind = self.values.write_next(self.meaning, &mut self.item);
            }
            let is_last = self.levels.repetition.get(place + 1).is_none_or(|level| *level == 0);
            // An empty inner list is an empty item, which keeps the outer list's columns aligned.
            if level >= item_level || place > first_index || !is_last {
                List::pack_typed(text, &self.item, kind);
                limits.check_record(text.len() - start)?;
            }
            if is_last {
                return Ok(Span::list(start, text.len()));
            }
        }
    }
}
