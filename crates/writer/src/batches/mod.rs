//! Writing a reader's batches, whose columns may grow from one to the next.

mod padding;

use std::fmt;
use std::fs::File;
use std::io::{Seek, Write};
use std::sync::Mutex;

use padding::Lines;
use regather_record::{Batch, Columns, Place, Workers};

use crate::buffer::Buffer;
use crate::row::{InOrder, TypedInOrder};
use crate::spool::{Block, Spool};
use crate::stream::{Stream, into_inner, lock};
use crate::table::not_for_tables;
use crate::text::LineEncoder;
use crate::{Column, Format, WriteError, WriteSettings};

/// Writes batches as one table that has every column of any of them.
///
/// JSON names each cell, so it is written as it comes. The other formats need their columns
/// first, so their rows wait in a temporary file; [`BatchWriter::in_file`] spares delimited text that.
/// In xlsx and Parquet, cells keep their kinds as they do in a [`TypingWriter`](crate::TypingWriter).
///
/// ```
/// use regather_record::{Batch, Cell, Workers};
/// use regather_writer::{BatchWriter, Format, WriteSettings};
///
/// let mut first = Batch::new(["tag"].into_iter().collect());
/// first.push_row(1, 1, [Cell::Text("P-1")]);
/// let mut second = Batch::new(["tag", "area"].into_iter().collect());
/// second.push_row(2, 2, [Cell::Text("P-2"), Cell::Text("A1")]);
///
/// let writer = BatchWriter::new(Format::Csv, &WriteSettings::default(), Vec::new())?;
/// let mut part = writer.part();
/// part.push(&first)?;
/// part.push(&second)?;
/// part.flush()?;
/// assert_eq!(writer.finish(&Workers::default())?, b"tag,area\nP-1,\nP-2,A1\n");
/// # Ok::<(), regather_writer::WriteError>(())
/// ```
#[derive(Debug)]
pub struct BatchWriter<W> {
    layout: Layout,
    state: Mutex<State<W>>,
}

#[derive(Debug)]
struct Layout {
    format: Format,
    settings: WriteSettings,
    /// The columns that were known beforehand, with their types.
    known: Vec<Column>,
}

#[derive(Debug)]
struct State<W> {
    /// The most that any stretch has had.
    columns: Vec<Column>,
    output: Output<W>,
}

#[derive(Debug)]
enum Output<W> {
    Direct(Stream<W>),
    /// The lines go to the output's own file, or to a temporary one.
    Lines {
        lines: Lines,
        in_place: bool,
        out: W,
    },
    Spooled(Spool, W),
}

impl BatchWriter<File> {
    /// Writes to an empty file that is open for reading too. Delimited text goes straight into it,
    /// and is written again only if a column turns up late.
    pub fn in_file(
        format: Format,
        settings: &WriteSettings,
        file: File,
    ) -> Result<Self, WriteError> {
        Self::start(format, settings, Some(file.try_clone()?), file)
    }
}

impl<W: Write + Send> BatchWriter<W> {
    /// Checks the settings. Only JSON reaches `out` before [`BatchWriter::finish`].
    pub fn new(format: Format, settings: &WriteSettings, out: W) -> Result<Self, WriteError> {
        Self::start(format, settings, None, out)
    }

    fn start(
        format: Format,
        settings: &WriteSettings,
        own_file: Option<File>,
        out: W,
    ) -> Result<Self, WriteError> {
        settings.check(format, &Place::default())?;
        let output = match format {
            Format::Eiwm => return Err(not_for_tables(format)),
            Format::Json | Format::Jsonl => {
                Output::Direct(into_inner(Stream::open(format, b"", out)?))
            }
            Format::Csv | Format::Tsv => {
                let in_place = own_file.is_some();
                let lines = Lines::new(own_file.map_or_else(tempfile::tempfile, Ok)?);
                Output::Lines { lines, in_place, out }
            }
            Format::Fixed | Format::Xlsx | Format::Parquet => Output::Spooled(Spool::new()?, out),
        };
        let layout = Layout { format, settings: settings.clone(), known: Vec::new() };
        Ok(BatchWriter { layout, state: Mutex::new(State { columns: Vec::new(), output }) })
    }

    /// Gives the first columns their types, and a table without rows its header.
    #[must_use]
    pub fn with_columns(mut self, columns: Vec<Column>) -> Self {
        lock(&self.state).columns.clone_from(&columns);
        self.layout.known = columns;
        self
    }

