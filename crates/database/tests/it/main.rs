//! One suite for both databases. `.ci/postgres` runs the half that needs a server.
#![cfg(all(feature = "sqlite", feature = "postgres"))]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

#[macro_use]
mod sandbox;

mod catalogue;
mod cell_kinds;
mod connect;
mod load;
mod round_trip;
mod rows;
mod server;
#[cfg(unix)]
mod tls;
