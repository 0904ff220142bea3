//! Sheets written in XML or HTML. Such a file is surveyed once, for where its sheets start and
//! what is said of them after their cells, and the chosen sheet is then read from its offset.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use encoding_rs::UTF_8;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use regather_record::Code;

use super::package::Package;
use super::row::{self, Row};
use super::{choose, damaged};
use crate::decoder::Context;
use crate::input::{Input, Seekable, Text, bad_encoding, fill};
use crate::limits::{Allowance, Limits};
use crate::table::{Grid, Layout, Merge, Sheet, Table};
use crate::tree::local_name;
use crate::{ReadError, detect};

const BLOCK: usize = 64 << 10;

/// Copies text to where it can be read again, and checks its encoding.
pub(super) fn spool(text: Text) -> Result<Seekable, ReadError> {
    let encoding = text.encoding;
    let file = text.input.into_seekable()?;
    let (mut reader, mut block, mut offset) = (file.clone(), Vec::new(), 0);
    while offset < file.size() {
        reader.seek(SeekFrom::Start(offset))?;
        fill(&mut reader, &mut block, 0, BLOCK)?;
        // A block may end within a character; bytes are bad only if they make no start either.
        match simdutf8::compat::from_utf8(&block).map_or_else(|error| error.valid_up_to(), str::len)
        {
            0 => return Err(bad_encoding(encoding).at_line(line_at(&file, offset))),
            good => offset += good as u64,
        }
    }
    Ok(file)
}

fn line_at(file: &Seekable, offset: u64) -> u64 {
    let before = BufReader::new(file.clone().take(offset)).bytes().map_while(Result::ok);
    before.filter(|byte| *byte == b'\n').count() as u64 + 1
}

/// Refuses to feed a tokenizer one token that is longer than a record may be.
pub(super) struct Metered {
    input: Box<dyn Read + Send>,
    meter: Meter,
    limits: Limits,
}

/// How many bytes have been read since the last token.
#[derive(Clone, Default)]
pub(super) struct Meter(Arc<AtomicUsize>);

impl Meter {
    #[inline]
    pub(super) fn reset(&self) {
        self.0.store(0, Ordering::Relaxed);
    }

    pub(super) fn watch(&self, input: impl Read + Send + 'static, limits: Limits) -> Metered {
        Metered { input: Box::new(input), meter: self.clone(), limits }
    }
}

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        let before = self.meter.0.fetch_add(count, Ordering::Relaxed);
        self.limits.check_record(before.saturating_sub(BLOCK))?;
        Ok(count)
    }
}

/// A sheet as a survey found it.
pub(super) struct Surveyed {
    pub(super) sheet: Sheet,
    /// Where its start tag is.
    pub(super) offset: u64,
    pub(super) merges: Vec<Merge>,
}

/// Chooses among the sheets of an XML file, which was `size` bytes as delivered. `rows` is given
/// the XML just after a sheet's start tag, and makes what reads that sheet.
pub(super) fn choose_surveyed<Next>(
    surveyed: Vec<Surveyed>,
    (file, size): (&Seekable, u64),
    context: &Context,
    rows: impl Fn(Markup) -> Next + Send + 'static,
) -> Result<Table<'static>, ReadError>
where
    Next: FnMut(&mut Row) -> Result<bool, ReadError> + Send + 'static,
{
    let file = file.clone();
    choose(
        surveyed.iter().map(|found| found.sheet.clone()).collect(),
        context,
        move |index, context| {
            let mut markup = Markup::at(&file, surveyed[index].offset, context);
            markup.next_within(0)?;
            let decoder = row::decoder(rows(markup), size, context);
            Ok(Grid { decoder, layout: Layout::Sheet, merges: surveyed[index].merges.clone() })
        },
    )
}

/// XML that is read an element at a time, with namespace prefixes ignored.
pub(super) struct Markup {
    reader: Reader<BufReader<Metered>>,
    buffer: Vec<u8>,
    meter: Meter,
    origin: Origin,
    /// The name and attributes of the last start tag, the length of that name, and its offset.
    tag: (String, usize, u64),
    /// Whether that tag is its own end, which has yet to be passed.
    is_empty: bool,
    depth: usize,
    pub(super) limits: Limits,
    allowance: Allowance,
}

