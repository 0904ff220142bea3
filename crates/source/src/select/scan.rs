//! The incremental scan: takes the rows that are new since a mark, and works out the next mark.

use std::collections::HashMap;

use regather_record::text::name_key;
use regather_record::{Code, Finding, Row};

use super::Selection;
use super::history::{Auditor, LateRows};
use super::mark::{Mark, Taken, Time, retain_used_hashes};
use super::watermark_column::{Age, Dating};
use crate::Opening;

/// The most line numbers that a `behind-watermark` finding names.
const MAX_NAMED_LINES: usize = 10;

/// The half of a scan that sees the rows in order.
#[derive(Clone, Debug)]
pub(crate) struct Scan {
    from: Mark,
    /// The mark's rows that have not turned up yet, with their counts.
    awaited: HashMap<Taken, usize>,
    /// The mark's rows, by their time and the hash of their used cells.
    rows_by_used_hash: HashMap<Taken, Vec<Taken>>,
    /// The hashes of the used cells of rows that the next mark may list.
    latest_used_hashes: Vec<(Taken, u64)>,
    other_used_hashes: Vec<(Taken, u64)>,
    /// The latest time of a row, up to the clock, and the rows newly taken at it.
    latest: (Time, Vec<Taken>),
    future: Vec<Taken>,
    /// The record ordinal of each taken row whose time differs from that of the one before.
    times: Vec<(u64, Time)>,
    /// The earliest time of a rejected row.
    hold: Option<Time>,
    auditor: Auditor,
    /// The last line, if it has no line end and was left for a later scan.
    deferred_line: Option<u64>,
}

/// What a scan left out, other than rows that are known to have been loaded.
#[derive(Debug, Default)]
pub(crate) struct Omissions {
    pub(crate) behind_watermark_count: u64,
    pub(crate) has_deferred_line: bool,
    pub(crate) findings: Vec<Finding>,
}

impl Scan {
    /// With `is_disposed`, the file is deleted or moved once all its rows are loaded.
    pub(super) fn start(
        column: &str,
        file_name: &str,
        is_disposed: bool,
        selection: &Selection,
        opening: &Opening<'_>,
    ) -> (Dating, Scan) {
        let key = name_key(column);
        let stored = opening.mark.filter(|mark| mark.column == key);
        let mut from = stored.cloned().unwrap_or_else(|| Mark::at_start(key));
        let watermark = Some(from.at).filter(|time| *time > Time::MIN);
        let dating = Dating::new(column, watermark, selection, opening);
        from.at = watermark.unwrap_or(dating.start);
        let awaited = from.taken.chunk_by(PartialEq::eq).map(|equal| (equal[0], equal.len()));
        let mut rows_by_used_hash: HashMap<Taken, Vec<Taken>> = HashMap::new();
        for &(row, used_hash) in &from.used_hashes {
            rows_by_used_hash.entry((row.0, used_hash)).or_default().push(row);
        }
        let scan = Scan {
            rows_by_used_hash,
            latest_used_hashes: Vec::new(),
            other_used_hashes: from.used_hashes.clone(),
            awaited: awaited.collect(),
            latest: (from.at, Vec::new()),
            auditor: Auditor::new(&from.take_history(), file_name, is_disposed),
            from,
            future: Vec::new(),
            times: Vec::new(),
            hold: None,
            deferred_line: None,
        };
        (dating, scan)
    }

    /// Whether the row is new.
    pub(super) fn take(
        &mut self,
        Row { record, line, .. }: Row<'_>,
        age: Result<Age, Box<Finding>>,
    ) -> Result<bool, Box<Finding>> {
        let (row @ (time, _), used_hash, is_future) =
            match age.inspect_err(|_| self.hold_at([None]))? {
                Age::BeforeStart => return Ok(false),
                Age::BeforeMark(row) => (row, None, false),
                Age::Current(row, used_hash) => (row, used_hash, false),
                Age::Future(row, used_hash) => (row, used_hash, true),
            };
        let was_deferred = self.auditor.resume_deferred_line(row);
        if time < self.from.at && !was_deferred {
            self.auditor.add_row_behind(row, record, line);
            return Ok(false);
        }
        if let Some(listed) = self.remove_awaited_row(row, used_hash) {
            self.other_used_hashes.extend(used_hash.map(|hash| (listed, hash)));
            self.auditor.add_repeated_row(row, record);
            return Ok(false);
        }
        self.auditor.add_taken_row(row, record);
        if self.times.last().is_none_or(|(_, last)| *last != time) {
            self.times.push((record, time));
        }
        if is_future {
            self.future.push(row);
            self.other_used_hashes.extend(used_hash.map(|hash| (row, hash)));
        } else if time >= self.latest.0 {
            if time > std::mem::replace(&mut self.latest.0, time) {
                self.latest.1.clear();
                self.latest_used_hashes.clear();
            }
            self.latest.1.push(row);
            self.latest_used_hashes.extend(used_hash.map(|hash| (row, hash)));
        }
        Ok(true)
    }

