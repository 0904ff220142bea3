//! Objects as one EIWM template.

use regather_record::text::name_key;
use regather_record::{Cell, Field, ObjectView, Schema};
use wide::u8x16;

use crate::buffer::Buffer;
use crate::{Problem, WriteError, WriteSettings};

const OPENING: &str = concat!(
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n",
    "<vl:VNETList xmlns:vl=\"http://www.aveva.com/VNET/List\" ",
    "xmlns=\"http://www.aveva.com/VNET/eiwm\">\n<Template>\n",
);
pub(crate) const CLOSING: &str = "</Template>\n</vl:VNETList>\n";

/// A value that cannot be written, and why.
type Written<'a> = Result<(), (&'a str, Problem)>;

#[derive(Debug)]
pub(crate) struct Eiwm {
    /// The slots of the reserved attributes.
    reserved: [Option<usize>; 3],
}

impl Eiwm {
    pub(crate) fn new(schema: &Schema) -> Eiwm {
        let attributes = || schema.slots.iter().filter(|slot| !slot.is_association());
        let find = |name| attributes().find(|slot| name_key(&slot.name) == name_key(name));
        Eiwm { reserved: ObjectView::RESERVED_NAMES.map(|name| find(name).map(|slot| slot.index)) }
    }

    pub(crate) fn opening(settings: &WriteSettings) -> Result<Buffer, WriteError> {
        let mut out = Buffer::default();
        out.push(OPENING.as_bytes());
        let id = settings.template_id.as_deref().unwrap_or("regather");
        push_id(id, &mut out).map_err(refused("template_id"))?;
        out.push(b"\n");
        Ok(out)
    }

    pub(crate) fn push_object(
        &self,
        object: &ObjectView<'_>,
        out: &mut Buffer,
    ) -> Result<(), WriteError> {
        let start = out.len();
        self.push_elements(object, out).map_err(|error| {
            out.truncate(start);
            error.of_object(object.id)
        })
    }

    fn push_elements(&self, object: &ObjectView<'_>, out: &mut Buffer) -> Result<(), WriteError> {
        let [id, revision, name] = [0, 1, 2].map(|at| {
            let is_it = |field: &&Field<'_>| Some(field.slot.index) == self.reserved[at];
            let mapped = object.fields.iter().find(is_it).and_then(|it| self.reserved_text(it));
            mapped.or(object.reserved[at].filter(|text| !text.is_empty()))
        });
        out.push(b"<Object>");
        push_id(id.unwrap_or(object.id), out).map_err(refused("id"))?;
        push_context(object.context, out).map_err(refused("context"))?;
        for (tag, text) in
            [("Revision", revision), ("Name", name.or(object.name)), ("ClassID", object.class)]
        {
            text.map_or(Ok(()), |text| push_element(tag, text, out)).map_err(refused(tag))?;
        }
        for field in object.associations() {
            push_associations(field, out).map_err(refused(&field.slot.name))?;
        }
        for field in object.attributes().filter(|field| self.reserved_text(field).is_none()) {
            push_values(field, out).map_err(refused(&field.slot.name))?;
        }
        out.push(b"</Object>\n");
        Ok(())
    }

    /// A reserved attribute that is blank, or has several values, stays a characteristic.
    fn reserved_text<'a>(&self, field: &Field<'a>) -> Option<&'a str> {
        match field.value {
            Cell::Text(text) if self.reserved.contains(&Some(field.slot.index)) => {
                Some(text).filter(|text| !text.is_empty())
            }
            _ => None,
        }
    }
}

fn refused(column: &str) -> impl FnOnce((&str, Problem)) -> WriteError {
    move |(value, problem)| WriteError::Value {
        column: Some(column.to_owned()),
        object: None,
        value: regather_record::text::excerpt(value).into_owned(),
        problem,
    }
}

fn push_associations<'a>(field: &Field<'a>, out: &mut Buffer) -> Written<'a> {
    for target in field.value.values() {
        let (context, id) = target.rsplit_once('|').unzip();
        out.push(b"<Association type=\"");
        push_text(&field.slot.name, out)?;
        out.push(b"\"><Object>");
        push_id(id.unwrap_or(target), out)?;
        push_context(context, out)?;
        out.push(b"</Object></Association>");
    }
    Ok(())
}

fn push_values<'a>(field: &Field<'a>, out: &mut Buffer) -> Written<'a> {
    let has_unit = !field.unit.is_empty();
    for value in field.value.values() {
        out.push_short(if has_unit { b"<Property>" } else { b"<Characteristic>" });
        push_element("Name", &field.slot.name, out)?;
        push_element("Value", value, out)?;
        if has_unit {
            push_element("Units", field.unit, out)?;
        }
        out.push_short(if has_unit { b"</Property>" } else { b"</Characteristic>" });
    }
    Ok(())
}

/// `SITE|A1` is the context `A1`, which holds the wider `SITE`.
fn push_context<'a>(context: Option<&'a str>, out: &mut Buffer) -> Written<'a> {
    let scopes = context.into_iter().flat_map(|text| text.rsplit('|')).filter(|it| !it.is_empty());
    for scope in scopes.clone() {
        out.push(b"<Context>");
        push_id(scope, out)?;
    }
    scopes.for_each(|_| out.push(b"</Context>"));
    Ok(())
}

fn push_id<'a>(id: &'a str, out: &mut Buffer) -> Written<'a> {
    match id.bytes().find(|byte| matches!(byte, b'{' | b'}' | b'|')) {
        Some(reserved) => Err((id, Problem::ReservedInId(char::from(reserved)))),
        None => push_element("ID", id, out),
    }
}

#[inline(always)]
fn push_element<'a>(tag: &str, text: &'a str, out: &mut Buffer) -> Written<'a> {
    out.push(b"<");
    out.push(tag.as_bytes());
    out.push(b">");
    push_text(text, out)?;
    out.push(b"</");
    out.push(tag.as_bytes());
    out.push(b">");
    Ok(())
}

/// Escapes text for an element or an attribute.
fn push_text<'a>(text: &'a str, out: &mut Buffer) -> Written<'a> {
    let special = |bytes: u8x16| {
        let is = |byte| bytes.simd_eq(u8x16::splat(byte));
        let control = bytes.min(u8x16::splat(0x1F)).simd_eq(bytes);
        // U+FFFE and U+FFFF start with 0xEF.
        control | is(b'&') | is(b'<') | is(b'>') | is(b'"') | is(0xEF)
    };
    if out.push_plain(text.as_bytes(), special) {
        return Ok(());
    }
    for character in text.chars() {
        let mut bytes = [0; 4];
        let escaped = match character {
            '&' => "&amp;",
            '<' => "&lt;",
            '>' => "&gt;",
            '"' => "&quot;",
            // A parser would turn these into spaces in an attribute, and a return anywhere.
            '\t' => "&#9;",
            '\n' => "&#10;",
            '\r' => "&#13;",
            ..' ' | '\u{FFFE}' | '\u{FFFF}' => return Err((text, Problem::NotXml(character))),
            _ => character.encode_utf8(&mut bytes),
        };
        out.push(escaped.as_bytes());
    }
    Ok(())
}
