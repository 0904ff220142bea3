//! What tells one record from another: an ID in a context and, where an ID has several records,
//! a part: the attribute's name, or the link's type and target.

use std::sync::Arc;

use regather_expr::{Bound, EvalError, Scratch, Template, Variable};
use regather_record::{Cell, CellKind, Code, Columns, Row, text};

use crate::census::NamedCells;
use crate::compiler::{Compiler, Level};
use crate::interpret::is_calm;
use crate::journal::{Journal, Site, Topic};
use crate::record::{Extras, Head, LayoutId, Origin, Record};
use crate::scope::{CellSource, Scope};
use crate::{IdMatching, RegisterSettings};

#[derive(Clone, Debug)]
pub(crate) struct Identity {
    id_column: Option<String>,
    id_expression: Option<Template>,
    context: Option<Template>,
    /// The column of attribute names or association types.
    name_column: Option<String>,
    value_column: Option<String>,
    unit_column: Option<String>,
    target_column: Option<String>,
    warns_of_missing: bool,
    matching: IdMatching,
}

impl Identity {
    pub(crate) fn compile(
        settings: &RegisterSettings,
        matching: IdMatching,
        compiler: &mut Compiler<'_>,
    ) -> Identity {
        Identity {
            id_column: settings.id_column.clone(),
            id_expression: compiler.template("id_expression", &settings.id_expression, Level::Row),
            context: compiler.template("id_context", &settings.id_context, Level::Row),
            name_column: settings
                .attribute_name_column
                .clone()
                .or(settings.association_type_column.clone()),
            value_column: settings.attribute_value_column.clone(),
            unit_column: settings.attribute_units_column.clone(),
            target_column: settings.association_target_column.clone(),
            warns_of_missing: settings.suppress_id_warnings != Some(true),
            matching,
        }
    }

    /// Whether an ID has a record for each of its attributes or links.
    pub(super) fn has_parts(&self) -> bool {
        self.name_column.is_some() || self.is_of_links()
    }

    pub(super) fn is_of_links(&self) -> bool {
        self.target_column.is_some()
    }

    /// Whether a row is one value of an attribute that it names.
    pub(super) fn is_of_values(&self) -> bool {
        self.value_column.is_some()
    }

    /// The columns by which a header row or a sheet is recognised.
    pub(crate) fn telltale_columns(&self) -> Vec<String> {
        let fields = self.id_expression.iter().flat_map(Template::fields);
        self.id_column.iter().chain(fields).cloned().collect()
    }

    /// Whether `id_expression` chooses among its columns, so that any of them will do.
    pub(super) fn has_alternative_columns(&self) -> bool {
        self.id_expression.as_ref().is_some_and(Template::has_alternatives)
    }

    /// The columns that every file must have, each with the setting that names it.
    pub(super) fn needed_columns(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let name_setting =
            if self.is_of_links() { "association_type_column" } else { "attribute_name_column" };
        let columns = [
            (&self.id_column, "id_column"),
            (&self.name_column, name_setting),
            (&self.value_column, "attribute_value_column"),
            (&self.unit_column, "attribute_units_column"),
            (&self.target_column, "association_target_column"),
        ];
        columns.into_iter().filter_map(|(column, setting)| Some((column.as_deref()?, setting)))
    }

    /// The first column that identifies records and that `columns` lack, with its setting. An
    /// expression that chooses among columns can do with any of them.
    pub(super) fn missing_column(&self, columns: &Columns) -> Option<(&str, &'static str)> {
        let lacks = |name: &str| columns.position(name).is_none();
        let starved = [(&self.id_expression, "id_expression"), (&self.context, "id_context")]
            .into_iter()
            .find_map(|(template, setting)| {
                let template = template.as_ref()?;
                let is_starved = !template.has_alternatives()
                    || template.fields().iter().all(|field| lacks(field));
                Some((
                    template.fields().iter().find(|field| is_starved && lacks(field))?.as_str(),
                    setting,
                ))
            });
        self.needed_columns().find(|(name, _)| lacks(name)).or(starved)
    }

