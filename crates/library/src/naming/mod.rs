//! Naming templates: checking IDs, correcting them, and finding them in free text.

mod element;
mod matcher;
mod template;

use hashbrown::HashSet;

use element::Fit;
use matcher::LONGEST;
pub(crate) use matcher::{translate_pattern, whole_match};
use template::Outcome;
pub(crate) use template::Template;

/// The templates that an ID is held against.
pub(crate) trait Templates<'a>: Iterator<Item = &'a Template> + Clone {}

impl<'a, T: Iterator<Item = &'a Template> + Clone> Templates<'a> for T {}

/// Whether an ID is written just as one of the templates, or its rebuilding, would have it.
pub(crate) fn fits<'a>(mut templates: impl Templates<'a>, id: &str) -> bool {
    templates.any(|template| {
        template.fits(id, Fit::Exact)
            || (!id.contains(char::is_lowercase) && template.fits(id, Fit::Capitals))
    })
}

/// Appends the one ID that `text` loosely stands for, if there is just one.
pub(crate) fn resolve<'a>(templates: impl Templates<'a>, text: &str, out: &mut String) -> bool {
    let mut buffer = [0; LONGEST];
    let Some(text) = capitals(text.trim(), &mut buffer) else { return false };
    // An ID that is already right stays, whatever else it might loosely be taken for.
    if templates.clone().any(|template| template.fits(text, Fit::Capitals)) {
        out.push_str(text);
        return true;
    }
    let start = out.len();
    for template in templates {
        let end = out.len();
        let agrees = match template.rebuild(text, out) {
            Outcome::NoMatch => continue,
            Outcome::Match if start == end => continue,
            Outcome::Match => out[start..end] == out[end..],
            Outcome::Ambiguous => false,
        };
        out.truncate(if agrees { end } else { start });
        if !agrees {
            return false;
        }
    }
    out.len() > start
}

/// The text in capitals, with the dashes and spaces of word processors made plain, if it fits.
#[inline]
fn capitals<'a>(text: &'a str, buffer: &'a mut [u8; LONGEST]) -> Option<&'a str> {
    if text.len() <= LONGEST && text.bytes().all(|byte| matches!(byte, b' '..=b'`')) {
        return Some(text);
    }
    let mut length = 0;
    let mut push = |character: char| {
        let room = buffer.get_mut(length..length + character.len_utf8())?;
        length += character.encode_utf8(room).len();
        Some(())
    };
    for character in text.chars() {
        match character {
            ' '..='~' => push(character.to_ascii_uppercase()),
            '\u{2010}'..='\u{2015}' | '\u{2212}' => push('-'),
            _ if character.is_whitespace() => push(' '),
            _ => character.to_uppercase().try_for_each(&mut push),
        }?;
    }
    str::from_utf8(&buffer[..length]).ok()
}

/// The distinct IDs in free text, corrected, in order.
///
/// A loose match must lie within one word, or "2 of 3" would be taken for a tag.
pub(crate) fn discover<'a>(templates: impl Templates<'a>, text: &str) -> Vec<String> {
    let words = words(text);
    let (mut found, mut seen, mut next) = (Vec::new(), HashSet::new(), 0);
    while let Some(&(start, _)) = words.get(next) {
        let reach = words[next..].iter().take_while(|(_, end)| end - start <= LONGEST).count();
        let longest = (next..next + reach).rev().find_map(|last| {
            let (candidate, mut id) = (&text[start..words[last].1], String::new());
            let may_be =
                !candidate.contains(char::is_whitespace) || fits(templates.clone(), candidate);
            (may_be && resolve(templates.clone(), candidate, &mut id)).then_some((last, id))
        });
        next = longest.as_ref().map_or(next, |(last, _)| *last) + 1;
        found.extend(longest.map(|(_, id)| id).filter(|id| seen.insert(id.clone())));
    }
    found
}

/// The starts and ends of runs of letters and digits, which a single dash or underscore joins.
fn words(text: &str) -> Vec<(usize, usize)> {
    let mut words: Vec<(usize, usize)> = Vec::new();
    for (at, character) in text.char_indices().filter(|(_, it)| it.is_alphanumeric()) {
        let after = at + character.len_utf8();
        match words.last_mut() {
            Some((_, end)) if matches!(&text[*end..at], "" | "-" | "_") => *end = after,
            _ => words.push((at, after)),
        }
    }
    words
}
