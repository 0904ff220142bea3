//! Batches that a producer pushes, as an iterator.

use std::ops::ControlFlow;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::JoinHandle;

use regather_record::{Batch, Workers};
use regather_source::{BatchSource, Batches, ReadingFacts, SourceError};

use crate::error::unavailable;

/// Takes a batch, and breaks once no more are wanted.
pub(super) type Give<'a> = dyn FnMut(Batch) -> ControlFlow<()> + Send + 'a;

/// Threads for a producer. Those of a host's pool may all be waiting for its batches.
pub(super) fn own_threads(workers: &Workers) -> Workers {
    Workers::new(workers.threads()).cancelled_by(workers.cancel().clone())
}

/// Runs `produce` on a thread of its own, at most one batch ahead of the consumer.
pub(super) fn batches(
    produce: impl FnOnce(&mut Give<'_>) -> Result<ReadingFacts, SourceError> + Send + 'static,
) -> Result<Batches, SourceError> {
    let (sender, receiver) = sync_channel(0);
    let thread = std::thread::Builder::new().spawn(move || {
        produce(&mut |batch| {
            sender.send(batch).map_or(ControlFlow::Break(()), ControlFlow::Continue)
        })
    });
    let thread = thread.map_err(|error| unavailable("an input", error))?;
    Ok(Box::new(Pulled {
        receiver: Some(receiver),
        thread: Some(thread),
        facts: ReadingFacts::default(),
    }))
}

struct Pulled {
    receiver: Option<Receiver<Batch>>,
    thread: Option<JoinHandle<Result<ReadingFacts, SourceError>>>,
    facts: ReadingFacts,
}

impl BatchSource for Pulled {
    fn next_batch(&mut self) -> Option<Result<Batch, SourceError>> {
        if let Ok(batch) = self.receiver.as_ref()?.recv() {
            return Some(Ok(batch));
        }
        let ended = self.thread.take()?.join();
        match ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
            Ok(facts) => self.facts = facts,
            Err(error) => return Some(Err(error)),
        }
        None
    }

    fn get_facts(&self) -> ReadingFacts {
        self.facts
    }
}

impl Drop for Pulled {
    /// Waits for the producer, so that it holds no database or file afterwards.
    fn drop(&mut self) {
        self.receiver = None;
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
