//! `regather functions`, `schema` and `completions`: what the program knows of itself.

use std::io::{self, Write};

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use regather::expr::Declaration;

use crate::outcome::{Failure, Outcome};
use crate::terminal::{NOTABLE, PLAIN, STRONG, Stdout, paint};

#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  regather functions\n  regather functions padLeft")]
pub(crate) struct Functions {
    /// One function, to see it with its examples
    name: Option<String>,
}

impl Functions {
    pub(crate) fn execute(self) -> Result<Outcome, Failure> {
        let functions = regather::functions();
        match &self.name {
            Some(name) => Stdout::show(find(name, &functions)?)?,
            None => list(&functions)?,
        }
        Ok(Outcome::Done)
    }
}

fn find<'a>(name: &str, functions: &'a [Declaration]) -> Result<&'a Declaration, Failure> {
    let names = |function: &'a Declaration| [&function.name].into_iter().chain(&function.aliases);
    let found =
        functions.iter().find(|function| names(function).any(|it| it.eq_ignore_ascii_case(name)));
    let known = functions.iter().flat_map(names).map(String::as_str);
    found.ok_or_else(|| Failure::unknown("function", name, known))
}

fn list(functions: &[Declaration]) -> io::Result<()> {
    let mut lines = Vec::new();
    for family in functions.chunk_by(|left, right| left.family == right.family) {
        lines.push(paint(STRONG, &family[0].family));
        for function in family {
            let aliases = function.aliases.iter().map(|alias| format!(" / {alias}"));
            lines.push(format!(
                "  {}{}",
                paint(NOTABLE, function.signature()),
                aliases.collect::<String>()
            ));
            lines.push(format!("      {}", paint(PLAIN, &function.summary)));
        }
        lines.push(String::new());
    }
    Stdout::show(lines.join("\n"))
}

#[derive(Debug, Args)]
#[command(after_help = "\
Example:
  regather schema > regather.schema.json

With `#:schema regather.schema.json` as its first line, Taplo-based editors complete regather.toml.")]
pub(crate) struct Schema {}

impl Schema {
    pub(crate) fn execute(self) -> Result<Outcome, Failure> {
        Stdout::show(format_args!("{:#}\n", regather::project_schema()))?;
        Ok(Outcome::Done)
    }
}

#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  source <(regather completions bash)
  regather completions fish > ~/.config/fish/completions/regather.fish")]
pub(crate) struct Completions {
    /// The shell [default: the one in $SHELL, else bash]
    shell: Option<Shell>,
}

impl Completions {
    pub(crate) fn execute(self) -> Result<Outcome, Failure> {
        let shell = self.shell.or_else(Shell::from_env).unwrap_or(Shell::Bash);
        // The generator panics when a write fails, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut crate::Cli::command(), "regather", &mut script);
        Stdout::new().write_all(&script)?;
        Ok(Outcome::Done)
    }
}
