//! Writing a snapshot's objects in any format.

use std::io::Write;

use regather_record::{Category, Schema, SlotKind, ValueType};
use regather_writer::{Format, ObjectWriter, TypeSurvey, WriteSettings};

use crate::selection::{Selection, Sifted};
use crate::{Result, Snapshot};

/// What [`Snapshot::export`] writes. A [`Format`] alone stands for all objects in that format.
///
/// ```
/// use regather::{Category, Export, Format, WriteSettings};
///
/// let tags = Export::new(Format::Csv)
///     .category(Category::Tag)
///     .writing(WriteSettings::default().text_delimiter(";"));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Export {
    format: Format,
    category: Option<Category>,
    write: WriteSettings,
}

impl Export {
    /// All objects, in this format.
    pub fn new(format: Format) -> Export {
        Export { format, category: None, write: WriteSettings::default() }
    }

    /// Takes only the objects of this category, or all for `None`.
    pub fn category(self, category: impl Into<Option<Category>>) -> Export {
        Export { category: category.into(), ..self }
    }

    /// Writes with these settings.
    pub fn writing(self, write: WriteSettings) -> Export {
        Export { write, ..self }
    }
}

impl From<Format> for Export {
    fn from(format: Format) -> Export {
        Export::new(format)
    }
}

impl Snapshot {
    /// Writes the objects as a published file would hold them, and gives the output back.
    ///
    /// ```
    /// use regather::{Category, Format, Id, Pipeline, Register};
    ///
    /// let tags = Register::primary("tags", Category::Tag).id(Id::column("Tag"));
    /// let pipeline = Pipeline::builder().register(tags).in_memory().build()?;
    /// pipeline.deliver("tags", "tags.csv", "Tag,Area\nP-1,A1\n")?;
    ///
    /// let csv = pipeline.snapshot()?.export(Format::Csv, Vec::new())?;
    /// assert_eq!(csv, b"id,class,name,Area\nP-1,,,A1\n");
    /// # Ok::<(), regather::Error>(())
    /// ```
    pub fn export<W: Write + Send>(&self, export: impl Into<Export>, out: W) -> Result<W> {
        let Export { format, category, write } = export.into();
        write_objects(self.inner(), category.into(), format, &write, out)
    }
}

pub(crate) fn write_objects<W: Write + Send>(
    snapshot: &regather_rules::Snapshot,
    selection: Selection<'_>,
    format: Format,
    settings: &WriteSettings,
    out: W,
) -> Result<W> {
    let schema = match format {
        Format::Parquet => &fitted_schema(snapshot, selection)?,
        _ => snapshot.schema(),
    };
    let sink = ObjectWriter::new(format, schema, selection.category, settings, out)?;
    let writer = Sifted { sieve: selection.sieve(schema), sink };
    snapshot.scan(selection.category, &writer)?;
    Ok(writer.sink.finish()?)
}

/// The schema in which an attribute has a type only if a column of that type holds all its values.
pub(crate) fn fitted_schema(
    snapshot: &regather_rules::Snapshot,
    selection: Selection<'_>,
) -> Result<Schema> {
    let schema = snapshot.schema();
    let is_typed = |kind| matches!(kind, SlotKind::Attribute { value_type, .. } if value_type != ValueType::Text);
    let survey = Sifted { sieve: selection.sieve(schema), sink: TypeSurvey::new(schema) };
    if schema.slots.iter().any(|slot| is_typed(slot.kind)) {
        snapshot.scan(selection.category, &survey)?;
    }
    Ok(survey.sink.into_schema())
}
