//! Running a program on rows, with no allocation for a row that passes.

use std::cell::OnceCell;
use std::sync::Arc;

use regather_expr::Scratch;
use regather_record::table::ConversionOptions;
use regather_record::{
    Batch, Cell, CellKind, Code, Columns, ExcludedRow, Finding, Row, RowEntry, Span,
};

use crate::record::Location;
use crate::rules::expression::Binding;
use crate::{Kind, Program, Record};

/// Spans cannot reach past 2 GiB, and one row may add a good deal.
const MOST_TEXT: usize = 1 << 30;

/// The input that a row is from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin<'a> {
    /// The input's identifier, for `$[source.id]`.
    pub id: Option<&'a str>,
    /// The file's name, for `$[source.file]`.
    pub file: Option<&'a str>,
    /// The name of the row's sheet, for `$[source.sheet]`.
    pub sheet: Option<&'a str>,
    /// Whether its rows have every cell, as a table's do, so that an absent one stands for null.
    /// Otherwise an absent cell that no rule fills leaves a stored value alone.
    pub has_every_cell: bool,
    /// How its text is parsed where a rule needs a number or a date.
    pub options: Option<&'a ConversionOptions>,
}

/// What rules keep beside a row's cells.
#[derive(Debug, Default)]
pub(crate) struct State {
    pub(crate) buffer: String,
    pub(crate) omitted: Vec<bool>,
    pub(crate) is_skipped: bool,
    /// Whether any field has held an error cell.
    pub(crate) has_error_cell: bool,
    /// Whether the rule that is running has read an error cell.
    pub(crate) has_step_read_error: std::cell::Cell<bool>,
    /// For the first error cell that the row has used.
    pub(crate) error_cell_finding: OnceCell<Box<Finding>>,
    pub(crate) warnings: Vec<(usize, Code, String)>,
    /// What each rule that needs it has kept of the row before.
    pub(crate) memories: Vec<String>,
    pub(crate) bindings: Vec<Binding>,
    pub(crate) scratch: Option<Box<Scratch>>,
}

/// One thread's means of running one program on one input.
///
/// The rows that it makes have a cell for each of [`Program::fields`], absent for null, and then
/// the cells that [`Output::only_with`](crate::Output::only_with) names.
#[derive(Debug, Default)]
pub struct Runner {
    /// The columns that the positions below were found for.
    columns: Option<Arc<Columns>>,
    /// The input column of each field that has a source. One that the input lacks is past any.
    sources: Vec<Option<usize>>,
    state: State,
}

impl Runner {
    /// Empties `made`, ready for rows of this batch.
    pub fn begin(&mut self, program: &Program, rows: &Batch, made: &mut Batch) {
        self.bind(program, &rows.columns);
        made.clear();
        // With the same text, a cell that no rule changes keeps its span.
        made.text.push_str(&rows.text);
    }

    /// Prepares for rows with these `columns`, in a batch that another runner has begun.
    pub fn bind(&mut self, program: &Program, columns: &Arc<Columns>) {
        if self.columns.as_ref() != Some(columns) {
            let position = |source: &String| columns.position(source).unwrap_or(usize::MAX);
            let fields = program.fields.iter();
            self.sources = fields.map(|field| field.source.as_ref().map(position)).collect();
            self.state.bindings = Binding::all(program, columns);
            self.state.omitted.resize(program.fields.len(), false);
            self.state.memories.resize(program.memories, String::new());
            self.columns = Some(Arc::clone(columns));
        }
    }

    /// Runs the rules on a row of the batch given to [`Runner::begin`], and gives whether it was
    /// added to `made`. If not, it is counted there as filtered or rejected.
    pub fn run(
        &mut self,
        program: &Program,
        row: Row<'_>,
        origin: Origin<'_>,
        made: &mut Batch,
    ) -> bool {
        let first = made.spans.len();
        let text_length = made.text.len();
        let mut record = self.start_record(program, row, origin, made);
        let mut failure = None;
        for step in &program.steps {
            record.state.has_step_read_error.set(false);
            // Later rules still run, since one of them may skip the row.
            if let Err(error) = (step.action)(&mut record) {
                failure.get_or_insert((
                    step.field,
                    Code::RuleFailed,
                    format!("{}: {error}", step.code),
                ));
            }
            if record.text.len() > MOST_TEXT {
                let message = "the rules make more than 1 GiB of one batch of rows".to_owned();
                failure = Some((step.field, Code::LimitExceeded, message));
            } else if !record.state.is_skipped {
                continue;
            }
            break;
        }
        if record.state.has_error_cell {
            let is_used_error = |field: &usize| {
                record.get_kind(*field) == CellKind::Error && program.is_stored(*field)
            };
            if let Some(field) = (0..program.fields.len()).find(is_used_error) {
                record.report_error_cell(Location::Field(field));
            }
        }
        let error_cell_finding = self.state.error_cell_finding.take();
        let label = |field: usize| program.fields[field].label();
        if self.state.is_skipped {
            made.filtered += 1;
        } else if let Some(finding) = error_cell_finding {
            made.rejected += 1;
            made.findings.push(finding.at_row(&row));
        } else if let Some((field, code, message)) = failure {
            made.rejected += 1;
            made.findings.push(Finding::error(code, message).at_row(&row).in_column(label(field)));
        } else {
            made.findings.extend(self.state.warnings.drain(..).map(|(field, code, message)| {
                Finding::warning(code, message).at_row(&row).in_column(label(field))
            }));
            let entry = self.finish_row(program, &row, first, made);
            made.rows.push(entry);
            return true;
        }
        made.spans.truncate(first);
        made.text.truncate(text_length);
        false
    }

