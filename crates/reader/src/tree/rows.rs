//! Turns the named values of one record after another into the rows of a batch.

use std::sync::Arc;

use regather_record::{Batch, CellKind, List, RowEntry, Span};

use super::Fault;
use super::fields::{Field, Fields, Kind, Namespace};
use super::slots::Slots;
use crate::limits::Limits;

/// A batch is closed early at these sizes, which only very wide or very repetitive records reach.
const MOST_SPANS: usize = 1 << 21;
const MOST_TEXT: usize = 8 << 20;

/// Names that only hold other names have no column, but they are held in memory too.
const FIELDS_PER_COLUMN: usize = 8;

/// How a value shows in its cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// As text, unless the field has other values.
    Single,
    /// As an item of a list, even when alone.
    Item,
    /// Not at all, but the cell is a list.
    EmptyList,
}

#[derive(Clone, Copy, Debug)]
struct Value {
    field: Field,
    role: Role,
    /// Its index in the field's list.
    slot: u32,
    span: Span,
}

/// Memory that one thread reuses from record to record.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    values: Vec<Value>,
    slots: Slots,
    packed: String,
    /// For a grammar to gather text in.
    pub(super) text: String,
}

/// A batch being filled.
pub(super) struct Rows<'a> {
    pub(super) limits: Limits,
    pub(super) scratch: &'a mut Scratch,
    fields: &'a mut Arc<Fields>,
    batch: &'a mut Batch,
    last: Field,
    text_start: usize,
    /// How much the rows made so far hold, counting a byte for each value.
    produced: u64,
}

