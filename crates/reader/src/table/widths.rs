//! Rows that are shorter or longer than the header.

use regather_record::{Batch, Cell, Code, Finding, Row, RowEntry, Severity, Span, text};

use super::{ColumnNames, Layout, filled_width, is_filled, spans_of, text_of};
use crate::decoder::Context;
use crate::limits::Limits;
use crate::{Mismatch, ReadError, ReadSettings};

/// What the first data rows show of a table's width.
pub(super) struct Shape {
    pub(super) layout: Layout,
    /// How many fields each of them has.
    pub(super) field_counts: Vec<usize>,
    /// How far each of them is filled.
    pub(super) filled_widths: Vec<usize>,
}

impl Shape {
    /// The width that most rows reach, or 0 if no two rows show one. Empty fields count only where
    /// each is written.
    fn find_usual_width(&self) -> usize {
        let mut widths = match self.layout {
            Layout::Ragged => self.field_counts.clone(),
            Layout::Sheet | Layout::Fixed(_) => self.filled_widths.clone(),
        };
        widths.sort_unstable();
        let median = find_median(&widths);
        // Rows that are each too long by another amount have no surplus in common.
        let is_shared = |run: &&[usize]| run[0] <= median && run.len() > 1;
        widths.chunk_by(usize::eq).rfind(is_shared).map_or(0, |run| run[0])
    }

    /// The number of columns of a table whose header has `header_width` fields. A surplus that is
    /// empty in most rows is only trailing delimiters.
    fn count_columns(&self, header_width: usize) -> usize {
        header_width.max(self.find_usual_width().min(find_median(&self.filled_widths)))
    }
}

/// The lower median, or 0 if `widths` is empty.
fn find_median(widths: &[usize]) -> usize {
    let mut sorted = widths.to_vec();
    sorted.sort_unstable();
    sorted.get(sorted.len().saturating_sub(1) / 2).copied().unwrap_or(0)
}

/// Returns the name of each column, or empty text for none: `field_names`, then the header's.
pub(super) fn resolve_headers(
    layout: Layout,
    header_cells: &[String],
    settings: &ReadSettings,
) -> Result<Vec<String>, ReadError> {
    let is_forced = settings.force_field_match == Some(true);
    let header_width = named_width(header_cells);
    let field_names = settings.field_names.as_deref().unwrap_or_default();
    if is_forced && layout == Layout::Sheet && header_width > 0 && !field_names.is_empty() {
        check_header_width(header_width, field_names.len())?;
    }
    let mut headers: Vec<_> = field_names.iter().map(|name| text::normalise(name).into()).collect();
    if field_names.is_empty() || !is_forced {
        headers.extend(header_cells.iter().skip(field_names.len()).cloned());
    }
    Ok(headers)
}

/// Fits rows to the columns.
pub(super) struct Widths {
    layout: Layout,
    /// A row with fewer fields is short.
    least: usize,
    /// A row filled beyond this is long.
    most: usize,
    /// A row with more fields is long even if they are empty, where each field is written.
    max_fields: usize,
    /// The width of a row that needs no fitting, if any has.
    plain: Option<u32>,
    /// Whether a header or `field_names` names columns. Empty cells of the others are then absent.
    has_names: bool,
    /// The columns before `least` that have no name.
    unnamed: Vec<usize>,
    /// The header's width, if the usual row is filled beyond it and no setting keeps such rows.
    surplus_start: Option<usize>,
    has_partial_surplus: bool,
    too_few: Mismatch,
    too_many: Mismatch,
    forced: bool,
    short_row_count: u64,
    /// The fewest fields in a row so far.
    min_field_count: usize,
    limits: Limits,
}

