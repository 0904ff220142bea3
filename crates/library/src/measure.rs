//! Measures, their units, and conversion between them.

use regather_record::pattern::as_number;
use regather_record::settings::Named;
use regather_record::text::{compare_folded, name_key, normalise};
use regather_record::{Mistakes, Place, Semantics};
use rust_decimal::{Decimal, RoundingStrategy};

use crate::definition::{UnitSettings, items};
use crate::spellings::Spellings;
use crate::unit_prefix::may_differ_in_prefix;

/// The significant digits of a converted value.
const DIGITS: i32 = 12;

/// The digits of an offset that can be trusted, as one such as Fahrenheit's never ends.
const OFFSET_DIGITS: i32 = 14;

/// A quantity, such as pressure, with its units.
#[derive(Debug)]
pub struct Measure {
    /// Its ID.
    pub id: String,
    units: Vec<UnitDef>,
    spellings: Spellings,
    semantics: Semantics,
}

#[derive(Debug)]
struct UnitDef {
    id: String,
    aliases: Vec<String>,
    factor: Option<Decimal>,
    offset: Decimal,
}

impl Measure {
    pub(crate) fn new(
        id: &str,
        units: &Named<UnitSettings>,
        semantics: Semantics,
        mistakes: &mut Mistakes,
    ) -> Measure {
        let mut measure = Measure {
            id: id.into(),
            units: Vec::new(),
            spellings: Spellings::default(),
            semantics,
        };
        for (position, (unit, settings)) in units.iter().enumerate() {
            measure.spellings.add(unit, position);
            let place = |setting: &str| Place::new(["measure", id, unit, setting]);
            let mut number = |setting, text: &Option<String>| {
                let text = text.as_deref()?;
                let number = read_fraction(text);
                if number.is_none() {
                    let message = format!("`{text}` is not a number or a fraction such as \"5/9\"");
                    mistakes.add(place(setting), message);
                }
                number
            };
            let offset = number("offset", &settings.offset);
            let factor = number("factor", &settings.factor).or(offset.map(|_| Decimal::ONE));
            if factor.is_some_and(|factor| factor.is_zero()) {
                mistakes.add(place("factor"), "a factor cannot be 0");
            }
            measure.units.push(UnitDef {
                id: unit.into(),
                aliases: items(&settings.aliases).to_vec(),
                factor,
                offset: offset.unwrap_or_default(),
            });
        }
        for (position, (unit, settings)) in units.iter().enumerate() {
            for alias in items(&settings.aliases) {
                let holder = measure.spellings.add(alias, position);
                if holder != position {
                    let message = format!("`{alias}` already means `{}`", measure.unit(holder));
                    mistakes.add(Place::new(["measure", id, unit, "aliases"]), message);
                }
            }
        }
        measure
    }

    /// The IDs of its units, in the order written.
    pub fn units(&self) -> impl ExactSizeIterator<Item = &str> {
        self.units.iter().map(|unit| unit.id.as_str())
    }

    /// Whether a unit has this ID or alias.
    pub fn has_unit(&self, unit: &str) -> bool {
        self.find(unit).is_some()
    }

    /// The position of the unit with this ID or alias.
    #[inline]
    pub(crate) fn find(&self, unit: &str) -> Option<usize> {
        self.spellings.find_exact(unit).or_else(|| self.find_ignoring_case(unit))
    }

    /// Ignores case, except where it tells milli from mega.
    fn find_ignoring_case(&self, unit: &str) -> Option<usize> {
        let position = self.spellings.find_ignoring_case(unit)?;
        if self.semantics == Semantics::Format1 || !unit.contains(['m', 'M']) {
            return Some(position);
        }
        let UnitDef { id, aliases, .. } = &self.units[position];
        let unit = normalise(unit);
        let is_match = std::iter::once(id).chain(aliases).any(|spelling| {
            // Only text outside ASCII needs the key, which allocates.
            let is_same_name = compare_folded(&normalise(spelling), &unit).is_eq()
                || (!unit.is_ascii() && name_key(spelling) == name_key(&unit));
            is_same_name && !may_differ_in_prefix(spelling, &unit)
        });
        is_match.then_some(position)
    }

    #[inline]
    pub(crate) fn unit(&self, position: usize) -> &str {
        &self.units[position].id
    }

    pub(crate) fn has_factor(&self, position: usize) -> bool {
        self.units[position].factor.is_some()
    }

    /// How a value in one unit becomes one in another.
    pub(crate) fn conversion(&self, from: usize, to: usize) -> Result<Conversion, Unconvertible> {
        if from == to {
            return Ok(Conversion::Same);
        }
        let (from, to) = (&self.units[from], &self.units[to]);
        let (Some(factor), Some(divisor)) = (from.factor, to.factor) else {
            return Err(Unconvertible::NoFactor);
        };
        let linear = || {
            let ratio = factor.checked_div(divisor)?.normalize();
            let is_precise =
                magnitude(ratio) > -OFFSET_DIGITS || ratio.checked_mul(divisor)? == factor;
            let shift = from.offset.checked_sub(to.offset)?.checked_div(divisor)?.normalize();
            is_precise.then_some(Conversion::Linear { ratio, shift })
        };
        linear().ok_or(Unconvertible::OutOfRange)
    }
}

/// Why a value cannot be converted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unconvertible {
    #[error("both units need a `factor` in the library")]
    NoFactor,
    #[error("the result is too large or too small")]
    OutOfRange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Conversion {
    Same,
    Linear { ratio: Decimal, shift: Decimal },
}

impl Conversion {
    #[inline]
    pub(crate) fn apply(self, value: Decimal) -> Result<Decimal, Unconvertible> {
        let Conversion::Linear { ratio, shift } = self else { return Ok(value) };
        let scaled = value.checked_mul(ratio).filter(|scaled| scaled.is_zero() == value.is_zero());
        let converted = scaled.and_then(|scaled| {
            if shift.is_zero() {
                return round(scaled, DIGITS - magnitude(scaled));
            }
            // 32 °F must come to 0 °C, and not to twelve digits of the offset's own error.
            let shifted = scaled.checked_add(shift)?;
            round(shifted, (DIGITS - magnitude(shifted)).min(OFFSET_DIGITS - magnitude(shift)))
        });
        converted.ok_or(Unconvertible::OutOfRange)
    }
}

/// The number of digits before the point; for a fraction, minus the zeros after it.
#[inline]
fn magnitude(number: Decimal) -> i32 {
    let digits = number.mantissa().unsigned_abs().checked_ilog10().map_or(0, |log| log + 1);
    digits as i32 - number.scale() as i32
}

/// Rounds halves away from zero. Negative places round to tens, hundreds and so on.
#[inline]
fn round(number: Decimal, places: i32) -> Option<Decimal> {
    let away = RoundingStrategy::MidpointAwayFromZero;
    match u32::try_from(places) {
        Ok(places) => Some(number.round_dp_with_strategy(places, away)),
        Err(_) => {
            number.round_sf_with_strategy(u32::try_from(magnitude(number) + places).ok()?, away)
        }
    }
}

fn read_fraction(text: &str) -> Option<Decimal> {
    match text.split_once('/') {
        Some((above, below)) => as_number(above)?.checked_div(as_number(below)?),
        None => as_number(text),
    }
}