    /// A part for one worker.
    pub fn part(&self) -> BatchPart<'_, W> {
        let stretch = Stretch { block: Block::new(self.layout.format), ..Stretch::default() };
        BatchPart { writer: self, columns: Vec::new(), encoder: None, stretch }
    }

    /// Writes what was waiting, ends the file and gives the output back.
    pub fn finish(self, workers: &Workers) -> Result<W, WriteError> {
        let Layout { format, settings, .. } = self.layout;
        let State { columns, output } = into_inner(self.state);
        match output {
            Output::Direct(stream) => Ok(stream.close()?),
            Output::Lines { lines, in_place, mut out } => {
                if !(in_place && lines.all_have(columns.len())) {
                    let lines = if in_place { lines.moved_aside()? } else { lines };
                    lines.copy_padded(format, &columns, &settings, &mut out)?;
                }
                out.flush()?;
                Ok(out)
            }
            Output::Spooled(spool, out) => {
                spool.write_table(format, columns, &settings, out, workers)
            }
        }
    }
}

impl Layout {
    fn typed(&self, names: &Columns) -> Vec<Column> {
        let value_type = |at| self.known.get(at).map(|known: &Column| known.value_type);
        let names = names.names().iter().enumerate();
        names.map(|(at, name)| Column::new(name, value_type(at).unwrap_or_default())).collect()
    }

    fn is_spooled(&self) -> bool {
        matches!(self.format, Format::Fixed | Format::Xlsx | Format::Parquet)
    }
}

/// One worker's share of a [`BatchWriter`].
pub struct BatchPart<'w, W> {
    writer: &'w BatchWriter<W>,
    /// The most that any of its batches has had.
    columns: Vec<Column>,
    encoder: Option<LineEncoder>,
    stretch: Stretch,
}

#[derive(Default)]
struct Stretch {
    text: Buffer,
    /// The size of each line in `text`.
    sizes: Vec<u32>,
    runs: Vec<Run>,
    block: Block,
}

/// Consecutive lines with the same number of columns.
#[derive(Clone, Copy, Debug)]
struct Run {
    lines: usize,
    width: usize,
}

impl<W: Write + Send> BatchPart<'_, W> {
    /// Encodes a batch's rows. Other workers may do so at the same time.
    pub fn push(&mut self, batch: &Batch) -> Result<(), WriteError> {
        let layout = &self.writer.layout;
        if batch.columns.len() > self.columns.len() {
            (self.columns, self.encoder) = (layout.typed(&batch.columns), None);
        }
        let Stretch { text, sizes, runs, block } = &mut self.stretch;
        if layout.is_spooled() {
            for row in batch.iter() {
                let columns = &self.columns[..row.spans.len().min(self.columns.len())];
                let pushed = block.push(columns, TypedInOrder(row.typed_cells()));
                pushed.map_err(|refusal| refusal.among(columns))?;
            }
            return Ok(());
        }
        let encoder = match &mut self.encoder {
            Some(encoder) => encoder,
            none => none.insert(LineEncoder::new(layout.format, &self.columns, &layout.settings)?),
        };
        for row in batch.iter() {
            let start = text.len();
            encoder.encode(InOrder(row.cells()), text).map_err(|it| it.among(&self.columns))?;
            sizes.push((text.len() - start) as u32);
        }
        runs.push(Run { lines: batch.len(), width: self.columns.len() });
        Ok(())
    }

    /// Adds the stretch to the table. The order of the flushes is the order of the rows.
    pub fn flush(&mut self) -> Result<(), WriteError> {
        let Layout { format, settings, .. } = &self.writer.layout;
        let State { columns, output } = &mut *lock(&self.writer.state);
        if self.columns.len() > columns.len() {
            columns.clone_from(&self.columns);
        }
        let Stretch { text, sizes, runs, block } = &mut self.stretch;
        match output {
            Output::Direct(stream) => stream.write_all(text.as_bytes())?,
            Output::Lines { .. } if sizes.is_empty() => {}
            Output::Lines { lines, .. } => {
                lines.open(*format, columns, settings)?;
                lines.append(text.as_bytes(), sizes, runs)?;
            }
            Output::Spooled(spool, _) => spool.append(block)?,
        }
        text.clear();
        sizes.clear();
        runs.clear();
        Ok(())
    }
}

impl<W> fmt::Debug for BatchPart<'_, W> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("BatchPart").field("columns", &self.columns).finish_non_exhaustive()
    }
}

fn rewound<F: Seek>(mut file: F) -> std::io::Result<F> {
    file.rewind().map(|()| file)
}
