//! Finding and reading the tables of the reference data, in CSV files or in one workbook.

use std::path::{Path, PathBuf};

use regather_reader::{ReadError, ReadSettings, Reader};

/// Why the reference data cannot be loaded.
#[derive(Debug, thiserror::Error)]
pub(crate) enum CfihosError {
    #[error("cannot read `{}`: {}", .0.display(), .1)]
    Folder(PathBuf, std::io::Error),
    #[error("cannot read `{}`: {}", .0.display(), .1)]
    File(PathBuf, ReadError),
    #[error("`{}` holds no CFIHOS table of tag classes, equipment classes or document types", .0.display())]
    NoClasses(PathBuf),
    #[error("`{}` and `{}` both hold the {} table; keep one version in the folder", .0.display(), .1.display(), .2)]
    TwoVersions(PathBuf, PathBuf, &'static str),
    #[error("`{}` lacks the column `{}`", .0.display(), .1)]
    MissingColumn(PathBuf, &'static str),
    #[error("`{}`, line {}: {}", .0.display(), .1, .2)]
    Row(PathBuf, u64, String),
}

/// One table of the reference data, and the columns that are read from it.
pub(super) struct Table<const WIDTH: usize> {
    pub(super) name: &'static str,
    /// Each column's headers. Most tables call their own key just "CFIHOS unique code".
    pub(super) columns: [&'static [&'static str]; WIDTH],
    /// How many of the first columns must be there.
    pub(super) needed: usize,
}

/// Where the tables are.
pub(super) enum Tables {
    Files(Vec<PathBuf>),
    Workbook(PathBuf),
}

impl Tables {
    /// A workbook, a folder of CSV files, or a folder with only the workbook.
    pub(super) fn find(path: &Path) -> Result<Tables, CfihosError> {
        if path.is_file() {
            return Ok(Tables::Workbook(path.into()));
        }
        let listed =
            path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<PathBuf> =
            listed.map_err(|error| CfihosError::Folder(path.into(), error))?;
        files.retain(|file| {
            !file.file_name().unwrap_or_default().to_string_lossy().starts_with(['.', '~'])
        });
        files.sort();
        let having = |extension: &str| -> Vec<_> {
            let has = |file: &&PathBuf| {
                file.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension))
            };
            files.iter().filter(has).cloned().collect()
        };
        match (having("csv"), having("xlsx").as_slice()) {
            (tables, [workbook]) if tables.is_empty() => Ok(Tables::Workbook(workbook.clone())),
            (tables, _) => Ok(Tables::Files(tables)),
        }
    }

    /// Hands over the trimmed cells of each row that has a first one. A missing table has no rows.
    pub(super) fn read<const WIDTH: usize>(
        &self,
        table: &Table<WIDTH>,
        mut take: impl FnMut([&str; WIDTH]),
    ) -> Result<(), CfihosError> {
        let Some((path, mut reader)) = self.open(table)? else { return Ok(()) };
        let header = reader.columns().cloned().unwrap_or_default();
        let positions =
            table.columns.map(|names| names.iter().find_map(|name| header.position(name)));
        if let Some(missing) = positions[..table.needed].iter().position(Option::is_none) {
            return match self {
                // The reader fell back on the first sheet, as none has these columns.
                Tables::Workbook(_) => Ok(()),
                Tables::Files(_) => {
                    Err(CfihosError::MissingColumn(path.into(), table.columns[missing][0]))
                }
            };
        }
        while let Some(row) =
            reader.next_row().map_err(|error| CfihosError::File(path.into(), error))?
        {
            let cell = |position: Option<usize>| row.cell(position?).values().next();
            let cells = positions.map(|position| cell(position).unwrap_or_default().trim());
            if !cells[0].is_empty() {
                take(cells);
            }
        }
        let mut findings = reader.take_findings().into_iter();
        match findings.find(|finding| finding.severity == regather_record::Severity::Error) {
            Some(lost) => Err(CfihosError::Row(path.into(), lost.line.unwrap_or(1), lost.message)),
            None => Ok(()),
        }
    }

    fn open<const WIDTH: usize>(
        &self,
        table: &Table<WIDTH>,
    ) -> Result<Option<(&Path, Reader<'static>)>, CfihosError> {
        let with = |settings| Reader::builder().settings(settings);
        let (path, reader) = match self {
            Tables::Files(files) => {
                let mut named = files.iter().filter(|file| table_name(file) == table.name);
                let Some(path) = named.next() else { return Ok(None) };
                if let Some(other) = named.next() {
                    return Err(CfihosError::TwoVersions(path.clone(), other.clone(), table.name));
                }
                (path, with(ReadSettings::default().encoding("windows-1252")).open_path(path))
            }
            Tables::Workbook(path) => {
                let needed = table.columns[..table.needed].iter().map(|names| names[0]);
                let by_columns = |_| {
                    Reader::builder().wanted_columns(needed).prefer_first_sheet().open_path(path)
                };
                (
                    path,
                    with(ReadSettings::default().sheet(table.name))
                        .open_path(path)
                        .or_else(by_columns),
                )
            }
        };
        Ok(Some((path, reader.map_err(|error| CfihosError::File(path.clone(), error))?)))
    }
}

/// `CFIHOS CORE tag class v2.0.csv` holds the table `tag class`.
fn table_name(file: &Path) -> String {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = stem.split(|character: char| !character.is_alphabetic());
    let words: Vec<_> =
        words.filter(|word| !matches!(*word, "" | "cfihos" | "core" | "v")).collect();
    words.join(" ")
}
