//! Tables for people, fitted to the width of the terminal.

use std::fmt::{Display, Write};
use std::io;

use anstyle::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{FAINT, PLAIN, STRONG, Stdout, harmless, paint, say};

/// A long table is shown in pages, each with its own header and widths, so memory stays small.
const PAGE_ROWS: usize = 500;
const GAP: usize = 2;
/// A column is left out rather than cut to less than this.
const NARROWEST: usize = 14;
/// Cells are padded to this width at most, so that one huge value does not widen every row. It
/// also keeps the padding below 65,536, at which `format!` panics.
const MAX_PADDED_WIDTH: usize = 1000;

/// One cell of a table.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entry {
    text: String,
    style: Style,
}

impl Entry {
    pub(crate) fn new(style: Style, text: impl Display) -> Entry {
        Entry { text: harmless(&text.to_string()).into_owned(), style }
    }

    pub(crate) fn plain(text: impl Display) -> Entry {
        Entry::new(PLAIN, text)
    }

    fn write(&self, width: usize, line: &mut String) {
        let shown = cut(&self.text, width);
        let style = if shown.is_empty() { PLAIN } else { self.style };
        let padding = width.min(MAX_PADDED_WIDTH).saturating_sub(shown.width()) + GAP;
        let _ = write!(line, "{style}{shown}{style:#}{:padding$}", "");
    }
}

#[derive(Debug, Default)]
pub(crate) struct Table {
    header: Vec<Entry>,
    rows: Vec<Vec<Entry>>,
    /// Whether the last column is prose, which runs on instead of being cut.
    ends_in_prose: bool,
    pages_shown: usize,
    left_out: Vec<String>,
}

impl Table {
    pub(crate) fn new(header: impl IntoIterator<Item = impl Display>) -> Table {
        let mut table = Table::default();
        table.set_header(header);
        table
    }

    pub(crate) fn ending_in_prose(self) -> Table {
        Table { ends_in_prose: true, ..self }
    }

    pub(crate) fn set_header(&mut self, header: impl IntoIterator<Item = impl Display>) {
        self.header = header.into_iter().map(|name| Entry::new(STRONG, name)).collect();
    }

    pub(crate) fn push(&mut self, row: impl IntoIterator<Item = Entry>) -> io::Result<()> {
        self.rows.push(row.into_iter().collect());
        if self.rows.len() == PAGE_ROWS { self.show_page() } else { Ok(()) }
    }

    /// Shows what is left of the table, or says `nothing` if it had no rows.
    pub(crate) fn finish(mut self, nothing: &str) -> io::Result<()> {
        if !self.rows.is_empty() {
            self.show_page()?;
        } else if self.pages_shown == 0 {
            say(nothing);
        }
        if !self.left_out.is_empty() {
            let names = self.left_out.join(", ");
            say(paint(FAINT, format_args!("No room for {names}; --format jsonl shows all.")));
        }
        Ok(())
    }

    fn show_page(&mut self) -> io::Result<()> {
        let widths = self.widths();
        for name in self.header.iter().skip(widths.len()) {
            if !self.left_out.contains(&name.text) {
                self.left_out.push(name.text.clone());
            }
        }
        let (mut page, blank) = (String::new(), Entry::default());
        if self.pages_shown > 0 {
            page.push('\n');
        }
        for row in [&self.header].into_iter().chain(&self.rows) {
            for (column, &width) in widths.iter().enumerate() {
                row.get(column).unwrap_or(&blank).write(width, &mut page);
            }
            page.truncate(page.trim_end_matches(' ').len());
            page.push('\n');
        }
        self.rows.clear();
        self.pages_shown += 1;
        Stdout::show(page)
    }

    /// The widths of the columns that fit.
    fn widths(&self) -> Vec<usize> {
        let width = |column: usize| {
            let rows = [&self.header].into_iter().chain(&self.rows);
            rows.filter_map(|row| row.get(column)).map(|entry| entry.text.width()).max()
        };
        let natural: Vec<usize> = (0..self.header.len()).filter_map(width).collect();
        match terminal_size::terminal_size_of(io::stdout()) {
            Some((room, _)) if !self.ends_in_prose => fit(&natural, usize::from(room.0) + GAP),
            _ => natural,
        }
    }
}

/// Keeps as many columns as there is room for, and cuts only the widest. The first says which
/// row this is, so it stays whole if it can.
fn fit(natural: &[usize], room: usize) -> Vec<usize> {
    let capped = |cap: usize| {
        let cap = move |column: usize| if column == 0 { cap.max(room / 2) } else { cap };
        natural.iter().enumerate().map(move |(column, &width)| width.min(cap(column)))
    };
    let mut used = 0;
    let fitting = capped(NARROWEST).take_while(|width| {
        used += width + GAP;
        used <= room
    });
    let columns = fitting.count().max(1);
    let fits =
        |&cap: &usize| capped(cap).take(columns).map(|width| width + GAP).sum::<usize>() <= room;
    capped((NARROWEST..room).take_while(fits).last().unwrap_or(NARROWEST)).take(columns).collect()
}

fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used <= width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
