//! Tests of the `regather` binary.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod choosing;
#[cfg(feature = "xlsx")]
mod commands;
mod docs;
mod faults;
#[cfg(all(feature = "sqlite", feature = "s3"))]
mod format_1;
#[cfg(all(feature = "xlsx", feature = "sqlite", feature = "postgres", feature = "s3"))]
mod harmless;
#[cfg(all(feature = "sqlite", feature = "s3"))]
mod ownership;
#[cfg(target_os = "linux")]
mod process_limits;
mod report;
mod sandbox;
mod sheets;
mod strain;
#[cfg(all(feature = "sqlite", feature = "postgres"))]
mod transfer;
