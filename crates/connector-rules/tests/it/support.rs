//! A small office, and a way to run fields on comma-separated lines.

use regather_connector_rules::{Context, Direction, Field, MemoryTables, Program, ProgramError};
use regather_record::settings::{Setting, toml};
use regather_record::table::{ColumnType, Table};
use regather_record::{Batch, Cell, Finding, Mistakes, Place};

pub(crate) struct Office {
    pub(crate) context: Context,
    pub(crate) tables: MemoryTables,
}

pub(crate) struct Done {
    pub(crate) text: String,
    pub(crate) findings: Vec<Finding>,
    pub(crate) filtered: u64,
}

impl Office {
    pub(crate) fn new() -> Office {
        let mut tables = MemoryTables::default();
        let dept = Table::new("dept", ["id", "name"]).with_key(["id"]);
        tables.add(dept, [["D1", "Operations"], ["D2", "Design"]]);
        let floor =
            Table::new("floor", ["building", "level", "name"]).with_key(["building", "level"]);
        tables.add(floor, [["HQ", "01", "Lobby"], ["HQ", "02", "Open"], ["LAB", "01", "Open"]]);
        let mut grade = Table::new("grade", ["id", "name"]).with_key(["id"]);
        (grade.columns[0].kind, grade.columns[1].kind) =
            (ColumnType::Integer(32), ColumnType::CaselessText);
        tables.add(grade, [["7", "Senior"]]);

        let mut employee = Table::new("employee", ["id", "dept", "hours", "note", "bl", "fl"])
            .with_foreign_key(["dept"], "dept", ["id"])
            .with_foreign_key(["bl", "fl"], "floor", ["building", "level"]);
        employee.columns[2].kind = ColumnType::Integer(16);
        let now = "2030-06-07T14:30:00+00:00[UTC]".parse().unwrap();
        let mut context = Context { table: Some(employee), now, ..Context::default() };
        context.environment.constant("site", "North");
        Office { context, tables }
    }

    pub(crate) fn exporting() -> Office {
        let mut office = Office::new();
        office.context.direction = Direction::Export;
        office
    }

    pub(crate) fn compile(&mut self, fields: &[Field]) -> Result<Program, ProgramError> {
        Program::new(fields, &self.context, &mut self.tables)
    }

    pub(crate) fn run(&mut self, fields: &[Field], input: &str) -> Done {
        let mut lines = input.lines().map(|line| line.split(','));
        let mut rows = Batch::new(lines.next().unwrap().collect());
        for (record, cells) in (1..).zip(lines) {
            rows.push_row(record + 1, record, cells.map(Cell::Text));
        }
        let done = self.compile(fields).unwrap().apply(&rows, &mut self.tables);
        let line =
            |row: regather_record::Row<'_>| Vec::from_iter(row.cells().map(Cell::joined)).join(",");
        let lines: Vec<_> =
            [done.columns.names().join(",")].into_iter().chain(done.iter().map(line)).collect();
        Done { text: lines.join("\n"), findings: done.findings, filtered: done.filtered }
    }

    /// The rows of a table, as lines.
    pub(crate) fn table(&self, name: &str) -> String {
        let rows = self.tables.get(name).unwrap().rows();
        let lines = rows.map(|row| Vec::from_iter(row.map(Option::unwrap_or_default)).join(","));
        Vec::from_iter(lines).join("\n")
    }
}

/// Fields from TOML inline tables.
pub(crate) fn fields(tables: &[&str]) -> Vec<Field> {
    let list: toml::Table = format!("field = [{}]", tables.join(",")).parse().unwrap();
    let mut mistakes = Mistakes::default();
    let fields = Setting::read(&list["field"], &Place::default(), &mut mistakes);
    mistakes.or_ok(fields).unwrap().unwrap()
}
