//! Making one use of a rule ready.

use std::cell::RefCell;
use std::fmt;

use regather_record::settings::{Setting, toml};
use regather_record::text::name_key;
use regather_record::{BoxError, CellKind, Mistake, Mistakes, Place};

use crate::program::{Step, Traits};
use crate::rule::LIST_SEPARATOR;
use crate::step_order::FieldAccess;
use crate::{
    Context, Description, Direction, Field, Kind, Program, Record, Rule, Tables, TextList,
};

/// What a rule is given before any row is read: its parameter, its field and the other fields.
pub struct Setup<'a> {
    pub(crate) program: &'a mut Program,
    pub(crate) context: &'a Context,
    /// `None` while only the settings are checked.
    pub(crate) tables: Option<&'a mut dyn Tables>,
    pub(crate) failure: &'a mut Option<BoxError>,
    field: usize,
    description: Description,
    parameter: Option<toml::Value>,
    place: Place,
    /// When the rule's steps run: their kind, and the position that orders them within it.
    pub(crate) kind: Kind,
    pub(crate) turn: usize,
    /// The fields that the rule has asked for so far.
    pub(crate) access: RefCell<FieldAccess>,
}

impl<'a> Setup<'a> {
    /// Finds the rule of the field at a position, and lets it prepare.
    pub(crate) fn run(
        program: &'a mut Program,
        context: &'a Context,
        tables: Option<&'a mut dyn Tables>,
        failure: &'a mut Option<BoxError>,
        field: usize,
        Rule { rule, parameter }: Rule,
        place: Place,
    ) -> Result<(), Mistakes> {
        let code = rule.ok_or_else(|| Mistake::new(place.clone(), "`rule` is missing"))?;
        let definition = context.catalogue.find(&code).ok_or_else(|| {
            let codes = context.catalogue.descriptions().map(|rule| rule.code);
            let unknown = Mistake::new(place.join("rule"), format!("unknown rule `{code}`"));
            unknown.with_help("`regather rules` lists them").suggest(&code, codes)
        })?;
        let description = definition.describe();
        let is_given = parameter.as_ref().is_some_and(|it| it.as_str() != Some(""));
        let (kind, turn) = (description.kind, field);
        let mut setup = Setup {
            program,
            context,
            tables,
            failure,
            field,
            description,
            parameter,
            place,
            kind,
            turn,
            access: RefCell::new(FieldAccess { written: vec![field], ..FieldAccess::default() }),
        };
        if is_given && description.parameter.is_empty() {
            return Err(setup.mistake(format!("{} takes no parameter", description.code)).into());
        }
        let first_step = setup.program.steps.len();
        definition.prepare(&mut setup)?;
        for step in &mut setup.program.steps[first_step..] {
            step.access.clone_from(setup.access.get_mut());
        }
        Ok(())
    }

    /// Which way rows move.
    pub fn direction(&self) -> Direction {
        self.context.direction
    }

    /// The position of the rule's field.
    pub fn position(&self) -> usize {
        self.field
    }

    /// The rule's field.
    pub fn field(&self) -> &Field {
        &self.program.fields[self.field]
    }

