//! Finds the rows of a file that a table has already added or appended, and records new ones.

use std::collections::BTreeSet;

use regather_record::{Code, Finding};
use regather_source::{Fingerprint, InputFile, SourceError};

use super::Transfer;
use super::content::FileContent;
use super::status::InputStatus;
use crate::error::Result;
use crate::inputs::Item;
use crate::outputs::{ContentLoad, FileLoad, Ledger, Overlap, RowPrefix, TableUsage};
use crate::row_set::RowSet;
use crate::{RepeatedFiles, TransferError};

pub(super) const REMEDY: &str =
    "if every file is a separate delivery, set `repeated_files = \"load\"`";

/// What one table holds of a file.
#[derive(Debug)]
pub(super) struct TableRepeats {
    pub(super) usage: TableUsage,
    /// The rows that it must not take.
    pub(super) withheld: RowSet,
    /// The rows that it holds.
    held: RowSet,
    /// Those of them that came from another file, and may only equal this file's by chance.
    pub(super) skipped: RowSet,
    /// Whether it took an earlier version of the file, which ended with a line end.
    expects_line_end: bool,
    /// Rows of which it may hold some values, each set with the file that they came from.
    contested: Vec<(RowSet, String)>,
    /// The other file from which it took the most of the withheld rows.
    pub(super) original: Option<String>,
    /// How many of the file's first rows this file itself delivered.
    own_count: u64,
    /// How many of them some load has read.
    pub(super) known_count: u64,
    /// The loads of content that the file starts with.
    loads: Vec<ContentLoad>,
}

/// A file's content, and what the tables that add or append hold of it.
#[derive(Debug)]
pub(super) struct Repeats {
    pub(super) content: FileContent,
    pub(super) tables: Vec<TableRepeats>,
}

/// The rows of the earlier versions of a file that are known only by their bytes.
#[derive(Default)]
struct EarlierVersions(Vec<(String, RowPrefix)>);

impl EarlierVersions {
    fn find_rows(&self, fingerprint: &Fingerprint) -> Option<&RowPrefix> {
        let digest = fingerprint.digest();
        self.0.iter().find(|(known, _)| *known == digest).map(|(_, rows)| rows)
    }
}

pub(super) fn reject_file(message: String) -> TransferError {
    SourceError::from(Finding::error(Code::AlreadyLoaded, message)).into()
}

impl TableRepeats {
    pub(super) fn new(usage: &TableUsage) -> TableRepeats {
        TableRepeats {
            usage: usage.clone(),
            withheld: RowSet::default(),
            held: RowSet::default(),
            skipped: RowSet::default(),
            expects_line_end: false,
            contested: Vec::new(),
            original: None,
            own_count: 0,
            known_count: 0,
            loads: Vec::new(),
        }
    }

    /// Whether the table is to take no row of `content`, which has some.
    pub(super) fn is_loaded(&self, content: &FileContent) -> bool {
        let rows = RowSet::through(content.all_rows.last_record);
        !rows.is_empty() && self.withheld.intersection(&rows) == rows
    }

    pub(super) fn holds_rows(&self) -> bool {
        !self.held.is_empty()
    }

    /// The warning that rows were skipped because they came from another file.
    pub(super) fn describe_skipped_rows(&self, content: &FileContent) -> Option<Finding> {
        let original = self.original.as_ref()?;
        let table = self.usage.get_table_name();
        let message = if self.is_loaded(content) {
            format!("`{table}` has the file's rows from `{original}`, so it was skipped; {REMEDY}")
        } else {
            format!(
                "the file starts with rows that `{table}` has from `{original}`, so only the \
                 others were loaded; {REMEDY}"
            )
        };
        Some(Finding::warning(Code::AlreadyLoaded, message))
    }

    /// Rejects the file if the table has just taken `rows` of which it may have held values, or the last
    /// of which may be incomplete.
    pub(super) fn check_taken_rows(
        &self,
        rows: &RowSet,
        has_final_line_end: Option<bool>,
    ) -> Result<()> {
        if self.expects_line_end && has_final_line_end == Some(false) && !rows.is_empty() {
            let message = "the file has grown and its last line now has no line end, so it may be half \
                           written; the new rows are loaded once it has one";
            return Err(SourceError::from(Finding::error(Code::TruncatedFile, message)).into());
        }
        let overlaps =
            |(contested, _): &&(RowSet, String)| !contested.intersection(rows).is_empty();
        let Some((_, file)) = self.contested.iter().find(overlaps) else { return Ok(()) };
        Err(reject_file(format!(
            "another connector has loaded the same rows from `{file}` into `{}` with other fields, \
             so loading them could repeat values; to load them, set `repeated_files = \"load\"`",
            self.usage.get_table_name()
        )))
    }

