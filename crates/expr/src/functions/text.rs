//! Functions on text. They count characters, from 1, and clip at the ends.

use regather_record::text::normalise;

use super::Answer;
use super::Body::{Plain, Text};
use crate::context::{Context, check_size};
use crate::datum::Datum;
use crate::error::{EvalError, Evaluated};
use crate::operators::fold_each;

family! { "Text":
    /// The text in capitals.
    toUpperCase | toUpper | upper("text") => Text(|context, text, _| recase(context, text, str::make_ascii_uppercase, str::to_uppercase));
    "'Rührer-1'.toUpper" => "'RÜHRER-1'";

    /// The text in small letters.
    toLowerCase | toLower | lower("text") => Text(|context, text, _| recase(context, text, str::make_ascii_lowercase, str::to_lowercase));
    "'P-101A'.toLower" => "'p-101a'";

    /// The text with a capital at the start of each word, and small letters elsewhere.
    toTitleCase | toTitle("text") => Text(|context, text, _| to_title_case(context, text));
    "'OWNER''S non-return valve'.toTitle" => "'Owner''s Non-Return Valve'";

    /// The text without white space at either end.
    trim("text") => Text(|_, text, _| Ok(Datum::Text(trim(text))));
    "' a b '.trim" => "'a b'";

    /// The text without white space at its start.
    trimStart("text") => Text(|_, text, _| Ok(Datum::Text(text.trim_start())));
    "' a '.trimStart" => "'a '";

    /// The text without white space at its end.
    trimEnd("text") => Text(|_, text, _| Ok(Datum::Text(text.trim_end())));
    "' a '.trimEnd" => "' a'";

    /// The text trimmed, with each run of white space made one space.
    sanitise | simplifyWhitespace("text") => Text(|context, text, _| context.keep_cow(normalise(text)));
    "' gate   valve'.sanitise" => "'gate valve'";

    /// The first characters.
    left("text, count") => Text(|_, text, others| counted(&others[0], |count| &text[..offset(text, count)]));
    "'20°C'.left(3)" => "'20°'";

    /// The last characters.
    right("text, count") => Text(|_, text, others| counted(&others[0], |count| last(text, count)));
    "'20°C'.right(2)" => "'°C'";

    /// The characters from `start`: `length` of them, or all.
    substring("text, start, length?") => Text(|_, text, others| substring(text, others));
    "'A1-PT-7'.substring(4, 2)" => "'PT'";
    "'A1-PT-7'.substring(4)" => "'PT-7'";

    /// The number of characters in a text, or of values in a list.
    length | len("text") => Plain(length);
    "'20°C'.length" => "4";

    /// The text widened at its start by `character`, or by spaces. It is never cut.
    padLeft("text, width, character?") => Text(|context, text, others| pad(context, "", text, others));
    "7.padLeft(3, '0')" => "'007'";

    /// The text widened at its end by `character`, or by spaces. It is never cut.
    padRight("text, width, character?") => Text(|context, text, others| pad(context, text, "", others));
    "'ab'.padRight(4, '.')" => "'ab..'";

    /// The list of the parts between separators, which may be text or a regex. An empty separator
    /// gives the characters, and empty text an empty list.
    split("text, separator") => Text(split);
    "'a;;b'.split(';')" => "['a', '', 'b']";
    "'a, b;c'.split(/[,;] */)" => "['a', 'b', 'c']";

    /// The text before the first `part`, ignoring case; all of it if there is none.
    before("text, part") => Text(|context, text, others| Ok(Datum::Text(find(context, text, others[0])?.map_or(text, |(start, _)| &text[..start]))));
    "'A1-PT-7'.before('-')" => "'A1'";
    "'A1'.before('-')" => "'A1'";

    /// The text after the first `part`, ignoring case; empty if there is none.
    after("text, part") => Text(|context, text, others| Ok(Datum::Text(find(context, text, others[0])?.map_or("", |(_, end)| &text[end..]))));
    "'A1-PT-7'.after('-')" => "'PT-7'";
    "'A1'.after('-')" => "''";

    /// The position of the first `part`, ignoring case; 0 if there is none.
    indexOf("text, part") => Text(|context, text, others| Ok(find(context, text, others[0])?.map_or(0, |(start, _)| text[..start].chars().count() + 1).into()));
    "'20°C'.indexOf('c')" => "4";
    "'20°C'.indexOf('F')" => "0";

    /// The digits that the text starts with.
    leadingDigits("text") => Text(|_, text, _| Ok(leading(text, is_digit)));
    "'110FT20'.leadingDigits" => "'110'";

    /// The digits that the text ends with.
    trailingDigits("text") => Text(|_, text, _| Ok(trailing(text, is_digit)));
    "'110FT20'.trailingDigits" => "'20'";

    /// The letters that the text starts with.
    leadingLetters("text") => Text(|_, text, _| Ok(leading(text, char::is_alphabetic)));
    "'PSV12A'.leadingLetters" => "'PSV'";

    /// The letters that the text ends with.
    trailingLetters("text") => Text(|_, text, _| Ok(trailing(text, char::is_alphabetic)));
    "'PSV12A'.trailingLetters" => "'A'";

    /// The text with its braces made parentheses, as an EIWM ID needs.
    fixAvevaNetId | fixAnetId("text") => Text(|context, text, _| without_braces(context, text));
    "'P{1}'.fixAnetId" => "'P(1)'";
}

#[inline(always)]
fn recase<'s>(
    context: &mut Context<'s>,
    text: &'s str,
    ascii: fn(&mut str),
    any: fn(&str) -> String,
) -> Answer<'s> {
    if !text.is_ascii() {
        return Ok(Datum::Text(context.keep(&any(text))?));
    }
    let copy = context.keep(text)?;
    ascii(copy);
    Ok(Datum::Text(copy))
}

