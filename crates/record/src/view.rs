//! Borrowed objects, as consolidation hands them to writers without copying.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::object::serialize_object;
use crate::{Association, Attribute, Category, Cell, Change, ChangeKind, Object};

crate::keywords! {
    /// The type of an attribute's values, which are published as text in one form.
    #[derive(Default)]
    pub enum ValueType {
        /// Any text.
        #[default]
        Text = "text",
        /// A plain decimal without trailing zeros.
        Number = "number",
        /// A whole number.
        Integer = "integer",
        /// `true` or `false`.
        Boolean = "boolean",
        /// An ISO 8601 date.
        Date = "date",
        /// An ISO 8601 date and time.
        DateTime = "datetime",
    }
}

/// What a slot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotKind {
    /// The values of an attribute.
    Attribute {
        /// Their type.
        value_type: ValueType,
        /// Whether some may have a unit.
        has_unit: bool,
    },
    /// The targets of an association type.
    Association {
        /// Their category, if the library gives one.
        target: Option<Category>,
    },
}

/// An attribute or association type that objects may have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    /// Its position in [`Schema::slots`].
    pub index: usize,
    /// Its name in output.
    pub name: String,
    /// What it holds.
    pub kind: SlotKind,
    /// The categories whose objects may have it.
    pub categories: Vec<Category>,
}

impl Slot {
    /// Whether it is an association type.
    #[inline]
    pub fn is_association(&self) -> bool {
        matches!(self.kind, SlotKind::Association { .. })
    }
}

/// The shape of a set of objects, known before the first is made.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schema {
    /// The attributes, and then the association types, in output order.
    pub slots: Vec<Slot>,
    /// The categories that have a Primary register.
    pub categories: Vec<Category>,
    /// Whether objects may lie in different contexts.
    pub several_contexts: bool,
}

/// The delivery that a value came from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Provenance {
    /// The register's path.
    pub register: String,
    /// The file's name within its folder.
    pub file: String,
    /// The workbook sheet.
    pub sheet: Option<String>,
    /// The run that captured it.
    pub run: u64,
}

/// One attribute or association type of a borrowed object.
#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    /// Which one it is.
    pub slot: &'a Slot,
    /// The winning value, or all targets; never absent. A target in a context is `CONTEXT|ID`.
    pub value: Cell<'a>,
    /// The unit; empty for none.
    pub unit: &'a str,
    /// Where the value, or the first target, came from.
    pub source: &'a Provenance,
    /// Its line there.
    pub line: u64,
}

/// A borrowed object. It serializes exactly as an [`Object`] does.
#[derive(Clone, Copy, Debug)]
pub struct ObjectView<'a> {
    /// Its category.
    pub category: Category,
    /// The context in which its ID is unique.
    pub context: Option<&'a str>,
    /// Its ID.
    pub id: &'a str,
    /// Its class.
    pub class: Option<&'a str>,
    /// Its name.
    pub name: Option<&'a str>,
    /// The values of columns with the [`ObjectView::RESERVED_NAMES`] that map to no attribute.
    pub reserved: [Option<&'a str>; 3],
    /// What it has, in slot order.
    pub fields: &'a [Field<'a>],
}

impl<'a> ObjectView<'a> {
    /// The columns for which EIWM has elements of its own.
    pub const RESERVED_NAMES: [&'static str; 3] = ["ObjectID", "Revision", "ObjectName"];

    /// Its attributes.
    pub fn attributes(&self) -> impl Iterator<Item = &'a Field<'a>> + Clone + use<'a> {
        self.fields.iter().filter(|field| !field.slot.is_association())
    }