enum Origin {
    /// A file, from an offset on.
    File(Seekable, u64),
    /// The part of a package that has this name.
    Part(String),
}

impl Markup {
    pub(super) fn at(file: &Seekable, offset: u64, context: &Context) -> Markup {
        Markup::new(file.starting_at(offset), Origin::File(file.clone(), offset), context)
    }

    /// Opens the root element of a part, if there is such a part and it has one.
    pub(super) fn of_part(
        package: &Package,
        name: &str,
        context: &Context,
    ) -> Result<Option<Markup>, ReadError> {
        let Some(mut input) = package.part(name)?.map(Input::stream) else { return Ok(None) };
        let encoding = detect::declared_encoding(input.peek(256)?).unwrap_or(UTF_8);
        let text = Text::new(input, encoding)?;
        let mut markup = Markup::new(text, Origin::Part(name.to_owned()), context);
        Ok(markup.next_within(0)?.then_some(markup))
    }

    fn new(input: impl Read + Send + 'static, origin: Origin, context: &Context) -> Markup {
        let (meter, limits) = (Meter::default(), context.limits);
        Markup {
            reader: Reader::from_reader(BufReader::with_capacity(
                BLOCK,
                meter.watch(input, limits),
            )),
            buffer: Vec::new(),
            meter,
            origin,
            tag: Default::default(),
            is_empty: false,
            depth: 0,
            limits,
            allowance: context.allowance.clone(),
        }
    }

    /// How many elements are open.
    pub(super) fn depth(&self) -> usize {
        self.depth
    }

    /// The name of the last start tag.
    pub(super) fn name(&self) -> &str {
        local_name(&self.tag.0[..self.tag.1])
    }

    /// Takes memory from the allowance for keeping what the last start tag says.
    pub(super) fn charge(&self) -> Result<(), ReadError> {
        self.allowance.take_item(self.tag.0.len())
    }

    /// Where the last start tag is, from where the reading began.
    pub(super) fn offset(&self) -> u64 {
        self.tag.2
    }

