//! Equality, order and the word operators.

use std::cmp::Ordering;
use std::fmt;

use regather_record::pattern::Moment;
use regather_record::text::{compare_folded, fold};
use rust_decimal::Decimal;

use super::{Small, wildcard};
use crate::datum::Datum;
use crate::error::{EvalError, Evaluated};
use crate::regex::RegexMemory;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    Equal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    Starts,
    Ends,
    Contains,
    Like,
    Matches,
}

/// How many of a list on the right must fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quantifier {
    Any,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Comparison {
    pub relation: Relation,
    pub quantifier: Quantifier,
    pub negated: bool,
}

impl Comparison {
    /// Whether it is `<` or one of its kin.
    pub(crate) fn is_ordering(self) -> bool {
        matches!(
            self.relation,
            Relation::Less | Relation::AtMost | Relation::Greater | Relation::AtLeast
        )
    }

    pub(crate) fn new(relation: Relation) -> Comparison {
        Comparison { relation, quantifier: Quantifier::Any, negated: false }
    }

    /// Whether it holds, if it orders two small numbers.
    #[inline(always)]
    pub(crate) fn holds_of_small(self, left: Option<Small>, right: Option<Small>) -> Option<bool> {
        if !self.relation.is_ordering() {
            return None;
        }
        Some(self.relation.accepts(left?.compare(right?)?))
    }

    pub(crate) fn holds(
        self,
        left: Datum<'_>,
        right: Datum<'_>,
        regexes: &mut RegexMemory,
    ) -> Evaluated<bool> {
        let holds = match self.relation {
            Relation::Equal => equal(left, right),
            relation if relation.is_ordering() => {
                ranked(left, right)?.is_some_and(|order| relation.accepts(order))
            }
            _ => self.fits_quantified(left, right, regexes)?,
        };
        Ok(holds != self.negated)
    }

    fn fits_quantified(
        self,
        left: Datum<'_>,
        right: Datum<'_>,
        regexes: &mut RegexMemory,
    ) -> Evaluated<bool> {
        let Datum::List(candidates) = right else {
            return self.relation.fits(left, right, regexes);
        };
        let decisive = self.quantifier == Quantifier::Any;
        for candidate in candidates {
            if self.fits_quantified(left, *candidate, regexes)? == decisive {
                return Ok(decisive);
            }
        }
        Ok(!decisive)
    }
}

impl Relation {
    #[inline]
    fn is_ordering(self) -> bool {
        matches!(self, Relation::Less | Relation::AtMost | Relation::Greater | Relation::AtLeast)
    }

    /// Whether an ordering relation holds of two values in this order.
    #[inline]
    fn accepts(self, order: Ordering) -> bool {
        let is = |first, second| (self == first) | (self == second);
        order.is_lt() & is(Relation::Less, Relation::AtMost)
            | order.is_eq() & is(Relation::AtMost, Relation::AtLeast)
            | order.is_gt() & is(Relation::Greater, Relation::AtLeast)
    }

    /// A list on the left fits if one of its values does, and contains those that it holds.
    fn fits(self, left: Datum<'_>, right: Datum<'_>, regexes: &mut RegexMemory) -> Evaluated<bool> {
        if let Datum::List(values @ [_, ..]) = left {
            let relation = if self == Relation::Contains { Relation::In } else { self };
            for value in values {
                if relation.fits(*value, right, regexes)? {
                    return Ok(true);
                }
            }
            return Ok(false);
        }
        Ok(match self {
            Relation::In => equal(left, right),
            Relation::Matches => regexes.resolve(right)?.is_match(&left.to_text()),
            Relation::Like => wildcard::is_like(&left.to_text(), &right.to_text())?,
            _ => self.fits_text(&left.to_text(), &right.to_text()),
        })
    }

    /// Whether `text` starts with, ends with, contains or equals `part`, ignoring case.
    pub(super) fn fits_text(self, text: &str, part: &str) -> bool {
        if text.is_ascii() && part.is_ascii() && (self != Relation::Contains || part.len() < 32) {
            self.fits_ascii(text.as_bytes(), part.as_bytes())
        } else {
            self.fits_folded(&fold(text), &fold(part))
        }
    }

    #[inline]
    pub(super) fn fits_ascii(self, text: &[u8], part: &[u8]) -> bool {
        let Some(spare) = text.len().checked_sub(part.len()) else { return false };
        let is_at = |start: usize| text[start..][..part.len()].eq_ignore_ascii_case(part);
        match self {
            Relation::Starts => is_at(0),
            Relation::Ends => is_at(spare),
            Relation::Contains => (0..=spare).any(is_at),
            _ => spare == 0 && is_at(0),
        }
    }

