//! A checked project, and the jobs that change its state.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::ZonedDateTime;
use regather_expr::Function;
use regather_record::{ObjectSink, Workers};
use regather_rules::{Compacted, Engine, Progress, Summary};
use regather_source::InputFile;
use regather_store::{Disk, Store};
use regather_transfer::Connectors;

use crate::clock::Clock;
use crate::connector::FedRegister;
use crate::diagnostics::Document;
use crate::publish::{Publisher, Target, catch_up_feeds};
use crate::{Error, PipelineBuilder, Result, Snapshot};

pub(crate) type ProgressCallback = Arc<dyn Fn(Progress<'_>) + Send + Sync>;

/// Registers and their state. It is `Send` and `Sync`: jobs from several threads take turns, and
/// snapshots never wait. Every method blocks, so an async service calls it on a blocking thread.
///
/// ```
/// use regather::{Category, Id, Pipeline, Register};
///
/// let pipeline = Pipeline::builder()
///     .register(Register::primary("design", Category::Tag).id(Id::column("Tag")).priority(2))
///     .register(Register::secondary("site", Category::Tag).id(Id::column("Tag")).priority(1))
///     .in_memory()
///     .build()?;
///
/// pipeline.deliver("design", "design.csv", "Tag,Make,Area\nP-1,Halvern,A1\n")?;
/// let summary = pipeline.deliver("site", "site.json", r#"[{"Tag": "p-1", "Make": "Norlund"}]"#)?;
/// assert_eq!((summary.run, summary.objects.changed), (2, 1));
///
/// let pump = pipeline.snapshot()?.get(Category::Tag, "P-1")?.unwrap();
/// assert_eq!((pump.text("Make"), pump.text("Area")), (Some("Norlund"), Some("A1")));
/// # Ok::<(), regather::Error>(())
/// ```
pub struct Pipeline {
    pub(crate) engine: Engine,
    pub(crate) registers: Vec<String>,
    pub(crate) targets: Vec<Target>,
    pub(crate) connectors: Connectors,
    pub(crate) fed: Vec<FedRegister>,
    /// The project file, for the mistakes that only a database can show.
    pub(crate) document: Option<Document>,
    pub(crate) functions: Vec<Function>,
    pub(crate) store: Store,
    /// Where the targets' files go.
    pub(crate) disk: Arc<dyn Disk>,
    pub(crate) workers: Workers,
    pub(crate) clock: Clock,
    pub(crate) progress: Option<ProgressCallback>,
    /// Held by the job that is changing the state.
    pub(crate) turn: Mutex<()>,
}

/// How one run differs from any other.
///
/// ```
/// let options = regather::RunOptions::default().dry_run(true).forget("old-vendor");
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct RunOptions<'a> {
    engine: regather_rules::RunOptions<'a>,
    sinks: Vec<&'a dyn ObjectSink>,
    overwrite: bool,
}

impl<'a> RunOptions<'a> {
    /// Reports what would happen, and writes nothing.
    pub fn dry_run(mut self, dry: bool) -> Self {
        self.engine.dry_run = dry;
        self
    }

    /// Lifts the guards on a Full delivery that would delete too much or has too few files.
    pub fn allow_deletes(mut self, allowed: bool) -> Self {
        self.engine.allow_deletes = allowed;
        self
    }

    /// Lets the run replace published outputs that another state wrote. Without it, such a run
    /// fails with [`Error::Settings`] before anything changes.
    pub fn overwrite(mut self, allowed: bool) -> Self {
        self.overwrite = allowed;
        self
    }

    /// Keeps a register's stored rows, although it has left the project or cannot be built again
    /// from its files.
    pub fn keep(mut self, register: impl Into<String>) -> Self {
        self.engine.keep.push(register.into());
        self
    }

    /// Drops a register's stored rows.
    pub fn forget(mut self, register: impl Into<String>) -> Self {
        self.engine.forget.push(register.into());
        self
    }

    /// Captures this file as the register's newest delivery, and looks in no folder.
    pub fn delivering(mut self, register: impl Into<String>, file: InputFile) -> Self {
        self.engine.delivery = Some((register.into(), file));
        self
    }

    /// Hands every object to a host's own writer as the run makes it, which is before the commit.
    pub fn writing_to(mut self, sink: &'a dyn ObjectSink) -> Self {
        self.sinks.push(sink);
        self
    }
}

impl Pipeline {
    /// Starts to put one together.
    pub fn builder() -> PipelineBuilder {
        PipelineBuilder::default()
    }

