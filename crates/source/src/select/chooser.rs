//! Applies a selection to the batches of one input.

use std::ops::ControlFlow;
use std::sync::Arc;

use jiff::civil::Date;
use regather_record::{Batch, Code, Columns, Finding, Severity};

use super::filter::{Binding, Filter, sift};
use super::mark::Taken;
use super::projection::{Layout, Projection};
use super::scan::Scan;
use super::watermark_column::{Dated, Dating};
use super::{Item, Selection};
use crate::{Feed, InputFile, Opening, SelectSettings, SourceError};

pub(crate) struct Chooser {
    selection: Arc<Selection>,
    file: String,
    sheet: Option<String>,
    input_columns: Option<Arc<Columns>>,
    pub(super) today: Date,
    filter: Option<Filter>,
    dating: Option<Dating>,
    /// Whether a last line without a line end is left for a later scan.
    defers_last_line: bool,
    keeps_excluded_rows: bool,
    projection: Option<Projection>,
}

/// What depends on all the earlier rows, so that batches must reach it in order.
pub(crate) struct Tally {
    passed: u64,
    pub(crate) scan: Option<Scan>,
}

/// One thread's buffers.
#[derive(Default)]
pub(crate) struct Workspace {
    binding: Binding,
    dated: Dated,
    layout: Layout,
}

/// What a batch showed before anything was taken from it.
pub(crate) struct Seen {
    pub(super) columns: Arc<Columns>,
    /// Whether it reached `maximum_records`.
    pub(super) is_last: bool,
}

impl Chooser {
    pub(crate) fn new(
        feed: &Feed,
        file: &InputFile,
        input_columns: Option<&Arc<Columns>>,
        sheet: Option<String>,
        opening: &Opening<'_>,
        defers_last_line: bool,
    ) -> Result<(Chooser, Tally), SourceError> {
        let selection = &feed.selection;
        let Selection { settings, filter, items } = &**selection;
        let filter = filter.clone().map(|template| Filter {
            template,
            setting: if settings.query.is_some() { "query" } else { "row_filter" },
            identifier: settings.input_identifier.clone(),
            file: file.name().to_owned(),
            now: opening.now.clone(),
            decimal_comma_fields: feed.get_decimal_comma_fields().to_vec(),
        });
        let known = input_columns.map(|columns| &**columns);
        let dated_column =
            settings.incremental_column.as_ref().map(|name| selection.source_of(name));
        let scanning = dated_column
            .map(|column| Scan::start(column, file.name(), feed.disposes(), selection, opening));
        let (dating, scan) = scanning.unzip();
        let chooser = Chooser {
            selection: selection.clone(),
            file: file.name().to_owned(),
            sheet,
            input_columns: input_columns.cloned(),
            today: opening.now.date(),
            filter,
            defers_last_line,
            keeps_excluded_rows: opening.keeps_excluded_rows,
            dating,
            projection: (!items.is_empty()).then(|| Projection::new(items, known)),
        };
        let needed = known.and_then(|known| chooser.lacks(known).find(|(is_needed, _)| *is_needed));
        if let Some((_, mut finding)) = needed {
            (finding.severity, finding.code) = (Severity::Error, Code::MissingColumn);
            return Err(finding.into());
        }
        Ok((chooser, Tally { passed: 0, scan }))
    }

    pub(super) fn settings(&self) -> &SelectSettings {
        &self.selection.settings
    }

    /// The chosen columns, if some are chosen and they are known before the rows.
    pub(crate) fn columns(&self) -> Option<&Arc<Columns>> {
        self.input_columns.as_ref().and(self.projection.as_ref()).map(|chosen| &chosen.columns)
    }

    /// A batch with no rows, and the columns that are known.
    pub(crate) fn empty_batch(&self) -> Batch {
        Batch { columns: self.input_columns.clone().unwrap_or_default(), ..Batch::default() }
    }

    /// Leaves the chosen rows and columns in the batch. `in_order` runs a step on the tally once
    /// the earlier batches have; it is called for every batch or for none.
    pub(crate) fn choose(
        &self,
        batch: &mut Batch,
        workspace: &mut Workspace,
        in_order: impl FnOnce(&mut dyn FnMut(&mut Tally)),
    ) -> Seen {
        let settings = self.settings();
        let maximum = settings.maximum_records.filter(|maximum| *maximum > 0);
        let is_last = maximum.is_some_and(|maximum| cut_after(batch, maximum));
        let seen = Seen { columns: batch.columns.clone(), is_last };
        let deferred = self.remove_unterminated_line(batch);
        if let Some(filter) = &self.filter {
            filter.apply(batch, &mut workspace.binding);
        }
        let start = settings.start_record.unwrap_or(1).max(1);
        let step = settings.sample_every.unwrap_or(1).max(1);
        if let Some(dating) = &self.dating {
            dating.read(batch, settings, &mut workspace.dated);
        }
        if start > 1 || step > 1 || self.dating.is_some() {
            in_order(&mut |Tally { passed, scan }| {
                let mut dates = workspace.dated.rows.drain(..);
                sift(batch, |row| {
                    let date = dates.next();
                    *passed += 1;
                    let is_sampled = passed.checked_sub(start).is_some_and(|at| at % step == 0);
                    match scan.as_mut().zip(date) {
                        Some((scan, date)) if is_sampled => scan.take(row, date),
                        _ => Ok(is_sampled),
                    }
                });
                if let Some(scan) = scan {
                    scan.hold_at(workspace.dated.refused.drain(..));
                    if let Some((line, row)) = deferred {
                        scan.defer_line(line, row);
                    }
                }
            });
        }
        for finding in batch.findings.iter_mut().filter(|finding| finding.sheet.is_none()) {
            finding.sheet = batch.sheet.as_ref().map(|sheet| sheet.name.to_string());
        }
        if !self.keeps_excluded_rows {
            batch.excluded_rows.clear();
        }
        if let Some(projection) = &self.projection {
            projection.apply(batch, &mut workspace.layout);
        }
        seen
    }

