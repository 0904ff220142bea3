//! The syntax tree, and the parser that makes it.
//!
//! Operators and calls that follow one another are one node with a list of links, and so is a
//! run of `else if`. The tree is therefore only as deep as the text is nested, which the parser
//! limits, and whatever walks or drops it may recurse.

mod parser;
mod parts;
mod tokens;

use std::ops::Range;

pub(crate) use parts::{Part, parse};
use rust_decimal::Decimal;

use crate::operators::{Arithmetic, Comparison};

#[derive(Debug)]
pub(crate) struct Expr {
    pub kind: Kind,
    pub span: Range<usize>,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Null,
    Bool(bool),
    Number(Decimal),
    Text(String),
    Regex {
        pattern: String,
        flags: String,
    },
    Field(String),
    Variable(String),
    List(Vec<Expr>),
    Call(Call),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    /// Conditions with their results, and the result when none holds.
    If(Vec<(Box<Expr>, Box<Expr>)>, Option<Box<Expr>>),
    /// A value, and what is done to it from left to right.
    Chain(Box<Expr>, Vec<Link>),
}

#[derive(Debug)]
pub(crate) struct Call {
    /// Where the function's name stands.
    pub name: Range<usize>,
    pub arguments: Vec<Expr>,
    pub has_parentheses: bool,
}

#[derive(Debug)]
pub(crate) enum Link {
    Binary(Operator, Box<Expr>),
    Method(Call),
    Index(Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Or,
    And,
    Compare(Comparison),
    Fallback,
    Join,
    Arithmetic(Arithmetic),
}

/// How tightly an operator binds, from the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Any,
    Or,
    And,
    Compare,
    Fallback,
    Join,
    Sum,
    Product,
}

impl Operator {
    fn level(self) -> Level {
        match self {
            Operator::Or => Level::Or,
            Operator::And => Level::And,
            Operator::Compare(_) => Level::Compare,
            Operator::Fallback => Level::Fallback,
            Operator::Join => Level::Join,
            Operator::Arithmetic(Arithmetic::Add | Arithmetic::Subtract) => Level::Sum,
            Operator::Arithmetic(_) => Level::Product,
        }
    }
}

/// The words that stand between two values.
pub(crate) const OPERATOR_WORDS: [&str; 8] =
    ["and", "or", "in", "starts", "ends", "contains", "like", "matches"];
