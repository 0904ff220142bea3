//! A source whose settings have been checked.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::ZonedDateTime;
use regather_expr::{Environment, Template};
use regather_record::hash::to_canonical_json;
use regather_record::pattern::{DateFormat, DecimalSeparator};
use regather_record::{Code, Finding, Mistakes, Place};

use crate::content::Content;
use crate::files::{Disposal, Files};
use crate::order::{CompiledOrder, DeliveryQueue, FileHistory, FileId};
use crate::select::Selection;
use crate::{
    Fingerprint, InputFile, Mark, Opening, ReadSettings, Rows, S3Settings, SelectSettings, Source,
    SourceError,
};

/// What a [`Source`] takes from the project around it.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    /// The folder that relative paths start from.
    pub base: PathBuf,
    /// The functions and constants that a row filter can use.
    pub environment: Environment,
    /// How to reach S3.
    pub s3: S3Settings,
}

/// A checked [`Source`], which lists its files and opens them as rows. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Feed {
    files: Option<Arc<Files>>,
    order: CompiledOrder,
    pub(crate) read: Arc<ReadSettings>,
    pub(crate) selection: Arc<Selection>,
    /// The fields that the operators of the row filter read with a decimal comma.
    decimal_comma_fields: Vec<String>,
}

impl Feed {
    /// Checks the settings, whose table is at `place`. No file is read and no server is asked.
    pub fn new(source: &Source, place: &Place, around: &Surroundings) -> Result<Feed, Mistakes> {
        let mut mistakes = Mistakes::default();
        let files = mistakes.absorb(Files::new(source, place, around));
        mistakes.absorb(source.read.check(place));
        let selection = mistakes.absorb(Selection::new(&source.select, place, &around.environment));
        let file_order = source.files.file_order.as_ref();
        let order = mistakes.absorb(CompiledOrder::compile(file_order, place, &around.environment));
        let clears_away =
            source.files.delete_when_done == Some(true) || source.files.move_when_done.is_some();
        if source.select.maximum_records.is_some_and(|most| most > 0)
            && (clears_away || source.select.incremental_column.is_some())
        {
            let cause = if clears_away {
                "the file is cleared away"
            } else {
                "the incremental mark may pass them"
            };
            mistakes.add(
                place.join("maximum_records"),
                format!("the rows after these would never be read, as {cause}"),
            );
        }
        let (Some(files), Some(order), Some(selection)) = (files, order, selection) else {
            return Err(mistakes);
        };
        let read = Arc::new(source.read.clone());
        mistakes.or_ok(Feed {
            files: files.map(Arc::new),
            order,
            read,
            selection: Arc::new(selection),
            decimal_comma_fields: Vec::new(),
        })
    }

    /// Makes the operators of the row filter read each field with the separator that
    /// `get_separator` returns for its name.
    #[must_use]
    pub fn with_decimal_separators(
        self,
        get_separator: impl Fn(&str) -> Option<DecimalSeparator>,
    ) -> Feed {
        let filter = self.selection.get_filter().filter(|filter| filter.reads_numbers());
        let mut decimal_comma_fields = filter.map_or_default(|filter| filter.fields().to_vec());
        decimal_comma_fields.retain(|name| get_separator(name) == Some(DecimalSeparator::Comma));
        Feed { decimal_comma_fields, ..self }
    }

    /// The fields that the operators of the row filter read with a decimal comma.
    pub fn get_decimal_comma_fields(&self) -> &[String] {
        &self.decimal_comma_fields
    }

    /// Whether it names any files. One that does not can still open those that it is handed.
    pub fn has_files(&self) -> bool {
        self.files.is_some()
    }

    /// The matching files, in the natural order of their names. A missing folder has none.
    pub fn list(&self) -> Result<Vec<InputFile>, SourceError> {
        self.files.as_ref().map_or(Ok(Vec::new()), |files| files.list())
    }

    /// Compares `listing` with `history`, and puts the files in the order that `file_order` gives.
    pub fn queue_files(
        &self,
        history: FileHistory,
        listing: &[InputFile],
        now: &ZonedDateTime,
    ) -> DeliveryQueue {
        self.queue_shared_files(history, listing, self.disposes(), now)
    }

    /// As [`Feed::queue_files`], for files that another feed may delete or move. `disposes` says
    /// whether any feed does.
    pub fn queue_shared_files(
        &self,
        history: FileHistory,
        listing: &[InputFile],
        disposes: bool,
        now: &ZonedDateTime,
    ) -> DeliveryQueue {
        DeliveryQueue::from_listing(history, listing, &self.order, disposes, now)
    }

    /// Whether `file_order` is set.
    pub fn has_file_order(&self) -> bool {
        !matches!(self.order, CompiledOrder::Inferred)
    }

