//! The bytecode: instructions for a stack machine.

use std::fmt;
use std::sync::Arc;

use regather_record::pattern::{DateFormat, DatePattern, Moment, NumberPattern};
use rust_decimal::Decimal;

use crate::context::Context;
use crate::datum::Datum;
use crate::error::Evaluated;
use crate::functions::Builtin;
use crate::operators::{Arithmetic, Comparison, Small};
use crate::regex::Regex;
use crate::{Function, TextTest, Value, Variable};

/// One instruction. A jump holds the number of instructions that it skips.
#[derive(Debug)]
#[repr(u8)]
pub(crate) enum Op {
    Constant(Constant),
    /// Pushes a constant, which a following comparison or computation takes without a step of its own.
    Small(Small),
    /// Pushes the cell of one of the template's fields.
    Field(usize),
    Variable(Variable),
    /// Pushes the time, or null if there is no clock.
    Clock,
    /// Pushes the names of the columns.
    Columns,
    /// Replaces a column's name by its cell.
    FieldNamed,
    /// Replaces this many values by a list of them.
    List(usize),
    /// Replaces this many values by their texts, end to end.
    Join(usize),
    Index,
    FirstSet,
    Negate,
    Arithmetic(Arithmetic),
    Compare(Comparison),
    /// Compares with a constant.
    Test(Box<Test>),
    Not,
    /// Replaces a value by whether it passes as a condition.
    Truth,
    /// Replaces this many arguments by a function's result.
    Call(&'static Builtin, usize),
    CallHost(Function, usize),
    Jump(usize),
    /// Pops a condition, and jumps if it is false.
    JumpUnless(usize),
    /// Jumps with `false` on top if the top is false; else pops it.
    And(usize),
    /// Jumps with `true` on top if the top is true; else pops it.
    Or(usize),
    /// Jumps if the top is set; else pops it.
    Fallback(usize),
}

/// A comparison with a constant, and its quick form for a text.
#[derive(Debug)]
pub(crate) struct Test {
    pub of_text: TextTest,
    pub comparison: Comparison,
    pub right: Constant,
}

#[derive(Clone, Debug)]
#[repr(u8)]
pub(crate) enum Constant {
    Null,
    Bool(bool),
    Number(Decimal),
    Text(Arc<str>),
    Date(Moment),
    List(Box<[Constant]>),
    Pattern(Arc<Pattern>),
}

/// A pattern that was compiled with the template.
#[derive(Debug)]
pub(crate) enum Pattern {
    Regex(Regex),
    DateToRead(DateFormat),
    DateToWrite(DatePattern),
    Number(NumberPattern),
}

impl Pattern {
    #[inline]
    pub(crate) fn as_regex(&self) -> Option<&Regex> {
        match self {
            Pattern::Regex(regex) => Some(regex),
            _ => None,
        }
    }

    /// Whether reading by it may depend on the century.
    pub(crate) fn has_short_years(&self) -> bool {
        matches!(self, Pattern::DateToRead(DateFormat::Pattern(pattern)) if pattern.has_short_years())
    }

    pub(crate) fn as_str(&self) -> &str {
        match self {
            Pattern::Regex(regex) => regex.as_str(),
            Pattern::DateToRead(format) => format.as_str(),
            Pattern::DateToWrite(pattern) => pattern.as_str(),
            Pattern::Number(pattern) => pattern.as_str(),
        }
    }
}

impl Constant {
    /// A lasting copy of a result, unless it holds a pattern.
    pub(crate) fn of(datum: Datum<'_>) -> Option<Constant> {
        Some(match datum {
            Datum::Null => Constant::Null,
            Datum::Bool(flag) => Constant::Bool(flag),
            Datum::Number(number) => Constant::Number(number),
            Datum::Small(small) => Constant::Number(small.to_decimal()),
            Datum::Text(text) => Constant::Text(text.into()),
            Datum::Date(moment) => Constant::Date(*moment),
            Datum::List(items) => {
                Constant::List(items.iter().copied().map(Constant::of).collect::<Option<_>>()?)
            }
            Datum::Pattern(_) => return None,
        })
    }

    #[inline(always)]
    pub(crate) fn load<'s>(&'s self, context: &mut Context<'s>) -> Evaluated<Datum<'s>> {
        Ok(match self {
            Constant::Null => Datum::Null,
            Constant::Bool(flag) => Datum::Bool(*flag),
            Constant::Number(number) => Datum::Number(*number),
            Constant::Text(text) => Datum::Text(text),
            Constant::Date(moment) => Datum::Date(moment),
            Constant::List(items) => return load_list(items, context),
            Constant::Pattern(pattern) => Datum::Pattern(pattern),
        })
    }

