//! Parquet, with a column for each type.
//!
//! Stretches are gathered into row groups whose bounds depend only on the rows. The columns of a
//! full group wait in a queue, which each worker helps to empty before it starts a stretch. So
//! they are compressed in parallel, and no thread is started.

mod chunk;
mod values;

use std::collections::VecDeque;
use std::fmt;
use std::io::Write;
use std::sync::{Arc, Mutex};

use chunk::{Chunk, ChunkEncoder};
use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnDescPtr, Type};
use regather_record::ValueType;
use values::{Rest, Values};

use crate::error::{Encoded, Refusal};
use crate::row::{CellSink, Cells};
use crate::stream::{into_inner, lock};
use crate::{Column, Problem, WriteError};

/// A row group ends with this many rows, or with the row that takes it to this many bytes.
const GROUP_ROWS: u32 = 64 * 1024;
const GROUP_BYTES: usize = 32 << 20;

impl From<ParquetError> for WriteError {
    fn from(error: ParquetError) -> WriteError {
        WriteError::Encoder(error.into())
    }
}

pub(crate) struct ParquetFile {
    columns: Vec<(ValueType, ColumnDescPtr)>,
    assembly: Mutex<Assembly>,
    queue: Mutex<Queue>,
}

/// What the flushes work on, one at a time.
struct Assembly {
    /// Its bytes are moved to the output as they come.
    file: SerializedFileWriter<Vec<u8>>,
    group: Vec<Values>,
    rows: u32,
    bytes: usize,
}

/// The columns of full groups, from when they are cut until they are written.
#[derive(Default)]
struct Queue {
    /// Each with its number of rows.
    waiting: VecDeque<(Values, u32)>,
    /// A place for each column that a worker has taken.
    taken: VecDeque<Option<Result<Chunk, ParquetError>>>,
    /// How many columns have left `taken`.
    written: usize,
    spare: VecDeque<Values>,
}

impl fmt::Debug for ParquetFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ParquetFile").finish_non_exhaustive()
    }
}

impl ParquetFile {
    pub(crate) fn new(columns: &[Column]) -> Result<ParquetFile, ParquetError> {
        let fields = columns.iter().map(field).collect::<Result<_, _>>()?;
        let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
        let properties = Arc::new(WriterProperties::default());
        let file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), properties)?;
        let types = columns.iter().map(|column| column.value_type);
        let columns: Vec<_> = types.zip(file.schema_descr().columns().iter().cloned()).collect();
        let group = vec![Values::default(); columns.len()];
        let assembly = Mutex::new(Assembly { file, group, rows: 0, bytes: 0 });
        Ok(ParquetFile { columns, assembly, queue: Mutex::default() })
    }

    pub(crate) fn stretch(&self) -> Stretch<'_> {
        Stretch {
            file: self,
            columns: self.columns.iter().map(|(kind, _)| (*kind, Values::default())).collect(),
            row_sizes: Vec::new(),
            size: 0,
            encoder: ChunkEncoder::default(),
        }
    }

    pub(crate) fn finish(self, out: &mut impl Write) -> Result<(), WriteError> {
        self.cut_group(&mut lock(&self.assembly));
        self.encode_waiting(&mut ChunkEncoder::default());
        self.write_encoded(&mut lock(&self.assembly), out)?;
        Ok(out.write_all(&into_inner(self.assembly).file.into_inner()?)?)
    }

    fn cut_group(&self, assembly: &mut Assembly) {
        if assembly.rows > 0 {
            let mut queue = lock(&self.queue);
            for values in &mut assembly.group {
                let full = std::mem::replace(values, queue.spare.pop_front().unwrap_or_default());
                queue.waiting.push_back((full, assembly.rows));
            }
            (assembly.rows, assembly.bytes) = (0, 0);
        }
    }

    fn encode_waiting(&self, encoder: &mut ChunkEncoder) {
        let mut queue = lock(&self.queue);
        while let Some((mut values, rows)) = queue.waiting.pop_front() {
            let number = queue.written + queue.taken.len();
            queue.taken.push_back(None);
            drop(queue);
            let (value_type, column) = &self.columns[number % self.columns.len()];
            let chunk = encoder.encode(&values, rows, *value_type, column);
            values.clear();
            queue = lock(&self.queue);
            let place = number - queue.written;
            queue.taken[place] = Some(chunk);
            queue.spare.push_back(values);
        }
    }

    /// Writes the groups whose columns are all encoded.
    fn write_encoded(
        &self,
        assembly: &mut Assembly,
        out: &mut (impl Write + ?Sized),
    ) -> Result<(), WriteError> {
        while let Some(chunks) = lock(&self.queue).next_group(self.columns.len()) {
            let mut group = assembly.file.next_row_group()?;
            for chunk in chunks {
                let Chunk { pages, summary } = chunk?;
                group.append_column(&pages, summary)?;
            }
            group.close()?;
            out.write_all(assembly.file.inner())?;
            assembly.file.inner_mut().clear();
        }
        Ok(())
    }
}

