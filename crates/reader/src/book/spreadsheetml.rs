//! SpreadsheetML, the XML workbook of Excel 2003 that many systems still export as `.xls`.

use std::sync::Arc;

use hashbrown::HashMap;
use regather_record::CellKind;

use super::format::{ColumnFormats, Format};
use super::markup::{Markup, Surveyed, choose_surveyed, count, merge, spool};
use super::row::Row;
use super::value::{Epoch, decode_boolean};
use crate::ReadError;
use crate::decoder::Context;
use crate::input::Text;
use crate::table::{Merge, Sheet, Table, needs_merges};

/// The number formats that change how a value reads, by the ID of their style.
type Styles = Arc<HashMap<String, Format>>;

pub(crate) fn open(text: Text, context: &Context) -> Result<Table<'static>, ReadError> {
    let file = spool(text)?;
    let (sheets, styles) = survey(&mut Markup::at(&file, 0, context), context)?;
    choose_surveyed(sheets, (&file, file.size()), context, move |mut markup| {
        let mut rows = Rows::new(&markup, styles.clone(), None);
        move |row: &mut Row| rows.next(&mut markup, row)
    })
}

fn survey(markup: &mut Markup, context: &Context) -> Result<(Vec<Surveyed>, Styles), ReadError> {
    let (mut sheets, mut styles, mut style) = (Vec::<Surveyed>::new(), HashMap::new(), None);
    let mut row = Row::new(context.limits);
    while markup.next_within(0)? {
        match (markup.name(), sheets.last_mut()) {
            ("Style", _) => {
                style = markup.attribute("ID")?;
                let parent = markup.attribute("Parent")?;
                let inherited = parent.and_then(|parent| styles.get(&parent).cloned());
                if inherited.is_some() {
                    markup.charge()?;
                    styles.extend(style.clone().zip(inherited));
                }
            }
            ("NumberFormat", _) => {
                context.allowance.take_item(style.as_ref().map_or(0, String::len))?;
                markup.charge()?;
                let code = markup.attribute("Format")?.unwrap_or_default();
                styles.extend(style.take().map(|id| (id, parse_format(&code))));
            }
            ("Worksheet", _) => {
                markup.charge()?;
                let sheet = Sheet { name: markup.attribute("Name")?, visible: true };
                sheets.push(Surveyed { sheet, offset: markup.offset(), merges: Vec::new() });
            }
            ("Table", Some(found)) if needs_merges(&context.settings) => {
                let mut rows = Rows::new(markup, Styles::default(), Some(Vec::new()));
                while rows.next(markup, &mut row)? {}
                found.merges = rows.merges.unwrap_or_default();
            }
            ("Visible", Some(found)) => {
                let mut state = String::new();
                markup.text_within(markup.depth(), &mut state)?;
                found.sheet.visible = !state.contains("Hidden");
            }
            _ => {}
        }
    }
    Ok((sheets, Arc::new(styles)))
}

/// Parses a format code, or the name of a built-in format.
fn parse_format(code: &str) -> Format {
    match code {
        "Percent" => Format::Percentage,
        _ if code.ends_with(" Date") || code.ends_with(" Time") => Format::Date,
        "Standard" | "Fixed" | "Scientific" | "Currency" | "Euro Currency" | "Yes/No"
        | "True/False" | "On/Off" => Format::Number,
        _ => Format::parse(code),
    }
}

/// Reads the rows inside the element that was opened last.
#[derive(Default)]
struct Rows {
    depth: usize,
    number: u64,
    styles: Styles,
    /// The formats for a cell without a `StyleID`: its row's, else its column's, else the table's.
    row_format: Option<Format>,
    column_formats: ColumnFormats,
    table_format: Option<Format>,
    raw: String,
    text: String,
    /// Gathered only in a survey.
    merges: Option<Vec<Merge>>,
}

impl Rows {
    fn new(markup: &Markup, styles: Styles, merges: Option<Vec<Merge>>) -> Rows {
        Rows { depth: markup.depth(), number: 1, styles, merges, ..Rows::default() }
    }

    fn get_format(&self, markup: &Markup) -> Result<Option<Format>, ReadError> {
        Ok(markup.attribute("StyleID")?.and_then(|id| self.styles.get(&id).cloned()))
    }

