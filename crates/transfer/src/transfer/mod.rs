//! One run of a connector.

mod attempt;
mod content;
mod item;
mod legacy;
mod marks;
mod overlaps;
mod precedence;
mod repeats;
mod sequence;
mod status;
mod writes;
mod writing;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use regather_connector_rules::Direction;
use regather_database::Connection;
use regather_record::hash::compute_digest;
use regather_record::{Columns, Mistake, Mistakes, Place, ValueType};
use regather_source::{Feed, Mark, RecordIds, resolve_path};
use regather_writer::Column;

use self::marks::Marks;
use self::overlaps::RecentFiles;
use self::sequence::FileOutputs;
use crate::error::Result;
use crate::inputs::{Item, Survey};
use crate::mapping::{Mapper, Mapping};
use crate::outputs::{
    Conversions, Destination, Draft, Ledger, LegacyLoad, Loading, Project, commit_files,
    write_rejects,
};
use crate::pass::Counters;
use crate::plan::{Inlet, Plan, Supplier};
use crate::sync::SyncSession;
use crate::validating::{FileTables, Validating};
use crate::{Connectors, Findings, Job, Report, TransferError, TransferSummary};

impl Connectors {
    /// Runs the named connector. The report tells what was done even when an error ended it.
    pub fn transfer(&self, name: &str, job: &Job) -> (Report, Result<(), TransferError>) {
        let connector = name.to_owned();
        let mut report = Report {
            summary: TransferSummary { connector, dry_run: job.dry_run, ..Default::default() },
            findings: Findings::new(&job.store, name, job.dry_run),
            consumed: Vec::new(),
        };
        let outcome = self.run(name, job, &mut report);
        if job.dry_run || outcome.is_err() {
            report.consumed.clear();
        }
        (report, outcome)
    }

    fn run(&self, name: &str, job: &Job, report: &mut Report) -> Result<()> {
        let plan = self.plan(name, &Place::default()).map_err(Mistakes::from)?;
        if plan.outlets.is_empty() {
            let fault = Mistake::new(plan.place.clone(), format!("`{name}` has no `to`"));
            return Err(Mistakes::from(fault.with_help("run the job that reads it")).into());
        }
        let mut transfer = Transfer::prepare(self, plan, job)?;
        report.summary.missing = plan.has_sync().then_some(0);
        let listing = self.list(plan, job, !transfer.destinations.is_empty())?;
        report.findings.recover()?;
        for mut finding in listing.findings {
            finding.connector = Some(name.to_owned());
            report.findings.push(&finding)?;
        }
        let moved = transfer.run(&listing.items, report);
        let Report { summary, findings, .. } = report;
        let is_news = summary.files.were_read() || findings.has_recovered();
        let rejects = plan.rejects.as_ref().filter(|_| is_news && !job.dry_run);
        moved.and(
            rejects.map_or(Ok(()), |target| write_rejects(target, name, findings, &job.workers)),
        )
    }

    /// A digest of the settings that decide what the tables get of an input. Another input, or
    /// another table that takes every row, makes no difference to it.
    fn digest_settings(&self, plan: &Plan, inlet: &Inlet) -> String {
        let feeder = match &inlet.supplier {
            Supplier::Connector(name, place) => self.plan(name, place).ok(),
            _ => None,
        };
        let feeders = feeder.into_iter().flat_map(|it| self.upstream(it)).map(Plan::shape);
        let outputs = plan.settings.to.iter().flatten().map(|output| &output.target);
        let choosy = outputs
            .filter(|it| it.table.is_some())
            .map(|it| (&it.row_filter, it.maximum_records))
            .filter(|(filter, limit)| filter.is_some() || *limit > Some(0));
        let (feeders, choosy) = (Vec::from_iter(feeders), Vec::from_iter(choosy));
        let digest = compute_digest(&(inlet.feed.shape(), plan.mapping_shape(), feeders, choosy));
        let mut conversion = plan.get_conversion_settings(inlet);
        if let Some(format) = inlet.feed.get_unhashed_date_format() {
            conversion.insert("date_format", format.as_str());
        }
        // Loads that were recorded without these settings keep their digest.
        if conversion.is_empty() { digest } else { compute_digest(&(digest, conversion)) }
    }
}

