//! Workbooks with typed cells, written as Excel's XML format.

/// Formats a workbook whose rows are separated by ` / ` and whose cells by `;`. A cell is a number
/// if it starts with `=`, a percentage with `%`, a date with `@` and an error with `#`.
pub(crate) fn format_workbook(rows: &str) -> String {
    let format_cell = |cell: &str| {
        let (style, kind, text) = match cell.split_at_checked(1) {
            Some(("=", number)) => ("", "Number", number.to_owned()),
            Some(("%", fraction)) => (" ss:StyleID='percent'", "Number", fraction.to_owned()),
            Some(("@", date)) => (" ss:StyleID='date'", "DateTime", format!("{date}T00:00:00.000")),
            Some(("#", _)) => ("", "Error", cell.to_owned()),
            _ => ("", "String", cell.to_owned()),
        };
        format!("<Cell{style}><Data ss:Type='{kind}'>{text}</Data></Cell>")
    };
    let rows: String = rows
        .split(" / ")
        .map(|row| format!("<Row>{}</Row>", row.split(';').map(format_cell).collect::<String>()))
        .collect();
    let namespace = "urn:schemas-microsoft-com:office:spreadsheet";
    format!(
        "<?xml version='1.0'?><Workbook xmlns='{namespace}' xmlns:ss='{namespace}'><Styles>\
         <Style ss:ID='percent'><NumberFormat ss:Format='0%'/></Style>\
         <Style ss:ID='date'><NumberFormat ss:Format='Short Date'/></Style></Styles>\
         <Worksheet ss:Name='List'><Table>{rows}</Table></Worksheet></Workbook>"
    )
}
