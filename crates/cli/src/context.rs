//! The options that every command takes, and what they make of the process around it.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use jiff::ZonedDateTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use regather::conversion::Conversion;
use regather::expr::Environment;
use regather::{Cancel, PROJECT_FILE, Pipeline, PipelineBuilder, Snapshot};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::prelude::*;

use crate::outcome::Failure;
use crate::terminal::{self, FAINT, NOTABLE, Progress, Stdout, paint};

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Options of every command")]
pub(crate) struct Options {
    /// The project folder
    #[arg(short = 'C', global = true, value_name = "DIR")]
    folder: Option<PathBuf>,
    /// How many threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Log each step to standard error
    #[arg(short, long, global = true)]
    verbose: bool,
    /// A value for $[NAME] in expressions, ahead of the project file's
    #[arg(long = "var", global = true, value_name = "NAME=VALUE", value_parser = assignment)]
    variables: Vec<Assignment>,
    /// Stop the clock at a time such as 2027-03-04T05:06:07Z, whose offset is the local zone
    #[arg(long, global = true, value_name = "TIME", value_parser = fixed_time)]
    now: Option<ZonedDateTime>,
}

/// A name and its value.
pub(crate) type Assignment = (String, String);

pub(crate) fn assignment(text: &str) -> Result<Assignment, String> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.trim().is_empty())
        .ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

/// The settings of `--set` as lines of TOML. A value that is not TOML is text.
pub(crate) fn as_toml(settings: &[Assignment]) -> String {
    let value = |text: &str| text.parse().unwrap_or_else(|_| toml::Value::from(text));
    settings
        .iter()
        .map(|(name, text)| (name.clone(), value(text)))
        .collect::<toml::Table>()
        .to_string()
}

fn fixed_time(text: &str) -> Result<ZonedDateTime, String> {
    let advice = |_| "write a date, time and offset, as in 2027-03-04T05:06:07Z".to_owned();
    let offset = Pieces::parse(text).map_err(advice)?.to_numeric_offset();
    let instant: jiff::Timestamp = text.parse().map_err(advice)?;
    Ok(instant.to_zoned_datetime(offset.map_or(TimeZone::UTC, TimeZone::fixed)))
}

#[derive(Debug)]
pub(crate) struct Context {
    options: Options,
    cancel: Cancel,
    pub(crate) progress: Progress,
}

impl Context {
    pub(crate) fn new(options: Options) -> Context {
        let context = Context {
            progress: Progress::new(!options.verbose),
            cancel: Cancel::default(),
            options,
        };
        context.start_logging();
        context
    }

    /// Only Regather's own events are logged: a database driver's might show a password.
    fn start_logging(&self) {
        let own = Targets::new().with_target("regather", LevelFilter::DEBUG);
        let counts =
            Targets::new().with_target(regather::source::PROGRESS_TARGET, LevelFilter::INFO);
        let lines =
            tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
        let lines = lines.with_timer(uptime()).with_span_events(FmtSpan::CLOSE);
        tracing_subscriber::registry()
            .with(lines)
            .with(if self.options.verbose { own } else { counts })
            .init();
    }

    pub(crate) fn folder(&self) -> &Path {
        self.options.folder.as_deref().unwrap_or(Path::new("."))
    }

    /// A file named on the command line: where the shell would find it, or else in the project.
    pub(crate) fn input_path(&self, file: &Path) -> Result<PathBuf, Failure> {
        let in_project = self.folder().join(file);
        let path = if !file.exists() && in_project.exists() { in_project } else { file.to_owned() };
        let fault = match path.metadata() {
            Ok(found) if found.is_dir() => "it is a folder".to_owned(),
            Ok(_) => return Ok(path),
            // Even its path may be a key.
            Err(_) if file.to_string_lossy().contains("://") => {
                return Err(Failure::Usage(
                    "cannot read a URL; download the file first".to_owned(),
                ));
            }
            Err(error) => error.to_string(),
        };
        Err(Failure::Usage(format!("cannot read {}: {fault}", path.display())))
    }

