//! The side effects that a transaction has already written, and need not write again.

use hashbrown::HashMap;
use regather_record::Row;

use crate::Step;
use crate::driver::value;

/// Past this many side effects they are forgotten, so that memory stays flat.
const MOST_REMEMBERED: usize = 100_000;

#[derive(Debug, Default)]
pub(crate) struct Settled {
    /// For each side effect, the values last written under each key.
    written: Vec<HashMap<Box<str>, Box<str>>>,
    key: String,
    values: String,
}

impl Settled {
    /// Spells the key and values of a side effect.
    #[inline]
    fn spell(&mut self, effect: &Step, row: &Row<'_>) {
        self.key.clear();
        self.values.clear();
        for part in &effect.key {
            let column = &effect.relation.table.columns[part.column];
            let start = self.key.len();
            column.append_identity(value(row, part.cell).unwrap_or_default(), &mut self.key);
            end_part(&mut self.key, start);
        }
        for assignment in effect.values.iter().filter(|_| effect.updates()) {
            let start = self.values.len();
            self.values.push_str(value(row, assignment.cell).unwrap_or_default());
            end_part(&mut self.values, start);
            let is_left = assignment.only_with.is_some_and(|flag| value(row, flag).is_none());
            self.values.push(match value(row, assignment.cell) {
                Some(_) => '+',
                None if is_left => '=',
                None => '-',
            });
        }
    }

    /// Whether the database already holds all of a row's side effects.
    #[inline]
    pub(crate) fn holds(&mut self, effects: &[Step], row: &Row<'_>) -> bool {
        effects.iter().enumerate().filter(|(_, effect)| effect.applies_to(row)).all(
            |(at, effect)| {
                self.spell(effect, row);
                self.written
                    .get(at)
                    .and_then(|known| known.get(self.key.as_str()))
                    .is_some_and(|last| **last == self.values)
            },
        )
    }

    /// Notes that a row's side effects have been written.
    pub(crate) fn add(&mut self, effects: &[Step], row: &Row<'_>) {
        self.written.resize_with(effects.len(), HashMap::new);
        for (at, effect) in effects.iter().enumerate().filter(|(_, it)| it.applies_to(row)) {
            self.spell(effect, row);
            if self.written[at].len() >= MOST_REMEMBERED {
                self.written[at].clear();
            }
            self.written[at].insert(self.key.as_str().into(), self.values.as_str().into());
        }
    }
}

/// Ends a part with its length, so that no two lists of parts are spelt alike.
#[inline]
fn end_part(text: &mut String, start: usize) {
    let length = text.len() - start;
    text.extend([0, 7, 14, 21].map(|shift| char::from((length >> shift) as u8 & 0x7f)));
}
