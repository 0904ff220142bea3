//! The settings of a sync, bound to the columns of its table.

use std::sync::Arc;

use hashbrown::HashSet;
use jiff::ZonedDateTime;
use regather_database::{
    ConversionOptions, Converted, Converter, InvalidValue, Relation, RowChange,
};
use regather_expr::{Bound, EvalError, Inputs, Scratch, Template};
use regather_record::table::Table;
use regather_record::{Cell, CellKind, Columns, Mistake, Mistakes, Place, Row};
use regather_source::delete_guards::DeleteLimit;

use super::SyncPlan;
use super::settings::SetEntry;
use crate::pass::KeyHasher;

/// A table that a transfer syncs.
pub(crate) struct SyncTable {
    /// Its index among the connector's outputs.
    pub(crate) outlet: usize,
    pub(super) relation: Arc<Relation>,
    pub(super) key_converters: Vec<Converter>,
    pub(super) change: RowChange,
    pub(super) limit: DeleteLimit,
    /// The columns that are read: the key, those of `set_values`, and those of `scope`.
    pub(super) scanned_columns: Vec<usize>,
    pub(super) set_values: Vec<SetValue>,
    scope: Option<Bound>,
    now: ZonedDateTime,
    /// The digests of the keys that were in scope before the transfer's first committed input.
    pub(super) baseline: Option<HashSet<u64>>,
}

/// One entry of `on_missing.set`.
pub(super) struct SetValue {
    pub(super) column: usize,
    value: Option<String>,
    /// The form of `value` that it shares with the stored values that equal it.
    identity: String,
    /// Whether it depends on the clock, so that an earlier transfer set another value.
    is_variable: bool,
}

impl SyncTable {
    pub(crate) fn bind(
        plan: &SyncPlan,
        outlet: usize,
        relation: &Arc<Relation>,
        options: &ConversionOptions,
        now: &ZonedDateTime,
    ) -> Result<SyncTable, Mistakes> {
        let table = relation.table();
        let mut errors = Mistakes::default();
        if table.key.is_empty() {
            let message =
                format!("the mode `sync` needs a primary key, and `{}` has none", table.name);
            errors.add(plan.path.clone(), message);
        }
        let mut set_values = Vec::new();
        for entry in plan.assignments.iter().flatten() {
            match SetValue::bind(entry, relation, options, now) {
                Ok(value) => set_values.push(value),
                Err(error) => errors.push(error),
            }
        }
        let mut scanned_columns = table.key.clone();
        scanned_columns.extend(set_values.iter().map(|value| value.column));
        let scope = plan.scope.as_ref().map(|(template, path)| {
            let names = find_scope_columns(template, table, path, &mut errors);
            scanned_columns.extend(names.names().iter().filter_map(|name| table.position(name)));
            template.bind(&Arc::new(names))
        });
        let change = match plan.assignments {
            None => RowChange::Delete,
            Some(_) => RowChange::Update(
                set_values.iter().map(|set| (set.column, set.value.clone())).collect(),
            ),
        };
        errors.or_ok(SyncTable {
            outlet,
            relation: Arc::clone(relation),
            key_converters: table.key.iter().map(|&key| relation.get_converter(key)).collect(),
            change,
            limit: plan.limit,
            scanned_columns,
            set_values,
            scope,
            now: now.clone(),
            baseline: None,
        })
    }

