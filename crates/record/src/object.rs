//! Consolidated objects and their changes.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::{Value, text};

crate::keywords! {
    /// The kind of thing that a register lists. Objects are listed in this order.
    pub enum Category by 3 {
        /// Documents.
        Doc = "Doc",
        /// Anything else.
        Gen = "Gen",
        /// Physical equipment.
        Phy = "Phy",
        /// Tags: the functions of a plant.
        Tag = "Tag",
    }
}

/// One thing, as all its registers together describe it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Object {
    /// Its category.
    pub category: Category,
    /// The context in which its ID is unique.
    pub context: Option<String>,
    /// Its ID, as the best Primary register spells it.
    pub id: String,
    /// Its class.
    pub class: Option<String>,
    /// Its name.
    pub name: Option<String>,
    /// Its attributes.
    pub attributes: Vec<Attribute>,
    /// Its links to other objects.
    pub associations: Vec<Association>,
}

/// The winning value of one attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attribute {
    /// The attribute's ID in the library, or its header when there is no library.
    pub name: String,
    /// The value, which may be blank.
    pub value: Value,
    /// Its unit.
    pub unit: Option<String>,
}

/// An object's links of one type.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Association {
    /// The association type.
    pub name: String,
    /// The IDs linked to, distinct and sorted. One in a context is `CONTEXT|ID`.
    pub targets: Vec<String>,
}

impl Object {
    /// The attribute with this name, ignoring case.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| text::compare_folded(&attribute.name, name).is_eq())
    }

    /// The text of the attribute with this name, if it has one value.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.attribute(name)?.value.as_text()
    }

    /// The targets of the association type with this name, ignoring case.
    pub fn targets(&self, name: &str) -> &[String] {
        let found =
            self.associations.iter().find(|it| text::compare_folded(&it.name, name).is_eq());
        found.map_or_default(|association| &association.targets[..])
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_object(
            serializer,
            self.category,
            [self.context.as_deref(), Some(&self.id), self.class.as_deref(), self.name.as_deref()],
            self.attributes.iter().map(|Attribute { name, value, unit }| {
                (name.as_str(), value, unit.as_deref().unwrap_or_default())
            }),
            self.associations.iter().map(|links| (links.name.as_str(), &links.targets)),
        )
    }
}

struct MapOf<I>(I);

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for MapOf<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

/// The one shape of an object in output. `head` is its context, ID, class and name.
pub(crate) fn serialize_object<'a, S: Serializer>(
    serializer: S,
    category: Category,
    head: [Option<&str>; 4],
    attributes: impl Iterator<Item = (&'a str, impl Serialize, &'a str)> + Clone,
    associations: impl Iterator<Item = (&'a str, impl Serialize)> + Clone,
) -> Result<S::Ok, S::Error> {
    fn unless_empty<'a, M: SerializeMap>(
        map: &mut M,
        key: &str,
        entries: impl Iterator<Item = (&'a str, impl Serialize)> + Clone,
    ) -> Result<(), M::Error> {
        entries.clone().next().map_or(Ok(()), |_| map.serialize_entry(key, &MapOf(entries)))
    }

    let mut map = serializer.serialize_map(None)?;
    map.serialize_entry("category", &category)?;
    for (key, text) in ["context", "id", "class", "name"].into_iter().zip(head) {
        text.map_or(Ok(()), |text| map.serialize_entry(key, text))?;
    }
    let units = attributes.clone().map(|(name, _, unit)| (name, unit));
    unless_empty(&mut map, "attributes", attributes.map(|(name, value, _)| (name, value)))?;
    unless_empty(&mut map, "units", units.filter(|(_, unit)| !unit.is_empty()))?;
    unless_empty(&mut map, "associations", associations)?;
    map.end()
}

crate::keywords! {
    /// How an object differs between two runs.
    pub enum ChangeKind {
        /// It is new.
        Added = "added",
        /// Something about it differs.
        Changed = "changed",
        /// It is gone.
        Deleted = "deleted",
    }
}

/// An object that differs between two runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// How it differs.
    #[serde(rename = "change")]
    pub kind: ChangeKind,
    /// Its category.
    pub category: Category,
    /// Its context.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    /// Its ID.
    pub id: String,
    /// The object as it was.
    pub before: Option<Object>,
    /// The object as it is.
    pub after: Option<Object>,
}
