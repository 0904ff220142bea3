//! Reading one file outside any register, to look at its rows or write them in another format.

use std::fmt;
use std::fs::File;
use std::io::Write;
use std::ops::ControlFlow;

use jiff::ZonedDateTime;
use regather_expr::Environment;
use regather_record::settings::Setting;
use regather_record::{
    Batch, BoxError, CellKind, Code, Finding, Mistakes, Place, RowCounts, Workers,
};
use regather_source::{Feed, InputFile, Opening, ReadSettings, Rows, Source, SourceError};
use regather_writer::{BatchWriter, Column, Format, Problem, WriteError, WriteSettings};

use crate::clock::Clock;
use crate::diagnostics::Document;
use crate::project::Needs;
use crate::{Diagnostics, Error, FindingTally, PipelineBuilder, Result};

/// Reads files as a register or connector would, and keeps nothing.
///
/// ```
/// use regather::source::InputFile;
/// use regather::{Format, Pipeline, WriteSettings};
///
/// let settings = "row_filter = '<< @kW > $least >>'\ncolumn_filter = ['Tag']";
/// let conversion = Pipeline::builder().variable("least", "5").conversion_from_toml(settings)?;
///
/// let file = InputFile::from_bytes("pumps.csv", "Tag;kW\nP-1;4\nP-2;11\n");
/// let mut json = Vec::new();
/// let summary = conversion.read(&file).write(Format::Jsonl, &WriteSettings::default(), &mut json)?;
/// assert_eq!(json, b"{\"Tag\":\"P-2\"}\n");
/// assert_eq!(summary.rows.filtered, 1);
/// # Ok::<(), regather::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Conversion {
    source: Source,
    feed: Feed,
    environment: Environment,
    workers: Workers,
    clock: Clock,
}

/// Conversions.
impl PipelineBuilder {
    /// Checks a source, to read files outside any register. It takes the variables, functions, S3
    /// settings, threads and clock of the builder and its project file.
    pub fn conversion(self, source: Source) -> Result<Conversion> {
        self.convert(source, Mistakes::default(), None)
    }

    /// Likewise for the settings of a source as TOML, in which mistakes are then shown.
    pub fn conversion_from_toml(self, settings: &str) -> Result<Conversion> {
        let document = Document { name: "settings".to_owned(), text: settings.to_owned() };
        let (table, mut mistakes) = (document.parse()?, Mistakes::default());
        let source = Source::read(&table.into(), &Place::default(), &mut mistakes);
        self.convert(source.unwrap_or_default(), mistakes, Some(&document))
    }

    fn convert(
        mut self,
        source: Source,
        mut mistakes: Mistakes,
        document: Option<&Document>,
    ) -> Result<Conversion> {
        self.read_sound_project(Needs::Everything)?;
        let around = self.surroundings();
        match mistakes.absorb(Feed::new(&source, &Place::default(), &around)) {
            Some(feed) if mistakes.is_empty() => Ok(Conversion {
                source,
                feed,
                environment: around.environment,
                workers: self.host().workers,
                clock: self.clock,
            }),
            _ => Err(Diagnostics::new(mistakes, document).into()),
        }
    }
}

impl Conversion {
    /// Its settings.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The files that its source names, in the order in which a register would capture them.
    pub fn files(&self) -> Result<Vec<InputFile>> {
        Ok(self.feed.list()?)
    }

    /// The reading of one file, which need not be among those.
    pub fn read<'a>(&'a self, file: &'a InputFile) -> Reading<'a> {
        Reading { conversion: self, file, now: self.clock.now(), progress: None }
    }
}

/// One file, about to be read by a [`Conversion`].
#[must_use]
pub struct Reading<'a> {
    conversion: &'a Conversion,
    file: &'a InputFile,
    now: ZonedDateTime,
    progress: Option<&'a (dyn Fn(u64) + Sync)>,
}

impl fmt::Debug for Reading<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Reading").field("file", &self.file).finish_non_exhaustive()
    }
}

/// What became of a file's rows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadSummary {
    /// The rows that were read.
    pub rows: RowCounts,
    /// What was noticed.
    pub findings: Vec<FindingTally>,
    /// Whether the file was rejected whole, so that any rows already handed on are not to be used.
    pub rejected: bool,
    /// Its format, delimiter, sheet and header row, as they were set or found.
    pub layout: ReadSettings,
}

