//! What a template may name.

use std::sync::Arc;

use regather_record::text::name_key;

use crate::compile::{self, Purpose};
use crate::{CompileError, Declaration, Function, RegexDialect, Template, Variable, functions};

/// The variables and functions that templates are compiled against. The default has the built-in
/// functions and no variables.
///
/// ```
/// use regather_expr::{Environment, Value};
///
/// let mut environment = Environment::default();
/// environment.constant("site", "North");
/// let template = environment.compile("<< $site.left(1) >>-<< 6 * 7 >>")?;
/// assert_eq!(template.constant(), Some(&Value::from("N-42")));
/// # Ok::<(), regather_expr::CompileError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub(crate) constants: Vec<(String, Arc<str>)>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) functions: Vec<Function>,
    pub(crate) legacy_plus: bool,
    pub(crate) regex_dialect: RegexDialect,
}

impl Environment {
    /// Defines `$name`, in place of any earlier value.
    pub fn constant(&mut self, name: impl AsRef<str>, text: impl AsRef<str>) -> &mut Self {
        let key = name_key(name.as_ref());
        self.constants.retain(|(known, _)| name_key(known) != key);
        self.constants.push((name.as_ref().to_owned(), text.as_ref().into()));
        self
    }

    /// Lets templates use a variable that comes with each row.
    pub fn allow(&mut self, variable: Variable) -> &mut Self {
        self.variables.push(variable);
        self
    }

    /// Makes `+` join text, as `&` does.
    pub fn legacy_plus(&mut self, joins: bool) -> &mut Self {
        self.legacy_plus = joins;
        self
    }

    /// Selects how regexes are read, including those that are compiled during evaluation.
    #[doc(hidden)]
    pub fn regex_dialect(&mut self, dialect: RegexDialect) -> &mut Self {
        self.regex_dialect = dialect;
        self
    }

    /// Adds a function, in place of any other of its name.
    pub fn add_function(&mut self, function: Function) -> &mut Self {
        self.functions.retain(|known| !known.name().eq_ignore_ascii_case(function.name()));
        self.functions.push(function);
        self
    }

    /// Compiles text with `<< expression >>` parts.
    pub fn compile(&self, template: &str) -> Result<Template, CompileError> {
        compile::compile(self, template, Purpose::Value)
    }

    /// Compiles a condition. Plain text would always be true, so it is a mistake here, and white
    /// space outside the delimiters is ignored.
    pub fn compile_condition(&self, template: &str) -> Result<Template, CompileError> {
        compile::compile(self, template, Purpose::Condition)
    }

    /// Every function: the built-in ones by family, then the added ones.
    pub fn declarations(&self) -> Vec<Declaration> {
        let built_in = functions::all().map(|builtin| builtin.declaration());
        let visible = built_in.filter(|declaration| self.added(&declaration.name).is_none());
        visible
            .chain(self.functions.iter().map(|function| function.declaration().clone()))
            .collect()
    }

    /// The function with this name or alias.
    pub(crate) fn declaration(&self, name: &str) -> Option<Declaration> {
        let added = self.added(name).map(|function| function.declaration().clone());
        added.or_else(|| functions::find(name).map(|builtin| builtin.declaration()))
    }

    /// The name or alias of a function that is most like `name`, for a suggestion.
    pub(crate) fn nearest_function(&self, name: &str) -> Option<&str> {
        let built_in = functions::all().flat_map(|builtin| builtin.names.iter().copied());
        let names =
            self.functions.iter().map(Function::name).chain(built_in.map(|name| -> &str { name }));
        regather_record::text::nearest(name, names)
    }

    pub(crate) fn added(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name().eq_ignore_ascii_case(name))
    }
}
