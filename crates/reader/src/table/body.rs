//! The rows below the header.

use regather_record::{Batch, Code, Finding, RowEntry, Span};

use super::decoration::has_content;
use super::footer::Footer;
use super::holdback::Holdback;
use super::later_header::LaterHeader;
use super::merges::Filler;
use super::second_table::{Boundary, SecondTableDetector};
use super::totals::{LastRow, TotalsRule, find_totals_label};
use super::widths::{Widths, attach_row};
use super::{ColumnNames, spans_of, text_of};
use crate::decoder::{End, Stretch};
use crate::{ReadError, ReadingFacts};

/// Turns raw rows into data rows, one chunk after another.
pub(super) struct Body {
    pub(super) names: ColumnNames,
    pub(super) widths: Widths,
    pub(super) footer: Footer,
    pub(super) filler: Option<Filler>,
    /// `None` if `footer_rows` is set.
    pub(super) totals: Option<TotalsRule>,
    /// `None` if there is no header, or `too_many_fields` is `Ignore`.
    pub(super) detector: Option<SecondTableDetector>,
    /// The cells of the header as written, if it is one row.
    pub(super) header: Vec<String>,
    /// The number of the first row that is data.
    pub(super) first_data: u64,
    pub(super) is_growing: bool,
    pub(super) facts: ReadingFacts,
    pub(super) position: Position,
}

/// How far the rows of a table have been read.
#[derive(Default)]
pub(super) struct Position {
    /// The number of data rows so far, kept or not.
    row_count: u64,
    /// The raw number of the last row that had content.
    previous_record: Option<u64>,
    /// The line at which a second table started.
    second_table_line: Option<u64>,
    undecided: Holdback,
}

/// Divides the rows of a batch into data, then totals, then a second table.
struct Sections {
    data_end: usize,
    table_end: usize,
    /// False if no row is a header.
    may_have_header: bool,
}

impl Body {
    pub(super) fn shape(&mut self, stretch: &mut Stretch) {
        let count = stretch.batch.len();
        if let Some(Err(error)) =
            self.filler.as_mut().map(|filler| filler.fill(&mut stretch.batch, count))
        {
            stretch.fail(error);
        }
        self.footer.trim_rows(stretch, self.first_data);

        let unterminated = match stretch.end {
            Some(End::Unterminated { line }) if !self.is_growing => Some(line),
            _ => None,
        };
        let sections = self.find_sections(&mut stretch.batch, stretch.end.is_some());
        if let Err(error) = self.shape_rows(&mut stretch.batch, sections, unterminated) {
            let line = error.line();
            stretch.batch.findings.retain(|finding| finding.line <= line);
            stretch.fail(error);
        }
        stretch.batch.findings.sort_by_key(|finding| finding.line);
        stretch.batch.columns = self.names.columns().clone();
        self.facts.has_unread_content |= self.widths.has_partial_surplus();
        stretch.facts.merge(self.facts);
    }

    /// Drops the rows without content, and buffers those whose section depends on later rows.
    fn find_sections(&mut self, batch: &mut Batch, is_last: bool) -> Sections {
        self.position.undecided.release(batch);
        let may_have_header = self.drop_rows_without_content(batch);
        let position = &mut self.position;
        let detector = self.detector.as_ref();
        if position.second_table_line.is_some() {
            return Sections { data_end: 0, table_end: 0, may_have_header };
        }

        let boundary = detector.and_then(|detector| {
            detector.find_boundary(batch, position.previous_record, may_have_header, is_last)
        });
        let (mut table_end, has_ended) = match boundary {
            Some(Boundary::SecondTable(index)) => {
                position.second_table_line = Some(batch.rows[index].line);
                (index, true)
            }
            Some(Boundary::Undecided(index)) => (index, false),
            None => (batch.len(), is_last),
        };
        let mut data_end = table_end;
        if let (Some(totals), Some(last)) = (&self.totals, batch.rows[..table_end].last()) {
            if has_ended {
                match totals.classify_row(batch, last, self.names.columns()) {
                    LastRow::Data => {}
                    LastRow::Totals => data_end -= 1,
                    LastRow::PossibleTotals => {
                        batch.findings.push(report_possible_totals(last.line));
                        self.facts.has_unread_content = true;
                    }
                }
            } else if find_totals_label(batch, last).is_some() {
                data_end -= 1;
                table_end -= 1;
            }
        }
        if !has_ended {
            position.undecided.buffer_from(batch, table_end);
        }
        if let Some(last) = batch.rows.last() {
            position.previous_record = Some(last.record);
        }
        Sections { data_end, table_end, may_have_header }
    }

