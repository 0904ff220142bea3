//! Evaluating a template on text that has decimal commas.

use jiff::ZonedDateTime;
use regather_record::pattern::{DecimalSeparator, read_number};
use regather_record::{Cell, CellKind};

use crate::{Bound, Inputs, Template, Value, Variable};

impl Template {
    /// Whether it has a numeric operator, and does not handle separators itself with `replace`.
    #[inline]
    pub fn reads_numbers(&self) -> bool {
        self.computes_with_numbers() && !self.replaces_text()
    }
}

/// The cells that a template's operators would misread under a `decimal_separator`, such as `2,4`
/// and `1.250`, rewritten with a decimal point.
#[derive(Debug, Default)]
pub struct NumberOperands(Vec<(usize, String)>);

/// [`Inputs`] in which [`NumberOperands`] replace their cells.
#[derive(Debug)]
pub struct WithNumberOperands<'a, I> {
    operands: &'a NumberOperands,
    inputs: &'a I,
}

impl NumberOperands {
    /// Finds them among the cells that `bound` names. There are none if it has no numeric operator,
    /// or handles the separators itself with `replace`.
    #[inline]
    pub fn find<'a>(
        bound: &Bound,
        inputs: &impl Inputs<'a>,
        separator: Option<DecimalSeparator>,
    ) -> NumberOperands {
        if separator == Some(DecimalSeparator::Comma) && bound.template().reads_numbers() {
            NumberOperands::from_positions(bound.field_positions(), inputs)
        } else {
            NumberOperands::default()
        }
    }

    /// Finds them among the cells at `positions`, whose text has decimal commas.
    #[inline]
    pub fn from_positions<'a>(
        positions: impl IntoIterator<Item = usize>,
        inputs: &impl Inputs<'a>,
    ) -> NumberOperands {
        let mut operands = Vec::new();
        for position in positions {
            if matches!(inputs.field_kind(position), CellKind::Text | CellKind::AmbiguousNumber)
                && let Cell::Text(text) = inputs.field(position)
                && text.contains([',', '.'])
                && let Ok(number) = read_number(text, Some(DecimalSeparator::Comma))
            {
                operands.push((position, number.to_string()));
            }
        }
        NumberOperands(operands)
    }

    /// Returns `inputs` with these cells replaced.
    #[inline]
    pub fn apply<'a, I>(&'a self, inputs: &'a I) -> WithNumberOperands<'a, I> {
        WithNumberOperands { operands: self, inputs }
    }

    #[inline]
    fn get(&self, position: usize) -> Option<&str> {
        self.0.iter().find(|(own, _)| *own == position).map(|(_, number)| number.as_str())
    }
}

impl<'a, I: Inputs<'a>> Inputs<'a> for WithNumberOperands<'a, I> {
    #[inline]
    fn field(&self, position: usize) -> Cell<'a> {
        self.operands.get(position).map_or_else(|| self.inputs.field(position), Cell::Text)
    }

    #[inline]
    fn field_kind(&self, position: usize) -> CellKind {
        self.operands
            .get(position)
            .map_or_else(|| self.inputs.field_kind(position), |_| CellKind::Number)
    }

    fn variable(&self, variable: Variable) -> Value<'a> {
        self.inputs.variable(variable)
    }

    fn now(&self) -> Option<&ZonedDateTime> {
        self.inputs.now()
    }
}
