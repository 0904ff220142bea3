//! Converting the cells of each row to the types of the columns that they fill.
//!
//! Converted values are extra cells at the end of a row. The fields' own cells stay as they are,
//! for files, filters and the other tables.

use std::ops::Range;

use regather_connector_rules::Program;
use regather_database::{Converted, Converter, InvalidValue, Step};
use regather_record::table::ConversionOptions;
use regather_record::text::excerpt;
use regather_record::{Batch, Cell, CellKind, Code, Finding, Row, Span};

use crate::mapping::Mapping;

/// How one cell becomes the value of one column.
#[derive(Clone)]
struct Conversion {
    source: usize,
    target: usize,
    converter: Converter,
    /// The outputs whose rows are written with it, as bits.
    outlets: u64,
    /// The cells without which its step is left out.
    required_cells: Vec<usize>,
    /// `table.column`.
    column_name: String,
    field_label: Option<String>,
    /// The input column that its field reads.
    input_column: Option<String>,
    /// Whether a list in `input_column` would reach a JSON column without its brackets.
    rejects_lists: bool,
    /// The kind as which a text cell is parsed.
    text_kind: CellKind,
    stage: Stage,
}

/// When a cell has its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Once the rules have run.
    Rules,
    /// Once the row has its source ID and sequence number.
    Appended,
}

/// The conversions of all tables that one pass writes.
#[derive(Clone, Default)]
pub(crate) struct Conversions(Vec<Conversion>);

/// A cell that was not converted exactly.
struct Event {
    row: usize,
    conversion: usize,
}

/// What the conversion of one batch has found.
#[derive(Default)]
pub(crate) struct ConversionLog {
    /// In row order for each [`Stage`].
    errors: [Vec<(Event, InvalidValue)>; 2],
    rounded: Vec<Event>,
    buffer: String,
}

/// For each conversion, how many values of one input it has rounded, and the first of them.
#[derive(Default)]
pub(crate) struct RoundingCounts(Vec<Option<(u64, Finding)>>);

impl Conversion {
    fn applies_to(&self, row: &Row<'_>, route: u64) -> bool {
        route & self.outlets != 0
            && self.required_cells.iter().all(|&cell| row.cell(cell) != Cell::Absent)
    }
}

impl Conversions {
    /// Makes `step`, which serves `outlets`, read converted cells in place of the fields' own.
    pub(crate) fn attach(
        &mut self,
        step: &mut Step,
        outlets: u64,
        mapping: &Mapping,
        program: &Program,
    ) {
        let first_cell = program.get_cell_count();
        let required_cells = step.only_with.clone();
        let table = step.relation.table();
        let key_count = step.key.len();
        for (index, assignment) in step.key.iter_mut().chain(&mut step.values).enumerate() {
            let converter = step.relation.get_converter(assignment.column);
            if converter.is_passthrough() {
                continue;
            }
            let source = assignment.source;
            let target = first_cell + self.0.len();
            assignment.cell = target;
            let flags = assignment.only_with.iter_mut();
            let key_flags = step.only_with.iter_mut().filter(|_| index < key_count);
            for flag in flags.chain(key_flags).filter(|flag| **flag == source) {
                *flag = target;
            }
            let is_appended = [mapping.source_id, mapping.sequence].contains(&Some(source));
            self.0.push(Conversion {
                source,
                target,
                rejects_lists: converter.stores_json() && !program.changes(source),
                converter: if index < key_count { converter.into_key() } else { converter },
                outlets,
                required_cells: required_cells.clone(),
                column_name: format!("{}.{}", table.name, table.columns[assignment.column].name),
                field_label: program.fields().get(source).map(|field| field.label().to_owned()),
                input_column: program.fields().get(source).and_then(|field| field.source.clone()),
                text_kind: CellKind::Text,
                stage: if is_appended { Stage::Appended } else { Stage::Rules },
            });
        }
    }

