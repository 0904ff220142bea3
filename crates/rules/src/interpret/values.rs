//! The steps of one value: white space, `value_expression`, `ignore_value` and `ignore_empty`.

use bumpalo::Bump;
use regather_expr::{Bound, Value};
use regather_record::pattern::DecimalSeparator;
use regather_record::{Cell, CellKind, Code, List, Semantics, TextMap, text};
use smallvec::SmallVec;

use super::interpreter::{AMBIGUOUS_OPERAND, Subject, Withheld};
use super::layout::{Steps, Target, Values};
use super::operands::Operands;
use super::white_space::tidy;
use super::{ColumnPlan, Interpreter, Lookups, Opened};
use crate::journal::Topic;

const MIXED_UNITS: Topic<'_> = Topic::warning(
    Code::InvalidValue,
    "`{0}` is in `{1}` but the cell's first value is in `{2}`, so it was left out; a `unit` in the library would convert both",
);

/// The values of one cell, each with its kind.
type TypedValues<'a> = SmallVec<(&'a str, CellKind), 2>;

impl<'a> Interpreter<'a, '_> {
    /// The columns that a record offers.
    #[inline(always)]
    pub(crate) fn columns(&self, opened: &Opened<'a>) -> &'a [ColumnPlan] {
        match &opened.layout.values {
            Values::Columns(columns) => columns,
            Values::Named(position, columns) => {
                let exact = self.text(opened, Some(*position)).and_then(|name| columns.get(name));
                exact
                    .or_else(|| self.column_named(opened, *position, columns))
                    .map_or(&[], std::slice::from_ref)
            }
        }
    }

    #[inline(never)]
    fn column_named(
        &self,
        opened: &Opened<'a>,
        position: usize,
        columns: &'a TextMap<ColumnPlan>,
    ) -> Option<&'a ColumnPlan> {
        columns.get(&*text::normalise(&self.cell(opened, Some(position)).joined()))
    }

    /// The value and unit that a column offers, if any.
    #[inline(always)]
    pub(crate) fn attribute(
        &mut self,
        opened: &Opened<'a>,
        column: &'a ColumnPlan,
    ) -> Option<(Cell<'a>, &'a str)> {
        let (Some(raw), None) = (self.text(opened, column.cell), &column.steps) else {
            return match (self.cell(opened, column.cell), &column.steps) {
                (Cell::Absent, None) => None,
                (cell, _) => self.several_values(opened, column, cell),
            };
        };
        let value = tidy(raw, column.white_space, opened.is_calm, self.arena);
        if column.ignores(value) {
            return None;
        }
        let (value, unit) = self.refine(opened, column, value, || opened.get_kind(column))?;
        Some((Cell::Text(value), unit))
    }

    #[inline(never)]
    fn several_values(
        &mut self,
        opened: &Opened<'a>,
        column: &'a ColumnPlan,
        cell: Cell<'a>,
    ) -> Option<(Cell<'a>, &'a str)> {
        let (mut kept, mut shared_unit, mut has_blank) = (SmallVec::<&str, 2>::new(), "", false);
        for (value, kind) in self.cleaned(opened, column, cell) {
            match self.refine(opened, column, value, || kind) {
                None => {}
                Some(("", _)) => has_blank = true,
                Some((value, unit)) if kept.is_empty() || unit == shared_unit => {
                    shared_unit = unit;
                    kept.push(value);
                }
                Some((value, unit)) => self.note(
                    MIXED_UNITS,
                    opened,
                    Some(column),
                    &[&text::excerpt(value), unit, shared_unit],
                ),
            }
        }
        match kept[..] {
            [] => has_blank.then_some((Cell::Text(""), "")),
            [only] => Some((Cell::Text(only), shared_unit)),
            _ => Some((self.pack(kept), shared_unit)),
        }
    }

    pub(crate) fn pack(&mut self, values: impl IntoIterator<Item = &'a str>) -> Cell<'a> {
        let packed = &mut self.workspace.text;
        packed.clear();
        values.into_iter().for_each(|value| List::pack(packed, value));
        Cell::List(List::from_packed(self.arena.alloc_str(packed)))
    }

    /// A cell's values, as far as they survive the steps that all columns share.
    #[inline]
    pub(super) fn cleaned(
        &mut self,
        opened: &Opened<'a>,
        column: &'a ColumnPlan,
        cell: Cell<'a>,
    ) -> TypedValues<'a> {
        let mut values = TypedValues::new();
        let apply_white_space = |raw| tidy(raw, column.white_space, opened.is_calm, self.arena);
        match cell {
            Cell::Absent => {}
            Cell::Text(raw) => values.push((apply_white_space(raw), opened.get_kind(column))),
            Cell::List(_) if cell.is_unset() => values.push(("", CellKind::Text)),
            Cell::List(list) => {
                values.extend(list.typed_values().map(|(raw, kind)| (apply_white_space(raw), kind)))
            }
        }
        if let Some(steps) = &column.steps {
            values = self.evaluated(opened, column, steps, &values);
        }
        values.retain(|(value, _)| !column.ignores(value));
        values
    }

    fn evaluated(
        &mut self,
        opened: &Opened<'a>,
        column: &'a ColumnPlan,
        steps: &'a Steps,
        values: &[(&'a str, CellKind)],
    ) -> TypedValues<'a> {
        let about = |value| Subject { opened, column: Some(column), value };
        let mut results = TypedValues::new();
        if self.holds(&steps.exclude, "exclude", about(values.first().map(|(value, _)| *value))) {
            return results;
        }
        match &steps.expression {
            None => results.extend(values.iter().copied()),
            Some(expression) if needs_error_cell(expression, steps, opened, column) => {}
            Some(expression) if steps.is_for_each_value && !values.is_empty() => {
                for value in values {
                    self.append_results(opened, column, expression, Some(*value), &mut results);
                }
            }
            Some(expression) => self.append_results(opened, column, expression, None, &mut results),
        }
        results.retain(|(value, _)| {
            !self.holds(&steps.ignore_value, "ignore_value", about(Some(*value)))
        });
        results
    }

    /// Evaluates a column's expression with `input` as `$[attr.value]`.
    #[inline]
    fn append_results(
        &mut self,
        opened: &Opened<'a>,
        column: &'a ColumnPlan,
        expression: &'a Bound,
        input: Option<(&'a str, CellKind)>,
        results: &mut TypedValues<'a>,
    ) {
        let subject =
            Subject { opened, column: Some(column), value: input.map(|(value, _)| value) };
        let arena = self.arena;
        // Only a property is parsed, and format 1 parsed every result as text.
        let property = match (&column.target, opened.register.semantics) {
            (Target::Property(property), Semantics::Current) => Some(property),
            _ => None,
        };
        let operands = Operands { expression, body: opened.record.body(), input };
        let first = results.len();
        let mut is_computed_number = false;
        Lookups::take_percentage_flag();
        let _ = self.evaluate(expression, column.expression_setting(), subject, |result| {
            is_computed_number = matches!(result, Value::Number(_));
            let has_looked_up_percentage = property.is_some() && Lookups::take_percentage_flag();
            let get_kind = |result: &Value<'_>| match property {
                Some(_) => operands.get_result_kind(result, has_looked_up_percentage),
                None => CellKind::Text,
            };
            flatten(result, &get_kind, arena, results)
        });
        // `evaluate` has dealt with the operands of operators. These are those of functions.
        if is_computed_number
            && let Some(property) = property
            && property.decimal_separator != Some(DecimalSeparator::Point)
            && let Some(operand) =
                operands.find_ambiguous_number(property.decimal_separator.is_some())
            && !expression.template().computes_with_numbers()
        {
            results.truncate(first);
            let arguments = [column.expression_setting(), &text::excerpt(operand), "value"];
            self.note(AMBIGUOUS_OPERAND, opened, Some(column), &arguments);
        }
    }

    /// Whether a condition that leaves a value out holds. One that fails leaves it out too.
    fn holds(
        &mut self,
        condition: &'a Option<Bound>,
        setting: &str,
        subject: Subject<'a, '_>,
    ) -> bool {
        condition.as_ref().is_some_and(|it| {
            self.evaluate(it, setting, subject, |verdict| verdict.is_true()).unwrap_or(true)
        })
    }

    #[inline(always)]
    fn refine(
        &mut self,
        opened: &Opened<'a>,
        column: &'a ColumnPlan,
        value: &'a str,
        get_kind: impl FnOnce() -> CellKind,
    ) -> Option<(&'a str, &'a str)> {
        match &column.target {
            Target::Property(property) if !value.is_empty() => {
                self.property(opened, column, property, value, get_kind()).ok()
            }
            _ => Some((value, "")),
        }
    }

    /// An optional expression's text; none for null.
    #[inline(always)]
    pub(super) fn optional_text(
        &mut self,
        expression: &'a Option<Bound>,
        setting: &str,
        subject: Subject<'a, '_>,
    ) -> Result<Option<&'a str>, Withheld> {
        let (Some(expression), arena) = (expression, self.arena) else { return Ok(None) };
        self.evaluate(expression, setting, subject, |value| text_of(value, arena))
    }
}

#[inline]
fn text_of<'a>(value: Value<'_>, arena: &'a Bump) -> Option<&'a str> {
    (!matches!(value, Value::Null)).then(|| &*arena.alloc_str(&value.into_text()))
}

fn flatten<'a>(
    value: Value<'_>,
    get_kind: &impl Fn(&Value<'_>) -> CellKind,
    arena: &'a Bump,
    into: &mut TypedValues<'a>,
) {
    match value {
        Value::List(values) => {
            values.into_iter().for_each(|value| flatten(value, get_kind, arena, into))
        }
        value => {
            let kind = get_kind(&value);
            into.extend(text_of(value, arena).map(|text| (text, kind)));
        }
    }
}

/// Whether an expression uses an error cell and has no alternative, such as `??`, to it.
#[inline]
fn needs_error_cell(
    expression: &Bound,
    steps: &Steps,
    opened: &Opened<'_>,
    column: &ColumnPlan,
) -> bool {
    if opened.kinds.is_all_text() {
        return false;
    }
    let own_cell = column.cell.filter(|_| steps.is_for_each_value);
    let mut positions = expression.field_positions().chain(own_cell);
    positions.any(|position| opened.kinds.get(position) == CellKind::Error)
        && !expression.template().has_alternatives()
}