    /// A mistake in the parameter.
    pub fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake::new(self.parameter_place(), message)
    }

    pub(crate) fn parameter_place(&self) -> Place {
        self.place.join(if self.parameter.is_some() { "parameter" } else { "rule" })
    }

    /// The place of one of the field's own settings.
    pub(crate) fn field_place(&self, setting: &str) -> Place {
        self.context.place.join(self.field).join(setting)
    }

    pub(crate) fn code(&self) -> &'static str {
        self.description.code
    }

    /// The mistake of a parameter that is missing, or lacks a part.
    pub(crate) fn incomplete(&self) -> Mistake {
        let Description { code, parameter, .. } = self.description;
        self.mistake(format!("{code} needs a `parameter`: {parameter}"))
    }

    fn read<T: Setting>(&self, value: &toml::Value) -> Result<T, Mistakes> {
        let mut mistakes = Mistakes::default();
        let read = T::read(value, &self.parameter_place(), &mut mistakes);
        mistakes.or_ok(read)?.ok_or_else(|| self.incomplete().into())
    }

    /// The parameter as text, which must be given.
    pub fn text(&self) -> Result<String, Mistakes> {
        self.read(self.parameter.as_ref().ok_or_else(|| self.incomplete())?)
    }

    /// The parameter as text, unless it is left out or empty.
    pub fn optional_text(&self) -> Result<Option<String>, Mistakes> {
        let text: Option<String> = self.parameter.as_ref().map(|it| self.read(it)).transpose()?;
        Ok(text.filter(|text| !text.is_empty()))
    }

    /// The parameter as a list: an array, or text with `|` between the items. It has no items if it
    /// is left out.
    ///
    /// # Errors
    /// If the parameter or one of its items is not text.
    pub fn parse_list(&self) -> Result<Vec<String>, Mistakes> {
        let Some(parameter) = &self.parameter else { return Ok(Vec::new()) };
        let list: TextList = self.read(parameter)?;
        Ok(list.split_items(LIST_SEPARATOR).into_iter().map(str::to_owned).collect())
    }

    /// Like [`Setup::parse_list`], but a missing parameter or an empty array is an error.
    pub(crate) fn parse_required_list(&self) -> Result<Vec<String>, Mistakes> {
        let items = self.parse_list()?;
        if items.is_empty() { Err(self.incomplete().into()) } else { Ok(items) }
    }

    /// The kind of a parameter that is a TOML number, boolean or date; else `Text`.
    pub(crate) fn get_parameter_kind(&self) -> CellKind {
        match self.parameter {
            Some(toml::Value::Integer(_)) => CellKind::Number,
            Some(toml::Value::Float(number)) if number.is_finite() => CellKind::Number,
            Some(toml::Value::Boolean(_)) => CellKind::Boolean,
            Some(toml::Value::Datetime(_)) => CellKind::Temporal,
            _ => CellKind::Text,
        }
    }

    /// The parameter as a table, which may also be written as JSON text or be left out.
    pub fn table<T: Setting + Default>(&self) -> Result<T, Mistakes> {
        match &self.parameter {
            None => Ok(T::default()),
            Some(toml::Value::String(json)) if json.trim().is_empty() => Ok(T::default()),
            Some(toml::Value::String(json)) => {
                let unreadable = |error| self.mistake(format!("expected a table or JSON: {error}"));
                self.read(&serde_json::from_str(json).map_err(unreadable)?)
            }
            Some(value) => self.read(value),
        }
    }

    /// The position of the field with this destination, or else this source.
    pub fn field_named(&self, name: &str) -> Result<usize, Mistake> {
        let (fields, key) = (&self.program.fields, name_key(name));
        let by = |own: fn(&Field) -> &str| fields.iter().position(|it| name_key(own(it)) == key);
        let position = by(Field::name).or_else(|| by(Field::label));
        self.declare_reads(position);
        position.ok_or_else(|| {
            let names = fields.iter().flat_map(|field| [field.name(), field.label()]);
            self.mistake(format!("no field is named `{name}`")).suggest(name, names)
        })
    }

    /// Declares fields that the rule reads, so that its order among their other rules is kept.
    pub(crate) fn declare_reads(&self, fields: impl IntoIterator<Item = usize>) {
        self.access.borrow_mut().read.extend(fields);
    }

    /// Adds a field that the settings do not list, and gives its position.
    pub(crate) fn add_field(&mut self, field: Field) -> usize {
        self.program.fields.push(field);
        self.program.traits.push(Traits::default());
        self.program.fields.len() - 1
    }

    /// Declares that the rule may leave a field unwritten, by [`Record::omit`].
    pub fn may_omit(&mut self, field: usize) {
        self.program.traits[field].may_be_omitted = true;
        self.access.get_mut().written.push(field);
    }

    /// Declares that the rule may set a field besides its own.
    pub fn may_set(&mut self, field: usize) {
        self.program.traits[field].is_changed = true;
        self.access.get_mut().written.push(field);
    }

    /// Does something to each row. An error rejects the row.
    pub fn each_row(
        &mut self,
        action: impl Fn(&mut Record<'_>) -> Result<(), BoxError> + Send + Sync + 'static,
    ) {
        let Setup { field, kind, turn, .. } = *self;
        self.program.traits[field].is_changed |= kind < Kind::Skip;
        self.program.steps.push(Step {
            code: self.code(),
            field,
            kind,
            turn,
            access: FieldAccess::default(),
            action: Box::new(action),
        });
    }

    /// Replaces the field's value by what `convert` writes. Null is left as it is.
    pub fn convert(
        &mut self,
        convert: impl Fn(&str, &mut String) -> Result<(), BoxError> + Send + Sync + 'static,
    ) {
        let field = self.field;
        self.each_row(move |record| {
            record
                .write(field, |record, out| record.get(field).map_or(Ok(()), |it| convert(it, out)))
        });
    }

    /// Like [`Setup::convert`], but `convert` gets the value's kind and returns that of its result.
    pub fn convert_typed(
        &mut self,
        convert: impl Fn(&str, CellKind, &mut String) -> Result<CellKind, BoxError>
        + Send
        + Sync
        + 'static,
    ) {
        let field = self.field;
        self.each_row(move |record| {
            record.write_typed(field, |record, out| match record.get(field) {
                Some(value) => convert(value, record.get_kind(field), out),
                None => Ok(CellKind::Text),
            })
        });
    }
}

impl fmt::Debug for Setup<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Setup").field("place", &self.place).finish_non_exhaustive()
    }
}