    /// Removes and returns the mark's row that equals `row`, in all cells or else in the used ones.
    fn remove_awaited_row(&mut self, row: Taken, used_hash: Option<u64>) -> Option<Taken> {
        let mut listed = row;
        loop {
            if let Some(count @ 1..) = self.awaited.get_mut(&listed) {
                *count -= 1;
                return Some(listed);
            }
            let equivalents = self.rows_by_used_hash.get_mut(&(row.0, used_hash?))?;
            equivalents.pop_if(|exhausted| *exhausted == listed);
            listed = *equivalents.last()?;
        }
    }

    /// Keeps the mark from passing rejected rows. One whose time is unknown could be anywhere.
    pub(super) fn hold_at(&mut self, times: impl IntoIterator<Item = Option<Time>>) {
        let times = times.into_iter().map(|time| time.unwrap_or(self.from.at));
        self.hold = times.filter(|time| *time >= self.from.at).chain(self.hold).min();
    }

    /// Leaves the last line for a later scan, which takes it even behind the watermark.
    pub(crate) fn defer_line(&mut self, line: u64, row: Option<Taken>) {
        self.deferred_line = Some(line);
        self.auditor.defer_line(row);
    }

    /// Ends the file.
    pub(crate) fn finish(&mut self) -> Omissions {
        let late_rows = self.auditor.finish();
        let mut findings = Vec::new();
        if late_rows.new_count > 0 {
            findings.push(report_late_rows(&late_rows));
        }
        if let Some(line) = self.deferred_line {
            let message = "the last record has no line end or an open quote and may be half \
                           written, so it is loaded when it has ended, or when the file has not \
                           changed for `line_end_timeout` seconds; 0 loads it at once";
            findings.push(Finding::warning(Code::TruncatedFile, message).at_line(line));
        }
        Omissions {
            behind_watermark_count: late_rows.total_count,
            has_deferred_line: self.deferred_line.is_some(),
            findings,
        }
    }

    pub(crate) fn mark(&self, rejected: impl IntoIterator<Item = u64>) -> Mark {
        let mut rejected = Vec::from_iter(rejected);
        rejected.sort_unstable();
        let history = Some(self.auditor.build_history(&rejected));
        let time_of_record = |record| {
            let after = self.times.partition_point(|(first, _)| *first <= record);
            Some(self.times.get(after.checked_sub(1)?)?.1)
        };
        let hold = rejected.into_iter().filter_map(time_of_record).chain(self.hold).min();
        let at = self.latest.0.min(hold.unwrap_or(Time::MAX));
        // The rows after a rejected one are taken again with it, so that it cannot undo them.
        let is_done = |(time, _): &&Taken| hold.is_none_or(|hold| *time < hold);
        let new = self.latest.1.iter().chain(&self.future).filter(is_done);
        let current = self.from.taken.iter().chain(new).filter(|(time, _)| *time >= at);
        let mut taken: Vec<Taken> = current.copied().collect();
        taken.sort_unstable();
        let used_hashes = [&self.latest_used_hashes[..], &self.other_used_hashes].concat();
        let used_hashes = retain_used_hashes(used_hashes, &taken);
        Mark {
            column: self.from.column.clone(),
            at,
            taken,
            used_hashes,
            is_held: hold.is_some(),
            history,
        }
    }
}

fn report_late_rows(LateRows { new_count, new_lines, .. }: &LateRows) -> Finding {
    let subject =
        if *new_count == 1 { "1 row is".to_owned() } else { format!("{new_count} rows are") };
    let mut message = format!(
        "{subject} older than the watermark of `incremental_column` and not known to have been \
         loaded; such rows are left out"
    );
    if *new_count > 1 && !new_lines.is_empty() {
        let lines = Vec::from_iter(new_lines.iter().take(MAX_NAMED_LINES).map(u64::to_string));
        let ellipsis = if *new_count > lines.len() as u64 { ", ..." } else { "" };
        message += &format!(" (lines {}{ellipsis})", lines.join(", "));
    }
    let mut finding = Finding::warning(Code::BehindWatermark, message);
    finding.line = new_lines.first().copied();
    finding
}
