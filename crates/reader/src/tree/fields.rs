//! The nested names that a document's records have used so far, and their columns.

use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashTable};
use regather_record::{Columns, Finding};

use crate::table::ColumnNames;

/// A name within its parent. Fields are numbered in order of first appearance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Field(u32);

impl Field {
    /// The record itself.
    pub(super) const RECORD: Field = Field(0);

    #[inline]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// An attribute and a child may have the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Child,
    Attribute,
}

/// The XML namespace of a name, and the prefix that it was written with, which may be empty.
#[derive(Clone, Copy, Debug)]
pub(super) struct Namespace<'a> {
    pub(super) prefix: &'a str,
    pub(super) uri: &'a str,
}

#[derive(Clone, Debug)]
struct NamespacedName {
    uri: Box<str>,
    /// The name as it was first written, with its prefix.
    written: Box<str>,
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub(super) parent: Field,
    pub(super) kind: Kind,
    pub(super) name: Box<str>,
    /// Whether the name is written the same in any document, having nothing to escape.
    pub(super) is_plain: bool,
    /// The field of the other kind with the same parent and name.
    pub(super) twin: Option<Field>,
    /// A field gets its column when it first has a value.
    pub(super) column: Option<u32>,
    namespaced: Option<Box<NamespacedName>>,
    /// Its part of a column name, if that is not `name`.
    label: Option<Box<str>>,
}

impl Node {
    fn new(parent: Field, kind: Kind, name: &str) -> Node {
        let is_plain = !name.bytes().any(|byte| matches!(byte, ..b' ' | b'"' | b'\\'));
        Node {
            parent,
            kind,
            name: name.into(),
            is_plain,
            twin: None,
            column: None,
            namespaced: None,
            label: None,
        }
    }

    #[inline]
    pub(super) fn is_in(&self, namespace: Option<Namespace>) -> bool {
        self.namespaced.as_ref().map(|name| &*name.uri) == namespace.map(|namespace| namespace.uri)
    }

    /// Its part of a column name.
    pub(super) fn get_label(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.name)
    }

    #[inline]
    pub(super) fn key(&self) -> (Field, Kind, &str) {
        (self.parent, self.kind, &self.name)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Fields {
    nodes: Vec<Node>,
    by_key: HashTable<Field>,
    hasher: DefaultHashBuilder,
    columns: ColumnNames,
    name_bytes: usize,
}

impl Default for Fields {
    fn default() -> Fields {
        Fields {
            nodes: vec![Node::new(Field::RECORD, Kind::Child, "")],
            by_key: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
            columns: ColumnNames::default(),
            name_bytes: 0,
        }
    }
}

impl Fields {
    pub(super) fn columns(&self) -> &Arc<Columns> {
        self.columns.columns()
    }

    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    /// The size of all the names held.
    pub(super) fn name_bytes(&self) -> usize {
        self.name_bytes
    }

    #[inline]
    pub(super) fn node(&self, field: Field) -> &Node {
        &self.nodes[field.index()]
    }

    /// The field that first appeared after this one. Records mostly repeat one order.
    #[inline]
    pub(super) fn after(&self, field: Field) -> Option<(Field, &Node)> {
        Some((Field(field.0 + 1), self.nodes.get(field.index() + 1)?))
    }

    fn find(&self, key: (Field, Kind, &str)) -> Option<Field> {
        self.by_key.find(self.hasher.hash_one(key), |&field| self.node(field).key() == key).copied()
    }

    fn add(&mut self, (parent, kind, name): (Field, Kind, &str)) -> Field {
        let field = Field(self.nodes.len() as u32);
        let other = if kind == Kind::Child { Kind::Attribute } else { Kind::Child };
        let twin = self.find((parent, other, name));
        if let Some(twin) = twin {
            self.nodes[twin.index()].twin = Some(field);
        }
        self.nodes.push(Node { twin, ..Node::new(parent, kind, name) });
        self.name_bytes += name.len();
        let hash = |field: &Field| self.hasher.hash_one(self.nodes[field.index()].key());
        self.by_key.insert_unique(hash(&field), field, hash);
        field
    }

    /// Finds the field of a local name in one namespace.
    pub(super) fn find_in(
        &self,
        key: (Field, Kind, &str),
        namespace: Option<Namespace>,
    ) -> Option<Field> {
        let first = self.find(key)?;
        if self.node(first).is_in(namespace) {
            return Some(first);
        }
        self.find((key.0, key.1, &format_expanded_name(key.2, namespace)))
    }

    /// Adds a field that [`Fields::find_in`] does not find. Of siblings that share a local name,
    /// all but one have their prefix in their columns' names.
    pub(super) fn add_in(
        &mut self,
        key: (Field, Kind, &str),
        namespace: Option<Namespace>,
    ) -> Field {
        let (parent, kind, name) = key;
        let prefix = namespace.map_or("", |namespace| namespace.prefix);
        let written = if prefix.is_empty() { name.to_owned() } else { format!("{prefix}:{name}") };
        let Some(first) = self.find(key) else {
            let field = self.add(key);
            if let Some(Namespace { uri, .. }) = namespace {
                self.name_bytes += uri.len() + written.len();
                let name = NamespacedName { uri: uri.into(), written: written.into() };
                self.nodes[field.index()].namespaced = Some(Box::new(name));
            }
            return field;
        };
        // The first yields the local name to one without a prefix, unless its column exists.
        let first = &mut self.nodes[first.index()];
        if prefix.is_empty() && first.column.is_none() {
            first.label = first.namespaced.as_ref().map(|name| name.written.clone());
        }
        self.name_bytes += written.len();
        let field = self.add((parent, kind, &format_expanded_name(name, namespace)));
        self.nodes[field.index()].label = Some(written.into());
        field
    }

    /// Gives a field its column, with a warning if that could not have the field's own name.
    pub(super) fn add_column(&mut self, field: Field) -> Option<Finding> {
        let shared = self.node(field).twin.and_then(|twin| self.node(twin).column);
        self.nodes[field.index()].column = shared.or(Some(self.columns().len() as u32));
        if shared.is_some() {
            return None;
        }
        let name = self.dotted_name(field);
        self.name_bytes += name.len();
        self.columns.add(&name)
    }

    fn dotted_name(&self, field: Field) -> String {
        let lineage = std::iter::successors(Some(field), |&field| Some(self.node(field).parent));
        let mut names: Vec<&str> = lineage
            .take_while(|&field| field != Field::RECORD)
            .map(|field| self.node(field).get_label())
            .collect();
        names.reverse();
        names.join(".")
    }
}

/// `{URI}NAME`, or `{NAME` without a namespace. No XML name equals either.
fn format_expanded_name(name: &str, namespace: Option<Namespace>) -> String {
    match namespace {
        Some(Namespace { uri, .. }) => format!("{{{uri}}}{name}"),
        None => format!("{{{name}"),
    }
}
