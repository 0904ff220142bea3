//! The rows and merged ranges of an xlsx sheet.

use std::sync::Arc;

use super::cell::{Shared, Stored, no_place, place, row_number};
use super::plain;
use crate::ReadError;
use crate::book::damaged;
use crate::book::markup::Markup;
use crate::book::row::Row;
use crate::table::Merge;

/// The merged ranges, which come after all the cells.
pub(super) fn merges(mut markup: Markup) -> Result<Vec<Merge>, ReadError> {
    let (mut merges, mut cell) = (Vec::new(), Stored::default());
    while markup.next_within(0)? {
        if markup.name() == "mergeCell" {
            markup.charge()?;
            let range = markup.attribute("ref")?.unwrap_or_default();
            let (first, last) = range.split_once(':').unwrap_or((&range, &range));
            let corners = place(first.as_bytes()).zip(place(last.as_bytes()));
            let (first, last) = corners.ok_or_else(|| no_place(&range))?;
            merges.push(Merge {
                rows: first.0.min(last.0)..=first.0.max(last.0),
                columns: first.1.min(last.1)..=first.1.max(last.1),
            });
        }
        while markup.take(|ahead| plain::cell(ahead, &mut cell))? {}
    }
    Ok(merges)
}

pub(super) struct Rows {
    markup: Markup,
    /// That of the element around the rows.
    depth: usize,
    shared: Arc<Shared>,
    /// The last cell that was read, and whether it has yet to be put in a row.
    cell: Stored,
    is_waiting: bool,
    /// The row that has been reached, and the column after the last cell.
    number: u64,
    next_column: usize,
    text: String,
}

impl Rows {
    pub(super) fn new(mut markup: Markup, shared: Arc<Shared>) -> Result<Rows, ReadError> {
        if !markup.find_within(0, "sheetData")? {
            return Err(damaged("a sheet has no place for cells"));
        }
        let (depth, cell, text) = (markup.depth(), Stored::default(), String::new());
        Ok(Rows { markup, depth, shared, cell, is_waiting: false, number: 0, next_column: 0, text })
    }

    pub(super) fn next(&mut self, row: &mut Row) -> Result<bool, ReadError> {
        let filled = self.fill(row);
        filled.map_err(|error| if self.number > 0 { error.at_line(self.number) } else { error })
    }

    /// A cell's own reference says which row it is in, whatever element it lies in.
    fn fill(&mut self, row: &mut Row) -> Result<bool, ReadError> {
        if !self.is_waiting && !self.next_cell()? {
            self.markup.finish()?;
            return Ok(false);
        }
        let number = self.number;
        row.start(number);
        loop {
            let column = self.next_column - 1;
            let (text, kind) = self.cell.decode(&self.shared, &mut self.text)?;
            row.put(column..column + 1, text, kind)?;
            self.is_waiting = self.next_cell()?;
            if self.is_waiting && self.number < number {
                return Err(damaged("its rows are out of order"));
            } else if !self.is_waiting || self.number > number {
                return Ok(true);
            }
        }
    }

    #[inline]
    fn next_cell(&mut self) -> Result<bool, ReadError> {
        while !self.markup.take(|ahead| plain::cell(ahead, &mut self.cell))? {
            if !self.markup.next_within(self.depth)? {
                return Ok(false);
            }
            match self.markup.name() {
                "row" => self.start_row()?,
                "c" => {
                    self.cell.read(&mut self.markup)?;
                    break;
                }
                _ => {}
            }
        }
        let (number, column) = self.cell.place.unwrap_or((self.number.max(1), self.next_column));
        (self.number, self.next_column) = (number, column.saturating_add(1));
        Ok(true)
    }

    fn start_row(&mut self) -> Result<(), ReadError> {
        let mut number = Ok(self.number + 1);
        self.markup.attributes(|name, value| {
            if name == "r" {
                number = row_number(value.as_bytes()).ok_or_else(|| no_place(value));
            }
        })?;
        (self.number, self.next_column) = (number?, 0);
        Ok(())
    }
}
