//! The namespace declarations that are in scope at an element.

use std::sync::Arc;

use hashbrown::HashMap;

use super::entities::Resolver;
use super::tokens::Tag;
use crate::tree::Fault;
use crate::tree::fields::Namespace;

const SCHEMA_INSTANCE: &str = "http://www.w3.org/2001/XMLSchema-instance";

/// A linked list with a node for each enclosing element that declares a namespace.
#[derive(Clone, Debug)]
pub(super) struct Scope(Option<Arc<Declarations>>);

#[derive(Debug)]
struct Declarations {
    /// The URI of each prefix. The default namespace has the empty prefix.
    uris: HashMap<String, String>,
    parent: Scope,
}

impl Scope {
    pub(super) const EMPTY: &Scope = &Scope(None);

    /// Returns the scope inside `tag`, or `None` if it declares no namespace.
    #[inline]
    pub(super) fn enter(&self, tag: Tag, resolver: &Resolver) -> Result<Option<Scope>, Fault> {
        if !tag.may_declare_namespaces(resolver) {
            return Ok(None);
        }
        let mut uris = HashMap::new();
        tag.visit_namespace_declarations(resolver, |prefix, uri| {
            uris.insert(prefix.to_owned(), uri.to_owned());
        })?;
        if uris.is_empty() {
            return Ok(None);
        }
        Ok(Some(Scope(Some(Arc::new(Declarations { uris, parent: self.clone() })))))
    }

    /// Returns the URI of `prefix`. An undeclared prefix stands for itself.
    pub(super) fn resolve<'a>(&'a self, prefix: &'a str) -> &'a str {
        let mut scope = self;
        while let Some(declarations) = &scope.0 {
            if let Some(uri) = declarations.uris.get(prefix) {
                return uri;
            }
            scope = &declarations.parent;
        }
        prefix
    }

    /// Splits an attribute's name into its namespace and local name. Returns `None` for `xsi:nil`,
    /// which only says that its element is empty.
    #[inline]
    pub(super) fn resolve_attribute<'a>(
        &'a self,
        name: &'a str,
    ) -> Option<(Option<Namespace<'a>>, &'a str)> {
        let (Some(prefix), local_name) = split_prefix(name) else { return Some((None, name)) };
        let uri = self.resolve(prefix);
        if local_name == "nil" && matches!(uri, SCHEMA_INSTANCE | "xsi") {
            return None;
        }
        Some((Some(Namespace { prefix, uri }), local_name))
    }
}

/// Compares only the innermost declarations: a position compares the scope of every ancestor.
impl PartialEq for Scope {
    fn eq(&self, other: &Scope) -> bool {
        self.0.as_ref().map(|node| &node.uris) == other.0.as_ref().map(|node| &node.uris)
    }
}

impl Eq for Scope {}

/// Unlinks the list in a loop, as `max_depth` may allow more nodes than recursion does.
impl Drop for Declarations {
    fn drop(&mut self) {
        while let Some(mut parent) = self.parent.0.take().and_then(Arc::into_inner) {
            self.parent.0 = parent.parent.0.take();
        }
    }
}

/// Splits a name into its prefix and its local name.
#[inline]
pub(super) fn split_prefix(name: &str) -> (Option<&str>, &str) {
    match name.bytes().position(|byte| byte == b':') {
        Some(colon) => (Some(&name[..colon]), &name[colon + 1..]),
        None => (None, name),
    }
}
