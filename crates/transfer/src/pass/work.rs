//! One batch on its way through a pass.

use std::ops::Range;
use std::sync::Arc;

use regather_connector_rules::{Origin, Program, Runner};
use regather_record::table::ConversionOptions;
use regather_record::{
    Batch, Cell, CellKind, Code, ExcludedRow, Finding, Row, RowCounts, RowEntry, Span,
};
use regather_source::SourceError;
use regather_writer::{TablePart, WriteError};

use crate::error::Result;
use crate::mapping::Mapping;
use crate::outputs::{
    CellLocation, ConversionLog, Conversions, Draft, FileStats, RoundingCounts, Stage,
};

/// A thread's buffers, which hold one batch at a time.
#[derive(Default)]
pub(super) struct Work {
    /// The rows as they were read.
    pub(super) source: Batch,
    /// The rows that passed their rules.
    pub(super) made: Batch,
    /// For each of those, the outputs that take it, as bits.
    pub(super) routes: Vec<u64>,
    /// How many of those were rejected afterwards.
    refused: u64,
    /// The index and route of each of those that was moved out, for the end of the input.
    pub(super) deferred_routes: Vec<(usize, u64)>,
    pub(super) runner: Runner,
    /// Whether files get every cell as text.
    is_text_only: bool,
    conversions: Option<(Conversions, ConversionOptions)>,
    conversion_log: ConversionLog,
    /// How many of the rows in `made` have their converted cells.
    converted_count: usize,
}

impl Work {
    pub(super) fn new(is_text_only: bool) -> Work {
        Work { is_text_only, ..Work::default() }
    }

    pub(super) fn with_conversions(
        self,
        conversions: &Conversions,
        options: &ConversionOptions,
    ) -> Work {
        Work { conversions: Some((conversions.clone(), options.clone())), ..self }
    }

    /// Takes over a batch, and leaves the memory of the last one in its place.
    pub(super) fn take(&mut self, batch: &mut Batch) {
        std::mem::swap(&mut self.source, batch);
        batch.clear();
        batch.columns = Arc::clone(&self.source.columns);
        self.routes.clear();
        self.refused = 0;
        self.conversion_log.clear();
        self.converted_count = 0;
        self.deferred_routes.clear();
    }

    pub(super) fn run_rules(&mut self, program: &Program, origin: Origin<'_>) {
        self.runner.begin(program, &self.source, &mut self.made);
        for row in self.source.iter() {
            self.runner.run(program, row, origin, &mut self.made);
        }
        self.convert_new_rows();
    }

    fn convert(&mut self, stage: Stage, rows: Range<usize>) {
        if let Some((conversions, options)) = &self.conversions {
            conversions.convert(stage, &mut self.made, rows, options, &mut self.conversion_log);
        }
    }

    fn convert_new_rows(&mut self) {
        self.convert(Stage::Rules, self.converted_count..self.made.len());
        self.converted_count = self.made.len();
    }

    /// Fills the converted cells that `rows` still lack, once they have their appended fields.
    pub(super) fn finish_conversion(&mut self, rows: Range<usize>) {
        self.convert_new_rows();
        self.convert(Stage::Appended, rows);
    }

    /// Rejects each of `rows` that is routed to a column which cannot hold its value.
    pub(super) fn reject_invalid_values(&mut self, rows: Range<usize>) {
        self.reject_lists(rows.clone());
        let Some((conversions, _)) = &self.conversions else { return };
        let log = &self.conversion_log;
        for (row, finding) in conversions.find_invalid_rows(&self.made, &self.routes, rows, log) {
            self.reject_with(row, finding);
        }
    }

    fn reject_lists(&mut self, rows: Range<usize>) {
        let Some((conversions, _)) = &self.conversions else { return };
        if !conversions.rejects_lists() {
            return;
        }
        let check_row = |index: usize| {
            let row = self.made.row(index);
            let get_source_row = || self.get_source_row(index);
            Some((index, conversions.check_lists(&row, self.routes[index], get_source_row)?))
        };
        for (index, finding) in Vec::from_iter(rows.filter_map(check_row)) {
            self.reject_with(index, finding);
        }
    }

    /// Adds the values that were rounded in the accepted rows to `counts`.
    pub(super) fn count_rounded(&self, counts: &mut RoundingCounts) {
        let Some((conversions, _)) = &self.conversions else { return };
        let sheet = self.source.sheet.as_ref().map(|sheet| &*sheet.name);
        let mut routes = self.routes.clone();
        self.deferred_routes.iter().for_each(|&(index, route)| routes[index] = route);
        conversions.count_rounded(&self.made, &routes, sheet, &self.conversion_log, counts);
    }

    /// Reorders the rows that were made: `order` has the old index of each.
    pub(super) fn permute_rows(&mut self, order: &[usize]) {
        self.made.rows = order.iter().map(|&index| self.made.rows[index]).collect();
        self.routes = order.iter().map(|&index| self.routes[index]).collect();
    }

