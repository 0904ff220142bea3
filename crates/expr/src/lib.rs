//! The `<< >>` expression language: compile a template once, bind it to a table's columns, and
//! evaluate it on rows from any number of threads.
//!
//! ```
//! use regather_expr::{Batch, Cell, Environment, Function, Scratch};
//!
//! let mut environment = Environment::default();
//! let site = Function::new("site", |tag: &str| tag.split('-').next().map(str::to_owned));
//! environment.add_function(site);
//! let template = environment.compile("<< @Tag.site.toUpper >>: << @Qty * 1.5 >>")?;
//! assert_eq!(template.fields(), ["Tag", "Qty"]);
//!
//! let mut batch = Batch::new(["Qty", "Tag"].into_iter().collect());
//! batch.push_row(2, 1, [Cell::Text("3"), Cell::Text("north-p-101")]);
//!
//! let bound = template.bind(&batch.columns);
//! let value = bound.eval(&batch.row(0), &mut Scratch::default())?;
//! assert_eq!(value.to_string(), "NORTH: 4.5");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A template passes through `syntax` (text to tree), `compile` (tree to a `program`, with
//! constants folded and patterns prepared) and `machine` (a program and a row to a value).

mod bound;
mod compile;
mod context;
mod datum;
mod decimal_comma;
mod environment;
mod error;
mod functions;
mod host;
mod inputs;
mod machine;
mod operators;
mod program;
mod reference;
mod regex;
mod shortcut;
mod sql;
mod syntax;
mod template;
mod value;

pub use bound::Bound;
pub use context::Scratch;
pub use decimal_comma::{NumberOperands, WithNumberOperands};
pub use environment::Environment;
pub use error::{CompileError, EvalError};
pub use host::{Argument, Callable, Function, Outcome};
pub use inputs::{Inputs, Variable};
pub use reference::{Declaration, Example};
pub use regather_record::pattern::Moment;
pub use regather_record::{Batch, Cell, Columns, List, Row};
pub use rust_decimal::Decimal;
pub use template::Template;
pub use value::Value;

// What is hidden, here and among the methods, serves Regather's other crates and may change.
#[doc(hidden)]
pub use {
    operators::TextTest, reference::reference, regex::RegexDialect, regex::translate_regex,
    shortcut::Splitter,
};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/expressions.md")]
struct Guide;