    /// Reads files under the settings of `--set`.
    pub(crate) fn conversion(&self, settings: &[Assignment]) -> Result<Conversion, Failure> {
        Ok(self.without_project().conversion_from_toml(&as_toml(settings))?)
    }

    pub(crate) fn now(&self) -> ZonedDateTime {
        self.options.now.clone().unwrap_or_else(ZonedDateTime::now)
    }

    /// The same options for another project.
    pub(crate) fn in_folder(&self, folder: &Path) -> Context {
        let options = Options { folder: Some(folder.to_owned()), ..self.options.clone() };
        Context { options, cancel: self.cancel.clone(), progress: self.progress.clone() }
    }

    /// The project, with all that the command line and the environment add to it.
    pub(crate) fn builder(&self) -> PipelineBuilder {
        self.without_project().project(self.folder().join(PROJECT_FILE))
    }

    /// What the command line and the environment give.
    pub(crate) fn without_project(&self) -> PipelineBuilder {
        let (progress, now) = (self.progress.clone(), self.options.now.clone());
        let mut builder = Pipeline::builder()
            .resolver(|name| std::env::var(name).ok())
            .cancelled_by(self.cancel.clone())
            .clock(move || now.clone().unwrap_or_else(ZonedDateTime::now))
            .on_progress(move |reached| progress.show_run(reached));
        if let Some(threads) = self.options.threads {
            builder = builder.threads(threads.get());
        }
        self.options
            .variables
            .iter()
            .fold(builder, |builder, (name, value)| builder.variable(name, value))
    }

    pub(crate) fn pipeline(&self) -> Result<Pipeline, Failure> {
        Ok(self.builder().build()?)
    }

    /// A run, or else the latest, for a command that only shows it.
    pub(crate) fn snapshot(&self, run: Option<u64>) -> Result<Snapshot, Failure> {
        let latest = self.builder().snapshot()?;
        if latest.run() == 0 && Stdout::is_terminal() {
            let hint = "There has been no run yet: `regather run` makes the first.";
            terminal::say(paint(FAINT, hint));
        }
        Ok(run.map(|run| latest.at(run)).transpose()?.unwrap_or(latest))
    }

    /// Says which commands might come next, ready to be pasted.
    pub(crate) fn suggest(&self, heading: &str, commands: &[(&str, &str)]) {
        let folder = self.options.folder.as_ref().map(|folder| folder.to_string_lossy());
        let folder = folder.map(|it| format!(" -C {}", shlex::try_quote(&it).unwrap_or_default()));
        let start = format!("regather{}", folder.unwrap_or_default());
        let width = commands.iter().map(|(command, _)| command.len()).max().unwrap_or(0);
        terminal::say(format_args!("\n{heading}"));
        for (command, purpose) in commands {
            let command = paint(NOTABLE, format_args!("{start} {command:width$}"));
            terminal::say(format_args!(
                "  {command}  {}",
                paint(FAINT, format_args!("# {purpose}"))
            ));
        }
    }

    /// What expressions see when there is no project.
    pub(crate) fn environment(&self) -> Environment {
        let mut environment = Environment::default();
        for (name, value) in &self.options.variables {
            environment.constant(name, value);
        }
        environment
    }

    /// Lets Ctrl-C stop the work at its next batch, so that it clears its unfinished files away.
    /// Work that waits for input never gets there, and is ended: a commit survives that too.
    pub(crate) fn stop_tidily(&self) {
        let (cancel, progress) = (self.cancel.clone(), self.progress.clone());
        // Where no handler can be set, Ctrl-C ends the process at once.
        let _ = ctrlc::set_handler(move || {
            cancel.cancel();
            std::thread::sleep(Duration::from_secs(2));
            progress.clear();
            terminal::say_labelled(terminal::BAD, "error", regather::Error::Cancelled);
            std::process::exit(3);
        });
    }
}
