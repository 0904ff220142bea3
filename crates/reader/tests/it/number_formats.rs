//! Number formats, which mean the same in every workbook format.

use regather_reader::CellKind::{self, Number, Percentage, Temporal, Text};

use crate::books::{Xlsx, ods, spreadsheetml, xls_of, xls_record, xlsb_of, xlsb_record};
use crate::cell_kinds::{assert_values, build_ods_row, read_typed_values};

fn escape_xml(code: &str) -> String {
    code.replace('"', "&quot;").replace('<', "&lt;")
}

fn encode_utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn build_xlsx(code: &str, cell_type: &str, stored: &str) -> Vec<u8> {
    let cells = format!(r#"<row><c s="1" t="{cell_type}"><v>{stored}</v></c></row>"#);
    Xlsx { formats: &[&escape_xml(code)], ..Xlsx::of(&cells) }.bytes()
}

fn build_spreadsheetml(code: &str, number: f64) -> String {
    spreadsheetml(&format!(
        r#"<Styles><Style ss:ID="s"><NumberFormat ss:Format="{}"/></Style></Styles><Worksheet><Table>
        <Row><Cell ss:StyleID="s"><Data ss:Type="Number">{number}</Data></Cell></Row></Table></Worksheet>"#,
        escape_xml(code)
    ))
}

/// Style 0 is General, style 1 has the format `code`, and style 2 is the built-in `0%`.
fn build_xls(code: &str, cells: &[u8]) -> Vec<u8> {
    let header = [164, 0, code.chars().count() as u8, 0, 1];
    let mut globals = xls_record(0x41e, &[&header[..], &encode_utf16(code)].concat());
    globals.extend([0, 164, 9].iter().flat_map(|id| xls_record(0xe0, &[0, 0, *id, 0])));
    xls_of(&globals, cells)
}

/// The styles are those of [`build_xls`].
fn build_xlsb(code: &str, cells: &[u8]) -> Vec<u8> {
    let header = [164, 0, code.chars().count() as u8, 0, 0, 0];
    let mut styles = xlsb_record(0x267, &[1, 0, 0, 0]);
    styles.extend(xlsb_record(0x2c, &[&header[..], &encode_utf16(code)].concat()));
    styles.extend(xlsb_record(0x269, &[3, 0, 0, 0]));
    styles.extend([0, 164, 9].iter().flat_map(|id| xlsb_record(0x2f, &[0, 0, *id, 0])));
    xlsb_of(cells, 0, Some(&styles))
}

/// Asserts how `number` reads under the format `code` in xlsx, SpreadsheetML, xls and xlsb.
#[track_caller]
fn assert_reads_as(code: &str, number: f64, expected: &str, kind: CellKind) {
    let bytes = number.to_le_bytes();
    let xls_cell = xls_record(0x203, &[&[0, 0, 0, 0, 1, 0][..], &bytes].concat());
    let xlsb_cell = xlsb_record(5, &[[0, 0, 0, 0, 1, 0, 0, 0], bytes].concat());
    for (name, file) in [
        ("xlsx", build_xlsx(code, "n", &number.to_string())),
        ("SpreadsheetML", build_spreadsheetml(code, number).into()),
        ("xls", build_xls(code, &xls_cell)),
        ("xlsb", build_xlsb(code, &xlsb_cell)),
    ] {
        assert_eq!(read_typed_values(file), [(expected.to_owned(), kind)], "`{code}` in {name}");
    }
}

#[test]
fn zero_padded_whole_number_reads_as_displayed() {
    for (code, number, expected) in [
        ("00000", 417.0, "00417"),
        ("00000", 0.0, "00000"),
        (r#""P-"0000"#, 17.0, "P-0017"),
        (r#""P-"0000"#, 123_456.0, "P-123456"),
        (r"000\-000", 1234.0, "001-234"),
        ("000-000", 12_345_678.0, "12345-678"),
        (r#""a;0%"00"°""#, 7.0, "a;0%07°"),
        (r"##\/00", 123.0, "1/23"),
        ("[Blue][$-409]0000_);@", 17.0, "0017"),
        ("_(* 0000_)", 17.0, "0017"),
        ("[$€-407] 000", 17.0, "€ 017"),
        ("[<=99999]00000;00000-0000", 501.0, "00501"),
        ("[<=99999]00000;00000-0000", 5_011_234.0, "00501-1234"),
    ] {
        assert_reads_as(code, number, expected, Text);
    }
}

#[test]
fn zero_padded_negative_number_keeps_its_sign() {
    for (code, expected) in [
        ("0000", "-0017"),
        ("0000;-0000", "-0017"),
        ("0000_);(0000)", "(0017)"),
        ("0000;[Red]0000", "-0017"),
        (r#""P"0000;[Red]"P"0000"#, "-P0017"),
        ("0000;;", "-0017"),
    ] {
        assert_reads_as(code, -17.0, expected, Text);
    }
}

#[test]
fn quantity_format_leaves_a_number() {
    for code in ["0", r#"0" kg""#, "00.00", "#,#00", "00E+00", "00/00", r#"0"%""#, "General"] {
        assert_reads_as(code, 17.0, "17", Number);
    }
    assert_reads_as(r#""P-"0000"#, 1.5, "1.5", Number);
}

#[test]
fn unquoted_letters_beside_digits_are_no_date() {
    for code in ["USD #,##0", "0.00 kg", "0.0 mm", "0 days"] {
        assert_reads_as(code, 1234.5, "1234.5", Number);
    }
}

#[test]
fn percent_format_gives_the_fraction() {
    for code in ["0%", "00.0%", r#"0%;[Red]-0%;"-""#] {
        assert_reads_as(code, 0.85, "0.85", Percentage);
        assert_reads_as(code, 2.0, "2", Percentage);
    }
}

#[test]
fn date_format_applies_in_any_section() {
    for code in [r#"[=0]"-";dd/mm/yyyy"#, "[<1]h:mm;d/m/yy", "dd/mm/yyyy;;", "dd/mm/yyyy;@"] {
        assert_reads_as(code, 44197.0, "2021-01-01", Temporal);
    }
    assert_reads_as("[<100]0;dd/mm/yyyy", 61.0, "61", Number);
    assert_reads_as("hh:00", 0.5, "12:00:00", Temporal);
}

#[test]
fn whole_number_of_sixteen_digits_keeps_them() {
    assert_reads_as("0", 1_234_567_890_123_456.0, "1234567890123456", Number);
    assert_reads_as("0000-0000", 1_234_567_890_123_456.0, "123456789012-3456", Text);
    assert_values(build_xlsx("0", "n", "1.234567890123456E+15"), &[("1234567890123456", Number)]);
    // An `f64` cannot represent this one.
    let expected = [("9007199254740993", Number)];
    assert_values(build_xlsx("0", "n", "9007199254740993"), &expected);
    assert_values(build_ods_row("", r#"<table-cell value="9007199254740993"/>"#), &expected);
}

#[test]
fn iso_values_read_as_their_serial_numbers() {
    for (code, stored, expected, kind) in [
        ("h:mm", "10:29:59.9999997", "10:30:00", Temporal),
        ("h:mm", "PT10H29M59.9999997S", "10:30:00", Temporal),
        ("h:mm", "1899-12-30T10:30:00", "10:30:00", Temporal),
        ("yyyy", "2021-01-01T10:29:59.9999997Z", "2021-01-01T10:30:00", Temporal),
        ("yyyy", "2020-12-31T23:59:59.9999997", "2021-01-01", Temporal),
        ("yyyy", "2021-01-01T10:30:00+02:00", "2021-01-01T10:30:00+02:00", Temporal),
        ("[h]:mm", "PT36H", "36:00:00", Text),
        ("[h]:mm", "-PT1H", "-01:00:00", Text),
    ] {
        assert_values(build_xlsx(code, "d", stored), &[(expected, kind)]);
        let cell = format!(r#"<table-cell time-value="{stored}"/>"#);
        assert_values(build_ods_row("", &cell), &[(expected, kind)]);
    }
    assert_values(build_xlsx("[h]:mm", "d", "1900-01-01T12:00:00"), &[("36:00:00", Text)]);
}

#[test]
fn compact_binary_numbers_have_their_own_formats() {
    // The RK encoding of the integer 17.
    let number = [17 << 2 | 2, 0, 0, 0];
    let expected = [("17", Number), ("0017", Text), ("17", Percentage)];
    let cells = [0, 1, 2].map(|style| [&[style, 0][..], &number].concat()).concat();
    let cells = xls_record(0xbd, &[&[0; 4][..], &cells, &[2, 0]].concat());
    assert_values(build_xls("0000", &cells), &expected);

    let cells = [
        xlsb_record(2, &[[0; 4], [0; 4], number].concat()),
        xlsb_record(0x0d, &[[1, 0, 0, 1], number].concat()),
        xlsb_record(4, &[2, 0, 0, 0, 1, 0, 0, 0, 1]),
        xlsb_record(2, &[[3, 0, 0, 0], [2, 0, 0, 0], number].concat()),
    ];
    let expected = [expected[0], expected[1], ("true", CellKind::Boolean), expected[2]];
    assert_values(build_xlsb("0000", &cells.concat()), &expected);
}

#[test]
fn ods_number_styles_pad_with_zeros() {
    let styles = r#"
        <style name="tag" data-style-name="N1"/><style name="child" parent-style-name="tag"/>
        <style name="split" data-style-name="N2"/><style name="signed" data-style-name="N3"/>
        <number-style name="N1"><text>P-</text><number min-integer-digits="4"/></number-style>
        <number-style name="N2"><number min-integer-digits="6">
          <embedded-text position="3">-</embedded-text></number></number-style>
        <number-style name="N3"><number min-integer-digits="1" decimal-places="2"/>
          <map condition="value()&gt;=0" apply-style-name="N1"/></number-style>"#;
    let table = r#"<table><table-column/><table-column default-cell-style-name="child"/><table-row>
        <table-cell value="17" number-columns-repeated="2"/><table-cell style-name="split" value="1234"/>
        <table-cell style-name="signed" value="5"/><table-cell style-name="signed" value="-5"/>
        </table-row></table>"#;
    let expected =
        [("17", Number), ("P-0017", Text), ("001-234", Text), ("P-0005", Text), ("-5", Number)];
    assert_values(ods(styles, table), &expected);
}

#[test]
fn spreadsheetml_cell_inherits_format_of_row_column_or_parent_style() {
    let cell = r#"<Cell><Data ss:Type="Number">7</Data></Cell>"#;
    let file = spreadsheetml(&format!(
        r#"<Styles><Style ss:ID="a"><NumberFormat ss:Format="000"/></Style><Style ss:ID="b" ss:Parent="a"/>
        <Style ss:ID="c"><NumberFormat ss:Format="00"/></Style></Styles>
        <Worksheet><Table><Column ss:Index="2" ss:StyleID="b"/>
        <Row>{cell}{cell}</Row><Row ss:StyleID="c">{cell}{cell}</Row></Table></Worksheet>"#
    ));
    assert_values(file, &[("7", Number), ("007", Text), ("07", Text), ("07", Text)]);
}