    /// Its association types, each with its targets.
    pub fn associations(&self) -> impl Iterator<Item = &'a Field<'a>> + Clone + use<'a> {
        self.fields.iter().filter(|field| field.slot.is_association())
    }

    /// An owned copy.
    pub fn to_object(&self) -> Object {
        let attribute = |field: &Field<'_>| {
            let unit = (!field.unit.is_empty()).then(|| field.unit.to_owned());
            Some(Attribute { name: field.slot.name.clone(), value: field.value.to_value()?, unit })
        };
        let association = |field: &Field<'_>| Association {
            name: field.slot.name.clone(),
            targets: field.value.values().map(str::to_owned).collect(),
        };
        Object {
            category: self.category,
            context: self.context.map(str::to_owned),
            id: self.id.to_owned(),
            class: self.class.map(str::to_owned),
            name: self.name.map(str::to_owned),
            attributes: self.attributes().filter_map(attribute).collect(),
            associations: self.associations().map(association).collect(),
        }
    }
}

/// Targets are an array even when there is one.
struct Targets<'a>(Cell<'a>);

impl Serialize for Targets<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.values())
    }
}

impl Serialize for ObjectView<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_object(
            serializer,
            self.category,
            [self.context, Some(self.id), self.class, self.name],
            self.attributes().map(|field| (field.slot.name.as_str(), field.value, field.unit)),
            self.associations().map(|field| (field.slot.name.as_str(), Targets(field.value))),
        )
    }
}

/// A borrowed change. It serializes exactly as a [`Change`] does.
#[derive(Clone, Copy, Debug)]
pub enum ChangeView<'a> {
    /// The object is new.
    Added(ObjectView<'a>),
    /// The object before, and after.
    Changed(ObjectView<'a>, ObjectView<'a>),
    /// The object is gone.
    Deleted(ObjectView<'a>),
}

impl<'a> ChangeView<'a> {
    /// Which kind of change it is.
    pub fn kind(&self) -> ChangeKind {
        match self {
            ChangeView::Added(_) => ChangeKind::Added,
            ChangeView::Changed(..) => ChangeKind::Changed,
            ChangeView::Deleted(_) => ChangeKind::Deleted,
        }
    }

    /// The object as it was.
    pub fn before(&self) -> Option<&ObjectView<'a>> {
        match self {
            ChangeView::Added(_) => None,
            ChangeView::Changed(before, _) | ChangeView::Deleted(before) => Some(before),
        }
    }

    /// The object as it is.
    pub fn after(&self) -> Option<&ObjectView<'a>> {
        match self {
            ChangeView::Added(after) | ChangeView::Changed(_, after) => Some(after),
            ChangeView::Deleted(_) => None,
        }
    }

    /// The object as it last stood.
    pub fn latest(&self) -> &ObjectView<'a> {
        match self {
            ChangeView::Added(object)
            | ChangeView::Changed(_, object)
            | ChangeView::Deleted(object) => object,
        }
    }

    /// An owned copy.
    pub fn to_change(&self) -> Change {
        let latest = self.latest();
        Change {
            kind: self.kind(),
            category: latest.category,
            context: latest.context.map(str::to_owned),
            id: latest.id.to_owned(),
            before: self.before().map(ObjectView::to_object),
            after: self.after().map(ObjectView::to_object),
        }
    }
}

impl Serialize for ChangeView<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let latest = self.latest();
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("change", &self.kind())?;
        map.serialize_entry("category", &latest.category)?;
        if let Some(context) = latest.context {
            map.serialize_entry("context", context)?;
        }
        map.serialize_entry("id", latest.id)?;
        map.serialize_entry("before", &self.before())?;
        map.serialize_entry("after", &self.after())?;
        map.end()
    }
}

/// The error of a writer or other plug-in, whatever its type.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Takes all the objects of a scan. Each worker gathers a stretch of objects in a part of its
/// own, and the stretches are flushed one at a time in object order.
pub trait ObjectSink: Sync {
    /// A part for one worker.
    fn part(&self) -> Box<dyn ObjectPart + '_>;
}

/// One worker's share of an [`ObjectSink`].
pub trait ObjectPart {
    /// Takes the next object of the stretch. Other workers do so at the same time.
    fn push(&mut self, object: &ObjectView<'_>) -> Result<(), BoxError>;

    /// Hands on the stretch. No other part is flushed meanwhile.
    fn flush(&mut self) -> Result<(), BoxError>;
}
