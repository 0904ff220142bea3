//! What batches do one at a time and in order.

use core::fmt::NumBuffer;
use std::ops::Range;

use jiff::ZonedDateTime;
use regather_connector_rules::{MemoryTables, Origin, Runner};
use regather_expr::{Inputs, NumberOperands, Scratch};
use regather_record::text::is_rounded_number;
use regather_record::{Cancelled, Cell, CellKind, Code, Finding, Row};
use regather_writer::TablePart;

use super::RowSelection;
use super::retry::RetryState;
use super::work::Work;
use crate::error::Result;
use crate::mapping::{KeyCell, Mapping};
use crate::outputs::{Conversions, Draft, Loading};
use crate::plan::Plan;

/// What runs on from one input to the next.
#[derive(Clone, Debug)]
pub(crate) struct Counters {
    /// The last number given for `sequence_field`.
    pub(crate) sequence: u64,
    /// The position of each output that has a limit, and how many more rows it takes.
    pub(crate) room: Vec<(usize, u64)>,
}

impl Counters {
    pub(crate) fn new(plan: &Plan) -> Counters {
        let limits =
            plan.outlets.iter().enumerate().filter_map(|(at, it)| Some((at, it.limit.as_ref()?.0)));
        Counters { sequence: 0, room: limits.collect() }
    }
}

pub(crate) struct Desk<'a> {
    pub(super) mapping: &'a Mapping,
    counters: &'a mut Counters,
    /// Every output, as bits.
    outlets: u64,
    pub(crate) loadings: Vec<Loading<'a>>,
    pub(crate) conversions: Conversions,
    pub(crate) key_cells: Vec<KeyCell>,
    /// The files that are validating tables with side effects.
    pub(crate) populated: Option<&'a mut MemoryTables>,
    /// Writers to nowhere, for the files that may be unable to hold a row.
    pub(crate) screens: Vec<(&'a Draft<'a>, TablePart<'a>)>,
    /// The ordinals of rows that an earlier pass rejected, in order.
    pub(crate) barred: &'a [u64],
    pub(crate) selection: Option<&'a RowSelection>,
    pub(crate) now: Option<&'a ZonedDateTime>,
    pub(super) retry: RetryState,
    runner: Runner,
    scratch: Scratch,
    has_failed: bool,
}

