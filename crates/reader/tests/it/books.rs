//! Writes small workbooks by hand, so that a test controls every byte that matters.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;

const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

pub(crate) fn zip(parts: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in parts {
        archive.start_file(*name, SimpleFileOptions::default()).expect("a new name");
        archive.write_all(bytes).expect("room in memory");
    }
    archive.finish().expect("room in memory").into_inner()
}

pub(crate) fn compound_file(stream: &str, bytes: &[u8]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).expect("room in memory");
    file.create_stream(stream).and_then(|mut it| it.write_all(bytes)).expect("room in memory");
    file.into_inner().into_inner()
}

fn relations(kind: &str, targets: &[String]) -> String {
    let relation = |(index, target)| {
        format!(r#"<Relationship Id="r{index}" Type="{RELATIONS}/{kind}" Target="{target}"/>"#)
    };
    let all: String = targets.iter().enumerate().map(relation).collect();
    format!("<Relationships>{all}</Relationships>")
}

#[derive(Default)]
pub(crate) struct Xlsx<'a> {
    /// The attributes of each sheet, and what its `worksheet` element holds.
    pub(crate) sheets: Vec<(&'a str, String)>,
    /// What each `si` element holds.
    pub(crate) strings: &'a [&'a str],
    /// The number formats of the styles from 1 on.
    pub(crate) formats: &'a [&'a str],
    pub(crate) is_1904: bool,
}

