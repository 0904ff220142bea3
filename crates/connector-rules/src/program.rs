//! Fields, checked and made ready to run.

use std::fmt;
use std::hash::{Hash, Hasher};

use jiff::ZonedDateTime;
use regather_expr::{Environment, Template};
use regather_record::table::{ConversionOptions, Table};
use regather_record::text::name_key;
use regather_record::{Batch, BoxError, Mistake, Mistakes, Place};

use crate::memory_table::get_typed_text;
use crate::step_order::{FieldAccess, order_by_key_parts};
use crate::{
    Catalogue, Field, Kind, MemoryTable, MemoryTables, Origin, Record, Runner, Setup, Tables,
};

/// Which way rows move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    /// Towards the stored form.
    #[default]
    Import,
    /// From a table to a file, so that conversions and look-ups are reversed.
    Export,
}

/// What rules may need besides their fields.
#[derive(Clone, Debug)]
pub struct Context {
    /// Which way rows move.
    pub direction: Direction,
    /// The table that an import writes or an export reads, whose foreign keys name the validating
    /// tables.
    pub table: Option<Table>,
    /// The rules that fields may name.
    pub catalogue: Catalogue,
    /// The functions and variables of expressions.
    pub environment: Environment,
    /// The run's clock.
    pub now: ZonedDateTime,
    /// Where the list of fields lies in the settings.
    pub place: Place,
}

impl Default for Context {
    fn default() -> Context {
        Context {
            direction: Direction::Import,
            table: None,
            catalogue: Catalogue::default(),
            environment: Environment::default(),
            now: ZonedDateTime::now(),
            place: Place::new(["field"]),
        }
    }
}

/// Why fields cannot be run.
#[derive(Debug, thiserror::Error)]
pub enum ProgramError {
    /// The settings are wrong.
    #[error(transparent)]
    Mistakes(#[from] Mistakes),
    /// A validating table cannot be read.
    #[error(transparent)]
    Tables(BoxError),
}

/// Where a field's value lies in the rows that a [`Runner`] makes, and how it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Output {
    /// The field's position, which is also its cell's.
    pub cell: usize,
    /// A cell that is absent when a stored value is to be left alone. It may be the field's own.
    pub only_with: Option<usize>,
    /// Whether the value is added to the stored one.
    pub adds: bool,
}

/// A row that is added to a validating table, unless part of its key is null.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effect {
    /// The table's name.
    pub table: String,
    /// The positions of the columns that find the row, with their fields.
    pub key: Vec<(usize, Output)>,
    /// The other columns that are filled.
    pub values: Vec<(usize, Output)>,
    /// Whether a row that is there already is changed.
    pub updates: bool,
}

pub(crate) type Action = Box<dyn Fn(&mut Record<'_>) -> Result<(), BoxError> + Send + Sync>;

/// What one rule does to each row.
pub(crate) struct Step {
    pub(crate) code: &'static str,
    pub(crate) field: usize,
    pub(crate) kind: Kind,
    /// The position by which it is ordered within its kind.
    pub(crate) turn: usize,
    pub(crate) access: FieldAccess,
    pub(crate) action: Action,
}

/// What the rules have asked of a field.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traits {
    pub(crate) may_be_omitted: bool,
    pub(crate) adds: bool,
    /// Whether a rule may change its value.
    pub(crate) is_changed: bool,
    pub(crate) allows_error_cells: bool,
}

/// Fields with their rules, and the validating rows that those look at.
pub struct Program {
    /// The fields as given, then those that rules added.
    pub(crate) fields: Vec<Field>,
    pub(crate) traits: Vec<Traits>,
    /// The fields that have a cell, after those of all fields, to say that they are omitted.
    pub(crate) flagged: Vec<usize>,
    pub(crate) steps: Vec<Step>,
    pub(crate) effects: Vec<Effect>,
    pub(crate) tables: Vec<MemoryTable>,
    /// Each expression, with a field whose name means the input's column in it.
    pub(crate) expressions: Vec<(Template, Option<usize>)>,
    /// How many rules remember the row before.
    pub(crate) memories: usize,
    pub(crate) now: ZonedDateTime,
    /// For rows whose [`Origin`] has no options.
    pub(crate) default_options: ConversionOptions,
    /// The values of the variables that rules have read.
    pub(crate) variables: Vec<String>,
}

impl Program {
    /// Checks fields as far as is possible without their validating tables.
    pub fn check(fields: &[Field], context: &Context) -> Result<(), Mistakes> {
        match Program::compile(fields, context, None) {
            Err(ProgramError::Mistakes(mistakes)) => Err(mistakes),
            _ => Ok(()),
        }
    }