    /// The row from which the one at `index` was made.
    pub(super) fn get_source_row(&self, index: usize) -> Row<'_> {
        let record = self.made.rows[index].record;
        self.source.row(self.source.rows.partition_point(|entry| entry.record < record))
    }

    /// Sets a cell of a row that was made.
    #[inline]
    pub(super) fn set(&mut self, row: usize, cell: usize, span: Span) {
        self.made.spans[self.made.rows[row].first as usize + cell] = span;
    }

    /// Rejects a row that was made.
    pub(super) fn reject(
        &mut self,
        row: usize,
        code: Code,
        message: String,
        column: Option<String>,
    ) {
        let mut finding = Finding::error(code, message);
        finding.column = column;
        self.reject_with(row, finding);
    }

    pub(super) fn reject_with(&mut self, row: usize, finding: Finding) {
        let finding = finding.at_row(&self.get_source_row(row));
        self.made.findings.push(finding);
        self.routes[row] = 0;
        self.refused += 1;
    }

    /// Encodes the rows from `first` on that a file takes, and rejects those that it cannot hold.
    pub(super) fn encode(
        &mut self,
        first: usize,
        mapping: &Mapping,
        draft: &Draft<'_>,
        part: &mut TablePart<'_>,
    ) -> Result<()> {
        let mut stats = FileStats::default();
        for at in first..self.made.len() {
            if self.routes[at] >> draft.outlet & 1 == 0 {
                continue;
            }
            let row = self.made.row(at);
            let get_kind = |cell| if self.is_text_only { CellKind::Text } else { row.kind(cell) };
            let cells = mapping.cells.iter().map(|&cell| (row.cell(cell), get_kind(cell)));
            let Err(error) = part.push_typed(cells) else {
                stats.add_row(part.escaped_columns(), |column| CellLocation {
                    file: None,
                    sheet: self.source.sheet.as_ref().map(|sheet| sheet.name.to_string()),
                    line: Some(row.line),
                    record: Some(row.record),
                    column: mapping.label(mapping.cells[column]),
                });
                continue;
            };
            let WriteError::Value { column, .. } = &error else {
                return Err(draft.target.fault(error));
            };
            let written = column.as_ref().and_then(|name| mapping.columns.position(name));
            let label = written.and_then(|at| mapping.label(mapping.cells[at]));
            if error.is_type_mismatch() {
                let message = format!("{error}; raise `guess_rows`, or set `text_mode = true`");
                let mut finding = Finding::error(Code::TypeMismatch, message).at_line(row.line);
                finding.column = label;
                return Err(SourceError::from(finding).into());
            }
            self.reject(at, Code::InvalidValue, error.to_string(), label);
        }
        draft.lock_stats().merge_batch(stats);
        Ok(())
    }

    pub(super) fn counts(&self) -> RowCounts {
        let accepted = self.routes.iter().filter(|&&route| route != 0).count() as u64;
        let rejected = self.source.rejected + self.made.rejected + self.refused;
        let read = self.source.counts().read - self.deferred_routes.len() as u64;
        RowCounts::new(accepted, read - accepted - rejected, rejected)
    }

    /// Takes the findings of reading, of the rules and of writing, in the order of their lines.
    pub(super) fn findings(&mut self) -> Vec<Finding> {
        let mut findings = std::mem::take(&mut self.source.findings);
        if let Some(sheet) = &self.source.sheet {
            for finding in &mut self.made.findings {
                finding.sheet = Some(sheet.name.to_string());
            }
        }
        findings.append(&mut self.made.findings);
        findings.sort_by_key(|finding| (finding.line, finding.record));
        findings
    }

    /// Takes the rows for another job. Null is an empty cell, and an unwritten field is absent.
    pub(super) fn rows(&mut self, mapping: &Mapping) -> Batch {
        let program = mapping.program();
        let outputs: Vec<_> = mapping.cells.iter().map(|&cell| program.output(cell)).collect();
        let mut rows = Batch::default();
        let mut project = |entry: RowEntry| {
            let row = self.made.get_row(entry);
            let first = rows.spans.len() as u32;
            rows.spans.extend(outputs.iter().map(|output| match row.spans[output.cell] {
                span if span.kind() == CellKind::Error => span,
                _ if output.only_with.is_some_and(|flag| row.cell(flag) == Cell::Absent) => {
                    Span::ABSENT
                }
                Span::ABSENT => Span::text(0, 0),
                span => span,
            }));
            RowEntry { first, count: outputs.len() as u32, ..entry }
        };
        rows.rows.extend(self.made.rows.iter().map(|&entry| project(entry)));
        for &ExcludedRow { entry, is_rejected } in &self.made.excluded_rows {
            rows.excluded_rows.push(ExcludedRow { entry: project(entry), is_rejected });
        }
        let unterminated_line = self.source.unterminated_line;
        Batch { text: std::mem::take(&mut self.made.text), unterminated_line, ..rows }
    }
}
