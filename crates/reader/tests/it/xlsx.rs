//! The ways that an xlsx may be spelt and packed. calamine is the reference.

use std::io::{Cursor, Read};

use calamine::{Data, Reader as _};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use regather_reader::Code;

use crate::books::{Xlsx, row, zip};
use crate::support::{read, read_with, settings};

/// The same workbook with each part's name and bytes passed through `change`.
pub(crate) fn repacked(file: &[u8], change: impl Fn(&str, String) -> (String, Vec<u8>)) -> Vec<u8> {
    let mut archive = zip::ZipArchive::new(Cursor::new(file)).expect("an archive");
    let changed = |index| {
        let (mut part, mut xml) = (archive.by_index(index).expect("a part"), String::new());
        part.read_to_string(&mut xml).expect("text");
        change(&part.name().expect("a name"), xml)
    };
    let parts: Vec<_> = (0..6).map(changed).collect();
    zip(&parts.iter().map(|(name, bytes)| (name.as_str(), &bytes[..])).collect::<Vec<_>>())
}

/// Under a namespace prefix, nothing is plain enough for the fast path.
fn prefixed(file: &[u8]) -> Vec<u8> {
    repacked(file, |name, xml| {
        let xml = xml.replace('<', "<x:").replace("<x:/", "</x:").replace("<x:!", "<!");
        (name.to_owned(), xml.into_bytes())
    })
}

fn text() -> impl Strategy<Value = String> {
    let pieces = prop::sample::select(
        &[
            "a",
            "P-101 feed pump",
            "é",
            "𝄞",
            " ",
            "\n",
            "\r\n",
            "&amp;",
            "&#176;",
            ">",
            "\"",
            "_",
            "_x",
            "_x000D_",
            "_x005F_",
            "x0041_",
            "_xD834__xDD1E_",
            "<![CDATA[&>]]>",
            "<!-- -->",
        ][..],
    );
    prop::collection::vec(pieces, 0..4).prop_map(|pieces| pieces.concat())
}

