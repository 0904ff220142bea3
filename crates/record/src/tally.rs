//! Findings in brief.

use serde::Serialize;

use crate::{Code, Finding, Severity};

/// How often a job found one kind of thing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FindingTally {
    /// The code.
    pub code: Code,
    /// Its severity. A code that came up with two has two tallies.
    pub severity: Severity,
    /// How many there were.
    pub count: u64,
    /// The first three.
    #[serde(skip)]
    pub first: Vec<Finding>,
}

impl FindingTally {
    /// How many findings a tally keeps.
    pub const KEPT: usize = 3;

    /// A tally of no findings yet.
    pub fn new(code: Code, severity: Severity) -> FindingTally {
        FindingTally { code, severity, count: 0, first: Vec::new() }
    }

    /// Counts a finding in the tally of its kind, which is added if it is the first.
    pub fn add(tallies: &mut Vec<FindingTally>, finding: Finding) {
        let (code, severity) = (finding.code, finding.severity);
        match tallies.iter_mut().find(|tally| (tally.code, tally.severity) == (code, severity)) {
            Some(tally) => {
                tally.count += 1;
                tally.first.extend((tally.first.len() < Self::KEPT).then_some(finding));
            }
            None => tallies.push(FindingTally { code, severity, count: 1, first: vec![finding] }),
        }
    }
}
