//! A compiled template, and what can be known of it before it runs.

use std::sync::Arc;

use regather_record::Columns;

use crate::program::{self, Listing, Op};
use crate::shortcut::Shortcut;
use crate::{Bound, RegexDialect, Scratch, TextTest, Value, Variable};

/// A compiled template. It is cheap to clone, and is [bound](Self::bind) to columns to be evaluated.
#[derive(Clone, Debug)]
pub struct Template(pub(crate) Arc<Compiled>);

#[derive(Debug)]
pub(crate) struct Compiled {
    source: String,
    pub code: Vec<Op>,
    pub depth: usize,
    /// Whether every path through the code ends in the same [`Op::Join`].
    pub ends_in_join: bool,
    pub shortcut: Option<Shortcut>,
    pub regex_dialect: RegexDialect,
    has_alternatives: bool,
    usage: Usage,
    constant: Option<Value<'static>>,
}

/// What the text of a template mentions, even in a branch that is never taken.
#[derive(Debug, Default)]
pub(crate) struct Usage {
    pub fields: Vec<String>,
    pub optional_fields: Vec<String>,
    pub variables: Vec<Variable>,
    pub constants: Vec<(String, String)>,
    pub host_functions: Vec<String>,
    /// Each call of an added function, with its first argument if that is constant text.
    pub calls: Vec<(String, Option<Arc<str>>)>,
}

impl Template {
    pub(crate) fn new(
        source: &str,
        code: Vec<Op>,
        usage: Usage,
        regex_dialect: RegexDialect,
    ) -> Template {
        let constant = match &code[..] {
            [Op::Constant(constant)] => constant
                .load(&mut Scratch::default().begin(regex_dialect))
                .ok()
                .map(|datum| datum.to_value().into_owned()),
            _ => None,
        };
        let depth = program::depth(&code);
        let leaves =
            |(at, op): (usize, &Op)| op.skip().is_some_and(|skip| at + 1 + skip == code.len());
        let ends_in_join =
            matches!(code.last(), Some(Op::Join(_))) && !code.iter().enumerate().any(leaves);
        let (source, shortcut) = (source.to_owned(), Shortcut::of(&code));
        let has_alternatives =
            code.iter().any(|op| matches!(op, Op::JumpUnless(_) | Op::Fallback(_) | Op::FirstSet));
        Template(Arc::new(Compiled {
            has_alternatives,
            source,
            code,
            depth,
            ends_in_join,
            shortcut,
            regex_dialect,
            usage,
            constant,
        }))
    }

    /// The text that it was compiled from.
    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// The fields that it names, each once, as first written.
    pub fn fields(&self) -> &[String] {
        &self.0.usage.fields
    }

    /// The constant names that it passes to `field`.
    pub fn get_optional_fields(&self) -> &[String] {
        &self.0.usage.optional_fields
    }

    /// The environment's constants that it names, with their values.
    pub fn constants(&self) -> &[(String, String)] {
        &self.0.usage.constants
    }

    /// Whether it names this variable.
    pub fn uses(&self, variable: Variable) -> bool {
        self.0.usage.variables.contains(&variable)
    }

    /// Whether it chooses among values, with `if`, `??` or `coalesce`, and so may do without some
    /// of its inputs.
    #[doc(hidden)]
    #[inline]
    pub fn has_alternatives(&self) -> bool {
        self.0.has_alternatives
    }

    /// Whether an operator in it reads a value as a number.
    #[doc(hidden)]
    pub fn computes_with_numbers(&self) -> bool {
        let code = &self.0.code;
        code.iter().enumerate().any(|(index, op)| match op {
            Op::Arithmetic(_) | Op::Negate => true,
            Op::Small(_) => matches!(code.get(index + 1), Some(Op::Compare(_))),
            Op::Compare(comparison) => comparison.is_ordering(),
            Op::Test(test) => test.of_text.has_numbers(),
            _ => false,
        })
    }

    /// Whether it calls `replace` or `replaceOrBlank`.
    #[doc(hidden)]
    pub fn replaces_text(&self) -> bool {
        self.0.code.iter().any(|op| {
            matches!(op, Op::Call(function, _) if matches!(function.name(), "replace" | "replaceOrBlank"))
        })
    }

    /// Whether its value may depend on [`Inputs::now`](crate::Inputs::now).
    pub fn uses_clock(&self) -> bool {
        self.0.code.iter().any(|op| matches!(op, Op::Clock))
    }

    /// Whether it may read columns beyond its [fields](Self::fields), through `field` or
    /// `getAttributeFields`.
    pub fn uses_whole_row(&self) -> bool {
        self.0.code.iter().any(|op| matches!(op, Op::Columns | Op::FieldNamed))
    }

    /// Its value, if that is known to be the same on every row.
    pub fn constant(&self) -> Option<&Value<'static>> {
        self.0.constant.as_ref()
    }

    /// The names of the added functions that it calls, each once.
    pub fn functions(&self) -> &[String] {
        &self.0.usage.host_functions
    }

    /// The first argument of each call of an added function, where that is constant text.
    #[doc(hidden)]
    pub fn calls(&self, function: &str) -> Vec<Option<&str>> {
        let calls =
            self.0.usage.calls.iter().filter(|(name, _)| name.eq_ignore_ascii_case(function));
        calls.map(|(_, first)| first.as_deref()).collect()
    }

    /// A much quicker form of a condition that only compares this variable with constants.
    #[doc(hidden)]
    pub fn text_test(&self, variable: Variable) -> Option<TextTest> {
        match &self.0.code[..] {
            [Op::Variable(tested), Op::Test(test)] if *tested == variable => {
                Some(test.of_text.clone())
            }
            _ => None,
        }
    }

    /// Finds its fields among a table's columns. One that is missing is null on every row.
    pub fn bind(&self, columns: &Arc<Columns>) -> Bound {
        Bound::new(self.clone(), Arc::clone(columns))
    }

    /// Its instructions, one a line.
    ///
    /// ```
    /// let template = regather_expr::Environment::default().compile("<< @Qty * (2 + 3) >>")?;
    /// assert_eq!(
    ///     template.bytecode(),
    ///     "0   field       Qty\n1   constant    5\n2   compute     multiply\n"
    /// );
    /// # Ok::<(), regather_expr::CompileError>(())
    /// ```
    pub fn bytecode(&self) -> String {
        Listing(&self.0.code, self.fields()).to_string()
    }
}
