//! Changes to the state that are not runs: dropping old runs, and keeping another job's findings.

use std::collections::BTreeSet;

use regather_record::{Finding, FindingTally, Workers};
use regather_store::{Blocks, Store, TableId, Transaction, Version};
use serde::Serialize;

use crate::Error;
use crate::catalogue::{Catalogue, DOCUMENTS, FINDINGS, PASSING_FINDINGS, RUNS, RunRecord};
use crate::edition::Edition;
use crate::journal::{Journal, Log, Site};

/// What [`compact`] did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Compacted {
    /// How many runs were dropped.
    pub dropped: u64,
    /// The oldest run that is left.
    pub oldest_run: u64,
    /// The bytes of rows and findings before.
    pub bytes_before: u64,
    /// The bytes after.
    pub bytes_after: u64,
}

/// Drops all but the latest `keep` runs, and whatever only they needed. The latest always stays.
/// `last_chance` is called first, under the writer's lock, for whatever must still read them.
pub fn compact(
    store: &Store,
    keep: u64,
    workers: &Workers,
    last_chance: impl FnOnce() -> Result<(), Error>,
) -> Result<Compacted, Error> {
    if store.read()?.identity() == 0 {
        return Ok(Compacted::default());
    }
    let mut transaction = store.begin(workers)?;
    transaction.confirm()?;
    last_chance()?;
    let state = transaction.state().clone();
    let mut catalogue = Catalogue::of(&state)?;
    let (first, latest) = (catalogue.oldest_run.max(1), catalogue.latest_run());
    let oldest_run = (latest + 1).saturating_sub(keep.max(1)).max(first);
    let records = |runs: std::ops::Range<u64>| -> Result<Vec<RunRecord>, Error> {
        runs.filter_map(|run| catalogue.run(run, &state).transpose()).collect()
    };
    let (dropped, kept) = (records(first..oldest_run)?, records(oldest_run..latest + 1)?);
    let Some(oldest) = kept.first().map(|record| record.version) else {
        return Ok(Compacted::default());
    };

    let mut tables: BTreeSet<_> =
        catalogue.registers.values().map(|register| register.table).collect();
    tables.extend(catalogue.registers.values().filter_map(|register| register.last_writes));
    let mut documents = BTreeSet::new();
    for digest in kept.iter().map(|record| &record.edition).collect::<BTreeSet<_>>() {
        let edition = Edition::load(&state, digest)?;
        tables.extend(
            edition.contents.values().flat_map(|contents| [contents.captured, contents.rows]),
        );
        documents.extend([digest.clone()].into_iter().chain(edition.config.library));
    }
    let mut unused = BTreeSet::new();
    for digest in dropped.iter().map(|record| &record.edition).collect::<BTreeSet<_>>() {
        unused.extend(
            [digest.clone()].into_iter().chain(Edition::load(&state, digest)?.config.library),
        );
    }
    erase(&mut transaction, DOCUMENTS, |version, blocks| {
        unused
            .difference(&documents)
            .for_each(|digest| blocks.push(digest.as_bytes(), version, &[]));
    })?;
    erase(&mut transaction, RUNS, |version, blocks| {
        dropped.iter().for_each(|record| blocks.push(&record.run.run.to_be_bytes(), version, &[]));
    })?;
    erase(&mut transaction, FINDINGS, |version, blocks| {
        dropped
            .iter()
            .flat_map(|record| &record.findings)
            .for_each(|log| log.delete(version, blocks));
    })?;
    for table in catalogue.deliveries.keys() {
        if tables.contains(table) {
            transaction.compact(*table, oldest)?
        } else {
            transaction.remove(*table)
        }
    }
    catalogue.deliveries.retain(|table, _| tables.contains(table));
    catalogue.oldest_run = oldest_run;
    transaction.commit(&catalogue)?;
    Ok(Compacted {
        dropped: dropped.len() as u64,
        oldest_run,
        bytes_before: state.size(),
        bytes_after: transaction.state().size(),
    })
}

/// Removes for good the keys that `delete` marks in a table that has no history.
fn erase(
    transaction: &mut Transaction,
    table: TableId,
    delete: impl FnOnce(Version, &mut Blocks),
) -> Result<(), Error> {
    let (mut segment, mut blocks) = (transaction.new_segment(), Blocks::default());
    let version = segment.version();
    delete(version, &mut blocks);
    segment.append(&mut blocks)?;
    transaction.add(table, segment)?;
    Ok(transaction.compact(table, version)?)
}

/// Keeps the findings of a job that is not a run, such as a transfer, as the latest. It holds the
/// writer's lock from start to finish.
#[derive(Debug)]
pub struct FindingRecorder {
    transaction: Transaction,
    log: Log,
    journal: Journal,
}

impl FindingRecorder {
    const PAGE_BYTES: usize = 256 << 10;

    /// Starts a list that will replace the latest findings.
    pub fn begin(store: &Store) -> Result<FindingRecorder, Error> {
        let transaction = store.begin(&Workers::new(1))?;
        // The job may delete a file because this state holds it.
        transaction.confirm()?;
        Ok(FindingRecorder::within(transaction))
    }

    /// Starts a list that is only tallied, as for a dry run.
    pub fn rehearse(store: &Store) -> Result<FindingRecorder, Error> {
        Ok(FindingRecorder::within(store.rehearse(&Workers::new(1))?))
    }

    fn within(mut transaction: Transaction) -> FindingRecorder {
        FindingRecorder {
            log: Log::new(&mut transaction),
            transaction,
            journal: Journal::default(),
        }
    }

    /// Adds a finding.
    pub fn push(&mut self, finding: &Finding) -> Result<(), Error> {
        self.journal.add(finding, Site::default());
        if self.journal.size() > FindingRecorder::PAGE_BYTES {
            self.log.append(&mut self.journal)?;
        }
        Ok(())
    }

    /// Commits the list, and gives its tallies.
    pub fn finish(self) -> Result<Vec<FindingTally>, Error> {
        let FindingRecorder { mut transaction, mut log, mut journal } = self;
        log.append(&mut journal)?;
        transaction.remove(PASSING_FINDINGS);
        let mut catalogue = Catalogue::of(transaction.state())?;
        let (findings, tallies) = log.finish(&mut transaction, PASSING_FINDINGS)?;
        if catalogue.latest_findings != findings {
            catalogue.latest_findings = findings;
            transaction.commit(&catalogue)?;
        }
        Ok(tallies)
    }
}
