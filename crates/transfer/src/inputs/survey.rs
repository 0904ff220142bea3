//! Learning the columns of inputs before their rows are moved.

use std::ops::ControlFlow;
use std::sync::Arc;

use regather_record::{Columns, ValueType};
use regather_source::{Opening, SourceError};

use super::Item;
use crate::Job;
use crate::plan::Plan;

/// The columns of some items, and the types that were guessed for them.
#[derive(Debug, Default)]
pub(crate) struct Survey {
    pub(crate) columns: Columns,
    /// One for each column.
    types: Vec<ValueType>,
}

impl Survey {
    /// Surveys one item. A format that has no header is read to its end.
    pub(crate) fn of(plan: &Plan, item: &Item, job: &Job) -> Result<Survey, SourceError> {
        let opening = Opening { wanted_columns: &plan.sources(), ..Opening::at(&job.now) };
        let rows = plan.inlets[item.inlet].feed.preview(&item.file, opening)?;
        let guessed = rows.types().to_vec();
        let mut columns = rows.columns().cloned().unwrap_or_default();
        if rows.columns().is_none() {
            rows.process(
                &job.workers,
                || (),
                |(), batch, _| Arc::clone(&batch.columns),
                |(), seen| {
                    if seen.len() > columns.len() {
                        columns = seen;
                    }
                    Ok::<_, SourceError>(ControlFlow::Continue(()))
                },
            )?;
        }
        let guess = |name: &String| guessed.iter().find(|it| it.0 == *name).map(|it| it.1);
        let types = columns.names().iter().map(|name| guess(name).unwrap_or_default()).collect();
        Ok(Survey { columns: Arc::unwrap_or_clone(columns), types })
    }

    /// Surveys every item that can be read. The others are rejected when their turn comes.
    pub(crate) fn of_all(plan: &Plan, items: &[Item], job: &Job) -> Result<Survey, SourceError> {
        let mut all = Survey::default();
        for item in items {
            match Survey::of(plan, item, job) {
                Ok(survey) => all.merge(survey),
                Err(SourceError::File(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(all)
    }

    fn merge(&mut self, other: Survey) {
        use ValueType::{Integer, Number, Text};
        for (name, &guess) in other.columns.names().iter().zip(&other.types) {
            let at = self.columns.position(name).unwrap_or_else(|| {
                self.types.push(guess);
                self.columns.push(name)
            });
            self.types[at] = match (self.types[at], guess) {
                (Integer, Number) | (Number, Integer) => Number,
                (known, _) if known == guess => known,
                _ => Text,
            };
        }
    }

    pub(crate) fn type_of(&self, column: &str) -> ValueType {
        self.columns.position(column).map_or(ValueType::Text, |at| self.types[at])
    }
}
