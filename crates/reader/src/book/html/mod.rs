//! The tables of an HTML page, each of which counts as a sheet.

mod rows;
mod tokens;

use self::rows::Rows;
use self::tokens::{Element, Token, Tokens};
use super::markup::spool;
use super::{choose, row};
use crate::ReadError;
use crate::decoder::{Context, End};
use crate::input::Text;
use crate::table::{Grid, Layout, Sheet, Table};

pub(crate) fn open(text: Text, context: &Context) -> Result<Table<'static>, ReadError> {
    let (file, limits) = (spool(text)?, context.limits);
    let tables = survey(Tokens::at(&file, 0, limits), context)?;
    choose(tables.iter().map(Surveyed::sheet).collect(), context, move |index, context| {
        let Surveyed { offset, is_closed, .. } = tables[index];
        let mut rows = Rows::new(Tokens::at(&file, offset, limits), limits);
        let decoder = row::decoder(move |row| rows.next(row), file.size(), context);
        let mut line = 0;
        let decoder = decoder.then(move |stretch| {
            line = stretch.batch.rows.last().map_or(line, |row| row.line);
            if !is_closed && matches!(stretch.end, Some(End::Clean)) {
                stretch.end = Some(End::Unterminated { line });
            }
        });
        Ok(Grid { decoder, layout: Layout::Ragged, merges: Vec::new() })
    })
}

#[derive(Default)]
struct Surveyed {
    id: Option<String>,
    offset: u64,
    is_hidden: bool,
    is_closed: bool,
    cells: usize,
    /// The most cells of any table inside it.
    inner_cells: usize,
}

impl Surveyed {
    /// A table that holds a larger one only lays the page out.
    fn sheet(&self) -> Sheet {
        Sheet { name: self.id.clone(), visible: !self.is_hidden && self.inner_cells <= self.cells }
    }
}

fn survey(mut tokens: Tokens, context: &Context) -> Result<Vec<Surveyed>, ReadError> {
    let (mut tables, mut open) = (Vec::<Surveyed>::new(), Vec::<usize>::new());
    while let Some(token) = tokens.next()? {
        match (token, open.last().copied()) {
            (Token::Start(tag), _) if tag.element == Element::Table => {
                open.push(tables.len());
                context.limits.check_depth(open.len())?;
                context.allowance.take_item(tag.id.as_ref().map_or(0, String::len))?;
                let (id, offset, is_hidden) = (tag.id, tag.offset, tag.is_hidden);
                tables.push(Surveyed { id, offset, is_hidden, ..Surveyed::default() });
            }
            (Token::Start(tag), Some(table)) if tag.element == Element::Cell => {
                tables[table].cells += 1;
            }
            (Token::End(Element::Table), Some(table)) => {
                open.pop();
                tables[table].is_closed = true;
                let most = tables[table].cells.max(tables[table].inner_cells);
                if let Some(&outer) = open.last() {
                    tables[outer].inner_cells = tables[outer].inner_cells.max(most);
                }
            }
            _ => {}
        }
    }
    Ok(tables)
}
