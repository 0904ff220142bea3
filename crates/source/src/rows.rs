//! An open input, whose chosen rows are processed in parallel.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use jiff::ZonedDateTime;
use regather_reader::{ReadSettings, Reader, ReadingFacts, RecordIds, SheetInfo};
use regather_record::{Batch, Cancelled, Columns, Finding, Ticket, Turnstile, ValueType, Workers};

use crate::content::Content;
use crate::input::Origin;
use crate::select::{Chooser, Lookahead, Scan, Tally, Workspace};
use crate::supply::{Halt, Supply};
use crate::{Feed, Fingerprint, InputFile, Mark, SourceError};

/// What the job knows when it opens a file.
#[derive(Clone, Copy)]
pub struct Opening<'a> {
    /// The columns that it needs, which pick out the sheet and the header row.
    pub wanted_columns: &'a [String],
    /// How it identifies records.
    pub record_ids: Option<&'a RecordIds>,
    /// How far an incremental scan has come.
    pub mark: Option<&'a Mark>,
    /// Whether batches keep their [`Batch::excluded_rows`].
    pub keeps_excluded_rows: bool,
    /// The columns whose values it uses, if not all. A row at the watermark that has changed only
    /// in others is not taken again.
    pub used_columns: Option<&'a [String]>,
    /// The job's clock.
    pub now: &'a ZonedDateTime,
    /// Is told, after each batch, how many of the file's bytes have been read so far.
    pub progress: Option<&'a (dyn Fn(u64) + Sync)>,
}

impl<'a> Opening<'a> {
    /// An opening with nothing but the clock.
    pub fn at(now: &'a ZonedDateTime) -> Opening<'a> {
        Opening {
            wanted_columns: &[],
            record_ids: None,
            mark: None,
            keeps_excluded_rows: false,
            used_columns: None,
            now,
            progress: None,
        }
    }
}

/// The chosen rows and columns of one input.
pub struct Rows<'a> {
    file: InputFile,
    content: Content,
    supply: Supply,
    found: ReadSettings,
    input_columns: Option<Arc<Columns>>,
    chooser: Chooser,
    tally: Tally,
    ahead: Lookahead,
    progress: Option<&'a (dyn Fn(u64) + Sync)>,
}

/// What is known of an input once it has been read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finished {
    /// The fingerprint of all its bytes, even if fewer were needed. If an incremental scan left the
    /// last line for later it matches nothing, so that the file is kept and read again.
    pub fingerprint: Fingerprint,
    /// What could only be noticed at the end: names in the settings that no record had.
    pub findings: Vec<Finding>,
    /// Its columns before any were chosen. Empty if it has neither a header nor a record.
    pub input_columns: Arc<Columns>,
    /// Signs that the rows may not be all that the input was meant to hold.
    pub reading: ReadingFacts,
    /// How many of its rows are behind the watermark and have never been loaded, whether this
    /// reading or an earlier one reported them.
    pub behind_watermark_count: u64,
    scan: Option<Scan>,
}

impl Finished {
    /// The mark to commit with the rows, if the scan is incremental. `rejected` are the record
    /// ordinals of the rows that the caller refused, which the mark then does not pass.
    pub fn mark(&self, rejected: impl IntoIterator<Item = u64>) -> Option<Mark> {
        self.scan.as_ref().map(|scan| scan.mark(rejected))
    }
}

