//! The shape that every format takes: three stages that turn input into batches.
//!
//! `cut` takes the next piece of input, one thread at a time. `decode` does the heavy work on that
//! piece, beside other threads. `join` sees the pieces in order again, and supplies what only
//! order can tell, such as line numbers.

use std::any::Any;
use std::sync::Arc;

use regather_record::{Batch, Columns};

use crate::limits::{Allowance, Limits};
use crate::{ReadError, ReadSettings, ReadingFacts, RecordIds};

/// What a format is told about the job.
#[derive(Clone, Debug)]
pub(crate) struct Context {
    pub(crate) settings: ReadSettings,
    pub(crate) limits: Limits,
    pub(crate) allowance: Allowance,
    /// The columns that the job needs, which pick out the sheet and the header.
    pub(crate) wanted_columns: Vec<String>,
    pub(crate) record_ids: RecordIds,
    /// Whether the first of several suitable sheets is read, where otherwise they reject the file.
    pub(crate) prefers_first_sheet: bool,
    /// Whether a short last row without a line end is left to the caller, not a fault.
    pub(crate) is_growing: bool,
    pub(crate) batch_size: BatchSize,
}

/// About how many bytes of input go into a batch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BatchSize(pub(crate) usize);

impl BatchSize {
    /// Whether a batch that is filled row by row should be handed over. Rows count at the full
    /// width of the table, to which they may yet be padded.
    #[inline]
    pub(crate) fn is_reached(self, batch: &Batch) -> bool {
        let width = if batch.columns.is_empty() { 256 } else { batch.columns.len() };
        !batch.is_empty()
            && batch.text.len().max(4 * batch.spans.len().max(batch.len() * width)) >= self.0
    }
}

/// Whether more input follows a piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    More,
    Last,
}

/// How the input ended.
#[derive(Clone, Debug)]
pub(crate) enum End {
    Clean,
    /// The row on this line has no line end, so the file may have been cut short.
    Unterminated {
        line: u64,
    },
    /// The file is rejected after the rows of this stretch.
    Fault(ReadError),
}

/// A stretch of input on its way through the stages. Each thread reuses one.
#[derive(Debug, Default)]
pub(crate) struct Stretch {
    pub(crate) batch: Batch,
    /// Set on the last stretch.
    pub(crate) end: Option<End>,
    /// Whether it is the last of its sheet, and another sheet follows.
    pub(crate) precedes_sheet: bool,
    /// The facts of this chunk. Those of earlier chunks may remain, as merging them again is harmless.
    pub(crate) facts: ReadingFacts,
    pub(crate) scratch: Scratch,
}

impl Stretch {
    pub(crate) fn fail(&mut self, error: ReadError) {
        self.end = Some(End::Fault(error));
    }

    fn has_failed(&self) -> bool {
        matches!(self.end, Some(End::Fault(_)))
    }

    fn note(&mut self, progress: Result<Progress, ReadError>) {
        self.end = match progress {
            Ok(Progress::More) => None,
            Ok(Progress::Last) => Some(End::Clean),
            Err(error) => Some(End::Fault(error)),
        };
    }
}

/// What a format keeps for a stretch between the stages, and between stretches to reuse memory.
#[derive(Debug, Default)]
pub(crate) struct Scratch(Option<Box<dyn Any + Send>>);

impl Scratch {
    pub(crate) fn with<P: Default + Send + 'static, R>(
        &mut self,
        f: impl FnOnce(&mut P) -> R,
    ) -> R {
        let mut piece = self.0.take().and_then(|any| any.downcast::<P>().ok()).unwrap_or_default();
        let result = f(&mut piece);
        self.0 = Some(piece);
        result
    }
}

type OrderedStage<'a> = Box<dyn FnMut(&mut Stretch) + Send + 'a>;