    /// The path or URL of the directory that holds its files.
    pub fn get_directory(&self) -> Option<String> {
        self.files.as_ref().map(|files| files.get_directory())
    }

    /// The file's own name for a column that a query may have renamed.
    pub fn get_source_column<'a>(&'a self, name: &'a str) -> &'a str {
        self.selection.source_of(name)
    }

    /// The same feed, giving every row and column.
    pub(crate) fn without_selection(&self) -> Feed {
        Feed { selection: Arc::default(), ..self.clone() }
    }

    /// The position of each captured file of `history`, by which a late file follows its series.
    pub fn rank_files(&self, history: &FileHistory) -> HashMap<FileId, usize> {
        DeliveryQueue::rank_files(history, &self.order)
    }

    /// Whether a file at this path would be listed.
    pub fn matches(&self, path: &Path) -> bool {
        self.files.as_ref().is_some_and(|files| files.matches(path))
    }

    /// The folder and the glob, for messages.
    pub fn pattern(&self) -> &str {
        self.files.as_ref().map_or("", |files| &files.shown)
    }

    /// The finding that reports an empty list.
    pub fn no_files(&self) -> Finding {
        Finding::info(Code::NoFiles, format!("no file matches `{}`", self.pattern()))
    }

    /// Whether a scan would take every row, because `mark` is about another column and
    /// `last_scanned_on` is unset.
    pub fn restarts_scan(&self, mark: &Mark) -> bool {
        let SelectSettings { incremental_column, last_scanned_on, .. } = &self.selection.settings;
        last_scanned_on.is_none()
            && incremental_column.as_ref().is_some_and(|column| !mark.is_about(column))
    }

    /// The `input_identifier`.
    pub fn identifier(&self) -> Option<&str> {
        self.selection.settings.input_identifier.as_deref()
    }

    /// The row filter, or the query's condition.
    pub fn get_filter(&self) -> Option<&Template> {
        self.selection.get_filter()
    }

    /// The columns of the file that the row filter or the query's condition reads.
    pub fn filter_fields(&self) -> &[String] {
        self.selection.filter_fields()
    }

    /// A text that changes whenever the settings would give other rows from the same file.
    /// Patterns, limits, disposal and progress play no part.
    pub fn shape(&self) -> String {
        let read = ReadSettings {
            max_record_bytes: None,
            max_columns: None,
            max_depth: None,
            max_unpack_ratio: None,
            unpack_free_bytes: None,
            max_held_bytes: None,
            ..ReadSettings::clone(&self.read)
        };
        let mut select = SelectSettings {
            sample_count: None,
            line_end_timeout: None,
            ..self.selection.settings.clone()
        };
        // Otherwise dates are only read when the captured rows are interpreted.
        if !self.reads_dates() {
            select.date_format = None;
        }
        to_canonical_json(&(read, select, self.selection.constants()))
    }

    /// The `date_format`, if [`Feed::shape`] leaves it out.
    pub fn get_unhashed_date_format(&self) -> Option<&DateFormat> {
        if self.reads_dates() { None } else { self.selection.settings.date_format.as_ref() }
    }

    fn reads_dates(&self) -> bool {
        let settings = &self.selection.settings;
        settings.incremental_column.is_some() || settings.text_mode == Some(false)
    }

    /// Whether files are deleted or moved when they are done.
    pub fn disposes(&self) -> bool {
        self.files.as_ref().is_some_and(|files| files.disposal.is_some())
    }

    /// Whether files are moved when they are done.
    pub fn moves(&self) -> bool {
        self.files.as_ref().is_some_and(|files| matches!(files.disposal, Some(Disposal::Move(_))))
    }

    /// Deletes or moves a file, as the settings ask, and tells whether it did. A file whose
    /// content is no longer what was `read` stays. Call it only once all its rows are committed.
    pub fn dispose(&self, file: &InputFile, read: &Fingerprint) -> Result<bool, SourceError> {
        self.files.as_ref().map_or(Ok(false), |files| files.dispose(file, read))
    }

    /// Opens a file, whose fingerprint is taken as it is read.
    pub fn open<'a>(
        &self,
        file: &InputFile,
        opening: Opening<'a>,
    ) -> Result<Rows<'a>, SourceError> {
        Rows::open(self, file, opening, std::convert::identity)
    }

    /// Opens a file without taking its fingerprint, so no more is read than the rows need.
    pub fn preview<'a>(
        &self,
        file: &InputFile,
        opening: Opening<'a>,
    ) -> Result<Rows<'a>, SourceError> {
        Rows::open(self, file, opening, Content::unhashed)
    }
}
