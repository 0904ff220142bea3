//! Tells a difference of letter case that changes a unit, as in `mW` and `MW`, from one that does not.

/// Symbols that take a prefix and have a capital letter, in lower case. Text in capitals gives no
/// sign of which prefix was meant: `MW` and `MPA` may be either.
const CAPITALIZED_SYMBOLS: &[&str] = &[
    "a", "ah", "b", "bq", "btu", "c", "ev", "f", "gy", "h", "hz", "j", "k", "n", "nm", "ohm", "pa",
    "paa", "pag", "sv", "v", "va", "vac", "var", "vdc", "w", "wb", "we", "wh", "wp", "wth", "ω",
];

/// Symbols that take a prefix and are written in lower case. `MM` and `MBAR` are in capitals
/// throughout, so their `M` does not mean mega.
const LOWERCASE_SYMBOLS: &[&str] =
    &["bar", "bara", "barg", "bit", "cal", "g", "l", "m", "mol", "rad", "s", "t"];

/// Whether two spellings, which are equal apart from case, may differ as milli does from mega.
pub(crate) fn may_differ_in_prefix(first: &str, second: &str) -> bool {
    split_words(first).zip(split_words(second)).any(|(first, second)| {
        let symbol = match (first.strip_prefix('M'), second.strip_prefix('M')) {
            (Some(symbol), None) | (None, Some(symbol)) => symbol,
            _ => return false,
        };
        let folded = symbol.to_lowercase();
        CAPITALIZED_SYMBOLS.contains(&folded.as_str())
            || (LOWERCASE_SYMBOLS.contains(&folded.as_str()) && symbol.contains(char::is_lowercase))
    })
}

fn split_words(unit: &str) -> impl Iterator<Item = &str> {
    unit.split(|character: char| !character.is_alphabetic()).filter(|word| !word.is_empty())
}
