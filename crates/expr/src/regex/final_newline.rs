//! Matching text that ends in a line feed, before which .NET's `$` and `\Z` also match.
//!
//! The engine has no look-ahead, but its multi-line `$` matches before a configurable byte. So the
//! final line feed is replaced by [`SENTINEL`], which the regex matches wherever it would match a
//! line feed, and the sentinel's first byte is made the line terminator.

use std::sync::OnceLock;

use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Input, meta};
use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind};

use super::Slot;
use super::greedy::{build_class, contains_character};

/// A noncharacter. Its first byte starts only the private-use characters of plane 16. A byte that
/// is invalid in UTF-8 would not do, as `\B` never matches next to one.
const SENTINEL: char = '\u{10FFFF}';
const SENTINEL_FIRST_BYTE: u8 = 0xF4;

/// The translation of `$` and `\Z` that [`FinalNewlineEngine`] expects.
pub(super) const END_ANCHOR: &str = "(?m-R:$)";

#[derive(Debug)]
pub(super) struct FinalNewlineEngine {
    tree: Hir,
    /// Built on first use, as most regexes never see such a text.
    engine: OnceLock<Option<meta::Regex>>,
}

impl FinalNewlineEngine {
    /// The only line anchors in `tree` must be those of [`END_ANCHOR`].
    pub(super) fn new(tree: Hir) -> FinalNewlineEngine {
        FinalNewlineEngine { tree, engine: OnceLock::new() }
    }

    /// The engine and the haystack to search, if `text` ends in a line feed.
    #[cold]
    pub(super) fn prepare_search(&self, text: &str) -> Option<(&meta::Regex, String)> {
        let line = text.strip_suffix('\n')?;
        if line.as_bytes().contains(&SENTINEL_FIRST_BYTE) {
            return None;
        }
        let engine = self.engine.get_or_init(|| {
            // The same pattern has already passed the size limit.
            let config =
                meta::Config::new().line_terminator(SENTINEL_FIRST_BYTE).nfa_size_limit(None);
            meta::Builder::new().configure(config).build_from_hir(&add_sentinel(&self.tree)).ok()
        });
        Some((engine.as_ref()?, format!("{line}{SENTINEL}")))
    }
}

/// Searches the `haystack` that was prepared for `text`. `from` and `slots` are offsets in `text`.
pub(super) fn search(
    engine: &meta::Regex,
    haystack: &str,
    text: &str,
    from: usize,
    slots: &mut [Slot],
) -> bool {
    let start = if from == text.len() { haystack.len() } else { from };
    slots.fill(None);
    let is_found = engine.search_slots(&Input::new(haystack).range(start..), slots).is_some();
    for slot in slots {
        *slot = slot.and_then(|offset| NonMaxUsize::new(offset.get().min(text.len())));
    }
    is_found
}

/// Rewrites `tree` to match [`SENTINEL`] exactly where it matches a line feed.
fn add_sentinel(tree: &Hir) -> Hir {
    match tree.kind() {
        HirKind::Empty | HirKind::Look(_) => tree.clone(),
        HirKind::Literal(literal) => {
            let text = String::from_utf8_lossy(&literal.0);
            let classes = text.chars().map(|character| add_to_class(build_class(character)));
            Hir::concat(classes.collect())
        }
        HirKind::Class(Class::Unicode(class)) => add_to_class(class.clone()),
        HirKind::Class(Class::Bytes(class)) => {
            class.to_unicode_class().map_or_else(|| tree.clone(), add_to_class)
        }
        HirKind::Repetition(repetition) => {
            Hir::repetition(repetition.with(add_sentinel(&repetition.sub)))
        }
        HirKind::Capture(capture) => Hir::capture(regex_syntax::hir::Capture {
            index: capture.index,
            name: capture.name.clone(),
            sub: Box::new(add_sentinel(&capture.sub)),
        }),
        HirKind::Concat(trees) => Hir::concat(trees.iter().map(add_sentinel).collect()),
        HirKind::Alternation(trees) => Hir::alternation(trees.iter().map(add_sentinel).collect()),
    }
}

fn add_to_class(mut class: ClassUnicode) -> Hir {
    if contains_character(&class, '\n') {
        class.union(&build_class(SENTINEL));
    } else {
        class.difference(&build_class(SENTINEL));
    }
    Hir::class(Class::Unicode(class))
}
