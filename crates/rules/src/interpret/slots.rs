//! Numbers the attributes and association types that some register can offer.

use hashbrown::HashMap;
use regather_library::AttributeDef;
use regather_record::{Category, Slot, SlotKind, ValueType, text};

pub(crate) const CLASS_SLOT: usize = 0;
pub(crate) const NAME_SLOT: usize = 1;
/// For the unmapped columns that [`ObjectView::reserved`](regather_record::ObjectView::reserved) holds.
pub(crate) const RESERVED_SLOTS: [usize; 3] = [2, 3, 4];
/// The number of the schema's first slot.
pub(crate) const FIRST_SLOT: usize = 5;

/// What a column fills.
#[derive(Clone, Copy, Debug)]
pub(super) enum Filling<'a> {
    Defined(&'a AttributeDef),
    Attribute(&'a str),
    Association(&'a str),
    Reserved(usize),
}

#[derive(Debug, Default)]
pub(super) struct Slots {
    /// In order of first use, each with its position in the library.
    found: Vec<(Slot, Option<usize>)>,
    numbers: HashMap<(bool, String), usize>,
}

impl Slots {
    /// A slot's number until [`Slots::finish`] puts them in order.
    pub(super) fn number(
        &mut self,
        filling: Filling<'_>,
        category: Category,
        has_unit: bool,
    ) -> usize {
        let attribute = |value_type| SlotKind::Attribute { value_type, has_unit };
        let (name, kind, position) = match filling {
            Filling::Defined(it) if it.association.is_some() => {
                (&*it.id, SlotKind::Association { target: it.association }, Some(it.index))
            }
            Filling::Defined(it) => (&*it.id, attribute(it.value_type), Some(it.index)),
            Filling::Attribute(name) => (name, attribute(ValueType::Text), None),
            Filling::Association(name) => (name, SlotKind::Association { target: None }, None),
            Filling::Reserved(number) => return number,
        };
        let new =
            Slot { index: self.found.len(), name: name.to_owned(), kind, categories: Vec::new() };
        let index =
            *self.numbers.entry((new.is_association(), text::name_key(name))).or_insert(new.index);
        self.found.extend((index == new.index).then_some((new, position)));
        let slot = &mut self.found[index].0;
        if let SlotKind::Attribute { has_unit: anywhere, .. } = &mut slot.kind {
            *anywhere |= has_unit;
        }
        if let Err(at) = slot.categories.binary_search(&category) {
            slot.categories.insert(at, category);
        }
        FIRST_SLOT + index
    }

    /// The slots in output order, their positions in the library, and each number's new number.
    pub(super) fn finish(mut self) -> (Vec<Slot>, Vec<Option<usize>>, Vec<usize>) {
        self.found.sort_by_key(|(slot, position)| {
            (slot.is_association(), position.unwrap_or(usize::MAX))
        });
        let mut renumbered: Vec<_> = (0..FIRST_SLOT + self.found.len()).collect();
        for (index, (slot, _)) in self.found.iter_mut().enumerate() {
            renumbered[FIRST_SLOT + std::mem::replace(&mut slot.index, index)] = FIRST_SLOT + index;
        }
        let (slots, positions) = self.found.into_iter().unzip();
        (slots, positions, renumbered)
    }
}
