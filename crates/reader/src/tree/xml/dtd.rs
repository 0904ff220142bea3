//! The declarations in a DOCTYPE's internal subset that affect records: entities, and the default
//! values of attributes.

use hashbrown::{HashMap, HashSet};

use super::entities::Entities;
use crate::limits::Limits;
use crate::tree::Fault;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Dtd {
    pub(super) entities: Entities,
    /// By element name as written: each attribute's name, and its unresolved default value.
    pub(super) attribute_defaults: HashMap<String, Vec<(String, String)>>,
}

impl Dtd {
    /// Parses the content of the DOCTYPE that starts at `offset`.
    pub(super) fn parse(doctype: &str, offset: usize, limits: Limits) -> Result<Dtd, Fault> {
        let mut entities = Vec::new();
        let mut attribute_defaults: HashMap<String, Vec<_>> = HashMap::new();
        let mut declared_attributes = HashSet::new();
        let mut lexer = Lexer { rest: doctype };
        while let Some(token) = lexer.next() {
            let Token::Open(keyword) = token else { continue };
            let arguments: Vec<Token> =
                lexer.by_ref().take_while(|token| *token != Token::Close).collect();
            match (keyword, &arguments[..]) {
                ("ENTITY", [Token::Word("%"), ..]) => {}
                ("ENTITY", [Token::Word(name), Token::Literal(value), ..]) => {
                    entities.push((*name, Some(*value)));
                }
                ("ENTITY", [Token::Word(name), ..]) => entities.push((*name, None)),
                ("ATTLIST", [Token::Word(element), definitions @ ..]) => {
                    for (name, default) in parse_attribute_definitions(definitions) {
                        // The first declaration of an attribute is binding.
                        if declared_attributes.insert((*element, name))
                            && let Some(default) = default
                        {
                            let defaults = attribute_defaults.entry_ref(*element).or_default();
                            defaults.push((name.to_owned(), default.to_owned()));
                            limits.check_columns(defaults.len())?;
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(Dtd { entities: Entities::expand(entities, offset, limits)?, attribute_defaults })
    }
}

/// Returns the name and default value of each definition, such as `unit (bar|psi) "bar"`.
fn parse_attribute_definitions<'a>(
    tokens: &[Token<'a>],
) -> impl Iterator<Item = (&'a str, Option<&'a str>)> {
    let is_last =
        |token: &Token| matches!(token, Token::Literal(_) | Token::Word("#REQUIRED" | "#IMPLIED"));
    tokens.split_inclusive(is_last).filter_map(|definition| match definition {
        [Token::Word(name), .., Token::Literal(default)] => Some((*name, Some(*default))),
        [Token::Word(name), ..] => Some((*name, None)),
        _ => None,
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Token<'a> {
    /// `<!` and a keyword.
    Open(&'a str),
    Close,
    Word(&'a str),
    /// The text between quotes.
    Literal(&'a str),
}

/// Splits a DOCTYPE into tokens, without its comments and processing instructions.
struct Lexer<'a> {
    rest: &'a str,
}

impl<'a> Lexer<'a> {
    /// Returns the text from `start` up to `delimiter`, and moves past the delimiter.
    fn take_until(&mut self, start: usize, delimiter: &str) -> &'a str {
        let text = &self.rest[start..];
        let (before, after) = text.split_once(delimiter).unwrap_or((text, ""));
        self.rest = after;
        before
    }

    fn take_word(&mut self, start: usize) -> &'a str {
        let text = &self.rest[start..];
        let is_delimiter = |next: char| next.is_ascii_whitespace() || "<>\"'".contains(next);
        let (word, after) = text.split_at(text.find(is_delimiter).unwrap_or(text.len()));
        self.rest = after;
        word
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            self.rest = self.rest.trim_ascii_start();
            match self.rest.as_bytes() {
                [] => return None,
                [b'<', b'!', b'-', b'-', ..] => _ = self.take_until(4, "-->"),
                [b'<', b'?', ..] => _ = self.take_until(2, "?>"),
                [b'<', b'!', ..] => return Some(Token::Open(self.take_word(2))),
                [b'<', ..] => return Some(Token::Word(self.take_word(1))),
                [b'>', ..] => {
                    self.rest = &self.rest[1..];
                    return Some(Token::Close);
                }
                [b'"', ..] => return Some(Token::Literal(self.take_until(1, "\""))),
                [b'\'', ..] => return Some(Token::Literal(self.take_until(1, "'"))),
                _ => return Some(Token::Word(self.take_word(0))),
            }
        }
    }
}
