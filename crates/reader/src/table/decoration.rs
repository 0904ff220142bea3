//! Rows that only decorate a table: ruled lines and code fences.

use regather_record::{Batch, RowEntry};

use super::{is_filled, spans_of, text_of};

/// Whether a row is neither blank nor a decoration.
#[inline(always)]
pub(super) fn has_content(batch: &Batch, row: &RowEntry) -> bool {
    let first_span = spans_of(batch, row).first();
    let first_cell = first_span.and_then(|span| batch.text.as_bytes().get(span.bounds()));
    matches!(first_cell, Some([b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z', ..]))
        || has_content_in_any_cell(batch, row)
}

#[inline(never)]
fn has_content_in_any_cell(batch: &Batch, row: &RowEntry) -> bool {
    let filled = spans_of(batch, row).iter().filter(|span| is_filled(**span, &batch.text));
    let cells = filled.map(|span| text_of(*span, &batch.text));
    cells.clone().next().is_some() && !is_decoration(cells)
}

/// Whether the filled cells of a row make a ruled line or a code fence.
pub(crate) fn is_decoration<'t>(cells: impl Iterator<Item = &'t str>) -> bool {
    let mut cells = cells.map(str::trim).peekable();
    if cells.next_if(|cell| is_code_fence(cell)).is_some() {
        return cells.next().is_none();
    }
    let mut cell_count = 0;
    let mut min_length = usize::MAX;
    let mut max_length = 0;
    for cell in cells {
        if !cell.chars().all(is_rule_character) || !cell.contains(is_horizontal_stroke) {
            return false;
        }
        let length = cell.chars().count();
        cell_count += 1;
        min_length = min_length.min(length);
        max_length = max_length.max(length);
    }
    // `-` and `--` also stand for "no value".
    max_length >= 3 || (cell_count >= 2 && min_length >= 2)
}

fn is_code_fence(cell: &str) -> bool {
    let language = cell.trim_start_matches(['`', '~']);
    cell.len() - language.len() >= 3
        && language.trim_start().chars().all(|character| character.is_ascii_alphanumeric())
}

fn is_horizontal_stroke(character: char) -> bool {
    matches!(character, '-' | '=' | '_' | '—' | '─' | '━' | '═')
}

fn is_rule_character(character: char) -> bool {
    is_horizontal_stroke(character)
        || matches!(character, '+' | '|' | ':' | ' ' | '\u{2500}'..='\u{257f}')
}
