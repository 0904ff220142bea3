//! Putting a pipeline together from a project file, from code, or from both.

mod assemble;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::ZonedDateTime;
use regather_expr::{Callable, Function};
use regather_library::Library;
use regather_record::{Cancel, Workers};
use regather_rules::Progress;
use regather_source::S3Settings;
use regather_store::Disk;

use crate::clock::Clock;
use crate::connector::Catalogue;
use crate::pipeline::ProgressCallback;
use crate::project::{self, ProjectSettings, Resolver};
use crate::{Group, Publish, Register};

/// Gathers the settings of a [`Pipeline`](crate::Pipeline), in any order, and checks them in
/// [`build`](Self::build).
///
/// ```
/// use regather::{Category, Id, Pipeline, Register};
///
/// let mistakes = Pipeline::builder()
///     .register(Register::primary("tags", Category::Tag).id(Id::expression("<< @Tag.trimm >>")))
///     .register(Register::secondary("site", Category::Tag))
///     .build()
///     .unwrap_err()
///     .to_string();
/// assert!(mistakes.contains("did you mean `trim`?") && mistakes.contains("needs `id_column`"));
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct PipelineBuilder {
    pub(crate) settings: ProjectSettings,
    project: Option<PathBuf>,
    library: Option<Library>,
    in_memory: bool,
    disk: Option<Arc<dyn Disk>>,
    functions: Vec<Function>,
    pub(crate) catalogue: Catalogue,
    resolver: Option<Resolver>,
    workers: Option<Workers>,
    cancel: Cancel,
    pub(crate) clock: Clock,
    progress: Option<ProgressCallback>,
}

/// What a project file can say too.
impl PipelineBuilder {
    /// Reads a project file, or the `regather.toml` in a folder. Relative paths then start from
    /// its folder. Whatever else is given to the builder adds to it or overrides it.
    pub fn project(self, path: impl AsRef<Path>) -> Self {
        PipelineBuilder { project: Some(project::file_at(path.as_ref())), ..self }
    }

    /// The class library. Without one, every column is an attribute under its own header.
    pub fn library(self, library: Library) -> Self {
        PipelineBuilder { library: Some(library), ..self }
    }

    /// Adds a register.
    pub fn register(mut self, register: Register) -> Self {
        self.settings.register.get_or_insert_default().0.push(register.into_entry());
        self
    }

    /// Adds a target that each run brings up to date.
    pub fn publish(mut self, name: impl Into<String>, target: Publish) -> Self {
        self.settings.publish.get_or_insert_default().0.push((name.into(), target));
        self
    }

    /// Settings that every register inherits.
    pub fn defaults(mut self, defaults: Group) -> Self {
        self.settings.defaults = Some(defaults);
        self
    }

    /// Settings that the registers under `path` inherit, as `epc/pumps` does from `epc`.
    pub fn group(mut self, path: impl Into<String>, group: Group) -> Self {
        self.settings.group.get_or_insert_default().0.push((path.into(), group));
        self
    }

    /// The value of `$[name]` in expressions.
    pub fn variable(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.variables.get_or_insert_default().0.push((name.into(), value.into()));
        self
    }

    /// The folder that holds the captured rows and their history. The default is `.regather`.
    pub fn state(mut self, folder: impl Into<PathBuf>) -> Self {
        (self.settings.state, self.in_memory) = (Some(folder.into()), false);
        self
    }

    /// Keeps IDs apart that differ only in case or Unicode composition.
    pub fn case_sensitive_ids(mut self, sensitive: bool) -> Self {
        self.settings.case_sensitive_ids = Some(sensitive);
        self
    }

    /// Makes `+` in expressions join text instead of adding.
    pub fn legacy_plus(mut self, joins: bool) -> Self {
        self.settings.legacy_plus = Some(joins);
        self
    }

    /// How to reach the store behind `s3://` paths.
    pub fn s3(mut self, settings: S3Settings) -> Self {
        self.settings.s3 = Some(settings);
        self
    }
}

/// What only a host can supply.
impl PipelineBuilder {
    /// Keeps the state in memory, for as long as the pipeline and its snapshots last.
    pub fn in_memory(self) -> Self {
        PipelineBuilder { in_memory: true, ..self }
    }

    /// Keeps the state and the published files on this file system, in place of the local one.
    pub fn disk(self, disk: Arc<dyn Disk>) -> Self {
        PipelineBuilder { disk: Some(disk), ..self }
    }

    /// Lets expressions call a closure, which must give the same result for the same arguments.
    pub fn function<S>(self, name: impl Into<String>, closure: impl Callable<S>) -> Self {
        self.add_function(Function::new(name, closure))
    }

    /// Likewise for a [`Function`], which can carry a version. When that changes, the next run
    /// works out again whatever depends on it.
    pub fn add_function(mut self, function: Function) -> Self {
        self.functions.push(function);
        self
    }

    /// Supplies `${NAME}` in the project file, and the `AWS_` defaults. The library never reads
    /// the environment itself; `|name| std::env::var(name).ok()` does.
    pub fn resolver(
        self,
        resolve: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        PipelineBuilder { resolver: Some(Arc::new(resolve)), ..self }
    }

    /// How many threads do the work, the caller's included. The default is one for each core.
    pub fn threads(self, count: usize) -> Self {
        PipelineBuilder { workers: Some(Workers::new(count)), ..self }
    }

    /// Takes its threads from this pool instead of starting them.
    pub fn thread_pool(self, pool: Arc<rayon::ThreadPool>) -> Self {
        PipelineBuilder { workers: Some(Workers::in_pool(pool)), ..self }
    }

    /// Stops work with [`Error::Cancelled`](crate::Error::Cancelled) while the token says so.
    pub fn cancelled_by(self, cancel: Cancel) -> Self {
        PipelineBuilder { cancel, ..self }
    }

    /// The clock, which each job reads once.
    pub fn clock(self, now: impl Fn() -> ZonedDateTime + Send + Sync + 'static) -> Self {
        PipelineBuilder { clock: Clock::new(now), ..self }
    }

    /// Is told how far a run has come, from any of its threads.
    pub fn on_progress(self, report: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        PipelineBuilder { progress: Some(Arc::new(report)), ..self }
    }
}

impl fmt::Debug for PipelineBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("PipelineBuilder")
            .field("project", &self.project)
            .finish_non_exhaustive()
    }
}
