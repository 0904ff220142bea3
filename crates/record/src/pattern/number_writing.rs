//! Writing a number's digits by a pattern.

use rust_decimal::Decimal;

use super::push_padded;

/// How many digits a pattern shows, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    pub least_whole: usize,
    /// This matters only with an exponent.
    pub most_whole: usize,
    pub least_fraction: usize,
    pub most_fraction: usize,
    /// The digits between commas, or 0.
    pub group: usize,
    pub always_point: bool,
    /// The least digits of the exponent, if there is one.
    pub exponent: Option<usize>,
}

/// A magnitude: `mantissa` times ten to the `exponent`, with no trailing zeros in the mantissa.
#[derive(Clone, Copy)]
struct Digits {
    mantissa: u128,
    exponent: i64,
}

impl Digits {
    fn new(mut mantissa: u128, mut exponent: i64) -> Digits {
        while mantissa != 0 && mantissa.is_multiple_of(10) {
            (mantissa, exponent) = (mantissa / 10, exponent + 1);
        }
        Digits { mantissa, exponent: if mantissa == 0 { 0 } else { exponent } }
    }

    /// The power of ten just above the first digit.
    fn top(self) -> i64 {
        self.mantissa.checked_ilog10().map_or(0, |log| i64::from(log) + 1) + self.exponent
    }

    /// Rounds to a multiple of ten to the `power`, halves to even.
    fn round(self, power: i64) -> Digits {
        if power <= self.exponent {
            return self;
        }
        let unit = 10_u128.pow((power - self.exponent).min(38) as u32);
        let (kept, twice_dropped) = (self.mantissa / unit, self.mantissa % unit * 2);
        let goes_up = twice_dropped > unit || twice_dropped == unit && kept % 2 == 1;
        Digits::new(kept + u128::from(goes_up), power)
    }

    /// The digit that counts tens to the `power`.
    fn at(self, power: i64) -> char {
        let unit = u32::try_from(power - self.exponent).ok().and_then(|up| 10_u128.checked_pow(up));
        char::from(b'0' + unit.map_or(0, |unit| (self.mantissa / unit % 10) as u8))
    }
}

/// Appends the magnitude of `number` times ten to the `shift`.
pub(super) fn write(layout: &Layout, number: Decimal, shift: i64, out: &mut String) {
    let digits = Digits::new(number.mantissa().unsigned_abs(), shift - i64::from(number.scale()));
    match layout.exponent {
        Some(width) => write_scientific(layout, digits, width, out),
        None => write_plain(layout, digits.round(-(layout.most_fraction as i64)), out),
    }
}

fn write_plain(layout: &Layout, digits: Digits, out: &mut String) {
    let fraction = (-digits.exponent).max(layout.least_fraction as i64);
    let whole = digits.top().max(layout.least_whole as i64).max((fraction == 0).into());
    for power in (0..whole).rev() {
        out.push(digits.at(power));
        if power > 0 && layout.group > 0 && power % layout.group as i64 == 0 {
            out.push(',');
        }
    }
    write_fraction(layout, digits, 0, fraction, out);
}

fn write_scientific(layout: &Layout, digits: Digits, width: usize, out: &mut String) {
    let (least, most) = (layout.least_whole as i64, layout.most_whole as i64);
    let digits = digits.round(digits.top() - most - layout.most_fraction as i64);
    // With `#`s before the point, the exponent is a multiple of their number, as engineers have it.
    let is_engineering = most > 1 && most > least;
    let (exponent, whole) = match digits.mantissa {
        0 => (0, if is_engineering { 1 } else { least }),
        _ if is_engineering => {
            let exponent = (digits.top() - 1).div_euclid(most) * most;
            (exponent, digits.top() - exponent)
        }
        _ => (digits.top() - least, least),
    };
    out.extend((0..whole).rev().map(|power| digits.at(exponent + power)));
    let wanted = least + layout.least_fraction as i64 - whole;
    write_fraction(layout, digits, exponent, (exponent - digits.exponent).max(wanted), out);
    out.push('E');
    push_padded(out, exponent, width);
}

/// Appends `count` digits below ten to the `power`, after a point.
fn write_fraction(layout: &Layout, digits: Digits, power: i64, count: i64, out: &mut String) {
    if count > 0 || layout.always_point {
        out.push('.');
    }
    out.extend((1..=count).map(|place| digits.at(power - place)));
}
