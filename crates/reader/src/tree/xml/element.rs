//! Reads one element whole, telling a visitor what it holds.

use smallvec::SmallVec;

use super::entities::{Resolver, Setting};
use super::tokens::{Tag, Token, Tokens, check_pair};
use crate::tree::Fault;

pub(super) trait Visitor {
    fn open(&mut self, tag: Tag) -> Result<(), Fault>;

    /// Closes the innermost element, with its own text trimmed.
    fn close(&mut self, text: &str, has_children: bool) -> Result<(), Fault>;

    /// A whole element with neither attributes nor children. `name` has its prefix.
    fn leaf(&mut self, name: &str, text: &str) -> Result<(), Fault>;
}

struct Open<'a> {
    name: &'a str,
    /// Where its own text starts among the text gathered.
    text_start: usize,
    has_children: bool,
}

/// Reads from after `first` to its end tag. The element has `depth` ancestors, and `gathered`
/// is memory to reuse.
#[inline]
pub(super) fn read<'a>(
    tokens: &mut Tokens<'a>,
    first: Tag<'a>,
    depth: usize,
    resolver: &Resolver,
    gathered: &mut String,
    visitor: &mut impl Visitor,
) -> Result<(), Fault> {
    let mut open = SmallVec::<Open, 8>::new();
    let (mut token, mut at) = (Token::Start(first), tokens.at);
    gathered.clear();
    loop {
        match token {
            Token::Start(tag) => {
                resolver.limits.check_depth(depth + open.len() + 1)?;
                if let Some(parent) = open.last_mut() {
                    parent.has_children = true;
                }
                visitor.open(tag)?;
                if tag.is_empty {
                    visitor.close("", false)?;
                } else {
                    open.push(Open {
                        name: tag.name,
                        text_start: gathered.len(),
                        has_children: false,
                    });
                }
            }
            Token::End(name) => {
                check_pair(open.last().map(|element| element.name), name, at)?;
                if let Some(Open { text_start, has_children, .. }) = open.pop() {
                    visitor.close(gathered[text_start..].trim_ascii(), has_children)?;
                    gathered.truncate(text_start);
                }
            }
            Token::Text(raw) => resolver.append(raw, at, Setting::Content, gathered)?,
            Token::CData(data) => gathered.push_str(&data.xml10_content()),
            Token::Doctype(_) | Token::Other => {}
        }
        let leaf_depth = depth + open.len() + 1;
        let Some(parent) = open.last_mut() else { return Ok(()) };
        while !resolver.has_attribute_defaults()
            && let Some((name, text)) = tokens.plain_leaf()
        {
            resolver.limits.check_depth(leaf_depth)?;
            parent.has_children = true;
            visitor.leaf(name, text.trim_ascii())?;
        }
        at = tokens.at;
        token = tokens.next()?;
    }
}
