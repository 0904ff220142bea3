//! How a [`Source`](crate::Source) finds and reads its files, and a host's own store of files.
//!
//! ```
//! use regather::Source;
//! use regather::source::{ReadSettings, SelectSettings};
//!
//! let pumps = Source::files("inbox/vendor-*.xlsx")
//!     .reading(ReadSettings::default().sheet("Pumps"))
//!     .selecting(SelectSettings::default().row_filter("<< @Status != 'Void' >>"));
//! ```

pub use regather_source::{
    ContentType, FileOrder, FileSettings, FileStore, HeaderRow, InputFile, Mismatch,
    PROGRESS_TARGET, ReadSettings, S3Settings, SelectSettings, SheetSelection, StoredFile,
    WidthUnit,
};
