//! Decimals that fit a machine word, as nearly all do. Whatever overflows here is left to
//! [`Decimal`].

use std::cmp::Ordering;

use rust_decimal::Decimal;

use super::Arithmetic;

const POWERS_OF_TEN: [i64; 10] =
    [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];

/// `mantissa` divided by ten to the `scale`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Small {
    pub mantissa: i64,
    pub scale: u32,
}

impl Small {
    #[inline(always)]
    pub(crate) fn of(number: Decimal) -> Option<Small> {
        let parts = number.unpack();
        let magnitude = (u64::from(parts.mid) << 32 | u64::from(parts.lo)) as i64;
        let mantissa = if parts.negative { magnitude.wrapping_neg() } else { magnitude };
        (parts.hi == 0 && magnitude >= 0).then_some(Small { mantissa, scale: parts.scale })
    }

    #[inline(always)]
    pub(crate) fn to_decimal(self) -> Decimal {
        let magnitude = self.mantissa.unsigned_abs();
        Decimal::from_parts(
            magnitude as u32,
            (magnitude >> 32) as u32,
            0,
            self.mantissa < 0,
            self.scale,
        )
    }

    /// The decimal without trailing zeros.
    #[inline(always)]
    pub(crate) fn normalized(mut self) -> Decimal {
        while self.scale > 0 && self.mantissa % 10 == 0 {
            self = Small { mantissa: self.mantissa / 10, scale: self.scale - 1 };
        }
        self.to_decimal()
    }

    /// Both mantissas at the larger scale, and that scale.
    #[inline(always)]
    fn aligned(self, other: Small) -> Option<(i64, i64, u32)> {
        let scale = self.scale.max(other.scale);
        let raise = |small: Small| {
            small.mantissa.checked_mul(*POWERS_OF_TEN.get((scale - small.scale) as usize)?)
        };
        Some((raise(self)?, raise(other)?, scale))
    }

    #[inline(always)]
    pub(crate) fn compare(self, other: Small) -> Option<Ordering> {
        self.aligned(other).map(|(left, right, _)| left.cmp(&right))
    }

    #[inline(always)]
    pub(crate) fn compute(self, operator: Arithmetic, other: Small) -> Option<Small> {
        if operator == Arithmetic::Multiply {
            let scale =
                Some(self.scale + other.scale).filter(|scale| *scale <= Decimal::MAX_SCALE)?;
            return Some(Small { mantissa: self.mantissa.checked_mul(other.mantissa)?, scale });
        }
        let (left, right, scale) = self.aligned(other)?;
        let mantissa = match operator {
            Arithmetic::Add => left.checked_add(right),
            Arithmetic::Subtract => left.checked_sub(right),
            _ => None,
        };
        Some(Small { mantissa: mantissa?, scale })
    }
}
