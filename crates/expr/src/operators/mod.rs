//! What the operators mean.

mod arithmetic;
mod comparison;
mod small;
mod text_test;
mod wildcard;

pub(crate) use arithmetic::Arithmetic;
pub(crate) use comparison::{Comparison, Quantifier, Relation, equal, order, ranked};
pub(crate) use small::Small;
pub use text_test::TextTest;
pub(crate) use wildcard::fold_each;

use crate::datum::Datum;
use crate::error::Evaluated;

/// `list[position]`, from 1. A single value is a list of one.
pub(crate) fn index<'s>(list: Datum<'s>, position: Datum<'s>) -> Evaluated<Datum<'s>> {
    let items = match &list {
        Datum::List(items) => items,
        single => std::slice::from_ref(single),
    };
    let index =
        position.whole()?.and_then(|position| usize::try_from(position).ok()?.checked_sub(1));
    Ok(index.and_then(|index| items.get(index).copied()).unwrap_or(Datum::Null))
}

/// The first value of a list that is set, at any depth, or a single value as it is.
pub(crate) fn first_set(datum: Datum<'_>) -> Datum<'_> {
    let Datum::List(items) = datum else { return datum };
    items.iter().map(|item| first_set(*item)).find(|item| !item.is_unset()).unwrap_or(Datum::Null)
}
