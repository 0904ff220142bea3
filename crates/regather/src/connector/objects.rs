//! The consolidated objects as a connector's input.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};

use regather_expr::Function;
use regather_record::{
    Batch, BoxError, Category, Cell, CellKind, Columns, List, ObjectPart, ObjectSink, ObjectView,
    RowEntry, Span, ValueType, Workers,
};
use regather_rules::{Host, Snapshot};
use regather_store::Store;
use regather_transfer::Objects;
use regather_writer::ObjectTable;

/// The objects of the latest run.
pub(super) struct ObjectRows {
    pub(super) store: Store,
    pub(super) functions: Vec<Function>,
}

type Each<'a> = dyn FnMut(Batch) -> ControlFlow<()> + Send + 'a;

impl Objects for ObjectRows {
    fn scan(
        &self,
        category: Category,
        workers: &Workers,
        each: &mut Each<'_>,
    ) -> Result<(), BoxError> {
        let host = Host { functions: self.functions.clone(), workers: workers.clone() };
        let snapshot = Snapshot::open(&self.store, &host)?;
        let table = ObjectTable::new(snapshot.schema(), Some(category));
        let columns: Arc<Columns> = Arc::new(table.names().collect());
        let rows = Rows {
            table,
            columns,
            outlet: Mutex::new(Outlet { each, count: 0, is_closed: false }),
        };
        let scanned =
            rows.give(Batch::default()).and_then(|()| Ok(snapshot.scan(Some(category), &rows)?));
        let is_closed = rows.outlet.into_inner().unwrap_or_else(PoisonError::into_inner).is_closed;
        if is_closed { Ok(()) } else { scanned }
    }
}

struct Rows<'a, 'b> {
    table: ObjectTable,
    columns: Arc<Columns>,
    outlet: Mutex<Outlet<'a, 'b>>,
}

struct Outlet<'a, 'b> {
    each: &'a mut Each<'b>,
    count: u64,
    is_closed: bool,
}

impl Rows<'_, '_> {
    /// Numbers the rows of a stretch and hands them on. An error is the way to end a scan.
    fn give(&self, mut batch: Batch) -> Result<(), BoxError> {
        let mut outlet = self.outlet.lock().unwrap_or_else(PoisonError::into_inner);
        for row in &mut batch.rows {
            outlet.count += 1;
            (row.line, row.record) = (outlet.count, outlet.count);
        }
        batch.columns = Arc::clone(&self.columns);
        outlet.is_closed = (outlet.each)(batch).is_break();
        if outlet.is_closed { Err("no more objects are wanted".into()) } else { Ok(()) }
    }
}

impl ObjectSink for Rows<'_, '_> {
    fn part(&self) -> Box<dyn ObjectPart + '_> {
        Box::new(Stretch { rows: self, batch: Batch::default() })
    }
}

struct Stretch<'r, 'a, 'b> {
    rows: &'r Rows<'a, 'b>,
    batch: Batch,
}

impl ObjectPart for Stretch<'_, '_, '_> {
    fn push(&mut self, object: &ObjectView<'_>) -> Result<(), BoxError> {
        let Stretch { rows: Rows { table, .. }, batch } = self;
        let first = batch.spans.len();
        for (cell, column) in table.cells(object).zip(table.columns()) {
            let span = copy_cell(batch, cell, get_cell_kind(column.value_type));
            batch.spans.push(span);
        }
        let count = (batch.spans.len() - first) as u32;
        batch.rows.push(RowEntry { first: first as u32, count, ..RowEntry::default() });
        Ok(())
    }

    fn flush(&mut self) -> Result<(), BoxError> {
        self.rows.give(std::mem::take(&mut self.batch))
    }
}

fn get_cell_kind(value_type: ValueType) -> CellKind {
    match value_type {
        ValueType::Text => CellKind::Text,
        ValueType::Number | ValueType::Integer => CellKind::Number,
        ValueType::Boolean => CellKind::Boolean,
        ValueType::Date | ValueType::DateTime => CellKind::Temporal,
    }
}

/// Copies a cell into `batch`, and gives each of its values this `kind`.
fn copy_cell(batch: &mut Batch, cell: Cell<'_>, kind: CellKind) -> Span {
    let Cell::List(values) = cell else { return batch.hold(cell).with_kind(kind) };
    let start = batch.text.len();
    for value in values {
        List::pack_typed(&mut batch.text, value, kind);
    }
    Span::list(start, batch.text.len())
}
