//! Input past a limit is refused by the limit's name, and input just inside it is read.

use super::packing::{Xlsx, gzip, ods};
use super::{Faults, PRIMARY, capped, numbered, project};

const MIB: usize = 1 << 20;
const READ: &str = "";

/// Gives each file to `read` and to `run`. Both must reject it with these words, or [`READ`] it.
fn try_files<T: AsRef<[u8]>>(files: impl IntoIterator<Item = (&'static str, T, &'static str)>) {
    let mut faults = Faults::default();
    for (name, content, words) in files {
        let sandbox = project(&format!("{PRIMARY}fill_merged = true"));
        sandbox.write(&format!("in/{name}"), content);
        for command in ["read --set fill_merged=true in/*", "run"] {
            let (spent, code) = (capped(&sandbox, command), i32::from(words != READ));
            faults.expect(&format!("{name}: {command}"), &spent, code, words);
        }
    }
    faults.are_none();
}

fn nested(open: &str, inside: &str, close: &str, depth: usize) -> String {
    format!("{}{inside}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
#[ignore = "needs a release build"]
fn nesting() {
    let json = |depth| format!(r#"[{{"Tag":"P","a":{}}}]"#, nested(r#"{"a":"#, "1", "}", depth));
    let xml = |depth| format!("<r><t><Tag>P</Tag>{}</t></r>", nested("<a>", "1", "</a>", depth));
    let eiwm = nested("<Context><ID>c</ID>", "", "</Context>", 100_000);
    let table = |inside: String| format!("<table><tr><td>Tag<tr><td>{inside}</table>");
    try_files([
        ("deepest.json", json(250), READ),
        ("objects.json", json(MIB), "max_depth"),
        ("arrays.json", "[".repeat(10 * MIB), "max_depth"),
        ("deepest.xml", xml(250), READ),
        ("elements.xml", xml(MIB), "max_depth"),
        ("eiwm.xml", format!("<VNETList><Object>{eiwm}</Object></VNETList>"), "max_depth"),
        ("tables.html", table("<table><tr><td>".repeat(MIB)), "max_depth"),
        ("divisions.html", table("<div>".repeat(MIB) + "P"), READ),
    ]);
}

#[test]
#[ignore = "needs a release build"]
fn long_records() {
    let (long, over) = ("x".repeat(15 * MIB), "x".repeat(17 * MIB));
    let limit = "max_record_bytes";
    try_files([
        ("longest.csv", format!("Tag,A\nP,{long}\n"), READ),
        ("longest-id.csv", format!("Tag,A\n{long},1\n"), READ),
        ("longest.json", format!(r#"[{{"Tag":"P","a":[{}1]}}]"#, "1,".repeat(MIB)), READ),
        ("field.csv", format!("Tag,A\nP,{over}\n"), limit),
        ("header.csv", over.clone(), limit),
        ("value.json", format!(r#"[{{"Tag":"{over}"}}]"#), limit),
        ("key.jsonl", format!(r#"{{"{over}":1}}"#), limit),
        ("text.xml", format!("<r><t><Tag>{over}</Tag></t></r>"), limit),
        ("attribute.xml", format!("<r><t Tag='{over}'/></r>"), limit),
        ("cell.html", format!("<table><tr><td>Tag<tr><td>{over}</table>"), limit),
    ]);
}

#[test]
#[ignore = "needs a release build"]
fn many_columns() {
    let csv =
        |width| format!("Tag{}\nP{}\n", numbered(width, |n| format!(",c{n}")), ",1".repeat(width));
    let limit = "max_columns";
    try_files([
        ("widest.csv", csv(16_383), READ),
        ("one-name.csv", format!("Tag{}\nP{}\n", ",a".repeat(16_383), ",1".repeat(16_383)), READ),
        ("header.csv", csv(16_384), limit),
        ("row.csv", format!("Tag,A\n{}P{}\n", "P,1\n".repeat(99), ",1".repeat(4 * MIB)), limit),
        ("keys.jsonl", numbered(MIB, |n| format!("{{\"Tag\":\"P\",\"k{n}\":1}}\n")), limit),
        (
            "attributes.xml",
            format!("<r><t{}/></r>", numbered(MIB, |n| format!(" a{n}='1'"))),
            limit,
        ),
        ("cells.html", format!("<table><tr>{}</table>", "<td>x".repeat(MIB)), limit),
    ]);
}

#[test]
#[ignore = "needs a release build"]
fn packed_data() {
    // Members of a gzip file may follow each other.
    let members = |text: &str, count| [gzip("Tag,A\n"), gzip(text).repeat(count)].concat();
    // These pack to about a hundredth, well within the ratio.
    let strings = |count| {
        let strings = numbered(count, |n| format!("<si><t>{n}{}</t></si>", "x".repeat(480)));
        Xlsx { strings: &strings, ..Xlsx::default() }.bytes()
    };
    let long = format!("<si><t>{}</t></si>", "x".repeat(MIB));
    let uses = r#"<row><c t="s"><v>1</v></c></row>"#.repeat(100_000);
    let limit = "max_unpack_ratio";
    try_files([
        ("blank.csv.gz", members(&"\n".repeat(32 * MIB), 300), limit),
        ("line.csv.gz", members(&"x".repeat(32 * MIB), 300), "max_record_bytes"),
        ("most-strings.xlsx", strings(MIB), READ),
        ("strings.xlsx", strings(2 * MIB), "max_held_bytes"),
        (
            "short-strings.xlsx",
            Xlsx { strings: &"<si><t>a</t></si>".repeat(5 * MIB), ..Xlsx::default() }.bytes(),
            READ,
        ),
        ("one-string.xlsx", Xlsx { strings: &long, rows: &uses, ..Xlsx::default() }.bytes(), limit),
        (
            "styles.xlsx",
            Xlsx { styles: &"<xf/>".repeat(18 * MIB), ..Xlsx::default() }.bytes(),
            "limit-exceeded",
        ),
    ]);
}

#[test]
#[ignore = "needs a release build"]
fn entities() {
    let doubling = numbered(60, |n| format!("<!ENTITY e{} '&e{n};&e{n};'>", n + 1));
    let chain = numbered(100_000, |n| format!("<!ENTITY e{} '&e{n};'>", n + 1));
    let document = |first: &str, others: &str, records: &str| {
        format!("<!DOCTYPE r [<!ENTITY e0 '{first}'>{others}]><r>{records}</r>")
    };
    let (long, limit) = ("x".repeat(MIB), "limit-exceeded");
    try_files([
        ("doubling.xml", document("x", &doubling, "<t Tag='&e60;'/>"), limit),
        ("doubling-nothing.xml", document("", &doubling, "<t Tag='&e60;'/>"), READ),
        ("chain.xml", document("x", &chain, "<t Tag='&e100000;'/>"), READ),
        (
            "in-one-record.xml",
            document(&long, "", &format!("<t><Tag>{}</Tag></t>", "&e0;".repeat(9999))),
            limit,
        ),
        ("in-each-record.xml", document(&long, "", &"<t Tag='P' a='&e0;'/>".repeat(99_999)), limit),
    ]);
}

#[test]
#[ignore = "needs a release build"]
fn spans_and_sparse_sheets() {
    let html = |rows: String| format!("<table><tr><td>Tag{rows}</table>").into_bytes();
    let tall = format!("<td colspan=1000 rowspan=65534>{}", "x".repeat(100)).repeat(16);
    let first = r#"<row r="2"><c r="A2"><v>1</v></c></row>"#;
    let corner =
        r#"<row r="1048576"><c r="A1048576"><v>2</v></c><c r="XFD1048576"><v>2</v></c></row>"#;
    let (corners, merges) = (format!("{first}{corner}"), r#"<mergeCell ref="A2:XFD1048576"/>"#);
    let edge = numbered(20_000, |n| {
        format!(r#"<row r="{0}"><c r="A{0}"><v>{0}</v></c><c r="XFD{0}"><v>1</v></c></row>"#, n + 2)
    });
    let repeated = |cell: &str| {
        let cell = format!(r#"<table-cell {cell} number-columns-repeated="16384"/>"#);
        ods(&format!(r#"<table-row number-rows-repeated="1048575">{cell}</table-row>"#))
    };
    let limit = "limit-exceeded";
    try_files([
        ("one-span.html", html("<tr><td colspan=999999999 rowspan=999999999>P".into()), limit),
        ("spans.html", html(format!("<tr>{tall}{}", "<tr>".repeat(65_000))), limit),
        ("corners.xlsx", Xlsx { rows: &corners, ..Xlsx::default() }.bytes(), READ),
        ("far-column.xlsx", Xlsx { rows: &edge, ..Xlsx::default() }.bytes(), limit),
        ("merged.xlsx", Xlsx { rows: &corners, merges, ..Xlsx::default() }.bytes(), READ),
        ("blank.ods", repeated(""), READ),
        ("filled.ods", repeated(r#"value="1""#), limit),
    ]);
}

#[test]
#[ignore = "needs a release build"]
fn expressions() {
    let big = "@A.padLeft(8000000, 'x')";
    let mut faults = Faults::default();
    // A constant may fail as it is compiled, so each of these reads the field.
    for (expression, code, words) in [
        (nested("(", "@A", ")", 128), 0, ""),
        (nested("(", "@A", ")", 50_000), 2, "nested more than 128"),
        (format!("@A{}", "+1".repeat(50_000)), 0, ""),
        (format!("@A matches /{}/", nested("(?:", "a", ")", 10_000)), 2, "error"),
        ("@A matches /((a{999}){999}){999}/".into(), 2, "error"),
        (format!("{big} matches /(x+x+)+y/"), 0, ""),
        (format!("{big} like '*' & 'y'.padLeft(99999, 'x') & '*'"), 0, ""),
        (format!("{big} like '*?' & 'y'.padLeft(99999, 'x') & '*'"), 1, "like"),
        ("@A.padLeft(1e15)".into(), 1, "16 MiB"),
        (format!("{big}.replace('x', {big})"), 1, "16 MiB"),
        (format!("{big}.split('')"), 1, "16 MiB"),
        (format!("{big}{}", ".toUpper.toLower".repeat(99)), 1, "128 MiB"),
    ] {
        let sandbox =
            project(&format!("{PRIMARY}column.B.value_expression = \"<< {expression} >>\""));
        sandbox.write("in/a.csv", "Tag,A\nP,1\n").write("template", format!("<< {expression} >>"));
        let start = &expression[..expression.len().min(60)];
        let spent = capped(&sandbox, "eval --field A=1 \"$(cat template)\"");
        faults.expect(&format!("eval {start}"), &spent, code, words);
        // In a run, an error on one row is a finding.
        faults.expect(
            &format!("run {start}"),
            &capped(&sandbox, "run"),
            if code == 2 { 2 } else { 0 },
            words,
        );
    }
    faults.are_none();
}