    pub(super) fn bind(&self, columns: &Arc<Columns>) -> BoundIdentity<'_> {
        // A column that the rows lack has only absent cells, as one past the last does.
        let position = |name: &Option<String>| {
            name.as_ref().map(|name| columns.position(name).unwrap_or(columns.len()))
        };
        BoundIdentity {
            rules: self,
            id_cell: position(&self.id_column),
            id_expression: self.id_expression.as_ref().map(|template| template.bind(columns)),
            context: self.context.as_ref().map(|template| template.bind(columns)),
            named: NamedCells {
                name: position(&self.name_column),
                unit: position(&self.unit_column),
            },
            value_cell: position(&self.value_column),
            target_cell: position(&self.target_column),
        }
    }
}

/// An [`Identity`] for rows with certain columns.
#[derive(Debug)]
pub(super) struct BoundIdentity<'r> {
    rules: &'r Identity,
    pub(super) id_cell: Option<usize>,
    id_expression: Option<Bound>,
    context: Option<Bound>,
    pub(super) named: NamedCells,
    pub(super) value_cell: Option<usize>,
    pub(super) target_cell: Option<usize>,
}

/// One row's identity, in buffers that a worker reuses.
#[derive(Debug, Default)]
pub(super) struct Identified {
    pub(super) id: String,
    /// The cell that holds exactly this ID, if one does.
    pub(super) id_cell: Option<usize>,
    pub(super) context: String,
    pub(super) key: Vec<u8>,
    pub(super) part: Vec<u8>,
}

impl Identified {
    /// The head of a record with this identity.
    #[inline(always)]
    pub(super) fn head<'a>(
        &'a self,
        layout: LayoutId,
        origin: Origin,
        extras: Extras<'a>,
    ) -> Head<'a> {
        let id = if self.id_cell.is_some() { "" } else { &self.id };
        let extras = Extras { id: id.as_bytes(), context: self.context.as_bytes(), ..extras };
        Head { layout, origin, id_cell: self.id_cell, extras }
    }
}

/// Why a row has no identity.
#[derive(Debug)]
pub(super) enum Unidentified<'r> {
    /// What it lacks, and the column that should hold it.
    Missing(&'static str, Option<&'r str>),
    /// The setting whose expression failed.
    Failed(&'static str, EvalError),
    /// The text of a number whose digits a spreadsheet has dropped.
    Rounded(String),
}

pub(super) const EXPRESSION_FAILED: Topic<'_> =
    Topic::error(Code::ExpressionError, "`{0}` failed, so the row was rejected: {1}");
const MISSING: Topic<'_> = Topic::warning(
    Code::MissingId,
    "the row has no {0}, so it was left out; `suppress_id_warnings` silences this",
);
const ROUNDED: Topic<'_> = Topic::error(
    Code::InvalidId,
    "`{0}` is a number whose digits a spreadsheet has dropped, so the row was rejected; format the ID column as text and export it again",
);

