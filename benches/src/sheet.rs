//! Writes one list, as delimited text or as a workbook.

use std::fmt::{Display, Write as _};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use rust_xlsxwriter::Workbook;

use crate::Shape;

/// Real deliveries are read some time after they were written, which lets later runs skip them.
const AGE: Duration = Duration::from_secs(60);

/// The cells of one row, in buffers that the next row uses again.
#[derive(Default)]
pub(crate) struct Row {
    cells: Vec<String>,
    count: usize,
}

impl Row {
    pub(crate) fn cell(&mut self, value: impl Display) -> &mut String {
        if self.count == self.cells.len() {
            self.cells.push(String::new());
        }
        let cell = &mut self.cells[self.count];
        self.count += 1;
        cell.clear();
        // Writing to a string cannot fail.
        let _ = write!(cell, "{value}");
        cell
    }

    /// A cell as people fill it: now and then blank, a placeholder, or with stray spaces.
    pub(crate) fn untidy(&mut self, chance: &mut Rng, value: impl Display) {
        match chance.u8(..100) {
            0..4 => self.cell(""),
            4 => self.cell("n/a"),
            5 => self.cell("?"),
            6..9 => self.cell(format_args!(" {value} ")),
            9..11 => self.cell(value.to_string().replacen(' ', "  ", 1)),
            _ => self.cell(value),
        };
    }
}

pub(crate) struct Sheet {
    path: PathBuf,
    form: Form,
}

enum Form {
    Text { file: BufWriter<File>, delimiter: char, quotes_all: bool },
    Workbook { book: Box<Workbook>, rows: u32 },
}

impl Sheet {
    /// Starts the file `name` in the project's inbox. Its extension picks the form.
    pub(crate) fn create(
        project: &Path,
        name: &str,
        shape: Shape,
        header: impl IntoIterator<Item = impl Display>,
    ) -> io::Result<Sheet> {
        let inbox = project.join("inbox");
        std::fs::create_dir_all(&inbox)?;
        let path = inbox.join(name);
        let text = |delimiter| -> io::Result<Form> {
            let file = BufWriter::with_capacity(1 << 18, File::create(&path)?);
            Ok(Form::Text { file, delimiter, quotes_all: shape == Shape::Quoted })
        };
        let form = match path.extension().and_then(|extension| extension.to_str()) {
            Some("xlsx") => {
                let mut book = Box::new(Workbook::new());
                // This mode shares strings, as Excel does.
                book.add_worksheet_with_low_memory().map_err(io::Error::other)?;
                Form::Workbook { book, rows: 0 }
            }
            Some("tsv") => text('\t')?,
            Some("txt") => text(';')?,
            _ => text(',')?,
        };
        let (mut sheet, mut row) = (Sheet { path, form }, Row::default());
        for name in header {
            row.cell(name);
        }
        sheet.write(&mut row)?;
        Ok(sheet)
    }

    /// Writes the row and empties it.
    pub(crate) fn write(&mut self, row: &mut Row) -> io::Result<()> {
        let cells = row.cells[..std::mem::take(&mut row.count)].iter().zip(0u16..);
        match &mut self.form {
            Form::Text { file, delimiter, quotes_all } => {
                for (cell, column) in cells {
                    if column > 0 {
                        file.write_all(&[*delimiter as u8])?;
                    }
                    if *quotes_all || cell.contains([*delimiter, '"']) {
                        write!(file, "\"{}\"", cell.replace('"', "\"\""))?;
                    } else {
                        file.write_all(cell.as_bytes())?;
                    }
                }
                file.write_all(b"\r\n")
            }
            Form::Workbook { book, rows } => {
                let sheet = book.worksheet_from_index(0).map_err(io::Error::other)?;
                for (cell, column) in cells {
                    sheet.write_string(*rows, column, cell).map_err(io::Error::other)?;
                }
                *rows += 1;
                Ok(())
            }
        }
    }

    /// Syncs the file, so that writing it out does not disturb the timing that follows.
    pub(crate) fn finish(self) -> io::Result<()> {
        match self.form {
            Form::Text { mut file, .. } => file.flush()?,
            Form::Workbook { mut book, .. } => book.save(&self.path).map_err(io::Error::other)?,
        }
        let file = File::options().write(true).open(&self.path)?;
        file.set_modified(SystemTime::now() - AGE)?;
        file.sync_all()
    }
}
