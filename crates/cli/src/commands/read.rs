//! `regather read`: one file's rows.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use clap::Args;
use regather::Source;
use regather::conversion::{ReadSummary, Reading};
use regather::source::InputFile;

use crate::context::{Assignment, Context, assignment};
use crate::outcome::{Failure, Outcome};
use crate::output::{Destination, Output, Shape};
use crate::terminal::{Entry, Stdout, Table};

#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  regather read tags.csv
  regather read pumps.xlsx --set sheet=Pumps --set header_row=3:4
  regather read pumps.xlsx --set 'sheet=*'
  regather read plant.xml --set record_selector=//tag --output tags.csv
  regather read tags.csv --set \"row_filter=<< @Area = 'A1' >>\" --format jsonl")]
pub(crate) struct Read {
    /// The file, or - for standard input
    file: PathBuf,
    /// A setting, as a register would have it. The value is TOML if it parses as TOML, else text
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = assignment)]
    settings: Vec<Assignment>,
    /// Print the `query` that stands for the settings, ready to edit
    #[arg(long)]
    print_query: bool,
    #[command(flatten)]
    output: Output,
}

impl Read {
    pub(crate) fn execute(self, context: &Context) -> Result<Outcome, Failure> {
        let conversion = context.conversion(&self.settings)?;
        let (shape, file) = (self.output.shape()?, self.input(conversion.source(), context)?);
        let progress =
            |done| context.progress.show(|| format!("reading {}", file.name()), done, file.size());
        let mut reading = conversion.read(&file);
        if self.output.path().is_some() || !Stdout::is_terminal() {
            reading = reading.on_progress(&progress);
        }
        let summary = match shape {
            _ if self.print_query => {
                writeln!(Stdout::new(), "{}", reading.query()?)?;
                return Ok(Outcome::Done);
            }
            Shape::Table => show(reading)?,
            Shape::File(format) => {
                // Without the project, as a file may well be converted for a register to read.
                if let Some(path) = self.output.path() {
                    context.without_project().check_output(path)?;
                }
                let (mut destination, settings) =
                    (self.output.open(context)?, self.output.settings());
                let summary = match &mut destination {
                    Destination::Stream(stream) => reading.write(format, &settings, stream)?,
                    Destination::Draft(draft, _) => {
                        reading.write_file(format, &settings, draft.as_file().try_clone()?)?
                    }
                };
                if !summary.rejected {
                    destination.finish()?;
                }
                summary
            }
        };
        context.progress.clear();
        Ok(Outcome::showing(&summary.findings))
    }

    fn input(&self, source: &Source, context: &Context) -> Result<InputFile, Failure> {
        if self.file == Path::new("-") {
            return Ok(InputFile::from_reader("standard input", io::stdin()));
        }
        let path = source.files.file_path.clone().unwrap_or_default().join(&self.file);
        if let Some(url) = path.to_str().filter(|path| path.starts_with("s3://")) {
            return remote(url, context);
        }
        let path = context.input_path(&path)?;
        let output = self.output.path().and_then(|output| output.canonicalize().ok());
        if output.is_some() && output == path.canonicalize().ok() {
            return Err(Failure::Usage(
                "the --output would replace the file being read".to_owned(),
            ));
        }
        Ok(InputFile::from_path(path))
    }
}

fn remote(url: &str, context: &Context) -> Result<InputFile, Failure> {
    let found = context.without_project().conversion(Source::files(url))?.files()?;
    let [file] = <[_; 1]>::try_from(found).map_err(|found| {
        Failure::Usage(format!("{url} must name one file, but it matches {}", found.len()))
    })?;
    Ok(file)
}

fn show(reading: Reading<'_>) -> Result<ReadSummary, Failure> {
    let mut table = Table::default();
    let summary = reading.batches(|batch| {
        if !batch.is_empty() {
            table.set_header(batch.columns.names());
        }
        for row in batch.iter() {
            table.push(row.cells().map(|cell| Entry::plain(cell.joined())))?;
        }
        Ok(ControlFlow::Continue(()))
    })?;
    table.finish("No rows.")?;
    Ok(summary)
}
