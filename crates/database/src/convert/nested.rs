//! PostgreSQL's array and range literals. Each element is converted as a column of its type is,
//! and the server checks the brackets.

use regather_record::CellKind;
use regather_record::table::ConversionOptions;

use super::{Converted, Input, Result, ValueType};

pub(super) fn convert_array(input: Input<'_>, element: &ValueType, out: &mut String) -> Result {
    // Bounds such as `[0:1]=` may come first.
    let literal = match input.text.split_once('=') {
        Some((bounds, literal)) if bounds.starts_with('[') => literal,
        _ => input.text,
    };
    if literal.strip_circumfix('{', '}').is_none() {
        return Err(input.reject("is not an array literal, such as `{a,b}`"));
    }
    if *element == ValueType::Other {
        return Ok(Converted::Unchanged);
    }
    out.push_str(&input.text[..input.text.len() - literal.len()]);
    let syntax = Syntax { delimiters: &['{', '}', ','], keyword: "null" };
    convert_elements(input, literal, syntax, element, out)
}

pub(super) fn convert_range(input: Input<'_>, bound: &ValueType, out: &mut String) -> Result {
    if !input.text.starts_with(['[', '(', '{']) && !input.text.eq_ignore_ascii_case("empty") {
        return Err(input.reject("is not a range literal, such as `[1,5)`"));
    }
    let syntax = Syntax { delimiters: &['[', ']', '(', ')', '{', '}', ','], keyword: "empty" };
    convert_elements(input, input.text, syntax, bound, out)
}

#[derive(Clone, Copy)]
struct Syntax {
    delimiters: &'static [char],
    /// The word that is no value unless it is quoted.
    keyword: &'static str,
}

fn convert_elements(
    input: Input<'_>,
    mut rest: &str,
    syntax: Syntax,
    value_type: &ValueType,
    out: &mut String,
) -> Result {
    // A comma separates elements here, so it is no decimal separator.
    let options = &ConversionOptions { decimal_separator: None, ..input.options.clone() };
    let mut outcome = Converted::Rewritten;
    let mut element = String::new();
    let mut converted = String::new();
    loop {
        rest = rest.trim_ascii_start();
        if rest.is_empty() {
            return Ok(outcome);
        }
        let length = unquote_element(rest, syntax, &mut element)
            .ok_or_else(|| input.reject("has a quote or an escape that does not end"))?;
        let (token, after) = rest.split_at(length.max(1));
        rest = after;
        if length == 0 || token.trim_ascii_end().eq_ignore_ascii_case(syntax.keyword) {
            out.push_str(token);
            continue;
        }
        converted.clear();
        let cell = Input { text: &element, kind: CellKind::Text, options, ..input };
        let result = value_type.convert(cell, &mut converted)?;
        if result == Converted::Rounded {
            outcome = result;
        }
        append_quoted(if result == Converted::Unchanged { &element } else { &converted }, out);
    }
}

/// Replaces `element` by the element that starts `text`, and returns its length in `text`.
fn unquote_element(text: &str, syntax: Syntax, element: &mut String) -> Option<usize> {
    element.clear();
    let mut is_quoted = false;
    // Unquoted spaces at the end are not part of the element.
    let mut significant_length = 0;
    let mut end = text.len();
    let mut characters = text.char_indices().peekable();
    while let Some((offset, character)) = characters.next() {
        match character {
            '\\' => element.push(characters.next()?.1),
            '"' if is_quoted && characters.next_if(|(_, next)| *next == '"').is_some() => {
                element.push('"');
            }
            '"' => is_quoted = !is_quoted,
            _ if !is_quoted && syntax.delimiters.contains(&character) => {
                end = offset;
                break;
            }
            _ => element.push(character),
        }
        if is_quoted || !character.is_ascii_whitespace() {
            significant_length = element.len();
        }
    }
    element.truncate(significant_length);
    (!is_quoted).then_some(end)
}

fn append_quoted(element: &str, out: &mut String) {
    out.push('"');
    for character in element.chars() {
        if matches!(character, '"' | '\\') {
            out.push('\\');
        }
        out.push(character);
    }
    out.push('"');
}
