//! A connector's validating tables: those of its database, and files.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use regather_connector_rules::{MemoryTables, Tables};
use regather_database::Connection;
use regather_record::table::Table;
use regather_record::{Batch, BoxError, Cell, Place, Severity};
use regather_source::{Feed, InputFile, Opening, Source, SourceError, Surroundings};
use regather_writer::{Column, Format, WriteSettings};

use crate::Job;
use crate::error::Result;
use crate::outputs::Draft;
use crate::plan::FileTarget;

/// Files that serve as tables, each read when it is first named.
pub(crate) struct FileTables<'a> {
    around: &'a Surroundings,
    job: &'a Job,
    pub(crate) memory: MemoryTables,
    /// The files that hold more than their tables do, such as a title or a row of totals.
    untidy: Vec<String>,
}

/// A database's tables come before files of the same name.
pub(crate) struct Validating<'a, 'b> {
    pub(crate) database: Option<&'a mut Connection>,
    pub(crate) files: &'a mut FileTables<'b>,
}

impl Tables for Validating<'_, '_> {
    fn shape(&mut self, name: &str) -> Result<Option<Table>, BoxError> {
        match self.database.as_mut().map(|it| it.relation(name)).transpose()?.flatten() {
            Some(relation) => Ok(Some(relation.table().clone())),
            None => {
                self.files.open(name).map_err(|error| format!("cannot read {name}: {error}").into())
            }
        }
    }

    fn read(
        &mut self,
        table: &str,
        columns: &[usize],
        each: &mut (dyn FnMut(&Batch) + Send),
    ) -> Result<(), BoxError> {
        let Some(database) = self.database.as_mut().filter(|_| !self.files.has(table)) else {
            return self.files.memory.read(table, columns, each);
        };
        let relation = database.relation(table)?.ok_or_else(|| format!("`{table}` is gone"))?;
        Ok(database.scan(&relation, columns, |batch| {
            each(batch);
            ControlFlow::Continue(())
        })?)
    }

    fn names(&mut self) -> Vec<String> {
        self.database.as_mut().and_then(|it| it.table_names().ok()).unwrap_or_default()
    }
}

impl<'a> FileTables<'a> {
    pub(crate) fn new(around: &'a Surroundings, job: &'a Job) -> FileTables<'a> {
        FileTables { around, job, memory: MemoryTables::default(), untidy: Vec::new() }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.memory.get(name).is_some()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.around.base.join(name)
    }

    fn open(&mut self, name: &str) -> Result<Option<Table>, BoxError> {
        if self.has(name) || !self.path(name).is_file() {
            return self.memory.shape(name);
        }
        let feed = Feed::new(&Source::default(), &Place::default(), self.around)?;
        let rows = feed.open(&InputFile::from_path(self.path(name)), Opening::at(&self.job.now))?;
        let (mut columns, mut batches) = (rows.columns().cloned().unwrap_or_default(), Vec::new());
        let finished = rows.process(
            &self.job.workers,
            || (),
            |(), batch, _| batch.clone(),
            |(), batch: Batch| {
                if batch.columns.len() > columns.len() {
                    columns = batch.columns.clone();
                }
                batches.push(batch);
                Ok::<_, SourceError>(ControlFlow::Continue(()))
            },
        )?;
        if finished.reading.has_unread_content {
            self.untidy.push(name.to_owned());
        }
        let names = || columns.names().iter().map(String::as_str);
        let shape = Table::new(name, names()).with_key(names().take(1));
        self.memory.add(shape.clone(), [[""; 0]; 0]);
        for batch in batches {
            if let Some(error) = batch.findings.iter().find(|it| it.severity == Severity::Error) {
                return Err(error.to_string().into());
            }
            self.untidy.extend(batch.findings.first().map(|_| name.to_owned()));
            self.memory.add_batch(shape.clone(), &batch);
        }
        Ok(Some(shape))
    }

    /// How to write a file's table back as it was written, if it is plain delimited text.
    pub(crate) fn target(&self, name: &str) -> Option<FileTarget> {
        let path = self.path(name);
        let shape =
            self.memory.get(name).filter(|_| !self.untidy.iter().any(|it| it == name))?.shape();
        let write = Box::new(dialect(&path, &Vec::from_iter(shape.names()))?);
        Some(FileTarget {
            path,
            configured_path: name.into(),
            format: Format::Csv,
            write,
            place: Place::default(),
        })
    }

    /// Replaces a file by its table as side effects have left it.
    pub(crate) fn write_back(&self, name: &str) -> Result<()> {
        let (Some(target), Some(table)) = (self.target(name), self.memory.get(name)) else {
            return Ok(());
        };
        let columns = table.shape().names().map(Column::text).collect();
        let draft = Draft::start((0, &target), columns, true)?;
        let mut part = draft.writer.create_part();
        let cell = |value| Option::map_or(value, Cell::Absent, Cell::Text);
        let written = table.rows().try_for_each(|row| part.push(row.map(cell)));
        written.and_then(|()| part.flush()).map_err(|error| target.fault(error))?;
        drop(part);
        draft.commit(&self.job.workers)
    }
}

/// The settings that give the file's own first line for this header.
fn dialect(path: &Path, header: &[&str]) -> Option<WriteSettings> {
    let text = std::fs::read_to_string(path).ok()?;
    let line = text.trim_prefix('\u{feff}').lines().next()?.replace('"', "");
    let is_own = |mark: &&str| line.split(mark).map(str::trim).eq(header.iter().copied());
    // Its cells are keys that must read back as they are.
    let settings = WriteSettings::default().escape_formulas(false);
    let settings = settings.text_delimiter([",", ";", "\t", "|"].into_iter().find(is_own)?);
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Some(settings.text_end_of_line(end).byte_order_mark(text.starts_with('\u{feff}')))
}
