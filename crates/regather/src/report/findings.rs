//! The findings that still stand, grouped by cause.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};

use regather_record::{Code, Finding, Severity};
use regather_rules::Snapshot;
use serde::Serialize;

use super::groups::{Group, Groups};
use crate::Result;

type Kind = (Severity, Code);

/// One line of a table of findings.
#[derive(Debug, Serialize)]
pub(super) struct Line {
    id: Option<String>,
    file: Option<String>,
    sheet: Option<String>,
    line: Option<u64>,
    message: String,
}

/// All the findings of one severity and code.
#[derive(Debug, Serialize)]
pub(super) struct Cause {
    pub(super) severity: Severity,
    pub(super) code: Code,
    meaning: &'static str,
    pub(super) count: u64,
    pub(super) groups: Vec<Group<Kind, Line>>,
}

#[derive(Debug, Default)]
pub(super) struct Findings(Groups<Kind, Line>);

/// The codes that the objects as they stand give afresh, so that a run's record of them is not needed.
const STANDING: &[Code] = &[
    Code::InvalidValue,
    Code::OrphanRecord,
    Code::PriorityTie,
    Code::DuplicateAttribute,
    Code::UnknownClass,
    Code::UnknownUnit,
    Code::UnmappedColumn,
];

impl Findings {
    pub(super) fn add(&mut self, finding: &Finding) {
        let Finding { severity, code, register, column, id, file, sheet, line, message, .. } =
            finding;
        let place = [register, column].map(|name| name.as_deref().unwrap_or_default());
        self.0.add((*severity, *code), place, || Line {
            id: id.clone(),
            file: file.clone(),
            sheet: sheet.clone(),
            line: *line,
            message: message.clone(),
        });
    }

    pub(super) fn absorb(&mut self, later: &mut Findings) {
        self.0.absorb(&mut later.0);
    }

    /// What each register's latest delivery lost on the way in, and any file rejected since. The
    /// findings of earlier deliveries may have been mended, so they are left to the history.
    pub(super) fn of_deliveries(snapshot: &Snapshot) -> Result<Findings> {
        let mut delivered = BTreeMap::new();
        for delivery in snapshot.deliveries() {
            let run = delivered.entry(delivery.register.as_str()).or_default();
            *run = delivery.run.max(*run);
        }
        let kept = snapshot.oldest_run()..=snapshot.run();
        let runs = delivered.values().copied().chain([snapshot.run()]);
        let runs: BTreeSet<_> = runs.filter(|run| kept.contains(run)).collect();

        let (mut all, mut stretch) = (Findings::default(), Findings::default());
        // A rejected file is tried again at every run, and is to be listed once.
        let (mut earlier, hasher) = (HashSet::new(), RandomState::new());
        for run in runs.into_iter().map(Some).chain(snapshot.is_latest().then_some(None)) {
            let mut seen = Vec::new();
            for finding in snapshot.findings(run)? {
                let finding = finding?;
                let Finding { severity, code, register: Some(register), .. } = &finding else {
                    continue;
                };
                let is_current = match run {
                    Some(run) if run == snapshot.run() => true,
                    Some(run) => delivered.get(register.as_str()) == Some(&run),
                    None => *severity == Severity::Error,
                };
                let is_standing = STANDING.contains(code)
                    || (*code, *severity) == (Code::ExpressionError, Severity::Warning)
                    || *code == Code::UnresolvedId && finding.column.is_some();
                if !is_current || is_standing || finding.connector.is_some() {
                    continue;
                }
                let Finding { file, line, column, message, .. } = &finding;
                let stamp = hasher.hash_one((code, register, file, line, column, message));
                if !earlier.contains(&stamp) {
                    seen.push(stamp);
                    stretch.add(&finding);
                }
            }
            earlier.extend(seen);
            all.absorb(&mut stretch);
        }
        Ok(all)
    }

    /// The causes, the gravest and then the commonest first.
    pub(super) fn into_causes(self) -> Vec<Cause> {
        let mut by_kind = BTreeMap::<Kind, Vec<_>>::new();
        for group in self.0.into_sorted() {
            by_kind.entry(group.kind).or_default().push(group);
        }
        let causes = by_kind.into_iter().map(|((severity, code), groups)| {
            let count = groups.iter().map(|group| group.count).sum();
            Cause { severity, code, meaning: code.meaning(), count, groups }
        });
        let mut causes: Vec<_> = causes.collect();
        causes.sort_by_key(|cause| std::cmp::Reverse((cause.severity, cause.count)));
        causes
    }
}
