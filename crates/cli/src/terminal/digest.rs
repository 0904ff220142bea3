//! What a job found and did, in brief.

use std::cmp::Reverse;

use regather::{FindingTally, RowCounts};

use super::{BAD, FAINT, PLAIN, STRONG, count, paint, say, severity_style};

/// Says how often each code came up, with its first messages. The gravest come last, where the
/// eye rests.
pub(crate) fn show_findings(tallies: &[FindingTally]) {
    let mut tallies: Vec<_> = tallies.iter().collect();
    tallies.sort_by_key(|tally| (tally.severity, Reverse(tally.count), tally.code));
    for FindingTally { code, severity, count: all, first, .. } in tallies {
        let heading = paint(severity_style(*severity).bold(), format_args!("{severity} {code}"));
        say(format_args!("{heading} ({})", count(*all)));
        for finding in first {
            say(format_args!("  {}", paint(PLAIN, finding)));
        }
        if let more @ 1.. = all.saturating_sub(first.len() as u64) {
            say(paint(FAINT, format_args!("  and {} more", count(more))));
        }
    }
}

/// Starts a job's counts, apart from any findings above them.
pub(crate) fn show_heading(heading: &str, dry_run: bool, findings: &[FindingTally]) {
    let heading = if dry_run { "Dry run: nothing was written" } else { heading };
    say(format_args!("{}{}", if findings.is_empty() { "" } else { "\n" }, paint(STRONG, heading)));
}

pub(crate) fn show_rows(RowCounts { read, accepted, filtered, rejected }: RowCounts) {
    show_counts(
        "rows",
        &[(read, "read"), (accepted, "accepted"), (filtered, "filtered"), (rejected, "rejected")],
    );
}

pub(crate) fn show_counts(subject: &str, counts: &[(u64, &str)]) {
    let shown = counts.iter().map(|&(number, what)| {
        let style = match (number, what) {
            (0, _) => FAINT,
            (_, "rejected") => BAD,
            _ => PLAIN,
        };
        paint(style, format_args!("{} {what}", count(number)))
    });
    say(format_args!("  {subject:9}{}", shown.collect::<Vec<_>>().join(", ")));
}
