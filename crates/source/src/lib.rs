//! Finds files in folders and S3, fingerprints them and chooses their rows.
//!
//! A [`Source`] is settings. Checked, it becomes a [`Feed`], which lists [`InputFile`]s and opens
//! each as [`Rows`].
//!
//! ```
//! use std::ops::ControlFlow;
//! use regather_record::{Place, Workers};
//! use regather_source::{Feed, InputFile, Opening, SelectSettings, Source, SourceError};
//!
//! let select = SelectSettings::default().query("SELECT Tag FROM file WHERE kW > 5");
//! let feed = Feed::new(&Source::default().selecting(select), &Place::default(), &Default::default())?;
//! let file = InputFile::from_bytes("pumps.csv", "Tag,kW\nP-1,7.5\nP-2,3\n");
//!
//! let (now, mut rows) = (jiff::ZonedDateTime::now(), 0);
//! let finished = feed.open(&file, Opening::at(&now))?.process(
//!     &Workers::default(),
//!     || (),
//!     |(), batch, _ticket| batch.len(),
//!     |(), count| Ok::<_, SourceError>(ControlFlow::Continue(rows += count)),
//! )?;
//! assert_eq!(rows, 1);
//! assert!(file.compare(&finished.fingerprint)?.is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod content;
pub mod delete_guards;
mod error;
mod feed;
mod files;
mod fingerprint;
mod input;
pub mod order;
mod query;
mod row_hashes;
mod rows;
#[cfg(feature = "s3")]
mod s3;
mod select;
mod settings;
mod supply;
mod versions;

pub use error::SourceError;
pub use feed::{Feed, Surroundings};
pub use files::folder::resolve as resolve_path;
pub use files::{FileStore, SharedStore, StoredFile};
pub use fingerprint::Fingerprint;
pub use input::{BatchSource, Batches, InputFile};
pub use order::FileOrder;
pub use regather_reader::{
    ContentType, HeaderRow, Mismatch, ReadError, ReadSettings, ReadingFacts, RecordIds, SheetInfo,
    SheetSelection, WidthUnit, is_totals_label,
};
pub use row_hashes::{HashedInput, RowHash};
pub use rows::{Finished, Opening, Rows};
pub use select::{Mark, PROGRESS_TARGET};
pub use settings::{FileSettings, S3Settings, Secret, SelectSettings, Source};
