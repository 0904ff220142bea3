//! What can be set on a register and on its columns.

use regather_record::pattern::{DateFormat, DecimalSeparator};
use regather_record::settings::Named;
use regather_record::{Category, keywords, settings};

keywords! {
    /// What a register's rows say.
    #[non_exhaustive]
    pub enum RegisterType {
        /// A row is an object: it exists while some Primary register lists it.
        Primary = "Primary",
        /// A row adds attributes to an object.
        Secondary = "Secondary",
        /// A row is one value of an object.
        Attributes = "Attributes",
        /// A row is one link from an object.
        Associations = "Associations",
        /// Rows are captured for linked registers and look-ups, and publish nothing themselves.
        Tracker = "Tracker",
    }
}

keywords! {
    /// What a delivery does to the stored records.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum CaptureMethod by 4 {
        /// Replaces each record that it mentions.
        #[default]
        Delta = "Delta",
        /// Replaces only the cells that it has.
        Partial = "Partial",
        /// Replaces each record that it mentions and deletes the rest.
        Full = "Full",
    }
}

keywords! {
    /// Which row counts when a delivery repeats a record.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum DuplicateRecord {
        /// The last.
        #[default]
        Last = "Last",
        /// The first.
        First = "First",
        /// All, cell by cell.
        Merge = "Merge",
        /// None: every row of that record is rejected.
        Reject = "Reject",
    }
}

keywords! {
    /// What a merge does where two rows fill one cell.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum DuplicateAttribute {
        /// Keeps the later.
        #[default]
        Replace = "Replace",
        /// Keeps the earlier.
        Ignore = "Ignore",
        /// Keeps the distinct values, in order.
        Append = "Append",
    }
}

keywords! {
    /// What happens to the white space in a value.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum WhiteSpace {
        /// It is removed from both ends, and no-break spaces become plain.
        #[default]
        Trim = "Trim",
        /// As `Trim`, and each inner run becomes one space.
        Normalise = "Normalise" | "Normalize",
        /// It is left alone.
        Keep = "Keep",
    }
}

keywords! {
    /// Whether IDs are corrected by the library's naming templates.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Resolve {
        /// They are taken as written.
        #[default]
        No = "no" | "false" | "n" | "off",
        /// They are corrected, and one that fits no template is dropped.
        Yes = "yes" | "true" | "y" | "on",
        /// They are corrected, and one that fits no template is kept as written.
        Try = "try",
    }
}