    /// Computes the fields of a filtered or rejected row of the batch given to [`Runner::begin`],
    /// and adds them to `made.excluded_rows`. It reports nothing and skips nothing. A field whose
    /// rule fails has the kind [`CellKind::Error`], and so has each field that is computed from it.
    pub fn run_excluded(
        &mut self,
        program: &Program,
        row: Row<'_>,
        is_rejected: bool,
        origin: Origin<'_>,
        made: &mut Batch,
    ) {
        let first = made.spans.len();
        let text_length = made.text.len();
        let mut record = self.start_record(program, row, origin, made);
        for step in program.steps.iter().filter(|step| step.kind < Kind::Skip) {
            record.state.has_step_read_error.set(false);
            if (step.action)(&mut record).is_err() {
                record.set_typed(step.field, None, CellKind::Error);
            }
            if record.text.len() > MOST_TEXT {
                record.text.truncate(text_length);
                record.cells.fill(Span::typed(0, 0, CellKind::Error));
                break;
            }
        }
        self.state.error_cell_finding.take();
        let entry = self.finish_row(program, &row, first, made);
        made.excluded_rows.push(ExcludedRow { entry, is_rejected });
    }

    /// Appends the source cells of `row` to `made`, as the fields of a record.
    #[inline]
    fn start_record<'a>(
        &'a mut self,
        program: &'a Program,
        row: Row<'a>,
        origin: Origin<'a>,
        made: &'a mut Batch,
    ) -> Record<'a> {
        let first = made.spans.len();
        let text = &mut made.text;
        let fields = self.sources.iter().zip(&mut self.state.omitted);
        let mut has_error_cell = false;
        made.spans.extend(fields.map(|(source, is_omitted)| {
            let span = source.and_then(|index| row.spans.get(index).copied());
            let span = span.unwrap_or(Span::ABSENT);
            *is_omitted = span == Span::ABSENT && source.is_some() && !origin.has_every_cell;
            has_error_cell |= span.kind() == CellKind::Error;
            read(&row, span, text)
        }));
        self.state.has_error_cell = has_error_cell;
        self.state.is_skipped = false;
        self.state.warnings.clear();
        let cells = &mut made.spans[first..];
        Record { program, source: row, origin, text, cells, state: &mut self.state }
    }

    /// Appends the omission flags to the row whose spans start at `first`, and returns its entry.
    #[inline]
    fn finish_row(
        &self,
        program: &Program,
        row: &Row<'_>,
        first: usize,
        made: &mut Batch,
    ) -> RowEntry {
        let get_flag = |&field: &usize| match self.state.omitted[field] {
            true => Span::ABSENT,
            false => Span::text(0, 0),
        };
        made.spans.extend(program.flagged.iter().map(get_flag));
        let count = (made.spans.len() - first) as u32;
        RowEntry { first: first as u32, count, line: row.line, record: row.record }
    }
}

/// The span of a cell once it is trimmed. `text` starts with the row's own text.
#[inline]
fn read(row: &Row<'_>, span: Span, text: &mut String) -> Span {
    let bytes = span.plain().and_then(|range| row.text.as_bytes().get(range)).unwrap_or_default();
    let is_tidy = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
    if is_tidy(bytes.first()) && is_tidy(bytes.last()) {
        span
    } else {
        tidy(span.cell(row.text), span.kind(), text)
    }
}

fn tidy(cell: Cell<'_>, kind: CellKind, text: &mut String) -> Span {
    let start = text.len();
    text.push_str(cell.joined().trim());
    // A formula without a cached result has no text, and is not null.
    if text.len() == start && kind != CellKind::Error {
        return Span::ABSENT;
    }
    let mut kinds = cell.typed_values(kind).map(|(_, kind)| kind);
    match (kinds.next(), kinds.next()) {
        (Some(kind), None) => Span::typed(start, text.len(), kind),
        _ => Span::text(start, text.len()),
    }
}
