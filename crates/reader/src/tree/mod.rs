//! Documents whose records are trees: JSON, JSON Lines, XML and EIWM.
//!
//! A [`Grammar`] walks to the records that a [`Selector`] picks and hands their values to
//! [`rows`], which flattens them. [`stream`] runs that walk over chunks, in parallel.

mod fields;
mod json;
mod rows;
mod search;
mod selector;
mod slots;
mod stream;
mod xml;

use regather_record::Code;
pub(crate) use search::end_of_plain_text;
pub(crate) use selector::{Selector, local_name};

use self::json::{Json, Layout};
use self::rows::Rows;
use self::xml::{Dialect, Xml};
use crate::decoder::Context;
use crate::input::Text;
use crate::limits::Limits;
use crate::table::Table;
use crate::{ContentType, ReadError, detect};

/// Opens JSON. With `is_lines`, an object on the only line is a record whatever it holds.
pub(crate) fn open_json<'a>(
    mut text: Text<'a>,
    is_lines: bool,
    context: &Context,
) -> Result<Table<'a>, ReadError> {
    let layout = match selector(context)? {
        Some(selector) => Layout::Selected(selector),
        None => look_ahead(&mut text, is_lines, context.limits)?,
    };
    let kind = if matches!(layout, Layout::Lines) { ContentType::Jsonl } else { ContentType::Json };
    Ok(stream::open(text, Json::new(layout), context)?.of_type(kind))
}

/// Opens XML or EIWM.
pub(crate) fn open_xml<'a>(mut text: Text<'a>, context: &Context) -> Result<Table<'a>, ReadError> {
    let dialect = match context.settings.content_type {
        Some(ContentType::Eiwm) => Dialect::Eiwm,
        Some(ContentType::Xml) => Dialect::Plain,
        _ => Dialect::Either,
    };
    let selector = selector(context)?;
    let has_eiwm_root =
        detect::root_name(text.input.peek(detect::HEAD)?) == xml::EIWM_ROOT.as_bytes();
    let found =
        if has_eiwm_root && selector.is_none() { ContentType::Eiwm } else { ContentType::Xml };
    let table = stream::open(text, Xml::new(dialect, selector), context)?;
    Ok(table.of_type(context.settings.content_type.unwrap_or(found)))
}

fn selector(context: &Context) -> Result<Option<Selector>, ReadError> {
    let selector = context.settings.record_selector.as_deref().map(Selector::parse).transpose();
    selector.map_err(|error| ReadError::new(Code::UnreadableFile, error.to_string()))
}

fn look_ahead(text: &mut Text, is_lines: bool, limits: Limits) -> Result<Layout, ReadError> {
    let mut wanted = 16 << 10;
    loop {
        let bytes = text.input.peek(wanted)?;
        let head = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        if is_lines && head.trim_ascii_start().starts_with('{') {
            return Ok(Layout::Lines);
        }
        match Layout::of(head, bytes.len() < wanted || head.len() + 4 < wanted, limits) {
            Some(layout) => return Ok(layout),
            None => wanted = (wanted * 8).min(limits.record_bytes + 8).max(wanted + 8),
        }
    }
}

/// A position in a document, outside any record. From equal positions the same text reads alike.
trait Grammar: Clone + PartialEq + Send + Sync + 'static {
    const NAME: &str;

    /// Reads the record or other token at `start`, which is not white space. After
    /// [`Fault::Incomplete`] it can be asked again with more text.
    fn step(&mut self, text: &str, start: usize, rows: &mut Rows) -> Result<Step, Fault>;

    /// Guesses at a place near the end of `text` that lies between two records.
    fn cut(&self, text: &[u8]) -> Option<usize>;

    /// Checks that the document may end here.
    fn check_end(&self) -> Result<(), Fault>;

    /// Selectors that would find records in what has been read.
    fn paths(&self) -> Vec<String>;
}

struct Step {
    end: usize,
    /// Whether a record's values have been pushed.
    is_record: bool,
}

/// Why a step failed.
#[derive(Clone, Debug)]
enum Fault {
    /// The text ends first.
    Incomplete,
    /// The document is rejected: for what lies at this offset or, if none, for the whole step.
    Rejected(Option<usize>, ReadError),
}

impl Fault {
    #[cold]
    fn syntax(at: usize, message: impl Into<String>) -> Fault {
        Fault::Rejected(Some(at), ReadError::new(Code::BadSyntax, message))
    }
}

impl From<ReadError> for Fault {
    fn from(error: ReadError) -> Fault {
        Fault::Rejected(None, error)
    }
}
