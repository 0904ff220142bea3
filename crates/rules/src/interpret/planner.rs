//! Maps a layout's columns to attributes, and binds their rules to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use regather_expr::{Bound, Scratch, Splitter, Template, Variable};
use regather_library::Library;
use regather_record::pattern::DecimalSeparator;
use regather_record::{Category, Cell, Columns, ObjectView, Semantics, text};

use super::layout::{Links, Property, Steps, Target};
use super::rules::ValueRules;
use super::slots::{CLASS_SLOT, Filling, NAME_SLOT, RESERVED_SLOTS, Slots};
use super::{ColumnPlan, EmptyRule, InterpretRules, LayoutPlan, Remark, Values};
use crate::record::LayoutId;
use crate::scope::{Facts, Scope};
use crate::{RegisterSettings, RegisterType};

/// Plans the layouts of one register.
pub(super) struct Planner<'p> {
    pub(super) settings: &'p RegisterSettings,
    pub(super) category: Category,
    pub(super) kind: RegisterType,
    pub(super) rules: &'p InterpretRules,
    pub(super) library: Option<&'p Library>,
    pub(super) semantics: Semantics,
    pub(super) path_order: usize,
    pub(super) slots: &'p mut Slots,
}

/// Binds names to one layout's positions, and remarks on those that it lacks.
struct Binder<'c> {
    columns: &'c Arc<Columns>,
    remarks: Vec<Remark>,
}

impl Binder<'_> {
    fn position(&mut self, name: &Option<String>) -> Option<usize> {
        let name = name.as_ref()?;
        let position = self.columns.position(name);
        self.remarks.extend(position.is_none().then(|| Remark::Unknown(name.clone())));
        position
    }

    fn bind(&mut self, template: Option<&Template>) -> Option<Bound> {
        let bound = template?.bind(self.columns);
        self.remarks.extend(bound.missing_fields().map(|field| Remark::Unknown(field.to_owned())));
        Some(bound)
    }
}

/// A column, or in an Attributes register a name, that may fill something.
#[derive(Clone, Copy)]
struct Candidate<'c> {
    name: &'c str,
    cell: Option<usize>,
    rules: &'c ValueRules,
    unit_cell: Option<usize>,
}

impl<'p> Planner<'p> {
    pub(super) fn rank(&self, rules: &ValueRules) -> u64 {
        u64::from(rules.priority) << 32 | self.path_order as u64
    }

