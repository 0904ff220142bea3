//! xlsx workbooks, whose sheets are read as they are unpacked.
//!
//! [`Markup`] can read all of the XML. Cells and strings in their plainest spelling, which are
//! nearly all, are taken straight from its buffer by [`plain`] instead. The tests compare the two
//! ways with each other and with calamine.

mod cell;
mod plain;
mod sheet;
mod strings;
mod workbook;

use std::sync::Arc;

use self::cell::Shared;
use self::sheet::Rows;
use self::strings::Strings;
use self::workbook::Workbook;
use super::markup::Markup;
use super::package::Package;
use super::{choose, damaged, lacks_cells, row};
use crate::ReadError;
use crate::decoder::Context;
use crate::table::{Grid, Layout, Table, needs_merges};

pub(super) fn open(package: &Package, context: &Context) -> Result<Table<'static>, ReadError> {
    let Workbook { sheets, parts, strings, formats, epoch } = Workbook::read(package, context)?;
    let strings = Strings::read(package, &strings, context)?;
    let shared = Arc::new(Shared { strings, formats, epoch });
    let package = package.clone();
    choose(sheets, context, move |index, context| {
        let name = parts[index].as_deref().ok_or_else(lacks_cells)?;
        let open = || {
            Markup::of_part(&package, name, context)?.ok_or_else(|| {
                damaged(format_args!("a sheet is missing: no part is named `{name}`"))
            })
        };
        let merges =
            if needs_merges(&context.settings) { sheet::merges(open()?)? } else { Vec::new() };
        let mut rows = Rows::new(open()?, Arc::clone(&shared))?;
        let decoder = row::decoder(move |row| rows.next(row), package.size, context);
        Ok(Grid { decoder, layout: Layout::Sheet, merges })
    })
}
