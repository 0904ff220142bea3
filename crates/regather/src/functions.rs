//! The functions that expressions can call.

use regather_expr::{Declaration, Environment};
use regather_library::Library;
use regather_record::Category;

/// What is said of every function that Regather has: the built-in ones by family, and then those
/// that only a register's interpret settings can call.
///
/// ```
/// assert!(regather::functions().iter().any(|function| function.name == "resolveId"));
/// ```
pub fn functions() -> Vec<Declaration> {
    let mut all = Environment::default().declarations();
    all.push(regather_rules::lookup_declaration());
    let of_library = Library::from_toml("").map(|library| library.functions(None, Category::Tag));
    all.extend(of_library.iter().flatten().map(|function| function.declaration().clone()));
    all
}