struct Transfer<'a> {
    plan: &'a Plan,
    job: &'a Job,
    mapper: Mapper,
    destinations: Vec<Destination>,
    file_tables: FileTables<'a>,
    /// The files among the validating tables that have side effects.
    populated: Vec<String>,
    /// The columns of all inputs, when the files that are written need them.
    survey: Survey,
    counters: Counters,
    marks: Marks,
    sync: SyncSession,
    /// For each input, a digest of the settings that decide what the tables get of its files.
    settings: Vec<String>,
    /// Whether any of its files are deleted or moved when they are done.
    disposes_files: bool,
    project: Project,
    /// The input columns that fill the key of the table.
    record_ids: RecordIds,
    items: &'a [Item],
    /// For each incremental input that has needed them, the files loaded since its mark moved.
    recent_files: HashMap<usize, RecentFiles<'a>>,
    /// The keys of the files that several inputs have.
    shared_keys: HashSet<&'a str>,
    /// The tables that have taken rows and were empty at the start, each with the index of its destination.
    empty_tables: HashSet<(usize, String)>,
    /// For each output that has needed them, the loads of release 0.1.0 into its table.
    legacy_loads: HashMap<usize, Vec<LegacyLoad>>,
}

/// An input whose rows were written, and what it would take to write them again.
struct Taken<'a> {
    item: &'a Item,
    mark: Option<Mark>,
    /// The ordinals of its rejected rows.
    rejected: Vec<u64>,
}

