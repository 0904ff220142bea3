//! From the place of a setting to its bytes in the TOML text.

use std::ops::Range;

use regather_record::Mistake;
use regather_record::settings::same_name;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::register::ancestors;

/// How far a place could be followed.
struct Reached<'a, 'text> {
    key: Range<usize>,
    value: &'a Spanned<DeValue<'text>>,
    /// How many keys of the place were left over.
    missing: usize,
}

/// The bytes at fault. A setting that was left out gives the name of its table.
pub(super) fn span(text: &str, mistake: &Mistake) -> Option<Range<usize>> {
    let (root, _) = DeTable::parse_recoverable(text);
    let root = Spanned::new(root.span(), DeValue::Table(root.into_inner()));
    let keys: Vec<&str> = mistake.place.keys().iter().map(String::as_str).collect();
    let own = follow(&root, &keys)?;
    let reached = if own.missing == 0 { own } else { inherited(&root, &keys).unwrap_or(own) };
    let (key, value) = (reached.key, reached.value.span());
    let about_its_name = mistake.message.contains(&format!("`{}`", text.get(key.clone())?));
    Some(match (reached.value.get_ref(), &mistake.span) {
        _ if reached.missing > 0 => key,
        (DeValue::String(_), Some(span)) => {
            let literal = text.get(value.clone())?;
            value.start + offset_in(literal, span.start)..value.start + offset_in(literal, span.end)
        }
        (DeValue::Table(_) | DeValue::Array(_), _) => key,
        _ if about_its_name => key,
        _ => value,
    })
}

/// A register's setting in the nearest group that has it, or in the defaults.
fn inherited<'a, 'text>(
    root: &'a Spanned<DeValue<'text>>,
    keys: &[&str],
) -> Option<Reached<'a, 'text>> {
    let ["register", path, setting @ ..] = keys else { return None };
    let tables = ancestors(path).map(|group| vec!["group", group]).chain([vec!["defaults"]]);
    tables
        .filter_map(|table| follow(root, &[&table, setting].concat()))
        .find(|reached| reached.missing < setting.len())
}

fn follow<'a, 'text>(
    root: &'a Spanned<DeValue<'text>>,
    keys: &[&str],
) -> Option<Reached<'a, 'text>> {
    let mut reached = Reached { key: 0..0, value: root, missing: keys.len() };
    for &name in keys {
        let next = match reached.value.get_ref() {
            DeValue::Array(items) => name
                .parse()
                .ok()
                .and_then(|at: usize| items.get(at))
                .map(|item| (item.span(), item)),
            value => entry(value, name)
                // One value alone stands for a list of one.
                .or_else(|| (name == "0").then(|| (reached.key.clone(), reached.value))),
        };
        let Some((key, value)) = next else { break };
        reached = Reached { key, value, missing: reached.missing - 1 };
    }
    (reached.missing < keys.len()).then_some(reached)
}

fn entry<'a, 'text>(
    table: &'a DeValue<'text>,
    name: &str,
) -> Option<(Range<usize>, &'a Spanned<DeValue<'text>>)> {
    let entries = table.as_table()?;
    let (key, value) = (entries.iter().find(|(key, _)| key.get_ref() == name))
        .or_else(|| entries.iter().find(|(key, _)| same_name(key.get_ref(), name)))?;
    Some((key.span(), value))
}

/// Where the byte at `offset` of a string's value lies in its literal, quotes and escapes included.
fn offset_in(literal: &str, offset: usize) -> usize {
    let mut rest = match literal.strip_prefix("'''").or_else(|| literal.strip_prefix("\"\"\"")) {
        Some(body) => body.strip_prefix("\r\n").or_else(|| body.strip_prefix('\n')).unwrap_or(body),
        None => literal.get(1..).unwrap_or_default(),
    };
    let mut decoded = 0;
    while let Some(character) = rest.chars().next().filter(|_| decoded < offset) {
        let (written, meant) = match rest.strip_prefix('\\') {
            Some(escape) if literal.starts_with('"') => escape_lengths(escape),
            _ => (character.len_utf8(), character.len_utf8()),
        };
        rest = rest.get(written..).unwrap_or_default();
        decoded += meant;
    }
    literal.len() - rest.len()
}

/// The bytes that an escape takes, with its backslash, and the bytes that it stands for.
fn escape_lengths(escape: &str) -> (usize, usize) {
    let digits = match escape.chars().next() {
        Some('x') => 2,
        Some('u') => 4,
        Some('U') => 8,
        Some(' ' | '\t' | '\r' | '\n') => return (1 + escape.len() - escape.trim_start().len(), 0),
        _ => return (2, 1),
    };
    let code = escape.get(1..=digits).and_then(|hex| u32::from_str_radix(hex, 16).ok());
    (2 + digits, code.and_then(char::from_u32).map_or(1, char::len_utf8))
}
