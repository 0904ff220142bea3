//! Opening a record: its cells, whether it counts, and its class.

use bumpalo::Bump;
use regather_expr::{Bound, Scratch, Value, Variable};
use regather_library::ClassDef;
use regather_record::pattern::DecimalSeparator;
use regather_record::{Cell, CellKind, Code, Provenance, text};

use super::operands::remove_thousands_point;
use super::white_space::{examine, keep, tidy_cell};
use super::{ColumnPlan, LayoutPlan, RegisterPlan};
use crate::RegisterType;
use crate::body::Place;
use crate::journal::{Journal, Site, Topic};
use crate::record::{Kinds, Record};
use crate::scope::{Facts, ValueScope};

const EXPRESSION_FAILED: Topic<'_> =
    Topic::warning(Code::ExpressionError, "`{0}` failed, so the {1} was left out: {2}");
pub(super) const AMBIGUOUS_OPERAND: Topic<'_> = Topic::warning(
    Code::InvalidValue,
    "`{0}` would read the point in `{1}` as a decimal point, but this party writes decimal commas, so the {2} was left out; see `decimal_separator`",
);
const UNKNOWN_CLASS: Topic<'_> = Topic::warning(
    Code::UnknownClass,
    "the library has no class `{0}`, so the record has the class `{1}`",
);
const NO_CLASS: Topic<'_> = Topic::warning(
    Code::UnknownClass,
    "the library has no class `{0}`, and there is no `class_default`",
);

/// The buffers of one worker.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    pub(crate) journal: Journal,
    pub(crate) scratch: Scratch,
    pub(super) text: String,
}

/// Interprets the records of one object after another. What it gives lasts as long as the arena.
pub(crate) struct Interpreter<'a, 'w> {
    pub(crate) arena: &'a Bump,
    pub(crate) workspace: &'w mut Workspace,
    /// Where the cells of the current object's records lie.
    cells: Vec<Place>,
    /// The value of `$[this.class]`.
    pub(crate) class: Option<&'a str>,
    /// Whether it is given all the records of an object, the Primary ones first.
    pub(crate) knows_objects: bool,
}

/// A record whose cells the interpreter holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Opened<'a> {
    pub(crate) register: &'a RegisterPlan,
    pub(crate) layout: &'a LayoutPlan,
    pub(crate) record: Record<'a>,
    /// Its ID, if that is at hand.
    id: Option<&'a str>,
    line: u64,
    /// Its delivery, unless its cells have several.
    source: Option<&'a Provenance>,
    text: &'a str,
    pub(super) kinds: Kinds<'a>,
    first_cell: u32,
    end_cell: u32,
    /// Its only white space is single plain spaces.
    pub(super) is_calm: bool,
    /// Whether its faults are noted.
    pub(crate) reports: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Class<'a> {
    pub(crate) id: &'a str,
    pub(crate) definition: Option<&'a ClassDef>,
}

/// A value cannot be given, and the reason has been noted.
#[derive(Clone, Copy, Debug)]
pub(super) struct Withheld;

/// The value that an expression is asked about.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a, 'o> {
    pub(super) opened: &'o Opened<'a>,
    /// `None` when it is asked about the whole record.
    pub(super) column: Option<&'a ColumnPlan>,
    pub(super) value: Option<&'a str>,
}

impl<'a> Opened<'a> {
    #[inline(always)]
    pub(crate) fn id(&self) -> &'a str {
        self.id.unwrap_or_else(|| self.record.id())
    }

    #[inline(always)]
    fn place(&self, places: &[Place], position: usize) -> Option<Place> {
        let at = self.first_cell as usize + position;
        places.get(at).filter(|_| at < self.end_cell as usize).copied()
    }

    #[inline(always)]
    fn cell(&self, places: &[Place], position: usize) -> Cell<'a> {
        self.place(places, position).map_or(Cell::Absent, |place| place.cell(self.text))
    }

    /// The kind of the cell from which a column takes a single value.
    #[inline(always)]
    pub(super) fn get_kind(&self, column: &ColumnPlan) -> CellKind {
        match column.cell {
            Some(position) => self.kinds.get(position),
            None => CellKind::Text,
        }
    }

    /// The delivery and line of one of its values.
    #[inline(always)]
    pub(crate) fn source_of(&self, column: &ColumnPlan) -> (&'a Provenance, u64) {
        match self.source {
            Some(source) => (source, self.line),
            None => self.source_of_cell(column.cell),
        }
    }

    #[cold]
    fn source_of_cell(&self, cell: Option<usize>) -> (&'a Provenance, u64) {
        let origin = self.record.origin_of(cell);
        (self.register.source(origin.delivery), origin.line)
    }

    /// The place of the record, or of one of its values.
    pub(crate) fn site(&self, column: Option<&'a ColumnPlan>) -> Site<'a> {
        let origin = self.record.origin_of(column.and_then(|column| column.cell));
        Site::of(self.register.source(origin.delivery), origin)
            .about(self.id())
            .in_column(column.map_or("", |column| &column.name))
    }
}

