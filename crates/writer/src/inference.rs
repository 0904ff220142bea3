//! The types that the kinds of their cells give to text columns.

use regather_record::{CellKind, ValueType};

use crate::typed::get_value_types;
use crate::{Column, Typed};

/// For each column, the types that hold every filled cell so far; `None` before the first one.
#[derive(Debug, Default)]
pub(crate) struct TypeInference(Vec<Option<&'static [ValueType]>>);

impl TypeInference {
    #[inline]
    pub(crate) fn add_cell(&mut self, column: usize, text: &str, kind: CellKind) {
        if text.is_empty() || matches!(self.0.get(column), Some(Some([]))) {
            return;
        }
        let possible = get_value_types(kind);
        let fits = |value_type: &ValueType| Typed::read(*value_type, text).is_some();
        // Each kind has at most two types, so those that fit are adjacent.
        let first = possible.iter().position(fits).unwrap_or(possible.len());
        let count = possible[first..].iter().take_while(|value_type| fits(value_type)).count();
        self.restrict(column, &possible[first..][..count]);
    }

    /// Adds the cells that `other` has seen.
    pub(crate) fn merge(&mut self, other: &TypeInference) {
        for (column, types) in other.0.iter().enumerate() {
            if let Some(types) = types {
                self.restrict(column, types);
            }
        }
    }

    fn restrict(&mut self, column: usize, allowed: &'static [ValueType]) {
        if self.0.len() <= column {
            self.0.resize(column + 1, None);
        }
        let mut types = self.0[column].unwrap_or(allowed);
        while let [first, rest @ ..] = types
            && !allowed.contains(first)
        {
            types = rest;
        }
        while let [rest @ .., last] = types
            && !allowed.contains(last)
        {
            types = rest;
        }
        self.0[column] = Some(types);
    }

    /// Gives each text column the narrowest type that holds all its cells, if there is one.
    pub(crate) fn apply(&self, columns: &mut [Column]) {
        for (column, types) in columns.iter_mut().zip(&self.0) {
            if let (ValueType::Text, Some([narrowest, ..])) = (column.value_type, types) {
                column.value_type = *narrowest;
            }
        }
    }
}
