//! The rows of one HTML table, whose end tags may be left out and whose cells may span.

use std::collections::VecDeque;
use std::ops::Range;

use regather_record::CellKind;
use regather_record::text::normalise;

use super::tokens::{Element, Tag, Token, Tokens};
use crate::ReadError;
use crate::book::row::Row;
use crate::limits::Limits;

/// No more rows than this wait for the end of the table, so that memory stays bounded.
const MOST_FOOTER_ROWS: usize = 8;

/// A cell that reaches down into later rows.
struct Hanging {
    columns: Range<usize>,
    rows_left: usize,
    value: String,
}

pub(super) struct Rows {
    tokens: Tokens,
    /// A token that ended one row and belongs to what follows.
    ahead: Option<Token>,
    /// How many tables are open: this one, and those in its cells.
    depth: usize,
    has_ended: bool,
    is_in_footer: bool,
    footer: VecDeque<Row>,
    number: u64,
    column: usize,
    /// Cells from above that this row has yet to reach, from left to right.
    above: VecDeque<Hanging>,
    /// Cells that the next row will have, from left to right.
    below: VecDeque<Hanging>,
    cell: Option<Tag>,
    text: String,
    limits: Limits,
}

impl Rows {
    /// `tokens` begin with the table's start tag.
    pub(super) fn new(tokens: Tokens, limits: Limits) -> Rows {
        let (above, below, text) = Default::default();
        Rows {
            tokens,
            ahead: None,
            depth: 0,
            has_ended: false,
            is_in_footer: false,
            footer: VecDeque::new(),
            number: 0,
            column: 0,
            above,
            below,
            cell: None,
            text,
            limits,
        }
    }

    /// Fills in the next row as a browser shows them: HTML 4 has the footer written before the body.
    pub(super) fn next(&mut self, row: &mut Row) -> Result<bool, ReadError> {
        while self.next_as_written(row)? {
            if !self.is_in_footer {
                return Ok(true);
            }
            self.number -= 1;
            self.footer.push_back(std::mem::replace(row, Row::new(self.limits)));
            if self.footer.len() > MOST_FOOTER_ROWS {
                break;
            }
        }
        let Some(held) = self.footer.pop_front() else { return Ok(false) };
        self.number += 1;
        *row = held;
        row.numbers = self.number..self.number + 1;
        Ok(true)
    }

    fn next_as_written(&mut self, row: &mut Row) -> Result<bool, ReadError> {
        let mut is_in_row = false;
        while let Some(token) = self.token()? {
            let (element, is_start) = match &token {
                Token::Start(tag) => (tag.element, true),
                Token::End(element) => (*element, false),
                Token::Text(text) => {
                    self.push_text(text)?;
                    continue;
                }
            };
            match (element, token) {
                (Element::Inline | Element::Code, _) => {}
                (Element::Block | Element::Table, _) => self.push_text(" ")?,
                _ if self.depth > 1 => self.push_text(" ")?,
                (Element::Section | Element::Footer | Element::Row, token) if is_in_row => {
                    self.ahead = Some(token);
                    break;
                }
                (Element::Section | Element::Footer, _) => {
                    self.is_in_footer = is_start && element == Element::Footer;
                    self.below.clear();
                }
                (Element::Row | Element::Cell, token) => {
                    if is_start && !std::mem::replace(&mut is_in_row, true) {
                        self.start_row(row);
                    }
                    self.end_cell(row)?;
                    if let (Element::Cell, Token::Start(tag)) = (element, token) {
                        self.cell = Some(tag);
                    }
                }
            }
        }
        if is_in_row {
            self.end_cell(row)?;
            self.take_from_above(row, true)?;
        }
        Ok(is_in_row)
    }

    /// The next token, up to the end of the table.
    fn token(&mut self) -> Result<Option<Token>, ReadError> {
        if self.has_ended || self.ahead.is_some() {
            return Ok(self.ahead.take());
        }
        let token = self.tokens.next()?;
        match &token {
            Some(Token::Start(Tag { element: Element::Table, .. })) => {
                // Outside a cell, a new table ends the one that is open.
                self.has_ended = self.depth == 1 && self.cell.is_none();
                self.depth += 1;
            }
            Some(Token::End(Element::Table)) => {
                self.depth = self.depth.saturating_sub(1);
                self.has_ended = self.depth == 0;
            }
            Some(_) => {}
            None => self.has_ended = true,
        }
        Ok(token)
    }

    fn push_text(&mut self, text: &str) -> Result<(), ReadError> {
        if self.cell.is_some() {
            self.text.push_str(text);
        }
        self.limits.check_record(self.text.len()).map_err(|error| error.at_line(self.number))
    }

    fn start_row(&mut self, row: &mut Row) {
        self.number += 1;
        self.column = 0;
        std::mem::swap(&mut self.above, &mut self.below);
        row.start(self.number);
    }

    fn end_cell(&mut self, row: &mut Row) -> Result<(), ReadError> {
        let Some(cell) = self.cell.take() else { return Ok(()) };
        self.take_from_above(row, false)?;
        let columns = self.column..self.column.saturating_add(cell.colspan.unwrap_or(1).max(1));
        let value = normalise(&self.text);
        row.put_even_blank(columns.clone(), &value, CellKind::Text)?;
        self.column = columns.end;
        // A span of 0 rows lasts to the end of its section.
        let rows_left = cell.rowspan.unwrap_or(1).wrapping_sub(1);
        if rows_left > 0 {
            self.below.push_back(Hanging { columns, rows_left, value: value.into_owned() });
        }
        self.text.clear();
        Ok(())
    }

    /// Fills in the cells from above that come before the next cell or, at the row's end, all.
    fn take_from_above(&mut self, row: &mut Row, is_at_end: bool) -> Result<(), ReadError> {
        while let Some(mut cell) =
            self.above.pop_front_if(|cell| is_at_end || cell.columns.start <= self.column)
        {
            // A cell that another has run into gives way.
            cell.columns.start = cell.columns.start.max(self.column);
            if cell.columns.is_empty() {
                continue;
            }
            row.put_even_blank(cell.columns.clone(), &cell.value, CellKind::Text)?;
            self.column = cell.columns.end;
            cell.rows_left -= 1;
            if cell.rows_left > 0 {
                self.below.push_back(cell);
            }
        }
        Ok(())
    }
}
