//! The binary workbooks, xls and xlsb, which calamine reads.

mod biff;
mod bytes;
mod cells;
mod claims;
mod xls_styles;
mod xlsb_styles;

use std::io::{BufReader, Read};
use std::sync::mpsc::{Sender, channel};

use calamine::{
    Data, DataRef, Dimensions, Reader, SheetType, SheetVisible, Xls, XlsError, XlsOptions, Xlsb,
};
use cfb::CompoundFile;
use regather_record::Code;
use self_cell::{MutBorrow, self_cell};

use self::cells::{Content, Rows, group_rows};
use self::xls_styles::XlsStyles;
use self::xlsb_styles::XlsbStyles;
use super::package::Package;
use super::row::{self, Row};
use super::{choose, damaged, has_password, lacks_cells};
use crate::ReadError;
use crate::decoder::Context;
use crate::input::Seekable;
use crate::limits::{Allowance, Limits};
use crate::shield::shielded;
use crate::table::{Grid, Layout, Merge, Sheet, Table, needs_merges};

/// What calamine takes for each cell of the box around an xls sheet's data, filled or not.
const XLS_CELL_BYTES: u64 = 72;

type Source = BufReader<Seekable>;

fn source(file: Seekable) -> Source {
    BufReader::with_capacity(32 << 10, file)
}

pub(super) fn open_xlsb(
    file: Seekable,
    package: &Package,
    context: &Context,
) -> Result<Table<'static>, ReadError> {
    claims::check_xlsb(package, context)?;
    let workbook = shielded(|| Xlsb::new(source(file)).map_err(damaged))?;
    let styles = XlsbStyles::read(package, context)?;
    Workbook::Xlsb(workbook, styles, package.clone()).open(package.size, context)
}

pub(super) fn open_xls(file: Seekable, context: &Context) -> Result<Table<'static>, ReadError> {
    let (size, allowance) = (file.size(), &context.allowance);
    allowance.take(size)?;
    let styles = shielded(|| scan_xls(file.clone(), allowance))?;
    let mut options = XlsOptions::default();
    options.max_cells = usize::try_from(allowance.left() / XLS_CELL_BYTES).unwrap_or(usize::MAX);
    let workbook = shielded(|| {
        Xls::new_with_options(source(file), options).map_err(|error| match error {
            XlsError::CellLimitExceeded { .. } => allowance.exceeded(),
            other => damaged(other),
        })
    })?;
    Workbook::Xls(workbook, styles).open(size, context)
}

/// Rejects a BIFF stream that is not in a compound file, given its first record's type.
pub(super) fn reject_bare_stream(record_type: [u8; 2]) -> Result<(), ReadError> {
    let format = match record_type {
        [9, 0] => "the format of Excel 2",
        [9, 2] => "the format of Excel 3",
        [9, 4] => "the format of Excel 4",
        [9, 8] => "a bare BIFF format without a compound file, like that of Excel 2 to 4",
        _ => return Ok(()),
    };
    let message = format!("the file is in {format}, which is not supported; save it as xlsx");
    Err(ReadError::new(Code::UnreadableFile, message))
}

/// Checks what calamine would allocate for an xls, and reads what it does not report.
fn scan_xls(file: Seekable, allowance: &Allowance) -> Result<XlsStyles, ReadError> {
    let size = file.size();
    // calamine says what is wrong with a container that cannot be opened.
    let Ok(mut container) = CompoundFile::open(source(file)) else {
        return Ok(XlsStyles::default());
    };
    // An xlsx with a password is wrapped in the container of an xls.
    if container.exists("EncryptedPackage") {
        return Err(has_password());
    }
    let Ok(stream) = container.open_stream("Workbook").or_else(|_| container.open_stream("Book"))
    else {
        return Ok(XlsStyles::default());
    };
    let mut bytes = Vec::new();
    stream.take(size).read_to_end(&mut bytes).map_err(damaged)?;
    if let Some(&record_type) = bytes.first_chunk()
        && u16::from_le_bytes(record_type) != biff::BEGIN
    {
        reject_bare_stream(record_type)?;
    }
    // calamine would decode the ciphertext of XOR obfuscation as cells.
    if biff::records(&bytes).any(|(kind, _)| kind == biff::FILE_PASS) {
        let message = "the xls is encrypted: it has a password to open, or Excel encrypted it \
                       because the workbook or a sheet is protected; \
                       save a copy without password and protection, or as xlsx";
        return Err(ReadError::new(Code::UnreadableFile, message));
    }
    claims::check_xls(&bytes, allowance)?;
    XlsStyles::read(&bytes, allowance)
}

enum Workbook {
    Xlsb(Xlsb<Source>, XlsbStyles, Package),
    Xls(Xls<Source>, XlsStyles),
}

