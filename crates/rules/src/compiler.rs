//! Compiles the expressions in a register's settings, noting each mistake and what they depend on.

use std::collections::{BTreeMap, BTreeSet};

use regather_expr::{CompileError, Environment, Function, RegexDialect, Template, Variable};
use regather_record::{Mistakes, Place, Semantics};

use crate::edition::Config;

/// Which variables an expression may use. Each level has those of the ones before.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Level {
    /// A row that has no ID yet.
    Row,
    Record,
    /// A record with a class.
    Object,
    /// One value of a record.
    Value,
}

const VARIABLES: [&[Variable]; 4] = [
    &[Variable::SourceId, Variable::SourceFile, Variable::SourceSheet, Variable::ThisIndex],
    &[Variable::ThisId],
    &[Variable::ThisClass],
    &[Variable::AttrName, Variable::AttrValue],
];

pub(crate) struct Compiler<'m> {
    environments: Vec<Environment>,
    pub(crate) semantics: Semantics,
    /// The table whose settings are being compiled.
    pub(crate) place: Place,
    pub(crate) mistakes: &'m mut Mistakes,
    /// Every template so far, with its place.
    pub(crate) compiled: Vec<(Place, Template)>,
}

impl<'m> Compiler<'m> {
    pub(crate) fn new(
        config: &Config,
        register: &str,
        functions: impl IntoIterator<Item = Function>,
        mistakes: &'m mut Mistakes,
    ) -> Compiler<'m> {
        let mut environment = Environment::default();
        environment.legacy_plus(config.legacy_plus);
        if config.semantics == Semantics::Format1 {
            environment.regex_dialect(RegexDialect::Format1);
        }
        for (name, value) in &config.variables {
            environment.constant(name, value);
        }
        for function in functions {
            environment.add_function(function);
        }
        let environments = VARIABLES.iter().map(|variables| {
            for variable in *variables {
                environment.allow(*variable);
            }
            environment.clone()
        });
        let place = Place::new(["register", register]);
        Compiler {
            environments: environments.collect(),
            semantics: config.semantics,
            place,
            mistakes,
            compiled: Vec::new(),
        }
    }

    pub(crate) fn template(
        &mut self,
        name: &str,
        source: &Option<String>,
        level: Level,
    ) -> Option<Template> {
        let compiled = self.environments[level as usize].compile(source.as_ref()?);
        self.keep(name, compiled)
    }

    pub(crate) fn condition(
        &mut self,
        name: &str,
        source: &Option<String>,
        level: Level,
    ) -> Option<Template> {
        let compiled = self.environments[level as usize].compile_condition(source.as_ref()?);
        self.keep(name, compiled)
    }

    fn keep(&mut self, name: &str, compiled: Result<Template, CompileError>) -> Option<Template> {
        let place = self.place.join(name);
        let template =
            self.mistakes.absorb(compiled.map_err(|error| error.into_mistakes(&place)))?;
        self.compiled.push((place, template.clone()));
        Some(template)
    }

    pub(crate) fn templates(&self) -> impl Iterator<Item = &Template> {
        self.compiled.iter().map(|(_, template)| template)
    }

    /// The project's variables that the templates use, with their values.
    pub(crate) fn get_variables(&self) -> BTreeMap<String, String> {
        self.templates().flat_map(Template::constants).cloned().collect()
    }

    /// The added functions that the templates call.
    pub(crate) fn functions(&self) -> BTreeSet<String> {
        self.templates().flat_map(Template::functions).cloned().collect()
    }
}
