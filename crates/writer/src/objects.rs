//! Writing consolidated objects.

use std::io::Write;
use std::sync::Mutex;

use regather_record::{BoxError, Category, ObjectPart, ObjectSink, ObjectView, Place, Schema};

use crate::buffer::Buffer;
use crate::eiwm::Eiwm;
use crate::object_table::ObjectRow;
use crate::stream::{SharedStream, Stream, into_inner, lock};
use crate::{Column, Format, ObjectTable, TablePart, TableWriter, WriteError, WriteSettings, json};

/// Writes the objects of a scan: nested in JSON and EIWM, and otherwise as an [`ObjectTable`].
/// Its parts fail with a boxed [`WriteError`].
#[derive(Debug)]
pub struct ObjectWriter<W> {
    table: ObjectTable,
    shape: Shape<W>,
}

#[derive(Debug)]
enum Shape<W> {
    Table(TableWriter<W>),
    Nested(Nesting, Mutex<Stream<W>>),
}

#[derive(Debug)]
enum Nesting {
    Json(Format),
    Eiwm(Eiwm),
}

impl<W: Write + Send> ObjectWriter<W> {
    /// Checks the settings and starts the file. With a category, other objects are passed over.
    pub fn new(
        format: Format,
        schema: &Schema,
        category: Option<Category>,
        settings: &WriteSettings,
        out: W,
    ) -> Result<ObjectWriter<W>, WriteError> {
        settings.check(format, &Place::default())?;
        let table = ObjectTable::new(schema, category);
        let shape = match format {
            Format::Json | Format::Jsonl => {
                Shape::Nested(Nesting::Json(format), Stream::open(format, b"", out)?)
            }
            Format::Eiwm => {
                let stream = Stream::open(format, Eiwm::opening(settings)?.as_bytes(), out)?;
                Shape::Nested(Nesting::Eiwm(Eiwm::new(schema)), stream)
            }
            Format::Xlsx => {
                // String cells keep a spreadsheet from reading anything into a value.
                let columns = table.names().map(Column::text).collect();
                Shape::Table(TableWriter::new(format, columns, settings, out)?)
            }
            _ => Shape::Table(TableWriter::new(format, table.columns().to_vec(), settings, out)?),
        };
        Ok(ObjectWriter { table, shape })
    }

    /// Ends the file, flushes the output and gives it back.
    pub fn finish(self) -> Result<W, WriteError> {
        match self.shape {
            Shape::Table(writer) => writer.finish(),
            Shape::Nested(_, stream) => Ok(into_inner(stream).close()?),
        }
    }
}

impl<W: Write + Send> ObjectSink for ObjectWriter<W> {
    fn part(&self) -> Box<dyn ObjectPart + '_> {
        let table = &self.table;
        match &self.shape {
            Shape::Table(writer) => Box::new(RowsPart { table, rows: writer.part() }),
            Shape::Nested(nesting, stream) => {
                Box::new(NestedPart { table, nesting, text: Buffer::default(), stream })
            }
        }
    }
}

struct RowsPart<'w> {
    table: &'w ObjectTable,
    rows: TablePart<'w>,
}

impl ObjectPart for RowsPart<'_> {
    fn push(&mut self, object: &ObjectView<'_>) -> Result<(), BoxError> {
        if self.table.holds(object) {
            let pushed = self.rows.push_cells(ObjectRow(self.table, object));
            pushed.map_err(|error| error.of_object(object.id))?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), BoxError> {
        Ok(self.rows.flush()?)
    }
}

struct NestedPart<'w> {
    table: &'w ObjectTable,
    nesting: &'w Nesting,
    text: Buffer,
    stream: SharedStream<'w>,
}

impl ObjectPart for NestedPart<'_> {
    fn push(&mut self, object: &ObjectView<'_>) -> Result<(), BoxError> {
        match self.nesting {
            _ if !self.table.holds(object) => {}
            Nesting::Json(format) => {
                json::push_record(*format, &mut self.text, |out| json::push_object(object, out));
            }
            Nesting::Eiwm(eiwm) => eiwm.push_object(object, &mut self.text)?,
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), BoxError> {
        lock(self.stream).write_all(self.text.as_bytes()).map_err(WriteError::Io)?;
        self.text.clear();
        Ok(())
    }
}
