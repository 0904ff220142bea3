//! The one file that says what the state is.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::segment::Summary;
use crate::{TableId, Version};

/// The version of the state format that this release writes.
pub const FORMAT_VERSION: u32 = 2;

pub(crate) const MANIFEST_NAME: &str = "manifest";
const SEGMENT_SUFFIX: &str = ".segment";

pub(crate) fn segment_name(number: u64) -> String {
    format!("{number:08}{SEGMENT_SUFFIX}")
}

pub(crate) fn segment_number(name: &str) -> Option<u64> {
    name.strip_suffix(SEGMENT_SUFFIX)?.parse().ok()
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// Drawn when the state was first made.
    pub(crate) identity: u64,
    pub(crate) version: Version,
    pub(crate) next_file: u64,
    pub(crate) tables: BTreeMap<TableId, TableListing>,
    /// Whatever the store's user committed with it.
    pub(crate) catalogue: Option<Box<RawValue>>,
}

impl Manifest {
    pub(crate) fn segments(&self) -> impl Iterator<Item = &SegmentListing> {
        self.tables.values().flat_map(|table| table.current.iter().chain(&table.past))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TableListing {
    pub(crate) current: Vec<SegmentListing>,
    pub(crate) past: Vec<SegmentListing>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct SegmentListing {
    pub(crate) file: u64,
    pub(crate) offset: u64,
    pub(crate) summary: Summary,
}

impl SegmentListing {
    /// Where it ends in its file.
    pub(crate) fn end(&self) -> u64 {
        self.offset.saturating_add(self.summary.total_length())
    }
}
