//! Where a command's data goes, and in which form.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use regather::{Category, Format, Mistake, WriteSettings};
use tempfile::NamedTempFile;

use crate::context::Context;
use crate::outcome::Failure;
use crate::terminal::Stdout;

/// The forms of a listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum ListFormat {
    Table,
    Jsonl,
}

#[derive(Debug, Args)]
pub(crate) struct Listing {
    /// How to show it [default: table on a terminal, else jsonl]
    #[arg(long, ignore_case = true)]
    format: Option<ListFormat>,
}

impl Listing {
    pub(crate) fn is_table(&self) -> bool {
        self.format.map_or_else(Stdout::is_terminal, |format| format == ListFormat::Table)
    }
}

pub(crate) fn category(text: &str) -> Result<Category, String> {
    text.parse().map_err(|mistake: Mistake| mistake.message)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// A table for people.
    Table,
    File(Format),
}

fn shapes() -> impl TypedValueParser<Value = Shape> {
    // Fixed width needs widths, which only a project file can give.
    let formats = Format::ALL.iter().filter(|format| **format != Format::Fixed);
    let names = PossibleValuesParser::new(["table"].into_iter().chain(formats.map(|it| it.name())));
    names.map(|name| name.parse().map_or(Shape::Table, Shape::File))
}

#[derive(Debug, Args)]
pub(crate) struct Output {
    /// The format [default: the output's extension, else table on a terminal, else jsonl]
    #[arg(long, value_parser = shapes(), ignore_case = true)]
    format: Option<Shape>,
    /// Write this file, whole or not at all, in place of standard output
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Leave cells that start with =, +, - or @ as they are, for files that only programs read
    #[arg(long)]
    no_escape_formulas: bool,
}

impl Output {
    pub(crate) fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }

    pub(crate) fn shape(&self) -> Result<Shape, Failure> {
        let refuse = |message: String| Err(Failure::Usage(message));
        match (self.format, self.path()) {
            (_, Some(path)) if path.to_string_lossy().contains("://") => {
                refuse("the --output must be a local file, not a URL".into())
            }
            (Some(Shape::Table), Some(_)) => {
                refuse("a table is for the screen; a file needs a format such as csv".into())
            }
            (Some(Shape::File(format)), None) if format.is_binary() && Stdout::is_terminal() => {
                refuse(format!("{format} is not text; name a file with --output"))
            }
            (Some(shape), _) => Ok(shape),
            (None, None) if Stdout::is_terminal() => Ok(Shape::Table),
            (None, Some(path)) if path.extension().is_some() => match Format::from_path(path) {
                Some(format) => Ok(Shape::File(format)),
                None => refuse(format!(
                    "the extension of {} names no format; give --format",
                    path.display()
                )),
            },
            (None, _) => Ok(Shape::File(Format::Jsonl)),
        }
    }

    pub(crate) fn settings(&self) -> WriteSettings {
        WriteSettings::default().escape_formulas(!self.no_escape_formulas)
    }

    pub(crate) fn open(&self, context: &Context) -> Result<Destination, Failure> {
        match self.path() {
            Some(path) => Destination::file(path, context),
            None => Ok(Destination::Stream(Box::new(Stdout::new()))),
        }
    }
}

/// An open output. A file takes its name only when it is finished.
pub(crate) enum Destination {
    Stream(Box<dyn Write + Send>),
    Draft(NamedTempFile, PathBuf),
}

impl Destination {
    pub(crate) fn file(path: &Path, context: &Context) -> Result<Destination, Failure> {
        context.stop_tidily();
        Destination::draft(path).map_err(|error| Failure::file(path, error))
    }

    fn draft(path: &Path) -> io::Result<Destination> {
        let existing = path.metadata().ok();
        // A device or pipe must be written to, not replaced.
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Ok(Destination::Stream(Box::new(File::create(path)?)));
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let create =
            |draft: &Path| File::options().read(true).write(true).create_new(true).open(draft);
        let draft =
            tempfile::Builder::new().prefix(".regather-").suffix(".tmp").make_in(folder, create)?;
        if let Some(existing) = existing {
            draft.as_file().set_permissions(existing.permissions())?;
        }
        Ok(Destination::Draft(draft, path))
    }

    pub(crate) fn writer(&mut self) -> &mut (dyn Write + Send) {
        match self {
            Destination::Stream(stream) => stream,
            Destination::Draft(draft, _) => draft.as_file_mut(),
        }
    }

    pub(crate) fn finish(self) -> Result<(), Failure> {
        match self {
            Destination::Stream(mut stream) => Ok(stream.flush()?),
            Destination::Draft(draft, path) => {
                draft.persist(&path).map(drop).map_err(|failed| Failure::file(&path, failed.error))
            }
        }
    }
}
