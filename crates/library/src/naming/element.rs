//! One part of an ID, and the places where it can lie in some text.

use regather_record::{Mistake, Mistakes, Place, Semantics};

use super::matcher::{LONGEST, Lengths, Matcher, translate_pattern};
use crate::definition::ElementSettings;

/// What a loose match lets be missing or different.
#[inline]
pub(super) fn is_separator(byte: u8) -> bool {
    matches!(byte, b' ' | b'-' | b'_' | b'.' | b'/')
}

/// How text is held against a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fit {
    /// As it stands.
    Exact,
    /// Text in capitals, with its separators and zeros as they should be.
    Capitals,
    /// Text in capitals, whatever its separators and leading zeros.
    Loose,
}

#[derive(Debug)]
pub(super) struct Element {
    pub(super) optional: bool,
    prefix: String,
    capital_prefix: String,
    pad: usize,
    pattern: Matcher,
    caseless: Matcher,
    /// Whether the pattern asks for the zeros itself, as `\d{4}` does and `\d{1,4}` does not.
    wants_zeros: bool,
}

impl Element {
    pub(super) fn new(
        settings: &ElementSettings,
        semantics: Semantics,
        place: Place,
    ) -> Result<Element, Mistakes> {
        let Some(pattern) = &settings.pattern else {
            return Err(Mistake::new(place, "an element needs a `pattern`").into());
        };
        let pattern = &translate_pattern(pattern, semantics, place.join("pattern"))?;
        let pad = settings.pad.unwrap_or_default();
        if pad > LONGEST {
            let message = format!("`pad` can be at most {LONGEST}, the length of the longest ID");
            return Err(Mistake::new(place.join("pad"), message).into());
        }
        let prefix = settings.prefix.clone().unwrap_or_default();
        let caseless = Matcher::new(pattern, true, place.join("pattern"))?;
        let takes_short =
            |width| ["0", "1", "9"].iter().all(|digit| caseless.matches(&digit.repeat(width)));
        Ok(Element {
            optional: settings.optional.unwrap_or_default() || caseless.matches(""),
            capital_prefix: prefix.to_uppercase(),
            prefix,
            pad,
            pattern: Matcher::new(pattern, false, place.join("pattern"))?,
            wants_zeros: !(1..pad).all(takes_short),
            caseless,
        })
    }

    /// The first and last positions at which the part can start, if its prefix is at `at`.
    #[inline]
    pub(super) fn starts(&self, text: &[u8], at: usize, fit: Fit) -> Option<(usize, usize)> {
        if fit != Fit::Loose {
            let prefix = if fit == Fit::Exact { &self.prefix } else { &self.capital_prefix };
            let is_there = (at..).zip(prefix.bytes()).all(|(at, byte)| text.get(at) == Some(&byte));
            return is_there.then_some((at + prefix.len(), at + prefix.len()));
        }
        let past_separators =
            |at: usize| at + text[at..].iter().take_while(|&&byte| is_separator(byte)).count();
        let mut first = at;
        for byte in self.capital_prefix.bytes().filter(|&byte| !is_separator(byte)) {
            let found = past_separators(first);
            (text.get(found) == Some(&byte)).then(|| first = found + 1)?;
        }
        // The pattern itself may begin with a separator.
        Some((first, past_separators(first)))
    }

    /// The lengths that the part can have at the start of `text`.
    #[inline]
    pub(super) fn lengths(&self, text: &str, fit: Fit) -> Lengths {
        let matcher = if fit == Fit::Exact { &self.pattern } else { &self.caseless };
        let mut lengths = matcher.lengths(text);
        let digits = text.bytes().take(self.pad.saturating_sub(1)).take_while(u8::is_ascii_digit);
        for short in 1..=digits.count() {
            if fit != Fit::Loose {
                lengths.remove(short);
            } else if self.wants_zeros && self.matches_padded(&text[..short]) {
                lengths.insert(short);
            }
        }
        lengths
    }

    fn matches_padded(&self, digits: &str) -> bool {
        let mut padded = [b'0'; LONGEST];
        padded[self.pad - digits.len()..self.pad].copy_from_slice(digits.as_bytes());
        let padded = str::from_utf8(&padded[..self.pad]).unwrap_or_default();
        self.caseless.lengths(padded).next() == Some(self.pad)
    }

    /// Appends the part as it should be written.
    #[inline]
    pub(super) fn write(&self, part: &str, out: &mut String) {
        out.push_str(&self.capital_prefix);
        if part.len() < self.pad && part.bytes().all(|byte| byte.is_ascii_digit()) {
            out.extend(std::iter::repeat_n('0', self.pad - part.len()));
        }
        out.push_str(part);
    }
}
