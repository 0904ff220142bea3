//! Files that hold several tables, and the choice among them.

use hashbrown::HashSet;
use regather_record::{Code, Finding, Severity, SheetRef, text};

use super::summary::Summary;
use super::{Grid, Head, Table, combined};
use crate::decoder::{BatchSize, Context};
use crate::{ReadError, ReadSettings, SheetInfo, SheetSelection};

/// The batch size at which a sheet is read when only its first rows are needed.
const SCAN_BATCH_BYTES: usize = 16 << 10;

/// The most sheets that a message names.
const MAX_LISTED_SHEETS: usize = 20;

type OpenGrid = Box<dyn FnMut(usize, &Context) -> Result<Grid<'static>, ReadError> + Send>;

/// A workbook, or a page of tables.
pub(crate) struct Book {
    pub(crate) sheets: Vec<Sheet>,
    /// Starts to read the sheet at an index. Any grid opened earlier has been dropped, but the same
    /// sheet or an earlier one may be opened again.
    pub(crate) open: OpenGrid,
}

/// What a [`Book`] says of a sheet without reading it.
#[derive(Clone, Debug)]
pub(crate) struct Sheet {
    /// An HTML table may have none.
    pub(crate) name: Option<String>,
    pub(crate) visible: bool,
}

/// The sheets to read, and the visible ones that a heuristic left out and may hold records.
#[derive(Default)]
struct Choice {
    indices: Vec<usize>,
    unread: Vec<usize>,
}

/// Opens the sheets that the settings name, or else the one that suits the job.
pub(crate) fn open_book(mut book: Book, context: &Context) -> Result<Table<'static>, ReadError> {
    let choice = match &context.settings.sheet {
        Some(SheetSelection::One(name)) => book.find_named(std::slice::from_ref(name), context)?,
        Some(SheetSelection::List(names)) => book.find_named(names, context)?,
        Some(SheetSelection::All) | None => book.choose_visible(context)?,
    };
    let mut warning = book.describe_unread(&choice, context);
    let has_unread_content = warning.is_some();
    let table = match choice.indices[..] {
        [index] => book.open_single(index, context)?,
        _ => combined::combine_sheets(book, choice.indices, context)?,
    };
    let decoder = table.decoder.then(move |stretch| {
        stretch.facts.has_unread_content |= has_unread_content;
        if let Some(finding) = warning.take() {
            stretch.batch.findings.insert(0, finding);
        }
    });
    Ok(Table { decoder, ..table })
}

/// The context for reading only the first rows of a sheet.
pub(super) fn make_scan_context(context: &Context) -> Context {
    Context { batch_size: BatchSize(context.batch_size.0.min(SCAN_BATCH_BYTES)), ..context.clone() }
}

impl Book {
    /// The name of a sheet, or its number if it has none.
    pub(super) fn get_label(&self, index: usize) -> String {
        self.sheets[index].name.clone().unwrap_or_else(|| (index + 1).to_string())
    }

    fn list_labels(&self, indices: impl IntoIterator<Item = usize>) -> String {
        let mut indices = indices.into_iter();
        let listed = indices.by_ref().take(MAX_LISTED_SHEETS);
        let labels: Vec<_> = listed.map(|index| self.get_label(index)).collect();
        match indices.count() {
            0 => labels.join(", "),
            remaining => format!("{} and {remaining} more", labels.join(", ")),
        }
    }

