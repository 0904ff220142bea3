//! Recognising the outputs that a state wrote in format 1. They record only digests, which depend
//! on the serialized order and Rust names of the settings.

use std::collections::BTreeMap;

use regather_record::hash::compute_text_digest;
use regather_rules::PastRun;
use serde::Serialize;

use super::Job;
use super::file::FileMark;

/// The note of a feed: a [basis](compute_basis), and the mark of each run's file.
pub(super) type FeedNote = (String, BTreeMap<u64, Option<FileMark>>);

pub(super) fn compute_digest(value: &impl Serialize) -> String {
    compute_text_digest(&serde_json::to_string(value).unwrap_or_default())
}

/// The digest of the state and the current settings, unless the filter reads the clock.
pub(super) fn compute_basis(job: &Job<'_>) -> String {
    compute_digest(&(job.state, &job.target.format_1_stamp, None::<String>))
}

/// The stamp in `regather_published` of tables that reflect `run` under the current settings.
pub(super) fn compute_tables_stamp(job: &Job<'_>, run: &PastRun) -> String {
    compute_digest(&(compute_basis(job), run))
}