impl Queue {
    fn next_group(&mut self, width: usize) -> Option<Vec<Result<Chunk, ParquetError>>> {
        let encoded = self.taken.iter().take(width).flatten().count();
        (width > 0 && encoded == width).then(|| {
            self.written += width;
            self.taken.drain(..width).flatten().collect()
        })
    }
}

fn field(column: &Column) -> Result<Arc<Type>, ParquetError> {
    let (physical, logical) = match column.value_type {
        ValueType::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        ValueType::Number => (Physical::DOUBLE, None),
        ValueType::Integer => (Physical::INT64, None),
        ValueType::Boolean => (Physical::BOOLEAN, None),
        ValueType::Date => (Physical::INT32, Some(LogicalType::Date)),
        ValueType::DateTime => {
            (Physical::INT64, Some(LogicalType::timestamp(false, TimeUnit::MICROS)))
        }
    };
    let builder = Type::primitive_type_builder(&column.name, physical);
    builder.with_repetition(Repetition::OPTIONAL).with_logical_type(logical).build().map(Arc::new)
}

/// One worker's rows, held by column.
pub(crate) struct Stretch<'w> {
    file: &'w ParquetFile,
    columns: Vec<(ValueType, Values)>,
    row_sizes: Vec<usize>,
    /// Of the row being pushed.
    size: usize,
    encoder: ChunkEncoder,
}

impl Stretch<'_> {
    pub(crate) fn push(&mut self, cells: impl Cells) -> Encoded {
        let row = self.row_sizes.len() as u32;
        if row == 0 {
            self.file.encode_waiting(&mut self.encoder);
        }
        self.size = 0;
        cells.feed(self.columns.len(), self).inspect_err(|_| {
            self.columns.iter_mut().for_each(|(_, values)| values.take_back(row));
        })?;
        self.row_sizes.push(self.size);
        Ok(())
    }

    pub(crate) fn flush(&mut self, out: &mut (impl Write + ?Sized)) -> Result<(), WriteError> {
        let assembly = &mut *lock(&self.file.assembly);
        let mut rests: Vec<Rest<'_>> =
            self.columns.iter().map(|(value_type, values)| values.rest(*value_type)).collect();
        let (mut moved, count) = (0, self.row_sizes.len() as u32);
        for (end, size) in (1..).zip(self.row_sizes.drain(..)) {
            assembly.bytes += size;
            let full = assembly.rows + (end - moved) == GROUP_ROWS || assembly.bytes >= GROUP_BYTES;
            if full || end == count {
                for (values, rest) in assembly.group.iter_mut().zip(&mut rests) {
                    values.append(rest, moved..end, assembly.rows);
                }
                assembly.rows += end - std::mem::replace(&mut moved, end);
            }
            if full {
                self.file.cut_group(assembly);
            }
        }
        self.columns.iter_mut().for_each(|(_, values)| values.clear());
        self.file.write_encoded(assembly, out)
    }
}

impl CellSink for Stretch<'_> {
    #[inline(always)]
    fn text(&mut self, column: usize, text: &str) -> Encoded {
        let (value_type, values) = &mut self.columns[column];
        self.size += text.len() + size_of::<u64>();
        if values.push(self.row_sizes.len() as u32, *value_type, text) {
            Ok(())
        } else {
            Err(Refusal::new(Some(column), text, Problem::TypeMismatch(*value_type)))
        }
    }
}
