//! An xlsx sheet reads the same in any batches. The first byte chooses their size, and zero bytes
//! part the XML of the sheet, the shared strings and the styles.
#![no_main]

use std::io::{Cursor, Write};

use regather::source::{ContentType, ReadSettings};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

const FIXED_PARTS: [(&str, &[u8]); 2] = [
    ("xl/workbook.xml", br#"<workbook><sheets><sheet name="A" id="a"/></sheets></workbook>"#),
    (
        "xl/_rels/workbook.xml.rels",
        br#"<Relationships><Relationship Id="a" Type="worksheet" Target="a.xml"/></Relationships>"#,
    ),
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, parts @ ..] = input else { return };
    let names = ["xl/a.xml", "xl/sharedStrings.xml", "xl/styles.xml"];
    let mut book = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, xml) in names.into_iter().zip(parts.split(|byte| *byte == 0)).chain(FIXED_PARTS) {
        book.start_file(name, stored).unwrap();
        book.write_all(xml).unwrap();
    }
    let settings = ReadSettings::default().content_type(ContentType::Xlsx);
    regather_fuzz::read(settings, book.finish().unwrap().get_ref(), usize::from(*choice) + 1);
});
