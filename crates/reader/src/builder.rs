//! Opens a reader.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use regather_record::{Code, Place};

use crate::decoder::{BatchSize, Context};
use crate::input::Input;
use crate::limits::{Allowance, Limits};
use crate::{ReadError, ReadSettings, Reader, RecordIds, format};

/// Says how to read an input, then opens it. [`Reader::builder`] makes one.
///
/// ```
/// use regather_reader::{ReadSettings, Reader};
///
/// let reader = Reader::builder()
///     .settings(ReadSettings::default().null_values(["n/a"]))
///     .wanted_columns(["Tag"])
///     .open("Pump list;Rev 3\nTag;kW\nP-1;n/a\n".as_bytes())?;
/// assert_eq!(reader.columns().unwrap().names(), ["Tag", "kW"]);
/// # Ok::<(), regather_reader::ReadError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReaderBuilder {
    settings: ReadSettings,
    name: Option<String>,
    wanted_columns: Vec<String>,
    record_ids: RecordIds,
    prefers_first_sheet: bool,
    is_growing: bool,
    batch_bytes: Option<usize>,
}

impl ReaderBuilder {
    /// Reads with these settings.
    pub fn settings(self, settings: ReadSettings) -> Self {
        ReaderBuilder { settings, ..self }
    }

    /// Gives the file's name, whose extension tells the format when the content does not.
    pub fn name(self, name: impl Into<String>) -> Self {
        ReaderBuilder { name: Some(name.into()), ..self }
    }

    /// Names the columns that the caller needs. They pick out the sheet and the header row when
    /// the settings do not; all columns are read either way.
    pub fn wanted_columns(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        ReaderBuilder { wanted_columns: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Says how the caller identifies records.
    pub fn record_ids(self, record_ids: RecordIds) -> Self {
        ReaderBuilder { record_ids, ..self }
    }

    /// Reads the first sheet that has the caller's columns. Otherwise several such sheets reject
    /// the file, unless `sheet` is set.
    pub fn prefer_first_sheet(self) -> Self {
        ReaderBuilder { prefers_first_sheet: true, ..self }
    }

    /// Says that the input may still be written to. A short last row without a line end is then
    /// read like any short row, and marked by [`Batch::unterminated_line`](crate::Batch).
    pub fn growing(self, is_growing: bool) -> Self {
        ReaderBuilder { is_growing, ..self }
    }

    /// Puts about this many bytes of input in a batch, from 1 to 64 MiB. The default is 1 MiB.
    /// The rows do not depend on it.
    pub fn batch_bytes(self, bytes: usize) -> Self {
        ReaderBuilder { batch_bytes: Some(bytes), ..self }
    }

    /// Opens a stream, which needs no buffer. A workbook or Parquet file is read to its end at
    /// once, into memory or a temporary file.
    pub fn open<'a>(self, stream: impl Read + Send + 'a) -> Result<Reader<'a>, ReadError> {
        self.open_input(Input::stream(stream))
    }

    /// Opens a file that is at its start. A workbook or Parquet file is read in place.
    pub fn open_file(self, file: File) -> Result<Reader<'static>, ReadError> {
        self.open_input(Input::file(file)?)
    }

    /// Opens the file at `path`, under that name unless it was given another.
    pub fn open_path(mut self, path: impl AsRef<Path>) -> Result<Reader<'static>, ReadError> {
        let path = path.as_ref();
        let file = File::open(path).map_err(|error| {
            ReadError::new(Code::UnreadableFile, format!("cannot open {}: {error}", path.display()))
        })?;
        self.name.get_or_insert_with(|| path.to_string_lossy().into_owned());
        self.open_file(file)
    }

    fn open_input(self, input: Input<'_>) -> Result<Reader<'_>, ReadError> {
        self.settings.check(&Place::default())?;
        let context = Context {
            limits: Limits::new(&self.settings),
            allowance: Allowance::new(&self.settings),
            settings: self.settings,
            wanted_columns: self.wanted_columns,
            record_ids: self.record_ids,
            prefers_first_sheet: self.prefers_first_sheet,
            is_growing: self.is_growing,
            batch_size: BatchSize(self.batch_bytes.unwrap_or(1 << 20).clamp(1, 64 << 20)),
        };
        let table = format::open(input, self.name.as_deref().unwrap_or_default(), &context)?;
        Ok(Reader::new(table, context.settings.null_values.unwrap_or_default()))
    }
}
