//! Finds the header among the first rows of a table.

use hashbrown::HashSet;
use regather_record::{Code, Finding, text};

use super::Layout;
use super::profile::{CellClass, RowProfile};

/// How many rows below a candidate show whether it is a header.
const EVIDENCE_ROWS: usize = 3;

/// How many rows below a title or note the header is looked for.
const MAX_NOTE_ROWS: usize = 8;

/// The sampled rows, and the constraints on which of them is the header.
pub(super) struct HeaderSearch<'s> {
    pub(super) rows: &'s [RowProfile<'s>],
    /// How many of the first rows may be the header.
    pub(super) candidate_count: usize,
    pub(super) layout: Layout,
    /// The name keys of the job's columns.
    pub(super) expected_keys: &'s HashSet<String>,
}

impl HeaderSearch<'_> {
    /// Returns the index of the header in `rows`.
    pub(super) fn find_header(&self) -> Option<usize> {
        self.find_by_names().or_else(|| self.find_by_content())
    }

    /// The row that names the most of the job's columns.
    fn find_by_names(&self) -> Option<usize> {
        if self.expected_keys.is_empty() {
            return None;
        }
        let candidates = &self.rows[..self.candidate_count];
        let counts: Vec<_> = candidates.iter().map(|row| self.count_expected(row)).collect();
        let max_count = counts.iter().copied().max().filter(|count| *count > 0)?;
        let mut tied = (0..counts.len()).filter(|index| counts[*index] == max_count);
        let mut header = tied.next()?;
        for later in tied {
            if self.is_title_of(header, later) {
                header = later;
            }
        }
        Some(header)
    }

    fn count_expected(&self, row: &RowProfile) -> usize {
        let keys = row.cells.iter().map(|cell| text::name_key(cell));
        keys.filter(|key| self.expected_keys.contains(key)).collect::<HashSet<_>>().len()
    }

    /// Whether the row at `earlier` is a title such as `Tag,P-100 series` for the one at `later`.
    /// Both name a column of the job.
    fn is_title_of(&self, earlier: usize, later: usize) -> bool {
        let title = &self.rows[earlier];
        let header = &self.rows[later];
        let between = &self.rows[earlier + 1..later];
        let find_expected_column = |row: &RowProfile| {
            let is_expected = |cell: &&str| self.expected_keys.contains(&text::name_key(cell));
            row.cells.iter().position(is_expected).unwrap_or(0)
        };
        let title_column = find_expected_column(title);
        if header.filled_count < title.filled_count
            || header.cells == title.cells
            || (!between.is_empty()
                && title.filled_count > 1
                && header.cells.starts_with(&title.cells))
            || between.iter().any(|row| row.get_class(title_column).is_value())
            || (title.filled_count > 2 && self.starts_table(earlier))
            || (title.has_only_labels()
                && title.filled_count == header.filled_count
                && between.iter().any(|row| row.filled_count > 1))
        {
            return false;
        }
        let header_column = find_expected_column(header);
        let next = self.rows.get(later + 1);
        let is_better = header.filled_count > title.filled_count
            || (header.has_only_labels() && !title.has_only_labels());
        next.is_some_and(|next| header.names_column(header_column, next))
            || (is_better && between.iter().all(|row| row.filled_count == 1))
    }

    fn find_by_content(&self) -> Option<usize> {
        let full_row = self.find_first_full_row()?;
        let header = self.find_sparse_header(full_row).or_else(|| self.skip_notes(full_row));
        Some(header.unwrap_or(full_row))
    }

    /// The first candidate with more than half as many filled cells as the fullest row of the
    /// first table.
    fn find_first_full_row(&self) -> Option<usize> {
        let first_table = (0..self.rows.len()).find(|index| self.starts_table(*index));
        let end =
            first_table.map_or(self.rows.len(), |start| start + 1 + self.get_block(start).len());
        let regular = (0..end).filter(|index| !self.is_overlong(*index));
        let max_filled = regular.map(|index| self.rows[index].filled_count).max()?;
        let candidates = &self.rows[..self.candidate_count];
        let full_row = candidates.iter().position(|row| row.filled_count * 2 > max_filled);
        full_row.or((!candidates.is_empty()).then_some(0))
    }

    /// Whether a row is longer than neighbours that agree. One such line must not turn the rows
    /// above it into a title.
    fn is_overlong(&self, index: usize) -> bool {
        if self.layout != Layout::Ragged || index == 0 {
            return false;
        }
        let before = self.rows[index - 1].entry.count;
        before < self.rows[index].entry.count
            && self.rows.get(index + 1).map_or(before > 1, |after| after.entry.count == before)
    }

    /// The rows between the one at `index` and the next blank row.
    fn get_block(&self, index: usize) -> &[RowProfile<'_>] {
        let below = &self.rows[index + 1..];
        &below[..below.iter().position(|row| row.follows_blank).unwrap_or(below.len())]
    }

    fn get_evidence(&self, index: usize) -> &[RowProfile<'_>] {
        let below = &self.rows[index + 1..];
        &below[..below.len().min(EVIDENCE_ROWS)]
    }

    /// Whether any row starts a table, as opposed to a title or a list of keys and values.
    pub(super) fn has_table(&self) -> bool {
        (0..self.rows.len()).any(|index| self.starts_table(index))
    }

    fn starts_table(&self, index: usize) -> bool {
        let header = &self.rows[index];
        let block = self.get_block(index);
        let block = &block[..block.len().min(EVIDENCE_ROWS)];
        if block.is_empty() || header.has_number_or_date() {
            return false;
        }
        let first_column = header.find_first_column();
        let has_ids = block.iter().all(|row| {
            header.names_column(first_column, row)
                && matches!(row.get_class(first_column), CellClass::Code | CellClass::Number)
        });
        let has_equal_widths = block.iter().all(|row| row.classes.len() == header.classes.len());
        let is_uniform = |column: usize| {
            let class = block[0].get_class(column);
            let is_like_first = |row: &RowProfile| row.get_class(column) == class;
            header.names_column(column, &block[0]) && block.iter().all(is_like_first)
        };
        let has_uniform_column = (0..header.classes.len()).any(is_uniform);
        match header.filled_count {
            1 => has_ids && has_equal_widths && block.len() > 1,
            2 => {
                has_ids
                    || (has_uniform_column && block.len() == EVIDENCE_ROWS)
                    || (has_equal_widths && self.is_main_block(index))
            }
            _ => has_ids || (block.len() > 1 && (has_uniform_column || has_equal_widths)),
        }
    }

    /// Whether the block at `index` has only words, and outweighs the rows below it. Keys and values
    /// above a table look the same, but are fewer than its rows or lack its IDs.
    fn is_main_block(&self, index: usize) -> bool {
        let end = index + 1 + self.get_block(index).len();
        let block = &self.rows[index..end];
        let below = &self.rows[end..];
        block.len() > below.len().max(2)
            && !below.is_empty()
            && block.iter().all(RowProfile::has_only_labels)
            && below.iter().all(|row| row.get_class(row.find_first_column()) != CellClass::Code)
    }

    /// Whether the row at `index` starts with a code, as the next row does if there is one.
    fn starts_with_id(&self, index: usize) -> bool {
        let column = self.rows[index].find_first_column();
        self.rows[index..].iter().take(2).all(|row| row.get_class(column) == CellClass::Code)
    }

    /// If the first full row is data, the header is a sparse row above it, such as `,Flow`.
    fn find_sparse_header(&self, full_row: usize) -> Option<usize> {
        let above_index = full_row.checked_sub(1)?;
        let row = &self.rows[full_row];
        let above = &self.rows[above_index];
        let below = self.get_evidence(full_row);
        if self.starts_with_id(full_row) {
            return Some((0..full_row).rfind(|index| !self.starts_with_id(*index)).unwrap_or(0));
        }
        let is_title = above.classes.len() == 1
            || (self.layout == Layout::Ragged && above.entry.count != row.entry.count);
        let is_header = below.iter().any(|next| row.names_any_column(std::slice::from_ref(next)));
        if is_title || is_header || above.has_number_or_date() {
            return None;
        }
        let has_values = (0..row.classes.len()).any(|column| {
            let class = row.get_class(column);
            class.is_value() && below.first().is_none_or(|next| next.get_class(column) == class)
        });
        let has_unnamed_columns = above.filled_count < above.classes.len()
            && (above.filled_count > 1 || row.classes.len() == 2)
            && above.has_only_labels()
            && !row.follows_blank;
        (has_values || has_unnamed_columns).then_some(above_index)
    }

    /// If the first full row is a title or a note, the header is a row below it.
    fn skip_notes(&self, full_row: usize) -> Option<usize> {
        let end = self.candidate_count.min(full_row + 1 + MAX_NOTE_ROWS);
        if self.starts_with_id(full_row) {
            return None;
        }
        let is_not_data = |later: &usize| {
            let row = &self.rows[*later];
            !row.get_class(row.find_first_column()).is_value()
        };
        let mut later_rows = (full_row + 1..end).take_while(is_not_data);
        let header = later_rows.find(|later| self.is_note_above(full_row, *later))?;
        (header == full_row + 1 || !self.starts_table(full_row)).then_some(header)
    }

    fn is_note_above(&self, earlier: usize, later: usize) -> bool {
        let note = &self.rows[earlier];
        let header = &self.rows[later];
        let below = self.get_evidence(later);
        let Some(first_data) = below.first() else { return false };
        if header.has_number_or_date()
            || self.is_overlong(later)
            || header.cells == note.cells
            || header.filled_count < header.classes.len() - header.find_first_column()
            || header.classes.len() < first_data.classes.len()
        {
            return false;
        }
        let names_ids = below.iter().all(|row| header.names_column(0, row));
        let repeats_label = header.cells.first() == note.cells.first();
        let is_ragged = self.layout == Layout::Ragged;
        let is_narrower = note.classes.len() < header.classes.len()
            && (below.iter().any(|row| row.classes.len() > note.classes.len())
                || (is_ragged && note.entry.count < first_data.entry.count));
        if is_narrower {
            let is_key_and_value = note.filled_count == 2 && !note.has_only_labels();
            return names_ids
                || repeats_label
                || (is_sentence(note) && note.cells.len() > 1)
                || (header.names_any_column(below) && (is_key_and_value || header.follows_blank));
        }
        // The row is as full as the data, so it is the header unless the evidence is strong.
        let min_named_count =
            if is_ragged && note.entry.count > header.entry.count { 1 } else { 2 };
        (names_ids && repeats_label)
            || (is_sentence(note)
                && !is_sentence(header)
                && header.count_named_columns(below) >= min_named_count)
    }

    /// Describes the rows above the header at `index`, if there are any.
    pub(super) fn describe_preamble(&self, index: usize) -> Option<Preamble> {
        let (above, [header, data @ ..]) = self.rows.split_at(index) else { return None };
        let first_line = above.first()?.entry.line;
        let resembles_data = above.iter().any(|row| {
            (row.filled_count > 1 || !row.has_only_labels())
                && data.iter().any(|data_row| row.resembles(data_row))
        });
        let has_table = (0..index).any(|start| {
            let block = self.get_block(start);
            let is_header = above[start].filled_count > 1
                && above[start].has_only_labels()
                && self.count_expected(&above[start]) > 0;
            start + 1 + block.len() <= index
                && (self.starts_table(start) || (is_header && !block.is_empty()))
        });
        let is_guess = self.count_expected(header) == 0;
        let has_several_cells = above.iter().any(|row| row.filled_count > 1);

        let is_doubtful = is_guess
            && above.last().is_some_and(|row| row.filled_count > 1 && row.has_only_labels())
            && !header.follows_blank
            && !header.names_any_column(&data[..data.len().min(1)]);

        let message = format!(
            "the header was found in row {} and the rows above it were skipped; \
             `header_row` names another",
            header.entry.record
        );
        let has_only_digits = |cell: &&str| cell.trim().bytes().all(|byte| byte.is_ascii_digit());
        let finding = if header.cells.iter().all(has_only_digits) {
            let advice = "that header has only numbers, so if it is data set `text_delimiter` too";
            Finding::warning(Code::SkippedPreamble, format!("{message}; {advice}"))
        } else if has_table || is_doubtful {
            Finding::warning(Code::SkippedPreamble, message)
        } else {
            Finding::info(Code::SkippedPreamble, message)
        };
        Some(Preamble {
            finding: finding.at_line(first_line),
            may_be_data: resembles_data || has_table || (is_guess && has_several_cells),
        })
    }
}

/// The rows above a header that was not set explicitly.
pub(super) struct Preamble {
    pub(super) finding: Finding,
    pub(super) may_be_data: bool,
}

/// Whether a row is a sentence or a comment that was split at its commas.
fn is_sentence(row: &RowProfile) -> bool {
    let [first, rest @ ..] = &row.cells[..] else { return false };
    if first.starts_with('#') {
        return first.contains(' ') && rest.iter().all(|cell| cell.starts_with(' '));
    }
    let continues_sentence = |cell: &&str| {
        let first_word = cell.split_whitespace().next();
        first_word.is_some_and(|word| word.chars().all(char::is_lowercase))
    };
    first.starts_with(char::is_uppercase)
        && rest.iter().all(continues_sentence)
        && rest.iter().any(|cell| cell.split_whitespace().nth(2).is_some())
        && (rest.len() > 1 || rest.iter().all(|cell| cell.starts_with(' ')))
}
