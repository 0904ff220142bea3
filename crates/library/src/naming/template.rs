//! Dividing an ID among the elements of a template.

use regather_record::{Mistake, Mistakes, Place, Semantics};
use smallvec::SmallVec;

use super::element::{Element, Fit, is_separator};
use super::matcher::LONGEST;
use crate::definition::{NamingSettings, items};

const MOST_ELEMENTS: usize = 32;

#[derive(Debug)]
pub(crate) struct Template(Vec<Element>);

/// What a template makes of some text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    NoMatch,
    Match,
    Ambiguous,
}

impl Template {
    pub(crate) fn new(
        id: &str,
        settings: &NamingSettings,
        semantics: Semantics,
    ) -> Result<Template, Mistakes> {
        let place = Place::new(["naming", id, "elements"]);
        let elements = items(&settings.elements);
        if !(1..=MOST_ELEMENTS).contains(&elements.len()) {
            let message = format!("a naming template needs from 1 to {MOST_ELEMENTS} `elements`");
            return Err(Mistake::new(place, message).into());
        }
        let mut mistakes = Mistakes::default();
        let elements = elements.iter().enumerate();
        let elements = elements
            .filter_map(|(at, element)| {
                mistakes.absorb(Element::new(element, semantics, place.join(at)))
            })
            .collect();
        mistakes.or_ok(Template(elements))
    }

    /// Whether the text can be divided among the elements.
    pub(super) fn fits(&self, text: &str, fit: Fit) -> bool {
        Division::new(self, text, fit).is_some_and(|mut it| it.solve(0, 0) != Step::Fails)
    }

    /// Appends the one ID that text in capitals loosely stands for, if there is just one.
    pub(super) fn rebuild(&self, text: &str, out: &mut String) -> Outcome {
        let Some(mut division) = Division::new(self, text, Fit::Loose) else {
            return Outcome::NoMatch;
        };
        match division.solve(0, 0) {
            Step::Unknown | Step::Fails => Outcome::NoMatch,
            Step::Ambiguous => Outcome::Ambiguous,
            Step::Takes(part) => {
                division.write(0, part, out);
                Outcome::Match
            }
        }
    }
}

/// The bytes that an element takes. A skipped element takes none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Part {
    start: u8,
    end: u8,
}

/// What the elements from one on make of the text from some position on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Unknown,
    Fails,
    /// They give one result, in which the first of them takes this part.
    Takes(Part),
    Ambiguous,
}

/// A search that remembers each step, so that its time is polynomial whatever the patterns.
struct Division<'a> {
    elements: &'a [Element],
    text: &'a str,
    fit: Fit,
    steps: SmallVec<Step, 256>,
}

impl<'a> Division<'a> {
    #[inline]
    fn new(template: &'a Template, text: &'a str, fit: Fit) -> Option<Division<'a>> {
        (1..=LONGEST).contains(&text.len()).then(|| {
            let steps =
                std::iter::repeat_n(Step::Unknown, template.0.len() * (text.len() + 1)).collect();
            Division { elements: &template.0, text, fit, steps }
        })
    }

    #[inline]
    fn slot(&self, element: usize, at: usize) -> usize {
        element * (self.text.len() + 1) + at
    }

    #[inline]
    fn solve(&mut self, element: usize, at: usize) -> Step {
        if element == self.elements.len() {
            let mut rest = self.text.as_bytes()[at..].iter();
            let is_done = rest.all(|&byte| self.fit == Fit::Loose && is_separator(byte));
            return if is_done && at > 0 { Step::Takes(Part::new(at, at)) } else { Step::Fails };
        }
        let slot = self.slot(element, at);
        if self.steps[slot] == Step::Unknown {
            self.steps[slot] = self.search(element, at);
        }
        self.steps[slot]
    }

    fn search(&mut self, index: usize, at: usize) -> Step {
        let (element, mut best) = (&self.elements[index], Step::Fails);
        if let Some((first, last)) = element.starts(self.text.as_bytes(), at, self.fit) {
            for start in first..=last {
                for length in element.lengths(&self.text[start..], self.fit) {
                    best = self.weigh(index, Part::new(start, start + length), best);
                    if best == Step::Ambiguous || (best != Step::Fails && self.fit != Fit::Loose) {
                        return best;
                    }
                }
            }
        }
        if element.optional { self.weigh(index, Part::new(at, at), best) } else { best }
    }

    /// Tries one more part for an element, beside what is known.
    #[inline]
    fn weigh(&mut self, element: usize, part: Part, known: Step) -> Step {
        match (self.solve(element + 1, part.end.into()), known) {
            (Step::Fails, _) => known,
            (Step::Takes(_), Step::Fails) => Step::Takes(part),
            (Step::Takes(_), Step::Takes(other)) if self.agree(element, part, other) => known,
            _ => Step::Ambiguous,
        }
    }

    #[cold]
    fn agree(&self, element: usize, one: Part, other: Part) -> bool {
        let [one, other] = [one, other].map(|part| {
            let mut result = String::new();
            self.write(element, part, &mut result);
            result
        });
        one == other
    }

    /// Appends the result of the elements from `first` on, the first of which takes `part`.
    fn write(&self, first: usize, mut part: Part, out: &mut String) {
        for (index, element) in self.elements.iter().enumerate().skip(first) {
            let (start, end) = (part.start.into(), part.end.into());
            if start < end {
                element.write(&self.text[start..end], out);
            }
            if let Some(&Step::Takes(next)) = self.steps.get(self.slot(index + 1, end)) {
                part = next;
            }
        }
    }
}

impl Part {
    /// Positions are at most [`LONGEST`].
    #[inline]
    fn new(start: usize, end: usize) -> Part {
        Part { start: start as u8, end: end as u8 }
    }
}