impl<'a> Desk<'a> {
    pub(crate) fn new(plan: &Plan, mapping: &'a Mapping, counters: &'a mut Counters) -> Desk<'a> {
        Desk {
            mapping,
            counters,
            outlets: u64::MAX >> (64 - plan.outlets.len().max(1)),
            loadings: Vec::new(),
            conversions: Conversions::default(),
            key_cells: Vec::new(),
            populated: None,
            screens: Vec::new(),
            barred: &[],
            selection: None,
            now: None,
            retry: RetryState::default(),
            runner: Runner::default(),
            scratch: Scratch::default(),
            has_failed: false,
        }
    }

    /// Whether rules look in a table that rows change, so that each row must be written before
    /// the next one's rules run.
    pub(crate) fn is_live(&self) -> bool {
        let program = self.mapping.program();
        let is_read = |name: &str| program.tables().iter().any(|table| table.shape().name == name);
        program.effects().iter().any(|effect| is_read(&effect.table))
            || self.loadings.iter().flat_map(|loading| &loading.watched).any(Option::is_some)
    }

    /// Whether the rules run here, rather than beside each other.
    pub(super) fn runs_rules(&self) -> bool {
        self.is_live() || self.mapping.program().remembers()
    }

    /// Routes and loads a batch. After a failure no later batch touches anything.
    pub(super) fn serve(&mut self, work: &mut Work, origin: Origin<'_>) -> Result<()> {
        if std::mem::replace(&mut self.has_failed, true) {
            return Err(Cancelled.into());
        }
        let is_live = self.is_live();
        if self.runs_rules() {
            self.runner.begin(&self.mapping.program(), &work.source, &mut work.made);
            for at in 0..work.source.len() {
                let row = work.source.row(at);
                if self.runner.run(&self.mapping.program(), row, origin, &mut work.made) && is_live
                {
                    self.settle(work, origin, true)?;
                }
            }
        }
        self.settle(work, origin, false)?;
        self.has_failed = false;
        Ok(())
    }

    /// Sees to the rows that have been made and have no route yet.
    fn settle(&mut self, work: &mut Work, origin: Origin<'_>, is_live: bool) -> Result<()> {
        let rows = work.routes.len()..work.made.len();
        work.routes.resize(rows.end, self.outlets);
        self.append(work, rows.clone(), origin);
        work.finish_conversion(rows.clone());
        self.route(work, rows.clone(), origin);
        self.reject_rounded_keys(work, rows.clone());
        for (screen, part) in &mut self.screens {
            work.encode(rows.start, self.mapping, screen, part)?;
            *part = screen.writer.create_part();
        }
        self.write_rows(work, rows, is_live)
    }

    /// Loads routed rows into the databases, up to the limits of the outputs.
    pub(super) fn write_rows(
        &mut self,
        work: &mut Work,
        mut rows: Range<usize>,
        is_live: bool,
    ) -> Result<()> {
        while !rows.is_empty() {
            let end = rows.start + self.within_limits(&mut work.routes[rows.clone()]);
            work.reject_invalid_values(rows.start..end);
            let some = rows.start..self.defer_repeated_keys(work, rows.start..end);
            rows.start = some.end;
            self.load_rows(work, some.clone(), is_live)?;
            for (outlet, room) in &mut self.counters.room {
                *room -= work.routes[some.clone()].iter().map(|it| it >> *outlet & 1).sum::<u64>();
            }
            self.populate(work, some, is_live);
        }
        Ok(())
    }

    /// Fills the source ID and the sequence number.
    fn append(&mut self, work: &mut Work, rows: Range<usize>, origin: Origin<'_>) {
        if let (Some(cell), Some(id)) = (self.mapping.source_id, origin.id) {
            let span = work.made.hold(Cell::Text(id));
            rows.clone().for_each(|row| work.set(row, cell, span));
        }
        if let Some(cell) = self.mapping.sequence {
            for row in rows {
                self.counters.sequence += 1;
                let mut digits = NumBuffer::new();
                let span =
                    work.made.hold(Cell::Text(self.counters.sequence.format_into(&mut digits)));
                work.set(row, cell, span.with_kind(CellKind::Number));
            }
        }
    }

    /// Keeps each row from the outputs whose filters it fails.
    fn route(&mut self, work: &mut Work, rows: Range<usize>, origin: Origin<'_>) {
        let separator = origin.options.and_then(|options| options.decimal_separator);
        if let Some(selection) = self.selection {
            selection.restrict_routes(&work.made, &mut work.routes, rows.clone());
        }
        for at in rows.clone().filter(|_| !self.barred.is_empty()) {
            if self.barred.binary_search(&work.made.rows[at].record).is_ok() {
                let message = "the row was rejected when its file was loaded; `--retry` retries it";
                work.reject(at, Code::DatabaseError, message.to_owned(), None);
            }
        }
        for (outlet, filter) in self.mapping.filters.iter().enumerate() {
            let Some(filter) = filter else { continue };
            for at in rows.clone() {
                if work.routes[at] >> outlet & 1 == 0 {
                    continue;
                }
                let row = work.made.row(at);
                let error_cell = std::cell::Cell::new(None);
                let view = View { row, cells: &filter.cells, now: self.now, error_cell };
                let operands = NumberOperands::find(&filter.bound, &view, separator);
                let outcome = filter.bound.test(&operands.apply(&view), &mut self.scratch);
                if let Some(cell) = view.error_cell.get() {
                    let label = self.mapping.label(cell).unwrap_or_default();
                    work.reject_with(at, Finding::for_error_cell(&label, &row.cell(cell).joined()));
                    continue;
                }
                match outcome {
                    Ok(is_taken) => work.routes[at] &= !(u64::from(!is_taken) << outlet),
                    Err(error) => work.reject(
                        at,
                        Code::ExpressionError,
                        format!("`row_filter`: {error}"),
                        None,
                    ),
                }
            }
        }
    }

    /// Rejects each row whose key is text such as `4.01235E+11`, which may stand for many keys.
    fn reject_rounded_keys(&self, work: &mut Work, rows: Range<usize>) {
        for &KeyCell { cell, outlets } in &self.key_cells {
            for index in rows.clone() {
                let row = work.made.row(index);
                if let Cell::Text(key) = row.cell(cell)
                    && is_rounded_number(key)
                    && row.kind(cell) == CellKind::Text
                    && work.routes[index] & outlets != 0
                {
                    let message = format!(
                        "the key `{key}` is a number whose digits a spreadsheet has dropped; \
                         export the column as text"
                    );
                    work.reject(index, Code::InvalidId, message, self.mapping.label(cell));
                }
            }
        }
    }

    /// Keeps rows from the outputs that are full. Gives how many rows can be written before
    /// another may be full, which depends on how many of them are refused.
    fn within_limits(&self, routes: &mut [u64]) -> usize {
        let mut count = routes.len();
        for &(outlet, room) in self.counters.room.iter().filter(|(_, room)| *room > 0) {
            let mut taken =
                routes.iter().enumerate().filter(|(_, route)| *route >> outlet & 1 == 1);
            let last = usize::try_from(room - 1).ok().and_then(|before| taken.nth(before));
            count = count.min(last.map_or(count, |(at, _)| at + 1));
        }
        for (outlet, _) in self.counters.room.iter().filter(|(_, room)| *room == 0) {
            routes[..count].iter_mut().for_each(|route| *route &= !(1 << outlet));
        }
        count
    }

    /// Takes the side effects on files of the rows that were written.
    fn populate(&mut self, work: &Work, rows: Range<usize>, is_live: bool) {
        let Some(tables) = &mut self.populated else { return };
        let effects = self.mapping.program().effects().to_vec();
        for row in rows.filter(|&at| work.routes[at] != 0).map(|at| work.made.row(at)) {
            for effect in &effects {
                if tables.get_mut(&effect.table).is_some_and(|it| it.take_effect(effect, &row))
                    && is_live
                    && let Some(copy) = self.mapping.program_mut().table_mut(&effect.table)
                {
                    copy.take_effect(effect, &row);
                }
            }
        }
    }
}

/// A row as a filter sees it.
struct View<'a> {
    row: Row<'a>,
    cells: &'a [usize],
    now: Option<&'a ZonedDateTime>,
    /// The first error cell that the filter has read.
    error_cell: std::cell::Cell<Option<usize>>,
}

impl<'a> Inputs<'a> for View<'a> {
    #[inline]
    fn field(&self, position: usize) -> Cell<'a> {
        let Some(&cell) = self.cells.get(position) else { return Cell::Absent };
        if self.row.kind(cell) == CellKind::Error {
            self.error_cell.update(|first| first.or(Some(cell)));
        }
        self.row.cell(cell)
    }

    #[inline]
    fn field_kind(&self, position: usize) -> CellKind {
        self.cells.get(position).map_or(CellKind::Text, |&cell| self.row.kind(cell))
    }

    fn now(&self) -> Option<&ZonedDateTime> {
        self.now
    }
}
