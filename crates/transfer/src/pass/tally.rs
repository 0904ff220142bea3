//! What became of an input's rows so far.

use regather_record::{Code, Finding, RowCounts, Severity};

use crate::Findings;
use crate::error::Result;
use crate::sync::SyncResult;

#[derive(Debug, Default)]
pub(crate) struct Tally<'a> {
    pub(crate) rows: RowCounts,
    /// The ordinals of the rejected rows.
    pub(crate) rejected: Vec<u64>,
    pub(crate) first_error: Option<Code>,
    pub(crate) has_no_records: bool,
    /// Whether a database dropped a row without an error.
    pub(crate) has_ignored_rows: bool,
    /// Whether rows were tried again at the end of the input, too late for its file outputs.
    pub(crate) has_deferred_rows: bool,
    /// For the index of each synced output, what became of its missing rows.
    pub(crate) sync_results: Vec<(usize, SyncResult)>,
    /// Takes the findings, unless they have been reported before.
    findings: Option<&'a mut Findings>,
}

impl<'a> Tally<'a> {
    pub(crate) fn reporting_to(findings: &'a mut Findings) -> Tally<'a> {
        Tally { findings: Some(findings), ..Tally::default() }
    }

    pub(crate) fn note(&mut self, finding: &Finding) -> Result<()> {
        self.has_no_records |= finding.code == Code::NoRecords;
        self.has_ignored_rows |= finding.code == Code::RowIgnored;
        if finding.severity == Severity::Error {
            self.first_error.get_or_insert(finding.code);
            self.rejected.push(finding.record.unwrap_or(0));
        }
        Ok(self.findings.as_mut().map_or(Ok(()), |findings| findings.push(finding))?)
    }
}
