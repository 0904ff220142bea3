//! The settings of a sync, and their validation without a database.

use regather_expr::{Environment, Template};
use regather_record::settings::{Named, Setting, read_table, same_name, serde_json, toml};
use regather_record::{Mistake, Mistakes, Place};
use regather_source::delete_guards::DeleteLimit;
use serde::{Deserialize, Serialize};

use crate::plan::Plan;
use crate::{Connector, Connectors, Mode, OutputSettings};

/// What a sync does with a row of its table whose key the input lacks.
///
/// ```
/// use regather_transfer::{OnMissing, Output};
///
/// let output = Output::table("site", "employee").sync(OnMissing::set([("status", "Left")]));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnMissing {
    /// Deletes it.
    Delete,
    /// Sets each named column to the value of a template. An empty value is null.
    Set(Named<String>),
}

impl OnMissing {
    /// Sets each column to the value of its template.
    pub fn set(
        values: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> OnMissing {
        OnMissing::Set(values.into_iter().map(|(column, value)| (column, value.into())).collect())
    }
}

regather_record::settings! {
    struct OnMissingTable {
        /// The columns that are changed, with their values.
        set: Named<String>,
    }
}

const ON_MISSING_FORMS: &str = r#"`"delete"`, or `{ set = { COLUMN = VALUE } }`"#;

impl Setting for OnMissing {
    fn read(value: &toml::Value, path: &Place, errors: &mut Mistakes) -> Option<OnMissing> {
        if value.as_str().is_some_and(|text| same_name(text, "delete")) {
            return Some(OnMissing::Delete);
        }
        if value.is_table()
            && let OnMissingTable { set: Some(values) } = read_table(value, path, errors)?
        {
            return Some(OnMissing::Set(values));
        }
        errors.add(path.clone(), format!("expected {ON_MISSING_FORMS}"));
        None
    }

    fn schema() -> serde_json::Value {
        serde_json::json!({ "anyOf": [{ "enum": ["delete"] }, OnMissingTable::schema()] })
    }
}

impl OutputSettings {
    /// Whether it is a table that is synced, in a connector with this `default_mode`.
    pub(crate) fn is_sync(&self, default_mode: Mode) -> bool {
        self.table.is_some() && self.mode.unwrap_or(default_mode) == Mode::Sync
    }
}

/// The settings of a sync that are set, each with the path of the table that sets it.
pub(crate) struct SyncSettings<'a> {
    on_missing: Option<(&'a OnMissing, &'a Place)>,
    scope: Option<(&'a str, &'a Place)>,
    max_delete_percent: Option<(f64, &'a Place)>,
}

impl<'a> SyncSettings<'a> {
    pub(crate) fn from_connector(connector: &'a Connector, path: &'a Place) -> SyncSettings<'a> {
        let Connector { on_missing, scope, max_delete_percent, .. } = connector;
        SyncSettings::new(on_missing.as_ref(), scope.as_deref(), *max_delete_percent, path)
    }

    pub(crate) fn from_output(output: &'a OutputSettings, path: &'a Place) -> SyncSettings<'a> {
        let OutputSettings { on_missing, scope, max_delete_percent, .. } = output;
        SyncSettings::new(on_missing.as_ref(), scope.as_deref(), *max_delete_percent, path)
    }

    fn new(
        on_missing: Option<&'a OnMissing>,
        scope: Option<&'a str>,
        max_delete_percent: Option<f64>,
        path: &'a Place,
    ) -> SyncSettings<'a> {
        SyncSettings {
            on_missing: on_missing.zip(Some(path)),
            scope: scope.zip(Some(path)),
            max_delete_percent: max_delete_percent.zip(Some(path)),
        }
    }

    pub(crate) fn inherit(self, defaults: &SyncSettings<'a>) -> SyncSettings<'a> {
        SyncSettings {
            on_missing: self.on_missing.or(defaults.on_missing),
            scope: self.scope.or(defaults.scope),
            max_delete_percent: self.max_delete_percent.or(defaults.max_delete_percent),
        }
    }

    /// Adds an error for each of them, since no table that they apply to is synced.
    pub(crate) fn report_unused(&self, errors: &mut Mistakes) {
        let paths = [
            ("on_missing", self.on_missing.map(|(_, path)| path)),
            ("scope", self.scope.map(|(_, path)| path)),
            ("max_delete_percent", self.max_delete_percent.map(|(_, path)| path)),
        ];
        for (name, path) in paths {
            if let Some(path) = path {
                errors.add(path.join(name), format!("`{name}` needs `mode = \"sync\"`"));
            }
        }
    }
}

