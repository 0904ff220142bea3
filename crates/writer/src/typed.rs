//! Text as the values of typed columns.

use std::sync::atomic::{AtomicBool, Ordering};

use jiff::civil::{Date, DateTime};
use regather_record::{
    BoxError, Cell, CellKind, ObjectPart, ObjectSink, ObjectView, Schema, SlotKind, ValueType,
};

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// A value as a typed column stores it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Typed {
    /// A number whose digits all survive in 64 bits.
    Number(f64),
    /// A whole number.
    Integer(i64),
    /// True or false.
    Boolean(bool),
    /// Days since 1970.
    Date(i32),
    /// Microseconds since 1970, in no time zone.
    DateTime(i64),
}

impl Typed {
    /// Reads `text` as a type other than text, if nothing is lost by that.
    ///
    /// ```
    /// use regather_record::ValueType;
    /// use regather_writer::Typed;
    ///
    /// assert_eq!(Typed::read(ValueType::Number, "12.5"), Some(Typed::Number(12.5)));
    /// assert_eq!(Typed::read(ValueType::Number, "9007199254740993"), None);
    /// ```
    #[inline]
    pub fn read(value_type: ValueType, text: &str) -> Option<Typed> {
        match value_type {
            ValueType::Text => None,
            ValueType::Number | ValueType::Integer if has_leading_zero(text) => None,
            ValueType::Number => exact_number(text).map(Typed::Number),
            ValueType::Integer => text.parse().ok().map(Typed::Integer),
            ValueType::Boolean if text.eq_ignore_ascii_case("true") => Some(Typed::Boolean(true)),
            ValueType::Boolean if text.eq_ignore_ascii_case("false") => Some(Typed::Boolean(false)),
            ValueType::Boolean => None,
            ValueType::Date => days(text).map(Typed::Date),
            ValueType::DateTime => microseconds(text).map(Typed::DateTime),
        }
    }

    /// Like [`Typed::read`], but only for a type that a cell of this `kind` can have.
    #[inline]
    pub fn from_cell(value_type: ValueType, text: &str, kind: CellKind) -> Option<Typed> {
        get_value_types(kind).contains(&value_type).then(|| Typed::read(value_type, text))?
    }
}

/// The types that a cell of this `kind` can have, the narrowest first.
#[inline]
pub(crate) fn get_value_types(kind: CellKind) -> &'static [ValueType] {
    match kind {
        CellKind::Number => &[ValueType::Integer, ValueType::Number],
        CellKind::Percentage => &[ValueType::Number],
        CellKind::Boolean => &[ValueType::Boolean],
        CellKind::Temporal => &[ValueType::Date, ValueType::DateTime],
        _ => &[],
    }
}

/// `007` is a code, which would not come back from a number.
fn has_leading_zero(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..] | [b'-' | b'+', b'0', b'0'..=b'9', ..])
}

fn exact_number(text: &str) -> Option<f64> {
    let number: f64 = text.parse().ok()?;
    let exact = match number {
        0.0 => significant_digits(text).is_empty(),
        _ if !number.is_normal() => false,
        _ if text.len() <= f64::DIGITS as usize => true,
        _ => significant_digits(text) == significant_digits(&format!("{number:e}")),
    };
    exact.then_some(number)
}

pub(crate) fn significant_digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['+', '-', '.'], "").trim_matches('0').to_owned()
}

fn days(text: &str) -> Option<i32> {
    // The parser would also take a date and time, and drop the time.
    let date: Date = (text.len() == "1970-01-01".len()).then(|| text.parse().ok())??;
    i32::try_from(date.duration_since(EPOCH.date()).as_hours() / 24).ok()
}

fn microseconds(text: &str) -> Option<i64> {
    // The parser would also take an offset, and drop it.
    let time = text.get("1970-01-01".len()..).filter(|time| !time.contains(['+', '-', '[']));
    let moment: DateTime = time.and_then(|_| text.parse().ok())?;
    let whole = moment.subsec_nanosecond() % 1000 == 0;
    whole.then(|| i64::try_from(moment.duration_since(EPOCH).as_micros()).ok())?
}

/// Scans objects for the typed attributes that a typed column cannot hold, because one has
/// several values or more digits than fit.
#[derive(Debug)]
pub struct TypeSurvey {
    schema: Schema,
    /// By slot.
    misfits: Vec<AtomicBool>,
}

impl TypeSurvey {
    /// A survey of objects of this schema.
    pub fn new(schema: &Schema) -> TypeSurvey {
        let misfits = schema.slots.iter().map(|_| AtomicBool::new(false)).collect();
        TypeSurvey { schema: schema.clone(), misfits }
    }

    /// The schema with those attributes made text.
    pub fn into_schema(mut self) -> Schema {
        for (slot, misfit) in self.schema.slots.iter_mut().zip(self.misfits) {
            if let SlotKind::Attribute { value_type, .. } = &mut slot.kind
                && misfit.into_inner()
            {
                *value_type = ValueType::Text;
            }
        }
        self.schema
    }
}

impl ObjectSink for TypeSurvey {
    fn part(&self) -> Box<dyn ObjectPart + '_> {
        Box::new(SurveyPart(&self.misfits))
    }
}

struct SurveyPart<'a>(&'a [AtomicBool]);

impl ObjectPart for SurveyPart<'_> {
    fn push(&mut self, object: &ObjectView<'_>) -> Result<(), BoxError> {
        for field in object.fields {
            if let SlotKind::Attribute { value_type, .. } = field.slot.kind
                && !fits(value_type, field.value)
                && let Some(misfit) = self.0.get(field.slot.index)
            {
                misfit.store(true, Ordering::Relaxed);
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), BoxError> {
        Ok(())
    }
}

fn fits(value_type: ValueType, cell: Cell<'_>) -> bool {
    value_type == ValueType::Text || {
        let text = cell.joined();
        text.is_empty() || Typed::read(value_type, &text).is_some()
    }
}
