//! One run: capture, consolidate, commit.

use std::collections::BTreeMap;
use std::fmt;

use hashbrown::{HashMap, HashSet};
use jiff::ZonedDateTime;
use regather_record::{Code, Finding, Mistake, Mistakes, ObjectSink, Place, Schema};
use regather_source::{Fingerprint, InputFile};
use regather_store::{Store, Transaction};

use crate::capture::{Capture, Listed, hint};
use crate::catalogue::{self, Catalogue, FINDINGS, PASSING_FINDINGS, RUNS, RunRecord, iso_time};
use crate::consolidate::{Comparison, Coverage, Moment};
use crate::edition::Edition;
use crate::interpret::{Remark, Values};
use crate::journal::Log;
use crate::{Engine, Error, ObjectCounts, PastRun, Snapshot, Summary};

/// How one run differs from any other.
#[derive(Clone, Default)]
pub struct RunOptions<'a> {
    /// Reports what would happen, and writes nothing.
    pub dry_run: bool,
    /// Lifts the guards on a Full delivery that would delete too much or has too few files.
    pub allow_deletes: bool,
    /// Registers whose stored rows are kept although their settings or their presence changed.
    pub keep: Vec<String>,
    /// Registers whose stored rows are dropped.
    pub forget: Vec<String>,
    /// The time of the run; by default, the system's.
    pub now: Option<ZonedDateTime>,
    /// A register and a file that the host hands it. No folder is then looked in.
    pub delivery: Option<(String, InputFile)>,
    /// The files of registers that have none of their own, as a connector makes them.
    pub listings: BTreeMap<String, Vec<InputFile>>,
    /// What was noticed in making those lists, each with its register.
    pub remarks: Vec<(String, Finding)>,
    /// Is told how far the run has come, from any of its threads.
    pub progress: Option<&'a (dyn Fn(Progress<'_>) + Sync)>,
}

impl fmt::Debug for RunOptions<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RunOptions").field("dry_run", &self.dry_run).finish_non_exhaustive()
    }
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress<'a> {
    /// What it is doing.
    pub stage: Stage<'a>,
    /// How much of that is done, in bytes of a file or in stretches of objects.
    pub done: u64,
    /// How much there is.
    pub total: u64,
}

/// A part of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage<'a> {
    /// Reading a file.
    Capturing {
        /// The register that reads it.
        register: &'a str,
        /// Its name.
        file: &'a str,
    },
    /// A connector is reading an input.
    Transferring {
        /// Its name.
        file: &'a str,
    },
    /// Making objects.
    Consolidating,
}

/// A run that has captured its files. Dropping it leaves the state as it was.
#[derive(Debug)]
pub struct Run<'a> {
    engine: &'a Engine,
    capture: Capture<'a>,
    /// The catalogue as it was committed.
    committed: Catalogue,
    before: Moment,
    is_blind: bool,
    after: Moment,
    /// For each capturing register, the files that it matched.
    listed: Vec<Vec<Listed>>,
    objects: Option<ObjectCounts>,
    /// Its identity, if it gets a number of its own.
    new_identity: String,
}

impl<'a> Run<'a> {
    pub(crate) fn begin(
        engine: &'a Engine,
        store: &Store,
        options: RunOptions<'a>,
    ) -> Result<Run<'a>, Error> {
        if let Some((path, _)) = &options.delivery {
            let paths = || engine.capturers.iter().map(|capturer| capturer.path.as_str());
            if paths().all(|known| known != path) {
                let unknown = Mistake::new(
                    Place::default(),
                    format!("no register named `{path}` takes deliveries"),
                );
                return Err(unknown.suggest(path, paths()).into());
            }
        }
        let (host, library) = (&engine.host, engine.library.as_ref());
        let mut transaction = if options.dry_run {
            store.rehearse(&host.workers)?
        } else {
            store.begin(&host.workers)?
        };
        let committed = Catalogue::of(transaction.state())?;
        let (edition, version) = match &committed.latest {
            Some(latest) => (Edition::load(transaction.state(), &latest.edition)?, latest.version),
            None => Default::default(),
        };
        let mut capture = Capture {
            workers: &host.workers,
            number: committed.latest_run() + 1,
            now: options.now.clone().unwrap_or_else(ZonedDateTime::now),
            options,
            log: Log::new(&mut transaction),
            transaction,
            catalogue: committed.clone(),
            disposes_files: engine.capturers.iter().any(|capturer| capturer.feed.disposes()),
            files: Default::default(),
            rows: Default::default(),
        };
        capture.account_for_stored(&engine.capturers)?;
        for (path, finding) in std::mem::take(&mut capture.options.remarks) {
            capture.note(&path, &finding)?;
        }
        let listed = engine
            .capturers
            .iter()
            .map(|capturer| capture.capture(capturer))
            .collect::<Result<_, _>>()?;
        capture.refresh_views(engine, &edition, version)?;
        capture.transaction.end_sorting();

