//! A connector's fields as they apply to an input: its own, or else one for each column.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use regather_connector_rules::{Context, Field, MemoryTables, Program, Tables};
use regather_expr::Bound;
use regather_record::table::Table;
use regather_record::{Code, Columns, Finding, Mistake, Mistakes};
use regather_source::RecordIds;

use crate::error::Result;
use crate::outputs::Destination;
use crate::plan::Plan;

/// Gives the mapping of each input.
pub(crate) struct Mapper {
    context: Context,
    /// The tables among the outputs.
    written_tables: Vec<Table>,
    fixed: Option<Arc<Mapping>>,
}

/// The program that makes rows, and where the outputs find things in them.
pub(crate) struct Mapping {
    /// It is only written when look-ups must see the rows written before.
    program: RwLock<Program>,
    /// The cells that are written, and their names.
    pub(crate) cells: Vec<usize>,
    pub(crate) columns: Arc<Columns>,
    pub(crate) source_id: Option<usize>,
    pub(crate) sequence: Option<usize>,
    /// With several outputs, the first of the cells that say which of them take a row.
    pub(crate) first_flag: usize,
    /// The `row_filter` of each output.
    pub(crate) filters: Vec<Option<Filter>>,
    /// Whether the fields were made from an input's columns.
    pub(crate) is_derived: bool,
    /// The input columns that fill the key of the table.
    pub(crate) record_ids: RecordIds,
    /// What there is to say of those columns.
    pub(crate) findings: Vec<Finding>,
}

/// A condition, and the cell of each name that it may use.
pub(crate) struct Filter {
    pub(crate) bound: Bound,
    pub(crate) cells: Vec<usize>,
}

/// A cell that is written to a key column.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KeyCell {
    pub(crate) cell: usize,
    /// The outputs for whose rows it is a key, as bits.
    pub(crate) outlets: u64,
}

impl Mapper {
    pub(crate) fn new(
        plan: &Plan,
        context: Context,
        written_tables: Vec<Table>,
        tables: &mut dyn Tables,
    ) -> Result<Mapper> {
        let fields = plan.fields().to_vec();
        let fixed = (!fields.is_empty()).then(|| Mapping::new(plan, fields, &context, tables));
        Ok(Mapper { fixed: fixed.transpose()?.map(Arc::new), context, written_tables })
    }

    /// The mapping of a connector that has fields.
    pub(crate) fn fixed(&self) -> Option<&Arc<Mapping>> {
        self.fixed.as_ref()
    }

    /// The mapping of an input with these columns. When files are written, `all` are the columns
    /// of all inputs, which every mapping then has.
    pub(crate) fn by_columns(
        &self,
        plan: &Plan,
        own: &Columns,
        all: Option<&Columns>,
    ) -> Result<Arc<Mapping>> {
        let appended = [&plan.settings.source_id_field, &plan.settings.sequence_field];
        let appended = Table::new("", appended.into_iter().flatten().map(String::as_str));
        let (mut fields, mut findings) = (Vec::new(), Vec::new());
        let mut leave = |name: &String, why: &str| {
            let message = format!("the column `{name}` is left out, as {why}");
            findings.push(Finding::warning(Code::UnmappedColumn, message).in_column(name));
        };
        match self.context.table.as_ref().filter(|_| plan.settings.blind == Some(true)) {
            Some(table) => {
                let mut sources = own.names().iter();
                let columns = table.columns.iter().filter(|it| !it.computed).map(|it| &it.name);
                for name in columns.filter(|name| appended.position(name).is_none()) {
                    fields
                        .push(Field { source: sources.next().cloned(), ..Field::generated(name) });
                }
                sources.for_each(|name| {
                    leave(
                        name,
                        "the table has no more columns; `column_filter` drops it explicitly",
                    )
                });
            }
            None => {
                for name in all.unwrap_or(own).names() {
                    let source = own.position(name).map(|_| name.clone());
                    match appended.position(name) {
                        None => fields.push(Field { source, ..Field::generated(name) }),
                        Some(_) => {
                            source.iter().for_each(|it| leave(it, "the connector appends it"))
                        }
                    }
                }
            }
        }
        let mut mapping = Mapping::new(plan, fields, &self.context, &mut MemoryTables::default())?;
        mapping.findings.append(&mut findings);
        if plan.files().next().is_none() {
            self.allow_errors_in_unstored_columns(&mapping);
        }
        Ok(Arc::new(mapping))
    }

    /// A column that no table has is left out. With no outputs, the job that reads the rows decides.
    fn allow_errors_in_unstored_columns(&self, mapping: &Mapping) {
        for (name, cell) in mapping.columns.names().iter().zip(&mapping.cells) {
            let stores = |table: &Table| {
                table.position(name).is_some_and(|index| !table.columns[index].computed)
            };
            if !self.written_tables.iter().any(stores) {
                mapping.program_mut().allow_error_cells(*cell);
            }
        }
    }
}

