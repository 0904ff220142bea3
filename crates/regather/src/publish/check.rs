//! Checking the settings of targets.

use std::collections::BTreeMap;
use std::path::Path;

use regather_database::Database;
use regather_expr::{Function, Template};
use regather_record::hash::compute_digest;
use regather_record::settings::Settings;
use regather_record::{Mistake, Mistakes, Place};
use regather_source::Surroundings;
use regather_writer::Format;

use super::feed::{FeedTarget, RUN};
use super::file::FileTarget;
use super::settings::TargetSettings;
use super::target::{Destination, Target};
use super::{Publish, format_1};
use crate::reserved::Reserved;

/// What the rest of the project means for its targets.
pub(crate) struct Checker<'a> {
    pub(crate) surroundings: &'a Surroundings,
    pub(crate) functions: &'a [Function],
    pub(crate) legacy_plus: bool,
    /// The databases by name; none for one whose own settings are wrong.
    pub(crate) databases: &'a BTreeMap<String, Option<Database>>,
    pub(crate) reserved: Reserved<'a>,
}

impl Checker<'_> {
    pub(crate) fn targets<'p>(
        &self,
        all: impl Iterator<Item = (&'p str, &'p Publish)>,
        mistakes: &mut Mistakes,
    ) -> Vec<Target> {
        let mut targets: Vec<Target> = Vec::new();
        for (name, publish) in all {
            let place = Place::new(["publish", name]);
            let filter = self.filter(&publish.target, &place, mistakes);
            let Some(destination) = self.destination(name, publish, &place, mistakes) else {
                continue;
            };
            self.check_is_free(&destination, &targets, &place, mistakes);
            let (stamp, format_1_stamp) = self.compute_stamps(publish, filter.as_ref());
            let (name, category) = (name.to_owned(), publish.target.category);
            targets.push(Target { name, destination, category, filter, stamp, format_1_stamp });
        }
        targets
    }

    fn filter(
        &self,
        target: &TargetSettings,
        place: &Place,
        mistakes: &mut Mistakes,
    ) -> Option<Template> {
        let place = place.join("filter");
        let compiled = self.surroundings.environment.compile_condition(target.filter.as_ref()?);
        let filter = mistakes.absorb(compiled.map_err(|error| error.into_mistakes(&place)))?;
        if target.changes == Some(true) && filter.uses_clock() {
            mistakes
                .add(place, "a run's changes never alter, so their filter cannot use the clock");
        }
        Some(filter)
    }

    fn destination(
        &self,
        name: &str,
        publish: &Publish,
        place: &Place,
        mistakes: &mut Mistakes,
    ) -> Option<Destination> {
        let TargetSettings { path, database, changes, .. } = &publish.target;
        let refuse = |message| Err(Mistake::new(place.join("path"), message).into());
        let checked = match (path, database) {
            (_, Some(database)) => return self.tables(database, publish, place, mistakes),
            (None, None) => refuse("a target needs `path` or `database`"),
            (Some(path), None) => {
                let text = path.to_string_lossy();
                match (*changes == Some(true), text.contains(RUN)) {
                    _ if text.contains("://") => {
                        refuse("a target's `path` is a local file, not a URL")
                    }
                    (true, false) => {
                        refuse("each run has its own file of changes, so `path` needs `{run}`")
                    }
                    (false, true) => {
                        refuse("`{run}` is only for a feed, which has `changes = true`")
                    }
                    (true, true) => self.feed(path, publish, place),
                    (false, false) => self.file(name, path, publish, place),
                }
            }
        };
        mistakes.absorb(checked)
    }

    fn feed(&self, path: &Path, publish: &Publish, place: &Place) -> Result<Destination, Mistakes> {
        let named = publish.target.format;
        if !matches!(named.or(Format::from_path(path)), None | Some(Format::Jsonl | Format::Json)) {
            let place = place.join(if named.is_some() { "format" } else { "path" });
            return Err(Mistake::new(place, "a feed of changes is JSON Lines").into());
        }
        publish.write.check(Format::Jsonl, place)?;
        let (base, pattern) = (self.surroundings.base.clone(), path.to_string_lossy().into_owned());
        Ok(Destination::Feed(FeedTarget { base, pattern }))
    }

    fn file(
        &self,
        name: &str,
        path: &Path,
        publish: &Publish,
        place: &Place,
    ) -> Result<Destination, Mistakes> {
        let format = publish.write.format_for(publish.target.format, path, place)?;
        let mut settings = publish.write.clone();
        if format == Format::Eiwm {
            settings.template_id.get_or_insert_with(|| name.to_owned());
        }
        let path = self.surroundings.base.join(path);
        Ok(Destination::File(FileTarget { path, format, settings }))
    }

    fn tables(
        &self,
        name: &str,
        publish: &Publish,
        place: &Place,
        mistakes: &mut Mistakes,
    ) -> Option<Destination> {
        let is_for_files = |setting: &&str| !["database", "category", "filter"].contains(setting);
        for setting in publish.given().into_iter().filter(is_for_files) {
            mistakes.add(place.join(setting), format!("`{setting}` does not go with `database`"));
        }
        let found = self.databases.get(name);
        if found.is_none() {
            let unknown =
                Mistake::new(place.join("database"), format!("there is no `[database.{name}]`"));
            mistakes.push(unknown.suggest(name, self.databases.keys().map(String::as_str)));
        }
        found?.clone().map(Destination::Tables)
    }

    fn check_is_free(
        &self,
        destination: &Destination,
        earlier: &[Target],
        place: &Place,
        mistakes: &mut Mistakes,
    ) {
        let is_tables = matches!(destination, Destination::Tables(_));
        let place = place.join(if is_tables { "database" } else { "path" });
        if let Some(Target { name, .. }) =
            earlier.iter().find(|it| it.destination.overlaps(destination))
        {
            mistakes.add(place, format!("`publish.{name}` already writes to {destination}"));
        } else if let Some(path) = destination.path()
            && let Some(objection) = self.reserved.objection(&path, &place)
        {
            mistakes.push(objection);
        }
    }

    /// The digest of what decides a target's content, in the current format and in format 1.
    fn compute_stamps(&self, publish: &Publish, filter: Option<&Template>) -> (String, String) {
        let behind_filter = filter.map(|filter| {
            let called = self
                .functions
                .iter()
                .filter(|it| filter.functions().iter().any(|name| name == it.name()));
            let versions: Vec<_> = called.map(|it| &it.declaration().version).collect();
            (filter.constants(), versions, self.legacy_plus)
        });
        let stamp = compute_digest(&(&publish.target, &publish.write, &behind_filter));
        (stamp, format_1::compute_digest(&(publish, behind_filter)))
    }
}