/// The compiled settings of an output whose mode is `sync`.
#[derive(Debug)]
pub(crate) struct SyncPlan {
    /// The entries of `on_missing.set`. `None` if missing rows are deleted.
    pub(super) assignments: Option<Vec<SetEntry>>,
    /// The condition, and the path of its setting.
    pub(super) scope: Option<(Template, Place)>,
    pub(crate) limit: DeleteLimit,
    /// The path of the output's settings.
    pub(super) path: Place,
}

/// A column of `on_missing.set`, with its value.
#[derive(Debug)]
pub(super) struct SetEntry {
    pub(super) column_name: String,
    pub(super) template: Template,
    pub(super) path: Place,
}

impl SyncPlan {
    /// `path` is that of the output.
    pub(crate) fn compile(
        settings: SyncSettings<'_>,
        path: &Place,
        environment: &Environment,
    ) -> Result<SyncPlan, Mistakes> {
        let mut errors = Mistakes::default();
        let assignments = match settings.on_missing {
            Some((OnMissing::Delete, _)) => None,
            Some((OnMissing::Set(values), table_path)) => {
                let set_path = table_path.join("on_missing").join("set");
                errors.absorb(compile_assignments(values, &set_path, environment))
            }
            None => {
                let error = Mistake::new(path.clone(), "the mode `sync` needs `on_missing`");
                errors.push(error.with_help(format!("set it to {ON_MISSING_FORMS}")));
                None
            }
        };
        let scope = settings.scope.and_then(|(condition, table_path)| {
            let scope_path = table_path.join("scope");
            let compiled = environment.compile_condition(condition);
            let template =
                errors.absorb(compiled.map_err(|error| error.into_mistakes(&scope_path)))?;
            Some((template, scope_path))
        });
        let (max_delete_percent, limit_path) = settings.max_delete_percent.unzip();
        let limit = DeleteLimit { max_delete_percent };
        limit.validate(limit_path.unwrap_or(path), &mut errors);
        errors.or_ok(SyncPlan { assignments, scope, limit, path: path.clone() })
    }
}

fn compile_assignments(
    values: &Named<String>,
    path: &Place,
    environment: &Environment,
) -> Result<Vec<SetEntry>, Mistakes> {
    let mut errors = Mistakes::default();
    let mut assignments = Vec::new();
    for (column, source) in values {
        let path = path.join(column);
        let compiled = environment.compile(source).map_err(|error| error.into_mistakes(&path));
        let Some(template) = errors.absorb(compiled) else { continue };
        if template.fields().is_empty() && !template.uses_whole_row() {
            assignments.push(SetEntry { column_name: column.to_owned(), template, path });
        } else {
            errors.add(path, "a value of `on_missing.set` cannot read a field");
        }
    }
    if values.iter().next().is_none() {
        errors.add(path.clone(), "`on_missing.set` needs at least one column");
    }
    errors.or_ok(assignments)
}

impl Connectors {
    /// Rejects the settings under which an input of a sync would not be a complete list.
    pub(crate) fn check_sync_inputs(&self, plan: &Plan, errors: &mut Mistakes) {
        let Some(sync) = plan.outlets.iter().find_map(|outlet| outlet.sync.as_ref()) else {
            return;
        };
        let mut add_error = |cause: String, help: &str| {
            let message = format!("the mode `sync` needs a complete list, but {cause}");
            errors.push(Mistake::new(sync.path.clone(), message).with_help(help));
        };
        for upstream in self.upstream(plan) {
            let name = &upstream.name;
            if upstream.inlets.len() > 1 {
                let help = "give each input a connector of its own, with a `scope`";
                add_error(format!("`{name}` has several inputs"), help);
            }
            if upstream.is_incremental() {
                let help = "remove `incremental_column`, or use the mode `upsert`";
                add_error(format!("the input of `{name}` has an `incremental_column`"), help);
            }
            if upstream.inlets.iter().any(|inlet| inlet.is_limited) {
                let help = "remove `maximum_records`; `--dry-run` tries a sync safely";
                add_error(format!("the input of `{name}` has `maximum_records`"), help);
            }
        }
    }
}
