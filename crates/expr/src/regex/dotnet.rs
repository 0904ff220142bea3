//! Translates a .NET regex into the syntax of `regex-syntax`.
//!
//! A form that both syntaxes accept with different meanings gets its .NET meaning, or is an error
//! if its author may have intended either. A form that .NET rejects is copied unchanged.

use std::ops::Range;

use super::errors::reject_back_reference;
use crate::error::Problem;

/// A pattern in the syntax of `regex-syntax`.
#[derive(Debug, Default)]
pub(super) struct Translation {
    pub(super) pattern: String,
    /// Whether the source has `\Z`, or `$` without the `m` flag.
    pub(super) has_end_anchor: bool,
    /// For each byte of `pattern`, the span of the source that it came from.
    source_spans: Vec<Range<usize>>,
}

impl Translation {
    /// Maps a span of the translated pattern to a span of the source.
    pub(super) fn map_span(&self, span: Range<usize>) -> Range<usize> {
        let source_end = self.source_spans.last().map_or(0, |last| last.end);
        let start = self.source_spans.get(span.start).map_or(source_end, |first| first.start);
        let covered = self.source_spans.get(span).unwrap_or_default();
        start..covered.last().map_or(start, |last| last.end)
    }
}

/// Translates `source`, writing `end_anchor` for each anchor that also matches before a final
/// line feed.
pub(super) fn translate(
    source: &str,
    flags: &str,
    end_anchor: &str,
) -> Result<Translation, Problem> {
    let mut translator = Translator {
        source,
        offset: 0,
        end_anchor,
        flags: Flags::default().apply(flags),
        outer_flags: Vec::new(),
        bracket_in_class: None,
        output: Translation::default(),
    };
    while let Some(character) = translator.rest().chars().next() {
        translator.translate_token(character)?;
    }
    if let Some(offset) = translator.bracket_in_class
        && regex_syntax::ast::parse::Parser::new().parse(source).is_ok()
    {
        return Err(Problem::new("`[` inside a character class is ambiguous", offset..offset + 1)
            .with_help("classes do not nest; write `\\[` for the character"));
    }
    Ok(translator.output)
}

/// The flags that affect the translation.
#[derive(Clone, Copy, Default)]
struct Flags {
    is_multiline: bool,
    ignores_whitespace: bool,
}

impl Flags {
    /// Applies a list such as `im-x`.
    fn apply(mut self, letters: &str) -> Flags {
        let mut is_enabled = true;
        for letter in letters.chars() {
            match letter {
                '-' => is_enabled = false,
                'm' => self.is_multiline = is_enabled,
                'x' => self.ignores_whitespace = is_enabled,
                _ => {}
            }
        }
        self
    }
}

#[derive(PartialEq, Eq)]
enum ClassEnd {
    Bracket,
    Subtraction,
}

struct Translator<'s> {
    source: &'s str,
    offset: usize,
    end_anchor: &'s str,
    flags: Flags,
    /// The flags to restore at the end of each open group.
    outer_flags: Vec<Flags>,
    /// The offset of the first unescaped `[` that is a member of a class.
    bracket_in_class: Option<usize>,
    output: Translation,
}

