//! `regather init`: a first project file, from a look at the user's own files.

mod guess;
mod sheets;
mod survey;

use std::fmt::Write as _;
use std::fs::File;
use std::io::Write as _;
use std::path::{Path, PathBuf};

use clap::Args;
use regather::source::InputFile;
use regather::{PROJECT_FILE, Source};

use crate::context::{Assignment, Context, as_toml, assignment};
use crate::outcome::{Failure, Outcome};
use crate::terminal::{self, PLAIN, STRONG, paint, say};
use guess::Guess;
use survey::Survey;

const OPENING: &str = r#"# `regather check` checks this file, and `regather run` brings the objects up to date.

# A class library gives the parties' differing columns one name, with types and units.
# library = "library.toml"

# Every register inherits these.
[defaults]
category = "Tag"      # or Doc, Gen, Phy
ignore_empty = true   # an empty cell leaves room for another register's value
# capture_method = "Full"   # if each issue of a list is complete: what it leaves out is deleted

# A row of a Primary register makes an object; a row of a Secondary one only adds to it.
# Where registers disagree, the lower priority wins. `file_name` may be a pattern such as
# "tags-*.csv", so that later issues are picked up.
"#;

const CLOSING: &str = r#"
# Each run can keep a table up to date: csv, tsv, jsonl, parquet or xlsx.
# [publish.table]
# path = "out/objects.xlsx"
"#;

#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  regather init tags.csv vendor.xlsx
  regather init old-export.csv --set encoding=windows-1252")]
pub(crate) struct Init {
    /// The lists, the most trusted first
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A setting that the files need to be read, as for `read`
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = assignment)]
    settings: Vec<Assignment>,
}

impl Init {
    pub(crate) fn execute(self, context: &Context) -> Result<Outcome, Failure> {
        let project = context.folder().join(PROJECT_FILE);
        if project.symlink_metadata().is_ok() {
            let path = project.trim_prefix(".").display();
            return Err(Failure::Usage(format!("{path} exists already, and is left as it is")));
        }
        context.conversion(&self.settings)?;
        let mut registers: Vec<Draft> = Vec::new();
        for file in &self.files {
            let draft =
                Draft::new(&context.input_path(file)?, &self.settings, &registers, context)?;
            registers.push(draft);
        }
        let mut text = OPENING.to_owned();
        for (draft, priority) in registers.iter().zip(1..) {
            text += &draft.table(priority);
        }
        let written = std::fs::create_dir_all(context.folder())
            .and_then(|()| File::create_new(&project)?.write_all((text + CLOSING).as_bytes()));
        written.map_err(|error| Failure::file(&project, error))?;

        say(format_args!("Wrote {PROJECT_FILE}. Check that the ID columns are the right ones:"));
        for Draft { name, guess, .. } in &registers {
            say(format_args!("  {}: {}", paint(PLAIN, name), paint(STRONG, &guess.id)));
        }
        context.suggest(
            "Then:",
            &[
                ("run", "capture the files and consolidate them"),
                ("export --output objects.xlsx", "write the objects as a workbook"),
                ("report --output report.html", "see where the files disagree"),
            ],
        );
        Ok(Outcome::Done)
    }
}

/// The register that one file becomes.
struct Draft {
    name: String,
    /// Relative to the project if it lies within it.
    path: PathBuf,
    survey: Survey,
    guess: Guess,
}

impl Draft {
    fn new(
        path: &Path,
        given: &[Assignment],
        earlier: &[Draft],
        context: &Context,
    ) -> Result<Draft, Failure> {
        check_name(path, context)?;
        let known_ids =
            earlier.iter().flat_map(|draft| draft.survey.sample.values(&draft.guess.id));
        let mut survey =
            Survey::of(&InputFile::from_path(path), given, &known_ids.collect(), context)?;
        let Some(guess) = survey.guess.take() else {
            terminal::show_findings(&survey.summary.findings);
            return Err(Failure::Usage(format!(
                "no table was found in {}, so no project was written; --set NAME=VALUE gives a setting",
                path.display()
            )));
        };
        Ok(Draft {
            name: free_name(path, earlier),
            path: within(context.folder(), path),
            survey,
            guess,
        })
    }

    fn table(&self, priority: u32) -> String {
        let key =
            if self.name.is_ascii() { self.name.clone() } else { format!("\"{}\"", self.name) };
        let mut table = format!("\n[register.{key}]\nregister_type = \"Primary\"\n");
        let folder = self.path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let settings = [
            ("file_path", folder.map(Path::to_string_lossy)),
            ("file_name", self.path.file_name().map(|name| name.to_string_lossy())),
            ("id_column", Some(self.guess.id.as_str().into())),
            ("name_column", self.guess.name.as_deref().map(Into::into)),
            ("class_column", self.guess.class.as_deref().map(Into::into)),
        ];
        for (name, value) in settings {
            if let Some(value) = value {
                let _ = writeln!(table, "{name} = {}", toml::Value::from(&*value));
            }
        }
        let Survey { settings, summary, sample, .. } = &self.survey;
        let _ = writeln!(table, "{}priority = {priority}", as_toml(settings));
        let layout = &summary.layout;
        let found = [
            layout.content_type.map(|format| format!("Read as {format}")),
            layout.text_delimiter.as_ref().map(|delimiter| format!("split at {delimiter:?}")),
            self.survey.get_sheet().map(|sheet| format!("sheet {sheet:?}")),
            layout.header_row.as_ref().map(|row| format!("header in row {row}")),
        ];
        let _ =
            writeln!(table, "# {}.", found.into_iter().flatten().collect::<Vec<_>>().join(", "));
        let _ = writeln!(table, "# Columns: {}", terminal::harmless(&sample.column_list()));
        table
    }
}

/// In a project file a name is a pattern, which must find this file and no other.
fn check_name(path: &Path, context: &Context) -> Result<(), Failure> {
    let mut source = Source::default();
    source.files.file_path = path.parent().map(Path::to_owned);
    source.files.file_name = path.file_name().map(|name| name.to_string_lossy().into_owned());
    let reads_environment =
        within(context.folder(), path).with_file_name("").to_string_lossy().contains("${");
    let fault = match context.without_project().conversion(source)?.files()?.len() {
        _ if reads_environment => "would take the `${` in its path for a name in the environment",
        0 => "reads only ordinary files that are not hidden or temporary",
        1 => return Ok(()),
        _ => "would take other files for it too",
    };
    Err(Failure::Usage(format!("rename or copy {}, as a register {fault}", path.display())))
}

/// A register name made of the file's, which no earlier register has.
fn free_name(path: &Path, earlier: &[Draft]) -> String {
    let stem = path.file_prefix().unwrap_or_default().to_string_lossy().to_lowercase();
    let words =
        stem.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let plain = words.collect::<Vec<_>>().join("-");
    let plain = if plain.is_empty() { "list".to_owned() } else { plain };
    let numbered = (2..).map(|number| format!("{plain}-{number}"));
    let mut names = [plain.clone()].into_iter().chain(numbered);
    names.find(|name| earlier.iter().all(|draft| draft.name != *name)).unwrap_or_default()
}

fn within(project: &Path, file: &Path) -> PathBuf {
    let whole = |path: &Path| {
        path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or(path.to_owned())
    };
    let folder = whole(&file.with_file_name("."));
    folder.trim_prefix(whole(project)).join(file.file_name().unwrap_or_default())
}
