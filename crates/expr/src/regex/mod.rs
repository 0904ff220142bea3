//! Regexes: compiling them with plain error messages, and finding their matches.

mod dotnet;
mod errors;
mod final_newline;
mod greedy;
mod replacement;

use std::ops::{ControlFlow, Deref, Range};
use std::sync::Arc;

use hashbrown::HashMap;
use regather_record::{Mistake, Place};
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Input, PatternID, meta};
use regex_syntax::hir::{Hir, Look};
use smallvec::SmallVec;

use self::errors::convert_syntax_error;
use self::final_newline::FinalNewlineEngine;
use self::greedy::{Greedy, Verdict};
pub(crate) use self::replacement::{check_replacement, expand, sole_group};
use crate::datum::Datum;
use crate::error::{Evaluated, Problem};
use crate::program::Pattern;

/// The engine's memory grows with the product of a regex's size and its groups.
const GROUP_LIMIT: usize = 99;

/// Parsing alone takes kilobytes for each `\w` in a pattern.
const PATTERN_LIMIT: usize = 64 << 10;

/// The longest text that is matched the quick way, or remembered. Trying every start of a text
/// is quadratic, so longer ones go to the linear engine.
const SHORT_TEXT: usize = 256;

/// How regexes and their replacements are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RegexDialect {
    /// As in .NET, without the forms that need backtracking.
    #[default]
    DotNet,
    /// As in the regex crate. The runs of state format 1 were evaluated this way.
    Format1,
}

/// Translates a .NET regex, which is to match a whole text, into the syntax of the regex crate.
///
/// # Errors
/// If the two syntaxes read `pattern` differently and its author may have meant either. The error
/// is about the setting at `path`.
pub fn translate_regex(pattern: &str, path: Place) -> Result<String, Mistake> {
    let translation = dotnet::translate(pattern, "", "$");
    translation.map(|translation| translation.pattern).map_err(|problem| problem.into_mistake(path))
}

/// Where a group starts or ends.
type Slot = Option<NonMaxUsize>;

#[derive(Debug)]
pub(crate) struct Regex {
    /// The pattern with its flags, so equal sources match alike.
    source: Arc<str>,
    dialect: RegexDialect,
    engine: meta::Regex,
    final_newline: Option<Box<FinalNewlineEngine>>,
    greedy: Option<Greedy>,
    /// For each group number, the index of the group in the order of the pattern.
    group_indices: Box<[usize]>,
    is_anchored: bool,
}

/// One match in a text.
#[derive(Clone, Copy)]
pub(crate) struct Match<'t, 'm> {
    text: &'t str,
    slots: &'m [Slot],
}

impl<'t> Match<'t, '_> {
    #[inline]
    fn span(self, group: usize) -> Option<Range<usize>> {
        let &[start, end] = self.slots.get(2 * group..2 * group + 2)? else { return None };
        Some(start?.get()..end?.get())
    }

    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.span(0).unwrap_or_default()
    }

    /// The text of a group, which is empty if the group took no part.
    #[inline]
    pub(crate) fn group(self, group: usize) -> &'t str {
        self.span(group).and_then(|span| self.text.get(span)).unwrap_or("")
    }
}

impl Regex {
    /// A problem's span lies in the pattern, followed by a slash and the flags.
    pub(crate) fn new(pattern: &str, flags: &str, dialect: RegexDialect) -> Result<Regex, Problem> {
        if pattern.len() > PATTERN_LIMIT {
            return Err(Problem::new("this regex is longer than 64 KiB", 0..pattern.len()));
        }
        if let Some(at) = flags.find(|flag| !"imsx".contains(flag)) {
            let start = pattern.len() + 1 + at;
            return Err(Problem::new(
                format!("unknown regex flag `{}`", &flags[at..=at]),
                start..start + 1,
            )
            .with_help("the flags are `i`, `m`, `s` and `x`; `replace` always takes every match"));
        }
        let (tree, final_newline) = match dialect {
            RegexDialect::DotNet => parse_dotnet(pattern, flags)?,
            RegexDialect::Format1 => (parse_syntax(pattern, flags)?, None),
        };
        let groups = tree.properties().explicit_captures_len() + 1;
        if groups > GROUP_LIMIT + 1 {
            return Err(Problem::new(
                format!("this regex has more than {GROUP_LIMIT} groups"),
                0..pattern.len(),
            ));
        }
        let engine = meta::Builder::new().build_from_hir(&tree).map_err(|_| {
            Problem::new("this regex is too large", 0..pattern.len())
                .with_help("repeat less, or write an ASCII class such as `[A-Za-z0-9_]` for `\\w`")
        })?;
        Ok(Regex {
            source: if flags.is_empty() {
                pattern.into()
            } else {
                format!("(?{flags}){pattern}").into()
            },
            dialect,
            group_indices: number_groups(&engine, groups, dialect),
            engine,
            final_newline: final_newline.map(Box::new),
            greedy: Greedy::new(&tree),
            is_anchored: tree.properties().look_set_prefix().contains(Look::Start),
        })
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.source
    }

