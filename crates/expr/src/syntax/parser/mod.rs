//! The grammar of one expression, by precedence climbing over the tokens.
//!
//! Results are boxed, and the functions that recurse are kept small, so that the deepest nesting
//! allowed fits a small stack even in a debug build.

mod mistakes;

use nom::bytes::complete::tag;
use regather_record::pattern::read_number;

use super::parts::line_comment_length;
use super::{Call, Expr, Kind, Level, Link, OPERATOR_WORDS, Operator, tokens};
use crate::error::Problem;
use crate::operators::{Comparison, Quantifier, Relation};

const NESTING_LIMIT: usize = 128;

type Parsed<T> = Result<T, Box<Problem>>;

#[derive(Clone, Copy)]
pub(super) struct Parser<'s> {
    template: &'s str,
    /// Where the expression's opening mark stands.
    opening: usize,
    closer: &'static str,
    /// Where the next token starts.
    at: usize,
    /// Where the last token ended.
    end: usize,
    depth: usize,
}

impl<'s> Parser<'s> {
    pub(super) fn new(template: &'s str, opening: usize, closer: &'static str) -> Parser<'s> {
        let mut parser = Parser { template, opening, closer, at: opening, end: opening, depth: 0 };
        parser.advance(2);
        parser
    }

    /// Reads the expression and its closing mark, and gives the position after that.
    pub(super) fn enclosed(mut self) -> Parsed<(Box<Expr>, usize)> {
        let expression = self.expression(Level::Any)?;
        if !self.rest().starts_with(self.closer) {
            return Err(self.expected_operator_or(&format!("`{}`", self.closer)));
        }
        Ok((expression, self.at + self.closer.len()))
    }

    /// An operand, and the operators after it that bind more tightly than `level`.
    fn expression(&mut self, level: Level) -> Parsed<Box<Expr>> {
        let first = self.operand()?;
        let mut links = Vec::new();
        while let Some(operator) = self.operator_above(level) {
            let right = self.expression(operator.level())?;
            links.push(Link::Binary(operator, right));
        }
        Ok(self.chain(first, links))
    }

    fn operator_above(&mut self, level: Level) -> Option<Operator> {
        let mut ahead = *self;
        let operator = ahead.operator().filter(|operator| operator.level() > level)?;
        *self = ahead;
        Some(operator)
    }

    fn operator(&mut self) -> Option<Operator> {
        if self.is_at_open_comment() {
            return None;
        }
        if let Some(operator) = self.take(tokens::operator) {
            return Some(operator);
        }
        let negated = self.keyword("not");
        let relation = self.take(tokens::relation_word)?;
        let quantifier =
            if relation == Relation::In { None } else { self.take(tokens::quantifier) };
        let quantifier = quantifier.unwrap_or(Quantifier::Any);
        Some(Operator::Compare(Comparison { relation, quantifier, negated }))
    }

    fn nested(&mut self, level: Level) -> Parsed<Box<Expr>> {
        if self.depth == NESTING_LIMIT {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let inner = self.expression(level);
        self.depth -= 1;
        inner
    }

    fn operand(&mut self) -> Parsed<Box<Expr>> {
        let start = self.at;
        if self.keyword("if") {
            self.condition(start)
        } else if self.keyword("not") {
            self.prefixed(start, Level::And, Kind::Not)
        } else if self.symbol("-") {
            self.prefixed(start, Level::Product, Kind::Negate)
        } else {
            self.primary().and_then(|first| self.postfixes(first))
        }
    }

    fn prefixed(
        &mut self,
        start: usize,
        level: Level,
        kind: fn(Box<Expr>) -> Kind,
    ) -> Parsed<Box<Expr>> {
        self.nested(level).map(|operand| self.node(start, kind(operand)))
    }

    fn condition(&mut self, start: usize) -> Parsed<Box<Expr>> {
        let mut branches = Vec::new();
        let otherwise = loop {
            let condition = self.nested(Level::Any)?;
            if !self.keyword("then") {
                return Err(self.expected_operator_or("`then`"));
            }
            branches.push((condition, self.nested(Level::Any)?));
            if !self.keyword("else") {
                break None;
            }
            if !self.keyword("if") {
                break Some(self.nested(Level::Any)?);
            }
        };
        Ok(self.node(start, Kind::If(branches, otherwise)))
    }

    fn postfixes(&mut self, first: Box<Expr>) -> Parsed<Box<Expr>> {
        let mut links = Vec::new();
        loop {
            let link = if self.symbol(".") {
                self.call().map(Link::Method)
            } else if self.symbol("[") {
                self.closed_by("]").map(Link::Index)
            } else {
                return Ok(self.chain(first, links));
            };
            links.push(link?);
        }
    }

    fn primary(&mut self) -> Parsed<Box<Expr>> {
        let start = self.at;
        if self.symbol("(") {
            self.closed_by(")")
        } else if self.symbol("[") {
            self.sequence("]").map(|items| self.node(start, Kind::List(items)))
        } else if self.is_at_function() {
            self.call().map(|call| self.node(start, Kind::Call(call)))
        } else {
            self.leaf()
        }
    }

    fn is_at_function(&self) -> bool {
        let reserved = ["true", "false", "null", "then", "else", "any", "all"];
        let mut reserved = reserved.iter().chain(&OPERATOR_WORDS);
        tokens::word(self.rest())
            .is_ok_and(|(_, word)| !reserved.any(|known| known.eq_ignore_ascii_case(word)))
    }

    fn call(&mut self) -> Parsed<Call> {
        let start = self.at;
        self.take(tokens::word).ok_or_else(|| self.expected("a function's name"))?;
        let name = start..self.end;
        let has_parentheses = self.symbol("(");
        let arguments = if has_parentheses { self.sequence(")")? } else { Vec::new() };
        Ok(Call { name, arguments, has_parentheses })
    }

    fn closed_by(&mut self, closer: &'static str) -> Parsed<Box<Expr>> {
        let inner = self.nested(Level::Any)?;
        if self.symbol(closer) { Ok(inner) } else { Err(self.expected_closer(closer, "")) }
    }

    fn sequence(&mut self, closer: &'static str) -> Parsed<Vec<Expr>> {
        let mut items = Vec::new();
        while !self.symbol(closer) {
            self.nested(Level::Any).map(|item| items.push(*item))?;
            if !self.symbol(",") && !self.rest().starts_with(closer) {
                return Err(self.expected_closer(closer, "`,` or "));
            }
        }
        Ok(items)
    }

    fn leaf(&mut self) -> Parsed<Box<Expr>> {
        let start = self.at;
        let kind = if self.keyword("null") {
            Kind::Null
        } else if self.keyword("true") {
            Kind::Bool(true)
        } else if self.keyword("false") {
            Kind::Bool(false)
        } else if let Some(digits) = self.take(tokens::number) {
            let number = read_number(digits, None);
            Kind::Number(number.map_err(|error| Problem::new(error.to_string(), start..self.end))?)
        } else if let Some(text) = self.take(tokens::text) {
            Kind::Text(text)
        } else if let Some((_, name)) = self.take((tag("@"), tokens::name)) {
            Kind::Field(name)
        } else if let Some((_, name)) = self.take((tag("$"), tokens::name)) {
            Kind::Variable(name)
        } else if !self.is_at_open_comment()
            && let Some((pattern, flags)) = self.take(tokens::regex)
        {
            Kind::Regex { pattern: pattern.to_owned(), flags: flags.to_owned() }
        } else {
            return Err(self.expected_value());
        };
        Ok(self.node(start, kind))
    }

    fn node(&self, start: usize, kind: Kind) -> Box<Expr> {
        Box::new(Expr { kind, span: start..self.end })
    }

    fn chain(&self, first: Box<Expr>, links: Vec<Link>) -> Box<Expr> {
        if links.is_empty() {
            first
        } else {
            self.node(first.span.start, Kind::Chain(first, links))
        }
    }
}

