//! Rows in bulk: one text buffer and the places of the cells in it.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::{Cell, CellKind, Columns, Finding, List, RowCounts, Value};

/// The byte range of a cell in a batch's text, and the cell's kind. The text is shorter than 4 GiB
/// and a cell shorter than 512 MiB, which the readers' limits ensure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    start: u32,
    /// The length, below a tag: the code of a [`CellKind`], or `LIST_TAG`.
    tagged_length: u32,
}

impl Span {
    const TAG_SHIFT: u32 = 29;
    const LENGTH_MASK: u32 = (1 << Span::TAG_SHIFT) - 1;
    const LIST_TAG: u32 = 7;

    /// A cell that the row lacks.
    pub const ABSENT: Span =
        Span { start: u32::MAX, tagged_length: Span::LIST_TAG << Span::TAG_SHIFT };

    /// A single value of the kind [`CellKind::Text`].
    #[inline]
    pub fn text(start: usize, end: usize) -> Span {
        Span { start: start as u32, tagged_length: end.wrapping_sub(start) as u32 }
    }

    /// A single value of any kind.
    #[inline]
    pub fn typed(start: usize, end: usize, kind: CellKind) -> Span {
        Span::text(start, end).with_tag(kind.code().into())
    }

    /// A cell whose text is a packed [`List`].
    #[inline]
    pub fn list(start: usize, end: usize) -> Span {
        Span::text(start, end).with_tag(Span::LIST_TAG)
    }

    /// The same bytes with another kind. A list or an absent cell is returned unchanged.
    #[inline]
    #[must_use]
    pub fn with_kind(self, kind: CellKind) -> Span {
        if self.tag() < Span::LIST_TAG { self.with_tag(kind.code().into()) } else { self }
    }

    /// The same cell, after its text has been copied `offset` bytes further on.
    #[inline]
    #[must_use]
    pub fn shifted(self, offset: usize) -> Span {
        if self == Span::ABSENT { self } else { Span { start: self.start + offset as u32, ..self } }
    }

    #[inline]
    fn with_tag(self, tag: u32) -> Span {
        let length = self.tagged_length & Span::LENGTH_MASK;
        Span { tagged_length: length | tag << Span::TAG_SHIFT, ..self }
    }

    #[inline]
    fn tag(self) -> u32 {
        self.tagged_length >> Span::TAG_SHIFT
    }

    /// The kind of a single value; `Text` for a list, whose items have their own, or an absent cell.
    #[inline]
    pub fn kind(self) -> CellKind {
        CellKind::from_code(self.tag() as u8).unwrap_or_default()
    }

    /// The bytes of a single value of any kind; `None` for a list or an absent cell.
    #[inline]
    pub fn plain(self) -> Option<std::ops::Range<usize>> {
        (self.tag() < Span::LIST_TAG).then(|| self.bounds())
    }

    /// The bytes of the cell, with no check. Those of an absent cell lie past any batch's text.
    #[inline]
    pub fn bounds(self) -> std::ops::Range<usize> {
        let start = self.start as usize;
        start..start + (self.tagged_length & Span::LENGTH_MASK) as usize
    }

    /// The length of a single value of the kind `Text`, and 512 Mi or more for any other cell. One
    /// comparison then selects a fast path for short text.
    #[inline]
    pub fn text_length_or_large(self) -> usize {
        self.tagged_length as usize
    }

    /// The cell that this span marks in `text`.
    #[inline]
    pub fn cell(self, text: &str) -> Cell<'_> {
        match text.get(self.bounds()) {
            None => Cell::Absent,
            Some(text) if self.tag() < Span::LIST_TAG => Cell::Text(text),
            Some(packed) => Cell::List(List::from_packed(packed)),
        }
    }
}

/// One row of a batch: which spans are its cells, and where it came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RowEntry {
    /// The index of its first span.
    pub first: u32,
    /// How many spans it has. The cells of later columns are absent.
    pub count: u32,
    /// The line where it starts, from 1, as an editor or spreadsheet counts.
    pub line: u64,
    /// Its ordinal among the input's data rows, from 1.
    pub record: u64,
}

