//! An open input, read by rows, by batches or in parallel.

use std::fmt;
use std::io::Read;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use regather_record::{Batch, Cancelled, Code, Columns, Finding, Row, Ticket, Turnstile, Workers};
use serde::de::DeserializeOwned;

use crate::decoder::{Decoder, End, Stretch};
use crate::polish::Polish;
use crate::table::Table;
use crate::{ReadError, ReadSettings, ReaderBuilder, ReadingFacts};

/// The rows of one input, in any format.
///
/// ```
/// use regather_reader::{Cell, Reader};
///
/// let mut reader = Reader::open("Tag,Loop\nP-1,0042\n".as_bytes())?;
/// while let Some(row) = reader.next_row()? {
///     assert_eq!((row.line, row.get("loop")), (2, Cell::Text("0042")));
/// }
/// # Ok::<(), regather_reader::ReadError>(())
/// ```
pub struct Reader<'a> {
    decoder: Decoder<'a>,
    columns: Option<Arc<Columns>>,
    found: ReadSettings,
    sheets: Vec<SheetInfo>,
    polish: Polish,
    stretch: Stretch,
    /// How many rows of the current batch have been given out, or `None` if the batch itself has.
    given: Option<usize>,
    findings: Vec<Finding>,
    facts: ReadingFacts,
}

/// A sheet that is being read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SheetInfo {
    /// Its name. An HTML table that has none, and is one of several, goes by its number.
    pub name: String,
    /// The columns of its own header.
    pub columns: Arc<Columns>,
}

impl<'a> Reader<'a> {
    /// Starts to say how an input is read.
    pub fn builder() -> ReaderBuilder {
        ReaderBuilder::default()
    }

    /// Opens a stream with the default settings.
    pub fn open(stream: impl Read + Send + 'a) -> Result<Reader<'a>, ReadError> {
        Reader::builder().open(stream)
    }

    /// Opens a file with the default settings.
    pub fn open_path(path: impl AsRef<Path>) -> Result<Reader<'a>, ReadError> {
        Reader::builder().open_path(path)
    }