impl<'a, 'w> Interpreter<'a, 'w> {
    pub(crate) fn new(arena: &'a Bump, workspace: &'w mut Workspace) -> Interpreter<'a, 'w> {
        Interpreter { arena, workspace, cells: Vec::new(), class: None, knows_objects: true }
    }

    /// Lets go of the last object's records.
    #[inline]
    pub(crate) fn start_object(&mut self) {
        self.cells.clear();
        self.class = None;
    }

    /// Opens a record onto `opened`, unless `include_records` or `exclude_records` leave it out,
    /// and gives whether it did. `id` stands in for its own.
    #[inline(always)]
    pub(crate) fn admit(
        &mut self,
        register: &'a RegisterPlan,
        record: Record<'a>,
        id: Option<&'a str>,
        reports: bool,
        opened: &mut Vec<Opened<'a>>,
    ) -> bool {
        let (header, extras, body) = record.parts();
        let first_cell = self.cells.len();
        let (Some(layout), Some((bytes, kinds))) =
            (register.layout(record.layout), body.locate(&mut self.cells))
        else {
            register.lookups.report_corrupt_record();
            return false;
        };
        let Some((text, is_calm)) = examine(bytes) else {
            register.lookups.report_corrupt_record();
            return false;
        };
        // An error cell has no value, so every later step sees it as absent.
        if !kinds.is_all_text() {
            kinds.clear_errors(&mut self.cells[first_cell..]);
        }
        // A Primary record names its object. The ID of any other is seldom asked for.
        let own = header.traits.id_cell().filter(|_| register.kind == RegisterType::Primary);
        let id = id.or_else(|| self.cells[first_cell..].get(own?)?.text(text));
        let has_one_origin = extras.is_empty() || record.extras().cell_origins.is_empty();
        let source = has_one_origin.then(|| register.source(header.origin.delivery));
        let (first_cell, end_cell) = (first_cell as u32, self.cells.len() as u32);
        opened.push(Opened {
            register,
            layout,
            record,
            id,
            line: header.origin.line,
            source,
            text,
            kinds,
            first_cell,
            end_cell,
            is_calm,
            reports,
        });
        layout.conditions.is_empty()
            || opened.pop_if(|opened| !self.meets_conditions(opened)).is_none()
    }

    fn meets_conditions(&mut self, opened: &Opened<'a>) -> bool {
        let of_object = self.class;
        if opened.layout.conditions_use_class {
            // A view is built before any object has a class, so consolidation must judge these.
            if !self.knows_objects && opened.register.kind != RegisterType::Primary {
                return true;
            }
            self.class = self.own_class(opened).map(|class| class.id).or(of_object);
        }
        let subject = Subject { opened, column: None, value: None };
        let meets = opened.layout.conditions.iter().all(|(condition, setting, passes)| {
            self.evaluate(condition, setting, subject, |verdict| verdict.is_true() == *passes)
                .unwrap_or(false)
        });
        self.class = of_object;
        meets
    }

