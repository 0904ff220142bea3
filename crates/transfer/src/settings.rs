//! The settings of connectors and databases.

use std::path::PathBuf;

use regather_connector_rules::Field;
use regather_record::pattern::{DateFormat, DecimalSeparator};
use regather_record::settings::{
    Description, Setting, Settings, read_table, serde_json, table_schema, toml,
};
use regather_record::{Category, Mistakes, Place};
use regather_source::{Secret, SelectSettings, Source};
use regather_writer::{Format, WriteSettings};
use serde::{Deserialize, Serialize};

use crate::OnMissing;

regather_record::settings! {
    /// A database that connectors and reporting tables can name.
    pub struct DatabaseSettings {
        /// `sqlite:PATH`, or `postgres://USER:PASSWORD@HOST:PORT/NAME`.
        url: Secret,
    }
}

regather_record::keywords! {
    /// How rows are written to a table.
    #[derive(Default)]
    pub enum Mode {
        /// A row replaces the values of the stored row with its key, or is added.
        #[default]
        Upsert = "upsert",
        /// A row is added, and rejected if its key is there.
        Insert = "insert",
        /// A row changes the stored row with its key, and is rejected if there is none.
        Update = "update",
        /// As `Upsert`, for a complete list. `on_missing` then handles the rows that it lacks.
        Sync = "sync",
    }
}

regather_record::keywords! {
    /// What becomes of a file that repeats or changes rows which a table has added or appended.
    #[derive(Default)]
    pub enum RepeatedFiles {
        /// Loaded rows are skipped, and a file in which they have changed is rejected.
        #[default]
        Check = "check",
        /// Every new or changed file is loaded whole.
        Load = "load",
    }
}

regather_record::settings! {
    /// Moves rows from inputs to outputs through a list of fields.
    pub struct Connector {
        /// Where rows come from. A list gives several inputs.
        from: Vec<Input>,
        /// Where rows go. A list writes several outputs. Without any, the connector feeds a
        /// register or another connector.
        to: Vec<Output>,
        /// The fields, in order. Without any, columns go to the columns of the same name.
        field | "fields": Vec<Field>,
        /// Without fields, gives columns to the table's by position rather than by name.
        blind: bool,
        /// How tables are written: `upsert` (the default), `insert`, `update` or `sync`.
        mode: Mode,
        /// The `on_missing` of each synced table that has none of its own.
        on_missing: OnMissing,
        /// The `scope` of each synced table that has none of its own.
        scope: String,
        /// The `max_delete_percent` of each synced table that has none of its own.
        max_delete_percent: f64,
        /// A column that is appended, with the `input_identifier` of each row's input.
        source_id_field: String,
        /// A column that is appended, with a running number from 1.
        sequence_field: String,
        /// A file that receives the rejected rows, with their places and reasons: a path, or
        /// `{ path, escape_formulas }`.
        rejects: Rejects,
        /// The zone of times without an offset, in inputs and in table columns: an IANA name, or
        /// an offset such as `+09:00`. Without it such a time is UTC in a `timestamptz` column,
        /// and a `timestamp` column rejects a time that has an offset.
        time_zone: String,
    }
}

/// The file of rejected rows. A path converts into one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rejects {
    /// The file, in the format of its extension.
    pub path: PathBuf,
    /// Puts `'` before a cell that a spreadsheet would run as a formula. It is on by default.
    pub escape_formulas: Option<bool>,
}

impl<P: Into<PathBuf>> From<P> for Rejects {
    fn from(path: P) -> Rejects {
        Rejects { path: path.into(), escape_formulas: None }
    }
}

regather_record::settings! {
    struct RejectsTable {
        /// The file, in the format of its extension.
        path: PathBuf,
        /// Puts `'` before a cell that a spreadsheet would run as a formula. It is on by default.
        escape_formulas: bool,
    }
}

