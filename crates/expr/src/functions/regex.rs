//! Functions that search text with a regex.

use std::ops::ControlFlow::{Break, Continue};

use super::Body::Text;
use super::{Answer, PatternKind};
use crate::context::{Context, Items, append, push};
use crate::datum::Datum;
use crate::error::{EvalError, Evaluated};
use crate::regex::{Match, Regex, expand, sole_group};

family! { "Regex":
    /// The text with every match replaced. With a regex, the replacement may hold `$1`, `${name}`,
    /// `$&` and `$$`. With a text pattern, both are literal and case matters.
    replace("text, pattern, replacement") => Text(|context, text, others| replace(context, text, others, text));
    r"'P101'.replace(/([A-Z]+)(\d+)/, '$1-$2')" => "'P-101'";
    "'1.5'.replace('.', ',')" => "'1,5'";

    /// The same, but empty when nothing matches.
    replaceOrBlank("text, pattern, replacement") => Text(|context, text, others| replace(context, text, others, ""));
    r"'12 bar'.replaceOrBlank(/^\d+ (.+)/, '$1')" => "'bar'";
    r"'12'.replaceOrBlank(/^\d+ (.+)/, '$1')" => "''";

    /// The first match, or its group with this number or name; null when nothing matches.
    extract("text, regex, group?") => Text(extract), pattern: Some(PatternKind::Regex);
    r"'P-101'.extract(/\d+/)" => "'101'";
    r"'P-101'.extract(/(\w)-/, 1)" => "'P'";

    /// The list of all the matches, or of one group of each.
    extractAll("text, regex, group?") => Text(extract_all), pattern: Some(PatternKind::Regex);
    r"'P-1, P-22'.extractAll(/P-(\d+)/, 1)" => "['1', '22']";
}

/// The regex, if the datum is one and not text.
#[inline]
pub(super) fn literal<'s>(datum: &Datum<'s>) -> Option<&'s Regex> {
    match datum {
        Datum::Pattern(pattern) => pattern.as_regex(),
        _ => None,
    }
}

/// Replaces every match, or gives `unmatched`.
#[inline(always)]
fn replace<'s>(
    context: &mut Context<'s>,
    text: &'s str,
    others: &[Datum<'s>],
    unmatched: &'s str,
) -> Answer<'s> {
    let replacement = context.text(&others[1])?;
    let Some(regex) = literal(&others[0]) else {
        return match context.text(&others[0])? {
            part if part.is_empty() || !text.contains(part) => Ok(Datum::Text(unmatched)),
            part => replace_text(context, text, part, replacement),
        };
    };
    let group = sole_group(regex, replacement);
    if let Some([part]) = group.and_then(|group| regex.replace_whole(text, [group], [unmatched])) {
        return Ok(Datum::Text(part));
    }
    let mut copied = None;
    let built = context.build_with_regexes(|out, memory| {
        regex.each_match(text, memory, |found| {
            let range = found.range();
            append(out, &text[copied.replace(range.end).unwrap_or(0)..range.start])?;
            expand(regex, found, replacement, out).map(Continue)
        })?;
        copied.map_or(Ok(()), |copied| append(out, &text[copied..]))
    })?;
    Ok(if copied.is_some() { built } else { Datum::Text(unmatched) })
}

fn replace_text<'s>(
    context: &mut Context<'s>,
    text: &str,
    part: &str,
    replacement: &str,
) -> Answer<'s> {
    context.build(|out| {
        text.split(part).enumerate().try_for_each(|(index, piece)| {
            append(out, if index > 0 { replacement } else { "" })?;
            append(out, piece)
        })
    })
}

/// What `take` makes of the first match.
pub(super) fn first<'t, T>(
    context: &mut Context<'_>,
    text: &'t str,
    regex: &Regex,
    take: impl Fn(Match<'t, '_>) -> T,
) -> Evaluated<Option<T>> {
    let mut taken = None;
    regex.each_match(text, context.regexes, |found| {
        taken = Some(take(found));
        Ok(Break(()))
    })?;
    Ok(taken)
}

fn chosen_group(regex: &Regex, choice: Option<&Datum<'_>>) -> Evaluated<usize> {
    let group = match choice {
        None => Some(0),
        Some(Datum::Text(name)) => regex.group_named(name),
        Some(number) => {
            number.whole()?.and_then(|number| regex.get_group_index(number.try_into().ok()?))
        }
    };
    group.ok_or_else(|| {
        let choice = choice.map_or_default(Datum::quoted);
        EvalError::new(format_args!("the regex has no group {choice}"))
    })
}

fn extract<'s>(context: &mut Context<'s>, text: &'s str, others: &[Datum<'s>]) -> Answer<'s> {
    let regex = context.regexes.resolve(others[0])?;
    let group = chosen_group(&regex, others.get(1))?;
    Ok(first(context, text, &regex, |found| found.group(group))?.map_or(Datum::Null, Datum::Text))
}

fn extract_all<'s>(context: &mut Context<'s>, text: &'s str, others: &[Datum<'s>]) -> Answer<'s> {
    let regex = context.regexes.resolve(others[0])?;
    let group = chosen_group(&regex, others.get(1))?;
    let mut items = Items::new();
    regex.each_match(text, context.regexes, |found| {
        push(&mut items, Datum::Text(found.group(group))).map(Continue)
    })?;
    context.list(&items)
}

pub(super) fn split<'s>(context: &mut Context<'s>, text: &'s str, regex: &Regex) -> Answer<'s> {
    let (mut items, mut start) = (Items::new(), 0);
    regex.each_match(text, context.regexes, |found| {
        let separator = found.range();
        // An empty match at either end separates nothing.
        if separator.end > 0 && separator.start < text.len() {
            push(&mut items, Datum::Text(&text[start..separator.start]))?;
            start = separator.end;
        }
        Ok(Continue(()))
    })?;
    push(&mut items, Datum::Text(&text[start..]))?;
    context.list(&items)
}
