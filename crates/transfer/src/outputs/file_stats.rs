//! What was written to a file output: its row count, and the cells escaped as formulas.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use regather_record::{Code, Finding};

/// The counts for one batch, or for a complete file.
#[derive(Debug, Default)]
pub(crate) struct FileStats {
    pub(crate) row_count: u64,
    /// By the index of the output column.
    escapes: BTreeMap<usize, ColumnEscapes>,
}

/// The cells of one output column that were escaped as formulas.
#[derive(Debug, Default)]
struct ColumnEscapes {
    cell_count: u64,
    first_cell: CellLocation,
}

/// Where the input has a cell.
#[derive(Clone, Debug, Default)]
pub(crate) struct CellLocation {
    /// `None` until [`FileStats::end_input`] is called.
    pub(crate) file: Option<String>,
    pub(crate) sheet: Option<String>,
    pub(crate) line: Option<u64>,
    pub(crate) record: Option<u64>,
    pub(crate) column: Option<String>,
}

impl FileStats {
    /// Counts a row. `locate_cell` is called only for the first escaped cell of each column.
    #[inline]
    pub(crate) fn add_row(
        &mut self,
        escaped_columns: &[usize],
        locate_cell: impl Fn(usize) -> CellLocation,
    ) {
        self.row_count += 1;
        for &column in escaped_columns {
            let create_escapes =
                || ColumnEscapes { cell_count: 0, first_cell: locate_cell(column) };
            self.escapes.entry(column).or_insert_with(create_escapes).cell_count += 1;
        }
    }

    /// Adds the counts of a batch of the current input. Batches may be merged in any order.
    pub(crate) fn merge_batch(&mut self, batch: FileStats) {
        self.row_count += batch.row_count;
        for (column, added) in batch.escapes {
            match self.escapes.entry(column) {
                Entry::Vacant(entry) => {
                    entry.insert(added);
                }
                Entry::Occupied(entry) => {
                    let ColumnEscapes { cell_count, first_cell } = entry.into_mut();
                    *cell_count += added.cell_count;
                    if first_cell.file.is_none() && added.first_cell.record < first_cell.record {
                        *first_cell = added.first_cell;
                    }
                }
            }
        }
    }

    /// Attributes the locations that were found since the last call to this input.
    pub(crate) fn end_input(&mut self, file: &str, sheet: Option<&str>) {
        for ColumnEscapes { first_cell, .. } in self.escapes.values_mut() {
            if first_cell.file.is_none() {
                first_cell.file = Some(file.to_owned());
                first_cell.sheet = first_cell.sheet.take().or_else(|| sheet.map(str::to_owned));
            }
        }
    }

    /// Returns one warning for each of `column_names` whose header or cells were escaped.
    pub(crate) fn create_warnings(
        &self,
        path: &Path,
        column_names: &[String],
        escaped_header_columns: &[usize],
    ) -> Vec<Finding> {
        let mut warnings = Vec::new();
        let no_escapes = ColumnEscapes::default();
        for (index, name) in column_names.iter().enumerate() {
            let escapes = self.escapes.get(&index).unwrap_or(&no_escapes);
            let subject = match (escaped_header_columns.contains(&index), escapes.cell_count) {
                (false, 0) => continue,
                (false, 1) => "1 cell".to_owned(),
                (false, count) => format!("{count} cells"),
                (true, 0) => "the header".to_owned(),
                (true, 1) => "the header and 1 cell".to_owned(),
                (true, count) => format!("the header and {count} cells"),
            };
            let message = format!(
                "{subject} of column `{name}` in {} got a leading `'`, because a spreadsheet \
                 would run such text as a formula; `escape_formulas = false` writes it unchanged",
                path.display()
            );
            let CellLocation { file, sheet, line, record, column } = escapes.first_cell.clone();
            let mut warning = Finding::warning(Code::FormulaEscaped, message);
            warning.file = file;
            warning.sheet = sheet;
            warning.line = line;
            warning.record = record;
            warning.column = column.or_else(|| Some(name.clone()));
            warnings.push(warning);
        }
        warnings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_batch(record: u64) -> FileStats {
        let mut batch = FileStats::default();
        batch.add_row(&[0], |_| CellLocation { record: Some(record), ..CellLocation::default() });
        batch
    }

    #[test]
    fn first_cell_is_the_lowest_record_of_the_earliest_input() {
        let mut stats = FileStats::default();
        stats.merge_batch(create_batch(9));
        stats.merge_batch(create_batch(5));
        stats.end_input("a.csv", None);
        stats.merge_batch(create_batch(1));
        stats.end_input("b.csv", None);
        let warnings = stats.create_warnings(Path::new("out.csv"), &["v".to_owned()], &[]);
        assert_eq!((warnings[0].file.as_deref(), warnings[0].record), (Some("a.csv"), Some(5)));
        assert!(warnings[0].message.starts_with("3 cells of column `v` in out.csv"));
    }
}
