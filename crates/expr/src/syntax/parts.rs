//! Cutting a template into plain text and expressions.

use std::ops::Range;

use super::Expr;
use super::parser::Parser;
use crate::error::Problem;

/// The opening and closing marks of an expression.
const DELIMITERS: [(&str, &str); 2] = [("<<", ">>"), ("{{", "}}")];

#[derive(Debug)]
pub(crate) enum Part {
    Text(Range<usize>),
    Expression(Box<Expr>),
}

pub(crate) fn parse(template: &str) -> Result<Vec<Part>, Box<Problem>> {
    let mut parts = Vec::new();
    let mut at = 0;
    while let Some((offset, closer)) = find_opening(&template[at..]) {
        let opening = at + offset;
        parts.extend((offset > 0).then_some(Part::Text(at..opening)));
        let (expression, end) = Parser::new(template, opening, closer).enclosed()?;
        parts.push(Part::Expression(expression));
        at = end;
    }
    parts.extend((at < template.len()).then_some(Part::Text(at..template.len())));
    Ok(parts)
}

/// Where the first expression opens, and what will close it. In `<<<@A>>>` the outer marks are text.
fn find_opening(text: &str) -> Option<(usize, &'static str)> {
    let bytes = text.as_bytes();
    (0..bytes.len()).find_map(|at| {
        let (_, closer) = opening_at(&bytes[at..])?;
        let opens_later =
            opening_at(&bytes[at + 1..]).is_some() && !bytes[at + 2..].starts_with(b"<#");
        (!opens_later).then_some((at, closer))
    })
}

fn opening_at(bytes: &[u8]) -> Option<(&'static str, &'static str)> {
    DELIMITERS.into_iter().find(|(opener, _)| bytes.starts_with(opener.as_bytes()))
}

/// The length of the `#` comment that starts `text`. It runs to the line's end, but stops at a
/// closing mark on that line unless the expression is closed further down.
pub(super) fn line_comment_length(text: &str, closer: &str) -> usize {
    let bytes = text.as_bytes();
    let ends_line = |at: usize| bytes[at] == b'\n';
    let closes = |at: usize| bytes[at..].starts_with(closer.as_bytes());
    let opens = |at: usize| opening_at(&bytes[at..]).is_some();
    let Some(stop) = (0..bytes.len()).find(|&at| ends_line(at) || closes(at)) else {
        return bytes.len();
    };
    let line_end =
        (stop..bytes.len()).find(|&at| ends_line(at) || opens(at)).filter(|&at| ends_line(at));
    let is_closed_below = |&end: &usize| {
        end == stop || (end..bytes.len()).find(|&at| closes(at) || opens(at)).is_some_and(closes)
    };
    line_end.filter(is_closed_below).unwrap_or(stop)
}
