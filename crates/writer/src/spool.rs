//! Rows that wait in a temporary file until all their columns and types are known.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

use regather_record::{Cell, CellKind, ValueType, Workers};

use crate::buffer::Buffer;
use crate::error::{Encoded, Refusal};
use crate::inference::TypeInference;
use crate::row::{CellSink, Cells};
use crate::{Column, Format, Problem, TablePart, TableWriter, Typed, WriteError, WriteSettings};

const ABSENT: u32 = u32::MAX;
/// The code of a cell's kind is stored above its size.
const KIND_SHIFT: u32 = 29;

/// A stretch of rows.
#[derive(Debug, Default)]
pub(crate) struct Block {
    /// For each row its number of cells, and then the size and kind of each.
    sizes: Vec<u32>,
    text: Buffer,
    /// `None` unless the format is Parquet, in which all cells of a column have one type.
    inference: Option<TypeInference>,
}

impl Block {
    pub(crate) fn new(format: Format) -> Block {
        Block {
            inference: (format == Format::Parquet).then(TypeInference::default),
            ..Block::default()
        }
    }

    /// Appends a row. If a typed column cannot hold its cell the row is left out, as the encoder
    /// would fail on it.
    pub(crate) fn push(&mut self, columns: &[Column], cells: impl Cells) -> Encoded {
        let (start, text_length) = (self.sizes.len(), self.text.len());
        self.sizes.push(columns.len() as u32);
        self.sizes.resize(start + 1 + columns.len(), ABSENT);
        let sizes = &mut self.sizes[start + 1..];
        let mut row =
            SpooledRow { columns, sizes, text: &mut self.text, inference: self.inference.as_mut() };
        cells.feed(columns.len(), &mut row).inspect_err(|_| {
            self.sizes.truncate(start);
            self.text.truncate(text_length);
        })
    }
}

struct SpooledRow<'a> {
    columns: &'a [Column],
    sizes: &'a mut [u32],
    text: &'a mut Buffer,
    inference: Option<&'a mut TypeInference>,
}

impl CellSink for SpooledRow<'_> {
    #[inline]
    fn text(&mut self, column: usize, text: &str) -> Encoded {
        self.push_value(column, text, CellKind::Text)
    }

    #[inline]
    fn push_value(&mut self, column: usize, text: &str, kind: CellKind) -> Encoded {
        if let Some(inference) = &mut self.inference {
            match self.columns[column].value_type {
                ValueType::Text => inference.add_cell(column, text, kind),
                value_type if text.is_empty() || Typed::read(value_type, text).is_some() => {}
                value_type => {
                    return Err(Refusal::new(
                        Some(column),
                        text,
                        Problem::TypeMismatch(value_type),
                    ));
                }
            }
        }
        self.sizes[column] = text.len() as u32 | u32::from(kind.code()) << KIND_SHIFT;
        self.text.push_short(text.as_bytes());
        Ok(())
    }
}

#[derive(Debug)]
pub(crate) struct Spool {
    file: File,
    /// For each block, how many sizes and how many bytes of text it has.
    blocks: Vec<(usize, usize)>,
    inference: TypeInference,
}

/// What a worker reads a block into.
struct Replay<'w> {
    sizes: Vec<u32>,
    text: String,
    part: TablePart<'w>,
}

impl Spool {
    pub(crate) fn new() -> io::Result<Spool> {
        Ok(Spool {
            file: tempfile::tempfile()?,
            blocks: Vec::new(),
            inference: TypeInference::default(),
        })
    }

    /// Takes the block's rows and leaves it empty.
    pub(crate) fn append(&mut self, block: &mut Block) -> io::Result<()> {
        self.file.write_all(bytemuck::cast_slice(&block.sizes))?;
        self.file.write_all(block.text.as_bytes())?;
        self.blocks.push((block.sizes.len(), block.text.len()));
        if let Some(inference) = &block.inference {
            self.inference.merge(inference);
        }
        block.sizes.clear();
        block.text.clear();
        Ok(())
    }

    /// Writes the rows as a table of these `columns`, with the types that were inferred.
    pub(crate) fn write_table<W: Write + Send>(
        self,
        format: Format,
        mut columns: Vec<Column>,
        settings: &WriteSettings,
        out: W,
        workers: &Workers,
    ) -> Result<W, WriteError> {
        self.inference.apply(&mut columns);
        let table = TableWriter::new(format, columns, settings, out)?;
        let (mut file, mut blocks) = (self.file, self.blocks.into_iter());
        file.rewind()?;
        workers.at_most(blocks.len()).ordered(
            || Replay { sizes: Vec::new(), text: String::new(), part: table.part() },
            |replay| blocks.next().map(|block| replay.read(&mut file, block)),
            |replay, read, _| read.map_err(WriteError::Io).and_then(|()| replay.encode()),
            |replay, encoded| encoded.and_then(|()| replay.part.flush()),
        )?;
        table.finish()
    }
}

impl Replay<'_> {
    fn read(&mut self, file: &mut File, (sizes, bytes): (usize, usize)) -> io::Result<()> {
        self.sizes.resize(sizes, 0);
        file.read_exact(bytemuck::cast_slice_mut(&mut self.sizes))?;
        self.text.clear();
        file.take(bytes as u64).read_to_string(&mut self.text).map(drop)
    }

    fn encode(&mut self) -> Result<(), WriteError> {
        let (mut sizes, mut text) = (&self.sizes[..], self.text.as_str());
        while let Some(row) = sizes.split_off_first().and_then(|&n| sizes.split_off(..n as usize)) {
            self.part.push_typed(row.iter().map(|&entry| {
                let size = entry & ((1 << KIND_SHIFT) - 1);
                let kind = CellKind::from_code((entry >> KIND_SHIFT) as u8);
                match kind.zip(text.split_at_checked(size as usize)) {
                    Some((kind, (cell, rest))) => {
                        text = rest;
                        (Cell::Text(cell), kind)
                    }
                    None => (Cell::Absent, CellKind::Text),
                }
            }))?;
        }
        Ok(())
    }
}