    /// Checks fields, and reads the validating tables that they look at.
    pub fn new(
        fields: &[Field],
        context: &Context,
        tables: &mut dyn Tables,
    ) -> Result<Program, ProgramError> {
        let mut program = Program::compile(fields, context, Some(tables))?;
        program.reload(tables).map_err(ProgramError::Tables)?;
        Ok(program)
    }

    fn compile(
        fields: &[Field],
        context: &Context,
        mut tables: Option<&mut dyn Tables>,
    ) -> Result<Program, ProgramError> {
        let mut program = Program {
            fields: fields.to_vec(),
            traits: vec![Traits::default(); fields.len()],
            flagged: Vec::new(),
            steps: Vec::new(),
            effects: Vec::new(),
            tables: Vec::new(),
            expressions: Vec::new(),
            memories: 0,
            now: context.now.clone(),
            default_options: ConversionOptions::new(context.now.year()),
            variables: Vec::new(),
        };
        let (mut mistakes, mut failure) = (Mistakes::default(), None);
        for (at, field) in fields.iter().enumerate() {
            for (rule, place) in field.placed_rules(&context.place.join(at)) {
                let tables = tables.as_deref_mut().map(|tables| tables as &mut dyn Tables);
                let prepared =
                    Setup::run(&mut program, context, tables, &mut failure, at, rule, place);
                mistakes.absorb(prepared);
            }
        }
        if let Some(failure) = failure {
            return Err(ProgramError::Tables(failure));
        }
        program.check_names(&context.place, &mut mistakes);
        program.arrange(context.direction);
        Ok(mistakes.or_ok(program)?)
    }

    fn check_names(&self, place: &Place, mistakes: &mut Mistakes) {
        let mut written = hashbrown::HashSet::new();
        for (at, field) in self.fields.iter().enumerate() {
            let (name, is_written) = (field.name(), field.transfer != Some(false));
            if is_written && name.trim().is_empty() {
                mistakes.add(place.join(at), "a field needs a `source` or a `destination`");
            } else if is_written && !written.insert(name_key(name)) {
                let twice = Mistake::new(place.join(at), format!("two fields write `{name}`"));
                mistakes
                    .push(twice.with_help("give one another `destination`, or `transfer = false`"));
            }
        }
    }

    /// Puts the steps in order, and lays out the cells.
    fn arrange(&mut self, direction: Direction) {
        match direction {
            Direction::Import => {
                self.steps.sort_by_key(|step| (step.kind, step.turn));
                order_by_key_parts(&mut self.steps);
                // Not before now, or an expression that gives the part would expect it filled.
                for &field in self.steps.iter().flat_map(|step| step.access.filled_fields()) {
                    self.traits[field].is_changed = true;
                }
            }
            Direction::Export => {
                self.steps.retain(|step| step.kind <= Kind::Skip);
                self.steps.sort_by_key(|step| (std::cmp::Reverse(step.kind), step.turn));
                self.effects.clear();
            }
        }
        let may_be_absent =
            |at: usize| direction == Direction::Import && self.fields[at].source.is_some();
        let needs_flag = |&at: &usize| {
            (self.traits[at].may_be_omitted || may_be_absent(at)) && !self.ignores_nulls(at)
        };
        self.flagged = (0..self.fields.len()).filter(needs_flag).collect();
        let mut effects = std::mem::take(&mut self.effects);
        for effect in &mut effects {
            for (_, field) in &mut effect.values {
                field.only_with = self.output(field.cell).only_with;
            }
            for table in self.tables.iter_mut().filter(|table| table.shape().name == effect.table) {
                table.hold(&Vec::from_iter(effect.key.iter().map(|(column, _)| *column)));
            }
        }
        self.effects = effects;
        for table in &mut self.tables {
            table.hold(&table.shape().key.clone());
        }
    }

    fn ignores_nulls(&self, field: usize) -> bool {
        self.fields[field].ignore_nulls == Some(true) || self.traits[field].adds
    }

    /// How the field at this position is written.
    ///
    /// # Panics
    /// If there is no such field.
    pub fn output(&self, cell: usize) -> Output {
        let flag = self.flagged.binary_search(&cell).ok().map(|at| self.fields.len() + at);
        let only_with = if self.ignores_nulls(cell) { Some(cell) } else { flag };
        Output { cell, only_with, adds: self.traits[cell].adds }
    }

