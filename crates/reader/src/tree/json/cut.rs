//! Guesses where a stretch of JSON can be cut between two records.

use memchr::memmem;

/// How much of the end is looked at first. It must hold a few records for the guess to be right.
const WINDOW: usize = 8 << 10;

/// The end of the last object that closes at the outermost level seen.
pub(super) fn between_records(text: &[u8]) -> Option<usize> {
    let windows = [WINDOW, WINDOW * 16, text.len()];
    windows.into_iter().find_map(|window| within(text, text.len().saturating_sub(window)))
}

fn within(text: &[u8], from: usize) -> Option<usize> {
    let start = from + first_object(&text[from..])?;
    let (mut depth, mut lowest) = (0_i64, 0_i64);
    let (mut cut, mut left_first) = (None, false);
    let mut bytes = text[start..].iter().enumerate();
    while let Some((offset, byte)) = bytes.next() {
        match byte {
            b'"' => {
                while let Some((_, byte)) = bytes.next().filter(|(_, byte)| **byte != b'"') {
                    if *byte == b'\\' {
                        bytes.next();
                    }
                }
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' => {
                depth -= 1;
                if depth <= lowest {
                    // Only a level that has had two members can be told from a record's inside.
                    left_first = depth == lowest && cut.is_some();
                    (lowest, cut) = (depth, Some(start + offset + 1));
                }
            }
            _ => {}
        }
    }
    cut.filter(|_| left_first)
}

/// A brace that a name follows is almost never inside a string, where the quote would be escaped.
fn first_object(text: &[u8]) -> Option<usize> {
    memmem::find_iter(text, "{").find(|brace| {
        let next = text[brace + 1..].trim_ascii_start();
        next.first() == Some(&b'"') && !matches!(next.get(1), Some(b',' | b':' | b'}' | b']'))
    })
}