    /// Lets the table take only the rows that it skipped, if it has taken the file's others.
    fn select_skipped_rows(&mut self, status: &InputStatus, content: &FileContent) {
        let load = status.databases[self.usage.destination].get_current_load();
        if let Some(skipped) =
            load.and_then(|load| load.skipped_rows.get(self.usage.get_table_name()))
        {
            self.held =
                RowSet::through(content.all_rows.last_record).intersection(&skipped.complement());
            self.withheld = self.held.clone();
        }
    }

    /// Notes that the table holds `held` of the rows of `prefix`, from the file `original` if that
    /// is another. With `is_final`, the other rows were left out by the same settings.
    fn add_held_rows(
        &mut self,
        prefix: &RowPrefix,
        held: &RowSet,
        is_final: bool,
        original: Option<&str>,
    ) {
        if prefix.row_count > self.own_count && !held.is_empty() {
            self.original = original.map(str::to_owned);
        }
        self.held = self.held.union(held);
        self.withheld = self.withheld.union(held);
        if is_final {
            self.withheld = self.withheld.union(&RowSet::through(prefix.last_record));
        }
    }
}

/// The rows of `prefix` other than `rejected`.
pub(super) fn subtract_rejected(prefix: &RowPrefix, rejected: &[u64]) -> RowSet {
    let accepted = RowSet::from_iter(rejected.iter().copied()).complement();
    RowSet::through(prefix.last_record).intersection(&accepted)
}