    /// Counts a last line that may be half written as filtered. Returns its number and its row.
    fn remove_unterminated_line(&self, batch: &mut Batch) -> Option<(u64, Option<Taken>)> {
        let dating = self.dating.as_ref().filter(|_| self.defers_last_line)?;
        let line = batch.unterminated_line.take()?;
        // The lines after an open quote were read as rows, but belong to the same record.
        let start = batch.rows.partition_point(|row| row.line < line);
        let first_row = batch.rows.get(start).filter(|row| row.line == line);
        let row = first_row.and_then(|_| dating.identify_row(batch, start, self.settings()));
        let rejected_count = rejections(batch).filter(|finding| finding.line >= Some(line)).count();
        batch.rejected = batch.rejected.saturating_sub(rejected_count as u64);
        batch.filtered += (batch.len() - start + rejected_count) as u64;
        batch.rows.truncate(start);
        batch.findings.retain(|finding| finding.line < Some(line));
        Some((line, row))
    }

    pub(crate) fn log(&self) -> Log<'_> {
        Log { chooser: self, read: 0, columns: self.input_columns.clone() }
    }

    /// Warns of each column that the settings name and no record had.
    pub(crate) fn last_findings(&self, input_columns: &Columns) -> Vec<Finding> {
        self.lacks(input_columns).map(|(_, finding)| finding).collect()
    }

    /// The named columns that are not among these, and whether the file is useless without them.
    fn lacks(&self, columns: &Columns) -> impl Iterator<Item = (bool, Finding)> {
        let is_query = self.settings().query.is_some();
        let named = move |setting| if is_query { ("query", true) } else { (setting, false) };
        let tested = self.selection.filter_fields().iter().map(String::as_str);
        let kept = self.selection.items.iter().filter_map(Item::source);
        let dated = self.dating.iter().map(|dating| dating.column.as_str());
        let all = tested.map(move |name| (name, named("row_filter")));
        let all = all.chain(kept.map(move |name| (name, named("column_filter"))));
        let all = all.chain(dated.map(|name| (name, ("incremental_column", true))));
        let mut reported = Columns::default();
        all.filter_map(move |(name, (setting, is_needed))| {
            let is_known = columns.position(name).is_some() || columns.is_empty();
            if is_known || reported.position(name).is_some() && !is_needed {
                return None;
            }
            reported.push(name);
            let hint = columns.nearest(name).map(|nearest| format!("; did you mean `{nearest}`?"));
            let hint = hint.unwrap_or_default();
            let message =
                format!("`{setting}` names the column `{name}`, which the file lacks{hint}");
            let mut finding = Finding::warning(Code::UnknownColumn, message).in_column(name);
            finding.sheet.clone_from(&self.sheet);
            Some((is_needed, finding))
        })
    }
}

/// Drops everything after the record numbered `maximum`, and tells whether the batch reaches it.
fn cut_after(batch: &mut Batch, maximum: u64) -> bool {
    let rows = batch.rows.iter().map(|row| (row.record, row.line));
    let refused = rejections(batch).filter_map(|finding| finding.record.zip(finding.line));
    let Some((_, last_line)) = rows.chain(refused).filter(|(record, _)| *record >= maximum).min()
    else {
        return false;
    };
    let rejected_later = rejections(batch).filter(|finding| finding.record > Some(maximum)).count();
    batch.rejected = batch.rejected.saturating_sub(rejected_later as u64);
    let is_later_totals =
        |finding: &&Finding| finding.code == Code::TotalsRow && finding.line > Some(last_line);
    batch.filtered -= batch.findings.iter().filter(is_later_totals).count() as u64;
    batch.rows.retain(|row| row.record <= maximum);
    batch.findings.retain(|finding| match finding.record {
        Some(record) => record <= maximum,
        None => finding.line <= Some(last_line),
    });
    true
}

pub(super) fn rejections(batch: &Batch) -> impl Iterator<Item = &Finding> {
    batch.findings.iter().filter(|finding| finding.severity == Severity::Error)
}

/// Follows the batches as they are finished.
pub(crate) struct Log<'a> {
    chooser: &'a Chooser,
    read: u64,
    columns: Option<Arc<Columns>>,
}

impl Log<'_> {
    /// All columns of the input, given those of the rows that were read `ahead`.
    pub(crate) fn get_input_columns(&self, ahead: Option<&Arc<Columns>>) -> Arc<Columns> {
        self.columns.iter().chain(ahead).max_by_key(|all| all.len()).cloned().unwrap_or_default()
    }

    /// Notes a batch of `read` rows, and tells whether more are wanted.
    pub(crate) fn note(&mut self, seen: Seen, read: u64) -> ControlFlow<()> {
        let before = self.read;
        self.read += read;
        if let Some(every) = self.chooser.settings().sample_count.filter(|every| *every > 0) {
            for step in before / every + 1..=self.read / every {
                tracing::info!(target: PROGRESS_TARGET, "{}: {} rows read", self.chooser.file, step * every);
            }
        }
        if self.columns.as_ref().is_none_or(|columns| columns.len() < seen.columns.len()) {
            self.columns = Some(seen.columns);
        }
        if seen.is_last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// The `tracing` target of the events that `sample_count` asks for.
pub const PROGRESS_TARGET: &str = "regather::progress";
