//! The built-in functions. One declaration of each gives its names, its arity, its entry in the
//! reference and the examples that test it.

/// Declares a family of functions: for each, a summary, its names, its parameters, its body with
/// any options, and examples.
macro_rules! family {
    ($family:literal: $(
        $(#[doc = $summary:literal])+
        $($name:ident)|+ ($parameters:literal) => $body:expr $(, $option:ident: $value:expr)*;
        $($example:literal => $result:literal;)+
    )*) => {
        #[allow(clippy::needless_update, reason = "a function may set every option")]
        pub(super) static FAMILY: &[super::Builtin] = &[$(super::Builtin {
            family: $family,
            names: &[$(stringify!($name)),+],
            parameters: $parameters,
            summary: concat!($($summary),+),
            examples: &[$(($example, $result)),+],
            body: $body,
            run: |context, frame, count| {
                const BODY: super::Body = $body;
                BODY.run(context, frame, count)
            },
            $($option: $value,)*
            ..super::PLAIN
        }),*];
    };
}

mod date;
mod general;
mod number;
mod predicates;
mod record;
mod regex;
mod text;

use std::ops::RangeInclusive;

pub(crate) use date::{CHECK_CLOCK, moment};
use regather_record::pattern::{DatePattern, NumberPattern};

use crate::context::{Context, Items, flatten_into};
use crate::datum::Datum;
use crate::error::{Evaluated, Problem};
use crate::program::{Constant, Op, Pattern};
use crate::regex::{Regex, RegexDialect};
use crate::{Declaration, Example};

type Answer<'s> = Evaluated<Datum<'s>>;
type Plain = for<'s> fn(&mut Context<'s>, &[Datum<'s>]) -> Answer<'s>;
type OnText = for<'s> fn(&mut Context<'s>, &'s str, &[Datum<'s>]) -> Answer<'s>;

#[derive(Debug)]
pub(crate) struct Builtin {
    family: &'static str,
    /// The name, then the aliases.
    pub names: &'static [&'static str],
    parameters: &'static str,
    summary: &'static str,
    examples: &'static [(&'static str, &'static str)],
    pub body: Body,
    /// [`Body::run`], specialised to this body.
    run: for<'s> fn(&mut Context<'s>, &mut [Datum<'s>], usize) -> Evaluated<()>,
    /// What kind of pattern its second argument is.
    pub pattern: Option<PatternKind>,
    pub clock: Clock,
}

const PLAIN: Builtin = Builtin {
    family: "",
    names: &[""],
    parameters: "",
    summary: "",
    examples: &[],
    body: Body::Coalesce,
    run: |_, _, _| Ok(()),
    pattern: None,
    clock: Clock::Unused,
};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Body {
    /// Takes its arguments as they are.
    Plain(Plain),
    /// Takes its arguments with lists flattened.
    Variadic(Plain),
    /// Takes the first argument's text, and the others. Null gives null, and a list gives the
    /// results for its values.
    Text(OnText),
    /// Is an instruction of the machine's, as it reads the row.
    Instruction(fn() -> Op),
    /// Is compiled to jumps, as it evaluates only what it needs.
    Coalesce,
}

/// Why a function is handed the clock, as a last argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clock {
    Unused,
    /// It stands in for an argument that is left out.
    Default,
    /// It places two-digit years.
    Century,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum PatternKind {
    Regex,
    DateToRead,
    DateToWrite,
    Number,
}

pub(crate) fn all() -> impl Iterator<Item = &'static Builtin> {
    [
        general::FAMILY,
        predicates::FAMILY,
        text::FAMILY,
        regex::FAMILY,
        number::FAMILY,
        date::FAMILY,
        record::FAMILY,
    ]
    .into_iter()
    .flatten()
}

pub(crate) fn find(name: &str) -> Option<&'static Builtin> {
    all().find(|builtin| builtin.names.iter().any(|known| known.eq_ignore_ascii_case(name)))
}

