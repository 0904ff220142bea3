//! The guards that reject a complete list which would delete records by mistake. A register's Full
//! delivery and a connector's sync share them.

use std::fmt;

use regather_record::{Code, Finding, Mistakes, Place};

use crate::order::OmissionCounts;

/// The end of the message of every guard.
pub const REMEDY: &str = "if that is right, run once with `--allow-deletes`";

/// How many records a complete list may delete by omission.
#[derive(Clone, Copy, Debug)]
pub struct DeleteLimit {
    /// The setting, if it is set.
    pub max_delete_percent: Option<f64>,
}

impl DeleteLimit {
    const DEFAULT_PERCENT: f64 = 50.0;
    const LARGE_COUNT: u64 = 100;
    const LARGE_COUNT_PERCENT: f64 = 10.0;

    /// Adds an error to `errors` unless the limit is a percentage. `table` is the setting's table.
    pub fn validate(self, table: &Place, errors: &mut Mistakes) {
        if self.max_delete_percent.is_some_and(|percent| !(0.0..=100.0).contains(&percent)) {
            errors.add(table.join("max_delete_percent"), "expected a percentage from 0 to 100");
        }
    }

    /// Whether omitting `omitted_count` of `stored_count` records is more than it allows.
    pub fn is_exceeded(self, omitted_count: u64, stored_count: u64) -> bool {
        let percent =
            self.max_delete_percent.unwrap_or(if omitted_count > DeleteLimit::LARGE_COUNT {
                DeleteLimit::LARGE_COUNT_PERCENT
            } else {
                DeleteLimit::DEFAULT_PERCENT
            });
        omitted_count as f64 * 100.0 > percent * stored_count as f64
    }

    /// The finding that rejects a file for its own omissions.
    pub fn check_file_omissions(self, counts: OmissionCounts) -> Option<Finding> {
        self.check_omissions(counts, &format!("{} records", counts.stored))
    }

    /// The finding that rejects a file for the omissions since the start of the run that found it.
    pub fn check_run_omissions(self, counts: OmissionCounts) -> Option<Finding> {
        let subject = format!("the {} records from before the run that found it", counts.stored);
        self.check_omissions(counts, &subject)
    }

    fn check_omissions(self, counts: OmissionCounts, subject: &str) -> Option<Finding> {
        let OmissionCounts { omitted, stored } = counts;
        if !self.is_exceeded(omitted, stored) {
            return None;
        }
        let message = format!(
            "the file leaves out {omitted} of {subject}, more than {self} allows, so it \
             was rejected; {REMEDY}"
        );
        Some(Finding::error(Code::MassDelete, message))
    }
}

impl fmt::Display for DeleteLimit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.max_delete_percent {
            Some(percent) => write!(formatter, "`max_delete_percent` ({percent})"),
            None => write!(
                formatter,
                "`max_delete_percent` (unset: {}, or {} for more than {} records)",
                DeleteLimit::DEFAULT_PERCENT,
                DeleteLimit::LARGE_COUNT_PERCENT,
                DeleteLimit::LARGE_COUNT
            ),
        }
    }
}

/// The finding that rejects a file which omits records and has a quote that swallows rows.
pub fn describe_swallowed_rows(omitted_count: u64) -> Finding {
    let cause = "a quoted field spans lines that look like rows";
    describe_damaged_file(Code::BadQuote, omitted_count, cause)
}

/// The finding that rejects a file which omits records and has lost its final line end.
pub fn describe_truncation(omitted_count: u64) -> Finding {
    let cause = "the file lacks the final line end that the last delivery had";
    describe_damaged_file(Code::TruncatedFile, omitted_count, cause)
}

fn describe_damaged_file(code: Code, omitted_count: u64, cause: &str) -> Finding {
    let message = format!(
        "the delivery leaves out {omitted_count} of the stored records, and {cause}, so it was \
         rejected; {REMEDY}"
    );
    Finding::error(code, message)
}
