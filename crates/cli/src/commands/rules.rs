//! `regather rules`: the rules that a connector's fields can have.

use clap::Args;
use regather::connector::{Catalogue, Description};

use crate::outcome::{Failure, Outcome};
use crate::terminal::{FAINT, NOTABLE, Stdout, paint};

#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  regather rules\n  regather rules lookup-value")]
pub(crate) struct Rules {
    /// One rule, to see it with its example
    code: Vec<String>,
}

impl Rules {
    pub(crate) fn execute(self) -> Result<Outcome, Failure> {
        let (catalogue, code) = (Catalogue::default(), self.code.join(" "));
        let text = match catalogue.find(&code).map(|rule| rule.describe()) {
            Some(rule) => entry(&rule) + &example(&rule),
            None if code.is_empty() => {
                Vec::from_iter(catalogue.descriptions().map(|it| entry(&it))).join("\n")
            }
            None => {
                let codes = catalogue.descriptions().map(|rule| rule.code);
                return Err(Failure::unknown("rule", &code, codes));
            }
        };
        Stdout::show(text)?;
        Ok(Outcome::Done)
    }
}

fn entry(Description { code, kind, parameter, summary, .. }: &Description) -> String {
    let parameter =
        if parameter.is_empty() { String::new() } else { format!("    Parameter: {parameter}\n") };
    format!(
        "{} {}\n    {summary}\n{parameter}",
        paint(NOTABLE, code),
        paint(FAINT, format_args!("({kind})"))
    )
}

fn example(rule: &Description) -> String {
    let Some(example) = rule.example else { return String::new() };
    let indented =
        |text: &str| text.lines().map(|line| format!("    {line}\n")).collect::<String>();
    let [fields, input, output] =
        [&example.fields.join("\n"), example.input, example.output].map(indented);
    format!("\nThe fields\n{fields}turn\n{input}into\n{output}")
}
