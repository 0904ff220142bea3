//! The rules, through the public API and with tables in memory.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod behaviour;
mod composite_keys;
mod kinds;
mod lists;
mod mistakes;
mod reference;
mod support;