impl<'r> BoundIdentity<'r> {
    /// The quick way for the usual row, whose ID is a whole cell of ASCII in no context. It gives
    /// that cell in place of copying it to `out`, or else gives up.
    #[inline(always)]
    pub(super) fn identify_plain<'a>(
        &self,
        row: &Row<'a>,
        out: &mut Identified,
    ) -> Option<&'a str> {
        let Cell::Text(id) = row.get_value(self.id_cell.filter(|_| self.context.is_none())?) else {
            return None;
        };
        let is_plain = matches!(id.as_bytes(), [b'$'..=b'~', .., b'!'..=b'~'])
            && !text::is_rounded_number(id)
            && self.rules.matching.write_ascii_key(id, &mut out.key)
            && self.write_part(row, &mut out.part).is_ok();
        out.id_cell = self.id_cell;
        is_plain.then_some(id)
    }

    /// Works out a row's ID, context, key and part.
    #[inline(never)]
    pub(super) fn identify<'a>(
        &'a self,
        scope: &Scope<'a, impl CellSource<'a>>,
        scratch: &mut Scratch,
        out: &mut Identified,
    ) -> Result<(), Unidentified<'r>> {
        out.id.clear();
        out.id_cell = None;
        if let Some(position) = self.id_cell {
            check_digits(scope.cells.get_typed_cell(position))?;
            let cell = scope.cells.get_value(position);
            out.id.push_str(&text::clean_id(&cell.joined()));
            // Cleaning can only shorten a text, so one of the same length is the same.
            let is_whole = matches!(cell, Cell::Text(text) if text.len() == out.id.len());
            out.id_cell = is_whole.then_some(position);
        } else if let Some(expression) = &self.id_expression
            && has_id_inputs(expression, &scope.cells)?
        {
            evaluate(expression, scope, scratch, &mut out.id)
                .map_err(|error| Unidentified::Failed("id_expression", error))?;
            if expression.template().has_alternatives() {
                for position in expression.field_positions() {
                    let is_in_id = scope
                        .cells
                        .get_value(position)
                        .values()
                        .any(|value| out.id.contains(value.trim()));
                    if is_in_id {
                        check_digits(scope.cells.get_typed_cell(position))?;
                    }
                }
            }
        }
        if out.id.is_empty() || text::is_error_literal(&out.id) {
            return Err(Unidentified::Missing("ID", self.rules.id_column.as_deref()));
        }
        out.context.clear();
        if let Some(context) = &self.context {
            if !context.template().has_alternatives() && context.find_error_cell(scope).is_some() {
                return Err(Unidentified::Missing("context", None));
            }
            evaluate(context, scope, scratch, &mut out.context)
                .map_err(|error| Unidentified::Failed("id_context", error))?;
        }
        self.rewrite_key(out);
        self.write_part(&scope.cells, &mut out.part)
    }

    /// Takes the identity of a record from its stored ID and context, which format 1 did not clean.
    /// An ID that is nothing but invisible characters stays as it is, so that no record is lost.
    pub(super) fn identify_stored(&self, record: &Record<'_>, out: &mut Identified) {
        let id = text::clean_id(record.id());
        out.id = if id.is_empty() { record.id().to_owned() } else { id.into_owned() };
        out.id_cell = record.head().id_cell.filter(|_| out.id == record.id());
        out.context = text::clean_id(record.context()).into_owned();
        self.rewrite_key(out);
        // A part that is now empty still sorts, as the first.
        let _ = self.write_part(&record.body(), &mut out.part);
    }

    /// Whether a row has data, and an error such as `#N/A` in a cell that identifies it. Such a row
    /// may stand for any stored record.
    pub(super) fn is_hidden_by_error(&self, row: &Row<'_>) -> bool {
        let expressions = self.id_expression.iter().chain(&self.context);
        let cells = [self.id_cell, self.named.name, self.target_cell].into_iter().flatten();
        let mut positions = cells.chain(expressions.flat_map(Bound::field_positions));
        positions.any(|position| is_error(row.get_typed_cell(position)))
            && row.typed_cells().any(|cell| !is_error(cell) && is_filled(cell.0))
    }

    #[inline]
    pub(super) fn rewrite_key(&self, identified: &mut Identified) {
        self.rules.matching.write_key(&identified.context, &identified.id, &mut identified.key);
    }

    /// Replaces `part` with what tells a row from the others of its ID.
    #[inline(always)]
    pub(super) fn write_part<'a>(
        &self,
        cells: &impl CellSource<'a>,
        part: &mut Vec<u8>,
    ) -> Result<(), Unidentified<'r>> {
        part.clear();
        if let Some(position) = self.named.name {
            match cells.get_value(position) {
                Cell::Text(name) if is_calm(name) => {
                    IdMatching::IgnoreCase.append(text::trim_ends(name), part)
                }
                name => append_tidied(name, part),
            }
            if part.is_empty() {
                let what =
                    if self.rules.is_of_links() { "association type" } else { "attribute name" };
                return Err(Unidentified::Missing(what, self.rules.name_column.as_deref()));
            }
        }
        if let Some(position) = self.target_cell {
            let target = cells.get_value(position).joined();
            let target = text::clean_id(&target);
            if target.is_empty() {
                return Err(Unidentified::Missing(
                    "association target",
                    self.rules.target_column.as_deref(),
                ));
            }
            // A tidied name holds no line feed.
            part.push(b'\n');
            self.rules.matching.append(&target, part);
        }
        Ok(())
    }

    /// Notes why a row has no identity.
    pub(super) fn report<'c>(
        &self,
        why: &Unidentified<'_>,
        site: Site<'_>,
        cells: impl Iterator<Item = (&'c str, Cell<'c>)>,
        journal: &mut Journal,
    ) {
        match why {
            Unidentified::Missing(..) if !self.rules.warns_of_missing => {}
            Unidentified::Missing(what, column) => {
                journal.note(MISSING, site.in_column(column.unwrap_or_default()), &[what])
            }
            Unidentified::Rounded(number) => {
                let column = self.rules.id_column.as_deref().unwrap_or_default();
                journal.note_row(ROUNDED, site.in_column(column), &[number], cells)
            }
            Unidentified::Failed(setting, error) => {
                journal.note_row(EXPRESSION_FAILED, site, &[setting, &error.to_string()], cells)
            }
        }
    }
}

