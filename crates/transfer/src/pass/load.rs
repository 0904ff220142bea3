//! Gives routed rows to the databases, and handles those that they do not take.

use std::ops::Range;

use regather_database::{Refusal, RefusalCause, Step};
use regather_record::{Code, Finding, Span};

use super::Desk;
use super::keys::KeyedOutput;
use super::work::Work;
use crate::error::Result;
use crate::mapping::Mapping;
use crate::outputs::Loading;

impl Loading<'_> {
    /// The index of each output that it writes, with the step that does so.
    pub(crate) fn iter_writes(&self) -> impl Iterator<Item = (usize, &Step)> {
        let steps = self.load.steps();
        let writes = &steps[steps.len() - self.outlets.count_ones() as usize..];
        let outlets = self.destination.tables.iter().map(|written| written.outlet);
        outlets.filter(|outlet| self.outlets >> outlet & 1 == 1).zip(writes)
    }

    /// Loads the rows of `work` at `indexes`. A refusal's `row` is an index into `indexes`.
    fn load_rows(
        &mut self,
        mapping: &Mapping,
        work: &mut Work,
        indexes: &[usize],
        is_live: bool,
    ) -> Result<Vec<Refusal>> {
        self.set_output_flags(mapping, work, indexes);
        let Loading { destination, load, watched, .. } = self;
        if is_live && let &[index] = indexes {
            let row = work.made.row(index);
            let written_rows =
                match destination.with(|connection| connection.load_row(load, &row))? {
                    Ok(written_rows) => written_rows,
                    Err(refusal) => return Ok(vec![refusal]),
                };
            let mut program = mapping.program_mut();
            for written in written_rows {
                if let Some((name, key)) = &watched[written.step]
                    && let Some(table) = program.table_mut(name)
                {
                    table.note(key, &written.values);
                }
            }
            return Ok(Vec::new());
        }
        let entries = indexes.iter().map(|&index| work.made.rows[index]).collect();
        let all_entries = std::mem::replace(&mut work.made.rows, entries);
        let refusals = destination.with(|connection| connection.load(load, &work.made));
        work.made.rows = all_entries;
        refusals
    }

    /// With several tables, fills the cells that tell each step whether it takes a row.
    fn set_output_flags(&self, mapping: &Mapping, work: &mut Work, indexes: &[usize]) {
        if self.outlets.count_ones() < 2 {
            return;
        }
        for outlet in self.destination.tables.iter().map(|written| written.outlet) {
            for &index in indexes {
                let is_routed = work.routes[index] >> outlet & 1 == 1;
                let flag = if is_routed { Span::text(0, 0) } else { Span::ABSENT };
                work.set(index, mapping.first_flag + outlet, flag);
            }
        }
    }
}

impl Desk<'_> {
    pub(super) fn find_keyed_outputs(&self) -> Vec<KeyedOutput> {
        let writes = self.loadings.iter().flat_map(Loading::iter_writes);
        let sequence = self.mapping.sequence;
        writes.filter_map(|(outlet, step)| KeyedOutput::new(outlet, step, sequence)).collect()
    }

    /// Loads `rows` into each database that they are routed to.
    pub(super) fn load_rows(
        &mut self,
        work: &mut Work,
        rows: Range<usize>,
        is_live: bool,
    ) -> Result<()> {
        let mut finished_outlets = 0;
        for loading in &mut self.loadings {
            let is_routed = |&index: &usize| work.routes[index] & loading.outlets != 0;
            let indexes = Vec::from_iter(rows.clone().filter(is_routed));
            for refusal in loading.load_rows(self.mapping, work, &indexes, is_live)? {
                let index = indexes[refusal.row];
                match refusal.cause {
                    RefusalCause::Ignored => {
                        let finding = Finding::warning(Code::RowIgnored, refusal.message);
                        let finding = finding.at_row(&work.made.row(index));
                        work.made.findings.push(finding);
                        work.routes[index] &= !loading.outlets;
                    }
                    RefusalCause::MissingOwnParent { .. } if self.retry.may_defer() => {
                        let route = work.routes[index] & !finished_outlets;
                        self.retry.defer(work, index, route);
                    }
                    _ => {
                        let column = refusal.cell.and_then(|cell| self.mapping.label(cell));
                        work.reject(index, Code::DatabaseError, refusal.message, column);
                    }
                }
            }
            finished_outlets |= loading.outlets;
        }
        Ok(())
    }
}
