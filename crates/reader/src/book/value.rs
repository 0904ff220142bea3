//! Numbers, dates and times of workbook cells as text.

use std::fmt::NumBuffer;
use std::fmt::Write;

use jiff::civil::{Date, DateTime, Time, date};
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use regather_record::CellKind;

/// A spreadsheet's precision. Further digits are only the noise of binary fractions.
const DIGITS: usize = 15;

const DAY_MILLIS: i64 = 86_400_000;

/// The day from which a workbook counts its dates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Epoch {
    Of1900,
    Of1904,
}

/// Writes a number without an exponent. A whole number keeps all its digits.
pub(super) fn write_number(out: &mut String, value: f64) -> CellKind {
    let is_whole = value.fract() == 0.0;
    if is_whole && value.abs() < 1e15 {
        out.push_str((value as i64).format_into(&mut NumBuffer::new()));
        return CellKind::Number;
    }
    let start = out.len();
    let _ = write!(out, "{value}");
    if !is_whole && out.len() - start > DIGITS {
        out.truncate(start);
        let _ = write!(out, "{value:.*e}", DIGITS - 1);
        let rounded = out[start..].parse().unwrap_or(value);
        out.truncate(start);
        let _ = write!(out, "{rounded}");
    }
    if value.is_finite() { CellKind::Number } else { CellKind::Text }
}

/// Writes a count of days since `epoch` as a date, a time or both. One outside the years 1900 to
/// 9999 stays a number.
pub(super) fn write_serial_date(out: &mut String, days: f64, epoch: Epoch) -> CellKind {
    let millis = (days * DAY_MILLIS as f64).round() as i64;
    let (day, time) = (millis / DAY_MILLIS, millis % DAY_MILLIS);
    // The 1900 system counts a 29 February 1900, which is not a valid date.
    let start = match epoch {
        Epoch::Of1904 => date(1904, 1, 1),
        Epoch::Of1900 if day < 60 => date(1899, 12, 31),
        Epoch::Of1900 => date(1899, 12, 30),
    };
    match Span::new().try_days(day).and_then(|days| start.checked_add(days)) {
        Ok(_) if days >= 0.0 && day == 0 => clock(out, time),
        Ok(_) if day == 60 && epoch == Epoch::Of1900 => {
            date_and_time(out, "1900-02-29", time);
            return CellKind::Text;
        }
        Ok(date) if days >= 0.0 => date_and_time(out, date, time),
        _ => return write_number(out, days),
    }
    CellKind::Temporal
}

/// Writes a duration that is given in days.
pub(super) fn write_serial_duration(out: &mut String, days: f64) -> CellKind {
    if days.abs() < 1e9 {
        write_duration(out, (days * DAY_MILLIS as f64).round() as i64)
    } else {
        write_number(out, days)
    }
}

/// A duration is `Temporal` only if its text is also a time of day.
fn write_duration(out: &mut String, millis: i64) -> CellKind {
    clock(out, millis);
    if (0..DAY_MILLIS).contains(&millis) { CellKind::Temporal } else { CellKind::Text }
}

/// Parses an ISO date and time as a count of days in the 1900 system.
pub(super) fn parse_serial(text: &str) -> Option<f64> {
    let datetime: DateTime = strip_utc_suffix(text)?.parse().ok()?;
    let start = date(1899, 12, if datetime.date() < date(1900, 3, 1) { 31 } else { 30 });
    Some(datetime.duration_since(start.into()).as_millis_f64() / DAY_MILLIS as f64)
}

/// Removes a final `Z`. Returns `None` if `text` has another UTC offset.
fn strip_utc_suffix(text: &str) -> Option<&str> {
    let time = text.find(':').map_or("", |colon| &text[colon..]);
    if time.contains(['+', '-']) { None } else { Some(text.strip_suffix('Z').unwrap_or(text)) }
}

/// Writes an ISO date, time or duration, rounded to the millisecond like a serial number. Other
/// text, and a time with a UTC offset, is written unchanged.
pub(super) fn write_iso(out: &mut String, text: &str) -> CellKind {
    let local = strip_utc_suffix(text).unwrap_or_default();
    let round_to_millis = |duration: SignedDuration| duration.as_millis_f64().round() as i64;
    let to_millis = |time: Time| round_to_millis(time.duration_since(Time::MIN));
    if let Ok(datetime) = local.parse::<DateTime>() {
        return write_datetime(out, datetime.date(), to_millis(datetime.time()));
    }
    if let Ok(time) = local.parse::<Time>() {
        return write_serial_date(out, to_millis(time) as f64 / DAY_MILLIS as f64, Epoch::Of1900);
    }
    if text.trim_start_matches('-').starts_with('P')
        && let Ok(span) = text.parse::<Span>()
        && let Ok(duration) = span.to_duration(SpanRelativeTo::days_are_24_hours())
    {
        return write_duration(out, round_to_millis(duration));
    }
    out.push_str(text);
    if text.parse::<Timestamp>().is_ok() { CellKind::Temporal } else { CellKind::Text }
}

/// `millis` may have been rounded up to a whole day.
fn write_datetime(out: &mut String, day: Date, millis: i64) -> CellKind {
    match day.tomorrow() {
        Ok(next_day) if millis == DAY_MILLIS => date_and_time(out, next_day, 0),
        // Serial 0 of OpenDocument and of strict xlsx, which stands for no date.
        _ if day == date(1899, 12, 30) && millis > 0 => clock(out, millis),
        _ => date_and_time(out, day, millis.min(DAY_MILLIS - 1)),
    }
    CellKind::Temporal
}

/// Returns the text and kind of a boolean cell. An invalid value stays as text.
#[inline]
pub(super) fn decode_boolean(stored: &str) -> (&str, CellKind) {
    if stored == "1" || stored.eq_ignore_ascii_case("true") {
        ("true", CellKind::Boolean)
    } else if stored == "0" || stored.eq_ignore_ascii_case("false") {
        ("false", CellKind::Boolean)
    } else {
        (stored, CellKind::Text)
    }
}

fn date_and_time(out: &mut String, date: impl std::fmt::Display, millis: i64) {
    let _ = write!(out, "{date}");
    if millis != 0 {
        out.push('T');
        clock(out, millis);
    }
}

fn clock(out: &mut String, millis: i64) {
    let sign = if millis < 0 { "-" } else { "" };
    let (seconds, fraction) = (millis.unsigned_abs() / 1000, millis.unsigned_abs() % 1000);
    let _ = write!(out, "{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if fraction != 0 {
        let _ = write!(out, ".{fraction:03}");
    }
}
