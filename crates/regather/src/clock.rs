//! The clock of a pipeline.

use std::fmt;
use std::sync::Arc;

use jiff::ZonedDateTime;

/// The host's clock, or else the system's.
#[derive(Clone, Default)]
pub(crate) struct Clock(Option<Arc<dyn Fn() -> ZonedDateTime + Send + Sync>>);

impl Clock {
    pub(crate) fn new(now: impl Fn() -> ZonedDateTime + Send + Sync + 'static) -> Clock {
        Clock(Some(Arc::new(now)))
    }

    pub(crate) fn now(&self) -> ZonedDateTime {
        self.0.as_ref().map_or_else(ZonedDateTime::now, |now| now())
    }
}

impl fmt::Debug for Clock {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Clock").finish_non_exhaustive()
    }
}
