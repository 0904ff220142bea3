//! A quick way to match the simple regexes that most templates use.
//!
//! A regex that is only a row of character classes, such as `^([0-9.]+)\s*(.*)$`, is matched by
//! letting each class take all it can. That is the first thing that a backtracking engine would
//! try, so a success is the true match. A failure is final unless some class took a character that
//! a later one could have used, and then the full engine decides.

use regex_automata::util::primitives::NonMaxUsize;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look};

use super::Slot;

const RUN_LIMIT: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Match,
    NoMatch,
    Unsure,
}

#[derive(Debug, Default)]
pub(super) struct Greedy {
    runs: Vec<Run>,
    /// For each slot, how many runs come before it.
    slots: Vec<usize>,
    at_start: bool,
    at_end: bool,
}

/// Between `least` and `most` characters of a class.
#[derive(Debug)]
struct Run {
    /// Whether a byte is by itself a character of the class.
    ascii: [bool; 256],
    class: ClassUnicode,
    least: usize,
    most: usize,
    /// Whether a later run could take a character that this one gave back.
    could_yield: bool,
}

impl Greedy {
    pub(super) fn new(tree: &Hir) -> Option<Greedy> {
        let slots = vec![0; 2 * (tree.properties().explicit_captures_len() + 1)];
        let mut greedy = Greedy { slots, ..Greedy::default() };
        greedy.add_group(0, tree)?;
        for index in 0..greedy.runs.len() {
            let (run, later) = greedy.runs[index..].split_first_mut()?;
            let reach =
                later.iter().position(|next| next.least > 0).map_or(later.len(), |at| at + 1);
            run.could_yield = later[..reach].iter().any(|next| overlap(&run.class, &next.class));
        }
        Some(greedy)
    }

    fn add_group(&mut self, group: usize, tree: &Hir) -> Option<()> {
        *self.slots.get_mut(2 * group)? = self.runs.len();
        self.add(tree)?;
        *self.slots.get_mut(2 * group + 1)? = self.runs.len();
        Some(())
    }

    fn add(&mut self, tree: &Hir) -> Option<()> {
        match tree.kind() {
            HirKind::Empty => {}
            HirKind::Look(Look::Start) if self.runs.is_empty() => self.at_start = true,
            HirKind::Look(Look::End) => self.at_end = true,
            HirKind::Concat(trees) => trees.iter().try_for_each(|tree| self.add(tree))?,
            HirKind::Capture(group) => self.add_group(group.index as usize, &group.sub)?,
            HirKind::Literal(literal) => {
                let mut characters = str::from_utf8(&literal.0).ok()?.chars();
                characters
                    .try_for_each(|character| self.add_run(build_class(character), 1, Some(1)))?;
            }
            HirKind::Repetition(repeat) if repeat.greedy => {
                self.add_run(class_of(&repeat.sub)?, repeat.min, repeat.max)?;
            }
            _ => self.add_run(class_of(tree)?, 1, Some(1))?,
        }
        Some(())
    }

    fn add_run(&mut self, class: ClassUnicode, least: u32, most: Option<u32>) -> Option<()> {
        let ascii = std::array::from_fn(|byte| {
            byte < 128 && contains_character(&class, char::from(byte as u8))
        });
        let (least, most) = (least as usize, most.unwrap_or(u32::MAX) as usize);
        self.runs.push(Run { ascii, class, least, most, could_yield: false });
        (!self.at_end && self.runs.len() < RUN_LIMIT).then_some(())
    }

    /// Looks for the first match at or after `from`, in a text of less than 64 KiB.
    #[inline]
    pub(super) fn find(&self, text: &str, from: usize, slots: &mut [Slot]) -> Verdict {
        let mut bounds = [0; RUN_LIMIT];
        let last_start = if self.at_start { 0 } else { text.len() };
        for start in from..last_start + 1 {
            if !self.could_start(text, start) {
                continue;
            }
            match self.match_at(text, start, &mut bounds) {
                Verdict::NoMatch => {}
                Verdict::Unsure => return Verdict::Unsure,
                Verdict::Match => {
                    for (slot, runs) in slots.iter_mut().zip(&self.slots) {
                        *slot = NonMaxUsize::new(bounds[runs % RUN_LIMIT].into());
                    }
                    return Verdict::Match;
                }
            }
        }
        Verdict::NoMatch
    }

