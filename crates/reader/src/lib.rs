//! Reads untidy delimited, fixed-width, workbook, XML, JSON and HTML files as rows.
//!
//! The format, the delimiter and the header row are found from the content. A cell is its text as
//! written, memory does not grow with the file, and whatever is odd is reported with its line.
//!
//! ```
//! use regather_reader::{Cell, Code, Reader};
//!
//! let file = "Pump list rev 3\n\nTag;Size;Loop\nP-1;6\";0042\nTotal;;1\n";
//! let mut reader = Reader::open(file.as_bytes())?;
//!
//! let row = reader.next_row()?.unwrap();
//! assert_eq!((row.get("Size"), row.get("Loop")), (Cell::Text("6\""), Cell::Text("0042")));
//! assert!(reader.next_row()?.is_none());
//!
//! let codes: Vec<_> = reader.take_findings().iter().map(|finding| finding.code).collect();
//! assert_eq!(codes, [Code::SkippedPreamble, Code::TotalsRow]);
//! # Ok::<(), regather_reader::ReadError>(())
//! ```
//!
//! [`Reader::builder`] takes [`ReadSettings`]. A [`Reader`] also gives structs through serde,
//! whole batches, or batches on several threads.

mod book;
mod builder;
mod decoder;
mod delimited;
mod detect;
mod error;
mod facts;
mod fixed;
mod format;
mod ids;
mod input;
mod limits;
mod lines;
#[cfg(feature = "parquet")]
mod parquet;
mod polish;
mod reader;
mod settings;
mod shield;
mod table;
mod tree;

pub use builder::ReaderBuilder;
pub use error::ReadError;
pub use facts::ReadingFacts;
pub use ids::{RecordIds, StoredIdTest};
pub use reader::{Reader, SheetInfo};
pub use regather_record::{Batch, Cell, CellKind, Code, Columns, Finding, Row, Severity, Workers};
pub use settings::{ContentType, HeaderRow, Mismatch, ReadSettings, SheetSelection, WidthUnit};
pub use shield::catches_panic;
pub use table::totals::is_totals_label;
