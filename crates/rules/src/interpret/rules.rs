//! A register's interpret settings, compiled.

use std::sync::Arc;

use hashbrown::HashMap;
use regather_expr::{Template, TextTest, Variable};
use regather_library::{Definition, Library};
use regather_record::pattern::{DateFormat, DecimalSeparator};
use regather_record::settings::Named;
use regather_record::{Category, Mistake, Mistakes, Semantics, text};

use super::{EmptyRule, Lookups};
use crate::compiler::{Compiler, Level};
use crate::edition::{Config, RegisterConfig};
use crate::{ColumnSettings, Host, RegisterSettings, Resolve, WhiteSpace};

const DEFAULT_PRIORITY: u32 = 999_999_999;

#[derive(Debug)]
pub(crate) struct InterpretRules {
    pub(super) include_records: Option<Template>,
    pub(super) exclude_records: Option<Template>,
    pub(super) name_expression: Option<Template>,
    pub(super) class_expression: Option<Template>,
    pub(super) exclude: Option<Template>,
    pub(super) property_value: Option<Template>,
    pub(super) property_uom: Option<Template>,
    /// For columns that have no settings of their own.
    pub(super) defaults: ValueRules,
    /// In the order written.
    pub(super) columns: Vec<(String, ValueRules)>,
    positions: HashMap<String, usize>,
}

/// How the values of one column are read.
#[derive(Clone, Debug, Default)]
pub(super) struct ValueRules {
    pub(super) attribute: Option<String>,
    pub(super) white_space: WhiteSpace,
    pub(super) value_expression: Option<Template>,
    pub(super) ignore_value: Option<Template>,
    /// The same, where it is a plain test of the text. Columns share it, to keep it in cache.
    pub(super) ignore_text: Option<Arc<TextTest>>,
    pub(super) empty_rule: EmptyRule,
    pub(super) uom: Option<String>,
    pub(super) uom_column: Option<String>,
    pub(super) uom_expression: Option<Template>,
    pub(super) association_delimiter: String,
    pub(super) target_context: Option<Template>,
    pub(super) date_format: Option<DateFormat>,
    pub(super) decimal_separator: Option<DecimalSeparator>,
    pub(super) priority: u32,
}

impl InterpretRules {
    /// A compiler that has the library's functions and `lookup`, besides the host's.
    pub(crate) fn compiler<'m>(
        config: &Config,
        register: &RegisterConfig,
        library: Option<&Library>,
        host: &Host,
        lookups: &Lookups,
        mistakes: &'m mut Mistakes,
    ) -> Compiler<'m> {
        let RegisterSettings { nomenclature, category, .. } = &register.settings;
        let library = library.cloned().or_else(|| Library::new(Definition::default()).ok());
        let functions = library
            .map(|it| it.functions(nomenclature.as_deref(), category.unwrap_or(Category::Tag)));
        let functions = functions
            .into_iter()
            .flatten()
            .chain([lookups.function()])
            .chain(host.functions.iter().cloned());
        Compiler::new(config, &register.path, functions, mistakes)
    }

    pub(crate) fn compile(
        settings: &RegisterSettings,
        library: Option<&Library>,
        compiler: &mut Compiler<'_>,
    ) -> InterpretRules {
        check_against_library(settings, library, compiler);
        let of_register = ColumnSettings {
            white_space: settings.white_space,
            ignore_value: settings.ignore_value.clone(),
            ignore_empty: settings.ignore_empty,
            association_delimiter: settings.association_delimiter.clone(),
            target_context: settings.target_context.clone(),
            date_format: settings.date_format.clone(),
            decimal_separator: settings.decimal_separator,
            priority: settings.priority,
            ..ColumnSettings::default()
        };
        let empty_rule = match compiler.semantics {
            Semantics::Format1 => EmptyRule::Compete,
            Semantics::Current => EmptyRule::Fallback,
        };
        let defaults =
            ValueRules { priority: DEFAULT_PRIORITY, empty_rule, ..ValueRules::default() }
                .overridden(&of_register, compiler);
        let place = compiler.place.clone();
        let mut columns = Vec::new();
        let all = || settings.column.iter().flat_map(Named::iter);
        let mut compile = |base: &ValueRules, (name, column): (&str, &ColumnSettings)| {
            compiler.place = place.join("column").join(name);
            base.overridden(column, compiler)
        };
        // The names in an Attributes register start from the settings of its value column.
        let holder = settings.attribute_value_column.as_deref().map(text::name_key);
        let shared = all()
            .find(|(name, _)| Some(text::name_key(name)) == holder)
            .map(|it| compile(&defaults, it));
        for column in all() {
            columns
                .push((column.0.to_owned(), compile(shared.as_ref().unwrap_or(&defaults), column)));
        }
        compiler.place = place;
        InterpretRules {
            include_records: compiler.condition(
                "include_records",
                &settings.include_records,
                Level::Object,
            ),
            exclude_records: compiler.condition(
                "exclude_records",
                &settings.exclude_records,
                Level::Object,
            ),
            name_expression: compiler.template(
                "name_expression",
                &settings.name_expression,
                Level::Object,
            ),
            class_expression: compiler.template(
                "class_expression",
                &settings.class_expression,
                Level::Record,
            ),
            exclude: compiler.condition("exclude", &settings.exclude, Level::Value),
            property_value: compiler.template(
                "property_value",
                &settings.property_value,
                Level::Value,
            ),
            property_uom: compiler.template("property_uom", &settings.property_uom, Level::Value),
            defaults,
            positions: columns
                .iter()
                .enumerate()
                .map(|(at, (name, _))| (text::name_key(name), at))
                .collect(),
            columns,
        }
    }

    /// A column's own rules, if it has any.
    pub(super) fn of(&self, column: &str) -> Option<&ValueRules> {
        self.positions.get(&text::name_key(column)).map(|at| &self.columns[*at].1)
    }
}