impl<'a> Rows<'a> {
    pub(super) fn new(
        limits: Limits,
        fields: &'a mut Arc<Fields>,
        scratch: &'a mut Scratch,
        batch: &'a mut Batch,
    ) -> Rows<'a> {
        scratch.slots.resize(fields.len());
        Rows { limits, scratch, fields, batch, last: Field::RECORD, text_start: 0, produced: 0 }
    }

    pub(super) fn is_full(&self) -> bool {
        self.batch.spans.len() >= MOST_SPANS || self.batch.text.len() >= MOST_TEXT
    }

    pub(super) fn produced(&self) -> u64 {
        self.produced
    }

    /// Counts text that was made on the way, whether or not a row holds it.
    pub(super) fn count(&mut self, bytes: usize) {
        self.produced += bytes as u64;
    }

    /// Starts a record, forgetting one that was left unfinished.
    #[inline]
    pub(super) fn begin(&mut self) {
        self.scratch.values.clear();
        self.scratch.slots.start_record();
        self.last = Field::RECORD;
        self.text_start = self.batch.text.len();
    }

    #[inline]
    pub(super) fn field(&mut self, parent: Field, kind: Kind, name: &str) -> Result<Field, Fault> {
        self.start_namespaced_field((parent, kind, name), None)
    }

    /// Like [`Rows::field`], for an XML name. Each namespace has a field of its own.
    #[inline]
    pub(super) fn start_namespaced_field(
        &mut self,
        key: (Field, Kind, &str),
        namespace: Option<Namespace>,
    ) -> Result<Field, Fault> {
        match self.start_predicted_field(key, namespace) {
            Some(field) => Ok(field),
            None => self.find_or_add(key, namespace).map(|field| self.visit(field)),
        }
    }

    /// Starts the field that usually comes next, if it has this key and namespace.
    #[inline(always)]
    pub(super) fn start_predicted_field(
        &mut self,
        key: (Field, Kind, &str),
        namespace: Option<Namespace>,
    ) -> Option<Field> {
        let (field, node) = self.fields.after(self.last)?;
        (node.key() == key && node.is_in(namespace)).then(|| self.visit(field))
    }

    /// The child that usually comes next, if `is_here` finds its name. This saves a search for the
    /// name's end.
    #[inline]
    pub(super) fn usual_child(
        &mut self,
        parent: Field,
        is_here: impl FnOnce(&str) -> bool,
    ) -> Option<Field> {
        let (field, node) = self.fields.after(self.last)?;
        let fits = node.parent == parent && node.kind == Kind::Child && node.is_plain;
        (fits && is_here(&node.name)).then(|| self.visit(field))
    }

    #[inline]
    fn visit(&mut self, field: Field) -> Field {
        self.start_occurrence(field);
        self.last = field;
        field
    }

    /// Starts another occurrence of `field`, such as the next element of its array.
    #[inline]
    pub(super) fn start_occurrence(&mut self, field: Field) {
        self.scratch.slots.start_occurrence(field, self.fields);
    }

    /// Like [`Rows::field`], for a name that is not part of the record's own structure and so
    /// takes no slot in its lists.
    pub(super) fn get_unaligned_field(
        &mut self,
        parent: Field,
        name: &str,
    ) -> Result<Field, Fault> {
        let key = (parent, Kind::Child, name);
        self.last = match self.fields.after(self.last) {
            Some((field, node)) if node.key() == key && node.is_in(None) => field,
            _ => self.find_or_add(key, None)?,
        };
        self.scratch.slots.insert(self.last);
        Ok(self.last)
    }

    fn find_or_add(
        &mut self,
        key: (Field, Kind, &str),
        namespace: Option<Namespace>,
    ) -> Result<Field, Fault> {
        if let Some(field) = self.fields.find_in(key, namespace) {
            return Ok(field);
        }
        let field = Arc::make_mut(self.fields).add_in(key, namespace);
        self.scratch.slots.resize(self.fields.len());
        self.check_fields().map(|()| field)
    }

    fn check_fields(&self) -> Result<(), Fault> {
        let width = self.fields.columns().len().max(self.fields.len() / FIELDS_PER_COLUMN);
        self.limits.check_columns(width)?;
        Ok(self.limits.check_record(self.fields.name_bytes())?)
    }

    #[inline(always)]
    pub(super) fn push(&mut self, field: Field, role: Role, value: &str) -> Result<(), Fault> {
        self.push_typed(field, role, value, CellKind::Text)
    }

    /// Adds the value of the latest occurrence of `field`.
    #[inline(always)]
    pub(super) fn push_typed(
        &mut self,
        field: Field,
        role: Role,
        value: &str,
        kind: CellKind,
    ) -> Result<(), Fault> {
        let text = &mut self.batch.text;
        let start = text.len();
        text.push_str(value);
        let end = text.len();
        // Cells one byte apart, as in delimited text, can be copied on as a whole row.
        text.push(',');
        self.limits.check_record(end - self.text_start)?;
        let slot = self.scratch.slots.get_index(field);
        self.scratch.values.push(Value { field, role, slot, span: Span::typed(start, end, kind) });
        Ok(())
    }

    /// Makes a row of the values pushed since [`Rows::begin`].
    #[inline]
    pub(super) fn end(&mut self, line: u64) -> Result<(), Fault> {
        let first = self.batch.spans.len();
        self.produced += (self.batch.text.len() - self.text_start) as u64;
        if self.scratch.slots.has_repeats() || !self.place_single_values(first) {
            self.batch.spans.truncate(first);
            self.mark_shadowed_attributes()?;
            self.add_columns(line)?;
            self.place_all_values(first)?;
        }
        let count = (self.batch.spans.len() - first) as u32;
        self.batch.rows.push(RowEntry { first: first as u32, count, line, record: 0 });
        Ok(())
    }

    /// The common case: every value is alone in a column that exists already.
    #[inline]
    fn place_single_values(&mut self, first: usize) -> bool {
        let fields: &Fields = self.fields;
        self.scratch.values.iter().all(|value| {
            let node = fields.node(value.field);
            let (Some(column), None, Role::Single) = (node.column, node.twin, value.role) else {
                return false;
            };
            place(&mut self.batch.spans, first + column as usize, value.span)
        })
    }

    /// An attribute takes an `@` in a record where a child has its name.
    fn mark_shadowed_attributes(&mut self) -> Result<(), Fault> {
        for index in 0..self.scratch.values.len() {
            let field = self.scratch.values[index].field;
            let node = self.fields.node(field);
            let is_here = |twin: Field| self.scratch.slots.contains(twin);
            if node.kind == Kind::Attribute && node.twin.is_some_and(is_here) {
                let (parent, name) = (node.parent, format!("@{}", node.get_label()));
                let marked = self.find_or_add((parent, Kind::Attribute, &name), None)?;
                self.scratch.slots.copy(field, marked);
                self.scratch.values[index].field = marked;
            }
        }
        Ok(())
    }

    fn add_columns(&mut self, line: u64) -> Result<(), Fault> {
        let fields = self.scratch.values.iter().map(|value| value.field);
        let mut new: Vec<Field> =
            fields.filter(|&field| self.fields.node(field).column.is_none()).collect();
        new.sort_unstable();
        new.dedup();
        for field in new {
            let warning = Arc::make_mut(self.fields).add_column(field);
            self.batch.findings.extend(warning.map(|warning| warning.at_line(line)));
            self.check_fields()?;
        }
        Ok(())
    }

    fn place_all_values(&mut self, first: usize) -> Result<(), Fault> {
        let Scratch { values, packed, slots, .. } = &mut *self.scratch;
        let Batch { text, spans, .. } = &mut *self.batch;
        let column = |value: &Value| self.fields.node(value.field).column.unwrap_or(0) as usize;
        values.sort_unstable_by_key(|value| (column(value), value.span.bounds().start));
        let mut padding_count = 0;
        for cell in values.chunk_by(|left, right| column(left) == column(right)) {
            let slot_count = slots.count_slots(cell[0].field, self.fields) as usize;
            let span = match cell {
                [Value { role: Role::Single, span, .. }] if slot_count == 1 => *span,
                _ => {
                    // Padding can grow with the square of the record's size.
                    padding_count += slot_count.saturating_sub(cell.len());
                    self.limits.check_record(padding_count)?;
                    pack_list(cell, slot_count, text, packed);
                    text.push_str(packed);
                    Span::list(text.len() - packed.len(), text.len())
                }
            };
            place(spans, first + column(&cell[0]), span);
        }
        self.produced += padding_count as u64;
        Ok(())
    }
}

/// Packs `values` in their slots, with an empty item in each other slot. Empty arrays alone give an
/// empty list.
fn pack_list(values: &[Value], slot_count: usize, text: &str, packed: &mut String) {
    packed.clear();
    let mut item_count = 0;
    for value in values.iter().filter(|value| value.role != Role::EmptyList) {
        while item_count < value.slot as usize {
            List::pack(packed, "");
            item_count += 1;
        }
        List::pack_typed(packed, &text[value.span.bounds()], value.span.kind());
        item_count += 1;
    }
    if item_count > 0 {
        for _ in item_count..slot_count {
            List::pack(packed, "");
        }
    }
}

/// Puts a span in its place, and says whether that was free.
#[inline]
fn place(spans: &mut Vec<Span>, index: usize, span: Span) -> bool {
    match spans.get_mut(index) {
        Some(place) => std::mem::replace(place, span) == Span::ABSENT,
        None => {
            if spans.len() < index {
                spans.resize(index, Span::ABSENT);
            }
            spans.push(span);
            true
        }
    }
}