impl<'a> Transfer<'a> {
    /// Connects, and checks the fields against the tables.
    fn prepare(connectors: &'a Connectors, plan: &'a Plan, job: &'a Job) -> Result<Transfer<'a>> {
        let mut destinations = Destination::open_all(plan)?;
        let mut context = connectors.context(plan, &job.now);
        let mut read_from = None;
        match (destinations.first(), plan.tables_read().next()) {
            (Some(home), _) => context.table = Some(home.tables[0].relation.table().clone()),
            (None, Some(name)) => {
                let relation = name.relation(read_from.insert(name.connect()?))?;
                context.table =
                    (plan.direction() == Direction::Export).then(|| relation.table().clone());
            }
            (None, None) => {}
        }
        let written = destinations.iter().flat_map(|destination| &destination.tables);
        let written_tables = written.map(|written| written.relation.table().clone()).collect();
        let sync = SyncSession::bind(plan, job, &destinations)?;
        let mut file_tables = FileTables::new(&connectors.0.around, job);
        let home = destinations.first_mut().map(|home| &mut home.connection);
        let mut tables =
            Validating { database: home.or(read_from.as_mut()), files: &mut file_tables };
        let mut transfer = Transfer {
            sync,
            mapper: Mapper::new(plan, context, written_tables, &mut tables)?,
            plan,
            job,
            destinations,
            file_tables,
            populated: Vec::new(),
            survey: Survey::default(),
            counters: Counters::new(plan),
            disposes_files: connectors.feeds(&plan.name).any(Feed::disposes),
            project: Project {
                directory: resolve_path(&connectors.0.around.base).display().to_string(),
                input_directories: connectors
                    .feeds(&plan.name)
                    .filter_map(Feed::get_directory)
                    .collect(),
            },
            record_ids: RecordIds::default(),
            items: &[],
            recent_files: HashMap::new(),
            shared_keys: HashSet::new(),
            empty_tables: HashSet::new(),
            legacy_loads: HashMap::new(),
            marks: Marks::read(plan, job)?,
            settings: plan.inlets.iter().map(|it| connectors.digest_settings(plan, it)).collect(),
        };
        if let Some(mapping) = transfer.mapper.fixed().cloned() {
            transfer.find_populated(&mapping)?;
            transfer.record_ids = mapping.record_ids.clone();
            for destination in &mut transfer.destinations {
                let outlets = destination.outlets_without(&[]);
                Loading::new(
                    plan,
                    &mapping,
                    destination,
                    outlets,
                    false,
                    &mut Conversions::default(),
                )?;
            }
        }
        Ok(transfer)
    }

    /// Finds the table of each side effect.
    fn find_populated(&mut self, mapping: &Mapping) -> Result<()> {
        let mut mistakes = Mistakes::default();
        for effect in mapping.program().effects() {
            let (table, cell) = (&effect.table, effect.key.last().map_or(0, |(_, it)| it.cell));
            let place = self.plan.place.join("field").join(cell);
            match (self.file_tables.has(table), self.destinations.first_mut()) {
                (false, Some(home)) => {
                    let relation = home.with(|connection| connection.relation(table))?;
                    home.populated.extend(relation.map(Arc::new));
                }
                (true, None) if self.file_tables.target(table).is_some() => {
                    self.populated.push(table.clone())
                }
                (true, None) => {
                    let plain = "delimited UTF-8 text with nothing but a header and rows";
                    mistakes
                        .add(place, format!("rows cannot be added to {table}: it is not {plain}"));
                }
                _ => mistakes.add(place, format!("`{table}` is not in a database that is written")),
            }
        }
        Ok(mistakes.or_ok(())?)
    }

    /// Makes `regather_loads` ready in each database, and notes the tables that have been emptied.
    fn prepare_databases(&mut self, items: &'a [Item]) -> Result<()> {
        if items.is_empty() && !self.plan.is_incremental() {
            return Ok(());
        }
        self.items = items;
        let mut keys = HashSet::new();
        self.shared_keys =
            items.iter().map(|item| item.key.as_str()).filter(|key| !keys.insert(*key)).collect();
        for (index, destination) in self.destinations.iter_mut().enumerate() {
            destination.connector = destination.with(|connection| {
                Ledger::prepare_table(connection, &self.plan.name, &self.project, &self.job.now)
            })?;
            for relation in Vec::from_iter(
                destination.tables.iter().map(|written| Arc::clone(&written.relation)),
            ) {
                let name = &relation.table().name;
                // A role that only appends need not be able to read the table.
                if destination.with(|connection| Ledger::was_filled(connection, name))?
                    && destination
                        .connection
                        .transaction(|connection| connection.is_empty(&relation))
                        == Ok(true)
                {
                    self.empty_tables.insert((index, name.clone()));
                }
            }
        }
        Ok(())
    }

    fn run(&mut self, items: &'a [Item], report: &mut Report) -> Result<()> {
        let plan = self.plan;
        let needs_survey =
            plan.fields().is_empty() || plan.inlets.iter().any(|it| it.guesses_types);
        if needs_survey && plan.files().next().is_some() {
            self.survey = Survey::of_all(plan, items, self.job)?;
        }
        // Each input's own transaction is then a part of this one, which is never committed.
        for destination in self.destinations.iter_mut().filter(|_| self.job.dry_run) {
            destination.with(Connection::begin)?;
        }
        let original = self.file_tables.memory.clone();
        let mut outputs =
            FileOutputs { drafts: self.start_files()?, taken: Vec::new(), is_spoilt: false };
        self.prepare_databases(items)?;
        self.inherit_marks()?;
        self.load_items(items, &mut outputs, report)?;
        self.retain_recent_files(report);
        let FileOutputs { mut drafts, taken, is_spoilt } = outputs;
        if taken.is_empty() && self.job.dry_run {
            return Ok(());
        } else if taken.is_empty() {
            return self.marks.keep(plan, self.job, items, &mut self.destinations);
        }
        if is_spoilt {
            (self.counters, drafts) = (Counters::new(plan), self.start_files()?);
            self.file_tables.memory = original.clone();
            self.reload_tables()?;
            taken.iter().try_for_each(|(_, taken)| self.write_again(taken, &drafts))?;
        }
        if self.job.dry_run {
            return commit_files(drafts, plan, &self.job.workers, &mut report.findings);
        }
        self.populated.sort();
        self.populated.dedup();
        for name in
            self.populated.iter().filter(|it| original.get(it) != self.file_tables.memory.get(it))
        {
            self.file_tables.write_back(name)?;
        }
        commit_files(drafts, plan, &self.job.workers, &mut report.findings)?;
        self.marks.keep(plan, self.job, items, &mut self.destinations)
    }

    /// The mapping of an input that has these columns.
    fn mapping(&self, own: impl FnOnce() -> Result<Columns>) -> Result<Arc<Mapping>> {
        let all = self.plan.files().next().map(|_| &self.survey.columns);
        match self.mapper.fixed() {
            Some(mapping) => Ok(Arc::clone(mapping)),
            None => self.mapper.by_columns(self.plan, &own()?, all),
        }
    }

    fn start_files(&self) -> Result<Vec<Draft<'a>>> {
        if self.plan.files().next().is_none() {
            return Ok(Vec::new());
        }
        let mapping = self.mapping(|| Ok(self.survey.columns.clone()))?;
        // With no input to tell the columns, no file can be started, and none will be needed.
        if mapping.is_derived && self.survey.columns.is_empty() {
            return Ok(Vec::new());
        }
        let program = mapping.program();
        let column = |(name, &cell): (&String, &usize)| {
            let source = program.fields()[cell].source.as_ref().filter(|_| !program.changes(cell));
            Column::new(name, source.map_or(ValueType::Text, |source| self.survey.type_of(source)))
        };
        let columns: Vec<Column> =
            mapping.columns.names().iter().zip(&mapping.cells).map(column).collect();
        self.plan
            .files()
            .map(|file| Draft::start(file, columns.clone(), !self.job.dry_run))
            .collect()
    }

    /// Has look-ups forget the rows that were undone.
    fn reload_tables(&mut self) -> Result<()> {
        let Some(mapping) = self.mapper.fixed() else { return Ok(()) };
        if self.destinations.is_empty() && self.populated.is_empty() {
            return Ok(());
        }
        let database = self.destinations.first_mut().map(|home| &mut home.connection);
        let mut tables = Validating { database, files: &mut self.file_tables };
        mapping.program_mut().reload(&mut tables).map_err(TransferError::Validating)
    }
}
