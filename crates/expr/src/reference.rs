//! What is said of each function, and the reference page made from it.

use std::fmt;

/// What the reference says of a function. It displays as a page of help.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Declaration {
    /// The name, as the docs spell it.
    pub name: String,
    /// Its other names.
    pub aliases: Vec<String>,
    /// The version of an added function, if it was given one.
    pub version: String,
    /// The heading that it is listed under.
    pub family: String,
    /// The names of its arguments. `?` follows an optional one, and `...` one that repeats.
    pub parameters: String,
    /// What it gives.
    pub summary: String,
    /// Calls of it, with their results.
    pub examples: Vec<Example>,
}

/// An expression and its value.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Example {
    /// The expression, without delimiters.
    pub expression: String,
    /// Its value, as [`Value::to_literal`](crate::Value::to_literal) writes it.
    pub result: String,
}

impl Declaration {
    /// The name with its parameters, such as `left(text, count)`.
    pub fn signature(&self) -> String {
        format!("{}({})", self.name, self.parameters)
    }
}

impl fmt::Display for Declaration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}\n\n{}\n", self.signature(), self.summary)?;
        if !self.aliases.is_empty() {
            writeln!(formatter, "Also called {}.", self.aliases.join(", "))?;
        }
        if !self.examples.is_empty() {
            writeln!(formatter)?;
        }
        self.examples.iter().try_for_each(|Example { expression, result }| {
            writeln!(formatter, "    << {expression} >>  gives  {result}")
        })
    }
}

/// The declarations as Markdown: a section with a table for each run of one family.
pub fn reference(declarations: &[Declaration]) -> String {
    let mut page = String::new();
    for family in declarations.chunk_by(|left, right| left.family == right.family) {
        page += &format!(
            "\n## {}\n\n| Function | Gives | Examples |\n|---|---|---|\n",
            family[0].family
        );
        for function in family {
            let aliases = function.aliases.iter().map(|alias| format!("<br>also `{alias}`"));
            let examples = function.examples.iter();
            let examples =
                examples.map(|example| format!("`{}` → `{}`", example.expression, example.result));
            let cells = [
                format!("`{}`{}", function.signature(), aliases.collect::<String>()),
                function.summary.clone(),
                examples.collect::<Vec<_>>().join("<br>"),
            ];
            page += &format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
        }
    }
    page
}
