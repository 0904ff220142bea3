//! What the first rows of a sheet show of its use to the job.

use hashbrown::HashSet;
use regather_record::text;

use super::Layout;
use super::head::count_names;
use super::header::HeaderSearch;
use super::profile::{CellClass, RowProfile};
use crate::HeaderRow;
use crate::decoder::Context;

/// A sheet with this many rows is taken to hold a table, whatever they look like.
const MAX_COVER_ROWS: usize = 20;

#[derive(Clone, Debug, Default)]
pub(super) struct Summary {
    /// How many of the job's columns the header has.
    pub(super) expected_count: usize,
    /// How many of the job's ID columns it has.
    pub(super) id_count: usize,
    pub(super) has_rows: bool,
    /// Whether any row lies below the header.
    pub(super) has_data: bool,
    /// Whether it has more than titles, so that leaving it unread may lose records.
    pub(super) may_hold_records: bool,
    /// If the header has a column of the job: the name keys of its other columns.
    pub(super) header_keys: Vec<String>,
    /// The name keys of the other sampled cells in that column of the job.
    pub(super) column_keys: Vec<String>,
}

impl Summary {
    /// Summarizes the sampled `rows`. `headers` are the names in the rows `header`.
    pub(super) fn new(
        rows: &[RowProfile],
        header: HeaderRow,
        headers: &[String],
        layout: Layout,
        context: &Context,
    ) -> Summary {
        let names = context.settings.field_names.iter().flatten().chain(headers);
        let expected_count = count_names(&context.wanted_columns, names.clone());
        let has_data = rows.iter().any(|row| row.entry.record > header.last);
        let expected_keys: HashSet<_> =
            context.wanted_columns.iter().map(|name| text::name_key(name)).collect();
        let mut header_keys: Vec<_> = headers.iter().map(|name| text::name_key(name)).collect();
        let column = header_keys.iter().position(|key| expected_keys.contains(key));
        let is_header = |row: &RowProfile| (header.first..=header.last).contains(&row.entry.record);
        // A header that has the job's names is no record, so an empty template loses nothing.
        let other_rows = || rows.iter().filter(|row| column.is_none() || !is_header(row));

        let cells = other_rows().filter_map(|row| row.cells.get(column?));
        let column_keys = cells.map(|cell| text::name_key(cell)).filter(|key| !key.is_empty());
        if let Some(column) = column {
            header_keys.remove(column);
        }
        header_keys.retain(|key| column.is_some() && !key.is_empty());

        let search = HeaderSearch {
            rows,
            candidate_count: rows.len(),
            layout,
            expected_keys: &HashSet::new(),
        };
        let has_table = expected_count > 0
            || context.wanted_columns.is_empty()
            || context.settings.header_row.is_some()
            || rows.len() >= MAX_COVER_ROWS
            || search.has_table();
        Summary {
            expected_count,
            id_count: count_names(&context.record_ids.columns, names),
            has_rows: !rows.is_empty(),
            has_data,
            may_hold_records: (has_data && has_table) || resemble_records(other_rows()),
            header_keys,
            column_keys: column_keys.collect(),
        }
    }

    /// Whether this sheet lists the column names of `other` as values, as a data dictionary does.
    pub(super) fn describes_columns_of(&self, other: &Summary) -> bool {
        let match_count =
            self.column_keys.iter().filter(|key| other.header_keys.contains(key)).count();
        match_count > 0 && 2 * match_count >= self.column_keys.len().min(other.header_keys.len())
    }
}

/// Whether `rows` may continue a list without repeating its header.
fn resemble_records<'r>(rows: impl Iterator<Item = &'r RowProfile<'r>>) -> bool {
    let mut candidate_count = 0;
    for row in rows {
        let starts_with_id = row.get_class(row.find_first_column()) == CellClass::Code;
        let has_several_cells = row.filled_count > 1;
        candidate_count += usize::from(starts_with_id || has_several_cells);
        if candidate_count > 1 || (has_several_cells && (starts_with_id || row.classes.len() > 2)) {
            return true;
        }
    }
    false
}