impl Setting for Rejects {
    fn read(value: &toml::Value, place: &Place, mistakes: &mut Mistakes) -> Option<Rejects> {
        if !value.is_table() {
            return PathBuf::read(value, place, mistakes).map(Rejects::from);
        }
        let RejectsTable { path, escape_formulas } = read_table(value, place, mistakes)?;
        if path.is_none() {
            mistakes.add(place.clone(), "`rejects` needs a `path`");
        }
        Some(Rejects { path: path?, escape_formulas })
    }

    fn schema() -> serde_json::Value {
        serde_json::json!({ "anyOf": [PathBuf::schema(), RejectsTable::schema()] })
    }
}

impl Connector {
    /// A connector that reads this input.
    pub fn reading(input: impl Into<Input>) -> Connector {
        Connector::default().and_reading(input)
    }

    /// Adds an input.
    #[must_use]
    pub fn and_reading(mut self, input: impl Into<Input>) -> Connector {
        self.from.get_or_insert_default().push(input.into());
        self
    }

    /// Adds an output.
    #[must_use]
    pub fn writing(mut self, output: Output) -> Connector {
        self.to.get_or_insert_default().push(output);
        self
    }

    /// Adds a field.
    #[must_use]
    pub fn with(mut self, field: Field) -> Connector {
        self.field.get_or_insert_default().push(field);
        self
    }
}

regather_record::settings! {
    /// The settings that only a connector's input has.
    pub struct InputSettings {
        /// The database that holds `table`.
        database: String,
        /// A table or view, which is read in key order.
        table: String,
        /// The consolidated objects of this category, as a table.
        category: Category,
        /// The rows of a connector that has no `to`.
        connector: String,
        /// The decimal mark in text that is stored or computed with as a number: `.` or `,`.
        decimal_separator: DecimalSeparator,
        /// With ADD or when appending: `check` (the default) skips rows that the table has from
        /// any file, and rejects a file in which they have changed. `load` loads every new or
        /// changed file whole.
        repeated_files: RepeatedFiles,
    }
}

regather_record::settings! {
    /// Where an output is, and which rows it takes.
    pub struct OutputSettings {
        /// The database that holds `table`.
        database: String,
        /// The table that is written.
        table: String,
        /// How the table is written. The default is the connector's `mode`.
        mode: Mode,
        /// What a sync does with the table's rows that the input lacks: `"delete"`, or
        /// `{ set = { COLUMN = VALUE } }`.
        on_missing: OnMissing,
        /// A condition on the table's columns. `on_missing` applies only to rows that meet it.
        scope: String,
        /// The largest percentage of the rows in `scope` that may be missing. Unset, it is 50, or
        /// 10 once more than 100 are missing.
        max_delete_percent: f64,
        /// The file that is written, anew and whole.
        path: PathBuf,
        /// The file's format. The default comes from its extension.
        format: Format,
        /// A condition, on the destination names, that a row must meet.
        row_filter: String,
        /// The most rows that are written. The default, 0, is no limit.
        maximum_records: u64,
    }
}

