//! What the reader observed about an input as a whole.

/// Signs that the rows which were read may not be all that the input was meant to hold. A job
/// checks them before it deletes records or the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReadingFacts {
    /// Whether the last line has a line end. `None` for a format other than delimited or
    /// fixed-width text, and if reading stopped before the end.
    pub has_final_line_end: Option<bool>,
    /// Whether a quoted field spans lines that look like rows.
    pub has_swallowed_rows: bool,
    /// Whether a heuristic, not an explicit setting, left out or may have misread something: a
    /// totals row, a second table, rows above the header, another sheet, a guessed header that may
    /// be data, or a surplus that only most rows have. A finding names the setting that decides it.
    pub has_unread_content: bool,
    /// The line of a row with a quote that is still open at the end of the input.
    pub(crate) open_quote_line: Option<u64>,
}

impl ReadingFacts {
    /// Adds the facts of a later part of the same input.
    pub(crate) fn merge(&mut self, later: ReadingFacts) {
        self.has_final_line_end = later.has_final_line_end.or(self.has_final_line_end);
        self.has_swallowed_rows |= later.has_swallowed_rows;
        self.has_unread_content |= later.has_unread_content;
        self.open_quote_line = self.open_quote_line.or(later.open_quote_line);
    }
}