/// Moving through the text.
impl<'s> Parser<'s> {
    fn rest(&self) -> &'s str {
        &self.template[self.at..]
    }

    /// Passes a token, and the white space and comments after it.
    fn advance(&mut self, length: usize) {
        self.end = self.at + length;
        let mut rest = &self.template[self.end..];
        loop {
            rest = rest.trim_start();
            if rest.starts_with('#') {
                rest = &rest[line_comment_length(rest, self.closer)..];
            } else if let Ok((after, _)) = tokens::block_comment(rest) {
                rest = after;
            } else {
                break;
            }
        }
        self.at = self.template.len() - rest.len();
    }

    fn take<T>(
        &mut self,
        mut token: impl nom::Parser<&'s str, Output = T, Error = ()>,
    ) -> Option<T> {
        let (after, found) = token.parse(self.rest()).ok()?;
        self.advance(self.rest().len() - after.len());
        Some(found)
    }

    fn keyword(&mut self, word: &'static str) -> bool {
        self.take(tokens::keyword(word)).is_some()
    }

    fn symbol(&mut self, symbol: &'static str) -> bool {
        self.take(tag(symbol)).is_some()
    }

    /// A comment that is closed has been passed already.
    fn is_at_open_comment(&self) -> bool {
        self.rest().starts_with("/*") || self.rest().starts_with("<#")
    }
}
