//! XML a token at a time, from any place in a document. quick-xml reads the markup.

use hashbrown::HashSet;
use quick_xml::Reader;
use quick_xml::errors::{Error, SyntaxError};
use quick_xml::events::{BytesStart, BytesText, Event};
use regather_record::text::excerpt;

use super::entities::{Resolver, Setting};
use crate::tree::Fault;
use crate::tree::search::{end_of_plain_text, end_of_space};

pub(super) enum Token<'a> {
    Start(Tag<'a>),
    End(&'a str),
    /// Text with its references unresolved.
    Text(&'a str),
    CData(BytesText<'a>),
    Doctype(BytesText<'a>),
    /// A comment, declaration or processing instruction.
    Other,
}

/// A start tag.
#[derive(Clone, Copy)]
pub(super) struct Tag<'a> {
    pub(super) name: &'a str,
    /// Whether it also ends its element.
    pub(super) is_empty: bool,
    /// The name and the attributes.
    content: &'a str,
    at: usize,
}

impl Tag<'_> {
    /// Whether it has an attribute or a namespace declaration, written or by default.
    #[inline]
    pub(super) fn has_attributes(&self, resolver: &Resolver) -> bool {
        self.content.len() > self.name.len()
            || !resolver.get_attribute_defaults(self.name).is_empty()
    }

    #[inline]
    pub(super) fn may_declare_namespaces(&self, resolver: &Resolver) -> bool {
        self.content[self.name.len()..].contains("xmlns") || resolver.has_attribute_defaults()
    }

    /// Visits each attribute's name, with its prefix, and value. Namespace declarations are left out.
    #[inline]
    pub(super) fn attributes(
        &self,
        resolver: &Resolver,
        visit: impl FnMut(&str, &str) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.visit_selected(resolver, |name| get_declared_prefix(name).is_none(), visit)
    }

    /// Visits the prefix and URI of each namespace declaration.
    pub(super) fn visit_namespace_declarations(
        &self,
        resolver: &Resolver,
        mut visit: impl FnMut(&str, &str),
    ) -> Result<(), Fault> {
        let is_declaration = |name: &str| get_declared_prefix(name).is_some();
        self.visit_selected(resolver, is_declaration, |name, uri| {
            visit(get_declared_prefix(name).unwrap_or_default(), uri);
            Ok(())
        })
    }

    /// Visits the written attributes, then the defaults of those that are not written.
    fn visit_selected(
        &self,
        resolver: &Resolver,
        is_selected: impl Fn(&str) -> bool,
        mut visit: impl FnMut(&str, &str) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if !self.has_attributes(resolver) {
            return Ok(());
        }
        let mut resolved = String::new();
        let mut resolve_and_visit = |name: &str, value: &str| {
            if !is_selected(name) {
                return Ok(());
            }
            if end_of_plain_text(value.as_bytes(), 0, *b"&&").is_none() {
                return visit(name, value);
            }
            resolved.clear();
            resolver.append(value, self.at, Setting::Attribute, &mut resolved)?;
            visit(name, &resolved)
        };
        let defaults = resolver.get_attribute_defaults(self.name);
        let element = BytesStart::from_content(self.content, self.name.len());
        let mut written_names = (!defaults.is_empty()).then(HashSet::new);
        for attribute in element.attributes() {
            let attribute = attribute.map_err(|error| {
                let name = excerpt(self.name);
                Fault::syntax(self.at, format!("an attribute of `<{name}>` is malformed: {error}"))
            })?;
            if let Some(names) = &mut written_names {
                names.insert(attribute.key.0);
            }
            resolve_and_visit(attribute.key.0, &attribute.value)?;
        }
        let Some(written_names) = written_names else { return Ok(()) };
        for (name, value) in defaults {
            if !written_names.contains(name.as_str()) {
                resolver.count_expansion(name.len() + value.len())?;
                resolve_and_visit(name, value)?;
            }
        }
        Ok(())
    }
}

/// The prefix that the attribute `name` declares, which is empty for the default namespace.
#[inline]
fn get_declared_prefix(name: &str) -> Option<&str> {
    match name.strip_prefix("xmlns")? {
        "" => Some(""),
        rest => rest.strip_prefix(':'),
    }
}

pub(super) struct Tokens<'a> {
    text: &'a str,
    pub(super) at: usize,
    markup: Option<Reader<&'a [u8]>>,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str, at: usize) -> Tokens<'a> {
        Tokens { text, at, markup: None }
    }

    #[inline]
    pub(super) fn next(&mut self) -> Result<Token<'a>, Fault> {
        let (bytes, start) = (self.text.as_bytes(), self.at);
        if bytes.get(start) != Some(&b'<') {
            self.at += memchr::memchr(b'<', &bytes[start..]).ok_or(Fault::Incomplete)?;
            return Ok(Token::Text(&self.text[start..self.at]));
        }
        let is_end = bytes.get(start + 1) == Some(&b'/');
        let Some(name) = self.bare_name(start + 1 + usize::from(is_end)) else {
            return self.markup();
        };
        self.at += name.len() + 2 + usize::from(is_end);
        let tag = Tag { name, is_empty: false, content: name, at: start };
        Ok(if is_end { Token::End(name) } else { Token::Start(tag) })
    }

    /// Reads `<name>text</name>`, the bulk of most documents, if that is next and has no references.
    #[inline]
    pub(super) fn plain_leaf(&mut self) -> Option<(&'a str, &'a str)> {
        let bytes = self.text.as_bytes();
        let open = end_of_space(bytes, self.at);
        if bytes.get(open) != Some(&b'<') {
            return None;
        }
        let name = self.bare_name(open + 1)?;
        let start = open + name.len() + 2;
        let end = end_of_plain_text(bytes, start, *b"<&")?;
        let closing = bytes[end..].strip_prefix(b"</")?;
        if !closing.starts_with(&bytes[open + 1..start]) {
            return None;
        }
        self.at = end + name.len() + 3;
        Some((name, &self.text[start..end]))
    }

    /// The ASCII name at `start`, if the tag ends right after it.
    #[inline]
    fn bare_name(&self, start: usize) -> Option<&'a str> {
        let rest = self.text.as_bytes().get(start..)?;
        let length = rest.iter().position(|byte| !IN_NAME[usize::from(*byte)])?;
        (rest[length] == b'>' && starts_name(rest[0])).then(|| &self.text[start..start + length])
    }

    fn markup(&mut self) -> Result<Token<'a>, Fault> {
        let (text, start) = (self.text, self.at);
        let reader = self.markup.get_or_insert_with(|| {
            let mut reader = Reader::from_str("");
            // It sees only some of the tags, so the caller pairs them.
            let config = reader.config_mut();
            (config.check_end_names, config.allow_unmatched_ends) = (false, true);
            reader
        });
        *reader.get_mut() = &text.as_bytes()[start..];
        let event = reader.read_event().map_err(|error| fault(&error, &text[start..], start))?;
        self.at = text.len() - reader.get_ref().len();
        let tag = |element: &BytesStart, is_empty| {
            let content = &text[start + 1..][..element.len()];
            let name = &content[..element.name().0.len()];
            let is_name = name.bytes().next().is_some_and(starts_name)
                && name.bytes().all(|byte| IN_NAME[usize::from(byte)] || !byte.is_ascii());
            if !is_name || content.contains('<') {
                return Err(Fault::syntax(start, "a `<` in XML text must be written `&lt;`"));
            }
            Ok(Token::Start(Tag { name, is_empty, content: content.trim_ascii_end(), at: start }))
        };
        Ok(match event {
            Event::Start(element) => tag(&element, false)?,
            Event::Empty(element) => tag(&element, true)?,
            Event::End(element) => Token::End(&text[start + 2..][..element.len()]),
            Event::CData(data) => Token::CData(BytesText::from_escaped(data.into_inner())),
            Event::DocType(doctype) => Token::Doctype(doctype),
            _ => Token::Other,
        })
    }
}

fn fault(error: &Error, rest: &str, at: usize) -> Fault {
    match error {
        Error::Syntax(SyntaxError::InvalidBangMarkup) if rest.len() > 2 => {
            Fault::syntax(at, "`<!` starts no comment, CDATA section or DOCTYPE")
        }
        // All the other errors of syntax are markup that is not closed.
        Error::Syntax(_) => Fault::Incomplete,
        _ => Fault::syntax(at, error.to_string()),
    }
}

/// Checks that an end tag, at `at`, closes the element that is open.
#[inline]
pub(super) fn check_pair(open: Option<&str>, end: &str, at: usize) -> Result<(), Fault> {
    let message = match open {
        Some(open) if open == end => return Ok(()),
        Some(open) => format!("expected `</{}>`, but found `</{}>`", excerpt(open), excerpt(end)),
        None => format!("`</{}>` closes no element", excerpt(end)),
    };
    Err(Fault::syntax(at, message))
}

#[inline]
fn starts_name(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_' || !byte.is_ascii()
}

const IN_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0_u8;
    while byte < 128 {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b':');
        byte += 1;
    }
    table
};