/// Declares a struct of two tables of settings that are written as one.
macro_rules! joined {
    (
        $(#[$doc:meta])* $name:ident {
            $(#[$first_doc:meta])* $first:ident: $first_type:ty,
            $(#[$second_doc:meta])* $second:ident: $second_type:ty,
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        pub struct $name {
            $(#[$first_doc])* pub $first: $first_type,
            $(#[$second_doc])* pub $second: $second_type,
        }

        impl Setting for $name {
            fn read(value: &toml::Value, place: &Place, mistakes: &mut Mistakes) -> Option<Self> {
                read_table(value, place, mistakes).map(|($first, $second)| $name { $first, $second })
            }

            fn schema() -> serde_json::Value {
                table_schema::<($first_type, $second_type)>()
            }
        }

        impl $name {
            /// Every setting.
            pub fn describe() -> Vec<Description> {
                <($first_type, $second_type)>::describe()
            }
        }
    };
}

joined! {
    /// One input of a connector. A [`Source`] of files converts into one.
    Input {
        /// The table, category or connector, unless files are read.
        other: InputSettings,
        /// The files, and which rows and columns are taken of any input.
        source: Source,
    }
}

impl From<Source> for Input {
    fn from(source: Source) -> Input {
        Input { source, ..Input::default() }
    }
}

impl From<InputSettings> for Input {
    fn from(other: InputSettings) -> Input {
        Input { other, ..Input::default() }
    }
}

impl Input {
    /// The files that match a pattern, such as `inbox/staff-*.csv`.
    pub fn files(pattern: impl AsRef<str>) -> Input {
        Source::files(pattern).into()
    }

    /// A table or view of a database.
    pub fn table(database: impl Into<String>, table: impl Into<String>) -> Input {
        InputSettings::default().database(database).table(table).into()
    }

    /// The consolidated objects of a category.
    pub fn objects(category: Category) -> Input {
        InputSettings::default().category(category).into()
    }

    /// The rows of a connector that has no outputs.
    pub fn connector(name: impl Into<String>) -> Input {
        InputSettings::default().connector(name).into()
    }

    /// Sets the decimal mark in text that is stored or computed with as a number.
    #[must_use]
    pub fn decimal_separator(self, separator: DecimalSeparator) -> Input {
        Input { other: self.other.decimal_separator(separator), ..self }
    }

    /// Sets the format of text that is stored as a date. [`Input::selecting`] replaces it.
    #[must_use]
    pub fn date_format(mut self, format: DateFormat) -> Input {
        self.source.select.date_format = Some(format);
        self
    }

    /// Sets what becomes of a file that repeats or changes rows which a table has added or appended.
    #[must_use]
    pub fn repeated_files(self, policy: RepeatedFiles) -> Input {
        Input { other: self.other.repeated_files(policy), ..self }
    }

    /// Takes the rows and columns that these settings choose.
    #[must_use]
    pub fn selecting(self, select: SelectSettings) -> Input {
        Input { source: self.source.selecting(select), ..self }
    }
}

joined! {
    /// One output of a connector.
    Output {
        /// Where it is, and which rows it takes.
        target: OutputSettings,
        /// How a file is written.
        write: WriteSettings,
    }
}

impl From<OutputSettings> for Output {
    fn from(target: OutputSettings) -> Output {
        Output { target, ..Output::default() }
    }
}

impl Output {
    /// A table of a database.
    pub fn table(database: impl Into<String>, table: impl Into<String>) -> Output {
        OutputSettings::default().database(database).table(table).into()
    }

    /// A file, in the format of its extension.
    pub fn file(path: impl Into<PathBuf>) -> Output {
        OutputSettings::default().path(path).into()
    }

    /// Takes only the rows that meet a condition.
    #[must_use]
    pub fn row_filter(self, condition: impl Into<String>) -> Output {
        Output { target: self.target.row_filter(condition), ..self }
    }

    /// Makes the table follow a complete list, and handles the rows that it lacks by `on_missing`.
    #[must_use]
    pub fn sync(self, on_missing: OnMissing) -> Output {
        Output { target: self.target.mode(Mode::Sync).on_missing(on_missing), ..self }
    }

    /// Limits a sync's `on_missing` to the table's rows that meet `condition`.
    #[must_use]
    pub fn scope(self, condition: impl Into<String>) -> Output {
        Output { target: self.target.scope(condition), ..self }
    }

    /// Rejects an input of a sync that lacks more than `percent` of the rows in scope.
    #[must_use]
    pub fn max_delete_percent(self, percent: f64) -> Output {
        Output { target: self.target.max_delete_percent(percent), ..self }
    }

    /// Takes at most this many rows.
    #[must_use]
    pub fn maximum_records(self, rows: u64) -> Output {
        Output { target: self.target.maximum_records(rows), ..self }
    }

    /// Writes the file with these settings.
    #[must_use]
    pub fn written_with(self, write: WriteSettings) -> Output {
        Output { write, ..self }
    }
}
