//! Fields and variables.

use std::ops::Range;

use regather_record::text::{excerpt, name_key, nearest};

use super::{Compiler, Shape};
use crate::Variable;
use crate::error::Problem;
use crate::program::{Constant, Op};

impl Compiler<'_> {
    pub(super) fn field(&mut self, name: &str) -> Shape {
        let index = *self.fields.entry(name_key(name)).or_insert_with(|| {
            self.usage.fields.push(name.to_owned());
            self.usage.fields.len() - 1
        });
        self.code.emit(Op::Field(index))
    }

    pub(super) fn variable(&mut self, name: &str, span: Range<usize>) -> Shape {
        let key = name_key(name);
        if let Some(&variable) =
            self.environment.variables.iter().find(|variable| variable.name() == key)
        {
            if !self.usage.variables.contains(&variable) {
                self.usage.variables.push(variable);
            }
            return self.code.emit(Op::Variable(variable));
        }
        if let Some((_, text)) =
            self.environment.constants.iter().find(|(known, _)| name_key(known) == key)
        {
            self.usage.constants.push((key, text.to_string()));
            return self.code.constant(Constant::Text(text.clone()));
        }
        self.report(|compiler| compiler.unknown_variable(name, span));
        self.code.constant(Constant::Null)
    }

    fn unknown_variable(&self, name: &str, span: Range<usize>) -> Problem {
        let written = excerpt(&self.source[span.clone()]);
        let constants = self.environment.constants.iter().map(|(name, _)| name.as_str());
        let supplied =
            Variable::ALL.iter().filter(|variable| self.environment.variables.contains(variable));
        let known: Vec<&str> = supplied.map(|variable| variable.name()).chain(constants).collect();
        let choices = match known.iter().take(12).map(|name| spelling(name)).collect::<Vec<_>>() {
            choices if choices.is_empty() => "no variables are defined here".to_owned(),
            choices => format!("the variables here are {}", choices.join(", ")),
        };
        if Variable::ALL.iter().any(|variable| variable.name() == name_key(name)) {
            return Problem::new(format!("`{written}` has no value here"), span).with_help(choices);
        }
        // `$attr.value` reads as `$attr` and a call.
        let dotted = &self.source[span.start + 1..];
        let unbracketed =
            known.iter().copied().find(|known| known.contains('.') && dotted.starts_with(known));
        let help = unbracketed.or_else(|| nearest(name, known.iter().copied()));
        Problem::new(format!("unknown variable `{written}`"), span)
            .with_help(help.map_or(choices, |name| format!("did you mean {}?", spelling(name))))
    }
}

fn spelling(variable: &str) -> String {
    if variable.chars().all(|character| character.is_alphanumeric() || character == '_') {
        format!("`${variable}`")
    } else {
        format!("`$[{variable}]`")
    }
}
