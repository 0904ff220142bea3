//! Writes rows and objects as delimited text, fixed width, JSON, xlsx, Parquet and EIWM.
//!
//! Every writer hands out parts, one for each worker. The parts encode stretches of rows at the
//! same time and are flushed in order. The bytes written depend only on the rows, never on how
//! they were shared out.

mod batches;
mod buffer;
mod eiwm;
mod error;
mod format;
mod inference;
mod json;
mod object_table;
mod objects;
#[cfg(feature = "parquet")]
mod parquet;
mod row;
mod settings;
mod spool;
mod stream;
mod table;
mod text;
mod typed;
mod typing_writer;
#[cfg(feature = "xlsx")]
mod xlsx;

pub use batches::{BatchPart, BatchWriter};
pub use error::{Problem, WriteError};
pub use format::Format;
pub use json::JsonLines;
pub use object_table::ObjectTable;
pub use objects::ObjectWriter;
pub use row::Column;
pub use settings::{WidthUnit, WriteSettings};
pub use table::{TablePart, TableWriter};
pub use typed::{TypeSurvey, Typed};
pub use typing_writer::TypingWriter;
