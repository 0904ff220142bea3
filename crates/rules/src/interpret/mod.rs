//! Interpretation: from a captured record to the values that it offers.
//!
//! Settings are compiled once ([`rules`]) and bound to each layout's columns ([`plan`],
//! [`planner`]), so that the work for a record ([`interpreter`], [`values`], [`property`],
//! [`targets`]) looks nothing up by name.

mod interpreter;
mod layout;
mod listing;
mod lookup;
mod operands;
mod plan;
mod planner;
mod property;
mod rules;
mod slots;
mod targets;
mod values;
mod white_space;

pub(crate) use interpreter::{Interpreter, Opened, Workspace};
use layout::EmptyRule;
pub(crate) use layout::{ColumnPlan, LayoutPlan, Remark, Values};
pub(crate) use listing::Resolver;
pub(crate) use lookup::Lookups;
pub use lookup::lookup_declaration;
pub(crate) use operands::is_ambiguous_number;
pub(crate) use plan::{Plan, RegisterPlan};
pub(crate) use rules::InterpretRules;
pub(crate) use slots::{CLASS_SLOT, FIRST_SLOT, NAME_SLOT, RESERVED_SLOTS};
pub(crate) use white_space::is_calm;
