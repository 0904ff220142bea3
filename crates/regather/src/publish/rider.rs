//! A sink that rides on a run's pass, and cannot stop it.

use std::sync::OnceLock;

use regather_record::{BoxError, ObjectPart, ObjectSink, ObjectView};

/// Keeps its sink's first error for after the commit, and gives that sink nothing more.
pub(super) struct Rider<S> {
    sink: S,
    failure: OnceLock<BoxError>,
}

impl<S> Rider<S> {
    pub(super) fn new(sink: S) -> Rider<S> {
        Rider { sink, failure: OnceLock::new() }
    }

    /// The sink, if it took every object.
    pub(super) fn alight(self) -> Result<S, BoxError> {
        self.failure.into_inner().map_or(Ok(self.sink), Err)
    }
}

impl<S: ObjectSink> ObjectSink for Rider<S> {
    fn part(&self) -> Box<dyn ObjectPart + '_> {
        Box::new(RiderPart { part: self.sink.part(), pushed: Ok(()), failure: &self.failure })
    }
}

struct RiderPart<'a> {
    part: Box<dyn ObjectPart + 'a>,
    /// An error waits for the flush, so that the one kept is the first in object order.
    pushed: Result<(), BoxError>,
    failure: &'a OnceLock<BoxError>,
}

impl ObjectPart for RiderPart<'_> {
    fn push(&mut self, object: &ObjectView<'_>) -> Result<(), BoxError> {
        if self.pushed.is_ok() && self.failure.get().is_none() {
            self.pushed = self.part.push(object);
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), BoxError> {
        let pushed = std::mem::replace(&mut self.pushed, Ok(()));
        if self.failure.get().is_none()
            && let Err(error) = pushed.and_then(|()| self.part.flush())
        {
            self.failure.get_or_init(|| error);
        }
        Ok(())
    }
}
