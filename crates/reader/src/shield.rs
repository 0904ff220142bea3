//! Keeps a library's panic over a damaged file from reaching the host.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use regather_record::Code;

use crate::ReadError;

thread_local! {
    static IS_SHIELDED: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread will become a [`ReadError`].
///
/// The libraries that decode workbooks and Parquet can panic over a damaged file. The reader
/// catches that and rejects the file, but the panic hook has run by then. A hook can ask this to
/// stay silent.
///
/// ```
/// let report = std::panic::take_hook();
/// std::panic::set_hook(Box::new(move |panic| {
///     if !regather_reader::catches_panic() {
///         report(panic);
///     }
/// }));
/// ```
pub fn catches_panic() -> bool {
    IS_SHIELDED.get()
}

/// Runs `read`, and rejects the file if it panics. Nothing that it touched is used afterwards.
pub(crate) fn shielded<T>(read: impl FnOnce() -> Result<T, ReadError>) -> Result<T, ReadError> {
    let was_shielded = IS_SHIELDED.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(read));
    IS_SHIELDED.set(was_shielded);
    outcome.unwrap_or_else(|_| Err(ReadError::new(Code::UnreadableFile, "the file is damaged")))
}