impl Widths {
    /// Also returns `headers` at the number of columns that are known so far.
    pub(super) fn new(
        shape: &Shape,
        mut headers: Vec<String>,
        context: &Context,
    ) -> Result<(Widths, Vec<String>), ReadError> {
        let layout = shape.layout;
        let settings = &context.settings;
        let forced = settings.force_field_match == Some(true);
        let has_names = !headers.is_empty();
        let first_width = shape.field_counts.first().copied().unwrap_or(0);
        let sampled = shape.filled_widths.iter().copied().max().unwrap_or(0);
        let (least, header_width) = match layout {
            Layout::Fixed(fields) => (fields, fields),
            Layout::Ragged if has_names => (named_width(&headers), headers.len()),
            Layout::Ragged if forced => (first_width, first_width),
            Layout::Ragged => {
                let median = find_median(&shape.field_counts);
                (first_width.min(median), median)
            }
            Layout::Sheet if has_names => (named_width(&headers), named_width(&headers)),
            Layout::Sheet => (sampled, sampled),
        };
        let most = if forced { header_width } else { shape.count_columns(header_width) };
        // Empty fields that every row ends with shift nothing, even under `force_field_match`.
        let max_fields = most.max(shape.find_usual_width());

        let is_fixed = matches!(layout, Layout::Fixed(_));
        let policy = |setting: Option<Mismatch>, default: Option<Mismatch>| match setting {
            Some(Mismatch::RejectFile) => Mismatch::RejectFile,
            _ if forced && layout == Layout::Sheet => Mismatch::RejectFile,
            _ if forced => Mismatch::Reject,
            _ => setting.or(default).unwrap_or(Mismatch::Ignore),
        };
        let too_few =
            policy(settings.too_few_fields, (has_names && !is_fixed).then_some(Mismatch::Warning));
        let too_many = policy(settings.too_many_fields, Some(Mismatch::Reject));
        let keeps_surplus = too_many < Mismatch::Reject;
        headers.resize(
            least.max(if keeps_surplus { sampled } else { sampled.min(most) }),
            String::new(),
        );
        context.limits.check_columns(headers.len())?;

        let unnamed: Vec<_> =
            (0..least).filter(|at| has_names && headers[*at].is_empty()).collect();
        let surplus_start = (most > header_width && !keeps_surplus).then_some(header_width);
        let has_plain_rows =
            layout != Layout::Sheet && unnamed.is_empty() && surplus_start.is_none();
        let plain = has_plain_rows.then_some(least as u32);
        let widths = Widths {
            layout,
            least,
            most,
            max_fields,
            plain,
            has_names,
            unnamed,
            surplus_start,
            has_partial_surplus: false,
            too_few,
            too_many,
            forced,
            short_row_count: 0,
            min_field_count: usize::MAX,
            limits: context.limits,
        };
        Ok((widths, headers))
    }

    #[inline]
    pub(super) fn is_plain(&self, row: &RowEntry) -> bool {
        self.plain == Some(row.count)
    }

    /// Whether most rows so far, but not all, are filled beyond the header. They may be shifted.
    pub(super) fn has_partial_surplus(&self) -> bool {
        self.has_partial_surplus
    }

    pub(super) fn rejects_file_for_long_row(&self) -> bool {
        self.too_many == Mismatch::RejectFile
    }

    /// Whether the earlier rows show that a complete row may have only `field_count` fields.
    fn is_usual_short_row(&self, field_count: usize, row: &RowEntry) -> bool {
        match row.record - 1 {
            0 => self.too_few == Mismatch::Ignore,
            earlier_count => {
                field_count >= self.min_field_count && 2 * self.short_row_count >= earlier_count
            }
        }
    }

    /// Fits the row at `index` and says whether to keep it. `unterminated` is the line that has no
    /// line end.
    pub(super) fn fit(
        &mut self,
        index: usize,
        batch: &mut Batch,
        names: &mut ColumnNames,
        unterminated: Option<u64>,
    ) -> Result<bool, ReadError> {
        let mut row = batch.rows[index];
        let spans = spans_of(batch, &row);
        let (count, filled) = (spans.len(), filled_width(spans, &batch.text));
        let (is_short, is_long, looks_cut) = match self.layout {
            Layout::Ragged => {
                let is_long = filled > self.most || count > self.max_fields;
                (count < self.least, is_long, !self.is_usual_short_row(count, &row))
            }
            Layout::Sheet => (false, filled > self.most, false),
            Layout::Fixed(fields) => {
                let is_short = spans.get(fields) == Some(&Span::ABSENT);
                let is_long = filled > self.most || (self.forced && count > fields && !is_short);
                // Where padding is left off the lines, a short last one shows nothing.
                (is_short, is_long, filled < fields && self.short_row_count == 0)
            }
        };
        self.short_row_count += u64::from(is_short);
        self.min_field_count = self.min_field_count.min(count);
        if is_short && looks_cut && unterminated == Some(row.line) {
            let message = "the last row is short and has no line end, so the file seems cut off; \
                           end the line if it is complete, or set `footer_rows` if it is not data";
            return Err(ReadError::new(Code::TruncatedFile, message).at_line(row.line));
        }
        if self.has_names || self.layout != Layout::Ragged {
            row.count = count.min(filled.max(self.least)) as u32;
        }
        self.limits.check_columns(row.count as usize).map_err(|error| error.at_line(row.line))?;
        self.settle_blanks(&mut row, batch);
        batch.rows[index] = row;

        let (cost, code) = match (is_short, is_long) {
            (true, _) => (self.too_few, Code::TooFewFields),
            (_, true) => (self.too_many, Code::TooManyFields),
            _ => (Mismatch::Ignore, Code::TooManyFields),
        };
        if cost != Mismatch::Ignore {
            let finding = self.report(cost, code, count, &row, batch, names);
            if cost == Mismatch::RejectFile {
                return Err(finding.into());
            }
            batch.findings.push(finding);
        }
        if cost == Mismatch::Reject {
            batch.rejected += 1;
            return Ok(false);
        }
        if let Some(header_width) = self.surplus_start.take_if(|start| filled <= *start) {
            self.has_partial_surplus = true;
            batch.findings.push(report_partial_surplus(header_width).at_line(row.line));
        }
        names.widen(row.count as usize);
        Ok(true)
    }

