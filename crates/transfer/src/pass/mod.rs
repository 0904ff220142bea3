//! One pass over one input.
//!
//! Each batch passes through four stages. Its rules run and its values are converted, in parallel.
//! `Desk` numbers, routes and loads its rows, in input order. They are encoded for the files, in
//! parallel. `Collector` gathers its counts, keys and findings, in input order. Rows that wait for a
//! later row of their table are retried at the end.

mod collector;
mod cycles;
mod deferred;
mod desk;
mod excluded;
mod header;
mod keys;
mod load;
mod retry;
mod selection;
mod tally;
mod work;

use std::ops::ControlFlow;

use regather_connector_rules::Origin;
use regather_record::{Batch, Cancelled, Finding, SheetRef, Turnstile};
use regather_source::{Finished, Mark, Opening};
use regather_writer::TablePart;

use collector::Collector;
pub(crate) use desk::{Counters, Desk};
pub(crate) use keys::KeyHasher;
use keys::KeyedOutput;
pub(crate) use selection::{RowObserver, RowSelection};
pub(crate) use tally::Tally;
use work::Work;

use crate::Job;
use crate::error::Result;
use crate::inputs::{Item, find_decimal_comma_columns};
use crate::mapping::Mapping;
use crate::outputs::Draft;
use crate::plan::{Plan, Supplier};
use crate::sync::MissingRowTracker;

/// What takes rows besides the databases at the desk.
pub(crate) enum Sink<'a, 'b> {
    Files(&'a [Draft<'b>], &'a mut RowObserver<'a>),
    /// The job that the connector feeds, which also takes over the findings.
    Batches(&'a mut (dyn FnMut(Batch) -> ControlFlow<()> + Send + 'b)),
}

pub(crate) struct Pass<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) mapping: &'a Mapping,
    pub(crate) job: &'a Job,
    pub(crate) item: &'a Item,
    pub(crate) mark: Option<&'a Mark>,
    pub(crate) selection: &'a RowSelection,
}

struct WorkerState<'a> {
    work: Work,
    parts: Vec<TablePart<'a>>,
}

impl Pass<'_> {
    /// Moves the input's rows. An error of a file, unlike any other, rejects just this input.
    pub(crate) fn run(
        &self,
        mut desk: Desk<'_>,
        sink: Sink<'_, '_>,
        trackers: &mut [MissingRowTracker<'_>],
        tally: &mut Tally<'_>,
    ) -> Result<Finished> {
        let Pass { plan, mapping, job, item, .. } = *self;
        let report_progress = |done| {
            if let Some(progress) = &job.progress {
                progress(item.file.name(), done, item.file.size());
            }
        };
        let keeps_excluded_rows = !trackers.is_empty() || plan.feeds_sync;
        let mut conversions = desk.conversions.clone();
        let comma_columns =
            find_decimal_comma_columns(plan, item, job, &conversions.get_decimal_columns())?;
        conversions.reject_ambiguous_numbers(&comma_columns);
        let mut record_ids = mapping.record_ids.clone();
        trackers.iter().for_each(|tracker| tracker.protect_stored_keys(&mut record_ids));
        let opening = Opening {
            wanted_columns: &plan.sources(),
            record_ids: Some(&record_ids),
            mark: self.mark,
            keeps_excluded_rows,
            used_columns: self.selection.used_columns.as_deref(),
            now: &job.now,
            progress: Some(&report_progress),
        };
        let rows = plan.inlets[item.inlet].feed.open(&item.file, opening)?;
        let header = self.check_header(&rows)?;

        let drafts = match sink {
            Sink::Files(drafts, _) => drafts,
            Sink::Batches(_) => &[],
        };
        let keyed_outputs = desk.find_keyed_outputs();
        let sheet = rows.sheet().map(str::to_owned);
        let mut collector =
            Collector::new(self, sink, &keyed_outputs, trackers, tally, sheet.clone());
        collector.add_findings(header.warnings)?;
        desk.find_self_references();
        let runs_rules_in_order = desk.runs_rules();
        let desk = Turnstile::new(desk);
        let mut finished = rows.process(
            &job.workers,
            || WorkerState {
                work: Work::new(plan.inlets[item.inlet].is_text_only)
                    .with_conversions(&conversions, &item.options),
                parts: drafts.iter().map(|draft| draft.writer.create_part()).collect(),
            },
            |WorkerState { work, parts }, batch, ticket| {
                let sheet = batch.sheet.clone();
                let origin = self.create_origin(sheet.as_ref());
                work.take(batch);
                if !runs_rules_in_order {
                    work.run_rules(&mapping.program(), origin);
                }
                desk.pass(ticket, |desk| desk.serve(work, origin)).ok_or(Cancelled)??;
                for (part, draft) in parts.iter_mut().zip(drafts) {
                    work.encode(0, mapping, draft, part)?;
                }
                if keeps_excluded_rows {
                    work.run_rules_on_excluded_rows(&mapping.program(), origin);
                }
                Ok(KeyedOutput::compute_all_digests(&keyed_outputs, work))
            },
            |WorkerState { work, parts }, digests: Result<_>| {
                let digests = digests?;
                for (part, draft) in parts.iter_mut().zip(drafts) {
                    part.flush().map_err(|error| draft.target.fault(error))?;
                }
                collector.add_batch(work, &digests)
            },
        )?;
        for draft in drafts {
            draft.lock_stats().end_input(item.file.name(), sheet.as_deref());
        }

        let mut desk = desk.into_inner();
        while let Some(mut work) = desk.retry_deferred_rows()? {
            collector.add_retried_rows(&mut work, &desk)?;
        }
        // Without a header, only the last record can show that a column is missing.
        if !header.has_header
            && let Some(columns) = collector.get_columns()
        {
            finished.findings.extend(self.check_columns(columns)?);
        }
        let may_be_misfiltered = collector.finish(std::mem::take(&mut finished.findings))?;
        finished.reading.has_unread_content |= header.may_lose_content || may_be_misfiltered;
        Ok(finished)
    }

    fn create_origin<'o>(&'o self, sheet: Option<&'o SheetRef>) -> Origin<'o> {
        let supplier = &self.plan.inlets[self.item.inlet].supplier;
        Origin {
            id: self.item.identifier.as_deref(),
            file: Some(self.item.file.name()),
            sheet: sheet.map(|sheet| &*sheet.name),
            has_every_cell: matches!(supplier, Supplier::Table(_) | Supplier::Objects(_)),
            options: Some(&self.item.options),
        }
    }

    pub(crate) fn place(&self, finding: &mut Finding, sheet: Option<&str>) {
        finding.connector.get_or_insert_with(|| self.plan.name.clone());
        finding.file.get_or_insert_with(|| self.item.file.name().to_owned());
        finding.sheet = finding.sheet.take().or_else(|| sheet.map(str::to_owned));
    }
}