impl Xlsx<'_> {
    pub(crate) fn of(rows: &str) -> Xlsx<'static> {
        Xlsx { sheets: vec![(r#"name="Tags""#, sheet_data(rows))], ..Xlsx::default() }
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        let (mut listed, mut codes, mut styles) = (String::new(), String::new(), String::new());
        let (mut parts, mut targets) = (Vec::new(), Vec::new());
        for (index, (attributes, content)) in self.sheets.iter().enumerate() {
            listed += &format!(r#"<sheet {attributes} r:id="r{index}"/>"#);
            targets.push(format!("worksheets/sheet{index}.xml"));
            parts.push((
                format!("xl/{}", targets[index]),
                format!("<worksheet>{content}</worksheet>"),
            ));
        }
        for (code, id) in self.formats.iter().zip(164..) {
            codes += &format!(r#"<numFmt numFmtId="{id}" formatCode="{code}"/>"#);
            styles += &format!(r#"<xf numFmtId="{id}"/>"#);
        }
        let strings: String = self.strings.iter().map(|text| format!("<si>{text}</si>")).collect();
        let epoch = format!(r#"<workbookPr date1904="{}"/>"#, self.is_1904);
        let styles =
            format!(r#"<numFmts>{codes}</numFmts><cellXfs><xf numFmtId="0"/>{styles}</cellXfs>"#);
        let fixed = [
            ("_rels/.rels", relations("officeDocument", &["xl/workbook.xml".into()])),
            ("xl/_rels/workbook.xml.rels", relations("worksheet", &targets)),
            ("xl/workbook.xml", format!("<workbook>{epoch}<sheets>{listed}</sheets></workbook>")),
            ("xl/sharedStrings.xml", format!("<sst>{strings}</sst>")),
            ("xl/styles.xml", format!("<styleSheet>{styles}</styleSheet>")),
        ];
        parts.extend(fixed.map(|(name, xml)| (name.to_owned(), xml)));
        zip(&parts.iter().map(|(name, xml)| (name.as_str(), xml.as_bytes())).collect::<Vec<_>>())
    }
}

pub(crate) fn sheet_data(rows: &str) -> String {
    format!("<sheetData>{rows}</sheetData>")
}

/// An xlsx row of inline texts, without references.
pub(crate) fn row(cells: &[&str]) -> String {
    let cell = |text| format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#);
    format!("<row>{}</row>", cells.iter().map(cell).collect::<String>())
}

pub(crate) fn ods(styles: &str, tables: &str) -> Vec<u8> {
    let content = format!(
        "<office:document-content><office:automatic-styles>{styles}</office:automatic-styles>\
         <office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>\
         </office:document-content>"
    );
    let kind = b"application/vnd.oasis.opendocument.spreadsheet";
    zip(&[("mimetype", kind), ("content.xml", content.as_bytes())])
}

pub(crate) fn spreadsheetml(content: &str) -> String {
    let namespace = "urn:schemas-microsoft-com:office:spreadsheet";
    format!(
        "<?xml version=\"1.0\"?>\n<Workbook xmlns=\"{namespace}\" xmlns:ss=\"{namespace}\">\n{content}</Workbook>"
    )
}

/// An xls of one sheet with numbers at these rows and columns, from 0.
pub(crate) fn xls(cells: &[(u16, u16, f64)]) -> Vec<u8> {
    let cell = |(row, column, value): &(u16, u16, f64)| {
        let place = [row.to_le_bytes(), column.to_le_bytes(), [0, 0]].concat();
        xls_record(0x203, &[&place[..], &value.to_le_bytes()].concat())
    };
    xls_of(&[], &cells.iter().flat_map(cell).collect::<Vec<_>>())
}

/// An xls whose rows all have its second shared string, `a` and then `Ω` 3,000 times.
pub(crate) fn xls_of_one_string(rows: u16) -> Vec<u8> {
    let (counts, first, second) = ([0; 8], [1, 0, 8, 1, 0, b'x', 0, 0, 0, 0], [0xb9, 11, 0, b'a']);
    let start = xls_record(0xfc, &[&counts[..], &first, &second].concat());
    let rest = xls_record(0x3c, &[&[1][..], &[0xa9, 3].repeat(3000)].concat());
    let cell =
        |row: u16| xls_record(0xfd, &[&row.to_le_bytes()[..], &[0; 4], &[1, 0, 0, 0]].concat());
    xls_of(&[start, rest].concat(), &(0..rows).flat_map(cell).collect::<Vec<_>>())
}

pub(crate) fn xls_record(kind: u16, data: &[u8]) -> Vec<u8> {
    [&kind.to_le_bytes(), &(data.len() as u16).to_le_bytes(), data].concat()
}

pub(crate) fn xls_of(globals: &[u8], cells: &[u8]) -> Vec<u8> {
    let begin = |kind: u8| xls_record(0x809, &[0, 6, kind, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
    let (offset, end) = (37 + globals.len() as u32, xls_record(0x0a, &[]));
    let sheet = xls_record(0x85, &[&offset.to_le_bytes()[..], &[0, 0, 1, 0, b'S']].concat());
    let stream = [&begin(5), &sheet, globals, &end, &begin(0x10), cells, &end];
    compound_file("Workbook", &stream.concat())
}

/// An xlsb of one sheet with one row of numbers.
pub(crate) fn xlsb(numbers: &[f64]) -> Vec<u8> {
    xlsb_with_strings(numbers, 0)
}

/// The same with this many shared strings, all empty.
pub(crate) fn xlsb_with_strings(numbers: &[f64], count: u32) -> Vec<u8> {
    let cell = |(value, column): (&f64, u64)| {
        xlsb_record(5, &[column.to_le_bytes(), value.to_le_bytes()].concat())
    };
    xlsb_of(&numbers.iter().zip(0..).flat_map(cell).collect::<Vec<_>>(), count, None)
}

/// A record of less than 128 bytes.
pub(crate) fn xlsb_record(kind: u16, data: &[u8]) -> Vec<u8> {
    let (narrow, wide) = ([kind as u8], [kind as u8 | 0x80, (kind >> 7) as u8]);
    [if kind < 0x80 { &narrow[..] } else { &wide }, &[data.len() as u8], data].concat()
}

/// An xlsb whose first row has the records `cells`, with `count` empty shared strings.
pub(crate) fn xlsb_of(cells: &[u8], count: u32, styles: Option<&[u8]>) -> Vec<u8> {
    let record = xlsb_record;
    let names = [&[0; 8][..], &[2, 0, 0, 0, b'r', 0, b'0', 0], &[1, 0, 0, 0, b'S', 0]].concat();
    let workbook = [record(0x9c, &names), record(0x90, &[]), record(0x84, &[])].concat();
    let mut sheet = [record(0x94, &[0; 16]), record(0x91, &[]), record(0, &[0; 17])].concat();
    sheet.extend(cells);
    sheet.extend([record(0x92, &[]), record(0x82, &[])].concat());
    let counts = record(0x9f, &count.to_le_bytes().repeat(2));
    let strings = [counts, record(0x13, &[0; 5]).repeat(count as usize)].concat();
    let targets = relations("worksheet", &["worksheets/sheet1.bin".into()]);
    zip(&[
        ("_rels/.rels", relations("officeDocument", &["xl/workbook.bin".into()]).as_bytes()),
        ("xl/_rels/workbook.bin.rels", targets.as_bytes()),
        ("xl/workbook.bin", &workbook),
        ("xl/worksheets/sheet1.bin", &sheet),
        ("xl/sharedStrings.bin", &strings),
        styles.map_or(("docProps/app.xml", b""), |styles| ("xl/styles.bin", styles)),
    ])
}
