//! Keeps the control characters in users' text from acting on a terminal.

use std::borrow::Cow;

/// Control characters, and those that reverse the direction of the text after them.
fn acts(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line, with each control character spelt as JSON spells it.
pub(crate) fn harmless(text: &str) -> Cow<'_, str> {
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\r' | '\t' => shown.extend(character.escape_default()),
            _ if acts(character) => shown.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => shown.push(character),
        }
    }
    Cow::Owned(shown)
}

/// Likewise for a line of a file format, whose tabs and line end are part of its layout.
pub(super) fn harmless_line(line: &str) -> String {
    let body = line.trim_end_matches(['\r', '\n']);
    let fields: Vec<_> = body.split('\t').map(harmless).collect();
    fields.join("\t") + if line.ends_with('\n') { "\n" } else { "" }
}