    pub(super) fn fits_folded(self, text: &str, part: &str) -> bool {
        match self {
            Relation::Starts => text.starts_with(part),
            Relation::Ends => text.ends_with(part),
            Relation::Contains => text.contains(part),
            _ => text == part,
        }
    }
}

/// The meaning of `=`.
pub(crate) fn equal(left: Datum<'_>, right: Datum<'_>) -> bool {
    match (left, right) {
        (Datum::Text(left), Datum::Text(right)) => compare_folded(left, right).is_eq(),
        _ if left.is_unset() || right.is_unset() => left.is_unset() && right.is_unset(),
        (Datum::List(left), Datum::List(right)) => {
            left.len() == right.len()
                && left.iter().zip(right).all(|(left, right)| equal(*left, *right))
        }
        (Datum::List(items), single) | (single, Datum::List(items)) => {
            matches!(items, [only] if equal(*only, single))
        }
        (Datum::Number(_) | Datum::Small(_), _) | (_, Datum::Number(_) | Datum::Small(_)) => {
            left.as_number() == right.as_number()
        }
        _ => order_as_dates_or_text(left, right).is_eq(),
    }
}

/// The meaning of `<` and its kin: `None` if a side is unset.
#[inline]
pub(crate) fn ranked(left: Datum<'_>, right: Datum<'_>) -> Evaluated<Option<Ordering>> {
    match (left.as_number(), right.as_number()) {
        (Some(left), Some(right)) => Ok(Some(left.cmp(&right))),
        _ if left.is_unset() || right.is_unset() => Ok(None),
        (None, None) => Ok(Some(order_as_dates_or_text(left, right))),
        (Some(_), None) => Err(unlike(right, left)),
        (None, Some(_)) => Err(unlike(left, right)),
    }
}

#[cold]
fn unlike(other: Datum<'_>, number: Datum<'_>) -> EvalError {
    let (other, number) = (other.quoted(), number.quoted());
    EvalError::new(format_args!("{other} is not a number, so it cannot be compared with {number}"))
}

fn order_as_dates_or_text(left: Datum<'_>, right: Datum<'_>) -> Ordering {
    let moments = match (left, right) {
        (Datum::Date(left), Datum::Date(right)) => Some((*left, *right)),
        (Datum::Date(left), Datum::Text(right)) => right.parse().ok().map(|right| (*left, right)),
        (Datum::Text(left), Datum::Date(right)) => left.parse().ok().map(|left| (left, *right)),
        _ => iso_date(left).and_then(|left| Some((left, iso_date(right)?))),
    };
    match moments {
        Some((left, right)) => left.cmp(&right),
        None => compare_folded(&left.to_text(), &right.to_text()),
    }
}

/// Text in the full ISO form, which offsets and separators keep from sorting as text. Looser forms
/// such as `1001-2-3` are as likely to be IDs.
#[inline]
fn iso_date(datum: Datum<'_>) -> Option<Moment> {
    let Datum::Text(text) = datum else { return None };
    let is_iso = matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, b'0'..=b'9', ..]);
    is_iso.then(|| text.parse().ok())?
}

/// The total order of `sort`.
pub(crate) fn order(left: Datum<'_>, right: Datum<'_>) -> Ordering {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Rank {
        Unset,
        Number(Decimal),
        Date(Moment),
        Text,
        List,
    }
    let rank = |datum: Datum| match datum {
        _ if datum.is_unset() => Rank::Unset,
        Datum::Date(moment) => Rank::Date(*moment),
        Datum::List(_) => Rank::List,
        _ if let Some(moment) = iso_date(datum) => Rank::Date(moment),
        _ => datum.as_number().map_or(Rank::Text, Rank::Number),
    };
    match (rank(left), rank(right), left, right) {
        (Rank::Text, Rank::Text, ..) => compare_folded(&left.to_text(), &right.to_text()),
        (_, _, Datum::List(left), Datum::List(right)) => {
            let mut orders = left.iter().zip(right).map(|(left, right)| order(*left, *right));
            orders.find(|order| order.is_ne()).unwrap_or(left.len().cmp(&right.len()))
        }
        (left, right, ..) => left.cmp(&right),
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let not = if self.negated { "not " } else { "" };
        let relation = format!("{:?}", self.relation).to_lowercase();
        let all = if self.quantifier == Quantifier::All { " all" } else { "" };
        write!(formatter, "{not}{relation}{all}")
    }
}
