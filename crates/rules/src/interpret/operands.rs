//! The cells that an expression reads: the kind that they give its result, and text that it would
//! misread as a number.

use std::borrow::Cow;

use regather_expr::{Bound, Value};
use regather_record::CellKind;
use regather_record::pattern::{as_number, starts_with_ambiguous_number};

use crate::record::Body;
use crate::scope::{CellSource, Facts, Scope};

/// The values that one evaluation of an expression may read.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a, 'e> {
    pub(super) expression: &'e Bound,
    pub(super) body: Body<'a>,
    /// `$[attr.value]`.
    pub(super) input: Option<(&'a str, CellKind)>,
}

impl<'a> Operands<'a, '_> {
    /// The operands that are filled.
    fn iter(self) -> impl Iterator<Item = (&'a str, CellKind)> + Clone {
        let fields = self.expression.field_positions().flat_map(move |position| {
            let (cell, kind) = self.body.get_typed_cell(position);
            cell.typed_values(kind)
        });
        let operands = self.input.into_iter().chain(fields);
        operands.filter(|(value, kind)| !value.is_empty() && *kind != CellKind::Error)
    }

    /// The kind of one result. `has_looked_up_percentage` says that `lookup` returned a percentage.
    pub(super) fn get_result_kind(
        self,
        result: &Value<'_>,
        has_looked_up_percentage: bool,
    ) -> CellKind {
        let are_all = |is_match: fn(CellKind) -> bool| {
            self.iter().next().is_some() && self.iter().all(|(_, kind)| is_match(kind))
        };
        match result {
            Value::Number(_) => {
                let is_fraction =
                    has_looked_up_percentage || are_all(|kind| kind == CellKind::Percentage);
                if is_fraction && !self.scales_percentage() {
                    CellKind::Percentage
                } else {
                    CellKind::Number
                }
            }
            Value::Text(text) => {
                if self.iter().any(|(_, kind)| kind == CellKind::AmbiguousNumber) {
                    return CellKind::AmbiguousNumber;
                }
                let scope = Scope { cells: self.body, facts: Facts::default() };
                match (self.input, self.expression.get_result_kind(result, &scope)) {
                    (Some((value, kind)), _) if kind != CellKind::Text && value == text => kind,
                    // Text that is built from numbers still has their decimal points.
                    (_, CellKind::Text) if !text.contains(',') && are_all(CellKind::is_numeric) => {
                        CellKind::Number
                    }
                    (_, kind) => kind,
                }
            }
            Value::Bool(_) => CellKind::Boolean,
            Value::Date(_) => CellKind::Temporal,
            Value::Null | Value::List(_) => CellKind::Text,
        }
    }

    /// Whether the expression converts a fraction to percent itself.
    fn scales_percentage(self) -> bool {
        let source = self.expression.template().source();
        let mut numbers =
            source.split(|character: char| !character.is_ascii_digit() && character != '.');
        numbers
            .any(|number| matches!(number.trim_end_matches('.'), "100" | "100.0" | "0.01" | ".01"))
    }

    /// An operand such as `1.250` whose point may separate thousands, where an expression reads only
    /// decimal points. An expression that calls `replace` handles the separators itself.
    pub(super) fn find_ambiguous_number(self, has_decimal_comma: bool) -> Option<&'a str> {
        let (operand, _) = self.iter().find(|(value, kind)| {
            (*kind == CellKind::AmbiguousNumber || (has_decimal_comma && *kind == CellKind::Text))
                && is_ambiguous_number(value)
        })?;
        (!self.expression.template().replaces_text()).then_some(operand)
    }
}

/// Whether `text` is a number such as `1.250`, and nothing else.
pub(crate) fn is_ambiguous_number(text: &str) -> bool {
    starts_with_ambiguous_number(text.as_bytes()) && as_number(text).is_some()
}

/// Rewrites `1.250`, as a party with decimal commas means it, to `1250`, which is the same number in
/// either notation.
pub(super) fn remove_thousands_point(text: &str, kind: CellKind) -> Cow<'_, str> {
    if !kind.is_numeric() && is_ambiguous_number(text) {
        text.replace('.', "").into()
    } else {
        text.into()
    }
}