fn find_record_ids(plan: &Plan, context: &Context) -> RecordIds {
    let fills_key = |field: &&Field| {
        context.table.as_ref().is_some_and(|table| {
            table.position(field.name()).is_some_and(|column| table.key.contains(&column))
        })
    };
    let columns = plan.fields().iter().filter(fills_key).filter_map(|field| field.source.clone());
    RecordIds { columns: columns.collect(), ..RecordIds::default() }
}

impl Mapping {
    fn new(
        plan: &Plan,
        mut fields: Vec<Field>,
        context: &Context,
        tables: &mut dyn Tables,
    ) -> Result<Mapping> {
        let mut append = |name: &Option<String>| {
            fields.push(Field::generated(name.as_ref()?));
            Some(fields.len() - 1)
        };
        let source_id = append(&plan.settings.source_id_field);
        let sequence = append(&plan.settings.sequence_field);
        let first_flag = fields.len();
        if plan.tables().count() > 1 {
            fields.extend(plan.outlets.iter().map(|_| Field::default().transfer(false)));
        }
        let program = Program::new(&fields, context, tables)?;
        let mut outputs: Vec<_> = program.outputs().map(|(it, at)| (it.name(), at.cell)).collect();
        outputs.sort_by_key(|&(_, cell)| [source_id, sequence].contains(&Some(cell)));
        let (names, cells): (Vec<_>, Vec<_>) = outputs.into_iter().unzip();
        let mut mapping = Mapping {
            columns: Arc::new(names.into_iter().collect()),
            program: RwLock::new(program),
            cells,
            source_id,
            sequence,
            first_flag,
            filters: Vec::new(),
            is_derived: plan.fields().is_empty(),
            record_ids: find_record_ids(plan, context),
            findings: Vec::new(),
        };
        mapping.bind_filters(plan)?;
        Ok(mapping)
    }

    /// A filter may name any field, and those that are written come first.
    fn bind_filters(&mut self, plan: &Plan) -> Result<(), Mistakes> {
        let fields = self.program().fields().to_vec();
        let unwritten = (0..fields.len()).filter(|&cell| fields[cell].transfer == Some(false));
        let cells: Vec<usize> = self.cells.iter().copied().chain(unwritten).collect();
        let scope = Table::new("", cells.iter().map(|&cell| fields[cell].name()));
        let mut mistakes = Mistakes::default();
        for outlet in &plan.outlets {
            let Some((template, place)) = &outlet.filter else {
                self.filters.push(None);
                continue;
            };
            let (mut names, mut cells) = (Columns::from_iter(scope.names()), cells.clone());
            for name in template.fields() {
                let message = format!("`row_filter` names `{name}`, which is not a field");
                match scope.position(name) {
                    Some(_) if names.position(name).is_some() => {}
                    Some(at) => {
                        names.push(name);
                        cells.push(cells[at]);
                    }
                    None if self.is_derived => {
                        self.findings
                            .push(Finding::warning(Code::UnknownColumn, message).in_column(name));
                    }
                    None => mistakes
                        .push(Mistake::new(place.clone(), message).suggest(name, scope.names())),
                }
            }
            self.filters.push(Some(Filter { bound: template.bind(&Arc::new(names)), cells }));
        }
        mistakes.or_ok(())
    }

    pub(crate) fn program(&self) -> RwLockReadGuard<'_, Program> {
        self.program.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn program_mut(&self) -> RwLockWriteGuard<'_, Program> {
        self.program.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// The cells that fill the primary keys of these tables, and the keys of side effects.
    pub(crate) fn find_key_cells(&self, destinations: &[Destination]) -> Vec<KeyCell> {
        let program = self.program();
        let populated = program.effects().iter().flat_map(|effect| &effect.key);
        let mut key_cells = Vec::from_iter(
            populated.map(|(_, output)| KeyCell { cell: output.cell, outlets: u64::MAX }),
        );
        for written in destinations.iter().flat_map(|destination| &destination.tables) {
            let table = written.relation.table();
            for (name, &cell) in self.columns.names().iter().zip(&self.cells) {
                if table.position(name).is_some_and(|column| table.key.contains(&column)) {
                    key_cells.push(KeyCell { cell, outlets: 1 << written.outlet });
                }
            }
        }
        key_cells
    }

    /// What a finding calls the field in this cell.
    pub(crate) fn label(&self, cell: usize) -> Option<String> {
        self.program().fields().get(cell).map(|field| field.label().to_owned())
    }
}
