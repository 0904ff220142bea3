//! The marks that give delimited text its structure.

use crate::ContentType;
use crate::decoder::Context;
use crate::limits::Limits;
use crate::lines::LineEnd;

#[derive(Clone)]
pub(super) struct Dialect {
    pub(super) delimiter: String,
    pub(super) quote: Option<String>,
    pub(super) escape: Option<String>,
    pub(super) line_end: LineEnd,
    /// Whether a malformed quote rejects the file.
    pub(super) is_strict: bool,
    /// Whether a quoted field that is otherwise malformed may have `\"` for a quote.
    pub(super) accepts_backslash_quotes: bool,
    pub(super) limits: Limits,
    /// The bytes with which a delimiter, an escape or a line end can start.
    pub(super) stops: [bool; 256],
}

impl Dialect {
    pub(super) fn new(delimiter: &str, context: &Context) -> Dialect {
        let settings = &context.settings;
        let quote = settings.text_quote.as_deref().unwrap_or("\"");
        // A quote that escapes a quote is the doubling that every dialect has.
        let escape = settings.text_escape.clone().filter(|it| !it.is_empty() && it != quote);
        let line_end = LineEnd::new(settings);
        let mut stops = [false; 256];
        let marks = escape.as_deref().into_iter().chain([delimiter]);
        for byte in marks.filter_map(|mark| mark.as_bytes().first()).chain(line_end.first_bytes()) {
            stops[usize::from(*byte)] = true;
        }
        Dialect {
            delimiter: delimiter.to_owned(),
            quote: (!quote.is_empty()).then(|| quote.to_owned()),
            escape,
            line_end,
            is_strict: matches!(settings.content_type, Some(ContentType::Csv | ContentType::Tsv)),
            accepts_backslash_quotes: settings.text_escape.is_none(),
            limits: context.limits,
            stops,
        }
    }
}