    pub(crate) fn new(table: Table<'a>, null_values: Vec<String>) -> Reader<'a> {
        let Table { decoder, columns, found, sheets } = table;
        Reader {
            decoder,
            columns,
            found,
            sheets,
            polish: Polish { null_values },
            stretch: Stretch::default(),
            given: None,
            findings: Vec::new(),
            facts: ReadingFacts::default(),
        }
    }

    /// The columns that are known before the rows; `None` for XML and JSON, which name theirs as
    /// they go. A batch may have more, but only at the end.
    pub fn columns(&self) -> Option<&Arc<Columns>> {
        self.columns.as_ref()
    }

    /// The name of the sheet being read, if there is exactly one. [`Batch::sheet`] names each
    /// batch's own.
    pub fn sheet(&self) -> Option<&str> {
        if let [sheet] = &self.sheets[..] { Some(&sheet.name) } else { None }
    }

    /// The sheets being read, in order.
    pub fn sheets(&self) -> &[SheetInfo] {
        &self.sheets
    }

    /// Whether the last batch ended its sheet, and another sheet follows. If so, the first batch of
    /// [`Reader::process`] is an empty one of the sheet that ended.
    pub fn is_between_sheets(&self) -> bool {
        self.stretch.precedes_sheet
    }

    /// How the input is being read, whether given or worked out: its `content_type` and, where
    /// they apply, `header_row`, `text_delimiter` and `sheet`.
    ///
    /// ```
    /// let reader = regather_reader::Reader::open("Pumps\nTag;kW\nP-1;5\n".as_bytes())?;
    /// assert_eq!(reader.found().header_row, Some(2.into()));
    /// assert_eq!(reader.found().text_delimiter.as_deref(), Some(";"));
    /// # Ok::<(), regather_reader::ReadError>(())
    /// ```
    pub fn found(&self) -> &ReadSettings {
        &self.found
    }

    /// The facts about the part of the input that has been read.
    pub fn facts(&self) -> ReadingFacts {
        self.facts
    }

    /// The next rows, with what was noticed among them, or `None` at the end. A batch may hold
    /// only findings, or only end a sheet. The caller may change it or take its contents.
    pub fn next_batch(&mut self) -> Result<Option<&mut Batch>, ReadError> {
        if let Some(given) = self.given.take() {
            self.stretch.batch.rows.drain(..given);
        } else {
            self.stretch.batch.rows.clear();
            self.stretch.batch.findings.clear();
        }
        while self.stretch.batch.is_empty() && self.stretch.batch.findings.is_empty() {
            if !self.advance()? {
                return Ok(None);
            }
            if self.stretch.precedes_sheet {
                break;
            }
        }
        Ok(Some(&mut self.stretch.batch))
    }

    /// The next row, or `None` at the end. Findings gather in [`Reader::take_findings`].
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, ReadError> {
        loop {
            if let Some(index) = self.given.filter(|given| *given < self.stretch.batch.len()) {
                self.given = Some(index + 1);
                return Ok(Some(self.stretch.batch.row(index)));
            }
            if !self.advance()? {
                return Ok(None);
            }
            self.given = Some(0);
            self.findings.append(&mut self.stretch.batch.findings);
        }
    }

    /// The rows as structs. Fields match columns ignoring case, spaces and underscores; numbers
    /// are parsed, and a blank cell is `None`. A row that does not fit gives an error with the
    /// code `invalid-value`, and the next row can still be read.
    ///
    /// ```
    /// #[derive(serde::Deserialize)]
    /// struct Pump {
    ///     tag_number: String,
    ///     power: Option<f64>,
    /// }
    ///
    /// let mut reader = regather_reader::Reader::open("Tag Number,Power\nP-1,7.5\n".as_bytes())?;
    /// let pumps: Vec<Pump> = reader.deserialize().collect::<Result<_, _>>()?;
    /// assert_eq!((pumps[0].tag_number.as_str(), pumps[0].power), ("P-1", Some(7.5)));
    /// # Ok::<(), regather_reader::ReadError>(())
    /// ```
    pub fn deserialize<T: DeserializeOwned>(
        &mut self,
    ) -> impl Iterator<Item = Result<T, ReadError>> {
        std::iter::from_fn(|| {
            let row = self.next_row().transpose()?;
            Some(row.and_then(|row| {
                row.deserialize().map_err(|error| {
                    Finding::error(Code::InvalidValue, error.to_string()).at_row(&row).into()
                })
            }))
        })
    }

    /// Takes what has been noticed while reading by rows, which includes each rejected row.
    pub fn take_findings(&mut self) -> Vec<Finding> {
        std::mem::take(&mut self.findings)
    }

    /// Reads the next stretch. A fault is given once, after the rows before it.
    fn advance(&mut self) -> Result<bool, ReadError> {
        if let Some(end) = &mut self.stretch.end {
            return match std::mem::replace(end, End::Clean) {
                End::Fault(error) => Err(error),
                _ => Ok(false),
            };
        }
        self.decoder.advance(&mut self.stretch);
        self.polish.apply(&mut self.stretch);
        self.facts.merge(self.stretch.facts);
        Ok(true)
    }

    /// Reads the rest of the input on several threads.
    ///
    /// Each thread has a state from `start`. `work` runs beside the other threads, once for every
    /// ticket, on a batch that may be empty. `finish` gets the results in input order and can stop
    /// the reading. A fault in the file is returned once the rows before it have been finished.
    ///
    /// ```
    /// use std::ops::ControlFlow;
    /// use regather_reader::{ReadError, Reader, Workers};
    ///
    /// let mut rows = 0;
    /// Reader::open("Tag\nP-1\nP-2\n".as_bytes())?.process(
    ///     &Workers::default(),
    ///     || (),
    ///     |(), batch, _ticket| batch.len(),
    ///     |(), count| Ok::<_, ReadError>(ControlFlow::Continue(rows += count)),
    /// )?;
    /// assert_eq!(rows, 2);
    /// # Ok::<(), ReadError>(())
    /// ```
    pub fn process<S, T, E: From<ReadError> + From<Cancelled> + Send>(
        self,
        workers: &Workers,
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, &mut Batch, Ticket<'_>) -> T + Sync,
        finish: impl FnMut(&mut S, T) -> Result<ControlFlow<()>, E> + Send,
    ) -> Result<(), E> {
        self.process_with_facts(workers, start, work, finish).map(drop)
    }

    /// Like [`Reader::process`], and returns the facts about the input.
    ///
    /// # Errors
    /// If the input is rejected, `workers` is cancelled or `finish` fails.
    pub fn process_with_facts<S, T, E: From<ReadError> + From<Cancelled> + Send>(
        self,
        workers: &Workers,
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, &mut Batch, Ticket<'_>) -> T + Sync,
        mut finish: impl FnMut(&mut S, T) -> Result<ControlFlow<()>, E> + Send,
    ) -> Result<ReadingFacts, E> {
        let Reader { decoder, polish, stretch: mut begun, given, findings, mut facts, .. } = self;
        let Decoder { mut cut, decode, join, is_short } = decoder;
        match given {
            Some(given) => drop(begun.batch.rows.drain(..given)),
            None => begun.batch.clear(),
        }
        begun.batch.findings = findings;
        let has_rest = given.is_some()
            || begun.end.is_some()
            || begun.precedes_sheet
            || !begun.batch.findings.is_empty();
        let (mut begun, mut has_ended) = (has_rest.then_some(begun), false);
        // The step is dropped at the last stretch, as later ones may be on their way already.
        let join = Turnstile::new(Some(join));
        let outcome = workers.at_most(if is_short { 1 } else { usize::MAX }).ordered(
            || (start(), Stretch::default()),
            |(_, stretch)| {
                (!has_ended).then(|| {
                    let is_fresh = begun.is_none();
                    match begun.take() {
                        Some(begun) => *stretch = begun,
                        None => cut(stretch),
                    }
                    has_ended = stretch.end.is_some();
                    is_fresh
                })
            },
            |(state, stretch), is_fresh, ticket| {
                if is_fresh {
                    decode(stretch);
                }
                let joined = join.pass(ticket, |join| {
                    let step = join.as_mut()?;
                    if is_fresh {
                        step(stretch);
                    }
                    join.take_if(|_| stretch.end.is_some());
                    Some(())
                });
                if joined.flatten().is_none() {
                    stretch.batch.clear();
                }
                polish.apply(stretch);
                work(state, &mut stretch.batch, ticket)
            },
            |(state, stretch), done| {
                facts.merge(stretch.facts);
                match (finish(state, done), stretch.end.take()) {
                    (Err(error), _) => Err(Stop(Some(error))),
                    (Ok(ControlFlow::Continue(())), None) => Ok(()),
                    (Ok(ControlFlow::Continue(())), Some(End::Fault(error))) => {
                        Err(Stop(Some(error.into())))
                    }
                    (Ok(ControlFlow::Continue(())), Some(_)) => Err(Stop(None)),
                    (Ok(ControlFlow::Break(())), _) => {
                        facts.has_final_line_end = None;
                        Err(Stop(None))
                    }
                }
            },
        );
        match outcome {
            Err(Stop(Some(error))) => Err(error),
            Ok(()) | Err(Stop(None)) => Ok(facts),
        }
    }
}

/// Ends parallel work, with or without an error.
struct Stop<E>(Option<E>);

impl<E: From<Cancelled>> From<Cancelled> for Stop<E> {
    fn from(cancelled: Cancelled) -> Self {
        Stop(Some(cancelled.into()))
    }
}

impl fmt::Debug for Reader<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut reader = formatter.debug_struct("Reader");
        reader.field("columns", &self.columns).field("sheet", &self.sheet()).finish_non_exhaustive()
    }
}
