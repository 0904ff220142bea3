//! The bytes of a page of findings. Each note starts with the number of its heading, and a heading
//! is written out where its number first appears.

use regather_record::{Cell, Code, Finding, List, Severity};
use regather_store::varint::{put, put_bytes, take, take_text};

use super::{Site, Topic};

const SEVERITIES: [Severity; 3] = [Severity::Info, Severity::Warning, Severity::Error];
const END: u64 = 0;
const TEXT: u64 = 1;
const LIST: u64 = 2;

pub(super) fn write_heading(topic: Topic<'_>, site: &Site<'_>, out: &mut Vec<u8>) {
    put(out, topic.severity as u64);
    let Site { register, connector, file, sheet, column, .. } = *site;
    for text in [topic.code.name(), topic.wording, register, connector, file, sheet, column] {
        put_bytes(out, text.as_bytes());
    }
}

fn read_heading<'a>(bytes: &mut &'a [u8]) -> Option<(Topic<'a>, Site<'a>)> {
    let severity = *SEVERITIES.get(take(bytes)? as usize)?;
    let name = take_text(bytes)?;
    let code = *Code::ALL.iter().find(|code| code.name() == name)?;
    let topic = Topic { severity, code, wording: take_text(bytes)? };
    let site = Site {
        register: take_text(bytes)?,
        connector: take_text(bytes)?,
        file: take_text(bytes)?,
        sheet: take_text(bytes)?,
        column: take_text(bytes)?,
        ..Site::default()
    };
    Some((topic, site))
}

pub(super) fn write_note<'c>(
    site: &Site<'_>,
    arguments: &[&str],
    cells: impl Iterator<Item = (&'c str, Cell<'c>)>,
    out: &mut Vec<u8>,
) {
    put(out, site.line);
    put(out, site.record);
    put_bytes(out, site.id.as_bytes());
    put(out, arguments.len() as u64);
    arguments.iter().for_each(|argument| put_bytes(out, argument.as_bytes()));
    for (name, cell) in cells {
        let (kind, text) = match cell {
            Cell::Absent => continue,
            Cell::Text(text) => (TEXT, text),
            Cell::List(list) => (LIST, list.packed()),
        };
        put(out, kind);
        put_bytes(out, name.as_bytes());
        put_bytes(out, text.as_bytes());
    }
    put(out, END);
}

/// The findings of a page that are `wanted`, worded.
/// Afterwards `page` is what could not be decoded.
pub(super) fn read(
    page: &mut &[u8],
    wanted: impl Fn(Code, Severity) -> bool,
) -> impl Iterator<Item = Finding> {
    let (mut headings, mut arguments, mut cells) = (Vec::new(), Vec::new(), Vec::new());
    std::iter::from_fn(move || {
        loop {
            let bytes = &mut { *page };
            let number = take(bytes)? as usize;
            if number == headings.len() {
                headings.push(read_heading(bytes)?);
            }
            let (topic, site) = *headings.get(number)?;
            let site =
                Site { line: take(bytes)?, record: take(bytes)?, id: take_text(bytes)?, ..site };
            arguments.clear();
            for _ in 0..take(bytes)? {
                arguments.push(take_text(bytes)?);
            }
            cells.clear();
            while let kind @ (TEXT | LIST) = take(bytes)? {
                let (name, text) = (take_text(bytes)?, take_text(bytes)?);
                let list = Cell::List(List::from_packed(text));
                cells.push((name, if kind == LIST { list } else { Cell::Text(text) }));
            }
            *page = *bytes;
            if wanted(topic.code, topic.severity) {
                return Some(word(topic, site, &arguments, &cells));
            }
        }
    })
}

fn word(
    topic: Topic<'_>,
    site: Site<'_>,
    arguments: &[&str],
    cells: &[(&str, Cell<'_>)],
) -> Finding {
    let mut message = String::with_capacity(2 * topic.wording.len());
    let mut rest = topic.wording;
    while let Some((before, after)) = rest.split_once('{')
        && let Some((number, after)) = after.split_once('}')
    {
        message.push_str(before);
        message
            .push_str(number.parse().ok().and_then(|at: usize| arguments.get(at)).unwrap_or(&""));
        rest = after;
    }
    message.push_str(rest);

    let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let mut finding = Finding::new(topic.severity, topic.code, message);
    finding.register = given(site.register);
    finding.connector = given(site.connector);
    finding.file = given(site.file);
    finding.sheet = given(site.sheet);
    finding.column = given(site.column);
    finding.id = given(site.id);
    finding.line = (site.line > 0).then_some(site.line);
    finding.record = (site.record > 0).then_some(site.record);
    let owned = |(name, cell): &(&str, Cell<'_>)| Some(((*name).to_owned(), cell.to_value()?));
    finding.cells = cells.iter().filter_map(owned).collect();
    finding
}
