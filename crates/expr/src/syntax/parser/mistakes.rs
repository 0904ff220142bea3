//! What the parser says when it cannot go on.

use std::ops::Range;

use regather_record::text::{excerpt, nearest};

use super::{NESTING_LIMIT, Parser};
use crate::error::Problem;
use crate::syntax::{OPERATOR_WORDS, tokens};

const DOUBLE_THE_QUOTE: &str =
    "a quote inside text is written twice; a backslash does not escape it";

impl Parser<'_> {
    /// The token that the parser has stopped at.
    fn found(&self) -> Range<usize> {
        let rest = self.rest();
        let pair = [">>", "}}", "<<", "{{", "&&", "||", "/*", "<#"]
            .iter()
            .any(|pair| rest.starts_with(pair));
        let after = tokens::word(rest).or_else(|_| tokens::number(rest)).map(|(after, _)| after);
        let length = match after.or_else(|_| tokens::text(rest).map(|(after, _)| after)) {
            Ok(after) => rest.len() - after.len(),
            Err(_) if pair => 2,
            Err(_) => rest.chars().next().map_or(0, char::len_utf8),
        };
        self.at..self.at + length
    }

    pub(super) fn expected(&self, wanted: &str) -> Box<Problem> {
        let problem = if self.rest().is_empty() {
            let opener = self.opening..self.opening + 2;
            Problem::new(
                format!("this `{}` is never closed", &self.template[opener.clone()]),
                opener,
            )
            .with_help(format!("end the expression with `{}`", self.closer))
        } else if self.is_at_open_comment() {
            Problem::new("this comment is never closed", self.found())
        } else {
            let found = excerpt(&self.template[self.found()]);
            let problem = Problem::new(format!("expected {wanted}, found `{found}`"), self.found());
            match &*found {
                "&&" => problem.with_help("write `and`"),
                "||" => problem.with_help("write `or`, or `&` to join text"),
                "!" => problem.with_help("write `not`"),
                "?" => problem.with_help("a choice is written `if a then b else c`"),
                _ => problem,
            }
        };
        Box::new(problem)
    }

    pub(super) fn expected_closer(&self, closer: &str, also: &str) -> Box<Problem> {
        self.expected_operator_or(&format!("{also}`{closer}`"))
    }

    pub(super) fn expected_operator_or(&self, wanted: &str) -> Box<Problem> {
        let mut problem = self.expected(wanted);
        if ["\\'", "\\\""].iter().any(|escape| self.template[..self.end].ends_with(escape)) {
            problem.help = Some(DOUBLE_THE_QUOTE.into());
        }
        let Ok((_, word)) = tokens::word(self.rest()) else { return problem };
        let before = self.template[..self.end].trim_end_matches(char::is_alphanumeric);
        let stem = word.to_ascii_lowercase();
        let near =
            nearest(stem.trim_end_matches("with"), OPERATOR_WORDS.into_iter().chain(["then"]));
        if stem == "not" {
            problem.help = Some(
                "here `not` goes before `in`, `starts`, `ends`, `contains`, `like` or `matches`"
                    .into(),
            );
        } else if stem == "is" {
            problem.help = Some("write `= null`, `.isSet` or `.isUnset`".into());
        } else if let Some(near) = near.filter(|near| *near != stem) {
            problem.help = Some(format!("did you mean `{near}`?"));
        } else if before.ends_with('@') {
            let name = excerpt(&self.template[before.len()..problem.span.end]);
            problem.help = Some(format!("a name with spaces goes in brackets: `@[{name}]`"));
        }
        problem
    }

    pub(super) fn expected_value(&self) -> Box<Problem> {
        let rest = self.rest();
        let is_quote = |first: char| tokens::QUOTES.iter().any(|quotes| quotes.contains(first));
        let problem = if rest.starts_with(is_quote) {
            Problem::new("this text is never closed", self.found()).with_help(DOUBLE_THE_QUOTE)
        } else if rest.starts_with("@[") || rest.starts_with("$[") {
            Problem::new("this name is never closed", self.at..self.at + 2)
                .with_help("end it with `]`; a `]` inside the name is written twice")
        } else if rest.starts_with(['@', '$']) {
            Problem::new(format!("expected a name after `{}`", &rest[..1]), self.found())
        } else if rest.starts_with('/') && !self.is_at_open_comment() {
            Problem::new("this regex is never closed", self.found()).with_help("end it with `/`")
        } else {
            return self.expected("a value");
        };
        Box::new(problem)
    }

    pub(super) fn too_deep(&self) -> Box<Problem> {
        let message = format!("the expression is nested more than {NESTING_LIMIT} deep");
        Box::new(Problem::new(message, self.found()))
    }
}
