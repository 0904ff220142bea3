//! Parquet files. Nested columns are flattened as JSON is, and null is empty.

mod claims;
mod column;
mod pages;
mod thrift;
mod value;

use std::io::{BufReader, Read, Seek, SeekFrom};

use bytes::Bytes;
use parquet::basic::{ConvertedType, Repetition};
use parquet::column::reader::get_column_reader;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use parquet::schema::types::Type;
use regather_record::{Batch, Code, RowEntry};

use self::column::Column;
use self::pages::NonEmptyPages;
use crate::ReadError;
use crate::decoder::{BatchSize, Context, Decoder, Progress};
use crate::input::{Input, Seekable};
use crate::limits::{Allowance, Limits};
use crate::shield::shielded;
use crate::table::{ColumnNames, Table};

/// About how many values are decoded ahead, over all columns.
const VALUES_AHEAD: usize = 1 << 14;

pub(crate) fn open(input: Input, context: &Context) -> Result<Table<'static>, ReadError> {
    let (file, limits) = (input.into_seekable()?, context.limits);
    let size = file.size();
    claims::check_schema(&file, limits)?;
    let reader = shielded(|| SerializedFileReader::new(file.clone()).map_err(damaged))?;
    check_sizes(&reader, size, limits)?;
    let (mut names, mut findings) = (ColumnNames::default(), Vec::new());
    for field in reader.metadata().file_metadata().schema().get_fields() {
        name_leaves(field, field.name(), &mut |name| findings.extend(names.add(name)));
    }
    let columns = names.columns().clone();
    let mut rows = Rows {
        reader,
        file,
        limits,
        allowance: context.allowance.clone(),
        next_group: 0,
        columns: Vec::new(),
        left: 0,
        count: 0,
        unpacked: 0,
    };
    let batch_size = context.batch_size;
    let decoder = Decoder::sequential(move |batch| {
        batch.columns = names.columns().clone();
        batch.findings.append(&mut findings);
        shielded(|| rows.fill(batch, batch_size)).map_err(|error| error.at_line(rows.count.max(1)))
    });
    Ok(Table { columns: Some(columns), ..Table::from_records(decoder) })
}

fn check_sizes(reader: &impl FileReader, size: u64, limits: Limits) -> Result<(), ReadError> {
    let leaves = reader.metadata().file_metadata().schema_descr().columns();
    limits.check_columns(leaves.len())?;
    let chunks = reader.metadata().row_groups().iter().flat_map(|group| group.columns());
    let sizes =
        chunks.map(|chunk| chunk.uncompressed_size().max(chunk.num_values()).unsigned_abs());
    limits.check_unpacked(size, sizes.fold(0, u64::saturating_add))
}

/// Gives the dotted name of each leaf, without the levels that only wrap a list or map.
fn name_leaves(field: &Type, name: &str, found: &mut impl FnMut(&str)) {
    if field.is_primitive() {
        return found(name);
    }
    let is_repeated = |field: &Type| {
        let info = field.get_basic_info();
        info.has_repetition() && info.repetition() == Repetition::REPEATED
    };
    match (field.get_basic_info().converted_type(), field.get_fields()) {
        (ConvertedType::LIST, [list]) if list.is_group() && list.get_fields().len() == 1 => {
            name_leaves(&list.get_fields()[0], name, found);
        }
        (ConvertedType::LIST | ConvertedType::MAP, [entries]) if is_repeated(entries) => {
            name_leaves(entries, name, found);
        }
        (_, children) => {
            for child in children {
                name_leaves(child, &format!("{name}.{}", child.name()), found);
            }
        }
    }
}

struct Rows {
    reader: SerializedFileReader<Seekable>,
    file: Seekable,
    limits: Limits,
    allowance: Allowance,
    next_group: usize,
    columns: Vec<Column>,
    /// How many rows of the open row group are left.
    left: i64,
    /// The number of the row being read, from 1, which stands in for a line.
    count: u64,
    unpacked: u64,
}

impl Rows {
    fn fill(&mut self, batch: &mut Batch, batch_size: BatchSize) -> Result<Progress, ReadError> {
        while !batch_size.is_reached(batch) {
            if self.left > 0 && !self.columns.is_empty() {
                self.push_row(batch)?;
            } else if self.next_group < self.reader.num_row_groups() {
                let group = self.reader.metadata().row_group(self.next_group);
                claims::check_pages(&self.file, group, &self.allowance)?;
                self.open_group().map_err(damaged)?;
            } else {
                return Ok(Progress::Last);
            }
        }
        Ok(Progress::More)
    }

    fn open_group(&mut self) -> Result<(), ParquetError> {
        let group = self.reader.get_row_group(self.next_group)?;
        let (metadata, width) = (group.metadata(), group.num_columns());
        let rows_ahead = (VALUES_AHEAD / width.max(1)).max(1);
        self.columns.clear();
        for index in 0..width {
            let leaf = metadata.schema_descr().column(index);
            let pages = NonEmptyPages(group.get_column_page_reader(index)?);
            let reader = get_column_reader(leaf.clone(), Box::new(pages));
            self.columns.push(Column::new(reader, &leaf, rows_ahead));
        }
        (self.left, self.next_group) = (metadata.num_rows(), self.next_group + 1);
        Ok(())
    }

    fn push_row(&mut self, batch: &mut Batch) -> Result<(), ReadError> {
        let (start, first) = (batch.text.len(), batch.spans.len() as u32);
        (self.left, self.count) = (self.left - 1, self.count + 1);
        for column in &mut self.columns {
            batch.spans.push(column.next_cell(&mut batch.text, self.limits)?);
            self.limits.check_record(batch.text.len() - start)?;
            batch.text.push(',');
        }
        self.unpacked += (batch.text.len() - start) as u64;
        self.limits.check_unpacked(self.file.size(), self.unpacked)?;
        batch.rows.push(RowEntry {
            first,
            count: self.columns.len() as u32,
            line: self.count,
            record: 0,
        });
        Ok(())
    }
}

fn damaged(cause: impl std::fmt::Display) -> ReadError {
    ReadError::new(Code::UnreadableFile, format!("the file cannot be read as Parquet: {cause}"))
}

impl Length for Seekable {
    fn len(&self) -> u64 {
        self.size()
    }
}

impl ChunkReader for Seekable {
    type T = BufReader<Seekable>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let mut file = self.clone();
        file.seek(SeekFrom::Start(start))?;
        Ok(BufReader::new(file))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if start.saturating_add(length as u64) > self.size() {
            return Err(ParquetError::EOF("a part lies past the end of the file".to_owned()));
        }
        let mut bytes = vec![0; length];
        self.get_read(start)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
