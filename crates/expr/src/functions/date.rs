//! Functions on dates. They read ISO text as a date, and give null for an unset value.

use jiff::SignedDuration;
use jiff::civil::Date;
use jiff::tz::Offset;
use regather_record::pattern::{DateFormat, DatePattern, Moment, Today, read_date};

use super::Body::Plain;
use super::{Answer, Builtin, Clock, PLAIN, PatternKind, computed_pattern};
use crate::context::Context;
use crate::datum::Datum;
use crate::error::{EvalError, Evaluated};
use crate::program::Pattern;

family! { "Date":
    /// The time of the run. In a register it is the time at which the row was captured.
    now("") => Plain(|_, clock| Ok(clock[0])), clock: Clock::Default;
    "now" => "'2027-03-04T06:06:07+01:00'";

    /// The same instant in UTC. A time without an offset is taken to be in UTC already.
    utc | toUtc("date?") => Plain(|context, arguments| with(arguments[0], |moment| context.date(to_utc(moment)?))), clock: Clock::Default;
    "now.utc" => "'2027-03-04T05:06:07Z'";

    /// The day, without its time.
    date | getDate("date") => Plain(|context, arguments| with(arguments[0], |moment| context.date(Moment::Date(day_of(moment)?))));
    "'2024-02-29T10:30:00'.date" => "'2024-02-29'";

    /// The date, or now, as `yyyyMMdd`.
    dateStamp("date?") => Plain(|context, arguments| stamp(context, arguments[0], "%Y%m%d")), clock: Clock::Default;
    "dateStamp" => "'20270304'";

    /// The date, or now, as `yyyyMMdd-HHmmss`.
    timeStamp | getTimeStamp("date?") => Plain(|context, arguments| stamp(context, arguments[0], "%Y%m%d-%H%M%S")), clock: Clock::Default;
    "now.timeStamp" => "'20270304-060607'";

    /// The date, or now, as ISO text to the second, with its offset if it has one.
    isoTimestamp("date?") => Plain(|context, arguments| with(arguments[0], |moment| iso_timestamp(context, moment))), clock: Clock::Default;
    "'2024-02-29'.isoTimestamp" => "'2024-02-29T00:00:00'";

    /// The day of the month.
    day | dayOfMonth | getDay("date") => Plain(|_, arguments| part(arguments[0], |date| date.day().into()));
    "'2024-02-29'.day" => "29";

    /// The day of the year, from 1.
    dayOfYear("date") => Plain(|_, arguments| part(arguments[0], Date::day_of_year));
    "'2024-02-29'.dayOfYear" => "60";

    /// The weekday's English name.
    dayOfWeek("date") => Plain(|context, arguments| stamp(context, arguments[0], "%A"));
    "'2024-02-29'.dayOfWeek" => "'Thursday'";

    /// The month, from 1.
    month | getMonth("date") => Plain(|_, arguments| part(arguments[0], |date| date.month().into()));
    "'2024-02-29'.month" => "2";

    /// The year.
    year | getYear("date") => Plain(|_, arguments| part(arguments[0], Date::year));
    "now.year" => "2027";

    /// The ISO text of a date that is written in a Java `SimpleDateFormat` pattern, or as `excel`,
    /// `unix` or `unix-ms`. Without a pattern it reads the forms that cannot be mistaken.
    toIsoDate | toStdDate | toStandardDate("text, pattern?") => Plain(to_iso), pattern: Some(PatternKind::DateToRead), clock: Clock::Century;
    "'3/4/99'.toIsoDate('d/M/yy')" => "'1999-04-03'";
    "'31 Jan 2024'.toIsoDate" => "'2024-01-31'";

    /// The date written by a Java `SimpleDateFormat` pattern.
    formatDate("date, pattern") => Plain(format), pattern: Some(PatternKind::DateToWrite);
    "'2024-02-29'.formatDate('EEE d MMM yy')" => "'Thu 29 Feb 24'";

    /// The date this many whole days later.
    addDays("date, days") => Plain(|context, pair| with(pair[0], |moment| add_days(context, moment, pair[1])));
    "'2024-03-01'.addDays(-1)" => "'2024-02-29'";

    /// The calendar days from the first date to the second.
    daysBetween("from, to") => Plain(|_, pair| with(pair[0], |from| with(pair[1], |to| days_between(from, to))));
    "daysBetween('2024-02-01', '2024-03-01')" => "29";
}

const NO_CLOCK: &str = "the time is needed, but these inputs have no clock";

/// Stands between the clock and a function that cannot do without it.
pub(crate) static CHECK_CLOCK: Builtin = Builtin {
    names: &["now"],
    run: |_, clock, _| match clock[0] {
        Datum::Null => Err(EvalError::new(NO_CLOCK)),
        _ => Ok(()),
    },
    ..PLAIN
};

