//! Registers and groups, as a host declares them in code.

use regather_record::pattern::{DateFormat, DecimalSeparator};
use regather_record::settings::{
    Description, Setting, Settings, read_table, table_schema, unknown_setting,
};
use regather_record::{Category, Mistake, Mistakes, Place, text};
use regather_rules::{
    CaptureMethod, ColumnSettings, DuplicateAttribute, DuplicateRecord, RegisterSettings,
    RegisterType, Resolve, WhiteSpace,
};
use regather_source::Source;
use serde::{Deserialize, Serialize};

/// How a register's rows are identified.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Id {
    /// By the cell in this column.
    Column(String),
    /// By the result of this template.
    Expression(String),
}

impl Id {
    /// By the cell in this column.
    pub fn column(name: impl Into<String>) -> Id {
        Id::Column(name.into())
    }

    /// By the result of a template such as `<< @Area >>-<< @Number >>`.
    pub fn expression(template: impl Into<String>) -> Id {
        Id::Expression(template.into())
    }
}

/// Where the links of an Associations register get their type.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LinkType {
    /// Every link has this type.
    Fixed(String),
    /// Each row gives it in this column.
    Column(String),
}

impl LinkType {
    /// Every link has this type.
    pub fn fixed(name: impl Into<String>) -> LinkType {
        LinkType::Fixed(name.into())
    }

    /// Each row gives it in this column.
    pub fn column(name: impl Into<String>) -> LinkType {
        LinkType::Column(name.into())
    }
}

/// One party's list: where it is, how its rows are identified and what they mean.
///
/// ```
/// use regather::{CaptureMethod, Category, ColumnSettings, Id, Register, Source};
///
/// let vendor = Register::secondary("supply/vendor", Category::Tag)
///     .source(Source::files("inbox/vendor-*.xlsx"))
///     .id(Id::expression("<< @Equipment.toUpper >>"))
///     .capture(CaptureMethod::Full)
///     .column("Weight", ColumnSettings::default().uom("kg"))
///     .priority(1);
/// assert_eq!(vendor.path(), "supply/vendor");
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Register {
    path: String,
    settings: RegisterSettings,
    source: Source,
}

impl Register {
    fn new(path: impl Into<String>, category: Category, kind: RegisterType) -> Register {
        let settings = RegisterSettings::default().category(category).register_type(kind);
        Register { path: path.into(), settings, source: Source::default() }
    }

    /// A register whose rows are objects.
    pub fn primary(path: impl Into<String>, category: Category) -> Register {
        Register::new(path, category, RegisterType::Primary)
    }

    /// A register whose rows add attributes to objects.
    pub fn secondary(path: impl Into<String>, category: Category) -> Register {
        Register::new(path, category, RegisterType::Secondary)
    }

    /// A register that captures rows for linked registers and look-ups, and publishes nothing.
    pub fn tracker(path: impl Into<String>, category: Category) -> Register {
        Register::new(path, category, RegisterType::Tracker)
    }

    /// A register with a row for each value, whose attribute is named in one column.
    pub fn attributes(
        path: impl Into<String>,
        category: Category,
        name_column: impl Into<String>,
        value_column: impl Into<String>,
    ) -> Register {
        let mut register = Register::new(path, category, RegisterType::Attributes);
        register.settings.attribute_name_column = Some(name_column.into());
        register.settings.attribute_value_column = Some(value_column.into());
        register
    }

    /// A register with a row for each link.
    pub fn associations(
        path: impl Into<String>,
        category: Category,
        link_type: LinkType,
        target_column: impl Into<String>,
    ) -> Register {
        let mut register = Register::new(path, category, RegisterType::Associations);
        register.settings.association_target_column = Some(target_column.into());
        match link_type {
            LinkType::Fixed(name) => register.settings.association_type = Some(name),
            LinkType::Column(name) => register.settings.association_type_column = Some(name),
        }
        register
    }

    /// Its path, which names it and places it in groups.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// How its rows are identified.
    pub fn id(mut self, id: Id) -> Register {
        (self.settings.id_column, self.settings.id_expression) = match id {
            Id::Column(name) => (Some(name), None),
            Id::Expression(template) => (None, Some(template)),
        };
        self
    }

    /// The settings of one column.
    pub fn column(mut self, header: impl Into<String>, settings: ColumnSettings) -> Register {
        self.settings.column.get_or_insert_default().0.push((header.into(), settings));
        self
    }

    pub(crate) fn into_entry(self) -> (String, Group) {
        (self.path, Group { settings: self.settings, source: self.source })
    }
}

