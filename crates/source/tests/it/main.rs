//! Tests of sources through their public API.
#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod changes;
mod choosing;
mod folders;
mod incremental;
mod kinds;
mod late_rows;
mod order;
mod query;
#[cfg(feature = "s3")]
mod s3;
#[cfg(feature = "s3")]
mod s3_conditions;
#[cfg(feature = "s3")]
mod s3_faults;
mod stores;
mod support;
mod types;
