//! The settings that say which files are read, and which of their rows.

mod s3;
mod source;

use std::path::PathBuf;

use regather_record::pattern::DateFormat;
pub use s3::{S3Settings, Secret};
pub use source::Source;

use crate::FileOrder;

regather_record::settings! {
    /// Where the files are, and what becomes of them.
    pub struct FileSettings {
        /// The folder that holds the files, or `s3://bucket/prefix`. The default is the project
        /// folder.
        file_path: PathBuf,
        /// A glob that picks the files, ignoring case. The default is `*` when `file_path` is set.
        file_name: String,
        /// Deletes each file once all of it is safely committed.
        delete_when_done: bool,
        /// Moves each file to this folder once all of it is safely committed.
        move_when_done: PathBuf,
        /// The order of the files: `arrival`, `name`, `modified`, or a template over
        /// `$[source.file]` that gives a sort key. By default a later arrival wins, and a file that
        /// conflicts with another in an ambiguous order is rejected.
        file_order: FileOrder,
    }
}

regather_record::settings! {
    /// Which rows and columns of each input are taken.
    pub struct SelectSettings {
        /// How many data rows are read from each input. The default, 0, is no limit.
        maximum_records: u64,
        /// A condition that a row must meet.
        row_filter: String,
        /// The first row to keep, from 1, among those that passed the filter.
        start_record: u64,
        /// Keeps the first row and every nth after it.
        sample_every: u64,
        /// The columns to keep. The default is all.
        column_filter: Vec<String>,
        /// A `SELECT` statement that stands in for `row_filter` and `column_filter`.
        query: String,
        /// For outputs that have types: `true` writes every cell as text, and `false` guesses the
        /// types of text columns. By default only the cells that the input typed keep their types.
        text_mode: bool,
        /// How many rows the types are guessed from. The default is 25.
        guess_rows: usize,
        /// A date-time column. Each run takes only the rows that are newer than those it has.
        incremental_column: String,
        /// The date and time at which the first incremental scan starts.
        last_scanned_on: String,
        /// How dates are written: a Java pattern, `excel`, `unix` or `unix-ms`. ISO dates need none.
        date_format: DateFormat,
        /// A label for the input, which expressions read as `$[source.id]`.
        input_identifier: String,
        /// Logs progress each time this many rows have been read.
        sample_count: u64,
        /// The seconds for which an incremental input must be unchanged before a last line without
        /// a line end is loaded. The default is 3600.
        line_end_timeout: u64,
    }
}

impl SelectSettings {
    /// The names of the given settings that leave rows out by their position or age. Such rows
    /// still exist, so a job that deletes what a file does not mention must refuse these.
    pub fn omitting(&self) -> Vec<&'static str> {
        let settings = [
            ("maximum_records", self.maximum_records > Some(0)),
            ("start_record", self.start_record > Some(1)),
            ("sample_every", self.sample_every > Some(1)),
            ("incremental_column", self.incremental_column.is_some()),
        ];
        settings.into_iter().filter_map(|(name, omits)| omits.then_some(name)).collect()
    }
}
