//! Turns many parties' lists of tags, documents and equipment into one traceable set of objects.
//!
//! A [`Register`] is one party's list. A [`Pipeline`] *captures* each delivery of it as it came,
//! *interprets* the rows by a class [`Library`], and *consolidates* all registers into objects, in
//! which the best priority wins each value. A [`Snapshot`] reads the objects of one run and says
//! where each value came from. Bad rows and files become [`Finding`]s, and the rest is loaded.
//!
//! ```
//! use regather::{CaptureMethod, Category, Id, Pipeline, Register};
//!
//! let pipeline = Pipeline::builder()
//!     .register(
//!         Register::primary("engineering", Category::Tag)
//!             .id(Id::column("Tag Number"))
//!             .capture(CaptureMethod::Full)
//!             .priority(2),
//!     )
//!     .register(Register::secondary("site", Category::Tag).id(Id::column("Tag")).priority(1))
//!     .in_memory()
//!     .build()?;
//!
//! pipeline.deliver("engineering", "rev-a.csv", "Tag Number,Make\nP-101,Halvern\n")?;
//! pipeline.deliver("site", "walkdown.csv", "Tag;Make\np-101;Norlund\n")?;
//!
//! let offers = pipeline.snapshot()?.explain(Category::Tag, "P-101")?.unwrap();
//! let story: Vec<_> = offers.iter().map(|offer| (offer.file.as_str(), offer.wins)).collect();
//! assert_eq!(story, [("walkdown.csv", true), ("rev-a.csv", false)]);
//! # Ok::<(), regather::Error>(())
//! ```
//!
//! [`PipelineBuilder::project`] reads the same settings from a `regather.toml`.
//!
//! | Module | For |
//! |---|---|
//! | [`source`] | how a [`Source`] finds and reads files, and a host's own store of them |
//! | [`sink`] | a host's own writer of objects |
//! | [`disk`] | a host's own file system |
//! | [`connector`] | moving rows between files and tables |
//! | [`conversion`] | reading one file outside any register |
//! | [`library`] | a class library in code |
//! | [`expr`], [`reader`], [`writer`] | the expression language and the formats, which also work alone |
//!
//! # Features
//!
//! All are off by default: `xlsx` (writing workbooks; reading needs none), `parquet`, `arrow`,
//! `sqlite`, `postgres` and `s3`.

#[cfg(feature = "arrow")]
mod arrow;
mod builder;
mod clock;
pub mod connector;
pub mod conversion;
mod diagnostics;
pub mod disk;
mod error;
mod export;
mod functions;
mod pipeline;
mod project;
mod publish;
mod register;
mod report;
mod reserved;
mod selection;
pub mod sink;
mod snapshot;
pub mod source;

pub use builder::PipelineBuilder;
pub use diagnostics::{Diagnostic, Diagnostics};
pub use error::{Error, Result};
pub use export::Export;
pub use functions::functions;
pub use pipeline::{Pipeline, RunOptions};
pub use project::{PROJECT_FILE, project_schema};
pub use publish::{Publish, PublishFailure};
pub use register::{Group, Id, LinkType, Register};
pub use report::Report;
pub use snapshot::{Key, Snapshot};

pub use regather_expr::Function;
pub use regather_library::Library;
pub use regather_record::pattern::{DateFormat, DecimalSeparator, PatternError};
pub use regather_record::{
    Association, Attribute, BoxError, Cancel, Category, CellKind, Change, ChangeKind, Code,
    DeserializeError, Finding, FindingTally, Mistake, Mistakes, Object, Place, RowCounts, Severity,
    Value,
};
pub use regather_rules::{
    CaptureMethod, ColumnSettings, Compacted, DuplicateAttribute, DuplicateRecord, FileCounts,
    ObjectCounts, Offer, PastRun, Progress, Referrer, RegisterSettings, RegisterType, Resolve,
    Stage, Summary, WhiteSpace,
};
pub use regather_source::{Source, SourceError};
pub use regather_store::StoreError;
pub use regather_writer::{Format, WriteError, WriteSettings};
#[cfg(feature = "arrow")]
pub use {arrow_array, arrow_schema};
pub use {
    jiff, rayon, regather_expr as expr, regather_library as library, regather_reader as reader,
    regather_writer as writer,
};
