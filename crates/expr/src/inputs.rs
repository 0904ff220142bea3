//! What a template is evaluated on.

use jiff::ZonedDateTime;
use regather_record::{Cell, CellKind, Row};

use crate::Value;

/// A variable whose value is supplied with each row. A template may use only those that its
/// [`Environment`](crate::Environment) allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Variable {
    /// `$[attr.name]`: the name of the attribute at hand.
    AttrName,
    /// `$[attr.value]`: the value at hand.
    AttrValue,
    /// `$[this.index]`: the record's ordinal.
    ThisIndex,
    /// `$[this.id]`: the record's ID.
    ThisId,
    /// `$[this.class]`: the record's class.
    ThisClass,
    /// `$[source.id]`: the input's identifier.
    SourceId,
    /// `$[source.file]`: the input file's name.
    SourceFile,
    /// `$[source.sheet]`: the name of the record's sheet.
    SourceSheet,
}

impl Variable {
    /// Every variable.
    pub const ALL: &[Variable] = &[
        Variable::AttrName,
        Variable::AttrValue,
        Variable::ThisIndex,
        Variable::ThisId,
        Variable::ThisClass,
        Variable::SourceId,
        Variable::SourceFile,
        Variable::SourceSheet,
    ];

    /// The name between the brackets.
    pub fn name(self) -> &'static str {
        match self {
            Variable::AttrName => "attr.name",
            Variable::AttrValue => "attr.value",
            Variable::ThisIndex => "this.index",
            Variable::ThisId => "this.id",
            Variable::ThisClass => "this.class",
            Variable::SourceId => "source.id",
            Variable::SourceFile => "source.file",
            Variable::SourceSheet => "source.sheet",
        }
    }
}

/// A row, as a template sees it. [`Row`] is one, and so is a slice of texts.
pub trait Inputs<'a> {
    /// The cell at this position among the columns that the template was bound to.
    fn field(&self, position: usize) -> Cell<'a>;

    /// The kind of the cell at this position.
    fn field_kind(&self, _position: usize) -> CellKind {
        CellKind::Text
    }

    /// The value of a variable.
    fn variable(&self, _variable: Variable) -> Value<'a> {
        Value::Null
    }

    /// The clock, which `now` and two-digit years need.
    fn now(&self) -> Option<&ZonedDateTime> {
        None
    }
}

impl<'a> Inputs<'a> for Row<'a> {
    #[inline]
    fn field(&self, position: usize) -> Cell<'a> {
        self.cell(position)
    }

    #[inline]
    fn field_kind(&self, position: usize) -> CellKind {
        self.kind(position)
    }

    #[inline]
    fn variable(&self, variable: Variable) -> Value<'a> {
        if variable == Variable::ThisIndex { self.record.into() } else { Value::Null }
    }
}

impl<'a> Inputs<'a> for [&'a str] {
    #[inline]
    fn field(&self, position: usize) -> Cell<'a> {
        self.get(position).map_or(Cell::Absent, |text| Cell::Text(text))
    }
}

impl<'a, const COUNT: usize> Inputs<'a> for [&'a str; COUNT] {
    #[inline]
    fn field(&self, position: usize) -> Cell<'a> {
        self.as_slice().field(position)
    }
}
