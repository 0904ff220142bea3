//! OpenDocument spreadsheets. calamine would hold every repeat of a cell in memory and does not
//! give merged ranges, so the XML is streamed here.

mod styles;

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use regather_record::CellKind;

use self::styles::StylesBuilder;
use super::format::{ColumnFormats, Format};
use super::markup::{Markup, Surveyed, choose_surveyed, count, merge};
use super::package::Package;
use super::row::Row;
use super::value::{self, Epoch};
use super::{damaged, has_password};
use crate::ReadError;
use crate::decoder::Context;
use crate::input::Seekable;
use crate::table::{Merge, Sheet, Table, needs_merges};

/// The formats other than `Format::Number`, by the name of their cell style.
type Styles = Arc<HashMap<String, Format>>;

const ERROR_TEXTS: [&str; 7] = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"];

pub(super) fn open(package: &Package, context: &Context) -> Result<Table<'static>, ReadError> {
    if let Some(mut manifest) = Markup::of_part(package, "META-INF/manifest.xml", context)?
        && manifest.find_within(0, "encryption-data")?
    {
        return Err(has_password());
    }
    let content = package.part("content.xml")?.ok_or_else(|| damaged("it has no content"))?;
    let content = Seekable::spool(content)?;
    let mut styles = StylesBuilder::default();
    if let Some(mut markup) = Markup::of_part(package, "styles.xml", context)? {
        while markup.next_within(0)? {
            styles.visit(&mut markup, context)?;
        }
    }
    let sheets = survey(&mut Markup::at(&content, 0, context), &mut styles, context)?;
    let styles = Arc::new(styles.build());
    choose_surveyed(sheets, (&content, package.size), context, move |mut markup| {
        let mut rows = Rows::new(&markup, styles.clone(), None);
        move |row: &mut Row| rows.next(&mut markup, row)
    })
}

fn survey(
    markup: &mut Markup,
    styles: &mut StylesBuilder,
    context: &Context,
) -> Result<Vec<Surveyed>, ReadError> {
    let (mut sheets, mut hidden_styles, mut style) = (Vec::new(), HashSet::new(), None);
    let mut row = Row::new(context.limits);
    while markup.next_within(0)? {
        match markup.name() {
            "number-style" => styles.visit(markup, context)?,
            "style" => {
                style = markup.attribute("name")?;
                styles.visit(markup, context)?;
            }
            "table-properties" if markup.attribute("display")?.as_deref() == Some("false") => {
                context.allowance.take_item(style.as_ref().map_or(0, String::len))?;
                hidden_styles.extend(style.take());
            }
            "table" => {
                markup.charge()?;
                let is_hidden = markup
                    .attribute("style-name")?
                    .is_some_and(|name| hidden_styles.contains(&name));
                let sheet = Sheet { name: markup.attribute("name")?, visible: !is_hidden };
                let (offset, mut rows) =
                    (markup.offset(), Rows::new(markup, Styles::default(), Some(Vec::new())));
                if needs_merges(&context.settings) {
                    while rows.next(markup, &mut row)? {}
                } else {
                    markup.skip()?;
                }
                sheets.push(Surveyed { sheet, offset, merges: rows.merges.unwrap_or_default() });
            }
            _ => {}
        }
    }
    Ok(sheets)
}

/// Reads the rows of the table that was opened last.
#[derive(Default)]
struct Rows {
    depth: usize,
    number: u64,
    styles: Styles,
    /// The formats for a cell without a style: its row's, else its column's.
    row_format: Option<Format>,
    column_formats: ColumnFormats,
    /// The cell's value attribute, the text of its paragraphs, and its decoded value.
    stored: String,
    displayed: String,
    text: String,
    /// Gathered only in a survey.
    merges: Option<Vec<Merge>>,
}

impl Rows {
    fn new(markup: &Markup, styles: Styles, merges: Option<Vec<Merge>>) -> Rows {
        Rows { depth: markup.depth(), number: 1, styles, merges, ..Rows::default() }
    }

    /// The format of the default cell style of the row or column that was opened last.
    fn get_default_format(&self, markup: &Markup) -> Result<Option<Format>, ReadError> {
        if self.styles.is_empty() {
            return Ok(None);
        }
        let name = markup.attribute("default-cell-style-name")?;
        Ok(name.map(|name| self.styles.get(&name).cloned().unwrap_or_default()))
    }

    fn next(&mut self, markup: &mut Markup, row: &mut Row) -> Result<bool, ReadError> {
        while markup.next_within(self.depth)? {
            match markup.name() {
                "table-row" => return self.row(markup, row).map(|()| true),
                "table-column" => {
                    let column_count = markup.count_attribute("number-columns-repeated")?;
                    let format = self.get_default_format(markup)?;
                    self.column_formats.push(column_count.unwrap_or(1), format, markup.limits);
                }
                "shapes" => markup.skip()?,
                _ => {}
            }
        }
        Ok(false)
    }

    fn row(&mut self, markup: &mut Markup, row: &mut Row) -> Result<(), ReadError> {
        let repeats = markup.count_attribute("number-rows-repeated")?;
        self.row_format = self.get_default_format(markup)?;
        row.start(self.number);
        self.number = self.number.saturating_add(repeats.unwrap_or(1) as u64);
        row.numbers.end = self.number;
        let (depth, mut column) = (markup.depth(), 0);
        while markup.next_within(depth)? {
            column = self.cell(markup, row, column)?;
        }
        Ok(())
    }

