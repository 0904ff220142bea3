//! The synced tables of one transfer.

use regather_database::ConversionOptions;
use regather_record::{Finding, Mistakes};
use regather_source::SourceError;
use regather_source::order::OmissionCounts;

use super::{MissingRowTracker, SyncGuards, SyncResult, SyncTable};
use crate::error::Result;
use crate::outputs::{Destination, Loading};
use crate::pass::{Pass, Tally};
use crate::plan::Plan;
use crate::{Job, TransferSummary};

pub(crate) struct SyncSession {
    tables: Vec<SyncTable>,
}

impl SyncSession {
    pub(crate) fn bind(
        plan: &Plan,
        job: &Job,
        destinations: &[Destination],
    ) -> Result<SyncSession, Mistakes> {
        let options = ConversionOptions {
            time_zone: plan.time_zone.clone(),
            ..ConversionOptions::new(job.now.year())
        };
        let mut errors = Mistakes::default();
        let mut tables = Vec::new();
        for written in destinations.iter().flat_map(|destination| &destination.tables) {
            if let Some(sync) = &plan.outlets[written.outlet].sync {
                let table =
                    SyncTable::bind(sync, written.outlet, &written.relation, &options, &job.now);
                tables.extend(errors.absorb(table));
            }
        }
        errors.or_ok(SyncSession { tables })
    }

    /// Reads the keys of the synced tables that `loadings` are about to write.
    pub(crate) fn start_trackers<'a>(
        &'a self,
        loadings: &mut [Loading<'_>],
        options: &'a ConversionOptions,
    ) -> Result<Vec<MissingRowTracker<'a>>> {
        let mut trackers = Vec::new();
        for loading in loadings {
            for table in &self.tables {
                let write = loading.iter_writes().find(|(outlet, _)| *outlet == table.outlet);
                if let Some(step) = write.map(|(_, step)| step.clone()) {
                    trackers.push(MissingRowTracker::start(
                        table,
                        &step,
                        options,
                        loading.destination,
                    )?);
                }
            }
        }
        Ok(trackers)
    }

    /// The finding that rejects an input for the omissions that an earlier transfer counted.
    pub(crate) fn check_run_omissions(&self, counts: OmissionCounts) -> Option<Finding> {
        self.tables.iter().find_map(|table| table.limit.check_run_omissions(counts))
    }

    /// Adds the `results` of one input to `summary`. The limit on deletions counts from the first
    /// input that `is_accepted`.
    pub(crate) fn add_results(
        &mut self,
        results: Vec<(usize, SyncResult)>,
        is_accepted: bool,
        summary: &mut TransferSummary,
    ) {
        for (outlet, result) in results {
            if is_accepted {
                *summary.missing.get_or_insert(0) += result.missing_rows.len() as u64;
                for table in self.tables.iter_mut().filter(|table| table.outlet == outlet) {
                    table.add_result(&result);
                }
            }
            if summary.dry_run {
                summary.missing_rows.extend(result.missing_rows);
            }
        }
    }
}

/// Handles the missing rows of an input that has been loaded. A guard's error rejects the input.
pub(crate) fn finish_trackers(
    trackers: Vec<MissingRowTracker<'_>>,
    destinations: &mut [Destination],
    guards: SyncGuards,
    pass: &Pass<'_>,
    tally: &mut Tally<'_>,
) -> Result<()> {
    // Such an input is rejected, and says nothing about which rows are missing.
    if tally.has_no_records {
        return Ok(());
    }
    let mut findings = Vec::new();
    for tracker in trackers {
        let outlet = tracker.get_outlet();
        let mut candidates = destinations.iter_mut();
        let Some(destination) = candidates
            .find(|destination| destination.tables.iter().any(|table| table.outlet == outlet))
        else {
            continue;
        };
        let mut result = destination.with(|connection| tracker.finish(connection, guards))?;
        findings.append(&mut result.findings);
        let violation = result.violation.take();
        tally.sync_results.push((outlet, result));
        if let Some(finding) = violation {
            return Err(SourceError::from(finding).into());
        }
    }
    for mut finding in findings {
        pass.place(&mut finding, None);
        tally.note(&finding)?;
    }
    Ok(())
}
