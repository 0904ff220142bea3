//! All the findings of one run, on their way into the store and out again.

use std::ops::Range;

use regather_record::{Finding, FindingTally};
use regather_store::{Blocks, SegmentWriter, State, StoreError, TableId, Transaction, Version};
use serde::{Deserialize, Serialize};

use super::{Journal, Site, page};

#[derive(Debug)]
pub(crate) struct Log {
    segment: SegmentWriter,
    blocks: Blocks,
    pages: u64,
    retracted: Vec<Range<u64>>,
    tallies: Vec<FindingTally>,
}

/// A point in a log to which it can go back.
pub(crate) struct Bookmark {
    pages: u64,
    tallies: Vec<FindingTally>,
}

impl Log {
    pub(crate) fn new(transaction: &mut Transaction) -> Log {
        let (blocks, pages, retracted, tallies) = Default::default();
        Log { segment: transaction.new_segment(), blocks, pages, retracted, tallies }
    }

    /// Takes over a journal's findings.
    pub(crate) fn append(&mut self, journal: &mut Journal) -> Result<(), StoreError> {
        if journal.page.is_empty() {
            return Ok(());
        }
        for &(code, severity, count) in &journal.counts {
            let known =
                self.tallies.iter().position(|it| (it.code, it.severity) == (code, severity));
            let at = known.unwrap_or_else(|| {
                self.tallies.push(FindingTally::new(code, severity));
                self.tallies.len() - 1
            });
            let tally = &mut self.tallies[at];
            tally.count += count;
            let mut page = &journal.page[..];
            let examples = page::read(&mut page, |its, grade| (its, grade) == (code, severity));
            tally.first.extend(
                examples.take((FindingTally::KEPT - tally.first.len()).min(count as usize)),
            );
        }
        let version = self.segment.version();
        self.blocks.push(&page_key(version, self.pages), version, &journal.page);
        self.pages += 1;
        journal.clear();
        self.segment.append(&mut self.blocks)
    }

    /// Adds one finding.
    pub(crate) fn add(&mut self, finding: &Finding, site: Site<'_>) -> Result<(), StoreError> {
        let mut journal = Journal::default();
        journal.add(finding, site);
        self.append(&mut journal)
    }

    pub(crate) fn bookmark(&self) -> Bookmark {
        Bookmark { pages: self.pages, tallies: self.tallies.clone() }
    }

    /// Withdraws the findings since a bookmark.
    pub(crate) fn retract(&mut self, Bookmark { pages, tallies }: Bookmark) {
        if pages < self.pages {
            self.retracted.push(pages..self.pages);
        }
        self.tallies = tallies;
    }

    /// Adds the findings to a table. Gives where they are, if there are any, and their tallies.
    pub(crate) fn finish(
        self,
        transaction: &mut Transaction,
        table: TableId,
    ) -> Result<(Option<LogRef>, Vec<FindingTally>), StoreError> {
        let Log { segment, pages, retracted, mut tallies, .. } = self;
        if tallies.is_empty() {
            return Ok((None, tallies));
        }
        tallies.sort_by_key(|tally| (std::cmp::Reverse(tally.severity), tally.code));
        let version = segment.version();
        transaction.add(table, segment)?;
        Ok((Some(LogRef { table, version, pages, retracted }), tallies))
    }
}

fn page_key(log: Version, page: u64) -> [u8; 16] {
    (u128::from(log.0) << 64 | u128::from(page)).to_be_bytes()
}

/// Where a finished log is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LogRef {
    table: TableId,
    version: Version,
    pages: u64,
    retracted: Vec<Range<u64>>,
}

impl LogRef {
    /// The findings, read a page at a time.
    pub(crate) fn read(
        self,
        state: &State,
    ) -> impl Iterator<Item = Result<Finding, StoreError>> + use<> {
        let (table, LogRef { version, pages, retracted, .. }) = (state.table(self.table), self);
        let kept = (0..pages).filter(move |page| !retracted.iter().any(|gone| gone.contains(page)));
        let corruption = state.corrupt_record();
        kept.flat_map(move |page| match table.get(&page_key(version, page), version) {
            Ok(Some(page)) => {
                let mut remainder = &page[..];
                let mut findings: Vec<_> =
                    page::read(&mut remainder, |_, _| true).map(Ok).collect();
                if !remainder.is_empty() {
                    findings.push(Err(corruption.clone()));
                }
                findings
            }
            Ok(None) => vec![Err(corruption.clone())],
            Err(error) => vec![Err(error)],
        })
    }

    /// Deletes the pages, in a segment of the log's table.
    pub(crate) fn delete(&self, version: Version, blocks: &mut Blocks) {
        (0..self.pages).for_each(|page| blocks.push(&page_key(self.version, page), version, &[]));
    }
}
