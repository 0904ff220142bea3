//! What an expression sees of a row.

use jiff::ZonedDateTime;
use regather_expr::{Inputs, Value, Variable};
use regather_record::{Cell, CellKind, Row};

use crate::catalogue::Delivery;
use crate::record::Body;

/// The values of the variables.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Facts<'a> {
    pub(crate) delivery: Option<&'a Delivery>,
    pub(crate) identifier: Option<&'a str>,
    pub(crate) ordinal: u64,
    pub(crate) id: Option<&'a str>,
    pub(crate) class: Option<&'a str>,
    pub(crate) name: Option<&'a str>,
    pub(crate) value: Option<&'a str>,
}

impl<'a> Facts<'a> {
    pub(crate) fn variable(&self, variable: Variable) -> Value<'a> {
        let text = match variable {
            Variable::ThisIndex => return self.ordinal.into(),
            Variable::AttrName => self.name,
            Variable::AttrValue => self.value,
            Variable::ThisId => self.id,
            Variable::ThisClass => self.class,
            Variable::SourceId => self.identifier,
            Variable::SourceFile => self.delivery.map(|delivery| delivery.file.as_str()),
            Variable::SourceSheet => self.delivery.and_then(|delivery| delivery.sheet.as_deref()),
            _ => None,
        };
        text.map_or(Value::Null, Value::from)
    }
}

/// The cells of one row, by position.
pub(crate) trait CellSource<'a> {
    /// A cell as it was delivered, with its kind.
    fn get_typed_cell(&self, position: usize) -> (Cell<'a>, CellKind);

    /// A cell's value. An error such as `#N/A` has none.
    #[inline(always)]
    fn get_value(&self, position: usize) -> Cell<'a> {
        match self.get_typed_cell(position) {
            (_, CellKind::Error) => Cell::Absent,
            (cell, _) => cell,
        }
    }
}

impl<'a> CellSource<'a> for Row<'a> {
    #[inline(always)]
    fn get_typed_cell(&self, position: usize) -> (Cell<'a>, CellKind) {
        (self.cell(position), self.kind(position))
    }
}

impl<'a> CellSource<'a> for Body<'a> {
    #[inline(always)]
    fn get_typed_cell(&self, position: usize) -> (Cell<'a>, CellKind) {
        (self.cell(position), self.kinds().get(position))
    }
}

/// A function of the position is a row of text.
impl<'a, F: Fn(usize) -> Cell<'a>> CellSource<'a> for F {
    #[inline(always)]
    fn get_typed_cell(&self, position: usize) -> (Cell<'a>, CellKind) {
        (self(position), CellKind::Text)
    }
}

/// A row's cells and the values of the variables.
pub(crate) struct Scope<'a, Cells> {
    pub(crate) cells: Cells,
    pub(crate) facts: Facts<'a>,
}

impl<'a, Cells: CellSource<'a>> Inputs<'a> for Scope<'a, Cells> {
    #[inline]
    fn field(&self, position: usize) -> Cell<'a> {
        self.cells.get_value(position)
    }

    #[inline]
    fn field_kind(&self, position: usize) -> CellKind {
        self.cells.get_typed_cell(position).1
    }

    #[inline]
    fn variable(&self, variable: Variable) -> Value<'a> {
        self.facts.variable(variable)
    }

    fn now(&self) -> Option<&ZonedDateTime> {
        self.facts.delivery?.clock()
    }
}

/// A scope in which most expressions want only `$[attr.value]`, so the other facts are gathered
/// when they are asked for.
pub(crate) struct ValueScope<'a, Cells, Gather> {
    pub(crate) cells: Cells,
    pub(crate) value: Option<&'a str>,
    pub(crate) facts: Gather,
}

impl<'a, Cells: Fn(usize) -> Cell<'a>, Gather: Fn() -> Facts<'a>> Inputs<'a>
    for ValueScope<'a, Cells, Gather>
{
    #[inline]
    fn field(&self, position: usize) -> Cell<'a> {
        (self.cells)(position)
    }

    #[inline(always)]
    fn variable(&self, variable: Variable) -> Value<'a> {
        match (variable, self.value) {
            (Variable::AttrValue, Some(value)) => value.into(),
            _ => (self.facts)().variable(variable),
        }
    }

    fn now(&self) -> Option<&ZonedDateTime> {
        (self.facts)().delivery?.clock()
    }
}
