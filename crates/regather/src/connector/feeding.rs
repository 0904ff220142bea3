//! Connectors that feed registers.

use std::collections::BTreeMap;

use regather_record::{Category, Mistakes, Place};
use regather_rules::{Committed, Model, RunOptions};
use regather_source::Feed;
use regather_transfer::{Connectors, Delivery};

use crate::{Pipeline, Result};

/// A register that takes its rows from a connector.
#[derive(Clone, Debug)]
pub(crate) struct FedRegister {
    pub(super) path: String,
    pub(super) connector: String,
}

impl FedRegister {
    /// Its path, with each feed that its rows come from.
    pub(crate) fn feeds<'a>(
        &'a self,
        connectors: &'a Connectors,
    ) -> impl Iterator<Item = (&'a str, &'a Feed)> {
        connectors.feeds(&self.connector).map(|feed| (self.path.as_str(), feed))
    }

    /// Its name among the jobs that read files.
    pub(super) fn job(&self) -> String {
        format!("register {}", self.path)
    }
}

/// Finds the registers that connectors feed, and checks that none is fed its own objects.
pub(crate) fn check_feeding(
    model: &Model,
    connectors: &Connectors,
    mistakes: &mut Mistakes,
) -> Vec<FedRegister> {
    let mut fed = Vec::new();
    // Each link is a category that is read, one that is made of it, and the register's place.
    let mut links: Vec<(Category, Category, Place)> = Vec::new();
    for register in &model.registers {
        let Some(connector) = register.settings.connector.clone() else { continue };
        let place = Place::new(["register", &register.path, "connector"]);
        let read =
            mistakes.absorb(connectors.check_feeder(&connector, &place).map_err(Mistakes::from));
        for from in read.into_iter().flatten() {
            links.extend(register.settings.category.map(|to| (from, to, place.clone())));
        }
        fed.push(FedRegister { path: register.path.clone(), connector });
    }
    connectors
        .check_deleted_inputs(fed.iter().map(|register| register.connector.as_str()), mistakes);
    for (from, to, place) in &links {
        let mut reached = vec![*to];
        while let Some(next) =
            links.iter().find(|it| reached.contains(&it.0) && !reached.contains(&it.1))
        {
            reached.push(next.1);
        }
        if reached.contains(from) {
            let message = format!(
                "the {from} objects that the connector reads depend on this register, in a cycle"
            );
            mistakes.add(place.clone(), message);
        }
    }
    fed
}

/// What connectors deliver in one run, by register.
pub(crate) type Deliveries = BTreeMap<String, Vec<Delivery>>;

impl Pipeline {
    /// Gives a run the files that connectors make for its registers.
    pub(crate) fn feed_registers(&self, options: &mut RunOptions<'_>) -> Result<Deliveries> {
        let mut all = Deliveries::new();
        if self.fed.is_empty() || options.delivery.is_some() {
            return Ok(all);
        }
        let mut job = self.job();
        job.now = options.now.clone().unwrap_or(job.now);
        for FedRegister { path, connector } in &self.fed {
            let made = self.connectors.deliveries(connector, &job);
            let (deliveries, findings) = made.map_err(|error| self.explain_fault(error))?;
            options
                .listings
                .insert(path.clone(), deliveries.iter().map(|it| it.rows.clone()).collect());
            options.remarks.extend(findings.into_iter().map(|finding| (path.clone(), finding)));
            all.insert(path.clone(), deliveries);
        }
        Ok(all)
    }

    /// Clears away the files that a run has finished with, unless a connector still needs them.
    pub(crate) fn clear_after_run(
        &self,
        committed: &Committed<'_>,
        deliveries: &Deliveries,
    ) -> Result<()> {
        let consumed = |register: &FedRegister| {
            let deliveries = deliveries.get(&register.path).into_iter().flatten();
            let is_stored = committed.get_stored_file_test(&register.path);
            let whole = deliveries.filter(|delivery| is_stored(&delivery.rows));
            (register.job(), whole.filter_map(|delivery| delivery.consumed.clone()).collect())
        };
        let claims = self.clear_away(&Vec::from_iter(self.fed.iter().map(consumed)))?;
        Ok(committed.dispose(|file, fingerprint| claims.are_met(file, fingerprint))?)
    }
}
