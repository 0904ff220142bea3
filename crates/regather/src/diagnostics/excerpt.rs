//! The lines that a diagnostic quotes.

use std::ops::Range;

use super::{Document, secrets};

/// Whole lines of a text, and the part of them that is at fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Excerpt {
    pub(super) file: String,
    /// The number of the first line, from 1.
    pub(super) line: usize,
    pub(super) text: String,
    pub(super) span: Range<usize>,
}

impl Excerpt {
    /// The lines of `text` that `span` touches.
    pub(super) fn new(file: &str, text: &str, span: Range<usize>) -> Excerpt {
        let start = text.floor_char_boundary(span.start);
        let end = text.ceil_char_boundary(span.end).max(start);
        let first = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let last = text[end..].find('\n').map_or(text.len(), |at| end + at);
        let lines = text[first..last].trim_end_matches('\r');
        Excerpt {
            file: file.to_owned(),
            line: text[..first].matches('\n').count() + 1,
            text: lines.to_owned(),
            span: (start - first).min(lines.len())..(end - first).min(lines.len()),
        }
    }

    /// Likewise, but a value that may be a secret is hidden.
    pub(super) fn of_settings(document: &Document, span: Range<usize>) -> Excerpt {
        let excerpt = Excerpt::new(&document.name, &document.text, span);
        let above = document.text.lines().take(excerpt.line - 1);
        let Some(shown) = secrets::harmless_start(above, &excerpt.text) else { return excerpt };
        let text = format!("{shown}(hidden)");
        let span =
            if excerpt.span.end <= shown.len() { excerpt.span } else { shown.len()..text.len() };
        Excerpt { text, span, ..excerpt }
    }
}