    /// Reads the validating tables again.
    pub fn reload(&mut self, tables: &mut dyn Tables) -> Result<(), BoxError> {
        for table in &mut self.tables {
            table.clear();
            let (name, columns) = (table.shape().name.clone(), table.held().to_vec());
            tables.read(&name, &columns, &mut |batch| {
                batch.iter().for_each(|row| table.push(row.typed_cells().map(get_typed_text)));
            })?;
        }
        Ok(())
    }

    /// The fields as given, then any that rules added, such as the other parts of a key.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// How many cells each row has that a [`Runner`] makes.
    pub fn get_cell_count(&self) -> usize {
        self.fields.len() + self.flagged.len()
    }

    /// The fields that are written.
    pub fn outputs(&self) -> impl Iterator<Item = (&Field, Output)> + Clone {
        let fields = self.fields.iter().enumerate();
        fields.filter(|(_, it)| it.transfer != Some(false)).map(|(at, it)| (it, self.output(at)))
    }

    /// Whether a rule may change the value that was read for the field at this position.
    pub fn changes(&self, field: usize) -> bool {
        self.traits[field].is_changed
    }

    /// Lets an error cell in the field at this position pass, because no output stores it.
    pub fn allow_error_cells(&mut self, field: usize) {
        self.traits[field].allows_error_cells = true;
    }

    /// Whether an output or a side effect stores the field at this position.
    pub(crate) fn is_stored(&self, field: usize) -> bool {
        let is_written =
            self.fields[field].transfer != Some(false) && !self.traits[field].allows_error_cells;
        let mut populated =
            self.effects.iter().flat_map(|effect| effect.key.iter().chain(&effect.values));
        is_written || populated.any(|(_, output)| output.cell == field)
    }

    /// The side effects of each row, in order.
    pub fn effects(&self) -> &[Effect] {
        &self.effects
    }

    /// The validating tables that rules look at, as they were last read or told of a change.
    pub fn tables(&self) -> &[MemoryTable] {
        &self.tables
    }

    /// The copy of a validating table, so that look-ups can be told of a row that was written.
    pub fn table_mut(&mut self, name: &str) -> Option<&mut MemoryTable> {
        self.tables.iter_mut().find(|table| table.shape().name == name)
    }

    /// Whether a rule remembers the row before, so that one runner must see all rows in order.
    pub fn remembers(&self) -> bool {
        self.memories > 0
    }

    /// The names of the input columns that fields and expressions may read. `None` if a host's rule
    /// is used, since that can read any.
    pub fn list_input_columns(&self) -> Option<Vec<String>> {
        let is_built_in = |step: &Step| {
            crate::rules::ALL.iter().copied().flatten().any(|rule| rule.code == step.code)
        };
        let sources = self.fields.iter().filter_map(|field| field.source.as_ref());
        let names =
            sources.chain(self.expressions.iter().flat_map(|(template, _)| template.fields()));
        self.steps.iter().all(is_built_in).then(|| names.cloned().collect())
    }

    /// Feeds `hasher` what its rows depend on besides the fields, the input and the clock: the
    /// values of variables, and the validating rows.
    pub fn hash_circumstances(&self, hasher: &mut impl Hasher) {
        self.variables.hash(hasher);
        self.tables.iter().flat_map(MemoryTable::rows).flatten().for_each(|it| it.hash(hasher));
    }

    /// Runs the rules on some rows and takes their side effects. The result has a column for each
    /// field that is written, in which null is absent. [`Runner`] serves larger jobs.
    pub fn apply(&mut self, rows: &Batch, tables: &mut MemoryTables) -> Batch {
        let (mut runner, mut made) = (Runner::default(), Batch::default());
        let mut done = Batch::new(self.outputs().map(|(field, _)| field.name()).collect());
        runner.begin(self, rows, &mut made);
        for row in rows.iter() {
            if !runner.run(self, row, Origin::default(), &mut made) {
                continue;
            }
            let row = made.row(made.len() - 1);
            for effect in &self.effects {
                let own = self.tables.iter_mut().find(|table| table.shape().name == effect.table);
                for table in own.into_iter().chain(tables.get_mut(&effect.table)) {
                    table.take_effect(effect, &row);
                }
            }
            let cells =
                self.outputs().map(|(_, output)| (row.cell(output.cell), row.kind(output.cell)));
            done.push_typed_row(row.line, row.record, cells);
        }
        Batch { findings: made.findings, filtered: made.filtered, rejected: made.rejected, ..done }
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Program").field("fields", &self.fields).finish_non_exhaustive()
    }
}
