//! Makes a row of an EIWM `Object`, whose parts come in any order.

use std::ops::Range;

use smallvec::SmallVec;

use super::element::Visitor;
use super::entities::Resolver;
use super::tokens::Tag;
use crate::tree::Fault;
use crate::tree::fields::{Field, Kind};
use crate::tree::rows::{Role, Rows};
use crate::tree::selector::local_name;

/// The root element of an EIWM document.
pub(crate) const ROOT: &str = "VNETList";

/// The elements that become columns both of an object and of an association's target.
const DETAIL_ELEMENTS: [&str; 4] = ["Revision", "Name", "ClassID", "ACE"];

/// An object or association whose children are being pushed.
struct Frame<'a, Children> {
    children: Children,
    /// The field of the object, or of the object that has the association.
    field: Field,
    association_type: Option<&'a str>,
}

/// An element of an object, as ranges of the object's text.
struct Part {
    name: Range<usize>,
    /// Its own text, or an association's type.
    value: Range<usize>,
    /// The index after its last descendant.
    end: usize,
}

/// The elements of one object, in document order.
pub(super) struct Object<'a> {
    resolver: &'a Resolver<'a>,
    text: String,
    parts: Vec<Part>,
    open: Vec<usize>,
}

impl<'a> Object<'a> {
    pub(super) fn new(resolver: &'a Resolver<'a>) -> Object<'a> {
        let (text, parts) = (String::with_capacity(2048), Vec::with_capacity(128));
        Object { resolver, text, parts, open: Vec::new() }
    }

    /// Pushes the object's values. Those of a target go under the field of its association.
    pub(super) fn push_to(&self, rows: &mut Rows) -> Result<(), Fault> {
        self.push_elements(0, &["ID", "Context"], Field::RECORD, rows)?;
        self.push_elements(0, &DETAIL_ELEMENTS, Field::RECORD, rows)?;
        let mut stack = SmallVec::<_, 4>::new();
        stack.push(Frame {
            children: self.children(0),
            field: Field::RECORD,
            association_type: None,
        });
        while let Some(frame) = stack.last_mut() {
            let Some(part) = frame.children.next() else {
                stack.pop();
                continue;
            };
            let (parent, children) = (frame.field, self.children(part));
            match (frame.association_type, self.name(part)) {
                (None, "Characteristic" | "Property") => {
                    self.push_characteristic(part, parent, rows)?
                }
                (None, "Association") => {
                    let association_type = Some(self.value(part));
                    stack.push(Frame { children, field: parent, association_type });
                }
                (Some(association_type), "Object") => {
                    let field = rows.field(parent, Kind::Attribute, association_type)?;
                    rows.push(field, Role::Single, &self.qualified_id(part))?;
                    self.push_elements(part, &DETAIL_ELEMENTS, field, rows)?;
                    stack.push(Frame { children, field, association_type: None });
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn push_elements(
        &self,
        object: usize,
        names: &[&str],
        parent: Field,
        rows: &mut Rows,
    ) -> Result<(), Fault> {
        for &name in names {
            for part in self.named(object, name) {
                let field = rows.field(parent, Kind::Child, name)?;
                match name {
                    "Context" => rows.push(field, Role::Single, &self.qualified_id(part))?,
                    _ => rows.push(field, Role::Single, self.value(part))?,
                }
            }
        }
        Ok(())
    }

    /// A characteristic counts as an attribute, so one called `Name` cannot mix with the object's own name.
    fn push_characteristic(
        &self,
        part: usize,
        parent: Field,
        rows: &mut Rows,
    ) -> Result<(), Fault> {
        let name = self.child(part, "Name").map_or("", |name| self.value(name));
        let units = self.child(part, "Units");
        let mut values = self.named(part, "Value").map(|value| self.value(value));
        for value in std::iter::once(values.next().unwrap_or("")).chain(values) {
            let field = rows.field(parent, Kind::Attribute, name)?;
            rows.push(field, Role::Single, value)?;
            if let Some(units) = units {
                let unit = rows.field(field, Kind::Child, "uom")?;
                rows.push(unit, Role::Single, self.value(units))?;
            }
        }
        Ok(())
    }

    /// The ID of an object or context after those of the contexts around it, joined by `|`.
    fn qualified_id(&self, part: usize) -> String {
        let scopes = std::iter::successors(Some(part), |&part| self.child(part, "Context"));
        let mut ids: Vec<&str> =
            scopes.filter_map(|part| Some(self.value(self.child(part, "ID")?))).collect();
        ids.reverse();
        ids.join("|")
    }

    fn name(&self, part: usize) -> &str {
        &self.text[self.parts[part].name.clone()]
    }

    fn value(&self, part: usize) -> &str {
        &self.text[self.parts[part].value.clone()]
    }

    fn children(&self, parent: usize) -> impl Iterator<Item = usize> {
        let within = move |part: usize| (part < self.parts[parent].end).then_some(part);
        std::iter::successors(within(parent + 1), move |&part| within(self.parts[part].end))
    }

    fn named(&self, parent: usize, name: &str) -> impl Iterator<Item = usize> {
        self.children(parent).filter(move |&part| self.name(part) == name)
    }

    fn child(&self, parent: usize, name: &str) -> Option<usize> {
        self.named(parent, name).next()
    }

    fn hold(&mut self, text: &str) -> Result<Range<usize>, Fault> {
        self.text.push_str(text);
        self.resolver.limits.check_record(self.text.len())?;
        Ok(self.text.len() - text.len()..self.text.len())
    }

    fn add(&mut self, name: &str, value: Range<usize>) -> Result<(), Fault> {
        let part = Part { name: self.hold(name)?, value, end: self.parts.len() + 1 };
        self.parts.push(part);
        Ok(())
    }
}

impl Visitor for Object<'_> {
    fn open(&mut self, tag: Tag) -> Result<(), Fault> {
        let (name, mut kind) = (local_name(tag.name), 0..0);
        tag.attributes(self.resolver, |key, value| {
            if (name, local_name(key)) == ("Association", "type") {
                kind = self.hold(value)?;
            }
            Ok(())
        })?;
        self.open.push(self.parts.len());
        self.add(name, kind)
    }

    fn close(&mut self, text: &str, has_children: bool) -> Result<(), Fault> {
        let Some(part) = self.open.pop() else { return Ok(()) };
        self.parts[part].end = self.parts.len();
        if !has_children && !text.is_empty() {
            self.parts[part].value = self.hold(text)?;
        }
        Ok(())
    }

    fn leaf(&mut self, name: &str, text: &str) -> Result<(), Fault> {
        let value = self.hold(text)?;
        self.add(local_name(name), value)
    }
}
