//! How Regather compares and tidies text.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// Appends `text` with its case folded, so that texts equal but for case give the same result.
#[inline]
pub fn fold_into(text: &str, out: &mut String) {
    if text.is_ascii() {
        let start = out.len();
        out.push_str(text);
        out[start..].make_ascii_lowercase();
    } else {
        out.extend(folded_chars(text));
    }
}

/// Going through upper case brings the two small sigmas, and `ß` and `ss`, together.
fn folded_chars(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase)
}

/// `text` with its case folded.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    fold_into(text, &mut folded);
    folded
}

/// Orders two texts by their folded case.
#[inline]
pub fn compare_folded(left: &str, right: &str) -> std::cmp::Ordering {
    if left.is_ascii() && right.is_ascii() {
        let lower = |byte: u8| byte.to_ascii_lowercase();
        left.bytes().map(lower).cmp(right.bytes().map(lower))
    } else {
        folded_chars(left).cmp(folded_chars(right))
    }
}

/// Appends `text` with its case folded and its accents composed, as IDs are matched.
#[inline]
pub fn identity_into(text: &str, out: &mut String) {
    if text.is_ascii() {
        fold_into(text, out);
    } else if unicode_normalization::is_nfc(text) && !text.chars().any(is_unsteady) {
        out.extend(folded_chars(text));
    } else {
        out.extend(fold(&text.nfd().collect::<String>()).nfc());
    }
}

/// Whether folding this character might leave text that composes differently.
fn is_unsteady(character: char) -> bool {
    character.to_uppercase().len() > 1
        || character.to_lowercase().len() > 1
        || unicode_normalization::char::is_combining_mark(character)
}

/// Removes the invisible characters that word processors and web pages leave in an ID, makes each
/// dash a `-`, and trims the result.
///
/// ```
/// assert_eq!(regather_record::text::clean_id("\u{feff} P\u{2013}1\u{200b}"), "P-1");
/// ```
#[inline(always)]
pub fn clean_id(text: &str) -> Cow<'_, str> {
    let text = trim_ends(text);
    if text.is_ascii() { Cow::Borrowed(text) } else { clean_unicode_id(text) }
}

fn clean_unicode_id(text: &str) -> Cow<'_, str> {
    if !text.contains(is_lookalike) {
        return trim(text);
    }
    let visible = text.chars().filter(|character| !is_invisible(*character));
    let cleaned: String =
        visible.map(|character| if is_dash(character) { '-' } else { character }).collect();
    Cow::Owned(trim(&cleaned).into_owned())
}

/// Whether [`clean_id`] removes or replaces this character.
pub fn is_lookalike(character: char) -> bool {
    is_invisible(character) || is_dash(character)
}

fn is_invisible(character: char) -> bool {
    matches!(
        character,
        '\u{ad}'
            | '\u{61c}'
            | '\u{180e}'
            | '\u{200b}'..='\u{200f}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}'
            | '\u{feff}'
    )
}

fn is_dash(character: char) -> bool {
    matches!(
        character,
        '\u{2010}'..='\u{2015}' | '\u{2043}' | '\u{2212}' | '\u{fe58}' | '\u{fe63}' | '\u{ff0d}'
    )
}

/// Whether `text` is a number as a spreadsheet displays one whose digits do not fit its cell, such
/// as `4.01235E+11`. The dropped digits cannot be restored, so it is no ID or key.
///
/// ```
/// use regather_record::text::is_rounded_number;
///
/// assert!(["4.01235E+11", "4,01235E+11", "4E+11"].into_iter().all(is_rounded_number));
/// assert!(!["12E3", "1E+5", "A4.1E+11"].into_iter().any(is_rounded_number));
/// ```
#[inline]
pub fn is_rounded_number(text: &str) -> bool {
    let [b'1'..=b'9', fraction @ .., b'E' | b'e', b'+', b'0'..=b'9', b'0'..=b'9'] = text.as_bytes()
    else {
        return false;
    };
    match fraction {
        [] => true,
        [b'.' | b',', digits @ ..] => !digits.is_empty() && digits.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}

/// Whether `text` is an error value of a spreadsheet, as a file that was saved as text holds it.
#[inline]
pub fn is_error_literal(text: &str) -> bool {
    text.starts_with('#')
        && matches!(
            text,
            "#N/A"
                | "#REF!"
                | "#VALUE!"
                | "#DIV/0!"
                | "#NAME?"
                | "#NUM!"
                | "#NULL!"
                | "#SPILL!"
                | "#CALC!"
        )
}

/// The form under which column, attribute and class names are matched.
pub fn name_key(name: &str) -> String {
    let mut key = String::with_capacity(name.len());
    identity_into(&normalise(name), &mut key);
    key
}

fn is_no_break(character: char) -> bool {
    matches!(character, '\u{a0}' | '\u{2007}' | '\u{202f}')
}

/// As [`str::trim`], but quick for the usual text that has nothing to lose.
#[inline]
pub fn trim_ends(text: &str) -> &str {
    match text.as_bytes() {
        [b'!'..=b'~', .., b'!'..=b'~'] | [] => text,
        _ => text.trim(),
    }
}

/// Removes white space from both ends and makes no-break spaces plain.
#[inline(always)]
pub fn trim(text: &str) -> Cow<'_, str> {
    let text = trim_ends(text);
    if text.is_ascii() { Cow::Borrowed(text) } else { with_plain_spaces(text) }
}

fn with_plain_spaces(text: &str) -> Cow<'_, str> {
    if text.contains(is_no_break) { text.replace(is_no_break, " ").into() } else { text.into() }
}

/// Removes white space from both ends and makes each inner run of it one plain space.
pub fn normalise(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    let mut after_space = false;
    let untidy = text.chars().any(|character| {
        let repeated = std::mem::replace(&mut after_space, character == ' ');
        character.is_whitespace() && (repeated || character != ' ')
    });
    if !untidy {
        return Cow::Borrowed(text);
    }
    let mut tidy = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        tidy.push_str(word);
        tidy.push(' ');
    }
    tidy.pop();
    Cow::Owned(tidy)
}

/// The candidate most like `name`, if any is close enough to be what was meant.
///
/// ```
/// use regather_record::text::nearest;
///
/// assert_eq!(nearest("priorty", ["category", "priority"]), Some("priority"));
/// assert_eq!(nearest("colour", ["category", "priority"]), None);
/// assert_eq!(nearest("A", ["B"]), None);
/// ```
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // The distance is quadratic in the length, and no misspelt name is longer than this.
    let comparable = |text: &str| folded_chars(text).take(128).collect::<String>();
    let wanted = comparable(name);
    // Any single letter is one edit from any other, so it tolerates none.
    let tolerance = (wanted.chars().count() + 1) / 3;
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&wanted, &comparable(candidate)), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// `text` cut to a length that a message can quote.
pub fn excerpt(text: &str) -> Cow<'_, str> {
    const LONGEST: usize = 80;
    match (text.len() > LONGEST).then(|| text.char_indices().nth(LONGEST)).flatten() {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// What a spreadsheet calls the column at this position, from 0.
///
/// ```
/// assert_eq!([0, 25, 26, 16_383].map(regather_record::text::column_letters), ["A", "Z", "AA", "XFD"]);
/// ```
pub fn column_letters(column: usize) -> String {
    let before = if column < 26 { String::new() } else { column_letters(column / 26 - 1) };
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}
