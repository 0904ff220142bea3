//! The loop that runs bytecode on a row.

use std::borrow::Cow;

use regather_record::{Cell, Columns};

use crate::context::Context;
use crate::datum::Datum;
use crate::error::Evaluated;
use crate::operators;
use crate::program::{Constant, Op};
use crate::{Inputs, Value};

/// Code, and where its fields are in a row.
#[derive(Clone, Copy)]
pub(crate) struct Machine<'s> {
    pub code: &'s [Op],
    /// The most values that the code has on the stack.
    pub depth: usize,
    /// For each of the template's fields, its column.
    pub positions: &'s [Option<usize>],
    pub columns: &'s Columns,
}

impl<'s> Machine<'s> {
    /// Runs the code, and gives `finish` what it leaves on the stack.
    #[inline(always)]
    pub(crate) fn run<'a: 's, T>(
        self,
        inputs: &(impl Inputs<'a> + ?Sized),
        context: &mut Context<'s>,
        finish: impl FnOnce(&[Datum<'s>]) -> Evaluated<T>,
    ) -> Evaluated<T> {
        let mut shallow = [Datum::Null; 6];
        let stack =
            if self.depth <= shallow.len() { &mut shallow } else { context.stack(self.depth)? };
        let height = self.execute(inputs, context, stack)?;
        finish(&stack[..height])
    }

    /// Runs the common cases itself, and leaves the others to [`Machine::step`].
    fn execute<'a: 's>(
        &self,
        inputs: &(impl Inputs<'a> + ?Sized),
        context: &mut Context<'s>,
        stack: &mut [Datum<'s>],
    ) -> Evaluated<usize> {
        let (mut next, mut height) = (0, 0);
        while let Some(op) = self.code.get(next) {
            next += 1;
            // Each arm stores its own result: sharing that step would cost a copy of it.
            macro_rules! replace {
                ($count:expr => $result:expr) => {{
                    stack[height - $count] = $result;
                    height = height - $count + 1;
                }};
            }
            match op {
                Op::Constant(Constant::Text(text)) => replace!(0 => Datum::Text(text)),
                Op::Small(right) => match self.code.get(next) {
                    Some(Op::Compare(comparison))
                        if let Some(holds) = comparison
                            .holds_of_small(stack[height - 1].as_small(), Some(*right)) =>
                    {
                        replace!(1 => Datum::Bool(holds));
                        next += 1;
                    }
                    Some(Op::Arithmetic(operator))
                        if let Datum::Small(left) = stack[height - 1]
                            && let Some(result) = left.compute(*operator, *right) =>
                    {
                        replace!(1 => Datum::Small(result));
                        next += 1;
                    }
                    _ => replace!(0 => Datum::Small(*right)),
                },
                Op::Constant(Constant::Pattern(pattern)) => replace!(0 => Datum::Pattern(pattern)),
                Op::Field(field) => match cell(inputs, self.positions[*field]) {
                    Cell::Text(text) => replace!(0 => Datum::Text(text)),
                    other => replace!(0 => context.cell(other)?),
                },
                Op::Variable(variable) => match inputs.variable(*variable) {
                    Value::Text(Cow::Borrowed(text)) => replace!(0 => Datum::Text(text)),
                    other => replace!(0 => context.value(other)?),
                },
                Op::Test(test) if let Datum::Text(text) = stack[height - 1] => {
                    replace!(1 => Datum::Bool(test.of_text.matches(text)));
                }
                Op::Compare(comparison)
                    if let [.., left, right] = &stack[..height]
                        && let Some(holds) =
                            comparison.holds_of_small(left.as_small(), right.as_small()) =>
                {
                    replace!(2 => Datum::Bool(holds));
                }
                Op::Arithmetic(operator)
                    if let [.., left, right] = &stack[..height]
                        && let (Some(left), Some(right)) = (left.as_small(), right.as_small())
                        && let Some(result) = left.compute(*operator, right) =>
                {
                    replace!(2 => Datum::Small(result));
                }
                Op::Join(count) => replace!(count => context.join(&stack[height - count..height])?),
                Op::Call(builtin, count) => {
                    builtin.call(context, &mut stack[height - count..], *count)?;
                    height = height - count + 1;
                }
                Op::Jump(skip) => next += skip,
                Op::JumpUnless(skip) => {
                    height -= 1;
                    next += if stack[height].is_true() { 0 } else { *skip };
                }
                Op::And(skip) if !stack[height - 1].is_true() => {
                    replace!(1 => Datum::Bool(false));
                    next += skip;
                }
                Op::Or(skip) if stack[height - 1].is_true() => {
                    replace!(1 => Datum::Bool(true));
                    next += skip;
                }
                Op::Fallback(skip) if !stack[height - 1].is_unset() => next += skip,
                Op::And(_) | Op::Or(_) | Op::Fallback(_) => height -= 1,
                _ => {
                    let (count, _) = op.effect();
                    replace!(count => self.step(op, &stack[height - count..height], inputs, context)?);
                }
            }
        }
        Ok(height)
    }

    /// The result of an instruction on any operands.
    #[inline(never)]
    fn step<'a: 's>(
        &self,
        op: &'s Op,
        operands: &[Datum<'s>],
        inputs: &(impl Inputs<'a> + ?Sized),
        context: &mut Context<'s>,
    ) -> Evaluated<Datum<'s>> {
        match (op, operands) {
            (Op::Constant(constant), _) => constant.load(context),
            (Op::Clock, _) => inputs.now().map_or(Ok(Datum::Null), |now| context.date(now.into())),
            (Op::Columns, _) => context.texts(self.columns.names().iter().map(String::as_str)),
            (Op::FieldNamed, [name]) => {
                context.cell(cell(inputs, self.columns.position(&name.to_text())))
            }
            (Op::List(_), items) => context.list(items),
            (Op::Index, [list, position]) => operators::index(*list, *position),
            (Op::FirstSet, [top]) => Ok(operators::first_set(*top)),
            (Op::Negate, [top]) => {
                Ok(top.number()?.map_or(Datum::Null, |number| Datum::Number(-number)))
            }
            (Op::Arithmetic(operator), [left, right]) => operator.apply(*left, *right),
            (Op::Compare(comparison), [left, right]) => {
                comparison.holds(*left, *right, context.regexes).map(Datum::Bool)
            }
            (Op::Test(test), [Datum::Null]) => Ok(Datum::Bool(test.of_text.matches(""))),
            (Op::Test(test), [left]) => {
                let right = test.right.load(context)?;
                test.comparison.holds(*left, right, context.regexes).map(Datum::Bool)
            }
            (Op::Not, [top]) => Ok(Datum::Bool(!top.is_true())),
            (Op::Truth, [top]) => Ok(Datum::Bool(top.is_true())),
            (Op::CallHost(function, _), arguments) => function.call(context, arguments),
            _ => unreachable!("`execute` runs every case of {op:?}"),
        }
    }
}

#[inline(always)]
fn cell<'a>(inputs: &(impl Inputs<'a> + ?Sized), position: Option<usize>) -> Cell<'a> {
    position.map_or(Cell::Absent, |position| inputs.field(position))
}
