//! Writing a table whose columns are known.

use std::fmt;
use std::io::Write;
use std::sync::Mutex;

use regather_record::{Batch, Cell, CellKind, Mistake, Mistakes, Place};

use crate::buffer::Buffer;
use crate::row::{Cells, InOrder, TypedInOrder};
use crate::spool::{Block, Spool};
use crate::stream::{SharedStream, Stream, into_inner, lock};
use crate::text::{LineEncoder, Opening};
use crate::{Column, Format, WriteError, WriteSettings};

/// Writes the rows of a table, in memory that does not grow with their number.
///
/// ```
/// use regather_record::Cell;
/// use regather_writer::{Column, Format, TableWriter, WriteSettings};
///
/// let columns = vec![Column::text("tag"), Column::text("note")];
/// let writer = TableWriter::new(Format::Csv, columns, &WriteSettings::default(), Vec::new())?;
/// let mut part = writer.part();
/// part.push([Cell::Text("P-1"), Cell::Text("=1+1")])?;
/// part.push([Cell::Text("P-2"), Cell::Text("6\", flanged")])?;
/// part.flush()?;
/// assert_eq!(writer.finish()?, b"tag,note\nP-1,'=1+1\nP-2,\"6\"\", flanged\"\n");
/// # Ok::<(), regather_writer::WriteError>(())
/// ```
#[derive(Debug)]
pub struct TableWriter<W> {
    columns: Vec<Column>,
    encoder: Encoder,
    stream: Mutex<Stream<W>>,
    escaped_header_columns: Vec<usize>,
}

#[derive(Debug)]
enum Encoder {
    Lines(LineEncoder),
    #[cfg(feature = "parquet")]
    Parquet(Box<crate::parquet::ParquetFile>),
    #[cfg(feature = "xlsx")]
    Xlsx(Box<crate::xlsx::Sheet>),
}

impl<W: Write + Send> TableWriter<W> {
    /// Checks the settings and starts the file. Each flush is one write, so `out` needs no buffer.
    pub fn new(
        format: Format,
        columns: Vec<Column>,
        settings: &WriteSettings,
        out: W,
    ) -> Result<TableWriter<W>, WriteError> {
        let (encoder, opening) = Encoder::new(format, &columns, settings)?;
        let stream = Stream::open(format, opening.bytes.as_bytes(), out)?;
        Ok(TableWriter {
            columns,
            encoder,
            stream,
            escaped_header_columns: opening.escaped_columns,
        })
    }

    /// The indexes of the columns whose names the header escapes as formulas.
    pub fn escaped_header_columns(&self) -> &[usize] {
        &self.escaped_header_columns
    }

    /// Its columns.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// A part for one worker.
    pub fn part(&self) -> TablePart<'_> {
        let stretch = match &self.encoder {
            Encoder::Lines(encoder) => Stretch::Lines(encoder, Buffer::default(), &self.stream),
            #[cfg(feature = "parquet")]
            Encoder::Parquet(file) => Stretch::Parquet(file.stretch(), &self.stream),
            #[cfg(feature = "xlsx")]
            Encoder::Xlsx(sheet) => Stretch::Xlsx(sheet.stretch()),
        };
        TablePart { columns: &self.columns, stretch, escaped_columns: Vec::new() }
    }

    /// Ends the file, flushes the output and gives it back. Rows not yet flushed are left out.
    pub fn finish(self) -> Result<W, WriteError> {
        let mut stream = into_inner(self.stream);
        match self.encoder {
            Encoder::Lines(_) => stream.flush()?,
            #[cfg(feature = "parquet")]
            Encoder::Parquet(file) => file.finish(&mut stream)?,
            #[cfg(feature = "xlsx")]
            Encoder::Xlsx(sheet) => sheet.finish(&mut stream)?,
        }
        Ok(stream.close()?)
    }
}

impl Encoder {
    fn new(
        format: Format,
        columns: &[Column],
        settings: &WriteSettings,
    ) -> Result<(Encoder, Opening), WriteError> {
        settings.check(format, &Place::default())?;
        match format {
            Format::Csv | Format::Tsv | Format::Fixed | Format::Jsonl | Format::Json => {
                let encoder = LineEncoder::new(format, columns, settings)?;
                let opening = encoder.opening(columns, settings)?;
                Ok((Encoder::Lines(encoder), opening))
            }
            #[cfg(feature = "parquet")]
            Format::Parquet => {
                let file = crate::parquet::ParquetFile::new(columns)?;
                Ok((Encoder::Parquet(Box::new(file)), Opening::default()))
            }
            #[cfg(feature = "xlsx")]
            Format::Xlsx => {
                let sheet = crate::xlsx::Sheet::new(columns, settings)?;
                Ok((Encoder::Xlsx(Box::new(sheet)), Opening::default()))
            }
            _ => Err(not_for_tables(format)),
        }
    }
}