    /// The index of the group with this number. The whole match is group 0.
    #[inline]
    pub(crate) fn get_group_index(&self, number: usize) -> Option<usize> {
        self.group_indices.get(number).copied()
    }

    /// The index of the group with this name or number.
    pub(crate) fn group_named(&self, name: &str) -> Option<usize> {
        if self.dialect == RegexDialect::DotNet && name.starts_with('+') {
            return None;
        }
        let by_number = name.parse().ok().and_then(|number| self.get_group_index(number));
        by_number.or_else(|| self.engine.group_info().to_index(PatternID::ZERO, name))
    }

    #[inline(always)]
    fn get_final_newline_engine(&self, text: &str) -> Option<&FinalNewlineEngine> {
        if text.ends_with('\n') { self.final_newline.as_deref() } else { None }
    }

    #[inline(always)]
    fn prepare_final_newline_search(&self, text: &str) -> Option<(&meta::Regex, String)> {
        self.get_final_newline_engine(text)?.prepare_search(text)
    }

    pub(crate) fn is_match(&self, text: &str) -> bool {
        if let Some((engine, haystack)) = self.prepare_final_newline_search(text) {
            return engine.is_match(&haystack);
        }
        match self.try_greedy(text, 0, &mut []) {
            Verdict::Match => true,
            Verdict::NoMatch => false,
            Verdict::Unsure => self.engine.is_match(text),
        }
    }

    /// The text replaced by one group, or `unmatched`, if the regex spans whole texts and can be
    /// matched the quick way.
    #[inline(always)]
    pub(crate) fn replace_whole<'t, const COUNT: usize>(
        &self,
        text: &'t str,
        groups: [usize; COUNT],
        unmatched: [&'t str; COUNT],
    ) -> Option<[&'t str; COUNT]> {
        if self.get_final_newline_engine(text).is_some() {
            return None;
        }
        let greedy = self.greedy.as_ref().filter(|_| text.len() <= SHORT_TEXT)?;
        greedy.replace_whole(text, groups, unmatched)
    }

    /// Whether the two match alike.
    pub(crate) fn is_same_as(&self, other: &Regex) -> bool {
        self.source == other.source && self.dialect == other.dialect
    }

    /// Gives each match to `visit` until it breaks off. An empty match that directly follows
    /// another match is passed over.
    #[inline(always)]
    pub(crate) fn each_match<'t>(
        &self,
        text: &'t str,
        memory: &mut RegexMemory,
        mut visit: impl FnMut(Match<'t, '_>) -> Evaluated<ControlFlow<()>>,
    ) -> Evaluated<()> {
        let (mut few, mut many) = ([None; 8], Vec::new());
        let slots = few.get_mut(..2 * self.group_indices.len()).unwrap_or_else(|| {
            many.resize(2 * self.group_indices.len(), None);
            &mut many
        });
        let (mut from, mut last_end) = (0, None);
        let final_newline = self.prepare_final_newline_search(text);
        while from <= text.len() {
            let is_found = match &final_newline {
                None => self.find(text, from, slots, memory),
                Some((engine, haystack)) => {
                    final_newline::search(engine, haystack, text, from, slots)
                }
            };
            if !is_found {
                break;
            }
            let found = Match { text, slots };
            let Range { start, end } = found.range();
            if (last_end != Some(end) && visit(found)?.is_break()) || self.is_anchored {
                break;
            }
            let next_length = || text[end..].chars().next().map_or(1, char::len_utf8);
            (from, last_end) = (if start == end { end + next_length() } else { end }, Some(end));
        }
        Ok(())
    }

    #[inline(always)]
    fn try_greedy(&self, text: &str, from: usize, slots: &mut [Slot]) -> Verdict {
        match &self.greedy {
            Some(greedy) if text.len() <= SHORT_TEXT => greedy.find(text, from, slots),
            _ => Verdict::Unsure,
        }
    }

    #[inline(always)]
    fn find(&self, text: &str, from: usize, slots: &mut [Slot], memory: &mut RegexMemory) -> bool {
        match self.try_greedy(text, from, slots) {
            Verdict::Match => true,
            Verdict::NoMatch => false,
            Verdict::Unsure if from == 0 && text.len() <= SHORT_TEXT => {
                memory.first_match(self, text, slots)
            }
            Verdict::Unsure => self.search(text, from, slots),
        }
    }

    fn search(&self, text: &str, from: usize, slots: &mut [Slot]) -> bool {
        slots.fill(None);
        self.engine.search_slots(&Input::new(text).range(from..), slots).is_some()
    }
}