        let stored = (capture.transaction.state(), &capture.catalogue);
        let mut mistakes = Mistakes::default();
        let is_blind = edition.config.require_functions(&host.functions, 0).is_err();
        let before =
            Moment::new(edition, version, stored, host, library, &mut Mistakes::default())?;
        let edition = Edition::new(&engine.config, &capture.catalogue);
        let after = Moment::new(edition, stored.0.version(), stored, host, library, &mut mistakes)?;
        Ok(mistakes.or_ok(Run {
            engine,
            capture,
            committed,
            before,
            is_blind,
            after,
            listed,
            objects: None,
            new_identity: format!("{:016x}", regather_store::generate_identity()),
        })?)
    }

    /// Whether it will have a number of its own, as it has captured a file or has new settings.
    /// If not, no object changes.
    pub fn is_new(&self) -> bool {
        self.capture.files.captured > 0
            || self.committed.latest.is_none()
            || self.before.edition != self.after.edition
    }

    /// The number that it will have, or else that of the latest run.
    pub fn number(&self) -> u64 {
        self.committed.latest_run() + u64::from(self.is_new())
    }

    /// Distinguishes the run of that [number](Self::number) from any other of the same number.
    pub fn identity(&self) -> String {
        match &self.committed.latest {
            Some(latest) if !self.is_new() => latest.get_identity(),
            _ => self.new_identity.clone(),
        }
    }

    /// Whether the state has no committed run.
    pub fn is_first(&self) -> bool {
        self.committed.latest.is_none()
    }

    /// How many rows it has accepted.
    pub fn accepted_row_count(&self) -> u64 {
        self.capture.rows.accepted
    }

    /// Tells this state from any other that is made in its place.
    pub fn state_identity(&self) -> u64 {
        self.capture.transaction.state().identity()
    }

    /// The shape of the objects after this run.
    pub fn schema(&self) -> &Schema {
        &self.after.plan.schema
    }

    /// Adds a finding that is about no register.
    pub fn note(&mut self, finding: &Finding) -> Result<(), Error> {
        self.capture.note("", finding)
    }

    /// Works out how the objects change. With sinks it makes every object and hands it to each of
    /// them; without, only those that could differ. It is done at most once.
    pub fn consolidate(&mut self, sinks: &[&dyn ObjectSink]) -> Result<(), Error> {
        if self.objects.is_some() {
            return Err(Error::refusal("a run is consolidated only once"));
        }
        let _span = tracing::info_span!("consolidate").entered();
        self.remark_on_columns()?;
        let Capture { transaction, log, workers, options, .. } = &mut self.capture;
        let coverage =
            if sinks.is_empty() { Coverage::Findings } else { Coverage::FindingsAndObjects };
        let comparison = Comparison {
            before: &self.before,
            after: &self.after,
            state: transaction.state(),
            coverage,
            is_blind: self.is_blind,
        };
        let mut objects = ObjectCounts::default();
        comparison.run(
            workers,
            || (ObjectCounts::default(), sinks.iter().map(|sink| sink.part()).collect::<Vec<_>>()),
            |(counts, parts), outcome| {
                outcome.change.inspect(|change| counts.count(change.kind()));
                let Some(object) = &outcome.object else { return Ok(()) };
                Ok(parts.iter_mut().try_for_each(|part| part.push(object))?)
            },
            |(counts, parts), journal, (done, total)| {
                objects += std::mem::take(counts);
                log.append(journal)?;
                options.progress.inspect(|report| {
                    report(Progress { stage: Stage::Consolidating, done, total })
                });
                Ok(parts.iter_mut().try_for_each(|part| part.flush())?)
            },
        )?;
        self.objects = Some(objects);
        Ok(())
    }

    /// Reports the unmapped and unknown columns of the layouts that are new or newly interpreted.
    fn remark_on_columns(&mut self) -> Result<(), Error> {
        for register in &self.after.plan.registers {
            let (path, catalogue) = (&register.path, &self.capture.catalogue);
            let stamp = |moment: &Moment| {
                moment.edition.config.register(path).map(|config| config.stamp.clone())
            };
            let earlier = self
                .before
                .plan
                .registers
                .iter()
                .find(|it| it.path == *path)
                .filter(|_| stamp(&self.before) == stamp(&self.after));
            let mut told: HashSet<_> = earlier
                .iter()
                .flat_map(|it| &it.layouts)
                .flat_map(|layout| &layout.remarks)
                .collect();
            let Some(captured) = self
                .after
                .edition
                .config
                .register(path)
                .and_then(|it| catalogue.registers.get(&it.root))
            else {
                continue;
            };
            let mut findings = Vec::new();
            for layout in &register.layouts {
                let delivery =
                    captured.census.layouts.get(&layout.id).map(|it| it.delivery as usize);
                let delivery =
                    delivery.and_then(|at| catalogue.deliveries_of(captured.table).get(at));
                let is_fresh = delivery.is_some_and(|delivery| delivery.run == self.capture.number);
                let mut here = HashSet::new();
                for remark in layout.remarks.iter().filter(|remark| here.insert(*remark)) {
                    let mut finding = match (remark, told.insert(remark)) {
                        (Remark::Unmapped(name), true) => {
                            let what = if matches!(layout.values, Values::Named(..)) {
                                "name"
                            } else {
                                "column"
                            };
                            let message = format!(
                                "the {what} `{name}` maps to no attribute of the library; it stays captured"
                            );
                            Finding::info(Code::UnmappedColumn, message).in_column(name)
                        }
                        (Remark::Unknown(name), is_news) if is_news || is_fresh => {
                            let message = format!(
                                "the settings use `{name}`, which the file lacks{}",
                                hint(name, &layout.columns)
                            );
                            Finding::warning(Code::UnknownColumn, message).in_column(name)
                        }
                        _ => continue,
                    };
                    finding.file = delivery.map(|delivery| delivery.file.clone());
                    findings.push(finding);
                }
            }
            findings.iter().try_for_each(|finding| self.capture.note(path, finding))?;
        }
        Ok(())
    }

    /// Makes the run the state, at one stroke. A dry run only sums itself up.
    pub fn commit(mut self) -> Result<Committed<'a>, Error> {
        if self.objects.is_none() {
            self.consolidate(&[])?;
        }
        let _span = tracing::info_span!("commit").entered();
        let (is_new, run, objects) =
            (self.is_new(), self.number(), self.objects.unwrap_or_default());
        let Capture { mut transaction, mut catalogue, log, files, rows, now, options, .. } =
            self.capture;
        transaction.remove(PASSING_FINDINGS);
        let (findings, tallies) =
            log.finish(&mut transaction, if is_new { FINDINGS } else { PASSING_FINDINGS })?;
        catalogue.latest_findings.clone_from(&findings);
        if is_new {
            let record = RunRecord {
                run: PastRun { run, time: iso_time(&now), files, rows, objects },
                version: self.after.version,
                edition: self.after.edition.save(&mut transaction, self.engine.library.as_ref())?,
                findings,
                identity: Some(self.new_identity),
            };
            catalogue::save(&mut transaction, RUNS, &run.to_be_bytes(), &record)?;
            catalogue.latest = Some(record);
        }
        if catalogue == self.committed {
            transaction.confirm()?;
        } else {
            transaction.commit(&catalogue)?;
        }
        Ok(Committed {
            summary: Summary { run, files, rows, objects, findings: tallies },
            snapshot: Snapshot::of(
                transaction.state().clone(),
                catalogue,
                self.after,
                &self.engine.host,
            ),
            engine: self.engine,
            listed: if options.dry_run { Vec::new() } else { self.listed },
            _transaction: transaction,
        })
    }
}