impl<'a> Reading<'a> {
    /// Is told, after each batch, how many of the file's bytes have been read.
    pub fn on_progress(self, report: &'a (dyn Fn(u64) + Sync)) -> Reading<'a> {
        Reading { progress: Some(report), ..self }
    }

    /// The `query` that stands for the row and column filters, with the file's own columns.
    pub fn query(self) -> Result<String> {
        let (Conversion { source, environment, .. }, rows) = (self.conversion, self.open()?);
        Ok(source.select.to_query(rows.input_columns().map(|columns| &**columns), environment)?)
    }

    /// Hands on the batches in order, until `each` has had enough.
    pub fn batches(
        self,
        mut each: impl FnMut(&Batch) -> Result<ControlFlow<()>, BoxError> + Send,
    ) -> Result<ReadSummary> {
        self.summarise(|rows, summary| {
            let keep = |kept: &mut Batch, batch: &Batch| {
                kept.clone_from(batch);
                Ok(())
            };
            let hand_on = |kept: &mut Batch| each(kept).map_err(Error::Sink);
            self.process(rows, summary, Batch::default, keep, hand_on)
        })
    }

    /// Writes the rows in a format. They are read and encoded in parallel.
    pub fn write(
        self,
        format: Format,
        settings: &WriteSettings,
        out: impl Write + Send,
    ) -> Result<ReadSummary> {
        self.write_with(BatchWriter::new(format, settings, out)?)
    }

    /// Likewise into an empty file that is open for reading too, which spares a copy.
    pub fn write_file(
        self,
        format: Format,
        settings: &WriteSettings,
        out: File,
    ) -> Result<ReadSummary> {
        self.write_with(BatchWriter::in_file(format, settings, out)?)
    }

    fn write_with(self, writer: BatchWriter<impl Write + Send>) -> Result<ReadSummary> {
        self.summarise(|rows, summary| {
            let writer = writer.with_columns(known_columns(&rows));
            self.process(
                rows,
                summary,
                || writer.part(),
                |part, batch| part.push(batch),
                |part| Ok(ControlFlow::Continue(part.flush()?)),
            )?;
            writer.finish(&self.conversion.workers)?;
            Ok(())
        })
    }

    fn open(&self) -> Result<Rows<'_>> {
        let opening = Opening { progress: self.progress, ..Opening::at(&self.now) };
        Ok(self.conversion.feed.preview(self.file, opening)?)
    }

    /// Opens the file for `read`, and turns a fault that rejects it into a finding.
    fn summarise(
        &self,
        read: impl FnOnce(Rows<'_>, &mut ReadSummary) -> Result<()>,
    ) -> Result<ReadSummary> {
        let mut summary = ReadSummary::default();
        match self.open().and_then(|rows| {
            summary.layout = rows.found().clone();
            read(rows, &mut summary)
        }) {
            Err(Error::Source(fault @ SourceError::File(_))) => summary.reject(fault.to_finding()),
            Err(Error::Write(
                misfit @ WriteError::Value { problem: Problem::TypeMismatch(_), .. },
            )) => {
                let message = format!("{misfit}; raise `guess_rows`, or leave `text_mode` on");
                summary.reject(Finding::error(Code::TypeMismatch, message));
            }
            other => other?,
        }
        for finding in summary.findings.iter_mut().flat_map(|tally| &mut tally.first) {
            finding.file = Some(self.file.name().to_owned());
        }
        Ok(summary)
    }

    fn process<Part>(
        &self,
        rows: Rows<'_>,
        summary: &mut ReadSummary,
        start: impl Fn() -> Part + Sync,
        push: impl Fn(&mut Part, &Batch) -> Result<(), WriteError> + Sync,
        mut flush: impl FnMut(&mut Part) -> Result<ControlFlow<()>> + Send,
    ) -> Result<()> {
        let is_text_only = self.conversion.source.select.text_mode == Some(true);
        let finished = rows.process(
            &self.conversion.workers,
            start,
            |part, batch, _| {
                if is_text_only {
                    batch.spans.iter_mut().for_each(|span| *span = span.with_kind(CellKind::Text));
                }
                (push(part, batch), batch.counts(), std::mem::take(&mut batch.findings))
            },
            |part, (pushed, counts, findings)| {
                summary.rows += counts;
                findings.into_iter().for_each(|finding| summary.note(finding));
                pushed?;
                flush(part)
            },
        )?;
        finished.findings.into_iter().for_each(|finding| summary.note(finding));
        Ok(())
    }
}

fn known_columns(rows: &Rows<'_>) -> Vec<Column> {
    match rows.types() {
        [] => rows.columns().iter().flat_map(|columns| columns.names()).map(Column::text).collect(),
        guessed => {
            guessed.iter().map(|(name, value_type)| Column::new(name, *value_type)).collect()
        }
    }
}

impl ReadSummary {
    fn reject(&mut self, cause: Finding) {
        self.note(cause);
        (self.rows, self.rejected) = (self.rows.all_rejected(), true);
    }

    fn note(&mut self, finding: Finding) {
        FindingTally::add(&mut self.findings, finding);
    }
}
