//! Reads the clauses of a declaration that no pragma reports.

use std::ops::Range;

/// The byte range of each word, literal, quoted name and symbol of `sql`, without comments.
fn split_tokens(sql: &str) -> Vec<Range<usize>> {
    let is_word = |character: char| character.is_alphanumeric() || matches!(character, '_' | '$');
    let mut tokens = Vec::new();
    let mut start = 0;
    while let Some(first) = sql[start..].chars().next() {
        let rest = &sql[start..];
        let find_end = |opening: usize, closing: &str| {
            rest[opening..]
                .find(closing)
                .map_or(rest.len(), |index| opening + index + closing.len())
        };
        let is_comment = rest.starts_with("--") || rest.starts_with("/*");
        let length = match first {
            '-' if is_comment => find_end(2, "\n"),
            '/' if is_comment => find_end(2, "*/"),
            // A doubled quote splits its token in two, and neither is a keyword.
            '\'' | '"' | '`' => find_end(1, &rest[..1]),
            '[' => find_end(1, "]"),
            _ if is_word(first) => rest.find(|next| !is_word(next)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        if !is_comment && !first.is_whitespace() {
            tokens.push(start..start + length);
        }
        start += length;
    }
    tokens
}

/// The byte range of the last keyword of each occurrence of `keywords` in `sql`.
fn find_clauses(sql: &str, keywords: &[&str]) -> Vec<Range<usize>> {
    let is_match = |tokens: &&[Range<usize>]| {
        let mut pairs = tokens.iter().zip(keywords);
        pairs.all(|(token, keyword)| sql[token.clone()].eq_ignore_ascii_case(keyword))
    };
    let tokens = split_tokens(sql);
    tokens.windows(keywords.len()).filter(is_match).filter_map(<[_]>::last).cloned().collect()
}

pub(super) fn has_clause(sql: &str, keywords: &[&str]) -> bool {
    !find_clauses(sql, keywords).is_empty()
}

/// A trigger's declaration with `ABORT` wherever it would roll back the transaction.
pub(super) fn replace_rollbacks(trigger: &str) -> String {
    let clauses =
        [["RAISE", "(", "ROLLBACK"], ["INSERT", "OR", "ROLLBACK"], ["UPDATE", "OR", "ROLLBACK"]];
    let mut replaced = trigger.to_owned();
    for range in clauses.iter().flat_map(|keywords| find_clauses(trigger, keywords)) {
        // The padding keeps the other ranges valid.
        replaced.replace_range(range, "ABORT   ");
    }
    replaced
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_clause_across_comments() {
        assert!(has_clause("a UNIQUE on /* é */ Conflict -- x\n IGNORE", &["ON", "CONFLICT"]));
    }

    #[test]
    fn skips_literals_and_quoted_names() {
        let sql = "'it''s deferred', \"deferred\", [deferred], `deferred`, is_deferred -- deferred";
        assert!(!has_clause(sql, &["DEFERRED"]));
    }

    #[test]
    fn replaces_only_rollback_keywords() {
        assert_eq!(
            replace_rollbacks("SELECT raise (rollback, 'RAISE(ROLLBACK'), a OR rollback"),
            "SELECT raise (ABORT   , 'RAISE(ROLLBACK'), a OR rollback"
        );
    }
}