    /// Reads a cell, and gives the column after it.
    fn cell(
        &mut self,
        markup: &mut Markup,
        row: &mut Row,
        column: usize,
    ) -> Result<usize, ReadError> {
        let (mut repeats, mut spanned) = (1, (1, 1));
        let mut cell = CellAttributes::default();
        let mut format = None;
        let stored = &mut self.stored;
        stored.clear();
        markup.attributes(|name, given| match name {
            "number-columns-repeated" => repeats = count(given).unwrap_or(1),
            "number-rows-spanned" => spanned.0 = count(given).unwrap_or(1),
            "number-columns-spanned" => spanned.1 = count(given).unwrap_or(1),
            "style-name" => format = Some(self.styles.get(given).unwrap_or(&Format::Number)),
            _ => cell.set(name, given, stored),
        })?;
        self.displayed.clear();
        let mut has_paragraph = false;
        // OpenOffice stores a formula's error as the value 0, and only displays the error.
        if stored.is_empty() || cell.is_error || (cell.has_formula && stored == "0") {
            has_paragraph = paragraphs(markup, &mut self.displayed)?;
        } else {
            markup.skip()?;
        }
        let is_uncomputed =
            cell.has_formula && stored.is_empty() && !cell.is_string && !has_paragraph;
        let displays_error = cell.has_formula && !cell.is_string && is_error_text(&self.displayed);

        let end = column.saturating_add(repeats);
        if cell.is_error || displays_error || is_uncomputed {
            row.put(column..end, &self.displayed, CellKind::Error)?;
        } else if stored.is_empty() {
            row.put(column..end, &self.displayed, CellKind::Text)?;
        } else {
            // The columns of a repeated cell may have different default styles.
            let format = format.or(self.row_format.as_ref());
            let step = if format.is_some() || self.styles.is_empty() { repeats.max(1) } else { 1 };
            for start in (column..end).step_by(step) {
                let format = format.or(self.column_formats.get(start)).unwrap_or(&Format::Number);
                let (text, kind) = cell.decode(stored, format, &mut self.text);
                row.put(start..start.saturating_add(step), text, kind)?;
            }
        }
        if let Some(merges) = &mut self.merges
            && let Some(merge) = merge(row.numbers.start, column, spanned)
        {
            markup.charge()?;
            merges.push(merge);
        }
        Ok(end)
    }
}

/// Which attribute holds a cell's value.
#[derive(Clone, Copy, Default)]
enum ValueType {
    #[default]
    String,
    Number,
    Temporal,
    Boolean,
}

#[derive(Default)]
struct CellAttributes {
    value_type: ValueType,
    has_formula: bool,
    is_error: bool,
    is_percentage: bool,
    is_string: bool,
}

impl CellAttributes {
    /// Records an attribute. The first that holds a value is copied to `stored`.
    fn set(&mut self, name: &str, value: &str, stored: &mut String) {
        let value_type = match (name, value) {
            ("formula", _) => return self.has_formula = true,
            ("value-type", "error") => return self.is_error = true,
            ("value-type", "percentage") => return self.is_percentage = true,
            ("value-type", "string") => return self.is_string = true,
            ("value", _) => ValueType::Number,
            ("date-value" | "time-value", _) => ValueType::Temporal,
            ("boolean-value", _) => ValueType::Boolean,
            ("string-value", _) => ValueType::String,
            _ => return,
        };
        if stored.is_empty() {
            self.value_type = value_type;
            stored.push_str(value);
        }
    }

    /// Returns the text and kind of the value attribute `stored`. An invalid one stays as text.
    fn decode<'a>(
        &self,
        stored: &'a str,
        format: &Format,
        out: &'a mut String,
    ) -> (&'a str, CellKind) {
        out.clear();
        let format = if self.is_percentage { &Format::Percentage } else { format };
        let kind = match self.value_type {
            ValueType::String => None,
            ValueType::Number => format.write_stored_number(out, stored, Epoch::Of1900),
            ValueType::Temporal => Some(value::write_iso(out, stored)),
            ValueType::Boolean => return value::decode_boolean(stored),
        };
        kind.map_or((stored, CellKind::Text), |kind| (out, kind))
    }
}

fn is_error_text(text: &str) -> bool {
    ERROR_TEXTS.contains(&text) || text.starts_with("Err:")
}

/// Reads a cell's paragraphs as lines. Its comments and drawings are no part of its text.
/// Returns whether it has a paragraph.
fn paragraphs(markup: &mut Markup, text: &mut String) -> Result<bool, ReadError> {
    let (cell, mut is_first) = (markup.depth(), true);
    while markup.next_within(cell)? {
        if !matches!(markup.name(), "p" | "h") {
            markup.skip()?;
            continue;
        }
        if !std::mem::take(&mut is_first) {
            text.push('\n');
        }
        while markup.text_within(cell + 1, text)? {
            match markup.name() {
                "s" => {
                    let spaces = markup.count_attribute("c")?.unwrap_or(1);
                    markup.limits.check_record(text.len().saturating_add(spaces))?;
                    text.extend(std::iter::repeat_n(' ', spaces));
                }
                "tab" => text.push('\t'),
                "line-break" => text.push('\n'),
                "annotation" | "ruby-text" => markup.skip()?,
                _ => {}
            }
        }
    }
    Ok(!is_first)
}