settings! {
    /// The settings of a register, or of a group of them, apart from where its files are and how
    /// they are read.
    pub struct RegisterSettings {
        /// What the register lists: `Tag`, `Doc`, `Gen` or `Phy`. Required.
        category: Category,
        /// `Primary`, `Secondary`, `Attributes`, `Associations` or `Tracker`. Required.
        register_type: RegisterType,
        /// The column that holds the ID. This or `id_expression` is required.
        id_column: String,
        /// A template that gives the ID.
        id_expression: String,
        /// A template that gives the context within which IDs are unique.
        id_context: String,
        /// Silences the warning for a row without an ID. The row is filtered either way.
        suppress_id_warnings: bool,
        /// `Delta` (the default), `Partial` or `Full`.
        capture_method: CaptureMethod,
        /// Makes all matching files one delivery.
        combine_files: bool,
        /// The share of the records, in percent, that a Full delivery may delete by leaving them
        /// out. The default is 50, or 10 once more than 100 records would go.
        max_delete_percent: f64,
        /// A condition under which a row deletes its record.
        delete_where: String,
        /// A condition on the header that rejects the file. If it gives text, that is the message.
        capture_reject_file_rule: String,
        /// A condition that rejects a row. If it gives text, that is the message.
        capture_reject_record_rule: String,
        /// Which of a record's rows in one delivery counts: `Last` (the default), `First`, `Merge`
        /// or `Reject`.
        duplicate_record: DuplicateRecord,
        /// An expression, such as a revision or a date, that orders a record's rows in place of their
        /// position.
        duplicate_order: String,
        /// Under `Merge`, where two rows fill a cell: `Replace` (the default), `Ignore` or `Append`.
        duplicate_attribute: DuplicateAttribute,
        /// Under `Reject`, the number of repeats directly after a row of their record at which the
        /// file is rejected. 0, the default, is no limit.
        duplicate_sequential_max: u64,
        /// The same for all other repeats.
        duplicate_non_sequential_max | "DulicateNonSequentialMax": u64,
        /// In an Attributes register, the column that names the attribute.
        attribute_name_column: String,
        /// In an Attributes register, the column that holds the value.
        attribute_value_column: String,
        /// In an Attributes register, the column that holds the unit.
        attribute_units_column: String,
        /// In an Associations register, the column that holds the target.
        association_target_column: String,
        /// In an Associations register, the type of every link.
        association_type: String,
        /// In an Associations register, the column that holds each link's type.
        association_type_column: String,
        /// Takes the captured rows of that register in place of files.
        linked_to: String,
        /// Takes the rows of that connector in place of files.
        connector: String,
        /// Takes over the stored rows of a register that had that path.
        renamed_from: String,
        /// Which of the library's name sets this party uses.
        nomenclature: String,
        /// A condition that a record must meet to be interpreted.
        include_records: String,
        /// A condition under which a record is not interpreted.
        exclude_records: String,
        /// In a Primary register, the column that holds the object's name.
        name_column: String,
        /// In a Primary register, a template that gives the object's name.
        name_expression: String,
        /// In a Primary register, the column that holds the class.
        class_column: String,
        /// In a Primary register, a template that gives the class.
        class_expression: String,
        /// In a Primary register, the class when none is given or the library lacks it.
        class_default: String,
        /// `Trim` (the default), `Normalise` or `Keep`.
        white_space: WhiteSpace,
        /// A condition on `$[attr.value]` under which the value counts as absent.
        ignore_value: String,
        /// `true` makes an empty value absent, and `false` a blank that wins like any value. When
        /// unset, a blank loses to any filled value and is otherwise kept.
        ignore_empty: bool,
        /// A condition on `$[attr.name]` under which a column or attribute is left out.
        exclude: String,
        /// For attributes with a measure, a template that takes the value out of `$[attr.value]`.
        property_value: String,
        /// For attributes with a measure, a template that takes the unit out of `$[attr.value]`.
        property_uom: String,
        /// Characters, each of which separates the targets of an association.
        association_delimiter: String,
        /// A template for the context of targets that are not written `CONTEXT|ID`.
        target_context: String,
        /// Corrects IDs by the naming templates: `no` (the default), `yes` or `try`.
        resolve_id: Resolve,
        /// Corrects association targets likewise.
        resolve_references: Resolve,
        /// How this party writes dates as text: a Java pattern, `excel`, `unix` or `unix-ms`.
        date_format: DateFormat,
        /// How this party marks decimals in text: `.` or `,`.
        decimal_separator: DecimalSeparator,
        /// Where registers disagree, the lower number wins. The default is 999999999.
        priority: u32,
        /// Settings for single columns, by header.
        column: Named<ColumnSettings>,
    }
}

impl RegisterSettings {
    /// The settings that only a register can have, and no group.
    pub const NOT_INHERITED: &[&str] = &[
        "register_type",
        "id_column",
        "id_expression",
        "attribute_name_column",
        "attribute_value_column",
        "attribute_units_column",
        "association_target_column",
        "association_type",
        "association_type_column",
        "linked_to",
        "connector",
        "renamed_from",
        "exclude",
        "column",
    ];
}

settings! {
    /// The settings of one column, or of one attribute name in an Attributes register.
    pub struct ColumnSettings {
        /// The attribute that it fills, ahead of the nomenclature.
        attribute: String,
        /// Rejects a row in which it is unset.
        required: bool,
        /// The number of rows failing `required` at which the file is rejected. 0 is no limit.
        max_required_field_errors: u64,
        /// A template that replaces the value. On a name that the file lacks it makes a column.
        value_expression: String,
        /// The unit of every value.
        uom: String,
        /// The column that holds the unit.
        uom_column: String,
        /// A template that gives the unit.
        uom_expression: String,
        /// Overrides the register's `white_space`.
        white_space: WhiteSpace,
        /// Overrides the register's `ignore_value`.
        ignore_value: String,
        /// Overrides the register's `ignore_empty`.
        ignore_empty: bool,
        /// Overrides the register's `association_delimiter`.
        association_delimiter: String,
        /// Overrides the register's `target_context`.
        target_context: String,
        /// Overrides the register's `date_format`.
        date_format: DateFormat,
        /// Overrides the register's `decimal_separator`.
        decimal_separator: DecimalSeparator,
        /// Overrides the register's `priority`.
        priority: u32,
    }
}

impl RegisterSettings {
    /// The `decimal_separator` of the column `name`, or else the register's.
    pub(crate) fn get_decimal_separator(&self, name: &str) -> Option<DecimalSeparator> {
        let key = regather_record::text::name_key(name);
        let mut columns = self.column.iter().flatten();
        let column = columns.find(|(other, _)| regather_record::text::name_key(other) == key);
        column.and_then(|(_, column)| column.decimal_separator).or(self.decimal_separator)
    }
}