#[inline(never)]
fn append_tidied(name: Cell<'_>, part: &mut Vec<u8>) {
    IdMatching::IgnoreCase.append(&text::normalise(&name.joined()), part);
}

#[inline(always)]
fn is_filled(cell: Cell<'_>) -> bool {
    match cell {
        Cell::Text(text) if text.as_bytes().first().is_some_and(u8::is_ascii_graphic) => true,
        _ => has_visible_value(cell),
    }
}

/// Whether a cell is an error, or the text of one.
#[inline(always)]
fn is_error((cell, kind): (Cell<'_>, CellKind)) -> bool {
    kind == CellKind::Error || matches!(cell, Cell::Text(text) if text::is_error_literal(text))
}

fn has_visible_value(cell: Cell<'_>) -> bool {
    cell.values().any(|value| !text::clean_id(value).is_empty())
}

/// Fails if a cell is text such as `4.01235E+11`.
#[inline(always)]
fn check_digits(cell: (Cell<'_>, CellKind)) -> Result<(), Unidentified<'static>> {
    match cell {
        (Cell::Text(text), CellKind::Text) if text::is_rounded_number(text::trim_ends(text)) => {
            Err(Unidentified::Rounded(text.trim().to_owned()))
        }
        _ => Ok(()),
    }
}

/// Whether the fields of `id_expression` can give an ID. Its constant text alone is none.
#[inline(always)]
fn has_id_inputs<'a>(
    expression: &Bound,
    cells: &impl CellSource<'a>,
) -> Result<bool, Unidentified<'static>> {
    let template = expression.template();
    let needs_every_field = !template.has_alternatives();
    let mut has_filled_field = false;
    for position in expression.field_positions() {
        match cells.get_typed_cell(position) {
            cell if is_error(cell) => {
                if needs_every_field {
                    return Ok(false);
                }
            }
            (cell, kind) => {
                if needs_every_field {
                    check_digits((cell, kind))?;
                }
                has_filled_field |= is_filled(cell);
            }
        }
    }
    Ok(has_filled_field
        || template.fields().is_empty()
        || template.uses(Variable::ThisIndex)
        || template.uses_whole_row())
}

/// Fills the empty `out` with an expression's text, cleaned as an ID.
#[inline]
fn evaluate<'a>(
    expression: &'a Bound,
    scope: &Scope<'a, impl CellSource<'a>>,
    scratch: &mut Scratch,
    out: &mut String,
) -> Result<(), EvalError> {
    expression.write(scope, scratch, out)?;
    let cleaned = text::clean_id(out);
    if cleaned.len() != out.len() {
        *out = cleaned.into_owned();
    }
    Ok(())
}
