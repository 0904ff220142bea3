//! Encodings, packing and the choice of format.

use std::io::{self, Read, Write};

use regather_reader::Code::{BadEncoding, EmptyFile, LimitExceeded, TruncatedFile, UnreadableFile};
use regather_reader::{ContentType, Reader};

use crate::support::{filler, read, read_with, settings};

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

fn gzip(text: &str) -> io::Result<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes())?;
    encoder.finish()
}

#[test]
fn a_byte_order_mark_is_not_part_of_the_first_header() {
    read("\u{feff}\"Tag\",Unit\nT-1,°C\n").is(&["Tag=T-1|Unit=°C"], &[]);
    read_with(settings().encoding("windows-1252"), "\u{feff}Unit\n°C\n").is(&["Unit=°C"], &[]);
}

#[test]
fn utf16_is_read_by_its_mark_or_its_name() {
    let text = format!("Tag\tUnit\r\n{}", "T-1\t𝄞°C\r\n".repeat(4_000));
    let rows = vec!["Tag=T-1|Unit=𝄞°C"; 4_000];
    read(utf16(&format!("\u{feff}{text}"), u16::to_le_bytes)).is(&rows, &[]);
    read(utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)).is(&rows, &[]);
    let unmarked = utf16(&text, u16::to_le_bytes);
    read_with(settings().encoding("utf-16le"), &unmarked).is(&rows, &[]);
    read(&unmarked).is_rejected(BadEncoding, 1, "utf-16le");
}

#[test]
fn bad_bytes_reject_the_file_with_their_line() {
    let file = [format!("Tag,Unit\n{}T-2,\"two\n", filler()).as_bytes(), b"\xb0C\"\n"].concat();
    read(&file).is_rejected(BadEncoding, 63, "`encoding`");
    assert_eq!(read_with(settings().encoding("latin1"), &file).rows[60], "Tag=T-2|Unit=two\n°C");
    read(b"\xff\xfeA\0\n\0\x00\xd8x\0").is_rejected(BadEncoding, 2, "UTF-16LE");
    read(b"A\nx\xc3").is_rejected(BadEncoding, 2, "UTF-8");
}

#[test]
fn an_empty_file_is_rejected() {
    for file in [Vec::new(), "\u{feff}".into(), gzip("").unwrap()] {
        read(file).is_rejected(EmptyFile, None, "empty");
    }
}

#[test]
fn packed_files_are_unpacked_to_their_last_member() {
    let zstd = |text: &str| zstd::encode_all(text.as_bytes(), 1);
    for pack in [gzip, zstd] {
        let file = [pack("A,B\n1,2\n").unwrap(), pack("3,4\n").unwrap()].concat();
        read(&file).is(&["A=1|B=2", "A=3|B=4"], &[]);
        read(&file[..file.len() - 3]).is_rejected(TruncatedFile, None, "ends too soon");
    }
}

#[test]
fn a_file_that_unpacks_to_too_much_is_refused() {
    let file = gzip(&format!("A\n{}", "x\n".repeat(50_000))).unwrap();
    let open = |settings| Reader::builder().settings(settings).open(&file[..]);
    let count = |settings| {
        open(settings)?
            .deserialize::<serde::de::IgnoredAny>()
            .try_fold(0, |n, row| row.map(|_| n + 1))
    };
    assert_eq!(count(settings().max_unpack_ratio(10)), Ok(50_000));
    let error = count(settings().max_unpack_ratio(10).unpack_free_bytes(1_000)).unwrap_err();
    assert_eq!(error.code(), LimitExceeded);
    assert!(error.to_string().contains("max_unpack_ratio"));
}

#[test]
fn headers_that_look_like_other_formats_are_still_headers() {
    read("[Tag],[Area]\nP-1,A\n").is(&["[Tag]=P-1|[Area]=A"], &[]);
    read("[1] Tag,[2] Area\nP-1,A\n").is(&["[1] Tag=P-1|[2] Area=A"], &[]);
    read("<Tag>;<Area>\nP-1;A\n").is(&["<Tag>=P-1|<Area>=A"], &[]);
    read("PAR1,PAR2\n1,2\n").is(&["PAR1=1|PAR2=2"], &[(regather_reader::Code::SkippedPreamble, 1)]);
}

#[test]
fn a_content_type_that_contradicts_the_file_is_named() {
    read_with(settings().content_type(ContentType::Csv), b"PK\x03\x04\x14\0").is_rejected(
        UnreadableFile,
        None,
        "is a workbook, but `content_type` is csv",
    );
    read_with(settings().content_type(ContentType::Xlsx), "A,B\n1,2\n").is_rejected(
        UnreadableFile,
        None,
        "not a workbook",
    );
}

#[test]
fn the_format_that_was_found_reads_the_file_again() {
    for (file, kind) in [
        ("Title\nA\tB\n1\t2\n", ContentType::TsvRelaxed),
        ("<table><tr><th>A<tr><td>1</table>", ContentType::Html),
        ("<rows><row A='1'/></rows>", ContentType::Xml),
        ("<VNETList><Object><ID>1</ID></Object></VNETList>", ContentType::Eiwm),
        ("[{\"A\": 1}]", ContentType::Json),
        ("{\"A\": 1}\n{\"A\": 2}\n", ContentType::Jsonl),
    ] {
        let found = Reader::open(file.as_bytes()).unwrap().found().clone();
        assert_eq!(found.content_type, Some(kind));
        assert_eq!(read_with(found, file).rows, read(file).rows);
    }
}

/// Gives one byte a call, is interrupted between them, and fails at its end.
struct Flaky<'a>(&'a [u8], bool);

impl Read for Flaky<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1 = !self.1;
        match self {
            Flaky(_, true) => Err(io::ErrorKind::Interrupted.into()),
            Flaky([], _) => Err(io::Error::other("the share went away")),
            Flaky(bytes, _) => bytes.read(&mut buffer[..1]),
        }
    }
}

#[test]
fn a_stream_that_fails_is_never_taken_for_a_short_file() {
    let file = format!("A,B\n{}", filler().repeat(30));
    let mut reader = Reader::open(Flaky(file.as_bytes(), false)).unwrap();
    for _ in 0..1_800 {
        assert!(reader.next_row().unwrap().is_some());
    }
    let error = reader.next_row().unwrap_err();
    assert_eq!((error.code(), error.line()), (UnreadableFile, Some(1_802)));
    assert!(error.to_string().contains("the share went away"));
}
