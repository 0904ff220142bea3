//! Error messages for regexes that do not compile.

use std::ops::Range;

use regex_syntax::ast::ErrorKind;

use crate::error::Problem;

const LINEAR: &str = "regexes run in linear time, which rules this out";

pub(super) fn reject_back_reference(span: Range<usize>) -> Problem {
    Problem::new("a back-reference is not supported in a regex", span).with_help(LINEAR)
}

pub(super) fn convert_syntax_error(error: &regex_syntax::Error, pattern: &str) -> Problem {
    let (reason, span) = match error {
        regex_syntax::Error::Parse(error) => (error.kind().to_string(), error.span()),
        regex_syntax::Error::Translate(error) => (error.kind().to_string(), error.span()),
        other => return Problem::new(format!("bad regex: {other}"), 0..pattern.len()),
    };
    let span = span.start.offset..span.end.offset;
    let is = |kind| matches!(error, regex_syntax::Error::Parse(error) if *error.kind() == kind);
    if is(ErrorKind::UnsupportedLookAround) {
        Problem::new("look-around is not supported in a regex", span)
            .with_help(format!("{LINEAR}; match the surroundings in groups instead"))
    } else if is(ErrorKind::UnsupportedBackreference) || pattern.get(span.clone()) == Some("\\k") {
        reject_back_reference(span)
    } else {
        Problem::new(format!("bad regex: {reason}"), span)
    }
}
