//! Files that hold sheets or tables: workbooks, SpreadsheetML and HTML.

mod binary;
mod format;
mod html;
mod links;
mod markup;
mod ods;
mod package;
mod row;
mod spreadsheetml;
mod value;
mod xlsx;

use std::io::{Read, Seek};

use regather_record::Code;

pub(crate) use self::html::open as open_html;
use self::package::{Kind, Package};
pub(crate) use self::spreadsheetml::open as open_spreadsheetml;
use crate::decoder::Context;
use crate::input::Input;
use crate::table::{Book, Grid, Sheet, Table, open_book};
use crate::{ContentType, ReadError};

/// Opens an xlsx, xlsb, xls or ods workbook, whichever it turns out to be.
pub(crate) fn open_workbook(input: Input, context: &Context) -> Result<Table<'static>, ReadError> {
    let mut file = input.into_seekable()?;
    let mut signature = [0; 2];
    file.read_exact(&mut signature)?;
    file.rewind()?;
    binary::reject_bare_stream(signature)?;
    if signature != *b"PK" {
        return Ok(binary::open_xls(file, context)?.of_type(ContentType::Xls));
    }
    let package = Package::open(file.clone(), context.limits)?;
    Ok(match package.kind() {
        Kind::Xlsx => xlsx::open(&package, context)?.of_type(ContentType::Xlsx),
        Kind::Xlsb => binary::open_xlsb(file, &package, context)?.of_type(ContentType::Xlsb),
        Kind::Ods => ods::open(&package, context)?.of_type(ContentType::Ods),
    })
}

/// Chooses among sheets that are all known, where `open` starts to read the one at an index.
fn choose(
    sheets: Vec<Sheet>,
    context: &Context,
    open: impl FnMut(usize, &Context) -> Result<Grid<'static>, ReadError> + Send + 'static,
) -> Result<Table<'static>, ReadError> {
    open_book(Book { sheets, open: Box::new(open) }, context)
}

fn damaged(cause: impl std::fmt::Display) -> ReadError {
    ReadError::new(Code::UnreadableFile, format!("the file cannot be read as a workbook: {cause}"))
}

fn lacks_cells() -> ReadError {
    ReadError::new(Code::UnreadableFile, "`sheet` names a sheet without cells")
}

fn has_password() -> ReadError {
    let message = "the workbook is protected by a password; save a copy without one";
    ReadError::new(Code::UnreadableFile, message)
}
