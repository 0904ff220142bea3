//! Objects and changes as JSON.

use regather_record::{Cell, ChangeView, Field, ObjectView};

use super::{push_array, push_string};
use crate::buffer::Buffer;

/// A stretch of JSON Lines in memory, for a worker to fill and then write out. The bytes are
/// those of serializing each object or change with serde_json, which takes several times as long.
#[derive(Clone, Debug, Default)]
pub struct JsonLines(Buffer);

impl JsonLines {
    /// Appends an object's line.
    pub fn push_object(&mut self, object: &ObjectView<'_>) {
        push_object(object, &mut self.0);
        self.0.push(b"\n");
    }

    /// Appends a change's line.
    pub fn push_change(&mut self, change: &ChangeView<'_>) {
        let out = &mut self.0;
        out.push(b"{\"change\":");
        push_string(change.kind().name(), out);
        out.push(b",");
        push_key_members(change.latest(), out);
        for (key, object) in [(",\"before\":", change.before()), (",\"after\":", change.after())] {
            out.push(key.as_bytes());
            match object {
                Some(object) => push_object(object, out),
                None => out.push(b"null"),
            }
        }
        out.push(b"}\n");
    }

    /// The lines so far.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// Drops the lines, keeping their memory.
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

pub(crate) fn push_object(object: &ObjectView<'_>, out: &mut Buffer) {
    out.push(b"{");
    push_key_members(object, out);
    push_member(",\"class\":", object.class, out);
    push_member(",\"name\":", object.name, out);
    push_map(",\"attributes\":{", object.attributes(), out, |field, out| match field.value {
        Cell::Text(text) => push_string(text, out),
        several => push_array(several, out),
    });
    let with_units = object.fields.iter().filter(|it| !it.unit.is_empty());
    push_map(",\"units\":{", with_units, out, |field, out| push_string(field.unit, out));
    push_map(",\"associations\":{", object.associations(), out, |field, out| {
        push_array(field.value, out);
    });
    out.push(b"}");
}

fn push_key_members(object: &ObjectView<'_>, out: &mut Buffer) {
    push_member("\"category\":", Some(object.category.name()), out);
    push_member(",\"context\":", object.context, out);
    push_member(",\"id\":", Some(object.id), out);
}

#[inline(always)]
fn push_member(key: &str, value: Option<&str>, out: &mut Buffer) {
    if let Some(value) = value {
        out.push(key.as_bytes());
        push_string(value, out);
    }
}

/// Writes a map from the fields' names, unless it would be empty.
#[inline(always)]
fn push_map<'a>(
    opening: &str,
    fields: impl Iterator<Item = &'a Field<'a>>,
    out: &mut Buffer,
    push_value: impl Fn(&Field<'a>, &mut Buffer),
) {
    let before = out.len();
    out.push(opening.as_bytes());
    let inside = out.len();
    for field in fields {
        push_string(&field.slot.name, out);
        out.push(b":");
        push_value(field, out);
        out.push(b",");
    }
    if out.len() == inside {
        out.truncate(before);
    } else {
        out.truncate(out.len() - 1);
        out.push(b"}");
    }
}
