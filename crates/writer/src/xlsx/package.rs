//! The zip archive of a workbook, and the parts that go with its one sheet.

use std::fs::File;
use std::io::{self, Seek, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipWriter};

pub(super) const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>"#;
pub(super) const NAMESPACE: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const PACKAGE: &str = "http://schemas.openxmlformats.org/package/2006";

// The attributes that pick a style from `STYLES`.
pub(super) const HEADER_STYLE: &str = r#" s="1""#;
pub(super) const DATE_STYLE: &str = r#" s="2""#;
pub(super) const DATE_TIME_STYLE: &str = r#" s="3""#;
pub(super) const TIME_STYLE: &str = r#" s="4""#;
pub(super) const PERCENTAGE_STYLE: &str = r#" s="5""#;

const STYLES: &str = r#"<numFmts count="2">
<numFmt numFmtId="164" formatCode="yyyy-mm-dd"/>
<numFmt numFmtId="165" formatCode="yyyy-mm-dd hh:mm:ss"/>
</numFmts><fonts count="2">
<font><sz val="11"/><name val="Calibri"/><family val="2"/></font>
<font><b/><sz val="11"/><name val="Calibri"/><family val="2"/></font>
</fonts><fills count="3">
<fill><patternFill patternType="none"/></fill>
<fill><patternFill patternType="gray125"/></fill>
<fill><patternFill patternType="solid"><fgColor rgb="FFE7ECF2"/><bgColor indexed="64"/></patternFill></fill>
</fills><borders count="2">
<border><left/><right/><top/><bottom/><diagonal/></border>
<border><left/><right/><top/><bottom style="thin"><color auto="1"/></bottom><diagonal/></border>
</borders><cellStyleXfs count="1">
<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>
</cellStyleXfs><cellXfs count="6">
<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>
<xf numFmtId="0" fontId="1" fillId="2" borderId="1" xfId="0" applyFont="1" applyFill="1" applyBorder="1"/>
<xf numFmtId="164" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="165" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="21" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="10" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
</cellXfs><cellStyles count="1">
<cellStyle name="Normal" xfId="0" builtinId="0"/>
</cellStyles>"#;

/// Packing takes most of the time. The usual level takes over twice as long, for an eighth less.
const LEVEL: i64 = 2;

/// What the packer makes of the bytes depends on how they are cut, so they are always cut alike.
const BLOCK: usize = 256 << 10;

/// The date and system are fixed, so that the same rows give the same bytes.
fn options() -> SimpleFileOptions {
    SimpleFileOptions::default()
        .compression_method(CompressionMethod::Deflated)
        .compression_level(Some(LEVEL))
        .last_modified_time(DateTime::DEFAULT)
        .system(System::Dos)
}

/// The sheet, packed as it comes into an archive of its own. Only at the end is it known whether
/// it needs the ZIP64 extension, which some programs refuse.
pub(super) struct Package(ZipWriter<File>);

impl Package {
    pub(super) fn new() -> io::Result<Package> {
        let mut sheet = ZipWriter::new(tempfile::tempfile()?);
        sheet.start_file("xl/worksheets/sheet1.xml", options().large_file(true))?;
        Ok(Package(sheet))
    }

    /// Takes the whole blocks from the start of `xml`.
    pub(super) fn pack(&mut self, xml: &mut Vec<u8>) -> io::Result<()> {
        let (blocks, _) = xml.as_chunks::<BLOCK>();
        blocks.iter().try_for_each(|block| self.0.write_all(block))?;
        xml.drain(..blocks.len() * BLOCK);
        Ok(())
    }

    /// `filtered` is the last column and row of the range that has filters.
    pub(super) fn finish(
        mut self,
        mut rest: Vec<u8>,
        filtered: Option<(&str, u32)>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        self.pack(&mut rest)?;
        self.0.write_all(&rest)?;
        let mut book = ZipWriter::new(tempfile::tempfile()?);
        for (name, xml) in small_parts(filtered) {
            book.start_file(name, options())?;
            book.write_all(format!("{DECLARATION}\n{xml}").as_bytes())?;
        }
        book.raw_copy_file(self.0.finish_into_readable()?.by_index_raw(0)?)?;
        let mut file = book.finish()?;
        file.rewind()?;
        io::copy(&mut io::BufReader::with_capacity(BLOCK, file), out).map(drop)
    }
}

fn small_parts(filtered: Option<(&str, u32)>) -> [(&'static str, String); 5] {
    let typed = |part: &str, kind: &str| {
        let family = "application/vnd.openxmlformats-officedocument.spreadsheetml";
        format!(r#"<Override PartName="/xl/{part}.xml" ContentType="{family}.{kind}+xml"/>"#)
    };
    let types = [
        format!(r#"<Types xmlns="{PACKAGE}/content-types">"#),
        r#"<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>"#.into(),
        r#"<Default Extension="xml" ContentType="application/xml"/>"#.into(),
        typed("workbook", "sheet.main"),
        typed("worksheets/sheet1", "worksheet"),
        typed("styles", "styles"),
        "</Types>".into(),
    ];
    let names = filtered.map_or_default(|(column, row)| {
        let name = r#"name="_xlnm._FilterDatabase" localSheetId="0" hidden="1""#;
        let range = format!("Sheet1!$A$1:${column}${row}");
        format!("<definedNames><definedName {name}>{range}</definedName></definedNames>")
    });
    let workbook = [
        &format!(r#"<workbook xmlns="{NAMESPACE}" xmlns:r="{RELATIONS}">"#),
        "<bookViews><workbookView/></bookViews>",
        r#"<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets>"#,
        &names,
        "</workbook>",
    ];
    let of_workbook = [("worksheet", "worksheets/sheet1.xml"), ("styles", "styles.xml")];
    [
        ("[Content_Types].xml", types.concat()),
        ("_rels/.rels", links(&[("officeDocument", "xl/workbook.xml")])),
        ("xl/workbook.xml", workbook.concat()),
        ("xl/_rels/workbook.xml.rels", links(&of_workbook)),
        ("xl/styles.xml", format!(r#"<styleSheet xmlns="{NAMESPACE}">{STYLES}</styleSheet>"#)),
    ]
}

fn links(kinds_and_targets: &[(&str, &str)]) -> String {
    let link = |(id, (kind, target)): (u32, &(&str, &str))| {
        format!(r#"<Relationship Id="rId{id}" Type="{RELATIONS}/{kind}" Target="{target}"/>"#)
    };
    let all: String = (1..).zip(kinds_and_targets).map(link).collect();
    format!(r#"<Relationships xmlns="{PACKAGE}/relationships">{all}</Relationships>"#)
}
