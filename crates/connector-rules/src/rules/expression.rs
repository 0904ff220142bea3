//! The rule that evaluates a template.

use std::fmt::Write;
use std::sync::Arc;

use jiff::ZonedDateTime;
use regather_expr::{Bound, Inputs, NumberOperands, Value, Variable};
use regather_record::{Cell, CellKind, Code, Columns, Finding, Mistakes};

use crate::catalogue::Declaration;
use crate::record::Location;
use crate::{Example, Field, Kind, Program, Record, Setup};

pub(super) const RULES: &[Declaration] = &[Declaration {
    code: "EXPRESSION",
    kind: Kind::Record,
    parameter: "a template",
    summary: "Sets the field to the value of a template. A name is a field's destination, else a \
              field's source, else another column of the input. `$[this.index]`, `$[source.id]`, \
              `$[source.file]` and `$[source.sheet]` are available.",
    example: Example {
        fields: &[
            r#"{ destination = "tag", rule = "EXPRESSION", parameter = "<< @Kind.upper >>-<< @No.padLeft(4, '0') >>" }"#,
        ],
        input: "Kind,No\np,17",
        output: "tag\nP-0017",
    },
    prepare,
}];

fn prepare(setup: &mut Setup<'_>) -> Result<(), Mistakes> {
    let mut environment = setup.context.environment.clone();
    for variable in
        [Variable::ThisIndex, Variable::SourceId, Variable::SourceFile, Variable::SourceSheet]
    {
        environment.allow(variable);
    }
    let template = environment.compile(&setup.text()?);
    let template = template.map_err(|error| error.into_mistakes(&setup.parameter_place()))?;
    let (field, index) = (setup.position(), setup.program.expressions.len());
    // A generated field has nothing to read of itself until some rule has filled it.
    let is_blank = setup.field().source.is_none() && !setup.program.changes(field);
    let (names, locations) = scope(&setup.program.fields, None, &Columns::default());
    for name in template.fields() {
        match names.position(name).map(|index| locations[index]) {
            Some(Location::Field(field)) => setup.declare_reads([field]),
            Some(Location::Column(_)) | None => {}
        }
    }
    setup.program.variables.extend(template.constants().iter().map(|it| it.1.clone()));
    setup.program.expressions.push((template, is_blank.then_some(field)));
    setup.each_row(move |record| {
        let mut scratch = record.state.scratch.take().unwrap_or_default();
        let written = record.write_typed(field, |record, out| {
            let Binding { bound, places, .. } = &record.state.bindings[index];
            let view = View { record, places, reports_error_cells: true };
            let operands =
                NumberOperands::find(bound, &view, record.get_options().decimal_separator);
            let inputs = operands.apply(&view);
            let value = bound.eval_in(&inputs, &mut scratch)?;
            match value.as_text() {
                Some(text) => out.push_str(text),
                None => write!(out, "{value}")?,
            }
            let silent_view = View { reports_error_cells: false, ..view };
            Ok(bound.get_result_kind(&value, &operands.apply(&silent_view)))
        });
        record.state.scratch = Some(scratch);
        written
    });
    Ok(())
}

/// An expression, bound to the fields and the columns of an input.
#[derive(Debug)]
pub(crate) struct Binding {
    bound: Bound,
    places: Vec<Location>,
}

/// The names that an expression can use, and where each is.
fn scope(fields: &[Field], blank: Option<usize>, input: &Columns) -> (Columns, Vec<Location>) {
    let fields = || fields.iter().enumerate().map(|(at, field)| (field, Location::Field(at)));
    let filled = || fields().enumerate().filter(|(at, _)| Some(*at) != blank).map(|(_, it)| it);
    let columns = input.names().iter().enumerate();
    let candidates = (filled().map(|(field, at)| (field.name(), at)))
        .chain(filled().map(|(field, at)| (field.label(), at)))
        .chain(columns.map(|(at, name)| (name.as_str(), Location::Column(at))))
        .chain(fields().map(|(field, at)| (field.name(), at)));
    let (mut names, mut places) = (Columns::default(), Vec::new());
    for (name, place) in candidates {
        if !name.is_empty() && names.position(name).is_none() {
            names.push(name);
            places.push(place);
        }
    }
    (names, places)
}

impl Binding {
    pub(crate) fn all(program: &Program, input: &Columns) -> Vec<Binding> {
        let bind = |(template, blank): &(regather_expr::Template, _)| {
            let (names, places) = scope(&program.fields, *blank, input);
            Binding { bound: template.bind(&Arc::new(names)), places }
        };
        program.expressions.iter().map(bind).collect()
    }
}

impl Program {
    /// What is wrong with an input that has these columns: an error for each source that it
    /// lacks, and a warning for each name in an expression that means nothing.
    pub fn check_columns(&self, input: &Columns) -> Vec<Finding> {
        let hint = |names: &Columns, name: &str| {
            names.nearest(name).map_or_default(|near| format!("; did you mean `{near}`?"))
        };
        let mut findings = Vec::new();
        for source in self.fields.iter().filter_map(|field| field.source.as_deref()) {
            if input.position(source).is_none() {
                let message = format!("there is no column `{source}`{}", hint(input, source));
                findings.push(Finding::error(Code::MissingColumn, message).in_column(source));
            }
        }
        for (template, blank) in &self.expressions {
            let (names, _) = scope(&self.fields, *blank, input);
            for name in template.fields().iter().filter(|name| names.position(name).is_none()) {
                let message = format!("no field or column is named `{name}`{}", hint(&names, name));
                findings.push(Finding::warning(Code::UnknownColumn, message).in_column(name));
            }
        }
        findings.dedup();
        findings
    }
}

struct View<'a, 'r> {
    record: &'a Record<'r>,
    places: &'a [Location],
    /// Whether reading a value counts as a use of it.
    reports_error_cells: bool,
}

impl<'a> Inputs<'a> for View<'a, '_> {
    #[inline]
    fn field(&self, position: usize) -> Cell<'a> {
        let location = self.places.get(position);
        if let Some(location) = location.filter(|_| self.field_kind(position) == CellKind::Error) {
            if self.reports_error_cells {
                self.record.report_error_cell(*location);
            }
            return Cell::Absent;
        }
        match location {
            Some(&Location::Field(at)) => self.record.get(at).map_or(Cell::Absent, Cell::Text),
            Some(&Location::Column(at)) => match self.record.source.cell(at) {
                Cell::Text(text) if text.trim().is_empty() => Cell::Absent,
                Cell::Text(text) => Cell::Text(text.trim()),
                other => other,
            },
            None => Cell::Absent,
        }
    }

    #[inline]
    fn field_kind(&self, position: usize) -> CellKind {
        match self.places.get(position) {
            Some(&Location::Field(field)) => self.record.get_kind(field),
            Some(&Location::Column(column)) => self.record.source.kind(column),
            None => CellKind::Text,
        }
    }

    fn variable(&self, variable: Variable) -> Value<'a> {
        let text = |text: Option<&'a str>| text.map_or(Value::Null, Value::from);
        match variable {
            Variable::ThisIndex => Value::from(self.record.source.record),
            Variable::SourceId => text(self.record.origin.id),
            Variable::SourceFile => text(self.record.origin.file),
            Variable::SourceSheet => text(self.record.origin.sheet),
            _ => Value::Null,
        }
    }

    fn now(&self) -> Option<&ZonedDateTime> {
        Some(&self.record.program.now)
    }
}