impl<'s> Translator<'s> {
    fn rest(&self) -> &'s str {
        &self.source[self.offset..]
    }

    fn span(&self, length: usize) -> Range<usize> {
        self.offset..self.offset + length
    }

    /// Consumes `length` bytes of the source and writes `text` for them.
    fn replace(&mut self, length: usize, text: &str) {
        let span = self.span(length);
        self.output.pattern.push_str(text);
        self.output.source_spans.resize(self.output.pattern.len(), span);
        self.offset += length;
    }

    fn copy(&mut self, length: usize) {
        for character in self.rest()[..length].chars() {
            self.replace(character.len_utf8(), character.encode_utf8(&mut [0; 4]));
        }
    }

    fn replace_with_literal(&mut self, length: usize, character: char) {
        self.replace(length, &format!("\\x{{{:x}}}", u32::from(character)));
    }

    fn replace_with_end_anchor(&mut self, length: usize) {
        self.output.has_end_anchor = true;
        self.replace(length, self.end_anchor);
    }

    fn translate_token(&mut self, character: char) -> Result<(), Problem> {
        let rest = self.rest();
        match character {
            '\\' => self.translate_escape_outside_class()?,
            '[' => self.translate_class()?,
            '{' => self.translate_brace()?,
            '(' => self.translate_group_start(),
            ')' => {
                self.flags = self.outer_flags.pop().unwrap_or(self.flags);
                self.copy(1);
            }
            '$' if !self.flags.is_multiline => self.replace_with_end_anchor(1),
            '#' if self.flags.ignores_whitespace => {
                self.replace(rest.find('\n').unwrap_or(rest.len()), "");
            }
            ' ' | '\t'..='\r' if self.flags.ignores_whitespace => self.replace(1, ""),
            _ if character.is_whitespace() => {
                self.replace_with_literal(character.len_utf8(), character);
            }
            _ => self.copy(character.len_utf8()),
        }
        Ok(())
    }

    fn translate_group_start(&mut self) {
        let rest = self.rest();
        if rest.starts_with("(?#")
            && let Some(end) = rest.find(')')
        {
            return self.replace(end + 1, "");
        }
        let options = rest.strip_prefix("(?").unwrap_or_default();
        let (letters, after_letters) =
            split_prefix(options, |letter| letter.is_ascii_alphabetic() || letter == '-');
        if after_letters.starts_with(')') {
            self.flags = self.flags.apply(letters);
            return self.copy(letters.len() + "(?)".len());
        }
        self.outer_flags.push(self.flags);
        if after_letters.starts_with(':') {
            self.flags = self.flags.apply(letters);
        }
        match parse_delimited_name(options, '\'', '\'') {
            Some(name) => self.replace(name.len() + "(?''".len(), &format!("(?<{name}>")),
            None => self.copy(1),
        }
    }

    /// In .NET, a brace that does not start `{n}`, `{n,}` or `{n,m}` is a literal.
    fn translate_brace(&mut self) -> Result<(), Problem> {
        let (bounds, after_bounds) = split_prefix(&self.rest()[1..], |character| {
            character.is_ascii_digit() || character == ',' || character.is_whitespace()
        });
        let is_digit = |character: char| character.is_ascii_digit();
        if !after_bounds.starts_with('}') || !bounds.contains(is_digit) {
            self.replace_with_literal(1, '{');
        } else if bounds.starts_with(is_digit) && !bounds.contains(char::is_whitespace) {
            self.copy(bounds.len() + 2);
        } else {
            return Err(Problem::new("this is not a quantifier", self.span(bounds.len() + 2))
                .with_help("write `{n}`, `{n,}` or `{n,m}` without spaces, or `\\{` for a brace"));
        }
        Ok(())
    }

    fn translate_escape_outside_class(&mut self) -> Result<(), Problem> {
        let escaped = &self.rest()[1..];
        let referenced_group = parse_delimited_name(escaped, '<', '>')
            .or_else(|| parse_delimited_name(escaped, '\'', '\''));
        if let Some(name) = referenced_group {
            return Err(reject_back_reference(self.span(name.len() + "\\<>".len())));
        }
        if escaped.starts_with("b{start") || escaped.starts_with("b{end") {
            return Err(Problem::new("`\\b` takes no `{start}` or `{end}`", self.span(3))
                .with_help("write `\\b` alone, or `\\b\\{` for a boundary and then a brace"));
        }
        if escaped.starts_with('Z') {
            self.replace_with_end_anchor(2);
            return Ok(());
        }
        self.translate_escape()
    }

    /// Translates an escape that means the same inside and outside a class.
    fn translate_escape(&mut self) -> Result<(), Problem> {
        let rest = self.rest();
        let Some(escaped) = rest[1..].chars().next() else {
            self.copy(1);
            return Ok(());
        };
        let length = 1 + escaped.len_utf8();
        let argument = &rest[length..];
        match escaped {
            'e' => self.replace_with_literal(length, '\x1b'),
            'p' | 'P' if argument.starts_with("{Is") => {
                return Err(Problem::new("Unicode blocks are not supported", self.span(5))
                    .with_help("write a range such as `[\\u0370-\\u03FF]`"));
            }
            'p' | 'P' | 'x' | 'u' | 'U' if argument.starts_with('{') => {
                self.copy(rest.find('}').map_or(rest.len(), |end| end + 1));
            }
            'p' | 'P' | 'x' | 'u' | 'U' => {
                let max_length = match escaped {
                    'x' => 2,
                    'u' => 4,
                    'U' => 8,
                    _ => 1,
                };
                let bytes = argument.bytes().take(max_length);
                self.copy(length + bytes.take_while(u8::is_ascii_alphanumeric).count());
            }
            _ if escaped.is_alphanumeric() => self.copy(length),
            _ => self.replace_with_literal(length, escaped),
        }
        Ok(())
    }

    /// `[^a-z-[b]]` becomes `[[^a-z]--[[b]]]`, as .NET negates before it subtracts.
    fn translate_class(&mut self) -> Result<(), Problem> {
        let opening = self.span(1);
        let mut subtraction_count = 0;
        while self.translate_class_members(&opening)? == ClassEnd::Subtraction {
            subtraction_count += 1;
        }
        for _ in 0..subtraction_count {
            if !self.rest().starts_with(']') {
                return Err(Problem::new("a subtraction must end its character class", opening)
                    .with_help("write it as in `[A-Z-[IO]]`"));
            }
            self.copy(1);
        }
        Ok(())
    }

    fn translate_class_members(&mut self, opening: &Range<usize>) -> Result<ClassEnd, Problem> {
        self.replace(1, "[[");
        if self.rest().starts_with('^') {
            self.copy(1);
        }
        loop {
            let member = self.rest();
            if member.is_empty() {
                return Err(Problem::new("bad regex: unclosed character class", opening.clone()));
            }
            self.reject_set_operator()?;
            self.translate_class_member()?;
            let is_shorthand =
                matches!(member.as_bytes(), [b'\\', letter, ..] if b"dDsSwWpP".contains(letter));
            let is_range =
                matches!(self.rest().as_bytes(), [b'-', next, ..] if !b"[]".contains(next));
            if is_range && !is_shorthand {
                self.reject_set_operator()?;
                if member.starts_with("\\-") {
                    return Err(Problem::new("a range cannot start at `\\-`", self.span(1))
                        .with_help("start it at `\\x2D`"));
                }
                self.copy(1);
                self.translate_class_member()?;
            }
            if self.rest().starts_with(']') {
                self.replace(1, "]]");
                return Ok(ClassEnd::Bracket);
            }
            if self.rest().starts_with("-[") {
                self.replace(1, "]--");
                return Ok(ClassEnd::Subtraction);
            }
        }
    }

    fn reject_set_operator(&self) -> Result<(), Problem> {
        let Some(operator @ ("&&" | "--" | "~~")) = self.rest().get(..2) else { return Ok(()) };
        let message = format!("`{operator}` inside a character class is ambiguous");
        Err(Problem::new(message, self.span(2))
            .with_help("subtract as in `[A-Z-[IO]]`, or escape the characters with `\\`"))
    }

    fn translate_class_member(&mut self) -> Result<(), Problem> {
        let rest = self.rest();
        match rest.chars().next() {
            Some('\\') if rest.starts_with("\\b") => self.replace_with_literal(2, '\x08'),
            Some('\\') => self.translate_escape()?,
            Some('[') => {
                if let Some(name) = parse_delimited_name(&rest[1..], ':', ':') {
                    let span = self.span(name.len() + "[::".len());
                    return Err(Problem::new("POSIX class names are not supported", span)
                        .with_help("write a range such as `A-Za-z`, or `\\p{L}`"));
                }
                self.bracket_in_class.get_or_insert(self.offset);
                self.replace_with_literal(1, '[');
            }
            Some(character) => self.replace_with_literal(character.len_utf8(), character),
            None => {}
        }
        Ok(())
    }
}

/// Splits `text` after its longest prefix of characters that satisfy `predicate`.
fn split_prefix(text: &str, predicate: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|character| !predicate(character)).unwrap_or(text.len()))
}

/// The name at the start of `text`, if it is between `open` and `close`.
fn parse_delimited_name(text: &str, open: char, close: char) -> Option<&str> {
    let is_word_character = |character: char| character.is_alphanumeric() || character == '_';
    let (name, rest) = split_prefix(text.strip_prefix(open)?, is_word_character);
    (!name.is_empty() && rest.starts_with(close)).then_some(name)
}