/// Where `xml:space` is left out, calamine drops the spaces at a run's ends.
fn runs() -> impl Strategy<Value = String> {
    prop_oneof![
        text().prop_map(|text| format!("<t>.{text}.</t>")),
        text().prop_map(|text| format!(r#"<t xml:space="preserve">{text}</t>"#)),
        (text(), text()).prop_map(|(first, second)| format!(
            "<r><rPr><b/></rPr><t>.{first}.</t></r><r><t>.{second}.</t></r><rPh><t>x</t></rPh>"
        )),
        Just("<t/>".to_owned()),
    ]
}

/// What follows a cell's reference.
fn cell() -> impl Strategy<Value = String> {
    prop_oneof![
        (0..4).prop_map(|index| format!(r#" t="s"><v>{index}</v></c>"#)),
        (-99_999..99_999).prop_map(|number| format!("><v>{}</v></c>", f64::from(number) / 8.0)),
        (0..2).prop_map(|flag| format!(r#" s="0" t="b"><v>{flag}</v></c>"#)),
        runs().prop_map(|runs| format!(r#" t="inlineStr"><is>{runs}</is></c>"#)),
        text().prop_map(|text| format!(r#" t="str"><v>{text}</v></c>"#)),
        text().prop_map(|text| format!(" t='str' cm='1'><f>A1&amp;B1</f>\n<v>{text}</v></c>")),
        Just(r#" t="e"><v>#DIV/0!</v></c>"#.to_owned()),
        Just(r#" s="1"/>"#.to_owned()),
        Just("></c>".to_owned()),
    ]
}

/// Each row has its number in its first cell, so that none is blank.
fn sheet(rows: &[Vec<(bool, String)>]) -> String {
    let mut xml = String::new();
    for (number, cells) in (1..).zip(rows) {
        xml += &format!(r#"<row r="{number}" spans="1:9"><c><v>{number}</v></c>"#);
        for (column, (has_reference, cell)) in ('B'..).zip(cells) {
            let reference = has_reference.then(|| format!(r#" r="{column}{number}""#));
            xml += &format!("<c{}{cell}", reference.unwrap_or_default());
        }
        xml += "</row>";
    }
    xml
}

/// Each row's filled cells, with their columns.
type Filled = Vec<Vec<(usize, String)>>;

fn filled(cells: impl Iterator<Item = String>) -> Vec<(usize, String)> {
    cells.enumerate().filter(|(_, text)| !text.is_empty()).collect()
}

fn by_calamine(file: &[u8]) -> Filled {
    let mut book = calamine::Xlsx::new(Cursor::new(file)).expect("a workbook");
    let range = book.worksheet_range("Tags").expect("a sheet");
    range.rows().map(|cells| filled(cells.iter().map(Data::to_string))).collect()
}

fn by_reader(file: &[u8]) -> Filled {
    let names = ["a", "b", "c", "d", "e", "f"];
    let builder = regather_reader::Reader::builder();
    let mut reader = builder.settings(settings().header_row(0).field_names(names)).open(file);
    let (reader, mut rows) = (reader.as_mut().expect("a workbook"), Vec::new());
    while let Some(row) = reader.next_row().expect("a row") {
        rows.push(filled(row.cells().map(|cell| cell.joined().into_owned())));
    }
    rows
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_spelling_reads_as_calamine_reads_it(
        strings in prop::collection::vec(runs(), 4),
        rows in prop::collection::vec(prop::collection::vec((any::<bool>(), cell()), 0..6), 1..8),
    ) {
        let strings: Vec<_> = strings.iter().map(String::as_str).collect();
        let file = Xlsx { strings: &strings, ..Xlsx::of(&sheet(&rows)) }.bytes();
        let expected = by_calamine(&file);
        prop_assert_eq!(&by_reader(&file), &expected);
        prop_assert_eq!(&by_reader(&prefixed(&file)), &expected);
    }
}

#[test]
fn cells_and_strings_may_lie_across_the_ends_of_buffers() {
    let strings: Vec<_> = (0..9000).map(|n| format!("<t>é{}</t>", "𝄞".repeat(n % 9))).collect();
    let strings: Vec<_> = strings.iter().map(String::as_str).collect();
    let cell = |index| vec![(true, format!(r#" t="s"><v>{index}</v></c>"#))];
    let rows: Vec<_> = (0..strings.len()).map(cell).collect();
    let file = Xlsx { strings: &strings, ..Xlsx::of(&sheet(&rows)) }.bytes();
    assert!(by_reader(&file) == by_calamine(&file));
}

fn pumps() -> Vec<u8> {
    let rows = row(&["Tag", "Loop"]) + r#"<row><c t="s"><v>0</v></c><c s="1"><v>42</v></c></row>"#;
    Xlsx { strings: &["<t>P°1</t>"], formats: &["0000"], ..Xlsx::of(&rows) }.bytes()
}

#[test]
fn parts_are_found_under_any_name_and_in_any_encoding() {
    let shouted = |name: &str, xml: String| (name.to_uppercase().replace('/', "\\"), xml.into());
    let utf16 = |name: &str, xml: String| {
        let marked = format!("\u{feff}<?xml version='1.0' encoding='UTF-16'?>{xml}");
        (name.to_owned(), marked.encode_utf16().flat_map(u16::to_le_bytes).collect())
    };
    let moved = |name: &str, xml: String| {
        let link = r#"<Relationship Id="s" Type="a/sharedStrings" Target="../texts.xml"/>"#;
        let xml = xml.replace(r#""worksheets/"#, r#""/xl/worksheets/"#);
        let xml = xml.replace("</Relationships>", &format!("{link}</Relationships>"));
        (name.replace("xl/sharedStrings", "texts"), xml.into())
    };
    for file in [repacked(&pumps(), shouted), repacked(&pumps(), utf16), repacked(&pumps(), moved)]
    {
        read(file).is(&["Tag=P°1|Loop=0042"], &[]);
    }
}

#[test]
fn spaces_between_runs_are_kept_and_alternate_content_counts_once() {
    let spaced = "<r><t>Feed</t></r><r><t> </t></r><r><t>pump</t></r>";
    let alternate = "<mc:AlternateContent><mc:Choice><t>new</t></mc:Choice>\
                     <mc:Fallback><t>old</t></mc:Fallback></mc:AlternateContent>";
    let rows = r#"<row xmlns:r="a"><c r="" t="s"><v>0</v></c><c t="s"><v>1</v></c></row>"#;
    let file = Xlsx { strings: &[spaced, alternate], ..Xlsx::of(rows) }.bytes();
    let rooted = repacked(&file, |name, xml| (format!("/{name}"), xml.into()));
    read_with(settings().header_row(0), rooted).is(&["F1=Feed pump|F2=old"], &[]);
}

#[test]
fn letters_without_quotes_do_not_make_a_date_of_a_number() {
    let formats = &["USD #,##0.00", "DN0", "Rs. 0", "dd hh:mm:ss.000", "d/m/yy 00"];
    let cells: String =
        (1..=5).map(|style| format!(r#"<c s="{style}"><v>45000</v></c>"#)).collect();
    let file = Xlsx { formats, ..Xlsx::of(&format!("<row>{cells}</row>")) }.bytes();
    let expected = "F1=45000|F2=45000|F3=45000|F4=2023-03-15|F5=2023-03-15";
    read_with(settings().header_row(0), file).is(&[expected], &[]);
}

#[test]
fn a_value_that_is_not_of_its_kind_stays_as_written() {
    let cells = [("n", "1,5"), ("n", "NaN"), ("b", "yes"), ("inlineStr", "P-1"), ("d", "soon")];
    let cells = cells.map(|(kind, value)| format!(r#"<c t="{kind}"><v>{value}</v></c>"#));
    let file = Xlsx::of(&format!("<row>{}</row>", cells.concat())).bytes();
    read_with(settings().header_row(0), file).is(&["F1=1,5|F2=NaN|F3=yes|F4=P-1|F5=soon"], &[]);
}

#[test]
fn damage_rejects_the_file() {
    let changed = |old: &str, new: &str| {
        read(repacked(&pumps(), |name, xml| (name.to_owned(), xml.replace(old, new).into())))
    };
    let damaged = Code::UnreadableFile;
    changed("<v>0</v>", "<v>1</v>").is_rejected(damaged, 2, "shared string is missing");
    changed("<v>0</v>", "<v>x</v>").is_rejected(damaged, 2, "shared string is missing");
    changed("</sheetData></worksheet>", "").is_rejected(damaged, 2, "ends inside an element");
    changed("</sst>", "").is_rejected(damaged, None, "sharedStrings.xml is malformed");
    changed(r#"<c s="1">"#, r#"<c r="B0">"#).is_rejected(damaged, 2, "`B0` is no place");
    changed(r#"<c s="1">"#, r#"<c r="C1">"#).is_rejected(damaged, 1, "out of order");
    changed(r#"r:id="r0""#, "").is_rejected(damaged, None, "a sheet is missing");
    read(zip(&[("a.csv", b"Tag")])).is_rejected(damaged, None, "something else");

    // The sheet is the first part, and its checksum is in two headers.
    let mut file = Xlsx::of(&row(&["P-1"]).repeat(99)).bytes();
    let checksum = file[14..18].to_vec();
    while let Some(at) = file.windows(4).position(|bytes| bytes == checksum) {
        file[at] ^= 1;
    }
    read(file).is_rejected(damaged, 99, "checksum");
}
