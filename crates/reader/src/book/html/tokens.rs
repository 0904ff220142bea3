//! The tags and text of HTML that bear on its tables, as html5gum finds them.

use html5gum::emitters::callback::{Callback, CallbackEmitter, CallbackEvent};
use html5gum::{IoReader, Span, Tokenizer};

use crate::ReadError;
use crate::book::markup::{Meter, Metered, count};
use crate::input::Seekable;
use crate::limits::Limits;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Element {
    Table,
    /// `thead` or `tbody`, past whose end no cell spans.
    Section,
    /// The section `tfoot`.
    Footer,
    Row,
    Cell,
    /// One that parts the words on either side of it.
    Block,
    /// One whose text is not shown.
    Code,
    #[default]
    Inline,
}

impl Element {
    fn named(name: &[u8]) -> Element {
        match name {
            b"table" => Element::Table,
            b"thead" | b"tbody" => Element::Section,
            b"tfoot" => Element::Footer,
            b"tr" => Element::Row,
            b"td" | b"th" => Element::Cell,
            b"br" | b"p" | b"div" | b"li" | b"dd" | b"dt" | b"hr" | b"pre" | b"option" => {
                Element::Block
            }
            [b'h', b'1'..=b'6'] => Element::Block,
            b"script" | b"style" => Element::Code,
            _ => Element::Inline,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Tag {
    pub(super) element: Element,
    pub(super) offset: u64,
    pub(super) id: Option<String>,
    pub(super) is_hidden: bool,
    pub(super) colspan: Option<usize>,
    pub(super) rowspan: Option<usize>,
}

#[derive(Debug)]
pub(super) enum Token {
    Start(Tag),
    End(Element),
    Text(String),
}

pub(super) struct Tokens(Tokenizer<IoReader<Metered>, CallbackEmitter<Sieve, Token, usize>>);

impl Tokens {
    pub(super) fn at(file: &Seekable, base: u64, limits: Limits) -> Tokens {
        let meter = Meter::default();
        let source = IoReader::new(meter.watch(file.starting_at(base), limits));
        let mut emitter = CallbackEmitter::new(Sieve { meter, base, ..Sieve::default() });
        emitter.naively_switch_states(true);
        Tokens(Tokenizer::new_with_emitter(source, emitter))
    }

    pub(super) fn next(&mut self) -> Result<Option<Token>, ReadError> {
        Ok(self.0.next().transpose()?)
    }
}

#[derive(Default)]
struct Sieve {
    meter: Meter,
    base: u64,
    tag: Tag,
    attribute: Vec<u8>,
    is_in_code: bool,
}

impl Sieve {
    fn take_value(&mut self, value: &str) {
        match (self.tag.element, self.attribute.as_slice()) {
            (Element::Cell, b"colspan") => self.tag.colspan = count(value),
            (Element::Cell, b"rowspan") => self.tag.rowspan = count(value),
            (Element::Table, b"id") => self.tag.id = Some(value.to_owned()),
            (Element::Table, b"style") => {
                self.tag.is_hidden |=
                    value.replace(' ', "").to_lowercase().contains("display:none");
            }
            _ => {}
        }
    }
}

impl Callback<Token, usize> for Sieve {
    fn handle_event(&mut self, event: CallbackEvent<'_>, span: Span<usize>) -> Option<Token> {
        if !matches!(event, CallbackEvent::Error(_)) {
            self.meter.reset();
        }
        match event {
            CallbackEvent::OpenStartTag { name } => {
                let offset = self.base + span.start as u64;
                self.tag = Tag { element: Element::named(name), offset, ..Tag::default() };
            }
            CallbackEvent::AttributeName { name } => {
                name.clone_into(&mut self.attribute);
                self.tag.is_hidden |= name == b"hidden";
            }
            CallbackEvent::AttributeValue { value } => {
                self.take_value(&String::from_utf8_lossy(value))
            }
            CallbackEvent::CloseStartTag { .. } => {
                self.is_in_code = self.tag.element == Element::Code;
                return Some(Token::Start(std::mem::take(&mut self.tag)));
            }
            CallbackEvent::EndTag { name } => {
                self.is_in_code = false;
                return Some(Token::End(Element::named(name)));
            }
            CallbackEvent::String { value } if !self.is_in_code => {
                return Some(Token::Text(String::from_utf8_lossy(value).into_owned()));
            }
            _ => {}
        }
        None
    }
}