    /// Returns whether any row may be a header. This step is serial, so it takes one pass over a
    /// batch of plain data.
    fn drop_rows_without_content(&self, batch: &mut Batch) -> bool {
        let matcher = self.detector.as_ref().and_then(|detector| detector.matcher.as_ref());
        let mut may_have_header = matcher.is_none();
        let mut has_empty_row = false;
        for row in &batch.rows {
            if !has_content(batch, row) {
                has_empty_row = true;
            } else if let Some(matcher) = matcher
                && matcher.may_be_header(batch, row)
            {
                may_have_header = may_have_header
                    || matcher.classify_row(batch, row).is_some()
                    || self.equals_header(spans_of(batch, row), &batch.text);
            }
        }
        if has_empty_row {
            let mut rows = std::mem::take(&mut batch.rows);
            rows.retain(|row| has_content(batch, row));
            batch.rows = rows;
        }
        may_have_header
    }

    fn shape_rows(
        &mut self,
        batch: &mut Batch,
        Sections { data_end, table_end, may_have_header }: Sections,
        unterminated: Option<u64>,
    ) -> Result<(), ReadError> {
        let mut kept_count = 0;
        for index in 0..data_end {
            let mut row = batch.rows[index];
            if may_have_header && self.repeats_header(batch, &row) {
                batch.findings.push(repeated_header(row.line));
                continue;
            }
            self.position.row_count += 1;
            row.record = self.position.row_count;
            batch.rows[kept_count] = row;
            if self.widths.is_plain(&row) {
                kept_count += 1;
                continue;
            }
            match self.widths.fit(kept_count, batch, &mut self.names, unterminated) {
                Ok(is_kept) => kept_count += usize::from(is_kept),
                Err(error) => {
                    batch.rows.truncate(kept_count);
                    return Err(error);
                }
            }
        }
        if data_end < table_end {
            self.filter_totals(batch, data_end);
        }
        let outcome = self.reject_second_table(batch, table_end);
        batch.rows.truncate(kept_count);
        outcome
    }

    fn filter_totals(&mut self, batch: &mut Batch, index: usize) {
        let message = "the last row looks like totals, so it was filtered; \
                       `footer_rows = 0` keeps it, and `footer_rows = 1` drops it silently";
        let finding = Finding::warning(Code::TotalsRow, message).at_line(batch.rows[index].line);
        batch.findings.push(finding);
        batch.filtered += 1;
        self.position.row_count += 1;
        self.facts.has_unread_content = true;
    }

    /// Rejects the rows from `start` on, if a second table has started.
    fn reject_second_table(&mut self, batch: &mut Batch, start: usize) -> Result<(), ReadError> {
        let Some(line) = self.position.second_table_line else { return Ok(()) };
        self.facts.has_unread_content = true;
        let message = format!(
            "the row is in a second table, which starts at line {line} and has other columns than \
             the header; `footer_rows` drops it, `header_row` selects it, and \
             `too_many_fields = \"Ignore\"` reads it as part of the first"
        );
        for index in start..batch.len() {
            let mut row = batch.rows[index];
            self.position.row_count += 1;
            row.record = self.position.row_count;
            let finding = Finding::error(Code::TooManyFields, &message);
            let finding = attach_row(finding, &row, batch, &self.names);
            if self.widths.rejects_file_for_long_row() {
                return Err(finding.into());
            }
            batch.findings.push(finding);
            batch.rejected += 1;
        }
        Ok(())
    }

    /// Printed reports and files joined end to end have their header more than once.
    #[inline]
    fn repeats_header(&self, batch: &Batch, row: &RowEntry) -> bool {
        let matcher = self.detector.as_ref().and_then(|detector| detector.matcher.as_ref());
        self.equals_header(spans_of(batch, row), &batch.text)
            || matcher.is_some_and(|matcher| {
                matcher.may_be_header(batch, row)
                    && matcher.classify_row(batch, row) == Some(LaterHeader::Repeated)
            })
    }

    #[inline]
    fn equals_header(&self, spans: &[Span], text: &str) -> bool {
        let ([_, name, ..], [_, second, ..]) = (self.header.as_slice(), spans) else {
            return false;
        };
        let is_same = |(name, span): (&String, &Span)| {
            // Comparing two empty texts is slow where `memcmp` masks its loads.
            let cell = text_of(*span, text).trim_start_matches('\u{feff}');
            cell.len() == name.len() && (cell.is_empty() || cell == name)
        };
        second.plain().map_or(0, |cell| cell.len()) == name.len()
            && spans.len() == self.header.len()
            && self.header.iter().zip(spans).all(is_same)
    }
}

#[cold]
fn repeated_header(line: u64) -> Finding {
    let message = "this row repeats the header, so it was skipped";
    Finding::warning(Code::DuplicateHeader, message).at_line(line)
}

#[cold]
fn report_possible_totals(line: u64) -> Finding {
    let message = "the last row looks like totals, but has a number in its ID cell, so it was read \
                   as data; `footer_rows = 1` drops it, and `footer_rows = 0` keeps it silently";
    Finding::warning(Code::TotalsRow, message).at_line(line)
}
