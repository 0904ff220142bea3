//! Guesses the types of columns from their first values.

use jiff::civil::Date;
use regather_record::pattern::{DateFormat, Moment, read_date};
use regather_record::{Batch, Cell, CellKind, Span, ValueType};
use regather_writer::Typed;

#[derive(Default)]
pub(crate) struct Guess {
    pub(crate) types: Vec<(String, ValueType)>,
    /// The positions of the columns of dates.
    dated: Vec<usize>,
    format: Option<DateFormat>,
    today: Date,
}

impl Guess {
    pub(super) fn new(
        batch: &Batch,
        rows: usize,
        format: Option<DateFormat>,
        today: Date,
    ) -> Guess {
        let mut guess = Guess { format, today, ..Guess::default() };
        for (position, name) in batch.columns.names().iter().enumerate() {
            let cells = batch.iter().take(rows).map(|row| (row.cell(position), row.kind(position)));
            let found = guess.type_of(cells.filter(|(cell, _)| !cell.is_unset()));
            if matches!(found, ValueType::Date | ValueType::DateTime) {
                guess.dated.push(position);
            }
            guess.types.push((name.clone(), found));
        }
        guess
    }

    fn type_of<'a>(&self, cells: impl Iterator<Item = (Cell<'a>, CellKind)> + Clone) -> ValueType {
        use ValueType::{Boolean, Date, DateTime, Integer, Number, Text};
        // A pattern such as `yyyyMMdd` is asked for on purpose. Serial numbers fit any number.
        let candidates = match self.format {
            Some(DateFormat::Pattern(_)) => [Date, DateTime, Integer, Number, Boolean],
            _ => [Integer, Number, Boolean, Date, DateTime],
        };
        let fits_all = |candidate: &ValueType| {
            let fits = |(cell, kind)| matches!(cell, Cell::Text(text) if self.fits(*candidate, text, kind));
            cells.clone().next().is_some() && cells.clone().all(fits)
        };
        candidates.into_iter().find(fits_all).unwrap_or(Text)
    }

    fn fits(&self, candidate: ValueType, text: &str, kind: CellKind) -> bool {
        match candidate {
            _ if kind != CellKind::Text => Typed::from_cell(candidate, text, kind).is_some(),
            ValueType::Date => matches!(self.date(text), Some(Moment::Date(_))),
            ValueType::DateTime => self.date(text).is_some(),
            ValueType::Boolean => Typed::read(candidate, text).is_some(),
            _ => !looks_like_code(text) && Typed::read(candidate, text).is_some(),
        }
    }

    /// A typed column has no room for an offset.
    fn date(&self, text: &str) -> Option<Moment> {
        let moment = read_date(text, self.format.as_ref(), self.today).ok()?;
        matches!(moment, Moment::Date(_) | Moment::DateTime(_)).then_some(moment)
    }

    /// Turns the text in date columns into date cells. A misfit stays as it was written.
    pub(crate) fn rewrite(&self, batch: &mut Batch) {
        for &position in &self.dated {
            let excluded_rows = batch.excluded_rows.iter().map(|excluded| &excluded.entry);
            let rows = batch.rows.iter().chain(excluded_rows);
            for row in rows.filter(|row| position < row.count as usize) {
                let span = &mut batch.spans[row.first as usize + position];
                if span.kind() != CellKind::Text {
                    continue;
                }
                let text = span.plain().and_then(|range| batch.text.get(range));
                if let Some(moment) =
                    text.filter(|text| !text.is_empty()).and_then(|text| self.date(text))
                {
                    let start = batch.text.len();
                    moment.write(&mut batch.text);
                    *span = Span::typed(start, batch.text.len(), CellKind::Temporal);
                }
            }
        }
    }
}

/// `+44` and `12E3` are more often a dialling code and a part number; `1.2E3` is a number.
fn looks_like_code(number: &str) -> bool {
    number.starts_with('+') || number.contains(['e', 'E']) && !number.contains(['.', '+'])
}