impl Transfer<'_> {
    /// Whether rows of `item` that a table has added before are withheld from it.
    pub(super) fn checks_repeats(&self, item: &Item) -> bool {
        !self.job.again && self.plan.inlets[item.inlet].repeated_files != RepeatedFiles::Load
    }

    /// Compares the file of `item` with the content that the tables of `usages` hold, and locks
    /// that until the transaction ends. It is an error of the file if it has changed loaded rows.
    pub(super) fn find_repeats(
        &mut self,
        item: &Item,
        status: &InputStatus,
        usages: &[&TableUsage],
    ) -> Result<Option<Repeats>> {
        let inlet = &self.plan.inlets[item.inlet];
        let is_checked = self.checks_repeats(item);
        let mut tables = Vec::from_iter(usages.iter().map(|usage| TableRepeats::new(usage)));
        tables.sort_by_key(|table| {
            (table.usage.destination, table.usage.get_table_name().to_owned())
        });
        for TableRepeats { usage, .. } in &tables {
            self.destinations[usage.destination]
                .with(|connection| Ledger::lock_contents(connection, usage.get_table_name()))?;
            if is_checked {
                self.read_legacy_loads(usage)?;
            }
        }
        let compared = if is_checked { &mut tables[..] } else { &mut [] };
        let versions = self.find_earlier_versions(item, status, compared)?;
        let content = match self.read_content(item, status, &versions, compared) {
            // The pass reads less of such an input, and reports what is wrong with that.
            Err(TransferError::Source(SourceError::File(_)))
                if inlet.is_incremental || inlet.is_limited =>
            {
                return Ok(None);
            }
            content => content?,
        };
        for table in compared {
            if !inlet.is_incremental {
                Self::match_previous_version(table, status, &versions, &content)?;
            }
            let own_rows = table.withheld.clone();
            self.match_loads(table, item, status, &versions, &content);
            if inlet.is_incremental {
                let is_restarted =
                    status.mark.as_ref().is_some_and(|mark| inlet.feed.restarts_scan(mark));
                if is_restarted && table.known_count == 0 {
                    return Err(reject_file(format!(
                        "`incremental_column` has changed, so `{}` could add rows of the file a second \
                         time; set `last_scanned_on` to the time from which rows are new",
                        table.usage.get_table_name()
                    )));
                }
            } else {
                self.check_spans(table, &content)?;
                self.check_legacy_identity(table, item, status, &content)?;
                if table.original.is_some() && !table.is_loaded(&content) {
                    let skipped = table.held.intersection(&own_rows.complement());
                    table.skipped = table.skipped.union(&skipped);
                }
            }
        }
        if !is_checked {
            for table in &mut tables {
                table.select_skipped_rows(status, &content);
            }
        }
        Ok(Some(Repeats { content, tables }))
    }

    /// Recovers the rows of loads that did not record them, or did so under other settings.
    fn find_earlier_versions(
        &self,
        item: &Item,
        status: &InputStatus,
        tables: &[TableRepeats],
    ) -> Result<EarlierVersions> {
        let mut versions = EarlierVersions::default();
        let Some(file) = &item.original else { return Ok(versions) };
        let mut fingerprints = Vec::new();
        for TableRepeats { usage, .. } in tables {
            if let Some(load) = get_previous_load(status, usage)
                && (load.content.is_none() || load.settings != self.settings[item.inlet])
            {
                fingerprints.push(&load.fingerprint);
            }
            fingerprints.extend(self.get_legacy_loads(usage).iter().map(|load| &load.fingerprint));
        }
        for (index, version) in file.find_earlier_versions(&fingerprints)? {
            if versions.find_rows(fingerprints[index]).is_some() {
                continue;
            }
            match self.read_all_rows(item, &version) {
                Ok(content) => versions.0.push((fingerprints[index].digest(), content.all_rows)),
                Err(TransferError::Source(SourceError::File(_))) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(versions)
    }

    pub(super) fn read_all_rows(&self, item: &Item, file: &InputFile) -> Result<FileContent> {
        FileContent::read(item, file, &self.record_ids, self.job, BTreeSet::new(), |_| {
            Ok(Vec::new())
        })
    }

    /// Reads the file, and gives each of `tables` the loads that it starts with.
    fn read_content(
        &mut self,
        item: &Item,
        status: &InputStatus,
        versions: &EarlierVersions,
        tables: &mut [TableRepeats],
    ) -> Result<FileContent> {
        let previous_loads =
            status.databases.iter().filter_map(|database| database.previous.as_ref());
        let prefixes = previous_loads.filter_map(|load| load.content.as_ref());
        let prefixes = prefixes.chain(versions.0.iter().map(|(_, rows)| rows));
        let requested = prefixes.map(|prefix| prefix.row_count).collect();
        let destinations = &mut self.destinations;
        let find_loads = |start: &RowPrefix| {
            let mut row_counts = Vec::new();
            for TableRepeats { usage, loads, .. } in tables.iter_mut() {
                let found = destinations[usage.destination].with(|connection| {
                    Ledger::find_content_loads(connection, usage.get_table_name(), start)
                })?;
                row_counts.extend(found.iter().map(|load| load.content.row_count));
                loads.extend(found);
            }
            Ok(row_counts)
        };
        let file = item.get_original();
        let content =
            FileContent::read(item, file, &self.record_ids, self.job, requested, find_loads)?;
        for table in tables {
            table.loads.retain(|load| content.starts_with(&load.content));
            table.loads.sort_by_key(|load| load.content.row_count);
        }
        Ok(content)
    }

    fn match_previous_version(
        table: &mut TableRepeats,
        status: &InputStatus,
        versions: &EarlierVersions,
        content: &FileContent,
    ) -> Result<()> {
        let Some(load) = get_previous_load(status, &table.usage) else { return Ok(()) };
        let mut prefixes = versions.find_rows(&load.fingerprint).into_iter().chain(&load.content);
        let Some(prefix) = prefixes.find(|prefix| content.starts_with(prefix)) else {
            return Err(reject_file(format!(
                "`{}` has already added the rows of this file, which has changed other than by new \
                 rows at its end; restore it and deliver only the corrections in a new file; for a log that \
                 is rotated, set `incremental_column`; {REMEDY}",
                table.usage.get_table_name()
            )));
        };
        table.skipped =
            load.skipped_rows.get(table.usage.get_table_name()).cloned().unwrap_or_default();
        table.expects_line_end = load.has_final_line_end;
        table.own_count = prefix.row_count;
        table.known_count = prefix.row_count;
        table.withheld = RowSet::through(prefix.last_record);
        if table.loads.iter().all(|known| known.content != *prefix) {
            table.held = subtract_rejected(prefix, &load.rejected);
        }
        Ok(())
    }

    fn match_loads(
        &self,
        table: &mut TableRepeats,
        item: &Item,
        status: &InputStatus,
        versions: &EarlierVersions,
        content: &FileContent,
    ) {
        let settings = &self.settings[item.inlet];
        let is_incremental = self.plan.inlets[item.inlet].is_incremental;
        let ledger = self.destinations[table.usage.destination].get_ledger(item.inlet, self.job);
        let has_previous = get_previous_load(status, &table.usage).is_some();
        let is_other_file = |name: &str, fingerprint: &Fingerprint| {
            !fingerprint.same_file(&content.fingerprint)
                && !(has_previous && name == item.file.name())
        };
        for load in self.get_legacy_loads(&table.usage) {
            let Some(prefix) = versions.find_rows(&load.fingerprint) else { continue };
            let held = subtract_rejected(prefix, &load.rejected);
            if self.is_own_legacy_load(item, load) && content.starts_with(prefix) {
                let original = is_other_file(&load.file, &load.fingerprint).then_some(&*load.file);
                table.add_held_rows(prefix, &held, false, original);
            } else {
                table.contested.push((held, load.file.clone()));
            }
            table.known_count = table.known_count.max(prefix.row_count);
        }
        let loads = std::mem::take(&mut table.loads);
        for load in &loads {
            let is_own = load.loader == ledger.get_loader() || load.settings == *settings;
            let columns = table.usage.cumulative.as_ref().filter(|_| !is_own);
            match columns.map_or(Overlap::Complete, |columns| columns.compare(&load.columns)) {
                Overlap::None => {}
                Overlap::Partial => table.contested.push((load.rows.clone(), load.file.clone())),
                Overlap::Complete => {
                    let original =
                        is_other_file(&load.file, &load.fingerprint).then_some(&*load.file);
                    // A feeder may read one file twice, with different filters.
                    let is_final = load.settings == *settings
                        && !is_incremental
                        && item.key == item.file.name();
                    table.add_held_rows(&load.content, &load.rows, is_final, original);
                }
            }
            table.known_count = table.known_count.max(load.content.row_count);
        }
        table.loads = loads;
    }

    fn check_spans(&mut self, table: &TableRepeats, content: &FileContent) -> Result<()> {
        let Some(start) = content.get_start(content.all_rows.row_count) else { return Ok(()) };
        let name = table.usage.get_table_name();
        let spans = self.destinations[table.usage.destination]
            .with(|connection| Ledger::find_spans(connection, name, start))?;
        match spans.iter().find(|span| content.is_copy_of(span, table.known_count)) {
            Some(span) => Err(reject_file(format!(
                "the file is a shortened or altered copy of `{}`, whose rows `{name}` has already \
                 added; remove it, or {REMEDY}",
                span.file
            ))),
            None => Ok(()),
        }
    }

    /// Records that `table` holds `content`, of which it has just taken `taken`.
    pub(super) fn record_content(
        &mut self,
        item: &Item,
        content: &FileContent,
        table: &TableRepeats,
        taken: &RowSet,
    ) -> Result<()> {
        let Some(start) = content.get_start(content.all_rows.row_count) else { return Ok(()) };
        let destination = &mut self.destinations[table.usage.destination];
        let ledger = destination.get_ledger(item.inlet, self.job);
        let load = ContentLoad {
            content: content.all_rows.clone(),
            rows: table.held.union(taken),
            columns: table.usage.cumulative.clone().unwrap_or_default(),
            loader: ledger.get_loader(),
            settings: self.settings[item.inlet].clone(),
            file: item.file.name().to_owned(),
            fingerprint: content.fingerprint.clone(),
        };
        // A rolling export would add spans at every transfer, and its mark already guards it.
        let is_incremental = self.plan.inlets[item.inlet].is_incremental;
        let spans = if is_incremental { Vec::new() } else { content.list_spans(&load.file) };
        let name = table.usage.get_table_name();
        destination.with(|connection| {
            for earlier in table.loads.iter().filter(|earlier| earlier.loader == load.loader) {
                if let Some(start) = content.get_start(earlier.content.row_count) {
                    Ledger::delete_content_load(connection, name, start, earlier)?;
                }
            }
            for (start, span) in &spans {
                ledger.record_span(connection, name, start, span)?;
            }
            ledger.record_content_load(connection, name, start, &load)
        })
    }
}

/// The load by which the table of `usage` took an earlier version of the file.
pub(super) fn get_previous_load<'s>(
    status: &'s InputStatus,
    usage: &TableUsage,
) -> Option<&'s FileLoad> {
    let load = status.databases[usage.destination].previous.as_ref()?;
    load.tables.iter().any(|table| table == usage.get_table_name()).then_some(load)
}
