//! Which lines of a project file may hold a secret. It goes by the text alone, because a line with
//! a syntax error or a misspelt name must not be quoted either.

use regather_record::text::fold;

const TABLES: [&str; 2] = ["database", "s3"];
const NAMES: [&str; 5] = ["access", "passw", "pwd", "secret", "token"];

/// If `lines` may hold a secret, as much of their start as can be shown: a key or a table header.
pub(super) fn harmless_start<'a>(
    above: impl Iterator<Item = &'a str>,
    lines: &'a str,
) -> Option<&'a str> {
    let mut table = "";
    let mut in_dotted_table = false;
    let mut follow = |line: &'a str| {
        match line.trim_start().strip_prefix('[') {
            Some(header) => (table, in_dotted_table) = (header, false),
            None => in_dotted_table |= table.is_empty() && names_secret_table(line),
        }
        in_dotted_table || names_secret_table(table)
    };
    above.for_each(|line| {
        follow(line);
    });
    let secret = lines.lines().any(|line| follow(line) || has_login(line) || sets_secret(line));
    let shown = key_or_header(lines);
    (secret && shown != lines).then_some(shown)
}

/// A message without the values in backticks that hold a login, as when a database's URL is given
/// in place of its name.
pub(super) fn hide_quoted(message: &str) -> String {
    // The form of a URL is taught with this word in it.
    let is_secret = |part: &str| {
        (has_login(part) && !part.contains(":PASSWORD@")) || fold(part).contains("password=")
    };
    let parts = message.split('`').map(|part| if is_secret(part) { "(hidden)" } else { part });
    parts.collect::<Vec<_>>().join("`")
}

fn names_secret_table(line: &str) -> bool {
    let line = fold(line.trim_start_matches(|character: char| !character.is_alphanumeric()));
    TABLES.iter().any(|table| line.starts_with(table))
}

/// Whether it holds a URL of the form `scheme://user:password@host`, or one with a query.
fn has_login(line: &str) -> bool {
    line.split_once("://").is_some_and(|(_, rest)| {
        rest.contains('@') || rest.split_once('?').is_some_and(|(_, query)| query.contains('='))
    })
}

fn sets_secret(line: &str) -> bool {
    line.match_indices('=').any(|(at, _)| {
        let name = fold(line[..at].split_whitespace().next_back().unwrap_or_default());
        !name.starts_with('@') && NAMES.iter().any(|secret| name.contains(secret))
    })
}

fn key_or_header(lines: &str) -> &str {
    let line = lines.lines().next().unwrap_or_default();
    let is_name =
        |character: char| character.is_alphanumeric() || "\u{feff}_-.\"' \t".contains(character);
    let end = if line.trim_start().starts_with('[') {
        line.find(']').map(|at| at + 1)
    } else {
        // The `=` that pads a key in Base64 has no value after it.
        let (key, value) = line.split_once('=').unwrap_or_default();
        let is_setting =
            key.chars().all(is_name) && value.trim_start().starts_with(['"', '\'', '{', '[']);
        (is_setting || value.starts_with(' ')).then(|| line.len() - value.trim_start().len())
    };
    &line[..end.unwrap_or(0)]
}