/// A run that is over. It holds the writer's lock until it is dropped, so that outputs can be
/// brought up to date under it.
#[derive(Debug)]
pub struct Committed<'a> {
    /// What the run did.
    pub summary: Summary,
    /// The objects and findings after it, even after a dry run.
    pub snapshot: Snapshot,
    engine: &'a Engine,
    listed: Vec<Vec<Listed>>,
    _transaction: Transaction,
}

impl<'a> Committed<'a> {
    /// Returns a test of whether `register` has stored all of a file that it was given.
    pub fn get_stored_file_test(
        &self,
        register: &str,
    ) -> impl Fn(&InputFile) -> bool + use<'_, 'a> {
        let mut contents_by_name: HashMap<&str, Vec<&Fingerprint>> = HashMap::new();
        let listings = self.engine.capturers.iter().zip(&self.listed);
        for (_, listing) in listings.filter(|(capturer, _)| capturer.path == register) {
            for Listed { file, whole } in listing {
                contents_by_name.entry(file.name()).or_default().extend(whole);
            }
        }
        move |file| {
            let mut contents = contents_by_name.get(file.name()).into_iter().flatten();
            contents.any(|content| matches!(file.compare(content), Ok(Some(_))))
        }
    }

    /// Deletes or moves the files that are set to be, if every register that matched one holds all
    /// of it and `is_free` agrees, as other jobs may want it too.
    pub fn dispose(&self, is_free: impl Fn(&InputFile, &Fingerprint) -> bool) -> Result<(), Error> {
        let mut held_by_all: HashMap<_, Option<&Fingerprint>> = HashMap::new();
        for Listed { file, whole } in self.listed.iter().flatten() {
            let shared = held_by_all.entry(file.location()).or_insert(whole.as_ref());
            *shared = shared
                .filter(|first| whole.as_ref().is_some_and(|whole| whole.same_content(first)));
        }
        let mut disposing: Vec<_> = self
            .engine
            .capturers
            .iter()
            .zip(&self.listed)
            .filter(|(it, _)| it.feed.disposes())
            .collect();
        // Where one register deletes a file and another moves it, it is moved.
        disposing.sort_by_key(|(capturer, _)| !capturer.feed.moves());
        for (capturer, listed) in disposing {
            for Listed { file, .. } in listed {
                if let Some(fingerprint) =
                    held_by_all.remove(&file.location()).flatten().filter(|it| is_free(file, it))
                {
                    capturer.feed.dispose(file, fingerprint)?;
                }
            }
        }
        Ok(())
    }
}