    /// Captures the files that are new or changed, consolidates, commits and publishes.
    pub fn run(&self) -> Result<Summary> {
        self.run_with(RunOptions::default())
    }

    /// One run that captures these bytes as the register's newest delivery. The name is what
    /// findings and explanations call the file.
    pub fn deliver(
        &self,
        register: &str,
        name: &str,
        bytes: impl Into<Vec<u8>>,
    ) -> Result<Summary> {
        self.run_with(
            RunOptions::default().delivering(register, InputFile::from_bytes(name, bytes)),
        )
    }

    /// A run with options.
    pub fn run_with(&self, options: RunOptions<'_>) -> Result<Summary> {
        Ok(self.run_and_snapshot(options)?.0)
    }

    /// A run, and the objects and findings as it left them, whatever other threads do next. After
    /// a dry run they are those that it would have left.
    pub fn run_and_snapshot(&self, options: RunOptions<'_>) -> Result<(Summary, Snapshot)> {
        let _turn = self.take_turn();
        let RunOptions { engine: options, sinks, overwrite } = options;
        let _span = tracing::info_span!("run").entered();
        self.workers.cancel().check()?;
        let progress = self.progress.as_deref().map(|report| report as _);
        let now = self.now();
        let is_dry_run = options.dry_run;
        let mut options =
            regather_rules::RunOptions { now: Some(now.clone()), progress, ..options };
        let deliveries = self.feed_registers(&mut options)?;
        let mut run = self.engine.begin(&self.store, options)?;
        for target in &self.targets {
            target.findings(run.schema(), &now).iter().try_for_each(|finding| run.note(finding))?;
        }
        let mut publisher = Publisher::new(&self.targets, (&self.store, &self.disk), &run, &now);
        if overwrite {
            publisher.allow_overwrite();
        } else {
            let load_snapshot = || self.engine.snapshot(&self.store);
            publisher.check_ownership(&run, self.disposes_register_inputs(), &load_snapshot)?;
        }
        if is_dry_run {
            publisher.skip_targets();
        }
        publisher.start_drafts(run.schema());
        run.consolidate(
            &sinks.into_iter().map(|sink| sink as _).chain(publisher.sinks()).collect::<Vec<_>>(),
        )?;
        let committed = run.commit()?;
        let failures = publisher.finish(&committed.snapshot)?;
        self.clear_after_run(&committed, &deliveries)?;
        let Summary { run, files, rows, objects, .. } = &committed.summary;
        tracing::info!(run, ?files, ?rows, ?objects, "done");
        if !failures.is_empty() {
            return Err(Error::Publish { summary: Box::new(committed.summary), failures });
        }
        Ok((committed.summary, Snapshot::new(committed.snapshot)))
    }

    /// The objects as of the latest run. Later runs do not affect it.
    pub fn snapshot(&self) -> Result<Snapshot> {
        Ok(Snapshot::new(self.engine.snapshot(&self.store)?))
    }

    /// Drops the history of all but the latest `keep` runs. The objects stay as they are. A feed
    /// of changes that is behind is brought up to date first; if it cannot be, nothing is dropped.
    pub fn compact(&self, keep: u64) -> Result<Compacted> {
        let _turn = self.take_turn();
        let _span = tracing::info_span!("compact").entered();
        Ok(regather_rules::compact(&self.store, keep, &self.workers, || {
            let snapshot = self.engine.snapshot(&self.store)?;
            Ok(catch_up_feeds(&self.targets, (&self.store, &self.disk), &snapshot, &self.now())?)
        })?)
    }

    /// The paths of its registers.
    pub fn registers(&self) -> impl ExactSizeIterator<Item = &str> {
        self.registers.iter().map(String::as_str)
    }

    /// Whether any register's files are deleted or moved once they are captured.
    fn disposes_register_inputs(&self) -> bool {
        let connector_feeds = self.fed.iter().flat_map(|register| register.feeds(&self.connectors));
        self.engine.feeds().chain(connector_feeds).any(|(_, feed)| feed.disposes())
    }

    pub(crate) fn now(&self) -> ZonedDateTime {
        self.clock.now()
    }

    /// A job that panicked committed nothing, so the next may go ahead.
    pub(crate) fn take_turn(&self) -> MutexGuard<'_, ()> {
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut pipeline = formatter.debug_struct("Pipeline");
        pipeline
            .field("registers", &self.registers)
            .field("state", &self.store.folder())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for RunOptions<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.engine.fmt(formatter)
    }
}
