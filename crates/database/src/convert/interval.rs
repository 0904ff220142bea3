//! PostgreSQL's `interval`.

use std::fmt::Write;

use regather_record::pattern::Interval;

use super::{Converted, Input, IntervalField, Result};

const MINUTE: i128 = 60_000_000_000;

/// As in PostgreSQL, fields after `last_field` are dropped, and seconds are rounded to `scale`.
pub(super) fn convert(
    input: Input<'_>,
    last_field: IntervalField,
    scale: u32,
    out: &mut String,
) -> Result {
    if matches!(input.text, "infinity" | "-infinity") {
        return Ok(Converted::Unchanged);
    }
    let exact: Interval = input.text.parse()?;
    let Interval { months, days, nanoseconds } = exact;
    let truncate = |unit: i128| Interval { nanoseconds: nanoseconds / unit * unit, ..exact };
    let stored = match last_field {
        IntervalField::Year => Interval { months: months / 12 * 12, days: 0, nanoseconds: 0 },
        IntervalField::Month => Interval { months, days: 0, nanoseconds: 0 },
        IntervalField::Day => Interval { months, days, nanoseconds: 0 },
        IntervalField::Hour => truncate(60 * MINUTE),
        IntervalField::Minute => truncate(MINUTE),
        IntervalField::MinuteToSecond if input.text.matches(':').count() == 1 => {
            return Err(input.reject("may be hours and minutes, or minutes and seconds"));
        }
        IntervalField::Second | IntervalField::MinuteToSecond => {
            let unit = 10_i128.pow(9 - scale);
            let rounded = (nanoseconds + nanoseconds.signum() * (unit / 2)) / unit * unit;
            Interval { nanoseconds: rounded, ..exact }
        }
    };
    if i64::try_from(stored.nanoseconds / 1000).is_err() {
        return Err(input.reject("is out of range for an interval"));
    }
    let _ = write!(out, "{stored}");
    Ok(if stored == exact { Converted::Rewritten } else { Converted::Rounded })
}
