//! The reporting tables, and the rows that an object has in them.

use std::fmt::NumBuffer;

use regather_database::{Connection, DatabaseError};
use regather_record::{Batch, BoxError, Cell, ObjectPart, ObjectSink, ObjectView};

const KEY: [&str; 3] = ["category", "context", "id"];

/// A table's name, the rest of its key, and its other columns.
type Layout = (&'static str, &'static [&'static str], &'static [&'static str]);

const LAYOUTS: [Layout; 3] = [
    ("objects", &[], &["class", "name"]),
    ("attributes", &["attribute"], &["value", "uom", "register", "file", "line"]),
    ("associations", &["type", "target"], &[]),
];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    LAYOUTS.iter().map(|(name, ..)| *name)
}

/// The name and `CREATE TABLE` statement of each table.
pub(super) fn build_definitions(is_sqlite: bool) -> Vec<(&'static str, String)> {
    let define = |(name, key, others): &Layout| {
        let key = [&KEY[..], key].concat();
        let mut columns: Vec<_> = key.iter().map(|it| format!("{it} TEXT NOT NULL")).collect();
        let type_of = |column: &str| if column == "line" { "BIGINT" } else { "TEXT" };
        columns.extend(others.iter().map(|column| format!("{column} {}", type_of(column))));
        let (columns, key) = (columns.join(", "), key.join(", "));
        // Otherwise SQLite would store each key twice.
        let storage = if is_sqlite { " WITHOUT ROWID" } else { "" };
        (*name, format!("CREATE TABLE {name} ({columns}, PRIMARY KEY ({key})){storage};"))
    };
    LAYOUTS.iter().map(define).collect()
}

/// What a stretch of objects or changes does to the tables.
pub(super) struct Edits {
    removed: Batch,
    /// In the order of [`LAYOUTS`].
    added: [Batch; 3],
}

impl Edits {
    pub(super) fn new() -> Edits {
        let columns = |(_, key, others): Layout| [&KEY[..], key, others].concat();
        Edits {
            removed: Batch::new(KEY.into_iter().collect()),
            added: LAYOUTS.map(|layout| Batch::new(columns(layout).into_iter().collect())),
        }
    }

    pub(super) fn remove(&mut self, object: &ObjectView<'_>) {
        push(&mut self.removed, object, []);
    }

    pub(super) fn add(&mut self, object: &ObjectView<'_>) {
        let [objects, attributes, associations] = &mut self.added;
        push(objects, object, [object.class, object.name]);
        for field in object.attributes() {
            let (value, mut line) = (field.value.joined(), NumBuffer::new());
            let cells = [
                Some(field.slot.name.as_str()),
                Some(&value),
                Some(field.unit).filter(|unit| !unit.is_empty()),
                Some(&field.source.register),
                Some(&field.source.file),
                Some(field.line.format_into(&mut line)),
            ];
            push(attributes, object, cells);
        }
        for field in object.associations() {
            for target in field.value.values() {
                push(associations, object, [Some(&field.slot.name), Some(target)]);
            }
        }
    }

    /// Each table's name and new rows.
    pub(super) fn added_rows(&self) -> impl Iterator<Item = (&'static str, &Batch)> {
        names().zip(&self.added)
    }

    /// Makes the edits, and forgets them.
    pub(super) fn apply(&mut self, connection: &mut Connection) -> Result<(), DatabaseError> {
        for (table, rows) in names().zip(&mut self.added) {
            connection.delete(table, &self.removed)?;
            connection.insert(table, rows)?;
            rows.clear();
        }
        self.removed.clear();
        Ok(())
    }
}

/// Converts objects to rows, and passes them to a function that must clear them.
pub(super) struct EditsSink<F>(pub(super) F);

impl<F: Fn(&mut Edits) -> Result<(), BoxError> + Sync> ObjectSink for EditsSink<F> {
    fn part(&self) -> Box<dyn ObjectPart + '_> {
        Box::new(EditsBuffer { consume: &self.0, edits: Edits::new() })
    }
}

struct EditsBuffer<'a, F> {
    consume: &'a F,
    edits: Edits,
}

impl<F: Fn(&mut Edits) -> Result<(), BoxError> + Sync> ObjectPart for EditsBuffer<'_, F> {
    fn push(&mut self, object: &ObjectView<'_>) -> Result<(), BoxError> {
        self.edits.add(object);
        Ok(())
    }

    fn flush(&mut self) -> Result<(), BoxError> {
        (self.consume)(&mut self.edits)
    }
}

fn push<const N: usize>(rows: &mut Batch, object: &ObjectView<'_>, rest: [Option<&str>; N]) {
    let key = [object.category.name(), object.context.unwrap_or_default(), object.id];
    let rest = rest.map(|text| text.map_or(Cell::Absent, Cell::Text));
    rows.push_row(0, 0, key.map(Cell::Text).into_iter().chain(rest));
}