/// A filtered or rejected row whose cells are still in its batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExcludedRow {
    /// Its cells and location.
    pub entry: RowEntry,
    /// Whether it was rejected rather than filtered.
    pub is_rejected: bool,
}

/// One of the sheets that an input's rows are read from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SheetRef {
    /// Its index among the sheets that are read, not among those of the workbook.
    pub index: usize,
    /// Its name.
    pub name: Arc<str>,
}

/// Consecutive rows of one input. A decoder can point spans straight into the text that it read,
/// so the fields are open; [`Batch::push_row`] is the easy way to fill one.
///
/// ```
/// use regather_record::{Batch, Cell};
///
/// let mut batch = Batch::new(["Tag", "Area"].into_iter().collect());
/// batch.push_row(2, 1, [Cell::Text("P-1")]);
/// assert_eq!(batch.row(0).get("tag"), Cell::Text("P-1"));
/// assert_eq!(batch.row(0).get("Area"), Cell::Absent);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// The columns so far. A later batch of the same input may have more, but only at the end.
    pub columns: Arc<Columns>,
    /// The sheet that all of its rows are on.
    pub sheet: Option<SheetRef>,
    /// The text that the spans point into.
    pub text: String,
    /// The cells of all rows.
    pub spans: Vec<Span>,
    /// The rows that were kept, in input order.
    pub rows: Vec<RowEntry>,
    /// Those of the `filtered` and `rejected` rows whose cells are known, if the job asked for them.
    pub excluded_rows: Vec<ExcludedRow>,
    /// What was noticed in this stretch of the input, in input order.
    pub findings: Vec<Finding>,
    /// Rows of this stretch that were left out on purpose.
    pub filtered: u64,
    /// Rows of this stretch that were refused. Each has a finding.
    pub rejected: u64,
    /// The line where the input's last data row starts, if it has no line end or an open quote.
    /// Rows on later lines are inside that quote.
    pub unterminated_line: Option<u64>,
}

impl Batch {
    /// An empty batch with these columns.
    pub fn new(columns: Columns) -> Batch {
        Batch { columns: Arc::new(columns), ..Batch::default() }
    }

    /// Empties the batch, keeping its columns, its sheet and its memory.
    pub fn clear(&mut self) {
        self.text.clear();
        self.spans.clear();
        self.rows.clear();
        self.excluded_rows.clear();
        self.findings.clear();
        (self.filtered, self.rejected) = (0, 0);
        self.unterminated_line = None;
    }

    /// How many rows it holds.
    #[inline]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether it holds no rows.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// What became of the rows of this stretch, counting those held as accepted.
    pub fn counts(&self) -> RowCounts {
        RowCounts::new(self.len() as u64, self.filtered, self.rejected)
    }

