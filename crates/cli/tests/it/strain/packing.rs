//! Writes packed files.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;

pub(super) fn gzip(text: &str) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::best());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

fn zip(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in parts {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// What the parts of a workbook hold. Its first row is the header `Tag`.
#[derive(Default)]
pub(super) struct Xlsx<'a> {
    pub(super) rows: &'a str,
    pub(super) merges: &'a str,
    pub(super) strings: &'a str,
    pub(super) styles: &'a str,
}

impl Xlsx<'_> {
    pub(super) fn bytes(&self) -> Vec<u8> {
        let Xlsx { rows, merges, strings, styles } = self;
        let relation = |kind, target| {
            let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
            format!(
                r#"<Relationships><Relationship Id="r" Type="{kinds}/{kind}" Target="{target}"/></Relationships>"#
            )
        };
        let header = r#"<row r="1"><c r="A1" t="s"><v>0</v></c></row>"#;
        let sheet =
            format!("<sheetData>{header}{rows}</sheetData><mergeCells>{merges}</mergeCells>");
        zip(&[
            ("_rels/.rels", &relation("officeDocument", "xl/workbook.xml")),
            ("xl/_rels/workbook.xml.rels", &relation("worksheet", "worksheets/sheet1.xml")),
            (
                "xl/workbook.xml",
                r#"<workbook><sheets><sheet name="S" r:id="r"/></sheets></workbook>"#,
            ),
            ("xl/worksheets/sheet1.xml", &format!("<worksheet>{sheet}</worksheet>")),
            ("xl/sharedStrings.xml", &format!("<sst><si><t>Tag</t></si>{strings}</sst>")),
            ("xl/styles.xml", &format!("<styleSheet><cellXfs>{styles}</cellXfs></styleSheet>")),
        ])
    }
}

/// A spreadsheet with these rows under the header `Tag`.
pub(super) fn ods(rows: &str) -> Vec<u8> {
    let header = "<table-row><table-cell><p>Tag</p></table-cell></table-row>";
    let content = format!("<spreadsheet><table>{header}{rows}</table></spreadsheet>");
    zip(&[
        ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
        ("content.xml", &content),
    ])
}
