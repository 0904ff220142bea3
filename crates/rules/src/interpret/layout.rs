//! What each column of a layout fills, and how.

use std::sync::Arc;

use regather_expr::{Bound, Splitter, TextTest};
use regather_record::pattern::{DateFormat, DecimalSeparator};
use regather_record::{Category, Columns, TextMap};

use crate::WhiteSpace;
use crate::record::LayoutId;

#[derive(Debug)]
pub(crate) struct LayoutPlan {
    pub(crate) id: LayoutId,
    pub(crate) columns: Arc<Columns>,
    /// The rule for each column, as `@fields` have it applied.
    pub(super) white_space: Vec<WhiteSpace>,
    /// The `decimal_separator` of each column, as expressions apply it.
    pub(super) separators: Vec<Option<DecimalSeparator>>,
    /// Whether any of those is a comma.
    pub(super) has_decimal_comma: bool,
    /// Each condition, its setting, and the result with which a record passes.
    pub(super) conditions: Vec<(Bound, &'static str, bool)>,
    pub(super) conditions_use_class: bool,
    pub(crate) name: Option<ColumnPlan>,
    pub(crate) class: ColumnPlan,
    pub(crate) values: Values,
    pub(crate) remarks: Vec<Remark>,
}

impl LayoutPlan {
    pub(super) fn get_separator(&self, position: usize) -> Option<DecimalSeparator> {
        self.separators.get(position).copied().flatten()
    }

    pub(super) fn columns_mut(&mut self) -> Vec<&mut ColumnPlan> {
        match &mut self.values {
            Values::Columns(columns) => columns.iter_mut().collect(),
            Values::Named(_, columns) => columns.iter_mut().map(|(_, column)| column).collect(),
        }
    }
}

#[derive(Debug)]
pub(crate) enum Values {
    /// Each of these is offered.
    Columns(Vec<ColumnPlan>),
    /// The cell at this position names the one that is offered.
    Named(usize, TextMap<ColumnPlan>),
}

/// What a user should know of a layout.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Remark {
    Unmapped(String),
    /// The settings use this column, and the layout lacks it.
    Unknown(String),
}

impl Remark {
    pub(crate) fn unmapped(&self) -> Option<&str> {
        if let Remark::Unmapped(name) = self { Some(name) } else { None }
    }
}

/// What an empty value does: the setting `ignore_empty`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum EmptyRule {
    /// Unset: it loses to any filled value, and is otherwise kept.
    #[default]
    Fallback,
    /// `true`: it is absent.
    Ignore,
    /// `false`: it wins like any value.
    Compete,
}

#[derive(Debug)]
pub(crate) struct ColumnPlan {
    /// As delivered; empty for a name or class that an expression gives.
    pub(crate) name: String,
    pub(crate) cell: Option<usize>,
    pub(crate) slot: usize,
    /// Its priority above its register's place in path order; lower wins.
    pub(crate) rank: u64,
    pub(super) white_space: WhiteSpace,
    pub(super) empty_rule: EmptyRule,
    /// Whether a blank, or text such as `#N/A` that stands for no value, loses to any other.
    pub(crate) demotes_placeholders: bool,
    /// `ignore_value`, where it is a plain test of the text.
    pub(super) ignore_text: Option<Arc<TextTest>>,
    /// The steps that need the evaluator, which most columns do without.
    pub(super) steps: Option<Box<Steps>>,
    pub(super) target: Target,
}

impl ColumnPlan {
    #[inline]
    pub(crate) fn priority(&self) -> u32 {
        (self.rank >> 32) as u32
    }

    #[inline]
    pub(crate) fn is_association(&self) -> bool {
        matches!(self.target, Target::Association(_))
    }

    #[inline]
    pub(super) fn ignores(&self, value: &str) -> bool {
        (value.is_empty() && self.empty_rule == EmptyRule::Ignore)
            || self.ignore_text.as_ref().is_some_and(|test| test.matches(value))
    }

    /// The setting that holds its expression.
    pub(super) fn expression_setting(&self) -> &'static str {
        match self.slot {
            super::CLASS_SLOT if self.name.is_empty() => "class_expression",
            super::NAME_SLOT if self.name.is_empty() => "name_expression",
            _ => "value_expression",
        }
    }
}

#[derive(Debug)]
pub(super) struct Steps {
    pub(super) exclude: Option<Bound>,
    pub(super) expression: Option<Bound>,
    /// Whether the expression is evaluated for each of a cell's values, or once.
    pub(super) is_for_each_value: bool,
    pub(super) ignore_value: Option<Bound>,
}

#[derive(Debug)]
pub(super) enum Target {
    /// The value stands as it is.
    Text,
    Property(Box<Property>),
    Association(Box<Links>),
}

/// A value that has a unit, a type or a list.
#[derive(Debug)]
pub(super) struct Property {
    /// The attribute's position in the library.
    pub(super) definition: Option<usize>,
    pub(super) split_value: Option<Bound>,
    pub(super) split_unit: Option<Bound>,
    /// Those two at one stroke, where they allow it.
    pub(super) splitter: Option<Splitter>,
    pub(super) unit_expression: Option<Bound>,
    pub(super) unit_cells: Vec<usize>,
    pub(super) fixed_unit: String,
    /// Whether the attribute's measure has the unit `%`.
    pub(super) accepts_percent: bool,
    pub(super) date_format: Option<DateFormat>,
    pub(super) decimal_separator: Option<DecimalSeparator>,
}

#[derive(Debug)]
pub(super) struct Links {
    pub(super) delimiters: Vec<char>,
    /// The bytes that may be part of a delimiter or an invisible character, or the bar after a
    /// context.
    pub(super) marks: [bool; 256],
    pub(super) context: Option<Bound>,
    /// Whether targets lie in the record's own context, unless told otherwise.
    pub(super) shares_context: bool,
    /// The category of the targets, if the library gives one.
    pub(super) category: Option<Category>,
}
