//! Sets up one pass over one input.

use std::sync::Arc;

use regather_record::{Code, Finding, Mistakes};
use regather_source::{Finished, Mark, SourceError};

use super::{Taken, Transfer};
use crate::error::Result;
use crate::inputs::{Item, Survey};
use crate::mapping::Mapping;
use crate::outputs::{Draft, Loading, TableUsage};
use crate::pass::{Counters, Desk, Pass, RowObserver, RowSelection, Sink, Tally};
use crate::sync::{SyncGuards, finish_trackers};

/// What a pass needs besides the transfer's own state.
#[derive(Clone, Copy)]
pub(super) struct PassRequest<'a, 'b> {
    pub(super) item: &'a Item,
    pub(super) mapping: &'a Mapping,
    pub(super) selection: &'a RowSelection,
    pub(super) mark: Option<&'a Mark>,
    pub(super) drafts: &'a [Draft<'b>],
    /// The tables that take the rows, as bits.
    pub(super) outlets: u64,
    /// The ordinals of rows that an earlier pass rejected, in order.
    pub(super) barred: &'a [u64],
    /// Whether it repeats or anticipates another pass, and so must leave the limits, the sequence
    /// numbers and the validating files as they are.
    pub(super) is_repeated: bool,
    /// For a sync, whether the last line of the file that it replaces had a line end.
    pub(super) previous_has_final_line_end: bool,
}

impl<'a> PassRequest<'a, '_> {
    /// A pass that writes nothing.
    pub(super) fn new(item: &'a Item, mapping: &'a Mapping, selection: &'a RowSelection) -> Self {
        PassRequest {
            item,
            mapping,
            selection,
            mark: None,
            drafts: &[],
            outlets: 0,
            barred: &[],
            is_repeated: false,
            previous_has_final_line_end: false,
        }
    }
}

impl Transfer<'_> {
    pub(super) fn find_mapping(&self, item: &Item) -> Result<Arc<Mapping>> {
        self.mapping(|| Ok(Survey::of(self.plan, item, self.job)?.columns))
    }

    pub(super) fn list_usages(&self, item: &Item, mapping: &Mapping) -> Vec<TableUsage> {
        TableUsage::list(self.plan, mapping, item, &self.destinations)
    }

    /// The input columns that decide what `mapping` writes, if `item` is incremental and they are
    /// known.
    pub(super) fn find_used_columns(&self, item: &Item, mapping: &Mapping) -> Option<Vec<String>> {
        if !self.plan.inlets[item.inlet].is_incremental {
            return None;
        }
        let mut columns = mapping.program().list_input_columns()?;
        if mapping.is_derived
            && self.plan.settings.blind != Some(true)
            && self.plan.files().next().is_none()
        {
            let tables = self.destinations.iter().flat_map(|destination| &destination.tables);
            columns.retain(|name| {
                tables.clone().any(|written| written.relation.table().position(name).is_some())
            });
            let filters = self.plan.outlets.iter().filter_map(|outlet| outlet.filter.as_ref());
            columns.extend(filters.flat_map(|(filter, _)| filter.fields()).cloned());
        }
        Some(columns)
    }

    /// Writes an input to the files again, without the rows that it had rejected.
    pub(super) fn write_again(&mut self, taken: &Taken<'_>, drafts: &[Draft<'_>]) -> Result<()> {
        let mapping = self.find_mapping(taken.item)?;
        let used_columns = self.find_used_columns(taken.item, &mapping);
        let selection = RowSelection { used_columns, ..RowSelection::default() };
        let request = PassRequest {
            mark: taken.mark.as_ref(),
            drafts,
            barred: &taken.rejected,
            ..PassRequest::new(taken.item, &mapping, &selection)
        };
        self.run_pass(request, &mut Tally::default(), &mut |_, _| ()).map(drop)
    }

    pub(super) fn run_pass(
        &mut self,
        request: PassRequest<'_, '_>,
        tally: &mut Tally<'_>,
        observer: &mut RowObserver<'_>,
    ) -> Result<Finished> {
        let PassRequest {
            item,
            mapping,
            selection,
            mark,
            drafts,
            outlets,
            barred,
            is_repeated,
            ..
        } = request;
        let (plan, job) = (self.plan, self.job);
        let pass = Pass { plan, mapping, job, item, mark, selection };
        // A sole file can refuse a row as it is written, since nothing else depends on that.
        let is_sole =
            matches!(&plan.outlets[..], [it] if it.limit.is_none()) && self.populated.is_empty();
        let screen = |file: (usize, _)| {
            let columns = mapping.columns.names().iter().map(regather_writer::Column::text);
            Draft::start(file, columns.collect(), false)
        };
        let screens = plan.files().filter(|(_, file)| !is_sole && file.may_refuse()).map(screen);
        let screens = screens.collect::<Result<Vec<_>>>()?;

        let mut unlimited = Counters { sequence: self.counters.sequence, room: Vec::new() };
        let counters = if is_repeated { &mut unlimited } else { &mut self.counters };
        let mut desk = Desk::new(plan, mapping, counters);
        desk.key_cells = mapping.find_key_cells(&self.destinations);
        desk.screens = screens.iter().map(|screen| (screen, screen.writer.create_part())).collect();
        if !self.populated.is_empty() && !is_repeated {
            desk.populated = Some(&mut self.file_tables.memory);
        }
        desk.selection = Some(selection);
        desk.barred = barred;
        desk.now = Some(&job.now);
        for (index, destination) in self.destinations.iter_mut().enumerate() {
            let due = outlets & destination.outlets_without(&[]);
            if due == 0 {
                continue;
            }
            let mut loading =
                Loading::new(plan, mapping, destination, due, index == 0, &mut desk.conversions)
                    .map_err(describe_missing_columns)?;
            for mut finding in loading.findings.drain(..) {
                pass.place(&mut finding, None);
                tally.note(&finding)?;
            }
            desk.loadings.push(loading);
        }
        let is_all_or_nothing = desk.loadings.iter().any(|loading| loading.is_harmful_twice);
        let mut trackers = self.sync.start_trackers(&mut desk.loadings, &item.options)?;
        let mut finished = pass.run(desk, Sink::Files(drafts, observer), &mut trackers, tally)?;
        job.workers.cancel().check()?;
        if is_all_or_nothing && tally.rows.rejected > 0 {
            let message = "no new row of the file is loaded, since some were rejected and the others \
                           could not be loaded twice; the next transfer tries the file again";
            let finding = Finding::error(tally.first_error.unwrap_or(Code::DatabaseError), message);
            return Err(SourceError::from(finding).into());
        }
        let guards = SyncGuards {
            allow_deletes: job.allow_deletes,
            reading: finished.reading,
            previous_has_final_line_end: request.previous_has_final_line_end,
        };
        finish_trackers(trackers, &mut self.destinations, guards, &pass, tally)?;
        finished.reading.has_unread_content |= tally.has_ignored_rows;
        Ok(finished)
    }
}

/// Fields of the settings were checked before, so this is an error in the input's own columns.
fn describe_missing_columns(Mistakes(errors): Mistakes) -> SourceError {
    let reasons: Vec<String> = errors.into_iter().map(|error| error.message).collect();
    let message = format!("the file's columns do not fit the table: {}", reasons.join("; "));
    Finding::error(Code::MissingColumn, message).into()
}
