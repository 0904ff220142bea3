//! Keeps the rows that meet a condition.

use std::sync::Arc;

use jiff::ZonedDateTime;
use regather_expr::{
    Bound, CompileError, Environment, Inputs, NumberOperands, Scratch, Template, Value, Variable,
};
use regather_record::{Batch, Cell, CellKind, Code, Columns, ExcludedRow, Finding, Row};

pub(super) fn compile(source: &str, environment: &Environment) -> Result<Template, CompileError> {
    let mut environment = environment.clone();
    for variable in
        [Variable::ThisIndex, Variable::SourceId, Variable::SourceFile, Variable::SourceSheet]
    {
        environment.allow(variable);
    }
    environment.compile_condition(source)
}

/// A condition, and what it can ask about the input.
pub(super) struct Filter {
    pub(super) template: Template,
    pub(super) setting: &'static str,
    pub(super) identifier: Option<String>,
    pub(super) file: String,
    pub(super) now: ZonedDateTime,
    pub(super) decimal_comma_fields: Vec<String>,
}

/// What one thread keeps from batch to batch.
#[derive(Default)]
pub(super) struct Binding {
    bound: Option<(Arc<Columns>, Bound)>,
    scratch: Scratch,
}

impl Filter {
    pub(super) fn apply(&self, batch: &mut Batch, Binding { bound, scratch }: &mut Binding) {
        bound.take_if(|(columns, _)| !Arc::ptr_eq(columns, &batch.columns));
        let (_, bound) = bound
            .get_or_insert_with(|| (batch.columns.clone(), self.template.bind(&batch.columns)));
        let sheet = batch.sheet.as_ref().map(|sheet| Arc::clone(&sheet.name));
        let comma_fields = self.decimal_comma_fields.iter();
        let comma_positions =
            Vec::from_iter(comma_fields.filter_map(|name| batch.columns.position(name)));
        sift(batch, |row| {
            let inputs = Asked {
                row,
                filter: self,
                sheet: sheet.as_deref(),
                error_position: std::cell::Cell::new(None),
            };
            let operands = NumberOperands::from_positions(comma_positions.iter().copied(), &inputs);
            let outcome = bound.test(&operands.apply(&inputs), scratch);
            if let Some(position) = inputs.error_position.get() {
                let column = &row.columns.names()[position];
                return Err(Box::new(Finding::for_error_cell(
                    column,
                    &row.cell(position).joined(),
                )));
            }
            outcome.map_err(|error| {
                Box::new(Finding::error(
                    Code::ExpressionError,
                    format!("`{}`: {error}", self.setting),
                ))
            })
        });
    }
}

/// Keeps, filters or rejects each row, as `judge` says.
#[inline]
pub(super) fn sift(
    batch: &mut Batch,
    mut judge: impl FnMut(Row<'_>) -> Result<bool, Box<Finding>>,
) {
    let (mut kept, noticed) = (0, batch.findings.len());
    for index in 0..batch.len() {
        let entry = batch.rows[index];
        match judge(batch.row(index)) {
            Ok(true) => {
                batch.rows[kept] = entry;
                kept += 1;
            }
            Ok(false) => {
                batch.excluded_rows.push(ExcludedRow { entry, is_rejected: false });
                batch.filtered += 1;
            }
            Err(finding) => {
                batch.findings.push(finding.at_row(&batch.row(index)));
                batch.excluded_rows.push(ExcludedRow { entry, is_rejected: true });
                batch.rejected += 1;
            }
        }
    }
    batch.rows.truncate(kept);
    if batch.findings.len() > noticed {
        batch.findings.sort_by_key(|finding| finding.line);
    }
}

struct Asked<'a> {
    row: Row<'a>,
    filter: &'a Filter,
    sheet: Option<&'a str>,
    /// The position of an error cell that the condition has read.
    error_position: std::cell::Cell<Option<usize>>,
}

impl<'a> Inputs<'a> for Asked<'a> {
    #[inline]
    fn field(&self, position: usize) -> Cell<'a> {
        if self.row.kind(position) == CellKind::Error {
            self.error_position.update(|first| first.or(Some(position)));
        }
        self.row.cell(position)
    }

    #[inline]
    fn field_kind(&self, position: usize) -> CellKind {
        self.row.kind(position)
    }

    fn variable(&self, variable: Variable) -> Value<'a> {
        match variable {
            Variable::ThisIndex => self.row.record.into(),
            Variable::SourceFile => self.filter.file.as_str().into(),
            Variable::SourceSheet => self.sheet.map_or(Value::Null, Value::from),
            Variable::SourceId => {
                self.filter.identifier.as_deref().map_or(Value::Null, Value::from)
            }
            _ => Value::Null,
        }
    }

    fn now(&self) -> Option<&ZonedDateTime> {
        Some(&self.filter.now)
    }
}
