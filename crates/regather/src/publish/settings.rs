//! What to publish, and where.

use std::path::PathBuf;

use regather_record::settings::{Description, Setting, Settings, read_table, table_schema};
use regather_record::{Category, Mistakes, Place};
use regather_writer::{Format, WriteSettings};
use serde::{Deserialize, Serialize};

regather_record::settings! {
    /// The settings of `[publish.NAME]`, but for those of its format.
    pub(super) struct TargetSettings {
        /// The file to keep up to date.
        path: PathBuf,
        /// `csv`, `tsv`, `jsonl`, `json`, `parquet`, `xlsx`, `eiwm` or `fixed`. The default is the
        /// extension of `path`.
        format: Format,
        /// The name of the database whose reporting tables are kept up to date.
        database: String,
        /// Takes only the objects of this category.
        category: Category,
        /// Takes only the objects that meet this condition. Its fields are the table's columns.
        filter: String,
        /// Writes a JSON Lines file of each run's changes. `path` then holds `{run}`.
        changes: bool,
    }
}

/// A target that each run brings up to date: a file, a feed of changes or reporting tables.
///
/// ```
/// use regather::{Category, Publish};
///
/// let pumps = Publish::file("out/pumps.csv").category(Category::Tag).filter("<< @class = 'pump' >>");
/// let feed = Publish::changes("out/changes-{run}.jsonl");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Publish {
    pub(super) target: TargetSettings,
    pub(super) write: WriteSettings,
}

impl Publish {
    fn new(target: TargetSettings) -> Publish {
        Publish { target, write: WriteSettings::default() }
    }

    /// A file of the objects, in the format of its extension.
    pub fn file(path: impl Into<PathBuf>) -> Publish {
        Publish::new(TargetSettings::default().path(path))
    }

    /// A JSON Lines file of changes for each run, whose number replaces `{run}` in the path.
    pub fn changes(path: impl Into<PathBuf>) -> Publish {
        Publish::new(TargetSettings::default().path(path).changes(true))
    }

    /// The reporting tables in the pipeline's database of this name.
    pub fn database(name: impl Into<String>) -> Publish {
        Publish::new(TargetSettings::default().database(name))
    }

    /// Writes this format, whatever the extension.
    pub fn format(self, format: Format) -> Publish {
        Publish { target: self.target.format(format), ..self }
    }

    /// Takes only the objects of this category.
    pub fn category(self, category: Category) -> Publish {
        Publish { target: self.target.category(category), ..self }
    }

    /// Takes only the objects that meet a condition, whose fields are the table's columns.
    pub fn filter(self, condition: impl Into<String>) -> Publish {
        Publish { target: self.target.filter(condition), ..self }
    }

    /// Writes the file with these settings.
    pub fn writing(self, write: WriteSettings) -> Publish {
        Publish { write, ..self }
    }
}

impl Settings for Publish {
    fn set(&mut self, name: &str, value: &toml::Value, at: &Place, found: &mut Mistakes) -> bool {
        self.target.set(name, value, at, found) || self.write.set(name, value, at, found)
    }

    fn inherit(&mut self, parent: &Publish) {
        self.target.inherit(&parent.target);
        self.write.inherit(&parent.write);
    }

    fn given(&self) -> Vec<&'static str> {
        [self.target.given(), self.write.given()].concat()
    }

    fn describe() -> Vec<Description> {
        <(TargetSettings, WriteSettings)>::describe()
    }
}

impl Setting for Publish {
    fn read(value: &toml::Value, place: &Place, mistakes: &mut Mistakes) -> Option<Self> {
        read_table(value, place, mistakes)
    }

    fn schema() -> serde_json::Value {
        table_schema::<Publish>()
    }
}
