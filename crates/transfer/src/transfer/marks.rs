//! Incremental marks. All files of an input are scanned from one mark, which moves on only when
//! none of them was rejected. Databases keep the marks, or else the state folder does.

use std::path::Path;

use regather_source::{Fingerprint, Mark};

use super::Transfer;
use super::writing::PassRequest;
use crate::Job;
use crate::error::{Result, unavailable};
use crate::inputs::Item;
use crate::outputs::{Destination, FileLoad};
use crate::pass::{RowSelection, Tally};
use crate::plan::Plan;

/// Each list has an element for each input.
pub(super) struct Marks {
    /// Those of the state folder.
    opening: Vec<Option<Mark>>,
    reached: Vec<Option<Mark>>,
    is_held: Vec<bool>,
}

fn note_name(plan: &Plan) -> Option<String> {
    let is_noted = plan.tables().next().is_none() && plan.is_incremental();
    is_noted.then(|| format!("marks-{}", Fingerprint::of(&plan.name).digest()))
}

impl Marks {
    pub(super) fn read(plan: &Plan, job: &Job) -> Result<Marks> {
        let note = note_name(plan).map(|name| job.store.note(&name)).transpose()?.flatten();
        let marks = note.map(|note| serde_json::from_slice::<Vec<_>>(&note)).transpose();
        let damaged = |error| unavailable(&plan.name, format!("its mark is damaged: {error}"));
        let (mut opening, count) = (marks.map_err(damaged)?.unwrap_or_default(), plan.inlets.len());
        opening.resize(count, None);
        Ok(Marks { opening, reached: vec![None; count], is_held: vec![false; count] })
    }

    pub(super) fn opening(&self, input: usize) -> Option<Mark> {
        self.opening[input].clone()
    }

    pub(super) fn reach(&mut self, input: usize, mark: Option<Mark>) {
        self.reached[input] =
            self.reached[input].take().into_iter().chain(mark).reduce(Mark::merge);
    }

    pub(super) fn hold(&mut self, input: usize) {
        self.is_held[input] = true;
    }

    /// Whether a rejected file keeps the mark of `input` from moving.
    pub(super) fn is_held(&self, input: usize) -> bool {
        self.is_held[input]
    }

    /// Moves the marks on, once all that was read is committed.
    pub(super) fn keep(
        &mut self,
        plan: &Plan,
        job: &Job,
        items: &[Item],
        databases: &mut [Destination],
    ) -> Result<()> {
        let moves = |&input: &usize| plan.inlets[input].is_incremental && !self.is_held[input];
        for input in (0..plan.inlets.len()).filter(moves) {
            if let Some(reached) = self.reached[input].take() {
                self.opening[input] = Some(reached.inherit_history(self.opening[input].as_ref()));
            }
            let is_present =
                |file: &str| items.iter().any(|item| item.inlet == input && item.key == file);
            for database in databases.iter_mut() {
                let ledger = database.get_ledger(input, job);
                let tables = database.table_names();
                database.with(|connection| {
                    connection.transaction(|it| {
                        ledger
                            .lock_connector(it)
                            .and_then(|()| ledger.merge_marks(it, &tables, is_present))
                    })
                })?;
            }
        }
        let note = serde_json::json!(self.opening).to_string();
        Ok(note_name(plan).map_or(Ok(()), |name| job.store.put_note(&name, note.as_bytes()))?)
    }
}

impl Transfer<'_> {
    /// Records the used cells of the rows that the unchanged file of `item` has at a mark of release
    /// 0.1.0, in the destination at `index`. A change in another column would make them new rows.
    pub(super) fn upgrade_legacy_mark(&mut self, item: &Item, index: usize) -> Result<()> {
        let destination = &mut self.destinations[index];
        let ledger = destination.get_ledger(item.inlet, self.job);
        let tables = destination.table_names();
        let mark = destination.with(|connection| ledger.find_input_mark(connection, &tables))?;
        let Some(mut mark) = mark.filter(Mark::is_format_1) else { return Ok(()) };
        let mapping = self.find_mapping(item)?;
        let used_columns = self.find_used_columns(item, &mapping);
        let selection = RowSelection { used_columns, ..RowSelection::default() };
        let request = PassRequest {
            mark: Some(&mark),
            is_repeated: true,
            ..PassRequest::new(item, &mapping, &selection)
        };
        let finished = self.run_pass(request, &mut Tally::default(), &mut |_, _| ())?;
        let Some(rescan) = finished.mark([]) else { return Ok(()) };
        mark.add_used_hashes(&rescan);
        self.destinations[index]
            .with(|connection| ledger.record_input_mark(connection, &tables, &mark))
    }

    /// Gives each incremental input that has no mark that of a connector which has added the same
    /// files with the same settings, as after a renaming. A rolling export would be added again.
    pub(super) fn inherit_marks(&mut self) -> Result<()> {
        for items in self.items.chunk_by(|left, right| left.inlet == right.inlet) {
            let inlet = items[0].inlet;
            if !self.plan.inlets[inlet].is_incremental || !self.checks_repeats(&items[0]) {
                continue;
            }
            let is_listed = |location: &String| {
                let mut files = items.iter().filter_map(|item| item.original.as_ref());
                items[0].reader.feed.matches(Path::new(location))
                    || files.any(|file| file.location() == *location)
            };
            let is_equivalent = |load: &FileLoad| {
                load.content.is_some()
                    && load.settings == self.settings[inlet]
                    && load.location.as_ref().is_some_and(is_listed)
            };
            for destination in &mut self.destinations {
                let ledger = destination.get_ledger(inlet, self.job);
                let tables = destination.table_names();
                destination.with(|connection| {
                    connection.transaction(|connection| {
                        ledger.lock_connector(connection)?;
                        ledger.inherit_mark(connection, &tables, is_equivalent)
                    })
                })?;
            }
        }
        Ok(())
    }
}