/// Settings that registers inherit, as the defaults or under a path. It has setters only for the
/// settings that are inherited.
///
/// ```
/// use regather::{Group, Pipeline, WhiteSpace};
///
/// let builder = Pipeline::builder()
///     .defaults(Group::new().white_space(WhiteSpace::Normalise))
///     .group("epc", Group::new().nomenclature("epc").priority(2));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Group {
    pub(crate) settings: RegisterSettings,
    pub(crate) source: Source,
}

impl Group {
    /// A group with no settings yet.
    pub fn new() -> Group {
        Group::default()
    }
}

/// The groups above a register, nearest first: `a/b` and `a` for `a/b/c`.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> + Clone {
    path.rmatch_indices('/').map(|(at, _)| &path[..at])
}

/// Setters that pass a value on to [`RegisterSettings`].
macro_rules! setters {
    ($($setter:ident $(= $setting:ident)?: $type:ty,)*) => {
        $(setters!(@ $setter $($setting)? $setter: $type);)*
    };
    (@ $setter:ident $setting:ident $($_same:ident)?: $type:ty) => {
        #[doc = concat!("Sets [`", stringify!($setting), "`](field@RegisterSettings::", stringify!($setting), ").")]
        pub fn $setter(mut self, value: $type) -> Self {
            self.settings = self.settings.$setting(value);
            self
        }
    };
}

macro_rules! inherited_setters {
    () => {
        /// Where the files are and how they are read.
        pub fn source(self, source: Source) -> Self {
            Self { source, ..self }
        }

        setters! {
            id_context: impl Into<String>,
            suppress_id_warnings: bool,
            capture = capture_method: CaptureMethod,
            combine_files: bool,
            max_delete_percent: impl Into<f64>,
            delete_where: impl Into<String>,
            capture_reject_file_rule: impl Into<String>,
            capture_reject_record_rule: impl Into<String>,
            duplicate_record: DuplicateRecord,
            duplicate_order: impl Into<String>,
            duplicate_attribute: DuplicateAttribute,
            duplicate_sequential_max: u64,
            duplicate_non_sequential_max: u64,
            nomenclature: impl Into<String>,
            include_records: impl Into<String>,
            exclude_records: impl Into<String>,
            name_column: impl Into<String>,
            name_expression: impl Into<String>,
            class_column: impl Into<String>,
            class_expression: impl Into<String>,
            class_default: impl Into<String>,
            white_space: WhiteSpace,
            ignore_value: impl Into<String>,
            ignore_empty: bool,
            property_value: impl Into<String>,
            property_uom: impl Into<String>,
            association_delimiter: impl Into<String>,
            target_context: impl Into<String>,
            resolve_id: Resolve,
            resolve_references: Resolve,
            date_format: DateFormat,
            decimal_separator: DecimalSeparator,
            priority: u32,
        }
    };
}

impl Register {
    inherited_setters!();

    setters! {
        attribute_units_column: impl Into<String>,
        linked_to: impl Into<String>,
        connector: impl Into<String>,
        renamed_from: impl Into<String>,
        exclude: impl Into<String>,
    }
}

impl Group {
    inherited_setters!();
}

impl Settings for Group {
    fn set(
        &mut self,
        name: &str,
        value: &toml::Value,
        table: &Place,
        found: &mut Mistakes,
    ) -> bool {
        self.settings.set(name, value, table, found)
            || self.source.set(name, value, table, found)
            || refuse_dotted_path(name, value, table, found)
    }

    fn inherit(&mut self, parent: &Group) {
        self.settings.inherit(&parent.settings);
        self.source.inherit(&parent.source);
    }

    fn given(&self) -> Vec<&'static str> {
        [self.settings.given(), self.source.given()].concat()
    }

    fn describe() -> Vec<Description> {
        <(Source, RegisterSettings)>::describe()
    }
}

/// `[register.epc.pumps]` reads as a setting `pumps` of a register `epc`.
fn refuse_dotted_path(
    name: &str,
    value: &toml::Value,
    table: &Place,
    found: &mut Mistakes,
) -> bool {
    let [kind, path] = table.keys() else { return false };
    let is_dotted = value.is_table() && text::nearest(name, ["column"]).is_none();
    if is_dotted {
        let unknown = Mistake::new(table.join(name), unknown_setting(name));
        found.push(unknown.with_help(format!("a path has slashes: [{kind}.\"{path}/{name}\"]")));
    }
    is_dotted
}

impl Setting for Group {
    fn read(value: &toml::Value, place: &Place, mistakes: &mut Mistakes) -> Option<Group> {
        read_table(value, place, mistakes)
    }

    fn schema() -> serde_json::Value {
        table_schema::<Group>()
    }
}
