//! What can go wrong: in a template, or on a row.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use regather_record::pattern::{PatternError, ValueError};
use regather_record::{Mistake, Mistakes, Place};

/// One mistake in a template.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Problem {
    pub message: String,
    pub span: Range<usize>,
    pub help: Option<String>,
}

impl Problem {
    pub(crate) fn new(message: impl Into<String>, span: Range<usize>) -> Problem {
        Problem { message: message.into(), span, help: None }
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> Problem {
        Problem { help: Some(help.into()), ..self }
    }

    /// The same, for a text that starts this far into the template.
    pub(crate) fn moved_by(self, offset: usize) -> Problem {
        Problem { span: self.span.start + offset..self.span.end + offset, ..self }
    }

    pub(crate) fn into_mistake(self, place: Place) -> Mistake {
        let mut mistake = Mistake::new(place, self.message);
        (mistake.span, mistake.help) = (Some(self.span), self.help);
        mistake
    }
}

impl From<PatternError> for Problem {
    fn from(error: PatternError) -> Problem {
        Problem::new(error.message, error.span)
    }
}

/// The mistakes in a template. It displays as the first, and [renders](Self::render) them all.
///
/// ```
/// let error = regather_expr::Environment::default().compile("<< @Tag.toUper >>").unwrap_err();
/// assert_eq!(error.message(), "unknown function `toUper`");
/// assert_eq!(error.span(), 8..14);
/// assert_eq!(error.help(), Some("did you mean `toUpper`?"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct CompileError {
    template: Arc<str>,
    first: Problem,
    others: Vec<Problem>,
}

impl CompileError {
    pub(crate) fn new(template: &str, first: Problem, others: Vec<Problem>) -> CompileError {
        CompileError { template: template.into(), first, others }
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.first.message
    }

    /// The bytes at fault within the template.
    pub fn span(&self) -> Range<usize> {
        self.first.span.clone()
    }

    /// What would mend it.
    pub fn help(&self) -> Option<&str> {
        self.first.help.as_deref()
    }

    /// Every mistake, as ones in the setting at `place`.
    #[doc(hidden)]
    pub fn into_mistakes(self, place: &Place) -> Mistakes {
        let problems = [self.first].into_iter().chain(self.others);
        Mistakes(problems.map(|problem| problem.into_mistake(place.clone())).collect())
    }

    /// Every mistake with its place underlined.
    pub fn render(&self) -> String {
        self.render_with(&Renderer::plain())
    }

    /// The same, coloured with ANSI escape codes.
    pub fn coloured(&self) -> String {
        self.render_with(&Renderer::styled())
    }

    fn render_with(&self, renderer: &Renderer) -> String {
        let render = |problem: &Problem| {
            let place = AnnotationKind::Primary.span(problem.span.clone());
            let group = Group::with_title(Level::ERROR.primary_title(&problem.message))
                .element(Snippet::source(&*self.template).annotation(place))
                .elements(problem.help.iter().map(|help| Level::HELP.message(help)));
            renderer.render(&[group])
        };
        [&self.first].into_iter().chain(&self.others).map(render).collect::<Vec<_>>().join("\n\n")
    }
}

impl fmt::Display for CompileError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.message())?;
        self.help().iter().try_for_each(|help| write!(formatter, " ({help})"))
    }
}

/// Why a template has no value on one row.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct EvalError(Box<str>);

impl EvalError {
    #[cold]
    pub(crate) fn new(message: impl fmt::Display) -> EvalError {
        EvalError(message.to_string().into())
    }

    /// The same, saying which function it came from.
    #[cold]
    pub(crate) fn within(self, function: &str) -> EvalError {
        EvalError::new(format_args!("{function}: {self}"))
    }
}

impl From<ValueError> for EvalError {
    fn from(error: ValueError) -> EvalError {
        EvalError::new(error)
    }
}

impl From<Problem> for EvalError {
    fn from(problem: Problem) -> EvalError {
        EvalError::new(problem.message)
    }
}

/// What a step of evaluation gives.
pub(crate) type Evaluated<T> = Result<T, EvalError>;
