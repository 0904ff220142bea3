//! Flattens an element into a row.

use smallvec::SmallVec;

use super::element::Visitor;
use super::entities::Resolver;
use super::namespaces::{Scope, split_prefix};
use super::tokens::Tag;
use crate::tree::Fault;
use crate::tree::fields::{Field, Kind, Namespace};
use crate::tree::rows::{Role, Rows};

pub(super) struct Flattener<'a, 'b> {
    rows: &'a mut Rows<'b>,
    resolver: &'a Resolver<'a>,
    record: Tag<'a>,
    record_prefix: Option<&'a str>,
    /// The namespace scope inside the record's start tag.
    record_scope: &'a Scope,
    /// The scope inside each open descendant that declares a namespace, with its depth.
    inner_scopes: Vec<(usize, Scope)>,
    open: SmallVec<Field, 8>,
}

impl<'a, 'b> Flattener<'a, 'b> {
    pub(super) fn new(
        rows: &'a mut Rows<'b>,
        resolver: &'a Resolver<'a>,
        record: Tag<'a>,
        record_scope: &'a Scope,
    ) -> Self {
        Flattener {
            rows,
            resolver,
            record,
            record_prefix: split_prefix(record.name).0,
            record_scope,
            inner_scopes: Vec::new(),
            open: SmallVec::new(),
        }
    }

    /// Starts an occurrence of the child element `name`. Children in their record's namespace have
    /// none in their field, so records of different namespaces share columns.
    #[inline(always)]
    fn start_child(&mut self, parent: Field, name: &str) -> Result<Field, Fault> {
        // A name that equals the predicted local name has no prefix to look for.
        if self.record_prefix.is_none()
            && self.inner_scopes.is_empty()
            && let Some(field) = self.rows.start_predicted_field((parent, Kind::Child, name), None)
        {
            return Ok(field);
        }
        self.start_namespaced_child(parent, name)
    }

    fn start_namespaced_child(&mut self, parent: Field, name: &str) -> Result<Field, Fault> {
        let (prefix, local_name) = split_prefix(name);
        let mut namespace = None;
        if prefix != self.record_prefix || !self.inner_scopes.is_empty() {
            let scope = self.inner_scopes.last().map_or(self.record_scope, |(_, scope)| scope);
            let prefix = prefix.unwrap_or_default();
            let uri = scope.resolve(prefix);
            if uri != self.record_scope.resolve(self.record_prefix.unwrap_or_default()) {
                namespace = Some(Namespace { prefix, uri });
            }
        }
        self.rows.start_namespaced_field((parent, Kind::Child, local_name), namespace)
    }
}

impl Visitor for Flattener<'_, '_> {
    #[inline]
    fn open(&mut self, tag: Tag) -> Result<(), Fault> {
        let mut field = Field::RECORD;
        if let Some(&parent) = self.open.last() {
            let scope = self.inner_scopes.last().map_or(self.record_scope, |(_, scope)| scope);
            if let Some(scope) = scope.enter(tag, self.resolver)? {
                self.inner_scopes.push((self.open.len(), scope));
            }
            field = self.start_child(parent, tag.name)?;
        }
        self.open.push(field);
        let scope = self.inner_scopes.last().map_or(self.record_scope, |(_, scope)| scope);
        tag.attributes(self.resolver, |name, value| {
            push_attribute(self.rows, field, scope, name, value)
        })
    }

    #[inline]
    fn close(&mut self, text: &str, has_children: bool) -> Result<(), Fault> {
        let field = self.open.pop().unwrap_or(Field::RECORD);
        self.inner_scopes.pop_if(|(depth, _)| *depth == self.open.len());
        match field {
            _ if text.is_empty() && has_children => Ok(()),
            Field::RECORD if text.is_empty() && self.record.has_attributes(self.resolver) => Ok(()),
            Field::RECORD => {
                let name = split_prefix(self.record.name).1;
                let field = self.rows.get_unaligned_field(Field::RECORD, name)?;
                self.rows.push(field, Role::Single, text)
            }
            field => self.rows.push(field, Role::Single, text),
        }
    }

    #[inline]
    fn leaf(&mut self, name: &str, text: &str) -> Result<(), Fault> {
        let parent = self.open.last().copied().unwrap_or(Field::RECORD);
        let field = self.start_child(parent, name)?;
        self.rows.push(field, Role::Single, text)
    }
}

/// Adds the attribute `name`, as written in `scope`, to the element that has the field `parent`.
#[inline]
pub(super) fn push_attribute(
    rows: &mut Rows,
    parent: Field,
    scope: &Scope,
    name: &str,
    value: &str,
) -> Result<(), Fault> {
    let Some((namespace, local_name)) = scope.resolve_attribute(name) else { return Ok(()) };
    let field = rows.start_namespaced_field((parent, Kind::Attribute, local_name), namespace)?;
    rows.push(field, Role::Single, value)
}