pub(crate) fn not_for_tables(format: Format) -> WriteError {
    let message = format!("{format} holds consolidated objects, not a table of rows");
    Mistakes::from(Mistake::new(Place::new(["format"]), message)).into()
}

/// One worker's share of a [`TableWriter`]: it gathers a stretch of rows, and is reused.
pub struct TablePart<'w> {
    columns: &'w [Column],
    stretch: Stretch<'w>,
    escaped_columns: Vec<usize>,
}

enum Stretch<'w> {
    Lines(&'w LineEncoder, Buffer, SharedStream<'w>),
    Spooled(Block, &'w Mutex<Spool>),
    #[cfg(feature = "parquet")]
    Parquet(crate::parquet::Stretch<'w>, SharedStream<'w>),
    #[cfg(feature = "xlsx")]
    Xlsx(crate::xlsx::Stretch<'w>),
}

impl<'w> TablePart<'w> {
    pub(crate) fn from_spool(columns: &'w [Column], spool: &'w Mutex<Spool>) -> TablePart<'w> {
        let stretch = Stretch::Spooled(Block::new(Format::Parquet), spool);
        TablePart { columns, stretch, escaped_columns: Vec::new() }
    }

    /// The indexes of the cells that were escaped as formulas in the row that was pushed last.
    #[inline]
    pub fn escaped_columns(&self) -> &[usize] {
        &self.escaped_columns
    }

    /// Encodes a row, whose missing last cells are absent. After [`WriteError::Value`] the row is
    /// left out, and others may follow.
    #[inline]
    pub fn push<'a>(
        &mut self,
        cells: impl IntoIterator<Item = Cell<'a>>,
    ) -> Result<(), WriteError> {
        self.push_cells(InOrder(cells))
    }

    /// Like [`TablePart::push`], with the kind of each cell. In xlsx a cell gets the type of its
    /// kind, unless that would lose something.
    ///
    /// # Errors
    /// [`WriteError::Value`] if the format cannot hold a cell.
    #[inline]
    pub fn push_typed<'a>(
        &mut self,
        cells: impl IntoIterator<Item = (Cell<'a>, CellKind)>,
    ) -> Result<(), WriteError> {
        self.push_cells(TypedInOrder(cells))
    }

    /// Encodes a batch's rows, taking their cells by position.
    pub fn push_batch(&mut self, batch: &Batch) -> Result<(), WriteError> {
        batch.iter().try_for_each(|row| self.push_typed(row.typed_cells()))
    }

    #[inline]
    pub(crate) fn push_cells(&mut self, cells: impl Cells) -> Result<(), WriteError> {
        let encoded = match &mut self.stretch {
            Stretch::Lines(encoder, lines, _) => {
                self.escaped_columns.clear();
                encoder.encode_with_escapes(cells, lines, &mut self.escaped_columns)
            }
            Stretch::Spooled(block, _) => block.push(self.columns, cells),
            #[cfg(feature = "parquet")]
            Stretch::Parquet(stretch, _) => stretch.push(cells),
            #[cfg(feature = "xlsx")]
            Stretch::Xlsx(stretch) => stretch.push(cells),
        };
        encoded.map_err(|refusal| refusal.among(self.columns))
    }

    /// Adds the stretch to the file. The order of the flushes is the order of the rows.
    pub fn flush(&mut self) -> Result<(), WriteError> {
        match &mut self.stretch {
            Stretch::Lines(_, lines, stream) => {
                lock(*stream).write_all(lines.as_bytes())?;
                lines.clear();
            }
            Stretch::Spooled(block, spool) => lock(spool).append(block)?,
            #[cfg(feature = "parquet")]
            Stretch::Parquet(stretch, stream) => stretch.flush(&mut *lock(*stream))?,
            #[cfg(feature = "xlsx")]
            Stretch::Xlsx(stretch) => stretch.flush()?,
        }
        Ok(())
    }
}

impl fmt::Debug for TablePart<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("TablePart").field("columns", &self.columns).finish_non_exhaustive()
    }
}