impl ValueRules {
    fn overridden(&self, by: &ColumnSettings, compiler: &mut Compiler<'_>) -> ValueRules {
        let (own, base) = (by.clone(), self.clone());
        let ignore_value = compiler.condition("ignore_value", &own.ignore_value, Level::Value);
        ValueRules {
            attribute: own.attribute,
            white_space: own.white_space.unwrap_or(base.white_space),
            value_expression: compiler
                .template("value_expression", &own.value_expression, Level::Value)
                .or(base.value_expression),
            ignore_text: ignore_value
                .as_ref()
                .map_or(base.ignore_text, |own| own.text_test(Variable::AttrValue).map(Arc::new)),
            ignore_value: ignore_value.or(base.ignore_value),
            empty_rule: match own.ignore_empty {
                None => base.empty_rule,
                Some(true) => EmptyRule::Ignore,
                Some(false) => EmptyRule::Compete,
            },
            uom: own.uom.or(base.uom),
            uom_column: own.uom_column.or(base.uom_column),
            uom_expression: compiler
                .template("uom_expression", &own.uom_expression, Level::Value)
                .or(base.uom_expression),
            association_delimiter: own.association_delimiter.unwrap_or(base.association_delimiter),
            target_context: compiler
                .template("target_context", &own.target_context, Level::Value)
                .or(base.target_context),
            date_format: own.date_format.or(base.date_format),
            decimal_separator: own.decimal_separator.or(base.decimal_separator),
            priority: own.priority.unwrap_or(base.priority),
        }
    }
}

fn check_against_library(
    settings: &RegisterSettings,
    library: Option<&Library>,
    compiler: &mut Compiler<'_>,
) {
    let Compiler { place, mistakes, .. } = compiler;
    // Without templates `yes` would drop every record.
    for (name, resolve) in
        [("resolve_id", settings.resolve_id), ("resolve_references", settings.resolve_references)]
    {
        if resolve == Some(Resolve::Yes) && !library.is_some_and(Library::has_templates) {
            mistakes.add(
                place.join(name),
                "the library has no naming template by which to resolve IDs",
            );
        }
    }
    let Some(library) = library else { return };
    let nomenclature = settings.nomenclature.as_deref();
    // A party may have no names of its own yet, but a near miss is a slip.
    if let Some(name) = nomenclature
        && let Some(nearest) = text::nearest(name, library.nomenclatures())
        && text::compare_folded(name, nearest).is_ne()
    {
        let unknown = Mistake::new(
            place.join("nomenclature"),
            format!("the library has no nomenclature `{name}`"),
        );
        mistakes.push(unknown.suggest(name, [nearest]));
    }
    if let (Some(class), Some(category)) = (&settings.class_default, settings.category)
        && library.find_class(class, nomenclature, category).is_none()
    {
        let unknown = Mistake::new(
            place.join("class_default"),
            format!("the library has no class `{class}`"),
        );
        mistakes.push(unknown.suggest(class, library.classes().iter().map(|class| &*class.id)));
    }
    for (name, column) in settings.column.iter().flat_map(Named::iter) {
        if let Some(attribute) = &column.attribute
            && library.find_attribute(attribute, None).is_none()
        {
            let place = place.join("column").join(name).join("attribute");
            let unknown =
                Mistake::new(place, format!("the library has no attribute `{attribute}`"));
            mistakes
                .push(unknown.suggest(attribute, library.attributes().iter().map(|it| &*it.id)));
        }
    }
}
