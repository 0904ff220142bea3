//! Arithmetic on exact decimals.

use rust_decimal::Decimal;

use crate::datum::Datum;
use crate::error::{EvalError, Evaluated};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Arithmetic {
    pub(crate) fn of(symbol: char) -> Option<Arithmetic> {
        Some(match symbol {
            '+' => Arithmetic::Add,
            '-' => Arithmetic::Subtract,
            '*' => Arithmetic::Multiply,
            '/' => Arithmetic::Divide,
            '%' => Arithmetic::Remainder,
            _ => return None,
        })
    }

    /// An unset operand gives null.
    #[inline]
    pub(crate) fn apply<'s>(self, left: Datum<'s>, right: Datum<'s>) -> Evaluated<Datum<'s>> {
        if left.is_unset() || right.is_unset() {
            return Ok(Datum::Null);
        }
        match (left.number()?, right.number()?) {
            (Some(left), Some(right)) => self.compute(left, right).map(Datum::Number),
            _ => Ok(Datum::Null),
        }
    }

    #[inline]
    pub(crate) fn compute(self, left: Decimal, right: Decimal) -> Evaluated<Decimal> {
        // A product or quotient that has been rounded away altogether is no answer.
        let survives = |result: &Decimal| !result.is_zero() || left.is_zero() || right.is_zero();
        let result = match self {
            Arithmetic::Add => left.checked_add(right),
            Arithmetic::Subtract => left.checked_sub(right),
            Arithmetic::Multiply => left.checked_mul(right).filter(survives),
            Arithmetic::Divide => left.checked_div(right).filter(survives),
            Arithmetic::Remainder => left.checked_rem(right),
        };
        result.ok_or_else(|| {
            let reason = if right.is_zero() {
                "division by zero"
            } else {
                "overflow: the result needs more than 28 digits"
            };
            EvalError::new(reason)
        })
    }
}