/// The moment that a datum is or reads as, or `None` if it is unset.
pub(crate) fn moment(datum: Datum<'_>) -> Evaluated<Option<Moment>> {
    match datum {
        Datum::Date(moment) => Ok(Some(*moment)),
        unset if unset.is_unset() => Ok(None),
        other => other.to_text().parse().map(Some).map_err(|error| {
            EvalError::new(format_args!("{error}; `toIsoDate` reads other forms"))
        }),
    }
}

fn with<'s>(datum: Datum<'s>, body: impl FnOnce(Moment) -> Answer<'s>) -> Answer<'s> {
    moment(datum)?.map_or(Ok(Datum::Null), body)
}

fn day_of(moment: Moment) -> Evaluated<Date> {
    moment.date().ok_or_else(|| EvalError::new(format_args!("`{moment}` is a time without a date")))
}

fn out_of_range<E>(_: E) -> EvalError {
    EvalError::new("the date falls outside the years 1 to 9999")
}

fn part(datum: Datum<'_>, part: fn(Date) -> i16) -> Answer<'_> {
    with(datum, |moment| Ok(Datum::Number(part(day_of(moment)?).into())))
}

fn stamp<'s>(context: &mut Context<'s>, datum: Datum<'s>, format: &str) -> Answer<'s> {
    with(datum, |moment| {
        day_of(moment)?;
        let time = jiff::fmt::strtime::BrokenDownTime::from(moment.datetime());
        context.build(|out| time.format(format, out).map_err(EvalError::new))
    })
}

fn iso_timestamp<'s>(context: &mut Context<'s>, moment: Moment) -> Answer<'s> {
    let time = moment.datetime();
    let time = day_of(moment)?.at(time.hour(), time.minute(), time.second(), 0);
    let whole =
        moment.offset().map_or(Moment::DateTime(time), |offset| Moment::Instant(time, offset));
    written(context, whole)
}

fn written<'s>(context: &mut Context<'s>, moment: Moment) -> Answer<'s> {
    let date = context.date(moment)?;
    context.join(&[date])
}

fn to_utc(moment: Moment) -> Evaluated<Moment> {
    let (Moment::DateTime(time) | Moment::Instant(time, _)) = moment else {
        return Ok(moment);
    };
    let ahead = SignedDuration::from_secs(moment.offset().map_or(0, Offset::seconds).into());
    Ok(Moment::Instant(time.checked_sub(ahead).map_err(out_of_range)?, Offset::UTC))
}

fn add_days<'s>(context: &mut Context<'s>, moment: Moment, days: Datum<'s>) -> Answer<'s> {
    let Some(days) = days.whole()? else { return Ok(Datum::Null) };
    let span = jiff::Span::new().try_days(days).map_err(out_of_range)?;
    let later = day_of(moment)?.checked_add(span).ok().filter(|date| date.year() > 0);
    let date = later.ok_or_else(|| out_of_range(()))?;
    context.date(match moment {
        Moment::DateTime(at) => Moment::DateTime(date.to_datetime(at.time())),
        Moment::Instant(at, offset) => Moment::Instant(date.to_datetime(at.time()), offset),
        _ => Moment::Date(date),
    })
}

fn days_between<'s>(from: Moment, to: Moment) -> Answer<'s> {
    Ok(Datum::Number((day_of(to)?.duration_since(day_of(from)?).as_hours() / 24).into()))
}

fn to_iso<'s>(context: &mut Context<'s>, arguments: &[Datum<'s>]) -> Answer<'s> {
    let text = match arguments[0] {
        unset if unset.is_unset() => return Ok(Datum::Null),
        date @ Datum::Date(_) => return context.join(&[date]),
        other => context.text(&other)?,
    };
    let format = match arguments[1] {
        Datum::Pattern(Pattern::DateToRead(format)) => Some(format),
        unset if unset.is_unset() => None,
        other => Some(&computed_pattern(other)?.parse::<DateFormat>().map_err(EvalError::new)?),
    };
    let read = |today: Today| {
        read_date(text, format, today).map_err(|error| match format {
            Some(_) => error.into(),
            None => EvalError::new(format_args!(
                "{} needs a pattern to be read as a date",
                arguments[0].quoted()
            )),
        })
    };
    let moment = match arguments.get(2) {
        Some(Datum::Date(now)) => read(now.datetime().date().into())?,
        // Without a clock, only a date that reads alike in any century will do.
        Some(_) if read(2000.into())? != read(2400.into())? => {
            return Err(EvalError::new(NO_CLOCK));
        }
        _ => read(2000.into())?,
    };
    written(context, moment)
}

fn format<'s>(context: &mut Context<'s>, arguments: &[Datum<'s>]) -> Answer<'s> {
    let Some(moment) = moment(arguments[0])? else { return Ok(Datum::Null) };
    let pattern = match arguments[1] {
        Datum::Pattern(Pattern::DateToWrite(pattern)) => pattern,
        other => &DatePattern::new(&computed_pattern(other)?).map_err(EvalError::new)?,
    };
    context.build(|out| {
        pattern.write(moment, out);
        Ok(())
    })
}
