//! A value that has a unit or a type: the property split, its unit, and its published form.

use regather_library::{Notation, Unit};
use regather_record::pattern::{as_number, write_number};
use regather_record::{Cell, CellKind, Code, ValueType, text};
use rust_decimal::Decimal;

use super::interpreter::{Subject, Withheld};
use super::layout::Property;
use super::white_space::tidy;
use super::{ColumnPlan, EmptyRule, Interpreter, Opened};
use crate::WhiteSpace;
use crate::journal::Topic;

const SEVERAL_UNITS: Topic<'_> =
    Topic::warning(Code::InvalidValue, "the unit may be `{0}` or `{1}`, so the value was left out");
const UNKNOWN_UNIT: Topic<'_> = Topic::warning(
    Code::UnknownUnit,
    "`{0}` is not a unit of `{1}`, so the value stays as it is written",
);

impl<'a> Interpreter<'a, '_> {
    #[inline(never)]
    pub(super) fn property(
        &mut self,
        opened: &Opened<'a>,
        column: &'a ColumnPlan,
        property: &'a Property,
        whole: &'a str,
        kind: CellKind,
    ) -> Result<(&'a str, &'a str), Withheld> {
        let subject = Subject { opened, column: Some(column), value: Some(whole) };
        let [mut value, mut unit] = match property.splitter.as_ref().and_then(|it| it.split(whole))
        {
            Some(parts) => parts,
            None => self.split(property, subject, whole)?,
        };
        // A number cell holds no unit, so a pattern for the party's text must not cut it.
        if kind.is_numeric()
            && (value.len() < whole.len() || !unit.is_empty())
            && as_number(whole).is_some()
        {
            if whole.contains(value) {
                value = whole;
            }
            if whole.contains(unit) {
                unit = "";
            }
        }
        unit = text::trim_ends(unit);
        if value.is_empty() {
            return if column.empty_rule == EmptyRule::Ignore {
                Err(Withheld)
            } else {
                Ok(("", ""))
            };
        }
        if unit.is_empty() {
            unit = self.unit(property, Subject { value: Some(value), ..subject })?;
        }
        if kind == CellKind::Percentage && value == whole {
            if unit.is_empty() && property.accepts_percent {
                unit = "%";
            }
            if is_percent_unit(unit) {
                value = self.scale_to_percent(value);
            }
        }
        let library = opened.register.library.as_ref();
        let Some(attribute) =
            property.definition.and_then(|position| library?.attributes().get(position))
        else {
            return Ok((value, unit));
        };
        let is_dated = matches!(attribute.value_type, ValueType::Date | ValueType::DateTime);
        let delivery =
            is_dated.then(|| opened.register.delivery(opened.record.origin().delivery)).flatten();
        let current_year = delivery.map_or(0, |delivery| delivery.year());
        let notation = Notation {
            kind,
            date_format: property.date_format.as_ref(),
            decimal_separator: property.decimal_separator,
            current_year,
        };
        self.workspace.text.clear();
        let settled = attribute.settle(value, unit, &notation, &mut self.workspace.text).map_err(
            |error| {
                self.note(
                    Topic::warning(error.code(), "{0}"),
                    opened,
                    Some(column),
                    &[&error.to_string()],
                );
                Withheld
            },
        )?;
        let value =
            if settled.rewritten { self.arena.alloc_str(&self.workspace.text) } else { value };
        match settled.unit {
            Unit::Known(known) => unit = known,
            Unit::Unknown => self.note(
                UNKNOWN_UNIT,
                opened,
                Some(column),
                &[&text::excerpt(unit), &attribute.id],
            ),
            Unit::None | Unit::Unchecked => {}
        }
        Ok((value, unit))
    }

    /// Converts the fraction of a percentage cell to the number that the cell displays.
    fn scale_to_percent(&mut self, fraction: &'a str) -> &'a str {
        let percent =
            as_number(fraction).and_then(|number| number.checked_mul(Decimal::ONE_HUNDRED));
        let Some(percent) = percent else { return fraction };
        self.workspace.text.clear();
        write_number(percent, &mut self.workspace.text);
        self.arena.alloc_str(&self.workspace.text)
    }

    #[inline(never)]
    fn split(
        &mut self,
        property: &'a Property,
        subject: Subject<'a, '_>,
        whole: &'a str,
    ) -> Result<[&'a str; 2], Withheld> {
        let value = self.optional_text(&property.split_value, "property_value", subject)?;
        let unit = self.optional_text(&property.split_unit, "property_uom", subject)?;
        Ok([value.unwrap_or(whole), unit.unwrap_or_default()])
    }

    /// The first unit that the column's settings give.
    #[inline]
    fn unit(
        &mut self,
        property: &'a Property,
        subject: Subject<'a, '_>,
    ) -> Result<&'a str, Withheld> {
        let computed = self
            .optional_text(&property.unit_expression, "uom_expression", subject)?
            .map(str::trim);
        for position in &property.unit_cells {
            if let Cell::List(mut units) = self.cell(subject.opened, Some(*position))
                && let Some(first) = units.next()
                && let Some(other) = units.find(|unit| *unit != first)
            {
                self.note(SEVERAL_UNITS, subject.opened, subject.column, &[first, other]);
                return Err(Withheld);
            }
        }
        let cells = property.unit_cells.iter().map(|position| {
            let cell = self.cell(subject.opened, Some(*position)).first().unwrap_or_default();
            tidy(cell, WhiteSpace::Normalise, subject.opened.is_calm, self.arena)
        });
        Ok(computed
            .into_iter()
            .chain(cells)
            .find(|unit| !unit.is_empty())
            .unwrap_or(&property.fixed_unit))
    }
}

fn is_percent_unit(unit: &str) -> bool {
    unit.contains('%')
        || ["percent", "per cent", "pct"].iter().any(|name| name.eq_ignore_ascii_case(unit))
}
