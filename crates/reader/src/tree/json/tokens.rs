//! JSON a token at a time. serde_json reads escapes and checks numbers and words.

use std::borrow::Cow;

use regather_record::CellKind;
use regather_record::text::excerpt;
use serde::de::IgnoredAny;

use crate::tree::Fault;
use crate::tree::search::{end_of_plain_text, end_of_space};

pub(super) struct Tokens<'a> {
    text: &'a str,
    pub(super) at: usize,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str, at: usize) -> Tokens<'a> {
        Tokens { text, at }
    }

    /// The first byte of the next token.
    #[inline]
    pub(super) fn peek(&mut self) -> Result<u8, Fault> {
        self.at = end_of_space(self.text.as_bytes(), self.at);
        self.text.as_bytes().get(self.at).copied().ok_or(Fault::Incomplete)
    }

    /// Passes the next token if it is this one.
    #[inline]
    pub(super) fn take(&mut self, token: u8) -> Result<bool, Fault> {
        let found = self.peek()? == token;
        self.at += usize::from(found);
        Ok(found)
    }

    /// Passes what follows a member, and says whether another member comes.
    #[inline]
    pub(super) fn continues(&mut self, container: Container) -> Result<bool, Fault> {
        match self.peek()? {
            token if token == b',' || token == container.closer() => {
                self.at += 1;
                Ok(token == b',')
            }
            _ if container == Container::Array => Err(self.expected("`,` or `]`")),
            _ => Err(self.expected("`,` or `}`")),
        }
    }

    /// Passes the start of an object or array, if one is next.
    #[inline]
    pub(super) fn open(&mut self) -> Result<Option<Container>, Fault> {
        let container = match self.peek()? {
            b'{' => Container::Object,
            b'[' => Container::Array,
            _ => return Ok(None),
        };
        self.at += 1;
        Ok(Some(container))
    }

    /// Reads a member's name and the colon after it.
    #[inline]
    pub(super) fn key(&mut self) -> Result<Cow<'a, str>, Fault> {
        if self.peek()? != b'"' {
            return Err(self.expected("a name in double quotes"));
        }
        let key = self.string()?;
        if self.take(b':')? { Ok(key) } else { Err(self.expected("`:`")) }
    }

    /// Passes `"name":` if exactly that is next.
    #[inline]
    pub(super) fn take_key(&mut self, name: &str) -> bool {
        let start = end_of_space(self.text.as_bytes(), self.at);
        let length = name.len() + 3;
        match self.text.as_bytes().get(start..start + length) {
            Some([b'"', found @ .., b'"', b':']) if found == name.as_bytes() => {
                self.at = start + length
            }
            _ => return false,
        }
        true
    }

    /// Reads a string that has no escapes, if one is next.
    #[inline(always)]
    pub(super) fn plain_string(&mut self) -> Option<&'a str> {
        let bytes = self.text.as_bytes();
        let quote = end_of_space(bytes, self.at);
        bytes.get(quote).filter(|byte| **byte == b'"')?;
        let end =
            end_of_plain_text(bytes, quote + 1, *b"\"\\").filter(|&end| bytes[end] == b'"')?;
        self.at = end + 1;
        self.text.get(quote + 1..end)
    }

    /// Reads a string, or a number or boolean as it is written. Null is empty.
    #[inline]
    pub(super) fn scalar(&mut self) -> Result<(Cow<'a, str>, CellKind), Fault> {
        let kind = match self.peek()? {
            b'"' => return Ok((self.string()?, CellKind::Text)),
            b'n' => CellKind::Text,
            b't' | b'f' => CellKind::Boolean,
            _ => CellKind::Number,
        };
        Ok((Cow::Borrowed(self.word()?), kind))
    }

    fn string(&mut self) -> Result<Cow<'a, str>, Fault> {
        match self.plain_string() {
            Some(plain) => Ok(Cow::Borrowed(plain)),
            None => self.escaped_string().map(Cow::Owned),
        }
    }

    fn escaped_string(&mut self) -> Result<String, Fault> {
        let mut strings = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter();
        match strings.next().ok_or(Fault::Incomplete)? {
            Ok(string) => {
                self.at += strings.byte_offset();
                Ok(string)
            }
            Err(error) if error.is_eof() => Err(Fault::Incomplete),
            Err(error) => {
                // Its own line and column count from the start of the string.
                let message = error.to_string();
                let cause = message.split(" at line ").next().unwrap_or_default();
                Err(Fault::syntax(self.at, format!("a string is not valid JSON: {cause}")))
            }
        }
    }

    fn word(&mut self) -> Result<&'a str, Fault> {
        let rest = &self.text[self.at..];
        let is_in_word = |byte: u8| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte);
        let length = rest.bytes().position(|byte| !is_in_word(byte)).ok_or(Fault::Incomplete)?;
        let word = &rest[..length];
        if word.is_empty() {
            return Err(self.expected("a value"));
        }
        if serde_json::from_str::<IgnoredAny>(word).is_err() {
            return Err(Fault::syntax(self.at, format!("`{}` is not a JSON value", excerpt(word))));
        }
        self.at += length;
        Ok(if word == "null" { "" } else { word })
    }

    #[cold]
    fn expected(&self, wanted: &str) -> Fault {
        let found = self.text[self.at..].chars().next().unwrap_or_default();
        Fault::syntax(self.at, format!("expected {wanted} in JSON, but found {found:?}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Container {
    Object,
    Array,
}

impl Container {
    #[inline]
    pub(super) fn closer(self) -> u8 {
        match self {
            Container::Object => b'}',
            Container::Array => b']',
        }
    }
}