impl Workbook {
    /// Opens the sheet that suits the job. The file was `size` bytes.
    fn open(self, size: u64, context: &Context) -> Result<Table<'static>, ReadError> {
        let listed = self.sheets().to_vec();
        let sheets = listed.iter().map(|sheet| Sheet {
            name: Some(sheet.name.clone()),
            visible: sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet,
        });
        // A grid owns the workbook while it lives, and sends it back for the next sheet's turn.
        let (home, returned) = channel();
        let _ = home.send(self);
        choose(sheets.collect(), context, move |index, context| {
            let calamine::Sheet { name, typ: SheetType::WorkSheet, .. } = &listed[index] else {
                return Err(lacks_cells());
            };
            let mut workbook = returned.try_recv().map_err(damaged)?;
            let wanted = needs_merges(&context.settings);
            let merges = if wanted { shielded(|| workbook.merges(name))? } else { Vec::new() };
            let workbook = MutBorrow::new(workbook);
            let sheet = shielded(|| {
                OpenSheet::try_new(workbook, |book| {
                    book.borrow_mut().rows(name, index, context.limits)
                })
            })?;
            let mut loan = Loan { sheet: Some(sheet), home: home.clone() };
            let decoder = row::decoder(move |row| shielded(|| loan.next_row(row)), size, context);
            Ok(Grid { decoder, layout: Layout::Sheet, merges })
        })
    }

    fn sheets(&self) -> &[calamine::Sheet] {
        match self {
            Workbook::Xlsb(workbook, ..) => workbook.sheets_metadata(),
            Workbook::Xls(workbook, _) => workbook.sheets_metadata(),
        }
    }

    fn merges(&mut self, sheet: &str) -> Result<Vec<Merge>, ReadError> {
        let ranges = match self {
            Workbook::Xlsb(workbook, ..) => {
                workbook.merge_cells_by_sheet_name(sheet).map_err(damaged)
            }
            Workbook::Xls(workbook, _) => {
                workbook.merge_cells_by_sheet_name(sheet).map_err(damaged)
            }
        };
        let merge = |Dimensions { start, end }| Merge {
            rows: u64::from(start.0) + 1..=u64::from(end.0) + 1,
            columns: start.1 as usize..=end.1 as usize,
        };
        Ok(ranges?.into_iter().map(merge).collect())
    }

    fn rows(&mut self, name: &str, index: usize, limits: Limits) -> Result<Rows<'_>, ReadError> {
        Ok(match self {
            Workbook::Xlsb(workbook, styles, package) => {
                let is_1904 = workbook.has_1904_epoch();
                let mut formats = styles.open_sheet(package, index, limits)?;
                let mut cells = workbook.worksheet_cells_reader(name).map_err(damaged)?;
                group_rows(is_1904, move || {
                    let Some(cell) = cells.next_cell().map_err(damaged)? else { return Ok(None) };
                    let get_format = || formats.read_next().cloned();
                    let content = Content::new(cell.get_value().clone(), get_format)?;
                    Ok(Some((cell.get_position(), content)))
                })
            }
            Workbook::Xls(workbook, styles) => {
                let styles = &*styles;
                let range = workbook.worksheet_range(name).map_err(damaged)?;
                let (top, left) = range.start().unwrap_or_default();
                let cells = range.into_rows().zip(top..).flat_map(move |(cells, row)| {
                    (left..).map(move |column| (row, column)).zip(cells)
                });
                let is_blank = |data: &Data| *data == Data::Empty || *data == *"";
                let mut cells = cells.filter(move |(_, data)| !is_blank(data)).peekable();
                let mut uncomputed = styles.iter_uncomputed(index).peekable();
                group_rows(workbook.has_1904_epoch(), move || {
                    let is_next =
                        |position: &_| cells.peek().is_none_or(|(next, _)| position < next);
                    if let Some(position) = uncomputed.next_if(is_next) {
                        return Ok(Some((position, Content::Uncomputed)));
                    }
                    let Some((position, data)) = cells.next() else { return Ok(None) };
                    let get_format = || Ok(styles.get_format(index, position).clone());
                    Ok(Some((position, Content::new(borrowed(data), get_format)?)))
                })
            }
        })
    }
}

fn borrowed(data: Data) -> DataRef<'static> {
    match data {
        Data::Int(number) => DataRef::Int(number),
        Data::Float(number) => DataRef::Float(number),
        Data::String(text) => DataRef::String(text),
        Data::Bool(flag) => DataRef::Bool(flag),
        Data::DateTime(moment) => DataRef::DateTime(moment),
        Data::DateTimeIso(text) => DataRef::DateTimeIso(text),
        Data::DurationIso(text) => DataRef::DurationIso(text),
        Data::Error(error) => DataRef::Error(error),
        Data::Empty => DataRef::Empty,
    }
}

self_cell!(
    /// A workbook together with the reader of one of its sheets, which borrows it.
    struct OpenSheet {
        owner: MutBorrow<Workbook>,
        #[not_covariant]
        dependent: Rows,
    }
);

/// An open sheet whose workbook goes home when it is dropped.
struct Loan {
    sheet: Option<OpenSheet>,
    home: Sender<Workbook>,
}

impl Loan {
    fn next_row(&mut self, row: &mut Row) -> Result<bool, ReadError> {
        self.sheet.as_mut().map_or(Ok(false), |sheet| sheet.with_dependent_mut(|_, rows| rows(row)))
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if let Some(sheet) = self.sheet.take() {
            // Once a sheet has been chosen, nobody is at home.
            let _ = self.home.send(sheet.into_owner().into_inner());
        }
    }
}
