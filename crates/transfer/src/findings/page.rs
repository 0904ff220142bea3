//! Findings as bytes: a JSON array for each.

use regather_record::Finding;

pub(super) fn write(finding: &Finding, page: &mut Vec<u8>) -> serde_json::Result<()> {
    let Finding { severity, code, message, connector, file, sheet, .. } = finding;
    let Finding { line, record, column, id, cells, .. } = finding;
    let parts = (severity, code, message, connector, file, sheet, line, record, column, id, cells);
    serde_json::to_writer(page, &parts)
}

pub(super) fn read(page: &[u8]) -> serde_json::Result<Vec<Finding>> {
    let finding = |parts| {
        let (severity, code, message, connector, file, sheet, line, record, column, id, cells) =
            parts;
        let mut it = Finding::new(severity, code, String::new());
        (it.message, it.connector, it.file, it.sheet) = (message, connector, file, sheet);
        (it.line, it.record, it.column, it.id, it.cells) = (line, record, column, id, cells);
        it
    };
    serde_json::Deserializer::from_slice(page).into_iter().map(|it| it.map(finding)).collect()
}
