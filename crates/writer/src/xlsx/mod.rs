//! A workbook of one sheet. Workers write the cells' XML; in their turn it is numbered and packed.

mod cell;
mod package;

use std::fmt::{self, NumBuffer};
use std::io::{self, Write};
use std::sync::Mutex;

use package::{DECLARATION, HEADER_STYLE, NAMESPACE, Package};
use regather_record::text::column_letters;
use regather_record::{CellKind, ValueType};

use crate::error::{Encoded, Refusal};
use crate::row::{CellSink, Cells, header};
use crate::stream::{into_inner, lock};
use crate::{Column, Problem, WriteError, WriteSettings};

const MAX_ROWS: u32 = 1_048_576;
const MAX_COLUMNS: usize = 16_384;
const MAX_CELL_UNITS: usize = 32_767;
/// Columns are made wide enough for the cells of this many rows, or of this much XML.
const MEASURED_ROWS: u32 = 200;
const MEASURED_BYTES: usize = 4 << 20;

pub(crate) struct Sheet {
    types: Vec<ValueType>,
    grid: Mutex<Grid>,
}

/// What the flushes work on, one at a time.
struct Grid {
    package: Package,
    /// What has yet to be packed.
    xml: Vec<u8>,
    letters: Vec<String>,
    has_header: bool,
    rows: u32,
    /// In characters, by column, until they are written. They come before the rows.
    widths: Option<Vec<usize>>,
}

impl fmt::Debug for Sheet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Sheet").finish_non_exhaustive()
    }
}

impl Sheet {
    pub(crate) fn new(columns: &[Column], settings: &WriteSettings) -> Result<Sheet, WriteError> {
        if columns.len() > MAX_COLUMNS {
            return Err(WriteError::PastExcelLimit { what: "columns", limit: MAX_COLUMNS });
        }
        let has_header = settings.has_header() && !columns.is_empty();
        let grid = Grid {
            package: Package::new()?,
            xml: Vec::new(),
            letters: (0..columns.len()).map(column_letters).collect(),
            has_header,
            rows: 0,
            widths: Some(vec![0; columns.len()]),
        };
        let types = columns.iter().map(|column| column.value_type).collect();
        let sheet = Sheet { types, grid: Mutex::new(grid) };
        if has_header {
            let mut names = Stretch { is_header: true, ..sheet.stretch() };
            names.push(header(columns)).map_err(|refusal| refusal.among(columns))?;
            names.flush()?;
        }
        Ok(sheet)
    }

    pub(crate) fn stretch(&self) -> Stretch<'_> {
        let (xml, cells, row_ends) = Default::default();
        Stretch { sheet: self, is_header: false, xml, cells, row_ends }
    }

    pub(crate) fn finish(self, out: &mut impl Write) -> io::Result<()> {
        let mut grid = into_inner(self.grid);
        grid.write_opening();
        let Grid { package, mut xml, letters, has_header, rows, .. } = grid;
        let filtered = letters.last().filter(|_| has_header).map(|last| (last.as_str(), rows));
        xml.extend_from_slice(b"</sheetData>");
        if let Some((column, row)) = filtered {
            write!(xml, r#"<autoFilter ref="A1:{column}{row}"/>"#)?;
        }
        xml.extend_from_slice(b"</worksheet>");
        package.finish(xml, filtered, out)
    }
}

