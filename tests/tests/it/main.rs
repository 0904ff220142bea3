//! Regather's behaviour, through its public API.

#![allow(clippy::unwrap_used, reason = "a test stops at its first surprise")]

mod capture;
mod consolidate;
mod delete_guards;
mod editing;
mod faults;
mod file_order;
mod files;
mod history;
mod ids;
mod interpret;
mod layering;
mod model;
mod moved_files;
mod scale;
mod support;
mod typed_values;
mod views;
mod workbook;
