//! What format 2 would have stored differently in a format 1 record, as far as its text shows.

use std::collections::{BTreeMap, BTreeSet};

use bumpalo::Bump;
use regather_record::Cell;
use regather_record::pattern::starts_with_ambiguous_number;
use regather_record::text::is_lookalike;

use super::decimal_commas::DecimalCommaColumns;
use crate::record::{Body, Extras, Head, LayoutId, Record};

/// The result of a scan over all records of one register.
#[derive(Debug, Default)]
pub(super) struct Format1Records {
    /// Whether a cell may be a link target, which is cleaned as IDs are.
    is_of_links: bool,
    has_outdated_text: bool,
    /// By layout, since format 1 kept only the rows of a file that changed a record.
    decimal_commas: BTreeMap<LayoutId, DecimalCommaColumns>,
    /// The columns that have a number such as `1.250`.
    ambiguous_numbers: BTreeSet<(LayoutId, usize)>,
}

impl Format1Records {
    pub(super) fn new(is_of_links: bool) -> Format1Records {
        Format1Records { is_of_links, ..Format1Records::default() }
    }

    pub(super) fn inspect(&mut self, record: Record<'_>) {
        let has_lookalike = |text: &str| !text.is_ascii() && text.contains(is_lookalike);
        let body = record.body();
        self.has_outdated_text |= has_lookalike(record.id())
            || has_lookalike(record.context())
            || body.cells().flat_map(Cell::values).any(|value| {
                unwrap_formula(value).is_some() || (self.is_of_links && has_lookalike(value))
            });
        let ordinal = record.origin().ordinal;
        self.decimal_commas.entry(record.layout).or_default().add_row(ordinal, body.typed_cells());
        for (position, cell) in body.cells().enumerate() {
            if matches!(cell, Cell::Text(text) if starts_with_ambiguous_number(text.as_bytes())) {
                self.ambiguous_numbers.insert((record.layout, position));
            }
        }
    }

    /// Whether any record must be written again.
    pub(super) fn needs_rewrite(&self) -> bool {
        self.has_outdated_text
            || self.ambiguous_numbers.iter().any(|(layout, position)| {
                self.decimal_commas.get(layout).is_some_and(|columns| columns.contains(*position))
            })
    }

    /// Returns `record` with its formulas unwrapped and its ambiguous numbers marked.
    pub(super) fn upgrade<'a>(&self, record: Record<'a>, arena: &'a Bump) -> Record<'a> {
        let cells = record.body().typed_cells().map(|cell| match cell {
            (Cell::Text(text), kind) => (Cell::Text(unwrap_formula(text).unwrap_or(text)), kind),
            other => other,
        });
        let mut head = record.head();
        if head.id_cell.is_none()
            && let Some(id) = unwrap_formula(record.id())
        {
            head = Head { extras: Extras { id: id.as_bytes(), ..head.extras }, ..head };
        }
        let record = head.into_record(arena, &mut Vec::new(), |out| Body::write(cells, out));
        match self.decimal_commas.get(&record.layout) {
            Some(columns) => columns.mark_ambiguous_cells(record, arena),
            None => record,
        }
    }
}

/// The text of a formula such as `="007"`, which format 1 stored as written.
fn unwrap_formula(cell: &str) -> Option<&str> {
    cell.strip_prefix("=\"")?
        .strip_suffix('"')
        .filter(|text| !text.is_empty() && !text.contains('"'))
}