impl Grid {
    /// `tails` starts with the XML of these cells. Gives the rest of it.
    fn write_row<'a>(&mut self, cells: &[Entry], mut tails: &'a [u8]) -> io::Result<&'a [u8]> {
        self.rows += 1;
        let (xml, mut digits) = (&mut self.xml, NumBuffer::new());
        let number = self.rows.format_into(&mut digits).as_bytes();
        xml.extend_from_slice(br#"<row r=""#);
        xml.extend_from_slice(number);
        xml.extend_from_slice(br#"">"#);
        for cell in cells {
            let tail;
            (tail, tails) = tails.split_at(cell.length as usize);
            xml.extend_from_slice(br#"<c r=""#);
            xml.extend_from_slice(self.letters[usize::from(cell.column)].as_bytes());
            xml.extend_from_slice(number);
            xml.push(b'"');
            xml.extend_from_slice(tail);
        }
        xml.extend_from_slice(b"</row>");
        let Some(widths) = &mut self.widths else { return self.package.pack(xml).map(|()| tails) };
        for cell in cells {
            let width = &mut widths[usize::from(cell.column)];
            *width = usize::from(cell.characters).max(*width);
        }
        if self.rows == MEASURED_ROWS || xml.len() > MEASURED_BYTES {
            self.write_opening();
        }
        Ok(tails)
    }

    /// Puts what comes before the rows in front of them, unless that has been done.
    fn write_opening(&mut self) {
        let Some(widths) = self.widths.take() else { return };
        let mut opening = format!("{DECLARATION}\n<worksheet xmlns=\"{NAMESPACE}\">");
        opening += r#"<sheetViews><sheetView tabSelected="1" workbookViewId="0">"#;
        if self.has_header {
            opening +=
                r#"<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>"#;
        }
        opening += "</sheetView></sheetViews>";
        let column = |(number, width): (u32, &usize)| {
            let width = (width + 3).clamp(9, 60);
            format!(r#"<col min="{number}" max="{number}" width="{width}" customWidth="1"/>"#)
        };
        if !widths.is_empty() {
            let columns: String = (1..).zip(&widths).map(column).collect();
            opening += &format!("<cols>{columns}</cols>");
        }
        self.xml.splice(..0, opening.bytes().chain(*b"<sheetData>"));
    }
}

/// Rows that wait for their turn, since a cell is written with its row's number.
pub(crate) struct Stretch<'w> {
    sheet: &'w Sheet,
    is_header: bool,
    /// What follows each cell's reference.
    xml: Vec<u8>,
    cells: Vec<Entry>,
    /// Where each row ends in `cells`.
    row_ends: Vec<usize>,
}

struct Entry {
    column: u16,
    characters: u16,
    /// Of its XML.
    length: u32,
}

impl Stretch<'_> {
    pub(crate) fn push(&mut self, cells: impl Cells) -> Encoded {
        let (length, count) = (self.xml.len(), self.cells.len());
        cells.feed(self.sheet.types.len(), self).inspect_err(|_| {
            self.xml.truncate(length);
            self.cells.truncate(count);
        })?;
        self.row_ends.push(self.cells.len());
        Ok(())
    }

    pub(crate) fn flush(&mut self) -> Result<(), WriteError> {
        let mut grid = lock(&self.sheet.grid);
        if self.row_ends.len() > (MAX_ROWS - grid.rows) as usize {
            return Err(WriteError::PastExcelLimit { what: "rows", limit: MAX_ROWS as usize });
        }
        let (mut first, mut tails) = (0, self.xml.as_slice());
        for end in self.row_ends.drain(..) {
            tails = grid.write_row(&self.cells[first..end], tails)?;
            first = end;
        }
        self.xml.clear();
        self.cells.clear();
        Ok(())
    }
}

impl CellSink for Stretch<'_> {
    fn text(&mut self, column: usize, text: &str) -> Encoded {
        self.push_value(column, text, CellKind::Text)
    }

    fn push_value(&mut self, column: usize, text: &str, kind: CellKind) -> Encoded {
        if text.len() > MAX_CELL_UNITS && text.encode_utf16().count() > MAX_CELL_UNITS {
            return Err(Refusal::new(Some(column), text, Problem::TooLongForExcel));
        }
        let (start, mut characters) = (self.xml.len(), text.chars().count() as u16);
        if self.is_header {
            self.xml.extend_from_slice(HEADER_STYLE.as_bytes());
            cell::write_text(&mut self.xml, text);
            // The filter's button takes some room.
            characters += 2;
        } else if text.is_empty() {
            return Ok(());
        } else {
            cell::write(&mut self.xml, self.sheet.types[column], text, kind);
        }
        let length = (self.xml.len() - start) as u32;
        self.cells.push(Entry { column: column as u16, characters, length });
        Ok(())
    }
}
