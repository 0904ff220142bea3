//! Everything that the report says, gathered in one pass over the objects.

use regather_record::Code;
use regather_rules::{PastRun, Snapshot};
use serde::Serialize;

use super::completeness::{Census, Completeness};
use super::contributions::{Conflict, Contribution, Contributions};
use super::findings::{Cause, Findings};
use super::groups::Group;
use crate::Result;

#[derive(Debug, Serialize)]
pub(super) struct Survey {
    runs: Vec<PastRun>,
    completeness: Completeness,
    registers: Vec<Contribution>,
    causes: Vec<Cause>,
    conflicts: Vec<Group<(), Conflict>>,
    orphans: Option<Cause>,
    /// Each register's path with one of its columns.
    unmapped: Vec<(String, String)>,
}

/// What has been counted of some objects.
struct Tally<'s> {
    census: Census,
    contributions: Contributions<'s>,
    findings: Findings,
}

impl Survey {
    pub(super) fn of(snapshot: &Snapshot) -> Result<Survey> {
        let start = || Tally {
            census: Census::default(),
            contributions: Contributions::new(snapshot),
            findings: Findings::default(),
        };
        let mut all = Tally { findings: Findings::of_deliveries(snapshot)?, ..start() };
        snapshot.inspect(
            start,
            |stretch, inspection| {
                inspection.object.iter().for_each(|object| stretch.census.add(object));
                stretch.contributions.add(inspection);
                // Conflicts are shown with both their sides, which the offers give.
                let findings = inspection.findings.iter().filter(|it| it.code != Code::Conflict);
                findings.for_each(|finding| stretch.findings.add(finding));
                Ok(())
            },
            |stretch| {
                all.census.absorb(&mut stretch.census);
                all.contributions.absorb(&mut stretch.contributions);
                all.findings.absorb(&mut stretch.findings);
                Ok(())
            },
        )?;
        let (registers, conflicts) = all.contributions.finish(snapshot);
        let mut causes = all.findings.into_causes();
        let orphans = causes.extract_if(.., |cause| cause.code == Code::OrphanRecord).next();
        let unmapped = snapshot.unmapped_columns().into_iter();
        Ok(Survey {
            runs: snapshot.history()?,
            completeness: Completeness::new(&all.census, snapshot.schema(), snapshot.library()),
            registers,
            causes,
            conflicts,
            orphans,
            unmapped: unmapped.map(|(register, column)| (register.into(), column.into())).collect(),
        })
    }

    /// How many lines the page would list, with at most this many from each group.
    pub(super) fn lines(&self, most: usize) -> usize {
        let causes = self.causes.iter().chain(&self.orphans);
        let findings = causes.flat_map(|cause| &cause.groups).map(|group| group.kept.len());
        let conflicts = self.conflicts.iter().map(|group| group.kept.len());
        findings.chain(conflicts).map(|kept| kept.min(most)).sum()
    }
}
