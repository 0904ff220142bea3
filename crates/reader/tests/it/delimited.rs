//! Delimiters, quotes, escapes and line ends.

use regather_reader::Code::{BadQuote, LimitExceeded, SkippedPreamble, TruncatedFile};
use regather_reader::{ContentType, Reader};

use crate::support::{filler, read, read_by, read_with, settings};

#[test]
fn values_stay_as_written() {
    read("Loop,Region,Serial,Note\n0042,NA,9007199254740993, 1.50 \n")
        .is(&["Loop=0042|Region=NA|Serial=9007199254740993|Note= 1.50 "], &[]);
}

#[test]
fn inch_marks_swallow_no_rows() {
    for kind in [ContentType::Csv, ContentType::CsvRelaxed] {
        read_with(settings().content_type(kind), "Tag,Size\nL-1,6\"\nL-2,2\" x 3\"\nL-3,8\"\n")
            .is(&["Tag=L-1|Size=6\"", "Tag=L-2|Size=2\" x 3\"", "Tag=L-3|Size=8\""], &[]);
    }
}

#[test]
fn quoted_fields_hold_delimiters_quotes_and_line_breaks() {
    let read =
        read("A,B\r\n\"x,y\",\"6\"\" ü\"\r\n\"two\r\nlines\",\"\"\r\n \"a,b\" ,\"\"\"\"\r\n");
    read.is(&["A=x,y|B=6\" ü", "A=two\r\nlines|B=", "A=a,b|B=\""], &[]);
    assert_eq!(read.places, [(2, 1), (3, 2), (5, 3)]);
}

#[test]
fn every_kind_of_line_end_ends_a_row() {
    for file in ["A,B\r1,2\r3,4\r", "A,B\r\n1,2\r\n3,4", "A,B\n1,2\r3,4\r\n", "A,B\n1,2\n3,4\n\x1a"]
    {
        let read = read(file);
        read.is(&["A=1|B=2", "A=3|B=4"], &[]);
        assert_eq!(read.places, [(2, 1), (3, 2)]);
    }
}

#[test]
fn a_tsv_value_may_start_with_a_quote() {
    let file = "Tag\tNote\nP-1\t\"A\" train\nP-2\t\"open\nP-3\tok\n";
    let rows = ["Tag=P-1|Note=\"A\" train", "Tag=P-2|Note=\"open", "Tag=P-3|Note=ok"];
    read(file).is(&rows, &[(BadQuote, 2), (BadQuote, 3)]);
    read_with(settings().content_type(ContentType::Tsv).text_quote(""), file).is(&rows, &[]);
    read_with(settings().content_type(ContentType::Tsv), file).is_rejected(BadQuote, 2, "relaxed");
}

#[test]
fn a_stray_quote_does_not_pair_with_a_later_field() {
    read("Tag,Note\nP-1,\"open\nP-2,\"fine, really\"\n")
        .is(&["Tag=P-1|Note=\"open", "Tag=P-2|Note=fine, really"], &[(BadQuote, 2)]);
}

#[test]
fn two_stray_quotes_that_join_rows_are_reported() {
    read("Tag,Note\nP-1,\"open\nP-2,6\"\n").is(&["Tag=P-1|Note=open\nP-2,6"], &[(BadQuote, 2)]);
    read("Tag,Note\nP-1,\"see\nnote 6\"\n").is(&["Tag=P-1|Note=see\nnote 6"], &[]);
}

#[test]
fn a_stray_quote_on_every_line_keeps_every_row() {
    let read = read(format!("Tag,Note\n{}", "P,\"open\n".repeat(5_000)));
    assert_eq!(read.rows, vec!["Tag=P|Note=\"open"; 5_000]);
    assert_eq!(read.findings.len(), 5_000);
}

#[test]
fn a_quote_that_stays_open_past_the_limit_is_stray_unless_strict() {
    let (file, limited) = (format!("A,B\n1,\"open\n{}", filler()), settings().max_record_bytes(50));
    let relaxed = read_with(limited.clone(), &file);
    assert_eq!((relaxed.rows.len(), relaxed.noticed()), (61, vec![(BadQuote, 2)]));
    read_with(limited.content_type(ContentType::Csv), &file).is_rejected(LimitExceeded, 2, "max_");
}

#[test]
fn a_file_cut_off_in_its_last_row_is_rejected() {
    read("A,B,C\n1,2,3\n4,5").is_rejected(TruncatedFile, 3, "cut off");
    read("A,B\n1,2\n3,\"fo").is_rejected(TruncatedFile, 3, "cut off");
    let strict = || settings().content_type(ContentType::Csv);
    read_with(strict(), "A,B\n1,\"two\nli").is_rejected(TruncatedFile, 2, "cut off");
    read_with(strict(), "A,B\n1,\"open\n2,x\n").is_rejected(BadQuote, 2, "content_type");
    read("A,B\n1,2\n  ").is(&["A=1|B=2"], &[]);
}

