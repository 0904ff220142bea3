//! `regather findings` and `regather validate`.

use std::io::{self, BufWriter, Write};
use std::str::FromStr;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use regather::{Code, Finding, Mistake, Severity};

use crate::context::Context;
use crate::outcome::{Failure, Outcome};
use crate::output::Listing;
use crate::terminal::{Entry, Stdout, Table, position, severity_style};

#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  regather findings --severity error
  regather findings --run 3 --code orphan-record --format jsonl

In JSON Lines, a rejected row's finding holds its cells.")]
pub(crate) struct Findings {
    /// A past run [default: the latest run or transfer]
    #[arg(long)]
    run: Option<u64>,
    #[command(flatten)]
    choice: Choice,
}

impl Findings {
    pub(crate) fn execute(self, context: &Context) -> Result<Outcome, Failure> {
        let mut list = List::new(self.choice);
        for finding in context.snapshot(None)?.findings(self.run)? {
            list.add(&finding?)?;
        }
        list.finish()
    }
}

#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  regather validate
  regather validate --code missing-attribute --code dangling-reference")]
pub(crate) struct Validate {
    #[command(flatten)]
    choice: Choice,
}

impl Validate {
    pub(crate) fn execute(self, context: &Context) -> Result<Outcome, Failure> {
        let mut list = List::new(self.choice);
        context.snapshot(None)?.validate(|finding| Ok(list.add(&finding)?))?;
        list.finish()
    }
}

#[derive(Debug, Args)]
struct Choice {
    /// Only findings with this code
    #[arg(long, value_parser = one_of(Code::ALL, Code::name), hide_possible_values = true)]
    code: Vec<Code>,
    /// Only findings at least this grave
    #[arg(long, default_value = "info", ignore_case = true)]
    #[arg(value_parser = one_of(Severity::ALL, Severity::name))]
    severity: Severity,
    #[command(flatten)]
    listing: Listing,
}

/// One of these keywords, which help and completions can then list.
fn one_of<T>(all: &[T], name: fn(T) -> &'static str) -> impl TypedValueParser<Value = T> + use<T>
where
    T: Copy + FromStr<Err = Mistake> + Send + Sync + 'static,
{
    PossibleValuesParser::new(all.iter().copied().map(name)).try_map(|word| word.parse())
}

impl Choice {
    fn wants(&self, finding: &Finding) -> bool {
        finding.severity >= self.severity
            && (self.code.is_empty() || self.code.contains(&finding.code))
    }
}

struct List {
    choice: Choice,
    form: Form,
}

enum Form {
    Table(Table),
    Lines(BufWriter<Stdout>),
}

impl List {
    fn new(choice: Choice) -> List {
        let form = if choice.listing.is_table() {
            Form::Table(
                Table::new(["severity", "code", "id", "where", "message"]).ending_in_prose(),
            )
        } else {
            Form::Lines(BufWriter::with_capacity(1 << 16, Stdout::new()))
        };
        List { choice, form }
    }

    fn add(&mut self, finding: &Finding) -> io::Result<()> {
        match &mut self.form {
            _ if !self.choice.wants(finding) => Ok(()),
            Form::Table(table) => {
                let job = finding.register.as_ref().or(finding.connector.as_ref());
                table.push([
                    Entry::new(severity_style(finding.severity), finding.severity),
                    Entry::plain(finding.code),
                    Entry::plain(finding.id.as_deref().unwrap_or_default()),
                    Entry::plain(position(
                        finding.file.as_ref().or(job).map_or_default(String::as_str),
                        finding.line,
                    )),
                    Entry::plain(&finding.message),
                ])
            }
            Form::Lines(out) => {
                serde_json::to_writer(&mut *out, finding)?;
                out.write_all(b"\n")
            }
        }
    }

    fn finish(self) -> Result<Outcome, Failure> {
        match self.form {
            Form::Table(table) => table.finish("No findings.")?,
            Form::Lines(mut out) => out.flush()?,
        }
        Ok(Outcome::Done)
    }
}
