//! The one table layer: turns the raw rows of delimited text, fixed-width text, workbooks and
//! HTML into named columns and data rows.

mod body;
mod combined;
mod decoration;
mod footer;
mod head;
mod header;
mod holdback;
mod later_header;
mod merges;
mod names;
mod profile;
mod second_table;
mod sheets;
mod summary;
pub(crate) mod totals;
mod widths;

use std::sync::Arc;

pub(crate) use decoration::is_decoration;
use head::Head;
pub(crate) use merges::{Merge, needs_merges};
pub(crate) use names::ColumnNames;
use regather_record::{Batch, CellKind, Columns, RowEntry, Span};
pub(crate) use sheets::{Book, Sheet, open_book};

use crate::decoder::{Context, Decoder};
use crate::{ContentType, ReadError, ReadSettings, SheetInfo};

/// A table as a format finds it, with its titles, header and totals still among the rows.
///
/// In these raw rows `record` is the row number that a spreadsheet would show, and `line` is where
/// a finding should point. Cells are plain text from the first column on; a blank one may be empty
/// or absent, and blank rows may be left out. A format that fills a span of columns itself repeats
/// one [`Span`], so that a wide title still counts as one cell.
pub(crate) struct Grid<'a> {
    pub(crate) decoder: Decoder<'a>,
    pub(crate) layout: Layout,
    /// The merged ranges, in any order. They matter only when [`needs_merges`] says so.
    pub(crate) merges: Vec<Merge>,
}

/// What it means when a raw row is not as wide as the header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// Delimited text and HTML: each field is written, so a short row lacks some.
    Ragged,
    /// A workbook: blank cells are not stored, so no row is short.
    Sheet,
    /// Fixed-width text: each row has this many fields. A line of another width may have one more
    /// span, which is absent for a short line and holds the surplus of a long one.
    Fixed(usize),
}

/// An opened input, of any format.
pub(crate) struct Table<'a> {
    /// Gives batches with their columns, lines and ordinals.
    pub(crate) decoder: Decoder<'a>,
    /// The columns, if they are known before the rows.
    pub(crate) columns: Option<Arc<Columns>>,
    /// What was worked out from the content: see [`Reader::found`](crate::Reader::found).
    pub(crate) found: ReadSettings,
    /// The named sheets that are read, in order.
    pub(crate) sheets: Vec<SheetInfo>,
}

impl<'a> Table<'a> {
    /// Finds the header of a file's only grid.
    pub(crate) fn from_grid(grid: Grid<'a>, context: &Context) -> Result<Table<'a>, ReadError> {
        Head::read(grid, context)?.into_table(context, None)
    }

    /// Takes a format of records, which sets each batch's columns and each row's line itself.
    pub(crate) fn from_records(decoder: Decoder<'a>) -> Table<'a> {
        Table {
            decoder: decoder.numbered(),
            columns: None,
            found: ReadSettings::default(),
            sheets: Vec::new(),
        }
    }

    /// Says which format it turned out to be.
    pub(crate) fn of_type(self, content_type: ContentType) -> Table<'a> {
        Table { found: self.found.content_type(content_type), ..self }
    }
}

#[inline]
fn spans_of<'b>(batch: &'b Batch, row: &RowEntry) -> &'b [Span] {
    &batch.spans[row.first as usize..][..row.count as usize]
}

#[inline]
fn text_of(span: Span, text: &str) -> &str {
    span.plain().and_then(|range| text.get(range)).unwrap_or_default()
}

#[inline]
fn is_filled(span: Span, text: &str) -> bool {
    match span.plain().and_then(|range| text.as_bytes().get(range)) {
        None => false,
        // An uncomputed formula has no text, but is not a blank.
        Some([]) => span.kind() == CellKind::Error,
        Some([first, ..]) if first.is_ascii_graphic() => true,
        Some(_) => !text_of(span, text).trim_start().is_empty(),
    }
}

#[inline]
fn is_blank(batch: &Batch, row: &RowEntry) -> bool {
    !spans_of(batch, row).iter().any(|span| is_filled(*span, &batch.text))
}

/// How many cells there are up to the last filled one.
fn filled_width(spans: &[Span], text: &str) -> usize {
    spans.iter().rposition(|span| is_filled(*span, text)).map_or(0, |last| last + 1)
}

/// Moves the rows and findings of `later` to the end of `earlier`, copying the fewer rows.
fn append(earlier: &mut Batch, later: &mut Batch) {
    let mut findings = std::mem::take(&mut earlier.findings);
    findings.append(&mut later.findings);
    let count = later.len();
    if earlier.len() <= count {
        copy_rows(earlier, &earlier.rows, later);
        later.rows.rotate_left(count);
        std::mem::swap(earlier, later);
    } else {
        copy_rows(later, &later.rows, earlier);
    }
    earlier.findings = findings;
    later.clear();
}

/// Copies the rows that are not blank to the end of another batch, keeping the repeats of a span.
fn copy_rows(from: &Batch, rows: &[RowEntry], to: &mut Batch) {
    for row in rows.iter().filter(|row| !is_blank(from, row)) {
        to.rows.push(RowEntry { first: to.spans.len() as u32, ..*row });
        let mut previous = (Span::ABSENT, Span::ABSENT);
        for span in spans_of(from, row) {
            if *span != previous.0 {
                previous = (*span, to.copy_cell(*span, &from.text));
            }
            to.spans.push(previous.1);
        }
    }
}
