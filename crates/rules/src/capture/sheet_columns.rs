//! Detects a column that one of several sheets has lost, which their combined columns hide.

use regather_record::{Code, Finding};
use regather_source::SheetInfo;

use super::columns::list_filter_columns;
use crate::CaptureMethod;
use crate::catalogue::SheetColumns;
use crate::engine::Capturer;

fn list_used_columns(capturer: &Capturer) -> impl Iterator<Item = &String> {
    let rules = &capturer.rules;
    // A patch leaves the stored cells of the columns that it lacks.
    let uses = if rules.method == CaptureMethod::Partial { &[][..] } else { &rules.column_uses };
    let interpreted = uses.iter().flat_map(|column_use| &column_use.columns);
    list_filter_columns(&capturer.feed).chain(&rules.fields).chain(interpreted)
}

/// Records the used columns of `sheets`. Of sheets with one name, those that all have are kept.
pub(super) fn collect_sheet_columns<'s>(
    capturer: &Capturer,
    sheets: impl Iterator<Item = &'s SheetInfo>,
) -> SheetColumns {
    let mut by_sheet = SheetColumns::new();
    for sheet in sheets {
        let entry = by_sheet.entry(sheet.name.clone());
        let columns = entry.or_insert_with(|| list_used_columns(capturer).cloned().collect());
        columns.retain(|name| sheet.columns.position(name).is_some());
    }
    by_sheet.retain(|_, columns| !columns.is_empty());
    by_sheet
}

/// The finding for the first used column that one of several `sheets` had in `last` and now lacks.
pub(super) fn find_lost_sheet_column(
    capturer: &Capturer,
    last: &SheetColumns,
    sheets: &[SheetInfo],
) -> Option<Finding> {
    if sheets.len() < 2 {
        return None;
    }
    sheets.iter().find_map(|sheet| {
        let earlier = last.get(&sheet.name)?;
        let is_lost =
            |name: &&String| earlier.contains(name) && sheet.columns.position(name).is_none();
        let name = list_used_columns(capturer).find(is_lost)?;
        let message = format!(
            "the sheet `{}` has no column `{name}`, which a filter, expression or unit setting \
             uses and that sheet had in the last delivery",
            sheet.name
        );
        let mut finding = Finding::error(Code::MissingColumn, message).in_column(name);
        finding.sheet = Some(sheet.name.clone());
        Some(finding)
    })
}
