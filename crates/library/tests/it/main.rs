//! Tests of class libraries through their public API.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod cfihos;
mod classes;
mod functions;
mod layers;
mod naming;
mod values;

use regather_library::Library;

fn library(text: &str) -> Library {
    Library::from_toml(text).unwrap()
}

fn mistakes(text: &str) -> Vec<String> {
    Library::from_toml(text).unwrap_err().0.iter().map(ToString::to_string).collect()
}

fn attribute_ids<'a>(library: &'a Library, positions: &[usize]) -> Vec<&'a str> {
    positions.iter().map(|&at| library.attributes()[at].id.as_str()).collect()
}
