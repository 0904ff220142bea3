//! Where rows end: tables, files, and the file of rejected rows.

mod conversions;
mod file_stats;
mod files;
mod loads;
mod rejects;
mod steps;
mod tables;
mod usage;

pub(crate) use conversions::{ConversionLog, Conversions, RoundingCounts, Stage};
pub(crate) use file_stats::{CellLocation, FileStats};
pub(crate) use files::{Draft, commit_files};
pub(crate) use loads::{
    ContentLoad, ContentSpan, FileLoad, Ledger, LegacyLoad, Project, RowPrefix, StoredHistory,
};
pub(crate) use rejects::write_rejects;
pub(crate) use steps::Loading;
pub(crate) use tables::Destination;
pub(crate) use usage::{ColumnSources, FilledColumn, Overlap, TableUsage};
