//! The rows of a connector that has no outputs, as the inputs of another job.

use std::hash::Hasher;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};

use regather_record::hash::{compute_digest, to_canonical_json};
use regather_record::{Batch, Code, Finding, Mistake, Mistakes, Place};
use regather_source::{Fingerprint, Finished, InputFile, Opening, SourceError};
use twox_hash::{XxHash3_64, XxHash3_128};

use super::pull::{self, Give};
use super::{Consumed, Item, Listing, Survey};
use crate::error::Result;
use crate::mapping::{Mapper, Mapping};
use crate::pass::{Counters, Desk, Pass, RowSelection, Sink};
use crate::plan::Plan;
use crate::validating::{FileTables, Validating};
use crate::{Connectors, Job};

/// The rows that a connector makes of one of its files, for a register.
#[derive(Clone, Debug)]
pub struct Delivery {
    /// The rows, under the file's name. Their fingerprint also changes with the connector's
    /// settings and validating tables.
    pub rows: InputFile,
    /// The file, for clearing away once the rows are committed.
    pub consumed: Option<Consumed>,
}

/// A connector that is ready to make the rows of any of its items.
struct Feeder {
    plan: Arc<Plan>,
    job: Job,
    mapper: Mapper,
    items: Vec<Item>,
    /// The sequence number that each item ended with, if numbers run on from one to the next.
    sequences: Option<Mutex<Vec<Option<u64>>>>,
}

impl Connectors {
    fn feeder(&self, plan: &Arc<Plan>, job: &Job, listing: &mut Listing) -> Result<Feeder> {
        let mut context = self.context(plan, &job.now);
        let mut connection = plan.tables_read().next().map(|name| name.connect()).transpose()?;
        if let (Some(name), Some(connection)) = (plan.tables_read().next(), &mut connection) {
            context.table = Some(name.relation(connection)?.table().clone());
        }
        let mut files = FileTables::new(&self.0.around, job);
        let mut tables = Validating { database: connection.as_mut(), files: &mut files };
        let mapper = Mapper::new(plan, context, Vec::new(), &mut tables)?;
        if mapper.fixed().is_some_and(|mapping| !mapping.program().effects().is_empty()) {
            let fault = Mistake::new(plan.place.clone(), "a rule with a side effect needs a `to`");
            return Err(
                Mistakes::from(fault.with_help("move it to the connector that writes")).into()
            );
        }
        let job = Job { workers: pull::own_threads(&job.workers), progress: None, ..job.clone() };
        let items = std::mem::take(&mut listing.items);
        Ok(Feeder { plan: Arc::clone(plan), job, mapper, items, sequences: None })
    }

    /// The items of a connector that feeds another. Each keeps the fingerprint of its real file,
    /// so that a change of settings never has a file loaded twice.
    pub(super) fn chain(&self, plan: &Arc<Plan>, job: &Job, detached: bool) -> Result<Listing> {
        let mut listing = self.list(plan, job, detached)?;
        let feeder = self.feeder(plan, job, &mut listing)?;
        let sequences = Some(Mutex::new(vec![None; feeder.items.len()]));
        let feeder = Arc::new(Feeder { sequences, ..feeder });
        for (at, item) in feeder.items.iter().enumerate() {
            let fingerprint = item.file.fingerprint();
            let digest = fingerprint.as_ref().map_or_default(Fingerprint::digest);
            let file = feeder.rows(at, fingerprint.clone().unwrap_or_default(), fingerprint);
            let file = file.derived_from(&item.file, digest);
            let assumes_header = item.assumes_header && plan.fields().is_empty();
            let mut feeder_digests = item.feeder_digests.clone();
            feeder_digests.push(compute_digest(&plan.mapping_shape()));
            listing.items.push(Item { file, assumes_header, feeder_digests, ..item.clone() });
        }
        Ok(listing)
    }