    /// Makes a sheet's blank cells empty, and the blank cells of unnamed columns absent.
    fn settle_blanks(&self, row: &mut RowEntry, batch: &mut Batch) {
        if self.layout == Layout::Sheet {
            pad(row, &mut batch.spans, self.least);
        }
        let spans = &mut batch.spans[row.first as usize..][..row.count as usize];
        if self.layout == Layout::Sheet {
            spans.iter_mut().filter(|span| **span == Span::ABSENT).for_each(|span| *span = empty());
        }
        if self.has_names {
            let count = spans.len();
            for at in
                self.unnamed.iter().copied().take_while(|at| *at < count).chain(self.least..count)
            {
                if !is_filled(spans[at], &batch.text) {
                    spans[at] = Span::ABSENT;
                }
            }
        }
    }

    fn report(
        &self,
        cost: Mismatch,
        code: Code,
        field_count: usize,
        row: &RowEntry,
        batch: &Batch,
        names: &ColumnNames,
    ) -> Finding {
        let (setting, comparison, expected) = match code {
            Code::TooFewFields => ("too_few_fields", "shorter", self.least),
            _ => ("too_many_fields", "longer", self.most),
        };
        let setting = if self.forced { "force_field_match" } else { setting };
        let fault = match self.layout {
            Layout::Fixed(_) => format!("the line is {comparison} than the sum of `field_widths`"),
            Layout::Sheet => format!("the row has a cell outside the header's {expected} columns"),
            Layout::Ragged => {
                format!("the table has {expected} fields, but this row has {field_count}")
            }
        };
        let mut message = format!("{fault}; `{setting}` decides whether such a row is kept");
        let cells = spans_of(batch, row).iter().map(|span| text_of(*span, &batch.text));
        if code == Code::TooManyFields && self.layout == Layout::Ragged {
            if cells.clone().any(|cell| cell.starts_with('\'')) {
                message.push_str("; if its fields are in single quotes, set `text_quote`");
            } else if cells.clone().any(|cell| cell.ends_with('\\')) {
                message.push_str(
                    "; if a backslash escapes its quotes or delimiters, set `text_escape`",
                );
            }
        }
        let severity = if cost == Mismatch::Warning { Severity::Warning } else { Severity::Error };
        attach_row(Finding::new(severity, code, message), row, batch, names)
    }
}

#[cold]
fn report_partial_surplus(header_width: usize) -> Finding {
    let message = format!(
        "most rows, but not this one, have a value beyond the header's {header_width} columns, \
         which was read as an unnamed column; `force_field_match = true` rejects those rows, and \
         `too_many_fields = \"Ignore\"` accepts them"
    );
    Finding::warning(Code::TooManyFields, message)
}

/// Places `finding` on a row. A rejected row's surplus cells get names there, but make no columns.
pub(super) fn attach_row(
    finding: Finding,
    entry: &RowEntry,
    batch: &Batch,
    names: &ColumnNames,
) -> Finding {
    let RowEntry { line, record, .. } = *entry;
    let spans = spans_of(batch, entry);
    let row = Row { columns: names.columns(), text: &batch.text, spans, line, record };
    let mut finding = finding.at_row(&row);
    if finding.severity == Severity::Error {
        let surplus = row.cells().enumerate().skip(row.columns.len());
        let name_cell =
            |(index, cell): (usize, Cell)| Some((format!("F{}", index + 1), cell.to_value()?));
        finding.cells.extend(surplus.filter_map(name_cell));
    }
    finding
}

fn empty() -> Span {
    Span::text(0, 0)
}

/// Gives a row empty cells up to `width`, moving its spans to where there is room.
pub(super) fn pad(row: &mut RowEntry, spans: &mut Vec<Span>, width: usize) {
    let (from, count) = (row.first as usize, row.count as usize);
    if count < width {
        let to = spans.len();
        spans.extend_from_within(from..from + count);
        spans.resize(to + width, empty());
        (row.first, row.count) = (to as u32, width as u32);
    }
}

fn named_width(headers: &[String]) -> usize {
    headers.iter().rposition(|header| !header.is_empty()).map_or(0, |last| last + 1)
}

fn check_header_width(header: usize, names: usize) -> Result<(), ReadError> {
    let code = match header.cmp(&names) {
        std::cmp::Ordering::Less => Code::TooFewFields,
        std::cmp::Ordering::Equal => return Ok(()),
        std::cmp::Ordering::Greater => Code::TooManyFields,
    };
    let message = format!(
        "the header has {header} columns and `field_names` has {names}, \
         which `force_field_match` forbids"
    );
    Err(ReadError::new(code, message))
}
