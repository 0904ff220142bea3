//! The limits on a file's shape, and the errors for input past them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use regather_record::Code;

use crate::{ReadError, ReadSettings};

/// The highest `max_record_bytes`, which keeps a batch's text within what a span can address.
pub(crate) const LONGEST_RECORD: usize = 256 << 20;

/// About what a sheet, style or merged range takes in memory, beside its text.
const ITEM_BYTES: u64 = 160;

/// The limits in force.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) record_bytes: usize,
    pub(crate) columns: usize,
    depth: usize,
    unpack_ratio: u64,
    unpack_free_bytes: u64,
}

impl Limits {
    pub(crate) fn new(settings: &ReadSettings) -> Limits {
        Limits {
            record_bytes: settings.max_record_bytes.unwrap_or(16 << 20),
            columns: settings.max_columns.unwrap_or(16_384),
            depth: settings.max_depth.unwrap_or(256),
            unpack_ratio: settings.max_unpack_ratio.unwrap_or(1_000),
            unpack_free_bytes: settings.unpack_free_bytes.unwrap_or(100 << 20),
        }
    }

    #[inline]
    pub(crate) fn check_record(&self, bytes: usize) -> Result<(), ReadError> {
        if bytes > self.record_bytes { Err(self.record_too_long()) } else { Ok(()) }
    }

    pub(crate) fn record_too_long(&self) -> ReadError {
        exceeded(self.record_bytes as u64, "bytes in one record", "max_record_bytes")
    }

    #[inline]
    pub(crate) fn check_columns(&self, columns: usize) -> Result<(), ReadError> {
        check(columns, self.columns, "columns", "max_columns")
    }

    #[inline]
    pub(crate) fn check_depth(&self, depth: usize) -> Result<(), ReadError> {
        check(depth, self.depth, "levels of nesting", "max_depth")
    }

    #[inline]
    pub(crate) fn check_unpacked(&self, packed: u64, unpacked: u64) -> Result<(), ReadError> {
        if unpacked > self.unpack_free_bytes.max(packed.saturating_mul(self.unpack_ratio)) {
            let what = "times its packed size when unpacked";
            return Err(exceeded(self.unpack_ratio, what, "max_unpack_ratio"));
        }
        Ok(())
    }
}

/// The memory for what cannot be streamed and stays until the file is closed. Clones share it.
#[derive(Clone, Debug)]
pub(crate) struct Allowance {
    limit: u64,
    taken: Arc<AtomicU64>,
}

impl Allowance {
    pub(crate) fn new(settings: &ReadSettings) -> Allowance {
        Allowance { limit: settings.max_held_bytes.unwrap_or(512 << 20), taken: Arc::default() }
    }

    #[inline]
    pub(crate) fn left(&self) -> u64 {
        self.limit - self.taken.load(Ordering::Relaxed)
    }

    /// Checks that there is this much left.
    #[inline]
    pub(crate) fn check(&self, bytes: u64) -> Result<(), ReadError> {
        if bytes > self.left() { Err(self.exceeded()) } else { Ok(()) }
    }

    /// Only the thread that opens the file takes any.
    #[inline]
    pub(crate) fn take(&self, bytes: u64) -> Result<(), ReadError> {
        self.check(bytes)?;
        self.taken.fetch_add(bytes, Ordering::Relaxed);
        Ok(())
    }

    /// Takes enough for a sheet, style or merged range with this much text.
    pub(crate) fn take_item(&self, text: usize) -> Result<(), ReadError> {
        self.take(ITEM_BYTES + 2 * text as u64)
    }

    pub(crate) fn exceeded(&self) -> ReadError {
        exceeded(self.limit, "bytes that must be held in memory at once", "max_held_bytes")
    }
}

#[inline]
fn check(found: usize, limit: usize, what: &str, setting: &str) -> Result<(), ReadError> {
    if found > limit { Err(exceeded(limit as u64, what, setting)) } else { Ok(()) }
}

#[cold]
fn exceeded(limit: u64, what: &str, setting: &str) -> ReadError {
    let message = format!("the file has more than {limit} {what}; `{setting}` raises this limit");
    ReadError::new(Code::LimitExceeded, message)
}