    #[inline(always)]
    pub(super) fn cell(&self, opened: &Opened<'a>, position: Option<usize>) -> Cell<'a> {
        position.map_or(Cell::Absent, |position| opened.cell(&self.cells, position))
    }

    /// A cell, if it is plain text.
    #[inline(always)]
    pub(super) fn text(&self, opened: &Opened<'a>, position: Option<usize>) -> Option<&'a str> {
        opened.place(&self.cells, position?)?.text(opened.text)
    }

    /// A record's class, without noting anything.
    pub(crate) fn own_class(&mut self, opened: &Opened<'a>) -> Option<Class<'a>> {
        self.class_of(&Opened { reports: false, ..*opened })
    }

    #[inline]
    pub(crate) fn class_of(&mut self, opened: &Opened<'a>) -> Option<Class<'a>> {
        let (register, column) = (opened.register, &opened.layout.class);
        let written = self.attribute(opened, column).and_then(|(value, _)| value.first());
        let find = |name: &'a str| match &register.library {
            None => Some(Class { id: name, definition: None }),
            Some(library) => {
                let definition = library.find_class(
                    name,
                    register.nomenclature.as_deref(),
                    register.category,
                )?;
                Some(Class { id: &definition.id, definition: Some(definition) })
            }
        };
        written.and_then(find).or_else(|| {
            let default = register.class_default.as_deref().and_then(find);
            if let Some(written) = written {
                let topic = if default.is_some() { UNKNOWN_CLASS } else { NO_CLASS };
                self.note(
                    topic,
                    opened,
                    Some(column),
                    &[&text::excerpt(written), default.map_or("", |class| class.id)],
                );
            }
            default
        })
    }

    /// A column's value as one text, as a name must be.
    #[inline]
    pub(crate) fn single_value(
        &mut self,
        opened: &Opened<'a>,
        column: &'a ColumnPlan,
    ) -> Option<&'a str> {
        self.attribute(opened, column).map(|(value, _)| keep(value.joined(), self.arena))
    }

    pub(super) fn note(
        &mut self,
        topic: Topic<'_>,
        opened: &Opened<'a>,
        column: Option<&'a ColumnPlan>,
        arguments: &[&str],
    ) {
        if opened.reports {
            self.workspace.journal.note(topic, opened.site(column), arguments);
        }
    }

    /// Returns whether an expression reads its operands as numbers. Fails if one of them is text such
    /// as `1.250` in a column that has decimal commas and no `decimal_separator`.
    #[inline(never)]
    fn check_number_operands(
        &mut self,
        expression: &Bound,
        setting: &str,
        subject: Subject<'a, '_>,
    ) -> Result<bool, Withheld> {
        let Subject { opened, column, value } = subject;
        let template = expression.template();
        if !template.computes_with_numbers() || template.replaces_text() {
            return Ok(false);
        }
        let own_cell = column
            .and_then(|column| column.cell)
            .filter(|_| value.is_some() && template.uses(Variable::AttrValue));
        let undecided = expression.field_positions().chain(own_cell).find(|position| {
            opened.kinds.get(*position) == CellKind::AmbiguousNumber
                && opened.layout.get_separator(*position).is_none()
        });
        let Some(position) = undecided else { return Ok(true) };
        let operand = self.cell(opened, Some(position)).joined();
        let what = if column.is_some() { "value" } else { "record" };
        self.note(AMBIGUOUS_OPERAND, opened, column, &[setting, &text::excerpt(&operand), what]);
        Err(Withheld)
    }

    /// Evaluates an expression, and lets `read` have the result while it lasts.
    #[inline(always)]
    pub(super) fn evaluate<T>(
        &mut self,
        expression: &'a Bound,
        setting: &str,
        Subject { opened, column, value }: Subject<'a, '_>,
        read: impl FnOnce(Value<'_>) -> T,
    ) -> Result<T, Withheld> {
        let may_have_thousands_points =
            opened.layout.has_decimal_comma || !opened.kinds.is_all_text();
        let rewrites_numbers = may_have_thousands_points
            && self.check_number_operands(
                expression,
                setting,
                Subject { opened, column, value },
            )?;
        let arena = self.arena;
        let rewrite_number = move |position: Option<usize>, text: &'a str| match position {
            Some(position)
                if rewrites_numbers
                    && opened.layout.get_separator(position) == Some(DecimalSeparator::Comma) =>
            {
                keep(remove_thousands_point(text, opened.kinds.get(position)), arena)
            }
            _ => text,
        };
        let value = value.map(|value| rewrite_number(column.and_then(|column| column.cell), value));
        let class = self.class;
        let facts = || Facts {
            delivery: opened.register.delivery(opened.record.origin().delivery),
            identifier: opened.register.identifier.as_deref(),
            ordinal: opened.record.origin().ordinal,
            id: Some(opened.id()),
            class,
            name: column.map(|column| column.name.as_str()),
            value,
        };
        let places = &self.cells;
        let cells = |position: usize| {
            let rule = opened.layout.white_space.get(position);
            rule.map_or(Cell::Absent, |rule| {
                match tidy_cell(opened.cell(places, position), *rule, opened.is_calm, arena) {
                    Cell::Text(text) => Cell::Text(rewrite_number(Some(position), text)),
                    other => other,
                }
            })
        };
        expression
            .eval_in(&ValueScope { cells, value, facts }, &mut self.workspace.scratch)
            .map(read)
            .map_err(|error| {
                let what = if column.is_some() { "value" } else { "record" };
                self.note(EXPRESSION_FAILED, opened, column, &[setting, what, &error.to_string()]);
                Withheld
            })
    }
}
