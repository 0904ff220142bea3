//! Detecting the columns of a file that have decimal commas, in which `1.250` is ambiguous.

use std::ops::ControlFlow;

use regather_record::pattern::starts_with_decimal_comma;
use regather_record::{Batch, CellKind};
use regather_source::{Opening, SourceError};

use super::Item;
use crate::Job;
use crate::plan::Plan;

/// As many rows as a register samples.
const SAMPLE_ROW_COUNT: u64 = 1000;

/// Those of `columns` that have a number such as `2,4` in the first rows of `item`.
pub(crate) fn find_decimal_comma_columns(
    plan: &Plan,
    item: &Item,
    job: &Job,
    columns: &[String],
) -> Result<Vec<String>, SourceError> {
    let mut found = Vec::new();
    if columns.is_empty() || item.original.is_none() || item.options.decimal_separator.is_some() {
        return Ok(found);
    }
    let search = |batch: &Batch| {
        let has_decimal_comma = |name: &&String| {
            let Some(position) = batch.columns.position(name) else { return false };
            batch.iter().take_while(|row| row.record <= SAMPLE_ROW_COUNT).any(|row| {
                row.kind(position) == CellKind::Text
                    && starts_with_decimal_comma(&row.cell(position).joined())
            })
        };
        (Vec::from_iter(columns.iter().filter(has_decimal_comma).cloned()), batch.counts().read)
    };
    let opening = Opening { wanted_columns: &plan.sources(), ..Opening::at(&job.now) };
    let mut read_count = 0;
    let sampled = plan.inlets[item.inlet].feed.preview(&item.file, opening).and_then(|rows| {
        rows.process(
            &job.workers,
            || (),
            |(), batch, _| search(batch),
            |(), (names, row_count)| {
                found.extend(names);
                read_count += row_count;
                let is_done = read_count >= SAMPLE_ROW_COUNT;
                Ok(if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
            },
        )
    });
    match sampled {
        // The pass itself reports an error of the file, after the rows that precede it.
        Ok(_) | Err(SourceError::File(_)) => Ok(found),
        Err(error) => Err(error),
    }
}
