//! Targets whose settings have been checked.

use std::fmt;
use std::path::{Path, PathBuf};

use jiff::ZonedDateTime;
use regather_database::Database;
use regather_expr::Template;
use regather_record::{Category, Finding, Schema};
use regather_source::resolve_path;

use super::feed::FeedTarget;
use super::file::FileTarget;
use crate::selection::Selection;

#[derive(Debug)]
pub(crate) struct Target {
    pub(super) name: String,
    pub(super) destination: Destination,
    pub(super) category: Option<Category>,
    pub(super) filter: Option<Template>,
    /// A digest of everything but the state that decides what it holds.
    pub(super) stamp: String,
    /// The same, as state format 1 computed it.
    pub(super) format_1_stamp: String,
}

impl Target {
    pub(super) fn selection<'a>(&'a self, now: &'a ZonedDateTime) -> Selection<'a> {
        Selection { category: self.category, filter: self.filter.as_ref().map(|it| (it, now)) }
    }

    /// What is amiss in its settings, now that the objects' columns are known.
    pub(crate) fn findings(&self, schema: &Schema, now: &ZonedDateTime) -> Vec<Finding> {
        self.selection(now).sieve(schema).findings(&self.name)
    }
}

#[derive(Debug)]
pub(super) enum Destination {
    File(FileTarget),
    Feed(FeedTarget),
    Tables(Database),
}

impl Destination {
    /// Its file, or the first of its files.
    pub(super) fn path(&self) -> Option<PathBuf> {
        match self {
            Destination::File(file) => Some(file.path.clone()),
            Destination::Feed(feed) => Some(feed.path(1)),
            Destination::Tables(database) => database.path().map(Into::into),
        }
    }

    /// Whether the two would write to one file or database.
    pub(super) fn overlaps(&self, other: &Destination) -> bool {
        match (self.path(), other.path()) {
            (Some(own), Some(others)) => self.writes(&others) || other.writes(&own),
            _ => self.to_string() == other.to_string(),
        }
    }

    fn writes(&self, path: &Path) -> bool {
        let path = resolve_path(path);
        match self {
            Destination::Feed(feed) => feed.writes(&path),
            _ => self.path().is_some_and(|own| resolve_path(&own) == path),
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Destination::File(file) => file.path.display().fmt(formatter),
            Destination::Feed(feed) => feed.base.join(&feed.pattern).display().fmt(formatter),
            Destination::Tables(database) => database.fmt(formatter),
        }
    }
}
