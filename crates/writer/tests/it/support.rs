//! Tables and objects to write.

use regather_record::{
    Category, Cell, Field, List, ObjectSink, ObjectView, Provenance, Schema, Slot, SlotKind,
    ValueType, Workers,
};
use regather_writer::{Column, Format, ObjectWriter, TableWriter, WriteError, WriteSettings};

pub(crate) type Rows = Vec<Vec<Option<String>>>;

pub(crate) fn settings() -> WriteSettings {
    WriteSettings::default()
}

pub(crate) fn texts(names: &[&str]) -> Vec<Column> {
    names.iter().copied().map(Column::text).collect()
}

pub(crate) fn rows(rows: &[&[&str]]) -> Rows {
    rows.iter().map(|row| row.iter().map(|&cell| Some(cell.to_owned())).collect()).collect()
}

pub(crate) fn cells(row: &[Option<String>]) -> impl Iterator<Item = Cell<'_>> {
    row.iter().map(|cell| cell.as_deref().map_or(Cell::Absent, Cell::Text))
}

/// Writes rows in stretches of a given length, on some threads.
pub(crate) fn write_in_stretches(
    format: Format,
    columns: &[Column],
    settings: &WriteSettings,
    rows: &Rows,
    (length, threads): (usize, usize),
) -> Result<Vec<u8>, WriteError> {
    let writer = TableWriter::new(format, columns.to_vec(), settings, Vec::new())?;
    let mut stretches = rows.chunks(length);
    Workers::new(threads).ordered(
        || writer.part(),
        |_| stretches.next(),
        |part, rows, _| rows.iter().try_for_each(|row| part.push(cells(row))),
        |part, pushed| pushed.and_then(|()| part.flush()),
    )?;
    writer.finish()
}

pub(crate) fn write(
    format: Format,
    columns: &[Column],
    settings: &WriteSettings,
    rows: &Rows,
) -> Result<Vec<u8>, WriteError> {
    write_in_stretches(format, columns, settings, rows, (1000, 1))
}

/// A table with a column of each type, and texts both few and many.
#[cfg(all(feature = "parquet", feature = "xlsx"))]
pub(crate) fn typed_table(count: usize) -> (Vec<Column>, Rows) {
    let mut columns = texts(&["id", "area", "never"]);
    columns.extend(ValueType::ALL[1..].iter().map(|&kind| Column::new(kind.name(), kind)));
    let row = |n: usize| {
        vec![
            Some(format!("P-{n:06}")),
            (!n.is_multiple_of(3)).then(|| format!("Zone é{}", n % 37)),
            None,
            Some(if n.is_multiple_of(5) { String::new() } else { format!("{n}.25") }),
            Some((n as i64 % 300 - 7).to_string()),
            (!n.is_multiple_of(7)).then(|| n.is_multiple_of(2).to_string()),
            Some(format!("1969-12-{:02}", n % 31 + 1)),
            Some(format!("2024-02-29T23:{:02}:01", n % 60)),
        ]
    };
    (columns, (0..count).map(row).collect())
}

pub(crate) fn attribute(value_type: ValueType, has_unit: bool) -> SlotKind {
    SlotKind::Attribute { value_type, has_unit }
}

pub(crate) const LINK: SlotKind = SlotKind::Association { target: None };

pub(crate) fn schema(slots: &[(&str, SlotKind)]) -> Schema {
    let slot = |(index, &(name, kind)): (usize, &(&str, SlotKind))| Slot {
        index,
        name: name.to_owned(),
        kind,
        categories: vec![Category::Tag],
    };
    let slots = slots.iter().enumerate().map(slot).collect();
    Schema { slots, categories: vec![Category::Tag], several_contexts: false }
}

/// A pump in a context with one field of each kind, and a bare document.
pub(crate) fn with_plant<T>(note: &str, task: impl FnOnce(&Schema, &[ObjectView<'_>]) -> T) -> T {
    let mut schema = schema(&[
        ("weight", attribute(ValueType::Number, true)),
        ("note", attribute(ValueType::Text, false)),
        ("colour", attribute(ValueType::Text, false)),
        ("Revision", attribute(ValueType::Text, false)),
        ("shown-on", LINK),
    ]);
    schema.categories.insert(0, Category::Doc);
    schema.several_contexts = true;
    let source = Provenance::default();
    let values = [
        (Cell::Text("40.5"), "kg"),
        (Cell::Text(note), ""),
        (Cell::List(List::from_packed("3:red4:blue")), ""),
        (Cell::Text("B"), ""),
        (Cell::List(List::from_packed("3:D-16:S2|D-2")), ""),
    ];
    let field = |(slot, (value, unit))| Field { slot, value, unit, source: &source, line: 2 };
    let fields: Vec<_> = schema.slots.iter().zip(values).map(field).collect();
    let pump = ObjectView {
        reserved: [None; 3],
        category: Category::Tag,
        context: Some("S1|A1"),
        id: "007",
        class: Some("pump"),
        name: Some("Feed"),
        fields: &fields,
    };
    let (category, id) = (Category::Doc, "D-1");
    let sheet = ObjectView {
        category,
        context: None,
        id,
        class: None,
        name: None,
        reserved: [None; 3],
        fields: &[],
    };
    task(&schema, &[sheet, pump])
}

pub(crate) fn write_objects(
    format: Format,
    schema: &Schema,
    category: Option<Category>,
    objects: &[ObjectView<'_>],
) -> Result<Vec<u8>, String> {
    let writer = ObjectWriter::new(format, schema, category, &settings(), Vec::new()).unwrap();
    for object in objects {
        let mut part = writer.part();
        part.push(object).and_then(|()| part.flush()).map_err(|error| error.to_string())?;
    }
    Ok(writer.finish().unwrap())
}

pub(crate) fn utf8<E: std::fmt::Debug>(written: Result<Vec<u8>, E>) -> String {
    String::from_utf8(written.unwrap()).unwrap()
}

pub(crate) fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
