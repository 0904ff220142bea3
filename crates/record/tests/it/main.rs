//! Tests of the shared words.

mod pattern;
mod text_map;
mod workers;
