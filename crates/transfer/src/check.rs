//! Turning the settings of a connector into its plan, with every mistake reported.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use regather_database::Database;
use regather_record::settings::{Named, Settings};
use regather_record::{Mistake, Mistakes, Place};
use regather_source::{Feed, Surroundings};
use regather_writer::Format;

use crate::plan::{FileTarget, Inlet, Outlet, Plan, Supplier, TableName, Target};
use crate::sync::{SyncPlan, SyncSettings};
use crate::{Connector, DatabaseSettings, Input, Mode, Output};

/// Each row notes the outputs that take it as the bits of one number.
const MOST_OUTPUTS: usize = u64::BITS as usize;

pub(crate) struct Checker<'a> {
    pub(crate) around: &'a Surroundings,
    pub(crate) databases: &'a Databases,
    pub(crate) mistakes: Mistakes,
}

/// The databases by name, with `None` for one whose own settings are wrong.
pub type Databases = BTreeMap<String, Option<Database>>;

impl DatabaseSettings {
    /// Checks a project's databases, without connecting. Relative paths start at `base`.
    pub fn check_all(
        named: &Named<DatabaseSettings>,
        base: &Path,
        mistakes: &mut Mistakes,
    ) -> Databases {
        let check = |(name, settings): (&str, &DatabaseSettings)| {
            let place = Place::new(["database", name]);
            let checked = match &settings.url {
                Some(url) => Database::new(url.expose(), base)
                    .map_err(|error| Mistake::new(place.join("url"), error.to_string())),
                None => Err(Mistake::new(place, "a database needs a `url`")),
            };
            (name.to_owned(), checked.map_err(|mistake| mistakes.push(mistake)).ok())
        };
        named.iter().map(check).collect()
    }
}

