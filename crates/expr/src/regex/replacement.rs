//! The substitutions of a replacement, such as `$1`, `${name}`, `$&` and `$$`.

use super::{Match, Regex, RegexDialect};
use crate::context::append;
use crate::error::{Evaluated, Problem};

enum Substitution {
    /// The group at this index.
    Group(usize),
    BeforeMatch,
    AfterMatch,
    Input,
}

/// The group, if the replacement is one group and nothing else.
#[inline]
pub(crate) fn sole_group(regex: &Regex, replacement: &str) -> Option<usize> {
    match parse_substitution(regex, replacement.strip_prefix('$')?)? {
        (Substitution::Group(group), "") => Some(group),
        _ => None,
    }
}

/// Appends the replacement for one match. A `$` that starts no substitution is a literal.
#[inline]
pub(crate) fn expand(
    regex: &Regex,
    found: Match,
    mut replacement: &str,
    out: &mut String,
) -> Evaluated<()> {
    while let Some(dollar) = replacement.bytes().position(|byte| byte == b'$') {
        append(out, &replacement[..dollar])?;
        let after = &replacement[dollar + 1..];
        let (text, rest) = match parse_substitution(regex, after) {
            Some((Substitution::Group(group), rest)) => (found.group(group), rest),
            Some((Substitution::BeforeMatch, rest)) => (&found.text[..found.range().start], rest),
            Some((Substitution::AfterMatch, rest)) => (&found.text[found.range().end..], rest),
            Some((Substitution::Input, rest)) => (found.text, rest),
            None => ("$", after.trim_prefix('$')),
        };
        append(out, text)?;
        replacement = rest;
    }
    append(out, replacement)
}

/// Rejects `$10` where there is a group 1 but no group 10. .NET reads it as literal text, whereas
/// its author almost always means group 1 and then a zero.
pub(crate) fn check_replacement(regex: &Regex, replacement: &str) -> Result<(), Problem> {
    if regex.dialect == RegexDialect::Format1 {
        return Ok(());
    }
    for after_dollar in replacement.split("$$").flat_map(|part| part.split('$').skip(1)) {
        let (digits, _) = split_digits(after_dollar);
        if let Some((first, others)) = digits.split_at_checked(1)
            && regex.group_named(digits).is_none()
            && regex.group_named(first).is_some()
        {
            let help = format!(
                "write `${{{first}}}{others}` for group {first} and then `{others}`, \
                 or `$${digits}` for literal text"
            );
            return Err(
                Problem::new(format!("the regex has no group {digits}"), 0..0).with_help(help)
            );
        }
    }
    Ok(())
}

/// Parses the text after a `$`, and returns the substitution and the remaining text.
#[inline(always)]
fn parse_substitution<'r>(regex: &Regex, text: &'r str) -> Option<(Substitution, &'r str)> {
    let substitution = match (text.as_bytes().first()?, regex.dialect) {
        (b'0'..=b'9', _) => {
            let (number, rest) = parse_group_number(regex, text)?;
            return Some((Substitution::Group(regex.get_group_index(number)?), rest));
        }
        (b'{', _) => {
            let (name, rest) = text[1..].split_at(text[1..].find(['}', '$'])?);
            return Some((Substitution::Group(regex.group_named(name)?), rest.strip_prefix('}')?));
        }
        (_, RegexDialect::Format1) => return None,
        (b'&', _) => Substitution::Group(0),
        (b'+', _) => Substitution::Group(*regex.group_indices.last()?),
        (b'`', _) => Substitution::BeforeMatch,
        (b'\'', _) => Substitution::AfterMatch,
        (b'_', _) => Substitution::Input,
        _ => return None,
    };
    Some((substitution, &text[1..]))
}

/// .NET takes every digit. Format 1 takes one, or two if they are the number of a group.
#[inline(always)]
fn parse_group_number<'r>(regex: &Regex, text: &'r str) -> Option<(usize, &'r str)> {
    let (digits, _) = split_digits(text);
    if let [digit] = digits.as_bytes() {
        return Some((usize::from(digit - b'0'), &text[1..]));
    }
    let length = match regex.dialect {
        RegexDialect::DotNet => digits.len(),
        RegexDialect::Format1 if regex.group_named(&digits[..2]).is_some() => 2,
        RegexDialect::Format1 => 1,
    };
    Some((digits[..length].parse().ok()?, &text[length..]))
}

#[inline(always)]
fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}
