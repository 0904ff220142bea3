//! All the settings of an input, as one table.

use regather_reader::ReadSettings;
use regather_record::settings::{
    Description, Setting, Settings, read_table, serde_json, table_schema, toml,
};
use regather_record::{Mistakes, Place};
use serde::{Deserialize, Serialize};

use super::{FileSettings, SelectSettings};
use crate::files::pattern::split_folders;
use crate::{FileOrder, FileStore, SharedStore};

/// Which files a job reads, how it reads them, and which rows it takes.
///
/// ```
/// use regather_source::{ReadSettings, SelectSettings, Source};
///
/// let source = Source::files("inbox/eng-*.csv")
///     .reading(ReadSettings::default().encoding("windows-1252"))
///     .selecting(SelectSettings::default().row_filter("<< @Area = 'A1' >>"))
///     .move_when_done("archive");
/// assert_eq!(source.files.file_name.unwrap(), "eng-*.csv");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    /// Where the files are, and what becomes of them.
    pub files: FileSettings,
    /// How each is read.
    pub read: ReadSettings,
    /// Which rows and columns are taken.
    pub select: SelectSettings,
    /// The host's own place of files, which stands in for `file_path`.
    #[serde(skip)]
    pub store: Option<SharedStore>,
}

impl Source {
    /// The files that match a pattern, such as `inbox/eng-*.csv` or `s3://bucket/lists/*.xlsx`.
    pub fn files(pattern: impl AsRef<str>) -> Source {
        let (folder, name) = split_folders(pattern.as_ref());
        let files = FileSettings {
            file_path: (!folder.is_empty()).then(|| folder.into()),
            file_name: (!name.is_empty()).then(|| name.into()),
            ..FileSettings::default()
        };
        Source { files, ..Source::default() }
    }

    /// The files of a host's own store whose names match a glob.
    pub fn stored(store: impl FileStore + 'static, file_name: impl Into<String>) -> Source {
        let files = FileSettings::default().file_name(file_name);
        Source { files, store: Some(SharedStore::new(store)), ..Source::default() }
    }

    /// Reads each file with these settings.
    #[must_use]
    pub fn reading(self, read: ReadSettings) -> Source {
        Source { read, ..self }
    }

    /// Takes the rows and columns that these settings choose.
    #[must_use]
    pub fn selecting(self, select: SelectSettings) -> Source {
        Source { select, ..self }
    }

    /// Deletes each file once all of it is safely committed.
    #[must_use]
    pub fn delete_when_done(self) -> Source {
        Source { files: self.files.delete_when_done(true), ..self }
    }

    /// Moves each file to `folder` once all of it is safely committed.
    #[must_use]
    pub fn move_when_done(self, folder: impl Into<std::path::PathBuf>) -> Source {
        Source { files: self.files.move_when_done(folder), ..self }
    }

    /// Applies the files in this order.
    #[must_use]
    pub fn file_order(self, order: impl Into<FileOrder>) -> Source {
        Source { files: self.files.file_order(order), ..self }
    }
}

impl Settings for Source {
    fn set(&mut self, name: &str, value: &toml::Value, at: &Place, found: &mut Mistakes) -> bool {
        self.files.set(name, value, at, found)
            || self.read.set(name, value, at, found)
            || self.select.set(name, value, at, found)
    }

    /// A setting that is given shuts out an inherited rival, so that the nearest wins.
    fn inherit(&mut self, parent: &Source) {
        let Source { mut files, read, mut select, store } = parent.clone();
        if self.store.is_none() && self.files.file_path.is_none() {
            self.store = store;
        }
        if self.files.delete_when_done.is_some() || self.files.move_when_done.is_some() {
            (files.delete_when_done, files.move_when_done) = (None, None);
        }
        if self.select.query.is_some() {
            (select.row_filter, select.column_filter) = (None, None);
        }
        if self.select.row_filter.is_some() || self.select.column_filter.is_some() {
            select.query = None;
        }
        self.files.inherit(&files);
        self.read.inherit(&read);
        self.select.inherit(&select);
    }

    fn given(&self) -> Vec<&'static str> {
        [self.files.given(), self.read.given(), self.select.given()].concat()
    }

    fn describe() -> Vec<Description> {
        [FileSettings::describe(), ReadSettings::describe(), SelectSettings::describe()].concat()
    }
}

impl Setting for Source {
    fn read(value: &toml::Value, place: &Place, mistakes: &mut Mistakes) -> Option<Self> {
        read_table(value, place, mistakes)
    }

    fn schema() -> serde_json::Value {
        table_schema::<Source>()
    }
}
