//! Templates so common and so small that starting the machine would be most of their cost.

use std::sync::Arc;

use crate::program::{Constant, Op, Pattern};
use crate::regex::sole_group;
use crate::{Template, TextTest, Value, Variable};

/// What a template does to the one input that its first instruction loads, when that is text.
#[derive(Debug)]
pub(crate) enum Shortcut {
    /// Compares it with constants, as in `@Action starts any ['d', 'x']`.
    Test(TextTest),
    /// Replaces it by one group of a regex, as in `$[attr.value].replace(/^(\d+) *(.*)$/, '$1')`.
    Group { regex: Arc<Pattern>, group: usize, keeps_unmatched: bool },
}

/// A shortcut's result.
pub(crate) enum Taken<'a> {
    Flag(bool),
    Text(&'a str),
}

impl<'a> From<Taken<'a>> for Value<'a> {
    #[inline]
    fn from(taken: Taken<'a>) -> Self {
        match taken {
            Taken::Flag(flag) => flag.into(),
            Taken::Text(text) => text.into(),
        }
    }
}

impl Shortcut {
    pub(crate) fn of(code: &[Op]) -> Option<Shortcut> {
        let [Op::Field(_) | Op::Variable(_), steps @ ..] = code else { return None };
        match steps {
            [Op::Test(test)] => Some(Shortcut::Test(test.of_text.clone())),
            [
                Op::Constant(Constant::Pattern(regex)),
                Op::Constant(Constant::Text(replacement)),
                Op::Call(function, 3),
            ] if matches!(function.name(), "replace" | "replaceOrBlank") => Some(Shortcut::Group {
                group: sole_group(regex.as_regex()?, replacement)?,
                regex: Arc::clone(regex),
                keeps_unmatched: function.name() == "replace",
            }),
            _ => None,
        }
    }

    /// The result for this input, or `None` if the machine must find it.
    #[inline(always)]
    pub(crate) fn take<'a>(&self, text: &'a str) -> Option<Taken<'a>> {
        match self {
            Shortcut::Test(test) => Some(Taken::Flag(test.matches(text))),
            Shortcut::Group { regex, group, keeps_unmatched } => {
                let unmatched = if *keeps_unmatched { text } else { "" };
                regex
                    .as_regex()?
                    .replace_whole(text, [*group], [unmatched])
                    .map(|[it]| Taken::Text(it))
            }
        }
    }
}

/// Two templates that each take a group of the same regex out of one variable, such as a value and
/// its unit. One match then serves both.
///
/// ```
/// use regather_expr::{Environment, Splitter, Variable};
///
/// let mut environment = Environment::default();
/// environment.allow(Variable::AttrValue);
/// let value = environment.compile(r"<< $[attr.value].replace(/^(\d+) *(.*)$/, '$1') >>")?;
/// let unit = environment.compile(r"<< $[attr.value].replaceOrBlank(/^(\d+) *(.*)$/, '$2') >>")?;
/// let splitter = Splitter::new([&value, &unit], Variable::AttrValue).unwrap();
/// assert_eq!(splitter.split("12 bar"), Some(["12", "bar"]));
/// assert_eq!(splitter.split("high"), Some(["high", ""]));
/// # Ok::<(), regather_expr::CompileError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Splitter {
    regex: Arc<Pattern>,
    groups: [usize; 2],
    keeps_unmatched: [bool; 2],
}

impl Splitter {
    /// The splitter of these templates, if they are such a pair.
    pub fn new(templates: [&Template; 2], variable: Variable) -> Option<Splitter> {
        let [first, second] = templates.map(|template| {
            match (template.0.code.first()?, template.0.shortcut.as_ref()?) {
                (Op::Variable(loaded), Shortcut::Group { regex, group, keeps_unmatched })
                    if *loaded == variable =>
                {
                    Some((regex, *group, *keeps_unmatched))
                }
                _ => None,
            }
        });
        let (first, second) = (first?, second?);
        first.0.as_regex()?.is_same_as(second.0.as_regex()?).then(|| Splitter {
            regex: first.0.clone(),
            groups: [first.1, second.1],
            keeps_unmatched: [first.2, second.2],
        })
    }

    /// What the two templates give for this text, or `None` if they must be evaluated to find out.
    #[inline]
    pub fn split<'t>(&self, text: &'t str) -> Option<[&'t str; 2]> {
        let unmatched = self.keeps_unmatched.map(|keeps| if keeps { text } else { "" });
        self.regex.as_regex()?.replace_whole(text, self.groups, unmatched)
    }
}
