//! The columns that a file must have, and those whose loss is only a warning.

use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::HashMap;
use regather_expr::{Scratch, Template};
use regather_record::{Cell, Code, Columns, Finding};
use regather_source::{Feed, Finished, SheetInfo};

use super::apply::{Applied, Counts};
use super::delivery::{Failure, Read, Taking, rejection};
use super::intake::objection;
use super::settle::Settler;
use crate::catalogue::{Captured, Delivery};
use crate::compiler::Compiler;
use crate::engine::Capturer;
use crate::record::{LayoutId, Record};
use crate::scope::{Facts, Scope};
use crate::{CaptureMethod, Error, RegisterSettings};

/// Columns that an interpret setting reads. Without them, records would silently vanish or get
/// another unit.
#[derive(Debug)]
pub(super) struct ColumnUse {
    setting: &'static str,
    pub(super) columns: Vec<String>,
    /// It is an expression that chooses among its columns, such as `@Area ?? @Zone`.
    has_alternatives: bool,
    /// The column whose unit it gives.
    value_column: Option<String>,
}

impl ColumnUse {
    /// The uses in `settings`, whose expressions `compiler` has compiled.
    pub(super) fn find_all(settings: &RegisterSettings, compiler: &Compiler<'_>) -> Vec<ColumnUse> {
        let from_expression = |setting, source: &Option<String>, value_column: Option<&str>| {
            let source = source.as_deref()?;
            let template: &Template =
                compiler.templates().find(|template| template.source() == source)?;
            Some(ColumnUse {
                setting,
                columns: list_read_columns(template).cloned().collect(),
                has_alternatives: template.has_alternatives(),
                value_column: value_column.map(str::to_owned),
            })
        };
        let from_column = |setting, column: &Option<String>, value_column: Option<&str>| {
            Some(ColumnUse {
                setting,
                columns: vec![column.clone()?],
                has_alternatives: false,
                value_column: value_column.map(str::to_owned),
            })
        };
        let mut uses = vec![
            from_expression("include_records", &settings.include_records, None),
            from_expression("exclude_records", &settings.exclude_records, None),
        ];
        if settings.linked_to.is_some() {
            let value_column = settings.attribute_value_column.as_deref();
            uses.push(from_expression("id_context", &settings.id_context, None));
            uses.push(from_column(
                "attribute_units_column",
                &settings.attribute_units_column,
                value_column,
            ));
        }
        for (name, column) in settings.column.iter().flat_map(|columns| columns.iter()) {
            uses.push(from_column("uom_column", &column.uom_column, Some(name)));
            uses.push(from_expression("uom_expression", &column.uom_expression, Some(name)));
        }
        uses.into_iter().flatten().collect()
    }

    fn find_lost_column(
        &self,
        columns: &Columns,
        register: &Captured,
        method: CaptureMethod,
    ) -> Option<&str> {
        let is_present = |name: &str| columns.position(name).is_some();
        // A Delta file may lack both a value and its unit, so the last delivery proves nothing.
        let was_present = |name: &str| {
            let mut layouts = register.census.layouts.values();
            register.had_column(name)
                || self.value_column.is_some()
                    && layouts.any(|layout| layout.columns.position(name).is_some())
        };
        let is_needed = match &self.value_column {
            Some(value_column) if is_present(value_column) => true,
            Some(value_column) if was_present(value_column) => false,
            // A patch leaves the stored cells of the columns that it lacks.
            _ => method != CaptureMethod::Partial,
        };
        let is_renamed = self.has_alternatives
            && self.columns.iter().any(|name| is_present(name) && !register.had_column(name));
        let has_other_unit = self.has_alternatives
            && self.value_column.is_some()
            && self
                .columns
                .iter()
                .any(|name| is_present(name) && Some(name) != self.value_column.as_ref());
        if !is_needed || is_renamed || has_other_unit {
            return None;
        }
        self.columns.iter().map(String::as_str).find(|name| !is_present(name) && was_present(name))
    }
}

impl Taking<'_, '_> {
    fn last_columns(&self) -> Arc<Columns> {
        self.register.last_delivery.as_ref().map(|last| last.columns.clone()).unwrap_or_default()
    }

