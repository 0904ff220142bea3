//! Where validating tables come from.

use regather_record::table::Table;
use regather_record::{Batch, BoxError, Cell, CellKind};

use crate::MemoryTable;
use crate::memory_table::TypedText;

/// The tables in which rules look values up.
pub trait Tables {
    /// The columns and keys of the table with this name, if there is one.
    fn shape(&mut self, name: &str) -> Result<Option<Table>, BoxError>;

    /// Gives `each` these columns of every row of a table. An absent cell is null.
    fn read(
        &mut self,
        table: &str,
        columns: &[usize],
        each: &mut (dyn FnMut(&Batch) + Send),
    ) -> Result<(), BoxError>;

    /// The names of the tables, for suggestions.
    fn names(&mut self) -> Vec<String> {
        Vec::new()
    }
}

/// Validating tables that need no database.
#[derive(Clone, Debug, Default)]
pub struct MemoryTables(Vec<MemoryTable>);

impl MemoryTables {
    /// Adds rows to a table, which is made if it is new. An empty value is null.
    pub fn add<Row: IntoIterator<Item: AsRef<str>>>(
        &mut self,
        shape: Table,
        rows: impl IntoIterator<Item = Row>,
    ) {
        let table = self.get_or_insert(shape);
        for row in rows {
            let row: Vec<_> = row.into_iter().collect();
            table.push(row.iter().map(|value| to_typed_text(value.as_ref(), CellKind::Text)));
        }
    }

    /// Likewise for the rows of a batch, whose cells are trimmed and keep their kinds.
    pub fn add_batch(&mut self, shape: Table, batch: &Batch) {
        let table = self.get_or_insert(shape);
        for row in batch.iter() {
            let cells = Vec::from_iter(row.typed_cells().map(|(cell, kind)| (cell.joined(), kind)));
            table.push(cells.iter().map(|(text, kind)| to_typed_text(text.trim(), *kind)));
        }
    }

    fn get_or_insert(&mut self, shape: Table) -> &mut MemoryTable {
        let found = self.0.iter().position(|table| table.shape().name == shape.name);
        let index = found.unwrap_or_else(|| {
            let mut table = MemoryTable::new(shape);
            table.hold(&Vec::from_iter(0..table.shape().columns.len()));
            self.0.push(table);
            self.0.len() - 1
        });
        &mut self.0[index]
    }

    /// The table with this name.
    pub fn get(&self, name: &str) -> Option<&MemoryTable> {
        self.0.iter().find(|table| table.shape().name == name)
    }

    /// The table with this name, to be changed.
    pub fn get_mut(&mut self, name: &str) -> Option<&mut MemoryTable> {
        self.0.iter_mut().find(|table| table.shape().name == name)
    }
}

fn to_typed_text(text: &str, kind: CellKind) -> TypedText<'_> {
    (Some(text).filter(|text| !text.is_empty()), kind)
}

impl Tables for MemoryTables {
    fn shape(&mut self, name: &str) -> Result<Option<Table>, BoxError> {
        Ok(self.get(name).map(|table| table.shape().clone()))
    }

    fn read(
        &mut self,
        table: &str,
        columns: &[usize],
        each: &mut (dyn FnMut(&Batch) + Send),
    ) -> Result<(), BoxError> {
        let table = self.get(table).ok_or_else(|| format!("there is no table `{table}`"))?;
        let mut batch = Batch::default();
        for row in 0..table.rows().count() as u32 {
            let cells = columns.iter().map(|&column| {
                match (table.value(row, column), table.get_kind(row, column)) {
                    (None, CellKind::Error) => (Cell::Text(""), CellKind::Error),
                    (value, kind) => (value.map_or(Cell::Absent, Cell::Text), kind),
                }
            });
            batch.clear();
            batch.push_typed_row(0, 0, cells);
            each(&batch);
        }
        Ok(())
    }

    fn names(&mut self) -> Vec<String> {
        self.0.iter().map(|table| table.shape().name.clone()).collect()
    }
}
