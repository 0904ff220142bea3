//! Tells a file's format from its first bytes and its name.

use encoding_rs::Encoding;

use crate::ContentType;

/// How much of a file is looked at.
pub(crate) const HEAD: usize = 4 << 10;

/// A format that is not text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binary {
    /// A zip archive or a compound file.
    Workbook,
    Parquet,
}

/// A format that is text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Textual {
    Delimited,
    Fixed,
    Html,
    SpreadsheetMl,
    /// EIWM too.
    Xml,
    /// JSON Lines too.
    Json,
}

pub(crate) fn binary(head: &[u8]) -> Option<Binary> {
    match head {
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => Some(Binary::Workbook),
        // The BOF record of a worksheet outside a compound file, as Excel 2 to 4 wrote it.
        [9, 0 | 2 | 4 | 8, 4 | 6 | 8 | 16, 0, _, _, 5 | 0x10 | 0x20 | 0x40, 0, ..]
        | [9, 4, 6, 0, _, _, 0, 1, ..] => Some(Binary::Workbook),
        // The magic could be a column's name, but a Thrift header or footer follows it.
        [b'P', b'A', b'R', b'1', 0x15 | 0x19, ..] => Some(Binary::Parquet),
        _ => None,
    }
}

/// The type that a file's name suggests, whether it is packed or not.
pub(crate) fn by_name(name: &str) -> Option<ContentType> {
    let name = name.to_ascii_lowercase();
    let name = name.strip_suffix(".gz").or(name.strip_suffix(".zst")).unwrap_or(&name);
    match name.rsplit_once('.')?.1 {
        "ndjson" => Some(ContentType::Jsonl),
        extension => extension.parse().ok(),
    }
}

/// The format of text that starts with `head`, which is UTF-8.
pub(crate) fn textual(head: &[u8], named: Option<ContentType>) -> Textual {
    let head = head.trim_ascii_start();
    let is_named_table = matches!(named, Some(ContentType::Csv | ContentType::Tsv));
    match (head, named) {
        ([b'<', ..], _) if !is_heading(head, b'>') => markup(head, named),
        ([b'{' | b'[', ..], _) if is_json(head, is_named_table) => Textual::Json,
        (_, Some(ContentType::Json | ContentType::Jsonl)) => Textual::Json,
        (_, Some(ContentType::Xml | ContentType::Eiwm)) => Textual::Xml,
        (_, Some(ContentType::Html)) => Textual::Html,
        _ => Textual::Delimited,
    }
}

/// Whether the text starts like the header `<Tag>,<Area>` or `[1];[2]`.
fn is_heading(head: &[u8], closing: u8) -> bool {
    let line = head.split(|byte| matches!(byte, b'\r' | b'\n')).next().unwrap_or_default();
    let after = memchr::memchr(closing, line).map(|at| &line[at + 1..]);
    matches!(after, Some([b',' | b';' | b'|', ..]))
        || matches!(after, Some([b'\t', ..])) && !has(head, "</") && !head.starts_with(b"<?")
}

fn is_json(head: &[u8], is_named_table: bool) -> bool {
    match (head[0], head[1..].trim_ascii_start()) {
        (b'{', [] | [b'"' | b'}', ..]) | (b'[', [] | [b'{' | b'[' | b']', ..]) => true,
        (b'[', [b'"' | b'-' | b'0'..=b'9', ..]) => {
            let mut values = serde_json::Deserializer::from_slice(head).into_iter();
            let is_sound = |value: serde_json::Result<serde::de::IgnoredAny>| {
                value.map_or_else(|error| error.is_eof(), |_| true)
            };
            !is_named_table && values.all(is_sound)
        }
        _ => false,
    }
}

fn markup(head: &[u8], named: Option<ContentType>) -> Textual {
    const PAGE_ROOTS: [&str; 11] =
        ["html", "head", "body", "meta", "style", "title", "link", "div", "p", "h1", "center"];
    let root = root_name(head);
    let is_root = |name: &str| root.eq_ignore_ascii_case(name.as_bytes());
    let has_cells = has(head, "<tr") && (has(head, "<td") || has(head, "<th"));
    let is_named_xml = matches!(named, Some(ContentType::Xml | ContentType::Eiwm));
    if is_root("Workbook") && has(head, "urn:schemas-microsoft-com:office:spreadsheet") {
        Textual::SpreadsheetMl
    } else if is_root("html")
        || has(head, "<!doctype html")
        || named == Some(ContentType::Html)
        || (has_cells && has(head, "<table") && (is_root("table") || !is_named_xml))
        || (PAGE_ROOTS.into_iter().any(is_root) && !is_named_xml && !head.starts_with(b"<?xml"))
    {
        Textual::Html
    } else {
        Textual::Xml
    }
}

/// The first element's name, without a prefix.
pub(crate) fn root_name(mut head: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr(b'<', head) {
        head = &head[at + 1..];
        if head.starts_with(b"!--") {
            head = memchr::memmem::find(head, b"-->").map_or(&[], |end| &head[end..]);
        } else if !matches!(head, [b'?' | b'!', ..]) {
            let mut names = head.split(|byte| byte.is_ascii_whitespace() || b"/>".contains(byte));
            let name = names.next().unwrap_or_default();
            return name.rsplit(|byte| *byte == b':').next().unwrap_or(name);
        }
    }
    &[]
}

/// The encoding that an XML declaration or an HTML `meta` element names.
pub(crate) fn declared_encoding(head: &[u8]) -> Option<&'static Encoding> {
    let head = head.trim_ascii_start();
    if !head.starts_with(b"<") {
        return None;
    }
    let mut tags =
        head.split(|byte| *byte == b'<').filter_map(|tag| tag.split(|b| *b == b'>').next());
    let label = tags.find_map(|tag| match tag.get(..4)? {
        b"?xml" => value_after(tag, "encoding"),
        name if name.eq_ignore_ascii_case(b"meta") => value_after(tag, "charset"),
        _ => None,
    })?;
    // Text in which the declaration can be read as ASCII is not UTF-16, whatever it says.
    Encoding::for_label_no_replacement(label).map(Encoding::output_encoding)
}

fn value_after<'t>(tag: &'t [u8], key: &str) -> Option<&'t [u8]> {
    let rest = tag[find(tag, key)? + key.len()..].trim_ascii_start().strip_prefix(b"=")?;
    rest.split(|byte| b"\"' ;/?".contains(byte)).find(|word| !word.is_empty())
}

fn find(bytes: &[u8], word: &str) -> Option<usize> {
    bytes.windows(word.len()).position(|window| window.eq_ignore_ascii_case(word.as_bytes()))
}

fn has(bytes: &[u8], word: &str) -> bool {
    find(bytes, word).is_some()
}