#[inline(always)]
fn trim(text: &str) -> &str {
    let text = text.trim_ascii();
    let is_plain = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_graphic);
    if is_plain(text.as_bytes().first()) && is_plain(text.as_bytes().last()) {
        text
    } else {
        text.trim()
    }
}

fn to_title_case<'s>(context: &mut Context<'s>, text: &str) -> Answer<'s> {
    context.build(|out| {
        let mut in_word = false;
        for character in text.to_lowercase().chars() {
            if in_word {
                out.push(character);
            } else {
                out.extend(character.to_uppercase());
            }
            let continues = matches!(character, '\'' | '’' | '\u{300}'..='\u{36f}');
            in_word = character.is_alphanumeric() || (in_word && continues);
        }
        Ok(())
    })
}

fn clipped(count: i64) -> usize {
    count.max(0).try_into().unwrap_or(usize::MAX)
}

/// The part that `cut` gives for a count, or null if the count is unset.
#[inline(always)]
fn counted<'s>(count: &Datum<'s>, cut: impl FnOnce(usize) -> &'s str) -> Answer<'s> {
    Ok(count.whole()?.map_or(Datum::Null, |count| Datum::Text(cut(clipped(count)))))
}

/// The bytes that the first `count` characters take.
#[inline]
fn offset(text: &str, count: usize) -> usize {
    match text.get(..count) {
        Some(start) if start.is_ascii() => count,
        _ => text.char_indices().nth(count).map_or(text.len(), |(offset, _)| offset),
    }
}

fn last(text: &str, count: usize) -> &str {
    &text[text.char_indices().rev().take(count).last().map_or(text.len(), |(offset, _)| offset)..]
}

fn substring<'s>(text: &'s str, others: &[Datum<'s>]) -> Answer<'s> {
    let Some(start) = others[0].whole()? else { return Ok(Datum::Null) };
    let rest = &text[offset(text, clipped(start.saturating_sub(1)))..];
    match others.get(1) {
        Some(length) => counted(length, |length| &rest[..offset(rest, length)]),
        None => Ok(Datum::Text(rest)),
    }
}

fn length<'s>(context: &mut Context<'s>, arguments: &[Datum<'s>]) -> Answer<'s> {
    Ok(match arguments[0] {
        Datum::Null => Datum::Null,
        Datum::List(items) => items.len().into(),
        other => context.text(&other)?.chars().count().into(),
    })
}

/// Puts the padding between `before` and `after`, one of which is empty.
#[inline(always)]
fn pad<'s>(
    context: &mut Context<'s>,
    before: &'s str,
    after: &'s str,
    others: &[Datum<'s>],
) -> Answer<'s> {
    let text = if before.is_empty() { after } else { before };
    let Some(width) = others[0].whole()? else { return Ok(Datum::Null) };
    let filler = others.get(1).map_or(Ok(" "), |filler| context.text(filler))?;
    let Ok(filler) = filler.parse::<char>() else {
        return Err(EvalError::new(format_args!(
            "the padding {} is not one character",
            Datum::Text(filler).quoted()
        )));
    };
    let length = if text.is_ascii() { text.len() } else { text.chars().count() };
    let missing = clipped(width).saturating_sub(length);
    if missing == 0 {
        return Ok(Datum::Text(text));
    }
    check_size(missing.saturating_mul(filler.len_utf8()))?;
    context.build(|out| {
        out.push_str(before);
        (0..missing).for_each(|_| out.push(filler));
        out.push_str(after);
        Ok(())
    })
}

fn split<'s>(context: &mut Context<'s>, text: &'s str, others: &[Datum<'s>]) -> Answer<'s> {
    if text.is_empty() {
        return Ok(Datum::List(&[]));
    }
    if let Some(regex) = super::regex::literal(&others[0]) {
        return super::regex::split(context, text, regex);
    }
    match context.text(&others[0])? {
        "" => context.texts(text.split_inclusive(|_| true)),
        separator => context.texts(text.split(separator)),
    }
}

/// Where `part` first starts and ends in `text`, ignoring case unless it is a regex.
fn find<'s>(
    context: &mut Context<'s>,
    text: &str,
    part: Datum<'s>,
) -> Evaluated<Option<(usize, usize)>> {
    if let Some(regex) = super::regex::literal(&part) {
        return super::regex::first(context, text, regex, |found| {
            (found.range().start, found.range().end)
        });
    }
    let part = context.text(&part)?;
    if text.is_ascii() && part.is_ascii() && (1..32).contains(&part.len()) {
        let start = text
            .as_bytes()
            .windows(part.len())
            .position(|here| here.eq_ignore_ascii_case(part.as_bytes()));
        return Ok(start.map(|start| (start, start + part.len())));
    }
    let folded = fold_each(text);
    Ok(folded.find(&fold_each(part)).map(|at| {
        let start = offset(text, folded[..at].chars().count());
        (start, start + offset(&text[start..], part.chars().count()))
    }))
}

fn is_digit(character: char) -> bool {
    character.is_ascii_digit()
}

fn leading(text: &str, is_wanted: fn(char) -> bool) -> Datum<'_> {
    Datum::Text(&text[..text.len() - text.trim_start_matches(is_wanted).len()])
}

fn trailing(text: &str, is_wanted: fn(char) -> bool) -> Datum<'_> {
    Datum::Text(&text[text.trim_end_matches(is_wanted).len()..])
}

fn without_braces<'s>(context: &mut Context<'s>, text: &str) -> Answer<'s> {
    context.build(|out| {
        out.extend(text.chars().map(|character| match character {
            '{' => '(',
            '}' => ')',
            other => other,
        }));
        Ok(())
    })
}
