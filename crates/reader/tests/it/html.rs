//! HTML tables.

use regather_reader::{Code, Reader};

use crate::support::{read, read_by, read_with, settings};

#[test]
fn end_tags_are_optional_and_white_space_collapses() {
    let page = "<html>\r\n<script>'<table>'</script>\r\n<TABLE><caption>Pumps</caption>\
        <tr><th>Tag<th> Long\n name\
        <tr><td>007<td>P&amp;<b>ID</b><br>20&deg;C&nbsp;<style>td {}</style><!-- no -->\
        <tr><td>008</td> stray <td></td></tr></table>";
    let rows = ["Tag=007|Long name=P&ID 20°C", "Tag=008|Long name="];
    read_by(Reader::builder().name("a.xls"), page).is(&rows, &[]);
}

#[test]
fn spans_fill_up_to_the_end_of_their_section() {
    let page = "<table><thead><tr><th rowspan=9>A<th>B<th>C<tbody>\
        <tr><td>1<td rowspan=0>b<td rowspan=2>c<tr><td>2<tr><td>3<td>z\
        <tbody><tr><td colspan=2>wide<td>y</table>";
    let rows = ["A=1|B=b|C=c", "A=2|B=b|C=c", "A=3|B=b|C=z", "A=wide|B=wide|C=y"];
    read(page).is(&rows, &[]);
}

#[test]
fn a_title_that_spans_the_table_is_no_header() {
    let page = "<table><tr><td colspan=3>Pumps<tr><td>A<td>B<td>C<tr><td>1<td>2<td>3</table>";
    read(page).is(&["A=1|B=2|C=3"], &[(Code::SkippedPreamble, 1)]);
}

#[test]
fn tables_are_sheets_and_frames_are_passed_over() {
    let page = "<html>\r\n<table hidden><tr><td>H<tr><td>h</table>\r\n\
        <table><tr><td>Menu<tr><td>é\r\n\
        <table><tr><td>Tag<tr><td>P-1<tr><td>P-2 <table><tr><td>spare</table></table></table>\
        <table id=docs><tr><td>Doc<tr><td>D-1</table>";
    read(page).is(&["Tag=P-1", "Tag=P-2 spare"], &[(regather_reader::Code::AmbiguousSheet, 0)]);
    read_with(settings().sheet("1"), page).is(&["H=h"], &[]);
    read_with(settings().sheet("docs"), page).is(&["Doc=D-1"], &[]);
    read_by(Reader::builder().wanted_columns(["Doc"]), page).is(&["Doc=D-1"], &[]);
}

#[test]
fn the_declared_encoding_is_used() {
    let page = b"<html><meta charset='ISO-8859-2'><table><tr><td>A<tr><td>\xc0</table>";
    read(page).is(&["A=Ŕ"], &[]);
}

#[test]
fn a_page_cut_short_is_rejected() {
    let page = "<table><tr><td>A<td>B<tr><td>1<td>2<tr><td>3";
    read(page).is_rejected(Code::TruncatedFile, 3, "");
}

#[test]
fn what_is_enormous_is_refused() {
    let wide = "<table><tr><td colspan=99999999999999999999999>x</table>";
    read(wide).is_rejected(Code::LimitExceeded, 1, "max_columns");
    let heavy = format!("<table><tr><td colspan=16000>{}</table>", "x".repeat(2000));
    read(heavy).is_rejected(Code::LimitExceeded, 1, "max_record_bytes");
    read("<table><tr><td>".repeat(300)).is_rejected(Code::LimitExceeded, None, "max_depth");
    let long = format!("<table><tr><td title='{}'>", "x".repeat(100_000));
    let short = settings().max_record_bytes(1000_usize);
    read_with(short, long).is_rejected(Code::LimitExceeded, None, "max_record_bytes");
}

#[test]
fn a_footer_comes_last_wherever_it_is_written() {
    let page = "<table><thead><tr><th>A<th>B</thead><tfoot><tr><td>Total<td>3</tfoot>\
        <tbody><tr><td>x<td>1<tr><td>y<td>2</table>";
    read(page).is(&["A=x|B=1", "A=y|B=2"], &[(Code::TotalsRow, 4)]);
}

#[test]
fn a_table_with_only_a_header_is_passed_over() {
    read("<table><tr><td>Notes</table><table><tr><td>A<tr><td>1</table>").is(&["A=1"], &[]);
}
