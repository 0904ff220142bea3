//! XML and EIWM: the way from the top of a document to its records.

mod dtd;
mod eiwm;
mod element;
mod entities;
mod namespaces;
mod record;
mod tokens;

pub(super) use self::eiwm::ROOT as EIWM_ROOT;
use std::sync::Arc;

use memchr::memmem;
use regather_record::text::excerpt;

use self::dtd::Dtd;
use self::entities::Resolver;
use self::namespaces::Scope;
use self::record::{Flattener, push_attribute};
use self::tokens::{Tag, Token, Tokens, check_pair};
use super::fields::Field;
use super::rows::Rows;
use super::selector::{Progress, Selector, local_name};
use super::{Fault, Grammar, Step};

/// How many paths are remembered, to suggest if no record is found.
const MOST_PATHS: usize = 12;

/// What the records of a document look like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    Plain,
    Eiwm,
    /// The root element will tell.
    Either,
}

/// An element that is open around the records.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Ancestor {
    name: String,
    attributes: Vec<(String, String)>,
    /// The namespace scope inside it.
    scope: Scope,
    progress: Progress,
    /// The size of its names and values and those of its own ancestors.
    size: usize,
}

/// A position in an XML document, outside any record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Xml {
    dialect: Dialect,
    selector: Option<Arc<Selector>>,
    dtd: Option<Arc<Dtd>>,
    open: Vec<Ancestor>,
    has_root: bool,
    /// The name of the first record, as written.
    record_name: Option<String>,
    /// The paths of the elements before it.
    paths: Vec<String>,
}

impl Xml {
    pub(super) fn new(dialect: Dialect, selector: Option<Selector>) -> Xml {
        Xml {
            dialect,
            selector: selector.map(|selector| Arc::new(selector.without_prefixes())),
            dtd: None,
            open: Vec::new(),
            has_root: false,
            record_name: None,
            paths: Vec::new(),
        }
    }

    /// Settles what the settings left to the root element.
    fn meet_root(&mut self, name: &str) {
        if self.dialect == Dialect::Either {
            let is_eiwm = name == EIWM_ROOT && self.selector.is_none();
            self.dialect = if is_eiwm { Dialect::Eiwm } else { Dialect::Plain };
        }
        self.selector.get_or_insert_with(|| match self.dialect {
            Dialect::Eiwm => Arc::new(Selector::anywhere("Object")),
            _ => Arc::new(Selector::through([None, None])),
        });
    }

