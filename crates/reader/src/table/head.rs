//! The first rows of a table, which show its header and its width.

use hashbrown::HashSet;
use regather_record::{Batch, Code, Finding, RowEntry, Span, text};

use super::body::{Body, Position};
use super::decoration::has_content;
use super::footer::Footer;
use super::header::HeaderSearch;
use super::later_header::HeaderMatcher;
use super::merges::Filler;
use super::profile::{CellClass, RowProfile};
use super::second_table::SecondTableDetector;
use super::summary::Summary;
use super::totals::TotalsRule;
use super::widths::{Shape, Widths, resolve_headers};
use super::{
    ColumnNames, Grid, Layout, Table, append, filled_width, is_blank, needs_merges, spans_of,
    text_of,
};
use crate::decoder::{Context, Decoder, End, Stretch};
use crate::{HeaderRow, Mismatch, ReadError, ReadSettings, ReadingFacts};

/// How many rows are searched for the header, and show which columns are in use.
const SAMPLE: usize = 50;

/// They stay in memory, so there are fewer if their text comes to this much.
const SAMPLE_BYTES: usize = 32 << 20;

/// A grid whose first rows have been read.
pub(super) struct Head<'a> {
    decoder: Decoder<'a>,
    layout: Layout,
    /// The rows read so far, but for blank ones.
    rows: Batch,
    /// How many of them the sample has. It does not depend on where a batch ended.
    sampled: usize,
    header: HeaderRow,
    /// Each column's header, or empty text for none.
    headers: Vec<String>,
    filler: Option<Filler>,
    facts: ReadingFacts,
}

impl<'a> Head<'a> {
    pub(super) fn read(grid: Grid<'a>, context: &Context) -> Result<Head<'a>, ReadError> {
        let Context { settings, limits, .. } = context;
        let Grid { decoder, layout, merges } = grid;
        let blind = matches!(layout, Layout::Fixed(_)) && settings.field_names.is_some();
        let explicit_header = settings.header_row.or(blind.then_some(HeaderRow::NONE));
        let first_data = settings.first_data_row.unwrap_or(0);
        let has_merges = needs_merges(settings) && !merges.is_empty();
        let (decoder, mut rows, sampled) =
            sample(decoder, explicit_header, first_data, has_merges)?;

        let mut facts = ReadingFacts::default();
        let header = explicit_header
            .unwrap_or_else(|| find_header(&mut rows, sampled, layout, context, &mut facts));
        let fills_data = settings.fill_merged == Some(true);
        let mut filler = has_merges.then(|| Filler::new(merges, *limits));
        if let Some(filler) = &mut filler {
            let count = rows.rows.partition_point(|row| fills_data || row.record <= header.last);
            filler.fill(&mut rows, count)?;
        }
        let headers = join_headers(&rows, header);
        if explicit_header.is_none()
            && let Some(row) = rows.rows.iter().find(|row| row.record == header.first)
            && let Some(finding) = report_doubtful_header(&headers, row, context)
        {
            facts.has_unread_content = true;
            rows.findings.push(finding);
        }
        let filler = filler.filter(|_| fills_data);
        Ok(Head { decoder, layout, rows, sampled, header, headers, filler, facts })
    }

    pub(super) fn summarize(&self, context: &Context) -> Summary {
        let profiles = RowProfile::from_rows(&self.rows, &self.rows.rows[..self.sampled]);
        let summary = Summary::new(&profiles, self.header, &self.headers, self.layout, context);
        Summary { has_rows: !self.rows.is_empty(), ..summary }
    }

    /// Starts to read the data rows. `sheet` is the name of the sheet that they are on.
    pub(super) fn into_table(
        mut self,
        context: &Context,
        sheet: Option<&str>,
    ) -> Result<Table<'a>, ReadError> {
        let settings = &context.settings;
        let first_data =
            settings.first_data_row.unwrap_or(0).max(self.header.last.saturating_add(1));
        if self.header != HeaderRow::NONE && self.headers.iter().all(String::is_empty) {
            let message = format!("`header_row` is {}, but that row is empty", self.header.first);
            return Err(ReadError::new(Code::MissingColumn, message));
        }
        let header_line = self.rows.rows.iter().find(|row| row.record >= self.header.first);
        let header_line = header_line.map_or(1, |row| row.line);
        let headers = resolve_headers(self.layout, &self.headers, settings)
            .map_err(|error| error.at_line(header_line))?;

        let mut data = self.rows.rows[..self.sampled].to_vec();
        data.retain(|row| row.record >= first_data && has_content(&self.rows, row));
        let mut detector = self.create_detector(&headers, context);
        if let Some(detector) = &mut detector {
            data.truncate(detector.learn_columns(&self.rows, &data));
        }
        let get_filled_width = |row| filled_width(spans_of(&self.rows, row), &self.rows.text);
        let shape = Shape {
            layout: self.layout,
            field_counts: data.iter().map(|row| row.count as usize).collect(),
            filled_widths: data.iter().map(get_filled_width).collect(),
        };
        let (widths, headers) =
            Widths::new(&shape, headers, context).map_err(|error| error.at_line(header_line))?;
        let mut repeats = Vec::new();
        let names = ColumnNames::from_headers(&headers, &mut repeats);
        self.rows.findings.extend(repeats.into_iter().map(|finding| finding.at_line(header_line)));

        let is_header = |row: &&RowEntry| HeaderRow::from(row.record) == self.header;
        let header =
            self.rows.rows.iter().filter(is_header).flat_map(|row| spans_of(&self.rows, row));
        let header = header.map(|span| text_of(*span, &self.rows.text).to_owned()).collect();
        let totals =
            TotalsRule { ids: context.record_ids.clone(), sheet: sheet.map(str::to_owned) };
        let columns = names.columns().clone();
        let mut body = Body {
            names,
            widths,
            footer: Footer::new(settings.footer_rows.unwrap_or(0), self.rows),
            filler: self.filler,
            totals: settings.footer_rows.is_none().then_some(totals),
            detector,
            header,
            first_data,
            is_growing: context.is_growing,
            facts: self.facts,
            position: Position::default(),
        };
        let decoder = self.decoder.with_columns(columns.clone()).then(move |next| body.shape(next));
        let found = ReadSettings::default().header_row(self.header);
        Ok(Table { decoder, columns: Some(columns), found, sheets: Vec::new() })
    }

