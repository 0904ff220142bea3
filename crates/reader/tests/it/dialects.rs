//! Delimiters, quotes and escapes that no setting names.

use regather_reader::Code::{AmbiguousDialect, BadQuote, SkippedPreamble};
use regather_reader::{ContentType, Reader};

use crate::support::{read, read_by, read_with, settings};

#[test]
fn reads_text_formula_as_its_text() {
    let file = "A,B\n=\"007\",\"=\"\"008\"\"\"\n=\"1,5\",=\"\"\n=\"6\"\"\",=\"x\"";
    let expected = ["A=007|B=008", "A=1,5|B=", "A=6\"|B=x"];
    read(file).is(&expected, &[]);
    read_with(settings().text_end_of_line("\n"), file).is(&expected, &[]);
}

#[test]
fn keeps_other_formulas_as_written() {
    read("A,B\n=\"a\"&\"b\",\"=\"\"a\"\"&\"\"b\"\"\"\n=\"open,=1+1\n")
        .is(&["A==\"a\"&\"b\"|B==\"a\"&\"b\"", "A==\"open|B==1+1"], &[]);
    read_with(settings().text_quote(""), "A\n=\"007\"\n").is(&["A==\"007\""], &[]);
}

#[test]
fn keeps_one_column_with_a_delimiter_in_its_last_values() {
    for delimiter in [';', ',', '|'] {
        let valve = format!("Valve{delimiter} manual");
        let expected = format!("Text={valve}");
        read(format!("Text\nFan\n{valve}\n")).is(&["Text=Fan", &expected], &[]);
        read(format!("Text\n{valve}\n{valve}\n")).is(&[&expected, &expected], &[]);
    }
}

#[test]
fn keeps_one_column_whose_last_values_are_lists() {
    read("Tag\nP-1;P-2\nP-3;P-4\n").is(&["Tag=P-1;P-2", "Tag=P-3;P-4"], &[]);
}

#[test]
fn ignores_delimiters_inside_quoted_fields() {
    let note = "Readings:\nday|bar|degC\n1|5|80\n2|6|81\n3|7|82\nend";
    read(format!("Tag,Note\nP-1,ok\nP-2,\"{note}\"\n"))
        .is(&["Tag=P-1|Note=ok", &format!("Tag=P-2|Note={note}")], &[]);
}

#[test]
fn prefers_tabs_to_commas_in_cells() {
    read("Tag\tSize,mm,in\nP-1\t1,2,3\n").is(&["Tag=P-1|Size,mm,in=1,2,3"], &[]);
    assert_eq!(read("Tag\tText\tNote\nP-1\ta,b\nP-2\tc,d\nP-3\te,f\nP-4\tg,h\tx\n").rows.len(), 4);
}

#[test]
fn does_not_take_tab_padding_for_delimiter() {
    read("Tag,\tkW\nP-1,\t5\n").is(&["Tag=P-1|kW=\t5"], &[]);
}

#[test]
fn prefers_delimiter_that_gives_the_jobs_column() {
    read_by(Reader::builder().wanted_columns(["Tag"]), "Tag;a,b,c\nP-1;1,2,3\n")
        .is(&["Tag=P-1|a,b,c=1,2,3"], &[]);
}

#[test]
fn finds_spaced_delimiter_below_title() {
    read("Pumps\nTag, kW\nP-1, 5\n").is(&["Tag=P-1|kW= 5"], &[(SkippedPreamble, 1)]);
}

#[test]
fn reads_backslash_escaped_quotes_and_keeps_other_backslashes() {
    let outcome = read("A,B\n\"6\\\", long\",C:\\dir\n\"8\\\" \\\\ \\d\",x\n\"2\\\"\",\"C:\\\"\n");
    assert_eq!(outcome.rows[..2], ["A=8\" \\ \\d|B=x", "A=2\"|B=C:\\"]);
    assert!(outcome.findings.iter().all(|finding| finding.message.contains("`text_escape`")));
}

#[test]
fn names_text_escape_when_strict_or_unquoted() {
    read_with(settings().content_type(ContentType::Csv), "A,B\n\"6\\\" pipe\",x\n").is_rejected(
        BadQuote,
        2,
        "`text_escape`",
    );
    read("A,B\n6\\\" pipe,x\n").is(&["A=6\\\" pipe|B=x"], &[(AmbiguousDialect, 2)]);
}

#[test]
fn reads_single_quoted_fields() {
    read("'Tag','Text'\n'P-1','Bob''s, feed'\n").is(&["Tag=P-1|Text=Bob's, feed"], &[]);
    read("Tag,Text\nP-1,'Pump, feed'\nP-2,Fan\n")
        .is(&["Tag=P-1|Text=Pump, feed", "Tag=P-2|Text=Fan"], &[]);
}

#[test]
fn keeps_apostrophes_that_quote_nothing() {
    read("Tag,Length\n'007,6'\n'008,8'\n").is(&["Tag='007|Length=6'", "Tag='008|Length=8'"], &[]);
}

#[test]
fn names_text_quote_for_single_quoted_values() {
    read("Tag,kW\n'P-1',5\n").is(&["Tag='P-1'|kW=5"], &[(AmbiguousDialect, 2)]);
}

#[test]
fn names_text_delimiter_for_spaces() {
    let outcome = read("Tag Text kW\nP-1 \"Feed pump\" 5\nP-2   Fan 7\n");
    assert_eq!(outcome.noticed(), [(AmbiguousDialect, 1)]);
    assert!(outcome.findings[0].message.contains("text_delimiter"));
    read_by(Reader::builder().wanted_columns(["Full name"]), "Full name\nAnn Lee\n")
        .is(&["Full name=Ann Lee"], &[]);
}

#[test]
fn names_text_escape_for_backslash_quote_before_a_delimiter() {
    let file = "Tag,Size\nP-1,\"6\\\", big\"\n";
    let outcome = read(file);
    assert_eq!(outcome.rejected, 1);
    assert!(outcome.findings.iter().any(|finding| finding.message.contains("`text_escape`")));
    read_with(settings().text_escape("\\"), file).is(&["Tag=P-1|Size=6\", big"], &[]);
}
