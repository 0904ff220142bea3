//! Files, which take their names only when they are whole.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use regather_record::{Mistake, Mistakes, Workers};
use regather_store::{AtomicFile, LocalDisk};
use regather_writer::{Column, Format, TypingWriter, WriteError};

use super::FileStats;
use crate::error::Result;
use crate::plan::{FileTarget, Plan};
use crate::{Findings, TransferError};

/// The bytes of a file, which a dry run throws away.
pub(crate) struct Bytes(Option<AtomicFile>);

impl Write for Bytes {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.as_mut().map_or(Ok(bytes.len()), |file| file.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.as_mut().map_or(Ok(()), Write::flush)
    }
}

/// A file that is being written.
pub(crate) struct Draft<'a> {
    /// Its position among the outputs.
    pub(crate) outlet: usize,
    pub(crate) target: &'a FileTarget,
    pub(crate) writer: TypingWriter<Bytes>,
    column_names: Vec<String>,
    stats: Mutex<FileStats>,
}

impl FileTarget {
    pub(crate) fn fault(&self, error: WriteError) -> TransferError {
        match error {
            WriteError::Cancelled(cancelled) => cancelled.into(),
            WriteError::Settings(Mistakes(mistakes)) => {
                let within = |mut mistake: Mistake| {
                    let keys = mistake.place.keys().iter();
                    mistake.place = keys.fold(self.place.clone(), |place, key| place.join(key));
                    mistake
                };
                Mistakes(mistakes.into_iter().map(within).collect()).into()
            }
            error => TransferError::Output { path: self.path.clone(), error },
        }
    }

    /// Whether there is text that it cannot hold.
    pub(crate) fn may_refuse(&self) -> bool {
        matches!(self.format, Format::Fixed | Format::Xlsx)
            || self.write.encoding.is_some()
            || self.write.text_quote.as_deref() == Some("")
    }
}

impl<'a> Draft<'a> {
    pub(crate) fn start(
        (outlet, target): (usize, &'a FileTarget),
        columns: Vec<Column>,
        is_kept: bool,
    ) -> Result<Draft<'a>> {
        let column_names = columns.iter().map(|column| column.name.clone()).collect();
        let start = || {
            let file = is_kept.then(|| AtomicFile::create(Arc::new(LocalDisk), &target.path));
            TypingWriter::new(target.format, columns, &target.write, Bytes(file.transpose()?))
        };
        let writer = start().map_err(|error| target.fault(error))?;
        Ok(Draft { outlet, target, writer, column_names, stats: Mutex::default() })
    }

    pub(crate) fn lock_stats(&self) -> MutexGuard<'_, FileStats> {
        self.stats.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a warning to `findings` for each column in which cells were escaped as formulas.
    pub(crate) fn report_escapes(&self, connector: &str, findings: &mut Findings) -> Result<()> {
        let header_columns = self.writer.escaped_header_columns();
        let path = &self.target.configured_path;
        for mut warning in
            self.lock_stats().create_warnings(path, &self.column_names, header_columns)
        {
            warning.connector = Some(connector.to_owned());
            findings.push(&warning)?;
        }
        Ok(())
    }

    pub(crate) fn commit(self, workers: &Workers) -> Result<()> {
        let committed = self
            .writer
            .finish(workers)
            .and_then(|Bytes(file)| Ok(file.map(AtomicFile::commit).transpose()?));
        committed.map(drop).map_err(|error| self.target.fault(error))
    }
}

/// Replaces the file outputs of `plan`, unless an incremental transfer has no row for any of them.
/// The drafts of a dry run replace nothing, and only report their warnings.
pub(crate) fn commit_files(
    drafts: Vec<Draft<'_>>,
    plan: &Plan,
    workers: &Workers,
    findings: &mut Findings,
) -> Result<()> {
    let is_incremental = plan.inlets.iter().all(|inlet| inlet.is_incremental);
    if is_incremental && drafts.iter().all(|draft| draft.lock_stats().row_count == 0) {
        return Ok(());
    }
    for draft in drafts {
        draft.report_escapes(&plan.name, findings)?;
        draft.commit(workers)?;
    }
    Ok(())
}
