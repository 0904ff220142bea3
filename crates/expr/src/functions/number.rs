//! Functions on numbers. They read text as a number, and give null for an unset value.

use std::cmp::Ordering;

use regather_record::pattern::NumberPattern;
use rust_decimal::{Decimal, RoundingStrategy};

use super::Body::Plain;
use super::{Answer, PatternKind, computed_pattern};
use crate::context::Context;
use crate::datum::Datum;
use crate::error::{EvalError, Evaluated};
use crate::operators::Arithmetic::{Add, Divide, Multiply, Remainder, Subtract};
use crate::operators::ranked;
use crate::program::Pattern;

family! { "Number":
    /// The sum, even under `legacy_plus`.
    add | plus("a, b") => Plain(|_, pair| Add.apply(pair[0], pair[1]));
    "0.1.add('0.2')" => "0.3";

    /// The difference.
    subtract | minus("a, b") => Plain(|_, pair| Subtract.apply(pair[0], pair[1]));
    "5.minus(6)" => "-1";

    /// The product.
    multiply("a, b") => Plain(|_, pair| Multiply.apply(pair[0], pair[1]));
    "@Qty.multiply(1.5)" => "15";

    /// The quotient, without its fraction when both numbers are whole.
    div | divide("a, b") => Plain(|_, pair| divide(pair[0], pair[1]));
    "7.div(2)" => "3";
    "7.5.div(2)" => "3.75";

    /// The remainder, which has the sign of `a`.
    mod | modulus("a, b") => Plain(|_, pair| Remainder.apply(pair[0], pair[1]));
    "mod(-7, 3)" => "-1";

    /// The number rounded to this many places, or to a whole one. Halves go away from zero.
    round("number, places?") => Plain(|_, arguments| round(arguments));
    "1.005.round(2)" => "1.01";
    "1250.round(-2)" => "1300";

    /// The nearest whole number that is not greater.
    floor("number") => Plain(|_, arguments| changed(arguments[0], Decimal::floor));
    "floor(-1.5)" => "-2";

    /// The nearest whole number that is not less.
    ceiling("number") => Plain(|_, arguments| changed(arguments[0], Decimal::ceil));
    "1.2.ceiling" => "2";

    /// The number without its sign.
    abs("number") => Plain(|_, arguments| changed(arguments[0], Decimal::abs));
    "abs(-3)" => "3";

    /// Whether `x >= low and x <= high`.
    between | inRange("x, low, high") => Plain(|_, three| Ok(Datum::Bool(is(three[0], Ordering::is_ge, three[1])? && is(three[0], Ordering::is_le, three[2])?)));
    "@Qty.between(1, 10)" => "true";

    /// Whether `a < b`.
    lessThan | isLessThan("a, b") => Plain(|_, pair| is(pair[0], Ordering::is_lt, pair[1]).map(Datum::Bool));
    "'9'.lessThan('10')" => "true";

    /// Whether `a > b`.
    greaterThan | isGreaterThan("a, b") => Plain(|_, pair| is(pair[0], Ordering::is_gt, pair[1]).map(Datum::Bool));
    "@Missing.greaterThan(0)" => "false";

    /// Whether the value reads as a whole number, of either sign.
    isInteger | isNaturalNumber("value") => Plain(|_, arguments| reads_as(arguments[0], |number| number.is_integer()));
    "'5.0'.isInteger" => "true";
    "5.6.isInteger" => "false";

    /// Whether the value reads as a number.
    isNumber | isNumeric("value") => Plain(|_, arguments| reads_as(arguments[0], |_| true));
    "'1e3'.isNumber" => "true";
    "'12 bar'.isNumber" => "false";

    /// Whether the value reads as an odd whole number.
    isOdd("value") => Plain(|_, arguments| reads_as(arguments[0], |number| (number % Decimal::TWO).abs() == Decimal::ONE));
    "isOdd(-3)" => "true";

    /// Whether the value reads as an even whole number.
    isEven("value") => Plain(|_, arguments| reads_as(arguments[0], |number| (number % Decimal::TWO).is_zero()));
    "@Qty.isEven" => "true";

    /// Whether `a % b = 0`.
    isDivisibleBy | divisibleBy | isMultipleOf("a, b") => Plain(|_, pair| reads_as(Remainder.apply(pair[0], pair[1])?, |rest| rest.is_zero()));
    "7.5.isMultipleOf(2.5)" => "true";

    /// The number that the value reads as.
    toNumber("value") => Plain(|_, arguments| changed(arguments[0], |number| *number));
    "'+0008.80'.toNumber" => "8.8";

    /// The number written by a Java `DecimalFormat` pattern. Halves go to the even digit.
    formatNumber("number, pattern") => Plain(format), pattern: Some(PatternKind::Number);
    "1234.5.formatNumber('#,##0.00')" => "'1,234.50'";
    "0.125.formatNumber('0%')" => "'12%'";
}

fn changed(datum: Datum<'_>, change: fn(&Decimal) -> Decimal) -> Answer<'_> {
    Ok(datum.number()?.map_or(Datum::Null, |number| Datum::Number(change(&number))))
}

fn reads_as(datum: Datum<'_>, test: fn(Decimal) -> bool) -> Answer<'_> {
    Ok(Datum::Bool(datum.as_number().is_some_and(test)))
}

fn is(left: Datum<'_>, test: fn(Ordering) -> bool, right: Datum<'_>) -> Evaluated<bool> {
    Ok(ranked(left, right)?.is_some_and(test))
}

fn divide<'s>(left: Datum<'s>, right: Datum<'s>) -> Answer<'s> {
    match (left.as_number(), right.as_number()) {
        // Taking the remainder off first keeps a long quotient from being rounded up.
        (Some(left), Some(right)) if left.is_integer() && right.is_integer() => {
            Divide.compute(left - Remainder.compute(left, right)?, right).map(Datum::Number)
        }
        _ => Divide.apply(left, right),
    }
}

fn round<'s>(arguments: &[Datum<'s>]) -> Answer<'s> {
    const HALVES: RoundingStrategy = RoundingStrategy::MidpointAwayFromZero;
    let places = arguments.get(1).map_or(Ok(Some(0)), |places| places.whole())?;
    let (Some(number), Some(places)) = (arguments[0].number()?, places) else {
        return Ok(Datum::Null);
    };
    Ok(Datum::Number(match places {
        0.. => number.round_dp_with_strategy(places.min(28) as u32, HALVES),
        -28..0 => {
            let unit = Decimal::from(10_u128.pow(-places as u32));
            let units = (number.trunc() / unit).round_dp_with_strategy(0, HALVES);
            Multiply.compute(units, unit)?
        }
        _ => Decimal::ZERO,
    }))
}

fn format<'s>(context: &mut Context<'s>, arguments: &[Datum<'s>]) -> Answer<'s> {
    let Some(number) = arguments[0].number()? else { return Ok(Datum::Null) };
    let pattern = match arguments[1] {
        Datum::Pattern(Pattern::Number(pattern)) => pattern,
        other => &NumberPattern::new(&computed_pattern(other)?).map_err(EvalError::new)?,
    };
    context.build(|out| {
        pattern.write(number, out);
        Ok(())
    })
}
