//! Tests of the builder, the project file and what needs the optional features.

#![allow(clippy::unwrap_used, reason = "a test stops at its first surprise")]

mod builder;
mod corruption;
mod project_file;
mod publish;
mod reference;