    fn create_detector(
        &self,
        headers: &[String],
        context: &Context,
    ) -> Option<SecondTableDetector> {
        let too_many = context.settings.too_many_fields;
        if headers.is_empty() || too_many == Some(Mismatch::Ignore) {
            return None;
        }
        let checks_columns =
            too_many != Some(Mismatch::Warning) && !matches!(self.layout, Layout::Fixed(_));
        let matcher = HeaderMatcher::new(&context.record_ids.columns, headers, &self.headers);
        (checks_columns || matcher.is_some()).then(|| {
            SecondTableDetector::new(self.layout, checks_columns.then_some(headers), matcher)
        })
    }
}

/// Reports a guessed header that may be a row of data: it has none of the names that the job
/// knows, or the job knows none and it has values.
fn report_doubtful_header(
    headers: &[String],
    row: &RowEntry,
    context: &Context,
) -> Option<Finding> {
    let field_names = context.settings.field_names.as_ref();
    let known_names = field_names.unwrap_or(&context.wanted_columns);
    let classify = |name: &String| CellClass::classify(Span::text(0, name.len()), name);
    let mut classes = headers.iter().map(classify);
    let has_values =
        classes.clone().any(|class| matches!(class, CellClass::Number | CellClass::Date))
            || headers.first().map(classify) == Some(CellClass::Code);
    if count_names(known_names, headers) > 0 || (known_names.is_empty() && !has_values) {
        return None;
    }
    let number = row.record;
    let message = format!(
        "row {number} was read as the header, but may be data; set `header_row = 0` if it is data, \
         or `header_row = {number}` if it is not"
    );
    let finding = if field_names.is_some() && classes.any(CellClass::is_value) {
        Finding::warning(Code::SkippedPreamble, message)
    } else {
        Finding::info(Code::SkippedPreamble, message)
    };
    Some(finding.at_line(row.line))
}

