//! The `like` operator.

use crate::error::{EvalError, Evaluated};

/// A pattern up to this length is tried at every place of a text. A longer one may take as many
/// steps a byte, so that no search is quadratic.
const SHORT_PATTERN: usize = 64;
/// Steps that a search may take however short the text is.
const FREE_STEPS: usize = 1 << 20;

/// Whether `text` fits a pattern in which `*` is any run of characters and `?` is any one.
pub(super) fn is_like(text: &str, pattern: &str) -> Evaluated<bool> {
    if pattern.len() <= SHORT_PATTERN {
        return fits_pieces(text, pattern, |text, piece| Ok(after_first(text, piece)));
    }
    let mut steps_left = FREE_STEPS + text.len() * SHORT_PATTERN;
    fits_pieces(&fold_each(text), &fold_each(pattern), |text, piece| match piece.contains('?') {
        true => after_first_within(text, piece, &mut steps_left),
        false => Ok(text.split_once(piece).map(|(_, later)| later)),
    })
}

/// The text with its case folded a character for a character, so that counts carry over.
pub(crate) fn fold_each(text: &str) -> String {
    text.chars().map(fold).collect()
}

fn fold(character: char) -> char {
    if character.is_ascii() {
        return character.to_ascii_lowercase();
    }
    let mut capitals = character.to_uppercase();
    let capital = if capitals.len() == 1 { capitals.next() } else { None };
    capital.unwrap_or(character).to_lowercase().next().unwrap_or(character)
}

fn fits_pieces(
    text: &str,
    pattern: &str,
    mut after_first: impl for<'t> FnMut(&'t str, &str) -> Evaluated<Option<&'t str>>,
) -> Evaluated<bool> {
    let mut pieces = pattern.split('*');
    let Some(mut rest) = after(text, pieces.next().unwrap_or("")) else { return Ok(false) };
    let Some(last) = pieces.next_back() else { return Ok(rest.is_empty()) };
    // Taking each piece at its earliest place leaves the most room for the others.
    for piece in pieces.filter(|piece| !piece.is_empty()) {
        match after_first(rest, piece)? {
            Some(later) => rest = later,
            None => return Ok(false),
        }
    }
    let mut ending = rest.chars().rev();
    Ok(last.chars().rev().all(|wanted| ending.next().is_some_and(|found| fits(found, wanted))))
}

/// What follows the first `piece` in `text`.
fn after_first<'t>(text: &'t str, piece: &str) -> Option<&'t str> {
    text.char_indices().find_map(|(start, _)| after(&text[start..], piece))
}

/// Likewise for text and a piece that are folded already, at a step for each character compared.
fn after_first_within<'t>(
    text: &'t str,
    piece: &str,
    steps_left: &mut usize,
) -> Evaluated<Option<&'t str>> {
    let Some(last_start) = text.len().checked_sub(piece.len()) else { return Ok(None) };
    'starts: for (start, _) in text.char_indices().take_while(|(start, _)| *start <= last_start) {
        let mut characters = text[start..].chars();
        for wanted in piece.chars() {
            *steps_left = steps_left.checked_sub(1).ok_or_else(|| {
                EvalError::new("the `like` pattern nearly fits at too many places of the text")
            })?;
            match characters.next() {
                None => return Ok(None),
                Some(found) if wanted != '?' && found != wanted => continue 'starts,
                Some(_) => {}
            }
        }
        return Ok(Some(characters.as_str()));
    }
    Ok(None)
}

/// What follows `piece`, if `text` starts with it.
fn after<'t>(text: &'t str, piece: &str) -> Option<&'t str> {
    let mut characters = text.chars();
    let starts =
        piece.chars().all(|wanted| characters.next().is_some_and(|found| fits(found, wanted)));
    starts.then_some(characters.as_str())
}

fn fits(found: char, wanted: char) -> bool {
    wanted == '?' || fold(found) == fold(wanted)
}
