//! Dates, times and timestamps.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time, date};
use jiff::tz::Offset;
use regather_record::CellKind;
use regather_record::pattern::Moment;
use regather_record::table::{TimeZoneError, is_sqlite_form, parse_time_of_day};

use super::{Converted, Input, Result, TemporalType};
use crate::driver::Dialect;

/// Smaller numbers may be a spreadsheet's serial dates, which SQLite would misread.
const MIN_NUMERIC_TIMESTAMP: f64 = 1e6;

const RAILS_DATE: Date = date(2000, 1, 1);

/// The dates that Rails, Access, Excel, SQL Server and Java give a time of day.
const PLACEHOLDER_DATES: [Date; 5] =
    [RAILS_DATE, date(1899, 12, 30), date(1899, 12, 31), date(1900, 1, 1), date(1970, 1, 1)];

#[inline]
pub(super) fn convert(
    input: Input<'_>,
    kind: TemporalType,
    scale: u32,
    out: &mut String,
) -> Result {
    let is_date_cell = input.kind == CellKind::Temporal
        && matches!(input.text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _]);
    match kind {
        TemporalType::Date if is_date_cell => Ok(Converted::Unchanged),
        TemporalType::Time | TemporalType::TimeWithZone => convert_time(input, kind, scale, out),
        _ => match input.options.get_notation(input.kind).parse_date(input.text) {
            Ok(Moment::Time(_)) => Err(input.reject("has no date")),
            Ok(moment) if kind == TemporalType::Date => convert_date(input, moment, out),
            Ok(moment) => convert_timestamp(input, moment, kind, scale, out),
            Err(_) if is_native_value(input) => Ok(Converted::Unchanged),
            Err(_) if let Some(zone) = find_zone_name(input) => Err(input.reject(format_args!(
                "ends in `{zone}`, which is not an offset such as `+01:00`; \
                 for a zone name, remove it and set `time_zone`"
            ))),
            Err(error) => Err(error.into()),
        },
    }
}

/// The word after a valid date and time, such as `EST` or `Europe/Berlin`.
#[cold]
fn find_zone_name(input: Input<'_>) -> Option<&str> {
    let (datetime, word) = input.text.rsplit_once(' ')?;
    let moment = input.options.get_notation(input.kind).parse_date(datetime).ok()?;
    let is_name = word.len() > 2 && word.starts_with(|first: char| first.is_ascii_uppercase());
    (is_name && matches!(moment, Moment::DateTime(_))).then_some(word)
}

/// Whether the cell is a value of the database's own that no calendar date stands for: an infinity
/// or a date before Christ in PostgreSQL, and a Unix time or Julian day in SQLite.
#[cold]
fn is_native_value(input: Input<'_>) -> bool {
    match input.dialect {
        Dialect::Postgres => {
            let is_iso =
                |text: &str| text.get(..10).is_some_and(|date| date.parse::<Moment>().is_ok());
            ["infinity", "-infinity"].iter().any(|word| word.eq_ignore_ascii_case(input.text))
                || input.text.strip_suffix(" BC").is_some_and(is_iso)
        }
        Dialect::Sqlite => {
            input.kind == CellKind::Number
                && input.options.date_format.is_none()
                && input.text.parse().is_ok_and(|number: f64| number >= MIN_NUMERIC_TIMESTAMP)
        }
    }
}

fn convert_date(input: Input<'_>, moment: Moment, out: &mut String) -> Result {
    let (local, drops_offset) = match input.options.resolve_local_time(moment) {
        Err(TimeZoneError::NoTimeZone) => (moment.datetime(), moment.offset() != Some(Offset::UTC)),
        result => (input.check_time_zone(result)?, false),
    };
    check_year(input, local)?;
    Moment::Date(local.date()).write(out);
    let is_exact = local.time() == Time::midnight() && !drops_offset;
    Ok(if is_exact { Converted::Rewritten } else { Converted::Rounded })
}