    /// What the named connector delivers to a register, with a finding for each pattern that
    /// matches nothing.
    pub fn deliveries(&self, name: &str, job: &Job) -> Result<(Vec<Delivery>, Vec<Finding>)> {
        let plan = self.plan(name, &Place::default()).map_err(Mistakes::from)?;
        let mut listing = self.list(plan, job, false)?;
        let feeder = Arc::new(self.feeder(plan, job, &mut listing)?);
        let recipe = self.recipe(plan, job)?;
        let mut deliveries = Vec::new();
        for (at, item) in feeder.items.iter().enumerate() {
            let read = item.file.fingerprint();
            let content = match item.original {
                Some(_) => read.as_ref().map_or_default(Fingerprint::digest),
                None => feeder.digest(at)?,
            };
            let consumed = read.clone().ok().and_then(|read| item.consumed(read));
            let rows = feeder.rows(at, Fingerprint::of(content.clone() + &recipe), read);
            let rows = rows.derived_from(item.get_original(), content);
            deliveries.push(Delivery { rows, consumed });
        }
        Ok((deliveries, listing.findings))
    }

    /// A digest of all that decides which rows a connector makes of a file, apart from the clock.
    fn recipe(&self, plan: &Plan, job: &Job) -> Result<String> {
        let mut recipe = XxHash3_64::new();
        for plan in self.upstream(plan) {
            recipe.write(to_canonical_json(&plan.shape()).as_bytes());
            let plan = self.plan(&plan.name, &plan.place).map_err(Mistakes::from)?;
            let feeder = self.feeder(plan, job, &mut Listing::default())?;
            if let Some(mapping) = feeder.mapper.fixed() {
                mapping.program().hash_circumstances(&mut recipe);
            }
        }
        Ok(recipe.finish().to_string())
    }
}

impl Feeder {
    /// The rows of the item at a position, whose content was `read` when it was listed.
    fn rows(
        self: &Arc<Feeder>,
        at: usize,
        fingerprint: Fingerprint,
        read: Result<Fingerprint, SourceError>,
    ) -> InputFile {
        let feeder = Arc::clone(self);
        InputFile::from_batches(self.items[at].file.name(), fingerprint, move || {
            let (feeder, read) = (Arc::clone(&feeder), read.clone()?);
            pull::batches(move |give| {
                let shown = format!("connector `{}`", feeder.plan.name);
                let finished =
                    feeder.make(at, give).map_err(|error| error.for_reader_of(&shown))?;
                if feeder.items[at].original.is_none() || finished.fingerprint.same_content(&read) {
                    return Ok(finished.reading);
                }
                let message = "the file changed while it was read; it may still be arriving";
                Err(Finding::error(Code::TruncatedFile, message).into())
            })
        })
    }

    /// Makes the rows of an item.
    fn make(&self, at: usize, give: &mut Give<'_>) -> Result<Finished> {
        let Feeder { plan, job, .. } = self;
        let item = &self.items[at];
        let mapping: Arc<Mapping> = match self.mapper.fixed() {
            Some(mapping) => Arc::clone(mapping),
            None => self.mapper.by_columns(plan, &Survey::of(plan, item, job)?.columns, None)?,
        };
        let sequences =
            || self.sequences.as_ref().map(|it| it.lock().unwrap_or_else(PoisonError::into_inner));
        let sequence = sequences().and_then(|ends| ends[..at].iter().rev().find_map(|end| *end));
        let mut counters = Counters { sequence: sequence.unwrap_or(0), room: Vec::new() };
        let pass = Pass {
            plan,
            mapping: &mapping,
            job,
            item,
            mark: None,
            selection: &RowSelection::default(),
        };
        let desk = Desk::new(plan, &mapping, &mut counters);
        let finished = pass.run(desk, Sink::Batches(give), &mut [], &mut Default::default())?;
        if let Some(mut ends) = sequences() {
            ends[at] = Some(counters.sequence);
        }
        Ok(finished)
    }

    /// A digest of the rows of an item that is not a file.
    fn digest(&self, at: usize) -> Result<String, SourceError> {
        let item = &self.items[at];
        let rows =
            self.plan.inlets[item.inlet].feed.open(&item.file, Opening::at(&self.job.now))?;
        // A sum does not depend on where batches were cut, and the ordinals keep the order in it.
        let mut sum = 0_u128;
        let digest = |(): &mut (), batch: &mut Batch, _: regather_record::Ticket<'_>| {
            let rows = batch.iter().map(|row| to_canonical_json(&(row.record, row)));
            rows.map(|row| XxHash3_128::oneshot(row.as_bytes())).fold(0, u128::wrapping_add)
        };
        rows.process(
            &self.job.workers,
            || (),
            digest,
            |(), part| {
                sum = sum.wrapping_add(part);
                Ok::<_, SourceError>(ControlFlow::Continue(()))
            },
        )?;
        Ok(sum.to_string())
    }
}
