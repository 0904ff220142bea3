//! The writers, through their public API.

#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

mod batches;
mod binary;
mod kinds;
mod objects;
mod other_readers;
mod support;
mod text;