    /// The digest of a key whose `parts` the database has returned.
    pub(super) fn compute_stored_key_digest<'a>(
        &self,
        parts: impl IntoIterator<Item = &'a str>,
        hasher: &mut KeyHasher,
    ) -> u64 {
        hasher.compute_stored_key_digest(self.relation.table(), parts)
    }

    /// Whether a row of `scanned_columns` meets `scope`.
    pub(super) fn is_in_scope(
        &self,
        row: Row<'_>,
        scratch: &mut Scratch,
    ) -> Result<bool, EvalError> {
        let Some(scope) = &self.scope else { return Ok(true) };
        let first_cell = self.key_converters.len() + self.set_values.len();
        scope.test(&StoredRowInputs { row: Some(row), first_cell, now: &self.now }, scratch)
    }

    /// Whether a row of `scanned_columns` already has the values of `on_missing.set`.
    pub(super) fn is_marked_missing(&self, row: Row<'_>, buffer: &mut String) -> bool {
        let columns = &self.relation.table().columns;
        let mut cells = row.cells().skip(self.key_converters.len()).zip(&self.set_values);
        !self.set_values.is_empty()
            && cells.all(|(cell, set)| match (cell, &set.value) {
                (Cell::Text(_), Some(_)) if set.is_variable => true,
                (Cell::Text(stored), Some(_)) => {
                    buffer.clear();
                    columns[set.column].append_identity(stored, buffer);
                    *buffer == set.identity
                }
                (cell, value) => cell == Cell::Absent && value.is_none(),
            })
    }
}

impl SetValue {
    fn bind(
        SetEntry { column_name: name, template, path }: &SetEntry,
        relation: &Relation,
        options: &ConversionOptions,
        now: &ZonedDateTime,
    ) -> Result<SetValue, Mistake> {
        let table = relation.table();
        let column = find_column(table, name, path)?;
        let to_error = |message: String| Mistake::new(path.clone(), message);
        if table.key.contains(&column) || table.columns[column].computed {
            return Err(to_error(format!("`{name}` is part of the key or is computed")));
        }
        let bound = template.bind(&Arc::default());
        let inputs = StoredRowInputs { row: None, first_cell: 0, now };
        let result = bound.eval(&inputs, &mut Scratch::default());
        let result = result.map_err(|error| to_error(error.to_string()))?;
        let text = result.to_string();
        let mut value = None;
        let mut identity = String::new();
        if !text.is_empty() {
            let kind = bound.get_result_kind(&result, &inputs);
            let converter = relation.get_converter(column);
            let converted = convert_value(&converter, &text, kind, options);
            let converted = converted.map_err(|error| to_error(error.to_string()))?;
            converter.append_identity(&converted, &mut identity);
            value = Some(converted);
        }
        Ok(SetValue { column, value, identity, is_variable: template.uses_clock() })
    }
}

fn convert_value(
    converter: &Converter,
    text: &str,
    kind: CellKind,
    options: &ConversionOptions,
) -> Result<String, InvalidValue> {
    let mut converted = String::new();
    if converter.convert(text, kind, options, &mut converted)? == Converted::Unchanged {
        converted.push_str(text);
    }
    Ok(converted)
}

fn find_column(table: &Table, name: &str, path: &Place) -> Result<usize, Mistake> {
    table.position(name).ok_or_else(|| {
        let message = format!("`{}` has no column `{name}`", table.name);
        Mistake::new(path.clone(), message).suggest(name, table.names())
    })
}

/// The names by which `template` may read columns of `table`.
fn find_scope_columns(
    template: &Template,
    table: &Table,
    path: &Place,
    errors: &mut Mistakes,
) -> Columns {
    let mut names = Vec::from_iter(template.fields().iter().map(String::as_str));
    names.extend(template.get_optional_fields().iter().map(String::as_str));
    if template.uses_whole_row() {
        names.extend(table.names());
    }
    let mut columns = Columns::default();
    for name in names {
        match find_column(table, name, path) {
            Ok(_) if columns.position(name).is_some() => {}
            Ok(_) => drop(columns.push(name)),
            Err(error) => errors.push(error),
        }
    }
    columns
}

/// The cells of a stored row from `first_cell` on, and the clock.
struct StoredRowInputs<'a> {
    row: Option<Row<'a>>,
    first_cell: usize,
    now: &'a ZonedDateTime,
}

impl<'a> Inputs<'a> for StoredRowInputs<'a> {
    fn field(&self, position: usize) -> Cell<'a> {
        self.row.map_or(Cell::Absent, |row| row.cell(self.first_cell + position))
    }

    fn field_kind(&self, position: usize) -> CellKind {
        self.row.map_or(CellKind::Text, |row| row.kind(self.first_cell + position))
    }

    fn now(&self) -> Option<&ZonedDateTime> {
        Some(self.now)
    }
}