impl<'a> Rows<'a> {
    pub(crate) fn open(
        feed: &Feed,
        file: &InputFile,
        opening: Opening<'a>,
        prepare: fn(Content) -> Content,
    ) -> Result<Rows<'a>, SourceError> {
        let content = prepare(Content::open(file)?);
        let defers_last_line = feed.selection.defers_last_line_of(file);
        let ((mut supply, input_columns), found) = if let Origin::Produced(_, produce) =
            &file.origin
        {
            (Supply::produced(produce()?)?, ReadSettings::default())
        } else {
            let wanted = opening.wanted_columns.iter().map(|name| feed.selection.source_of(name));
            let builder = Reader::builder().settings((*feed.read).clone()).name(file.name());
            let builder = builder.growing(defers_last_line);
            let ids =
                opening.record_ids.map_or_default(|ids| feed.selection.translate_record_ids(ids));
            let reader = content.reader(builder.wanted_columns(wanted).record_ids(ids))?;
            let (columns, found) = (reader.columns().cloned(), reader.found().clone());
            ((Supply::Read(Box::new(reader)), columns), found)
        };
        let sheet = get_only_sheet(supply.get_sheets()).map(str::to_owned);
        let (chooser, mut tally) =
            Chooser::new(feed, file, input_columns.as_ref(), sheet, &opening, defers_last_line)?;
        let ahead = Lookahead::read(&mut supply, &chooser, &mut tally)
            .map_err(|error| content.explain(error))?;
        let (file, progress) = (file.clone(), opening.progress);
        Ok(Rows { file, content, supply, found, input_columns, chooser, tally, ahead, progress })
    }

    /// The chosen columns, if they are known before the rows, as they are for tables. A batch may
    /// have more, but only at the end.
    pub fn columns(&self) -> Option<&Arc<Columns>> {
        self.chooser.columns().or(self.input_columns.as_ref())
    }

    /// The columns before any were chosen, if they are known before the rows.
    pub fn input_columns(&self) -> Option<&Arc<Columns>> {
        self.input_columns.as_ref()
    }

    /// The guessed columns with their types, in the batches' order; none unless `text_mode` is
    /// off. A later column is text, and a later value may not fit.
    pub fn types(&self) -> &[(String, ValueType)] {
        &self.ahead.guess.types
    }

    /// The name of the sheet being read, if there is exactly one.
    pub fn sheet(&self) -> Option<&str> {
        get_only_sheet(self.sheets())
    }

    /// The sheets being read, in order. [`Batch::sheet`] has an index into them.
    pub fn sheets(&self) -> &[SheetInfo] {
        self.supply.get_sheets()
    }

    /// The format, header row, delimiter and sheet with which the input is being read.
    pub fn found(&self) -> &ReadSettings {
        &self.found
    }

    /// Reads the chosen rows on several threads.
    ///
    /// Each thread has a state from `start`. `work` runs beside the other threads, once for every
    /// ticket, on a batch that may be empty. `finish` gets the results in input order and can stop
    /// the reading. A file that changed meanwhile is an error, so keep nothing until this returns.
    pub fn process<S, T, E: From<SourceError> + From<Cancelled> + Send>(
        self,
        workers: &Workers,
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, &mut Batch, Ticket<'_>) -> T + Sync,
        mut finish: impl FnMut(&mut S, T) -> Result<ControlFlow<()>, E> + Send,
    ) -> Result<Finished, E> {
        let Rows { file, content, supply, chooser, tally, ahead, progress, .. } = self;
        let (tally, held) = (Turnstile::new(tally), Mutex::new(ahead.rows));
        let take_held = || held.lock().ok().and_then(|mut held| held.take());
        let mut log = chooser.log();
        let mut run = |supply: Supply| {
            supply.process(
                workers,
                || (start(), Workspace::default()),
                |(state, workspace), batch, ticket| {
                    let seen = chooser.choose(batch, workspace, |step| {
                        tally.pass(ticket, step);
                    });
                    if let Some(held) = (ticket.number() == 0).then(take_held).flatten() {
                        Lookahead::put_before(held, batch);
                    }
                    ahead.guess.rewrite(batch);
                    let read = batch.counts().read;
                    (work(state, batch, ticket), seen, read)
                },
                |(state, _), (done, seen, read)| {
                    let flow = finish(state, done)?;
                    progress.inspect(|report| report(content.position()));
                    Ok(if log.note(seen, read).is_break() { ControlFlow::Break(()) } else { flow })
                },
            )
        };
        let mut outcome = if ahead.is_complete { Ok(supply.facts()) } else { run(supply) };
        // The rows that were read ahead may have been the last, and still need a ticket.
        if held.lock().is_ok_and(|held| held.is_some()) {
            outcome = run(Supply::of_one(chooser.empty_batch())).and(outcome);
        }
        let reading = match outcome {
            Err(Halt::Caller(error)) => return Err(error),
            Err(Halt::Input(error)) => return Err(content.explain(error).into()),
            Err(Halt::Enough) => ReadingFacts::default(),
            Ok(reading) => reading,
        };
        let fingerprint = match file.origin {
            Origin::Produced(fingerprint, _) => fingerprint,
            _ => content.finish()?,
        };
        let input_columns = log.get_input_columns(ahead.columns.as_ref());
        let mut findings = chooser.last_findings(&input_columns);
        let mut scan = tally.into_inner().scan;
        let omissions = scan.as_mut().map_or_default(Scan::finish);
        findings.extend(omissions.findings);
        Ok(Finished {
            fingerprint: if omissions.has_deferred_line {
                Fingerprint::default()
            } else {
                fingerprint
            },
            findings,
            input_columns,
            reading,
            behind_watermark_count: omissions.behind_watermark_count,
            scan,
        })
    }
}

fn get_only_sheet(sheets: &[SheetInfo]) -> Option<&str> {
    if let [sheet] = sheets { Some(&sheet.name) } else { None }
}

impl fmt::Debug for Rows<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = formatter.debug_struct("Rows");
        rows.field("file", &self.file).field("columns", &self.columns()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Opening<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut opening = formatter.debug_struct("Opening");
        opening.field("wanted_columns", &self.wanted_columns).finish_non_exhaustive()
    }
}
