//! Chooses the sheets of a workbook that a new register reads.

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;

use regather::reader::Cell;
use regather::source::InputFile;

use crate::context::{Assignment, Context};
use crate::outcome::Failure;

/// How many IDs of each sheet are compared.
const MAX_SAMPLED_IDS: usize = 2000;

#[derive(Default)]
struct SheetIds {
    name: String,
    ids: HashSet<String>,
}

/// Returns the value of `sheet` for a register whose IDs were found in `id_column` of
/// `main_sheet`, or `None` if no other sheet has data.
///
/// Another sheet is listed if it has other IDs in that column. One that repeats IDs is more likely
/// an earlier revision than a continuation.
pub(super) fn choose_sheets(
    file: &InputFile,
    settings: &[Assignment],
    main_sheet: &str,
    id_column: &str,
    context: &Context,
) -> Result<Option<toml::Value>, Failure> {
    let settings = [settings, &[("sheet".to_owned(), "\"*\"".to_owned())]].concat();
    let mut sheets = BTreeMap::<usize, SheetIds>::new();
    let summary = context.conversion(&settings)?.read(file).batches(|batch| {
        if let Some(sheet) = &batch.sheet {
            let sampled = sheets.entry(sheet.index).or_default();
            sampled.name = sheet.name.to_string();
            for row in batch.iter() {
                if sampled.ids.len() == MAX_SAMPLED_IDS {
                    break;
                }
                if let Cell::Text(id) = row.get(id_column)
                    && !id.trim().is_empty()
                {
                    sampled.ids.insert(id.trim().to_lowercase());
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    })?;
    if summary.rejected {
        return Ok(Some(main_sheet.into()));
    }
    if sheets.values().all(|sheet| sheet.name == main_sheet) {
        return Ok(None);
    }

    let Some(main) = sheets.values().find(|sheet| sheet.name == main_sheet) else {
        return Ok(Some(main_sheet.into()));
    };
    let mut known_ids: HashSet<_> = main.ids.iter().collect();
    let mut names = Vec::new();
    for sheet in sheets.values() {
        let has_new_ids =
            !sheet.ids.is_empty() && !sheet.ids.iter().any(|id| known_ids.contains(id));
        if has_new_ids || sheet.name == main_sheet {
            known_ids.extend(&sheet.ids);
            names.push(sheet.name.as_str());
        }
    }
    Ok(Some(if names.len() == 1 { main_sheet.into() } else { names.into() }))
}
