//! Tests of Regather through its public API.

#![allow(rustdoc::invalid_codeblock_attributes, reason = "the pages name the files of examples")]

#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct Embedding;

#[cfg(doctest)]
#[doc = include_str!("../../docs/connectors.md")]
#[doc = include_str!("../../docs/sync.md")]
struct Connectors;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