    fn read_head(&mut self, index: usize, context: &Context) -> Result<Head<'static>, ReadError> {
        let head = (self.open)(index, context).and_then(|grid| Head::read(grid, context));
        head.map_err(|error| error.in_sheet(self.sheets[index].name.as_deref()))
    }

    pub(super) fn open_table(
        &mut self,
        index: usize,
        context: &Context,
    ) -> Result<Table<'static>, ReadError> {
        let head = self.read_head(index, context)?;
        let name = self.sheets[index].name.as_deref();
        head.into_table(context, name).map_err(|error| error.in_sheet(name))
    }

    fn open_single(
        &mut self,
        index: usize,
        context: &Context,
    ) -> Result<Table<'static>, ReadError> {
        let table = self.open_table(index, context)?;
        let Some(name) = self.sheets[index].name.clone() else { return Ok(table) };
        let sheet = SheetRef { index: 0, name: name.as_str().into() };
        let columns = table.columns.clone().unwrap_or_default();
        Ok(Table {
            decoder: table.decoder.then(move |stretch| stretch.batch.sheet = Some(sheet.clone())),
            found: ReadSettings { sheet: Some(SheetSelection::One(name.clone())), ..table.found },
            sheets: vec![SheetInfo { name, columns }],
            ..table
        })
    }

    fn find_named(&mut self, names: &[String], context: &Context) -> Result<Choice, ReadError> {
        let mut indices = Vec::new();
        let mut seen = HashSet::new();
        for name in names {
            let index = self.find_index(name)?;
            if !seen.insert(index) {
                let message = format!("`sheet` lists the sheet `{}` twice", self.get_label(index));
                return Err(ReadError::new(Code::UnreadableFile, message));
            }
            if names.len() > 1 {
                let scan_context = make_scan_context(context);
                let summary = self.read_head(index, &scan_context)?.summarize(context);
                self.check_id_columns(index, &summary, context)?;
            }
            indices.push(index);
        }
        Ok(Choice { indices, unread: Vec::new() })
    }

    /// A name comes before a number, since sheets are often named for years.
    fn find_index(&self, name: &str) -> Result<usize, ReadError> {
        let key = text::name_key(name);
        let has_name =
            |sheet: &Sheet| sheet.name.as_deref().is_some_and(|name| text::name_key(name) == key);
        let number =
            name.trim().parse().ok().filter(|number| (1..=self.sheets.len()).contains(number));
        self.sheets.iter().position(has_name).or(number.map(|number| number - 1)).ok_or_else(|| {
            let labels = self.list_labels(0..self.sheets.len());
            let message = format!("`sheet` is `{name}`, but the file has only: {labels}");
            ReadError::new(Code::UnreadableFile, message)
        })
    }

    /// The job checks only the combined columns, in which another sheet could hide a missing one.
    fn check_id_columns(
        &self,
        index: usize,
        summary: &Summary,
        context: &Context,
    ) -> Result<(), ReadError> {
        if !summary.has_data || context.record_ids.are_complete(summary.id_count) {
            return Ok(());
        }
        let label = self.get_label(index);
        let message = format!(
            "`sheet` selects `{label}`, which lacks a column that identifies its rows: `{}`",
            context.record_ids.columns.join("`, `")
        );
        Err(ReadError::new(Code::MissingColumn, message).in_sheet(Some(&label)))
    }

    fn choose_visible(&mut self, context: &Context) -> Result<Choice, ReadError> {
        let visible: Vec<_> =
            (0..self.sheets.len()).filter(|index| self.sheets[*index].visible).collect();
        if visible.len() == 1 {
            return Ok(Choice { indices: visible, unread: Vec::new() });
        }
        let mut summaries = self.summarize_sheets(visible, context)?;
        exclude_data_dictionaries(&mut summaries);
        // A sheet with the job's columns is the right one even when its list is empty.
        let best = summaries.iter().rev().max_by_key(|(_, summary)| {
            (summary.expected_count, summary.has_data, summary.has_rows)
        });
        let Some(&(best_index, ref best)) = best else {
            let message = "the file has no visible sheet or table; `sheet` names a hidden one";
            return Err(ReadError::new(Code::UnreadableFile, message));
        };

        let ids = &context.record_ids;
        let reads_all = context.settings.sheet == Some(SheetSelection::All);
        let is_match = |summary: &Summary| match (reads_all, best.expected_count) {
            (_, 0) => reads_all,
            (true, _) if ids.columns.is_empty() => summary.expected_count > 0,
            (true, _) => summary.id_count > 0,
            (false, best_count) => {
                summary.expected_count == best_count
                    || (summary.id_count > 0 && ids.are_complete(summary.id_count))
            }
        };
        let mut indices = Vec::new();
        for &(index, ref summary) in &summaries {
            if summary.has_data && is_match(summary) {
                if reads_all {
                    self.check_id_columns(index, summary, context)?;
                }
                indices.push(index);
            }
        }
        if !reads_all && indices.len() > 1 && !context.prefers_first_sheet {
            let message = format!(
                "several sheets have the job's columns and data: {}; set `sheet` to one of them, \
                 to a list, or to \"*\" for all",
                self.list_labels(indices)
            );
            return Err(ReadError::new(Code::AmbiguousSheet, message));
        }
        if !reads_all || indices.is_empty() {
            indices = vec![best_index];
        }
        let mut unread = Vec::new();
        for (index, summary) in summaries {
            if indices.binary_search(&index).is_err()
                && (summary.may_hold_records || self.has_records_above_data(index, context))
            {
                unread.push(index);
            }
        }
        Ok(Choice { indices, unread })
    }

    /// `header_row` and `first_data_row` describe the job's sheet, and may skip all of another.
    fn has_records_above_data(&mut self, index: usize, context: &Context) -> bool {
        if context.settings.header_row.is_none() && context.settings.first_data_row.is_none() {
            return false;
        }
        let mut context = make_scan_context(context);
        context.settings.header_row = None;
        context.settings.first_data_row = None;
        let head = self.read_head(index, &context).ok();
        head.is_none_or(|head| head.summarize(&context).may_hold_records)
    }

    fn summarize_sheets(
        &mut self,
        indices: Vec<usize>,
        context: &Context,
    ) -> Result<Vec<(usize, Summary)>, ReadError> {
        let scan_context = make_scan_context(context);
        let mut summaries = Vec::new();
        let mut has_suitable_sheet = false;
        for index in indices {
            let summary = match self.read_head(index, &scan_context) {
                Ok(head) => head.summarize(context),
                // Settings that suit one sheet may exceed a limit on another, which stays unread.
                Err(_) if has_suitable_sheet => {
                    Summary { has_data: true, may_hold_records: true, ..Summary::default() }
                }
                Err(error) => return Err(error),
            };
            has_suitable_sheet |= context.settings.sheet.is_none()
                && summary.has_data
                && summary.expected_count == context.wanted_columns.len();
            let keys = summary.header_keys.iter().chain(&summary.column_keys);
            context.allowance.take_item(keys.map(|key| key.len() + size_of::<String>()).sum())?;
            summaries.push((index, summary));
        }
        Ok(summaries)
    }

    /// Names the unread sheets that may hold records.
    fn describe_unread(&self, choice: &Choice, context: &Context) -> Option<Finding> {
        choice.unread.first()?;
        let message = format!(
            "these sheets have data and were not read: {}; `sheet` takes a name, a list or \"*\"",
            self.list_labels(choice.unread.iter().copied())
        );
        let is_guess = context.wanted_columns.is_empty();
        let severity = if is_guess { Severity::Warning } else { Severity::Info };
        Some(Finding::new(severity, Code::AmbiguousSheet, message))
    }
}

/// A sheet that only lists the job's column among the column names of a data sheet does not have it.
fn exclude_data_dictionaries(summaries: &mut [(usize, Summary)]) {
    // The data sheet is one of the first two, as a dictionary may precede it.
    let candidates = summaries.iter().filter(|(_, summary)| summary.expected_count > 0);
    let first_candidates: Vec<_> = candidates.take(2).cloned().collect();
    for (index, summary) in summaries {
        let is_described = |(other_index, other): &(usize, Summary)| {
            other_index != index && summary.describes_columns_of(other)
        };
        if first_candidates.iter().any(is_described) {
            summary.expected_count = 0;
            summary.id_count = 0;
        }
    }
}
