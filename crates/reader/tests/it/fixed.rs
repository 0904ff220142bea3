//! Fixed-width text.

use regather_reader::Code::{BadEncoding, TooFewFields, TooManyFields, TruncatedFile};
use regather_reader::{ReadSettings, WidthUnit};

use crate::support::{read_with, settings};

fn widths(first: usize, second: usize) -> ReadSettings {
    settings().field_widths([first, second]).field_names(["a", "b"])
}

#[test]
fn widths_count_characters() {
    read_with(widths(4, 3), "20°CT01\r\n\r\n 007日本\r\n5\r\n")
        .is(&["a=20°C|b=T01", "a=007|b=日本", "a=5|b="], &[]);
}

#[test]
fn padding_of_any_length_is_trimmed() {
    for pad in 0..40 {
        let spaces = " ".repeat(pad);
        let file = format!("{spaces}é x{spaces}\t{spaces}\n{spaces}   {spaces}y{spaces}\n");
        read_with(widths(2 * pad + 3, pad + 1), file).is(&["a=é x|b=", "a=|b=y"], &[]);
    }
}

#[test]
fn widths_may_count_the_bytes_of_the_files_encoding() {
    let bytes = |first, second| widths(first, second).width_unit(WidthUnit::Bytes);
    read_with(bytes(4, 3), "5°CT01\n").is(&["a=5°C|b=T01"], &[]);
    read_with(bytes(3, 3).encoding("windows-1252"), b"5\xb0CT01\n").is(&["a=5°C|b=T01"], &[]);
    read_with(bytes(3, 1).encoding("shift_jis"), b"\x93\xfa1x\n").is(&["a=日1|b=x"], &[]);
    read_with(bytes(4, 2), b"\xff\xfe5\0\xb0\0C\0\n\0").is(&["a=5°|b=C"], &[]);
    read_with(bytes(2, 3), "12345\n5°C1\n").is_rejected(BadEncoding, 2, "width_unit");
}

#[test]
fn names_can_be_cut_from_a_header() {
    read_with(settings().field_widths([4, 2]), "Tag kW\nP-1 5\n").is(&["Tag=P-1|kW=5"], &[]);
    read_with(widths(4, 2).header_row(1), "Tag kW\nP-1 5\n").is(&["a=P-1|b=5"], &[]);
}

#[test]
fn short_and_padded_lines_are_kept_unless_the_match_is_forced() {
    let file = "1122\n112\n1122  \n1122 x\n";
    read_with(widths(2, 2), file)
        .is(&["a=11|b=22", "a=11|b=2", "a=11|b=22"], &[(TooManyFields, 4)]);
    read_with(widths(2, 2).force_field_match(true), file)
        .is(&["a=11|b=22"], &[(TooFewFields, 2), (TooManyFields, 3), (TooManyFields, 4)]);
}

#[test]
fn a_padded_file_that_stops_before_its_last_field_is_cut_off() {
    read_with(widths(2, 2), "1122\n1").is_rejected(TruncatedFile, 2, "cut off");
    read_with(widths(2, 2), "112\n1").is(&["a=11|b=2", "a=1|b="], &[]);
    read_with(widths(2, 2), "1122\n112").is(&["a=11|b=22", "a=11|b=2"], &[]);
}