    fn rules_of(&self, name: &str) -> &'p ValueRules {
        self.rules.of(name).unwrap_or(&self.rules.defaults)
    }

    pub(super) fn plan(
        &mut self,
        id: LayoutId,
        columns: &Arc<Columns>,
        names: &BTreeMap<String, bool>,
    ) -> LayoutPlan {
        let (rules, settings, binder) =
            (self.rules, self.settings, &mut Binder { columns, remarks: Vec::new() });
        let conditions = [
            (&rules.include_records, "include_records", true),
            (&rules.exclude_records, "exclude_records", false),
        ];
        let conditions_use_class =
            conditions.iter().flat_map(|(it, ..)| *it).any(|it| it.uses(Variable::ThisClass));
        let conditions = conditions
            .into_iter()
            .filter_map(|(it, setting, passes)| Some((binder.bind(it.as_ref())?, setting, passes)));
        let conditions = conditions.collect();
        let has_name = settings.name_column.is_some() || rules.name_expression.is_some();
        // In format 1 no setting reached an expression.
        let get_separator = |name: &String| {
            self.rules_of(name).decimal_separator.filter(|_| self.semantics != Semantics::Format1)
        };
        let separators: Vec<_> = columns.names().iter().map(get_separator).collect();
        LayoutPlan {
            id,
            has_decimal_comma: separators.contains(&Some(DecimalSeparator::Comma)),
            separators,
            columns: columns.clone(),
            white_space: columns
                .names()
                .iter()
                .map(|name| self.rules_of(name).white_space)
                .collect(),
            conditions,
            conditions_use_class,
            name: has_name.then(|| {
                self.head(NAME_SLOT, &settings.name_column, &rules.name_expression, binder)
            }),
            class: self.head(CLASS_SLOT, &settings.class_column, &rules.class_expression, binder),
            values: match self.kind {
                RegisterType::Primary | RegisterType::Secondary => {
                    Values::Columns(self.every_column(binder))
                }
                RegisterType::Attributes | RegisterType::Associations => {
                    self.one_value(names, binder)
                }
                RegisterType::Tracker => Values::Columns(Vec::new()),
            },
            remarks: std::mem::take(&mut binder.remarks),
        }
    }

    /// The plan for a record's name or class.
    fn head(
        &self,
        slot: usize,
        column: &Option<String>,
        expression: &Option<Template>,
        binder: &mut Binder<'_>,
    ) -> ColumnPlan {
        let cell = binder.position(column);
        let name = cell.map_or("", |position| &binder.columns.names()[position]);
        let mut rules = self.rules_of(name).clone();
        rules.value_expression = expression.clone().or(rules.value_expression);
        rules.empty_rule = EmptyRule::Ignore;
        self.column(
            Candidate { name, cell, rules: &rules, unit_cell: None },
            None,
            slot,
            Target::Text,
            binder,
        )
    }

    fn every_column(&mut self, binder: &mut Binder<'_>) -> Vec<ColumnPlan> {
        let (settings, columns, own) = (self.settings, binder.columns, &self.rules.columns);
        let units = own.iter().map(|(_, rules)| &rules.uom_column);
        let named = [&settings.id_column, &settings.name_column, &settings.class_column]
            .into_iter()
            .chain(units);
        let taken: Vec<_> = named.flatten().filter_map(|name| columns.position(name)).collect();
        let mut candidates = Vec::new();
        for (position, name) in columns.names().iter().enumerate() {
            let rules = self.rules_of(name);
            if rules.attribute.is_some() || !taken.contains(&position) {
                candidates.push(Candidate { name, cell: Some(position), rules, unit_cell: None });
            }
        }
        for (name, rules) in own.iter().filter(|(name, _)| columns.position(name).is_none()) {
            // An expression that only reshapes a value has nothing to reshape here.
            match rules
                .value_expression
                .as_ref()
                .filter(|it| !it.uses(Variable::AttrValue) || it.has_alternatives())
            {
                Some(_) => candidates.push(Candidate { name, cell: None, rules, unit_cell: None }),
                None => binder.remarks.push(Remark::Unknown(name.clone())),
            }
        }
        candidates.into_iter().filter_map(|candidate| self.offering(candidate, binder)).collect()
    }

    /// The plans of an Attributes or Associations register, one for each name that its records have.
    fn one_value(&mut self, names: &BTreeMap<String, bool>, binder: &mut Binder<'_>) -> Values {
        let settings = self.settings;
        let holder =
            settings.attribute_value_column.clone().or(settings.association_target_column.clone());
        let (cell, unit_cell) =
            (binder.position(&holder), binder.position(&settings.attribute_units_column));
        let namer = binder
            .position(&settings.attribute_name_column)
            .or(binder.position(&settings.association_type_column));
        let shared = self.rules_of(holder.as_deref().unwrap_or_default());
        let mut plan = |name: &str, has_unit: bool| {
            let rules = self.rules.of(name).unwrap_or(shared);
            self.offering(
                Candidate { name, cell, rules, unit_cell: unit_cell.filter(|_| has_unit) },
                binder,
            )
        };
        let Some(namer) = namer else {
            return Values::Columns(
                settings.association_type.iter().filter_map(|kind| plan(kind, false)).collect(),
            );
        };
        Values::Named(
            namer,
            names
                .iter()
                .filter_map(|(name, has_unit)| Some((name, plan(name, *has_unit)?)))
                .collect(),
        )
    }

    fn filling<'c>(&self, Candidate { name, rules, .. }: Candidate<'c>) -> Option<Filling<'c>>
    where
        'p: 'c,
    {
        let written = rules.attribute.as_deref().unwrap_or(name);
        let nomenclature =
            self.settings.nomenclature.as_deref().filter(|_| rules.attribute.is_none());
        let defined =
            self.library.and_then(|library| library.find_attribute(written, nomenclature));
        match (defined, self.kind) {
            (Some(it), kind) if it.association.is_some() || kind != RegisterType::Associations => {
                Some(Filling::Defined(it))
            }
            (_, RegisterType::Associations) => Some(Filling::Association(written)),
            _ => self.library.is_none().then_some(Filling::Attribute(written)),
        }
    }

    /// The plan for a candidate, unless it is excluded or maps to nothing.
    fn offering(
        &mut self,
        candidate: Candidate<'_>,
        binder: &mut Binder<'_>,
    ) -> Option<ColumnPlan> {
        let mut exclude = self.rules.exclude.as_ref();
        if let Some(condition) =
            exclude.filter(|condition| depends_only_on(condition, Variable::AttrName))
        {
            let scope = Scope {
                cells: |_| Cell::Absent,
                facts: Facts { name: Some(candidate.name), ..Facts::default() },
            };
            // A condition that fails is left to fail again where a record can take the blame.
            match condition.bind(binder.columns).test(&scope, &mut Scratch::default()) {
                Ok(true) => return None,
                Ok(false) => exclude = None,
                Err(_) => {}
            }
        }
        let filling = self.filling(candidate).or_else(|| {
            binder.remarks.push(Remark::Unmapped(candidate.name.to_owned()));
            let reserved = ObjectView::RESERVED_NAMES
                .iter()
                .position(|it| text::compare_folded(it, candidate.name).is_eq());
            Some(Filling::Reserved(RESERVED_SLOTS[reserved?]))
        })?;
        let (target, has_unit) = self.target(candidate, filling, binder);
        let slot = self.slots.number(filling, self.category, has_unit);
        Some(self.column(candidate, exclude, slot, target, binder))
    }

    /// Also gives whether the values may have a unit.
    fn target(
        &self,
        Candidate { rules, unit_cell, .. }: Candidate<'_>,
        filling: Filling<'_>,
        binder: &mut Binder<'_>,
    ) -> (Target, bool) {
        let definition = if let Filling::Defined(it) = filling { Some(it) } else { None };
        let links_to = definition.and_then(|it| it.association);
        if links_to.is_some() || matches!(filling, Filling::Association(_)) {
            let (delimiters, context) = (
                rules.association_delimiter.chars().collect(),
                binder.bind(rules.target_context.as_ref()),
            );
            return (
                Target::Association(Box::new(Links {
                    marks: std::array::from_fn(|byte| {
                        byte == usize::from(b'|')
                            || byte >= 0x80
                            || rules.association_delimiter.as_bytes().contains(&(byte as u8))
                    }),
                    delimiters,
                    context,
                    shares_context: links_to == Some(self.category),
                    category: links_to,
                })),
                false,
            );
        }
        let has_measure = definition.is_some_and(|it| it.measure.is_some());
        let splits = self
            .rules
            .property_value
            .as_ref()
            .zip(self.rules.property_uom.as_ref())
            .filter(|_| has_measure);
        let property = Property {
            definition: definition.filter(|it| !it.is_plain()).map(|it| it.index),
            split_value: binder.bind(self.rules.property_value.as_ref().filter(|_| has_measure)),
            split_unit: binder.bind(self.rules.property_uom.as_ref().filter(|_| has_measure)),
            splitter: splits
                .and_then(|(value, unit)| Splitter::new([value, unit], Variable::AttrValue)),
            unit_expression: binder.bind(rules.uom_expression.as_ref()),
            unit_cells: binder.position(&rules.uom_column).into_iter().chain(unit_cell).collect(),
            fixed_unit: rules.uom.clone().unwrap_or_default(),
            accepts_percent: definition
                .and_then(|attribute| attribute.measure.as_ref())
                .is_some_and(|measure| measure.has_unit("%")),
            date_format: rules.date_format.clone(),
            decimal_separator: rules.decimal_separator,
        };
        let has_unit = property.split_unit.is_some()
            || property.unit_expression.is_some()
            || !property.unit_cells.is_empty()
            || !property.fixed_unit.is_empty();
        let is_plain = !has_unit && !has_measure && property.definition.is_none();
        let has_unit = has_unit || definition.is_some_and(|it| it.unit.is_some());
        (if is_plain { Target::Text } else { Target::Property(Box::new(property)) }, has_unit)
    }

    fn column(
        &self,
        Candidate { name, cell, rules, .. }: Candidate<'_>,
        exclude: Option<&Template>,
        slot: usize,
        target: Target,
        binder: &mut Binder<'_>,
    ) -> ColumnPlan {
        let ignore_text = rules.ignore_text.clone();
        let steps = Steps {
            exclude: binder.bind(exclude),
            expression: binder.bind(rules.value_expression.as_ref()),
            is_for_each_value: rules
                .value_expression
                .as_ref()
                .is_none_or(|it| it.uses(Variable::AttrValue)),
            ignore_value: binder
                .bind(rules.ignore_value.as_ref().filter(|_| ignore_text.is_none())),
        };
        let has_steps =
            steps.exclude.is_some() || steps.expression.is_some() || steps.ignore_value.is_some();
        ColumnPlan {
            name: name.to_owned(),
            cell,
            slot,
            rank: self.rank(rules),
            white_space: rules.white_space,
            empty_rule: rules.empty_rule,
            demotes_placeholders: self.semantics != Semantics::Format1
                && rules.empty_rule != EmptyRule::Compete,
            ignore_text,
            steps: has_steps.then(|| Box::new(steps)),
            target,
        }
    }
}

fn depends_only_on(template: &Template, variable: Variable) -> bool {
    let uses_another = Variable::ALL.iter().any(|&other| other != variable && template.uses(other));
    template.fields().is_empty()
        && !template.uses_whole_row()
        && !template.uses_clock()
        && !uses_another
}
