//! Batches from a reader or from a producer, behind one face.

use std::ops::ControlFlow;
use std::sync::Arc;

use regather_reader::{ReadError, Reader, ReadingFacts, SheetInfo};
use regather_record::{Batch, Cancelled, Columns, Ticket, Workers};

use crate::{Batches, SourceError};

pub(crate) enum Supply {
    Read(Box<Reader<'static>>),
    /// With the first batch, if it has been read for its columns.
    Produced(Option<Box<Batch>>, Batches),
}

/// Why parallel work ended early.
pub(crate) enum Halt<E> {
    Input(SourceError),
    Caller(E),
    Enough,
}

impl<E> From<ReadError> for Halt<E> {
    fn from(error: ReadError) -> Self {
        Halt::Input(error.into())
    }
}

impl<E: From<Cancelled>> From<Cancelled> for Halt<E> {
    fn from(cancelled: Cancelled) -> Self {
        Halt::Caller(cancelled.into())
    }
}

impl Supply {
    /// The supply, and the columns of its first batch.
    pub(crate) fn produced(
        mut batches: Batches,
    ) -> Result<(Supply, Option<Arc<Columns>>), SourceError> {
        let first = batches.next_batch().transpose()?;
        let columns = first.as_ref().map(|batch| batch.columns.clone());
        Ok((Supply::Produced(first.map(Box::new), batches), columns))
    }

    pub(crate) fn of_one(batch: Batch) -> Supply {
        Supply::Produced(Some(Box::new(batch)), Box::new(std::iter::empty()))
    }

    pub(crate) fn next(&mut self) -> Result<Option<Batch>, SourceError> {
        match self {
            Supply::Read(reader) => Ok(reader.next_batch()?.cloned()),
            Supply::Produced(first, batches) => match first.take() {
                Some(first) => Ok(Some(*first)),
                None => batches.next_batch().transpose(),
            },
        }
    }

    /// As [`Reader::is_between_sheets`].
    pub(crate) fn is_between_sheets(&self) -> bool {
        matches!(self, Supply::Read(reader) if reader.is_between_sheets())
    }

    /// The sheets being read, in order.
    pub(crate) fn get_sheets(&self) -> &[SheetInfo] {
        match self {
            Supply::Read(reader) => reader.sheets(),
            Supply::Produced(..) => &[],
        }
    }

    /// The facts about the part of the input that has been read.
    pub(crate) fn facts(&self) -> ReadingFacts {
        match self {
            Supply::Read(reader) => reader.facts(),
            Supply::Produced(_, batches) => batches.get_facts(),
        }
    }

    /// As [`Reader::process_with_facts`].
    pub(crate) fn process<S, T, E: From<Cancelled> + Send>(
        mut self,
        workers: &Workers,
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, &mut Batch, Ticket<'_>) -> T + Sync,
        mut finish: impl FnMut(&mut S, T) -> Result<ControlFlow<()>, E> + Send,
    ) -> Result<ReadingFacts, Halt<E>> {
        let mut finish = |state: &mut S, done| finish(state, done).map_err(Halt::Caller);
        if let Supply::Read(reader) = self {
            return reader.process_with_facts(workers, start, work, finish);
        }
        let mut has_failed = false;
        workers.ordered(
            start,
            |_| {
                let next = (!has_failed).then(|| self.next().transpose())??;
                has_failed = next.is_err();
                Some(next)
            },
            |state, batch, ticket| batch.map(|mut batch| work(state, &mut batch, ticket)),
            |state, done| match finish(state, done.map_err(Halt::Input)?)? {
                ControlFlow::Continue(()) => Ok(()),
                ControlFlow::Break(()) => Err(Halt::Enough),
            },
        )?;
        Ok(self.facts())
    }
}
