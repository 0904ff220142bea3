//! One connector, as its settings were understood.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::tz::TimeZone;
use regather_connector_rules::{Direction, Field};
use regather_database::Database;
use regather_expr::Template;
use regather_record::pattern::{DateFormat, DecimalSeparator};
use regather_record::{Category, Place};
use regather_source::Feed;
use regather_writer::{Format, WriteSettings};

use crate::sync::SyncPlan;
use crate::{Connector, Mode, RepeatedFiles};

/// One connector.
#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) name: String,
    pub(crate) place: Place,
    pub(crate) settings: Connector,
    pub(crate) inlets: Vec<Inlet>,
    pub(crate) outlets: Vec<Outlet>,
    pub(crate) rejects: Option<FileTarget>,
    pub(crate) time_zone: Option<TimeZone>,
    /// Whether its rows may reach a sync, which needs the keys of those that are left out too.
    pub(crate) feeds_sync: bool,
}

#[derive(Debug)]
pub(crate) struct Inlet {
    pub(crate) feed: Feed,
    pub(crate) supplier: Supplier,
    /// Where the settings define this input.
    pub(crate) path: Place,
    pub(crate) is_incremental: bool,
    pub(crate) is_limited: bool,
    pub(crate) decimal_separator: Option<DecimalSeparator>,
    pub(crate) date_format: Option<DateFormat>,
    pub(crate) repeated_files: RepeatedFiles,
    pub(crate) guesses_types: bool,
    /// Whether files get every cell as text, as `text_mode = true` asks.
    pub(crate) is_text_only: bool,
    /// Whether the first row of a file is a header only because no setting says otherwise.
    pub(crate) assumes_header: bool,
}

#[derive(Debug)]
pub(crate) enum Supplier {
    Files,
    Table(TableName),
    Objects(Category),
    Connector(String, Place),
}

#[derive(Clone, Debug)]
pub(crate) struct TableName {
    /// The database's name in the settings.
    pub(crate) within: String,
    pub(crate) database: Database,
    pub(crate) table: String,
    /// The input or output that names it.
    pub(crate) place: Place,
}

#[derive(Debug)]
pub(crate) struct Outlet {
    pub(crate) target: Target,
    pub(crate) filter: Option<(Template, Place)>,
    /// Its `maximum_records`, and where that is set.
    pub(crate) limit: Option<(u64, Place)>,
    /// Set if its mode is `sync`.
    pub(crate) sync: Option<SyncPlan>,
}

#[derive(Debug)]
pub(crate) enum Target {
    Table(TableName, Mode),
    File(FileTarget),
}

#[derive(Debug)]
pub(crate) struct FileTarget {
    pub(crate) path: PathBuf,
    /// The path as the settings give it, for findings.
    pub(crate) configured_path: PathBuf,
    pub(crate) format: Format,
    pub(crate) write: Box<WriteSettings>,
    pub(crate) place: Place,
}

impl Plan {
    pub(crate) fn fields(&self) -> &[Field] {
        self.settings.field.as_deref().unwrap_or_default()
    }

    /// Whether any of its inputs has an `incremental_column`.
    pub(crate) fn is_incremental(&self) -> bool {
        self.inlets.iter().any(|inlet| inlet.is_incremental)
    }

    /// Whether the settings name a table output, even one with a configuration error.
    pub(crate) fn writes_table(&self) -> bool {
        self.settings.to.iter().flatten().any(|output| output.target.table.is_some())
    }

    /// Whether any of its outputs has the mode `sync`.
    pub(crate) fn has_sync(&self) -> bool {
        self.outlets.iter().any(|outlet| outlet.sync.is_some())
    }

    /// Its output files, and that of its rejected rows.
    pub(crate) fn written_files(&self) -> impl Iterator<Item = &FileTarget> {
        self.files().map(|(_, file)| file).chain(&self.rejects)
    }

    /// The settings that turn a row that was read into one that is written.
    pub(crate) fn mapping_shape(&self) -> serde_json::Value {
        let Connector { field, blind, source_id_field, sequence_field, .. } = &self.settings;
        serde_json::json!([field, blind, source_id_field, sequence_field])
    }

    /// Those settings, and the ones by which its inputs are read.
    pub(crate) fn shape(&self) -> serde_json::Value {
        let get_input_shape = |inlet: &Inlet| match self.get_conversion_settings(inlet) {
            conversion if conversion.is_empty() => serde_json::json!(inlet.feed.shape()),
            conversion => serde_json::json!([inlet.feed.shape(), conversion]),
        };
        let inputs = Vec::from_iter(self.inlets.iter().map(get_input_shape));
        serde_json::json!([inputs, self.mapping_shape()])
    }

    /// The `time_zone` and the input's `decimal_separator` by name, if they are set.
    pub(crate) fn get_conversion_settings(&self, inlet: &Inlet) -> BTreeMap<&'static str, &str> {
        let settings = [
            ("decimal_separator", inlet.decimal_separator.map(DecimalSeparator::name)),
            ("time_zone", self.settings.time_zone.as_deref()),
        ];
        settings.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    /// The columns that the fields read.
    pub(crate) fn sources(&self) -> Vec<String> {
        self.fields().iter().filter_map(|field| field.source.clone()).collect()
    }

    pub(crate) fn feeders(&self) -> impl Iterator<Item = (&str, &Place)> {
        self.inlets.iter().filter_map(|inlet| match &inlet.supplier {
            Supplier::Connector(name, place) => Some((name.as_str(), place)),
            _ => None,
        })
    }

    pub(crate) fn tables_read(&self) -> impl Iterator<Item = &TableName> {
        self.inlets.iter().filter_map(|inlet| match &inlet.supplier {
            Supplier::Table(name) => Some(name),
            _ => None,
        })
    }

    /// The outputs that are tables, with their positions among the outputs.
    pub(crate) fn tables(&self) -> impl Iterator<Item = (usize, &TableName, Mode)> {
        self.outlets.iter().enumerate().filter_map(|(at, outlet)| match &outlet.target {
            Target::Table(name, mode) => Some((at, name, *mode)),
            Target::File(_) => None,
        })
    }

    /// The outputs that are files, with their positions among the outputs.
    pub(crate) fn files(&self) -> impl Iterator<Item = (usize, &FileTarget)> {
        self.outlets.iter().enumerate().filter_map(|(at, outlet)| match &outlet.target {
            Target::File(file) => Some((at, file)),
            Target::Table(..) => None,
        })
    }

    pub(crate) fn direction(&self) -> Direction {
        let is_export = self.tables_read().count() == self.inlets.len()
            && self.files().count() == self.outlets.len().max(1);
        if is_export { Direction::Export } else { Direction::Import }
    }
}