fn convert_timestamp(
    input: Input<'_>,
    moment: Moment,
    kind: TemporalType,
    scale: u32,
    out: &mut String,
) -> Result {
    let options = input.options;
    let has_zone = kind == TemporalType::TimestampWithZone;
    // SQLite stores text, so it drops no offset, and only `time_zone` can change the value.
    let is_stored_as_delivered = input.dialect == Dialect::Sqlite
        && (options.time_zone.is_none() || has_zone == moment.offset().is_some());
    if is_stored_as_delivered {
        return Ok(write_for_sqlite(input, moment, out));
    }
    let (exact, offset) = if has_zone {
        let offset = input.check_time_zone(options.resolve_offset(moment))?;
        // PostgreSQL takes no offset above 16 hours, and ISO 8601 none with seconds.
        match moment.datetime().checked_sub(SignedDuration::from_secs(offset.seconds().into())) {
            Ok(utc) if utc.year() > 0 => (utc, Some(Offset::UTC)),
            _ if offset.seconds() % 60 == 0 => (moment.datetime(), Some(offset)),
            _ => return Err(input.reject(TimeZoneError::OutOfRange)),
        }
    } else {
        (input.check_time_zone(options.resolve_local_time(moment))?, None)
    };
    if input.is_key && !has_zone && moment.offset().is_some() {
        // Two instants share each local time of a repeated hour.
        input.check_time_zone(options.resolve_offset(Moment::DateTime(exact)))?;
    }
    check_year(input, exact)?;
    let stored = round_seconds(exact, scale);
    offset.map_or(Moment::DateTime(stored), |offset| Moment::Instant(stored, offset)).write(out);
    Ok(if stored == exact { Converted::Rewritten } else { Converted::Rounded })
}

/// SQLite compares dates as text, so one that it can read keeps its spelling and finds its row.
fn write_for_sqlite(input: Input<'_>, moment: Moment, out: &mut String) -> Converted {
    if is_sqlite_form(input.text, moment) {
        return Converted::Unchanged;
    }
    moment.write(out);
    Converted::Rewritten
}

fn check_year(input: Input<'_>, datetime: DateTime) -> Result<()> {
    if datetime.year() > 0 { Ok(()) } else { Err(input.reject("is before the year 1")) }
}

/// Rounds half up to `scale` digits of a second, or down where that would pass the year 9999.
fn round_seconds(datetime: DateTime, scale: u32) -> DateTime {
    let unit = 10_i32.pow(9 - scale);
    let excess = datetime.subsec_nanosecond() % unit;
    if excess == 0 {
        return datetime;
    }
    let down = datetime.saturating_sub(SignedDuration::from_nanos(excess.into()));
    let up = down.checked_add(SignedDuration::from_nanos(unit.into()));
    if excess >= unit / 2 { up.unwrap_or(down) } else { down }
}

/// Parses a time of day and its offset, as a moment on an arbitrary date.
fn parse_time(input: Input<'_>) -> Result<Moment> {
    let by_format = || match input.options.get_notation(input.kind).parse_date(input.text) {
        Ok(time @ Moment::Time(_)) => Some(time),
        Ok(Moment::DateTime(datetime)) if PLACEHOLDER_DATES.contains(&datetime.date()) => {
            Some(Moment::Time(datetime.time()))
        }
        _ => None,
    };
    parse_time_of_day(input.text)
        .or_else(by_format)
        .ok_or_else(|| input.reject("is not a time of day, such as `14:30`"))
}

fn convert_time(input: Input<'_>, kind: TemporalType, scale: u32, out: &mut String) -> Result {
    if kind == TemporalType::Time && matches!(input.text, "24:00" | "24:00:00") {
        return Ok(Converted::Unchanged);
    }
    let moment = parse_time(input)?;
    if input.dialect == Dialect::Sqlite
        && is_sqlite_form(
            input.text,
            Moment::DateTime(RAILS_DATE.to_datetime(moment.datetime().time())),
        )
    {
        // Rails compares such a column with text that has this date.
        return Ok(Converted::Unchanged);
    }
    if input.dialect == Dialect::Sqlite && moment.offset().is_none() {
        return Ok(write_for_sqlite(input, Moment::Time(moment.datetime().time()), out));
    }
    let get_fixed_offset = || match &input.options.time_zone {
        None => Ok(Offset::UTC),
        Some(time_zone) => time_zone.to_fixed_offset().map_err(|_| {
            input.reject("has no date, so `time_zone` must be a fixed offset such as `+09:00`")
        }),
    };
    let (exact, offset) = match (kind, moment.offset()) {
        (TemporalType::Time, None) => (moment.datetime(), None),
        (TemporalType::Time, Some(_)) if input.dialect == Dialect::Postgres => {
            get_fixed_offset()?;
            (input.check_time_zone(input.options.resolve_local_time(moment))?, None)
        }
        (_, None) => (moment.datetime(), Some(get_fixed_offset()?)),
        (_, offset) => (moment.datetime(), offset),
    };
    // On the last date, rounding cannot carry into the next day.
    let exact = DateTime::MAX.date().to_datetime(exact.time());
    let stored = round_seconds(exact, scale);
    let start = out.len();
    offset.map_or(Moment::DateTime(stored), |offset| Moment::Instant(stored, offset)).write(out);
    out.drain(start..start + "9999-12-31T".len());
    Ok(if stored == exact { Converted::Rewritten } else { Converted::Rounded })
}
