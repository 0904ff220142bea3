//! A template that knows where its fields are: the ways to evaluate it.

use std::borrow::Cow;
use std::sync::Arc;

use regather_record::{Batch, Cell, CellKind, Columns};

use crate::context::write_all;
use crate::datum::Datum;
use crate::machine::Machine;
use crate::program::{Constant, Op};
use crate::shortcut::Taken;
use crate::{EvalError, Inputs, Scratch, Template, Value};

/// A template bound to a table's columns. Threads share it, each with a [`Scratch`] of its own.
///
/// ```
/// use std::sync::Arc;
///
/// use regather_expr::{Environment, Scratch};
///
/// let columns = Arc::new(["Tag", "Action"].into_iter().collect());
/// let condition = Environment::default().compile_condition("<< @Action starts any ['d', 'x'] >>")?;
/// let is_deleted = condition.bind(&columns);
/// assert!(is_deleted.test(&["P-101", "Delete"], &mut Scratch::default())?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Bound {
    template: Template,
    columns: Arc<Columns>,
    positions: Vec<Option<usize>>,
}

impl Bound {
    pub(crate) fn new(template: Template, columns: Arc<Columns>) -> Bound {
        let positions = template.fields().iter().map(|field| columns.position(field)).collect();
        Bound { template, columns, positions }
    }

    /// The template.
    pub fn template(&self) -> &Template {
        &self.template
    }

    /// The fields that the columns lack.
    pub fn missing_fields(&self) -> impl Iterator<Item = &str> {
        let fields = self.template.fields().iter().zip(&self.positions);
        fields.filter(|(_, position)| position.is_none()).map(|(field, _)| field.as_str())
    }