    pub(crate) fn to_value(&self) -> Value<'_> {
        match self {
            Constant::Null => Value::Null,
            Constant::Bool(flag) => Value::Bool(*flag),
            Constant::Number(number) => Value::Number(number.normalize()),
            Constant::Text(text) => Value::from(&**text),
            Constant::Date(moment) => Value::Date(*moment),
            Constant::List(items) => Value::List(items.iter().map(Constant::to_value).collect()),
            Constant::Pattern(pattern) => Value::from(pattern.as_str()),
        }
    }
}

#[inline(never)]
fn load_list<'s>(items: &'s [Constant], context: &mut Context<'s>) -> Evaluated<Datum<'s>> {
    context.collect(items, |context, item| item.load(context))
}

impl Op {
    /// How many instructions it may skip, if it is a jump.
    pub(crate) fn skip(&self) -> Option<usize> {
        match self {
            Op::Jump(skip)
            | Op::JumpUnless(skip)
            | Op::And(skip)
            | Op::Or(skip)
            | Op::Fallback(skip) => Some(*skip),
            _ => None,
        }
    }

    /// How many values it takes off the stack and puts on, as the instruction after it sees it.
    pub(crate) fn effect(&self) -> (usize, usize) {
        match self {
            Op::Constant(_)
            | Op::Small(_)
            | Op::Field(_)
            | Op::Variable(_)
            | Op::Clock
            | Op::Columns => (0, 1),
            Op::FieldNamed | Op::FirstSet | Op::Negate | Op::Test(_) | Op::Not | Op::Truth => {
                (1, 1)
            }
            Op::Index | Op::Arithmetic(_) | Op::Compare(_) => (2, 1),
            Op::List(count) | Op::Join(count) | Op::Call(_, count) | Op::CallHost(_, count) => {
                (*count, 1)
            }
            Op::Jump(_) | Op::JumpUnless(_) | Op::And(_) | Op::Or(_) | Op::Fallback(_) => (1, 0),
        }
    }
}

/// The most values that this code ever has on the stack.
pub(crate) fn depth(code: &[Op]) -> usize {
    let heights = code.iter().map(Op::effect).scan(0, |height, (popped, pushed)| {
        *height = *height - popped + pushed;
        Some(*height)
    });
    heights.max().unwrap_or(0)
}

/// Code with the names of its fields, shown an instruction a line.
pub(crate) struct Listing<'p>(pub &'p [Op], pub &'p [String]);

impl fmt::Display for Listing<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Listing(code, fields) = self;
        for (at, op) in code.iter().enumerate() {
            let target = |skip: &usize| (at + 1 + skip).to_string();
            let (name, operand) = match op {
                Op::Constant(Constant::Pattern(pattern)) => {
                    ("pattern", pattern.as_str().to_owned())
                }
                Op::Constant(constant) => ("constant", constant.to_value().to_literal()),
                Op::Small(small) => ("constant", small.normalized().to_string()),
                Op::Field(field) => ("field", fields[*field].clone()),
                Op::Variable(variable) => ("variable", variable.name().to_owned()),
                Op::Clock => ("clock", String::new()),
                Op::Columns => ("columns", String::new()),
                Op::FieldNamed => ("field-named", String::new()),
                Op::List(count) => ("list", count.to_string()),
                Op::Join(count) => ("join", count.to_string()),
                Op::Index => ("index", String::new()),
                Op::FirstSet => ("first-set", String::new()),
                Op::Negate => ("negate", String::new()),
                Op::Arithmetic(operator) => ("compute", format!("{operator:?}").to_lowercase()),
                Op::Compare(comparison) => ("compare", comparison.to_string()),
                Op::Test(test) => {
                    ("test", format!("{} {}", test.comparison, test.right.to_value().to_literal()))
                }
                Op::Not => ("not", String::new()),
                Op::Truth => ("truth", String::new()),
                Op::Call(builtin, count) => ("call", format!("{}/{count}", builtin.name())),
                Op::CallHost(function, count) => {
                    ("call-host", format!("{}/{count}", function.name()))
                }
                Op::Jump(skip) => ("jump", target(skip)),
                Op::JumpUnless(skip) => ("jump-unless", target(skip)),
                Op::And(skip) => ("and", target(skip)),
                Op::Or(skip) => ("or", target(skip)),
                Op::Fallback(skip) => ("fallback", target(skip)),
            };
            writeln!(formatter, "{}", format!("{at:<3} {name:<12}{operand}").trim_end())?;
        }
        Ok(())
    }
}
