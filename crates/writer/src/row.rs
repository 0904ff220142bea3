//! Columns, and the way that a row's cells reach an encoder.

use regather_record::{Cell, CellKind, ValueType};

use crate::Problem;
use crate::error::{Encoded, Refusal};

/// A column of a table. JSON, xlsx and Parquet store values as its type; other formats are text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    /// Its header.
    pub name: String,
    /// The type of its values.
    pub value_type: ValueType,
}

impl Column {
    /// A column of this type.
    pub fn new(name: impl Into<String>, value_type: ValueType) -> Column {
        Column { name: name.into(), value_type }
    }

    /// A column of text.
    pub fn text(name: impl Into<String>) -> Column {
        Column::new(name, ValueType::Text)
    }
}

/// Encodes the cells of one row. Columns come in rising order, and those left out are absent.
pub(crate) trait CellSink {
    fn text(&mut self, column: usize, text: &str) -> Encoded;

    /// Takes a cell that is not plain text.
    #[inline(always)]
    fn other(&mut self, column: usize, cell: Cell<'_>) -> Encoded {
        match cell {
            Cell::Absent => Ok(()),
            _ => self.text(column, &cell.joined()),
        }
    }

    /// Takes a single value with its kind, which most formats ignore.
    #[inline(always)]
    fn push_value(&mut self, column: usize, text: &str, _kind: CellKind) -> Encoded {
        self.text(column, text)
    }

    #[inline(always)]
    fn push_typed(&mut self, column: usize, cell: Cell<'_>, kind: CellKind) -> Encoded {
        match cell {
            Cell::Text(text) => self.push_value(column, text, kind),
            other => self.cell(column, other),
        }
    }

    #[inline(always)]
    fn cell(&mut self, column: usize, cell: Cell<'_>) -> Encoded {
        match cell {
            Cell::Text(text) => self.text(column, text),
            Cell::Absent => Ok(()),
            Cell::List(_) => self.other(column, cell),
        }
    }
}

/// A row in any shape.
pub(crate) trait Cells {
    /// Gives `sink` the cells, none of them at or past column `width`.
    fn feed(self, width: usize, sink: &mut impl CellSink) -> Encoded;
}

/// A row whose cells come one for each column.
pub(crate) struct InOrder<I>(pub(crate) I);

impl<'a, I: IntoIterator<Item = Cell<'a>>> Cells for InOrder<I> {
    #[inline(always)]
    fn feed(self, width: usize, sink: &mut impl CellSink) -> Encoded {
        TypedInOrder(self.0.into_iter().map(|cell| (cell, CellKind::Text))).feed(width, sink)
    }
}

/// Likewise, with the kind of each cell.
pub(crate) struct TypedInOrder<I>(pub(crate) I);

impl<'a, I: IntoIterator<Item = (Cell<'a>, CellKind)>> Cells for TypedInOrder<I> {
    #[inline(always)]
    fn feed(self, width: usize, sink: &mut impl CellSink) -> Encoded {
        for (column, (cell, kind)) in self.0.into_iter().enumerate() {
            if column < width {
                sink.push_typed(column, cell, kind)?;
            } else if !cell.is_unset() {
                return Err(Refusal::new(None, &cell.joined(), Problem::Surplus));
            }
        }
        Ok(())
    }
}

/// The row of the columns' names.
pub(crate) fn header(columns: &[Column]) -> impl Cells {
    InOrder(columns.iter().map(|column| Cell::Text(&column.name)))
}