    pub(super) fn check_columns(
        &self,
        columns: &Arc<Columns>,
        delivery: &Delivery,
    ) -> Result<(), Failure> {
        let rules = &self.capturer.rules;
        if let Some(rule) = &rules.file_rule {
            let facts = Facts {
                delivery: Some(delivery),
                identifier: self.capturer.feed.identifier(),
                ..Facts::default()
            };
            let rule = rule.bind(columns);
            let verdict =
                rule.eval(&Scope { cells: |_| Cell::Absent, facts }, &mut Scratch::default());
            let verdict = verdict.map_err(|error| {
                rejection(Finding::error(
                    Code::ExpressionError,
                    format!("`capture_reject_file_rule` failed: {error}"),
                ))
            })?;
            if let Some(message) =
                objection(&verdict, "`capture_reject_file_rule` rejected the file")
            {
                return Err(rejection(Finding::error(Code::FileRule, message)));
            }
        }
        find_missing_column(self.capturer, self.register, columns)
            .map(rejection)
            .map_or(Ok(()), Err)
    }

    pub(super) fn warn_of_columns(&mut self, columns: &Columns, file: &str) -> Result<(), Error> {
        let (rules, last) = (&self.capturer.rules, self.last_columns());
        let lacks = |name: &&String| columns.position(name).is_none();
        for name in rules.fields.iter().filter(lacks) {
            let message =
                format!("an expression uses `{name}`, which the file lacks{}", hint(name, columns));
            self.note(
                &Finding::warning(Code::UnknownColumn, message).in_file(file).in_column(name),
            )?;
        }
        // Leaving columns out is what Partial is for.
        for name in
            last.names().iter().filter(lacks).filter(|_| rules.method != CaptureMethod::Partial)
        {
            let message =
                format!("the last delivery had the column `{name}`, and this one lacks it");
            self.note(
                &Finding::warning(Code::DroppedColumn, message).in_file(file).in_column(name),
            )?;
        }
        Ok(())
    }

    /// Whether rows of `file` may have been left out because it lacks a column that an expression
    /// reads as `@Name`, and not because of their values.
    pub(super) fn has_rows_dropped_by_missing_column(&self, file: &Read, counts: Counts) -> bool {
        let Capturer { feed, rules, .. } = self.capturer;
        let lacks_any = |template: Option<&Template>, columns: &Columns| {
            template.into_iter().flat_map(Template::fields).any(|name| {
                let sheet_lacks = |sheet: &SheetInfo| sheet.columns.position(name).is_none();
                columns.position(name).is_none()
                    || file.sheets.len() > 1 && file.sheets.iter().any(sheet_lacks)
            })
        };
        file.taken.rows.filtered > file.taken.missing_id_count
            && lacks_any(feed.get_filter(), &file.finished.input_columns)
            || counts.has_deletions && lacks_any(rules.delete_where.as_ref(), &file.taken.columns)
            || counts.has_ordered_duplicates
                && lacks_any(rules.duplicates.order.as_ref(), &file.taken.columns)
    }

    /// The finding for a column that `delete_where` reads with `field`, that the last delivery had
    /// and that `file` lacks. It applies only to a delivery that has deletions.
    pub(super) fn find_lost_deletion_column(&self, file: &Read) -> Option<Finding> {
        let condition = self.capturer.rules.delete_where.as_ref()?;
        let is_present = |name: &String| file.taken.columns.position(name).is_some();
        let is_renamed = condition.has_alternatives()
            && list_read_columns(condition)
                .any(|name| is_present(name) && !self.register.had_column(name));
        let mut names = condition.get_optional_fields().iter();
        let name = names.find(|name| !is_present(name) && self.register.had_column(name))?;
        let reason = "which `delete_where` uses and the last delivery had";
        (file.has_columns && !is_renamed).then(|| {
            describe_missing_column(name, reason, &file.taken.columns)
                .in_file(self.get_file_name(file))
        })
    }

    /// Warns of the columns that [`Taking::warn_of_columns`] has not, as the last delivery lacked
    /// them too.
    pub(super) fn warn_of_dropped_values(&mut self, applied: &Applied) -> Result<(), Error> {
        let mut reported = BTreeSet::new();
        for (delivery, name) in &applied.dropped_columns {
            let file = self.deliveries[*delivery as usize].file.clone();
            if self.register.had_column(name) || !reported.insert((file.clone(), name)) {
                continue;
            }
            let message = format!(
                "the file lacks the column `{name}`, which records that it replaces have filled"
            );
            self.note(
                &Finding::warning(Code::DroppedColumn, message).in_file(file).in_column(name),
            )?;
        }
        Ok(())
    }
}

