//! `${NAME}` in a project file, which stands for a value that the host supplies.

use std::sync::Arc;

use regather_record::settings::same_name;
use regather_record::{Mistake, Mistakes, Place};

use crate::diagnostics::NO_VALUE;

/// Gives the value of a name, as the environment does for the command line.
pub(crate) type Resolver = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

fn is(key: &str, names: &[&str]) -> bool {
    names.iter().any(|name| same_name(key, name))
}

/// Only settings that say where things are take names. Others are kept in the state, where no
/// secret belongs, and in an expression `${name}` is a group of a regex.
fn takes_names(keys: &[String]) -> bool {
    is_connection(keys) || is_path(keys)
}

fn is_connection(keys: &[String]) -> bool {
    keys.first().is_some_and(|table| is(table, &["s3", "database"]))
}

fn is_path(keys: &[String]) -> bool {
    let setting = keys.iter().rfind(|key| key.parse::<usize>().is_err());
    match (keys.first(), setting) {
        (Some(table), Some(setting)) if is(table, &["library"]) => {
            is(setting, &["library", "cfihos"])
        }
        _ if keys.iter().any(|key| is(key, &["variables", "parameter"])) => false,
        (_, Some(setting)) => {
            is(setting, &["state", "file_path", "move_when_done", "path", "rejects"])
        }
        (_, None) => false,
    }
}

/// Replaces each `${NAME}` in the settings that take names.
pub(super) fn expand_value(
    value: &mut toml::Value,
    place: Place,
    resolver: Option<&Resolver>,
    found: &mut Mistakes,
) {
    match value {
        toml::Value::Table(table) => {
            table
                .iter_mut()
                .for_each(|(key, value)| expand_value(value, place.join(key), resolver, found));
        }
        toml::Value::Array(items) => {
            for (at, item) in items.iter_mut().enumerate() {
                expand_value(item, place.join(at), resolver, found);
            }
        }
        toml::Value::String(text) if takes_names(place.keys()) => {
            *text = expand(text, &place, resolver, found);
        }
        toml::Value::String(text) if is_variable(&place) && is_one_name(text) => found.push(
            Mistake::new(place, "a variable is kept in the state, so it cannot read `${NAME}`")
                .with_help("if it is no secret, pass it with `--var name=value`"),
        ),
        _ => {}
    }
}

fn is_variable(place: &Place) -> bool {
    matches!(place.keys(), [table, _] if same_name(table, "variables"))
}

fn is_one_name(text: &str) -> bool {
    matches!(next_name(text), Some(("", _, "")))
}

/// The text before the first `${NAME}`, the name, and the text after it.
fn next_name(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices("${").find_map(|(at, _)| {
        let rest = &text[at + 2..];
        let end = rest.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')?;
        Some((&text[..at], &rest[..end], rest[end..].strip_prefix('}').filter(|_| end > 0)?))
    })
}

fn expand(
    mut text: &str,
    place: &Place,
    resolver: Option<&Resolver>,
    found: &mut Mistakes,
) -> String {
    let mut expanded = String::new();
    while let Some((before, name, after)) = next_name(text) {
        expanded.push_str(before);
        // A password may be empty, but a path with a part missing names another folder.
        let is_sound = |value: &String| !value.is_empty() || is_connection(place.keys());
        if let Some(value) = resolver.and_then(|resolve| resolve(name)).filter(is_sound) {
            expanded.push_str(&value);
        } else {
            let help = match resolver {
                Some(_) => format!("set {name} in the environment"),
                None => "give the builder a `resolver`".to_owned(),
            };
            found.push(
                Mistake::new(place.clone(), format!("`${{{name}}}` {NO_VALUE}")).with_help(help),
            );
        }
        text = after;
    }
    expanded + text
}
