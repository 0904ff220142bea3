//! A register's capture settings, compiled.

use regather_expr::{Template, Variable};
use regather_record::pattern::{DateFormat, DecimalSeparator};
use regather_record::settings::Named;
use regather_source::delete_guards::DeleteLimit;

use super::columns::ColumnUse;
use super::{Duplicates, Identity};
use crate::compiler::{Compiler, Level};
use crate::{CaptureMethod, ColumnSettings, IdMatching, RegisterSettings};

#[derive(Debug)]
pub(crate) struct CaptureRules {
    pub(super) identity: Identity,
    pub(super) duplicates: Duplicates,
    pub(super) method: CaptureMethod,
    pub(super) combines_files: bool,
    /// Whether the register or any of its columns has `decimal_separator = ","`.
    pub(super) has_decimal_comma: bool,
    pub(super) delete_limit: DeleteLimit,
    /// Rows without an ID are filtered by an explicit setting.
    pub(super) permits_missing_ids: bool,
    /// An expression reads `$[source.file]`, so equal files may give different records.
    pub(super) uses_file_name: bool,
    /// The limits on sequential and other repeats; 0 is none.
    pub(super) max_duplicates: [u64; 2],
    pub(super) delete_where: Option<Template>,
    pub(super) file_rule: Option<Template>,
    pub(super) record_rule: Option<Template>,
    pub(super) required: Vec<Required>,
    /// The fields that any of the expressions use.
    pub(super) fields: Vec<String>,
    /// The columns that this register, or one linked to it, needs to interpret its rows.
    pub(super) column_uses: Vec<ColumnUse>,
    /// The settings whose change means that the stored rows must be built again.
    pub(crate) shaping: RegisterSettings,
}

#[derive(Debug)]
pub(super) struct Required {
    pub(super) column: String,
    /// The number of failures that rejects the file; 0 is none.
    pub(super) limit: u64,
}

impl CaptureRules {
    /// The formats by which `duplicate_order` parses dates.
    pub(crate) fn get_order_date_formats(&self) -> &[DateFormat] {
        &self.duplicates.date_formats
    }

    pub(crate) fn get_order_comma_fields(&self) -> &[String] {
        &self.duplicates.decimal_comma_fields
    }

    /// Requires the columns that the interpret settings of this register, or of one linked to it,
    /// depend on. `compiler` has compiled those settings.
    pub(crate) fn add_column_uses(&mut self, settings: &RegisterSettings, compiler: &Compiler<'_>) {
        self.column_uses.extend(ColumnUse::find_all(settings, compiler));
        self.uses_file_name |=
            compiler.templates().any(|template| template.uses(Variable::SourceFile));
    }

    pub(crate) fn compile(
        settings: &RegisterSettings,
        matching: IdMatching,
        compiler: &mut Compiler<'_>,
    ) -> CaptureRules {
        let columns = settings.column.iter().flat_map(Named::iter);
        let required: Vec<_> = columns
            .filter(|(_, column)| column.required == Some(true))
            .map(|(name, column)| Required {
                column: name.to_owned(),
                limit: column.max_required_field_errors.unwrap_or(0),
            })
            .collect();
        let identity = Identity::compile(settings, matching, compiler);
        let duplicates = Duplicates::compile(settings, compiler);
        let delete_where =
            compiler.condition("delete_where", &settings.delete_where, Level::Record);
        let record_rule = compiler.condition(
            "capture_reject_record_rule",
            &settings.capture_reject_record_rule,
            Level::Record,
        );
        let mut fields: Vec<_> = compiler.templates().flat_map(Template::fields).cloned().collect();
        fields.sort();
        fields.dedup();
        let uses_file_name =
            compiler.templates().any(|template| template.uses(Variable::SourceFile));
        CaptureRules {
            shaping: shaping(settings, &required),
            identity,
            duplicates,
            method: settings.capture_method.unwrap_or_default(),
            has_decimal_comma: settings
                .column
                .iter()
                .flatten()
                .map(|(_, column)| column.decimal_separator)
                .chain([settings.decimal_separator])
                .any(|separator| separator == Some(DecimalSeparator::Comma)),
            combines_files: settings.combine_files.unwrap_or(false),
            delete_limit: DeleteLimit { max_delete_percent: settings.max_delete_percent },
            permits_missing_ids: settings.suppress_id_warnings == Some(true),
            uses_file_name,
            max_duplicates: [
                settings.duplicate_sequential_max,
                settings.duplicate_non_sequential_max,
            ]
            .map(Option::unwrap_or_default),
            delete_where,
            file_rule: compiler.condition(
                "capture_reject_file_rule",
                &settings.capture_reject_file_rule,
                Level::Row,
            ),
            record_rule,
            required,
            fields,
            column_uses: Vec::new(),
        }
    }
}

/// Defaults are filled in, so that writing one out changes nothing.
fn shaping(settings: &RegisterSettings, required: &[Required]) -> RegisterSettings {
    let all = settings.clone();
    let mut required: Vec<_> =
        required.iter().map(|it| (it.column.clone(), ColumnSettings::default())).collect();
    required.sort_by(|left, right| left.0.cmp(&right.0));
    RegisterSettings {
        id_column: all.id_column,
        id_expression: all.id_expression,
        id_context: all.id_context,
        capture_method: Some(all.capture_method.unwrap_or_default()),
        combine_files: Some(all.combine_files.unwrap_or_default()),
        delete_where: all.delete_where,
        capture_reject_file_rule: all.capture_reject_file_rule,
        capture_reject_record_rule: all.capture_reject_record_rule,
        duplicate_record: Some(all.duplicate_record.unwrap_or_default()),
        duplicate_order: all.duplicate_order,
        duplicate_attribute: Some(all.duplicate_attribute.unwrap_or_default()),
        attribute_name_column: all.attribute_name_column,
        attribute_value_column: all.attribute_value_column,
        attribute_units_column: all.attribute_units_column,
        association_target_column: all.association_target_column,
        association_type_column: all.association_type_column,
        connector: all.connector,
        column: Some(Named(required)),
        ..RegisterSettings::default()
    }
}