/// The finding for the first column that a file must have and that `columns` lack.
fn find_missing_column(
    capturer: &Capturer,
    register: &Captured,
    columns: &Columns,
) -> Option<Finding> {
    let rules = &capturer.rules;
    let reject = |name: &str, reason: &str| Some(describe_missing_column(name, reason, columns));
    let is_missing = |name: &&String| columns.position(name).is_none();
    if let Some((name, setting)) = rules.identity.missing_column(columns) {
        return reject(name, &format!("which `{setting}` needs"));
    }
    if rules.method != CaptureMethod::Partial
        && !rules.identity.is_of_values()
        && let Some(name) = rules.required.iter().map(|required| &required.column).find(is_missing)
    {
        return reject(name, "which is `required`");
    }
    let is_lost = |name: &&String| is_missing(name) && register.had_column(name);
    if rules.method != CaptureMethod::Partial
        && let Some(name) = capturer.linked_columns.iter().find(is_lost)
    {
        return reject(name, "which identifies the records of a linked register");
    }
    if let Some(name) = rules.fields.iter().find(is_lost) {
        return reject(name, "which a capture expression uses and the last delivery had");
    }
    rules.column_uses.iter().find_map(|column_use| {
        let name = column_use.find_lost_column(columns, register, rules.method)?;
        reject(name, &format!("which `{}` uses and an earlier delivery had", column_use.setting))
    })
}

/// The columns that `template` reads by a constant name, as `@Name` or `field('Name')`.
fn list_read_columns(template: &Template) -> impl Iterator<Item = &String> {
    template.fields().iter().chain(template.get_optional_fields())
}

/// The columns that `row_filter` reads by a constant name.
pub(super) fn list_filter_columns(feed: &Feed) -> impl Iterator<Item = &String> {
    feed.get_filter().into_iter().flat_map(list_read_columns)
}

/// Whether an input had a column before `column_filter`. One without records lacks none.
pub(super) fn has_input_column(finished: &Finished, name: &str) -> bool {
    finished.input_columns.is_empty() || finished.input_columns.position(name).is_some()
}

/// The finding for a column of `row_filter` that the last delivery had and this input lacks.
pub(super) fn find_lost_filter_column(
    feed: &Feed,
    register: &Captured,
    finished: &Finished,
    columns: &Columns,
) -> Option<Finding> {
    let last = register.last_delivery.as_ref()?;
    let is_present = |name: &String| has_input_column(finished, name);
    let was_present =
        |name: &String| last.filter_columns.contains(name) || register.had_column(name);
    let is_renamed = feed.get_filter()?.has_alternatives()
        && list_filter_columns(feed).any(|name| is_present(name) && !was_present(name));
    let name = list_filter_columns(feed).find(|name| !is_present(name) && was_present(name))?;
    let reason = "which `row_filter` uses and the last delivery had";
    (!is_renamed).then(|| describe_missing_column(name, reason, columns))
}

fn describe_missing_column(name: &str, reason: &str, columns: &Columns) -> Finding {
    let message = format!("the file has no column `{name}`, {reason}{}", hint(name, columns));
    Finding::error(Code::MissingColumn, message).in_column(name)
}

/// Finds the filled cells that Delta rows drop because their file lacks the column.
#[derive(Debug, Default)]
pub(super) struct DroppedColumnFinder {
    /// For an incoming delivery, its layout and a stored layout: the positions of the stored
    /// columns that it lacks and that have not been found filled yet.
    unreported: HashMap<(u32, LayoutId, LayoutId), Vec<usize>>,
    /// Each delivery, with a column that it dropped.
    pub(super) found: BTreeSet<(u32, String)>,
}

impl DroppedColumnFinder {
    pub(super) fn check_replacement(
        &mut self,
        settler: &Settler<'_>,
        stored: &Record<'_>,
        row: &Record<'_>,
    ) {
        let names = settler.shape(stored.layout).columns.names();
        let delivery = row.origin().delivery;
        let positions =
            self.unreported.entry((delivery, row.layout, stored.layout)).or_insert_with(|| {
                let row_columns = &settler.shape(row.layout).columns;
                (0..names.len())
                    .filter(|position| row_columns.position(&names[*position]).is_none())
                    .collect()
            });
        positions.retain(|position| {
            let is_filled =
                stored.body().cell(*position).values().any(|value| !value.trim().is_empty());
            if is_filled {
                self.found.insert((delivery, names[*position].clone()));
            }
            !is_filled
        });
    }
}

/// Helps to find the column that was meant.
pub(crate) fn hint(name: &str, columns: &Columns) -> String {
    const SHOWN: usize = 8;
    if let Some(nearest) = columns.nearest(name) {
        return format!("; did you mean `{nearest}`?");
    }
    let shown: Vec<_> = columns
        .names()
        .iter()
        .take(SHOWN)
        .map(|name| regather_record::text::excerpt(name))
        .collect();
    match columns.len() {
        0 => String::new(),
        1..=SHOWN => format!("; it has `{}`", shown.join("`, `")),
        count => format!("; it has `{}` and {} more", shown.join("`, `"), count - SHOWN),
    }
}
