//! Aligns the lists that the leaves of a repeated object or element give.
//!
//! Within a record, each field has a sequence of slots: one for each of its occurrences, and an
//! empty one for each slot of its parent in which it does not occur. Leaves that occur at most once
//! in their common parent therefore have the same slots.

use super::fields::{Field, Fields};

#[derive(Clone, Copy, Debug, Default)]
struct FieldSlots {
    /// The number of the last record that named the field. The counts are stale for any other.
    record: u64,
    /// The number of its slots, up to its last occurrence.
    count: u32,
    /// The number of its parent's slots that those cover.
    parent_count: u32,
}

#[derive(Debug, Default)]
pub(super) struct Slots {
    by_field: Vec<FieldSlots>,
    record: u64,
    /// Whether some field has occurred twice in this record. Until then every slot index is 0.
    has_repeats: bool,
}

impl Slots {
    pub(super) fn resize(&mut self, field_count: usize) {
        self.by_field.resize(field_count, FieldSlots::default());
    }

    #[inline]
    pub(super) fn start_record(&mut self) {
        self.record += 1;
        self.has_repeats = false;
    }

    #[inline]
    pub(super) fn has_repeats(&self) -> bool {
        self.has_repeats
    }

    /// Whether the current record has named `field`.
    pub(super) fn contains(&self, field: Field) -> bool {
        self.by_field[field.index()].record == self.record
    }

    /// Starts an occurrence of `field`, inside the latest occurrence of its parent.
    #[inline]
    pub(super) fn start_occurrence(&mut self, field: Field, fields: &Fields) {
        let slots = &mut self.by_field[field.index()];
        if self.has_repeats || slots.record == self.record {
            self.start_repeated_occurrence(field, fields);
        } else {
            *slots = FieldSlots { record: self.record, count: 1, parent_count: 1 };
        }
    }

    fn start_repeated_occurrence(&mut self, field: Field, fields: &Fields) {
        self.has_repeats = true;
        self.insert(field);
        let parent_index = self.get_index(fields.node(field).parent);
        let slots = &mut self.by_field[field.index()];
        slots.count += parent_index.saturating_sub(slots.parent_count) + 1;
        slots.parent_count = parent_index + 1;
    }

    /// Records that the current record names `field`, without giving it a slot.
    pub(super) fn insert(&mut self, field: Field) {
        if !self.contains(field) {
            self.by_field[field.index()] =
                FieldSlots { record: self.record, ..FieldSlots::default() };
        }
    }

    /// Gives `target` the slots of its sibling `source`.
    pub(super) fn copy(&mut self, source: Field, target: Field) {
        self.by_field[target.index()] = self.by_field[source.index()];
    }

    /// The index of the slot of the latest occurrence of `field`, which the record has named.
    #[inline]
    pub(super) fn get_index(&self, field: Field) -> u32 {
        if self.has_repeats { self.by_field[field.index()].count.saturating_sub(1) } else { 0 }
    }

    /// The number of slots of `field`, once the record is complete.
    pub(super) fn count_slots(&self, mut field: Field, fields: &Fields) -> u32 {
        let mut count = 1;
        while self.has_repeats && field != Field::RECORD {
            let slots = self.by_field[field.index()];
            count += slots.count.saturating_sub(slots.parent_count);
            field = fields.node(field).parent;
        }
        count
    }
}
