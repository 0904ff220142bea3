//! The last stage of a pass, which gathers the counts, keys and findings of the batches in order.

use std::ops::ControlFlow;
use std::sync::Arc;

use regather_record::{Batch, Code, Columns, Finding, RowCounts};

use super::keys::{KeyIndex, KeyedOutput, RowDigest};
use super::work::Work;
use super::{Desk, Pass, Sink, Tally};
use crate::error::Result;
use crate::outputs::RoundingCounts;
use crate::sync::MissingRowTracker;

pub(super) struct Collector<'a, 'sink, 'draft, 'sync, 'findings> {
    pass: &'a Pass<'a>,
    sink: Sink<'sink, 'draft>,
    keyed_outputs: &'a [KeyedOutput],
    /// One for each of `keyed_outputs`.
    key_indexes: Vec<KeyIndex>,
    trackers: &'a mut [MissingRowTracker<'sync>],
    tally: &'a mut Tally<'findings>,
    /// The input's only sheet.
    sheet: Option<String>,
    rounding_counts: RoundingCounts,
    /// The most columns that a batch has had.
    columns: Arc<Columns>,
    has_rows: bool,
    has_unknown_column: bool,
}

impl<'a, 'sink, 'draft, 'sync, 'findings> Collector<'a, 'sink, 'draft, 'sync, 'findings> {
    pub(super) fn new(
        pass: &'a Pass<'a>,
        sink: Sink<'sink, 'draft>,
        keyed_outputs: &'a [KeyedOutput],
        trackers: &'a mut [MissingRowTracker<'sync>],
        tally: &'a mut Tally<'findings>,
        sheet: Option<String>,
    ) -> Self {
        Collector {
            pass,
            sink,
            keyed_outputs,
            key_indexes: keyed_outputs.iter().map(|_| KeyIndex::default()).collect(),
            trackers,
            tally,
            sheet,
            rounding_counts: RoundingCounts::default(),
            columns: Arc::default(),
            has_rows: false,
            has_unknown_column: false,
        }
    }

    /// The columns of the input, if it has had a row.
    pub(super) fn get_columns(&self) -> Option<&Columns> {
        self.has_rows.then_some(&self.columns)
    }

    /// Adds a batch, with the `digests` of its rows for each keyed output. Breaks if the job that
    /// the connector feeds needs no more.
    pub(super) fn add_batch(
        &mut self,
        work: &mut Work,
        digests: &[Vec<RowDigest>],
    ) -> Result<ControlFlow<()>> {
        self.has_rows |= !work.source.is_empty();
        if work.source.columns.len() > self.columns.len() {
            self.columns = Arc::clone(&work.source.columns);
        }
        self.add_keys(work, digests);
        work.count_rounded(&mut self.rounding_counts);
        let mut counts = work.counts();
        let mut batch = match self.sink {
            Sink::Files(..) => Batch::default(),
            Sink::Batches(_) => work.rows(self.pass.mapping),
        };
        batch.findings = work.findings();
        self.pass.selection.drop_unneeded_findings(&mut batch.findings, &mut counts);
        batch.filtered = counts.filtered;
        batch.rejected = counts.rejected;
        self.deliver(batch, counts)
    }

    /// Adds one round of the rows that `desk` has tried again.
    pub(super) fn add_retried_rows(&mut self, work: &mut Work, desk: &Desk<'_>) -> Result<()> {
        self.tally.has_deferred_rows = true;
        self.add_keys(work, &KeyedOutput::compute_all_digests(self.keyed_outputs, work));
        self.tally.rows += work.counts();
        self.add_findings(desk.take_retry_findings(work))
    }

    pub(super) fn add_findings(&mut self, findings: Vec<Finding>) -> Result<()> {
        self.deliver(Batch { findings, ..Batch::default() }, RowCounts::default()).map(drop)
    }

    /// Adds the input's last `findings`. Returns whether a condition on a column that no record
    /// has may have filtered rows by accident.
    pub(super) fn finish(mut self, mut findings: Vec<Finding>) -> Result<bool> {
        findings.extend(std::mem::take(&mut self.rounding_counts).into_findings());
        self.add_findings(findings)?;
        Ok(self.has_unknown_column && self.tally.rows.filtered > 0)
    }

    fn add_keys(&mut self, work: &mut Work, digests: &[Vec<RowDigest>]) {
        for tracker in self.trackers.iter_mut() {
            work.add_rows_to(tracker);
        }
        let outputs = self.keyed_outputs.iter().zip(digests);
        for (key_index, (output, digests)) in self.key_indexes.iter_mut().zip(outputs) {
            key_index.add_rows(output, digests, work);
        }
        if let Sink::Files(_, observe) = &mut self.sink {
            observe(&work.made, &work.routes);
        }
    }

    fn deliver(&mut self, mut batch: Batch, counts: RowCounts) -> Result<ControlFlow<()>> {
        for finding in &mut batch.findings {
            self.has_unknown_column |= finding.code == Code::UnknownColumn;
            self.pass.place(finding, self.sheet.as_deref());
        }
        self.tally.rows += counts;
        if let Sink::Batches(send) = &mut self.sink {
            return Ok(send(Batch { columns: Arc::clone(&self.pass.mapping.columns), ..batch }));
        }
        batch.findings.iter().try_for_each(|finding| self.tally.note(finding))?;
        Ok(ControlFlow::Continue(()))
    }
}
