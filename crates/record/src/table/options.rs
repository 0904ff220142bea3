//! The settings under which delivered cells become values of columns.

use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use crate::CellKind;
use crate::pattern::{DateFormat, DecimalSeparator, Moment, Notation};

/// How the cells of one input are parsed for typed columns.
#[derive(Clone, Debug)]
pub struct ConversionOptions {
    /// The input's `decimal_separator`.
    pub decimal_separator: Option<DecimalSeparator>,
    /// The input's `date_format`.
    pub date_format: Option<DateFormat>,
    /// The connector's `time_zone`: the zone of times that have no offset, in cells and in columns.
    pub time_zone: Option<TimeZone>,
    /// The year around which a two-digit year is resolved.
    pub current_year: i16,
}

/// Why a time cannot be converted between a time zone and an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TimeZoneError {
    /// A column without a time zone would drop the offset.
    #[error(
        "has an offset, which the column would drop; set `time_zone` to the zone of the column's times"
    )]
    NoTimeZone,
    /// Clocks skipped this time.
    #[error("does not exist in `time_zone`, as the clocks went forward")]
    Gap,
    /// Clocks showed this time twice.
    #[error("is in an hour that occurs twice in `time_zone`, as the clocks went back")]
    Fold,
    /// The result is outside the years 1 to 9999.
    #[error("is out of range in `time_zone`")]
    OutOfRange,
}

impl ConversionOptions {
    /// Options with no setting.
    pub fn new(current_year: i16) -> ConversionOptions {
        ConversionOptions {
            decimal_separator: None,
            date_format: None,
            time_zone: None,
            current_year,
        }
    }

    /// Takes each unset `decimal_separator` and `date_format` from the options of an `upstream` input.
    #[must_use]
    pub fn inherit(self, upstream: ConversionOptions) -> ConversionOptions {
        ConversionOptions {
            decimal_separator: self.decimal_separator.or(upstream.decimal_separator),
            date_format: self.date_format.or(upstream.date_format),
            ..self
        }
    }

    /// The notation of a cell of this `kind`.
    #[inline]
    pub fn get_notation(&self, kind: CellKind) -> Notation<'_> {
        Notation {
            kind,
            date_format: self.date_format.as_ref(),
            decimal_separator: self.decimal_separator,
            current_year: self.current_year,
        }
    }

    /// The offset of `moment`: its own, or else that of `time_zone` at that time, or else UTC.
    ///
    /// # Errors
    /// If `time_zone` skips or repeats that time.
    pub fn resolve_offset(&self, moment: Moment) -> Result<Offset, TimeZoneError> {
        let (None, Some(time_zone)) = (moment.offset(), &self.time_zone) else {
            return Ok(moment.offset().unwrap_or(Offset::UTC));
        };
        match time_zone.to_ambiguous_timestamp(moment.datetime()).offset() {
            AmbiguousOffset::Unambiguous { offset } => Ok(offset),
            AmbiguousOffset::Gap { .. } => Err(TimeZoneError::Gap),
            AmbiguousOffset::Fold { .. } => Err(TimeZoneError::Fold),
        }
    }

    /// `moment` without an offset: as it is written, or as the clocks of `time_zone` show it.
    ///
    /// # Errors
    /// If it has an offset and `time_zone` is unset.
    pub fn resolve_local_time(&self, moment: Moment) -> Result<DateTime, TimeZoneError> {
        let Moment::Instant(datetime, offset) = moment else { return Ok(moment.datetime()) };
        let time_zone = self.time_zone.as_ref().ok_or(TimeZoneError::NoTimeZone)?;
        // `Timestamp` ends a day before 9999-12-31, which is a common sentinel.
        let instant = offset.to_timestamp(datetime).unwrap_or(jiff::Timestamp::MAX);
        let shift = time_zone.to_offset(instant).duration_since(offset);
        let local = datetime.checked_add(shift).ok().filter(|local| local.year() > 0);
        local.ok_or(TimeZoneError::OutOfRange)
    }
}
