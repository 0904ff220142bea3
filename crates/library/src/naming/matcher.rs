//! Finding every length at which a pattern matches the start of some text.

use hashbrown::HashMap;
use regather_record::{Mistake, Mistakes, Place, Semantics};
use regex::{Regex, RegexBuilder};
use regex_automata::Anchored;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::util::{start, syntax};

/// The longest ID, in bytes, that a template can match. A set of lengths then fits in a word.
pub(super) const LONGEST: usize = 127;

/// A set of lengths up to [`LONGEST`]. It iterates from the longest.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Lengths(u128);

impl Lengths {
    #[inline]
    pub(super) fn insert(&mut self, length: usize) {
        self.0 |= 1 << length;
    }

    #[inline]
    pub(super) fn remove(&mut self, length: usize) {
        self.0 &= !(1 << length);
    }
}

impl Iterator for Lengths {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let longest = self.0.highest_one()? as usize;
        self.remove(longest);
        Some(longest)
    }
}

/// A library's `pattern` in the syntax of the regex crate, which format 1 took it to have.
pub(crate) fn translate_pattern(
    pattern: &str,
    semantics: Semantics,
    path: Place,
) -> Result<String, Mistake> {
    match semantics {
        Semantics::Format1 => Ok(pattern.to_owned()),
        Semantics::Current => regather_expr::translate_regex(pattern, path),
    }
}

/// Compiles a regex that must match a text whole.
pub(crate) fn whole_match(
    pattern: &str,
    ignore_case: bool,
    place: Place,
) -> Result<Regex, Mistakes> {
    let compile = |pattern: &str| RegexBuilder::new(pattern).case_insensitive(ignore_case).build();
    // Alone first, as the brackets put around it could balance a stray pair.
    compile(pattern).and_then(|_| compile(&format!("^(?:{pattern})$"))).map_err(|error| {
        let text = error.to_string();
        let cause = text.lines().next_back().unwrap_or_default().trim_start_matches("error: ");
        Mistake::new(place, format!("this regex does not compile: {cause}")).into()
    })
}

/// A pattern, with a table that reads ASCII a byte at a time if it is small enough to have one.
#[derive(Debug)]
pub(super) struct Matcher {
    regex: Regex,
    table: Option<Vec<State>>,
}

#[derive(Debug)]
struct State {
    accepts: bool,
    /// The next state for each ASCII byte. The first state is the start.
    next: [u8; 128],
}

const DEAD: u8 = u8::MAX;

impl Matcher {
    pub(super) fn new(pattern: &str, ignore_case: bool, place: Place) -> Result<Matcher, Mistakes> {
        let regex = whole_match(pattern, ignore_case, place)?;
        Ok(Matcher { table: tabulate(regex.as_str(), ignore_case), regex })
    }

    pub(super) fn matches(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    /// The lengths, other than 0, of the starts of `text` that match.
    #[inline]
    pub(super) fn lengths(&self, text: &str) -> Lengths {
        let Some(table) = &self.table else { return self.lengths_by_regex(text) };
        let (mut lengths, mut state) = (Lengths::default(), &table[0]);
        for (at, byte) in text.bytes().enumerate() {
            let Some(&next) = state.next.get(usize::from(byte)) else {
                return self.lengths_by_regex(text);
            };
            let Some(next) = table.get(usize::from(next)) else { break };
            state = next;
            if state.accepts {
                lengths.insert(at + 1);
            }
        }
        lengths
    }

    #[cold]
    fn lengths_by_regex(&self, text: &str) -> Lengths {
        let mut lengths = Lengths::default();
        for length in 1..=text.len() {
            if text.get(..length).is_some_and(|start| self.matches(start)) {
                lengths.insert(length);
            }
        }
        lengths
    }
}

/// Walks the pattern's automaton over all ASCII text, and keeps what it finds.
fn tabulate(pattern: &str, ignore_case: bool) -> Option<Vec<State>> {
    // Clearing the cache would renumber the states, so a full cache is made an error.
    let automaton = DFA::builder()
        .syntax(syntax::Config::new().case_insensitive(ignore_case))
        .configure(DFA::config().minimum_cache_clear_count(Some(0)))
        .build(pattern)
        .ok()?;
    let mut cache = automaton.create_cache();
    let anchored = start::Config::new().anchored(Anchored::Yes);
    let mut found = vec![automaton.start_state(&mut cache, &anchored).ok()?];
    let mut numbers = HashMap::new();
    let mut table = Vec::new();
    while let Some(&from) = found.get(table.len()) {
        let accepts = automaton.next_eoi_state(&mut cache, from).ok()?.is_match();
        let mut next = [DEAD; 128];
        for (byte, next) in (0..).zip(&mut next) {
            let to = automaton.next_state(&mut cache, from, byte).ok()?;
            if !to.is_dead() {
                let number = *numbers.entry(to).or_insert_with(|| {
                    found.push(to);
                    found.len() - 1
                });
                *next = u8::try_from(number).ok().filter(|&number| number != DEAD)?;
            }
        }
        table.push(State { accepts, next });
    }
    Some(table)
}
