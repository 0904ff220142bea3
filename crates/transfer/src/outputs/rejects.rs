//! The file of rejected rows.

use regather_record::{Cell, Columns, Finding, Severity, Workers};
use regather_writer::Column;

use super::{CellLocation, Draft};
use crate::Findings;
use crate::error::Result;
use crate::plan::FileTarget;

/// They follow the row's own columns, so that the file can be mended and sent again.
const EXPLANATIONS: [&str; 4] =
    ["rejected_file", "rejected_line", "rejected_column", "rejected_reason"];

fn is_row(finding: &Finding) -> bool {
    finding.severity == Severity::Error && !finding.cells.is_empty()
}

pub(crate) fn write_rejects(
    target: &FileTarget,
    connector: &str,
    findings: &mut Findings,
    workers: &Workers,
) -> Result<()> {
    let mut columns = Columns::default();
    findings.try_for_each(|finding| -> Result<()> {
        for (name, _) in finding.cells.iter().filter(|_| is_row(&finding)) {
            if columns.position(name).is_none() && !EXPLANATIONS.contains(&name.as_str()) {
                columns.push(name);
            }
        }
        Ok(())
    })?;
    let names = columns.names().iter().map(String::as_str).chain(EXPLANATIONS);
    let draft = Draft::start((0, target), names.map(Column::text).collect(), true)?;
    let mut part = draft.writer.create_part();
    findings.try_for_each(|finding| -> Result<()> {
        if !is_row(&finding) {
            return Ok(());
        }
        let mut texts = vec![None; columns.len()];
        for (name, value) in &finding.cells {
            if let Some(at) = columns.position(name) {
                texts[at] = Some(value.to_string());
            }
        }
        let Finding { file, sheet, line, record, column, message, .. } = finding;
        let location = CellLocation { file: file.clone(), sheet, line, record, column: None };
        texts.extend([file, line.map(|it| it.to_string()), column, Some(message)]);
        let cells = texts.iter().map(|text| text.as_deref().map_or(Cell::Absent, Cell::Text));
        part.push(cells).and_then(|()| part.flush()).map_err(|error| target.fault(error))?;
        draft.lock_stats().add_row(part.escaped_columns(), |_| location.clone());
        Ok(())
    })?;
    drop(part);
    draft.report_escapes(connector, findings)?;
    draft.commit(workers)
}