/// Counts the `expected` names that are among `names`.
pub(super) fn count_names<'n>(
    expected: &[String],
    names: impl IntoIterator<Item = &'n String>,
) -> usize {
    let keys: HashSet<_> = names.into_iter().map(|name| text::name_key(name)).collect();
    expected.iter().filter(|name| keys.contains(&text::name_key(name))).count()
}

/// Reads until there is a sample of rows below any given header. Gives the rest of the input, the
/// rows read, and how many of those end with the sample.
fn sample(
    mut decoder: Decoder<'_>,
    header: Option<HeaderRow>,
    first_data: u64,
    keep_all: bool,
) -> Result<(Decoder<'_>, Batch, usize), ReadError> {
    let is_sample = |row: &RowEntry| {
        header.is_none_or(|header| row.record > header.last && row.record >= first_data)
    };
    let is_header =
        |row: &RowEntry| header.is_some_and(|rows| (rows.first..=rows.last).contains(&row.record));
    let (mut stretch, mut rows) = (Stretch::default(), Batch::default());
    let (mut seen, mut bytes, mut surplus, mut is_full) = (0, 0, 0, false);
    while !is_full && stretch.end.is_none() {
        decoder.advance(&mut stretch);
        let mut kept = std::mem::take(&mut stretch.batch.rows);
        kept.retain(|row| {
            (keep_all || is_sample(row) || is_header(row)) && !is_blank(&stretch.batch, row)
        });
        for row in kept.iter().filter(|row| is_sample(row)) {
            let cells = spans_of(&stretch.batch, row).iter().filter_map(|span| span.plain());
            surplus += usize::from(is_full);
            (seen, bytes) = (seen + 1, bytes + cells.map(|cell| cell.len()).sum::<usize>());
            is_full = seen >= SAMPLE || bytes >= SAMPLE_BYTES;
        }
        stretch.batch.rows = kept;
        append(&mut rows, &mut stretch.batch);
    }
    let sampled = rows.len() - surplus;
    let facts = stretch.facts;
    match stretch.end {
        Some(End::Fault(error)) if !is_full => Err(error),
        Some(end) => {
            Ok((Decoder::ended(end).then(move |last| last.facts.merge(facts)), rows, sampled))
        }
        None => Ok((decoder, rows, sampled)),
    }
}

/// Picks the header among the sampled rows, and reports what lies above it.
fn find_header(
    rows: &mut Batch,
    sampled: usize,
    layout: Layout,
    context: &Context,
    facts: &mut ReadingFacts,
) -> HeaderRow {
    let settings = &context.settings;
    // `field_names` replace the header's names, so the header need not have the job's.
    let expected = if settings.field_names.is_some() { &[][..] } else { &context.wanted_columns };
    let profiles = RowProfile::from_rows(rows, &rows.rows[..sampled]);
    let is_above_data =
        |row: &RowProfile| settings.first_data_row.is_none_or(|data| row.entry.record < data);
    let search = HeaderSearch {
        rows: &profiles,
        candidate_count: profiles.partition_point(is_above_data),
        layout,
        expected_keys: &expected.iter().map(|name| text::name_key(name)).collect(),
    };
    let Some(index) = search.find_header() else { return HeaderRow::NONE };
    let header = profiles[index].entry.record.into();
    if let Some(preamble) = search.describe_preamble(index) {
        facts.has_unread_content |= preamble.may_be_data;
        rows.findings.push(preamble.finding);
    }
    header
}

/// Joins each column's filled header cells. A cell that spans rows counts once.
fn join_headers(batch: &Batch, header: HeaderRow) -> Vec<String> {
    let mut columns: Vec<(String, Option<Span>)> = Vec::new();
    for row in batch.rows.iter().filter(|row| (header.first..=header.last).contains(&row.record)) {
        let spans = spans_of(batch, row);
        columns.resize(columns.len().max(spans.len()), Default::default());
        for ((name, above), &span) in columns.iter_mut().zip(spans) {
            let part = text_of(span, &batch.text);
            if above.replace(span).is_none_or(|above| text_of(above, &batch.text) != part) {
                name.extend([" ", part]);
            }
        }
    }
    columns.into_iter().map(|(name, _)| text::normalise(&name).into_owned()).collect()
}