    /// The error for a row whose source has a list for a JSON column. Readers flatten arrays, so
    /// `[7]` would be stored as `7`.
    pub(crate) fn check_lists<'a>(
        &self,
        row: &Row<'_>,
        route: u64,
        get_source_row: impl Fn() -> Row<'a>,
    ) -> Option<Finding> {
        let conversion =
            self.0.iter().filter(|conversion| conversion.rejects_lists).find(|conversion| {
                let input_column = conversion.input_column.as_deref();
                conversion.applies_to(row, route)
                    && input_column
                        .is_some_and(|name| matches!(get_source_row().get(name), Cell::List(_)))
            })?;
        let message = format!(
            "`{}`: the cell is a list, whose structure is lost in reading; deliver the JSON as text",
            conversion.column_name
        );
        let mut finding = Finding::error(Code::InvalidValue, message);
        finding.column.clone_from(&conversion.field_label);
        Some(finding)
    }

    /// Whether [`Conversions::check_lists`] can reject any row.
    pub(crate) fn rejects_lists(&self) -> bool {
        self.0.iter().any(|conversion| conversion.rejects_lists)
    }

    /// The input columns that are stored as numbers with fractions.
    pub(crate) fn get_decimal_columns(&self) -> Vec<String> {
        let decimals = self.0.iter().filter(|conversion| conversion.converter.stores_fractions());
        decimals.filter_map(|conversion| conversion.input_column.clone()).collect()
    }

    /// Makes text such as `1.250` invalid in these input columns, which have decimal commas.
    pub(crate) fn reject_ambiguous_numbers(&mut self, columns: &[String]) {
        for conversion in &mut self.0 {
            if conversion.converter.stores_fractions()
                && conversion.input_column.as_ref().is_some_and(|name| columns.contains(name))
            {
                conversion.text_kind = CellKind::AmbiguousNumber;
            }
        }
    }

    /// Fills the converted cells of `stage` in `rows`. [`Stage::Rules`] comes first, and adds the
    /// cells of both.
    pub(crate) fn convert(
        &self,
        stage: Stage,
        batch: &mut Batch,
        rows: Range<usize>,
        options: &ConversionOptions,
        log: &mut ConversionLog,
    ) {
        let Some(last) = self.0.last() else { return };
        if stage == Stage::Appended && self.0.iter().all(|conversion| conversion.stage != stage) {
            return;
        }
        let Batch { text, spans, rows: entries, .. } = batch;
        for row in rows {
            let entry = &mut entries[row];
            if stage == Stage::Rules {
                let first = spans.len();
                spans
                    .extend_from_within(entry.first as usize..(entry.first + entry.count) as usize);
                spans.resize(first + last.target + 1, Span::ABSENT);
                entry.first = first as u32;
                entry.count = last.target as u32 + 1;
            }
            let cells = &mut spans[entry.first as usize..];
            for (index, conversion) in self.0.iter().enumerate() {
                let span = cells[conversion.source];
                let Cell::Text(value) = span.cell(text) else { continue };
                if conversion.stage != stage {
                    continue;
                }
                let event = Event { row, conversion: index };
                let kind = match span.kind() {
                    CellKind::Text => conversion.text_kind,
                    kind => kind,
                };
                match conversion.converter.convert(value, kind, options, &mut log.buffer) {
                    Ok(Converted::Unchanged) => cells[conversion.target] = span,
                    Ok(converted) => {
                        cells[conversion.target] =
                            Span::text(text.len(), text.len() + log.buffer.len());
                        text.push_str(&log.buffer);
                        log.buffer.clear();
                        if converted == Converted::Rounded {
                            log.rounded.push(event);
                        }
                    }
                    Err(error) => log.errors[stage as usize].push((event, error)),
                }
            }
        }
    }

    /// The rows among `rows` that are routed to a column which cannot hold their value, each with
    /// the finding for its first such value.
    pub(crate) fn find_invalid_rows(
        &self,
        batch: &Batch,
        routes: &[u64],
        rows: Range<usize>,
        log: &ConversionLog,
    ) -> Vec<(usize, Finding)> {
        let mut invalid_rows = Vec::new();
        for errors in &log.errors {
            let find_index = |row| errors.partition_point(|(event, _)| event.row < row);
            for (event, error) in &errors[find_index(rows.start)..find_index(rows.end)] {
                let conversion = &self.0[event.conversion];
                if conversion.applies_to(&batch.row(event.row), routes[event.row]) {
                    let message = format!("`{}`: {error}", conversion.column_name);
                    let mut finding = Finding::error(Code::InvalidValue, message);
                    finding.column.clone_from(&conversion.field_label);
                    invalid_rows.push((event.row, finding));
                }
            }
        }
        invalid_rows.sort_by_key(|(row, _)| *row);
        invalid_rows.dedup_by_key(|(row, _)| *row);
        invalid_rows
    }

    /// Counts the rounded values of the rows that were written. Batches must come in order.
    pub(crate) fn count_rounded(
        &self,
        batch: &Batch,
        routes: &[u64],
        sheet: Option<&str>,
        log: &ConversionLog,
        counts: &mut RoundingCounts,
    ) {
        counts.0.resize(self.0.len(), None);
        for event in &log.rounded {
            let conversion = &self.0[event.conversion];
            let row = batch.row(event.row);
            if !conversion.applies_to(&row, routes[event.row]) {
                continue;
            }
            let create_finding = || {
                let [delivered, stored] =
                    [conversion.source, conversion.target].map(|cell| row.cell(cell).joined());
                let message = format!(
                    "`{}` was rounded to `{}`, the precision of `{}`",
                    excerpt(&delivered),
                    excerpt(&stored),
                    conversion.column_name
                );
                let mut finding = Finding::warning(Code::ValueRounded, message).at_line(row.line);
                finding.record = Some(row.record);
                finding.column.clone_from(&conversion.field_label);
                finding.sheet = sheet.map(str::to_owned);
                (0, finding)
            };
            counts.0[event.conversion].get_or_insert_with(create_finding).0 += 1;
        }
    }
}

impl ConversionLog {
    pub(crate) fn clear(&mut self) {
        self.errors.iter_mut().for_each(Vec::clear);
        self.rounded.clear();
    }
}

impl RoundingCounts {
    /// One warning for each column in which values were rounded.
    pub(crate) fn into_findings(self) -> impl Iterator<Item = Finding> {
        self.0.into_iter().flatten().map(|(count, mut finding)| {
            if count > 1 {
                finding.message += &format!("; {count} of this input's values were rounded there");
            }
            finding
        })
    }
}
