//! Unusual workbooks are read, or rejected with the true cause.

use regather_reader::Code;

use crate::books::{Xlsx, compound_file, row, xls_of, xls_record};
use crate::support::{read, read_with, settings};
use crate::xlsx::repacked;

#[test]
fn rejects_excel_2_to_4_by_name() {
    for (record_type, data, cause) in [
        (0x009, &[2, 0, 0x10, 0][..], "Excel 2"),
        (0x209, &[0, 0, 0x10, 0, 0, 0], "Excel 3"),
        (0x409, &[0, 0, 0x10, 0, 0, 0], "Excel 4"),
        (0x409, &[0, 0, 0, 1, 0, 0], "Excel 4"),
    ] {
        let stream = [xls_record(record_type, data), xls_record(0x0a, &[])].concat();
        read(&stream).is_rejected(Code::UnreadableFile, None, cause);
        read(compound_file("Book", &stream)).is_rejected(Code::UnreadableFile, None, cause);
    }
    let stream = xls_record(0x809, &[0, 0, 0x10, 0, 0, 0, 0, 0]);
    read(stream).is_rejected(Code::UnreadableFile, None, "without a compound file");
}

fn build_number_cell() -> Vec<u8> {
    xls_record(0x203, &[&[0; 6][..], &7_f64.to_le_bytes()].concat())
}

#[test]
fn reads_protected_xls_sheet() {
    let protection = [xls_record(0x12, &[1, 0]), xls_record(0x13, &[0xaf, 0x83])].concat();
    let file = xls_of(&[], &[protection, build_number_cell()].concat());
    read_with(settings().header_row(0), file).is(&["F1=7"], &[]);
}

#[test]
fn rejects_encrypted_xls_naming_protection_as_a_cause() {
    for encryption_type in [0, 1] {
        let file_pass = xls_record(0x2f, &[encryption_type, 0, 1, 0, 1, 0]);
        let file = xls_of(&file_pass, &build_number_cell());
        read(file).is_rejected(Code::UnreadableFile, None, "a sheet is protected");
    }
}

#[test]
fn finds_percent_encoded_and_root_relative_parts() {
    let file = Xlsx::of(&(row(&["Tag"]) + &row(&["P-1"]))).bytes();
    for (entry, target) in [
        ("xl/worksheets/my sheet é.xml", "worksheets/my%20sheet%20%C3%A9.xml"),
        ("xl/worksheets/my%20sheet.xml", "worksheets/my sheet.xml"),
        ("xl/worksheets/my%20sheet.xml", "worksheets/my%20sheet.xml"),
        ("xl/worksheets/a.xml", "xl/worksheets/a.xml"),
        ("xl/worksheets/a.xml", "/worksheets/a.xml"),
    ] {
        let renamed = repacked(&file, |name, xml| {
            let name = name.replace("xl/worksheets/sheet0.xml", entry);
            (name, xml.replace("worksheets/sheet0.xml", target).into())
        });
        read(renamed).is(&["Tag=P-1"], &[]);
    }
}
