//! Tells a last row of totals from a record whose name is `Total`.

use regather_record::{Batch, Columns, Row, RowEntry, Span, text};

use super::profile::{CellClass, is_number};
use super::{is_filled, spans_of, text_of};
use crate::RecordIds;

const LABELS: [&str; 4] = ["total", "totals", "grand total", "sum"];

/// The first filled cell of a row, if it is a label such as `Total:`.
pub(super) fn find_totals_label<'b>(batch: &'b Batch, row: &RowEntry) -> Option<&'b str> {
    let first = spans_of(batch, row).iter().find(|span| is_filled(**span, &batch.text))?;
    let cell = text_of(*first, &batch.text);
    is_totals_label(cell).then_some(cell)
}

/// Whether `cell` is a label such as `Total:`, with which a row of totals starts.
pub fn is_totals_label(cell: &str) -> bool {
    let label = text::normalise(cell.trim_end().trim_end_matches(':'));
    LABELS.iter().any(|known| label.eq_ignore_ascii_case(known))
}

/// Decides whether the last row of a table is its totals.
pub(super) struct TotalsRule {
    pub(super) ids: RecordIds,
    pub(super) sheet: Option<String>,
}

/// What the last row of a table is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LastRow {
    Data,
    /// It is read as data, but the number in its ID cell may be a count.
    PossibleTotals,
    Totals,
}

impl TotalsRule {
    pub(super) fn classify_row(
        &self,
        batch: &Batch,
        entry: &RowEntry,
        columns: &Columns,
    ) -> LastRow {
        let Some(label) = find_totals_label(batch, entry) else { return LastRow::Data };
        let spans = spans_of(batch, entry);
        let text = batch.text.as_str();
        let id_cells =
            self.ids.columns.iter().filter_map(|name| spans.get(columns.position(name)?));
        let other_ids: Vec<_> = id_cells
            .filter(|span| is_filled(**span, text) && text_of(**span, text) != label)
            .collect();
        let row = Row { columns, text, spans, line: entry.line, record: entry.record };
        if !spans.iter().any(|span| is_amount(*span, text))
            || !other_ids.iter().all(|span| is_amount(**span, text))
        {
            LastRow::Data
        } else if !other_ids.is_empty() {
            LastRow::PossibleTotals
        } else if self.ids.is_stored.as_ref().is_some_and(|test| test(row, self.sheet.as_deref())) {
            LastRow::Data
        } else {
            LastRow::Totals
        }
    }
}

/// Whether a cell is a number, with or without a unit, or a formula that gave none.
fn is_amount(span: Span, text: &str) -> bool {
    match CellClass::classify(span, text) {
        CellClass::Number | CellClass::Year => true,
        CellClass::Phrase => {
            let number_and_unit = text_of(span, text).trim().rsplit_once(char::is_whitespace);
            number_and_unit.is_some_and(|(number, _)| is_number(number))
        }
        CellClass::Blank | CellClass::Label | CellClass::Code | CellClass::Date => false,
    }
}