    /// The row at `index`.
    ///
    /// # Panics
    /// If `index` is not below [`Batch::len`].
    #[inline]
    pub fn row(&self, index: usize) -> Row<'_> {
        self.get_row(self.rows[index])
    }

    /// The row that `entry` describes.
    ///
    /// # Panics
    /// If its spans are not in this batch.
    #[inline]
    pub fn get_row(&self, entry: RowEntry) -> Row<'_> {
        let RowEntry { first, count, line, record } = entry;
        let spans = &self.spans[first as usize..][..count as usize];
        Row { columns: &self.columns, text: &self.text, spans, line, record }
    }

    /// The rows, in order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (0..self.len()).map(|index| self.row(index))
    }

    /// Copies a cell's text into the batch and gives its span, which the caller places.
    #[inline]
    pub fn hold(&mut self, cell: Cell<'_>) -> Span {
        let start = self.text.len();
        match cell {
            Cell::Absent => Span::ABSENT,
            Cell::Text(text) => {
                self.text.push_str(text);
                Span::text(start, self.text.len())
            }
            Cell::List(list) => {
                self.text.push_str(list.packed());
                Span::list(start, self.text.len())
            }
        }
    }

    /// Copies the cell that `span` marks in `text` into the batch, with its kind.
    #[inline]
    pub fn copy_cell(&mut self, span: Span, text: &str) -> Span {
        self.hold(span.cell(text)).with_kind(span.kind())
    }

    /// Copies the cells of `row` into the batch and returns their entry, which the caller adds.
    pub fn copy_row(&mut self, row: &Row<'_>) -> RowEntry {
        let first = self.spans.len() as u32;
        for &span in row.spans {
            let span = self.copy_cell(span, row.text);
            self.spans.push(span);
        }
        RowEntry { first, count: row.spans.len() as u32, line: row.line, record: row.record }
    }

    /// Appends a row of text, copying its cells.
    pub fn push_row<'a>(
        &mut self,
        line: u64,
        record: u64,
        cells: impl IntoIterator<Item = Cell<'a>>,
    ) {
        self.push_typed_row(line, record, cells.into_iter().map(|cell| (cell, CellKind::Text)));
    }

    /// Appends a row, copying its cells, each with its kind.
    pub fn push_typed_row<'a>(
        &mut self,
        line: u64,
        record: u64,
        cells: impl IntoIterator<Item = (Cell<'a>, CellKind)>,
    ) {
        let first = self.spans.len();
        for (cell, kind) in cells {
            let span = self.hold(cell).with_kind(kind);
            self.spans.push(span);
        }
        let count = (self.spans.len() - first) as u32;
        self.rows.push(RowEntry { first: first as u32, count, line, record });
    }
}

/// A borrowed row. It serializes as a map that leaves absent cells out.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// The names of its cells.
    pub columns: &'a Columns,
    /// The text that its spans point into.
    pub text: &'a str,
    /// Its cells, by column. The cells of later columns are absent.
    pub spans: &'a [Span],
    /// The line where it starts, from 1.
    pub line: u64,
    /// Its ordinal among the input's data rows, from 1.
    pub record: u64,
}

impl<'a> Row<'a> {
    /// The cell of the column at `position`.
    #[inline]
    pub fn cell(&self, position: usize) -> Cell<'a> {
        self.spans.get(position).map_or(Cell::Absent, |span| span.cell(self.text))
    }

    /// The kind of the cell at `position`; see [`Span::kind`].
    #[inline]
    pub fn kind(&self, position: usize) -> CellKind {
        self.spans.get(position).map_or(CellKind::Text, |span| span.kind())
    }

    /// Its cells by column, each with its kind.
    #[inline]
    pub fn typed_cells(
        &self,
    ) -> impl ExactSizeIterator<Item = (Cell<'a>, CellKind)> + Clone + use<'a> {
        let text = self.text;
        self.spans.iter().map(move |span| (span.cell(text), span.kind()))
    }

    /// The cell of the column with this name, ignoring case.
    pub fn get(&self, name: &str) -> Cell<'a> {
        self.columns.position(name).map_or(Cell::Absent, |position| self.cell(position))
    }

    /// Its cells by column, up to the last one that it has.
    #[inline]
    pub fn cells(&self) -> impl ExactSizeIterator<Item = Cell<'a>> + Clone + use<'a> {
        let text = self.text;
        self.spans.iter().map(move |span| span.cell(text))
    }

    /// The cells that are present, with their column names.
    pub fn named(&self) -> impl Iterator<Item = (&'a str, Cell<'a>)> + use<'a> {
        let names = self.columns.names().iter().map(String::as_str);
        names.zip(self.cells()).filter(|(_, cell)| *cell != Cell::Absent)
    }

    /// An owned copy of the cells that are present, as a rejected row's finding holds them.
    pub fn to_values(&self) -> Vec<(String, Value)> {
        self.named().filter_map(|(name, cell)| Some((name.to_owned(), cell.to_value()?))).collect()
    }
}

impl Serialize for Row<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.named())
    }
}
