//! A project's connectors, checked as far as is possible with no file or database.

use std::path::Path;
use std::sync::Arc;

use jiff::ZonedDateTime;
use regather_connector_rules::{Catalogue, Context, Program};
use regather_record::settings::Named;
use regather_record::{Category, Mistake, Mistakes, Place};
use regather_source::{Feed, Surroundings};

use crate::check::{Checker, unknown};
use crate::plan::{Inlet, Plan, Supplier};
use crate::{Connector, Databases};

/// A project's connectors and databases. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Connectors(pub(crate) Arc<Project>);

#[derive(Debug)]
pub(crate) struct Project {
    plans: Vec<Arc<Plan>>,
    pub(crate) databases: Databases,
    pub(crate) around: Surroundings,
    catalogue: Catalogue,
}

impl Connectors {
    /// Checks connectors, and reports all their mistakes together. With any mistake, what is given
    /// serves only to check the settings that name a connector.
    pub fn check(
        connectors: &Named<Connector>,
        databases: &Databases,
        around: &Surroundings,
        catalogue: &Catalogue,
    ) -> (Connectors, Mistakes) {
        let mut checker = Checker { around, databases, mistakes: Mistakes::default() };
        let mut plans = Vec::from_iter(connectors.iter().map(|(name, it)| checker.plan(name, it)));
        let has_chained_sync =
            plans.iter().any(|plan| plan.has_sync() && plan.feeders().count() > 0);
        for plan in &mut plans {
            plan.feeds_sync = has_chained_sync && plan.outlets.is_empty();
        }
        let plans = plans.into_iter().map(Arc::new).collect();
        let (databases, mut mistakes) = (databases.clone(), checker.mistakes);
        let project =
            Project { plans, databases, around: around.clone(), catalogue: catalogue.clone() };
        let connectors = Connectors(Arc::new(project));
        for plan in &connectors.0.plans {
            let context = connectors.context(plan, &ZonedDateTime::default());
            mistakes.absorb(Program::check(plan.fields(), &context));
            connectors.check_links(plan, &mut mistakes);
            connectors.check_limits(plan, &mut mistakes);
            connectors.check_sync_inputs(plan, &mut mistakes);
        }
        (connectors, mistakes)
    }

    /// The names of the connectors.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.plans.iter().map(|plan| plan.name.as_str())
    }

    pub(crate) fn plan(&self, name: &str, place: &Place) -> Result<&Arc<Plan>, Mistake> {
        let found = self.0.plans.iter().find(|plan| plan.name == name);
        found.ok_or_else(|| unknown("connector", name, self.names(), place))
    }

    /// Checks that the connector named at `place` can feed another job. Gives the categories of
    /// the objects that its rows come from.
    pub fn check_feeder(&self, name: &str, place: &Place) -> Result<Vec<Category>, Mistake> {
        let plan = self.plan(name, place)?;
        if plan.settings.to.as_ref().is_some_and(|outputs| !outputs.is_empty()) {
            let message = format!("`{name}` has a `to`, so it cannot feed another job");
            return Err(Mistake::new(place.clone(), message));
        }
        let inlets = self.upstream(plan).into_iter().flat_map(|plan| &plan.inlets);
        let category = |inlet: &Inlet| match inlet.supplier {
            Supplier::Objects(category) => Some(category),
            _ => None,
        };
        Ok(inlets.filter_map(category).collect())
    }

    /// The feeds of the files that the named connector reads, itself or through another.
    pub fn feeds(&self, name: &str) -> impl Iterator<Item = &Feed> {
        let plans = self.plan(name, &Place::default()).map(|plan| self.upstream(plan));
        let inlets = plans.into_iter().flatten().flat_map(|plan| &plan.inlets);
        inlets.map(|inlet| &inlet.feed).filter(|feed| feed.has_files())
    }

    /// The files that the connectors write, each with the place of its setting.
    pub fn written_files(&self) -> impl Iterator<Item = (&Path, &Place)> {
        let files = self.0.plans.iter().flat_map(|plan| plan.written_files());
        files.map(|file| (file.path.as_path(), &file.place))
    }

    /// The names of the connectors that have outputs, and so are jobs of their own.
    pub fn runnable(&self) -> impl Iterator<Item = &str> {
        self.0.plans.iter().filter(|plan| !plan.outlets.is_empty()).map(|plan| plan.name.as_str())
    }

    /// A connector and all that feed it.
    pub(crate) fn upstream<'a>(&'a self, plan: &'a Plan) -> Vec<&'a Plan> {
        let (mut found, mut done) = (vec![plan], 0);
        while let Some(&plan) = found.get(done) {
            for feeder in plan.feeders().filter_map(|(name, place)| self.plan(name, place).ok()) {
                if found.iter().all(|known| known.name != feeder.name) {
                    found.push(feeder);
                }
            }
            done += 1;
        }
        found
    }

    /// What the rules of a connector need, except for its table.
    pub(crate) fn context(&self, plan: &Plan, now: &ZonedDateTime) -> Context {
        Context {
            direction: plan.direction(),
            table: None,
            catalogue: self.0.catalogue.clone(),
            environment: self.0.around.environment.clone(),
            now: now.clone(),
            place: plan.place.join("field"),
        }
    }
}