/// A format's stages. `cut` is not called again once it has ended the input.
pub(crate) struct Decoder<'a> {
    /// Gets a stretch as its last use left it.
    pub(crate) cut: OrderedStage<'a>,
    pub(crate) decode: Box<dyn Fn(&mut Stretch) + Send + Sync + 'a>,
    pub(crate) join: OrderedStage<'a>,
    /// Whether the next stretch is known to be the last, so that no thread need be started.
    pub(crate) is_short: bool,
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(
        cut: impl FnMut(&mut Stretch) + Send + 'a,
        decode: impl Fn(&mut Stretch) + Send + Sync + 'a,
        join: impl FnMut(&mut Stretch) + Send + 'a,
    ) -> Decoder<'a> {
        Decoder {
            cut: Box::new(cut),
            decode: Box::new(decode),
            join: Box::new(join),
            is_short: false,
        }
    }

    /// A decoder with no parallel stage. `fill` gets an empty batch and may leave it empty. Rows
    /// that it added before an error are delivered before that error.
    pub(crate) fn sequential(
        mut fill: impl FnMut(&mut Batch) -> Result<Progress, ReadError> + Send + 'a,
    ) -> Decoder<'a> {
        let cut = move |stretch: &mut Stretch| {
            stretch.batch.clear();
            let progress = fill(&mut stretch.batch);
            stretch.note(progress);
        };
        Decoder::new(cut, |_| (), |_| ())
    }

    /// A decoder of three stages that share a `Piece`, which each thread reuses. `decode` gets an
    /// empty batch, and keeps any error in the piece for `join` to place and return. Rows that
    /// `join` leaves in the batch are delivered before its error. An error from `cut` skips the
    /// other stages.
    pub(crate) fn staged<Piece: Default + Send + 'static>(
        mut cut: impl FnMut(&mut Piece) -> Result<Progress, ReadError> + Send + 'a,
        decode: impl Fn(&mut Piece, &mut Batch) + Send + Sync + 'a,
        mut join: impl FnMut(&mut Piece, &mut Batch, Progress) -> Result<(), ReadError> + Send + 'a,
    ) -> Decoder<'a> {
        Decoder::new(
            move |stretch| {
                stretch.batch.clear();
                let progress = stretch.scratch.with(&mut cut);
                stretch.note(progress);
            },
            move |stretch| {
                if !stretch.has_failed() {
                    stretch.scratch.with(|piece| decode(piece, &mut stretch.batch));
                }
            },
            move |stretch| {
                let progress = if stretch.end.is_some() { Progress::Last } else { Progress::More };
                if !stretch.has_failed()
                    && let Err(error) =
                        stretch.scratch.with(|piece| join(piece, &mut stretch.batch, progress))
                {
                    stretch.fail(error);
                }
            },
        )
    }

    /// A decoder whose input has ended: it gives one empty stretch that says how.
    pub(crate) fn ended(end: End) -> Decoder<'a> {
        let empty = Decoder { is_short: true, ..Decoder::sequential(|_| Ok(Progress::Last)) };
        empty.then(move |last| last.end = Some(end.clone()))
    }

    /// Shows the format the table's columns in each batch that it is to fill.
    pub(crate) fn with_columns(self, columns: Arc<Columns>) -> Decoder<'a> {
        let mut cut = self.cut;
        let cut = move |stretch: &mut Stretch| {
            stretch.batch.columns = Arc::clone(&columns);
            cut(stretch);
        };
        Decoder { cut: Box::new(cut), ..self }
    }

    /// Adds a step that sees each joined stretch, in order.
    pub(crate) fn then(self, mut step: impl FnMut(&mut Stretch) + Send + 'a) -> Decoder<'a> {
        let mut join = self.join;
        let join = move |stretch: &mut Stretch| {
            join(stretch);
            step(stretch);
        };
        Decoder { join: Box::new(join), ..self }
    }

    /// Gives the rows their ordinals, for a format of records.
    pub(crate) fn numbered(self) -> Decoder<'a> {
        let mut count = 0;
        self.then(move |stretch| {
            for row in &mut stretch.batch.rows {
                count += 1;
                row.record = count;
            }
        })
    }

    /// Takes the next stretch through all three stages on this thread.
    pub(crate) fn advance(&mut self, stretch: &mut Stretch) {
        (self.cut)(stretch);
        (self.decode)(stretch);
        (self.join)(stretch);
    }
}
