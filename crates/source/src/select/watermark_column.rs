//! The half of an incremental scan that any thread can do: reading each row's time and hash.

use jiff::civil::Date;
use regather_record::pattern::Moment;
use regather_record::text::name_key;
use regather_record::{Batch, Cell, CellKind, Code, Finding, List, Row};
use twox_hash::XxHash3_64;

use super::chooser::rejections;
use super::mark::{Taken, Time};
use super::{Selection, read_dated, scan_start};
use crate::{Opening, SelectSettings};

pub(super) struct Dating {
    pub(super) column: String,
    /// The time of `last_scanned_on`.
    pub(super) start: Time,
    /// The watermark.
    from: Time,
    today: Date,
    /// The clock as a time with an offset, and as one without.
    now: (Time, Time),
    /// The input's columns that the job uses, if not all.
    used_columns: Option<Vec<String>>,
}

/// The dates of one batch.
#[derive(Default)]
pub(super) struct Dated {
    pub(super) rows: Vec<Result<Age, Box<Finding>>>,
    /// The times of the rows that are already rejected, where they can be read.
    pub(super) refused: Vec<Option<Time>>,
}

pub(super) enum Age {
    /// Before the watermark and `last_scanned_on`.
    BeforeStart,
    BeforeMark(Taken),
    /// With the hash of its used cells, if the job uses only some.
    Current(Taken, Option<u64>),
    /// After the clock.
    Future(Taken, Option<u64>),
}

fn time_of(moment: Moment) -> Time {
    // Years run from -9999 to 9999, which leaves room.
    moment.since_epoch().as_micros() as Time
}

impl Dating {
    pub(super) fn new(
        column: &str,
        watermark: Option<Time>,
        selection: &Selection,
        opening: &Opening<'_>,
    ) -> Dating {
        let settings = &selection.settings;
        let used_columns = opening
            .used_columns
            .map(|names| names.iter().map(|name| selection.source_of(name).to_owned()).collect());
        let today = opening.now.date();
        let start = scan_start(settings, today).and_then(Result::ok).map_or(Time::MIN, time_of);
        let now = (time_of(opening.now.into()), time_of(Moment::DateTime(opening.now.datetime())));
        let from = watermark.unwrap_or(start);
        Dating { column: column.to_owned(), start, from, today, now, used_columns }
    }

    pub(super) fn read(&self, batch: &Batch, settings: &SelectSettings, dated: &mut Dated) {
        let seeds = compute_column_seeds(batch);
        let position = batch.columns.position(&self.column).unwrap_or(usize::MAX);
        let used_positions: Option<Vec<usize>> = self.used_columns.as_ref().map(|names| {
            let mut positions =
                Vec::from_iter(names.iter().filter_map(|name| batch.columns.position(name)));
            positions.sort_unstable();
            positions.dedup();
            positions
        });
        dated.rows.clear();
        dated.rows.extend(batch.iter().map(|row| {
            let moment = self.read_moment(&row, position, settings)?;
            Ok(self.age(moment, &row, &seeds, used_positions.as_deref()))
        }));
        let name = batch.columns.names().get(position);
        dated.refused.extend(rejections(batch).map(|finding| {
            let (_, value) = finding.cells.iter().find(|(column, _)| Some(column) == name)?;
            // A finding has no kinds, so the earlier of both readings holds the mark.
            let read = |kind| read_dated(value.as_text()?.trim(), kind, settings, self.today).ok();
            let time = time_of(read(CellKind::Text)?);
            Some(read(CellKind::Temporal).map_or(time, |moment| time_of(moment).min(time)))
        }));
    }

    /// The time and hash of the row at `index`, if its time can be read.
    pub(super) fn identify_row(
        &self,
        batch: &Batch,
        index: usize,
        settings: &SelectSettings,
    ) -> Option<Taken> {
        let row = batch.row(index);
        let moment =
            self.read_moment(&row, batch.columns.position(&self.column)?, settings).ok()?;
        Some((time_of(moment), hash(&row, &compute_column_seeds(batch))))
    }

    fn read_moment(
        &self,
        row: &Row<'_>,
        position: usize,
        settings: &SelectSettings,
    ) -> Result<Moment, Box<Finding>> {
        let text = row.cell(position).joined();
        let moment = match (text.trim(), row.kind(position)) {
            (text, CellKind::Error) => {
                return Err(Box::new(Finding::for_error_cell(&self.column, text)));
            }
            ("", _) => Err("the cell is empty".to_owned()),
            (text, kind) => read_dated(text, kind, settings, self.today),
        };
        moment.map_err(|problem| {
            let message = format!("the `incremental_column` needs a date, but {problem}");
            Box::new(Finding::error(Code::InvalidValue, message).in_column(&self.column))
        })
    }

    fn age(
        &self,
        moment: Moment,
        row: &Row<'_>,
        seeds: &[u64],
        used_positions: Option<&[usize]>,
    ) -> Age {
        let hash_used_cells = |positions: &[usize]| {
            let hashes = positions.iter().map(|index| hash_cell(row.cell(*index), seeds[*index]));
            hashes.fold(0, u64::wrapping_add)
        };
        let time = time_of(moment);
        let now = if moment.offset().is_some() { self.now.0 } else { self.now.1 };
        if time < self.from.min(self.start) {
            Age::BeforeStart
        } else if time < self.from {
            Age::BeforeMark((time, hash(row, seeds)))
        } else if time <= now {
            Age::Current((time, hash(row, seeds)), used_positions.map(hash_used_cells))
        } else {
            Age::Future((time, hash(row, seeds)), used_positions.map(hash_used_cells))
        }
    }
}

pub(crate) fn compute_column_seeds(batch: &Batch) -> Vec<u64> {
    let names = batch.columns.names().iter();
    names.map(|name| XxHash3_64::oneshot(name_key(name).as_bytes())).collect()
}

/// A sum, so that a row is known again when columns have moved or empty ones were added. Marks
/// store it, so it must not change, and it does not depend on the kinds of the cells.
fn hash(row: &Row<'_>, seeds: &[u64]) -> u64 {
    row.cells().zip(seeds).map(|(cell, seed)| hash_cell(cell, *seed)).fold(0, u64::wrapping_add)
}

fn hash_cell(cell: Cell<'_>, seed: u64) -> u64 {
    match cell {
        Cell::Absent | Cell::Text("") => 0,
        Cell::Text(text) => XxHash3_64::oneshot_with_seed(seed, text.as_bytes()),
        Cell::List(list) => {
            let mut untyped = String::with_capacity(list.packed().len());
            list.for_each(|value| List::pack(&mut untyped, value));
            XxHash3_64::oneshot_with_seed(!seed, untyped.as_bytes())
        }
    }
}
