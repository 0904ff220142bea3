//! Objects as Arrow record batches.

use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::builder::{
    BooleanBuilder, Date32Builder, Float64Builder, Int64Builder, StringBuilder,
    TimestampMicrosecondBuilder,
};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Field, Schema, SchemaRef};
use regather_record::{BoxError, Category, Cell, ObjectPart, ObjectSink, ObjectView, ValueType};
use regather_writer::{Column, ObjectTable, Typed};

use crate::export::fitted_schema;
use crate::{Error, Snapshot};

impl Snapshot {
    /// Gives `each` the table of the objects in batches, in order, and returns its schema. The
    /// columns and their types are those of a Parquet file.
    ///
    /// ```
    /// # fn rows(snapshot: &regather::Snapshot) -> Result<usize, regather::Error> {
    /// let mut rows = 0;
    /// snapshot.arrow_batches(Some(regather::Category::Tag), |batch| {
    ///     rows += batch.num_rows();
    ///     Ok(())
    /// })?;
    /// # Ok(rows)
    /// # }
    /// ```
    pub fn arrow_batches(
        &self,
        category: Option<Category>,
        each: impl FnMut(RecordBatch) -> Result<(), BoxError> + Send,
    ) -> Result<SchemaRef, Error> {
        let table = ObjectTable::new(&fitted_schema(self.inner(), category.into())?, category);
        let field = |column: &Column| {
            let empty = Builder::new(column.value_type).finish();
            Field::new(&column.name, empty.data_type().clone(), true)
        };
        let schema = Arc::new(Schema::new(table.columns().iter().map(field).collect::<Vec<_>>()));
        let batches = Batches { table, schema, each: Mutex::new(each) };
        self.inner().scan(category, &batches)?;
        Ok(batches.schema)
    }
}

struct Batches<F> {
    table: ObjectTable,
    schema: SchemaRef,
    each: Mutex<F>,
}

impl<F: FnMut(RecordBatch) -> Result<(), BoxError> + Send> ObjectSink for Batches<F> {
    fn part(&self) -> Box<dyn ObjectPart + '_> {
        let columns = self.table.columns().iter().map(|it| Builder::new(it.value_type)).collect();
        Box::new(Part { batches: self, columns })
    }
}

struct Part<'a, F> {
    batches: &'a Batches<F>,
    columns: Vec<Builder>,
}

impl<F: FnMut(RecordBatch) -> Result<(), BoxError>> ObjectPart for Part<'_, F> {
    fn push(&mut self, object: &ObjectView<'_>) -> Result<(), BoxError> {
        let table = &self.batches.table;
        for ((builder, column), cell) in
            self.columns.iter_mut().zip(table.columns()).zip(table.cells(object))
        {
            builder.push(column.value_type, cell);
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), BoxError> {
        let columns = self.columns.iter_mut().map(Builder::finish).collect();
        let batch = RecordBatch::try_new(self.batches.schema.clone(), columns)?;
        let mut each = self.batches.each.lock().unwrap_or_else(PoisonError::into_inner);
        if batch.num_rows() > 0 { each(batch) } else { Ok(()) }
    }
}

enum Builder {
    Text(StringBuilder),
    Number(Float64Builder),
    Integer(Int64Builder),
    Boolean(BooleanBuilder),
    Date(Date32Builder),
    DateTime(TimestampMicrosecondBuilder),
}

impl Builder {
    fn new(value_type: ValueType) -> Builder {
        match value_type {
            ValueType::Text => Builder::Text(StringBuilder::new()),
            ValueType::Number => Builder::Number(Float64Builder::new()),
            ValueType::Integer => Builder::Integer(Int64Builder::new()),
            ValueType::Boolean => Builder::Boolean(BooleanBuilder::new()),
            ValueType::Date => Builder::Date(Date32Builder::new()),
            ValueType::DateTime => Builder::DateTime(TimestampMicrosecondBuilder::new()),
        }
    }

    /// The types were fitted to the values, so only a blank is no value of its type.
    fn push(&mut self, value_type: ValueType, cell: Cell<'_>) {
        let text = cell.joined();
        match (self, Typed::read(value_type, &text)) {
            (Builder::Text(column), _) => {
                column.append_option((cell != Cell::Absent).then_some(text))
            }
            (Builder::Number(column), Some(Typed::Number(value))) => column.append_value(value),
            (Builder::Integer(column), Some(Typed::Integer(value))) => column.append_value(value),
            (Builder::Boolean(column), Some(Typed::Boolean(value))) => column.append_value(value),
            (Builder::Date(column), Some(Typed::Date(value))) => column.append_value(value),
            (Builder::DateTime(column), Some(Typed::DateTime(value))) => column.append_value(value),
            (Builder::Number(column), _) => column.append_null(),
            (Builder::Integer(column), _) => column.append_null(),
            (Builder::Boolean(column), _) => column.append_null(),
            (Builder::Date(column), _) => column.append_null(),
            (Builder::DateTime(column), _) => column.append_null(),
        }
    }

    fn finish(&mut self) -> ArrayRef {
        match self {
            Builder::Text(column) => Arc::new(column.finish()),
            Builder::Number(column) => Arc::new(column.finish()),
            Builder::Integer(column) => Arc::new(column.finish()),
            Builder::Boolean(column) => Arc::new(column.finish()),
            Builder::Date(column) => Arc::new(column.finish()),
            Builder::DateTime(column) => Arc::new(column.finish()),
        }
    }
}
