//! `="007"`, the formula by which an export keeps a spreadsheet from reading text as a number.

/// How such a field starts.
pub(super) const PREFIX: &str = "=\"";

/// The text of `cell`, if all of it is a formula of one string literal.
pub(super) fn parse_text_formula(cell: &str) -> Option<String> {
    let literal = cell.strip_prefix(PREFIX)?.strip_suffix('"')?;
    let has_lone_quote = literal.split("\"\"").any(|part| part.contains('"'));
    (!has_lone_quote).then(|| literal.replace("\"\"", "\""))
}
