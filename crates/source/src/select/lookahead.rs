//! Rows that are read before the work starts, to guess the columns' types.

use std::sync::Arc;

use regather_record::{Batch, Columns, ExcludedRow};

use super::guess::Guess;
use super::{Chooser, Tally, Workspace};
use crate::SourceError;
use crate::supply::Supply;

const DEFAULT_GUESS_ROWS: usize = 25;

#[derive(Default)]
pub(crate) struct Lookahead {
    /// Already chosen. They are given out with the first batch.
    pub(crate) rows: Option<Batch>,
    /// The input's columns so far.
    pub(crate) columns: Option<Arc<Columns>>,
    /// Whether no more rows are to be read.
    pub(crate) is_complete: bool,
    pub(crate) guess: Guess,
}

impl Lookahead {
    /// Reads nothing in text mode.
    pub(crate) fn read(
        supply: &mut Supply,
        chooser: &Chooser,
        tally: &mut Tally,
    ) -> Result<Lookahead, SourceError> {
        let (settings, mut ahead) = (chooser.settings(), Lookahead::default());
        if settings.text_mode != Some(false) {
            return Ok(ahead);
        }
        let wanted = settings.guess_rows.unwrap_or(DEFAULT_GUESS_ROWS);
        let (mut rows, mut workspace) = (Batch::default(), Workspace::default());
        // A batch has the rows of one sheet.
        while rows.len() < wanted && !ahead.is_complete && !supply.is_between_sheets() {
            let next = supply.next()?;
            let has_ended = next.is_none();
            let mut batch = next.unwrap_or_else(|| chooser.empty_batch());
            let seen = chooser.choose(&mut batch, &mut workspace, |step| step(tally));
            ahead.is_complete = has_ended || seen.is_last;
            if !has_ended {
                ahead.columns = Some(seen.columns);
            }
            append(&mut rows, &mut batch);
        }
        ahead.guess = Guess::new(&rows, wanted, settings.date_format.clone(), chooser.today);
        Ok(Lookahead { rows: Some(rows), ..ahead })
    }

    pub(crate) fn put_before(mut held: Batch, batch: &mut Batch) {
        append(&mut held, batch);
        *batch = held;
    }
}

fn append(all: &mut Batch, more: &mut Batch) {
    if more.columns.len() > all.columns.len() {
        all.columns = more.columns.clone();
    }
    all.sheet = all.sheet.take().or_else(|| more.sheet.clone());
    for row in more.iter() {
        all.push_typed_row(row.line, row.record, row.typed_cells());
    }
    for excluded in &more.excluded_rows {
        let entry = all.copy_row(&more.get_row(excluded.entry));
        all.excluded_rows.push(ExcludedRow { entry, ..*excluded });
    }
    all.findings.append(&mut more.findings);
    all.unterminated_line = more.unterminated_line.or(all.unterminated_line);
    all.filtered += more.filtered;
    all.rejected += more.rejected;
}
