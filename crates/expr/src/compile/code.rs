//! Bytecode under construction, which folds constants as it grows.

use regather_record::Columns;

use crate::machine::Machine;
use crate::operators::Small;
use crate::program::{self, Constant, Op};
use crate::{RegexDialect, Scratch};

/// A larger result is made anew on each row, so that a short template cannot compile into
/// megabytes.
const FOLD_LIMIT: usize = 1024;

/// What is known of the value that a stretch of code pushes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// The stretch is one [`Op::Constant`], at this index.
    Constant(usize),
    /// True or false.
    Flag,
    Any,
}

pub(super) struct Code {
    ops: Vec<Op>,
    scratch: Scratch,
    regex_dialect: RegexDialect,
}

impl Code {
    pub(super) fn new(regex_dialect: RegexDialect) -> Code {
        Code { ops: Vec::new(), scratch: Scratch::default(), regex_dialect }
    }

    pub(super) fn finish(mut self) -> Vec<Op> {
        if let [_, _, ..] = self.ops[..] {
            self.ops.iter_mut().for_each(quicken);
        }
        self.ops
    }

    pub(super) fn constant(&mut self, constant: Constant) -> Shape {
        self.ops.push(Op::Constant(constant));
        Shape::Constant(self.ops.len() - 1)
    }

    pub(super) fn value_of(&mut self, shape: Shape) -> Option<&mut Constant> {
        let Shape::Constant(at) = shape else { return None };
        match self.ops.get_mut(at) {
            Some(Op::Constant(constant)) => Some(constant),
            _ => None,
        }
    }

    /// Takes back the constant that was added last.
    pub(super) fn pop_constant(&mut self) -> Option<Constant> {
        match self.ops.pop_if(|op| matches!(op, Op::Constant(_))) {
            Some(Op::Constant(constant)) => Some(constant),
            _ => None,
        }
    }

    /// Adds an instruction whose result depends on the row or the host.
    pub(super) fn emit(&mut self, op: Op) -> Shape {
        self.ops.push(op);
        Shape::Any
    }

    /// Adds an instruction whose result depends on its operands alone.
    pub(super) fn apply(&mut self, op: Op, operands: &[Shape]) -> Shape {
        let is_flag = matches!(op, Op::Compare(_) | Op::Test(_) | Op::Not | Op::Truth);
        self.ops.push(op);
        self.fold(operands).unwrap_or(if is_flag { Shape::Flag } else { Shape::Any })
    }

    /// Makes a list of the last values. A list of constants is a constant, however long.
    pub(super) fn list(&mut self, items: &[Shape]) -> Shape {
        if !are_constant(items) {
            return self.emit(Op::List(items.len()));
        }
        let mut constants: Box<[_]> = items.iter().filter_map(|_| self.pop_constant()).collect();
        constants.reverse();
        self.constant(Constant::List(constants))
    }

    /// Leaves room for a jump whose length [`Code::land`] will know.
    pub(super) fn reserve_jump(&mut self) -> usize {
        self.ops.push(Op::Jump(0));
        self.ops.len() - 1
    }

    /// Makes a reserved jump lead to the next instruction added.
    pub(super) fn land(&mut self, jump: usize, kind: fn(usize) -> Op) {
        self.ops[jump] = kind(self.ops.len() - jump - 1);
    }

    /// Replaces the code from the first operand on by its value, if all the operands are constant.
    /// Code that fails is left as it is, to fail on the rows that reach it.
    pub(super) fn fold(&mut self, operands: &[Shape]) -> Option<Shape> {
        let start = match operands.first() {
            Some(Shape::Constant(start)) if are_constant(operands) => *start,
            Some(_) => return None,
            None => self.ops.len() - 1,
        };
        let (code, columns) = (&self.ops[start..], &Columns::default());
        let machine = Machine { code, depth: program::depth(code), positions: &[], columns };
        let folded = machine.run(&[""; 0], &mut self.scratch.begin(self.regex_dialect), |stack| {
            Ok(Some(stack[0]).filter(|value| value.weight() <= FOLD_LIMIT).and_then(Constant::of))
        });
        let constant = folded.ok()??;
        self.ops.truncate(start);
        Some(self.constant(constant))
    }
}

fn quicken(op: &mut Op) {
    if let Op::Constant(Constant::Number(number)) = *op
        && let Some(small) = Small::of(number)
    {
        *op = Op::Small(small);
    }
}

fn are_constant(shapes: &[Shape]) -> bool {
    shapes.iter().all(|shape| matches!(shape, Shape::Constant(_)))
}
