//! Writing a table whose columns are known, but whose types come from the kinds of its cells.

use std::io::Write;
use std::sync::Mutex;

use regather_record::{Place, Workers};

use crate::spool::Spool;
use crate::stream::into_inner;
use crate::{Column, Format, TablePart, TableWriter, WriteError, WriteSettings};

/// A [`TableWriter`] that keeps the kinds given to [`TablePart::push_typed`] in Parquet too.
///
/// A text column of Parquet gets the narrowest type that holds all its cells exactly, if they all
/// have a kind of that type. Its rows wait in a temporary file until that is known.
///
/// ```
/// use regather_record::{Cell, CellKind, Workers};
/// use regather_writer::{Column, Format, TypingWriter, WriteSettings};
///
/// let columns = vec![Column::text("kW")];
/// let writer = TypingWriter::new(Format::Csv, columns, &WriteSettings::default(), Vec::new())?;
/// let mut part = writer.create_part();
/// part.push_typed([(Cell::Text("7.5"), CellKind::Number)])?;
/// part.flush()?;
/// assert_eq!(writer.finish(&Workers::default())?, b"kW\n7.5\n");
/// # Ok::<(), regather_writer::WriteError>(())
/// ```
#[derive(Debug)]
pub struct TypingWriter<W>(Output<W>);

#[derive(Debug)]
enum Output<W> {
    Direct(TableWriter<W>),
    Parquet { columns: Vec<Column>, settings: WriteSettings, spool: Mutex<Spool>, out: Mutex<W> },
}

impl<W: Write + Send> TypingWriter<W> {
    /// Starts the file.
    ///
    /// # Errors
    /// If `settings` do not suit `format`, or `out` or a temporary file cannot be written.
    pub fn new(
        format: Format,
        columns: Vec<Column>,
        settings: &WriteSettings,
        out: W,
    ) -> Result<TypingWriter<W>, WriteError> {
        if format != Format::Parquet {
            return Ok(TypingWriter(Output::Direct(TableWriter::new(
                format, columns, settings, out,
            )?)));
        }
        settings.check(format, &Place::default())?;
        let spool = Mutex::new(Spool::new()?);
        Ok(TypingWriter(Output::Parquet {
            columns,
            settings: settings.clone(),
            spool,
            out: Mutex::new(out),
        }))
    }

    /// The indexes of the columns whose names the header escapes as formulas.
    pub fn escaped_header_columns(&self) -> &[usize] {
        match &self.0 {
            Output::Direct(writer) => writer.escaped_header_columns(),
            Output::Parquet { .. } => &[],
        }
    }

    /// A part for one worker.
    pub fn create_part(&self) -> TablePart<'_> {
        match &self.0 {
            Output::Direct(writer) => writer.part(),
            Output::Parquet { columns, spool, .. } => TablePart::from_spool(columns, spool),
        }
    }

    /// Ends the file and returns the output. Rows not yet flushed are left out.
    ///
    /// # Errors
    /// If the output cannot be written, or `workers` is cancelled.
    pub fn finish(self, workers: &Workers) -> Result<W, WriteError> {
        match self.0 {
            Output::Direct(writer) => writer.finish(),
            Output::Parquet { columns, settings, spool, out } => into_inner(spool).write_table(
                Format::Parquet,
                columns,
                &settings,
                into_inner(out),
                workers,
            ),
        }
    }
}
