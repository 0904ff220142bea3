//! Detects a second table below the first.

use regather_record::{Batch, RowEntry};

use super::later_header::{HeaderMatcher, LaterHeader};
use super::profile::CellClass;
use super::totals::find_totals_label;
use super::{Layout, is_filled, spans_of};

/// How many rows of one cell may precede the header of a second table.
const MAX_TITLE_ROWS: usize = 2;

/// Where the first table ends among some rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Boundary {
    /// A second table starts at this index.
    SecondTable(usize),
    /// Later rows must show whether one starts at this index.
    Undecided(usize),
}

/// Looks for a different header that names the job's ID column and, after each gap in the row
/// numbers, for rows that fill columns which the first table does not use.
pub(super) struct SecondTableDetector {
    layout: Layout,
    /// Whether the header names each column, or the first table's sampled rows fill it. `None` if
    /// the settings keep rows that fill other columns.
    is_used: Option<Vec<bool>>,
    /// The classes of each column's cells in the first table's sampled rows.
    column_classes: Vec<Vec<CellClass>>,
    pub(super) matcher: Option<HeaderMatcher>,
}

impl SecondTableDetector {
    /// `headers` are those of the first table, or `None` if any column may be filled.
    pub(super) fn new(
        layout: Layout,
        headers: Option<&[String]>,
        matcher: Option<HeaderMatcher>,
    ) -> SecondTableDetector {
        let is_used = headers.map(|names| names.iter().map(|name| !name.is_empty()).collect());
        SecondTableDetector { layout, is_used, column_classes: Vec::new(), matcher }
    }

    /// Learns the first table's columns, and returns how many rows of `sample` belong to it.
    pub(super) fn learn_columns(&mut self, batch: &Batch, sample: &[RowEntry]) -> usize {
        for (index, row) in sample.iter().enumerate() {
            let follows_gap = index > 0 && row.record > sample[index - 1].record.saturating_add(1);
            if (follows_gap && self.starts_table(batch, &sample[index..], true) == Some(true))
                || self.ends_table_without_gap(batch, row)
            {
                return index;
            }
            let Some(is_used) = &mut self.is_used else { continue };
            let spans = spans_of(batch, row);
            is_used.resize(is_used.len().max(spans.len()), false);
            self.column_classes.resize(is_used.len(), Vec::new());
            for ((is_used, classes), span) in
                is_used.iter_mut().zip(&mut self.column_classes).zip(spans)
            {
                let class = CellClass::classify(*span, &batch.text);
                if class != CellClass::Blank && !classes.contains(&class) {
                    *is_used = true;
                    classes.push(class);
                }
            }
        }
        sample.len()
    }

    /// Searches `batch`, whose rows all have content and follow the row `previous_record`.
    /// `may_have_header` is false if no row is a header.
    pub(super) fn find_boundary(
        &self,
        batch: &Batch,
        previous_record: Option<u64>,
        may_have_header: bool,
        is_last: bool,
    ) -> Option<Boundary> {
        let mut previous_record =
            previous_record.unwrap_or(batch.rows.first()?.record.saturating_sub(1));
        let has_gap =
            batch.rows.last()?.record.saturating_sub(previous_record) > batch.len() as u64;
        if !has_gap && (!may_have_header || self.matcher.is_none()) {
            return None;
        }
        for (index, row) in batch.rows.iter().enumerate() {
            if row.record > previous_record.saturating_add(1) {
                match self.starts_table(batch, &batch.rows[index..], is_last) {
                    Some(true) => return Some(Boundary::SecondTable(index)),
                    None => return Some(Boundary::Undecided(index)),
                    Some(false) => {}
                }
            }
            if may_have_header && self.ends_table_without_gap(batch, row) {
                return Some(Boundary::SecondTable(index));
            }
            previous_record = row.record;
        }
        None
    }

    /// Whether `row` starts a second table even without a gap above it.
    fn ends_table_without_gap(&self, batch: &Batch, row: &RowEntry) -> bool {
        self.matcher.as_ref().is_some_and(|matcher| matcher.may_be_header(batch, row))
            && self.is_different_header(batch, row)
    }

    fn is_different_header(&self, batch: &Batch, row: &RowEntry) -> bool {
        let header = self.matcher.as_ref().and_then(|matcher| matcher.classify_row(batch, row));
        header == Some(LaterHeader::Different)
    }

    /// Whether `row` starts as rows of the first table do, and has a value where they have one.
    fn resembles_first_table(&self, batch: &Batch, row: &RowEntry) -> bool {
        let classes =
            spans_of(batch, row).iter().map(|span| CellClass::classify(*span, &batch.text));
        let mut cells =
            classes.zip(&self.column_classes).filter(|(class, _)| *class != CellClass::Blank);
        cells.clone().next().is_some_and(|(class, known)| known.contains(&class))
            && cells.any(|(class, known)| class.is_value() && known.contains(&class))
    }

    /// Whether `rows` start a second table, or `None` if that depends on later rows.
    fn starts_table(&self, batch: &Batch, rows: &[RowEntry], is_last: bool) -> Option<bool> {
        let get_classes = |row: &RowEntry| {
            let spans = spans_of(batch, row).iter();
            let classes = spans.map(|span| CellClass::classify(*span, &batch.text));
            classes.filter(|class| *class != CellClass::Blank)
        };
        let is_title = |row: &&RowEntry| {
            let filled = spans_of(batch, row).iter().filter(|span| is_filled(**span, &batch.text));
            filled.take(2).count() == 1 && get_classes(row).all(|class| !class.is_value())
        };
        let title_count = rows.iter().take(MAX_TITLE_ROWS).take_while(is_title).count();
        let Some(header) = rows.get(title_count) else { return is_last.then_some(false) };
        if self.is_different_header(batch, header) {
            return Some(true);
        }
        if !self.fills_unused_column(batch, header)
            || find_totals_label(batch, header).is_some()
            || self.resembles_first_table(batch, header)
        {
            return Some(false);
        }
        let has_only_names = get_classes(header).all(|class| !class.is_value());
        let Some(next) = rows.get(title_count + 1) else {
            return is_last.then_some(has_only_names);
        };
        if self.fills_unused_column(batch, next) {
            return Some(has_only_names || next.record == header.record.saturating_add(1));
        }
        // One line that is longer than the next has an unquoted delimiter.
        Some(has_only_names && (self.layout != Layout::Ragged || next.count == header.count))
    }

    fn fills_unused_column(&self, batch: &Batch, row: &RowEntry) -> bool {
        let Some(is_used) = &self.is_used else { return false };
        spans_of(batch, row).iter().enumerate().any(|(column, span)| {
            is_used.get(column) != Some(&true) && is_filled(*span, &batch.text)
        })
    }
}