    /// Visits the attributes of the last start tag, by local name.
    pub(super) fn attributes(&self, mut visit: impl FnMut(&str, &str)) -> Result<(), ReadError> {
        let tag = BytesStart::from_content(self.tag.0.as_str(), self.tag.1);
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(|error| self.malformed(error))?;
            if attribute.key.0.starts_with("xmlns:") {
                continue;
            }
            let value = attribute.normalized_value(XmlVersion::Implicit1_0);
            visit(local_name(attribute.key.0), &value.map_err(|error| self.malformed(error))?);
        }
        Ok(())
    }

    pub(super) fn attribute(&self, wanted: &str) -> Result<Option<String>, ReadError> {
        let mut found = None;
        self.attributes(|name, value| {
            found = found.take().or_else(|| (name == wanted).then(|| value.to_owned()))
        })?;
        Ok(found)
    }

    /// Returns an attribute of the last start tag as a [`count`].
    pub(super) fn count_attribute(&self, name: &str) -> Result<Option<usize>, ReadError> {
        Ok(self.attribute(name)?.and_then(|text| count(&text)))
    }

    /// Moves to the next start tag inside the element that is open at `depth`, if there is one.
    pub(super) fn next_within(&mut self, depth: usize) -> Result<bool, ReadError> {
        while self.advance(depth, None)? {
            // A `Choice` is for programs that know some extension; its `Fallback` is for the rest.
            if self.name() != "Choice" {
                return Ok(true);
            }
            self.skip()?;
        }
        Ok(false)
    }

    /// The same, appending the text on the way.
    pub(super) fn text_within(
        &mut self,
        depth: usize,
        text: &mut String,
    ) -> Result<bool, ReadError> {
        self.advance(depth, Some(text))
    }

    /// Moves to the next such start tag that has this name.
    pub(super) fn find_within(&mut self, depth: usize, name: &str) -> Result<bool, ReadError> {
        while self.next_within(depth)? {
            if self.name() == name {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Passes the rest of the element that was opened last.
    pub(super) fn skip(&mut self) -> Result<(), ReadError> {
        let depth = self.depth;
        while self.advance(depth, None)? {}
        Ok(())
    }

    /// The same, appending its text.
    pub(super) fn all_text(&mut self, text: &mut String) -> Result<(), ReadError> {
        let depth = self.depth;
        while self.text_within(depth, text)? {}
        Ok(())
    }

    /// Shows `read` some of the bytes that come next. If it finds whole elements at their start,
    /// it gives their length and they are passed.
    #[inline]
    pub(super) fn take(
        &mut self,
        read: impl FnOnce(&[u8]) -> Option<usize>,
    ) -> Result<bool, ReadError> {
        let mut stream = self.reader.stream();
        if self.is_empty {
            return Ok(false);
        }
        let Some(length) = read(stream.fill_buf()?) else { return Ok(false) };
        stream.consume(length);
        self.meter.reset();
        Ok(true)
    }

    /// Passes the rest unparsed, so that a part's checksum is tested.
    pub(super) fn finish(&mut self) -> Result<(), ReadError> {
        while self.take(|ahead| (!ahead.is_empty()).then_some(ahead.len()))? {}
        Ok(())
    }

    fn advance(&mut self, depth: usize, mut text: Option<&mut String>) -> Result<bool, ReadError> {
        while self.depth >= depth {
            if std::mem::take(&mut self.is_empty) {
                self.depth -= 1;
                continue;
            }
            self.buffer.clear();
            self.meter.reset();
            let event = match self.reader.read_event_into(&mut self.buffer) {
                Ok(event) => event,
                Err(quick_xml::Error::Io(error)) => return Err(unshared(&error)),
                Err(error) => return Err(self.malformed(error)),
            };
            self.is_empty = matches!(event, Event::Empty(_));
            match (event, &mut text) {
                (Event::Start(tag) | Event::Empty(tag), _) => {
                    self.tag.0.clear();
                    self.tag.0.push_str(&tag);
                    self.tag.1 = tag.name().0.len();
                    self.tag.2 = self.reader.buffer_position() - self.buffer.len() as u64;
                    self.depth += 1;
                    return self.limits.check_depth(self.depth).map(|()| true);
                }
                (Event::End(_), _) => self.depth -= 1,
                (Event::Eof, _) if self.depth == 0 => break,
                (Event::Eof, _) => return Err(self.malformed("it ends inside an element")),
                (Event::Text(raw), Some(text)) => text.push_str(&raw.xml10_content()),
                (Event::CData(raw), Some(text)) => text.push_str(&raw.xml10_content()),
                (Event::GeneralRef(name), Some(text)) => {
                    match (name.resolve_char_ref(), resolve_xml_entity(&name)) {
                        (Ok(Some(character)), _) => text.push(character),
                        (_, Some(entity)) => text.push_str(entity),
                        _ => return Err(self.malformed("an entity is not defined")),
                    }
                }
                _ => {}
            }
            self.limits.check_record(text.as_ref().map_or(0, |text| text.len()))?;
        }
        Ok(false)
    }

    fn malformed(&self, cause: impl std::fmt::Display) -> ReadError {
        match &self.origin {
            Origin::File(file, offset) => {
                ReadError::new(Code::BadSyntax, format!("the XML is malformed: {cause}"))
                    .at_line(line_at(file, offset + self.reader.buffer_position()))
            }
            Origin::Part(name) => damaged(format_args!("{name} is malformed: {cause}")),
        }
    }
}

/// quick-xml keeps an I/O error behind a shared pointer, from which it can only be copied.
fn unshared(error: &io::Error) -> ReadError {
    let inner = error.get_ref().and_then(|inner| inner.downcast_ref::<ReadError>());
    inner.cloned().unwrap_or_else(|| io::Error::new(error.kind(), error.to_string()).into())
}

/// The range of this many rows and columns from a cell, unless it is only that cell.
pub(super) fn merge(row: u64, column: usize, (rows, columns): (usize, usize)) -> Option<Merge> {
    (rows > 1 || columns > 1).then(|| Merge {
        rows: row..=row.saturating_add(rows.saturating_sub(1) as u64),
        columns: column..=column.saturating_add(columns.saturating_sub(1)),
    })
}

/// A count in an attribute. One too large for its type is as large as can be.
pub(super) fn count(text: &str) -> Option<usize> {
    let digits = text.trim_start().split(|digit: char| !digit.is_ascii_digit()).next()?;
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}