    /// Moves to the next `Row`, and records the formats of the table and columns before it.
    fn find_row(&mut self, markup: &mut Markup) -> Result<bool, ReadError> {
        while markup.next_within(self.depth)? {
            match markup.name() {
                "Row" => return Ok(true),
                "Table" => self.table_format = self.get_format(markup)?,
                "Column" => {
                    if let Some(index) = markup.count_attribute("Index")? {
                        self.column_formats.skip_to(index.saturating_sub(1), markup.limits);
                    }
                    let column_count =
                        markup.count_attribute("Span")?.unwrap_or(0).saturating_add(1);
                    self.column_formats.push(column_count, self.get_format(markup)?, markup.limits);
                }
                _ => {}
            }
        }
        Ok(false)
    }

    fn next(&mut self, markup: &mut Markup, row: &mut Row) -> Result<bool, ReadError> {
        if !self.find_row(markup)? {
            return Ok(false);
        }
        let mut blank_after = 0;
        self.row_format = None;
        markup.attributes(|name, given| match name {
            "Index" => self.number = count(given).map_or(self.number, |index| index.max(1) as u64),
            "Span" => blank_after = count(given).unwrap_or(0) as u64,
            "StyleID" => self.row_format = self.styles.get(given).cloned(),
            _ => {}
        })?;
        row.start(self.number);
        self.number = row.numbers.end.saturating_add(blank_after);
        let (depth, mut column) = (markup.depth(), 0);
        while markup.find_within(depth, "Cell")? {
            column = self.cell(markup, row, column)?;
        }
        Ok(true)
    }

    /// Reads a cell, and gives the column after it.
    fn cell(
        &mut self,
        markup: &mut Markup,
        row: &mut Row,
        mut column: usize,
    ) -> Result<usize, ReadError> {
        let (mut spanned, mut format) = ((1, 1), None);
        let mut is_uncomputed = false;
        let with_own = |more: &str| count(more).unwrap_or(0).saturating_add(1);
        markup.attributes(|name, given| match name {
            "Index" => column = count(given).map_or(column, |index| index.saturating_sub(1)),
            "MergeDown" => spanned.0 = with_own(given),
            "MergeAcross" => spanned.1 = with_own(given),
            "StyleID" => format = Some(self.styles.get(given).unwrap_or(&Format::Number)),
            "Formula" => is_uncomputed = !given.is_empty(),
            _ => {}
        })?;
        let format = format
            .or(self.row_format.as_ref())
            .or(self.column_formats.get(column))
            .or(self.table_format.as_ref())
            .unwrap_or(&Format::Number);
        let columns = column..column.saturating_add(1);
        let depth = markup.depth();
        while markup.next_within(depth)? {
            if markup.name() != "Data" {
                markup.skip()?;
                continue;
            }
            let data_type = markup.attribute("Type")?.unwrap_or_default();
            self.raw.clear();
            markup.all_text(&mut self.raw)?;
            // Only a string result can be empty.
            if data_type == "String" || !self.raw.trim().is_empty() {
                is_uncomputed = false;
                let (text, kind) = decode_data(&self.raw, &data_type, format, &mut self.text);
                row.put(columns.clone(), text, kind)?;
            }
        }
        if is_uncomputed {
            row.put(columns, "", CellKind::Error)?;
        }
        if let Some(merges) = &mut self.merges
            && let Some(merge) = merge(row.numbers.start, column, spanned)
        {
            markup.charge()?;
            merges.push(merge);
        }
        Ok(column.saturating_add(spanned.1))
    }
}

/// Returns the text and kind of a `Data` element. A value that is not of `data_type` stays as text.
fn decode_data<'a>(
    stored: &'a str,
    data_type: &str,
    format: &Format,
    out: &'a mut String,
) -> (&'a str, CellKind) {
    out.clear();
    let kind = match data_type {
        "Number" => format.write_stored_number(out, stored.trim(), Epoch::Of1900),
        "DateTime" => Some(format.write_iso(out, stored.trim())),
        "Boolean" => return decode_boolean(stored.trim()),
        "Error" => return (stored, CellKind::Error),
        _ => None,
    };
    kind.map_or((stored, CellKind::Text), |kind| (out, kind))
}