impl Builtin {
    pub(crate) fn name(&self) -> &'static str {
        self.names[0]
    }

    pub(crate) fn arity(&self) -> RangeInclusive<usize> {
        let parameters = self.parameters.split_terminator(',');
        let least = parameters.clone().filter(|name| !name.ends_with('?')).count();
        least..=if self.parameters.contains("...") { usize::MAX } else { parameters.count() }
    }

    pub(crate) fn declaration(&self) -> Declaration {
        let example = |&(expression, result): &(&str, &str)| Example {
            expression: expression.into(),
            result: result.into(),
        };
        Declaration {
            name: self.name().to_owned(),
            aliases: self.names[1..].iter().map(|alias| alias.to_string()).collect(),
            family: self.family.to_owned(),
            parameters: self.parameters.to_owned(),
            summary: self.summary.trim().to_owned(),
            examples: self.examples.iter().map(example).collect(),
            ..Declaration::default()
        }
    }

    /// Replaces the first of the `count` arguments that start `frame` by the result.
    #[inline]
    pub(crate) fn call<'s>(
        &self,
        context: &mut Context<'s>,
        frame: &mut [Datum<'s>],
        count: usize,
    ) -> Evaluated<()> {
        (self.run)(context, frame, count).map_err(|error| error.within(self.name()))
    }
}

impl Body {
    #[inline(always)]
    fn run<'s>(
        self,
        context: &mut Context<'s>,
        frame: &mut [Datum<'s>],
        count: usize,
    ) -> Evaluated<()> {
        match (self, &frame[..count]) {
            (Body::Text(body), [Datum::Text(text), others @ ..]) => {
                match body(context, text, others)? {
                    // Taken apart, the result stays in registers.
                    Datum::Text(text) => frame[0] = Datum::Text(text),
                    other => frame[0] = other,
                }
            }
            (Body::Text(body), [first, others @ ..]) => {
                frame[0] = on_other_than_text(body, context, *first, others)?
            }
            (Body::Plain(body), arguments) => frame[0] = body(context, arguments)?,
            (Body::Variadic(body), arguments) => frame[0] = flattened(body, context, arguments)?,
            _ => {}
        }
        Ok(())
    }
}

fn flattened<'s>(body: Plain, context: &mut Context<'s>, arguments: &[Datum<'s>]) -> Answer<'s> {
    if !arguments.iter().any(|argument| matches!(argument, Datum::List(_))) {
        return body(context, arguments);
    }
    let mut items = Items::new();
    flatten_into(&mut items, arguments)?;
    body(context, &items)
}

fn on_other_than_text<'s>(
    body: OnText,
    context: &mut Context<'s>,
    first: Datum<'s>,
    others: &[Datum<'s>],
) -> Answer<'s> {
    each(context, first, &|context, value| match value {
        Datum::Null => Ok(Datum::Null),
        value => context.text(&value).and_then(|text| body(context, text, others)),
    })
}

/// Applies `step` to a single value, or to each value of a list, which gives a flat list.
fn each<'s>(
    context: &mut Context<'s>,
    datum: Datum<'s>,
    step: &dyn Fn(&mut Context<'s>, Datum<'s>) -> Answer<'s>,
) -> Answer<'s> {
    let Datum::List(items) = datum else { return step(context, datum) };
    let (mut values, mut results) = (Items::new(), Items::new());
    flatten_into(&mut values, items)?;
    for value in values {
        flatten_into(&mut results, &[step(context, value)?])?;
    }
    context.list(&results)
}

impl PatternKind {
    fn compile(self, text: &str, dialect: RegexDialect) -> Result<Pattern, Problem> {
        Ok(match self {
            PatternKind::Regex => Pattern::Regex(Regex::new(text, "", dialect)?),
            PatternKind::DateToRead => Pattern::DateToRead(text.parse()?),
            PatternKind::DateToWrite => Pattern::DateToWrite(DatePattern::new(text)?),
            PatternKind::Number => Pattern::Number(NumberPattern::new(text)?),
        })
    }

    /// Replaces constant text by the pattern that it spells.
    pub(crate) fn prepare(
        self,
        constant: &mut Constant,
        dialect: RegexDialect,
    ) -> Result<(), Problem> {
        match (self, &mut *constant) {
            (_, Constant::Text(text)) => {
                *constant = Constant::Pattern(self.compile(text, dialect)?.into())
            }
            (PatternKind::Regex, Constant::List(items)) => {
                items.iter_mut().try_for_each(|item| self.prepare(item, dialect))?
            }
            _ => {}
        }
        Ok(())
    }
}

/// The text of a date or number pattern that was not constant.
fn computed_pattern(datum: Datum<'_>) -> Evaluated<std::borrow::Cow<'_, str>> {
    let text = datum.to_text();
    if text.len() > 64 << 10 {
        return Err(crate::EvalError::new("the pattern is longer than 64 KiB"));
    }
    Ok(text)
}
