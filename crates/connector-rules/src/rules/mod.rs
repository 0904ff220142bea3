//! The built-in rules. One declaration gives a rule's behaviour, its entry in the reference and
//! its example, which a test runs.

mod combine;
mod convert;
pub(crate) mod expression;
mod key_search;
mod look_up;
mod screen;
mod set;
mod store;

use crate::catalogue::Declaration;

pub(crate) const ALL: &[&[Declaration]] = &[
    set::RULES,
    convert::RULES,
    combine::RULES,
    expression::RULES,
    look_up::RULES,
    screen::RULES,
    store::RULES,
];