#[test]
fn marks_may_be_long_or_unusual() {
    let marks = settings().text_delimiter("||").text_quote("'").text_end_of_line("~~");
    read_with(marks, "A||B~~1||'a||b ''c''~~'~~2||x|y~z\n~~\n")
        .is(&["A=1|B=a||b 'c'~~", "A=2|B=x|y~z\n"], &[]);
    read_with(settings().text_delimiter("§").text_quote("þ"), "A§B\nþa§þþþ§¢ÿ\n")
        .is(&["A=a§þ|B=¢ÿ"], &[]);
    read_with(settings().text_delimiter(" "), "A B C\n1  \"x y\"\n").is(&["A=1|B=|C=x y"], &[]);
    read_with(settings().text_delimiter(r"\t"), "A\tB,C\n1\t2,3\n").is(&["A=1|B,C=2,3"], &[]);
}

#[test]
fn an_escape_makes_the_next_character_literal() {
    let read =
        read_with(settings().text_escape("\\"), "A,B\na\\,b\\\\,\"\\\"\\é\"\nc\\\r\nd,\\\"\n3,4\n");
    read.is(&["A=a,b\\|B=\"é", "A=c\r\nd|B=\"", "A=3|B=4"], &[]);
    assert_eq!(read.places, [(2, 1), (3, 2), (5, 3)]);
    read_with(settings().text_escape("\""), "A,B\n1,\"6\"\"\"\n").is(&["A=1|B=6\""], &[]);
}

#[test]
fn a_sep_line_names_the_delimiter_and_is_no_row() {
    for hint in ["sep=|\n", "\u{feff}\"SEP=|\"\r\n"] {
        let read = read_with(settings().header_row(1), format!("{hint}A,a|B\n1,1|2\n"));
        read.is(&["A,a=1,1|B=2"], &[]);
        assert_eq!(read.places, [(3, 1)]);
    }
}

#[test]
fn the_delimiter_is_the_one_that_fits_the_rows() {
    read("Tag;Flow\nP-1;1,5\nP-2;2,5\n").is(&["Tag=P-1|Flow=1,5", "Tag=P-2|Flow=2,5"], &[]);
    read("Tag;Flow, m3\nP-1;1,5\n").is(&["Tag=P-1|Flow, m3=1,5"], &[]);
    read("Tag,Docs\nP-1,a;b;c\nP-2,d;e;f\n").is(&["Tag=P-1|Docs=a;b;c", "Tag=P-2|Docs=d;e;f"], &[]);
    read("\"a;b\",\"c;d\"\n\"1;2\",\"3;4\"\n").is(&["a;b=1;2|c;d=3;4"], &[]);
    read("A|B\n1|2\n").is(&["A=1|B=2"], &[]);
    read("Pumps, rev 3\nIssued, at last\nTag;Flow\nP-1;1,5\n")
        .is(&["Tag=P-1|Flow=1,5"], &[(SkippedPreamble, 1)]);
    read("Note\nx\na;b\ny\n").is(&["Note=x", "Note=a;b", "Note=y"], &[]);
    read_by(Reader::builder().name("one.TSV"), "Note\na,b\nc,d\n")
        .is(&["Note=a,b", "Note=c,d"], &[]);
}

#[test]
fn a_mark_that_has_another_job_is_not_guessed_to_be_the_delimiter() {
    read_with(settings().text_quote("|"), "|A|,|B|\n|1,5|,|2|\n").is(&["A=1,5|B=2"], &[]);
    read_with(settings().text_quote(","), ",A,\n,x,\n").is(&["A=x"], &[]);
}

#[test]
fn thousands_of_columns_are_read_up_to_the_limit() {
    let line =
        |prefix: &str| (0..5_000).map(|n| format!("{prefix}{n}")).collect::<Vec<_>>().join(";");
    let file = format!("{}\n{}\n", line("c"), line("v"));
    assert!(read(&file).rows[0].ends_with("|c4999=v4999"));
    read_with(settings().max_columns(4_999), file).is_rejected(LimitExceeded, 1, "max_columns");
}

#[test]
fn a_record_is_read_up_to_the_limit() {
    for value in ["x".repeat(100_000), format!("\"{}\"", "y".repeat(99_998))] {
        let file = format!("A,B\n{}1,{value}\n2,z\n", filler());
        assert_eq!(read_with(settings().max_record_bytes(100_003), &file).rows.len(), 62);
        for limit in [100_002, 1_000] {
            let read = read_with(settings().max_record_bytes(limit), &file);
            read.is_rejected(LimitExceeded, 62, "max_record_bytes");
        }
    }
}

#[test]
fn of_two_delimiters_that_fit_alike_the_one_with_more_columns_wins() {
    crate::support::read("Tag,A,Docs|Refs\nP-1,1,a|b\n").is(&["Tag=P-1|A=1|Docs|Refs=a|b"], &[]);
}

#[test]
fn a_lone_column_with_commas_in_its_values_is_kept() {
    let file = "Pressure\n1,5\n2,5\n";
    let builder = regather_reader::Reader::builder().wanted_columns(["pressure"]);
    crate::support::read_by(builder, file).is(&["Pressure=1,5", "Pressure=2,5"], &[]);
    read(file).is(&["Pressure=1,5", "Pressure=2,5"], &[]);
}