    /// See [`Regex::replace_whole`](super::Regex::replace_whole).
    #[inline(always)]
    pub(super) fn replace_whole<'t, const COUNT: usize>(
        &self,
        text: &'t str,
        groups: [usize; COUNT],
        unmatched: [&'t str; COUNT],
    ) -> Option<[&'t str; COUNT]> {
        if !(self.at_start && self.at_end) {
            return None;
        }
        let mut bounds = [0; RUN_LIMIT];
        let verdict = self.match_at(text, 0, &mut bounds);
        let bound = |slot: usize| usize::from(bounds[self.slots[slot] % RUN_LIMIT]);
        match verdict {
            Verdict::Match => {
                let mut found = [""; COUNT];
                for (found, group) in found.iter_mut().zip(groups) {
                    *found = text.get(bound(2 * group)..bound(2 * group + 1))?;
                }
                Some(found)
            }
            Verdict::NoMatch => Some(unmatched),
            Verdict::Unsure => None,
        }
    }

    #[inline]
    fn could_start(&self, text: &str, start: usize) -> bool {
        match (self.runs.first(), text.as_bytes().get(start)) {
            (Some(run), Some(&byte)) if byte.is_ascii() => {
                run.ascii[usize::from(byte)] || run.least == 0
            }
            _ => text.is_char_boundary(start),
        }
    }

    #[inline(always)]
    fn match_at(&self, text: &str, start: usize, bounds: &mut [u16; RUN_LIMIT]) -> Verdict {
        let mut failure = Verdict::NoMatch;
        let mut at = start;
        bounds[0] = start as u16;
        for (run, bound) in self.runs.iter().zip(&mut bounds[1..]) {
            let count;
            (at, count) = run.take(text, at);
            if count < run.least {
                return failure;
            }
            if run.could_yield && count > run.least {
                failure = Verdict::Unsure;
            }
            *bound = at as u16;
        }
        if self.at_end && at < text.len() { failure } else { Verdict::Match }
    }
}

impl Run {
    /// Takes all the characters that it can from `start`, and gives their end and their count.
    #[inline(always)]
    fn take(&self, text: &str, start: usize) -> (usize, usize) {
        let rest = text.as_bytes().get(start..).unwrap_or_default();
        for (count, byte) in rest.iter().take(self.most).enumerate() {
            if !self.ascii[usize::from(*byte)] {
                return if byte.is_ascii() {
                    (start + count, count)
                } else {
                    self.take_wide(text, start)
                };
            }
        }
        let count = rest.len().min(self.most);
        (start + count, count)
    }

    #[inline(never)]
    fn take_wide(&self, text: &str, start: usize) -> (usize, usize) {
        let fits = |character: &char| match *character {
            ascii @ '\0'..='\x7f' => self.ascii[ascii as usize],
            wide => contains_character(&self.class, wide),
        };
        let characters = text[start..].chars().take(self.most).take_while(fits);
        characters
            .fold((start, 0), |(end, count), character| (end + character.len_utf8(), count + 1))
    }
}

fn class_of(tree: &Hir) -> Option<ClassUnicode> {
    match tree.kind() {
        HirKind::Class(Class::Unicode(class)) => Some(class.clone()),
        HirKind::Literal(literal) => str::from_utf8(&literal.0).ok()?.parse().ok().map(build_class),
        _ => None,
    }
}

pub(super) fn build_class(character: char) -> ClassUnicode {
    ClassUnicode::new([ClassUnicodeRange::new(character, character)])
}

pub(super) fn contains_character(class: &ClassUnicode, character: char) -> bool {
    let index = class.ranges().partition_point(|range| range.end() < character);
    class.ranges().get(index).is_some_and(|range| range.start() <= character)
}

fn overlap(left: &ClassUnicode, right: &ClassUnicode) -> bool {
    let mut both = left.clone();
    both.intersect(right);
    !both.ranges().is_empty()
}
