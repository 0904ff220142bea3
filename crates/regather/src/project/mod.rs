//! The project file. The builder fills the same settings, so both end in one checked model.

mod inherit;
mod misplaced;
mod names;
mod schema;

use std::path::{Path, PathBuf};

use regather_record::settings::{Named, Setting, Settings, same_name};
use regather_record::{Mistake, Mistakes, Place};
use regather_source::S3Settings;

pub(crate) use names::Resolver;
pub use schema::project_schema;

use crate::connector::{Connector, DatabaseSettings};
use crate::diagnostics::Document;
use crate::{Diagnostics, Group, Publish};

/// The name of the project file within a project's folder.
pub const PROJECT_FILE: &str = "regather.toml";

type Toml = toml::Value;

regather_record::settings! {
    /// The top level of a project file.
    pub(crate) struct ProjectSettings {
        /// The class library: a path, an inline table, `{ cfihos = "folder" }` or a list of those.
        library: Toml,
        /// The folder that holds the captured rows and their history. The default is `.regather`.
        state: PathBuf,
        /// Keeps IDs apart that differ only in case or Unicode composition.
        case_sensitive_ids: bool,
        /// Makes `+` in expressions join text instead of adding.
        legacy_plus: bool,
        /// How to reach the store behind `s3://` paths.
        s3: S3Settings,
        /// Values for `$[name]` in expressions.
        variables: Named<String>,
        /// Settings that every register inherits.
        defaults: Group,
        /// Settings that the registers under a path inherit, ahead of the defaults.
        group: Named<Group>,
        /// The registers, by path, such as `tags` or `epc/pumps`.
        register: Named<Group>,
        /// The files, change feeds and reporting tables that each run brings up to date.
        publish: Named<Publish>,
        /// The databases that connectors and reporting tables use, by name.
        database: Named<DatabaseSettings>,
        /// The connectors, by name.
        connector: Named<Connector>,
    }
}

/// Which settings will be used, and so need their `${NAME}`s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Needs {
    State,
    Everything,
}

impl ProjectSettings {
    /// Reads a project file, and adds its mistakes to the others. Only bad syntax stops it.
    pub(crate) fn from_document(
        document: &Document,
        resolver: Option<&Resolver>,
        needs: Needs,
        mistakes: &mut Mistakes,
    ) -> Result<ProjectSettings, Diagnostics> {
        let mut table = document.parse()?;
        for (key, value) in &mut table {
            if needs == Needs::Everything || same_name(key, "state") {
                names::expand_value(value, Place::new([key]), resolver, mistakes);
            }
        }
        let settings = Self::read(&Toml::Table(table), &Place::default(), mistakes);
        mistakes.0.iter_mut().for_each(misplaced::point_home);
        Ok(settings.unwrap_or_default())
    }

    /// Takes in a project file's settings. Those that are already here win.
    pub(crate) fn absorb(&mut self, mut file: ProjectSettings, mistakes: &mut Mistakes) {
        join("group", &mut self.group, file.group.take(), mistakes);
        join("register", &mut self.register, file.register.take(), mistakes);
        join("publish", &mut self.publish, file.publish.take(), mistakes);
        join("database", &mut self.database, file.database.take(), mistakes);
        join("connector", &mut self.connector, file.connector.take(), mistakes);
        self.variables
            .get_or_insert_default()
            .0
            .splice(..0, file.variables.take().unwrap_or_default().0);
        if let (Some(own), Some(defaults)) = (&mut self.defaults, &file.defaults) {
            own.inherit(defaults);
        }
        self.inherit(&file);
    }
}

/// Puts a file's named tables before the builder's, and reports a name that is used twice.
fn join<T>(
    kind: &str,
    own: &mut Option<Named<T>>,
    file: Option<Named<T>>,
    mistakes: &mut Mistakes,
) {
    let mut all = file.unwrap_or_default();
    for (name, table) in own.take().unwrap_or_default().0 {
        if all.iter().any(|(taken, _)| taken == name) {
            mistakes.add(Place::new([kind, &name]), format!("`{kind}.{name}` is defined twice"));
        } else {
            all.0.push((name, table));
        }
    }
    *own = Some(all);
}

/// The project file that a path stands for: itself, or the one in that folder.
pub(crate) fn file_at(path: &Path) -> PathBuf {
    if path.is_file() || (!path.is_dir() && path.extension().is_some_and(|it| it == "toml")) {
        path.to_owned()
    } else {
        path.join(PROJECT_FILE)
    }
}

/// Reads the text of a project file.
pub(crate) fn load(path: &Path) -> Result<Document, Diagnostics> {
    let name = path.trim_prefix(".").display().to_string();
    let text = std::fs::read_to_string(path).map_err(|error| {
        let mistake = Mistake::new(Place::default(), format!("cannot read {name}: {error}"));
        match error.kind() {
            std::io::ErrorKind::NotFound => mistake.with_help(
                "`regather init FILE...` starts a project, and `-C DIR` names another folder",
            ),
            std::io::ErrorKind::InvalidData => mistake.with_help("save the file as UTF-8"),
            _ => mistake,
        }
    })?;
    Ok(Document { name, text })
}