fn parse_syntax(pattern: &str, flags: &str) -> Result<Hir, Problem> {
    regex_syntax::ParserBuilder::new()
        .case_insensitive(flags.contains('i'))
        .multi_line(flags.contains('m'))
        .dot_matches_new_line(flags.contains('s'))
        .ignore_whitespace(flags.contains('x'))
        .nest_limit(64)
        .build()
        .parse(pattern)
        .map_err(|error| convert_syntax_error(&error, pattern))
}

/// Returns the tree for text that does not end in a line feed, and an engine for text that does
/// if the two differ.
fn parse_dotnet(pattern: &str, flags: &str) -> Result<(Hir, Option<FinalNewlineEngine>), Problem> {
    let parse_with = |end_anchor| -> Result<_, Problem> {
        let translation = dotnet::translate(pattern, flags, end_anchor)?;
        let tree = parse_syntax(&translation.pattern, flags)
            .map_err(|problem| Problem { span: translation.map_span(problem.span), ..problem })?;
        Ok((tree, translation.has_end_anchor))
    };
    let (tree, has_end_anchor) = parse_with("\\z")?;
    if !has_end_anchor {
        return Ok((tree, None));
    }
    if tree.properties().look_set().contains_anchor_lf() {
        let message = "`\\Z`, or `$` without the `m` flag, cannot be combined with line anchors";
        return Err(Problem::new(message, 0..pattern.len())
            .with_help("write `\\z` for the end of the text"));
    }
    let (final_newline_tree, _) = parse_with(final_newline::END_ANCHOR)?;
    Ok((tree, Some(FinalNewlineEngine::new(final_newline_tree))))
}

/// For each group number, the group's index. .NET numbers the named groups after all the others.
fn number_groups(engine: &meta::Regex, group_count: usize, dialect: RegexDialect) -> Box<[usize]> {
    let mut indices: Box<[usize]> = (0..group_count).collect();
    if dialect == RegexDialect::DotNet {
        indices.sort_by_key(|index| engine.group_info().to_name(PatternID::ZERO, *index).is_some());
    }
    indices
}

/// What a thread remembers of regexes from row to row.
#[derive(Debug, Default)]
pub(crate) struct RegexMemory {
    /// The dialect of the template that is being evaluated.
    dialect: RegexDialect,
    /// The engine's last search, which the next template often repeats: one takes a value from a
    /// cell and the other its unit.
    last_source: Arc<str>,
    last_text: String,
    last_match: Option<SmallVec<Slot, 8>>,
    /// Regexes made from text that was not constant, by dialect.
    computed: [HashMap<String, Arc<Regex>>; 2],
}

/// A regex of the program's, or one made on the way.
pub(crate) enum Resolved<'s> {
    Constant(&'s Regex),
    Computed(Arc<Regex>),
}

impl Deref for Resolved<'_> {
    type Target = Regex;

    #[inline]
    fn deref(&self) -> &Regex {
        match self {
            Resolved::Constant(regex) => regex,
            Resolved::Computed(regex) => regex,
        }
    }
}

impl RegexMemory {
    #[inline(always)]
    pub(crate) fn set_dialect(&mut self, dialect: RegexDialect) {
        if self.dialect != dialect {
            self.switch_dialect(dialect);
        }
    }

    #[cold]
    fn switch_dialect(&mut self, dialect: RegexDialect) {
        self.dialect = dialect;
        self.last_source = Arc::default();
    }

    fn first_match(&mut self, regex: &Regex, text: &str, slots: &mut [Slot]) -> bool {
        let is_same_regex = self.last_source == regex.source && !regex.source.is_empty();
        if !is_same_regex || self.last_text != text {
            if !is_same_regex {
                self.last_source = Arc::clone(&regex.source);
            }
            text.clone_into(&mut self.last_text);
            self.last_match = regex.search(text, 0, slots).then(|| SmallVec::from(&*slots));
        }
        self.last_match.as_ref().inspect(|found| slots.copy_from_slice(found)).is_some()
    }

    /// The regex that a datum is, or that its text spells.
    #[inline]
    pub(crate) fn resolve<'s>(&mut self, datum: Datum<'s>) -> Evaluated<Resolved<'s>> {
        match datum {
            Datum::Pattern(Pattern::Regex(regex)) => Ok(Resolved::Constant(regex)),
            other => self.compute(&other.to_text()).map(Resolved::Computed),
        }
    }

    fn compute(&mut self, pattern: &str) -> Evaluated<Arc<Regex>> {
        let computed = &mut self.computed[self.dialect as usize];
        if let Some(regex) = computed.get(pattern) {
            return Ok(Arc::clone(regex));
        }
        if computed.len() == 16 {
            computed.clear();
        }
        let regex = Arc::new(Regex::new(pattern, "", self.dialect)?);
        computed.insert(pattern.to_owned(), Arc::clone(&regex));
        Ok(regex)
    }
}
