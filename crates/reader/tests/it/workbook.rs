//! xlsx, xlsb, xls, ods and SpreadsheetML.

use regather_reader::{Code, ReadSettings, Reader};

use crate::books::{
    Xlsx, compound_file, ods, row, sheet_data, spreadsheetml, xls, xls_of_one_string, xlsb,
    xlsb_with_strings, zip,
};
use crate::support::{read, read_by, read_with, settings};

fn headless() -> ReadSettings {
    settings().header_row(0)
}

/// How each number reads under a number format.
fn shown(format: &str, is_1904: bool, numbers: &[&str]) -> Vec<String> {
    let rows: String = numbers
        .iter()
        .map(|number| format!(r#"<row><c s="1"><v>{number}</v></c></row>"#))
        .collect();
    let file = Xlsx { formats: &[format], is_1904, ..Xlsx::of(&rows) }.bytes();
    read_with(headless(), file).rows.iter().map(|row| row.replace("F1=", "")).collect()
}

#[test]
fn numbers_have_no_float_noise_and_no_exponent() {
    let stored =
        ["3.3000000000000003", "1E-5", "123456789012", "-0", "1.5E+20", "0.1234567890123456789"];
    let wanted =
        ["3.3", "0.00001", "123456789012", "0", "150000000000000000000", "0.123456789012346"];
    assert_eq!(shown("#,##0.00", false, &stored), wanted);
}

#[test]
fn a_format_of_zeros_keeps_leading_zeros_and_drops_no_digit() {
    let wanted = ["00123", "-00007", "1234567", "1.5"];
    assert_eq!(shown("00000", false, &["123", "-7", "1234567", "1.5"]), wanted);
}

#[test]
fn dates_are_iso_in_both_systems() {
    let stored = ["44197", "44197.423726851855", "0.42372685185185185", "44197.99999999999"];
    let wanted = ["2021-01-01", "2021-01-01T10:10:10", "10:10:10", "2021-01-02"];
    assert_eq!(shown("dd/mm/yy", false, &stored), wanted);
    assert_eq!(shown("dd/mm/yy", true, &["42735", "1"]), ["2021-01-01", "1904-01-02"]);
    assert_eq!(
        shown("dd/mm/yy", false, &["59", "60", "61"]),
        ["1900-02-28", "1900-02-29", "1900-03-01"]
    );
    assert_eq!(
        shown("[h]:mm:ss", true, &["10.632060185185185", "-0.5"]),
        ["255:10:10", "-12:00:00"]
    );
}

#[test]
fn the_first_placeholder_of_a_format_says_whether_it_is_a_date() {
    for code in ["General", "0.0 m", "[Red]0E+0", r"\d0", "&quot;day&quot; 0", "_m*s#", ";d", "@"] {
        assert_eq!(shown(code, false, &["61"]), ["61"], "{code}");
    }
    for code in ["[$-409]D-MMM", "&quot;0&quot;yy", "[$-411]ggge", "aaa", "mm:ss.0", "[Magenta]d"] {
        assert_eq!(shown(code, false, &["61"]), ["1900-03-01"], "{code}");
    }
    assert_eq!(shown("[$-409][MM]:ss", false, &["2"]), ["48:00:00"]);
}

#[test]
fn a_date_outside_the_calendar_stays_a_number() {
    assert_eq!(
        shown("yyyy", false, &["-5", "3000000", "1e18"]),
        ["-5", "3000000", "1000000000000000000"]
    );
}

#[test]
fn a_wrong_dimension_and_missing_references_lose_no_cell() {
    let last = r#"<row r="9"><c r="B9"><v>5</v></c><c t="b"><v>1</v></c></row>"#;
    let data = sheet_data(&(row(&["Tag", "kW", "Spare"]) + &row(&["007", "NA"]) + last));
    for range in ["A1", "C9:A1", "A1:XFD1048576", "", "1:23", "A1:F0", "$A$1:$B$3", "A1:ZZZZ9"] {
        let sheets = vec![(r#"name="S""#, format!(r#"<dimension ref="{range}"/>{data}"#))];
        let outcome = read(Xlsx { sheets, ..Xlsx::default() }.bytes());
        outcome.is(&["Tag=007|kW=NA|Spare=", "Tag=|kW=5|Spare=true"], &[]);
        assert_eq!(outcome.places, [(2, 1), (9, 2)]);
    }
}

#[test]
fn shared_strings_keep_their_entities_and_places_but_no_phonetic_text() {
    let strings = &[
        "<t>first</t>",
        "",
        "<r><t>P&amp;</t></r><r><t>ID_x000D_&#176;</t></r>",
        r#"<t>課</t><rPh sb="0" eb="1"><t>カ</t></rPh>"#,
    ];
    let cells = ["", "1", "2", "3"].map(|index| format!(r#"<c t="s"><v>{index}</v></c>"#)).concat();
    let file = Xlsx { strings, ..Xlsx::of(&format!("<row>{cells}</row>")) }.bytes();
    read_with(headless(), file).is(&["F1=|F2=|F3=P&ID\r°|F4=課"], &[]);
}

#[test]
fn a_formula_gives_its_result_and_an_error_cell_a_warning() {
    let cells = r#"<row><c><f>1+1</f><v>2</v></c><c t="e"><f>NA()</f><v>#N/A</v></c></row>"#;
    let outcome = read(Xlsx::of(&(row(&["A", "B"]) + cells)).bytes());
    outcome.is(&["A=2|B=#N/A"], &[(Code::ErrorCell, 2)]);
    assert!(outcome.findings[0].message.contains("B2"));
    assert_eq!(outcome.findings[0].sheet.as_deref(), Some("Tags"));
}

#[test]
fn the_sheet_is_the_first_visible_one_that_suits_the_job() {
    let table = |header, value| sheet_data(&(row(&[header]) + &row(&[value])));
    let sheets = vec![
        (r#"name="Old" state="hidden""#, table("Tag", "old")),
        (r#"name="Blank""#, sheet_data("")),
        (r#"name="Cover""#, table("Note", "issued")),
        (r#"name="Pumps""#, table("Tag", "P-1")),
    ];
    let file = Xlsx { sheets, ..Xlsx::default() }.bytes();
    read(&file).is(&["Note=issued"], &[(Code::AmbiguousSheet, 0)]);
    read_by(Reader::builder().wanted_columns(["tag"]), &file).is(&["Tag=P-1"], &[]);
    read_by(Reader::builder().wanted_columns(["none"]), &file)
        .is(&["Note=issued"], &[(Code::SkippedPreamble, 1)]);
    read_with(settings().sheet("old"), &file).is(&["Tag=old"], &[]);
    read_with(settings().sheet("4"), &file).is(&["Tag=P-1"], &[]);
    read_with(settings().sheet("x"), &file).is_rejected(Code::UnreadableFile, None, "Pumps");
}

#[test]
fn merged_cells_fill_alike_in_every_format() {
    let rows = [["Area", "Design", ""], ["", "P", "T"], ["A1", "1", "2"], ["", "3", "4"]];
    let merges = r#"<mergeCells><mergeCell ref="B1:C1"/><mergeCell ref="A3:A4"/></mergeCells>"#;
    let content = sheet_data(&rows.map(|cells| row(&cells)).concat()) + merges;
    let xlsx = Xlsx { sheets: vec![(r#"name="S""#, content)], ..Xlsx::default() }.bytes();
    let written = |row_tag: &str, cell: &dyn Fn(&str) -> String| {
        rows.map(|cells| format!("<{row_tag}>{}</{row_tag}>", cells.map(cell).concat())).concat()
    };
    let open_document = written("table:table-row", &|text| {
        let span = match text {
            "Design" => r#"table:number-columns-spanned="2""#,
            "A1" => r#"table:number-rows-spanned="2""#,
            _ => "",
        };
        format!("<table:table-cell {span}><text:p>{text}</text:p></table:table-cell>")
    });
    let old_xml = written("Row", &|text| {
        let span = match text {
            "Design" => r#"ss:MergeAcross="1""#,
            "A1" => r#"ss:MergeDown="1""#,
            _ => "",
        };
        format!(r#"<Cell {span}><Data ss:Type="String">{text}</Data></Cell>"#)
    });
    for file in [
        xlsx,
        ods("", &format!("<table:table>{open_document}</table:table>")),
        spreadsheetml(&format!("<Worksheet><Table>{old_xml}</Table></Worksheet>")).into_bytes(),
    ] {
        let first = "Area=A1|Design P=1|Design T=2";
        let settings = settings().header_row(1..=2);
        read_with(settings.clone(), &file).is(&[first, "Area=|Design P=3|Design T=4"], &[]);
        read_with(settings.fill_merged(true), &file)
            .is(&[first, "Area=A1|Design P=3|Design T=4"], &[]);
    }
}

#[test]
fn the_binary_formats_read() {
    read_with(headless(), xlsb(&[1.5, 0.1 + 0.2])).is(&["F1=1.5|F2=0.3"], &[]);
    let outcome = read_with(headless(), xls(&[(2, 1, 1.5), (4, 0, 0.1 + 0.2)]));
    outcome.is(&["F1=|F2=1.5", "F1=0.3|F2="], &[]);
    assert_eq!(outcome.places, [(3, 1), (5, 2)]);
}

#[test]
fn ods_has_repeats_typed_values_and_hidden_sheets() {
    let hidden = r#"<style:style style:name="h"><style:table-properties table:display="false"/></style:style>"#;
    let tables = r#"
        <table:table table:name="Old" table:style-name="h">
          <table:table-row><table:table-cell office:value="9"/></table:table-row></table:table>
        <table:table table:name="New">
          <table:table-row table:number-rows-repeated="2">
            <table:table-cell office:value="3.3000000000000003" table:number-columns-repeated="2"><text:p>3,30</text:p></table:table-cell>
            <table:table-cell office:date-value="2021-01-01T00:00:00"/>
            <table:table-cell table:number-columns-repeated="999999999"/></table:table-row>
          <table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>
          <table:table-row>
            <table:table-cell office:time-value="PT255H10M10S"/><table:table-cell office:boolean-value="true"/>
            <table:table-cell><office:annotation><text:p>note</text:p></office:annotation>
              <text:p>a<text:s text:c="2"/><text:span>&amp;</text:span></text:p><text:p>b</text:p></table:table-cell>
          </table:table-row></table:table>"#;
    let outcome = read_with(headless(), ods(hidden, tables));
    let repeated = "F1=3.3|F2=3.3|F3=2021-01-01";
    outcome.is(&[repeated, repeated, "F1=255:10:10|F2=true|F3=a  &\nb"], &[]);
    assert_eq!(outcome.places[2], (1_000_003, 3));
}

#[test]
fn spreadsheetml_reads_under_an_xls_name() {
    let file = spreadsheetml(
        r#"<Styles><Style ss:ID="z"><NumberFormat ss:Format="0000"/></Style>
          <Style ss:ID="d"><NumberFormat ss:Format="[h]:mm"/></Style></Styles>
        <Worksheet ss:Name="Old"><Table><Row><Cell><Data ss:Type="String">old</Data></Cell></Row></Table>
          <WorksheetOptions><Visible>SheetHidden</Visible></WorksheetOptions></Worksheet>
        <Worksheet ss:Name="New"><Table><Row ss:Index="3">
          <Cell ss:StyleID="z"><Data ss:Type="Number">42</Data><Comment><Data>note</Data></Comment></Cell>
          <Cell ss:Index="3"><ss:Data ss:Type="String">P&amp;<B>ID</B></ss:Data></Cell></Row><Row>
          <Cell><Data ss:Type="DateTime">2021-01-01T00:00:00.000</Data></Cell>
          <Cell><Data ss:Type="DateTime">1899-12-31T02:30:00.000</Data></Cell>
          <Cell ss:StyleID="d"><Data ss:Type="DateTime">1900-01-02T01:00:00.000</Data></Cell></Row><Row>
          <Cell><Data ss:Type="Boolean">1</Data></Cell><Cell><Data ss:Type="Error">#REF!</Data></Cell>
        </Row></Table></Worksheet>"#,
    );
    let rows =
        ["F1=0042|F2=|F3=P&ID", "F1=2021-01-01|F2=02:30:00|F3=49:00:00", "F1=true|F2=#REF!|F3="];
    let builder = Reader::builder().name("a.xls").settings(headless());
    read_by(builder, &file).is(&rows, &[(Code::ErrorCell, 5)]);
    read(&file[..file.len() - 40]).is_rejected(Code::BadSyntax, 14, "malformed");
    let mut bytes = file.into_bytes();
    bytes.extend(b"\n<!-- \xb0 -->");
    read(bytes).is_rejected(Code::BadEncoding, 15, "`encoding`");
}

#[test]
fn a_password_is_named() {
    let manifest = b"<manifest><file-entry><manifest:encryption-data/></file-entry></manifest>";
    for file in [
        compound_file("EncryptedPackage", b"secret"),
        zip(&[("content.xml", b"secret"), ("META-INF/manifest.xml", manifest)]),
    ] {
        read(file).is_rejected(Code::UnreadableFile, None, "password");
    }
}

#[test]
fn a_sparse_sheet_takes_no_room_for_its_gaps() {
    let rows = row(&["Tag"]) + r#"<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>"#;
    let settings = settings().header_row(1).too_many_fields(regather_reader::Mismatch::Ignore);
    let outcome = read_with(settings, Xlsx::of(&rows).bytes());
    assert_eq!(outcome.rows, ["Tag=|F16384=1"]);
    let corners = xls(&[(0, 0, 1.0), (65_535, 255, 2.0)]);
    read(corners).is_rejected(Code::LimitExceeded, None, "max_held_bytes");
}

#[test]
fn what_balloons_is_refused() {
    let long = Xlsx::of(&row(&[&"x".repeat(1 << 20)])).bytes();
    let small = settings().unpack_free_bytes(1000_u64).max_unpack_ratio(100_u64);
    read_with(small, &long).is_rejected(Code::LimitExceeded, None, "max_unpack_ratio");
    let short = settings().max_record_bytes(1000_usize);
    read_with(short, &long).is_rejected(Code::LimitExceeded, 1, "max_record_bytes");

    read(Xlsx::of(&"<a>".repeat(1_200_000)).bytes()).is_rejected(
        Code::LimitExceeded,
        None,
        "max_depth",
    );

    let table = |rows: &str, cell: &str| {
        let row = format!(r#"<table-row number-rows-repeated="{rows}">{cell}</table-row>"#);
        read(ods("", &format!("<table>{row}</table>")))
    };
    let wide = |columns| format!(r#"<table-cell value="1" number-columns-repeated="{columns}"/>"#);
    table("1048576", &wide(16_384)).is_rejected(Code::LimitExceeded, 1, "max_unpack_ratio");
    table("1", &wide(16_385)).is_rejected(Code::LimitExceeded, 1, "max_columns");
    let spaces = r#"<table-cell><p><s c="99999999999"/></p></table-cell>"#;
    table("1", spaces).is_rejected(Code::LimitExceeded, None, "max_record_bytes");
}

#[test]
fn what_stays_in_memory_is_held_to_a_size() {
    const MANY: usize = 8000;
    let of = |content: String| Xlsx { sheets: vec![("", content)], ..Xlsx::default() }.bytes();
    let (long, empty) = (format!("<t>{}</t>", "x".repeat(200)), sheet_data(""));
    let merged = r#"<table-row><table-cell number-columns-spanned="2"/></table-row>"#;
    for file in [
        Xlsx { strings: &vec![long.as_str(); MANY], ..Xlsx::of("") }.bytes(),
        Xlsx { formats: &["0"; MANY], ..Xlsx::of("") }.bytes(),
        of(empty + &r#"<mergeCell ref="A1:B1"/>"#.repeat(MANY)),
        xlsb_with_strings(&[1.0], 2 * MANY as u32),
        xls_of_one_string(200),
        ods("", &format!("<table>{}</table>", merged.repeat(MANY))),
        ods("", &"<table/>".repeat(MANY)),
        spreadsheetml(&"<Worksheet/>".repeat(MANY)).into(),
        format!("<html>{}", "<table></table>".repeat(MANY)).into(),
    ] {
        let open = |bytes: u64| {
            let settings = headless().sheet("1").fill_merged(true).max_held_bytes(bytes);
            Reader::builder().settings(settings).open(&file[..]).err().map(|it| it.to_string())
        };
        let refusal = open(1 << 20).unwrap_or_default();
        assert!(refusal.contains("`max_held_bytes`"), "{} bytes: {refusal}", file.len());
        assert_eq!(open(8 << 20), None);
    }
    let text = format!("F1=a{}", "Ω".repeat(3000));
    read_with(headless().max_held_bytes(1_u64 << 20), xls_of_one_string(2))
        .is(&[&text, &text], &[]);
}

#[test]
fn the_search_for_the_header_holds_few_long_rows() {
    let long = format!("<t>{}</t>", "x".repeat(2 << 20));
    let rows = row(&["Tag"]) + &r#"<row><c t="s"><v>0</v></c></row>"#.repeat(45);
    let file = Xlsx { strings: &[&long], ..Xlsx::of(&rows) }.bytes();
    let mut reader = Reader::open(&file[..]).unwrap();
    let mut counts = Vec::new();
    while let Some(batch) = reader.next_batch().unwrap() {
        counts.push(batch.len());
    }
    assert_eq!(counts.iter().sum::<usize>(), 45);
    assert!(counts.iter().all(|count| *count < 20), "{counts:?}");
}