    /// Reads a record, or opens an element that might hold some. Says which it was.
    #[inline]
    fn start<'a>(
        &mut self,
        tag: Tag<'a>,
        tokens: &mut Tokens<'a>,
        resolver: &Resolver,
        rows: &mut Rows,
    ) -> Result<bool, Fault> {
        let name = local_name(tag.name);
        if self.open.is_empty() {
            self.meet_root(name);
        }
        let Some(selector) = &self.selector else { return Ok(false) };
        let from = self.open.last().map_or(Progress::START, |parent| parent.progress);
        let progress = selector.enter(from, name, |wanted_name, wanted_value| {
            let mut found = false;
            // A malformed attribute is reported below, when the tag is read in earnest.
            let _ = tag.attributes(resolver, |name, value| {
                found |= local_name(name) == wanted_name
                    && wanted_value.is_none_or(|wanted| wanted == value);
                Ok(())
            });
            found
        });
        let is_record = selector.selects(progress);
        if is_record {
            self.record(tag, tokens, resolver, rows)?;
            self.record_name.get_or_insert_with(|| tag.name.to_owned());
        } else {
            self.push(tag, progress, resolver)?;
        }
        self.has_root = true;
        Ok(is_record)
    }

    #[inline]
    fn record<'a>(
        &self,
        tag: Tag<'a>,
        tokens: &mut Tokens<'a>,
        resolver: &Resolver,
        rows: &mut Rows,
    ) -> Result<(), Fault> {
        let depth = self.open.len();
        let mut gathered = std::mem::take(&mut rows.scratch.text);
        rows.begin();
        if self.dialect == Dialect::Eiwm {
            let mut object = eiwm::Object::new(resolver);
            element::read(tokens, tag, depth, resolver, &mut gathered, &mut object)?;
            object.push_to(rows)?;
        } else {
            for ancestor in self.open.iter().filter(|ancestor| !ancestor.attributes.is_empty()) {
                let parent = rows.get_unaligned_field(Field::RECORD, local_name(&ancestor.name))?;
                for (name, value) in &ancestor.attributes {
                    push_attribute(rows, parent, &ancestor.scope, name, value)?;
                }
            }
            let declared_scope = self.get_scope().enter(tag, resolver)?;
            let scope = declared_scope.as_ref().unwrap_or(self.get_scope());
            element::read(
                tokens,
                tag,
                depth,
                resolver,
                &mut gathered,
                &mut Flattener::new(rows, resolver, tag, scope),
            )?;
        }
        rows.scratch.text = gathered;
        Ok(())
    }

    /// The namespace scope inside the innermost open element.
    fn get_scope(&self) -> &Scope {
        self.open.last().map_or(Scope::EMPTY, |parent| &parent.scope)
    }

    fn push(&mut self, tag: Tag, progress: Progress, resolver: &Resolver) -> Result<(), Fault> {
        let limits = resolver.limits;
        limits.check_depth(self.open.len() + 1)?;
        let mut size = self.open.last().map_or(0, |parent| parent.size) + tag.name.len();
        let mut attributes = Vec::new();
        tag.attributes(resolver, |name, value| {
            size += name.len() + value.len();
            attributes.push((name.to_owned(), value.to_owned()));
            limits.check_columns(attributes.len())?;
            Ok(limits.check_record(size)?)
        })?;
        tag.visit_namespace_declarations(resolver, |prefix, uri| size += prefix.len() + uri.len())?;
        limits.check_record(size)?;
        let scope = self.get_scope();
        let scope = scope.enter(tag, resolver)?.unwrap_or_else(|| scope.clone());
        self.open.push(Ancestor { name: tag.name.to_owned(), attributes, scope, progress, size });
        self.note_path();
        if tag.is_empty {
            self.open.pop();
        }
        Ok(())
    }

    fn note_path(&mut self) {
        if self.record_name.is_none() && self.paths.len() < MOST_PATHS {
            let steps = self.open.iter().map(|ancestor| excerpt(local_name(&ancestor.name)));
            let path = steps.fold(String::new(), |path, step| path + "/" + &step);
            if !self.paths.contains(&path) {
                self.paths.push(path);
            }
        }
    }
}

impl Grammar for Xml {
    const NAME: &str = "XML";

    #[inline]
    fn step(&mut self, text: &str, start: usize, rows: &mut Rows) -> Result<Step, Fault> {
        let mut tokens = Tokens::new(text, start);
        let mut is_record = false;
        let is_outside = self.open.is_empty();
        if is_outside && !text[start..].starts_with('<') {
            return Err(Fault::syntax(start, "there is text outside the root element of the XML"));
        }
        match tokens.next()? {
            Token::Start(_) if is_outside && self.has_root => {
                return Err(Fault::syntax(start, "the XML has a second root element"));
            }
            Token::Start(tag) => {
                let dtd = self.dtd.clone();
                let resolver = Resolver::new(dtd.as_deref(), rows.limits);
                is_record = self.start(tag, &mut tokens, &resolver, rows)?;
                rows.count(resolver.expanded());
            }
            Token::End(name) => {
                check_pair(self.open.last().map(|open| open.name.as_str()), name, start)?;
                self.open.pop();
            }
            Token::Doctype(_) if self.has_root || self.dtd.is_some() => {
                return Err(Fault::syntax(
                    start,
                    "a DOCTYPE must come once, before the root element",
                ));
            }
            Token::Doctype(doctype) => {
                self.dtd = Some(Arc::new(Dtd::parse(&doctype, start, rows.limits)?));
            }
            Token::Text(_) | Token::CData(_) | Token::Other => {}
        }
        Ok(Step { end: tokens.at, is_record })
    }

    /// Before the last start tag with a record's name, unless it looks nested in another.
    fn cut(&self, text: &[u8]) -> Option<usize> {
        let name = self.record_name.as_ref()?;
        let (opening, closing) = (format!("<{name}"), format!("</{name}>"));
        let ends_name =
            |at: &usize| matches!(text.get(at + opening.len()), Some(b'>' | b'/' | ..=b' '));
        let starts = || memmem::rfind_iter(text, &opening).filter(ends_name);
        let follows_record =
            |at: &usize| text[..*at].trim_ascii_end().ends_with(closing.as_bytes());
        starts().take(256).find(follows_record).or_else(|| starts().next())
    }

    fn check_end(&self) -> Result<(), Fault> {
        if self.has_root && self.open.is_empty() { Ok(()) } else { Err(Fault::Incomplete) }
    }

    fn paths(&self) -> Vec<String> {
        self.paths.clone()
    }
}