impl Checker<'_> {
    pub(crate) fn plan(&mut self, name: &str, settings: &Connector) -> Plan {
        let place = Place::new(["connector", name]);
        let inputs = placed(&settings.from, place.join("from"));
        let outputs = placed(&settings.to, place.join("to"));
        let writes_table = outputs.iter().any(|(output, _)| output.target.table.is_some());
        let has_fields = settings.field.as_ref().is_some_and(|fields| !fields.is_empty());
        let is_blind = settings.blind == Some(true);
        let faults = [
            ("from", inputs.is_empty(), "a connector needs a `from`"),
            ("to", outputs.len() > MOST_OUTPUTS, "a connector has at most 64 outputs"),
            ("blind", is_blind && has_fields, "`blind` is for a connector without fields"),
            ("blind", is_blind && !writes_table, "`blind` needs a table to write"),
            ("mode", settings.mode.is_some() && !writes_table, "`mode` needs a table to write"),
            ("rejects", settings.rejects.is_some() && outputs.is_empty(), "`rejects` needs a `to`"),
        ];
        for (setting, _, message) in faults.into_iter().filter(|fault| fault.1) {
            self.mistakes.add(place.join(setting), message);
        }
        let inlet = |(input, at)| self.inlet(input, at, !outputs.is_empty());
        let inlets = inputs.into_iter().filter_map(inlet).collect();
        let sync_defaults = SyncSettings::from_connector(settings, &place);
        let mode = settings.mode.unwrap_or_default();
        if !outputs.iter().any(|(output, _)| output.target.is_sync(mode)) {
            sync_defaults.report_unused(&mut self.mistakes);
        }
        let outlet = |(output, path)| self.outlet(output, path, mode, &sync_defaults);
        let outlets = outputs.into_iter().filter_map(outlet).collect();
        let rejects = settings.rejects.as_ref().and_then(|rejects| {
            let mut output = Output::default();
            output.write.escape_formulas = rejects.escape_formulas;
            self.file(&rejects.path, &output, place.join("rejects"))
        });
        let time_zone = settings.time_zone.as_deref().and_then(|zone| {
            let parsed = parse_time_zone(zone, place.join("time_zone"));
            self.mistakes.absorb(parsed.map_err(Mistakes::from))
        });
        Plan {
            name: name.to_owned(),
            place,
            settings: settings.clone(),
            inlets,
            outlets,
            rejects,
            time_zone,
            feeds_sync: false,
        }
    }

    fn table(&mut self, within: &str, table: &str, place: Place) -> Option<TableName> {
        let Some(database) = self.databases.get(within) else {
            let names = self.databases.keys().map(String::as_str);
            self.mistakes.push(unknown("database", within, names, &place.join("database")));
            return None;
        };
        let (within, table) = (within.to_owned(), table.to_owned());
        Some(TableName { within, database: database.clone()?, table, place })
    }

    fn refuse(&mut self, given: Vec<&str>, place: &Place, why: &str) {
        given
            .into_iter()
            .for_each(|name| self.mistakes.add(place.join(name), format!("`{name}` {why}")));
    }

    fn inlet(
        &mut self,
        Input { other, source }: &Input,
        place: Place,
        is_job: bool,
    ) -> Option<Inlet> {
        let feed = self.mistakes.absorb(Feed::new(source, &place, self.around));
        let has_files = feed.as_ref().is_none_or(Feed::has_files);
        let is_incremental = source.select.incremental_column.is_some();
        if is_incremental && !is_job {
            let why = "belongs to the job that reads this connector, since that one commits";
            self.refuse(vec!["incremental_column"], &place, why);
        }
        let order_settings = [
            ("file_order", source.files.file_order.is_some()),
            ("repeated_files", other.repeated_files.is_some()),
        ];
        let order_settings = Vec::from_iter(
            order_settings.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name),
        );
        if !is_job {
            let reason = "belongs to the job that reads this connector, since that one commits";
            self.refuse(order_settings, &place, reason);
        } else if other.table.is_some() || other.category.is_some() {
            self.refuse(order_settings, &place, "is for files");
        }
        if other.given().iter().any(|name| !["decimal_separator", "repeated_files"].contains(name))
        {
            let mut file_settings = [source.files.given(), source.read.given()].concat();
            file_settings.retain(|name| *name != "file_order");
            self.refuse(file_settings, &place, "is for files");
        }
        let supplier = match (&other.database, &other.table, other.category, &other.connector) {
            (None, None, None, None) if has_files => Supplier::Files,
            (Some(within), Some(table), None, None) => {
                Supplier::Table(self.table(within, table, place.clone())?)
            }
            (None, None, Some(category), None) => Supplier::Objects(category),
            (None, None, None, Some(name)) => {
                Supplier::Connector(name.clone(), place.join("connector"))
            }
            _ => {
                let kinds = "`file_name`, `database` with `table`, `category`, or `connector`";
                self.mistakes.add(place, format!("an input has exactly one of {kinds}"));
                return None;
            }
        };
        let guesses_types = source.select.text_mode == Some(false);
        let is_limited = source.select.maximum_records > Some(0);
        let assumes_header =
            matches!(supplier, Supplier::Files) && source.read.header_row.is_none();
        Some(Inlet {
            feed: feed?.with_decimal_separators(|_| other.decimal_separator),
            supplier,
            path: place,
            is_incremental,
            is_limited,
            decimal_separator: other.decimal_separator,
            date_format: source.select.date_format.clone(),
            repeated_files: other.repeated_files.unwrap_or_default(),
            guesses_types,
            is_text_only: source.select.text_mode == Some(true),
            assumes_header,
        })
    }

    fn outlet(
        &mut self,
        output: &Output,
        place: Place,
        mode: Mode,
        sync_defaults: &SyncSettings<'_>,
    ) -> Option<Outlet> {
        let Output { target: given, write } = output;
        let filter = given.row_filter.as_ref().and_then(|condition| {
            let place = place.join("row_filter");
            let compiled = self.around.environment.compile_condition(condition);
            let compiled = compiled.map_err(|error| error.into_mistakes(&place));
            Some((self.mistakes.absorb(compiled)?, place))
        });
        let limit = given.maximum_records.filter(|&limit| limit > 0);
        let limit = limit.map(|limit| (limit, place.join("maximum_records")));
        let sync_settings = SyncSettings::from_output(given, &place);
        let sync = if given.is_sync(mode) {
            let settings = sync_settings.inherit(sync_defaults);
            self.mistakes.absorb(SyncPlan::compile(settings, &place, &self.around.environment))
        } else {
            sync_settings.report_unused(&mut self.mistakes);
            None
        };
        let target = match (&given.database, &given.table, &given.path) {
            (Some(within), Some(table), None) => {
                let format = given.format.map(|_| "format");
                self.refuse(
                    write.given().into_iter().chain(format).collect(),
                    &place,
                    "is for files",
                );
                Target::Table(self.table(within, table, place)?, given.mode.unwrap_or(mode))
            }
            (None, None, Some(path)) => {
                self.refuse(Vec::from_iter(given.mode.map(|_| "mode")), &place, "is for tables");
                Target::File(self.file(path, output, place)?)
            }
            _ => {
                self.mistakes.add(place, "an output has either `path`, or `database` with `table`");
                return None;
            }
        };
        Some(Outlet { target, filter, limit, sync })
    }

    fn file(&mut self, path: &Path, output: &Output, place: Place) -> Option<FileTarget> {
        if path.to_string_lossy().contains("://") {
            self.mistakes.add(place, "a connector writes a local file, not a URL");
            return None;
        }
        let format =
            self.mistakes.absorb(output.write.format_for(output.target.format, path, &place))?;
        if format == Format::Eiwm {
            self.mistakes.add(place.clone(), "a connector writes tables, and EIWM holds objects");
        }
        let configured_path = path.to_owned();
        let (path, write) = (self.around.base.join(path), Box::new(output.write.clone()));
        Some(FileTarget { path, configured_path, format, write, place })
    }
}

fn parse_time_zone(text: &str, path: Place) -> Result<TimeZone, Mistake> {
    DateTimeParser::new()
        .parse_time_zone(text)
        .ok()
        .filter(|zone| zone.iana_name().is_some() || zone.to_fixed_offset().is_ok())
        .ok_or_else(|| {
            Mistake::new(path, format!("`{text}` is not a time zone")).with_help(
                "use an IANA name such as `Europe/Berlin`, or an offset such as `+09:00`",
            )
        })
}

/// The elements of a list with their places. One alone is usually written without brackets.
fn placed<T>(list: &Option<Vec<T>>, place: Place) -> Vec<(&T, Place)> {
    match list.as_deref().unwrap_or_default() {
        [only] => vec![(only, place)],
        all => all.iter().enumerate().map(|(at, each)| (each, place.join(at))).collect(),
    }
}

pub(crate) fn unknown<'a>(
    kind: &str,
    name: &str,
    known: impl Iterator<Item = &'a str>,
    place: &Place,
) -> Mistake {
    Mistake::new(place.clone(), format!("there is no `[{kind}.{name}]`")).suggest(name, known)
}
