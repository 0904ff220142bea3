//! References in XML text, and the entities that a document declares for them.

use std::cell::Cell;

use hashbrown::HashMap;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::BytesRef;
use regather_record::text::excerpt;

use super::dtd::Dtd;
use crate::limits::Limits;
use crate::tree::Fault;

/// How deeply entities may nest, which also stops one that refers to itself.
const DEEPEST: usize = 64;

/// What each declared entity stands for. An external one stands for its own reference.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Entities(HashMap<String, String>);

/// Where raw text was found, which decides what becomes of its line ends and tabs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Setting {
    Content,
    Attribute,
}

/// Resolves the references of one step through a document, and counts what they expand to.
pub(super) struct Resolver<'a> {
    dtd: Option<&'a Dtd>,
    pub(super) limits: Limits,
    expanded: Cell<usize>,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(dtd: Option<&'a Dtd>, limits: Limits) -> Resolver<'a> {
        Resolver { dtd, limits, expanded: Cell::new(0) }
    }

    #[inline]
    pub(super) fn has_attribute_defaults(&self) -> bool {
        self.dtd.is_some_and(|dtd| !dtd.attribute_defaults.is_empty())
    }

    /// The name and unresolved value of each attribute that `element` has by default.
    #[inline]
    pub(super) fn get_attribute_defaults(&self, element: &str) -> &'a [(String, String)] {
        self.dtd.and_then(|dtd| dtd.attribute_defaults.get(element)).map_or(&[], Vec::as_slice)
    }

    /// Counts `byte_count` bytes that come from the DOCTYPE instead of the step's own text.
    pub(super) fn count_expansion(&self, byte_count: usize) -> Result<(), Fault> {
        self.expanded.update(|bytes| bytes + byte_count);
        Ok(self.limits.check_record(self.expanded())?)
    }

    /// How many more bytes have come out than went in.
    pub(super) fn expanded(&self) -> usize {
        self.expanded.get()
    }

    /// Appends raw text, found at `at`, with its references resolved and its line ends made plain.
    pub(super) fn append(
        &self,
        raw: &str,
        at: usize,
        setting: Setting,
        out: &mut String,
    ) -> Result<(), Fault> {
        let unexpanded = out.len() + raw.len();
        let entities = self.dtd.map(|dtd| &dtd.entities);
        resolve(entities, raw, setting, out, self.limits.record_bytes).map_err(|cause| {
            let offset = match cause {
                Unresolved::Unknown(rest) | Unresolved::Malformed(rest) => raw.len() - rest.len(),
                Unresolved::TooLong | Unresolved::Circular => 0,
            };
            cause.fault(at + offset, self.limits)
        })?;
        self.count_expansion(out.len().saturating_sub(unexpanded))
    }
}

/// Why text could not be resolved.
enum Unresolved<'a> {
    Unknown(&'a str),
    Malformed(&'a str),
    TooLong,
    Circular,
}

impl Entities {
    /// Expands the entities of a DOCTYPE at `at`, each given as its name and, unless it is
    /// external, its value. Together they may expand to one record's size.
    pub(super) fn expand(
        declarations: Vec<(&str, Option<&str>)>,
        at: usize,
        limits: Limits,
    ) -> Result<Entities, Fault> {
        let mut values = HashMap::new();
        let mut entities = Entities::default();
        let mut names = Vec::new();
        for (name, value) in declarations {
            match value {
                _ if values.contains_key(name) || entities.0.contains_key(name) => {}
                None => _ = entities.0.insert(name.to_owned(), format!("&{name};")),
                Some(value) => {
                    values.insert(name, value);
                    names.push(name);
                }
            }
        }
        let mut room = limits.record_bytes;
        for name in names {
            entities
                .define(name, &values, &mut room, 0)
                .map_err(|cause| cause.fault(at, limits))?;
        }
        Ok(entities)
    }

    /// Expands an entity once, after those that it refers to.
    fn define<'a>(
        &mut self,
        name: &'a str,
        values: &HashMap<&'a str, &'a str>,
        room: &mut usize,
        depth: usize,
    ) -> Result<(), Unresolved<'a>> {
        let Some(value) = values.get(name).filter(|_| !self.0.contains_key(name)) else {
            return Ok(());
        };
        if depth > DEEPEST {
            return Err(Unresolved::Circular);
        }
        for (inner, _) in value.split('&').skip(1).filter_map(|rest| rest.split_once(';')) {
            self.define(inner, values, room, depth + 1)?;
        }
        let mut text = String::new();
        resolve(Some(self), value, Setting::Content, &mut text, *room)?;
        *room = room.checked_sub(text.len()).ok_or(Unresolved::TooLong)?;
        self.0.insert(name.to_owned(), text);
        Ok(())
    }
}

/// Fails once `out` holds more than `most` bytes.
fn resolve<'a>(
    entities: Option<&Entities>,
    mut raw: &'a str,
    setting: Setting,
    out: &mut String,
    most: usize,
) -> Result<(), Unresolved<'a>> {
    let is_special = |byte: u8| match byte {
        b'&' | b'\r' => true,
        b'\n' | b'\t' => setting == Setting::Attribute,
        _ => false,
    };
    while let Some(special) = raw.bytes().position(is_special) {
        out.push_str(&raw[..special]);
        raw = &raw[special..];
        raw = if raw.starts_with('&') {
            reference(entities, raw, out)?
        } else {
            out.push(if setting == Setting::Content { '\n' } else { ' ' });
            raw.strip_prefix("\r\n").unwrap_or(&raw[1..])
        };
        if out.len() > most {
            return Err(Unresolved::TooLong);
        }
    }
    out.push_str(raw);
    Ok(())
}

/// Appends what the reference at the start of `raw` stands for, and gives the rest.
fn reference<'a>(
    entities: Option<&Entities>,
    raw: &'a str,
    out: &mut String,
) -> Result<&'a str, Unresolved<'a>> {
    let (name, rest) = raw[1..]
        .split_once(';')
        .filter(|(name, _)| !name.contains([' ', '&', '\n']))
        .ok_or(Unresolved::Malformed(raw))?;
    match BytesRef::new(name).resolve_char_ref() {
        Ok(Some(character)) => out.push(character),
        Ok(None) => {
            let text = resolve_xml_entity(name).or_else(|| Some(entities?.0.get(name)?));
            out.push_str(text.ok_or(Unresolved::Unknown(raw))?);
        }
        Err(_) => return Err(Unresolved::Unknown(raw)),
    }
    Ok(rest)
}

impl Unresolved<'_> {
    fn fault(&self, at: usize, limits: Limits) -> Fault {
        match self {
            Unresolved::TooLong => limits.record_too_long().into(),
            Unresolved::Circular => Fault::syntax(
                at,
                format!(
                    "XML entities refer to each other in a circle, or more than {DEEPEST} deep"
                ),
            ),
            Unresolved::Malformed(_) => Fault::syntax(at, "an `&` in XML must be written `&amp;`"),
            Unresolved::Unknown(raw) => {
                let reference = excerpt(raw.split_inclusive(';').next().unwrap_or(raw));
                Fault::syntax(at, format!("`{reference}` is not defined in this XML document"))
            }
        }
    }
}
