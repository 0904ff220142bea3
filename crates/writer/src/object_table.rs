//! Objects as the rows of a table.

use std::collections::HashSet;

use regather_record::text::name_key;
use regather_record::{Category, Cell, ObjectView, Schema, Slot, SlotKind, ValueType};

use crate::Column;
use crate::error::Encoded;
use crate::row::{CellSink, Cells};

/// The table that shows a set of objects: `category` and `context` if there are several, `id`,
/// `class` and `name`, a column for each attribute and its unit, and one for each association type.
///
/// ```
/// use regather_record::{Category, Cell, ObjectView, Schema};
/// use regather_writer::ObjectTable;
///
/// let table = ObjectTable::new(&Schema::default(), Some(Category::Tag));
/// assert!(table.names().eq(["id", "class", "name"]));
///
/// let pump = ObjectView {
///     reserved: [None; 3],
///     category: Category::Tag, context: None, id: "P-1", class: None, name: Some("Feed"), fields: &[],
/// };
/// assert!(table.cells(&pump).eq([Cell::Text("P-1"), Cell::Absent, Cell::Text("Feed")]));
/// ```
#[derive(Clone, Debug)]
pub struct ObjectTable {
    columns: Vec<Column>,
    category: Option<Category>,
    /// Which of [`HEAD`] it has.
    head: Vec<usize>,
    /// By slot.
    places: Vec<Option<SlotPlace>>,
    /// The slot behind each column after the head, and whether the column is its unit.
    origins: Vec<(Slot, bool)>,
}

#[derive(Clone, Copy, Debug)]
struct SlotPlace {
    column: usize,
    /// The unit is in the next column.
    has_unit: bool,
}

const HEAD: [&str; 5] = ["category", "context", "id", "class", "name"];

impl ObjectTable {
    /// The table of one category's objects, or of all.
    pub fn new(schema: &Schema, category: Option<Category>) -> ObjectTable {
        let categories = category.as_ref().map_or(&schema.categories[..], std::slice::from_ref);
        let varies = [categories.len() > 1, schema.several_contexts, true, true, true];
        let head: Vec<_> = (0..HEAD.len()).filter(|&at| varies[at]).collect();
        let mut columns: Vec<_> = head.iter().map(|&at| Column::text(HEAD[at])).collect();

        let shown = |slot: &&Slot| slot.categories.iter().any(|it| categories.contains(it));
        let slots: Vec<&Slot> = schema.slots.iter().filter(shown).collect();
        let (mut places, mut origins) = (vec![None; schema.slots.len()], Vec::new());
        for (slot, name) in slots.iter().zip(distinct_names(&columns, &slots)) {
            let (value_type, has_unit) = shape(slot);
            places[slot.index] = Some(SlotPlace { column: columns.len(), has_unit });
            columns.push(Column::new(&name, value_type));
            origins.push((Slot::clone(slot), false));
            if has_unit {
                columns.push(Column::text(format!("{name}.uom")));
                origins.push((Slot::clone(slot), true));
            }
        }
        ObjectTable { columns, category, head, places, origins }
    }

    /// Its columns.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The names of its columns.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// Whether the object is of the table's category.
    #[inline]
    pub fn holds(&self, object: &ObjectView<'_>) -> bool {
        self.category.is_none_or(|category| category == object.category)
    }

    /// One cell of an object. It is found by name, so the object may be of another run's schema.
    pub fn cell<'a>(&self, object: &ObjectView<'a>, column: usize) -> Cell<'a> {
        if let Some(&at) = self.head.get(column) {
            return head_texts(object)[at].map_or(Cell::Absent, Cell::Text);
        }
        let Some((slot, is_unit)) = self.origins.get(column - self.head.len()) else {
            return Cell::Absent;
        };
        let is_it =
            |it: &Slot| it.name == slot.name && it.is_association() == slot.is_association();
        match object.fields.iter().find(|field| is_it(field.slot)) {
            Some(field) if !is_unit => field.value,
            Some(field) if !field.unit.is_empty() => Cell::Text(field.unit),
            _ => Cell::Absent,
        }
    }

    /// An object's cells, one for each column.
    pub fn cells<'a>(&self, object: &ObjectView<'a>) -> impl Iterator<Item = Cell<'a>> {
        let fields =
            object.fields.iter().filter_map(|field| Some((self.place(field.slot)?, field)));
        let mut present = fields
            .flat_map(|(place, field)| {
                let unit = (place.has_unit && !field.unit.is_empty()).then_some(field.unit);
                let unit = unit.map(|unit| (place.column + 1, Cell::Text(unit)));
                std::iter::once((place.column, field.value)).chain(unit)
            })
            .peekable();
        let texts = head_texts(object);
        (0..self.columns.len()).map(move |column| match self.head.get(column) {
            Some(&at) => texts[at].map_or(Cell::Absent, Cell::Text),
            None => present.next_if(|(at, _)| *at == column).map_or(Cell::Absent, |(_, cell)| cell),
        })
    }

    #[inline(always)]
    fn place(&self, slot: &Slot) -> Option<SlotPlace> {
        *self.places.get(slot.index)?
    }
}

/// An object as a row. It skips the columns that the object lacks, which may be most.
pub(crate) struct ObjectRow<'a>(pub(crate) &'a ObjectTable, pub(crate) &'a ObjectView<'a>);

impl Cells for ObjectRow<'_> {
    #[inline(always)]
    fn feed(self, _width: usize, sink: &mut impl CellSink) -> Encoded {
        let ObjectRow(table, object) = self;
        let texts = head_texts(object);
        for (column, &at) in table.head.iter().enumerate() {
            if let Some(text) = texts[at] {
                sink.text(column, text)?;
            }
        }
        for field in object.fields {
            let Some(place) = table.place(field.slot) else { continue };
            sink.cell(place.column, field.value)?;
            if place.has_unit && !field.unit.is_empty() {
                sink.text(place.column + 1, field.unit)?;
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn head_texts<'a>(object: &ObjectView<'a>) -> [Option<&'a str>; HEAD.len()] {
    [Some(object.category.name()), object.context, Some(object.id), object.class, object.name]
}

fn shape(slot: &Slot) -> (ValueType, bool) {
    match slot.kind {
        SlotKind::Attribute { value_type, has_unit } => (value_type, has_unit),
        SlotKind::Association { .. } => (ValueType::Text, false),
    }
}

/// Names the slots' columns. Association types choose first, then attributes with a unit, so
/// that `X.uom` is always the unit of `X`; a slot whose name is taken gets a prefix.
fn distinct_names(head: &[Column], slots: &[&Slot]) -> Vec<String> {
    let mut taken: HashSet<String> = head.iter().map(|column| name_key(&column.name)).collect();
    let mut names: Vec<String> = slots.iter().map(|slot| slot.name.clone()).collect();
    let mut waiting: Vec<usize> = (0..slots.len()).collect();
    waiting.sort_by_key(|&at| (!slots[at].is_association(), !shape(slots[at]).1));
    while !waiting.is_empty() {
        waiting.retain(|&at| {
            let key = name_key(&names[at]);
            let unit = shape(slots[at]).1.then(|| format!("{key}.uom"));
            let clashes = std::iter::once(&key).chain(&unit).any(|key| taken.contains(key));
            if clashes {
                let prefix = if slots[at].is_association() { "association." } else { "attribute." };
                names[at].insert_str(0, prefix);
            } else {
                taken.extend(std::iter::once(key).chain(unit));
            }
            clashes
        });
    }
    names
}