    #[inline]
    fn machine(&self) -> Machine<'_> {
        let compiled = &*self.template.0;
        let (code, depth) = (&compiled.code[..], compiled.depth);
        Machine { code, depth, positions: &self.positions, columns: &self.columns }
    }

    /// Its value on a row. Text that is part of the row or the template is borrowed, and other
    /// text is allocated; [`Bound::eval_in`] and [`Bound::write`] avoid that.
    #[inline]
    pub fn eval<'v, 'a: 'v>(
        &'v self,
        inputs: &(impl Inputs<'a> + ?Sized),
        scratch: &mut Scratch,
    ) -> Result<Value<'v>, EvalError> {
        if let Some(taken) = self.shortcut(inputs) {
            return Ok(taken.into());
        }
        self.machine().run(inputs, &mut scratch.begin(self.template.0.regex_dialect), |stack| {
            Ok(match &stack[0] {
                Datum::Text(text) => Value::Text(self.outlive_scratch(text, inputs)),
                other => other.to_value().into_owned(),
            })
        })
    }

    /// Its value on a row, with any new text left in `scratch`.
    #[inline]
    pub fn eval_in<'s, 'a: 's>(
        &'s self,
        inputs: &(impl Inputs<'a> + ?Sized),
        scratch: &'s mut Scratch,
    ) -> Result<Value<'s>, EvalError> {
        if let Some(taken) = self.shortcut(inputs) {
            return Ok(taken.into());
        }
        self.machine().run(inputs, &mut scratch.begin(self.template.0.regex_dialect), |stack| {
            Ok(stack[0].to_value())
        })
    }

    /// Whether it holds on a row, as a condition.
    #[inline]
    pub fn test<'a>(
        &self,
        inputs: &(impl Inputs<'a> + ?Sized),
        scratch: &mut Scratch,
    ) -> Result<bool, EvalError> {
        if let Some(Taken::Flag(holds)) = self.shortcut(inputs) {
            return Ok(holds);
        }
        self.machine().run(inputs, &mut scratch.begin(self.template.0.regex_dialect), |stack| {
            Ok(stack[0].is_true())
        })
    }

    /// Appends its text on a row, and tells whether it was other than null. After an error `out`
    /// is as it was.
    #[inline]
    pub fn write<'a>(
        &self,
        inputs: &(impl Inputs<'a> + ?Sized),
        scratch: &mut Scratch,
        out: &mut String,
    ) -> Result<bool, EvalError> {
        if let Some(Taken::Text(text)) = self.shortcut(inputs) {
            out.push_str(text);
            return Ok(true);
        }
        let mut machine = self.machine();
        // The parts of a final join go straight to `out`.
        let ends_in_join = self.template.0.ends_in_join;
        machine.code = &machine.code[..machine.code.len() - usize::from(ends_in_join)];
        machine.run(inputs, &mut scratch.begin(self.template.0.regex_dialect), |stack| {
            if ends_in_join {
                let start = out.len();
                return write_all(stack, out).map(|()| true).inspect_err(|_| out.truncate(start));
            }
            stack[0].write(out);
            Ok(!matches!(stack[0], Datum::Null))
        })
    }

    /// The positions of the columns that the template names.
    pub fn field_positions(&self) -> impl Iterator<Item = usize> + Clone {
        self.positions.iter().flatten().copied()
    }

    /// The position of the first named field whose cell is an error such as `#N/A`.
    pub fn find_error_cell<'a>(&self, inputs: &(impl Inputs<'a> + ?Sized)) -> Option<usize> {
        self.field_positions().find(|position| inputs.field_kind(*position) == CellKind::Error)
    }

    /// The kind of a single value that the template returned for `inputs`.
    ///
    /// A field is text inside an expression, so that none of its digits change. Text that equals a
    /// typed field has passed through, as in `@A ?? @B`, and keeps that field's kind.
    pub fn get_result_kind<'a>(
        &self,
        result: &Value<'_>,
        inputs: &(impl Inputs<'a> + ?Sized),
    ) -> CellKind {
        let text = match result {
            Value::Number(_) => return CellKind::Number,
            Value::Bool(_) => return CellKind::Boolean,
            Value::Date(_) => return CellKind::Temporal,
            Value::Null | Value::List(_) => return CellKind::Text,
            Value::Text(text) => text,
        };
        let dynamic_count = if self.template.uses_whole_row() { self.columns.len() } else { 0 };
        self.field_positions()
            .chain(0..dynamic_count)
            .flat_map(|position| inputs.field(position).typed_values(inputs.field_kind(position)))
            .find(|(value, kind)| *kind != CellKind::Text && value == text)
            .map_or(CellKind::Text, |(_, kind)| kind)
    }

    /// Its value on each row of a batch that has the bound columns.
    pub fn eval_batch<'a>(
        &'a self,
        batch: &'a Batch,
        scratch: &mut Scratch,
    ) -> impl ExactSizeIterator<Item = Result<Value<'a>, EvalError>> {
        batch.iter().map(move |row| self.eval(&row, scratch))
    }

    /// Whether it holds on each row of a batch that has the bound columns.
    pub fn test_batch(
        &self,
        batch: &Batch,
        scratch: &mut Scratch,
    ) -> impl ExactSizeIterator<Item = Result<bool, EvalError>> {
        batch.iter().map(move |row| self.test(&row, scratch))
    }

    #[inline(always)]
    fn shortcut<'a>(&self, inputs: &(impl Inputs<'a> + ?Sized)) -> Option<Taken<'a>> {
        let compiled = &*self.template.0;
        compiled.shortcut.as_ref()?.take(self.text_loaded_by(compiled.code.first()?, inputs)?)
    }

    /// The text that an instruction loads from the inputs, if it lasts as long as they do.
    #[inline(always)]
    fn text_loaded_by<'a>(&self, op: &Op, inputs: &(impl Inputs<'a> + ?Sized)) -> Option<&'a str> {
        match op {
            Op::Field(field) if let Cell::Text(text) = inputs.field(self.positions[*field]?) => {
                Some(text)
            }
            Op::Variable(variable)
                if let Value::Text(Cow::Borrowed(text)) = inputs.variable(*variable) =>
            {
                Some(text)
            }
            _ => None,
        }
    }

    /// Borrows `text` anew from the input or constant that it is part of, or else copies it.
    #[inline]
    fn outlive_scratch<'v, 'a: 'v>(
        &'v self,
        text: &str,
        inputs: &(impl Inputs<'a> + ?Sized),
    ) -> Cow<'v, str> {
        let part = self.template.0.code.iter().find_map(|op| {
            let whole = match op {
                Op::Constant(Constant::Text(constant)) => constant,
                load => self.text_loaded_by(load, inputs)?,
            };
            whole.get(whole.substr_range(text)?)
        });
        part.map_or_else(|| Cow::Owned(text.to_owned()), Cow::Borrowed)
    }
}
