//! Fields padded to fixed widths.

use super::Charset;
use crate::buffer::Buffer;
use crate::error::{Encoded, Refusal};
use crate::row::{CellSink, Cells};
use crate::{Problem, WidthUnit, WriteSettings};

#[derive(Debug)]
pub(super) struct Widths {
    /// Where each field starts, and then where the line ends.
    edges: Vec<usize>,
    unit: WidthUnit,
    charset: Charset,
    end_of_line: String,
}

impl Widths {
    pub(super) fn new(widths: &[usize], charset: Charset, settings: &WriteSettings) -> Widths {
        let ends = widths.iter().scan(0, |end, width| {
            *end += width;
            Some(*end)
        });
        Widths {
            edges: std::iter::once(0).chain(ends).collect(),
            unit: settings.width_unit.unwrap_or_default(),
            charset,
            end_of_line: settings.end_of_line().to_owned(),
        }
    }

    pub(super) fn encode(&self, cells: impl Cells, out: &mut Buffer) -> Encoded {
        let columns = self.edges.len() - 1;
        let mut line = Line { widths: self, out, filled: 0 };
        cells.feed(columns, &mut line)?;
        line.out.repeat(b' ', self.edges[columns] - line.filled);
        out.push(self.end_of_line.as_bytes());
        Ok(())
    }
}

struct Line<'a> {
    widths: &'a Widths,
    out: &'a mut Buffer,
    filled: usize,
}

impl CellSink for Line<'_> {
    fn text(&mut self, column: usize, text: &str) -> Encoded {
        let Widths { edges, unit, charset, end_of_line } = self.widths;
        let (start, width) = (edges[column], edges[column + 1] - edges[column]);
        let needed = match unit {
            WidthUnit::Chars => text.chars().count(),
            WidthUnit::Bytes => charset.size_of(text),
        };
        if needed > width {
            return Err(Refusal::new(Some(column), text, Problem::TooWide { needed, width }));
        }
        if text.contains(['\n', '\r']) || text.contains(end_of_line.as_str()) {
            return Err(Refusal::new(Some(column), text, Problem::LineEnd));
        }
        self.out.repeat(b' ', start - self.filled);
        self.out.push(text.as_bytes());
        self.filled = start + needed;
        Ok(())
    }
}
